//! Collecting problems, and putting them in erlc's order.

use std::sync::Arc;

use diagnostic::{Label, Link, Location, Problem, Reason, Severity};
use term::{FunctionName, Term, atom};

use crate::suggest::Guess;

/// Defines the problems of one topic: `Variant(fields) = "code" [links] as descriptor, "message", arguments => "hint";`.
///
/// The code is OTP's tag. Unless `as` gives OTP's descriptor, or `None` for a problem that OTP lacks, the descriptor is
/// the tag and then the fields.
macro_rules! problems {
    ($(#[$doc:meta])* enum $topic:ident {
        $($variant:ident $(($($field:ident: $type:ty),*))? = $code:literal $([$($link:expr),*])? $(as $descriptor:expr)?,
            $message:literal $(, $argument:expr)* $(=> $help:literal)?;)*
    }) => {
        $(#[$doc])*
        pub(crate) enum $topic { $($variant $(($($type),*))?),* }

        impl $crate::report::Topic for $topic {
            fn describe(self) -> $crate::report::Description {
                match self {
                    $(Self::$variant $(($($field),*))? => $crate::report::Description {
                        code: $code,
                        links: vec![$($($link),*)?],
                        descriptor: problems!(@descriptor $code ($($($field),*)?) $($descriptor)?),
                        message: format!($message $(, $argument)*),
                        hint: None$(.or(Some(format!($help))))?,
                    },)*
                }
            }
        }
    };
    (@descriptor $code:literal ($($field:ident),*)) => { Some(descriptor!($code $(, $field)*)) };
    (@descriptor $code:literal ($($field:ident),*) $descriptor:expr) => { Option::<term::Term>::from($descriptor) };
}

/// The problems of one topic.
pub(crate) trait Topic {
    fn describe(self) -> Description;
}

pub(crate) struct Description {
    pub code: &'static str,
    pub links: Vec<Link>,
    pub descriptor: Option<Term>,
    pub message: String,
    pub hint: Option<String>,
}

/// A location together with its file, for problems that are found after the walk has moved on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Place<'a> {
    pub file: &'a Arc<str>,
    pub at: Location,
}

/// A problem that has been reported and can still be added to.
pub(crate) struct Entry {
    pub problem: Problem,
}

impl Entry {
    /// Adds erlc's "did you mean".
    pub fn guess(&mut self, guess: Option<Guess>) -> &mut Self {
        if let Some(guess) = guess {
            self.problem.message += &format!(", did you mean {}?", guess.text);
            if let Some(Reason { descriptor, .. }) = &mut self.problem.reason {
                *descriptor =
                    Term::tuple(descriptor.as_tuple().unwrap_or_default().iter().cloned().chain([guess.term]));
            }
        }
        self
    }

    /// Narrows a problem of an attribute to one item of its list.
    pub fn about(&mut self, item: FunctionName) -> &mut Self {
        self.problem.item = Some(item);
        self
    }

    /// Points at a second place in the same file.
    pub fn label(&mut self, location: Location, message: impl Into<String>) -> &mut Self {
        self.problem.labels.push(Label { file: None, location, message: message.into() });
        self
    }

    /// Points at a second place in any file.
    pub fn label_in(&mut self, place: Place<'_>, message: &str) -> &mut Self {
        let file = (self.problem.file.as_ref() != Some(place.file)).then(|| place.file.clone());
        self.problem.labels.push(Label { file, location: place.at, message: message.into() });
        self
    }
}

/// The problems found so far.
#[derive(Default)]
pub(crate) struct Report {
    pub entries: Vec<Entry>,
}

impl Report {
    #[cold]
    pub fn add(&mut self, severity: Severity, place: Place<'_>, problem: impl Topic) -> &mut Entry {
        let Description { code, links, descriptor, message, hint } = problem.describe();
        let file = place.at.file().map_or_else(|| place.file.clone(), Arc::from);
        let mut problem = Problem::error(code, message).at(place.at).in_file(file);
        (problem.severity, problem.hint, problem.links) = (severity, hint, links);
        problem.reason = descriptor.map(|descriptor| Reason { module: atom!("erl_lint"), descriptor });
        self.entries.push_mut(Entry { problem })
    }

    pub fn error(&mut self, place: Place<'_>, problem: impl Topic) -> &mut Entry {
        self.add(Severity::Error, place, problem)
    }

    pub fn warning(&mut self, place: Place<'_>, problem: impl Topic) -> &mut Entry {
        self.add(Severity::Warning, place, problem)
    }

    /// Takes over a problem of an earlier stage.
    pub fn pass_on(&mut self, problem: &Problem, file: &Arc<str>) {
        let mut problem = problem.clone();
        problem.file.get_or_insert_with(|| file.clone());
        self.entries.push(Entry { problem });
    }

    /// Whether any entry from this index on is an error.
    pub fn has_errors_since(&self, start: usize) -> bool {
        self.entries[start..].iter().any(|entry| entry.problem.severity == Severity::Error)
    }

    /// Withdraws the warnings from this index on.
    pub fn drop_warnings_since(&mut self, start: usize) {
        self.entries.extract_if(start.., |entry| entry.problem.severity == Severity::Warning).for_each(drop);
    }

    /// The errors of the scanner, preprocessor and parser, then the other errors, then the warnings.
    pub fn into_problems(mut self) -> Vec<Problem> {
        self.entries.sort_by_cached_key(|Entry { problem }| {
            let stage = problem.reason.as_ref().map(|reason| reason.module.as_str());
            let early = ["erl_scan", "epp", "erl_parse"].iter().position(|&name| Some(name) == stage);
            // A line without a column is an integer, which sorts before every `{Line,Column}`.
            let position = problem.location.map_or((1, (0, 0)), |at| (at.column().map_or(0, |_| 2), at.position()));
            let tie = match problem.severity {
                Severity::Error => (early, problem.reason.clone(), String::new()),
                Severity::Warning => (None, None, problem.message.clone()),
            };
            let late = early.is_none() || problem.severity == Severity::Warning;
            (problem.severity, late, problem.file.clone(), position, tie)
        });
        self.entries.into_iter().map(|entry| entry.problem).collect()
    }
}
