//! Guards.

use erl_parse::ast::{self, ExprKind};

use super::Lowerer;
use crate::nodes::Nodes;
use crate::tree::Expr;

impl<'a> Lowerer<'a> {
    pub(super) fn guards(&mut self, guards: &'a [Vec<ast::Expr>]) -> &'a [&'a [Expr<'a>]] {
        self.each(guards, |this, tests| this.each(tests, Self::guard_test))
    }

    pub(super) fn guard_test(&mut self, test: &'a ast::Expr) -> Expr<'a> {
        if let ExprKind::Call(callee, arguments) = &test.kind
            && let Some(modern) = self.declared.modern_test(callee, arguments.len())
        {
            let lowered = self.arguments(arguments);
            return self.call_erlang(test.at, modern, arguments, &lowered);
        }
        self.expr(test)
    }
}
