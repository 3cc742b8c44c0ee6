//! Calls, and the other ways of leaving a function.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use lower::tree::{Callee, Failure};
use ssa::Pass;
use ssa::ir::{Op, Value};
use ssa::types::Type;
use term::{Atom, Mfa, atom};

use crate::chunks::Code;
use crate::emitter::{Emitter, argument_register};
use crate::registers::{Content, Moves};

const X0: Arg = Arg::Register(Register::X(0));
/// How many bytes a binary that is built by appending has room for at first.
const INITIAL_CAPACITY: i64 = 256;

impl Emitter<'_> {
    fn argument_moves(&mut self, inst: Value) -> Moves {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let register = |index| Register::X(argument_register(op, index, args.len()));
        (0..args.len()).rev().map(|index| (register(index), self.source(args[index]))).collect()
    }

    fn frame_size(&self) -> Option<Arg> {
        self.state.frame.as_ref().map(|slots| Arg::Unsigned(slots.len() as u64))
    }

    /// A call that returns, or an instruction that behaves like one.
    pub(crate) fn call(&mut self, inst: Value) {
        let op = self.function[inst].op;
        let mut moves = self.argument_moves(inst);
        // A fun that is kept on the stack can be called from there.
        let stacked_fun = self.function.args(inst).first().and_then(|fun| fun.var()).filter(|&fun| {
            op == Op::Call(Callee::Fun) && self.lifetimes.survives(fun) && self.stored_in(fun).is_some()
        });
        if stacked_fun.is_some() {
            moves.pop();
        }
        if op == Op::Writable {
            moves.push((Register::X(0), Arg::Integer(INITIAL_CAPACITY)));
        }
        self.move_and_store(moves);
        match op {
            Op::Call(callee) => {
                self.release_slots(inst);
                self.code.line(self.function[inst].line);
                self.transfer(inst, callee, stacked_fun.and_then(|fun| self.stored_in(fun)));
            }
            Op::CatchEnd(depth) => self.emit(Opcode::CatchEnd, [Arg::Register(self.state.y(depth as usize))]),
            _ => {
                self.initialise_slots();
                self.emit(if op == Op::Writable { Opcode::BsInitWritable } else { Opcode::BuildStacktrace }, []);
            }
        }
        self.floats.forget();
        self.state.xs.clear();
        self.define_at(inst, 0);
        if let Some(slot) = self.immediate_slot(inst) {
            self.emit(Opcode::Move, [X0, Arg::Register(slot)]);
            *self.state.content(slot) = Content::Value(inst);
        }
    }

    /// Before a call, drops or clears the slots that would only keep garbage alive.
    fn release_slots(&mut self, call: Value) {
        let frames = self.frames.as_ref().expect("a call has a frame");
        if frames.is_closed(self.block)
            && self.function[self.block].handler.is_none()
            && self.options.passes.enabled(Pass::Trimming)
        {
            let slots = self.state.slots();
            let in_use = slots.iter().rposition(|&content| self.is_kept(content)).map_or(0, |last| last + 1);
            let (size, kept) = (slots.len(), in_use.max(frames.slots_after(call)));
            if kept < size {
                self.emit(Opcode::Trim, [size - kept, kept].map(|count| Arg::Unsigned(count as u64)));
                self.state.frame.iter_mut().for_each(|slots| slots.truncate(kept));
            }
        }
        self.clear_dead_slots();
    }

    fn is_kept(&self, content: Content) -> bool {
        matches!(content, Content::Value(value) if self.lifetimes.survives(value))
    }

    pub(crate) fn clear_dead_slots(&mut self) {
        self.clear_slots(|this, content| content != Content::Clear && !this.is_kept(content));
    }

    /// The instruction of a call that returns here.
    fn transfer(&mut self, inst: Value, callee: Callee, stacked_fun: Option<Register>) {
        let count = u64::from(self.function[inst].args.len);
        match callee {
            Callee::Local(id) => {
                self.emit(Opcode::Call, [Arg::Unsigned(count), Arg::Local(self.core.functions[id.index()].name)])
            }
            Callee::Remote(mfa) if ssa::is_send(mfa) => self.emit(Opcode::Send, []),
            Callee::Remote(mfa) => self.emit(Opcode::CallExt, [Arg::Unsigned(count), Arg::Import(mfa)]),
            Callee::Dynamic => self.emit(Opcode::Apply, [Arg::Unsigned(count - 2)]),
            Callee::Fun => {
                let (arity, ty) = (count - 1, self.function.hint(inst, 0));
                let safe =
                    ty.within(&Type::fun(arity as u32)) && !ty.is_none() && self.options.passes.enabled(Pass::Hints);
                if !safe && stacked_fun.is_none() {
                    return self.emit(Opcode::CallFun, [Arg::Unsigned(arity)]);
                }
                let fun = self.with_type(stacked_fun.unwrap_or(Register::X(arity as u16)), ty);
                let tag = if safe { atom!("safe") } else { atom!("unsafe") };
                self.emit(Opcode::CallFun2, [Arg::Atom(tag), Arg::Unsigned(arity), fun]);
            }
        }
    }

    fn pass_arguments(&mut self, inst: Value) {
        let moves = self.argument_moves(inst);
        self.move_and_store(moves);
    }

    fn deallocate(&mut self) {
        if let Some(size) = self.frame_size() {
            self.emit(Opcode::Deallocate, [size]);
        }
    }

    /// An exit without targets.
    pub(crate) fn leave(&mut self, inst: Value) {
        let (op, line) = (self.function[inst].op, self.function[inst].line);
        match op {
            Op::Return => {
                self.pass_arguments(inst);
                self.deallocate();
                self.emit(Opcode::Return, []);
            }
            Op::FunctionClause => {
                self.pass_arguments(inst);
                self.deallocate();
                self.emit(Opcode::Jump, [Arg::Label(Code::FUNCTION_CLAUSE)]);
            }
            Op::TailCall(callee) => {
                self.pass_arguments(inst);
                self.tail_call(inst, callee);
            }
            // OTP's validator does not know that `error/3` never returns, and so wants the frame of a `try` kept.
            Op::Raise(mfa) if mfa.arity == 3 && self.function[self.block].handler.is_some() => {
                self.pass_arguments(inst);
                self.may_raise(line);
                self.transfer(inst, Callee::Remote(mfa), None);
                self.emit(Opcode::IfEnd, []);
            }
            Op::Raise(mfa) => {
                self.pass_arguments(inst);
                self.tail_call(inst, Callee::Remote(mfa));
            }
            Op::Fail(Failure::Tagged(tag)) => {
                let live = self.live();
                self.emit(Opcode::TestHeap, [Arg::Unsigned(3), live]);
                let value = self.source(self.function.args(inst)[0]);
                self.code.push_list(Opcode::PutTuple2, [X0], [Arg::Atom(tag), value]);
                self.tail_call(inst, Callee::Remote(Mfa { module: Atom::ERLANG, function: Atom::ERROR, arity: 1 }));
            }
            Op::Fail(failure) => {
                let opcode = match failure {
                    Failure::Badmatch => Opcode::Badmatch,
                    Failure::CaseClause => Opcode::CaseEnd,
                    Failure::IfClause => Opcode::IfEnd,
                    Failure::TryClause => Opcode::TryCaseEnd,
                    Failure::BadRecord => Opcode::Badrecord,
                    Failure::Rethrow => Opcode::Raise,
                    Failure::Tagged(_) | Failure::Escape => unreachable!("{failure:?} has no instruction"),
                };
                self.initialise_slots();
                if failure != Failure::Rethrow {
                    self.code.line(line);
                }
                let operands = self.sources(self.function.args(inst));
                self.code.push(opcode, operands.into_iter().rev());
            }
            Op::Unreachable => {
                self.initialise_slots();
                self.emit(Opcode::IfEnd, []);
            }
            _ => unreachable!("{op:?} does not leave the function"),
        }
    }

    fn tail_call(&mut self, inst: Value, callee: Callee) {
        let count = u64::from(self.function[inst].args.len);
        self.initialise_slots();
        // These two exist only in a form that drops a frame.
        if matches!(callee, Callee::Fun | Callee::Dynamic) && self.state.frame.is_none() {
            self.emit(Opcode::Allocate, [Arg::Unsigned(0), Arg::Unsigned(count)]);
            self.state.frame = Some(Default::default());
        }
        let (opcodes, target) = match callee {
            Callee::Local(id) => {
                ([Opcode::CallOnly, Opcode::CallLast], Some(Arg::Local(self.core.functions[id.index()].name)))
            }
            Callee::Remote(mfa) => ([Opcode::CallExtOnly, Opcode::CallExtLast], Some(Arg::Import(mfa))),
            Callee::Dynamic => ([Opcode::ApplyLast; 2], None),
            Callee::Fun => {
                self.code.line(self.function[inst].line);
                self.transfer(inst, callee, None);
                self.deallocate();
                return self.emit(Opcode::Return, []);
            }
        };
        if !matches!(callee, Callee::Local(_)) {
            self.code.line(self.function[inst].line);
        }
        let (arity, size) = (if callee == Callee::Dynamic { count - 2 } else { count }, self.frame_size());
        self.code.push(
            opcodes[usize::from(size.is_some())],
            [Some(Arg::Unsigned(arity)), target, size].into_iter().flatten(),
        );
    }
}
