//! The state of the walk, and the steps that all kinds of syntax share.

use erl_parse::ast::{Expr, ExprKind};

use super::syntax::check_keyword;
use crate::context::Context;
use crate::functions::Functions;
use crate::records::Records;
use crate::variables::{Twins, Variables};

pub(crate) struct Code<'w, 'a> {
    pub(super) cx: &'w mut Context<'a>,
    pub(super) functions: &'w mut Functions<'a>,
    pub(super) records: &'w mut Records<'a>,
    pub(super) variables: &'w mut Variables,
    /// Counts the constructs, such as `maybe`, that make erlc take every variable in sight for used when they
    /// stand in a clause.
    pub(super) sweeps: u32,
    /// Whether the walk is in the default value of a field, outside any fun or comprehension.
    pub(super) at_top_of_default: bool,
    /// Counts the defaults that record expressions copy.
    pub(super) copied: u64,
}

impl<'w, 'a> Code<'w, 'a> {
    pub fn new(
        cx: &'w mut Context<'a>,
        functions: &'w mut Functions<'a>,
        records: &'w mut Records<'a>,
        variables: &'w mut Variables,
    ) -> Self {
        Code { cx, functions, records, variables, sweeps: 0, at_top_of_default: false, copied: 0 }
    }

    /// Checks the expression if it has no parts, and tells whether that is so.
    #[inline]
    pub fn leaf(&mut self, expr: &Expr) -> bool {
        match expr.kind {
            ExprKind::Var(name) => self.variables.read_variable(self.cx, name, expr.at),
            ExprKind::Atom(name) => check_keyword(self.cx, name, expr.at),
            _ => return expr.kind.is_leaf(),
        }
        true
    }

    /// Checks parts of a construct that all see the same variables.
    #[inline]
    pub fn parts<T>(&mut self, parts: impl IntoIterator<Item = T>, twins: Twins, mut check: impl FnMut(&mut Self, T)) {
        let group = self.variables.scope.group();
        let mut sweeping = 0;
        for part in parts {
            let sweeps = self.sweeps;
            check(self, part);
            self.variables.scope.set_aside(group.start);
            sweeping += u32::from(self.sweeps != sweeps);
        }
        if sweeping > 1 && twins == Twins::Matched {
            self.variables.scope.use_all();
        }
        self.variables.join(self.cx, group, twins);
    }

    /// Runs `walk` in a scope that no variable leaves.
    #[inline]
    pub fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let (mark, first) = (self.variables.scope.mark(), self.variables.unused.len());
        walk(self);
        self.variables.retire_since(mark);
        if self.variables.unused.len() > first {
            self.variables.report_unused(self.cx, first);
        }
    }
}
