//! Builds SSA from the core tree.
//!
//! An expression is built towards a [`Dest`], so a call in tail position becomes a tail call and a test in a guard
//! or a `case` becomes a branch, without a later pass to discover either. Inlining happens here too.
//!
//! Promises: blocks in an order in which each follows its predecessors; nothing built for unreachable code.
//! Cost: one visit per node, and per inlined copy of it.

mod control;
mod data;
mod matching;
mod nested;
mod segments;

use lower::ops::{Bif, Comparison, Line, Test, TypeTest};
use lower::tree::{self, Callee, Expr, Failure, FunctionId, Var};
use smallvec::SmallVec;
use term::{Atom, FunctionName, recurse};

use crate::ir::{Block, Function, Op, Operand, Span, Value};
use crate::known::{always_raises, is_tail_callable};
use crate::options::{Options, Pass};

/// How many nodes inlining may add to one function.
const INLINE_BUDGET: u32 = 20_000;
/// How many calls deep inlining goes. With no bound, each function in a chain would hold a copy of all that follow.
const MAX_INLINE_DEPTH: usize = 4;

type Operands = SmallVec<[Operand; 8]>;

/// Where the value of an expression goes.
#[derive(Clone, Copy)]
enum Dest {
    Return,
    /// To this block, as its argument if it takes one.
    Jump(Block),
    /// By whether it is `true`, `false`, or something else, which `other` gets as for `Jump`.
    Branch {
        yes: Block,
        no: Block,
        other: Block,
    },
    /// To `join` as the elements of a tuple; to `other` whole, if it is no tuple of that size.
    Elements {
        join: Block,
        other: Block,
    },
}

/// A block that only raises an error. These are built last, which keeps the main path in one piece.
struct Deferred {
    block: Block,
    op: Op,
    args: SmallVec<[Operand; 3]>,
    line: Line,
}

/// The memory that the functions of a module are built in, one after the other.
pub(crate) struct Workshop {
    /// The value of each variable of the module.
    environment: Vec<Operand>,
    function: Function,
    deferred: Vec<Deferred>,
}

impl Workshop {
    pub fn new(module: &tree::Module) -> Self {
        let function = Function::new(FunctionName { name: module.name, arity: 0 }, Line::NONE);
        Workshop { environment: vec![Operand::Nil; module.used.len()], function, deferred: Vec::new() }
    }
}

struct Builder<'a> {
    module: &'a tree::Module<'a>,
    environment: &'a mut [Operand],
    function: &'a mut Function,
    /// `None` in unreachable code.
    current: Option<Block>,
    handler: Option<Block>,
    try_depth: u32,
    /// Inside a guard, where a failure goes.
    guard_failure: Option<Block>,
    deferred: &'a mut Vec<Deferred>,
    /// The blocks that leave the innermost `maybe`, each with the value that did not match.
    escapes: Vec<(Block, Operand)>,
    /// The top-level functions whose variables are in use.
    inlining: SmallVec<[FunctionId; 4]>,
    inline_budget: u32,
    nests_cases: bool,
}

pub(crate) fn function<'w>(
    module: &tree::Module,
    id: FunctionId,
    Workshop { environment, function, deferred }: &'w mut Workshop,
    options: &Options,
) -> &'w Function {
    let source = &module.functions[id.index()];
    function.reset(source.name, source.line);
    let mut builder = Builder {
        module,
        environment,
        function,
        current: None,
        handler: None,
        try_depth: 0,
        guard_failure: None,
        deferred,
        escapes: Vec::new(),
        inlining: SmallVec::from_elem(source.outermost, 1),
        inline_budget: if options.enabled(Pass::Inlining) { INLINE_BUDGET } else { 0 },
        nests_cases: options.enabled(Pass::NestedCases),
    };
    let entry = builder.block_with(source.name.arity as usize);
    builder.function[entry].predecessors = 1;
    builder.start(entry);
    let params: Operands = builder.function.params(entry).iter().map(|&param| Operand::Var(param)).collect();
    let (visible, captured) = params.split_at(params.len() - source.captured.len());
    for (&var, &param) in source.captured.iter().zip(captured) {
        builder.bind(var, param);
    }
    let failure = match source.stub {
        Some(stub) if !captured.is_empty() => builder.defer(Op::TailCall(Callee::Local(stub)), visible, source.line),
        _ => builder.defer(Op::FunctionClause, &params, Line::NONE),
    };
    builder.match_clauses(visible, source.clauses, failure, &mut |b, clause| b.expr_to(clause.body, Dest::Return));
    let mut failures = std::mem::take(builder.deferred);
    for Deferred { block, op, args, line } in failures.drain(..) {
        if builder.start(block) {
            builder.exit(op, &args, line, &[]);
        }
    }
    *deferred = failures;
    function
}

impl<'a> Builder<'a> {
    fn block(&mut self) -> Block {
        self.block_with(0)
    }

    fn block_with(&mut self, params: usize) -> Block {
        self.function.add_block(params, self.handler)
    }

    fn param(&self, block: Block, index: usize) -> Operand {
        Operand::Var(self.function.params(block)[index])
    }

    /// Goes on in `block`, all of whose predecessors are complete, and tells whether it has any.
    fn start(&mut self, block: Block) -> bool {
        debug_assert!(self.current.is_none(), "the block before has no exit");
        if self.function[block].predecessors > 0 {
            self.function[block].code.start = self.function.code.len() as u32;
            self.function.order.push(block);
            self.current = Some(block);
        }
        self.current.is_some()
    }

    fn emit(&mut self, op: Op, args: &[Operand], line: Line) -> Value {
        let inst = self.function.add(op, args, line);
        if self.current.is_some() {
            self.function.code.push(inst);
        }
        inst
    }

    fn compute(&mut self, op: Op, args: &[Operand]) -> Operand {
        Operand::Var(self.emit(op, args, Line::NONE))
    }

    fn exit(&mut self, op: Op, args: &[Operand], line: Line, targets: &[Block]) -> Value {
        let inst = self.emit(op, args, line);
        if let Some(block) = self.current.take() {
            let function = &mut self.function;
            function[block].code = Span::since(function[block].code.start as usize, &function.code);
            function[block].targets = Span::push(&mut function.targets, targets.iter().copied());
            for &target in targets {
                function[target].predecessors += 1;
            }
        }
        inst
    }

    fn jump(&mut self, target: Block, args: &[Operand]) {
        let wanted = self.function.params(target).len();
        self.exit(Op::Jump, &args[..wanted], Line::NONE, &[target]);
    }

    /// Goes on where the instruction succeeds or the test holds, and otherwise to `failure`.
    fn attempt(&mut self, op: Op, args: &[Operand], failure: Block) -> Value {
        let success = self.block();
        let inst = self.exit(op, args, Line::NONE, &[success, failure]);
        self.start(success);
        inst
    }

    /// An operation that raises an exception, except in a guard.
    fn fallible(&mut self, op: Op, args: &[Operand], line: Line) -> Operand {
        Operand::Var(match self.guard_failure {
            Some(failure) => self.attempt(op, args, failure),
            None => self.emit(op, args, line),
        })
    }

    /// Gives the instruction that was just made this many results.
    fn results(&mut self, inst: Value, count: usize) -> Operands {
        self.function[inst].results = u16::try_from(count).expect("an instruction has few results");
        let results = (0..count).map(|_| Operand::Var(self.function.add(Op::Result, &[], Line::NONE))).collect();
        debug_assert_eq!(self.function.insts.keys().next_back(), self.function.defines(inst).last());
        results
    }

    fn defer(&mut self, op: Op, args: &[Operand], line: Line) -> Block {
        let block = self.block();
        self.deferred.push(Deferred { block, op, args: SmallVec::from_slice(args), line });
        block
    }

    /// The block that values go to when they do not match.
    fn failure(&mut self, failure: Failure, subjects: &[Operand], line: Line) -> Block {
        match (self.guard_failure, failure) {
            (Some(block), _) => block,
            (None, Failure::Escape) => {
                let block = self.block();
                self.escapes.push((block, subjects[0]));
                block
            }
            (None, _) => self.defer(Op::Fail(failure), subjects, line),
        }
    }

    fn fail(&mut self, failure: Failure, subjects: &[Operand], line: Line) {
        match self.guard_failure {
            Some(block) => self.jump(block, &[]),
            None => _ = self.exit(Op::Fail(failure), subjects, line, &[]),
        }
    }

    fn require(&mut self, test: Test, subject: Operand, failure: Failure, line: Line) {
        let failure = self.failure(failure, &[subject], line);
        self.attempt(Op::Test(test), &[subject], failure);
    }

    fn bind(&mut self, var: Var, value: Operand) {
        self.environment[var.index()] = value;
    }

    fn lookup(&self, var: Var) -> Operand {
        self.environment[var.index()]
    }

    fn values(&mut self, exprs: &[Expr<'a>]) -> Operands {
        let mut values = Operands::new();
        exprs.iter().for_each(|&expr| values.push(self.value(expr)));
        values
    }

    /// Builds an expression, and goes on with its value.
    #[inline]
    fn value(&mut self, expr: Expr<'a>) -> Operand {
        match expr {
            Expr::Var(var) => self.lookup(var),
            Expr::Literal(term) => self.function.constant(term),
            _ if self.current.is_none() => Operand::Nil,
            _ => recurse(|| self.compound_value(expr)),
        }
    }

    fn compound_value(&mut self, expr: Expr<'a>) -> Operand {
        match expr {
            Expr::Let(var, value) => {
                let value = self.value(*value);
                self.bind(var, value);
                value
            }
            Expr::Sequence(steps) => steps.iter().fold(Operand::Nil, |_, &step| self.value(step)),
            Expr::Apply(&(line, op), arguments) if !self.branches(op) => {
                let arguments = self.values(arguments);
                self.apply(op, arguments, line)
            }
            Expr::Case(case) if let [clause] = case.clauses => {
                self.match_sole_clause(case);
                self.value(clause.body)
            }
            _ => {
                let join = self.block_with(1);
                self.expr_to(expr, Dest::Jump(join));
                self.start(join);
                self.param(join, 0)
            }
        }
    }

    /// Whether an operation's value can only be had by way of a [`Dest`].
    fn branches(&self, op: tree::Op) -> bool {
        match op {
            tree::Op::Test(test) => test.mfa().is_none(),
            tree::Op::Call(Callee::Local(id)) => self.inlines(id),
            _ => false,
        }
    }

    fn inlines(&self, id: FunctionId) -> bool {
        self.module.functions[id.index()].inline.is_some_and(|size| size < self.inline_budget)
            && self.inlining.len() <= MAX_INLINE_DEPTH
            && !self.inlining.contains(&id)
    }

    /// Builds an expression, and ends every path through it at `dest`.
    fn expr_to(&mut self, expr: Expr<'a>, dest: Dest) {
        if self.current.is_none() {
            return;
        }
        if let Expr::Var(_) | Expr::Literal(_) = expr {
            let value = self.value(expr);
            return self.deliver(value, dest);
        }
        recurse(|| match expr {
            Expr::Sequence([steps @ .., last]) => {
                steps.iter().for_each(|&step| _ = self.value(step));
                self.expr_to(*last, dest);
            }
            Expr::Let(_, value) if matches!(dest, Dest::Return) => {
                self.expr_to(*value, dest);
            }
            Expr::Apply(&(line, op), arguments) => self.apply_to(op, arguments, line, dest),
            Expr::ShortCircuit(settled_by, (line, [left, right])) => {
                self.short_circuit(settled_by, *left, *right, *line, dest)
            }
            Expr::Case(case) => self.case(case, dest),
            Expr::Receive(receive) => self.receive(receive, dest),
            Expr::Try(parts) => self.try_catch(parts, dest),
            Expr::After((line, [body, after])) => self.try_after(*body, *after, *line, dest),
            Expr::Catch(line, body) => self.catch(*body, line, dest),
            Expr::Maybe(escaped, [body, otherwise]) => self.maybe(*body, escaped, *otherwise, dest),
            _ => {
                let value = self.value(expr);
                self.deliver(value, dest);
            }
        });
    }

    fn apply_to(&mut self, op: tree::Op<'a>, arguments: &[Expr<'a>], line: Line, dest: Dest) {
        if let (tree::Op::Bif(Bif::Not), [operand], Dest::Branch { yes, no, other }) = (op, arguments, dest)
            && let Some(other) = self.guard_failure.or(operand.is_boolean().then_some(other))
        {
            return self.expr_to(*operand, Dest::Branch { yes: no, no: yes, other });
        }
        let mut arguments = self.values(arguments);
        match (op, dest) {
            (tree::Op::Test(test), Dest::Branch { yes, no, .. }) => {
                _ = self.exit(Op::Test(test), &arguments, line, &[yes, no])
            }
            (tree::Op::Bif(Bif::IsInteger3), Dest::Branch { yes, no, .. }) => {
                self.branch_on_range(&arguments, line, yes, no)
            }
            (tree::Op::Test(test), _) if test.mfa().is_none() => {
                let outcomes = [self.block(), self.block()];
                self.exit(Op::Test(test), &arguments, line, &outcomes);
                for (block, value) in outcomes.into_iter().zip([true, false]) {
                    self.start(block);
                    self.deliver(value.into(), dest);
                }
            }
            (tree::Op::Call(Callee::Local(id)), _) if self.inlines(id) => self.inline(id, &arguments, dest),
            (tree::Op::Call(callee), Dest::Return) if is_tail_callable(callee) => {
                self.add_captured(callee, &mut arguments);
                self.exit(Op::TailCall(callee), &arguments, line, &[]);
            }
            _ => {
                let value = self.apply(op, arguments, line);
                self.deliver(value, dest);
            }
        }
    }

    /// `is_integer/3` as plain tests, from which the optimiser and the JIT learn the range.
    fn branch_on_range(&mut self, arguments: &[Operand], line: Line, yes: Block, no: Block) {
        let (&[subject, min, max], bad_bound) = (arguments, self.block()) else {
            unreachable!("it has three arguments")
        };
        for (value, failure) in [(min, bad_bound), (max, bad_bound), (subject, no)] {
            self.attempt(Op::Test(Test::Is(TypeTest::Integer)), &[value], failure);
        }
        self.attempt(Op::Test(Test::Compare(Comparison::GreaterOrEqual)), &[subject, min], no);
        self.exit(Op::Test(Test::Compare(Comparison::LessOrEqual)), &[subject, max], line, &[yes, no]);
        self.start(bad_bound);
        match self.guard_failure {
            Some(failure) => self.jump(failure, &[]),
            None => {
                self.emit(Op::Bif(Bif::IsInteger3), arguments, line);
                self.exit(Op::Unreachable, &[], Line::NONE, &[]);
            }
        }
    }

    fn add_captured(&self, callee: Callee, arguments: &mut Operands) {
        if let Callee::Local(id) = callee {
            arguments.extend(self.module.functions[id.index()].captured.iter().map(|&var| self.lookup(var)));
        }
    }

    fn call(&mut self, callee: Callee, mut arguments: Operands, line: Line) -> Operand {
        self.add_captured(callee, &mut arguments);
        Operand::Var(match callee {
            Callee::Remote(mfa) if always_raises(mfa) => self.exit(Op::Raise(mfa), &arguments, line, &[]),
            _ => self.emit(Op::Call(callee), &arguments, line),
        })
    }

    fn inline(&mut self, id: FunctionId, arguments: &[Operand], dest: Dest) {
        let callee = &self.module.functions[id.index()];
        self.inline_budget -= callee.inline.unwrap_or(0);
        self.inlining.push(id);
        let failure = self.block();
        self.match_clauses(arguments, callee.clauses, failure, &mut |b, clause| b.expr_to(clause.body, dest));
        if self.start(failure)
            && let Some(stub) = callee.stub
        {
            self.emit(Op::Call(Callee::Local(stub)), arguments, callee.line);
        }
        self.exit(Op::Unreachable, &[], Line::NONE, &[]);
        self.inlining.pop();
    }

    fn deliver(&mut self, value: Operand, dest: Dest) {
        match (dest, value) {
            (Dest::Return, _) => _ = self.exit(Op::Return, &[value], Line::NONE, &[]),
            (Dest::Elements { join, other }, _) => self.deliver_elements(value, join, other),
            (Dest::Jump(target), _)
            | (Dest::Branch { yes: target, .. }, Operand::Atom(Atom::TRUE))
            | (Dest::Branch { no: target, .. }, Operand::Atom(Atom::FALSE)) => self.jump(target, &[value]),
            (Dest::Branch { yes, no, other }, _) if no == other => {
                self.exit(Op::Test(Test::EXACT_EQUAL), &[value, true.into()], Line::NONE, &[yes, no]);
            }
            (Dest::Branch { yes, no, other }, _) => {
                let neither = self.block();
                self.exit(Op::Switch, &[value, true.into(), false.into()], Line::NONE, &[yes, no, neither]);
                self.start(neither);
                self.jump(other, &[value]);
            }
        }
    }
}
