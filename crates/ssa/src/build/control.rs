//! Control flow: `case`, `andalso`, `receive`, `try`, `catch` and `maybe`.

use lower::ops::{Line, Test, TypeTest};
use lower::tree::{self, Case, Clause, Expr, Failure, Pattern, Receive, Try, Var};
use term::{Atom, Term};

use super::matching::OnMatch;
use super::nested::{Nested, nested};
use super::{Builder, Dest, Operands};
use crate::ir::{Block, Op, Operand};
use crate::types::Type;

/// The largest tuple whose elements are passed on in its place.
const MAX_UNPACKED: u32 = 8;

/// Where the clauses of an expression meet when variables that they bind are read afterwards.
#[derive(Clone, Copy)]
struct Join<'a> {
    block: Option<Block>,
    exports: &'a [Var],
    dest: Dest,
}

impl<'a> Builder<'a> {
    fn open_join(&mut self, exports: &'a [Var], dest: Dest) -> Join<'a> {
        let used = exports.iter().filter(|var| self.module.used[var.index()]).count();
        let block = (used > 0 && !matches!(dest, Dest::Return)).then(|| self.block_with(used + 1));
        Join { block, exports, dest }
    }

    fn clause_body(&mut self, clause: &Clause<'a>, join: Join<'a>) {
        let Some(block) = join.block else { return self.expr_to(clause.body, join.dest) };
        let value = self.value(clause.body);
        let used = clause.exports.iter().zip(join.exports).filter(|(_, export)| self.module.used[export.index()]);
        let args: Operands = [value].into_iter().chain(used.map(|(&var, _)| self.lookup(var))).collect();
        self.jump(block, &args);
    }

    fn close_join(&mut self, join: Join<'a>) {
        let Some(block) = join.block else { return };
        self.start(block);
        for (index, &var) in join.exports.iter().filter(|var| self.module.used[var.index()]).enumerate() {
            self.bind(var, self.param(block, index + 1));
        }
        self.deliver(self.param(block, 0), join.dest);
    }

    /// Matches the one clause of `case`, and goes on where it has matched.
    pub(super) fn match_sole_clause(&mut self, case: &'a Case<'a>) {
        let subjects = match (case.subjects, case.clauses[0].patterns) {
            (&[Expr::Let(var, &value)], &[Pattern::Tuple(size @ ..=MAX_UNPACKED, _)])
                if case.failure == Failure::Badmatch && ends_in_tuple(value, size) =>
            {
                let tuple = self.unpacked_tuple(value, size, case.line);
                self.bind(var, tuple);
                Operands::from_elem(tuple, 1)
            }
            _ => self.values(case.subjects),
        };
        self.match_case(case, &subjects, case.clauses, &mut |_, _| {});
    }

    /// In `{A, B} = case ... end` the branches meet with the elements, so the tuple is built only if it is used.
    fn unpacked_tuple(&mut self, expr: Expr<'a>, size: u32, line: Line) -> Operand {
        let (join, other) = (self.block_with(size as usize), self.block_with(1));
        self.expr_to(expr, Dest::Elements { join, other });
        if self.start(other) {
            self.fail(Failure::Badmatch, &[self.param(other, 0)], line);
        }
        self.start(join);
        let elements: Operands = (0..size as usize).map(|index| self.param(join, index)).collect();
        self.compute(Op::Tuple, &elements)
    }

    pub(super) fn deliver_elements(&mut self, tuple: Operand, join: Block, other: Block) {
        let (size, mismatch, matched) = (self.function.params(join).len() as u32, self.block(), self.block());
        self.attempt(Op::Test(Test::Is(TypeTest::Tuple)), &[tuple], mismatch);
        self.exit(Op::SwitchSize, &[tuple, Operand::Integer(size as i32)], Line::NONE, &[matched, mismatch]);
        self.start(matched);
        let elements: Operands = (0..size).map(|index| self.compute(Op::Element(index), &[tuple])).collect();
        self.jump(join, &elements);
        self.start(mismatch);
        self.jump(other, &[tuple]);
    }

    pub(super) fn case(&mut self, case: &'a Case<'a>, dest: Dest) {
        if let [clause] = case.clauses {
            self.match_sole_clause(case);
            return self.expr_to(clause.body, dest);
        }
        let join = self.open_join(case.exports, dest);
        match (case.subjects, boolean_clauses(case.clauses)) {
            ([subject], Some(clauses)) => self.boolean_case(case, *subject, clauses, join),
            _ if let Some(nested) = nested(case).filter(|_| self.nests_cases) => self.nested_case(case, nested, join),
            _ => {
                let subjects = self.values(case.subjects);
                self.match_case(case, &subjects, case.clauses, &mut |b, clause| b.clause_body(clause, join));
            }
        }
        self.close_join(join);
    }

    /// Matches these clauses of `case`, and fails as that does.
    fn match_case(
        &mut self,
        case: &Case,
        subjects: &[Operand],
        clauses: &'a [Clause<'a>],
        on_match: &mut OnMatch<'_, 'a>,
    ) {
        let failure = self.failure(case.failure, subjects, case.line);
        self.match_clauses(subjects, clauses, failure, on_match);
    }

    fn nested_case(&mut self, outer: &'a Case<'a>, Nested { prelude, inner, shares }: Nested<'a>, join: Join<'a>) {
        self.values(prelude);
        let subjects = self.values(inner.subjects);
        self.match_case(inner, &subjects, inner.clauses, &mut |builder, clause| {
            let position =
                inner.clauses.iter().position(|other| std::ptr::eq(other, clause)).expect("one of its clauses");
            let (value, share) = (builder.value(clause.body), &outer.clauses[shares[position].clone()]);
            builder.match_case(outer, &[value], share, &mut |builder, clause| builder.clause_body(clause, join));
        });
    }

    /// A `case` on `true` and `false` branches on its subject, whose value need never exist.
    fn boolean_case(&mut self, case: &'a Case<'a>, subject: Expr<'a>, clauses: BooleanClauses<'a>, join: Join<'a>) {
        let (yes, no) = (self.block(), self.block());
        let other = match clauses.catch_all {
            Some(true) => yes,
            Some(false) => no,
            None => self.block_with(1),
        };
        self.expr_to(subject, Dest::Branch { yes, no, other });
        let mut branches = [(yes, clauses.yes), (no, clauses.no)];
        if !std::ptr::eq(clauses.yes, &case.clauses[0]) {
            branches.reverse();
        }
        for (block, clause) in branches {
            self.start(block);
            self.clause_body(clause, join);
        }
        if clauses.catch_all.is_none() && self.start(other) {
            self.fail(case.failure, &[self.param(other, 0)], case.line);
        }
    }

    pub(super) fn short_circuit(&mut self, settled_by: bool, left: Expr<'a>, right: Expr<'a>, line: Line, dest: Dest) {
        let unsettled = self.block();
        let settled = match dest {
            Dest::Branch { yes, no, .. } => {
                if settled_by {
                    yes
                } else {
                    no
                }
            }
            _ => self.block(),
        };
        let other = self.guard_failure.unwrap_or_else(|| self.block_with(1));
        let (yes, no) = if settled_by { (settled, unsettled) } else { (unsettled, settled) };
        self.expr_to(left, Dest::Branch { yes, no, other });
        if self.guard_failure.is_none() && self.start(other) {
            self.fail(Failure::Tagged(Atom::BADARG), &[self.param(other, 0)], line);
        }
        self.start(unsettled);
        self.expr_to(right, dest);
        if !matches!(dest, Dest::Branch { .. }) && self.start(settled) {
            self.deliver(settled_by.into(), dest);
        }
    }

    fn pinned_block(&mut self) -> Block {
        let block = self.block();
        self.function[block].pinned = true;
        block
    }

    pub(super) fn receive(&mut self, receive: &'a Receive<'a>, dest: Dest) {
        let time = receive.after.as_ref().map_or(Operand::Atom(Atom::INFINITY), |(time, _)| self.value(*time));
        let join = self.open_join(receive.exports, dest);
        let head = self.pinned_block();
        self.exit(Op::Loop, &[], receive.line, &[head]);
        self.start(head);
        if !receive.clauses.is_empty() {
            let (empty, next) = (self.pinned_block(), self.block());
            let message = Operand::Var(self.attempt(Op::Peek, &[], empty));
            self.match_clauses(&[message], receive.clauses, next, &mut |builder, clause| {
                builder.compute(Op::RemoveMessage, &[]);
                builder.clause_body(clause, join);
            });
            self.start(next);
            self.exit(Op::NextMessage(head), &[], Line::NONE, &[]);
            self.start(empty);
        }
        match &receive.after {
            Some((_, clause)) if time != Operand::Atom(Atom::INFINITY) => {
                if time != Operand::Integer(0) {
                    let expired = self.pinned_block();
                    self.exit(Op::WaitTimeout(head), &[time], receive.line, &[expired]);
                    self.start(expired);
                }
                self.compute(Op::Timeout, &[]);
                self.clause_body(clause, join);
            }
            _ => _ = self.exit(Op::Wait(head), &[], receive.line, &[]),
        }
        self.close_join(join);
    }

    /// Builds `body` under a handler, and goes on with its value before the protection has ended.
    fn protect(&mut self, body: Expr<'a>, is_catch: bool, line: Line) -> (Operand, Block) {
        let (handler, done) = (self.pinned_block(), self.block_with(1));
        self.function[done].pinned = true;
        let outer = self.handler.replace(handler);
        let protected = self.block();
        self.exit(Op::Try { depth: self.try_depth, is_catch }, &[], line, &[protected, handler]);
        self.try_depth += 1;
        self.start(protected);
        self.expr_to(body, Dest::Jump(done));
        self.try_depth -= 1;
        self.handler = outer;
        self.start(done);
        (self.param(done, 0), handler)
    }

    fn caught(&mut self, handler: Block) -> Operands {
        self.start(handler);
        let caught = self.emit(Op::Caught(self.try_depth), &[], Line::NONE);
        self.results(caught, 3)
    }

    pub(super) fn try_catch(&mut self, parts: &'a Try<'a>, dest: Dest) {
        if let Expr::Var(_) | Expr::Literal(_) = parts.body {
            let value = self.value(parts.body);
            self.bind(parts.result, value);
            return self.expr_to(parts.success, dest);
        }
        let (value, handler) = self.protect(parts.body, false, parts.line);
        self.compute(Op::TryEnd(self.try_depth), &[]);
        self.bind(parts.result, value);
        self.expr_to(parts.success, dest);
        self.function.swallowed.extend(swallowed_throws(parts.handlers).map(|ty| (handler, ty)));
        let exception = self.caught(handler);
        let unhandled = self.failure(Failure::Rethrow, &exception[1..], parts.line);
        self.match_clauses(&exception, parts.handlers, unhandled, &mut |b, clause| b.expr_to(clause.body, dest));
    }

    /// Both ways out of the body share the `after` part, and then tell by the stack trace which they were.
    pub(super) fn try_after(&mut self, body: Expr<'a>, after: Expr<'a>, line: Line, dest: Dest) {
        let no_trace = Operand::Integer(0);
        let (value, handler) = self.protect(body, false, line);
        self.compute(Op::TryEnd(self.try_depth), &[]);
        let cleanup = self.block_with(2);
        self.jump(cleanup, &[value, no_trace]);
        let exception = self.caught(handler);
        self.jump(cleanup, &exception[1..]);
        self.start(cleanup);
        self.value(after);
        let [outcome, trace] = [0, 1].map(|index| self.param(cleanup, index));
        let rethrow = self.failure(Failure::Rethrow, &[outcome, trace], line);
        self.attempt(Op::Test(Test::EXACT_EQUAL), &[trace, no_trace], rethrow);
        self.deliver(outcome, dest);
    }

    pub(super) fn catch(&mut self, body: Expr<'a>, line: Line, dest: Dest) {
        let (value, handler) = self.protect(body, true, line);
        self.function.swallowed.push((handler, Type::ANY));
        let join = self.block_with(1);
        let value = self.compute(Op::CatchEnd(self.try_depth), &[value]);
        self.jump(join, &[value]);
        self.start(handler);
        let caught = self.compute(Op::CatchEnd(self.try_depth), &[]);
        self.jump(join, &[caught]);
        self.start(join);
        self.deliver(self.param(join, 0), dest);
    }

    pub(super) fn maybe(&mut self, body: Expr<'a>, escaped: Var, otherwise: Expr<'a>, dest: Dest) {
        let outer = std::mem::take(&mut self.escapes);
        self.expr_to(body, dest);
        let join = self.block_with(1);
        for (block, value) in std::mem::replace(&mut self.escapes, outer) {
            self.start(block);
            self.jump(join, &[value]);
        }
        self.start(join);
        self.bind(escaped, self.param(join, 0));
        self.expr_to(otherwise, dest);
    }
}

/// Thrown terms that one of these `catch` clauses takes before any has asked for the stack trace.
fn swallowed_throws(handlers: &[Clause]) -> impl Iterator<Item = Type> {
    let is_open = |pattern: &Pattern| matches!(pattern, Pattern::Wildcard | Pattern::Bind(_));
    let class = |clause: &Clause| match clause.patterns[0] {
        Pattern::Literal(Term::Atom(class)) => Some(*class),
        _ => None,
    };
    let for_throws = handlers.iter().filter(move |clause| class(clause).is_none_or(|class| class == Atom::THROW));
    for_throws.take_while(|clause| matches!(clause.patterns[2], Pattern::Wildcard)).filter_map(move |clause| {
        if !clause.guards.is_empty() || !clause.same.is_empty() {
            return None;
        }
        match clause.patterns[1] {
            _ if class(clause).is_none() && !is_open(&clause.patterns[0]) => None,
            reason if is_open(&reason) => Some(Type::ANY),
            Pattern::Literal(Term::Atom(atom)) => Some(Type::atom(*atom)),
            Pattern::Tuple(size, [(0, Pattern::Literal(Term::Atom(tag))), rest @ ..]) => {
                rest.iter().all(|(_, element)| is_open(element)).then(|| Type::tuple(size, Some(*tag)))
            }
            _ => None,
        }
    })
}

/// Whether some branch of a `case` or `if` ends by building a tuple of this size.
fn ends_in_tuple(expr: Expr, size: u32) -> bool {
    let builds = |clause: &Clause| {
        let last = if let Expr::Sequence([.., last]) = clause.body { *last } else { clause.body };
        matches!(last, Expr::Apply((_, tree::Op::Tuple), elements) if elements.len() == size as usize)
    };
    matches!(expr, Expr::Case(case) if case.clauses.len() > 1 && case.exports.is_empty() && case.clauses.iter().any(builds))
}

#[derive(Clone, Copy)]
struct BooleanClauses<'a> {
    yes: &'a Clause<'a>,
    no: &'a Clause<'a>,
    /// Which of the two also takes what is no boolean.
    catch_all: Option<bool>,
}

fn boolean_clauses<'a>(clauses: &'a [Clause<'a>]) -> Option<BooleanClauses<'a>> {
    let [first, second] = clauses else { return None };
    let pattern = |clause: &Clause<'a>| clause.patterns.first().filter(|_| clause.guards.is_empty()).copied();
    let Pattern::Literal(Term::Atom(atom)) = pattern(first)? else { return None };
    let first_value = atom.as_bool()?;
    let catch_all = match pattern(second)? {
        Pattern::Wildcard => Some(!first_value),
        Pattern::Literal(Term::Atom(atom)) if atom.as_bool() == Some(!first_value) => None,
        _ => return None,
    };
    let (yes, no) = if first_value { (first, second) } else { (second, first) };
    Some(BooleanClauses { yes, no, catch_all })
}
