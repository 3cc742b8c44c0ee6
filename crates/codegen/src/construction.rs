//! Building binaries.

use beam_lib::code::{Opcode, Operand as Arg};
use lower::ops::{Segment, SegmentKind};
use smallvec::SmallVec;
use ssa::Pass;
use ssa::ir::{Operand, Span, Value};
use term::{Atom, Term, atom};

use crate::edges::OnFailure;
use crate::registers::Registers;
use crate::segments::{flag_list, load_size, loaded_or_typed, unsigned};

/// Whether the loader can take a constant as the value of a segment. Any other gets its error at run time.
fn suits(regs: &Registers, kind: SegmentKind, constant: Operand) -> bool {
    regs.function.term(constant).is_some_and(|term| match kind {
        SegmentKind::Integer => term.is_integer(),
        SegmentKind::Float => term.is_number(),
        SegmentKind::Bits | SegmentKind::AllBits => matches!(term, Term::Bits(_)),
        SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32 => {
            term.as_i64().and_then(|code| char::from_u32(code.try_into().ok()?)).is_some()
        }
    })
}

/// The value and the size of a constant bitstring that fits in a small integer.
fn as_integer(text: &Term, unit: u16) -> Option<(i64, i64)> {
    let Term::Bits(bits) = text else { return None };
    let length = Some(bits.len()).filter(|length| (1..=56).contains(length) && length.is_multiple_of(unit.into()))?;
    let padded = bits.padded_bytes().iter().fold(0, |value, &byte| value << 8 | i64::from(byte));
    Some((padded >> (length.next_multiple_of(8) - length), length as i64))
}

pub(crate) fn binary(regs: &mut Registers, inst: Value, segments: Span, private: bool, on_failure: OnFailure) {
    let function = regs.function;
    let (segments, (args, _)) = (&function.segments[segments.range()], function.args(inst).as_chunks::<2>());
    let loads = segments.iter().zip(args).map(|(segment, &[value, size])| {
        let kind = segment.format.kind;
        [if suits(regs, kind, value) { None } else { regs.load(value) }, load_size(regs, kind, size)]
    });
    let loads: SmallVec<[_; 8]> = loads.collect();
    let (live, failure) = (regs.live(), on_failure.label(regs, inst));
    let short_strings = regs.options.passes.enabled(Pass::ShortStrings);
    let mut list = Vec::with_capacity(6 * segments.len());
    for (index, (&Segment { format, number }, [value, size])) in segments.iter().zip(loads).enumerate() {
        let text = function.literal(args[index][0]).filter(|_| format.kind == SegmentKind::AllBits && format.unit <= 8);
        if let Some((value, bits)) = text.and_then(|text| as_integer(text, format.unit)).filter(|_| short_strings) {
            list.extend([
                Arg::Atom(atom!("integer")),
                unsigned(0_u8),
                unsigned(1_u8),
                Arg::Nil,
                Arg::Integer(value),
                Arg::Integer(bits),
            ]);
            continue;
        }
        if let Some((text, bytes @ [_, ..])) = text.and_then(|text| Some((text, text.as_binary()?)))
            && 8 % format.unit == 0
        {
            let (text, length) = (regs.code.string(text), Arg::Integer(bytes.len() as i64));
            list.extend([Arg::Atom(atom!("string")), unsigned(0_u8), unsigned(8_u8), Arg::Nil, text, length]);
            continue;
        }
        let appends = index == 0 && args[0][0].var().is_some();
        let (name, unit) = match format.kind {
            SegmentKind::Integer => (atom!("integer"), format.unit),
            SegmentKind::Float => (atom!("float"), format.unit),
            SegmentKind::AllBits if appends && private => (atom!("private_append"), format.unit),
            SegmentKind::AllBits if appends => (atom!("append"), format.unit),
            SegmentKind::Bits | SegmentKind::AllBits => (atom!("binary"), format.unit),
            SegmentKind::Utf8 => (atom!("utf8"), 0),
            SegmentKind::Utf16 => (atom!("utf16"), 0),
            SegmentKind::Utf32 => (atom!("utf32"), 0),
        };
        let size = match format.kind {
            SegmentKind::AllBits => Arg::Atom(atom!("all")),
            kind if !kind.has_size() => Arg::Atom(Atom::UNDEFINED),
            _ => loaded_or_typed(regs, inst, 2 * index + 1, size),
        };
        let (flags, value) = (flag_list(regs, format.endian, false), loaded_or_typed(regs, inst, 2 * index, value));
        list.extend([Arg::Atom(name), unsigned(number), unsigned(unit), flags, value, size]);
    }
    let binary = regs.define(inst, false);
    regs.code.push_list(Opcode::BsCreateBin, [failure, unsigned(0_u8), live, unsigned(1_u8), binary], list);
}
