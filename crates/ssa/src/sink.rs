//! Moves reads of tuple elements and the building of terms down to just before they are first needed.
//!
//! A clause then pays only for what it uses, and fewer registers are live at once. Nothing moves past a call if
//! that would keep more on the stack, or keep a tuple alive that the call could otherwise let go of; nor past an
//! update of a tuple, which could then not be done in place.
//!
//! Needs: no unused values.
//! Cost: two visits per instruction, plus the distance that each one moves.

use crate::graph::Dominators;
use crate::ir::{Block, Function, Op, Operand, Span, Table, Value};

fn is_movable(op: Op) -> bool {
    matches!(op, Op::Element(_) | Op::Tuple | Op::Cons | Op::Closure(_))
}

fn is_barrier(op: Op) -> bool {
    op.is_call() || matches!(op, Op::UpdateTuple { .. } | Op::Try { .. })
}

#[derive(Clone, Copy, Default)]
struct Uses {
    /// The closest block that dominates every use; for a movable value, finally where it goes.
    home: Option<Block>,
    /// The position in the function of the first use.
    first: u32,
    /// The block and position of the last use that is no read of an element.
    last_whole: Option<(Block, u32)>,
    crosses_barriers: bool,
    /// It is an argument of a movable value that is being placed.
    is_part: bool,
    placed: bool,
}

/// The memory of the pass, which the next function can use again.
#[derive(Default)]
pub(crate) struct Scratch {
    dominators: Dominators,
    /// The most barriers on any path to the start and to the end of each block.
    barriers: Table<Block, (usize, usize)>,
    uses: Table<Value, Uses>,
    /// The values that are on their way to each block, as linked lists.
    arriving: Table<Block, Option<Value>>,
    next_arriving: Table<Value, Option<Value>>,
    waiting: Vec<Value>,
    code: Vec<Value>,
}

pub(crate) fn function(function: &mut Function, scratch: &mut Scratch) {
    if !function.code.iter().any(|&inst| is_movable(function[inst].op)) {
        return;
    }
    choose_homes(function, scratch);
    let Scratch { uses, arriving, next_arriving, waiting, code, .. } = scratch;
    arriving.reset(function.blocks.len(), None);
    next_arriving.reset(function.insts.len(), None);
    code.clear();
    let order = std::mem::take(&mut function.order);
    for &block in &order {
        let start = code.len();
        if arriving[block].is_some() {
            waiting.extend(std::iter::successors(arriving[block], |&value| next_arriving[value]));
            waiting.reverse();
        }
        let exit = function.exit(block);
        // Up to here, the waiting values are known to be free to cross barriers.
        let mut free = 0;
        for &inst in function.code(block) {
            let op = function[inst].op;
            if is_movable(op) {
                match uses[inst].home {
                    Some(home) if home != block => next_arriving[inst] = arriving[home].replace(inst),
                    _ => waiting.push(inst),
                }
                continue;
            }
            if !waiting.is_empty() && (inst == exit || is_barrier(op)) {
                let due = || waiting[if inst == exit { 0 } else { free }..].iter().copied();
                let is_due = |uses: &Uses| !uses.placed && (inst == exit || !uses.crosses_barriers);
                // A part waits for its whole, or all the elements of a long list would be at hand at once.
                for whole in due() {
                    if is_due(&uses[whole]) {
                        function.reads(whole).for_each(|part| uses[part].is_part = true);
                    }
                }
                for value in due() {
                    if is_due(&uses[value]) && !uses[value].is_part {
                        place(function, value, uses, code);
                    }
                }
                free = waiting.len();
            }
            if waiting.is_empty() { code.push(inst) } else { place(function, inst, uses, code) }
        }
        waiting.clear();
        function[block].code = Span::since(start, code);
    }
    function.order = order;
    function.code.clone_from(code);
}

/// Appends an instruction, after those of its arguments that have waited for it.
fn place(function: &Function, inst: Value, uses: &mut Table<Value, Uses>, code: &mut Vec<Value>) {
    if std::mem::replace(&mut uses[inst].placed, true) {
        return;
    }
    // A list is built from its end, so that each head can wait until its cell is due.
    let (args, backwards) = (function.args(inst), matches!(function[inst].op, Op::Cons));
    for index in 0..args.len() {
        match args[if backwards { 1 - index } else { index }] {
            Operand::Var(value) if !uses[value].placed && is_movable(function[value].op) => {
                term::recurse(|| place(function, value, uses, code))
            }
            _ => {}
        }
    }
    code.push(inst);
}

fn choose_homes(function: &Function, Scratch { dominators, barriers, uses, .. }: &mut Scratch) {
    dominators.reset(function);
    barriers.reset(function.blocks.len(), (0, 0));
    for &block in &function.order {
        let end =
            barriers[block].0 + function.code(block).iter().filter(|&&inst| is_barrier(function[inst].op)).count();
        barriers[block].1 = end;
        function.targets(block).iter().for_each(|&target| barriers[target].0 = barriers[target].0.max(end));
    }
    uses.reset(function.insts.len(), Uses::default());
    let mut position = u32::MAX;
    for &block in function.order.iter().rev() {
        let mut passed = barriers[block].1;
        for &inst in function.code(block).iter().rev() {
            let op = function[inst].op;
            (passed, position) = (passed - usize::from(is_barrier(op)), position - 1);
            let (mut home, mut used_at) = (block, position);
            if is_movable(op)
                && let Some(wanted) = uses[inst].home
            {
                used_at = uses[inst].first;
                let crosses = match op {
                    Op::Element(_) => function.reads(inst).all(|tuple| {
                        uses[tuple]
                            .last_whole
                            .is_some_and(|(last, at)| at >= used_at && dominators.dominates(wanted, last))
                    }),
                    _ => function.reads(inst).nth(1).is_none(),
                };
                home = wanted;
                while home != block && (function[home].pinned || !crosses && barriers[home].0 > passed) {
                    home = dominators.parent(home);
                }
                (uses[inst].home, uses[inst].crosses_barriers) = (Some(home), crosses);
                if !crosses {
                    used_at = position;
                }
            }
            for value in function.reads(inst) {
                let uses = &mut uses[value];
                uses.first = if uses.home.is_some() { uses.first.min(used_at) } else { used_at };
                if is_movable(function[value].op) {
                    uses.home = Some(uses.home.map_or(home, |other| dominators.common(other, home)));
                }
                if !matches!(op, Op::Element(_)) && uses.last_whole.is_none() {
                    uses.last_whole = Some((home, used_at));
                }
            }
        }
    }
}
