//! What compiling a module gives.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fmt, fs, io};

use diagnostic::Problem;
use term::{Atom, Term};

/// The result of compiling one module.
pub type Outcome = Result<Compiled, Box<Failure>>;

/// A module that compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The module's name.
    pub module: Atom,
    /// The BEAM file; or the listing, stage or Makefile rule if one was asked for instead. Empty after mere validation.
    pub bytes: Vec<u8>,
    /// Where `bytes` belong, unless the options ask for no file.
    pub path: Option<PathBuf>,
    /// The Makefile rule of `makedep_side_effect`.
    pub side_effect: Option<Output>,
    /// The warnings, in erlc's order.
    pub warnings: Vec<Problem>,
    /// What parse transforms printed, and the times of the passes if they were asked for.
    pub log: String,
    /// What the result depends on.
    pub inputs: Inputs,
    pub(crate) context: Context,
}

/// A module that did not compile.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Failure {
    /// The errors, in erlc's order. Empty if only warnings that count as errors stood in the way.
    pub errors: Vec<Problem>,
    /// The warnings, in erlc's order.
    pub warnings: Vec<Problem>,
    /// Whether the warnings count as errors.
    pub warnings_as_errors: bool,
    /// Where the BEAM file would have gone. A file there is out of date.
    pub path: Option<PathBuf>,
    /// The Makefile rule of `makedep_side_effect`, if compilation got that far.
    pub side_effect: Option<Output>,
    /// What parse transforms printed.
    pub log: String,
    /// What the result depends on, as far as compilation got.
    pub inputs: Inputs,
    pub(crate) context: Context,
}

impl Failure {
    /// The error that is no fault of the module, if there is one: an option that only OTP's compiler has, or a bug in ecc.
    pub fn cause_to_fall_back(&self) -> Option<&Problem> {
        self.errors.iter().find(|error| matches!(error.code, "unsupported_option" | "internal_error"))
    }
}

/// What reporting and saving need to know of a module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub source: PathBuf,
    /// Whether the module came from that file, and not from text or forms.
    pub is_file: bool,
    /// The options that its `-compile` attributes added.
    pub directives: Vec<Term>,
}

/// What a module's result depends on besides its source and options.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inputs {
    /// The headers and documentation files that it includes.
    pub headers: Vec<PathBuf>,
    /// Where headers were looked for in vain. A new file there changes the result.
    pub absent: Vec<PathBuf>,
    /// The environment variables in the names of its headers, with their values.
    pub variables: Vec<(String, Option<String>)>,
    /// The applications in which `-include_lib` looked for headers.
    pub applications: Vec<String>,
    /// The behaviours that it declares.
    pub behaviours: Vec<Atom>,
    /// The parse transforms that the environment runs for it. These may read anything.
    pub transforms: Vec<Atom>,
    /// The parse transforms of OTP whose work ecc does itself. A module that [replaces](crate::Environment::replaces)
    /// one changes the result.
    pub built_in_transforms: Vec<Atom>,
}

impl Inputs {
    /// The modules that matter to it without being run.
    pub(crate) fn consulted_modules(&self) -> impl Iterator<Item = &Atom> {
        self.behaviours.iter().chain(&self.built_in_transforms)
    }
}

/// Bytes, and the file that they belong in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The file, or `None` for standard output.
    pub path: Option<PathBuf>,
    /// Its contents.
    pub bytes: Vec<u8>,
}

impl Output {
    /// Replaces the file at `path` by one rename, so that it is never absent or half written.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        // A rename would replace a device such as /dev/stdout, instead of writing to it.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let temporary =
            path.with_file_name(format!(".ecc-{}-{}#", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed)));
        fs::write(&temporary, bytes)
            .and_then(|()| fs::rename(&temporary, path))
            .inspect_err(|_| _ = fs::remove_file(&temporary))
    }
}

/// A file error in the words of `file:format_error/1`.
pub fn describe_io_error(error: &io::Error) -> String {
    erl_scan::Source::unreadable(error).message
}

/// The first line of each problem that stopped compilation.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let causes = if self.errors.is_empty() { &self.warnings } else { &self.errors };
        f.write_str(&causes.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

/// The messages, since that is what `unwrap` and `main` show.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
