//! The instructions that build terms, take them apart, or call a BIF in place.

use beam_lib::code::{Label, Opcode, Operand as Arg, Register};
use lower::ops::{Bif, Comparison, RecordId, Test};
use ssa::ir::{Function, Op, Operand, Update, Value};
use ssa::types::{Kinds, Type};
use term::{Atom, FunctionName, Mfa, Term, atom};

use crate::edges::OnFailure;
use crate::pairs;
use crate::registers::{Args, Registers};
use crate::shapes::Shape;
use crate::state::Content;

/// A head, a tail or an element.
pub(crate) fn take_part(regs: &mut Registers, inst: Value) {
    let (op, whole) = (regs.function[inst].op, regs.function.args(inst)[0]);
    if let Op::Element(index) = op {
        let operands =
            [regs.shaped(whole, Shape::TupleWith(index)), Arg::Unsigned(index.into()), regs.define(inst, false)];
        return regs.emit(Opcode::GetTupleElement, operands);
    }
    let operands = [regs.shaped(whole, Shape::Cons), regs.define(inst, false)];
    regs.emit(if op == Op::Head { Opcode::GetHd } else { Opcode::GetTl }, operands);
}

/// Writes two instructions as one if they take the head and the tail of one list, and tells whether they do.
#[inline]
pub(crate) fn split_cell(regs: &mut Registers, head: Value, tail: Value) -> bool {
    let function = regs.function;
    if !matches!((function[head].op, function[tail].op), (Op::Head, Op::Tail))
        || function.args(head) != function.args(tail)
    {
        return false;
    }
    let list = regs.shaped(function.args(head)[0], Shape::Cons);
    // The list is read before either part is written, so both may take its register; a wish comes first.
    regs.lifetimes.now += 1;
    let parts = if !regs.can_have_wish(head) && regs.can_have_wish(tail) {
        let tail = regs.define(tail, false);
        [regs.define(head, false), tail]
    } else {
        [regs.define(head, false), regs.define(tail, false)]
    };
    regs.lifetimes.now -= 1;
    let (get_head, get_tail) = ((Opcode::GetHd, [list, parts[0]]), (Opcode::GetTl, [list, parts[1]]));
    if !(regs.copies_singly() && pairs::are_neighbours(parts[0], parts[1])) {
        regs.emit(Opcode::GetList, [list, parts[0], parts[1]]);
    } else {
        let in_order = if parts[0] == list { [get_tail, get_head] } else { [get_head, get_tail] };
        in_order.into_iter().for_each(|(opcode, operands)| regs.emit(opcode, operands));
    }
    true
}

/// The parts of a new term, with no two X registers next to each other that the JIT would [copy at once](pairs).
fn single_sources(regs: &mut Registers, inst: Value) -> Args {
    /// A larger term would need too many extra moves.
    const MAX_PARTS: usize = 5;
    let mut parts = regs.sources(regs.function.args(inst));
    if parts.len() > MAX_PARTS || !regs.copies_singly() {
        return parts;
    }
    for index in 1..parts.len() {
        let (before, part, after) = (parts[index - 1], parts[index], parts.get(index + 1).copied());
        let is_apart = |spare| {
            !pairs::are_neighbours(before, spare) && !after.is_some_and(|after| pairs::are_neighbours(spare, after))
        };
        if matches!(part, Arg::Register(Register::X(_)))
            && pairs::are_neighbours(before, part)
            && let Some(spare) = regs.spare(is_apart)
        {
            regs.emit(Opcode::Move, [part, spare]);
            parts[index] = spare;
        }
    }
    parts
}

/// A list cell or a tuple.
pub(crate) fn build(regs: &mut Registers, inst: Value) {
    let (parts, whole) = (single_sources(regs, inst), regs.define(inst, false));
    match regs.function[inst].op {
        Op::Cons => regs.emit(Opcode::PutList, [parts[0], parts[1], whole]),
        _ => regs.code.push_list(Opcode::PutTuple2, [whole], parts.iter().copied()),
    }
}

pub(crate) fn closure(regs: &mut Registers, inst: Value, name: FunctionName) {
    let (captured, fun) = (single_sources(regs, inst), regs.define(inst, false));
    regs.code.push_list(Opcode::MakeFun3, [Arg::Lambda(name, captured.len() as u32), fun], captured);
}

pub(crate) fn put_map(regs: &mut Registers, inst: Value, exact: bool, on_failure: OnFailure) {
    let (args, live, failure) = (regs.function.args(inst), regs.live(), on_failure.label(regs, inst));
    regs.annotate(args[0], Shape::Map);
    let (operands, map) = (regs.sources(args), regs.define(inst, false));
    let opcode = if exact { Opcode::PutMapExact } else { Opcode::PutMapAssoc };
    regs.code.push_list(opcode, [failure, operands[0], map, live], operands[1..].iter().copied());
}

pub(crate) fn put_record(regs: &mut Registers, inst: Value, id: RecordId, on_failure: OnFailure) {
    let (live, failure, id) = (regs.live(), on_failure.label(regs, inst), record_id(regs, id));
    let (operands, record) = (regs.sources(regs.function.args(inst)), regs.define(inst, false));
    regs.code.push_list(Opcode::PutRecord, [failure, id, operands[0], record, live], operands[1..].iter().copied());
}

pub(crate) fn record_field(regs: &mut Registers, inst: Value, id: RecordId, on_failure: OnFailure) {
    let args = regs.function.args(inst);
    let (record, failure) = (regs.in_register(args[0]), on_failure.label(regs, inst));
    let operands = [failure, record, record_id(regs, id), regs.source(args[1]), regs.define(inst, false)];
    regs.emit(Opcode::GetRecordField, operands);
}

pub(crate) fn update_tuple(regs: &mut Registers, inst: Value, size: u32, hint: Update) {
    let args = regs.function.args(inst);
    regs.initialise_slots();
    let tuple = regs.shaped(args[0], Shape::Tuple(size));
    let updates = (1..args.len()).map(|index| match args[index] {
        Operand::Integer(element) if index % 2 == 1 => Arg::Unsigned(element as u64 + 1),
        _ if hint == Update::InPlace => regs.typed(inst, index),
        value => regs.source(value),
    });
    let (updates, updated): (Args, _) = (updates.collect(), regs.define(inst, false));
    // The VM compares only a single new element, and one that has just been made or counted is not the old one.
    let is_new = |value: Value| match (regs.function[value].op, regs.function.args(value)) {
        (Op::Bif(Bif::Add | Bif::Subtract), [_, step]) => matches!(step, Operand::Integer(step) if *step != 0),
        (op, _) => matches!(op, Op::Tuple | Op::Cons | Op::Closure(_) | Op::Binary { .. }),
    };
    let hint = Arg::Atom(match (hint, args) {
        (Update::InPlace, _) => atom!("inplace"),
        (Update::Reuse, [_, _, element]) if !element.var().is_some_and(is_new) => atom!("reuse"),
        _ => atom!("copy"),
    });
    regs.code.push_list(Opcode::UpdateRecord, [hint, Arg::Unsigned(size.into()), tuple, updated], updates);
}

pub(crate) fn test_as_value(regs: &mut Registers, inst: Value, test: Test) {
    // The JIT has code of its own for only these two of the four orderings.
    let mirrored = match test {
        Test::Compare(Comparison::Greater) => Some(Comparison::Less.mfa()),
        Test::Compare(Comparison::LessOrEqual) => Some(Comparison::GreaterOrEqual.mfa()),
        _ => None,
    };
    regs.initialise_slots();
    let mfa = mirrored.or(test.mfa()).expect("the other tests are always branches");
    let mut arguments = typed_arguments(regs, inst);
    if mirrored.is_some() {
        arguments.reverse();
    }
    call_bif(regs, inst, mfa, arguments, Arg::Label(Label::NONE), None);
}

fn typed_arguments(regs: &mut Registers, inst: Value) -> Args {
    let mut arguments = Args::new();
    (0..regs.function.args(inst).len()).for_each(|index| arguments.push(regs.typed(inst, index)));
    arguments
}

pub(crate) fn bif(regs: &mut Registers, inst: Value, bif: Bif, on_failure: OnFailure) {
    let live = bif.collects_garbage().then(|| regs.live());
    let failure = on_failure.label(regs, inst);
    let arguments = typed_arguments(regs, inst);
    call_bif(regs, inst, bif.mfa(), arguments, failure, live);
}

/// The JIT fuses a product with a sum that goes to the same register, and then skips adding `0`, which would have made
/// `-0.0` into `0.0`. Such a sum gets a register of its own.
fn may_add_zero_to_product(function: &Function, inst: Value) -> bool {
    let is_at_risk = |product: usize| {
        function.args(inst)[product].var().is_some_and(|value| function[value].op == Op::Bif(Bif::Multiply))
            && function.hint(inst, product).may_be(Kinds::FLOAT)
            && !function.hint(inst, 1 - product).meet(&Type::between(0, 0)).is_none()
    };
    function[inst].op == Op::Bif(Bif::Add) && (is_at_risk(0) || is_at_risk(1))
}

fn call_bif(regs: &mut Registers, inst: Value, mfa: Mfa, arguments: Args, failure: Arg, live: Option<Arg>) {
    let opcode = match (live, mfa.arity) {
        (None, arity) => [Opcode::Bif0, Opcode::Bif1, Opcode::Bif2, Opcode::Bif3][arity as usize],
        (Some(_), arity) => [Opcode::GcBif1, Opcode::GcBif2, Opcode::GcBif3][arity as usize - 1],
    };
    let mut operands: Args = (mfa.arity > 0).then_some(failure).into_iter().chain(live).collect();
    operands.push(Arg::Import(mfa));
    operands.extend(arguments);
    operands.push(regs.define(inst, may_add_zero_to_product(regs.function, inst)));
    regs.code.push(opcode, operands);
}

fn record_id(regs: &mut Registers, id: RecordId) -> Arg {
    match id {
        RecordId::Local(name) => Arg::Atom(name),
        RecordId::Anonymous => Arg::Atom(Atom::UNDERSCORE),
        RecordId::External(module, name) => regs.code.constant(&Term::tuple([module.into(), name.into()])),
    }
}

/// Looks up keys in a map, or fields in a native record.
pub(crate) fn look_up(regs: &mut Registers, inst: Value, on_failure: OnFailure) {
    let (args, is_map) = (regs.function.args(inst), regs.function[inst].op == Op::MapElements);
    let container = if is_map { regs.shaped(args[0], Shape::Map) } else { regs.in_register(args[0]) };
    let keys = regs.sources(&args[1..]);
    if is_map && !regs.function.results(inst).any(|result| regs.lifetimes.survives(result)) {
        let failure = on_failure.label(regs, inst);
        return regs.code.push_list(Opcode::HasMapFields, [failure, container], keys);
    }
    let mut before = regs.state.clone();
    let mut pairs = Args::new();
    for (key, result) in keys.into_iter().zip(regs.function.results(inst)) {
        let destination = regs.define(result, true);
        if let Arg::Register(register) = destination {
            // On failure some of the destinations may have been written, and none is to be shared.
            let content = before.content(register);
            *content = if *content == Content::Undefined { Content::Undefined } else { Content::Junk };
            if let (Register::X(index), false) = (register, regs.lifetimes.survives(result)) {
                *regs.state.content(register) = Content::Junk;
                regs.scratch.push(index);
            }
        }
        pairs.extend([key, destination]);
    }
    let after = std::mem::replace(&mut regs.state, before);
    let failure = on_failure.label(regs, inst);
    regs.state = after;
    regs.code.push_list(
        if is_map { Opcode::GetMapElements } else { Opcode::GetRecordElements },
        [failure, container],
        pairs,
    );
}
