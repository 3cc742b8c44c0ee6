//! The record of earlier builds, and the lock that keeps builds apart.
//!
//! The file is replaced by one rename. A record holds the digest of its output, so a cache that is older than the
//! outputs is harmless.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use compile::Output;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::Error;
use crate::inputs::{Digest, Fact, Memo, OsPath};
use crate::ledger::{Entry, Ledger};
use crate::stored::{self, StoredProblem};

/// The number changes with every change to a stored type.
const HEADER: &[u8] = b"ecc build cache 2\n";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cache {
    /// The project's folder and the current one. The cache of a copied project speaks of the original's files.
    home: [OsPath; 2],
    /// By output file.
    pub records: FxHashMap<OsPath, Record>,
    pub memo: Mutex<Memo>,
    /// The ledger as the last build left it.
    pub written: FxHashSet<Entry>,
}

/// How one output came about.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub source: OsPath,
    pub recipe: Recipe,
    pub facts: Vec<Fact>,
    /// `None` after a failure, which is not remembered beyond the build.
    pub output: Option<Digest>,
    pub problems: Vec<StoredProblem>,
}

/// All that decides a result and is not read by the compiler.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub compiler: Digest,
    pub target: Digest,
    pub options: Digest,
    pub in_erlcs_words: bool,
}

/// The right to a cache file and to the outputs that it describes.
pub(crate) struct Store {
    path: PathBuf,
    home: [OsPath; 2],
    /// Exists while there may be outputs that the cache does not know.
    marker: PathBuf,
    _lock: File,
}

impl Store {
    /// Waits for other builds to end.
    pub(crate) fn open(root: &Path, path: &Path) -> Result<Store, Error> {
        disk::create_folder(path.parent().unwrap_or(path))?;
        let lock_path = path.with_file_name("lock");
        let lock = File::options().create(true).append(true).open(&lock_path).map_err(Error::at(&lock_path))?;
        lock.lock().map_err(Error::at(&lock_path))?;
        disk::write_if_different(&path.with_file_name(".gitignore"), b"*\n")?;
        let home = [disk::absolute(root)?, disk::absolute(Path::new(""))?].map(OsPath);
        Ok(Store { path: path.into(), home, marker: path.with_added_extension("unfinished"), _lock: lock })
    }

    /// The cache, and whether it knows every output. One that is damaged or foreign is taken for empty.
    pub(crate) fn load(&self) -> (Cache, bool) {
        match self.decode().filter(|cache| cache.home == self.home) {
            Some(cache) => (cache, !self.marker.exists()),
            None => (Cache { home: self.home.clone(), ..Cache::default() }, false),
        }
    }

    fn decode(&self) -> Option<Cache> {
        stored::unseal(HEADER, &fs::read(&self.path).ok()?)
    }

    /// The files that builds have written: those that the cache knows, and any others if it is not complete.
    pub(crate) fn ledger(&self, cache: &Cache, is_complete: bool) -> Ledger {
        let home = Digest::of(stored::encode(&self.home));
        let ledger = Ledger::new(self.path.with_added_extension("written"), home, cache.written.clone());
        if is_complete { ledger } else { ledger.with_saved_entries() }
    }

    /// To be called before any output is written.
    pub(crate) fn begin(&self) -> Result<(), Error> {
        fs::write(&self.marker, []).map_err(Error::at(&self.marker))
    }

    pub(crate) fn save(&self, cache: &Cache) -> Result<(), Error> {
        Output::write(&self.path, &stored::seal(HEADER, cache)).map_err(Error::at(&self.path))?;
        disk::remove(&self.marker).map(drop)
    }
}
