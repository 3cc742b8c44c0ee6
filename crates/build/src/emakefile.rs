//! The `Emakefile` of `erl -make`: entries `Modules.` or `{Modules, Options}.`, of which the first to name a file counts.

use std::path::{Path, PathBuf};

use compile::CompileOption;
use rustc_hash::FxHashSet;
use term::Term;

use crate::error::Error;
use crate::plan::{Group, Plan};
use crate::terms::word;
use crate::wildcard;

pub(crate) fn plan(folder: &Path) -> Result<Plan, Error> {
    let path = folder.join("Emakefile");
    let mut plan = Plan::new(folder, folder.join(".ecc/cache"));
    let mut taken = FxHashSet::default();
    for entry in consult::file(&path)? {
        let invalid = |why: &str| Error::invalid(&path, format!("{why}: {entry}"));
        let (modules, options) = match entry.as_tuple() {
            Some([modules, options]) => {
                (modules, options.to_vec().ok_or_else(|| invalid("the options must be a list"))?)
            }
            _ => (&entry, Vec::new()),
        };
        let mut group = group(folder, &options);
        for pattern in patterns(modules).ok_or_else(|| invalid("expected Modules or {Modules, Options}"))? {
            let file = format!("{}.erl", pattern.strip_suffix(".erl").unwrap_or(&pattern));
            let files = if file.contains('*') {
                wildcard::expand(folder, &file).map_err(|why| invalid(&why))?
            } else {
                vec![folder.join(&file)]
            };
            let fixed = Path::new(&file).ancestors().skip(1).find(|part| !part.to_string_lossy().contains(['*', '{']));
            plan.folders.extend(fixed.map(|part| folder.join(part)));
            group.sources.extend(files.into_iter().filter(|file| taken.insert(file.clone())));
        }
        plan.groups.push(group);
    }
    Ok(plan)
}

fn group(folder: &Path, terms: &[&Term]) -> Group {
    let (mut output, mut options): (Option<PathBuf>, _) = (None, Vec::new());
    for option in terms.iter().copied().map(CompileOption::from_term) {
        match option {
            CompileOption::OutDir(path) => _ = output.get_or_insert(folder.join(path)),
            CompileOption::Include(path) => options.push(CompileOption::Include(folder.join(path))),
            option => options.push(option),
        }
    }
    Group::new(output.unwrap_or(folder.into()), options)
}

/// An atom or a string, or a list of those.
fn patterns(modules: &Term) -> Option<Vec<String>> {
    match modules.to_vec() {
        Some(list) if list.iter().all(|element| element.as_i64().is_none()) => list.into_iter().map(word).collect(),
        _ => Some(vec![word(modules)?]),
    }
}
