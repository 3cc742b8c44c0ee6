//! Snapshots of each pass: a few lines of Erlang in, the printed result out.

mod closures;
mod coverage;
mod expand;
mod simplify;
mod translate;
mod warnings;

use erl_parse::ast::Form;
use term::{Atom, Release, Term};

use crate::{Arena, Options};

/// The forms of `source`, each of which ends its line, and its options, which are those of `-compile` attributes.
fn parse(source: &str) -> (Vec<Form>, Options) {
    let (mut forms, mut above) = (Vec::new(), String::new());
    for text in source.split_inclusive(".\n") {
        forms.push(erl_parse::parse_form(&erl_scan::string(&format!("{above}{text}")).unwrap()).unwrap());
        above += &"\n".repeat(text.lines().count());
    }
    let terms: Vec<Term> = erl_parse::directives(&forms).map(|directive| directive.option.clone()).collect();
    (forms, Options::read(Release::default(), &terms))
}

/// The functions of a printed module, without those that every module has.
fn functions(module: &crate::tree::Module) -> String {
    let text = module.to_string();
    let written = text.split("\n\n").skip(1).filter(|function| !function.starts_with("function module_info"));
    written.collect::<Vec<_>>().join("\n")
}

fn translated(source: &str) -> String {
    let ((forms, options), arena) = (parse(source), Arena::default());
    functions(&crate::translate::module(&forms, Atom::new("m.erl"), &options, &arena).unwrap())
}

/// The result of all passes, or their errors.
fn lowered(source: &str) -> String {
    let ((forms, options), arena) = (parse(source), Arena::default());
    match crate::module(&forms, "m.erl", &options, &arena, &mut Vec::new()) {
        Ok(module) => functions(&module),
        Err(errors) => errors.iter().map(ToString::to_string).collect(),
    }
}

fn warnings(source: &str) -> String {
    let ((forms, options), arena, mut warnings) = (parse(source), Arena::default(), Vec::new());
    crate::module(&forms, "m.erl", &options, &arena, &mut warnings).unwrap();
    warnings.sort_by_key(|warning| warning.location.map(|at| at.position()));
    warnings.iter().map(|warning| format!("{warning}\n")).collect()
}
