//! The passes that follow parsing, in order.

use beam_lib::listing::Listing;
use diagnostic::Problem;
use erl_parse::ast::{Attribute, Form};
use term::atom;

use crate::CompileOption::{self, *};
use crate::backend::{self, Generated, Settings};
use crate::behaviours::Lookup;
use crate::input::Format;
use crate::unit::{Step, Unit, internal_error};
use crate::{Options, chunks, docs, expand, makedep, transform};

/// A pass: its name, whether a unit needs it, and what it does.
type Pass = (&'static str, fn(&Unit) -> bool, fn(&mut Unit) -> Step);

#[rustfmt::skip]
const PASSES: &[Pass] = &[
    ("transform",  |unit| unit.format == Format::Source && !unit.is_checked, transform::run),
    ("makedep",    |unit| unit.has(Makedep) || unit.has(MakedepSideEffect), makedep::run),
    ("lint",       needs_lint,                                           lint),
    ("validated",  |unit| unit.has(BasicValidation),                     validated),
    ("list_forms", |unit| unit.has(ListPreprocessed),                    |unit| list_source(unit, "P")),
    ("list_terms", |unit| unit.has(ToAbstract),                          list_terms),
    ("docs",       |unit| has_forms(unit) && !unit.has(NoDocs),          docs::run),
    ("directives", has_forms,                                            apply_directives),
    ("expand",     |unit| unit.has(ListExpanded) || unit.has(ToExpanded), expand_records),
    ("list_forms", |unit| unit.has(ListExpanded),                        |unit| list_source(unit, "E")),
    ("list_terms", |unit| unit.has(ToExpanded),                          list_terms),
    ("advise",     |unit| has_forms(unit) && !unit.is_checked,           advise),
    ("checked",    |unit| unit.options.check_only,                       checked),
    ("generate",   has_forms,                                            generate),
    ("validate",   |_| true,                                             validate),
    ("validated",  |unit| unit.has(StrongValidation),                    validated),
    ("list_code",  |unit| lists_assembly(&unit.options),                 list_assembly),
    ("debug_info", |unit| !unit.has(Slim),                               chunks::debug_info),
    ("assemble",   |_| true,                                             chunks::assemble),
];

pub(crate) fn run(unit: &mut Unit) {
    for &(name, needed, pass) in PASSES {
        if needed(unit) {
            unit.run(name, pass);
        }
    }
}

/// Whether the passes run to their end, given no errors.
pub(crate) fn makes_beam_file(options: &Options) -> bool {
    const STOPS: [CompileOption; 6] =
        [BasicValidation, StrongValidation, ListPreprocessed, ListExpanded, ToAbstract, ToExpanded];
    let only_makedep = options.has(Makedep) && !options.has(MakedepSideEffect);
    !(only_makedep
        || options.check_only
        || lists_assembly(options)
        || options.emit.is_some()
        || STOPS.into_iter().any(|stop| options.has(stop)))
}

fn lists_assembly(options: &Options) -> bool {
    options.has(ListAssembly) || options.has_atom(atom!("to_asm"))
}

fn has_forms(unit: &Unit) -> bool {
    unit.format != Format::Assembly
}

fn needs_lint(unit: &Unit) -> bool {
    !unit.is_checked && (unit.format == Format::Source || has_forms(unit) && !unit.has(NoLint))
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
    erl_lint::module(forms, &options, &Lookup { compiler: unit.compiler, release: options.release })
}

pub(crate) fn lint(unit: &mut Unit) -> Step {
    unit.note(lint_problems(unit, &unit.forms))?;
    unit.compiler.behaviours.learn(unit.module(), &unit.forms);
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
    expand::module(&mut unit.forms, unit.options.release);
    Ok(())
}

fn list_source(unit: &mut Unit, extension: &str) -> Step {
    unit.deliver(extension, erl_pp::forms(&unit.forms))
}

fn list_terms(unit: &mut Unit) -> Step {
    let terms: Vec<_> = unit.forms.iter().map(Form::to_term).collect();
    unit.deliver("abstr", consult::print(&terms))
}

/// From here on `-compile` attributes count, and documentation is no longer among the forms.
fn apply_directives(unit: &mut Unit) -> Step {
    let is_format =
        |form: &Form| matches!(form, Form::Attribute(_, Attribute::Other(name, _)) if *name == atom!("docformat"));
    unit.forms.retain(|form| !docs::is_documentation(form) && !is_format(form));
    let directives = unit.directives();
    unit.options.prepend(&directives);
    unit.note(unit.options.refusal())
}

fn generate(unit: &mut Unit) -> Step {
    let settings = Settings {
        release: unit.options.release,
        file: &unit.file,
        options: unit.options.terms(),
        listing: lists_assembly(&unit.options),
        emit: unit.options.emit,
        times: &unit.times,
    };
    match backend::generate(&unit.forms, &settings) {
        Ok(Generated::Code(module)) => {
            unit.code = Some(Listing { module, attributes: chunks::attributes(&unit.forms) });
            Ok(())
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
    let Some(Err(violation)) = unit.code.as_ref().map(|code| beam_lib::validate(&code.module)) else { return Ok(()) };
    let text = violation.to_string();
    Err(unit.fail(if has_forms(unit) {
        internal_error("validation", &text)
    } else {
        Problem::error("invalid_code", text)
    }))
}

fn list_assembly(unit: &mut Unit) -> Step {
    let text = unit.code.as_ref().map(|code| code.to_text(unit.options.release));
    unit.deliver("S", text.unwrap_or_default())
}
