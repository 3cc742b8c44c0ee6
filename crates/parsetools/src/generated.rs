//! What yecc and leex have in common: their options, their result, and the writing of a module.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use diagnostic::{Location, Problem, Severity};
use term::{Atom, Term, print};

use crate::Method;

/// The options of [`yecc`](crate::yecc()) and [`leex`](crate::leex()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The `.erl` file that the text is meant for, which names the module. By default it is beside the source.
    pub output: Option<PathBuf>,
    /// OTP's `includefile`, as its name and its text: run-time code to use in place of ecc's.
    pub prologue: Option<(PathBuf, String)>,
    /// Leave folders out of the `-file` attributes.
    pub deterministic: bool,
    /// Make no module if there are warnings, and report those as errors.
    pub warnings_as_errors: bool,
    /// yecc: how to build the parser's states.
    pub method: Method,
    /// yecc: describe each resolved conflict in [`Generated::log`].
    pub verbose: bool,
    /// leex: make a scanner whose locations are `{Line, Column}`, like OTP's `{error_location, column}`.
    pub columns: bool,
    /// leex: the distance between tab stops.
    pub tab_size: u32,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            output: None,
            prologue: None,
            deterministic: false,
            warnings_as_errors: false,
            method: Method::Lalr,
            verbose: false,
            columns: false,
            tab_size: 8,
        }
    }
}

impl Options {
    /// Applies an option of `yecc:file/2` or `leex:file/2`, or `lr1`. Those that name files, and others, are ignored.
    pub fn apply(&mut self, option: &Term) {
        let yes = Term::from(true);
        let (Term::Atom(name), value) = (match option.as_tuple() {
            Some([name, value]) => (name, value),
            _ => (option, &yes),
        }) else {
            return;
        };
        match name.as_str() {
            "deterministic" => self.deterministic = *value == yes,
            "warnings_as_errors" => self.warnings_as_errors = *value == yes,
            "verbose" => self.verbose = *value == yes,
            "lr1" => self.method = if *value == yes { Method::Canonical } else { Method::Lalr },
            "error_location" => self.columns = *value == Atom::new("column").into(),
            "tab_size" => self.tab_size = value.as_i64().and_then(|size| size.try_into().ok()).unwrap_or(self.tab_size),
            _ => {}
        }
    }
}

/// A generated module, or the reasons why there is none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Generated {
    /// The Erlang source, to be saved as UTF-8. There is none if any problem is an error.
    pub text: Option<String>,
    /// The errors and then the warnings, in OTP's words. Conflicts are explained in the hints.
    pub problems: Vec<Problem>,
    /// What [`Options::verbose`] asks for.
    pub log: String,
}

impl Generated {
    pub(crate) fn new(text: Option<String>, mut problems: Vec<Problem>, source: &Path, options: &Options) -> Self {
        sort(&mut problems);
        for problem in &mut problems {
            problem.file.get_or_insert_with(|| source.to_string_lossy().into());
            if options.warnings_as_errors {
                problem.severity = Severity::Error;
            }
        }
        Generated { text: text.filter(|_| !has_errors(&problems)), problems, log: String::new() }
    }
}

pub(crate) fn sort(problems: &mut [Problem]) {
    problems.sort_by_key(|problem| (problem.severity, problem.location.map(Location::position), problem.code));
}

pub(crate) fn has_errors(problems: &[Problem]) -> bool {
    problems.iter().any(|problem| problem.severity == Severity::Error)
}

/// Erlang code of the user's, and where it starts.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub text: String,
    pub at: Location,
}

/// The text of a module, in which `-file` attributes say where each part comes from.
pub(crate) struct Module<'a> {
    pub text: String,
    pub source: &'a Path,
    output: PathBuf,
    options: &'a Options,
    /// How many bytes of the text have been searched for line ends, and how many they hold.
    counted: (usize, usize),
}

impl<'a> Module<'a> {
    pub fn new(source: &'a Path, options: &'a Options) -> Self {
        let output = options.output.clone().unwrap_or_else(|| source.with_extension("erl"));
        Module { text: String::new(), source, output, options, counted: (0, 0) }
    }

    pub fn line(&mut self, line: impl fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// Writes the `-module` attribute.
    pub fn name(&mut self) {
        let name = self.output.file_stem().unwrap_or_default().to_string_lossy();
        self.line(format!("-module({}).", Term::from(Atom::new(&name))));
    }

    /// The attribute that makes the next line count as this one of a file.
    fn file_attribute(&self, file: &Path, next_line: usize) -> String {
        let file = file.file_name().filter(|_| self.options.deterministic).unwrap_or(file.as_os_str());
        format!("-file({}, {}).", print::quoted(&file.to_string_lossy(), '"'), next_line.saturating_sub(1))
    }

    /// Says that what follows comes from a file, starting at this line.
    pub fn enter(&mut self, file: &Path, line: usize) {
        self.line(self.file_attribute(file, line));
    }

    /// Says that what follows is the generator's own.
    pub fn leave(&mut self) {
        let (bytes, lines) = self.counted;
        self.counted = (self.text.len(), lines + self.text[bytes..].bytes().filter(|&byte| byte == b'\n').count());
        self.line(self.file_attribute(&self.output, self.counted.1 + 2));
    }

    /// Writes the user's code at its own line and column, with a function's `head` on the line before.
    pub fn quote(&mut self, head: &str, code: &Code) {
        // Far to the right, the column is not worth the padding: many actions on one line would square its length.
        const WIDEST_MARGIN: usize = 1000;
        let (line, column) = code.at.position();
        let margin = Some(column.saturating_sub(1) as usize).filter(|&margin| margin < WIDEST_MARGIN).unwrap_or(0);
        let attribute = self.file_attribute(self.source, line as usize);
        self.line(format_args!("{attribute}{head}\n{:margin$}{}", "", code.text.replace("\r\n", "\n")));
    }

    /// Keeps Dialyzer from reporting the branches of these functions that a particular grammar never takes.
    pub fn hide_from_dialyzer(&mut self, functions: impl Iterator<Item = String>) {
        self.line(format_args!("-dialyzer({{nowarn_function, [{}]}}).", functions.collect::<Vec<_>>().join(", ")));
    }
}
