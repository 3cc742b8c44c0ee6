//! The record of earlier builds, and the lock that keeps builds apart.
//!
//! The file is a header that names the format, a BLAKE3 hash of the rest, and a bincode body. It is replaced by one
//! rename. A record holds the digest of its output, so a cache that is older than the outputs is harmless.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use compile::Output;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::inputs::{Digest, Fact, Memo, OsPath};
use crate::stored::StoredProblem;
use crate::{Error, disk};

/// The number changes with every change to a stored type.
const HEADER: &[u8] = b"ecc build cache 2\n";

/// The largest body that is read.
const LIMIT: usize = 1 << 30;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cache {
    /// The project's folder and the current one. The cache of a copied project speaks of the original's files.
    home: [PathBuf; 2],
    /// By output file.
    pub records: FxHashMap<OsPath, Record>,
    pub memo: Mutex<Memo>,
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
    home: [PathBuf; 2],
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
        let home = [disk::absolute(root)?, disk::absolute(Path::new(""))?];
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
        let bytes = fs::read(&self.path).ok()?;
        let (checksum, body) = bytes.strip_prefix(HEADER)?.split_first_chunk()?;
        let configuration = bincode::config::standard().with_limit::<LIMIT>();
        (blake3::hash(body) == *checksum)
            .then(|| bincode::serde::decode_from_slice(body, configuration).ok())?
            .map(|(cache, _)| cache)
    }

    /// To be called before any output is written.
    pub(crate) fn begin(&self) -> Result<(), Error> {
        fs::write(&self.marker, []).map_err(Error::at(&self.marker))
    }

    pub(crate) fn save(&self, cache: &Cache) -> Result<(), Error> {
        let body = bincode::serde::encode_to_vec(cache, bincode::config::standard());
        let body = body.map_err(|error| Error::invalid(&self.path, format!("cannot be written: {error}")))?;
        let bytes = [HEADER, blake3::hash(&body).as_bytes(), &body].concat();
        Output::write(&self.path, &bytes).map_err(Error::at(&self.path))?;
        disk::remove(&self.marker).map(drop)
    }
}
