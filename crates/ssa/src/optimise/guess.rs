//! A first guess at what a function returns, for the calls that it makes back to itself.
//!
//! Any guess is sound, since a wrong one is corrected. One that is too narrow or wholly wrong costs another round, and
//! one that is too wide costs precision.

use lower::tree::Callee;

use super::signatures;
use super::structures::Structures;
use crate::ir::{Block, Function, Op, Operand};
use crate::types::{Kinds, Type};

/// What is returned without a local call and, if anything is, the list cells that are built around such a call.
pub(super) fn result(function: &Function, params: &[Type], structures: &mut Structures) -> Type {
    if !function.code.iter().any(|&inst| function[inst].op.local_callee().is_some()) {
        return Type::NONE;
    }
    let (mut direct, mut builds_list) = (Type::NONE, false);
    let mut reached_directly = function.per_block(false);
    reached_directly[Block::ENTRY] = true;
    for &block in &function.order {
        let is_direct = reached_directly[block]
            && function.code(block).iter().all(|&inst| function[inst].op.local_callee().is_none());
        function.targets(block).iter().for_each(|&target| reached_directly[target] |= is_direct);
        let exit = function.exit(block);
        match (function[exit].op, function.args(exit)) {
            (Op::Return, &[value]) if is_direct => direct = direct.join(&shape(function, value, params)),
            (Op::Return, &[value]) => builds_list |= matches!(function.definition(value), Some((_, Op::Cons))),
            (Op::TailCall(Callee::Remote(mfa)), _) if is_direct => direct = direct.join(&signatures::remote(mfa)),
            (Op::TailCall(_), _) if is_direct => return Type::ANY,
            _ => {}
        }
    }
    match direct.kinds {
        Kinds::NIL if builds_list => direct.join(&structures.list(Type::ANY)),
        _ if builds_list && !direct.is_none() => direct.join(&Type::of(Kinds::CONS)),
        _ => direct,
    }
}

fn shape(function: &Function, operand: Operand, params: &[Type]) -> Type {
    match function.parameter_position(operand) {
        Some(position) => params[position],
        // Any guess at a tuple or a list would lack its structure.
        None if matches!(operand, Operand::Var(_) | Operand::Literal(_)) => Type::NONE,
        None => function.type_of_constant(operand),
    }
}
