//! Patterns: the keys and sizes in them, and segments that no bits can match.

use diagnostic::Location;
use smallvec::SmallVec;
use term::{BigInt, Bits, Term, recurse};

use super::known::{Known, MAX_COMPARED_KEYS, Value, clashes, exclude_each_other};
use super::report::Need;
use super::warning::Warning;
use super::{Context, Simplifier};
use crate::fold;
use crate::nodes::Nodes;
use crate::ops::{Endian, Format, SegmentKind};
use crate::tree::{Expr, Pattern, SegmentPattern, Size, Var, unwritten};

/// Sizes from here up are left to the instructions for computed sizes.
const MAX_FIXED_BITS: u64 = 1 << 23;

/// What has been noticed in the patterns of a clause.
#[derive(Default)]
pub(super) struct Head<'a> {
    /// erlc takes the subject apart, and loses the places in the patterns as it does so.
    pub taken_apart: bool,
    /// Two of its parts exclude each other.
    pub contradictory: bool,
    /// The first segment that cannot match, and why.
    pub hopeless: Option<(Location, Warning<'a>)>,
    /// erlc may know a size.
    pub vague: bool,
    /// erlc matches it in stages, and the clauses after it in a `case` of their own.
    pub staged: bool,
    /// The clause's repeated variables.
    pub same: &'a [(Var, Var)],
    /// A variable stands on both sides of `=`, where erlc may need no comparison.
    pub unified: bool,
}

/// Whether there is nothing to simplify or notice in a pattern.
fn is_plain(pattern: &Pattern) -> bool {
    let plain = |part: &Pattern| matches!(part, Pattern::Bind(_) | Pattern::Wildcard) || recurse(|| is_plain(part));
    match pattern {
        Pattern::Wildcard | Pattern::Bind(_) | Pattern::Literal(_) | Pattern::Never => true,
        Pattern::Tuple(_, parts) => parts.iter().all(|(_, part)| plain(part)),
        Pattern::Cons(parts) => parts.iter().all(plain),
        Pattern::Both([Pattern::Bind(_), other] | [other, Pattern::Bind(_)]) => plain(other),
        Pattern::Both(_) | Pattern::Map(_) | Pattern::Binary(_) | Pattern::Record(_) => false,
    }
}

fn binds(pattern: Pattern, var: Var) -> bool {
    let mut found = false;
    pattern.variables(&mut |bound| found |= bound == var);
    found
}

/// Why no segment of this format and size has this value.
fn misfit<'a>(format: Format, size: Option<&'a Term>, value: Pattern<'a>) -> Option<Warning<'a>> {
    let zero = Term::from(0);
    if let Some(size) = size.filter(|&size| !size.is_integer() || *size < zero) {
        return Some(Warning::SegmentSize(size));
    }
    let Pattern::Literal(value) = value else { return None };
    let kind = match format.kind {
        SegmentKind::Integer => "integer",
        SegmentKind::Float => return value.to_float().is_none().then_some(Warning::SegmentType(value, "float")),
        SegmentKind::Bits | SegmentKind::AllBits => return Some(Warning::SegmentType(value, "binary")),
        SegmentKind::Utf8 => "utf8",
        SegmentKind::Utf16 => "utf16",
        SegmentKind::Utf32 => "utf32",
    };
    let needed = match value {
        Term::Integer(value) => u64::from(64 - (value ^ (value >> 63)).leading_zeros()),
        Term::BigInteger(big) => if *value < zero { !BigInt::clone(big) } else { BigInt::clone(big) }.bits(),
        _ => return Some(Warning::SegmentType(value, kind)),
    };
    if format.kind != SegmentKind::Integer {
        return (!matches!(value, Term::Integer(0..=0x10FFFF))).then_some(Warning::CodePoint(value));
    }
    if !format.signed && *value < zero {
        return Some(Warning::Negative(value));
    }
    let (signed, size) = (format.signed, (size?.as_i64()? as u64).saturating_mul(format.unit.into()));
    (*value != zero && needed + u64::from(signed) > size).then_some(Warning::Truncated { value, signed, size })
}

impl<'a> Simplifier<'a, '_> {
    pub(super) fn patterns(&mut self, patterns: &'a [Pattern<'a>], head: &mut Head<'a>) -> &'a [Pattern<'a>] {
        if head.same.is_empty() && patterns.iter().all(is_plain) {
            return patterns;
        }
        self.each(patterns, |this, &pattern| this.pattern(pattern, head))
    }

    fn pattern(&mut self, pattern: Pattern<'a>, head: &mut Head<'a>) -> Pattern<'a> {
        recurse(|| match pattern {
            Pattern::Wildcard | Pattern::Bind(_) | Pattern::Literal(_) | Pattern::Never => pattern,
            Pattern::Tuple(size, parts) => {
                Pattern::Tuple(size, self.each(parts, |this, &(index, part)| (index, this.pattern(part, head))))
            }
            Pattern::Cons(parts) => {
                let parts = parts.map(|part| self.pattern(part, head));
                Pattern::Cons(self.alloc(parts))
            }
            Pattern::Both(&[left, right]) => {
                head.contradictory |= exclude_each_other(left, right);
                head.unified |= (head.same.iter().take(MAX_COMPARED_KEYS))
                    .any(|&(later, earlier)| binds(left, earlier) && binds(right, later));
                head.staged |= !left.is_irrefutable() && !right.is_irrefutable();
                let sides = [left, right].map(|side| self.pattern(side, head));
                Pattern::Both(self.alloc(sides))
            }
            Pattern::Record(&(id, fields)) => {
                let fields = self.each(fields, |this, &(name, part)| (name, this.pattern(part, head)));
                Pattern::Record(self.alloc((id, fields)))
            }
            Pattern::Map(pairs) => {
                let mut compared = pairs.iter().enumerate().take(MAX_COMPARED_KEYS);
                head.contradictory |= compared.any(|(index, pair)| clashes(pair, &pairs[index + 1..]));
                Pattern::Map(
                    self.each(pairs, |this, &(key, part)| (this.inner_expr(key, head).code, this.pattern(part, head))),
                )
            }
            Pattern::Binary(segments) => self.binary_pattern(segments, head),
        })
    }

    /// A key or a size.
    fn inner_expr(&mut self, expr: Expr<'a>, head: &mut Head<'a>) -> Value<'a> {
        if let Expr::Var(_) | Expr::Literal(_) = expr {
            return self.expr(expr, Need::Surely);
        }
        let before = self.substitutions;
        let value = self.within(Context::Pattern, |this| this.own_body(expr, this.report.fate, Need::Surely));
        head.staged |= value.code.as_literal().is_none() || before != self.substitutions;
        value
    }

    fn binary_pattern(&mut self, segments: &[SegmentPattern<'a>], head: &mut Head<'a>) -> Pattern<'a> {
        let mut simplified: SmallVec<[SegmentPattern; 8]> = SmallVec::new();
        let (mut possible, mut first_bound) = (true, None::<Var>);
        for &(mut segment) in segments {
            let mut known_size = None;
            if let Size::Computed(&written) = segment.size {
                head.staged |= matches!((written, first_bound), (Expr::Var(size), Some(first)) if size >= first);
                head.contradictory |=
                    written.as_literal().and_then(Term::as_atom).is_some_and(|size| size.as_str() == "all");
                let size = self.inner_expr(written, head);
                head.vague |= matches!(size.known, Known::Vague | Known::MayFail) && !self.options.no_folding;
                known_size = size.known.constant();
                match self.fixed_size(&segment, size.code) {
                    Some(fixed) => segment.size = fixed,
                    None => possible = false,
                }
            }
            if head.hopeless.is_none() && !segment.at.is_generated() {
                let at = if head.taken_apart { unwritten() } else { segment.at };
                head.hopeless = misfit(segment.format, known_size, segment.value).map(|why| (at, why));
            }
            if let Pattern::Bind(var) = segment.value {
                first_bound.get_or_insert(var);
            }
            self.push_segment(&mut simplified, segment);
        }
        if possible { Pattern::Binary(self.slice(&simplified)) } else { Pattern::Never }
    }

    /// `None` if no segment can have this size.
    fn fixed_size(&self, segment: &SegmentPattern, size: Expr<'a>) -> Option<Size<'a>> {
        if let Expr::Literal(size) = size {
            let bits = u64::try_from(size.as_i64()?).ok()?.saturating_mul(segment.format.unit.into());
            if segment.format.kind == SegmentKind::Float && !matches!(bits, 0 | 16 | 32 | 64) {
                return None;
            }
            if bits < MAX_FIXED_BITS {
                return Some(Size::Bits(bits as u32));
            }
        }
        Some(Size::Computed(self.alloc(size)))
    }

    /// Adds a segment in a form in which equal reads look equal.
    fn push_segment(&self, segments: &mut SmallVec<[SegmentPattern<'a>; 8]>, mut segment: SegmentPattern<'a>) {
        if let Size::Bits(bits) = segment.size {
            segment.format.unit = 1;
            if bits <= 8 {
                segment.format.endian = Endian::Big;
            }
        }
        if let Pattern::Literal(value) = segment.value {
            let mut encoded = Bits::default();
            match segment.format.kind {
                SegmentKind::Float => {
                    segment.value = value.to_float().map_or(Pattern::Never, |v| Pattern::Literal(self.term(v)))
                }
                SegmentKind::Utf8 if fold::segment(&mut encoded, segment.format, value, &Term::Nil).is_some() => {
                    return segments.extend(encoded.padded_bytes().iter().map(|&byte| SegmentPattern {
                        format: Format::INTEGER,
                        size: Size::Bits(8),
                        value: Pattern::Literal(self.term(byte)),
                        ..segment
                    }));
                }
                _ => {}
            }
        }
        segments.push(segment);
    }
}
