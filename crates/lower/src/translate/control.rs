//! Sequences, matches, and the expressions that have clauses.

use diagnostic::Location;
use erl_parse::ast::{self, ExprKind};
use smallvec::SmallVec;
use term::{Atom, atom, recurse};

use super::Lowerer;
use super::pattern::Binding;
use crate::nodes::{Exprs, Nodes};
use crate::ops::Line;
use crate::tree::{Case, Clause, Expr, Failure, Op, Pattern, Receive, Try, Var};

/// How many bindings a sole clause hands on one by one. More just stay in scope, which keeps deep nests linear.
const MAX_SOLE_EXPORTS: usize = 128;

/// A branch of a `case`, `if` or `receive`.
enum Branch<'e> {
    Clause(&'e ast::Clause),
    Timeout(&'e [ast::Expr]),
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn body(&mut self, body: &[ast::Expr]) -> Expr<'a> {
        self.steps(body, Self::result)
    }

    /// Lowers a body, whose last expression is for `lower_last`.
    pub(super) fn steps(
        &mut self,
        body: &[ast::Expr],
        lower_last: impl Fn(&mut Self, &ast::Expr) -> Expr<'a>,
    ) -> Expr<'a> {
        match body {
            [] => self.malformed(Location::NONE, "an empty body"),
            [only] => lower_last(self, only),
            [.., last] => Expr::Sequence(self.each(body, |this, step| {
                if std::ptr::eq(step, last) { lower_last(this, step) } else { this.result(step) }
            })),
        }
    }

    pub(super) fn match_expr(&mut self, at: Location, pattern: &ast::Expr, value: &ast::Expr) -> Expr<'a> {
        let unwanted = self.unwanted;
        self.unwanted |= matches!(pattern.kind, ExprKind::Var(name) if name.as_str().starts_with('_'));
        let value = match &value.kind {
            // All matches of a chain count as standing at its start.
            ExprKind::Match(pattern, value) => recurse(|| self.match_expr(at, pattern, value)),
            _ => self.result(value),
        };
        self.unwanted = unwanted;
        self.match_value(at, pattern, value, Binding::Matching, Failure::Badmatch)
    }

    pub(super) fn match_value(
        &mut self,
        at: Location,
        pattern: &ast::Expr,
        value: Expr<'a>,
        binding: Binding,
        failure: Failure,
    ) -> Expr<'a> {
        let head = self.head(std::slice::from_ref(pattern), binding);
        match head.patterns[0] {
            Pattern::Wildcard => Expr::Let(self.scope.unread_var(), self.alloc(value)),
            Pattern::Bind(var) if head.same.is_empty() => Expr::Let(var, self.alloc(value)),
            _ => {
                let (at, line, var) = (self.place(at), self.line(at), self.new_var());
                let subjects = self.slice(&[Expr::Let(var, self.alloc(value))]);
                let clauses = self.slice(&[Clause { at, body: Expr::Var(var), ..head }]);
                Expr::Case(self.alloc(Case { at, line, subjects, clauses, failure, exports: &[] }))
            }
        }
    }

    pub(super) fn function_clause(&mut self, clause: &ast::Clause) -> Clause<'a> {
        self.scoped(|this| this.open_clause(clause, Binding::Shadowing))
    }

    /// Lowers a clause and leaves its bindings in scope.
    fn open_clause(&mut self, clause: &ast::Clause, binding: Binding) -> Clause<'a> {
        let head = self.head(&clause.patterns, binding);
        let guards = self.guards(&clause.guards);
        Clause { at: self.place(clause.at), guards, body: self.body(&clause.body), ..head }
    }

    /// Lowers alternative branches, and binds anew the variables that all of them bind.
    fn branches<'e>(&mut self, branches: impl Iterator<Item = Branch<'e>>) -> (&'a [Clause<'a>], &'a [Var]) {
        let mut clauses: SmallVec<[Clause; 4]> = SmallVec::new();
        // Each name that all branches so far bind, with its variable in each of them.
        let mut common: Vec<(Atom, SmallVec<[Var; 4]>)> = Vec::new();
        let mark = self.scope.mark();
        let mut branches = branches.peekable();
        while let Some(branch) = branches.next() {
            clauses.push(match branch {
                Branch::Clause(clause) => self.open_clause(clause, Binding::Matching),
                Branch::Timeout(body) => Clause::new(&[], self.body(body)),
            });
            if clauses.len() == 1 {
                if branches.peek().is_none() && self.scope.count_since(mark) > MAX_SOLE_EXPORTS {
                    return (self.slice(&clauses), &[]);
                }
                common.extend(self.scope.names_since(mark).map(|name| (name, SmallVec::new())));
            }
            common.retain_mut(|(name, vars)| self.scope.bound_since(*name, mark).map(|var| vars.push(var)).is_some());
            self.scope.undo(mark);
        }
        if common.is_empty() {
            return (self.slice(&clauses), &[]);
        }
        let nodes = &self.arena.nodes;
        for (index, clause) in clauses.iter_mut().enumerate() {
            clause.exports = nodes.alloc_slice_fill_iter(common.iter().map(|(_, vars)| vars[index]));
        }
        let exports = nodes.alloc_slice_fill_iter(common.iter().map(|(name, vars)| self.scope.export(*name, vars)));
        (self.slice(&clauses), exports)
    }

    fn case_of(&mut self, at: Location, subjects: &[Expr<'a>], clauses: &[ast::Clause], failure: Failure) -> Expr<'a> {
        let (clauses, exports) = self.branches(clauses.iter().map(Branch::Clause));
        Expr::Case(self.alloc(Case {
            at: self.place(at),
            line: self.line(at),
            subjects: self.slice(subjects),
            clauses,
            failure,
            exports,
        }))
    }

    pub(super) fn if_expr(&mut self, at: Location, clauses: &[ast::Clause]) -> Expr<'a> {
        self.case_of(at, &[], clauses, Failure::IfClause)
    }

    pub(super) fn case_expr(&mut self, at: Location, subject: &ast::Expr, clauses: &[ast::Clause]) -> Expr<'a> {
        let subject = self.expr(subject);
        self.case_of(at, &[subject], clauses, Failure::CaseClause)
    }

    pub(super) fn receive(
        &mut self,
        at: Location,
        clauses: &[ast::Clause],
        timeout: Option<&ast::Timeout>,
    ) -> Expr<'a> {
        let mark = self.scope.mark();
        let time = timeout.map(|timeout| self.expr(&timeout.time));
        // The clauses do not see what the timeout expression binds.
        self.scope.set_concurrent(mark, true);
        let after = timeout.map(|timeout| Branch::Timeout(&timeout.body));
        let (all, exports) = self.branches(clauses.iter().map(Branch::Clause).chain(after));
        self.scope.set_concurrent(mark, false);
        let (clauses, after) = all.split_at(clauses.len());
        let after = time.zip(after.first().copied());
        Expr::Receive(self.alloc(Receive { at: self.place(at), line: self.line(at), clauses, after, exports }))
    }

    pub(super) fn try_expr(&mut self, at: Location, parts: &ast::Try) -> Expr<'a> {
        let (line, mark) = (self.line(at), self.scope.mark());
        let mut expr = self.body(&parts.body);
        let result = self.new_var();
        let success = match &parts.clauses[..] {
            [] => Expr::Var(result),
            clauses => self.case_of(at, &[Expr::Var(result)], clauses, Failure::TryClause),
        };
        self.scope.undo(mark);
        if !parts.handlers.is_empty() || !parts.clauses.is_empty() {
            let handlers = self.each(&parts.handlers, |this, clause| this.scoped(|this| this.handler(clause)));
            expr = Expr::Try(self.alloc(Try { line, body: expr, result, success, handlers }));
        }
        if parts.after.is_empty() {
            return expr;
        }
        // erlc takes the last step for `_ = Step`.
        let unwanted = |this: &mut Self, last: &ast::Expr| {
            let outer = std::mem::replace(&mut this.unwanted, true);
            let last = match &last.kind {
                ExprKind::Match(pattern, value) => this.match_expr(at, pattern, value),
                _ => this.expr(last),
            };
            this.unwanted = outer;
            last
        };
        let after = self.scoped(|this| this.steps(&parts.after, unwanted));
        Expr::After(self.alloc((line, [expr, after])))
    }

    /// A `catch` clause. The stack trace is built only once the clause has matched.
    fn handler(&mut self, clause: &ast::Clause) -> Clause<'a> {
        let [ast::Expr { kind: ExprKind::Tuple(parts), .. }] = &clause.patterns[..] else {
            return Clause::new(&[Pattern::Never; 3], self.malformed(clause.at, "an illegal catch clause"));
        };
        let [.., ast::Expr { kind: ExprKind::Var(trace), .. }] = &parts[..] else {
            return Clause::new(&[Pattern::Never; 3], self.malformed(clause.at, "an illegal stack trace pattern"));
        };
        let head = self.head(&parts[..parts.len() - 1], Binding::Matching);
        let guards = self.guards(&clause.guards);
        let raw = self.new_var();
        let mut steps = Exprs::new();
        let mut raw_pattern = Pattern::Wildcard;
        if *trace != Atom::UNDERSCORE {
            raw_pattern = Pattern::Bind(raw);
            let built = self.apply(Line::NONE, Op::Stacktrace, &[Expr::Var(raw)]);
            steps.push(Expr::Let(self.scope.bind(*trace), self.alloc(built)));
        }
        steps.push(self.body(&clause.body));
        let patterns: SmallVec<[Pattern; 3]> = head.patterns.iter().copied().chain([raw_pattern]).collect();
        Clause {
            at: self.place(clause.at),
            patterns: self.slice(&patterns),
            guards,
            body: self.sequence(&steps),
            ..head
        }
    }

    pub(super) fn maybe(&mut self, at: Location, body: &[ast::Expr], otherwise: Option<&ast::Else>) -> Expr<'a> {
        let steps = self.scoped(|this| {
            let mut steps = Exprs::new();
            for expr in body {
                steps.push(match &expr.kind {
                    ExprKind::MaybeMatch(pattern, value) => {
                        let value = this.expr(value);
                        this.match_value(expr.at, pattern, value, Binding::Matching, Failure::Escape)
                    }
                    _ => this.result(expr),
                });
            }
            steps
        });
        let escaped = self.new_var();
        let otherwise = otherwise.map_or(Expr::Var(escaped), |otherwise| {
            let failure = Failure::Tagged(atom!("else_clause"));
            self.scoped(|this| this.case_of(at.generated(), &[Expr::Var(escaped)], &otherwise.clauses, failure))
        });
        Expr::Maybe(escaped, self.alloc([self.sequence(&steps), otherwise]))
    }
}
