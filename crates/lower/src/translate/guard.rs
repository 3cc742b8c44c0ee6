//! Guards.

use erl_parse::ast;

use super::Lowerer;
use crate::nodes::Nodes;
use crate::tree::Expr;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn guards(&mut self, guards: &[Vec<ast::Expr>]) -> &'a [&'a [Expr<'a>]] {
        self.each(guards, |this, tests| this.each(tests, Self::guard_test))
    }

    pub(super) fn guard_test(&mut self, test: &ast::Expr) -> Expr<'a> {
        self.expr(self.declared.modernised(test).as_ref().unwrap_or(test))
    }
}
