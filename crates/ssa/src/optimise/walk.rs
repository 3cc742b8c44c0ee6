//! The walk over the blocks of one function.

use lower::ops::Line;
use lower::tree::{self, FunctionId};
use rustc_hash::FxHashMap;
use term::Atom;

use super::facts::Facts;
use super::structures::Structures;
use crate::ir::{Block, Function, Op, Operand, Span, Table, Value};
use crate::known::THROW;
use crate::options::{Options, Pass};
use crate::types::{Kinds, Type};

/// A function with more is a table, and what all its entries have in common is not worth the search.
const MAX_DESCRIBED_RETURNS: u32 = 100;

/// What a caller does with the result of a call.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Read,
    Returned,
    /// It only makes a fun of the function.
    Ignored,
}

/// What the walk knows of the other functions.
pub(super) trait Callees {
    /// The result of a local function for these last arguments. Any before them may be anything.
    fn call(&mut self, caller: FunctionId, callee: FunctionId, last_arguments: &[Type], usage: Use) -> Type;

    /// What the calls so far pass to a local function.
    fn parameter(&self, callee: FunctionId, index: usize) -> Type;

    fn structures(&self) -> &Structures;

    fn structures_mut(&mut self) -> &mut Structures;
}

/// What becomes of an instruction.
pub(super) enum Outcome {
    /// It is not needed: this has its value.
    Same(Operand),
    /// It stays, perhaps changed, and has this type; none if it cannot succeed.
    Kept(Type),
}

/// An operation on at most two operands.
pub(super) type Expression = (Op, [Operand; 2]);

/// Where an expression was last computed.
#[derive(Clone, Copy)]
pub(super) struct Computed {
    pub value: Value,
    pub block: Block,
    pub calls: u32,
}

pub(super) struct Walk<'w, 'a> {
    pub callees: &'w mut dyn Callees,
    pub module: &'a tree::Module<'a>,
    pub options: &'a Options,
    pub id: FunctionId,
    pub function: &'w mut Function,
    pub facts: &'w mut Facts,
    /// What stands in for each value that has been removed.
    pub replacements: &'w mut Table<Value, Option<Operand>>,
    pub computed: &'w mut FxHashMap<Expression, Computed>,
    pub block: Block,
    pub result: Type,
    /// How many returns have added to it.
    returns: u32,
    /// The new instructions of all blocks. The old ones stay readable, for looking ahead.
    pub code: &'w mut Vec<Value>,
}

/// The memory of a walk, which the next one can use again.
#[derive(Default)]
pub(super) struct Scratch {
    facts: Facts,
    replacements: Table<Value, Option<Operand>>,
    computed: FxHashMap<Expression, Computed>,
    code: Vec<Value>,
}

/// Optimises `function` for parameters of these types, and returns the type of its result.
pub(super) fn function<'a>(
    callees: &mut dyn Callees,
    module: &'a tree::Module<'a>,
    options: &'a Options,
    id: FunctionId,
    function: &mut Function,
    params: &[Type],
    Scratch { facts, replacements, computed, code }: &mut Scratch,
) -> Type {
    facts.reset(function);
    replacements.reset(function.insts.len(), None);
    // Clearing takes as long as the table is large.
    computed.clear();
    computed.shrink_to(256);
    code.clear();
    let mut order = std::mem::take(&mut function.order);
    let (block, result) = (Block::ENTRY, Type::NONE);
    let mut walk =
        Walk { callees, module, options, id, function, facts, replacements, computed, block, result, returns: 0, code };
    for (&param, &ty) in walk.function.params(Block::ENTRY).iter().zip(params) {
        walk.facts.define(param, ty);
    }
    order.retain(|&block| {
        let reached = walk.facts.is_reached(block);
        if reached {
            walk.visit(block);
        }
        reached
    });
    let result = walk.result;
    function.order = order;
    function.code.clone_from(code);
    result
}

impl Walk<'_, '_> {
    pub fn enabled(&self, pass: Pass) -> bool {
        self.options.enabled(pass)
    }

    #[inline]
    pub fn resolve(&self, operand: Operand) -> Operand {
        operand.var().and_then(|value| self.replacements[value]).unwrap_or(operand)
    }

    #[inline]
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Var(value) if self.enabled(Pass::Types) => *self.facts.of(value),
            _ => self.function.type_of_constant(operand),
        }
    }

    /// The argument at `index`, or `[]` if there is none.
    #[inline]
    pub fn arg(&self, inst: Value, index: usize) -> Operand {
        self.function.args(inst).get(index).copied().unwrap_or(Operand::Nil)
    }

    /// Notes that from here on `operand` is of type `ty`.
    pub fn narrow(&mut self, operand: Operand, ty: &Type) {
        if let Operand::Var(value) = operand {
            self.learn(value, self.meet(self.facts.of(value), ty));
        }
    }

    #[inline]
    pub fn meet(&self, a: &Type, b: &Type) -> Type {
        if a.tuples.is_none() && b.tuples.is_none() { a.meet(b) } else { self.callees.structures().meet(a, b) }
    }

    #[inline]
    pub fn subtract(&self, a: &Type, b: &Type) -> Type {
        if a.tuples.is_none() { a.subtract(b) } else { self.callees.structures().subtract(a, b) }
    }

    /// Notes that the function may return a value of this type.
    fn may_return(&mut self, ty: &Type) {
        self.result = self.callees.structures_mut().join(&self.result, ty);
    }

    #[inline]
    pub fn learn(&mut self, value: Value, ty: Type) {
        if self.facts.learn(value, ty)
            && let Some(tag) = ty.as_atom()
            && let Op::Element(0) = self.function[value].op
        {
            self.learn_tag(self.arg(value, 0), tag);
        }
    }

    fn learn_tag(&mut self, tuple: Operand, tag: Atom) {
        self.narrow(tuple, &Type { tag: Some(tag), ..Type::of(Kinds::TUPLE) });
        // A pattern reads the other elements before it has looked at the tag.
        let whole = self.type_of(tuple);
        for index in 1..whole.tuples.and(whole.tuple_size()).unwrap_or(0) {
            let sibling = self.computed.get(&(Op::Element(index), [tuple, Operand::Nil])).copied();
            if let Some(sibling) = sibling.filter(|sibling| self.facts.dominated_by(sibling.block)) {
                let element = self.callees.structures_mut().element(&whole, index as usize);
                self.narrow(Operand::Var(sibling.value), &element);
            }
        }
    }

    /// Nothing is learned or needed in such a block, so it is not entered.
    #[inline]
    pub fn only_fails(&self, block: Block) -> bool {
        matches!(*self.function.code(block), [exit] if matches!(self.function[exit].op, Op::Fail(_) | Op::FunctionClause))
    }

    fn visit(&mut self, block: Block) {
        let (old, start) = (self.function[block].code.range(), self.code.len());
        let exit = self.function.exit(block);
        if self.only_fails(block) {
            self.resolve_args(exit);
            self.code.push(exit);
        } else {
            self.block = block;
            self.facts.enter(block);
            if (old.start..old.end - 1).all(|index| self.instruction(self.function.code[index])) {
                self.prepare(exit);
                self.exit(exit);
            } else {
                self.end_unreachable();
            }
        }
        self.function[block].code = Span::since(start, self.code);
    }

    #[inline]
    fn resolve_args(&mut self, inst: Value) {
        for arg in self.function.args_mut(inst) {
            if let Some(replacement) = arg.var().and_then(|value| self.replacements[value]) {
                *arg = replacement;
            }
        }
    }

    #[inline]
    fn prepare(&mut self, inst: Value) {
        self.resolve_args(inst);
        if self.options.check_assumptions {
            self.check_args(inst);
        }
        if self.facts.calls > 0 && self.function.reads(inst).any(|value| self.facts.of(value).is_single()) {
            self.substitute_constants(inst);
        }
    }

    fn check_args(&mut self, inst: Value) {
        // Nothing may come between finding the mailbox empty and waiting: the VM holds a lock there.
        if matches!(self.function[inst].op, Op::WaitTimeout(_)) {
            return;
        }
        for index in 0..self.function.args(inst).len() {
            let arg = self.arg(inst, index);
            if self.function.definition(arg).is_some_and(|(_, op)| !op.gives_cursor()) && self.type_of(arg) != Type::ANY
            {
                let check = self.function.add(Op::Check, &[arg], self.function.line);
                self.keep_hints(check);
                self.code.push(check);
            }
        }
    }

    /// After a call, a constant costs less than a stack slot.
    fn substitute_constants(&mut self, inst: Value) {
        // A jump keeps its variables, which may be the same on all edges.
        if !matches!(self.function[inst].op, Op::Jump) && self.enabled(Pass::Folding) {
            for index in 0..self.function.args(inst).len() {
                let value = self.arg(inst, index).var().filter(|&value| match self.function[value].op {
                    // The parts of a new term may show that it is an old one.
                    Op::Element(_) | Op::Head | Op::Tail => !matches!(self.function[inst].op, Op::Tuple | Op::Cons),
                    // What a call returns is at hand anyway.
                    op => !op.is_call(),
                });
                let known = value.and_then(|value| self.type_of(Operand::Var(value)).as_term());
                if let Some(term) = known {
                    self.function.args_mut(inst)[index] = self.function.constant(&term);
                }
            }
        }
    }

    /// Optimises an instruction that is not an exit, and tells whether control can get past it.
    fn instruction(&mut self, inst: Value) -> bool {
        self.prepare(inst);
        match self.evaluate(inst) {
            Outcome::Same(operand) => self.replacements[inst] = Some(operand),
            Outcome::Kept(ty) => {
                self.code.push(inst);
                self.succeed(inst, ty, self.block);
                return !ty.is_none();
            }
        }
        true
    }

    /// Records the types of the arguments, for the code generator to promise to the VM.
    pub fn keep_hints(&mut self, inst: Value) {
        let is_unknown = |&arg: &Operand| arg.var().is_some_and(|value| *self.facts.of(value) == Type::ANY);
        if self.function.args(inst).iter().all(is_unknown) {
            return self.function[inst].hints = 0;
        }
        let start = self.function.hints.len();
        for index in 0..self.function.args(inst).len() {
            let ty = self.type_of(self.arg(inst, index));
            self.function.hints.push(ty);
        }
        self.function[inst].hints = start as u32 + 1;
    }

    /// Ends the current block with a new exit.
    pub fn end_with(&mut self, op: Op, target: Option<Block>) {
        let exit = self.function.add(op, &[], Line::NONE);
        self.code.push(exit);
        self.facts.seal();
        self.function[self.block].targets.len = 0;
        if let Some(target) = target {
            let target = self.edge(target);
            self.function[self.block].targets = Span::push(&mut self.function.targets, [target]);
        }
    }

    pub fn end_unreachable(&mut self) {
        self.end_with(Op::Unreachable, None);
    }

    fn exit(&mut self, exit: Value) {
        self.branch_at_source(exit);
        let op = self.function[exit].op;
        match op {
            Op::Jump => return self.jump(exit),
            Op::Test(test) => return self.branch_on_test(exit, test),
            Op::Switch | Op::SwitchSize => return self.switch(exit),
            Op::Return if self.result == Type::ANY => {}
            Op::Return => {
                self.returns += 1;
                let others = if self.returns > MAX_DESCRIBED_RETURNS { self.result.flat() } else { self.result };
                self.result = self.join_described(&others, self.arg(exit, 0));
            }
            Op::TailCall(callee) if let Some(outcome) = self.pure_call(exit, callee) => {
                return self.return_instead(exit, outcome);
            }
            Op::TailCall(callee) => {
                let result = self.call(exit, callee, Use::Returned);
                self.may_return(&result);
            }
            Op::Loop | Op::WaitTimeout(_) => self.facts.calls += 1,
            Op::Raise(THROW) => self.keep_hints(exit),
            Op::Try { .. } => {}
            _ if self.function.targets(self.block).len() == 2 => return self.branch_on_success(exit),
            _ => {}
        }
        self.code.push(exit);
        self.facts.seal();
        for index in self.function[self.block].targets.range() {
            self.facts.add_edge(self.function.targets[index]);
            // A handler is reached by way of whatever the protected code has called.
            self.facts.calls += 1;
        }
    }

    /// Returns the value of a tail call that has turned out to need no call.
    fn return_instead(&mut self, call: Value, outcome: Outcome) {
        let (value, ty) = match outcome {
            Outcome::Same(value) => (value, self.describe(value)),
            Outcome::Kept(ty) => {
                self.code.push(call);
                (Operand::Var(call), ty)
            }
        };
        self.may_return(&ty);
        let exit = self.function.add(Op::Return, &[value], Line::NONE);
        self.code.push(exit);
        self.facts.seal();
    }

    fn jump(&mut self, exit: Value) {
        let target = self.function.targets(self.block)[0];
        let first = !self.facts.is_reached(target);
        for index in 0..self.function.args(exit).len() {
            let (arg, param) = (self.arg(exit, index), self.function.params(target)[index]);
            let others = *self.facts.of(param);
            let passed = self.join_described(&others, arg);
            self.facts.define(param, passed);
            // A parameter that gets the same operand on every edge is that operand.
            self.replacements[param] = Some(arg).filter(|_| first || self.replacements[param] == Some(arg));
        }
        self.code.push(exit);
        self.facts.seal();
        self.function.targets_mut(self.block)[0] = self.edge(target);
    }

    /// An exit that fails to its second target.
    fn branch_on_success(&mut self, exit: Value) {
        let &[success, failure] = self.function.targets(self.block) else { unreachable!("checked by the caller") };
        match self.evaluate(exit) {
            Outcome::Same(operand) => {
                self.replacements[exit] = Some(operand);
                self.end_with(Op::Jump, Some(success));
            }
            Outcome::Kept(ty) if ty.is_none() => self.end_with(Op::Jump, Some(failure)),
            Outcome::Kept(ty) if self.function[exit].is_removable() => {
                self.code.push(exit);
                self.succeed(exit, ty, self.block);
                self.end_with(Op::Jump, Some(success));
            }
            Outcome::Kept(ty) => {
                self.code.push(exit);
                self.facts.seal();
                self.succeed(exit, ty, success);
                self.facts.add_edge(success);
                if let (Op::StartMatch, Operand::Var(subject)) = (self.function[exit].op, self.arg(exit, 0)) {
                    self.learn(subject, self.facts.of(subject).without(Kinds::BITS));
                }
                self.function.targets_mut(self.block)[1] = self.edge(failure);
            }
        }
    }
}
