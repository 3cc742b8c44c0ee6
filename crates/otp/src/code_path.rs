//! Where modules and applications are, by the rules of OTP's code server.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use term::Atom;

use crate::installation::Installation;

/// The places that are searched for modules besides OTP's own, in the order of the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CodePath {
    /// Folders of BEAM files that come first: `-pa`.
    pub front: Vec<PathBuf>,
    /// Folders of applications, which come before OTP's: `ERL_LIBS`.
    pub libraries: Vec<PathBuf>,
    /// Folders of BEAM files that come after OTP's: `-pz`.
    pub back: Vec<PathBuf>,
    /// The folder that the modules being compiled go to. Unlike the others, it does not make an application known.
    pub output: Option<PathBuf>,
}

/// A code path with its applications listed.
pub(crate) struct Folders {
    modules: Vec<PathBuf>,
    applications: FxHashMap<String, PathBuf>,
}

impl Folders {
    pub(crate) fn new(path: &CodePath, installation: Option<&Installation>) -> Self {
        let existing = |folders: &[PathBuf]| {
            folders
                .iter()
                .filter(|folder| folder.is_dir())
                .map(|folder| folder.components().collect())
                .collect::<Vec<PathBuf>>()
        };
        let mut modules = existing(&path.front);
        modules
            .extend(path.libraries.iter().flat_map(|folder| newest_applications(folder)).filter(|ebin| ebin.is_dir()));
        modules.extend(installation.into_iter().flat_map(|otp| newest_applications(&otp.root.join("lib"))));
        modules.extend(existing(&path.back));
        let applications = modules.iter().rev().filter_map(|folder| application_of(folder)).collect();
        modules.extend(path.output.clone());
        Folders { modules, applications }
    }

    pub(crate) fn application(&self, name: &str) -> Option<PathBuf> {
        self.applications.get(name).cloned()
    }

    pub(crate) fn modules(&self) -> impl Iterator<Item = Atom> {
        let files = self.modules.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        files.filter_map(|file| Some(Atom::new(file.file_name().to_str()?.strip_suffix(".beam")?)))
    }

    pub(crate) fn module(&self, module: Atom) -> Option<PathBuf> {
        let file = format!("{}.beam", module.as_str());
        self.modules.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
    }
}

impl CodePath {
    /// The same from any folder, if relative paths start in `here`.
    pub(crate) fn absolute(&self, here: &Path) -> io::Result<CodePath> {
        let one = |folder: &PathBuf| std::path::absolute(Path::new(".").join(here).join(folder));
        let all = |folders: &[PathBuf]| folders.iter().map(one).collect::<io::Result<_>>();
        let output = self.output.as_ref().map(one).transpose()?;
        Ok(CodePath { front: all(&self.front)?, libraries: all(&self.libraries)?, back: all(&self.back)?, output })
    }
}

/// The folders in which the code server looks for modules.
pub(crate) struct Search {
    pub all: Vec<PathBuf>,
    /// Those of kernel and stdlib, before which only `-pa` comes.
    pub essential: Vec<PathBuf>,
}

impl Search {
    pub(crate) fn new(path: &CodePath, installation: &Installation) -> Self {
        let is_essential = |folder: &PathBuf| {
            folder.starts_with(installation.root.join("lib"))
                && application_of(folder).is_some_and(|(name, _)| name == "kernel" || name == "stdlib")
        };
        let mut all = Folders::new(path, Some(installation)).modules;
        all.sort_by_cached_key(|folder| (!path.front.contains(folder)).then(|| !is_essential(folder)));
        Search { essential: all.iter().filter(|folder| is_essential(folder)).cloned().collect(), all }
    }
}

/// The name and folder of the application that a folder of modules belongs to: `name-1.0/ebin`, or just `name`.
fn application_of(folder: &Path) -> Option<(String, PathBuf)> {
    let mut home = if folder.ends_with("ebin") { folder.parent()? } else { folder }.to_owned();
    if home.file_name().is_none() {
        home = std::path::absolute(Path::new(".").join(home)).ok()?;
    }
    Some((home.file_name()?.to_str()?.split('-').next()?.to_owned(), home))
}

/// The `ebin` of the highest version of each application in `library`.
fn newest_applications(library: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut newest = BTreeMap::<String, (Vec<u64>, PathBuf)>::new();
    for entry in library.read_dir().into_iter().flatten().flatten() {
        let folder_name = entry.file_name().to_string_lossy().into_owned();
        let (name, version) = folder_name.split_once('-').unwrap_or((&folder_name, ""));
        let candidate = (version.split('.').map_while(|part| part.parse().ok()).collect(), entry.path().join("ebin"));
        let best = newest.entry(name.to_owned()).or_default();
        *best = candidate.max(std::mem::take(best));
    }
    newest.into_values().map(|(_, ebin)| ebin)
}
