//! Bit syntax, for building and for matching.

use erl_parse::ast::{self, ExprKind};
use erl_parse::segment::SegmentType;
use smallvec::SmallVec;
use term::{Bits, Term};

use crate::expr::Exprs;
use crate::ops::{Endian, Format, Line, Segment, SegmentKind, Test};
use crate::pattern::Head;
use crate::tree::{Expr, Failure, Op, Pattern, SegmentPattern, Size};
use crate::{Lowerer, fold};

/// Sizes in patterns from here up are left to the instructions for computed sizes.
const MAX_FIXED_BITS: u64 = 1 << 23;

/// How many constants in native byte order may stand in a row as segments of their own.
const MAX_NATIVE_RUN: usize = 8;

/// The format that a segment's specifiers and their defaults give, and its default size.
fn format_of(segment: &ast::Segment) -> (Format, Term) {
    SegmentType::of(segment).unwrap_or_default().format(segment.size.is_some())
}

/// The segments of a binary being built, adjacent constants merged.
#[derive(Default)]
struct Construction<'a> {
    segments: SmallVec<[Segment; 4]>,
    arguments: Exprs<'a>,
    constant: Bits,
    /// The latest segments, if they are constant but for the VM's byte order: how many, and their bits in each order.
    native: (usize, [Bits; 2]),
}

impl<'a> Construction<'a> {
    fn push(&mut self, lowerer: &Lowerer<'a>, segment: Segment, value: Expr<'a>, size: Expr<'a>) {
        let encode = |bits: &mut Bits, endian| match (value, size) {
            (Expr::Literal(value), Expr::Literal(size)) => {
                fold::segment(bits, Format { endian, ..segment.format }, value, size).is_some()
            }
            _ => false,
        };
        let mut both = [Bits::default(), Bits::default()];
        let is_native = segment.format.endian == Endian::Native;
        if is_native && encode(&mut both[0], Endian::Big) && encode(&mut both[1], Endian::Little) {
            self.flush(lowerer);
            self.native.0 += 1;
            self.native.1.iter_mut().zip(&both).for_each(|(run, bits)| run.append(bits));
        } else {
            self.end_native(lowerer);
            if encode(&mut self.constant, segment.format.endian) {
                return;
            }
            self.flush(lowerer);
        }
        self.segments.push(segment);
        self.arguments.extend([value, size]);
    }

    fn push_bits(&mut self, lowerer: &Lowerer<'a>, bits: Expr<'a>) {
        self.segments.push(Segment { format: Format::BITSTRING, number: 0 });
        self.arguments.extend([bits, lowerer.literal(Term::Nil)]);
    }

    fn flush(&mut self, lowerer: &Lowerer<'a>) {
        if !self.constant.is_empty() {
            let bits = lowerer.literal(std::mem::take(&mut self.constant));
            self.push_bits(lowerer, bits);
        }
    }

    /// Replaces a long run of constants in native byte order by a choice between two literals.
    fn end_native(&mut self, lowerer: &Lowerer<'a>) {
        let (count, orders) = std::mem::take(&mut self.native);
        if count > MAX_NATIVE_RUN {
            self.segments.truncate(self.segments.len() - count);
            self.arguments.truncate(2 * self.segments.len());
            let one = [Segment { format: Format { endian: Endian::Native, ..Format::INTEGER }, number: 0 }];
            let probe =
                lowerer.apply(Line::NONE, Op::Binary(lowerer.slice(&one)), &[1, 16].map(|n| lowerer.literal(n)));
            let is_big = lowerer.apply(
                Line::NONE,
                Op::Test(Test::EXACT_EQUAL),
                &[probe, lowerer.literal(Bits::from(vec![0, 1]))],
            );
            let [big, little] = orders.map(|bits| lowerer.literal(bits));
            self.push_bits(lowerer, lowerer.choice(Line::NONE, is_big, big, little, Failure::CaseClause));
        }
    }
}

impl<'a> Lowerer<'a> {
    /// Builds a binary of `segments`, after `prefix` if there is one.
    pub(crate) fn binary(&mut self, line: Line, prefix: Option<Expr<'a>>, segments: &'a [ast::Segment]) -> Expr<'a> {
        let written = segments.iter().flat_map(|segment| {
            let value = Some(&segment.value).filter(|value| !matches!(value.kind, ExprKind::String(_)));
            value.into_iter().chain(segment.size.as_deref())
        });
        let mut lowered = self.arguments(written).into_iter();
        let mut binary = Construction::default();
        if let Some(prefix) = prefix {
            binary.push(self, Segment { format: Format::BITSTRING, number: 1 }, prefix, self.literal(Term::Nil));
        }
        for (number, segment) in (1 + u32::from(prefix.is_some())..).zip(segments) {
            let (format, default_size) = format_of(segment);
            let text = if let ExprKind::String(text) = &segment.value.kind { Some(text) } else { None };
            let value = if text.is_none() { lowered.next() } else { None };
            let size = segment.size.as_ref().and_then(|_| lowered.next()).unwrap_or_else(|| self.literal(default_size));
            match value {
                Some(value) => binary.push(self, Segment { format, number }, value, size),
                None => {
                    self.push_text(line, &mut binary, Segment { format, number }, text.map_or("", |text| text), size)
                }
            }
        }
        self.finish_binary(line, binary)
    }

    /// `<<Prefix/bits, Rest/bits>>`.
    pub(crate) fn concatenation(&self, line: Line, prefix: Expr<'a>, rest: Expr<'a>) -> Expr<'a> {
        let mut binary = Construction::default();
        for (number, part) in [(1, prefix), (2, rest)] {
            binary.push(self, Segment { format: Format::BITSTRING, number }, part, self.literal(Term::Nil));
        }
        self.finish_binary(line, binary)
    }

    fn finish_binary(&self, line: Line, mut binary: Construction<'a>) -> Expr<'a> {
        if binary.segments.is_empty() {
            return self.literal(binary.constant);
        }
        binary.end_native(self);
        binary.flush(self);
        self.apply(line, Op::Binary(self.slice(&binary.segments)), &binary.arguments)
    }

    /// A string is a segment for each of its characters.
    fn push_text(
        &mut self,
        line: Line,
        binary: &mut Construction<'a>,
        segment: Segment,
        text: &str,
        mut size: Expr<'a>,
    ) {
        let bytes = segment.format == Format::INTEGER && matches!(size, Expr::Literal(Term::Integer(8)));
        if segment.format.kind == SegmentKind::Utf8 || bytes && text.is_ascii() {
            binary.end_native(self);
            return binary.constant.push(text.as_bytes(), text.len() * 8);
        }
        if text.is_empty() {
            // Nothing is added, but the size must still be valid.
            let mut probe = Construction::default();
            probe.push(self, segment, self.literal(0), size);
            if !probe.segments.is_empty() {
                let nothing = self.sequence(&[self.finish_binary(line, probe), self.literal(Bits::default())]);
                binary.push(self, Segment { format: Format::BITSTRING, ..segment }, nothing, self.literal(Term::Nil));
            }
        }
        for character in text.chars() {
            let mut first_size = size;
            if !matches!(size, Expr::Var(_) | Expr::Literal(_)) {
                let var = self.scope.new_var();
                (first_size, size) = (Expr::Let(var, self.alloc(size)), Expr::Var(var));
            }
            binary.push(self, segment, self.literal(character), first_size);
        }
    }

    pub(crate) fn binary_pattern(&mut self, head: &mut Head<'a>, segments: &'a [ast::Segment]) -> Pattern<'a> {
        let start = self.scope.mark();
        let mut lowered: SmallVec<[SegmentPattern; 8]> = SmallVec::new();
        let mut possible = true;
        for segment in segments {
            let (mut format, default_size) = format_of(segment);
            let size = match &segment.size {
                Some(size) => self.inner_expr(head, start, size),
                None => self.literal(default_size),
            };
            let size = self.pattern_size(&mut format, size);
            possible &= size.is_some();
            let mut push = |this: &Self, value| {
                this.push_segment_pattern(
                    &mut lowered,
                    SegmentPattern { format, size: size.unwrap_or(Size::Implied), value },
                );
            };
            match &segment.value.kind {
                ExprKind::String(text) => text.chars().for_each(|c| push(self, Pattern::Literal(self.term(c)))),
                _ => {
                    let value = self.pattern(head, &segment.value);
                    push(self, value);
                }
            }
        }
        if possible { Pattern::Binary(self.slice(&lowered)) } else { Pattern::Never }
    }

    /// `None` if no segment can have this size. A constant size takes in the unit, so that equal reads look equal.
    fn pattern_size(&self, format: &mut Format, size: Expr<'a>) -> Option<Size<'a>> {
        if !format.kind.has_size() {
            return Some(Size::Implied);
        }
        if let Expr::Literal(size) = size {
            let bits = u64::try_from(size.as_i64()?).ok()?.saturating_mul(format.unit.into());
            if format.kind == SegmentKind::Float && !matches!(bits, 0 | 16 | 32 | 64) {
                return None;
            }
            if bits < MAX_FIXED_BITS {
                format.unit = 1;
                if bits <= 8 {
                    format.endian = Endian::Big;
                }
                return Some(Size::Bits(bits as u32));
            }
        }
        Some(Size::Computed(self.alloc(size)))
    }

    fn push_segment_pattern(&self, segments: &mut SmallVec<[SegmentPattern<'a>; 8]>, mut segment: SegmentPattern<'a>) {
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
                    }));
                }
                _ => {}
            }
        }
        segments.push(segment);
    }
}
