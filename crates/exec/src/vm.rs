//! The calling VM as the compiler's environment, for the length of one call. Nothing is remembered, so nothing is stale.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use compile::{Environment, Files};
use term::{Atom, Term, atom, external};

/// Sends an encoded question to the caller, and gives the answer unless the caller is gone.
pub(crate) type Ask<'a> = &'a (dyn Fn(&[u8]) -> Option<Vec<u8>> + Sync);

pub(crate) struct Vm<'a> {
    ask: Ask<'a>,
    /// Its current folder, which most calls with forms never need.
    folder: OnceLock<PathBuf>,
    /// Whether each character of its file names is one byte on the disk, as in the C locale.
    has_latin1_names: bool,
}

impl<'a> Vm<'a> {
    pub fn new(ask: Ask<'a>, has_latin1_names: bool) -> Self {
        Vm { ask, folder: OnceLock::new(), has_latin1_names }
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let ask =
            || self.look_up(atom!("folder"), Term::Nil).and_then(|name| name.to_text()).unwrap_or_default().into();
        if path.is_absolute() { path.into() } else { self.folder.get_or_init(ask).join(path) }
    }

    fn look_up(&self, table: Atom, key: Term) -> Option<Term> {
        external::decode(&(self.ask)(&external::encode(&Term::tuple([table.into(), key])))?).ok()
    }
}

#[cfg(unix)]
fn in_latin1(path: &Path) -> Option<PathBuf> {
    let bytes = path.to_str()?.chars().map(|character| u8::try_from(character).ok()).collect::<Option<_>>()?;
    Some(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into())
}

#[cfg(not(unix))]
fn in_latin1(_: &Path) -> Option<PathBuf> {
    None
}

impl Files for Vm<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let path = self.resolve(path);
        epp::Disk::default().read(&self.has_latin1_names.then(|| in_latin1(&path)).flatten().unwrap_or(path))
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        self.look_up(atom!("application"), Term::string(name))?.to_text().map(PathBuf::from)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.look_up(atom!("variable"), Term::string(name))?.to_text()
    }
}

impl Environment for Vm<'_> {
    fn absolute(&self, path: &Path) -> Option<PathBuf> {
        (!path.as_os_str().is_empty()).then(|| self.resolve(path).components().collect())
    }

    fn replaces(&self, transform: Atom) -> bool {
        self.look_up(atom!("is_otps"), transform.into()) != Some(true.into())
    }

    fn behaviour_info(&self, module: Atom) -> Option<[Term; 2]> {
        <&[Term; 2]>::try_from(self.look_up(atom!("behaviour"), module.into())?.as_tuple()?).ok().cloned()
    }
}
