//! Raising and catching. Entering a `try` costs nothing: each instruction knows where its exceptions go.

use std::sync::Arc;

use term::{Atom, Term, atom};

use super::{Frame, Machine};
use crate::code::{Op, Rescue, Site};
use crate::native::bad_field;
use crate::stop::{Raise, Stop, Trace};
use crate::{Error, Exception};

/// As many calls as the VM puts in a stack trace.
const TRACE_DEPTH: usize = 8;

/// Runs an instruction that raises or handles an exception.
pub(super) fn instruction(op: &Op, values: Vec<Term>) -> Result<Term, Stop> {
    Err(match (op, &values[..]) {
        (Op::Caught, [Term::Atom(Atom::THROW), value, _]) => return Ok(value.clone()),
        (Op::Caught, [Term::Atom(Atom::EXIT), reason, _]) => {
            return Ok(Term::tuple([atom!("EXIT").into(), reason.clone()]));
        }
        (Op::Caught, _) => return Ok(Term::tuple([atom!("EXIT").into(), Term::tuple(values.into_iter().skip(1))])),
        (Op::Fail(tag) | Op::Require(_, tag), [value]) => Stop::tagged(*tag, value.clone()),
        (Op::Fail(reason), _) => Stop::Error((*reason).into()),
        (Op::NoField, [Term::Record(record), field]) => bad_field(record, field).into(),
        (Op::NoClause, _) => {
            let trace = Trace::Detailed(Some(Term::list(values)), None);
            Raise { class: Atom::ERROR, reason: atom!("function_clause").into(), trace }.into()
        }
        (Op::Rethrow, [Term::Atom(class), reason, trace]) => {
            Raise { class: *class, reason: reason.clone(), trace: Trace::Given(trace.clone()) }.into()
        }
        (Op::Receive, _) => Stop::Unsupported("receive".into()),
        _ => unreachable!("an instruction that is run elsewhere"),
    })
}

impl<'a> Frame<'a> {
    fn site(&self) -> &'a Site {
        &self.function.sites[self.next - 1]
    }

    /// `{Module, Function, Arity, Location}`.
    fn entry(&self, arguments: Option<Term>, extra: Option<Term>) -> Term {
        let (name, site) = (self.function.name, self.site());
        let place = (site.at.line() > 0).then(|| {
            let file = Term::tuple([atom!("file").into(), self.module.file_name(site.file)]);
            [file, Term::tuple([atom!("line").into(), site.at.line().into()])]
        });
        let location = Term::list(place.into_iter().flatten().chain(extra));
        Term::tuple([name.module.into(), name.function.into(), arguments.unwrap_or(name.arity.into()), location])
    }
}

impl<'a> Machine<'a> {
    /// Goes on at the handler of an exception, or gives the error that ends the run.
    pub(super) fn unwind(&mut self, stop: Stop) -> Result<(), Error> {
        let Raise { class, reason, trace } = match stop {
            Stop::Error(reason) => Raise { class: Atom::ERROR, reason, trace: Trace::Frames },
            Stop::Raise(raise) => *raise,
            Stop::Unsupported(what) => return Err(self.unsupported(&what)),
            Stop::Nif => return Err(self.unsupported(&self.frame.function.name.to_string())),
            Stop::Fatal(error) => return Err(*error),
        };
        let in_guard = matches!(self.frame.site().rescue, Rescue::Guard(_));
        let stacktrace = if in_guard { Term::Nil } else { self.stacktrace(trace) };
        loop {
            self.stack.truncate(self.frame.base + self.frame.function.registers as usize);
            match self.frame.site().rescue {
                Rescue::Guard(label) => self.frame.next = label as usize,
                Rescue::Handler(label, first) => {
                    (first..)
                        .zip([class.into(), reason, stacktrace])
                        .for_each(|(register, value)| self.set(register, value));
                    self.frame.next = label as usize;
                }
                Rescue::None if let Some(caller) = self.callers.pop() => {
                    self.frame = caller;
                    continue;
                }
                Rescue::None => {
                    self.process.meter.hand_over([&reason, &stacktrace]).map_err(Error::Limit)?;
                    return Err(Error::Exception(Exception { class, reason, stacktrace, place: self.raised.1 }.into()));
                }
            }
            return Ok(());
        }
    }

    fn unsupported(&mut self, what: &str) -> Error {
        let (reason, stacktrace) = (Term::string(what), self.stacktrace(Trace::Frames));
        Error::Unsupported(Exception { class: Atom::ERROR, reason, stacktrace, place: self.raised.1 }.into())
    }

    /// The calls in progress, innermost first.
    fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame<'a>> {
        [&self.frame].into_iter().chain(self.callers.iter().rev()).filter(|frame| frame.module.code.version != 0)
    }

    fn stacktrace(&mut self, trace: Trace) -> Term {
        let frames = || self.frames().take(TRACE_DEPTH);
        let entries = || frames().map(|frame| frame.entry(None, None));
        let stacktrace = match trace {
            Trace::Given(Term::Cons(given)) if matches!(&self.raised.0, Term::Cons(last) if Arc::ptr_eq(last, &given)) =>
            {
                return Term::Cons(given);
            }
            Trace::Given(given) => given,
            Trace::Frames => Term::list(entries()),
            Trace::Below(entry) => Term::list([entry].into_iter().chain(entries()).take(TRACE_DEPTH)),
            Trace::Detailed(arguments, extra) => {
                Term::list([self.frame.entry(arguments, extra)].into_iter().chain(entries().skip(1)))
            }
        };
        let site = frames().chain(self.frames().next_back()).map(Frame::site).find(|site| site.at.column().is_some());
        let place = site.map(|site| (site.file, site.at));
        self.raised = (stacktrace.clone(), place);
        self.process.meter.allocated += TRACE_DEPTH * 8 * term::size::CELL;
        stacktrace
    }
}
