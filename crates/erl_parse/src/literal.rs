//! Constant expressions to terms, and back.

use std::fmt;

use diagnostic::Location;
use num_bigint::BigInt;
use term::{Bits, Fun, Mfa, Term, recurse};

use crate::ast::{BinaryOp, Expr, ExprKind, MapField, MapOp, Segment, UnaryOp};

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

/// The term that `expr` spells. Like `erl_parse:normalise/1`.
pub fn normalise(expr: &Expr) -> Result<Term, NotATerm> {
    term_of(expr, false)
}

/// The same, with `name/arity` standing for `{name, arity}`.
pub(crate) fn normalise_attribute(expr: &Expr) -> Result<Term, NotATerm> {
    term_of(expr, true)
}

fn term_of(expr: &Expr, function_names: bool) -> Result<Term, NotATerm> {
    let not = |what| NotATerm { at: expr.at, what };
    let inner = |expr| recurse(|| term_of(expr, function_names));
    Ok(match &expr.kind {
        ExprKind::Atom(atom) => (*atom).into(),
        ExprKind::Integer(value) => (*value).into(),
        ExprKind::BigInteger(value) => Term::BigInteger(value.clone()),
        ExprKind::Char(value) => (*value).into(),
        ExprKind::Float(value) => (*value).into(),
        ExprKind::String(text) => Term::string(text),
        ExprKind::Nil => Term::Nil,
        ExprKind::Cons(..) => {
            let (heads, tail) = expr.list_parts();
            let heads = heads.into_iter().map(inner).collect::<Result<Vec<_>, _>>()?;
            Term::list_with_tail(heads.into_iter(), inner(tail)?)
        }
        ExprKind::Tuple(elements) => Term::tuple(elements.iter().map(inner).collect::<Result<Vec<_>, _>>()?),
        ExprKind::Map(None, fields) => {
            let pair = |field| match field {
                &MapField { op: MapOp::Exact, at, .. } => Err(NotATerm { at, what: "`:=`" }),
                MapField { key, value, .. } => Ok((recurse(|| normalise(key))?, inner(value)?)),
            };
            Term::Map(fields.iter().map(pair).collect::<Result<term::Map, _>>()?.into())
        }
        ExprKind::Binary(segments) => {
            recurse(|| binary(segments, &mut |part| normalise(part).ok())).ok_or(not("binary"))?
        }
        ExprKind::ExternalFun(parts) => match (parts[0].as_atom(), parts[1].as_atom(), &parts[2].kind) {
            (Some(module), Some(function), &ExprKind::Integer(arity @ 0..=255)) => {
                Mfa { module, function, arity: arity as u32 }.into()
            }
            _ => return Err(not("fun")),
        },
        ExprKind::UnaryOp(op @ (UnaryOp::Plus | UnaryOp::Minus), operand) => match (op, &operand.kind) {
            (UnaryOp::Minus, ExprKind::Float(value)) => (-value).into(),
            (UnaryOp::Minus, ExprKind::Char(value)) => (-i64::from(u32::from(*value))).into(),
            (UnaryOp::Minus, ExprKind::Integer(value)) => (-BigInt::from(*value)).into(),
            (UnaryOp::Minus, ExprKind::BigInteger(value)) => (-&**value).into(),
            (_, ExprKind::Float(_) | ExprKind::Char(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_)) => {
                inner(operand)?
            }
            _ => return Err(not("operator")),
        },
        ExprKind::BinaryOp(BinaryOp::Divide, name, arity)
            if function_names
                && name.as_atom().is_some()
                && matches!(arity.kind, ExprKind::Integer(_) | ExprKind::BigInteger(_)) =>
        {
            Term::tuple([inner(name)?, inner(arity)?])
        }
        ExprKind::Var(_) => return Err(not("variable")),
        ExprKind::Call(..) => return Err(not("call")),
        ExprKind::UnaryOp(..) | ExprKind::BinaryOp(..) => return Err(not("operator")),
        _ => return Err(not("expression")),
    })
}

/// The bitstring that `segments` build, with `value_of` giving their values and sizes.
pub(crate) fn binary(segments: &[Segment], value_of: &mut dyn FnMut(&Expr) -> Option<Term>) -> Option<Term> {
    let mut bits = Bits::default();
    for segment in segments {
        let size = match &segment.size {
            Some(size) => Some(usize::try_from(value_of(size)?.as_i64()?).ok()?),
            None => None,
        };
        let layout = Layout::of(segment, size)?;
        match &segment.value.kind {
            ExprKind::String(text) => {
                text.chars().try_for_each(|character| layout.put(&character.into(), &mut bits))?
            }
            _ => layout.put(&value_of(&segment.value)?, &mut bits)?,
        }
    }
    Some(bits.into())
}

/// A segment's specifiers, checked and with their defaults.
struct Layout {
    kind: &'static str,
    little: bool,
    unit: usize,
    size: Option<usize>,
}

impl Layout {
    fn of(segment: &Segment, size: Option<usize>) -> Option<Layout> {
        fn set<V: PartialEq + Copy>(slot: &mut Option<V>, value: V) -> Option<()> {
            (*slot.get_or_insert(value) == value).then_some(())
        }
        let (mut kind, mut endianness, mut sign, mut unit) = (None, None, None, None);
        for specifier in segment.specifiers.iter().flatten() {
            match (specifier.name.as_str(), &specifier.value) {
                ("unit", &Some(Term::Integer(bits @ 1..=256))) => set(&mut unit, bits as usize),
                ("bytes", None) => set(&mut kind, "binary").and(set(&mut unit, 8)),
                ("bits" | "bitstring", None) => set(&mut kind, "binary").and(set(&mut unit, 1)),
                (name @ ("integer" | "float" | "binary" | "utf8" | "utf16" | "utf32"), None) => set(&mut kind, name),
                (name @ ("big" | "little" | "native"), None) => set(&mut endianness, name),
                (name @ ("signed" | "unsigned"), None) => set(&mut sign, name),
                _ => None,
            }?;
        }
        let kind = kind.unwrap_or("integer");
        let legal = match kind {
            "binary" => true,
            "integer" | "float" => size.is_some() || unit.is_none(),
            _ => size.is_none() && unit.is_none(),
        };
        let little = endianness == Some("little") || (endianness == Some("native") && cfg!(target_endian = "little"));
        let unit = unit.unwrap_or(if kind == "binary" { 8 } else { 1 });
        legal.then_some(Layout { kind, little, unit, size: size.map(|size| size.saturating_mul(unit)) })
    }

    fn put(&self, value: &Term, bits: &mut Bits) -> Option<()> {
        if self.size.is_some_and(|size| bits.len().saturating_add(size) > MAX_BINARY_BITS) {
            return None;
        }
        let character = || char::from_u32(value.as_i64()?.try_into().ok()?);
        match (self.kind, value) {
            ("integer", Term::Integer(value)) if self.size.is_none() => bits.push(&[*value as u8], 8),
            ("integer", Term::Integer(value)) => self.put_integer(&value.to_le_bytes(), self.size?, bits),
            ("integer", Term::BigInteger(value)) => {
                self.put_integer(&value.to_signed_bytes_le(), self.size.unwrap_or(8), bits);
            }
            ("float", _) => bits.push_float(value.to_float()?, self.size.unwrap_or(64), self.little)?,
            ("binary", Term::Bits(value)) => match self.size {
                Some(size) => bits.append(&value.slice(0, size)?),
                None => value.len().is_multiple_of(self.unit).then(|| bits.append(value))?,
            },
            ("utf8", _) => bits.push(character()?.encode_utf8(&mut [0; 4]).as_bytes(), character()?.len_utf8() * 8),
            ("utf16", _) => {
                for half in character()?.encode_utf16(&mut [0; 2]) {
                    self.put_integer(&half.to_le_bytes(), 16, bits);
                }
            }
            ("utf32", _) => self.put_integer(&u32::from(character()?).to_le_bytes(), 32, bits),
            _ => return None,
        }
        Some(())
    }

    /// `value` is in two's complement, with the least significant byte first.
    fn put_integer(&self, value: &[u8], size: usize, bits: &mut Bits) {
        let fill = if value.last().is_some_and(|&byte| byte >= 0x80) { 0xff } else { 0 };
        let mut whole = value.to_vec();
        whole.resize(size / 8 + 1, fill);
        let (odd, odd_size) = ([whole.pop().unwrap_or(fill).unbounded_shl(8 - size as u32 % 8)], size % 8);
        if self.little {
            bits.push(&whole, size - odd_size);
            bits.push(&odd, odd_size);
        } else {
            whole.reverse();
            bits.push(&odd, odd_size);
            bits.push(&whole, size - odd_size);
        }
    }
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
