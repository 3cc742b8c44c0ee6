//! Gives the paths that have made a call their own copy of a short block that leaves the function.
//!
//! In `case debug() of true -> log(); false -> ok end, loop(State)` the two paths would have to agree on a stack frame
//! where they meet. Once they no longer meet, the one without a call needs none.
//!
//! Leaves behind: jumps to the copies, for `prune`.
//! Cost: one visit per block, and a bounded number of copied instructions for each.

use smallvec::SmallVec;

use crate::ir::{Block, Function, Op, Operand, Span, Value};

/// The most instructions and arguments in one copy, and in all the copies of one block.
const MAX_SIZE: usize = 24;
const MAX_COPIED: usize = 96;

/// Tells whether anything has changed.
pub(crate) fn function(function: &mut Function) -> bool {
    if !function.order.iter().any(|&block| function[block].predecessors > 1 && leaves(function, block)) {
        return false;
    }
    // Whether some path to the end of each block has a call, and how many edges without and with one lead to it.
    let (mut has_call, mut edges) = (function.per_block(false), function.per_block([0, 0]));
    for &block in &function.order {
        let needs_frame = |&inst: &Value| function[inst].op.is_call() || matches!(function[inst].op, Op::Try { .. });
        has_call[block] = edges[block][1] > 0 || function.code(block).iter().any(needs_frame);
        function.targets(block).iter().for_each(|&target| edges[target][usize::from(has_call[block])] += 1);
    }
    let is_worth_copying = |function: &Function, block: Block| {
        let [without, with] = edges[block];
        without > 0 && size_of_tail(function, block).is_some_and(|size| size <= MAX_SIZE && size * with <= MAX_COPIED)
    };
    let mut changed = false;
    for position in 0..function.order.len() {
        let block = function.order[position];
        for index in (0..function.targets(block).len()).filter(|_| has_call[block]) {
            if is_worth_copying(function, function.targets(block)[index]) {
                copy_target(function, block, index);
                changed = true;
            }
        }
    }
    if changed {
        function.lay_out();
    }
    changed
}

fn leaves(function: &Function, block: Block) -> bool {
    matches!(function[function.exit(block)].op, Op::Return | Op::TailCall(_)) && !function[block].pinned
}

fn size_of_tail(function: &Function, block: Block) -> Option<usize> {
    let (_, body) = function.code(block).split_last().filter(|(_, body)| body.len() < MAX_SIZE)?;
    let is_plain = |&inst: &Value| {
        let op = function[inst].op;
        function[inst].results == 0
            && !op.is_call()
            && !op.gives_cursor()
            && (function[inst].is_removable() || matches!(op, Op::Bif(_) | Op::Check))
    };
    (leaves(function, block) && body.iter().all(is_plain))
        .then(|| function.code(block).iter().map(|&inst| 1 + function.args(inst).len()).sum())
}

/// Sends the edge at `index` of `block` to a copy of its target, which has the arguments in place of the parameters.
fn copy_target(function: &mut Function, block: Block, index: usize) {
    let (exit, target) = (function.exit(block), function.targets(block)[index]);
    let mut renamed: SmallVec<[(Value, Operand); 8]> =
        function.params(target).iter().copied().zip(function.args(exit).iter().copied()).collect();
    if function[exit].op == Op::Jump {
        function[exit].args.len = 0;
    }
    let (copy, start) = (function.add_block(0, None), function.code.len());
    for position in function[target].code.range() {
        let original = function.code[position];
        let rename =
            |&arg: &Operand| renamed.iter().find(|(old, _)| arg == Operand::Var(*old)).map_or(arg, |(_, new)| *new);
        let args: SmallVec<[Operand; 8]> = function.args(original).iter().map(rename).collect();
        let inst = function.insts.push(function[original]);
        function[inst].args = Span::push(&mut function.args, args);
        function.code.push(inst);
        renamed.push((original, Operand::Var(inst)));
    }
    function[copy].code = Span::since(start, &function.code);
    function.targets_mut(block)[index] = copy;
}
