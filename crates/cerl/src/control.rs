//! Expressions that branch, wait, catch or make a function.

use diagnostic::Location;
use erl_parse::ast::{self, BinaryOp, Else, Expr, ExprKind, Timeout, Try};
use erl_parse::visit::{Visitor, walk_clause, walk_expr};
use term::{Atom, Term, atom, recurse};

use crate::Translator;
use crate::block::{Branch, ChoiceKind, Clause, Step, Value};
use crate::node::{Mark, NOWHERE, Node, Notes, as_literal};
use crate::pattern::{Head, Variables};

/// An `after` part with fewer operations than this is written twice, where dialyzer knows more than in a function.
const SHORT_AFTER: u32 = 20;

impl Translator<'_> {
    fn branch(&mut self, clause: &ast::Clause, mut variables: Variables) -> Branch {
        let outer = self.begin();
        let patterns = self.patterns(&clause.patterns, &mut variables);
        let head = self.head(self.at(clause.at), patterns, variables, &alternatives(clause));
        let value = self.body(&clause.body);
        (head, self.end(outer, value))
    }

    fn branches(&mut self, clauses: &[ast::Clause]) -> Vec<Branch> {
        clauses.iter().map(|clause| self.branch(clause, Variables::compared())).collect()
    }

    /// The first of `clauses` that matches, or else the error with this tag.
    pub(crate) fn select(&mut self, notes: Notes, subjects: Vec<Node>, clauses: &[ast::Clause], tag: Atom) -> Value {
        let (branches, otherwise) = (self.branches(clauses), self.mismatch(notes, tag, subjects.len()));
        self.choose(notes, branches, ChoiceKind::Case(subjects, otherwise))
    }

    /// The parameters and the body of a function.
    pub(crate) fn function(&mut self, notes: Notes, clauses: &[ast::Clause]) -> (Vec<Node>, Node) {
        let arity = clauses.first().map_or(0, |clause| clause.patterns.len());
        let parameters = self.temporaries(arity);
        let checks = self.checks.take();
        self.scope.depth += 1;
        let mut closed = Vec::new();
        for clause in clauses {
            let (head, body) = self.branch(clause, Variables::shadowing());
            closed.push((head, self.close(body, &[])));
        }
        self.scope.depth -= 1;
        self.checks = checks;
        closed.push(self.mismatch(notes, atom!("function_clause"), arity));
        (parameters.clone(), self.case(notes, parameters, closed))
    }

    pub(crate) fn fun(&mut self, notes: Notes, name: Option<Atom>, clauses: &[ast::Clause]) -> Node {
        let mark = self.scope.mark();
        let own = name.filter(|&name| name != Atom::UNDERSCORE).map(|name| self.scope.bind(name));
        let (parameters, body) = self.function(notes, clauses);
        self.scope.close(mark);
        let Some(name) = self.exports(own.as_slice()).pop() else { return notes.fun(parameters, body) };
        let label = self.label("fun", parameters.len());
        let fun = notes.fun(parameters, NOWHERE.bind([name], label.clone(), body));
        notes.letrec([Term::tuple([label.clone(), fun])], label)
    }

    /// `andalso` or `orelse`. However a chain of them is bracketed, each operand is tested where the last has decided nothing.
    pub(crate) fn short_circuit(&mut self, op: BinaryOp, chain: &Expr) -> Value {
        let (mut operands, mut pending) = (Vec::new(), vec![(chain, chain.at)]);
        while let Some((expr, next_operator)) = pending.pop() {
            match &expr.kind {
                ExprKind::BinaryOp(inner, a, b) if *inner == op => {
                    pending.extend([(&**b, next_operator), (a, expr.at)])
                }
                _ => operands.push((expr, next_operator)),
            }
        }
        self.chain(op == BinaryOp::OrElse, &operands)
    }

    fn chain(&mut self, decisive: bool, operands: &[(&Expr, Location)]) -> Value {
        let ((first, at), rest) = (operands[0], &operands[1..]);
        let value = self.condition(first);
        if rest.is_empty() {
            return value;
        }
        let (notes, subject) = (self.at(at), self.subject(value));
        let (outer, checked) = (self.begin(), self.checks.as_ref().map(|checks| checks.mark()));
        let value = recurse(|| self.chain(decisive, rest));
        self.checks.iter_mut().zip(checked).for_each(|(checks, mark)| checks.forget(mark));
        let block = self.end(outer, value);
        let (decided, otherwise) = (notes.literal(decisive), self.close(block, &[]));
        let [on_true, on_false] = if decisive { [decided, otherwise] } else { [otherwise, decided] };
        self.on_boolean(notes.generated(), subject, on_true, on_false).into()
    }

    pub(crate) fn on_boolean(&mut self, notes: Notes, subject: Node, on_true: Node, on_false: Node) -> Node {
        let other = self.temporary(notes);
        let failure = notes.error(atom!("badarg"), other.clone());
        let clauses = [(notes.literal(true), on_true), (notes.literal(false), on_false), (other, failure)];
        notes.case(subject, clauses.map(|(pattern, body)| notes.clause([pattern], NOWHERE.literal(true), body)))
    }

    pub(crate) fn receive(&mut self, notes: Notes, clauses: &[ast::Clause], timeout: Option<&Timeout>) -> Value {
        let timeout = timeout.map(|timeout| {
            let (time, outer) = (self.simple(&timeout.time), self.begin());
            let value = self.body(&timeout.body);
            (time, self.end(outer, value))
        });
        let branches = self.branches(clauses);
        self.choose(notes, branches, ChoiceKind::Receive(timeout))
    }

    /// Dialyzer drops the ways back to the start of the loop, and is left with a choice of the clauses and the timeout.
    pub(crate) fn receive_loop(
        &mut self,
        notes: Notes,
        clauses: Vec<Clause>,
        timeout: Option<(Node, Node)>,
        exports: usize,
    ) -> Node {
        let never = || (NOWHERE.literal(atom!("infinity")), NOWHERE.values(vec![NOWHERE.literal(true); exports + 1]));
        let (time, action) = timeout.unwrap_or_else(never);
        let ignored = NOWHERE.with(Mark::Ignored);
        let timing_out = if as_literal(&time) == Some(&atom!("infinity").into()) { ignored } else { NOWHERE };
        let on = |notes: Notes, value: bool, body| notes.clause([NOWHERE.literal(value)], NOWHERE.literal(true), body);
        let (label, [is_late, is_there, message, other]) =
            (self.label("recv", 0), [(); 4].map(|()| self.temporary(NOWHERE)));
        let again = ignored.apply(label.clone(), []);
        let wait = |own: Notes, late: Notes| {
            let outcome = own.case(is_late.clone(), [on(late, true, action), on(ignored, false, again.clone())]);
            NOWHERE.bind([is_late], NOWHERE.primop(atom!("recv_wait_timeout"), [time]), outcome)
        };
        let body = if clauses.is_empty() {
            wait(NOWHERE.with(Mark::Timeout), timing_out)
        } else {
            let after = |primop, body| NOWHERE.sequence(NOWHERE.primop(primop, []), body);
            let taken = clauses.into_iter().map(|(head, body)| (head, after(atom!("remove_message"), body)));
            let passed_over = (Head::new(ignored.generated(), vec![other]), after(atom!("recv_next"), again.clone()));
            let matching = self.case(notes, vec![message.clone()], taken.chain([passed_over]).collect());
            let outcomes = [on(NOWHERE, true, matching), on(timing_out, false, wait(NOWHERE, NOWHERE))];
            let peek = notes.primop(atom!("recv_peek_message"), []);
            NOWHERE.bind([is_there.clone(), message], peek, NOWHERE.case(is_there, outcomes))
        };
        NOWHERE.with(Mark::Goto).letrec([Term::tuple([label, NOWHERE.fun([], body)])], again)
    }

    pub(crate) fn attempt(&mut self, notes: Notes, parts: &Try) -> Node {
        if parts.after.is_empty() {
            return self.handled(notes, parts);
        }
        let risk = match parts.clauses.is_empty() && parts.handlers.is_empty() {
            true => self.enclosed(|this| this.body(&parts.body)),
            false => self.handled(notes, parts),
        };
        let mut size = Operations(0);
        size.body(&parts.after);
        let after = self.enclosed(|this| this.body(&parts.after));
        let (after, definition) = if size.0 < SHORT_AFTER {
            (after, None)
        } else {
            let label = self.label("after", 0);
            (notes.generated().apply(label.clone(), []), Some(Term::tuple([label, notes.fun([], after)])))
        };
        let ([result, dropped], exception) = ([(); 2].map(|()| self.temporary(NOWHERE)), self.temporaries(3));
        let then = |rest| NOWHERE.bind([dropped.clone()], after.clone(), rest);
        let handler = then(raise(&exception));
        let attempt = notes.attempt(risk, [result.clone()], then(result), exception, handler);
        definition.into_iter().fold(attempt, |attempt, definition| notes.letrec([definition], attempt))
    }

    /// A `try` without its `after` part.
    fn handled(&mut self, notes: Notes, parts: &Try) -> Node {
        let (outer, result) = (self.begin(), self.temporary(NOWHERE));
        let value = self.body(&parts.body);
        let body = match &parts.clauses[..] {
            [] => result.clone(),
            clauses => self.enclosed(|this| this.select(notes, vec![result.clone()], clauses, atom!("try_clause"))),
        };
        let risk = self.end(outer, value);
        let exports = if parts.clauses.is_empty() { Vec::new() } else { self.exports(&risk.bound) };
        let risk = self.close(risk, &exports);

        let (exception, unhandled) = (self.temporaries(3), self.temporaries(3));
        let mut clauses: Vec<_> = parts.handlers.iter().map(|handler| self.handler(handler)).collect();
        let first = clauses.first().map_or(NOWHERE, |(head, _)| head.notes);
        clauses.push((Head::new(first.generated(), vec![NOWHERE.tuple(unhandled.clone())]), raise(&unhandled)));
        let handler = self.case(first, vec![NOWHERE.tuple(exception.clone())], clauses);
        notes.attempt(risk, [result].into_iter().chain(exports), body, exception, handler)
    }

    /// The stack trace is raw, and becomes a term only in a clause that names it.
    fn handler(&mut self, clause: &ast::Clause) -> Clause {
        let [Expr { at, kind: ExprKind::Tuple(parts) }] = &clause.patterns[..] else { return self.bad_handler(clause) };
        let [_, _, Expr { kind: ExprKind::Var(trace), .. }] = parts[..] else { return self.bad_handler(clause) };
        let (outer, raw, mut variables) = (self.begin(), self.temporary(NOWHERE), Variables::compared());
        let patterns = self.patterns(&parts[..2], &mut variables).into_iter().chain([raw.clone()]);
        let head = self.head(self.at(clause.at), vec![self.at(*at).tuple(patterns)], variables, &alternatives(clause));
        if trace != Atom::UNDERSCORE {
            self.scope.bind(trace);
            let built = NOWHERE.primop(atom!("build_stacktrace"), [raw]);
            self.steps.push(Step::Bind(self.at(parts[2].at).variable(trace), built.into()));
        }
        let value = self.body(&clause.body);
        let body = self.end(outer, value);
        (head, self.close(body, &[]))
    }

    fn bad_handler(&mut self, clause: &ast::Clause) -> Clause {
        (Head::new(NOWHERE, Vec::new()), self.inexpressible(clause.at))
    }

    /// Each `?=` that does not match jumps to the `else` part.
    pub(crate) fn maybe(&mut self, notes: Notes, body: &[Expr], otherwise: Option<&Else>) -> Node {
        let (label, unmatched) = (self.label("else", 1), self.temporary(NOWHERE));
        let attempt = |this: &mut Self, at, pattern: &Expr, subject| {
            let (notes, other) = (this.at(at), this.temporary(NOWHERE));
            let jump = NOWHERE.apply(label.clone(), [other.clone()]);
            this.match_or(
                notes,
                pattern,
                subject,
                (Head::new(notes.generated().with(Mark::Ignored), vec![other]), jump),
            );
        };
        let body = self.enclosed(|this| {
            let (effects, last) = body.split_at(body.len().saturating_sub(1));
            for expr in effects {
                let ExprKind::MaybeMatch(pattern, value) = &expr.kind else {
                    this.effect(expr);
                    continue;
                };
                let value = this.expr(value);
                let subject = this.subject(value);
                attempt(this, expr.at, pattern, subject);
            }
            let [Expr { at, kind: ExprKind::MaybeMatch(pattern, value) }] = last else { return this.body(last) };
            let value = this.expr(value);
            let subject = this.named(value);
            attempt(this, *at, pattern, subject.clone());
            subject.into()
        });
        let handler = otherwise.map_or(unmatched.clone(), |Else { clauses, .. }| {
            self.enclosed(|this| this.select(NOWHERE, vec![unmatched.clone()], clauses, atom!("else_clause")))
        });
        notes.with(Mark::Goto).letrec([Term::tuple([label, NOWHERE.fun([unmatched], handler)])], body)
    }
}

fn alternatives(clause: &ast::Clause) -> Vec<Vec<&Expr>> {
    clause.guards.iter().map(|tests| tests.iter().collect()).collect()
}

/// Raises the class, the reason and the raw stack trace again. The trace holds the class.
fn raise(exception: &[Node]) -> Node {
    NOWHERE.primop(atom!("raise"), [exception[2].clone(), exception[1].clone()])
}

/// Counts the clauses and the expressions that do something, up to [`SHORT_AFTER`].
struct Operations(u32);

impl Visitor<'_> for Operations {
    fn clause(&mut self, clause: &ast::Clause) {
        self.0 += 1;
        walk_clause(self, clause);
    }

    fn expr(&mut self, expr: &Expr) {
        if self.0 < SHORT_AFTER && !expr.kind.is_leaf() {
            self.0 += u32::from(!matches!(expr.kind, ExprKind::Tuple(_) | ExprKind::Cons(..) | ExprKind::Remote(..)));
            walk_expr(self, expr);
        }
    }
}
