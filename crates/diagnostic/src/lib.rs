//! Places in source text, the errors and warnings that ecc reports at them, and three ways to show those.
//!
//! ```
//! use diagnostic::{Format, Location, Problem, Sources};
//!
//! let problem = Problem::error("unbound_var", "variable 'Sum' is unbound").at(Location::new(1, 8)).in_file("m.erl");
//! let mut sources = Sources::new(|_| Some("f() -> Sum.\n".into()));
//! let text = diagnostic::render(&[problem], Format::Rich { colour: false }, &mut sources);
//! assert!(text.starts_with("error[unbound_var]: variable 'Sum' is unbound\n"));
//! assert!(text.contains("1 | f() -> Sum.\n  |        ^^^\n"));
//! ```

mod erlc;
mod fold;
mod json;
mod location;
mod problem;
mod rich;
mod sources;
mod span;
mod words;

pub use location::Location;
pub use problem::{Label, Link, Problem, Reason, Severity};
pub use sources::Sources;
pub use term::{self, Atom, FunctionName, Term};

/// A way to show problems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// erlc's text, which editors and CI parsers know.
    #[default]
    Erlc,
    /// For people: spans, labels, hints and codes, with problems folded into the one that causes them.
    Rich {
        /// Whether to use ANSI colours.
        colour: bool,
    },
    /// For tools: one JSON object a line.
    Json,
}

/// Shows the problems of one module, in the order given.
pub fn render(problems: &[Problem], format: Format, sources: &mut Sources<'_>) -> String {
    match format {
        Format::Erlc => problems.iter().map(|problem| problem.render_erlc(sources)).collect(),
        Format::Json => problems.iter().map(|problem| json::render(problem, sources)).collect(),
        Format::Rich { colour } => {
            fold::fold(problems, sources).iter().map(|cause| rich::render(cause, colour, sources)).collect()
        }
    }
}

/// The problems of one module without those that merely follow from another, as "function undefined" does from a syntax
/// error in that function.
pub fn causes<'a>(problems: &'a [Problem], sources: &mut Sources<'_>) -> Vec<&'a Problem> {
    let folded = fold::fold(problems, sources).into_iter().flat_map(|cause| cause.consequences);
    let folded: rustc_hash::FxHashSet<_> = folded.map(std::ptr::from_ref).collect();
    problems.iter().filter(|problem| !folded.contains(&std::ptr::from_ref(problem))).collect()
}
