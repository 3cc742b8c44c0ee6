//! The files that builds have written, which are the only ones that a build may delete.
//!
//! A file counts as ecc's while it has the contents that ecc gave it, and its path leads to the folder that it led to then:
//! a copy's path comes to name the original when its folder gives way to a link. Each is entered in a file of its own before
//! it is written, so that this is known even after a build was killed or the cache was damaged.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use compile::Output;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::inputs::{Digest, OsPath, lock};
use crate::{disk, stored};

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Entry {
    path: OsPath,
    contents: Digest,
    /// Of the path that goes through no link to a folder.
    place: Digest,
}

impl Entry {
    fn new(path: &Path, contents: Digest) -> Self {
        Entry {
            path: OsPath(path.into()),
            contents,
            place: Digest::of(disk::place_of(path).as_os_str().as_encoded_bytes()),
        }
    }
}

pub(crate) struct Ledger {
    path: PathBuf,
    /// Starts the file. The ledger of a copied project speaks of the original's files.
    home: Digest,
    entries: Mutex<FxHashSet<Entry>>,
    /// Open from the first entry that this build makes.
    file: Mutex<Option<File>>,
}

impl Ledger {
    pub(crate) fn new(path: PathBuf, home: Digest, entries: FxHashSet<Entry>) -> Self {
        Ledger { path, home, entries: Mutex::new(entries), file: Mutex::default() }
    }

    pub(crate) fn with_saved_entries(self) -> Self {
        let bytes = fs::read(&self.path).unwrap_or_default();
        let mut rest = bytes.strip_prefix(&stored::encode(&self.home)[..]).unwrap_or_default();
        while let Some((entry, after)) = stored::decode(rest) {
            lock(&self.entries).insert(entry);
            rest = after;
        }
        self
    }

    pub(crate) fn paths(&self) -> FxHashSet<OsPath> {
        lock(&self.entries).iter().map(|entry| entry.path.clone()).collect()
    }

    /// The entries that speak of the contents which `latest` gives for their files.
    pub(crate) fn current(&self, latest: impl Fn(&OsPath) -> Option<Digest>) -> FxHashSet<Entry> {
        lock(&self.entries).iter().filter(|entry| latest(&entry.path) == Some(entry.contents)).cloned().collect()
    }

    /// Takes note of a file that is about to be written, in a folder that exists.
    pub(crate) fn enter(&self, path: &Path, digest: Digest) -> Result<(), Error> {
        let mut file = lock(&self.file);
        let file = match &mut *file {
            Some(file) => file,
            closed => closed.insert(self.start_afresh().map_err(Error::at(&self.path))?),
        };
        let entry = Entry::new(path, digest);
        file.write_all(&stored::encode(&entry)).map_err(Error::at(&self.path))?;
        lock(&self.entries).insert(entry);
        Ok(())
    }

    fn start_afresh(&self) -> std::io::Result<File> {
        let mut bytes = stored::encode(&self.home);
        bytes.extend(lock(&self.entries).iter().flat_map(stored::encode));
        Output::write(&self.path, &bytes)?;
        File::options().append(true).open(&self.path)
    }

    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<Digest, Error> {
        let digest = Digest::of(bytes);
        disk::create_folder(path.parent().unwrap_or(path))?;
        self.enter(path, digest)?;
        disk::write_if_different(path, bytes).map(|()| digest)
    }

    /// Removes a file if it is ecc's, and tells whether it was.
    pub(crate) fn remove(&self, path: &Path) -> Result<bool, Error> {
        let present = path.is_file().then(|| fs::read(path).ok()).flatten();
        let is_ours = present.is_some_and(|bytes| lock(&self.entries).contains(&Entry::new(path, Digest::of(bytes))));
        Ok(is_ours && disk::remove(path)?)
    }
}
