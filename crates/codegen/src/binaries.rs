//! Building and matching binaries.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use lower::ops::{Endian, Format, Segment, SegmentKind};
use smallvec::SmallVec;
use ssa::ir::{Ensure, Op, Operand, Step, Value};
use term::{Atom, Term, atom};

use crate::data::Args;
use crate::emitter::Emitter;
use crate::registers::Content;

type OnFailure<'f, 'a> = &'f mut dyn FnMut(&mut Emitter<'a>) -> Arg;

fn unsigned(value: impl Into<u64>) -> Arg {
    Arg::Unsigned(value.into())
}

/// The flags as the older instructions take them.
fn flag_bits(format: Format) -> Arg {
    let endian: u8 = match format.endian {
        Endian::Big => 0,
        Endian::Little => 2,
        Endian::Native => 16,
    };
    unsigned(endian | u8::from(format.signed) << 2)
}

impl<'a> Emitter<'a> {
    /// The flags as the newer instructions take them.
    fn flag_list(&mut self, endian: Endian, signed: bool) -> Arg {
        let endian = match endian {
            Endian::Big if !signed => return Arg::Nil,
            Endian::Big => None,
            Endian::Little => Some(atom!("little")),
            Endian::Native => Some(atom!("native")),
        };
        self.code.constant(&Term::list(endian.into_iter().chain(signed.then(|| atom!("signed"))).map(Term::Atom)))
    }

    /// Whether the loader can take a constant as the value of a segment. Any other gets its error at run time.
    fn suits(&self, kind: SegmentKind, constant: Operand) -> bool {
        self.function.term(constant).is_some_and(|term| match kind {
            SegmentKind::Integer => term.is_integer(),
            SegmentKind::Float => term.is_number(),
            SegmentKind::Bits | SegmentKind::AllBits => matches!(term, Term::Bits(_)),
            SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32 => false,
        })
    }

    fn load_size(&mut self, kind: SegmentKind, size: Operand) -> Option<Register> {
        if kind.has_size() && !matches!(size, Operand::Integer(0..)) { self.load(size) } else { None }
    }

    fn loaded_or_typed(&mut self, inst: Value, index: usize, loaded: Option<Register>) -> Arg {
        loaded.map_or_else(|| self.typed(inst, index), Arg::Register)
    }

    pub(crate) fn build_binary(&mut self, inst: Value, on_failure: OnFailure<'_, 'a>) {
        let function = self.function;
        let Op::Binary { segments, private } = function[inst].op else { unreachable!("the caller has looked") };
        let (segments, (args, _)) = (&function.segments[segments.range()], function.args(inst).as_chunks::<2>());
        let loads = segments.iter().zip(args).map(|(segment, &[value, size])| {
            let kind = segment.format.kind;
            [if self.suits(kind, value) { None } else { self.load(value) }, self.load_size(kind, size)]
        });
        let loads: SmallVec<[_; 8]> = loads.collect();
        let (live, failure) = (self.live(), on_failure(self));
        let mut list = Vec::with_capacity(6 * segments.len());
        for (index, (&Segment { format, number }, [value, size])) in segments.iter().zip(loads).enumerate() {
            let text =
                function.literal(args[index][0]).filter(|_| format.kind == SegmentKind::AllBits && format.unit <= 8);
            if let Some((text, bytes @ [_, ..])) = text.and_then(|text| Some((text, text.as_binary()?)))
                && 8 % format.unit == 0
            {
                let (text, length) = (self.code.string(text), Arg::Integer(bytes.len() as i64));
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
                _ => self.loaded_or_typed(inst, 2 * index + 1, size),
            };
            let (flags, value) = (self.flag_list(format.endian, false), self.loaded_or_typed(inst, 2 * index, value));
            list.extend([Arg::Atom(name), unsigned(number), unsigned(unit), flags, value, size]);
        }
        self.floats.forget();
        let binary = self.define(inst, false);
        self.code.push_list(Opcode::BsCreateBin, [failure, unsigned(0_u8), live, unsigned(1_u8), binary], list);
    }

    pub(crate) fn start_match(&mut self, inst: Value, on_failure: OnFailure<'_, 'a>) {
        let subject = self.function.args(inst)[0];
        let loaded = self.load(subject);
        let (live, failure) = (self.live(), on_failure(self));
        let (subject, context) = (self.loaded(subject, loaded), self.define(inst, false));
        if self.function[inst].safe {
            self.emit(Opcode::BsStartMatch4, [Arg::Atom(atom!("no_fail")), live, subject, context]);
        } else {
            self.emit(Opcode::BsStartMatch3, [failure, subject, live, context]);
        }
    }

    pub(crate) fn match_fixed(&mut self, inst: Value, on_failure: OnFailure<'_, 'a>) {
        let function = self.function;
        let Op::Match { steps, ensure: Ensure { bits, unit } } = function[inst].op else {
            unreachable!("the caller has looked")
        };
        if function.results(inst).any(|result| self.lifetimes.survives(result)) {
            self.live();
        }
        let context = self.source(function.args(inst)[0]);
        let mut before = self.state.clone();
        let mut commands = match unit {
            0 => Args::from_slice(&[Arg::Atom(atom!("ensure_exactly")), unsigned(bits)]),
            _ => Args::from_slice(&[Arg::Atom(atom!("ensure_at_least")), unsigned(bits), unsigned(unit)]),
        };
        let (mut results, mut skipped) = (function.results(inst), 0);
        for &step in &function.steps[steps.range()] {
            let (name, format, bits) = match step {
                Step::Integer(format, bits) => (atom!("integer"), format, bits),
                Step::Bits(bits) => (atom!("binary"), Format::INTEGER, bits),
                Step::Skip(bits) | Step::Equal(bits, _) => (atom!("=:="), Format::INTEGER, bits),
            };
            let result = if matches!(step, Step::Integer(..) | Step::Bits(_)) { results.next() } else { None };
            let result = result.filter(|&result| self.lifetimes.survives(result));
            if result.is_none() && !matches!(step, Step::Equal(..)) {
                skipped += bits;
                continue;
            }
            if skipped > 0 {
                commands.extend([Arg::Atom(atom!("skip")), unsigned(std::mem::take(&mut skipped))]);
            }
            if let Step::Equal(_, value) = step {
                commands.extend([Arg::Atom(name), Arg::Nil, unsigned(bits), unsigned(value)]);
            }
            if let Some(result) = result {
                let live = unsigned(self.state.xs.len() as u64);
                let destination = self.define_in_x(result, true);
                if let Register::X(index) = destination
                    && let Some(content) = before.xs.get_mut(usize::from(index))
                {
                    *content = Content::Junk;
                }
                let flags = self.flag_list(format.endian, format.signed);
                commands.extend([
                    Arg::Atom(name),
                    live,
                    flags,
                    unsigned(bits),
                    unsigned(1_u8),
                    Arg::Register(destination),
                ]);
            }
        }
        if skipped > 0 {
            commands.extend([Arg::Atom(atom!("skip")), unsigned(skipped)]);
        }
        let after = std::mem::replace(&mut self.state, before);
        let failure = on_failure(self);
        self.state = after;
        self.code.push_list(Opcode::BsMatch, [failure, context], commands);
    }

    pub(crate) fn read_segment(&mut self, inst: Value, format: Format, on_failure: OnFailure<'_, 'a>) {
        let (args, result) =
            (self.function.args(inst), self.function.results(inst).next().expect("a read has a result"));
        let size = self.load_size(format.kind, args[1]);
        let (live, failure) = (self.live(), on_failure(self));
        let (context, size) = (self.source(args[0]), self.loaded_or_typed(inst, 1, size));
        let (unit, flags) = (unsigned(format.unit), flag_bits(format));
        let (read, skip) = match format.kind {
            SegmentKind::Integer => (Opcode::BsGetInteger2, Opcode::BsSkipBits2),
            SegmentKind::Bits | SegmentKind::AllBits => (Opcode::BsGetBinary2, Opcode::BsSkipBits2),
            SegmentKind::Float => (Opcode::BsGetFloat2, Opcode::BsGetFloat2),
            SegmentKind::Utf8 => (Opcode::BsGetUtf8, Opcode::BsSkipUtf8),
            SegmentKind::Utf16 => (Opcode::BsGetUtf16, Opcode::BsSkipUtf16),
            SegmentKind::Utf32 => (Opcode::BsGetUtf32, Opcode::BsSkipUtf32),
        };
        if read != skip && !self.lifetimes.survives(result) {
            return match skip {
                Opcode::BsSkipBits2 => self.emit(skip, [failure, context, size, unit, flags]),
                _ => self.emit(skip, [failure, context, live, flags]),
            };
        }
        let value = self.define(result, true);
        if format.kind.has_size() {
            self.emit(read, [failure, context, live, size, unit, flags, value]);
        } else {
            self.emit(read, [failure, context, live, flags, value]);
        }
    }

    pub(crate) fn context_instruction(&mut self, inst: Value) {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if op == Op::SetPosition {
            let operands = self.sources(args);
            return self.code.push(Opcode::BsSetPosition, operands);
        }
        let live = self.live();
        let context = self.source(args[0]);
        if op != Op::Materialise {
            let result = self.define(inst, false);
            return self
                .emit(if op == Op::Rest { Opcode::BsGetTail } else { Opcode::BsGetPosition }, [context, result, live]);
        }
        let (other, done) = (self.code.new_label(), self.code.new_label());
        let result = Arg::Register(self.define_in_x(inst, false));
        self.emit(Opcode::BsStartMatch3, [Arg::Label(other), context, live, result]);
        self.emit(Opcode::BsGetTail, [result, result, unsigned(self.state.xs.len() as u64)]);
        self.emit(Opcode::Jump, [Arg::Label(done)]);
        self.continue_at(other);
        if context != result {
            self.emit(Opcode::Move, [context, result]);
        }
        self.emit(Opcode::Jump, [Arg::Label(done)]);
        self.continue_at(done);
    }
}
