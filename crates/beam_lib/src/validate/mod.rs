//! Checks that code keeps the rules which the VM takes on trust: labels, live registers, initialised stack slots,
//! frame sizes, heap reservations and match contexts.
//!
//! It follows every path through a function and knows nothing of how the code was made. It infers no types, so it
//! does not see a read from a term of the wrong shape.
//!
//! Cost: one visit per instruction; code after a label that is jumped back to may be visited again.

mod signature;
mod state;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;
use term::{Atom, FunctionName, Mfa, Term, atom};

use crate::code::{Function, Instruction, Label, Module, Opcode, Operand, Register};
use signature::{Role, signature};
use state::{Content, Heap, State};

/// Code that could corrupt the VM.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("function {}/{}+{}: {}: {rule}", function.name, function.arity, position + 1, opcode.name())]
#[non_exhaustive]
pub struct Violation {
    /// The function that is at fault.
    pub function: FunctionName,
    /// The place of the instruction in [`Function::instructions`].
    pub position: usize,
    /// The instruction.
    pub opcode: Opcode,
    rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Rule {
    #[error("the VM no longer has this instruction")]
    Retired,
    #[error("its operands are not of the kinds that it takes")]
    Malformed,
    #[error("a label is not defined exactly once in the function")]
    Label,
    #[error("control runs past the end of the function")]
    NoExit,
    #[error("{0} does not exist")]
    NoRegister(Register),
    #[error("{0} is not initialised")]
    Uninitialised(Register),
    #[error("{0} holds the tag of a try or catch")]
    Tag(Register),
    #[error("{0} does not hold the tag of a try or catch")]
    NoTag(Register),
    #[error("it needs a stack frame, of one size on every path")]
    NoFrame,
    #[error("a stack frame is still allocated")]
    Frame,
    #[error("the stack frame has {0} slots")]
    FrameSize(usize),
    #[error("too little heap is reserved")]
    Heap,
    #[error("{0} does not hold a match context")]
    NoContext(Register),
    #[error("the match context in {0} would get a second holder")]
    SharedContext(Register),
    #[error("its label must lead straight to wait, wait_timeout or timeout, which unlock the mailbox")]
    NoWait,
    #[error("the function takes {0} arguments")]
    Arity(u32),
    #[error("{0}")]
    Limit(&'static str),
}

impl Violation {
    pub(crate) fn past_limit(function: FunctionName, position: usize, opcode: Opcode, limit: &'static str) -> Self {
        Violation { function, position, opcode, rule: Rule::Limit(limit) }
    }
}

type Checked<T = ()> = Result<T, Rule>;

/// Checks every function of `module`, and returns the first fault.
pub fn validate(module: &Module) -> Result<(), Violation> {
    let exported: FxHashSet<_> = module.exports.iter().collect();
    let mut validator = Validator::default();
    module.functions.iter().try_for_each(|function| {
        validator.function(function, exported.contains(&function.name)).map_err(|rule| {
            let opcode = function.instruction(validator.position).map_or(Opcode::IntCodeEnd, |found| found.opcode);
            Violation { function: function.name, position: validator.position, opcode, rule }
        })
    })
}

#[derive(Default)]
struct Target {
    position: Option<usize>,
    /// What all the paths so far agree on.
    state: Option<State>,
    pending: bool,
}

#[derive(Default)]
struct Validator {
    targets: Vec<Target>,
    /// The labels to go on from, by position, so that a label waits for all the forward jumps to it.
    pending: BinaryHeap<Reverse<(usize, u32)>>,
    state: State,
    position: usize,
}

/// Whether control can reach the next instruction.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    GoesOn,
    Ends,
}

impl Validator {
    fn function(&mut self, function: &Function, exported: bool) -> Checked {
        self.targets.clear();
        self.targets.resize_with(function.label_count as usize + 1, Target::default);
        for (position, instruction) in function.instructions().enumerate() {
            if instruction.opcode == Opcode::Label {
                self.position = position;
                let &[Operand::Label(label @ Label(1..))] = instruction.operands else { return Err(Rule::Malformed) };
                let target = self.targets.get_mut(label.0 as usize).filter(|target| target.position.is_none());
                target.ok_or(Rule::Label)?.position = Some(position);
            }
        }
        (self.state, self.position) = (State::at_entry(function.name.arity, exported)?, 0);
        self.jump(function.entry)?;
        while let Some(Reverse((position, label))) = self.pending.pop() {
            let target = &mut self.targets[label as usize];
            target.pending = false;
            self.state = target.state.as_ref().expect("a pending label has been reached").duplicate();
            self.position = position + 1;
            self.follow(function)?;
        }
        Ok(())
    }

    /// Goes on from the current position for as long as control does.
    fn follow(&mut self, function: &Function) -> Checked {
        for instruction in function.instructions_from(self.position) {
            // The commonest instructions need no table.
            match (instruction.opcode, instruction.operands) {
                (Opcode::Line, [_]) => {}
                (Opcode::Move, &[from, to]) => self.state.write(to, self.state.read(from)?)?,
                (Opcode::GetTupleElement, &[tuple, Operand::Unsigned(_), to]) => {
                    self.state.read(tuple)?;
                    self.state.write(to, Content::Term)?
                }
                _ if self.instruction(function, instruction)? == Flow::Ends => return Ok(()),
                _ => {}
            }
            self.position += 1;
        }
        Err(Rule::NoExit)
    }

    fn jump(&mut self, label: Label) -> Checked {
        let Some(Target { position: Some(position), state, pending }) = self.targets.get_mut(label.0 as usize) else {
            return Err(Rule::Label);
        };
        let changed = match state {
            Some(known) => known.merge(&self.state),
            None => state.replace(self.state.duplicate()).is_none(),
        };
        if changed && !std::mem::replace(pending, true) {
            self.pending.push(Reverse((*position, label.0)));
        }
        Ok(())
    }

    /// Reads the sources, collects garbage, takes the branch and writes the results, in that order.
    fn operands(&mut self, roles: &[Role], operands: &[Operand]) -> Checked {
        let (fixed, items) = operands.split_at_checked(roles.len()).ok_or(Rule::Malformed)?;
        let (mut live, mut failure, mut results, mut listed) = (None, Label::NONE, false, 0);
        for (&role, &operand) in roles.iter().zip(fixed) {
            match (role, operand) {
                (Role::Source, _) => _ = self.state.read(operand)?,
                (Role::Stored, _) => self.state.let_escape(operand)?,
                (Role::Context, _) => self.state.use_context(operand)?,
                (Role::Result, _) => results = true,
                (Role::Failure, Operand::Label(label)) | (Role::Branch, Operand::Label(label @ Label(1..))) => {
                    failure = label
                }
                (Role::Live, Operand::Unsigned(count)) => live = Some(count),
                (Role::Sources | Role::AllStored | Role::Items, Operand::List(length)) => {
                    listed = length as usize;
                    match role {
                        Role::Sources => items.iter().try_for_each(|&item| self.state.read_if_register(item))?,
                        Role::AllStored => items.iter().try_for_each(|&item| self.state.let_escape(item))?,
                        _ => {}
                    }
                }
                (Role::Count, Operand::Unsigned(_)) | (Role::Float, Operand::FloatRegister(..1024)) => {}
                (Role::Other, _) => {}
                _ => return Err(Rule::Malformed),
            }
        }
        if listed != items.len() {
            return Err(Rule::Malformed);
        }
        if let Some(live) = live {
            self.state.collect(live)?;
        }
        if failure != Label::NONE {
            self.jump(failure)?;
        }
        if results {
            for (_, &result) in roles.iter().zip(fixed).filter(|(role, _)| **role == Role::Result) {
                self.state.write(result, Content::Term)?;
            }
        }
        Ok(())
    }

    fn instruction(&mut self, function: &Function, Instruction { opcode, operands }: Instruction) -> Checked<Flow> {
        use Opcode::*;
        use Operand::Unsigned;
        self.operands(signature(opcode).ok_or(Rule::Retired)?, operands)?;
        let state = &mut self.state;
        match (opcode, operands) {
            (Label | Jump | SelectVal | SelectTupleArity, _) => return self.branch(operands),
            (Swap, &[a, b]) => {
                let contents = [state.read(a)?, state.read(b)?];
                state.write(a, contents[1])?;
                state.write(b, contents[0])?
            }
            (Allocate, &[Unsigned(size), _]) => state.allocate(size)?,
            (AllocateHeap, &[Unsigned(size), heap, _]) => {
                state.allocate(size)?;
                state.heap = Heap::of(heap)?
            }
            (TestHeap, &[heap, _]) | (BsCreateBin, &[_, heap, ..]) => state.heap = Heap::of(heap)?,
            (Deallocate, &[Unsigned(size)]) => state.deallocate(size)?,
            (Trim, &[Unsigned(dropped), Unsigned(kept)]) => state.trim(dropped, kept)?,
            (InitYregs, [_, slots @ ..]) => slots.iter().try_for_each(|&slot| state.write(slot, Content::Term))?,

            (PutList, _) => state.heap.take(Heap::words(2))?,
            (PutTuple2, _) => state.heap.take(Heap::words(operands.len() as u64 - 1))?,
            (UpdateRecord, &[_, Unsigned(size), ..]) => state.heap.take(Heap::words(size.saturating_add(1)))?,
            (MakeFun3, &[Operand::Lambda(_, captured), _, Operand::List(given), ..]) if captured == given => {
                state.heap.take(Heap { funs: 1, ..Heap::words(given.into()) })?
            }
            (Fmove, &[Operand::FloatRegister(_), to]) if !matches!(to, Operand::FloatRegister(_)) => {
                state.heap.take(Heap { floats: 1, ..Heap::default() })?;
                state.write(to, Content::Term)?
            }
            (Fmove, &[from, Operand::FloatRegister(_)]) => state.read_if_register(from)?,
            (GetMapElements | GetRecordElements, [_, _, _, pairs @ ..]) => {
                let (pairs, []) = pairs.as_chunks() else { return Err(Rule::Malformed) };
                pairs.iter().try_for_each(|&[key, _]| state.read_if_register(key))?;
                pairs.iter().try_for_each(|&[_, result]| state.write(result, Content::Term))?
            }

            (BsStartMatch3, &[_, _, _, context]) => self.start_match(context)?,
            (BsStartMatch4, &[failure, _, _, context]) => {
                if let Operand::Label(label) = failure {
                    self.jump(label)?;
                }
                self.start_match(context)?
            }
            (BsMatch, [_, _, _, commands @ ..]) => self.match_commands(commands)?,

            (Try | Catch, &[tag, Operand::Label(handler)]) => {
                state.write(tag, Content::Tag)?;
                let caught = state.when_caught(opcode == Catch);
                let protected = std::mem::replace(state, caught);
                self.jump(handler)?;
                self.state = protected;
            }
            (TryEnd, &[tag]) => state.remove_tag(tag)?,
            (TryCase, &[tag]) => {
                state.remove_tag(tag)?;
                state.set_results(3)
            }
            (CatchEnd, &[tag]) => {
                state.remove_tag(tag)?;
                state.collect(1)?
            }
            (LoopRec, &[Operand::Label(empty), _]) => {
                let after_label = self.targets[empty.0 as usize].position.ok_or(Rule::Label)? + 1;
                let mut following = (after_label..).map_while(|position| function.instruction(position));
                if !following
                    .find(|next| next.opcode != Annotation)
                    .is_some_and(|next| matches!(next.opcode, Wait | WaitTimeout | Timeout))
                {
                    return Err(Rule::NoWait);
                }
            }
            (Wait | LoopRecEnd | WaitTimeout, &[Operand::Label(head), ..]) => {
                state.collect(0)?;
                // Woken at its own label, `wait_timeout` does not read its time again.
                let own = self.targets.get(head.0 as usize).and_then(|head| head.position) == Some(self.position - 1);
                if !own {
                    self.jump(head)?;
                }
                return Ok(if opcode == WaitTimeout { Flow::GoesOn } else { Flow::Ends });
            }

            (Return, _) => {
                state.let_escape(Operand::Register(Register::X(0)))?;
                return state.expect_no_frame().map(|()| Flow::Ends);
            }
            (FuncInfo, _) => return state.collect(function.name.arity.into()).map(|()| Flow::Ends),
            (Badmatch | CaseEnd | IfEnd | TryCaseEnd | Badrecord | Raise, _) => {
                return state.expect_initialised_slots().map(|()| Flow::Ends);
            }
            (Annotation, &[Operand::Literal(note)])
                if function.literals.get(note as usize).is_some_and(says_no_return) =>
            {
                return Ok(Flow::Ends);
            }
            (
                Call | CallLast | CallOnly | CallExt | CallExtLast | CallExtOnly | CallFun | CallFun2 | Apply
                | ApplyLast | Send | BsInitWritable | BuildStacktrace | RawRaise,
                _,
            ) => return self.call(function, opcode, operands),
            (MakeFun3 | Fmove | Try | Catch | Wait | LoopRecEnd | WaitTimeout, _) => return Err(Rule::Malformed),
            _ => {}
        }
        Ok(Flow::GoesOn)
    }

    /// An instruction that always goes to one of its labels.
    fn branch(&mut self, operands: &[Operand]) -> Checked<Flow> {
        let (cases, []) = operands.get(3..).unwrap_or_default().as_chunks() else { return Err(Rule::Malformed) };
        for case in cases {
            let &[_, Operand::Label(label)] = case else { return Err(Rule::Malformed) };
            self.jump(label)?;
        }
        Ok(Flow::Ends)
    }

    fn start_match(&mut self, context: Operand) -> Checked {
        self.state.write(context, Content::Context(u16::try_from(self.position).ok().and_then(|at| at.try_into().ok())))
    }

    fn match_commands(&mut self, mut commands: &[Operand]) -> Checked {
        while let [Operand::Atom(name), rest @ ..] = commands {
            let (length, extracts) = match name.as_str() {
                "ensure_exactly" | "skip" => (1, false),
                "ensure_at_least" => (2, false),
                "=:=" => (3, false),
                "get_tail" => (3, true),
                "integer" | "binary" => (5, true),
                _ => break,
            };
            let (arguments, rest) = rest.split_at_checked(length).ok_or(Rule::Malformed)?;
            if extracts {
                let &[Operand::Unsigned(live), .., result] = arguments else { break };
                self.state.collect(live)?;
                self.state.write(result, Content::Term)?;
            }
            commands = rest;
        }
        if commands.is_empty() { Ok(()) } else { Err(Rule::Malformed) }
    }

    fn call(&mut self, function: &Function, opcode: Opcode, operands: &[Operand]) -> Checked<Flow> {
        use Opcode::*;
        use Operand::Unsigned;
        let taking = |arity: u32, given: u64| if given == arity.into() { Ok(given) } else { Err(Rule::Arity(arity)) };
        let count = match (opcode, operands) {
            (Call | CallLast | CallOnly, &[Unsigned(count), Operand::Local(name), ..]) => taking(name.arity, count)?,
            (CallExt | CallExtLast | CallExtOnly, &[Unsigned(count), Operand::Import(mfa), ..]) => {
                taking(mfa.arity, count)?
            }
            (CallFun, &[Unsigned(count @ ..256)]) => count + 1,
            (CallFun2, &[_, Unsigned(count), _]) => count,
            (Apply | ApplyLast, &[Unsigned(count @ ..256), ..]) => count + 2,
            (BsInitWritable | BuildStacktrace, _) => 1,
            (Send, _) => 2,
            (RawRaise, _) => 3,
            _ => return Err(Rule::Malformed),
        };
        let import = if let [_, Operand::Import(mfa), ..] = operands { Some(*mfa) } else { None };
        let state = &mut self.state;
        let flow = match (opcode, operands) {
            // The VM leaves the frame alone when it calls these, whatever the instruction says.
            _ if import.is_some_and(always_raises) => Flow::Ends,
            (CallLast | CallExtLast | ApplyLast, &[.., Unsigned(size)]) => {
                state.deallocate(size).map(|()| Flow::Ends)?
            }
            (CallOnly | CallExtOnly, _) => state.expect_no_frame().map(|()| Flow::Ends)?,
            // These return only for a bad class, and erlc puts nothing after them where it knows the class.
            _ if (opcode == RawRaise || import.is_some_and(is_raise))
                && function.instruction(self.position + 1).is_none_or(|next| next.opcode == Label) =>
            {
                Flow::Ends
            }
            (RawRaise, _) => Flow::GoesOn,
            _ => state.expect_frame().map(|()| Flow::GoesOn)?,
        };
        state.collect(count)?;
        state.pass_arguments(matches!(opcode, Call | CallLast | CallOnly))?;
        state.set_results(1);
        Ok(flow)
    }
}

fn always_raises(mfa: Mfa) -> bool {
    mfa.module == Atom::ERLANG
        && match (mfa.function, mfa.arity) {
            (Atom::ERROR, 1..=3) | (Atom::EXIT | Atom::THROW, 1) => true,
            (function, arity) => matches!(arity, 1 | 2) && function == atom!("nif_error"),
        }
}

fn is_raise(mfa: Mfa) -> bool {
    mfa == Mfa { module: Atom::ERLANG, function: atom!("raise"), arity: 3 }
}

/// Whether an annotation is `{var_info, Register, [{type, none}]}`, which erlc puts after a call that never returns.
fn says_no_return(note: &Term) -> bool {
    let Some([_, _, facts]) = note.as_tuple() else { return false };
    facts.elements().any(|fact| matches!(fact.as_tuple(), Some([_, Term::Atom(ty)]) if *ty == atom!("none")))
}
