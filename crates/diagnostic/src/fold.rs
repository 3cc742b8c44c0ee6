//! Causes instead of avalanches: which problems merely follow from another, and which a macro repeats.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::sources::Source;
use crate::words::is_name_character;
use crate::{Link, Problem, Severity, Sources};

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
    Some(((file, form.start), defined_name(&source, form).map(String::from)))
}

/// The name of the function that these words define, or the first name in their attribute.
fn defined_name(source: &Source, form: Range<usize>) -> Option<&str> {
    let mut words = source.words().ranges[form].iter().map(|word| &source.text[word.clone()]).peekable();
    if words.next_if_eq(&"-").is_some() {
        words.next();
    }
    words.take(2).find(|word| word.starts_with(|c| is_name_character(c) || c == '\''))
}

pub(crate) fn fold<'a>(problems: &'a [Problem], sources: &mut Sources<'_>) -> Vec<Cause<'a>> {
    let forms: Vec<_> = problems.iter().map(|problem| form_of(problem, sources)).collect();
    let first_with = |link| problems.iter().position(|problem| problem.links.contains(&link));
    let (missing_header, unread_text) = (first_with(Link::LosesHeader), first_with(Link::LosesText));
    // An error of the scanner, preprocessor or parser takes the place of its whole form.
    let reads_source =
        |module: &str| matches!(module, "file_io_server" | "erl_scan" | "epp" | "erl_features" | "erl_parse");
    let loses_form = |problem: &Problem| {
        problem.severity == Severity::Error
            && problem.reason.as_ref().is_some_and(|it| reads_source(it.module.as_str()))
    };
    let lost: Vec<_> = (0..problems.len()).filter(|&index| loses_form(&problems[index])).take(MOST_LOST).collect();
    let mut lost_variables = FxHashMap::default();
    for (index, form) in forms.iter().enumerate() {
        if let Some((form, _)) = form.as_ref().filter(|_| problems[index].links.contains(&Link::LosesVariables)) {
            lost_variables.entry(*form).or_insert(index);
        }
    }

    let first_in_form = |index: usize| {
        let form = forms[index].as_ref()?.0;
        lost.iter().copied().find(|&other| forms[other].as_ref().is_some_and(|other| other.0 == form))
    };
    let cause_by = |link: &Link, index: usize| match link {
        Link::NeedsHeader => missing_header,
        Link::NeedsText => unread_text,
        Link::NeedsVariables => lost_variables.get(&forms[index].as_ref()?.0).copied(),
        Link::NeedsDefinition(name) => {
            let name = name.to_string();
            lost.iter().copied().find(|&cause| matches!(&forms[cause], Some((_, Some(defined))) if *defined == name))
        }
        Link::NeedsUse => lost.first().copied(),
        Link::LosesHeader | Link::LosesText | Link::LosesVariables => None,
    };
    let direct_cause = |index: usize| {
        let problem = &problems[index];
        let linked = problem.links.iter().find_map(|link| cause_by(link, index));
        let in_lost_form = || first_in_form(index).filter(|_| loses_form(problem) && problem.links.is_empty());
        linked.or_else(in_lost_form).filter(|&cause| cause != index)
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
