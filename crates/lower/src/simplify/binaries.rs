//! Binaries that are built.

use term::Term;

use super::Simplifier;
use super::known::{Known, Value};
use super::report::Need;
use super::warning::Warning;
use crate::construction::Construction;
use crate::ops::{Endian, Format, Line, Segment, SegmentKind};
use crate::tree::{Expr, Origin};

fn is_size(size: &Term) -> bool {
    size.is_integer() && *size >= Term::from(0)
}

/// Whether a segment can be seen to be wrong without computing anything.
fn is_plainly_wrong(format: Format, value: Expr, size: Expr) -> bool {
    let suits = |term: &Term| match format.kind {
        SegmentKind::Float => term.is_number(),
        SegmentKind::Bits | SegmentKind::AllBits => matches!(term, Term::Bits(_)),
        _ => term.is_integer(),
    };
    let is_wrong =
        |part: Expr, suits: &dyn Fn(&Term) -> bool| part.is_data() && !part.bare().as_literal().is_some_and(suits);
    is_wrong(value, &suits) || format.kind.has_size() && is_wrong(size, &|size| is_size(size) || is_default(size))
}

/// Whether erlc takes this for the lack of a size.
fn is_default(size: &Term) -> bool {
    size.as_atom() == Some(term::Atom::UNDEFINED)
}

fn is_character(value: &Term) -> bool {
    value.as_i64().and_then(|code| char::from_u32(code.try_into().ok()?)).is_some()
}

/// Whether erlc encodes a constant segment, or why it cannot.
fn encodes<'a>(format: Format, value: &Term, size: &Term) -> Result<bool, Warning<'a>> {
    let length = size.as_i64().map(|size| size.saturating_mul(format.unit.into()));
    let encodes = match (format.kind, value) {
        (SegmentKind::AllBits, Term::Bits(bits)) if !bits.len().is_multiple_of(format.unit.into()) => {
            return Err(Warning::Unit { size: bits.len(), unit: format.unit });
        }
        (SegmentKind::AllBits, Term::Bits(_)) => true,
        (SegmentKind::Bits, Term::Bits(bits))
            if length.map_or(size.as_atom().is_some_and(|size| size.as_str() != "all"), |length| {
                length > bits.len() as i64
            }) =>
        {
            return Err(Warning::ShortBinary);
        }
        (SegmentKind::Bits, Term::Bits(_)) => is_size(size),
        (SegmentKind::Float, Term::Float(_)) if !matches!(length, Some(16 | 32 | 64)) => {
            return Err(Warning::FloatSize);
        }
        (SegmentKind::Float, Term::Float(_)) => true,
        (SegmentKind::Integer, Term::Integer(_)) => matches!(length, Some(0..=256)),
        (SegmentKind::Integer, Term::BigInteger(big)) => {
            length.is_some_and(|length| (0..=128 * (1 + big.bits().div_ceil(64) as i64)).contains(&length))
        }
        (SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32, _) => is_character(value),
        _ => false,
    };
    Ok(encodes && format.endian != Endian::Native)
}

impl<'a> Simplifier<'a, '_> {
    pub(super) fn binary(
        &mut self,
        origin: &Origin<'a>,
        line: Line,
        segments: &[Segment],
        parts: &[Expr<'a>],
        need: Need,
    ) -> Value<'a> {
        let operands = self.operands(parts, Need::Surely);
        let mut binary = Construction::default();
        for (&segment, &[value, size]) in segments.iter().zip(operands.code.as_chunks().0) {
            binary.push(self, segment, value, size);
        }
        let code = binary.finish(self, line);
        let (written, known) = (parts.as_chunks().0, operands.known.as_chunks().0);
        if segments.iter().zip(written).any(|(segment, &[value, size])| {
            is_plainly_wrong(segment.format, value.last_step(), size.bare().last_step())
        }) {
            self.report.as_written(origin.at, Warning::BadSegment);
            return Value { code, known: Known::Fails };
        }
        self.report.if_unneeded(origin.wanted(), Warning::UnusedTerm, need);

        // erlc encodes from the left for as long as it can.
        let (mut encoding, mut sizes_are_valid) = (Some(true), true);
        for ((Segment { format, .. }, [_, written_size]), [value, size]) in segments.iter().zip(written).zip(known) {
            let is_text = matches!(format.kind, SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32);
            if is_text && format.endian != Endian::Native && value.constant().is_some_and(|code| !is_character(code)) {
                self.report.now(origin.wanted(), Warning::BadCodePoint);
            }
            if let (Expr::At(segment), Some(size)) = (written_size, size.constant())
                && !is_size(size)
                && !matches!(size.as_atom().map(term::Atom::as_str), Some("all" | "undefined"))
                && std::mem::take(&mut sizes_are_valid)
            {
                self.report.if_kept(segment.at, Warning::BadSize);
            }
            encoding = match (encoding, value, size) {
                (Some(true), Known::Constant(value), Known::Constant(size)) => {
                    Some(encodes(*format, value, size).unwrap_or_else(|why| {
                        self.report.now(origin.wanted(), why);
                        false
                    }))
                }
                (Some(true) | None, ..) if value.may_be_constant() && size.may_be_constant() => None,
                _ => Some(false),
            };
        }
        let known = if encoding == Some(false) { Known::Computed } else { self.made_of(code, &[], || Known::Vague) };
        Value { code, known }
    }
}
