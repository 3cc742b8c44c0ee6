//! Match contexts: passing them between functions, and keeping their position right.
//!
//! Up to here a cursor is an immutable value and the rest of a binary is made where the pattern names it. This pass
//! makes each rest only where it is needed, and not at all where a local function can take the context instead.
//! Then it replaces every cursor by its context, saving and restoring the position where paths need that.
//!
//! A function takes a context in one parameter at most, as with erlc: tools that assemble code again can tell of no more.
//! That parameter is read as it is by tests and by the instruction that starts a match. Any
//! other use gets a real bitstring made for it.
//!
//! Needs: instructions in their final order.
//! Promises: no context is stored, returned, or passed twice to one call.
//! Cost: a few visits per instruction, in the functions that match binaries.

use lower::ops::{Bif, Line, Test, TypeTest};
use lower::tree::{self, FunctionId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::fault::in_function;
use crate::flow::Functions;
use crate::graph::Dominators;
use crate::ir::{Block, Function, Op, Operand, Span, Step, Table, Value};
use crate::liveness::Liveness;

/// A function and the position of one of its parameters.
type Parameter = (FunctionId, usize);
/// For each function that takes a context, the position of that parameter.
type Accepted = FxHashMap<FunctionId, usize>;

pub(crate) fn module(module: &tree::Module, functions: &mut Functions, across_calls: bool) {
    let starts = functions.find(|op| op == Op::StartMatch);
    let accepted = if across_calls { accepted_parameters(module, functions, &starts) } else { Accepted::default() };
    let mut affected: Vec<FunctionId> = starts.iter().map(|site| site.0).chain(accepted.keys().copied()).collect();
    affected.sort_unstable();
    affected.dedup();
    for id in affected {
        let function = functions.get_mut(id);
        function.context_param = accepted.get(&id).copied();
        in_function(function.name, || {
            Rests::new(function, &accepted).place(function);
            track_positions(function);
        });
    }
    for (&id, &index) in &accepted {
        let passes_context = |&(caller, call): &(FunctionId, Value)| {
            let function = functions.get(caller);
            let argument =
                function[call].op.local_callee().and_then(|_| function.definition(function.args(call)[index]));
            matches!(argument, Some((_, Op::StartMatch)))
        };
        let always =
            !module.functions[id.index()].is_root() && functions.callers[id.index()].iter().all(passes_context);
        functions.get_mut(id).always_gets_context = always;
    }
}

/// The parameters that are matched, or passed on to be matched, and that some call has a context for.
fn accepted_parameters(module: &tree::Module, functions: &Functions, starts: &[(FunctionId, Value)]) -> Accepted {
    let own = |id, operand| functions.get(id).parameter_position(operand).map(|index| (id, index));
    let mut pending: Vec<Parameter> =
        starts.iter().filter_map(|&(id, inst)| own(id, functions.get(id).args(inst)[0])).collect();
    let (mut seen, mut offered) = (FxHashSet::default(), Vec::new());
    let mut passed_on = FxHashMap::<Parameter, Vec<Parameter>>::default();
    while let Some(param @ (id, index)) = pending.pop() {
        if !seen.insert(param) || module.functions[id.index()].nif || outlives_a_jump_back(functions.get(id), index) {
            continue;
        }
        for &(caller, call) in &functions.callers[id.index()] {
            let function = functions.get(caller);
            let Some(&argument) = function[call].op.local_callee().and(function.args(call).get(index)) else {
                continue;
            };
            if matches!(function.definition(argument), Some((_, Op::Rest))) {
                offered.push(param);
            } else if let Some(source) = own(caller, argument) {
                passed_on.entry(source).or_default().push(param);
                pending.extend(matches!(function[call].op, Op::TailCall(_)).then_some(source));
            }
        }
    }
    let mut accepted = Accepted::default();
    while let Some(param @ (id, index)) = offered.pop() {
        if *accepted.entry(id).or_insert(index) == index {
            offered.extend(passed_on.remove(&param).into_iter().flatten());
        }
    }
    accepted
}

/// Whether a handler or a receive loop needs the parameter. Control can get there with the position anywhere.
fn outlives_a_jump_back(function: &Function, index: usize) -> bool {
    let mut pinned = function.order.iter().filter(|&&block| function[block].pinned).peekable();
    pinned.peek().is_some() && {
        let (liveness, param) = (Liveness::new(function), function.params(Block::ENTRY)[index]);
        pinned.any(|&block| liveness.at_start(block).contains(&param))
    }
}

/// What is known of a parameter that may hold a context.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    /// If it is a context, that is at the position that the caller left.
    Untouched,
    /// It is a bitstring, with this cursor at its start.
    Started(Value),
    NoBitstring,
}

/// Makes the rests of binaries where they are needed.
struct Rests<'a> {
    accepted: &'a Accepted,
    /// The parameter that may hold a context.
    param: Option<Value>,
    held: Held,
    at_start: Table<Block, Option<Held>>,
    dominators: Dominators,
    /// The latest bitstring made for each cursor or parameter, and its block.
    made: FxHashMap<Value, (Value, Block)>,
}

impl<'a> Rests<'a> {
    fn new(function: &Function, accepted: &'a Accepted) -> Self {
        let mut rests = Rests {
            accepted,
            param: function.context_param.map(|index| function.params(Block::ENTRY)[index]),
            held: Held::Untouched,
            at_start: function.per_block(None),
            dominators: Dominators::new(function),
            made: FxHashMap::default(),
        };
        for &block in function.order.iter().filter(|_| function.context_param.is_some()) {
            rests.enter(block);
            let code = function.code(block);
            code[..code.len() - 1].iter().for_each(|&inst| rests.note_start(function, inst));
            for (index, &target) in function.targets(block).iter().enumerate() {
                let held = rests.on_edge(function, block, index);
                let agrees = rests.at_start[target].is_none_or(|earlier| earlier == held);
                rests.at_start[target] = Some(if agrees { held } else { Held::Untouched });
            }
        }
        rests
    }

    fn enter(&mut self, block: Block) {
        self.held = self.at_start[block].unwrap_or(Held::Untouched);
    }

    /// What is known of an operand, if it is the parameter.
    fn held(&self, operand: Operand) -> Option<Held> {
        (self.param.map(Operand::Var) == Some(operand)).then_some(self.held)
    }

    /// Whether an instruction looks first at the parameter, while nothing is known of that.
    fn looks_at_untouched(&self, function: &Function, inst: Value) -> bool {
        function.args(inst).first().and_then(|&subject| self.held(subject)) == Some(Held::Untouched)
    }

    fn note_start(&mut self, function: &Function, inst: Value) {
        if function[inst].op == Op::StartMatch && self.looks_at_untouched(function, inst) {
            self.held = Held::Started(inst);
        }
    }

    /// What is known on the edge to the target at `index`.
    fn on_edge(&self, function: &Function, block: Block, index: usize) -> Held {
        let (exit, is_default) = (function.exit(block), index + 1 == function.targets(block).len());
        match (function[exit].op, is_default) {
            _ if !self.looks_at_untouched(function, exit) => self.held,
            (Op::StartMatch, false) => Held::Started(exit),
            (Op::StartMatch | Op::Test(Test::Is(TypeTest::Bitstring)), true) => Held::NoBitstring,
            (Op::Test(Test::Is(TypeTest::Bitstring | TypeTest::Binary)), _) => Held::Untouched,
            (Op::Test(Test::Is(_) | Test::Cons | Test::Tagged(..)) | Op::Switch, false) => Held::NoBitstring,
            _ => Held::Untouched,
        }
    }

    fn place(mut self, function: &mut Function) {
        let liveness = self.param.map(|_| Liveness::new(function));
        let mut detours = Vec::new();
        let mut current = None;
        function.rewrite(|function, block, inst, code| {
            if current.replace(block) != Some(block) {
                self.enter(block);
            }
            if function[inst].op == Op::Rest {
                return;
            }
            self.supply_arguments(function, block, inst, code);
            match &liveness {
                Some(liveness) if inst == function.exit(block) => {
                    self.rewind_on_edges(function, block, liveness, code, &mut detours)
                }
                _ => self.note_start(function, inst),
            }
            code.push(inst);
        });
        if !detours.is_empty() {
            for (block, code) in detours {
                function[block].code = Span::push(&mut function.code, code);
            }
            function.lay_out();
        }
    }

    fn supply_arguments(&mut self, function: &mut Function, block: Block, inst: Value, code: &mut Vec<Value>) {
        let op = function[inst].op;
        // The contexts that this instruction already has.
        let mut passed: SmallVec<[Value; 2]> = SmallVec::new();
        for index in 0..function.args(inst).len() {
            let argument = function.args(inst)[index];
            let (source, maker) = match (function.definition(argument), self.held(argument)) {
                (Some((rest, Op::Rest)), _) => (function.reads(rest).next().expect("a rest has a cursor"), Op::Rest),
                (_, Some(Held::Started(cursor))) => (cursor, Op::Rest),
                (Some((param, _)), Some(Held::Untouched)) if !sees_through_context(op) => (param, Op::Materialise),
                _ => continue,
            };
            let takes_context = match op.local_callee() {
                // A call that returns would leave an untouched parameter at an unknown position.
                Some(callee) => {
                    self.accepted.get(&callee) == Some(&index) && (maker == Op::Rest || matches!(op, Op::TailCall(_)))
                }
                None => matches!(op, Op::Bif(Bif::ByteSize | Bif::BitSize)),
            };
            let context =
                takes_context.then(|| context_of(function, source)).filter(|context| !passed.contains(context));
            passed.extend(context);
            let supplied = match (context, self.made.get(&source)) {
                (Some(_), _) => source,
                (None, Some(&(made, home))) if self.dominators.dominates(home, block) => made,
                (None, _) => {
                    let made = function.add(maker, &[Operand::Var(source)], Line::NONE);
                    self.made.insert(source, (made, block));
                    code.push(made);
                    made
                }
            };
            function.args_mut(inst)[index] = Operand::Var(supplied);
        }
        if !passed.is_empty() && op.local_callee().is_none() {
            function[inst].hints = 0;
        }
    }

    /// Where a started parameter becomes untouched again and is still needed, its position must be put back.
    fn rewind_on_edges(
        &self,
        function: &mut Function,
        block: Block,
        liveness: &Liveness,
        code: &mut Vec<Value>,
        detours: &mut Vec<(Block, [Value; 2])>,
    ) {
        for index in 0..function.targets(block).len() {
            let target = function.targets(block)[index];
            let held = self.on_edge(function, block, index);
            let is_needed = self.param.is_some_and(|param| liveness.at_start(target).contains(&param));
            let (Held::Started(cursor), true) = (held, is_needed && self.at_start[target] != Some(held)) else {
                continue;
            };
            let rewind = function.add(Op::SetPosition, &[Operand::Var(cursor)], Line::NONE);
            if function[function.exit(block)].op == Op::Jump {
                code.push(rewind);
                continue;
            }
            let detour = function.add_block(0, function[target].handler);
            let rewinds = [rewind, function.add(Op::Jump, &[], Line::NONE)];
            function[detour].targets = Span::push(&mut function.targets, [target]);
            function.targets_mut(block)[index] = detour;
            detours.push((detour, rewinds));
        }
    }
}

/// Whether an operation treats a context as the bitstring after its position, or is never given a bitstring.
fn sees_through_context(op: Op) -> bool {
    matches!(
        op,
        Op::StartMatch | Op::Test(_) | Op::Switch | Op::SwitchSize | Op::Check | Op::Element(_) | Op::Head | Op::Tail
    )
}

/// The `StartMatch` that a cursor descends from; anything else stands for itself.
fn context_of(function: &Function, mut cursor: Value) -> Value {
    while let Op::Match { .. } | Op::Read(_) = function[cursor].op {
        cursor = function.reads(cursor).next().expect("a match has a cursor");
    }
    cursor
}

/// For each context that is still of use, the cursor that it is known to be at.
type Positions = SmallVec<[(Value, Value); 2]>;

/// Replaces cursors by their contexts. A `SetPosition` with one argument only asks for the context to be there.
fn track_positions(function: &mut Function) {
    /// Few contexts are in use at once; forgetting the oldest costs at most a needless restore.
    const MAX_TRACKED: usize = 8;
    let mut at_start: Table<Block, Option<Positions>> = function.per_block(None);
    let mut contexts: Table<Value, Option<Value>> = function.per_value(None);
    let mut saved: FxHashMap<Value, Value> = FxHashMap::default();
    let (mut positions, mut current) = (Positions::new(), None);
    let set = |positions: &mut Positions, context: Value, cursor: Option<Value>| {
        positions.retain(|(other, _)| *other != context);
        positions.extend(cursor.map(|cursor| (context, cursor)));
        if positions.len() > MAX_TRACKED {
            positions.remove(0);
        }
    };
    function.rewrite(|function, block, inst, code| {
        if current.replace(block) != Some(block) {
            positions = at_start[block].take().filter(|_| !function[block].pinned).unwrap_or_default();
        }
        let op = function[inst].op;
        for index in 0..function.args(inst).len() {
            let Some((cursor, context)) = function.args(inst)[index].var().and_then(|v| Some((v, contexts[v]?))) else { continue };
            if !positions.contains(&(context, cursor)) {
                let position = *saved.entry(cursor).or_insert_with(|| function.add(Op::GetPosition, &[Operand::Var(context)], Line::NONE));
                code.push(function.add(Op::SetPosition, &[context, position].map(Operand::Var), Line::NONE));
            }
            set(&mut positions, context, op.local_callee().is_none().then_some(cursor));
            function.args_mut(inst)[index] = Operand::Var(context);
        }
        if op != Op::SetPosition {
            code.push(inst);
        }
        let mut on_failure = positions.clone();
        if op.gives_cursor() {
            let context = if op == Op::StartMatch { inst } else { function.reads(inst).next().expect("a match has a context") };
            contexts[inst] = Some(context);
            if !matches!(op, Op::Match { ensure, .. } if ensure.bits == 0) {
                set(&mut positions, context, Some(inst));
            }
            if matches!(op, Op::Match { steps, .. } if function.steps[steps.range()].iter().any(|step| matches!(step, Step::Equal(..)))) {
                set(&mut on_failure, context, None);
            }
        }
        for (index, &target) in function.targets(block).iter().enumerate().filter(|_| inst == function.exit(block)) {
            let known = if index == 0 { &positions } else { &on_failure };
            at_start[target].get_or_insert_with(|| known.clone()).retain(|position| known.contains(position));
        }
    });
    if !saved.is_empty() {
        save_positions(function, &saved);
    }
}

/// Puts each `GetPosition` where its cursor comes into being.
fn save_positions(function: &mut Function, saved: &FxHashMap<Value, Value>) {
    let mut at_start = function.per_block(None);
    function.rewrite(|function, block, inst, code| {
        code.extend(at_start[block].take());
        code.push(inst);
        match saved.get(&inst) {
            Some(&save) if inst == function.exit(block) => at_start[function.targets(block)[0]] = Some(save),
            save => code.extend(save),
        }
    });
}
