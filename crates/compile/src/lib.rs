//! The Erlang compiler, after OTP's `compile` module.
//!
//! [`file()`], [`forms`] and [`string`] give a module's name, its BEAM file and its warnings, or its errors. They write
//! nothing and start no process. A [`Compiler`] does the same in an [`Environment`] of the caller's choice, shares
//! headers between modules, and compiles many files in parallel.
//!
//! ```
//! use compile::{CompileOption, Options};
//!
//! let source = "-module(double). -export([of_/1]). of_(X) -> 2 * X.";
//! let compiled = compile::string(source, &Options::from_iter([CompileOption::DebugInfo]))?;
//! assert_eq!(compiled.module.as_str(), "double");
//! assert!(beam_lib::Beam::from_bytes(compiled.bytes)?.abstract_code()?.is_some());
//!
//! let failure = compile::string("-module(m). -export([f/0]). f() -> X.", &Options::default()).unwrap_err();
//! assert_eq!(failure.errors[0].message, "variable 'X' is unbound");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod batch;
mod behaviours;
mod builder;
mod chunks;
mod compiler;
mod crypt_file;
mod docs;
mod environment;
mod errors;
mod explain;
#[doc(hidden)]
pub mod hosted;
mod input;
mod listings;
mod makedep;
mod options;
mod outcome;
mod passes;
mod read;
mod report;
mod save;
mod times;
mod transform;
mod unit;

use std::path::Path;

pub use builder::{Added, ModuleBuilder};
pub use compiler::{Compiler, Parsed};
pub use diagnostic::{self, Location, Problem, Severity};
pub use environment::{Environment, InMemory, Transformed};
pub use epp::Files;
pub use erl_parse;
pub use erl_parse::ast::{self, Expr, Form};
pub use options::{CompileOption, Options, Stage};
pub use outcome::{Compiled, Failure, Inputs, Outcome, Output, describe_io_error};
pub use read::parse_term;
pub use report::{report, saved_sources};
pub use save::Saver;
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use {beam_lib, consult, epp, erl_lint, erl_pp, erl_scan};

/// Compiles a `.erl`, `.S` or `.abstr` file, like `compile:file/2`. [`Compiled::save`] writes the result.
///
/// Headers come from the file system. OTP's own headers and behaviours, and parse transforms, need a [`Compiler`] with
/// the environment of the `otp` crate.
pub fn file(path: impl AsRef<Path>, options: &Options) -> Outcome {
    Compiler::new(&epp::Disk::default()).file(path, options)
}

/// Compiles a module's forms, like `compile:forms/2`.
///
/// ```
/// use diagnostic::Location;
/// use erl_parse::ast::{Attribute, BinaryOp, Clause, Expr, ExprKind, Form, Function};
/// use term::{FunctionName, atom};
///
/// // test(K) -> K + 1.
/// let at = Location::at_line(1);
/// let k = Expr::new(at, ExprKind::Var(atom!("K")));
/// let one = Expr::new(at, ExprKind::Integer(1));
/// let sum = Expr::new(at, ExprKind::BinaryOp(BinaryOp::Add, k.clone().into(), one.into()));
/// let name = FunctionName::new(atom!("test"), 1);
/// let clause = Clause { at, patterns: vec![k], guards: vec![], body: vec![sum] };
/// let forms = vec![
///     Form::Attribute(at, Attribute::Module(atom!("built"))),
///     Form::Attribute(at, Attribute::Export(vec![name])),
///     Form::Function(Function { at, name, clauses: vec![clause] }),
/// ];
///
/// let compiled = compile::forms(forms, &compile::Options::default())?;
/// assert!(beam_lib::Beam::from_bytes(compiled.bytes)?.exports()?.contains(&name));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn forms(forms: Vec<Form>, options: &Options) -> Outcome {
    Compiler::new(&InMemory::default()).forms(forms, options)
}

/// Compiles a module's source text. It may use macros, but finds no headers; [`InMemory`] can supply those.
pub fn string(source: &str, options: &Options) -> Outcome {
    Compiler::new(&InMemory::default()).string(source, options)
}
