//! Keeps a comprehension from building a result that nobody reads.
//!
//! `Debug andalso [log(X) || X <- List], ok` then runs in constant space, as it does with erlc.
//!
//! Needs: no unused values.
//! Leaves behind: unused values for `prune`, and calls for `last_calls`.
//! Cost: one visit per instruction of the functions that have comprehensions.

use lower::tree::{self, Callee, FunctionId};

use crate::ir::{CallResult, Function, Op, Operand};
use crate::types::{Kinds, Type};

/// Returns the comprehensions that now only ever return `[]`.
pub(crate) fn module(module: &tree::Module, bodies: &mut [Option<Function>]) -> Vec<FunctionId> {
    let is_comprehension = |id: FunctionId| module.functions[id.index()].is_comprehension();
    // The comprehensions whose result is read, and for each those whose results go into its own.
    let (mut pending, mut parts) = (Vec::new(), vec![Vec::new(); bodies.len()]);
    for (index, function) in bodies.iter().enumerate().filter_map(|(index, body)| Some((index, body.as_ref()?))) {
        if !function.code.iter().any(|&inst| function[inst].op.local_callee().is_some_and(is_comprehension)) {
            continue;
        }
        let (returns_part, mut is_read) = (is_comprehension(FunctionId::new(index)), function.per_value(false));
        let backwards = function.order.iter().rev().flat_map(|&block| function.code(block).iter().rev().enumerate());
        for (from_end, &inst) in backwards {
            let op = function[inst].op;
            if let Some(callee) = op.local_callee().filter(|&callee| is_comprehension(callee)) {
                if is_read[inst] || op == Op::TailCall(Callee::Local(callee)) && !returns_part {
                    pending.push(callee);
                } else if returns_part {
                    parts[index].push(callee);
                }
            }
            // A block's exit decides where control goes, even if nothing reads its value.
            let stays = from_end == 0 || is_read[inst] || !function[inst].is_removable();
            if stays && !(op == Op::Return && returns_part) {
                function.reads(inst).for_each(|value| is_read[value] = true);
            }
        }
    }
    let mut is_wanted = vec![false; bodies.len()];
    while let Some(id) = pending.pop() {
        is_wanted[id.index()] = true;
        pending.append(&mut parts[id.index()]);
    }
    let mut discarded: Vec<FunctionId> = (0..bodies.len()).map(FunctionId::new).collect();
    discarded.retain(|&id| is_comprehension(id) && !is_wanted[id.index()] && bodies[id.index()].is_some());
    let is_discarded = |op: Op| op.local_callee().is_some_and(|callee| discarded.binary_search(&callee).is_ok());
    for function in bodies.iter_mut().flatten().filter(|_| !discarded.is_empty()) {
        function.call_results.retain(|result| !is_discarded(function.insts[result.call].op));
    }
    for &id in &discarded {
        let function = bodies[id.index()].as_mut().expect("it has a body");
        for inst in function.instructions().collect::<Vec<_>>() {
            match function[inst].op {
                Op::Return => function.replace(inst, Op::Return, &[Operand::Nil]),
                op @ Op::Call(_) if is_discarded(op) => {
                    function.call_results.push(CallResult { call: inst, ty: Type::of(Kinds::NIL), only: None })
                }
                _ => {}
            }
        }
    }
    discarded
}
