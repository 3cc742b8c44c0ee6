//! Which values are still needed at the start of each block.
//!
//! What a handler needs counts as needed throughout the code that it protects, and what the head of a receive loop
//! needs throughout the loop.
//!
//! Cost: one backward visit per instruction (two where there is a loop), plus the sizes of the sets.

use crate::ir::{Block, Function, Op, Span, Table, Value};

#[derive(Default)]
pub struct Liveness {
    /// For each block, the values live at its start (its parameters aside), and those live across a call in it.
    blocks: Table<Block, (Span, Span)>,
    pool: Vec<Value>,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// For a live value, how many calls had been passed (from 1) when it was found to be live.
    since: Table<Value, u32>,
    live: Vec<Value>,
    crossing: Vec<Value>,
}

impl Liveness {
    pub fn new(function: &Function) -> Self {
        Self::observing(function, |_, _, _| {})
    }

    /// Becomes that of another function, in the same memory.
    pub fn reset(&mut self, function: &Function) {
        self.find(function, |inst| function.reads(inst), |_, _, _| {});
    }

    /// Tells `observe` of each instruction and each variable that it reads, and whether that is needed afterwards
    /// or is read again by the same instruction.
    pub(crate) fn observing(function: &Function, observe: impl FnMut(Value, Value, bool)) -> Self {
        Self::of_reads(function, |inst| function.reads(inst), observe)
    }

    /// Counts only `reads` as the uses of values.
    pub(crate) fn of_reads<I: Iterator<Item = Value>>(
        function: &Function,
        reads: impl Fn(Value) -> I,
        observe: impl FnMut(Value, Value, bool),
    ) -> Self {
        let mut liveness = Liveness::default();
        liveness.find(function, reads, observe);
        liveness
    }

    fn find<I: Iterator<Item = Value>>(
        &mut self,
        function: &Function,
        reads: impl Fn(Value) -> I,
        observe: impl FnMut(Value, Value, bool),
    ) {
        // Loops do not nest and define nothing that their head needs, so one sweep finds all that is live at a head.
        let has_loop = function.order.iter().any(|&block| matches!(function[function.exit(block)].op, Op::Loop));
        let mut heads = has_loop.then(Liveness::default);
        heads.iter_mut().for_each(|heads| heads.sweep(function, &reads, None, |_, _, _| {}));
        self.sweep(function, &reads, heads.as_ref(), observe);
    }

    fn sweep<I: Iterator<Item = Value>>(
        &mut self,
        function: &Function,
        reads: impl Fn(Value) -> I,
        heads: Option<&Liveness>,
        mut observe: impl FnMut(Value, Value, bool),
    ) {
        const DEAD: u32 = 0;
        let Scratch { mut since, mut live, mut crossing } = std::mem::take(&mut self.scratch);
        self.blocks.reset(function.blocks.len(), Default::default());
        self.pool.clear();
        self.pool.reserve(function.insts.len() * 2);
        since.reset(function.insts.len(), DEAD);
        for &block in function.order.iter().rev() {
            let (code, targets) = (function.code(block), function.targets(block));
            let exit = &function[code[code.len() - 1]].op;
            let mut calls = 1;
            let mut need = |values: &[Value]| {
                for &value in values {
                    if std::mem::replace(&mut since[value], calls) == DEAD {
                        live.push(value);
                    }
                }
            };
            targets.iter().for_each(|&next| need(self.at_start(next)));
            if let Some(handler) = function[block].handler {
                need(self.at_start(handler));
            }
            if let Some(heads) = heads
                && let Some(head) = exit.loop_head()
            {
                need(heads.at_start(head));
            }
            if let Op::Try { .. } = exit {
                crossing.extend_from_slice(self.at_start(targets[1]));
            }
            let mut define = |since: &mut Table<Value, u32>, value: Value, calls: u32| {
                let found = std::mem::replace(&mut since[value], DEAD);
                if found != DEAD && found < calls {
                    crossing.push(value);
                }
                found != DEAD
            };
            for &inst in code.iter().rev() {
                define(&mut since, inst, calls);
                function.results(inst).for_each(|value| _ = define(&mut since, value, calls));
                calls += u32::from(function[inst].op.is_call());
                reads(inst).for_each(|value| {
                    observe(inst, value, since[value] != DEAD);
                    if since[value] == DEAD {
                        since[value] = calls;
                        live.push(value);
                    }
                });
            }
            function.params(block).iter().for_each(|&param| _ = define(&mut since, param, calls));
            live.retain(|&value| define(&mut since, value, calls));
            let at_start = self.store(&mut live, targets);
            self.blocks[block].0 = at_start;
            if !crossing.is_empty() {
                self.blocks[block].1 = Span::push(&mut self.pool, crossing.drain(..));
            }
        }
        self.scratch = Scratch { since, live, crossing };
    }

    /// Takes a set, which shares the storage of a successor's if it starts that one, as large sets mostly do.
    fn store(&mut self, set: &mut Vec<Value>, successors: &[Block]) -> Span {
        /// A smaller set is copied sooner than it is compared.
        const MIN_SHARED: usize = 12;
        let successor = successors.first().filter(|_| set.len() >= MIN_SHARED);
        let start = successor.map_or(self.pool.len(), |&next| self.blocks[next].0.start as usize);
        let stored = &self.pool[start..];
        let shared = stored.len().min(set.len());
        let span = if shared > 0 && stored[..shared] == set[..shared] {
            self.pool.extend_from_slice(&set[shared..]);
            Span { start: start as u32, len: set.len() as u32 }
        } else {
            Span::push(&mut self.pool, set.iter().copied())
        };
        set.clear();
        span
    }

    #[inline]
    pub fn at_start(&self, block: Block) -> &[Value] {
        &self.pool[self.blocks[block].0.range()]
    }

    /// The values that must be on the stack, since they outlive a call in this block or the `try` that ends it.
    #[inline]
    pub fn across_calls(&self, block: Block) -> &[Value] {
        &self.pool[self.blocks[block].1.range()]
    }
}
