//! The wildcards of `filelib`: `?`, `*`, `**`, `[a-z]` and `{a,b}`.

use std::path::{Path, PathBuf};

use crate::disk;

/// The paths from `folder` that match, in order. Unlike in `filelib`, only a dot matches the one that starts a name.
pub(crate) fn expand(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let mut found = Vec::new();
    for pattern in alternatives(pattern) {
        let mut paths = vec![folder.to_owned()];
        for step in Path::new(&pattern).components() {
            let step = step.as_os_str().to_string_lossy();
            paths = paths.iter().map(|path| follow(path, &step)).collect::<Result<Vec<_>, _>>()?.concat();
        }
        found.extend(paths.into_iter().filter(|path| disk::or_here(path).exists()));
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// The paths that one step of a pattern leads to.
fn follow(folder: &Path, step: &str) -> Result<Vec<PathBuf>, String> {
    match step {
        "." => Ok(vec![folder.into()]),
        "**" => Ok(disk::walk(folder, true, disk::is_hidden).map_err(|error| error.to_string())?.1),
        _ if !step.contains(['*', '?', '[']) => Ok(vec![folder.join(step)]),
        _ => {
            let pattern = glob::Pattern::new(step).map_err(|error| error.msg)?;
            let options = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
            let matches = |path: &PathBuf| {
                path.file_name().is_some_and(|name| pattern.matches_with(&name.to_string_lossy(), options))
            };
            Ok(disk::entries(folder).unwrap_or_default().into_iter().map(|(path, _)| path).filter(matches).collect())
        }
    }
}

/// The patterns that one with `{a,b}` in it stands for.
fn alternatives(pattern: &str) -> Vec<String> {
    let group = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = group else { return vec![pattern.into()] };
    choices.split(',').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
}
