//! Causes instead of avalanches: which problems merely follow from another, and which a macro repeats.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::span::mentions;
use crate::{Problem, Severity, Sources};

/// What a name draws when its definition is missing.
const UNDEFINED: [&str; 6] = [
    "undefined_function",
    "spec_fun_undefined",
    "undefined_record",
    "undefined_type",
    "undefined_behaviour_func",
    "bad_inline",
];

/// What a definition draws when the code that uses it is missing.
const UNUSED: [&str; 4] = ["unused_function", "unused_type", "unused_record", "unused_import"];

/// What a variable draws when the record that binds or uses it is not understood.
const VARIABLES: [&str; 2] = ["unbound_var", "unused_var"];

/// How many lost definitions a problem is compared with.
const MOST_LOST: usize = 100;

/// A problem that is shown, with those that are not.
pub(crate) struct Cause<'a> {
    pub problem: &'a Problem,
    /// The same problem at other calls of the same macro.
    pub repeats: usize,
    pub consequences: Vec<&'a Problem>,
}

/// The form that a problem stands in: its file and first word, and the name that it defines.
fn form_of<'a>(problem: &'a Problem, sources: &mut Sources<'_>) -> Option<((&'a str, usize), Option<String>)> {
    let file = problem.file.as_deref()?;
    let source = sources.get(file)?;
    let form = source.words().form_around(source.words().at(source.offset(problem.location?)?));
    Some(((file, form.start), source.defined_name(form).map(|at| source.word(at).to_owned())))
}

pub(crate) fn fold<'a>(problems: &'a [Problem], sources: &mut Sources<'_>) -> Vec<Cause<'a>> {
    let forms: Vec<_> = problems.iter().map(|problem| form_of(problem, sources)).collect();
    let missing_header = problems.iter().position(|problem| problem.code == "include");
    // An error of the scanner, preprocessor or parser takes the place of its whole form.
    let loses_form = |problem: &Problem| problem.severity == Severity::Error && problem.reason.is_some();
    let lost: Vec<_> = (0..problems.len()).filter(|&index| loses_form(&problems[index])).take(MOST_LOST).collect();
    let mut bad_records = FxHashMap::default();
    for (index, form) in forms.iter().enumerate() {
        if let ("undefined_record" | "undefined_field", Some((form, _))) = (problems[index].code, form) {
            bad_records.entry(*form).or_insert(index);
        }
    }

    let first_in_form = |index: usize| {
        let form = forms[index].as_ref()?.0;
        lost.iter().copied().find(|&other| forms[other].as_ref().is_some_and(|other| other.0 == form))
    };
    let direct_cause = |index: usize| {
        let problem = &problems[index];
        let defines =
            |&cause: &usize| matches!(&forms[cause], Some((_, Some(name))) if mentions(&problem.message, name));
        match problem.code {
            "undefined" => missing_header,
            "invalid_unicode" => None,
            "cannot_parse" => lost.iter().copied().find(|&other| problems[other].code == "invalid_unicode"),
            _ if loses_form(problem) => first_in_form(index),
            code if UNDEFINED.contains(&code) => {
                let from_header = missing_header.filter(|_| matches!(code, "undefined_record" | "undefined_type"));
                lost.iter().copied().find(defines).or(from_header)
            }
            code if UNUSED.contains(&code) => lost.first().copied(),
            code if VARIABLES.contains(&code) => bad_records.get(&forms[index].as_ref()?.0).copied(),
            _ => None,
        }
        .filter(|&cause| cause != index)
    };

    let mut causes = BTreeMap::new();
    let mut from_macros = FxHashMap::default();
    for (index, problem) in problems.iter().enumerate() {
        const LONGEST_CHAIN: usize = 4;
        let root = std::iter::successors(Some(index), |&effect| direct_cause(effect)).take(LONGEST_CHAIN).last();
        let root = root.unwrap_or(index);
        let first = match &problem.expansion {
            Some(definition) if root == index => {
                let key = (definition.file_for(problem), definition.location.position(), &problem.message);
                *from_macros.entry(key).or_insert(index)
            }
            _ => root,
        };
        let cause =
            causes.entry(first).or_insert(Cause { problem: &problems[first], repeats: 0, consequences: Vec::new() });
        if root != index {
            cause.consequences.push(problem);
        } else if first != index {
            cause.repeats += 1;
        }
    }
    causes.into_values().collect()
}
