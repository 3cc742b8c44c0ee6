//! Constant guard expressions, as `-if` takes them.

use term::{Atom, FunctionName, Release, Term, recurse};

use crate::ast::{BinaryOp, Expr, ExprKind};
use crate::constant::{self, Dialect, bif_name};
use crate::internal::is_guard_bif;

fn is_guard_operator(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove)
}

/// Whether `expr` may stand in a guard, where `is_extra` accepts further local calls. Like `erl_lint:is_guard_expr/1`.
pub fn is_guard_expr(expr: &Expr, release: Release, is_extra: &dyn Fn(Atom, &[Expr]) -> bool) -> bool {
    let legal = |part: &Expr| recurse(|| is_guard_expr(part, release, is_extra));
    match &expr.kind {
        ExprKind::RecordIndex(..) => true,
        ExprKind::Cons(head, tail) => legal(head) && legal(tail),
        ExprKind::Tuple(elements) => elements.iter().all(legal),
        ExprKind::Map(base, fields) => {
            base.as_deref().is_none_or(legal) && fields.iter().all(|field| legal(&field.key) && legal(&field.value))
        }
        ExprKind::Binary(segments) => {
            segments.iter().all(|segment| legal(&segment.value) && segment.size.as_deref().is_none_or(legal))
        }
        ExprKind::Record(record) => record.base.is_none() && record.fields.iter().all(|field| legal(&field.value)),
        ExprKind::RecordField(operand, ..) | ExprKind::UnaryOp(_, operand) => legal(operand),
        ExprKind::BinaryOp(op, left, right) => is_guard_operator(*op) && legal(left) && legal(right),
        ExprKind::Call(callee, arguments) if callee.as_atom().is_some_and(|name| is_extra(name, arguments)) => true,
        ExprKind::Call(callee, arguments) => bif_name(callee).is_some_and(|name| {
            let is_operator = callee.as_atom().is_none()
                && match arguments.len() {
                    1 => crate::ast::UnaryOp::from_text(name.as_str()).is_some(),
                    2 => BinaryOp::from_text(name.as_str()).is_some_and(is_guard_operator),
                    _ => false,
                };
            (is_operator || is_guard_bif(FunctionName::new(name, arguments.len() as u32), release))
                && arguments.iter().all(legal)
        }),
        kind => kind.is_leaf(),
    }
}

/// The value of a guard expression without variables, or none if it fails. `extra` answers local calls before any BIF.
pub fn evaluate(expr: &Expr, extra: &dyn Fn(Atom, &[Expr]) -> Option<Term>) -> Option<Term> {
    constant::evaluate(expr, Dialect::Guard(extra)).ok()
}
