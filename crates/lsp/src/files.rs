//! The texts that the server knows: the editor's where a file is open, and otherwise the disk's.
//!
//! Nothing is watched. The folders are listed again before an answer, as often as that takes next to no time.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use erl_scan::Source;
use lsp_types::{Location, Url};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use term::Atom;

use crate::catalogue::{Catalogue, Reach, Stamp, is_source, stamp};
use crate::outline::Outline;
use crate::text::{Span, Text};

/// A listing that is this quick is made before every answer.
const QUICK_LISTING: Duration = Duration::from_millis(3);
/// A slower one waits for this many times as long as it takes beyond that.
const LISTING_PAUSE: u32 = 30;

/// One version of a file. It is read and outlined when that is first needed, by whichever thread.
pub(crate) struct File {
    pub path: PathBuf,
    stamp: Stamp,
    text: OnceLock<Text>,
    outline: OnceLock<Outline>,
}

impl File {
    pub fn with_text(path: PathBuf, text: Text) -> Arc<File> {
        Arc::new(File { path, stamp: None, text: text.into(), outline: OnceLock::new() })
    }

    pub fn text(&self) -> &Text {
        self.text.get_or_init(|| {
            let bytes = Source::read(&self.path).unwrap_or_default();
            // An editor shows all of a file that the compiler stops in.
            let source = Source::decode(&bytes);
            Text::new(if source.defect.is_some() { String::from_utf8_lossy(&bytes) } else { source.text }.into())
        })
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::new(self.text().as_str()))
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own == extension)
    }
}

/// A file that is open in the editor.
pub(crate) struct Document {
    pub uri: Url,
    pub version: i32,
    pub file: Arc<File>,
}

struct Folder {
    /// As the editor names it, which may be through a link.
    given: PathBuf,
    real: PathBuf,
    reach: Reach,
}

/// What has happened on the disk.
#[derive(Default)]
pub(crate) struct Change {
    /// The user's modules and headers that are new or different.
    pub files: Vec<PathBuf>,
    /// Whether files have come or gone, or a project's description has changed.
    pub is_layout: bool,
}

pub(crate) struct Files {
    pub open: FxHashMap<PathBuf, Document>,
    folders: Vec<Folder>,
    catalogue: Catalogue,
    /// The listing is good for the messages that come before this.
    listed_until: Option<Instant>,
    /// The folders of OTP's applications and of `ERL_LIBS`.
    libraries: Vec<PathBuf>,
    installed: OnceLock<Catalogue>,
    saved: Mutex<FxHashMap<PathBuf, Arc<File>>>,
}

/// The path through no link to a folder. The file need not exist.
pub(crate) fn real(path: &Path) -> PathBuf {
    let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    resolved().unwrap_or(path.into())
}

/// A document that is no file, such as a new one, gets a path where nothing else is.
pub(crate) fn path_of(uri: &Url) -> PathBuf {
    let invented = || Path::new("/").join(format!("{}.erl", uri.as_str().replace('/', "%2F")));
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map_or_else(invented, |path| real(&path))
}

impl Files {
    pub fn new(libraries: Vec<PathBuf>) -> Self {
        let libraries = libraries.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        let (open, folders, catalogue, installed, saved) = Default::default();
        Files { open, folders, catalogue, listed_until: None, libraries, installed, saved }
    }

    pub fn add_folder(&mut self, given: PathBuf, reach: Reach) {
        self.folders.extend(given.canonicalize().map(|real| Folder { given, real, reach }));
        self.expect_changes();
    }

    pub fn remove_folder(&mut self, given: &Path) {
        self.folders.retain(|folder| folder.given != given);
        self.expect_changes();
    }

    /// Whether a file is in none of the folders, nor installed.
    pub fn is_stray(&self, path: &Path) -> bool {
        let holds = |folder: &Folder| match folder.reach {
            Reach::Folder => path.parent() == Some(&folder.real),
            _ => path.starts_with(&folder.real),
        };
        !self.folders.iter().any(holds) && !self.is_installed(path)
    }

    pub fn is_installed(&self, path: &Path) -> bool {
        self.libraries.iter().any(|library| path.starts_with(library))
    }

    /// Whether a file is neither a dependency's nor OTP's.
    pub fn is_own(&self, path: &Path) -> bool {
        let is_listed = |paths: &Vec<PathBuf>| paths.iter().any(|listed| listed == path);
        self.catalogue.own.contains_key(path.as_os_str())
            || !self.is_installed(path)
                && !path.file_name().and_then(|name| self.catalogue.by_name.get(name)).is_some_and(is_listed)
    }

    /// Has the next [`Self::refresh`] look at the disk, whatever that costs.
    pub fn expect_changes(&mut self) {
        self.listed_until = None;
    }

    pub fn refresh(&mut self, asked: Instant) -> Change {
        if self.listed_until.is_some_and(|until| asked < until) {
            return Change::default();
        }
        let started = Instant::now();
        let new = Catalogue::new(self.folders.iter().map(|folder| (folder.real.clone(), folder.reach)));
        let old = std::mem::replace(&mut self.catalogue, new);
        self.listed_until = Some(started + started.elapsed().saturating_sub(QUICK_LISTING) * LISTING_PAUSE);
        let Catalogue { own, configs, by_name, .. } = &self.catalogue;
        let changed = own.iter().filter(|(path, stamp)| old.own.get(*path) != Some(stamp)).map(|(path, _)| path.into());
        let change = Change { files: changed.collect(), is_layout: old.configs != *configs || old.by_name != *by_name };
        if change.files.is_empty() && !change.is_layout {
            return change;
        }
        self.saved().retain(|path, _| own.contains_key(path.as_os_str()) || !old.own.contains_key(path.as_os_str()));
        let files = self.searched();
        std::thread::spawn(move || outline_all(&files));
        change
    }

    fn saved(&self) -> MutexGuard<'_, FxHashMap<PathBuf, Arc<File>>> {
        self.saved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file at a [`real`] path.
    pub fn get(&self, path: &Path) -> Option<Arc<File>> {
        if let Some(document) = self.open.get(path) {
            return Some(document.file.clone());
        }
        let stamp = Some(self.catalogue.own.get(path.as_os_str()).map_or_else(|| stamp(path), |stamp| *stamp)?);
        let mut saved = self.saved();
        saved.get(path).filter(|file| file.stamp == stamp).cloned().or_else(|| {
            let file = Arc::new(File { path: path.into(), stamp, text: OnceLock::new(), outline: OnceLock::new() });
            saved.insert(path.into(), file.clone());
            Some(file)
        })
    }

    /// The user's own files and those that are open, in order.
    pub fn searched(&self) -> Vec<Arc<File>> {
        let mut others: Vec<_> = self.open.keys().filter(|path| is_source(path)).map(|path| path.as_os_str()).collect();
        others.retain(|path| !self.catalogue.own.contains_key(*path));
        others.sort_unstable();
        let own = self.catalogue.own.keys().map(|path| path.as_os_str());
        own.chain(others).filter_map(|path| self.get(Path::new(path))).collect()
    }

    fn installed(&self) -> &Catalogue {
        self.installed
            .get_or_init(|| Catalogue::new(self.libraries.iter().map(|folder| (folder.clone(), Reach::Library))))
    }

    /// The file whose path ends like this: the user's own before others, and then the nearest.
    pub fn find(&self, ending: &Path, near: &Path) -> Option<PathBuf> {
        let name = ending.file_name()?;
        let listed = |catalogue: &Catalogue| catalogue.by_name.get(name).cloned().unwrap_or_default();
        let mut paths = listed(&self.catalogue);
        paths.extend(self.open.keys().filter(|path| path.file_name() == Some(name)).cloned());
        let rank = |path: &PathBuf| {
            let shared = path.components().zip(near.components()).take_while(|(a, b)| a == b).count();
            (self.is_own(path), shared)
        };
        let best = |paths: Vec<PathBuf>| paths.into_iter().rev().filter(|path| path.ends_with(ending)).max_by_key(rank);
        best(paths).or_else(|| best(listed(self.installed())))
    }

    pub fn module(&self, name: Atom, near: &Path) -> Option<Arc<File>> {
        self.get(&self.find(Path::new(&format!("{}.erl", name.as_str())), near)?)
    }

    pub fn module_names(&self) -> impl Iterator<Item = &str> {
        let names = self.catalogue.by_name.keys().chain(self.installed().by_name.keys());
        names.filter_map(|name| OsStr::to_str(name)?.strip_suffix(".erl"))
    }

    /// The folder of an application among the user's files or their dependencies.
    pub fn application(&self, name: &str) -> Option<PathBuf> {
        self.catalogue.applications.get(name).cloned()
    }

    /// The name by which the editor knows a file.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        let as_given = |folder: &Folder| Some(folder.given.join(path.strip_prefix(&folder.real).ok()?));
        let closed = || Url::from_file_path(self.folders.iter().find_map(as_given).as_deref().unwrap_or(path)).ok();
        self.open.get(path).map(|document| document.uri.clone()).or_else(closed)
    }

    pub fn location(&self, file: &File, span: Span) -> Option<Location> {
        Some(Location::new(self.uri(&file.path)?, file.text().range(span)))
    }
}

/// Has all cores make the outlines that are missing.
pub(crate) fn outline_all(files: &[Arc<File>]) {
    let missing: Vec<_> = files.iter().filter(|file| file.outline.get().is_none()).collect();
    if !missing.is_empty() {
        missing.par_iter().with_max_len(1).for_each(|file| _ = file.outline());
    }
}
