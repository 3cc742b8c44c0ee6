//! The ways in which loading and running fail.

use std::fmt::{self, Write};

use diagnostic::{Format, Location, Problem, Sources};
use term::{Atom, Term};

/// How many characters of a call's arguments a stack trace shows.
const MAX_ARGUMENTS_WIDTH: usize = 200;

/// Why there is no value. Erlang code can catch only exceptions.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The code has errors, and did not run.
    #[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Problem>),
    /// An exception that nothing caught.
    #[error("exception {}: {}", .0.class, .0.reason)]
    Exception(Box<Exception>),
    /// The code needs processes, ports or native code. The reason is a string that says what it tried.
    #[error("{} needs the Erlang VM", .0.reason.to_text().unwrap_or_default())]
    Unsupported(Box<Exception>),
    /// The code reached one of the [`Limits`](crate::Limits).
    #[error("{0}")]
    Limit(Limit),
    /// [`Interpreter::interrupt`](crate::Interpreter::interrupt) was called.
    #[error("interrupted")]
    Interrupted,
    /// A Rust value has no term, or a term does not fit the Rust type.
    #[error("{0}")]
    Conversion(String),
}

/// The limit that was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::steps`](crate::Limits::steps).
    #[error("the code ran for more steps than allowed")]
    Steps,
    /// [`Limits::depth`](crate::Limits::depth).
    #[error("the code recursed deeper than allowed")]
    Depth,
    /// [`Limits::memory`](crate::Limits::memory).
    #[error("the code needs more memory than allowed")]
    Memory,
}

/// An Erlang exception.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exception {
    /// `error`, `exit` or `throw`.
    pub class: Atom,
    /// The reason, as the VM has it.
    pub reason: Term,
    /// The innermost calls, as `Class:Reason:Stacktrace` binds them.
    pub stacktrace: Term,
    /// The file and place of the failing expression: the innermost one that is not in a library module.
    pub place: Option<(Atom, Location)>,
}

impl Error {
    /// The error for people: its message, the failing expression underlined, and the stack trace.
    pub fn render(&self, colour: bool, sources: &mut Sources<'_>) -> String {
        let format = Format::Rich { colour };
        let (mut problem, exception) = match self {
            Error::Invalid(problems) => return diagnostic::render(problems, format, sources),
            Error::Exception(exception) => (Problem::error("uncaught", self.to_string()), exception),
            Error::Unsupported(exception) => {
                let hint = "the interpreter has no processes, ports or NIFs; compile the code, and run it with erl";
                (Problem::error("needs_vm", self.to_string()).with_hint(hint), exception)
            }
            _ => return format!("{self}\n"),
        };
        if let Some((file, at)) = exception.place {
            problem = problem.in_file(file.as_str()).at(at);
        }
        let mut text = diagnostic::render(&[problem], format, sources).trim_end().to_owned() + "\n";
        text.extend(exception.stacktrace.elements().filter_map(call).map(|call| format!("  in {call}\n")));
        text
    }
}

/// An entry of a stack trace, as `m:f/1 (m.erl:3)`, or with its arguments.
fn call(entry: &Term) -> Option<String> {
    let [module, function, arguments, location] = entry.as_tuple()? else { return None };
    let mut text = Clipped(format!("{module}:{function}"));
    let written = match arguments {
        Term::Integer(arity) => write!(text, "/{arity}"),
        _ => (text.write_str("("))
            .and_then(|()| {
                let separator = |index| if index == 0 { "" } else { ", " };
                arguments
                    .elements()
                    .enumerate()
                    .try_for_each(|(index, term)| write!(text, "{}{term}", separator(index)))
            })
            .and_then(|()| text.write_str(")")),
    };
    let place = file_and_line(location).map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
    Some(text.0 + if written.is_ok() { "" } else { "...)" } + &place)
}

fn file_and_line(location: &Term) -> Option<(String, i64)> {
    let property = |name: &str| {
        location.elements().find_map(|item| match item.as_tuple()? {
            [Term::Atom(key), value] if key.as_str() == name => Some(value),
            _ => None,
        })
    };
    Some((property("file")?.to_text()?, property("line")?.as_i64()?))
}

/// Text that refuses to grow long.
struct Clipped(String);

impl Write for Clipped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(MAX_ARGUMENTS_WIDTH.saturating_sub(self.0.len()));
        self.0.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl From<Box<Problem>> for Error {
    fn from(problem: Box<Problem>) -> Self {
        Error::Invalid(vec![*problem])
    }
}

impl From<consult::Error> for Error {
    fn from(error: consult::Error) -> Self {
        Error::Conversion(error.to_string())
    }
}
