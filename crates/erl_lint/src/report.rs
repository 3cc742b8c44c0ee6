//! Collecting problems, and putting them in erlc's order.

use std::fmt::Display;
use std::sync::Arc;

use diagnostic::{Label, Link, Location, Problem, Severity};
use term::FunctionName;

/// Defines the problems of one topic: `Variant(fields) = "code" [links], "message", arguments => "hint";`.
///
/// The code is OTP's tag, and there are as many fields as follow the tag in OTP's descriptor, because erlc
/// orders the errors at one place by their descriptors.
macro_rules! problems {
    ($(#[$doc:meta])* enum $topic:ident {
        $($variant:ident $(($($field:ident: $type:ty),*))? = $code:literal $([$($link:expr),*])?,
            $message:literal $(, $argument:expr)* $(=> $help:literal)?;)*
    }) => {
        $(#[$doc])*
        pub(crate) enum $topic { $($variant $(($($type),*))?),* }

        impl $crate::report::Topic for $topic {
            #[allow(unused_variables, reason = "a field may only be there to count in erlc's order")]
            fn describe(self) -> $crate::report::Description {
                match self {
                    $(Self::$variant $(($($field),*))? => $crate::report::Description {
                        code: $code,
                        links: vec![$($($link),*)?],
                        fields: <[&str]>::len(&[$($(stringify!($field)),*)?]),
                        message: format!($message $(, $argument)*),
                        hint: None$(.or(Some(format!($help))))?,
                    },)*
                }
            }
        }
    };
}

/// The problems of one topic.
pub(crate) trait Topic {
    fn describe(self) -> Description;
}

pub(crate) struct Description {
    pub code: &'static str,
    pub links: Vec<Link>,
    pub fields: usize,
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
    fields: usize,
}

impl Entry {
    /// Adds erlc's "did you mean".
    pub fn guess(&mut self, guess: Option<impl Display>) -> &mut Self {
        if let Some(guess) = guess {
            self.problem.message += &format!(", did you mean {guess}?");
            self.fields += 1;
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
        let Description { code, links, fields, message, hint } = problem.describe();
        let file = place.at.file().map_or_else(|| place.file.clone(), Arc::from);
        let mut problem = Problem::error(code, message).at(place.at).in_file(file);
        (problem.severity, problem.hint, problem.links) = (severity, hint, links);
        self.entries.push_mut(Entry { problem, fields })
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
        let descriptor = problem.reason.as_ref().and_then(|reason| reason.descriptor.as_tuple());
        self.entries.push(Entry { fields: descriptor.map_or(0, |tuple| tuple.len().saturating_sub(1)), problem });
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
        self.entries.sort_by_cached_key(|Entry { problem, fields }| {
            let stage = problem.reason.as_ref().map(|reason| reason.module.as_str());
            let early = ["erl_scan", "epp", "erl_parse"].iter().position(|&name| Some(name) == stage);
            // A line without a column is an integer, which sorts before every `{Line,Column}`.
            let position = problem.location.map_or((1, (0, 0)), |at| (at.column().map_or(0, |_| 2), at.position()));
            let tie = match problem.severity {
                Severity::Error => (early, *fields, problem.code, by_subject(&problem.message)),
                Severity::Warning => (None, 0, "", problem.message.clone()),
            };
            let late = early.is_none() || problem.severity == Severity::Warning;
            (problem.severity, late, problem.file.clone(), position, tie)
        });
        self.entries.into_iter().map(|entry| entry.problem).collect()
    }
}

/// A text by which messages of one kind sort as the names and arities in them do.
fn by_subject(message: &str) -> String {
    let unquoted = message.replace('\'', "");
    let Some((name, rest)) = unquoted.split_once('/') else { return unquoted };
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let width = if digits == 0 { "_".to_owned() } else { digits.to_string() };
    format!("{} {width}{rest}", name.rsplit(' ').next().unwrap_or(name))
}
