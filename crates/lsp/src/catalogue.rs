//! Which source files there are below some folders.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

/// The folders in which build tools keep other people's code, and copies.
const OF_DEPENDENCIES: [&str; 4] = ["_build", "_checkouts", "_rel", "deps"];

/// What tells that a file has changed.
pub(crate) type Stamp = Option<(SystemTime, u64)>;

pub(crate) fn stamp(path: &Path) -> Stamp {
    let found = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((found.modified().ok()?, found.len()))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// The user's own files, and their dependencies.
    Project,
    /// The user's own files in this very folder.
    Folder,
    Library,
}

#[derive(Default)]
pub(crate) struct Catalogue {
    /// The user's own modules and headers.
    pub own: BTreeMap<OsString, Stamp>,
    /// The files that describe the user's projects.
    pub configs: BTreeMap<OsString, Stamp>,
    /// The modules and headers by their file names.
    pub by_name: FxHashMap<OsString, Vec<PathBuf>>,
    pub applications: FxHashMap<String, PathBuf>,
    seen: FxHashSet<PathBuf>,
}

impl Catalogue {
    pub fn new(folders: impl IntoIterator<Item = (PathBuf, Reach)>) -> Self {
        let (mut catalogue, mut round) = (Catalogue::default(), Vec::from_iter(folders));
        // Dependencies and links come in a later round, so that a file which is also the user's own counts as that.
        while !round.is_empty() {
            let mut later = Vec::new();
            round.into_iter().for_each(|(folder, reach)| catalogue.add_folder(folder, reach, &mut later));
            round = later;
        }
        catalogue
    }

    fn add_folder(&mut self, folder: PathBuf, reach: Reach, later: &mut Vec<(PathBuf, Reach)>) {
        if reach != Reach::Folder && !self.seen.insert(folder.clone()) {
            return;
        }
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            entries.filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?))).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, kind) in entries {
            let (path, text) = (folder.join(&name), name.to_string_lossy());
            if text.starts_with('.') || ["ebin", "node_modules"].contains(&&*text) {
                continue;
            }
            let inner = if OF_DEPENDENCIES.contains(&&*text) { Reach::Library } else { reach };
            if !(kind.is_dir() || kind.is_symlink() && path.is_dir()) {
                self.add_file(path, &name, reach);
            } else if reach == Reach::Folder {
                continue;
            } else if kind.is_symlink() {
                let target = path.canonicalize().ok().filter(|target| !folder.starts_with(target));
                later.extend(target.map(|target| (target, inner)));
            } else if inner != reach {
                later.push((path, inner));
            } else {
                self.add_folder(path, reach, later);
            }
        }
    }

    fn add_file(&mut self, path: PathBuf, name: &OsStr, reach: Reach) {
        let (text, is_own) = (name.to_string_lossy(), reach != Reach::Library);
        if is_own && is_config(&text) {
            self.configs.insert(path.clone().into(), stamp(&path));
        }
        if let Some(home) =
            path.parent().filter(|folder| folder.ends_with("src") || folder.ends_with("include")).and_then(Path::parent)
        {
            let by_folder = || home.file_name()?.to_str()?.split('-').next();
            if let Some(name) =
                text.strip_suffix(".app.src").or_else(by_folder).filter(|name| !self.applications.contains_key(*name))
            {
                self.applications.insert(name.into(), home.into());
            }
        }
        if is_source(&path) && !(is_own && self.own.insert(path.clone().into(), stamp(&path)).is_some()) {
            self.by_name.entry(name.into()).or_default().push(path);
        }
    }
}

pub(crate) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "erl" || extension == "hrl")
}

fn is_config(name: &str) -> bool {
    name.starts_with("rebar.")
        || [".app.src", ".app.src.script", ".mk", "akefile"].iter().any(|ending| name.ends_with(ending))
}

/// The folder that a dependency's file has been fetched for.
pub(crate) fn user_of(file: &Path) -> Option<&Path> {
    file.ancestors().find(|folder| OF_DEPENDENCIES.iter().any(|name| folder.ends_with(name)))?.parent()
}
