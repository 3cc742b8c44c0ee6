//! Expressions: the dispatch on their kind, data structures and operators.

use diagnostic::Location;
use erl_parse::ast::{self, BinaryOp, ExprKind, MapOp};
use erl_parse::constant::{Dialect, atomic, evaluate};
use term::{Atom, Map, Term, recurse};

use super::Lowerer;
use super::scope::{Local, Meaning};
use crate::fold;
use crate::nodes::{Exprs, Nodes, literals};
use crate::ops::Line;
use crate::tree::{Expr, Op};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Expr<'a> {
        self.nodes += 1;
        match &expr.kind {
            ExprKind::Var(name) => self.variable(expr.at, *name),
            kind => match atomic(kind) {
                Some(value) => self.literal(value),
                None => recurse(|| self.compound(expr)),
            },
        }
    }

    /// Lowers an expression whose value may go unused, where a warning then points at it.
    pub(super) fn result(&mut self, expr: &ast::Expr) -> Expr<'a> {
        if let ExprKind::Block(body) = &expr.kind {
            return recurse(|| self.body(body));
        }
        match self.expr(expr) {
            lowered @ (Expr::At(_) | Expr::Literal(Term::Atom(_) | Term::Nil)) => lowered,
            lowered if lowered.is_data() => self.written(expr.at, lowered),
            lowered => lowered,
        }
    }

    pub(super) fn compound(&mut self, expr: &ast::Expr) -> Expr<'a> {
        match &expr.kind {
            ExprKind::Cons(..) => {
                let parts = self.arguments(expr.heads_and_tail());
                self.list(&parts)
            }
            ExprKind::Tuple(elements) => {
                let elements = self.arguments(elements);
                self.tuple(&elements)
            }
            ExprKind::Map(base, fields) => self.map(expr.at, base.as_deref(), fields),
            ExprKind::Binary(segments) => self.binary(expr.at, None, segments),
            ExprKind::Record(_) | ExprKind::RecordField(..) | ExprKind::RecordIndex(..) => {
                self.record_expr(expr).unwrap_or_else(|| self.malformed(expr.at, "an undefined record or field"))
            }
            ExprKind::Match(pattern, value) => self.match_expr(expr.at, pattern, value),
            ExprKind::UnaryOp(op, operand) => {
                let operand = self.expr(operand);
                self.call_named(expr.at, Atom::ERLANG, op.atom(), &[operand])
            }
            ExprKind::BinaryOp(op, left, right) => self.binary_op(expr.at, *op, left, right),
            ExprKind::Call(_, arguments)
                if arguments.len() == 2
                    && let Some(lowered) = self.record_expr(expr) =>
            {
                lowered
            }
            ExprKind::Call(callee, arguments) => self.call(expr.at, callee, arguments),
            ExprKind::Block(body) => self.steps(body, Self::expr),
            ExprKind::If(clauses) => self.if_expr(expr.at, clauses),
            ExprKind::Case(subject, clauses) => self.case_expr(expr.at, subject, clauses),
            ExprKind::Receive(clauses, timeout) => self.receive(expr.at, clauses, timeout.as_deref()),
            ExprKind::Try(parts) => self.try_expr(expr.at, parts),
            ExprKind::Catch(body) => {
                let body = self.scoped(|this| this.expr(body));
                Expr::Catch(self.line(expr.at), self.alloc(body))
            }
            ExprKind::Maybe(body, otherwise) => self.maybe(expr.at, body, otherwise.as_deref()),
            ExprKind::Fun(name, clauses) => self.fun(expr.at, *name, clauses),
            ExprKind::LocalFun(name) => self.local_fun(expr.at, *name),
            ExprKind::ExternalFun(parts) => {
                let parts = self.arguments(&parts[..]);
                self.call_named(expr.at, Atom::ERLANG, term::atom!("make_fun"), &parts)
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(expr.at, comprehension),
            _ => self.malformed(expr.at, "an illegal expression"),
        }
    }

    /// Lowers something whose bindings are not seen afterwards.
    pub(super) fn scoped<R>(&mut self, lower: impl FnOnce(&mut Self) -> R) -> R {
        let mark = self.scope.mark();
        let result = lower(self);
        self.scope.undo(mark);
        result
    }

    /// The value of an expression that the language requires to be constant.
    pub(super) fn constant(&self, expr: &ast::Expr) -> Option<&'a Term> {
        evaluate(expr, Dialect::GUARD).ok().map(|value| self.term(value))
    }

    /// Lowers expressions that the language evaluates side by side.
    pub(super) fn arguments<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Exprs<'a> {
        self.side_by_side(exprs, Self::expr)
    }

    pub(super) fn side_by_side<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
        lower: impl Fn(&mut Self, &ast::Expr) -> Expr<'a>,
    ) -> Exprs<'a> {
        let start = self.scope.mark();
        let mut lowered = Exprs::new();
        for expr in exprs {
            let mark = self.scope.mark();
            lowered.push(lower(self, expr));
            self.scope.set_concurrent(mark, true);
        }
        self.scope.set_concurrent(start, false);
        lowered
    }

    fn variable(&mut self, at: Location, name: Atom) -> Expr<'a> {
        match self.scope.find_visible(name) {
            Some(local) => self.read(local),
            None => self.malformed(at, &format!("the unbound variable {name}")),
        }
    }

    pub(super) fn read(&mut self, local: Local) -> Expr<'a> {
        match self.scope.read(local) {
            Meaning::Var(var) => Expr::Var(var),
            Meaning::Function(id) => self.apply(Line::NONE, Op::Closure(id), &[]),
        }
    }

    fn map(&mut self, at: Location, base: Option<&ast::Expr>, fields: &[ast::MapField]) -> Expr<'a> {
        let mut parts = self.arguments(base.into_iter().chain(fields.iter().flat_map(|f| [&f.key, &f.value])));
        let exact = self.each(fields, |_, field| field.op == MapOp::Exact);
        if base.is_none() {
            let whole = literals(&parts).and_then(|values| fold::map(&Map::default().into(), exact, values));
            // A repeated key is left for the simplifier to warn of.
            if let Some(whole) = whole.filter(|whole| whole.as_map().map(Map::len) == Some(fields.len())) {
                return self.literal(whole);
            }
            parts.insert(0, self.literal(Map::default()));
        }
        for (key, field) in parts[1..].iter_mut().step_by(2).zip(fields).filter(|_| fields.len() > 1) {
            *key = self.written(field.key.at, *key);
        }
        self.written(at, self.apply(self.line(at), Op::PutMap(exact), &parts))
    }

    fn binary_op(&mut self, at: Location, op: BinaryOp, left: &ast::Expr, right: &ast::Expr) -> Expr<'a> {
        match (op, &left.kind) {
            (BinaryOp::AndAlso | BinaryOp::OrElse, _) => {
                let sides = [self.expr(left), self.scoped(|this| this.result(right))];
                Expr::ShortCircuit(op == BinaryOp::OrElse, self.alloc((self.line(at), sides)))
            }
            (BinaryOp::Append, ExprKind::Comprehension(list)) if matches!(list.template, ast::Template::List(_)) => {
                self.comprehension_onto(left.at, list, right)
            }
            _ => {
                let operands = self.arguments([left, right]);
                self.call_named(at, Atom::ERLANG, op.atom(), &operands)
            }
        }
    }
}
