//! Guards, and the strict boolean operators that are mostly found in them.

use erl_parse::ast::{self, BinaryOp, ExprKind};
use term::{Atom, FunctionName, recurse};

use crate::Lowerer;
use crate::ops::{Bif, Comparison, Line, TypeTest};
use crate::tree::{Expr, Op};

/// The modern name of a type test that a guard may still call by its old one.
fn modern_test(name: Atom, arity: usize) -> Option<Atom> {
    let old = match name.as_str() {
        "atom" | "binary" | "float" | "function" | "integer" | "list" | "number" | "pid" | "port" | "reference"
        | "tuple" => arity == 1,
        "record" => arity == 2,
        _ => false,
    };
    old.then(|| Atom::new(&format!("is_{}", name.as_str())))
}

/// Whether `expr` always gives `true` or `false` and does nothing else, so that skipping it cannot be noticed.
/// Only `depth` levels are looked at, which keeps a long chain of operators linear.
fn is_plain_test(expr: Expr, depth: u32) -> bool {
    match expr {
        Expr::Apply((_, Op::Test(_)), arguments) => {
            arguments.iter().all(|a| matches!(a, Expr::Var(_) | Expr::Literal(_)))
        }
        Expr::Apply((_, Op::Bif(Bif::Not)), [operand]) => depth > 0 && is_plain_test(*operand, depth - 1),
        Expr::ShortCircuit(_, (_, sides)) => depth > 0 && sides.iter().all(|side| is_plain_test(*side, depth - 1)),
        _ => false,
    }
}

impl<'a> Lowerer<'a> {
    pub(crate) fn guards(&mut self, guards: &'a [Vec<ast::Expr>]) -> &'a [&'a [Expr<'a>]] {
        self.each(guards, |this, tests| this.each(tests, Self::guard_test))
    }

    pub(crate) fn as_guard<R>(&mut self, lower: impl FnOnce(&mut Self) -> R) -> R {
        let before = std::mem::replace(&mut self.in_guard, true);
        let result = lower(self);
        self.in_guard = before;
        result
    }

    pub(crate) fn guard_test(&mut self, test: &'a ast::Expr) -> Expr<'a> {
        self.as_guard(|this| {
            if let ExprKind::Call(callee, arguments) = &test.kind
                && let ExprKind::Atom(name) = callee.kind
                && let Some(modern) = modern_test(name, arguments.len())
            {
                let arguments = this.arguments(arguments);
                return this.call_auto_imported(test.at, modern, &arguments);
            }
            this.required(test)
        })
    }

    /// Lowers a test whose failure and whose `false` have the same effect, so that `and` need not be strict.
    fn required(&mut self, test: &'a ast::Expr) -> Expr<'a> {
        let ExprKind::BinaryOp(BinaryOp::And | BinaryOp::AndAlso, left, right) = &test.kind else {
            return self.expr(test);
        };
        let (left, right) = recurse(|| (self.required(left), self.required(right)));
        self.short_circuit(Line::NONE, false, left, right)
    }

    /// `and` or `or` as a branch, where not evaluating the right side makes no difference.
    pub(crate) fn strict_boolean(&self, line: Line, is_or: bool, left: Expr<'a>, right: Expr<'a>) -> Option<Expr<'a>> {
        (is_plain_test(right, 4) && (self.in_guard || left.is_boolean()))
            .then(|| self.short_circuit(line, is_or, left, right))
    }

    /// Whether a filter of a comprehension is a guard test, which skips the element when it fails.
    pub(crate) fn is_guard_test(&self, test: &ast::Expr) -> bool {
        match &test.kind {
            ExprKind::Call(callee, arguments)
                if let ExprKind::Atom(name) = callee.kind
                    && modern_test(name, arguments.len()).is_some() =>
            {
                !self.overrides(name, arguments.len()) && arguments.iter().all(|argument| self.is_guard_expr(argument))
            }
            _ => self.is_guard_expr(test),
        }
    }

    fn overrides(&self, name: Atom, arity: usize) -> bool {
        self.callees.contains_key(&FunctionName::new(name, arity as u32))
    }

    fn is_guard_expr(&self, expr: &ast::Expr) -> bool {
        let legal = |expr: &ast::Expr| recurse(|| self.is_guard_expr(expr));
        match &expr.kind {
            ExprKind::Var(_) | ExprKind::RecordIndex(..) => true,
            ExprKind::Atom(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) => true,
            ExprKind::Float(_) | ExprKind::String(_) | ExprKind::Nil => true,
            ExprKind::BinaryOp(BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove, ..) => false,
            ExprKind::Cons(a, b) | ExprKind::BinaryOp(_, a, b) => legal(a) && legal(b),
            ExprKind::UnaryOp(_, operand) | ExprKind::RecordField(operand, ..) => legal(operand),
            ExprKind::Tuple(elements) => elements.iter().all(legal),
            ExprKind::Map(base, fields) => {
                base.as_deref().is_none_or(legal) && fields.iter().all(|field| legal(&field.key) && legal(&field.value))
            }
            ExprKind::Binary(segments) => {
                segments.iter().all(|s| legal(&s.value) && s.size.as_deref().is_none_or(legal))
            }
            ExprKind::Record(record) => {
                record.base.is_none()
                    && self.records.initial_values(record).is_some_and(|values| values.flatten().all(legal))
            }
            ExprKind::Call(callee, arguments) => self.is_guard_call(callee, arguments) && arguments.iter().all(legal),
            _ => false,
        }
    }

    fn is_guard_call(&self, callee: &ast::Expr, arguments: &[ast::Expr]) -> bool {
        let arity = arguments.len();
        let name = match &callee.kind {
            ExprKind::Atom(name) if !self.overrides(*name, arity) => name.as_str(),
            ExprKind::Remote(module, function) => match (&module.kind, &function.kind) {
                (ExprKind::Atom(Atom::ERLANG), ExprKind::Atom(name)) => name.as_str(),
                _ => return false,
            },
            _ => return false,
        };
        match Bif::find(name, arity) {
            Some(Bif::Get) => false,
            Some(Bif::IsRecord2 | Bif::IsRecord3) => {
                arguments[1..].iter().all(|argument| matches!(argument.kind, ExprKind::Atom(_) | ExprKind::Integer(_)))
            }
            Some(_) => true,
            None => Comparison::find(name, arity).is_some() || TypeTest::find(name, arity).is_some(),
        }
    }
}
