//! What can go wrong, and where.

use std::fmt;
use std::path::Path;

use diagnostic::{Location, Problem};
use term::Term;

/// A file that cannot be read, bad syntax, or a term that does not fit the Rust type.
///
/// It prints as `file:line:column: key.path: message`, without the parts that are unknown.
#[derive(Clone, PartialEq)]
pub struct Error(Box<Problem>);

impl Error {
    /// The error with its code, place and hint.
    pub fn problem(&self) -> &Problem {
        &self.0
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Error(Box::new(self.0.in_file(path.to_string_lossy())))
    }
}

impl From<Box<Problem>> for Error {
    fn from(problem: Box<Problem>) -> Self {
        Error(problem)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The message, since that is what `unwrap` and `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// An error on its way out through serde, gathering the way to its cause.
#[derive(Debug)]
pub(crate) struct Mismatch {
    message: String,
    /// `.key` and `[index]` steps, innermost first.
    path: Vec<String>,
    /// The [`address`]es of the term that does not fit and of those around it, innermost first.
    pub(crate) culprits: Vec<usize>,
}

/// Tells one occurrence of a term from an equal one elsewhere.
pub(crate) fn address(term: &Term) -> usize {
    std::ptr::from_ref(term).addr()
}

impl Mismatch {
    pub(crate) fn within(mut self, term: &Term) -> Self {
        self.culprits.push(address(term));
        self
    }

    pub(crate) fn under(mut self, step: String) -> Self {
        self.path.push(step);
        self
    }

    pub(crate) fn into_error(self, at: Option<Location>) -> Error {
        let path: String = self.path.into_iter().rev().collect();
        let separator = if path.is_empty() { "" } else { ": " };
        let mut problem =
            Problem::error("mismatch", format!("{}{separator}{}", path.trim_start_matches('.'), self.message));
        problem.location = at;
        Error(Box::new(problem))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mismatch {}

impl serde::de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Mismatch { message: message.to_string(), path: Vec::new(), culprits: Vec::new() }
    }
}

impl serde::ser::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        serde::de::Error::custom(message)
    }
}
