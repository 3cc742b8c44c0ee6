//! The Erlang preprocessor, after OTP's `epp`: includes, macros and conditional compilation.
//!
//! [`parse_file`] reads from disk. A [`Preprocessor`] gives one form at a time, and reaches headers through [`Files`],
//! so it can work wholly in memory:
//!
//! ```
//! use std::collections::HashMap;
//! use std::path::{Path, PathBuf};
//!
//! let files = HashMap::from([(PathBuf::from("sizes.hrl"), b"-define(SIZE, 4).".to_vec())]);
//! let source = br#"-include("sizes.hrl"). -size(?SIZE)."#;
//! let (options, headers) = (epp::Options::default(), epp::Headers::default());
//! let parsed = epp::Preprocessor::new(Path::new("m.erl"), source, &options, &files, &headers)?.parse();
//! assert_eq!(parsed.forms[3].to_term().to_string(), "{attribute,{1,25},size,4}");
//! assert_eq!(parsed.report.includes[0].path, Path::new("sizes.hrl"));
//! # Ok::<(), Box<diagnostic::Problem>>(())
//! ```

mod arguments;
mod condition;
mod define;
mod definition;
mod directive;
mod error;
mod expand;
mod features;
mod files;
mod forms;
mod include;
mod input;
mod macros;
mod prepared;
mod preprocessor;
mod report;

use std::path::{Path, PathBuf};

pub use diagnostic::{self, Location, Problem, Severity};
pub use erl_parse;
pub use erl_parse::ast::{self, Expr, Form};
pub use erl_scan;
pub use erl_scan::Encoding;
use erl_scan::Source;
pub use features::{Feature, Features};
pub use files::{Disk, Files};
pub use input::Headers;
pub use preprocessor::Preprocessor;
pub use report::{Include, MacroCall, MissingInclude, Place, Report};
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};

/// How to preprocess a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where to look for headers, after the folder of the file that includes them.
    pub includes: Vec<PathBuf>,
    /// Macros that are defined from the start. `-DNAME` alone defines `true`.
    pub macros: Vec<(Atom, Term)>,
    /// The release whose syntax applies, and the value of `?OTP_RELEASE`.
    pub release: Release,
    /// The features in force before any `-feature` directive.
    pub features: Features,
    /// The name for `?FILE` and `-file` attributes, if not the file's path.
    pub source_name: Option<String>,
    /// Leaves folders out of `?FILE` and `-file` attributes.
    pub deterministic: bool,
    /// Fills [`Report::macro_calls`].
    pub trace_macros: bool,
}

/// A preprocessed and parsed file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// The forms, with errors and warnings where they arose. The last is [`Form::Eof`].
    pub forms: Vec<Form>,
    /// What else was learnt.
    pub report: Report,
}

/// Reads the file at `path`, like `epp:parse_file/2` with `{location, {1, 1}}`.
///
/// Fails only if the file cannot be read or [`Options::macros`] redefines a macro; other errors are among the forms.
pub fn parse_file(path: &Path, options: &Options, files: &dyn Files) -> Result<Parsed, Box<Problem>> {
    let bytes = files.read(path).map_err(|error| Source::unreadable(&error).in_file(path.to_string_lossy()))?;
    Ok(Preprocessor::new(path, &bytes, options, files, &Headers::default())?.parse())
}

/// The encoding that a comment in the file at `path` names, like `epp:read_encoding/1`.
pub fn read_encoding(path: &Path) -> std::io::Result<Option<Encoding>> {
    Source::read(path).map(|bytes| Encoding::declared_in(&bytes))
}
