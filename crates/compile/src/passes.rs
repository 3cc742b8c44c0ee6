//! The passes that follow parsing, in order.

use beam_lib::listing::Listing;
use diagnostic::Problem;
use erl_parse::ast::{Attribute, Form};
use term::atom;

use crate::CompileOption::*;
use crate::backend::{self, Generated, Settings};
use crate::behaviours::Lookup;
use crate::input::Format;
use crate::listings::{Notation, Point};
use crate::options::as_directive;
use crate::unit::{Step, Unit, internal_error};
use crate::{chunks, docs, makedep, transform};

/// A pass: its name, whether a unit needs it, and what it does.
type Pass = (&'static str, fn(&Unit) -> bool, fn(&mut Unit) -> Step);

#[rustfmt::skip]
const PASSES: &[Pass] = &[
    ("transform",  needs_transforms,                                            transform::run),
    ("makedep",    |unit| is_source(unit) && (unit.has(Makedep) || unit.has(MakedepSideEffect)), makedep::run),
    ("list",       |unit| lists(unit, Point::Transformed),                      list),
    ("lint",       needs_lint,                                                  lint),
    ("list",       |unit| lists(unit, Point::Linted),                           list),
    ("validated",  |unit| has_forms(unit) && unit.has(BasicValidation),         validated),
    ("docs",       |unit| is_erlang(unit) && !unit.has(NoDocs),                 docs::run),
    ("directives", has_forms,                                                   apply_directives),
    ("expand",     |unit| lists(unit, Point::Expanded),                         expand_records),
    ("list",       |unit| lists(unit, Point::Expanded),                         list),
    ("advise",     needs_advice,                                                advise),
    ("checked",    |unit| unit.options.check_only,                              checked),
    ("debug_info", |unit| !unit.has(Slim) && makes_beam_file(unit),             chunks::debug_info),
    ("generate",   has_forms,                                                   generate),
    ("validate",   |_| true,                                                    validate),
    ("list",       |unit| lists(unit, Point::Generated),                        list),
    ("validated",  |unit| unit.has(BasicValidation) || unit.has(StrongValidation), validated),
    ("encrypt",    |unit| !unit.has(Slim),                                      chunks::encrypt),
    ("assemble",   |_| true,                                                    chunks::assemble),
];

pub(crate) fn run(unit: &mut Unit) {
    for &(name, needed, pass) in PASSES {
        if needed(unit) {
            unit.run(name, pass);
        }
    }
}

/// Whether the passes run to their end, given no errors.
pub(crate) fn makes_beam_file(unit: &Unit) -> bool {
    let only_checks = unit.options.check_only || unit.has(BasicValidation) || unit.has(StrongValidation);
    !(only_makedep(unit) || only_checks || unit.listing.is_some() || unit.options.emit.is_some())
}

pub(crate) fn only_makedep(unit: &Unit) -> bool {
    is_source(unit) && unit.has(Makedep) && !unit.has(MakedepSideEffect)
}

fn is_source(unit: &Unit) -> bool {
    unit.format == Format::Source
}

fn has_forms(unit: &Unit) -> bool {
    unit.format != Format::Assembly
}

fn is_erlang(unit: &Unit) -> bool {
    matches!(unit.format, Format::Source | Format::Abstract)
}

fn needs_transforms(unit: &Unit) -> bool {
    is_source(unit) && !unit.is_checked && !unit.is_transformed
}

fn needs_lint(unit: &Unit) -> bool {
    !unit.is_checked && (unit.format == Format::Source || is_erlang(unit) && !unit.has(NoLint))
}

/// A compilation gets these warnings as it generates code.
fn needs_advice(unit: &Unit) -> bool {
    has_forms(unit) && !unit.is_checked && unit.options.check_only
}

fn lists(unit: &Unit, point: Point) -> bool {
    unit.listing.is_some_and(|listing| listing.point == point)
}

fn list(unit: &mut Unit) -> Step {
    let Some(listing) = unit.listing else { return Ok(()) };
    let text = match listing.notation {
        Notation::Source => erl_pp::forms(&unit.forms),
        Notation::Terms => consult::print(&unit.forms.iter().map(Form::to_term).collect::<Vec<_>>()),
        Notation::Assembly => unit.code.as_ref().map(|code| code.to_text(unit.options.release)).unwrap_or_default(),
    };
    unit.deliver(listing.extension, text)
}

pub(crate) fn lint_options(unit: &Unit) -> erl_lint::Options {
    let mut options = erl_lint::Options::new(unit.file.clone());
    options.release = unit.options.release;
    options.terms = unit.options.terms().to_vec();
    options.verbatim = unit.options.error_format == diagnostic::Format::Erlc;
    options
}

pub(crate) fn lint_problems(unit: &Unit, forms: &[Form]) -> Vec<Problem> {
    let options = lint_options(unit);
    erl_lint::module(
        forms,
        &options,
        &Lookup { environment: unit.environment, known: &unit.shared.behaviours, release: options.release },
    )
}

pub(crate) fn lint(unit: &mut Unit) -> Step {
    unit.note(lint_problems(unit, &unit.forms))?;
    unit.shared.behaviours.learn(unit.module(), &unit.forms);
    Ok(())
}

/// Gives the warnings that erlc gives while it optimises.
fn advise(unit: &mut Unit) -> Step {
    unit.note(erl_lint::opportunistic(&unit.forms, &lint_options(unit)))
}

fn checked(unit: &mut Unit) -> Step {
    chunks::check_module_name(unit)?;
    validated(unit)
}

fn validated(unit: &mut Unit) -> Step {
    unit.deliver_in_memory([])
}

fn expand_records(unit: &mut Unit) -> Step {
    unit.forms = lower::expand(&unit.forms, &lower::Options::read(unit.options.release, unit.options.terms()));
    Ok(())
}

/// From here on `-compile` attributes count, and documentation is no longer among the forms.
fn apply_directives(unit: &mut Unit) -> Step {
    let is_format =
        |form: &Form| matches!(form, Form::Attribute(_, Attribute::Other(name, _)) if *name == atom!("docformat"));
    if is_erlang(unit) {
        unit.forms.retain(|form| !docs::is_documentation(form) && !is_format(form));
    }
    unit.directives = erl_parse::directives(&unit.forms).filter_map(|found| as_directive(found.option)).collect();
    unit.options.prepend(&unit.directives);
    unit.note(unit.options.obsolete().or_else(|| unit.options.refusal()))
}

fn generate(unit: &mut Unit) -> Step {
    let settings = Settings {
        release: unit.options.release,
        file: &unit.file,
        options: unit.options.terms(),
        listing: lists(unit, Point::Generated),
        emit: unit.options.emit,
        times: &unit.times,
    };
    let (attributes, mut warnings) = (chunks::attributes(&unit.forms), Vec::new());
    let generated = backend::generate(&mut unit.forms, &settings, &mut warnings);
    if !unit.is_checked {
        unit.note(warnings)?;
    }
    match generated {
        Ok(Generated::Code(module, notes)) => {
            unit.code = Some(Listing { module, attributes });
            unit.note(notes)
        }
        Ok(Generated::Text(text)) => {
            unit.result = Some(crate::Output { path: unit.options.output.clone(), bytes: text.into() });
            Err(crate::unit::Stop)
        }
        Err(problems) => unit.note(problems),
    }
}

/// In generated code a violation is a bug of ours, in a listing one of its author's.
fn validate(unit: &mut Unit) -> Step {
    let Some(module) = unit.code.as_ref().map(|code| &code.module) else { return Ok(()) };
    let within_limits = |()| if has_forms(unit) { beam_lib::limits::validate(module) } else { Ok(()) };
    let Err(violation) = beam_lib::validate(module).and_then(within_limits) else { return Ok(()) };
    let text = violation.to_string();
    Err(unit.fail(if has_forms(unit) {
        internal_error("validation", &text)
    } else {
        Problem::error("invalid_code", text)
    }))
}
