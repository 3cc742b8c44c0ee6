//! Checks the rules that every pass relies on; debug builds run it after each one.
//!
//! - Each block follows its predecessors, and a jump has an argument for each parameter of its target.
//! - No other exit leads to a block with parameters.
//! - Each value is defined once, on every path to each of its uses.

use crate::graph::Dominators;
use crate::ir::{Function, Op};

pub(crate) fn function(function: &Function, after: &str) {
    let name = format!("after {after} in {}/{}", function.name.name, function.name.arity);
    let dominators = Dominators::new(function);
    let mut homes = function.per_value(None);
    for &block in &function.order {
        let define = |homes: &mut crate::ir::Table<_, Option<_>>, value| {
            assert!(homes[value].replace(block).is_none(), "{name}: {value} is defined twice");
        };
        function.params(block).iter().for_each(|&param| define(&mut homes, param));
        for &inst in function.code(block) {
            for value in function.reads(inst) {
                let defined = homes[value].is_some_and(|home| dominators.dominates(home, block));
                assert!(defined, "{name}: {:?} in {block} reads {value}, which may not be defined", function[inst].op);
            }
            function.defines(inst).for_each(|value| define(&mut homes, value));
        }
        let exit = function.exit(block);
        let passed = if function[exit].op == Op::Jump { function.args(exit).len() } else { 0 };
        for &target in function.targets(block) {
            assert!(dominators.position(target) > dominators.position(block), "{name}: {block} goes back to {target}");
            assert_eq!(passed, function.params(target).len(), "{name}: {block} passes the wrong arguments to {target}");
        }
    }
}
