//! The everyday walks of a tree, for those who need no visitor of their own.

use diagnostic::Location;
use term::FunctionName;

use crate::ast::{Expr, ExprKind, Form, Function};
use crate::visit::{Visitor, walk_expr};
use crate::visit_mut::VisitorMut;

impl Function {
    /// Calls `visit` with every expression, pattern and guard test in the function, each before its parts.
    pub fn walk<'a>(&'a self, visit: impl FnMut(&'a Expr)) {
        let mut visitor = EachExpr(visit);
        self.clauses.iter().for_each(|clause| visitor.clause(clause));
    }

    /// The functions that it calls or refers to without a module, auto-imported ones included, and where.
    pub fn local_calls(&self) -> Vec<(FunctionName, Location)> {
        let mut calls = Vec::new();
        self.walk(|expr| match &expr.kind {
            ExprKind::LocalFun(function) => calls.push((*function, expr.at)),
            ExprKind::Call(callee, arguments) => {
                calls.extend(callee.as_atom().map(|name| (FunctionName::new(name, arguments.len() as u32), expr.at)));
            }
            _ => {}
        });
        calls
    }
}

impl Form {
    /// Passes every location in the form through `change`.
    pub fn map_locations(&mut self, change: impl FnMut(Location) -> Location) {
        EachLocation(change).form(self);
    }
}

struct EachExpr<F>(F);

impl<'a, F: FnMut(&'a Expr)> Visitor<'a> for EachExpr<F> {
    fn expr(&mut self, expr: &'a Expr) {
        (self.0)(expr);
        walk_expr(self, expr);
    }
}

struct EachLocation<F>(F);

impl<F: FnMut(Location) -> Location> VisitorMut for EachLocation<F> {
    fn location(&mut self, at: &mut Location) {
        *at = (self.0)(*at);
    }
}
