//! Functions, types and callbacks that OTP has deprecated or removed, or calls unsafe.

use diagnostic::Location;
use term::{Atom, FunctionName, Mfa, Release, Term};

use crate::context::Context;
use crate::descriptor::Part;
use crate::facts::{Notice, Retired, Status};
use crate::options::Warn;
use crate::report::Place;
use crate::support::{bare, parameters, qualified};

problems! {
    /// A use of something that OTP advises against.
    enum NoticeProblem {
        Deprecated(function: Mfa, notice: Notice) = "deprecated" as notice.descriptor("deprecated", function), "{} {notice}", bare(function);
        Removed(function: Mfa, notice: Notice) = "removed" as notice.descriptor("removed", function), "{} {notice}", bare(function);
        Unsafe(function: Mfa, notice: Notice) = "unsafe" as notice.descriptor("unsafe", function), "{} {notice}", bare(function);
        DeprecatedType(name: Mfa, notice: Notice) = "deprecated_type" as notice.descriptor("deprecated_type", name), "the type {} {notice}", signature(name);
        RemovedType(name: Mfa, notice: Notice) = "removed_type" as notice.descriptor("removed_type", name), "the type {} {notice}", signature(name);
        DeprecatedCallback(name: Mfa, notice: Notice) = "deprecated_callback" as notice.descriptor("deprecated_callback", name),
            "the callback {} {notice}", signature(name);
        RemovedCallback(name: Mfa, notice: Notice) = "removed_callback" as notice.descriptor("removed_callback", name), "the callback {} {notice}", signature(name);
    }
}

fn signature(name: Mfa) -> String {
    format!("{}:{}{}", name.module, name.function, parameters(name.arity))
}

impl Notice {
    fn descriptor(&self, tag: &str, item: Mfa) -> Term {
        let advice = self.keyword.map_or_else(|| self.advice.term(), Term::from);
        Term::tuple([Atom::new(tag).into(), item.term(), advice].into_iter().chain(self.until.map(Term::string)))
    }
}

impl std::fmt::Display for Notice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.status {
            Status::Deprecated => "is deprecated",
            Status::Removed => "is removed",
            Status::Unsafe | Status::PossiblyUnsafe => "is unsafe",
        })?;
        if let Some(release) = self.until {
            write!(f, " and will be removed in {release}")?;
        }
        write!(f, "; {}", self.advice)
    }
}

/// Warns of a function that is deprecated, removed or unsafe.
pub(crate) fn check_notice(cx: &mut Context<'_>, module: Atom, function: FunctionName, at: Location) {
    let function = qualified(module, function);
    let Some(notice) = cx.facts.notice(Retired::Function, function) else { return };
    let (switch, exceptions, problem): (_, _, fn(_, _) -> _) = match notice.status {
        Status::Deprecated => (Warn::DeprecatedFunction, "nowarn_deprecated_function", NoticeProblem::Deprecated),
        Status::Removed => (Warn::Removed, "nowarn_removed", NoticeProblem::Removed),
        Status::Unsafe => (Warn::UnsafeFunction, "nowarn_unsafe_function", NoticeProblem::Unsafe),
        Status::PossiblyUnsafe => (Warn::PossiblyUnsafeFunction, "nowarn_unsafe_function", NoticeProblem::Unsafe),
    };
    let excepted = |item: Term| cx.settings.lists(Atom::new(exceptions), &item);
    let takes_modules = notice.status == Status::Removed || cx.settings.release >= Release::Otp29;
    if !(takes_modules && excepted(module.into())
        || excepted(Term::tuple([module.into(), function.function.into(), function.arity.into()])))
    {
        cx.warn_if(switch, at, problem(function, notice));
    }
}

/// Warns of a type or callback that is deprecated or removed.
pub(crate) fn check_retired(cx: &mut Context<'_>, kind: Retired, name: Mfa, place: Place<'_>) {
    let Some(notice) = cx.facts.notice(kind, name) else { return };
    let problem = match (kind, notice.status) {
        (Retired::Type, Status::Removed) => NoticeProblem::RemovedType,
        (Retired::Type, _) if cx.warns(Warn::DeprecatedType) => NoticeProblem::DeprecatedType,
        (Retired::Callback, Status::Removed) => NoticeProblem::RemovedCallback,
        (Retired::Callback, _) if cx.warns(Warn::DeprecatedCallback) => NoticeProblem::DeprecatedCallback,
        _ => return,
    };
    cx.report.warning(place, problem(name, notice));
}
