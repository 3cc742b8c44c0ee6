//! The ways in which an instruction or a built-in function can fail.

use term::{Atom, Term};

use crate::error::{Error, Limit};

/// Why an instruction did not complete.
pub(crate) enum Stop {
    /// An exception of class `error`, with this reason.
    Error(Term),
    Raise(Box<Raise>),
    /// What the code tried that takes a VM.
    Unsupported(String),
    /// The running function stands in for native code.
    Nif,
    Fatal(Box<Error>),
}

pub(crate) struct Raise {
    pub class: Atom,
    pub reason: Term,
    pub trace: Trace,
}

/// How an exception's stack trace is made.
pub(crate) enum Trace {
    Frames,
    /// The first frame shows these arguments, and has this further property.
    Detailed(Option<Term>, Option<Term>),
    /// The frames come after this entry.
    Below(Term),
    Given(Term),
}

impl Stop {
    /// The error `{Tag, Value}`.
    pub fn tagged(tag: Atom, value: Term) -> Stop {
        Stop::Error(Term::tuple([tag.into(), value]))
    }
}

impl From<Term> for Stop {
    fn from(reason: Term) -> Self {
        Stop::Error(reason)
    }
}

impl From<Raise> for Stop {
    fn from(raise: Raise) -> Self {
        Stop::Raise(raise.into())
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Stop::Fatal(error.into())
    }
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Error::Limit(limit).into()
    }
}
