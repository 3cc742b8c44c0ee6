//! Moves that must happen as if at once.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use smallvec::SmallVec;

use crate::chunks::Code;

/// Pairs of a destination and its source.
pub(crate) type Moves = SmallVec<[(Register, Arg); 8]>;

pub(crate) fn is_idle(&(to, from): &(Register, Arg)) -> bool {
    from == Arg::Register(to)
}

/// Writes the moves, none of them idle, so that no source is overwritten before it is read.
pub(crate) fn write(code: &mut Code, mut moves: Moves) {
    while let Some(&(first, from)) = moves.first() {
        let (before, mut index) = (moves.len(), 0);
        while let Some(&(to, from)) = moves.get(index) {
            if moves.iter().any(|(_, other)| *other == Arg::Register(to)) {
                index += 1;
            } else {
                code.push(Opcode::Move, [from, Arg::Register(to)]);
                moves.remove(index);
            }
        }
        if moves.len() == before {
            // Only cycles are left.
            let to = Arg::Register(first);
            code.push(Opcode::Swap, [from, to]);
            moves.remove(0);
            moves.iter_mut().filter(|(_, source)| *source == to).for_each(|(_, source)| *source = from);
            moves.retain(|step| !is_idle(step));
        }
    }
}
