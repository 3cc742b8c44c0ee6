//! Keeps the x86-64 JIT from fusing two copies of neighbouring words into one of 16 bytes.
//!
//! Such words have mostly just been stored one at a time, or are about to be loaded so. A processor passes a word from
//! a store to a load at once, but not by way of a vector register, and cannot serve one load from two pending stores at
//! all. That costs far more than the instruction saved. `data` avoids the instructions that hold such a pair by themselves.
//!
//! The copies change places where that parts them. Between the others goes a `line` that repeats the one in force, for
//! which the loaders make neither code nor an entry.
//!
//! Cost: a bounded look ahead from each instruction.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use ssa::ir::Span;

/// How far ahead a move is looked for that can go between two others.
const WINDOW: usize = 4;

pub(crate) type Instruction<'a> = (Opcode, &'a [Arg]);

#[inline]
pub(crate) fn are_neighbours(a: Arg, b: Arg) -> bool {
    use Register::{X, Y};
    matches!((a, b), (Arg::Register(X(a)), Arg::Register(X(b))) | (Arg::Register(Y(a)), Arg::Register(Y(b))) if a.abs_diff(b) == 1)
}

/// Whether the JIT makes one instruction of these two.
#[inline]
pub(crate) fn fuse(first: Instruction, second: Instruction) -> bool {
    match (first, second) {
        ((Opcode::Move, &[a, to_a]), (Opcode::Move, &[b, to_b])) => are_neighbours(a, b) && are_neighbours(to_a, to_b),
        (
            (Opcode::GetTupleElement, &[tuple, Arg::Unsigned(a), to_a]),
            (Opcode::GetTupleElement, &[same, Arg::Unsigned(b), to_b]),
        ) => tuple == same && a + 1 == b && to_a != tuple && are_neighbours(to_a, to_b),
        _ => false,
    }
}

/// Whether two instructions are moves whose order does not matter.
fn commute(first: Instruction, second: Instruction) -> bool {
    matches!((first, second), ((Opcode::Move, &[a, to_a]), (Opcode::Move, &[b, to_b])) if to_a != b && to_b != a && to_a != to_b)
}

/// Parts the pairs that another order can part. A listing's annotations make no difference to that.
pub(crate) fn reorder(code: &mut [(Opcode, Span)], operands: &[Arg]) {
    for second in 1..code.len() {
        let (first, at) = (second - 1, |index: usize| (code[index].0, &operands[code[index].1.range()]));
        match (code[first].0, code[second].0) {
            (Opcode::Move, Opcode::Move) if fuse(at(first), at(second)) => {
                let can_go_between = |&later: &usize| {
                    !fuse(at(first), at(later)) && (second..later).all(|passed| commute(at(passed), at(later)))
                };
                if let Some(later) = (second + 1..code.len().min(second + WINDOW)).find(can_go_between) {
                    code[second..=later].rotate_right(1);
                } else if first > 0 && commute(at(first - 1), at(first)) && !fuse(at(first - 1), at(second)) {
                    code.swap(first - 1, first);
                }
            }
            // Elements are fused only in ascending order. The read that overwrites the tuple must stay last.
            (Opcode::GetTupleElement, Opcode::GetTupleElement)
                if fuse(at(first), at(second)) && at(second).1[0] != at(second).1[2] =>
            {
                code.swap(first, second)
            }
            // What is said of the tuple for the second read holds before the first.
            (Opcode::GetTupleElement, Opcode::Annotation)
                if second + 1 < code.len() && fuse(at(first), at(second + 1)) =>
            {
                code.swap(first, second)
            }
            _ => {}
        }
    }
}
