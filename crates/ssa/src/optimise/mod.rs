//! The optimiser: one walk over a function that infers types and, with them, folds constants, removes tests whose
//! outcome is known, sends edges past such tests, and reuses values that are already there. [`program`] carries the
//! types across local calls, and has a function walked again when what it assumed proves too narrow.
//!
//! Needs: blocks after their predecessors.
//! Promises: the same results, side effects and exceptions; `None` for the functions that nothing reaches.
//! Leaves behind: unused values and empty blocks, for `prune`.
//! Cost: one visit per instruction and round, with a bounded number of rounds a function.

mod arithmetic;
mod branches;
mod describe;
mod facts;
mod guess;
mod program;
mod signatures;
mod structures;
mod values;
mod walk;

pub(crate) use program::module;
