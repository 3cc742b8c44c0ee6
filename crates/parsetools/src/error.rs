//! Why a grammar cannot be read.

use std::fmt;

use diagnostic::Problem;

/// The errors in a grammar, followed by its warnings. It prints them one a line.
#[derive(Clone, PartialEq)]
pub struct GrammarError(Vec<Problem>);

impl GrammarError {
    /// The problems, with their codes, places and hints.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

impl From<Vec<Problem>> for GrammarError {
    fn from(problems: Vec<Problem>) -> Self {
        GrammarError(problems)
    }
}

impl fmt::Display for GrammarError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Debug for GrammarError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for GrammarError {}
