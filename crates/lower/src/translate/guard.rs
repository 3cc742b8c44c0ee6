//! Guards.

use erl_parse::ast;

use super::Lowerer;
use crate::nodes::Nodes;
use crate::tree::Expr;

impl<'a> Lowerer<'a> {
    pub(super) fn guards(&mut self, guards: &'a [Vec<ast::Expr>]) -> &'a [&'a [Expr<'a>]] {
        self.each(guards, |this, tests| this.each(tests, Self::guard_test))
    }

    pub(super) fn guard_test(&mut self, test: &'a ast::Expr) -> Expr<'a> {
        match self.declared.modernised(test) {
            Some(modern) => self.expr(self.arena.tests.alloc(modern)),
            None => self.expr(test),
        }
    }
}
