//! Binaries that cannot be built, and segments that cannot match.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, Segment};
use smallvec::SmallVec;
use term::{BigInt, Term, atom};

use super::heads::Head;
use super::problems::{Failure, NoMatch};
use super::value::Value;
use super::{Advisor, Context};
use crate::support::{constant, is_integer};
use erl_parse::segment::SegmentType;

const LARGEST_CODE_POINT: i64 = 0x10FFFF;

/// Whether erlc takes the expression for a constant without folding anything.
pub(super) fn is_literal(expr: &Expr) -> bool {
    term::recurse(|| match &expr.kind {
        ExprKind::Tuple(elements) => elements.iter().all(is_literal),
        ExprKind::Cons(head, tail) => is_literal(head) && is_literal(tail),
        ExprKind::Binary(segments) => segments.iter().all(|segment| is_literal(&segment.value)),
        ExprKind::Map(None, fields) => fields.iter().all(|field| is_literal(&field.key) && is_literal(&field.value)),
        _ => crate::support::is_atomic(expr),
    })
}

fn is_size(term: &Term) -> bool {
    is_integer(term) && *term >= Term::Integer(0)
}

/// The number of bits that a segment with this size, or with none, takes.
fn bits(ty: &SegmentType, size: Option<&Term>) -> Option<i64> {
    let unit = ty.unit.unwrap_or(if ty.kind() == "binary" { 8 } else { 1 });
    match (size, ty.kind()) {
        (Some(size), _) => size.as_i64()?.checked_mul(unit),
        (None, "integer") => Some(8),
        (None, "float") => Some(64),
        (None, _) => None,
    }
}

/// Whether what is written as a segment's value can never have its type.
fn is_mismatch(segment: &Segment, ty: &SegmentType) -> bool {
    let bad_value = match &segment.value.kind {
        ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) => ty.kind() == "binary",
        ExprKind::String(_) => ty.kind() == "binary" && segment.size.is_none(),
        ExprKind::Float(_) => ty.kind() != "float",
        ExprKind::Binary(_) => ty.kind() != "binary" && plain_bytes_of(&segment.value).is_some(),
        ExprKind::Atom(_) | ExprKind::Nil | ExprKind::Tuple(_) | ExprKind::Cons(..) => true,
        _ => false,
    };
    bad_value
        || segment.size.as_ref().is_some_and(|size| match size.kind {
            ExprKind::Atom(atom) => !matches!(atom.as_str(), "undefined" | "all"),
            ExprKind::Float(_) | ExprKind::String(_) | ExprKind::Nil | ExprKind::Tuple(_) | ExprKind::Cons(..) => true,
            _ => false,
        })
}

/// The bytes of a binary of short strings and small integers without sizes or types.
fn plain_bytes_of(expr: &Expr) -> Option<Vec<u8>> {
    const LONGEST: usize = 256;
    let ExprKind::Binary(segments) = &expr.kind else { return None };
    let mut bytes = Vec::new();
    for segment in segments {
        match (&segment.value.kind, &segment.size, &segment.specifiers) {
            (ExprKind::String(text), None, None) if text.len() <= LONGEST => {
                bytes.extend(text.chars().map(|c| c as u8))
            }
            (ExprKind::Integer(value), None, None) => bytes.push(*value as u8),
            (ExprKind::Char(value), None, None) => bytes.push(*value as u8),
            _ => return None,
        }
    }
    Some(bytes)
}

/// Evaluates a segment of constants as erlc tries to: `Ok` if erlc goes on to the next.
fn evaluate(ty: &SegmentType, value: &Value<'_>, size: Option<&Term>) -> Result<(), Option<Failure>> {
    let bits = bits(ty, size);
    match (ty.kind(), value) {
        ("integer" | "utf8" | "utf16" | "utf32", Value::Text(_)) if size.is_none() => Ok(()),
        ("integer", Value::Constant(value, _))
            if is_integer(value) && bits.is_some_and(|bits| (0..=256).contains(&bits)) =>
        {
            Ok(())
        }
        ("float", Value::Constant(Term::Float(_), _)) if matches!(bits, Some(16 | 32 | 64)) => Ok(()),
        ("float", Value::Constant(Term::Float(_), _)) => Err(Some(Failure::FloatSize)),
        ("binary", Value::Constant(Term::Bits(value), _)) => match (size, bits, ty.unit.unwrap_or(8)) {
            (None, _, unit) if value.len() as i64 % unit != 0 => Err(Some(Failure::Unit(value.len(), unit))),
            (_, Some(bits), _) if bits > value.len() as i64 => Err(Some(Failure::ShortBinary)),
            (None, ..) | (_, Some(0..), _) => Ok(()),
            _ => Err(None),
        },
        ("utf8" | "utf16" | "utf32", Value::Constant(value, _)) => {
            let character = value.as_i64().and_then(|code| char::from_u32(code.try_into().ok()?));
            character.map(drop).ok_or(Some(Failure::CodePoint))
        }
        _ => Err(None),
    }
}

impl<'a> Advisor<'a> {
    /// Checks a binary that is built. Gives `None` if erlc may replace it with a failure.
    pub fn binary(&mut self, binary: &'a Expr, segments: &'a [Segment], inspected: bool) -> Option<Value<'a>> {
        let mut failures = SmallVec::<[(Location, Failure); 1]>::new();
        let (mut constant, mut evaluating, mut mismatch, mut empty) = (true, true, false, false);
        for segment in segments {
            let value = self.operand(&segment.value, Context::INSPECTED);
            let size = segment.size.as_ref().map(|size| self.operand(size, Context::INSPECTED));
            constant &= value.may_be_constant() && size.as_ref().is_none_or(Value::may_be_constant);
            if value.is_unknown() && size.as_ref().is_none_or(Value::is_unknown) {
                evaluating = false;
                continue;
            }
            if matches!(value, Value::Text("")) {
                // erlc builds nothing for an empty string, and checks only its size.
                (evaluating, empty) = (false, true);
                continue;
            }
            let Ok(ty) = SegmentType::of(segment) else { continue };
            mismatch |= is_mismatch(segment, &ty);
            let known_size = size.as_ref().and_then(Value::term);
            if known_size.as_ref().is_some_and(|size| {
                !is_size(size) && !matches!(size.as_atom().map(|size| size.as_str()), Some("all" | "undefined"))
            }) {
                failures.push((segment.at, Failure::SegmentSize));
            }
            evaluating &= size.is_none() || known_size.is_some();
            if evaluating || ty.kind().starts_with("utf") {
                let outcome = evaluate(&ty, &value, known_size.as_ref());
                evaluating &= outcome.is_ok();
                failures.extend(outcome.err().flatten().filter(|_| !self.unwanted).map(|failure| (binary.at, failure)));
            }
        }
        if mismatch {
            self.warn_early(Some(atom!("nowarn_failed")), binary.at, Failure::SegmentType);
            self.dead = true;
            return None;
        }
        if empty && segments.iter().any(|segment| segment.size.is_some()) {
            return None;
        }
        if let Some((at, failure)) = failures.into_iter().next() {
            self.will_fail(at, failure);
        }
        Some(match (constant && inspected).then(|| plain_bytes_of(binary)) {
            Some(Some(bytes)) => Value::constant(Term::binary(bytes), 1),
            Some(None) => Value::Opaque,
            None => Value::Unknown,
        })
    }

    pub fn read_segment(&mut self, segment: &'a Segment, head: &mut Head) {
        let size = segment.size.as_deref().map(|size| {
            let value = self.expr(size, Context::INSPECTED);
            // erlc matches in several steps if a size must be computed, or comes from the same pattern.
            let outer = matches!(size.kind, ExprKind::Var(name) if self.variables.read(name).is_some_and(|binding| binding < head.first));
            head.irregular |= !outer && !value.is_constant();
            value
        });
        let value = match segment.value.kind {
            ExprKind::Var(_) => {
                self.read_pattern(&segment.value, head);
                None
            }
            _ => constant(&segment.value),
        };
        let known_size = size.as_ref().and_then(Value::term);
        if head.hopeless
            || value.is_none() && known_size.is_none()
            || size.as_ref().is_some_and(|size| matches!(size, Value::Opaque))
        {
            return;
        }
        if let Some(problem) =
            SegmentType::of(segment).ok().and_then(|ty| never_matches(&ty, value, known_size, size.is_some()))
        {
            head.hopeless = true;
            self.cannot_match(segment.at, problem);
        }
    }
}

fn never_matches(ty: &SegmentType, value: Option<Term>, size: Option<Term>, sized: bool) -> Option<NoMatch> {
    if let Some(size) = size.as_ref().filter(|size| !is_size(size)) {
        return (*size != atom!("all").into()).then(|| NoMatch::SegmentSize(size.clone()));
    }
    let value = value?;
    let number = match (ty.kind(), &value) {
        ("float", Term::Integer(_) | Term::BigInteger(_) | Term::Float(_)) => return None,
        ("utf8" | "utf16" | "utf32", Term::Integer(0..=LARGEST_CODE_POINT)) => return None,
        ("utf8" | "utf16" | "utf32", _) if is_integer(&value) => return Some(NoMatch::CodePoint(value)),
        ("integer", Term::Integer(0..128)) if size.is_none() => return None,
        ("integer", Term::Integer(number)) => BigInt::from(*number),
        ("integer", Term::BigInteger(number)) => BigInt::clone(number),
        (kind, _) => return Some(NoMatch::SegmentType(value, kind)),
    };
    let (signed, negative) = (ty.is_signed(), number < BigInt::ZERO);
    if negative && !signed {
        return Some(NoMatch::Negative(value));
    }
    let bits = bits(ty, size.as_ref()).filter(|_| size.is_some() || !sized)?;
    let magnitude = if negative { (!number).bits() } else { number.bits() };
    let needed = magnitude + u64::from(signed && value != Term::Integer(0));
    (needed > bits as u64).then_some(NoMatch::Truncated(signed, value, bits))
}
