//! Moves that must happen as if at once.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use smallvec::SmallVec;

use crate::chunks::Code;
use crate::pairs;

/// A destination and its source.
pub(crate) type Move = (Register, Arg);
pub(crate) type Moves = SmallVec<[Move; 8]>;

pub(crate) fn is_idle(&(to, from): &Move) -> bool {
    reads(from, to)
}

#[inline]
fn reads(source: Arg, register: Register) -> bool {
    matches!(source, Arg::Register(read) if read == register)
}

/// Writes the moves, none of them idle, so that no source is overwritten before it is read. With a `spare` register,
/// neighbours change places through that, since the JIT would [swap them at once](pairs).
pub(crate) fn write(code: &mut Code, moves: &mut Moves, spare: Option<Register>) {
    while let Some(&(first, from)) = moves.first() {
        let (before, mut index) = (moves.len(), 0);
        while let Some(&(to, from)) = moves.get(index) {
            if moves.iter().any(|&(_, other)| reads(other, to)) {
                index += 1;
            } else {
                code.push(Opcode::Move, [from, Arg::Register(to)]);
                moves.remove(index);
            }
        }
        if moves.len() == before {
            // Only cycles are left.
            let to = Arg::Register(first);
            let saved = spare.map(Arg::Register).filter(|_| pairs::are_neighbours(from, to));
            match saved {
                Some(saved) => code.push(Opcode::Move, [to, saved]),
                None => code.push(Opcode::Swap, [moves.remove(0).1, to]),
            }
            moves
                .iter_mut()
                .filter(|(_, source)| *source == to)
                .for_each(|(_, source)| *source = saved.unwrap_or(from));
            moves.retain(|step| !is_idle(step));
        }
    }
}
