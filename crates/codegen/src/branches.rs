//! Jumps, tests and switches.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use lower::ops::{Comparison, Test, TypeTest};
use smallvec::SmallVec;
use ssa::Pass;
use ssa::ir::{Block, Op, Operand, Value};
use ssa::types::Kinds;
use term::atom;

use crate::edges::Edges;
use crate::moves::Moves;
use crate::registers::{Args, MAX_X_REGISTERS, Registers};
use crate::shapes::Shape;
use crate::state::Content;

/// The instruction for a comparison, and whether it takes the operands the other way round.
fn comparison_opcode(comparison: Comparison, negated: bool) -> (Opcode, bool) {
    let (opcodes, swapped) = match comparison {
        Comparison::ExactEqual => ([Opcode::IsEqExact, Opcode::IsNeExact], false),
        Comparison::ExactNotEqual => ([Opcode::IsNeExact, Opcode::IsEqExact], false),
        Comparison::Equal => ([Opcode::IsEq, Opcode::IsNe], false),
        Comparison::NotEqual => ([Opcode::IsNe, Opcode::IsEq], false),
        Comparison::Less => ([Opcode::IsLt, Opcode::IsGe], false),
        Comparison::GreaterOrEqual => ([Opcode::IsGe, Opcode::IsLt], false),
        Comparison::Greater => ([Opcode::IsLt, Opcode::IsGe], true),
        Comparison::LessOrEqual => ([Opcode::IsGe, Opcode::IsLt], true),
    };
    (opcodes[usize::from(negated)], swapped)
}

fn type_test_opcode(test: TypeTest) -> Opcode {
    match test {
        TypeTest::Atom => Opcode::IsAtom,
        TypeTest::Binary => Opcode::IsBinary,
        TypeTest::Bitstring => Opcode::IsBitstr,
        TypeTest::Boolean => Opcode::IsBoolean,
        TypeTest::Float => Opcode::IsFloat,
        TypeTest::Function => Opcode::IsFunction,
        TypeTest::Integer => Opcode::IsInteger,
        TypeTest::List => Opcode::IsList,
        TypeTest::Map => Opcode::IsMap,
        TypeTest::Number => Opcode::IsNumber,
        TypeTest::Pid => Opcode::IsPid,
        TypeTest::Port => Opcode::IsPort,
        TypeTest::Reference => Opcode::IsReference,
        TypeTest::Tuple => Opcode::IsTuple,
        TypeTest::NativeRecord => Opcode::IsAnyNativeRecord,
    }
}

pub(crate) fn jump(regs: &mut Registers, edges: &mut Edges, inst: Value, target: Block) {
    let (params, args) = (regs.function.params(target), regs.function.args(inst));
    let sources = regs.sources(args);
    let first = !edges.is_jumped_to(target);
    let mut moves = Moves::new();
    for (&param, source) in params.iter().zip(sources) {
        let register = regs.immediate_slot(param).unwrap_or_else(|| {
            if first {
                regs.homes[param] = parameter_register(regs, param, source, target, &moves);
            }
            Register::X(regs.homes[param])
        });
        moves.push((register, source));
    }
    regs.settle(&moves);
    for (&param, &(register, _)) in params.iter().zip(&moves) {
        *regs.state.content(register) = Content::Value(param);
    }
    edges.go_on(regs, target);
}

/// An X register that nothing else needs at the start of `target`.
fn parameter_register(regs: &mut Registers, param: Value, source: Arg, target: Block, chosen: &Moves) -> u16 {
    let is_free = |index: &u16| {
        let holds_needed = matches!(regs.state.xs.get(usize::from(*index)), Some(&Content::Value(value))
            if regs.liveness.at_start(target).contains(&value) && (regs.state.in_receive || regs.slot(value).is_none()));
        !holds_needed && !chosen.iter().any(|(register, _)| *register == Register::X(*index))
    };
    let lowest = (0..MAX_X_REGISTERS as u16).find(is_free);
    let in_place = if let Arg::Register(Register::X(index)) = source { Some(index) } else { None };
    // A register far above the others would leave undefined ones below it on some path.
    let near =
        |index: &u16| Some(*index) <= lowest.map(|lowest| lowest + u16::from(regs.wishes[param] == Some(*index)));
    let register = regs.wishes[param].into_iter().chain(in_place).filter(near).find(is_free).or(lowest);
    regs.exhausted |= register.is_none();
    register.unwrap_or(0)
}

fn compare(regs: &mut Registers, edges: &mut Edges, inst: Value, comparison: Comparison, [yes, no]: [Block; 2]) {
    // An error goes out of line, so that the path that matters falls through.
    let is_error = |block| regs.function[regs.function.exit(block)].op.is_error();
    let negated = edges.falls_into(regs.function, no) || is_error(yes) && !is_error(no);
    let (next, otherwise) = if negated { (no, yes) } else { (yes, no) };
    let (opcode, swapped) = comparison_opcode(comparison, negated);
    let [a, b] = [usize::from(swapped), usize::from(!swapped)].map(|index| regs.typed(inst, index));
    let label = edges.label(regs, otherwise);
    let is_integer = |index| regs.function.hint(inst, index).is(Kinds::INTEGER);
    let pairs = is_integer(0) && is_integer(1) && regs.options.passes.enabled(Pass::Pairing);
    match (opcode, a, b) {
        // The JIT fuses two `is_ge` on one register into a single test of its range.
        (Opcode::IsLt, _, Arg::Integer(limit)) if pairs && limit > i64::MIN => {
            regs.emit(Opcode::IsGe, [label, Arg::Integer(limit - 1), a])
        }
        (Opcode::IsLt, Arg::Integer(limit), _) if pairs && limit < i64::MAX => {
            regs.emit(Opcode::IsGe, [label, b, Arg::Integer(limit + 1)])
        }
        (Opcode::IsEqExact, Arg::Register(_), Arg::Nil) => regs.emit(Opcode::IsNil, [label, a]),
        _ => regs.emit(opcode, [label, a, b]),
    }
    edges.go_on(regs, next);
}

pub(crate) fn test(regs: &mut Registers, edges: &mut Edges, inst: Value, test: Test) {
    let (args, targets) = (regs.function.args(inst), regs.function.targets(regs.block));
    let (yes, no) = (targets[0], targets[1]);
    if let Test::Compare(comparison) = test {
        return compare(regs, edges, inst, comparison, [yes, no]);
    }
    let subject = regs.load(args[0]).map_or_else(|| regs.typed(inst, 0), Arg::Register);
    let label = edges.label(regs, no);
    match test {
        Test::Is(kind) => regs.emit(type_test_opcode(kind), [label, subject]),
        Test::Cons => regs.emit(Opcode::IsNonemptyList, [label, subject]),
        Test::Tagged(tag, size) => {
            regs.emit(Opcode::IsTaggedTuple, [label, subject, Arg::Unsigned(size.into()), Arg::Atom(tag)])
        }
        Test::Function(arity) => regs.emit(Opcode::IsFunction2, [label, subject, Arg::Integer(arity.into())]),
        Test::RecordNamed(module, name) => {
            regs.emit(Opcode::IsNativeRecord, [label, subject, Arg::Atom(module), Arg::Atom(name)])
        }
        Test::RecordAccessible { external } => {
            let scope = if external { atom!("external") } else { atom!("auto_local") };
            regs.emit(Opcode::IsRecordAccessible, [label, subject, Arg::Atom(scope)]);
        }
        Test::Compare(_) => unreachable!("handled above"),
    }
    if regs.options.annotate {
        regs.shapes.note_test(args[0], test);
    }
    edges.go_on(regs, yes);
}

pub(crate) fn switch(regs: &mut Registers, edges: &mut Edges, inst: Value) {
    let (args, on_size) = (regs.function.args(inst), regs.function[inst].op == Op::SwitchSize);
    let (&default, targets) = regs.function.targets(regs.block).split_last().expect("a switch has a default");
    let subject = match regs.load(args[0]) {
        Some(register) => Arg::Register(register),
        None if on_size => regs.shaped(args[0], Shape::AnyTuple),
        None => regs.typed(inst, 0),
    };
    let otherwise = edges.label(regs, default);
    let key = |regs: &mut Registers, key| match key {
        Operand::Integer(size) if on_size => Arg::Unsigned(size as u64),
        key => regs.source(key),
    };
    if let ([_, only], &[target]) = (args, targets) {
        let key = key(regs, *only);
        regs.emit(if on_size { Opcode::TestArity } else { Opcode::IsEqExact }, [otherwise, subject, key]);
        if let (Arg::Unsigned(size), true) = (key, regs.options.annotate) {
            regs.shapes.note_size(args[0], size as u32);
        }
        return edges.go_on(regs, target);
    }
    // The loaders sort the cases themselves, but have only seen integers that are in order.
    let mut cases: SmallVec<[_; 8]> = args[1..].iter().copied().zip(targets).collect();
    cases.sort_by_key(|(case, _)| if let Operand::Integer(value) = case { *value } else { 0 });
    let mut list = Args::with_capacity(2 * cases.len());
    cases.iter().for_each(|&(case, &target)| list.extend_from_slice(&[key(regs, case), edges.label(regs, target)]));
    regs.code.push_list(
        if on_size { Opcode::SelectTupleArity } else { Opcode::SelectVal },
        [subject, otherwise],
        list.iter().copied(),
    );
}
