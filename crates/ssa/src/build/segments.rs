//! Matching the segments of binaries. What consecutive rows read alike is read once, in one instruction.

use lower::ops::{Endian, Format, SegmentKind, Test};
use lower::tree::{Expr, Pattern, SegmentPattern, Size};
use smallvec::SmallVec;
use term::{Bits, Term};

use super::matching::{Check, OnMatch, Row, Shape};
use super::{Builder, Operands};
use crate::ir::{Block, Ensure, Op, Operand, Span, Step};

/// The most bits of one instruction.
const MAX_BITS: u32 = 1 << 26;
/// After this many steps an instruction takes no further segment: the ARM64 JIT's branches reach only 32 KB.
const MAX_STEPS: usize = 24;
/// The widest constant that is compared in place, rather than read into an integer.
const MAX_CONSTANT_BITS: u32 = 256;
/// The most bits of one comparison, whose value must fit in a signed word on a 32-bit VM.
const MAX_COMPARED_BITS: u32 = 31;
/// Constant bytes from this many on are compared as a string, rather than a word at a time.
const MIN_TEXT_BYTES: usize = 40;

fn segments<'a>(row: &Row<'a>) -> &'a [SegmentPattern<'a>] {
    if let Shape::Segments(segments) | Shape::Pattern(Pattern::Binary(segments)) = row.current { segments } else { &[] }
}

/// The size of a segment that can be read together with its neighbours.
fn fixed_bits(segment: &SegmentPattern) -> Option<u32> {
    match (segment.format.kind, segment.size) {
        (SegmentKind::Integer | SegmentKind::Bits, Size::Bits(bits @ 1..)) => Some(bits),
        _ => None,
    }
}

/// The bits that a segment must have, if it is a constant that can be compared in place.
fn constant_bits(segment: &SegmentPattern) -> Option<u64> {
    let Pattern::Literal(Term::Integer(value)) = segment.value else { return None };
    let (value, bits) = (u64::try_from(*value).ok()?, fixed_bits(segment).filter(|&bits| bits <= MAX_CONSTANT_BITS)?);
    let plain = segment.format.kind == SegmentKind::Integer && segment.format.endian == Endian::Big;
    (plain && value.unbounded_shr(bits - u32::from(segment.format.signed)) == 0).then_some(value)
}

/// Adds the comparisons with a constant.
fn push_constant(steps: &mut SmallVec<[Step; 8]>, mut bits: u32, value: u64) {
    while bits > 0 {
        if !matches!(steps.last(), Some(Step::Equal(..MAX_COMPARED_BITS, _))) {
            steps.push(Step::Equal(0, 0));
        }
        let Some(Step::Equal(length, earlier)) = steps.last_mut() else { unreachable!("it was just pushed") };
        let width = bits.min(MAX_COMPARED_BITS - *length);
        bits -= width;
        (*length, *earlier) =
            (*length + width, *earlier << width | value.unbounded_shr(bits) as u32 & ((1 << width) - 1));
    }
}

/// The constant bytes that all the rows have from their segment `start` on.
fn common_text<'r>(rows: &'r [Row], start: usize) -> impl Iterator<Item = u8> + 'r {
    let byte = |row: &Row, index: usize| {
        let segment = segments(row).get(index).filter(|segment| fixed_bits(segment) == Some(8))?;
        constant_bits(segment).map(|byte| byte as u8)
    };
    (start..).map_while(move |index| {
        byte(&rows[0], index).filter(|&first| rows.iter().all(|row| byte(row, index) == Some(first)))
    })
}

fn starts_long_text(rows: &[Row], start: usize) -> bool {
    segments(&rows[0]).len() >= start + MIN_TEXT_BYTES && common_text(rows, start).nth(MIN_TEXT_BYTES - 1).is_some()
}

fn never_empty(segment: &SegmentPattern) -> bool {
    matches!(segment.size, Size::Bits(1..))
        || matches!(segment.format.kind, SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32)
}

/// What the bits after the last of `segments` must be, if nothing else is left to read.
fn ending(segments: &[SegmentPattern]) -> Option<u16> {
    match segments {
        [] => Some(0),
        [rest] if rest.format.kind == SegmentKind::AllBits => Some(rest.format.unit),
        _ => None,
    }
}

/// All that a pattern reads, if only the size of the binary can make that fail. It is then read in one instruction, and
/// not in parts for the sake of the shorter patterns that follow.
fn unbroken<'s, 'a>(segments: &'s [SegmentPattern<'a>]) -> Option<&'s [SegmentPattern<'a>]> {
    let is_free = |segment: &&SegmentPattern| {
        fixed_bits(segment).is_some() && matches!(segment.value, Pattern::Wildcard | Pattern::Bind(_))
    };
    let (free, rest) = segments.split_at(segments.iter().take(MAX_STEPS).take_while(is_free).count());
    ending(rest).and(Some(free)).filter(|free| !free.is_empty())
}

impl<'a> Builder<'a> {
    pub(super) fn start_binaries(&mut self, subject: Operand, rows: &mut [Row<'a>], other_type: Block) {
        if let [row] = rows
            && !matches!(self.function.definition(subject), Some((_, Op::Rest)))
            && let Some(whole) = constant_binary(segments(row))
        {
            let whole = self.function.constant(&whole.into());
            self.attempt(Op::Test(Test::EXACT_EQUAL), &[subject, whole], other_type);
            return;
        }
        let cursor = Operand::Var(self.attempt(Op::StartMatch, &[subject], other_type));
        for row in rows {
            row.pending.push(Check { subject: cursor, shape: Shape::Segments(segments(row)) });
        }
    }

    fn reads_alike(&self, a: &SegmentPattern, b: &SegmentPattern) -> bool {
        a.format == b.format
            && match (a.size, b.size) {
                (Size::Implied, Size::Implied) => true,
                (Size::Bits(a), Size::Bits(b)) => a == b,
                (Size::Computed(Expr::Var(a)), Size::Computed(Expr::Var(b))) => self.lookup(*a) == self.lookup(*b),
                _ => false,
            }
    }

    pub(super) fn match_segments(
        &mut self,
        cursor: Operand,
        mut rows: &mut [Row<'a>],
        failure: Block,
        on_match: &mut OnMatch<'_, 'a>,
    ) {
        while !rows.is_empty() && self.current.is_some() {
            let (readers, run) = self.next_readers(rows);
            let (run, rest) = rows.split_at_mut(run);
            let (readers, ended) = run.split_at_mut(readers);
            let next = if rest.is_empty() { failure } else { self.block() };
            let too_short = if ended.is_empty() { next } else { self.block() };
            self.read_segments(cursor, readers, too_short);
            self.match_rows(readers, next, on_match);
            if !ended.is_empty() && self.start(too_short) {
                self.read_segments(cursor, ended, next);
                self.match_rows(ended, next, on_match);
            }
            if !rest.is_empty() {
                self.start(next);
            }
            rows = rest;
        }
    }

    /// How many rows start by reading alike, and how many there are with the rows among them that end here. The
    /// two kinds exclude each other, so the readers are moved to the front, where a loop spends its time.
    fn next_readers(&self, rows: &mut [Row<'a>]) -> (usize, usize) {
        let ended = rows.iter().take_while(|row| segments(row).is_empty()).count();
        let Some(first) = rows.get(ended).map(|row| &segments(row)[0]).filter(|first| ended == 0 || never_empty(first))
        else {
            return (ended, ended);
        };
        let shared = unbroken(segments(&rows[ended])).unwrap_or(std::slice::from_ref(first));
        let joins = |row: &&Row<'a>| match segments(row) {
            [] => never_empty(first),
            others => others.len() >= shared.len() && shared.iter().zip(others).all(|(a, b)| self.reads_alike(a, b)),
        };
        let run = ended + 1 + rows[ended + 1..].iter().take_while(joins).count();
        rows[..run].sort_by_key(|row| segments(row).is_empty());
        (rows[..run].partition_point(|row| !segments(row).is_empty()), run)
    }

    /// Reads what all the rows start with, and leaves them what remains to be checked.
    fn read_segments(&mut self, cursor: Operand, rows: &mut [Row<'a>], failure: Block) {
        match segments(&rows[0]) {
            [first, ..] if first.format.kind != SegmentKind::AllBits && fixed_bits(first).is_none() => {
                self.read_one(cursor, first, rows, failure);
            }
            _ if starts_long_text(rows, 0) => self.read_text(cursor, rows, failure),
            _ => self.read_fixed(cursor, rows, failure),
        }
    }

    fn read_text(&mut self, cursor: Operand, rows: &mut [Row<'a>], failure: Block) {
        let text: Vec<u8> = common_text(rows, 0).take(MAX_BITS as usize / 8).collect();
        let length = text.len();
        let Operand::Literal(text) = self.function.constant(&Term::binary(text)) else {
            unreachable!("a binary is a literal")
        };
        let steps = Span::push(&mut self.function.steps, [Step::Text(text)]);
        let ensure = Ensure { bits: 8 * length as u32, unit: 1 };
        let after = Operand::Var(self.attempt(Op::Match { steps, ensure }, &[cursor], failure));
        for row in rows {
            row.pending.push(Check { subject: after, shape: Shape::Segments(&segments(row)[length..]) });
        }
    }

    fn read_one(&mut self, cursor: Operand, segment: &SegmentPattern<'a>, rows: &mut [Row<'a>], failure: Block) {
        let size = match segment.size {
            Size::Implied => Operand::Nil,
            Size::Bits(bits) => Operand::Integer(bits as i32),
            Size::Computed(size) => self.guarded(failure, |builder| builder.value(*size)),
        };
        let inst = self.attempt(Op::Read(segment.format), &[cursor, size], failure);
        let value = self.results(inst, 1)[0];
        for row in rows {
            let (first, rest) = segments(row).split_first().expect("the rows read alike");
            row.pending.push(Check { subject: Operand::Var(inst), shape: Shape::Segments(rest) });
            self.demand(row, value, first.value);
        }
    }

    fn read_fixed(&mut self, cursor: Operand, rows: &mut [Row<'a>], failure: Block) {
        let mut steps: SmallVec<[Step; 8]> = SmallVec::new();
        // The positions of the segments that are read into a value.
        let mut reads: SmallVec<[usize; 8]> = SmallVec::new();
        let (mut count, mut total) = (0, 0);
        while let Some(segment) = segments(&rows[0]).get(count)
            && let Some(bits) = fixed_bits(segment).filter(|bits| total + bits < MAX_BITS && steps.len() < MAX_STEPS)
            && !starts_long_text(rows, count)
            && rows[1..]
                .iter()
                .all(|row| segments(row).get(count).is_some_and(|other| self.reads_alike(segment, other)))
        {
            let column = || rows.iter().map(|row| &segments(row)[count]);
            let constant =
                constant_bits(segment).filter(|&value| column().all(|other| constant_bits(other) == Some(value)));
            match constant {
                Some(value) => push_constant(&mut steps, bits, value),
                _ if column().all(|other| matches!(other.value, Pattern::Wildcard)) => steps.push(Step::Skip(bits)),
                _ => {
                    reads.push(count);
                    let integer = segment.format.kind == SegmentKind::Integer;
                    steps.push(if integer { Step::Integer(segment.format, bits) } else { Step::Bits(bits) });
                }
            }
            let parts_ways = rows.len() > 1
                && constant.is_none()
                && column().any(|other| matches!(other.value, Pattern::Literal(_)));
            (count, total) = (count + 1, total + bits);
            if parts_ways {
                break;
            }
        }
        let unit = ending(&segments(&rows[0])[count..])
            .filter(|&unit| rows.iter().all(|row| ending(&segments(row)[count..]) == Some(unit)));
        let ensure = Ensure { bits: total, unit: unit.unwrap_or(1) };
        let (mut after, mut values) = (cursor, Operands::new());
        if ensure != (Ensure { bits: 0, unit: 1 }) {
            let steps = Span::push(&mut self.function.steps, steps);
            let inst = self.attempt(Op::Match { steps, ensure }, &[cursor], failure);
            values = self.results(inst, reads.len());
            after = if total > 0 { Operand::Var(inst) } else { cursor };
        }
        let rest = unit.filter(|&unit| unit > 0).map(|_| self.compute(Op::Rest, &[after]));
        for row in rows {
            let all = segments(row);
            match (unit, rest) {
                (_, Some(rest)) => self.demand(row, rest, all[count].value),
                (None, _) if count == 0 => self.demand(row, cursor, Pattern::Never),
                (None, _) => row.pending.push(Check { subject: after, shape: Shape::Segments(&all[count..]) }),
                _ => {}
            }
            for (&position, &value) in reads.iter().zip(&values).rev() {
                self.demand(row, value, all[position].value);
            }
        }
    }
}

fn constant_binary(segments: &[SegmentPattern]) -> Option<Bits> {
    let mut whole = Bits::default();
    for segment in segments {
        let bits = fixed_bits(segment).filter(|_| segment.format == Format::INTEGER)?;
        whole.push_integer(&constant_bits(segment)?.into(), bits as usize, false)?;
    }
    Some(whole)
}
