//! Constant guard expressions, as `-if` takes them.

use term::{Atom, FunctionName, Map, Mfa, Release, Term, bif, recurse};

use crate::ast::{BinaryOp, Expr, ExprKind, MapOp};
use crate::internal::is_guard_bif;
use crate::{literal, normalise};

/// The name of the function that `callee` names, bare or in `erlang`.
fn bif_name(callee: &Expr) -> Option<Atom> {
    match &callee.kind {
        ExprKind::Remote(module, function) if module.as_atom() == Some(Atom::ERLANG) => function.as_atom(),
        _ => callee.as_atom(),
    }
}

fn is_guard_operator(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove)
}

/// Whether `expr` may stand in a guard, where `is_extra` accepts further local calls. Like `erl_lint:is_guard_expr/1`.
pub fn is_guard_expr(expr: &Expr, release: Release, is_extra: &dyn Fn(Atom, &[Expr]) -> bool) -> bool {
    let legal = |part: &Expr| recurse(|| is_guard_expr(part, release, is_extra));
    match &expr.kind {
        ExprKind::Var(_) | ExprKind::Atom(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_) => true,
        ExprKind::Char(_) | ExprKind::Float(_) | ExprKind::String(_) | ExprKind::Nil | ExprKind::RecordIndex(..) => {
            true
        }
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
        _ => false,
    }
}

/// The value of a guard expression without variables, or none if it fails. `extra` answers local calls before any BIF.
pub fn evaluate(expr: &Expr, extra: &dyn Fn(Atom, &[Expr]) -> Option<Term>) -> Option<Term> {
    let mut value = |part: &Expr| recurse(|| evaluate(part, extra));
    let apply = |function, arguments: &[Term]| {
        bif::call(Mfa { module: Atom::ERLANG, function, arity: arguments.len() as u32 }, arguments)?.ok()
    };
    match &expr.kind {
        ExprKind::Cons(head, tail) => Some(Term::cons(value(head)?, value(tail)?)),
        ExprKind::Tuple(elements) => elements.iter().map(value).collect::<Option<Vec<_>>>().map(Term::tuple),
        ExprKind::Binary(segments) => literal::binary(segments, &mut value),
        ExprKind::Map(base, fields) => {
            let mut map = base.as_deref().map_or(Some(Map::default()), |base| value(base)?.as_map().cloned())?;
            for field in fields {
                if map.insert(value(&field.key)?, value(&field.value)?).is_none() && field.op == MapOp::Exact {
                    return None;
                }
            }
            Some(map.into())
        }
        ExprKind::UnaryOp(op, operand) => apply(op.atom(), &[value(operand)?]),
        ExprKind::BinaryOp(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
            let left = value(left)?.as_atom()?.as_bool()?;
            if left == (*op == BinaryOp::OrElse) { Some(left.into()) } else { value(right) }
        }
        ExprKind::BinaryOp(op, left, right) => apply(op.atom(), &[value(left)?, value(right)?]),
        ExprKind::Call(callee, arguments) => callee
            .as_atom()
            .and_then(|name| extra(name, arguments))
            .or_else(|| apply(bif_name(callee)?, &arguments.iter().map(value).collect::<Option<Vec<_>>>()?)),
        _ => normalise(expr).ok(),
    }
}
