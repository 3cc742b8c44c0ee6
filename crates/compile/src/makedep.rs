//! The Makefile rule that names a module's source and headers.

use std::path::{Path, PathBuf};

use erl_parse::ast::{Attribute, Form};
use rustc_hash::FxHashSet;
use term::{Term, atom};

use crate::CompileOption::*;
use crate::Output;
use crate::environment::without_dot;
use crate::options::first;
use crate::unit::{Step, Stop, Unit};

const WIDTH: usize = 76;

pub(crate) fn run(unit: &mut Unit) -> Step {
    let mut rule = rule(unit);
    let path = match unit.options.value("makedep_output") {
        None => Some(unit.output_path("Pbeam")),
        Some(Term::Atom(device)) if *device == atom!("standard_error") => {
            unit.log.push_str(&std::mem::take(&mut rule));
            None
        }
        Some(file) => file.to_text().map(PathBuf::from),
    };
    let rule = rule.into_bytes();
    if unit.has(MakedepSideEffect) {
        unit.side_effect = Some(Output { path, bytes: rule });
        return Ok(());
    }
    let path = unit.options.output.clone().or(path.filter(|_| unit.is_file && !unit.has(Binary)));
    unit.result = Some(Output { path, bytes: rule });
    Err(Stop)
}

fn rule(unit: &Unit) -> String {
    let mut rule = match first!(unit.options, MakedepTarget) {
        Some(target) if unit.options.is_on("makedep_quote_target") => escape(target),
        Some(target) => target.clone(),
        None => {
            let target = unit.output_path("beam");
            let here = unit.environment.absolute(Path::new(".")).unwrap_or_default();
            escape(&target.strip_prefix(here).unwrap_or(&target).to_string_lossy())
        }
    } + ":";
    let mut column = rule.chars().count();
    let mut phony_rules = String::new();
    let (add_missing, phony) = (unit.options.is_on("makedep_add_missing"), unit.options.is_on("makedep_phony"));
    let mut seen = FxHashSet::default();
    for file in unit.forms.iter().filter_map(|form| prerequisite(form, add_missing)) {
        let name = escape(&without_dot(Path::new(&file)).to_string_lossy());
        if !seen.insert(name.clone()) {
            continue;
        }
        let width = name.chars().count();
        let wraps = column + 1 + width > WIDTH;
        column = if wraps { 2 + width } else { column + 1 + width };
        rule.extend([if wraps { " \\\n  " } else { " " }, &name]);
        if phony && *file != *unit.file {
            phony_rules.extend(["\n\n", &name, ":"]);
        }
    }
    rule + &phony_rules + "\n"
}

fn prerequisite(form: &Form, add_missing: bool) -> Option<String> {
    match form {
        Form::Attribute(_, Attribute::File(file, _)) => Some(file.to_string()),
        Form::Problem(problem) if add_missing => match problem.reason.as_ref()?.descriptor.as_tuple()? {
            [Term::Atom(tag), Term::Atom(kind), file] if (*tag, *kind) == (atom!("include"), atom!("file")) => {
                file.to_text()
            }
            _ => None,
        },
        _ => None,
    }
}

/// A file name as one word of a rule. make has no way to write a line break in one, so a wildcard stands for it.
fn escape(name: &str) -> String {
    let mut word = String::with_capacity(name.len());
    for character in name.chars() {
        match character {
            '$' => word.push_str("$$"),
            '\n' | '\r' => word.push('?'),
            ' ' | '\t' | '#' | ';' => word.extend(['\\', character]),
            ':' if !cfg!(windows) => word.push_str("\\:"),
            _ => word.push(character),
        }
    }
    word
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_one_word_for_make() {
        assert_eq!(super::escape("my dir/$(x) #1\n.hrl"), r"my\ dir/$$(x)\ \#1?.hrl");
    }
}
