//! Lowers a linted module to the core tree. Internal to ecc: this API may change in any release.
//!
//! | Pass | Does |
//! |---|---|
//! | `coverage` | Adds the counters of `line_coverage` to the syntax tree |
//! | `translate` | Records become tuple operations, funs and comprehensions functions, and variables numbers |
//! | `simplify` | Folds constants, and gives the warnings that erlc gives while it optimises |
//! | `closures` | Makes arguments of what each fun still captures |
//!
//! Needs: forms that `erl_lint` accepts.
//! Promises: a tree in which each variable is bound once, before its uses.

mod closures;
mod construction;
mod coverage;
pub mod declarations;
mod expand;
pub mod fold;
mod names;
mod nodes;
pub mod ops;
mod options;
mod print;
pub mod records;
mod simplify;
#[cfg(test)]
mod tests;
mod translate;
pub mod tree;

use diagnostic::Problem;
use erl_parse::ast::Form;
use term::Atom;

pub use crate::expand::expand;
pub use crate::nodes::Arena;
pub use crate::options::{Options, function_names};
use crate::tree::Module;

/// Lowers `forms`, which come from `file` until a `-file` attribute says otherwise, and adds to `warnings`.
/// The result does not refer to them.
pub fn module<'a>(
    forms: &[Form],
    file: &str,
    options: &'a Options,
    arena: &'a Arena,
    warnings: &mut Vec<Problem>,
) -> Result<Module<'a>, Vec<Problem>> {
    let mut module = translate::module(forms, Atom::new(file), options, arena)?;
    warnings.extend(simplify::module(&mut module, options, arena));
    let errors = closures::module(&mut module);
    if errors.is_empty() { Ok(module) } else { Err(errors) }
}
