//! Sequences, matches, and the expressions that have clauses.

use erl_parse::ast::{self, ExprKind};
use smallvec::SmallVec;
use term::{Atom, atom};

use crate::Lowerer;
use crate::expr::Exprs;
use crate::ops::Line;
use crate::pattern::Binding;
use crate::tree::{Case, Clause, Expr, Failure, Op, Pattern, Receive, Try, Var};

/// A branch of a `case`, `if` or `receive`.
enum Branch<'a> {
    Clause(&'a ast::Clause),
    Timeout(&'a [ast::Expr]),
}

impl<'a> Lowerer<'a> {
    pub(crate) fn body(&mut self, body: &'a [ast::Expr]) -> Expr<'a> {
        let mut steps = Exprs::new();
        for (index, expr) in body.iter().enumerate() {
            steps.push(if index + 1 < body.len() { self.effect(expr) } else { self.expr(expr) });
        }
        if steps.is_empty() {
            self.malformed(diagnostic::Location::NONE, "an empty body")
        } else {
            self.sequence(&steps)
        }
    }

    /// Lowers an expression whose value nobody reads.
    fn effect(&mut self, expr: &'a ast::Expr) -> Expr<'a> {
        match &expr.kind {
            ExprKind::Match(pattern, value) if pattern.kind == ExprKind::Var(Atom::UNDERSCORE) => {
                term::recurse(|| self.effect(value))
            }
            ExprKind::Comprehension(list) if matches!(list.template, ast::Template::List(_)) => {
                term::recurse(|| self.comprehension_for_effect(self.line(expr.at), list))
            }
            _ => self.expr(expr),
        }
    }

    pub(crate) fn case(&self, line: Line, subjects: &[Expr<'a>], clauses: &[Clause<'a>], failure: Failure) -> Expr<'a> {
        let (subjects, clauses) = (self.slice(subjects), self.slice(clauses));
        Expr::Case(self.alloc(Case { line, subjects, clauses, failure, exports: &[] }))
    }

    /// `case Test of true -> Yes; false -> No end`.
    pub(crate) fn choice(&self, line: Line, test: Expr<'a>, yes: Expr<'a>, no: Expr<'a>, failure: Failure) -> Expr<'a> {
        let clause = |value: bool, body| self.clause(Pattern::Literal(self.term(value)), body);
        self.case(line, &[test], &[clause(true, yes), clause(false, no)], failure)
    }

    pub(crate) fn match_expr(&mut self, line: Line, pattern: &'a ast::Expr, value: &'a ast::Expr) -> Expr<'a> {
        let value = self.expr(value);
        self.match_value(line, pattern, value, Binding::Matching, Failure::Badmatch)
    }

    pub(crate) fn match_value(
        &mut self,
        line: Line,
        pattern: &'a ast::Expr,
        value: Expr<'a>,
        binding: Binding,
        failure: Failure,
    ) -> Expr<'a> {
        let head = self.head(std::slice::from_ref(pattern), binding);
        match head.patterns[0] {
            Pattern::Wildcard => value,
            Pattern::Bind(var) if head.same.is_empty() => Expr::Let(var, self.alloc(value)),
            _ => {
                let var = self.scope.new_var();
                let subject = Expr::Let(var, self.alloc(value));
                self.case(line, &[subject], &[Clause { body: Expr::Var(var), ..head }], failure)
            }
        }
    }

    pub(crate) fn function_clause(&mut self, clause: &'a ast::Clause) -> Clause<'a> {
        self.scoped(|this| this.open_clause(clause, Binding::Shadowing))
    }

    /// Lowers a clause and leaves its bindings in scope.
    fn open_clause(&mut self, clause: &'a ast::Clause, binding: Binding) -> Clause<'a> {
        let head = self.head(&clause.patterns, binding);
        let guards = self.guards(&clause.guards);
        Clause { guards, body: self.body(&clause.body), ..head }
    }

    /// Lowers alternative branches, and binds anew the variables that all of them bind.
    fn branches(&mut self, branches: impl Iterator<Item = Branch<'a>>) -> (&'a [Clause<'a>], &'a [Var]) {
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
                if branches.peek().is_none() {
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

    fn case_of(&mut self, line: Line, subjects: &[Expr<'a>], clauses: &'a [ast::Clause], failure: Failure) -> Expr<'a> {
        let (clauses, exports) = self.branches(clauses.iter().map(Branch::Clause));
        Expr::Case(self.alloc(Case { line, subjects: self.slice(subjects), clauses, failure, exports }))
    }

    pub(crate) fn if_expr(&mut self, line: Line, clauses: &'a [ast::Clause]) -> Expr<'a> {
        self.case_of(line, &[], clauses, Failure::IfClause)
    }

    pub(crate) fn case_expr(&mut self, line: Line, subject: &'a ast::Expr, clauses: &'a [ast::Clause]) -> Expr<'a> {
        let subject = self.expr(subject);
        self.case_of(line, &[subject], clauses, Failure::CaseClause)
    }

    pub(crate) fn receive(
        &mut self,
        line: Line,
        clauses: &'a [ast::Clause],
        timeout: Option<&'a ast::Timeout>,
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
        Expr::Receive(self.alloc(Receive { line, clauses, after, exports }))
    }

    pub(crate) fn try_expr(&mut self, line: Line, parts: &'a ast::Try) -> Expr<'a> {
        let mark = self.scope.mark();
        let mut expr = self.body(&parts.body);
        let result = self.scope.new_var();
        let success = match &parts.clauses[..] {
            [] => Expr::Var(result),
            clauses => self.case_of(line, &[Expr::Var(result)], clauses, Failure::TryClause),
        };
        self.scope.undo(mark);
        if !parts.handlers.is_empty() {
            let handlers = self.each(&parts.handlers, |this, clause| this.scoped(|this| this.handler(clause)));
            expr = Expr::Try(self.alloc(Try { line, body: expr, result, success, handlers }));
        } else if !parts.clauses.is_empty() {
            expr = self.sequence(&[Expr::Let(result, self.alloc(expr)), success]);
        }
        if parts.after.is_empty() {
            return expr;
        }
        let after = self.scoped(|this| this.body(&parts.after));
        Expr::After(self.alloc((line, [expr, after])))
    }

    /// A `catch` clause. The stack trace is built only once the clause has matched.
    fn handler(&mut self, clause: &'a ast::Clause) -> Clause<'a> {
        let [ast::Expr { kind: ExprKind::Tuple(parts), .. }] = &clause.patterns[..] else {
            return Clause::new(&[Pattern::Never; 3], self.malformed(clause.at, "an illegal catch clause"));
        };
        let [.., ast::Expr { kind: ExprKind::Var(trace), .. }] = &parts[..] else {
            return Clause::new(&[Pattern::Never; 3], self.malformed(clause.at, "an illegal stack trace pattern"));
        };
        let head = self.head(&parts[..parts.len() - 1], Binding::Matching);
        let guards = self.guards(&clause.guards);
        let raw = self.scope.new_var();
        let mut steps = Exprs::new();
        let mut raw_pattern = Pattern::Wildcard;
        if *trace != Atom::UNDERSCORE {
            raw_pattern = Pattern::Bind(raw);
            let built = self.apply(Line::NONE, Op::Stacktrace, &[Expr::Var(raw)]);
            steps.push(Expr::Let(self.scope.bind(*trace), self.alloc(built)));
        }
        steps.push(self.body(&clause.body));
        let patterns: SmallVec<[Pattern; 3]> = head.patterns.iter().copied().chain([raw_pattern]).collect();
        Clause { patterns: self.slice(&patterns), guards, body: self.sequence(&steps), ..head }
    }

    pub(crate) fn maybe(&mut self, line: Line, body: &'a [ast::Expr], otherwise: Option<&'a ast::Else>) -> Expr<'a> {
        let steps = self.scoped(|this| {
            let mut steps = Exprs::new();
            for expr in body {
                steps.push(match &expr.kind {
                    ExprKind::MaybeMatch(pattern, value) => {
                        let value = this.expr(value);
                        this.match_value(line, pattern, value, Binding::Matching, Failure::Escape)
                    }
                    _ => this.expr(expr),
                });
            }
            steps
        });
        let escaped = self.scope.new_var();
        let otherwise = otherwise.map_or(Expr::Var(escaped), |otherwise| {
            let failure = Failure::Tagged(atom!("else_clause"));
            self.scoped(|this| this.case_of(line, &[Expr::Var(escaped)], &otherwise.clauses, failure))
        });
        Expr::Maybe(escaped, self.alloc([self.sequence(&steps), otherwise]))
    }
}
