use std::sync::Arc;

use term::{Atom, FunctionName, Term, atom};

use crate::Location;

/// Whether a problem stops compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// No code is written.
    Error,
    /// Code is written, unless warnings are treated as errors.
    Warning,
}

/// An error or a warning, ready to be shown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Problem {
    /// Error or warning.
    pub severity: Severity,
    /// A stable name for the kind of problem; OTP's own tag where it has one.
    pub code: &'static str,
    /// What erlc says, word for word.
    pub message: String,
    /// The file, unless the stage that found the problem was given only text.
    pub file: Option<Arc<str>>,
    /// The place, unless the problem concerns the whole file.
    pub location: Option<Location>,
    /// What to try, beyond what erlc says.
    pub hint: Option<String>,
    /// Other places that explain it.
    pub labels: Vec<Label>,
    /// The definition of the macro that the code at this place comes from, if that is known.
    pub expansion: Option<Box<Label>>,
    /// The problem as a term, unless OTP has none for it. See [`Problem::to_term`].
    pub reason: Option<Reason>,
    /// The `name/arity` that it is about, within the attribute at its location. Those have no location of their own.
    pub item: Option<FunctionName>,
    /// How it may cause other problems or follow from them, the likeliest first.
    pub links: Vec<Link>,
}

/// What a problem takes from a module, or complains of lacking. [`Format::Rich`](crate::Format::Rich) folds a problem
/// that needs something into the one that has lost it. An error in reading the source loses its whole form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// A header is missing.
    LosesHeader,
    /// The rest of the file cannot be read.
    LosesText,
    /// Some of its form is not understood, which may bind or use variables.
    LosesVariables,
    /// It may follow from [`Link::LosesHeader`].
    NeedsHeader,
    /// It may follow from [`Link::LosesText`].
    NeedsText,
    /// It may follow from [`Link::LosesVariables`] in the same form.
    NeedsVariables,
    /// It may follow from the loss of the form that defines this name.
    NeedsDefinition(Atom),
    /// It may follow from the loss of any form.
    NeedsUse,
}

/// A second place that helps to understand a [`Problem`].
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// The file, where it differs from the problem's.
    pub file: Option<Arc<str>>,
    /// The place.
    pub location: Location,
    /// What is there.
    pub message: String,
}

/// The last two elements of OTP's `{Location, Module, Descriptor}`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    /// The module whose `format_error/1` understands the descriptor.
    pub module: Atom,
    /// What went wrong.
    pub descriptor: Term,
}

impl Label {
    /// The file that the label of this problem is in.
    pub(crate) fn file_for<'a>(&'a self, problem: &'a Problem) -> Option<&'a str> {
        self.file.as_deref().or(problem.file.as_deref())
    }
}

impl Problem {
    /// An error, not yet placed.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Problem {
            severity: Severity::Error,
            code,
            message: message.into(),
            file: None,
            location: None,
            hint: None,
            labels: Vec::new(),
            expansion: None,
            reason: None,
            item: None,
            links: Vec::new(),
        }
    }

    /// A warning, not yet placed.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Problem { severity: Severity::Warning, ..Problem::error(code, message) }
    }

    /// Sets the place.
    pub fn at(self, location: Location) -> Self {
        Problem { location: Some(location), ..self }
    }

    /// Sets the file.
    pub fn in_file(self, file: impl Into<Arc<str>>) -> Self {
        Problem { file: Some(file.into()), ..self }
    }

    /// Sets the reason: OTP's `module`, and a descriptor of the `tag` alone or a tuple of it and the `details`.
    pub fn with_reason(self, module: &str, tag: &str, details: impl IntoIterator<Item = Term>) -> Self {
        let mut parts: Vec<Term> = [Atom::new(tag).into()].into_iter().chain(details).collect();
        let descriptor = if parts.len() == 1 { parts.swap_remove(0) } else { Term::tuple(parts) };
        Problem { reason: Some(Reason { module: Atom::new(module), descriptor }), ..self }
    }

    /// OTP's `{Location, Module, Descriptor}`, for which `Module:format_error(Descriptor)` gives the message.
    ///
    /// A problem that only ecc knows has its message as a descriptor of `erl_parse`, which gives any text back as it is.
    ///
    /// ```
    /// use diagnostic::{Location, Problem};
    ///
    /// let problem = Problem::error("illegal_expr", "illegal expression").with_reason("erl_lint", "illegal_expr", []);
    /// assert_eq!(problem.at(Location::new(1, 8)).to_term().to_string(), "{{1,8},erl_lint,illegal_expr}");
    /// ```
    pub fn to_term(&self) -> Term {
        let in_words = || Reason { module: atom!("erl_parse"), descriptor: Term::string(&self.message) };
        let Reason { module, descriptor } = self.reason.clone().unwrap_or_else(in_words);
        Term::tuple([self.location.map_or(atom!("none").into(), Location::position_term), module.into(), descriptor])
    }

    /// Sets the hint.
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Problem { hint: Some(hint.into()), ..self }
    }
}
