//! `check_assumptions`: the test that a value has the type which the optimiser has inferred for it.

use beam_lib::code::{Opcode, Operand as Arg};
use ssa::ir::Value;
use ssa::types::{Kinds, Type};
use term::{Term, atom};

use crate::registers::{Args, Registers};

const PLAIN_TESTS: [(Kinds, Opcode); 8] = [
    (Kinds::FLOAT, Opcode::IsFloat),
    (Kinds::REFERENCE, Opcode::IsReference),
    (Kinds::PORT, Opcode::IsPort),
    (Kinds::PID, Opcode::IsPid),
    (Kinds::MAP, Opcode::IsMap),
    (Kinds::NIL, Opcode::IsNil),
    (Kinds::CONS, Opcode::IsNonemptyList),
    (Kinds::RECORD, Opcode::IsAnyNativeRecord),
];

/// Instructions without their labels, which all succeed for the values of one kind that `ty` has.
type Alternative = Vec<(Opcode, Args)>;

fn alternatives(ty: &Type, value: Arg, has_records: bool) -> Vec<Alternative> {
    let test = |opcode, rest: &[Arg]| (opcode, [value].iter().chain(rest).copied().collect::<Args>());
    let is = |atom| test(Opcode::IsEqExact, &[Arg::Atom(atom)]);
    let is_not = |value: bool| test(Opcode::IsNeExact, &[Arg::Atom(value.into())]);
    let at_least = (ty.range.min != i64::MIN).then(|| test(Opcode::IsGe, &[Arg::Integer(ty.range.min)]));
    let at_most =
        (ty.range.max != i64::MAX).then(|| (Opcode::IsGe, Args::from_slice(&[Arg::Integer(ty.range.max), value])));
    let size = ty.tuple_size().map(|size| Arg::Unsigned(size.into()));
    let shape = size.map(|size| {
        ty.tag.map_or(test(Opcode::TestArity, &[size]), |tag| test(Opcode::IsTaggedTuple, &[size, Arg::Atom(tag)]))
    });
    let detailed = [
        (Kinds::INTEGER, [test(Opcode::IsInteger, &[])].into_iter().chain(at_least).chain(at_most).collect()),
        (Kinds::TRUE, vec![is(true.into())]),
        (Kinds::FALSE, vec![is(false.into())]),
        (
            Kinds::SYMBOL,
            ty.symbol.map_or(vec![test(Opcode::IsAtom, &[]), is_not(true), is_not(false)], |symbol| vec![is(symbol)]),
        ),
        (
            Kinds::FUN,
            vec![
                ty.fun_arity
                    .map_or(test(Opcode::IsFunction, &[]), |n| test(Opcode::IsFunction2, &[Arg::Integer(n.into())])),
            ],
        ),
        (Kinds::TUPLE, [test(Opcode::IsTuple, &[])].into_iter().chain(shape).collect()),
        (Kinds::BITS, vec![test(if ty.unit == 8 { Opcode::IsBinary } else { Opcode::IsBitstr }, &[])]),
    ];
    let plain = PLAIN_TESTS.iter().filter(|(kinds, _)| has_records || *kinds != Kinds::RECORD);
    let all = detailed.into_iter().chain(plain.map(|&(kinds, opcode)| (kinds, vec![test(opcode, &[])])));
    all.filter(|(kinds, _)| ty.may_be(*kinds)).map(|(_, tests)| tests).collect()
}

/// A value of another type raises `{badmatch, {wrong_assumption, Type}}`.
pub(crate) fn write(regs: &mut Registers, inst: Value) {
    regs.initialise_slots();
    let (ty, value) = (regs.function.hint(inst, 0), regs.in_register(regs.function.args(inst)[0]));
    let passed = regs.code.new_label();
    for tests in alternatives(ty, value, regs.options.release >= term::Release::Otp29) {
        let next = regs.code.new_label();
        for (opcode, operands) in tests {
            regs.code.push(opcode, [Arg::Label(next)].into_iter().chain(operands));
        }
        regs.emit(Opcode::Jump, [Arg::Label(passed)]);
        regs.continue_at(next);
    }
    regs.code.line(regs.function[inst].line);
    let reason = regs.code.constant(&Term::tuple([atom!("wrong_assumption").into(), Term::binary(ty.to_string())]));
    regs.emit(Opcode::Badmatch, [reason]);
    regs.continue_at(passed);
}
