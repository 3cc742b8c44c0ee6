//! How the preprocessor reaches the world, and how it spells paths.

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use erl_scan::Source;

/// Where source files and headers come from.
pub trait Files {
    /// The contents of a file.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The folder of an application, for `-include_lib`. Like `code:lib_dir/1`.
    fn application_dir(&self, _name: &str) -> Option<PathBuf> {
        None
    }

    /// The value of an environment variable, for names such as `"$ROOT/a.hrl"`.
    fn variable(&self, _name: &str) -> Option<String> {
        None
    }
}

/// Files in memory, by the paths that they are looked for at.
impl Files for HashMap<PathBuf, Vec<u8>> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

type FindApplication<'a> = dyn Fn(&str) -> Option<PathBuf> + Sync + 'a;

/// The file system and the environment of this process.
#[derive(Default)]
pub struct Disk<'a> {
    applications: Option<Box<FindApplication<'a>>>,
}

impl<'a> Disk<'a> {
    /// With `find` giving the folder of an application by its name.
    pub fn with_applications(find: impl Fn(&str) -> Option<PathBuf> + Sync + 'a) -> Self {
        Disk { applications: Some(Box::new(find)) }
    }
}

impl Files for Disk<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Source::read(path)
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        self.applications.as_ref()?(name)
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

/// Joins as OTP does, since the result is written into the forms: `.` adds nothing, and doubled slashes go.
pub(crate) fn join(folder: &Path, name: &Path) -> PathBuf {
    if folder.as_os_str() == "." || name.has_root() {
        return name.into();
    }
    folder.components().chain(name.components().filter(|&part| part != Component::CurDir)).collect()
}

/// Like `filename:dirname/1`.
pub(crate) fn folder_of(path: &Path) -> PathBuf {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}
