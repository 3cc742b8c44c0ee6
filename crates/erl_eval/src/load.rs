//! From source, forms or a BEAM file to a module that can run.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use beam_lib::Beam;
use diagnostic::{Location, Problem, Severity};
use erl_parse::ast::{Attribute, Form};
use erl_parse::directives;
use lower::tree;
use term::{Atom, Term, atom};

use crate::code::{Module, RecordDefinition};
use crate::{Error, translate};

/// How exactly exceptions are placed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    /// Enough for stack traces, and sooner loaded.
    Lines,
    /// Enough to underline an expression.
    Columns,
}

/// Source text can include nothing, and sees no environment variables.
pub(crate) fn parse(file: &str, source: &str) -> Result<Vec<Form>, Error> {
    let (options, files, headers) =
        (epp::Options::default(), std::collections::HashMap::new(), epp::Headers::default());
    let preprocessor = epp::Preprocessor::new(Path::new(file), source.as_bytes(), &options, &files, &headers)?;
    Ok(preprocessor.parse().forms)
}

/// The errors in a module.
pub(crate) fn lint(file: &str, forms: &[Form]) -> Vec<Problem> {
    let mut options = erl_lint::Options::new(file);
    options.terms.push(Term::tuple([atom!("features").into(), Term::list([atom!("compr_assign").into()])]));
    let mut problems = erl_lint::module(forms, &options, &options.release);
    problems.retain(|problem| problem.severity == Severity::Error);
    problems
}

pub(crate) fn checked(file: &str, forms: &[Form]) -> Result<Arc<Module>, Error> {
    let mut errors = lint(file, forms);
    let transforms = directives(forms).filter_map(|directive| Some((directive.at, directive.transform()?)));
    errors.extend(transforms.map(|(at, module)| {
        let problem =
            Problem::error("parse_transform", format!("the interpreter does not run parse transform {module}"));
        problem.at(at).in_file(file).with_hint("compile the module with debug_info, and load the BEAM file")
    }));
    if errors.is_empty() { module(file, forms, Precision::Columns, false) } else { Err(Error::Invalid(errors)) }
}

/// The module in a BEAM file's debug information.
pub(crate) fn beam(bytes: &[u8], precision: Precision) -> Result<Arc<Module>, Error> {
    let invalid = |message: String| Error::Invalid(vec![Problem::error("bad_beam", message)]);
    let beam = Beam::from_bytes(bytes).map_err(|error| invalid(error.to_string()))?;
    let code = beam.abstract_code().map_err(|error| invalid(format!("module {}: {error}", beam.module())))?;
    let code = code.ok_or_else(|| invalid(format!("module {} was compiled without debug_info", beam.module())))?;
    let forms: Result<Vec<Form>, _> = code.elements().map(Form::from_term).collect();
    let forms = forms.map_err(|error| invalid(format!("module {}: {error}", beam.module())))?;
    let options = beam.compile_info().unwrap_or_default();
    let options = options.elements().filter_map(|entry| entry.as_tuple()?.get(1)).flat_map(Term::elements);
    let export_all = { options }.any(|option| *option == atom!("export_all").into());
    module(&format!("{}.erl", beam.module().as_str()), &forms, precision, export_all)
}

/// Translates forms that have no errors.
pub(crate) fn module(file: &str, forms: &[Form], precision: Precision, export_all: bool) -> Result<Arc<Module>, Error> {
    static VERSIONS: AtomicU32 = AtomicU32::new(1);
    // The core tree keeps only lines, so each location becomes a line of its own, by which it is found again.
    let mut locations = vec![Location::NONE];
    let mut number = |location| {
        locations.push(location);
        Location::at_line(locations.len() as u32 - 1)
    };
    let renumber = |form: &Form| {
        let mut form = form.clone();
        if matches!(form, Form::Function(_) | Form::Attribute(_, Attribute::Record(_))) {
            form.map_locations(&mut number);
        }
        form
    };
    let renumbered: Option<Vec<Form>> = (precision == Precision::Columns).then(|| forms.iter().map(renumber).collect());
    let locate = |line: u32| match precision {
        Precision::Lines => Location::at_line(line),
        Precision::Columns => locations.get(line as usize).copied().unwrap_or_default(),
    };

    let mut options =
        lower::Options::read(term::Release::default(), directives(forms).map(|directive| directive.option));
    (options.export_all, options.no_fold) = (options.export_all || export_all, true);
    let arena = lower::Arena::default();
    let core = lower::module(renumbered.as_deref().unwrap_or(forms), file, &options, &arena, &mut Vec::new()).map_err(
        |mut problems| {
            problems.iter_mut().for_each(|problem| problem.location = problem.location.map(|at| locate(at.line())));
            Error::Invalid(problems)
        },
    )?;
    let (functions, imports) = translate::module(&core, &locate);
    let indexed = || core.functions.iter().zip(0..);
    Ok(Arc::new(Module {
        name: core.name,
        version: VERSIONS.fetch_add(1, Ordering::Relaxed),
        functions,
        exports: indexed().filter(|(function, _)| function.exported).map(|(f, index)| (f.name, index)).collect(),
        on_load: indexed().find(|(function, _)| function.on_load).map(|(_, index)| index),
        imports,
        records: core.records.iter().map(|record| (record.name, record_definition(record))).collect(),
        attributes: Term::list(forms.iter().filter_map(attribute)),
    }))
}

fn record_definition(record: &tree::NativeRecord) -> RecordDefinition {
    let (fields, defaults): (Vec<Atom>, _) = record.fields.iter().cloned().unzip();
    RecordDefinition { exported: record.exported, fields: fields.into(), defaults }
}

/// A form as `module_info(attributes)` shows it, if it does.
fn attribute(form: &Form) -> Option<Term> {
    let Form::Attribute(_, Attribute::Other(name, value)) = form else { return None };
    let hidden = "compile doc docformat export_record export_type moduledoc nifs optional_callbacks";
    let value = if matches!(value, Term::Nil | Term::Cons(_)) { value.clone() } else { Term::list([value.clone()]) };
    hidden.split(' ').all(|hidden| hidden != name.as_str()).then(|| Term::tuple([(*name).into(), value]))
}

/// The interpreter's own version of one of OTP's modules, for where there is no OTP.
pub(crate) fn built_in(name: Atom) -> Option<Arc<Module>> {
    let source = match name.as_str() {
        "binary" => include_str!("ecc_binary.erl"),
        "lists" => include_str!("ecc_lists.erl"),
        "maps" => include_str!("ecc_maps.erl"),
        _ => return None,
    };
    let file = format!("{name}.erl");
    let mut forms = parse(&file, source).ok()?;
    for form in &mut forms {
        if let Form::Attribute(_, Attribute::Module(declared)) = form {
            *declared = name;
        }
    }
    module(&file, &forms, Precision::Lines, false).ok()
}
