//! Turns optimised SSA into BEAM instructions. Internal to ecc: this API may change in any release.
//!
//! One walk over a function's blocks chooses registers and writes instructions. A value keeps the X register that
//! it is made in, or gets a slot in the stack frame if it must outlive a call; so paths that meet agree on where
//! everything is, and only calls and jumps with arguments need moves.
//!
//! Needs: blocks laid out by `ssa`, with match contexts resolved.
//! Promises: code that OTP's validator accepts.
//! Cost: linear in the instructions, times the registers in use.

mod binaries;
mod calls;
mod check;
mod chunks;
mod control;
mod data;
mod emitter;
mod floats;
mod frames;
mod lifetimes;
mod promises;
mod registers;

use beam_lib::code::{self, NativeRecord};
use lower::ops::Line;
use lower::tree;
use term::{FunctionName, Release};

/// A function needs more registers than the VM has.
#[derive(Clone, Copy, Debug)]
pub struct TooManyRegisters {
    pub function: FunctionName,
    pub line: Line,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub release: Release,
    pub passes: ssa::Options,
    /// Add the annotations that OTP's validator needs in a listing.
    pub annotate: bool,
}

/// Generates the code of every function in use.
pub fn module(
    core: &tree::Module,
    module: &ssa::Module,
    options: Options,
) -> Result<code::Module, Vec<TooManyRegisters>> {
    let (mut functions, mut errors) = (Vec::with_capacity(module.functions.len()), Vec::new());
    let mut buffers = chunks::Code::default();
    for (source, function) in core.functions.iter().zip(&module.functions) {
        let Some(function) = function else { continue };
        match ssa::in_function(function.name, || emitter::function(core, source, function, options, &mut buffers)) {
            Some(code) => functions.push(code),
            None => errors.push(TooManyRegisters { function: function.name, line: function.line }),
        }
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
