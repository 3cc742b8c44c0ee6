//! What each operation demands of the X registers.

use lower::tree::Callee;
use ssa::ir::{Function, Op, Table, Value};

/// The X register in which a call wants its argument at `index`, of `count`.
#[inline]
pub(crate) fn argument_register(op: Op, index: usize, count: usize) -> u16 {
    let leading = match op {
        Op::Call(Callee::Fun) | Op::TailCall(Callee::Fun) => 1,
        Op::Call(Callee::Dynamic) | Op::TailCall(Callee::Dynamic) => 2,
        _ => 0,
    };
    (if index < leading { index + count - leading } else { index - leading }) as u16
}

/// Whether the arguments go in the first X registers.
pub(crate) fn rearranges(op: Op) -> bool {
    op.is_call() || matches!(op, Op::TailCall(_) | Op::Raise(_) | Op::Return | Op::FunctionClause)
}

/// The X register in which each value is next wanted. Making it there saves a move.
pub(crate) fn find_wishes(function: &Function, wishes: &mut Table<Value, Option<u16>>) {
    wishes.reset(function.insts.len(), None);
    for &block in function.order.iter().rev() {
        for &inst in function.code(block).iter().rev() {
            let (op, args) = (function[inst].op, function.args(inst));
            if !matches!(op, Op::Jump) && !rearranges(op) {
                continue;
            }
            for (index, value) in args.iter().enumerate().filter_map(|(index, arg)| Some((index, arg.var()?))) {
                wishes[value] = match op {
                    Op::Jump => wishes[function.params(function.targets(block)[0])[index]].or(wishes[value]),
                    _ => Some(argument_register(op, index, args.len())),
                };
            }
        }
    }
}

/// Whether an instruction may collect garbage by itself.
pub(crate) fn collects_garbage(op: Op) -> bool {
    match op {
        Op::Bif(bif) => bif.collects_garbage(),
        Op::PutMap { .. } | Op::PutRecord(_) | Op::Binary { .. } | Op::Rest | Op::Materialise | Op::GetPosition => true,
        _ => op.gives_cursor() || matches!(op, Op::Check),
    }
}
