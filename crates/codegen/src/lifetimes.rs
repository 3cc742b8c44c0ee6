//! How long each value lives within the block being visited.

use ssa::ir::{Block, Function, Op, Table, Value};
use ssa::liveness::Liveness;

/// Times only ever grow, so what an earlier block has left in the table is simply in the past.
#[derive(Default)]
pub(crate) struct Lifetimes {
    last_use: Table<Value, u32>,
    /// The time of the instruction being visited.
    pub now: u32,
    /// The time of the current block's exit.
    pub end: u32,
}

impl Lifetimes {
    pub fn reset(&mut self, function: &Function) {
        self.last_use.reset(function.insts.len(), 0);
        (self.now, self.end) = (0, 0);
    }

    /// Moves to just before the first instruction of `block`.
    pub fn enter(&mut self, function: &Function, liveness: &Liveness, block: Block) {
        self.now = self.end + 2;
        self.end = self.now + function.code(block).len() as u32;
        for (time, &inst) in (self.now + 1..).zip(function.code(block)) {
            function.reads(inst).for_each(|value| self.last_use[value] = time);
        }
        let past_end = self.end + 1;
        let mut keep = |next, until| liveness.at_start(next).iter().for_each(|&value| self.last_use[value] = until);
        if let Some(handler) = function[block].handler {
            // A jump cannot raise, and may give its target's parameters the slots of what only the handler needs.
            keep(handler, past_end - u32::from(matches!(function[function.exit(block)].op, Op::Jump)));
        }
        function.targets(block).iter().for_each(|&target| keep(target, past_end));
    }

    #[inline]
    pub fn last_use(&self, value: Value) -> u32 {
        self.last_use[value]
    }

    /// Whether the current instruction or a later one needs the value.
    #[inline]
    pub fn is_needed(&self, value: Value) -> bool {
        self.last_use[value] >= self.now
    }

    /// Whether something after the current instruction needs the value.
    #[inline]
    pub fn survives(&self, value: Value) -> bool {
        self.last_use[value] > self.now
    }
}
