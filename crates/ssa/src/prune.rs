//! Removes what is unused and tidies the graph.
//!
//! Values that nothing reads go, edges skip blocks that have become empty, a chain of comparisons of one value
//! becomes a switch, and a block that only one jump leads to joins the block that jumps.
//!
//! Needs: blocks after their predecessors.
//! Promises: the layout of [`Function::lay_out`].
//! Cost: a few visits per instruction.

use lower::ops::Test;
use rustc_hash::FxHashSet;

use crate::ir::{Block, Function, Op, Operand, Span, Table, Value};

/// The memory of the pass, which the next function can use again.
#[derive(Default)]
pub(crate) struct Scratch {
    used: Table<Value, bool>,
    shortcuts: Table<Block, Option<Block>>,
    absorbed: Table<Block, bool>,
    code: Vec<Value>,
}

pub(crate) fn function(function: &mut Function, scratch: &mut Scratch) {
    remove_unused(function, scratch);
    function.lay_out();
    join_blocks(function, scratch);
}

fn remove_unused(function: &mut Function, Scratch { used, shortcuts, .. }: &mut Scratch) {
    used.reset(function.insts.len(), false);
    shortcuts.reset(function.blocks.len(), None);
    for position in (0..function.order.len()).rev() {
        let block = function.order[position];
        drop_unused_arguments(function, block, used);
        for target in function.targets_mut(block) {
            *target = shortcuts[*target].unwrap_or(*target);
        }
        simplify_branch(function, block);
        let (code, exit) = (function[block].code.range(), function.exit(block));
        let mut first_kept = code.end;
        for index in code.clone().rev() {
            let inst = function.code[index];
            if inst == exit || used[inst] || !function[inst].is_removable() {
                function.reads(inst).for_each(|value| used[value] = true);
                first_kept -= 1;
                function.code[first_kept] = inst;
            }
        }
        function[block].code = Span { start: first_kept as u32, len: (code.end - first_kept) as u32 };
        let only_jumps =
            function[block].code.len == 1 && matches!(function[exit].op, Op::Jump) && function.args(exit).is_empty();
        if only_jumps && !function[block].pinned && !function.params(block).iter().any(|&param| used[param]) {
            shortcuts[block] = Some(function.targets(block)[0]);
        }
    }
    // Jumps find their arguments by the old positions, so parameters go last.
    for position in 1..function.order.len() {
        let params = function[function.order[position]].params;
        let len = retain(&mut function.params[params.range()], |_, param| used[param]);
        function.blocks[function.order[position]].params.len = len;
    }
}

/// Moves the items that `keep` accepts to the front, and counts them.
fn retain<T: Copy>(items: &mut [T], keep: impl Fn(usize, T) -> bool) -> u32 {
    let mut kept = 0;
    for index in 0..items.len() {
        if keep(index, items[index]) {
            items[kept] = items[index];
            kept += 1;
        }
    }
    kept as u32
}

fn drop_unused_arguments(function: &mut Function, block: Block, used: &Table<Value, bool>) {
    let exit = function.exit(block);
    if let Op::Jump = function[exit].op {
        let params = &function.params[function[function.targets(block)[0]].params.range()];
        let args = &mut function.args[function.insts[exit].args.range()];
        function.insts[exit].args.len = retain(args, |index, _| used[params[index]]);
    }
}

fn simplify_branch(function: &mut Function, block: Block) {
    let (exit, targets) = (function.exit(block), function[block].targets);
    let Some(&last) = function.targets(block).last() else { return };
    match function[exit].op {
        Op::Test(_) | Op::Switch | Op::SwitchSize | Op::Bif(_)
            if function.targets(block).iter().all(|&target| target == last) =>
        {
            function.replace(exit, Op::Jump, &[]);
            function[block].targets.len = 1;
        }
        Op::Switch | Op::SwitchSize => {
            let (keys, cases) =
                (&mut function.args[function.insts[exit].args.range()][1..], &mut function.targets[targets.range()]);
            let kept = retain(keys, |index, _| cases[index] != last);
            retain(cases, |_, target| target != last);
            cases[kept as usize] = last;
            (function[exit].args.len, function[block].targets.len) = (kept + 1, kept + 1);
        }
        _ => {}
    }
}

fn join_blocks(function: &mut Function, Scratch { absorbed, code, .. }: &mut Scratch) {
    code.clear();
    absorbed.reset(function.blocks.len(), false);
    let (mut order, mut made_switch) = (std::mem::take(&mut function.order), false);
    order.retain(|&block| {
        if absorbed[block] {
            return false;
        }
        let (start, mut last) = (code.len(), block);
        while let Op::Jump = function[function.exit(last)].op
            && let next = function.targets(last)[0]
            && is_continuation(function, block, next)
        {
            code.extend(function.code(last)[..function.code(last).len() - 1].iter().copied());
            (absorbed[next], last) = (true, next);
        }
        made_switch |= gather_switch(function, last, absorbed);
        code.extend(function.code(last).iter().copied());
        (function[block].code, function[block].targets) = (Span::since(start, code), function[last].targets);
        true
    });
    function.order = order;
    function.code.clone_from(code);
    if made_switch {
        function.lay_out();
    }
}

fn is_continuation(function: &Function, block: Block, next: Block) -> bool {
    let data = &function[next];
    data.predecessors == 1 && !data.pinned && data.handler == function[block].handler && data.params.len == 0
}

/// The subject and the constants of an exit that compares one value with atoms, or with integers.
#[inline]
fn cases(function: &Function, block: Block) -> Option<(Operand, &[Operand])> {
    let exit = function.exit(block);
    match (function[exit].op, function.args(exit)) {
        (Op::Test(Test::EXACT_EQUAL) | Op::Switch, [subject, keys @ ..])
            if matches!(keys[0], Operand::Atom(_) | Operand::Integer(_)) =>
        {
            Some((*subject, keys))
        }
        _ => None,
    }
}

/// Takes into the exit of `block` the comparisons of the same value that follow when it fails.
fn gather_switch(function: &mut Function, block: Block, absorbed: &mut Table<Block, bool>) -> bool {
    let Some((subject, &[first, ..])) = cases(function, block) else { return false };
    let next = |&link: &Block| {
        let next = *function.targets(link).last()?;
        let (other, keys) = cases(function, next)?;
        let alike = other == subject && std::mem::discriminant(&keys[0]) == std::mem::discriminant(&first);
        (alike && function.code(next).len() == 1 && is_continuation(function, block, next)).then_some(next)
    };
    if next(&block).is_none() {
        return false;
    }
    let (mut args, mut targets, mut seen) = (vec![subject], Vec::new(), FxHashSet::default());
    for link in std::iter::successors(Some(block), next) {
        absorbed[link] |= link != block;
        targets.pop();
        let keys = &function.args(function.exit(link))[1..];
        for (&key, &target) in keys.iter().zip(function.targets(link)).filter(|(key, _)| seen.insert(**key)) {
            args.push(key);
            targets.push(target);
        }
        targets.extend(function.targets(link).last());
    }
    function.replace(function.exit(block), Op::Switch, &args);
    function[block].targets = Span::push(&mut function.targets, targets);
    true
}
