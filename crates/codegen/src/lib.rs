//! Turns optimised SSA into BEAM instructions. Internal to ecc: this API may change in any release.
//!
//! One walk over a function's blocks chooses registers and writes instructions. A value keeps the X register that
//! it is made in, or gets a slot in the stack frame if it must outlive a call; so paths that meet agree on where
//! everything is, and only calls and jumps with arguments need moves.
//!
//! The parts, each of which uses only those listed before it:
//!
//! | Part | Knows |
//! |---|---|
//! | `fusion`, `pairs`, `chunks` | The instructions written so far, and their final arrangement |
//! | `lifetimes`, `frames`, `conventions` | Ahead of time: how long values live, their slots, and where calls want them |
//! | `state`, `moves`, `hints`, `shapes` | What registers hold; parallel moves; what the JIT and OTP's validator are told |
//! | `registers` | Where each value is now, and so the operand for it. Everything below writes through it |
//! | `edges`, `floats`, `heap` | The state at the start of later blocks; the float registers; what is reserved |
//! | `data`, `construction`, `matching`, `calls`, `branches`, `regions`, `check` | One family of instructions each, and no state |
//! | `emitter` | The walk, and which family an operation belongs to |
//!
//! Needs: blocks laid out by `ssa`, with match contexts resolved.
//! Promises: code that OTP's validator accepts, within `beam_lib::limits`.
//! Cost: linear in the instructions, times the registers in use.

mod branches;
mod calls;
mod check;
mod chunks;
mod construction;
mod conventions;
mod data;
mod edges;
mod emitter;
mod floats;
mod frames;
mod fusion;
mod heap;
mod hints;
mod lifetimes;
mod matching;
mod moves;
mod options;
mod pairs;
mod regions;
mod registers;
mod segments;
mod shapes;
mod state;

use std::num::NonZero;
use std::{panic, thread};

use beam_lib::code::{self, NativeRecord};
use lower::ops::Line;
use lower::tree;
use term::FunctionName;

pub use crate::options::Options;

/// Smaller modules gain less than a thread costs, as the other cores are busy with other files.
const INSTRUCTIONS_PER_THREAD: usize = 50_000;

/// A function needs more registers than the VM has.
#[derive(Clone, Copy, Debug)]
pub struct TooManyRegisters {
    pub function: FunctionName,
    pub line: Line,
}

/// Generates the code of every function in use.
pub fn module(
    core: &tree::Module,
    module: &ssa::Module,
    options: Options,
) -> Result<code::Module, Vec<TooManyRegisters>> {
    let used = core.functions.iter().zip(&module.functions).filter_map(|(source, body)| Some((source, body.as_ref()?)));
    let used: Vec<_> = used.collect();
    let generate = |share: &[(&tree::Function, &ssa::ir::Function)]| -> Vec<_> {
        let mut scratch = emitter::Scratch::default();
        let function = |&(source, function): &(_, &ssa::ir::Function)| {
            ssa::in_function(function.name, || emitter::function(core, source, function, options, &mut scratch))
                .ok_or(TooManyRegisters { function: function.name, line: function.line })
        };
        share.iter().map(function).collect()
    };
    let size: usize = used.iter().map(|(_, function)| function.insts.len()).sum();
    let (mut functions, mut errors) = (Vec::with_capacity(used.len()), Vec::new());
    for generated in in_shares(&used, size / INSTRUCTIONS_PER_THREAD, generate) {
        generated.map_or_else(|error| errors.push(error), |code| functions.push(code));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let exports = core.functions.iter().filter(|function| function.exported).map(|function| function.name).collect();
    let record = |record: &tree::NativeRecord| NativeRecord {
        name: record.name,
        exported: record.exported,
        fields: record.fields.clone(),
    };
    Ok(code::Module { name: core.name, exports, functions, records: core.records.iter().map(record).collect() })
}

/// Runs `work` on up to `wanted` equal shares of `items` at once, and joins the results in order.
fn in_shares<T: Sync, R: Send>(items: &[T], wanted: usize, work: impl Fn(&[T]) -> Vec<R> + Sync) -> Vec<R> {
    if wanted < 2 {
        return work(items);
    }
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(wanted);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads));
        let running: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        running.into_iter().flat_map(|share| share.join().unwrap_or_else(|fault| panic::resume_unwind(fault))).collect()
    })
}
