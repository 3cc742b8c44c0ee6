//! What the compiler asks of the world outside it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use diagnostic::Problem;
use epp::Files;
use erl_parse::ast::Form;
use term::{Atom, Term};

/// The compiler's only way to files and processes: [`Files`], and other modules. By default there are none.
pub trait Environment: Files + Sync {
    /// The BEAM file of a module, for the callbacks of a behaviour: `code:which/1`.
    fn which(&self, _module: Atom) -> Option<PathBuf> {
        None
    }

    /// What a behaviour's `behaviour_info/1` gives for `callbacks` and for `optional_callbacks`. By default that is read
    /// from the file that [`Self::which`] names.
    fn behaviour_info(&self, module: Atom) -> Option<[Term; 2]> {
        crate::behaviours::read(self.read(&self.which(module)?).ok()?, module)
    }

    /// The path from the root that a module records for its source, unless `path` is empty.
    fn absolute(&self, path: &Path) -> Option<PathBuf> {
        std::path::absolute(path).ok()
    }

    /// Whether something other than the module of OTP 27, 28 or 29 has the name of this parse transform. If not, ecc
    /// does the work of `eunit_autoexport`, `ms_transform`, `sys_pre_attributes` and, without a query, `qlc` itself.
    fn replaces(&self, _transform: Atom) -> bool {
        false
    }

    /// Says that [`Self::transform`] will be called soon, so that slow preparations can start in the background.
    fn expect_transforms(&self) {}

    /// Runs `module:parse_transform(forms, options)`, or gives `None` if there is no such transform.
    fn transform(&self, _module: Atom, _forms: Vec<Form>, _options: &[Term]) -> Option<Transformed> {
        None
    }
}

/// What a parse transform did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Transformed {
    /// The new forms, unless it failed.
    pub forms: Option<Vec<Form>>,
    /// Its errors and warnings. Those without a file are given the module's.
    pub problems: Vec<Problem>,
    /// What it printed.
    pub log: String,
}

impl Transformed {
    /// Success, without warnings.
    pub fn forms(forms: Vec<Form>) -> Self {
        Transformed { forms: Some(forms), ..Self::default() }
    }

    /// Failure, for one reason.
    pub fn failed(error: Problem) -> Self {
        Transformed { problems: vec![error], ..Self::default() }
    }
}

/// The file system, without any OTP.
impl Environment for epp::Disk<'_> {}

/// Files that exist only in memory. A behaviour `name` is looked for in the file `name.beam`.
#[derive(Clone, Debug, Default)]
pub struct InMemory {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl InMemory {
    /// Adds a file.
    pub fn with_file(mut self, path: impl AsRef<Path>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(without_dot(path.as_ref()).to_owned(), contents.into());
        self
    }
}

impl Files for InMemory {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.get(without_dot(path)).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Environment for InMemory {
    fn which(&self, module: Atom) -> Option<PathBuf> {
        Some(PathBuf::from(format!("{}.beam", module.as_str()))).filter(|path| self.files.contains_key(path))
    }
}

/// `path` without a leading `./`.
pub(crate) fn without_dot(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}
