//! Which blocks have a stack frame, and which slot each value has in it.
//!
//! A frame is made in the first block that needs one, unless paths with and without it would then meet; in that
//! case it is made where they part. So every frame covers exactly the blocks that its first block dominates.
//!
//! Slots are numbered from the far end of the frame, which is the end that `trim` keeps. The first are for the tags
//! of `try` and `catch`, and long-lived values come next.

use smallvec::SmallVec;
use ssa::graph::Dominators;
use ssa::ir::{Block, Function, Op, Table, Value};
use ssa::liveness::Liveness;

use crate::lifetimes::Lifetimes;

const MAX_SLOTS: usize = 1024;

#[derive(Clone, Copy, Default)]
struct BlockPlan {
    needs_frame: bool,
    /// The outermost block that a path leaving the blocks it dominates must have come through, by position.
    escapes_to: u32,
    /// How many slots are handed out in it or after it.
    slots_ahead: u16,
}

#[derive(Clone, Copy, Default)]
struct ValuePlan {
    /// The frame that it needs a slot in, by the position of its first block plus one.
    frame: u32,
    slot: Option<u16>,
    /// The result of a call, whose slot is free only once the arguments of the next call have been read.
    waits: bool,
    /// Of a call: how many slots are handed out after it.
    slots_ahead: u16,
    /// The position of the last block that needs it on the stack.
    reach: u32,
}

#[derive(Default)]
pub(crate) struct Frames {
    dominators: Dominators,
    blocks: Table<Block, BlockPlan>,
    values: Table<Value, ValuePlan>,
    current: u32,
}

impl Frames {
    /// Starts on a function, unless none of its blocks needs a frame.
    pub fn reset(&mut self, function: &Function) -> Option<&mut Self> {
        let needs_frame = |block| {
            function.code(block).iter().any(|&i| function[i].op.is_call() || matches!(function[i].op, Op::Try { .. }))
        };
        let last = function.order.iter().rposition(|&block| needs_frame(block))?;
        let Frames { dominators, blocks, values, current } = self;
        dominators.reset(function);
        values.reset(function.insts.len(), ValuePlan::default());
        *current = 0;
        blocks.reset(function.blocks.len(), BlockPlan { escapes_to: u32::MAX, ..BlockPlan::default() });
        for (position, &block) in function.order.iter().enumerate().rev() {
            let meetings = function.targets(block).iter().map(|&target| dominators.position(dominators.parent(target)));
            let plan = &mut blocks[block];
            plan.escapes_to = meetings.fold(plan.escapes_to, u32::min);
            plan.needs_frame |= position <= last && needs_frame(block);
            let (plan, parent) = (*plan, &mut blocks[dominators.parent(block)]);
            parent.escapes_to = parent.escapes_to.min(plan.escapes_to);
            parent.needs_frame |= plan.needs_frame && plan.escapes_to < position as u32;
        }
        Some(self)
    }

    pub fn needs_frame(&self, block: Block) -> bool {
        self.blocks[block].needs_frame
    }

    /// Whether no path from `block` meets one that avoids it.
    pub fn is_closed(&self, block: Block) -> bool {
        self.blocks[block].escapes_to >= self.dominators.position(block)
    }

    /// The value's slot in the frame planned last.
    #[inline]
    pub fn slot(&self, value: Value) -> Option<usize> {
        let plan = &self.values[value];
        plan.slot.filter(|_| plan.frame == self.current).map(usize::from)
    }

    /// Whether the value may be put in its slot as soon as it is made.
    pub fn is_stored_at_once(&self, value: Value) -> bool {
        !self.values[value].waits
    }

    /// How many slots the values made after a call will use.
    pub fn slots_after(&self, call: Value) -> usize {
        self.values[call].slots_ahead.into()
    }

    /// Gives slots to the values of the frame that starts in `first`, and returns its size if the VM allows that.
    pub fn plan(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        lifetimes: &mut Lifetimes,
        first: Block,
    ) -> Option<usize> {
        let position = self.dominators.position(first);
        let blocks = &function.order[position as usize..][..self.dominators.size(first) as usize];
        self.current = position + 1;
        let mut tags = 0;
        for (reach, &block) in (0..).zip(blocks) {
            for &value in liveness.across_calls(block) {
                self.values[value] = ValuePlan { frame: self.current, reach, ..ValuePlan::default() };
            }
            if let Op::Try { depth, .. } = function[function.exit(block)].op {
                tags = tags.max(depth as usize + 1);
            }
        }
        if tags == 0 && blocks.iter().all(|&block| liveness.across_calls(block).is_empty()) {
            return Some(0);
        }
        let mut slots = Slots { holders: SmallVec::new(), tags, size: tags };
        for &block in blocks {
            lifetimes.enter(function, liveness, block);
            self.plan_block(function, liveness.at_start(block), lifetimes, block, &mut slots);
            if slots.size > MAX_SLOTS {
                return None;
            }
        }
        for &block in blocks.iter().rev() {
            let following = function.targets(block).iter().map(|&target| self.blocks[target].slots_ahead);
            let mut ahead = following
                .fold(if let Op::Try { .. } = function[function.exit(block)].op { tags as u16 } else { 0 }, u16::max);
            let end = |this: &Self, value| this.slot(value).map_or(0, |slot| slot as u16 + 1);
            for &inst in function.code(block).iter().rev() {
                ahead = function.defines(inst).map(|value| end(self, value)).fold(ahead, u16::max);
                self.values[inst].slots_ahead = ahead;
            }
            self.blocks[block].slots_ahead =
                function.params(block).iter().map(|&param| end(self, param)).fold(ahead, u16::max);
        }
        Some(slots.size)
    }

    fn plan_block(
        &mut self,
        function: &Function,
        live: &[Value],
        lifetimes: &mut Lifetimes,
        block: Block,
        slots: &mut Slots,
    ) {
        slots.holders.clear();
        let mut arriving: SmallVec<[Value; 8]> = SmallVec::new();
        for &value in
            live.iter().chain(function.params(block)).filter(|&&value| self.values[value].frame == self.current)
        {
            match self.slot(value) {
                Some(slot) => slots.hold(slot, value),
                None => arriving.push(value),
            }
        }
        arriving.sort_by_key(|&value| std::cmp::Reverse((self.values[value].reach, lifetimes.last_use(value))));
        for value in arriving {
            self.values[value].slot = Some(slots.take(value, |_| true));
        }
        let code = function.code(block);
        let last_call = code.iter().rposition(|&inst| matches!(function[inst].op, Op::Call(_)));
        let mut waiting = None;
        for (index, &inst) in code.iter().enumerate() {
            lifetimes.now += 1;
            let op = function[inst].op;
            if let Some(result) = waiting.take_if(|_| op.is_call()) {
                self.values[result].slot = Some(slots.take(result, |holder| lifetimes.survives(holder)));
            }
            for value in function.defines(inst) {
                if self.values[value].frame != self.current || slots.size > MAX_SLOTS {
                    continue;
                }
                if matches!(op, Op::Call(_)) && Some(index) < last_call {
                    (waiting, self.values[value].waits) = (Some(value), true);
                    continue;
                }
                // An instruction with several results may write one before it has read its arguments.
                let several = function[inst].results > 0;
                let is_held = |holder| if several { lifetimes.is_needed(holder) } else { lifetimes.survives(holder) };
                self.values[value].slot = Some(slots.take(value, is_held));
            }
        }
    }
}

struct Slots {
    /// The latest value in each slot after those of the tags.
    holders: SmallVec<[Option<Value>; 16]>,
    tags: usize,
    size: usize,
}

impl Slots {
    fn hold(&mut self, slot: usize, value: Value) {
        let index = slot - self.tags;
        while self.holders.len() <= index {
            self.holders.push(None);
        }
        self.holders[index] = Some(value);
        self.size = self.size.max(slot + 1);
    }

    fn take(&mut self, value: Value, is_held: impl Fn(Value) -> bool) -> u16 {
        let free = self.holders.iter().take(MAX_SLOTS).position(|holder| !holder.is_some_and(&is_held));
        let slot = self.tags + free.unwrap_or(self.holders.len().min(MAX_SLOTS));
        self.hold(slot, value);
        slot as u16
    }
}
