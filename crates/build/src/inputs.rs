//! What results depend on, and what those things are now.
//!
//! Files are compared by the hash of their contents. A hash is reused while the file's size, inode and times are the same.
//! One of those times, that of the last change of status, cannot be set by a program, so no edit goes unnoticed.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use compile::{Compiler, Environment, Files};
use diagnostic::Problem;
use otp::Otp;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use term::{Atom, Term, external};

use crate::disk;
use crate::report::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(u128);

impl Digest {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        let mut head = [0; 16];
        head.copy_from_slice(&blake3::hash(bytes.as_ref()).as_bytes()[..16]);
        Digest(u128::from_le_bytes(head))
    }

    pub(crate) fn of_terms(terms: &[Term]) -> Self {
        Digest::of(external::encode(&Term::list(terms.iter().cloned())))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Input {
    /// The contents of a file, or that a folder is in its place.
    File(OsPath),
    /// The names in a folder.
    Folder(OsPath),
    Variable(String),
    /// Where an application is.
    Application(String),
    /// The callbacks of a behaviour.
    Behaviour(String),
    /// The BEAM file of a module on the code path.
    Module(String),
    /// Differs from one build to the next.
    Anything,
}

/// An input, and its digest unless it did not exist.
pub(crate) type Fact = (Input, Option<Digest>);

/// What came of making one file.
#[derive(Default)]
pub(crate) struct Made {
    pub facts: Vec<Fact>,
    pub output: Option<Digest>,
    pub problems: Vec<Problem>,
    pub log: String,
}

/// A path that is compared as bytes, which is much faster than by components.
#[derive(Clone, Debug, Default)]
pub(crate) struct OsPath(pub PathBuf);

/// As bytes, since a path need not be UTF-8.
impl Serialize for OsPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_os_str().as_encoded_bytes())
    }
}

impl<'de> Deserialize<'de> for OsPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| OsPath(disk::os_string(bytes).into()))
    }
}

impl PartialEq for OsPath {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_os_str() == other.0.as_os_str()
    }
}

impl Eq for OsPath {}

impl std::hash::Hash for OsPath {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.as_os_str().hash(state);
    }
}

impl Input {
    pub(crate) fn file(path: &Path) -> Self {
        Input::File(OsPath(path.into()))
    }

    /// What it means that this went from `then` to `now`.
    pub(crate) fn reason(&self, then: Option<Digest>, now: Option<Digest>) -> Reason {
        match self {
            Input::File(path) if then.is_none() => Reason::Appeared(path.0.clone()),
            Input::File(path) if now.is_none() => Reason::Disappeared(path.0.clone()),
            Input::File(path) | Input::Folder(path) => Reason::Changed(path.0.clone()),
            Input::Variable(name) => Reason::Variable(name.clone()),
            Input::Application(name) => Reason::Application(name.clone()),
            Input::Behaviour(name) => Reason::Behaviour(Atom::new(name)),
            Input::Module(name) => Reason::Module(Atom::new(name)),
            Input::Anything => Reason::Unpredictable,
        }
    }
}

/// What the file system says about one version of a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp([i64; 6]);

impl Stamp {
    /// `None` for a file so fresh that another write could leave the same times.
    #[cfg(unix)]
    fn of(file: &Metadata) -> Option<Stamp> {
        use std::os::unix::fs::MetadataExt;
        use std::time::{Duration, SystemTime};
        let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2100 } else { 30 });
        let (size, inode) = (file.size().cast_signed(), file.ino().cast_signed());
        (SystemTime::UNIX_EPOCH.elapsed().ok()? > changed + tick)
            .then(|| Stamp([size, inode, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()]))
    }

    /// Other systems keep no time that programs cannot set.
    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Option<Stamp> {
        None
    }
}

/// Work that need not be done again. Losing it costs only time.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memo {
    pub files: FxHashMap<OsPath, (Stamp, Digest)>,
    /// By the behaviour's name: the digest of its BEAM file, and that of its callbacks.
    pub callbacks: FxHashMap<String, (Digest, Option<Digest>)>,
    #[serde(skip)]
    pub has_grown: bool,
}

/// Looks at each input once, for one pass of a build.
pub(crate) struct Observer<'a> {
    pub otp: Otp,
    memo: &'a Mutex<Memo>,
    /// The digest of [`Input::Anything`].
    nonce: Digest,
    files: Mutex<FxHashMap<OsString, Option<Digest>>>,
    others: Mutex<FxHashMap<Input, Option<Digest>>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Observer<'a> {
    pub(crate) fn new(otp: Otp, memo: &'a Mutex<Memo>, nonce: Digest) -> Self {
        Observer { otp, memo, nonce, files: Mutex::default(), others: Mutex::default() }
    }

    pub(crate) fn fact(&self, input: Input) -> Fact {
        let digest = self.observe(&input);
        (input, digest)
    }

    pub(crate) fn observe(&self, input: &Input) -> Option<Digest> {
        if let Input::File(path) = input {
            return self.file(&path.0);
        }
        if let Some(known) = lock(&self.others).get(input) {
            return *known;
        }
        let digest = match input {
            Input::Folder(path) => disk::entries(&path.0).ok().map(|entries| Digest::of(format!("{entries:?}"))),
            Input::Variable(name) => self.otp.variable(name).map(Digest::of),
            Input::Application(name) => self.otp.application_dir(name).map(|path| Digest::of(format!("{path:?}"))),
            Input::Module(name) => self.module(name),
            Input::Behaviour(name) => self.callbacks(name),
            Input::File(_) | Input::Anything => Some(self.nonce),
        };
        lock(&self.others).insert(input.clone(), digest);
        digest
    }

    pub(crate) fn file(&self, path: &Path) -> Option<Digest> {
        if let Some(known) = lock(&self.files).get(path.as_os_str()) {
            return *known;
        }
        let digest = fs::metadata(path).ok().and_then(|file| {
            if file.is_dir() {
                return Some(Digest(0));
            }
            let remembered = lock(self.memo).files.get(&OsPath(path.into())).copied();
            match remembered.filter(|(stamp, _)| Some(*stamp) == Stamp::of(&file)) {
                Some((_, digest)) => Some(digest),
                // Reading a pipe or a device could take for ever.
                None if !file.is_file() => Some(self.nonce),
                None => self.read_and_hash(path).ok().map(|(_, digest)| digest),
            }
        });
        *lock(&self.files).entry(path.into()).or_insert(digest)
    }

    /// Reads a file for the compiler. From now on these contents are the ones observed, whatever was seen before.
    pub(crate) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let read = self.read_and_hash(path);
        if !read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::IsADirectory) {
            lock(&self.files).insert(path.into(), read.as_ref().ok().map(|(_, digest)| *digest));
        }
        read.map(|(bytes, _)| bytes)
    }

    /// Takes note that this build has written the file of a module.
    pub(crate) fn written(&self, module: Atom, path: &Path, digest: Digest) {
        lock(&self.files).insert(path.into(), Some(digest));
        let mut others = lock(&self.others);
        others.remove(&Input::Module(module.as_str().into()));
        others.remove(&Input::Behaviour(module.as_str().into()));
    }

    fn read_and_hash(&self, path: &Path) -> io::Result<(Vec<u8>, Digest)> {
        // Stamped before it is read, so that a write in between shows as a change.
        let stamp = Stamp::of(&fs::metadata(path)?);
        let bytes = self.otp.read(path)?;
        let digest = Digest::of(&bytes);
        if let Some(stamp) = stamp {
            let mut memo = lock(self.memo);
            memo.has_grown |= memo.files.insert(OsPath(path.into()), (stamp, digest)) != Some((stamp, digest));
        }
        Ok((bytes, digest))
    }

    fn module(&self, name: &str) -> Option<Digest> {
        self.file(&self.otp.which(Atom::new(name))?)
    }

    fn callbacks(&self, name: &str) -> Option<Digest> {
        let beam = self.module(name)?;
        if let Some((_, callbacks)) = lock(self.memo).callbacks.get(name).filter(|(known, _)| *known == beam) {
            return *callbacks;
        }
        let callbacks = Compiler::new(&self.otp).callbacks(Atom::new(name)).map(|terms| Digest::of_terms(&terms));
        let mut memo = lock(self.memo);
        memo.callbacks.insert(name.into(), (beam, callbacks));
        memo.has_grown = true;
        callbacks
    }

    /// Drops the memo's entries for files that this pass had no interest in.
    pub(crate) fn forget_the_rest(&self) {
        let seen = lock(&self.files);
        lock(self.memo).files.retain(|path, _| seen.contains_key(path.0.as_os_str()));
    }

    pub(crate) fn into_paths(self) -> Vec<PathBuf> {
        std::mem::take(&mut *lock(&self.files)).into_keys().map(PathBuf::from).collect()
    }
}
