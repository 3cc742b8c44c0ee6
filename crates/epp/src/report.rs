//! What preprocessing finds out besides the forms.

use std::path::PathBuf;
use std::sync::Arc;

use diagnostic::Location;
use term::Atom;

use crate::Features;

/// The inputs of a module, for makefiles, build caches and diagnostics.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Each header and `-doc` file that was read, in order, as often as it was included.
    pub includes: Vec<Include>,
    /// Each that was not found.
    pub missing: Vec<MissingInclude>,
    /// The environment variables that were consulted for names such as `"$ROOT/a.hrl"`, with their values.
    pub variables: Vec<(String, Option<String>)>,
    /// The applications whose folders `-include_lib` asked for.
    pub applications: Vec<String>,
    /// The features in force at the end.
    pub features: Features,
    /// Each expansion of a macro that the source defines, if [`Options::trace_macros`](crate::Options) is set.
    pub macro_calls: Vec<MacroCall>,
}

/// A place in a named file.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The file, as problems name it.
    pub file: Arc<str>,
    /// The line and column.
    pub at: Location,
}

/// A file that was included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Include {
    /// Where its name is written.
    pub from: Place,
    /// Where it was found.
    pub path: PathBuf,
    /// Where it was looked for before that. A new file at one of these paths would take its place.
    pub tried: Vec<PathBuf>,
}

/// A file that could not be included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MissingInclude {
    /// Where its name is written.
    pub from: Place,
    /// The name.
    pub name: String,
    /// Where it was looked for.
    pub tried: Vec<PathBuf>,
}

/// One expansion of a macro.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MacroCall {
    /// The name after the `?`. The tokens of the body get this location, up to the first argument among them.
    pub call: Place,
    /// The macro.
    pub name: Atom,
    /// The name in its `-define`.
    pub definition: Place,
}
