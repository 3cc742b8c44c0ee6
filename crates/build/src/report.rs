//! What a build did.

use std::fmt;
use std::path::PathBuf;

use diagnostic::Problem;
use term::Atom;

/// The state of a project after a build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Every source file, whether or not it had to be compiled.
    pub modules: Vec<Module>,
    /// The outputs that were removed because their sources are gone.
    pub removed: Vec<PathBuf>,
    /// What the project asks for and ecc does not do, such as running hooks.
    pub notes: Vec<String>,
    /// The files whose change, or appearance, could change the result.
    pub(crate) inputs: Vec<PathBuf>,
}

impl Report {
    /// Whether every module has compiled.
    pub fn succeeded(&self) -> bool {
        self.modules.iter().all(|module| !module.failed)
    }

    /// The modules whose BEAM files this build wrote.
    pub fn compiled(&self) -> impl Iterator<Item = &Module> {
        let is_code = |module: &Module| module.output.extension().is_some_and(|extension| extension == "beam");
        self.modules.iter().filter(move |module| module.reason.is_some() && !module.failed && is_code(module))
    }
}

/// One source file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Module {
    /// The module's name, which is that of its file.
    pub name: Atom,
    /// The source file.
    pub source: PathBuf,
    /// The file that is made from it.
    pub output: PathBuf,
    /// Why this build compiled it, or `None` if it was up to date.
    pub reason: Option<Reason>,
    /// Whether it could not be made.
    pub failed: bool,
    /// Whether it is part of a dependency.
    pub is_dependency: bool,
    /// Its errors, then its warnings; those of an earlier build if it was up to date. Warnings that count as errors are errors.
    pub problems: Vec<Problem>,
    /// What its parse transforms printed during this build.
    pub log: String,
}

/// The first difference found between now and the time when a file was last compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// There is no record of it.
    New,
    /// [`Settings::force`](crate::Settings::force) is set.
    Forced,
    /// Another version of ecc compiled it.
    Compiler,
    /// The target release or the installed OTP differs.
    Target,
    /// Its options differ.
    Options,
    /// Its warnings were recorded for another format.
    Format,
    /// Its output is missing, or was changed by something else.
    Output,
    /// A file that it read differs: its source, a header, or one that a parse transform read.
    Changed(PathBuf),
    /// There is a file where it found none, such as a header that shadows another.
    Appeared(PathBuf),
    /// A file that it read is gone.
    Disappeared(PathBuf),
    /// An environment variable differs.
    Variable(String),
    /// An application is in another place.
    Application(String),
    /// The callbacks of a behaviour differ.
    Behaviour(Atom),
    /// A parse transform differs, or a module that one may have used.
    Module(Atom),
    /// A parse transform runs a program, whose inputs cannot be known.
    Unpredictable,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::New => write!(f, "there is no record of a successful build"),
            Reason::Forced => write!(f, "a rebuild was asked for"),
            Reason::Compiler => write!(f, "ecc has changed"),
            Reason::Target => write!(f, "the target release or the installed OTP has changed"),
            Reason::Options => write!(f, "its options have changed"),
            Reason::Format => write!(f, "its warnings were recorded for another format"),
            Reason::Output => write!(f, "its output is missing or has been changed"),
            Reason::Changed(path) => write!(f, "{} has changed", path.display()),
            Reason::Appeared(path) => write!(f, "{} has appeared", path.display()),
            Reason::Disappeared(path) => write!(f, "{} is gone", path.display()),
            Reason::Variable(name) => write!(f, "the environment variable {name} has changed"),
            Reason::Application(name) => write!(f, "the application {name} has moved"),
            Reason::Behaviour(name) => write!(f, "the callbacks of the behaviour {name} have changed"),
            Reason::Module(name) => write!(f, "the module {name}, which its parse transforms use, has changed"),
            Reason::Unpredictable => write!(f, "one of its parse transforms runs a program"),
        }
    }
}
