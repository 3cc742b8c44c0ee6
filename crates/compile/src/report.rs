//! A module's messages, in erlc's order and words.

use diagnostic::{Format, Problem, Severity, Sources};
use erl_scan::Source;

use crate::{CompileOption, Options, Outcome};

/// A module's messages in [`Options::error_format`], as far as `report_errors`, `report_warnings` and `brief` ask,
/// in `options` or in the module's `-compile` attributes.
pub fn report(outcome: &Outcome, options: &Options, sources: &mut Sources<'_>) -> String {
    let (log, errors, warnings, as_errors, context) = match outcome {
        Ok(compiled) => (&compiled.log, &[][..], &compiled.warnings, false, &compiled.context),
        Err(failure) => {
            (&failure.log, &failure.errors[..], &failure.warnings, failure.warnings_as_errors, &failure.context)
        }
    };
    if errors.is_empty() && warnings.is_empty() {
        return log.clone();
    }
    let mut options = options.clone();
    options.prepend(&context.directives);
    let show_errors = options.has(CompileOption::ReportErrors);
    let show_warnings = options.has(CompileOption::ReportWarnings);
    let mut text = log.clone();
    if as_errors && show_warnings && errors.is_empty() && options.error_format != Format::Json {
        text.push_str("compile: warnings being treated as errors\n");
    }
    let mut shown = if show_errors { errors.to_vec() } else { Vec::new() };
    for warning in warnings.iter().filter(|_| show_warnings || as_errors && show_errors) {
        shown.push_mut(warning.clone()).severity = if as_errors { Severity::Error } else { Severity::Warning };
    }
    let sources = if options.is_on("brief") { &mut Sources::none() } else { sources };
    text + &diagnostic::render(&shown, options.error_format, sources)
}

/// The files on the disk, for the excerpts in messages.
pub fn saved_sources() -> Sources<'static> {
    Sources::new(|name| Some(Source::decode(&Source::read(name.as_ref()).ok()?).text.into_owned()))
}

/// Errors of the scanner, preprocessor and parser come first, since they cause others.
pub(crate) fn sort_errors(errors: &mut [Problem]) {
    let is_syntactic = |problem: &Problem| {
        problem.reason.as_ref().is_some_and(|reason| matches!(reason.module.as_str(), "erl_scan" | "epp" | "erl_parse"))
    };
    errors.sort_by(|a, b| (!is_syntactic(a), place(a)).cmp(&(!is_syntactic(b), place(b))));
}

pub(crate) fn sort_warnings(warnings: &mut [Problem]) {
    warnings.sort_by(|a, b| {
        (a.location.is_some(), place(a), &a.message).cmp(&(b.location.is_some(), place(b), &b.message))
    });
}

/// A line without a column is an integer, which sorts before every `{Line,Column}`.
fn place(problem: &Problem) -> impl Ord {
    (problem.file.as_deref(), problem.location.map(|location| (location.column().is_some(), location.position())))
}
