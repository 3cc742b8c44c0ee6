//! The counters of line coverage, which the abstract format has as `{executable_line, Location, Index}`.
//!
//! The syntax tree has no such node, so one is a call to `[]`, which is told from any other by its annotation.

use diagnostic::Location;

use crate::ast::{Expr, ExprKind};

/// The counter with this number.
pub fn new(at: Location, index: u32) -> Expr {
    let callee = Expr::new(marker(), ExprKind::Nil);
    Expr::new(at, ExprKind::Call(callee.into(), vec![Expr::new(at, ExprKind::Integer(index.into()))]))
}

/// The number of the counter that a call stands for, if it stands for one.
#[inline]
pub fn index(callee: &Expr, arguments: &[Expr]) -> Option<u32> {
    match (&callee.kind, arguments) {
        (ExprKind::Nil, [Expr { kind: ExprKind::Integer(index), .. }]) if callee.at == marker() => Some(*index as u32),
        _ => None,
    }
}

fn marker() -> Location {
    Location::at_line(u32::MAX).generated()
}
