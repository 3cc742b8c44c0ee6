//! Spares a `throw` the making of a stack trace that nothing can look at.
//!
//! A function that throws to leave a loop early pays for a walk of the stack. Where every way out leads to a handler
//! of this module that takes the thrown term without its trace, `raise` with an empty trace does the same.
//!
//! Needs: the types of thrown terms as hints; [`Function::swallowed`](crate::ir::Function::swallowed).
//! Cost: a bounded search of the callers for each `throw`.

use lower::tree::{self, FunctionId};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Mfa, atom};

use crate::flow::{Functions, Site};
use crate::ir::{Block, Op, Operand};
use crate::known::THROW;
use crate::types::Type;

const MAX_SEARCHED: usize = 64;

pub(crate) fn module(module: &tree::Module, functions: &mut Functions) {
    if functions.bodies.iter().flatten().all(|function| function.swallowed.is_empty()) {
        return;
    }
    let mut throws = functions.find(|op| op == Op::Raise(THROW));
    if throws.is_empty() {
        return;
    }
    let mut handlers = FxHashMap::default();
    for id in functions.ids() {
        let function = functions.get(id);
        for (block, handler) in function.order.iter().filter_map(|&block| Some((block, function[block].handler?))) {
            handlers.extend(function.code(block).iter().map(|&inst| ((id, inst), handler)));
        }
    }
    throws.retain(|&throw| is_swallowed(module, functions, &handlers, throw));
    for (id, inst) in throws {
        let function = functions.get_mut(id);
        let args = [Operand::Atom(Atom::THROW), function.args(inst)[0], Operand::Nil];
        function.replace(inst, Op::Raise(Mfa { function: atom!("raise"), arity: 3, ..THROW }), &args);
    }
}

fn is_swallowed(module: &tree::Module, functions: &Functions, handlers: &FxHashMap<Site, Block>, throw: Site) -> bool {
    let thrown = functions.get(throw.0).hint(throw.1, 0);
    let swallows = |id: FunctionId, handler: Block| {
        let takes = |(block, ty): &(Block, Type)| *block == handler && thrown.within(ty);
        functions.get(id).swallowed.iter().any(takes)
    };
    let (mut pending, mut left) = (vec![throw], FxHashSet::default());
    for _ in 0..MAX_SEARCHED {
        let Some((id, inst)) = pending.pop() else { return true };
        match handlers.get(&(id, inst)) {
            _ if matches!(functions.get(id)[inst].op, Op::Closure(_)) => return false,
            Some(&handler) if swallows(id, handler) => {}
            None if !module.functions[id.index()].is_root() => {
                if left.insert(id) {
                    pending.extend(functions.callers[id.index()].iter().take(MAX_SEARCHED));
                }
            }
            _ => return false,
        }
    }
    false
}
