//! A first guess at what a function returns, for the calls that it makes back to itself.
//!
//! Any guess is sound, since a wrong one is corrected. One that is too narrow costs another round, and one that is too
//! wide costs precision.

use lower::tree::Callee;

use super::signatures;
use crate::ir::{Block, Function, Op, Operand};
use crate::types::{Kinds, Type};

/// What is returned without a local call and, if anything is, the list cells that are built around such a call.
pub(super) fn result(function: &Function, params: &[Type]) -> Type {
    let (mut direct, mut after_call) = (Type::NONE, Type::NONE);
    let mut reached_directly = function.per_block(false);
    reached_directly[Block::ENTRY] = true;
    for &block in &function.order {
        let is_direct = reached_directly[block]
            && function.code(block).iter().all(|&inst| function[inst].op.local_callee().is_none());
        function.targets(block).iter().for_each(|&target| reached_directly[target] |= is_direct);
        let exit = function.exit(block);
        match (function[exit].op, function.args(exit)) {
            (Op::Return, &[value]) if is_direct => direct = direct.join(&shape(function, value, params)),
            (Op::Return, &[value]) if matches!(function.definition(value), Some((_, Op::Cons))) => {
                after_call = Type::of(Kinds::CONS)
            }
            (Op::TailCall(Callee::Remote(mfa)), _) if is_direct => direct = direct.join(&signatures::remote(mfa)),
            (Op::TailCall(_), _) if is_direct => return Type::ANY,
            _ => {}
        }
    }
    if direct.is_none() { direct } else { direct.join(&after_call) }
}

fn shape(function: &Function, operand: Operand, params: &[Type]) -> Type {
    let Some((value, op)) = function.definition(operand) else { return function.type_of_constant(operand) };
    match op {
        Op::Param(Block::ENTRY) => function.parameter_position(operand).map_or(Type::ANY, |index| params[index]),
        Op::Cons => Type::of(Kinds::CONS),
        Op::Tuple => {
            let tag = if let [Operand::Atom(tag), ..] = function.args(value) { Some(*tag) } else { None };
            Type::tuple(function[value].args.len, tag)
        }
        _ => Type::NONE,
    }
}
