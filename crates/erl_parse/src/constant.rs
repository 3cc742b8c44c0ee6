//! The value of an expression without variables, wherever the language asks for one. Internal to ecc: this API may
//! change in any release.

use std::fmt;

use diagnostic::Location;
use term::{Atom, Bits, Map, Mfa, Term, bif, recurse, segment};

use crate::ast::{BinaryOp, Expr, ExprKind, MapField, MapOp, Segment, UnaryOp};
use crate::segment::SegmentType;

/// The largest binary that a term may spell with sizes, in bits. Without a limit, a few bytes could ask for any amount.
const MAX_BINARY_BITS: usize = 1 << 29;

/// The part of an expression that keeps it from being a constant term.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NotATerm {
    /// Where the part stands.
    pub at: Location,
    what: &'static str,
}

impl fmt::Display for NotATerm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} at {} is not a constant term", self.what, self.at)
    }
}

impl std::error::Error for NotATerm {}

/// What a constant may be written with.
#[derive(Clone, Copy)]
pub enum Dialect<'a> {
    /// Literals and signs, as in a config file.
    Term,
    /// The same, with `name/arity` for `{name, arity}`.
    Attribute,
    /// Numbers, atoms, tuples, lists and strict operators.
    Operators,
    /// All that a guard may hold. The function answers local calls before any BIF.
    Guard(&'a dyn Fn(Atom, &[Expr]) -> Option<Term>),
}

impl Dialect<'_> {
    /// A guard's dialect, with only the BIFs to call.
    pub const GUARD: Dialect<'static> = Dialect::Guard(&|_, _| None);

    /// The dialect of a map's keys and of a binary's parts.
    fn inner(self) -> Self {
        if let Dialect::Attribute = self { Dialect::Term } else { self }
    }
}

/// The value of a number, an atom, a string or `[]`.
#[inline]
pub fn atomic(kind: &ExprKind) -> Option<Term> {
    Some(match kind {
        ExprKind::Atom(atom) => (*atom).into(),
        ExprKind::Integer(value) => (*value).into(),
        ExprKind::BigInteger(value) => Term::BigInteger(value.clone()),
        ExprKind::Char(character) => (*character).into(),
        ExprKind::Float(value) => (*value).into(),
        ExprKind::String(text) => Term::string(text),
        ExprKind::Nil => Term::Nil,
        _ => return None,
    })
}

/// The value of `expr`, or the part of it that fails or is not of the dialect.
pub fn evaluate(expr: &Expr, dialect: Dialect) -> Result<Term, NotATerm> {
    let not = |what| NotATerm { at: expr.at, what };
    let value = |part: &Expr| recurse(|| evaluate(part, dialect));
    let values = |parts: &[Expr]| parts.iter().map(value).collect::<Result<Vec<_>, _>>();
    let computes = matches!(dialect, Dialect::Operators | Dialect::Guard(_));
    match (&expr.kind, dialect) {
        (
            ExprKind::String(_) | ExprKind::Map(..) | ExprKind::Binary(_) | ExprKind::ExternalFun(_),
            Dialect::Operators,
        ) => Err(not("expression")),
        (ExprKind::Cons(..), _) => {
            let (heads, tail) = expr.list_parts();
            let heads = heads.into_iter().map(value).collect::<Result<Vec<_>, _>>()?;
            Ok(Term::list_with_tail(heads.into_iter(), value(tail)?))
        }
        (ExprKind::Tuple(elements), _) => values(elements).map(Term::tuple),
        (ExprKind::Map(None, fields), _) => {
            let pair = |field| match field {
                &MapField { op: MapOp::Exact, at, .. } => Err(NotATerm { at, what: "`:=`" }),
                field => Ok((recurse(|| evaluate(&field.key, dialect.inner()))?, value(&field.value)?)),
            };
            fields.iter().map(pair).collect::<Result<Map, _>>().map(Term::from)
        }
        (ExprKind::Map(Some(base), fields), Dialect::Guard(_)) => {
            let mut map = value(base)?.as_map().cloned().ok_or(not("map"))?;
            for field in fields {
                if map.insert(value(&field.key)?, value(&field.value)?).is_none() && field.op == MapOp::Exact {
                    return Err(not("map"));
                }
            }
            Ok(map.into())
        }
        (ExprKind::Binary(segments), _) => recurse(|| binary(segments, dialect.inner())).ok_or(not("binary")),
        (ExprKind::ExternalFun(parts), _) => match (parts[0].as_atom(), parts[1].as_atom(), &parts[2].kind) {
            (Some(module), Some(function), &ExprKind::Integer(arity @ 0..=255)) => {
                Ok(Mfa { module, function, arity: arity as u32 }.into())
            }
            _ => Err(not("fun")),
        },
        (ExprKind::UnaryOp(op, operand), _) if computes => apply(op.atom(), &[value(operand)?]).ok_or(not("operator")),
        (ExprKind::UnaryOp(op @ (UnaryOp::Plus | UnaryOp::Minus), operand), _) => {
            atomic(&operand.kind).and_then(|number| apply(op.atom(), &[number])).ok_or(not("operator"))
        }
        (ExprKind::BinaryOp(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right), Dialect::Guard(_)) => {
            let left = value(left)?.as_atom().and_then(Atom::as_bool).ok_or(not("operator"))?;
            if left == (*op == BinaryOp::OrElse) { Ok(left.into()) } else { value(right) }
        }
        (ExprKind::BinaryOp(op, left, right), _) if computes => {
            apply(op.atom(), &[value(left)?, value(right)?]).ok_or(not("operator"))
        }
        (ExprKind::BinaryOp(BinaryOp::Divide, name, arity), Dialect::Attribute)
            if name.as_atom().is_some() && matches!(arity.kind, ExprKind::Integer(_) | ExprKind::BigInteger(_)) =>
        {
            Ok(Term::tuple([value(name)?, value(arity)?]))
        }
        (ExprKind::Call(callee, arguments), Dialect::Guard(local)) => callee
            .as_atom()
            .and_then(|name| local(name, arguments))
            .or_else(|| apply(bif_name(callee)?, &values(arguments).ok()?))
            .ok_or(not("call")),
        (ExprKind::Var(_), _) => Err(not("variable")),
        (ExprKind::Call(..), _) => Err(not("call")),
        (ExprKind::UnaryOp(..) | ExprKind::BinaryOp(..), _) => Err(not("operator")),
        (kind, _) => atomic(kind).ok_or(not("expression")),
    }
}

/// Applies a pure function of module `erlang`; `None` if it fails.
pub fn apply(function: Atom, arguments: &[Term]) -> Option<Term> {
    bif::call(Mfa { module: Atom::ERLANG, function, arity: arguments.len() as u32 }, arguments)?.ok()
}

/// The name of the function that `callee` names, bare or in `erlang`.
pub(crate) fn bif_name(callee: &Expr) -> Option<Atom> {
    match &callee.kind {
        ExprKind::Remote(module, function) if module.as_atom() == Some(Atom::ERLANG) => function.as_atom(),
        _ => callee.as_atom(),
    }
}

fn binary(segments: &[Segment], dialect: Dialect) -> Option<Term> {
    let mut bits = Bits::default();
    for written in segments {
        let has_size = written.size.is_some();
        let (format, implied) = SegmentType::of(written).ok().filter(|ty| ty.suits(has_size))?.format(has_size);
        let size = match &written.size {
            Some(size) => evaluate(size, dialect).ok().filter(|size| size.as_i64().is_some_and(|size| size >= 0))?,
            None => implied,
        };
        let mut put = |value: Term| {
            segment::length(format, &value, &size)
                .filter(|&more| bits.len().saturating_add(more) <= MAX_BINARY_BITS)?;
            segment::write(&mut bits, format, &value, &size)
        };
        match &written.value.kind {
            ExprKind::String(text) => text.chars().try_for_each(|character| put(character.into()))?,
            _ => put(evaluate(&written.value, dialect).ok()?)?,
        }
    }
    Some(bits.into())
}
