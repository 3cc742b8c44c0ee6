//! Finds the last use of each register, where its value can be moved instead of shared.
//!
//! That spares reference counting, and lets a binary, tuple or map that has no other owner be changed in place.
//!
//! Needs: only forward jumps, so that one walk from the end is exact.
//! Cost: instructions times registers, in bits. A function for which that is too much is left as it is.

use rustc_hash::FxHashMap;

use crate::code::{Function, Label, NONE, Op, Operand, Registers};

const MOST_BITS: usize = 1 << 28;

pub(super) fn mark_last_uses(function: &mut Function) {
    if function.code.len() * function.registers as usize > MOST_BITS {
        return;
    }
    let mut live = Registers::none_of(function.registers);
    let rescues = function.sites.iter_mut().filter_map(|site| site.rescue.label().copied());
    let labels = function.code.iter().map(|instruction| instruction.otherwise).chain(rescues);
    let mut live_at: FxHashMap<Label, Option<Registers>> = labels.map(|label| (label, None)).collect();

    for (index, (instruction, site)) in function.code.iter_mut().zip(&mut function.sites).enumerate().rev() {
        match instruction.op {
            Op::Jump | Op::Return | Op::TailCall(_) => live.clear(),
            Op::Fail(_) | Op::NoClause | Op::NoField | Op::Rethrow | Op::Receive => live.clear(),
            Op::Split | Op::Segment(_) => (0..2).for_each(|offset| live.remove(instruction.result + offset)),
            _ if instruction.result != NONE => live.remove(instruction.result),
            _ => {}
        }
        // A list is taken only if it matches, so what follows a mismatch may still read it.
        if let (Op::Split, [Operand::Register(list)]) = (&instruction.op, &*instruction.arguments)
            && !live.contains(*list)
        {
            live.insert(*list);
            instruction.arguments[0] = Operand::Last(*list);
        }
        for label in site.rescue.label().map(|label| *label).into_iter().chain([instruction.otherwise]) {
            live_at[&label].iter().for_each(|there| live.extend(there));
        }
        for argument in instruction.arguments.iter_mut().rev() {
            if let Operand::Register(register) = *argument
                && !live.contains(register)
            {
                live.insert(register);
                *argument = Operand::Last(register);
            }
        }
        if let Op::Binary(construction) = &mut instruction.op {
            construction.live = Some(live.clone());
        }
        if let Some(here) = live_at.get_mut(&(index as Label)) {
            *here = Some(live.clone());
        }
    }
}
