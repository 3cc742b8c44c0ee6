//! Erlang's errors and warnings, in the words, places and order of OTP's `erl_lint`.
//!
//! ```
//! use diagnostic::Location;
//! use erl_parse::ast::{Attribute, Form};
//! use term::{FunctionName, atom};
//!
//! let forms = [
//!     Form::Attribute(Location::new(1, 2), Attribute::Module(atom!("m"))),
//!     Form::Attribute(Location::new(2, 2), Attribute::Export(vec![FunctionName::new(atom!("f"), 0)])),
//! ];
//! let options = erl_lint::Options::new("m.erl");
//! let problems = erl_lint::module(&forms, &options, &options.release);
//! assert_eq!(problems[0].to_string(), "m.erl:2:2: function f/0 undefined");
//! ```

#[macro_use]
mod descriptor;
#[macro_use]
mod report;

mod attributes;
mod behaviours;
mod code;
mod context;
mod docs;
mod facts;
mod format;
mod functions;
mod linter;
mod notices;
mod options;
mod records;
mod scope;
mod suggest;
mod support;
mod types;
mod variables;

pub use behaviours::{Behaviours, Callbacks};
pub use diagnostic::{self, Location, Problem, Severity};
pub use erl_parse;
pub use erl_parse::ast::{self, Expr, Form};
pub use options::Options;
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};

/// Checks a module as `erl_lint:module/3` does, and gives its errors and then its warnings in erlc's order,
/// with those of earlier stages that travel among the forms.
///
/// Reads no files: `behaviours` supplies the callbacks of other modules.
pub fn module(forms: &[Form], options: &Options, behaviours: &dyn Behaviours) -> Vec<Problem> {
    linter::Linter::new(forms, options).check(forms, behaviours)
}

/// The warnings that erlc gives while it optimises: clauses that cannot match, expressions that will fail, values
/// that are never used, and repeated map keys. The module must be free of errors.
///
/// Where it is unclear whether erlc would warn, there is no warning.
pub fn opportunistic(forms: &[Form], options: &Options) -> Vec<Problem> {
    let terms = erl_parse::directives(forms).map(|directive| directive.option).chain(&options.terms);
    let (lowering, mut warnings) = (lower::Options::read(options.release, terms), Vec::new());
    _ = lower::module(forms, &options.file, &lowering, &lower::Arena::default(), &mut warnings);
    warnings.sort_by_cached_key(|it| (it.file.clone(), it.location.map(|at| at.position()), it.message.clone()));
    warnings
}
