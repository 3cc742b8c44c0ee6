//! Guards, and the strict boolean operators that are mostly found in them.

use erl_parse::ast::{self, BinaryOp, ExprKind};
use term::recurse;

use crate::Lowerer;
use crate::ops::{Bif, Line};
use crate::tree::{Expr, Op};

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
                && let Some(modern) = this.declared.modern_test(callee, arguments.len())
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
}
