//! Constant expressions to terms, and back.

use diagnostic::Location;
use term::{Fun, Mfa, Term, recurse};

use crate::ast::{Expr, ExprKind, MapField, MapOp, Segment};
use crate::constant::{Dialect, NotATerm, evaluate};

/// The term that `expr` spells. Like `erl_parse:normalise/1`.
pub fn normalise(expr: &Expr) -> Result<Term, NotATerm> {
    evaluate(expr, Dialect::Term)
}

/// The same, with `name/arity` standing for `{name, arity}`.
pub(crate) fn normalise_attribute(expr: &Expr) -> Result<Term, NotATerm> {
    evaluate(expr, Dialect::Attribute)
}

/// An expression that spells `term`, located at `at`. Like `erl_parse:abstract/2`.
pub fn abstract_term(term: &Term, at: Location) -> Expr {
    let inner = |term: &Term| recurse(|| abstract_term(term, at));
    let kind = match term {
        Term::Atom(atom) => ExprKind::Atom(*atom),
        Term::Integer(value) => ExprKind::Integer(*value),
        Term::BigInteger(value) => ExprKind::BigInteger(value.clone()),
        Term::Float(value) => ExprKind::Float(*value),
        Term::Tuple(elements) => ExprKind::Tuple(elements.iter().map(inner).collect()),
        Term::Map(map) => {
            let field = |(key, value)| MapField { at, op: MapOp::Assoc, key: inner(key), value: inner(value) };
            ExprKind::Map(None, map.iter().map(field).collect())
        }
        Term::Bits(bits) => {
            let segment = |(index, byte): (usize, &u8)| {
                let size = (bits.len() - index * 8).min(8);
                let value = inner(&(byte >> (8 - size)).into());
                Segment { at, value, size: (size < 8).then(|| Box::new(inner(&size.into()))), specifiers: None }
            };
            ExprKind::Binary(bits.padded_bytes().iter().enumerate().map(segment).collect())
        }
        Term::Fun(fun) if let Fun::External(Mfa { module, function, arity }) = **fun => {
            ExprKind::ExternalFun(Box::new([module.into(), function.into(), arity.into()].each_ref().map(inner)))
        }
        Term::Cons(_) => return abstract_list(term, at),
        _ => ExprKind::Nil,
    };
    Expr::new(at, kind)
}

/// The characters that end a proper list become a string.
fn abstract_list(list: &Term, at: Location) -> Expr {
    let mut elements = list.elements();
    let mut heads: Vec<_> = elements.by_ref().collect();
    let character = |term: &&Term| {
        char::from_u32(term.as_i64()?.try_into().ok()?)
            .filter(|character| !matches!(character, '\u{fffe}' | '\u{ffff}'))
    };
    let is_proper = matches!(elements.rest(), Term::Nil);
    let characters = if is_proper { heads.iter().rev().map_while(character).count() } else { 0 };
    let text: String = heads.split_off(heads.len() - characters).iter().filter_map(character).collect();
    let inner = |term| recurse(|| abstract_term(term, at));
    let tail = if text.is_empty() { inner(elements.rest()) } else { Expr::new(at, ExprKind::String(text.into())) };
    heads.into_iter().rfold(tail, |tail, head| Expr::new(at, ExprKind::Cons(Box::new(inner(head)), Box::new(tail))))
}
