//! Runs a module's parse transforms: first those of the options, then those of its `-compile` attributes.
//!
//! OTP's most common ones are built in, which spares a VM. The environment runs the others.

mod attributes;
mod eunit;
mod match_spec;
mod qlc;

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Form};
use term::{Atom, Term, atom};

use crate::errors::own_error;
use crate::options::first;
use crate::unit::{Step, Stop, Unit};
use crate::{Options, Transformed};

type BuiltIn = fn(Vec<Form>, &Options) -> Transformed;

/// What does the work of `module` on the unit's present forms, unless that takes the module itself.
fn built_in(unit: &Unit, module: Atom) -> Option<BuiltIn> {
    let run: BuiltIn = match module.as_str() {
        "eunit_autoexport" => eunit::autoexport,
        "ms_transform" => |forms, _| match_spec::translate(forms),
        "sys_pre_attributes" => attributes::edit,
        "qlc" if !qlc::may_have_query(&unit.forms) => |forms, _| qlc::without_query(forms),
        _ => return None,
    };
    (!unit.environment.replaces(module)).then_some(run)
}

/// Notes the transforms among the unit's inputs.
pub(crate) fn note(unit: &mut Unit) {
    (unit.inputs.built_in_transforms, unit.inputs.transforms) =
        requested(unit).filter_map(Term::as_atom).partition(|module| built_in(unit, *module).is_some());
}

fn requested<'a>(unit: &'a Unit) -> impl Iterator<Item = &'a Term> {
    let directives = erl_parse::directives(&unit.forms).filter_map(|directive| directive.transform());
    unit.options.terms().iter().filter_map(transform_of).chain(directives)
}

fn transform_of(option: &Term) -> Option<&Term> {
    match option.as_tuple()? {
        [Term::Atom(name), module] if *name == atom!("parse_transform") => Some(module),
        _ => None,
    }
}

pub(crate) fn run(unit: &mut Unit) -> Step {
    let transforms: Vec<Term> = requested(unit).cloned().collect();
    if transforms.is_empty() {
        return Ok(());
    }
    remove_requests(&mut unit.forms);
    transforms.into_iter().try_for_each(|module| match module {
        Term::Atom(module) => run_one(unit, module),
        other => {
            Err(unit
                .fail(Problem::error("parse_transform", format!("the parse transform {other} is no module's name"))))
        }
    })?;
    finish(unit);
    Ok(())
}

/// Takes account of what the transforms may have added.
pub(crate) fn finish(unit: &mut Unit) {
    if wants_lines_only(&unit.options) {
        strip_columns(&mut unit.forms);
    }
    unit.note_behaviours();
}

fn run_one(unit: &mut Unit, module: Atom) -> Step {
    let (built_in, forms) = (built_in(unit, module), std::mem::take(&mut unit.forms));
    let transformed = match built_in {
        Some(run) => Some(run(forms, &unit.options)),
        None => unit.environment.transform(module, forms, unit.options.terms()),
    };
    let Some(transformed) = transformed else {
        let message = format!("undefined parse transform '{}'", module.as_str());
        return Err(unit.fail(own_error("undef_parse_transform", message, [module.into()])));
    };
    unit.log.push_str(&transformed.log);
    unit.note(transformed.problems)?;
    unit.forms = transformed.forms.ok_or_else(|| -> Stop {
        unit.fail(Problem::error(
            "parse_transform",
            format!("parse transform '{}' failed without a reason", module.as_str()),
        ))
    })?;
    Ok(())
}

/// The stored forms must not ask for the transforms again, since tools compile them anew.
fn remove_requests(forms: &mut Vec<Form>) {
    forms.retain_mut(|form| match form {
        Form::Attribute(_, Attribute::Other(name, value)) if *name == atom!("compile") => {
            if let Term::Cons(_) = value {
                *value = Term::list(value.elements().filter(|option| transform_of(option).is_none()).cloned());
            }
            transform_of(value).is_none()
        }
        _ => true,
    });
}

pub(crate) fn wants_lines_only(options: &Options) -> bool {
    first!(options, ErrorLocation) == Some(&atom!("line"))
}

pub(crate) fn strip_columns(forms: &mut [Form]) {
    forms.iter_mut().for_each(|form| form.map_locations(Location::without_column));
}
