//! Matching binaries.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use lower::ops::{Format, SegmentKind};
use ssa::ir::{Block, Ensure, Op, Operand, Span, Step, Value};
use term::{Term, atom};

use crate::edges::OnFailure;
use crate::registers::{Args, Registers};
use crate::segments::{flag_bits, flag_list, load_size, loaded_or_typed, unsigned};
use crate::shapes::var_info;
use crate::state::Content;

/// The instruction that opens the function, if it starts a match on the parameter that may hold a context.
fn opening_match(regs: &Registers) -> Option<Value> {
    let function = regs.function;
    let (param, code) = (function.params(Block::ENTRY)[function.context_param?], function.code(Block::ENTRY));
    let frame_first = code.len() == 1 && regs.frames.as_ref().is_some_and(|frames| frames.needs_frame(Block::ENTRY));
    let starts = function[code[0]].op == Op::StartMatch && function.args(code[0]) == [Operand::Var(param)];
    (starts && !frame_first).then_some(code[0])
}

/// Says at the entry which parameter may hold a context. Tools that disassemble a function and assemble it again, as
/// horus does, have no annotations: they tell by a first instruction that starts a match on the parameter.
pub(crate) fn accept_context(regs: &mut Registers) {
    let Some(param) = regs.function.context_param.map(|index| Register::X(index as u16)) else { return };
    if regs.options.annotate {
        let context = Term::tuple([atom!("type").into(), Term::tuple([atom!("t_bs_context").into(), 1.into()])]);
        let resumes =
            regs.function.always_gets_context && opening_match(regs).is_some_and(|inst| regs.function[inst].safe);
        var_info(
            regs.code,
            param,
            resumes.then_some(context).into_iter().chain([atom!("accepts_match_context").into()]),
        );
    }
    if opening_match(regs).is_none() {
        let (next, live) = (regs.code.new_label(), unsigned(regs.function.name.arity));
        regs.emit(Opcode::BsStartMatch3, [Arg::Label(next), Arg::Register(param), live, Arg::Register(param)]);
        regs.emit(Opcode::Jump, [Arg::Label(next)]);
        regs.continue_at(next);
    }
}

pub(crate) fn start(regs: &mut Registers, inst: Value, on_failure: OnFailure) {
    let subject = regs.function.args(inst)[0];
    let loaded = regs.load(subject);
    let (live, failure) = (regs.live(), on_failure.label(regs, inst));
    let (subject, context) = (regs.loaded(subject, loaded), regs.define(inst, false));
    let opens = opening_match(regs) == Some(inst);
    if !regs.function[inst].safe {
        return regs.emit(Opcode::BsStartMatch3, [failure, subject, live, context]);
    }
    let kind = if opens && regs.function.always_gets_context { atom!("resume") } else { atom!("no_fail") };
    // In this form horus knows the opening match only if it is made in place.
    let made_in = if opens { subject } else { context };
    regs.emit(Opcode::BsStartMatch4, [Arg::Atom(kind), live, subject, made_in]);
    if made_in != context {
        regs.emit(Opcode::Move, [made_in, context]);
    }
}

pub(crate) fn fixed(
    regs: &mut Registers,
    inst: Value,
    steps: Span,
    Ensure { bits, unit }: Ensure,
    on_failure: OnFailure,
) {
    let function = regs.function;
    if let [Step::Text(text)] = function.steps[steps.range()] {
        let (context, failure) = (regs.source(function.args(inst)[0]), on_failure.label(regs, inst));
        let text = regs.code.string(&function.literals[text as usize]);
        return regs.emit(Opcode::BsMatchString, [failure, context, unsigned(bits), text]);
    }
    if function.results(inst).any(|result| regs.lifetimes.survives(result)) {
        regs.live();
    }
    let context = regs.source(function.args(inst)[0]);
    // On failure some of the destinations may have been written.
    let mut before = regs.state.clone();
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
            Step::Text(_) => unreachable!("a text has an instruction of its own"),
        };
        let result = if matches!(step, Step::Integer(..) | Step::Bits(_)) { results.next() } else { None };
        let result = result.filter(|&result| regs.lifetimes.survives(result));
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
            let live = unsigned(regs.state.xs.len() as u64);
            let destination = regs.define_in_x(result, true);
            if let Register::X(index) = destination
                && let Some(content) = before.xs.get_mut(usize::from(index))
            {
                *content = Content::Junk;
            }
            let flags = flag_list(regs, format.endian, format.signed);
            commands.extend([Arg::Atom(name), live, flags, unsigned(bits), unsigned(1_u8), Arg::Register(destination)]);
        }
    }
    if skipped > 0 {
        commands.extend([Arg::Atom(atom!("skip")), unsigned(skipped)]);
    }
    let after = std::mem::replace(&mut regs.state, before);
    let failure = on_failure.label(regs, inst);
    regs.state = after;
    regs.code.push_list(Opcode::BsMatch, [failure, context], commands);
}

pub(crate) fn read(regs: &mut Registers, inst: Value, format: Format, on_failure: OnFailure) {
    let (args, result) = (regs.function.args(inst), regs.function.results(inst).next().expect("a read has a result"));
    let size = load_size(regs, format.kind, args[1]);
    let (live, failure) = (regs.live(), on_failure.label(regs, inst));
    let (context, size) = (regs.source(args[0]), loaded_or_typed(regs, inst, 1, size));
    let (unit, flags) = (unsigned(format.unit), flag_bits(format));
    let (read, skip) = match format.kind {
        SegmentKind::Integer => (Opcode::BsGetInteger2, Opcode::BsSkipBits2),
        SegmentKind::Bits | SegmentKind::AllBits => (Opcode::BsGetBinary2, Opcode::BsSkipBits2),
        SegmentKind::Float => (Opcode::BsGetFloat2, Opcode::BsGetFloat2),
        SegmentKind::Utf8 => (Opcode::BsGetUtf8, Opcode::BsSkipUtf8),
        SegmentKind::Utf16 => (Opcode::BsGetUtf16, Opcode::BsSkipUtf16),
        SegmentKind::Utf32 => (Opcode::BsGetUtf32, Opcode::BsSkipUtf32),
    };
    if read != skip && !regs.lifetimes.survives(result) {
        return match skip {
            Opcode::BsSkipBits2 => regs.emit(skip, [failure, context, size, unit, flags]),
            _ => regs.emit(skip, [failure, context, live, flags]),
        };
    }
    let value = regs.define(result, true);
    if format.kind.has_size() {
        regs.emit(read, [failure, context, live, size, unit, flags, value]);
    } else {
        regs.emit(read, [failure, context, live, flags, value]);
    }
}

/// Reads the rest or the position of a context, or sets its position.
pub(crate) fn use_context(regs: &mut Registers, inst: Value) {
    let (op, args) = (regs.function[inst].op, regs.function.args(inst));
    if op == Op::SetPosition {
        let operands = regs.sources(args);
        return regs.code.push(Opcode::BsSetPosition, operands);
    }
    let (live, context, result) = (regs.live(), regs.source(args[0]), regs.define(inst, false));
    regs.emit(if op == Op::Rest { Opcode::BsGetTail } else { Opcode::BsGetPosition }, [context, result, live]);
}

/// Makes the term that a parameter stands for. No instruction tells a context from a bitstring, so both become one.
pub(crate) fn materialise(regs: &mut Registers, inst: Value) {
    let (live, context) = (regs.live(), regs.source(regs.function.args(inst)[0]));
    let (other, done) = (regs.code.new_label(), regs.code.new_label());
    let result = Arg::Register(regs.define_in_x(inst, false));
    regs.emit(Opcode::BsStartMatch3, [Arg::Label(other), context, live, result]);
    regs.emit(Opcode::BsGetTail, [result, result, unsigned(regs.state.xs.len() as u64)]);
    regs.emit(Opcode::Jump, [Arg::Label(done)]);
    regs.continue_at(other);
    if context != result {
        regs.emit(Opcode::Move, [context, result]);
    }
    regs.emit(Opcode::Jump, [Arg::Label(done)]);
    regs.continue_at(done);
}
