//! Builds Erlang projects, and rebuilds only what has changed.
//!
//! [`project`] builds a rebar3 application or umbrella, an `Emakefile` or a plain `src` folder, and [`watch`] does so on
//! every save. A build tool that has its own idea of a project describes it in a [`Plan`].
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! std::fs::create_dir(folder.path().join("src"))?;
//! std::fs::write(folder.path().join("src/m.erl"), "-module(m).")?;
//!
//! let settings = build::Settings::default();
//! let report = build::project(folder.path(), &settings)?;
//! assert_eq!(report.modules[0].reason, Some(build::Reason::New));
//! assert!(folder.path().join("ebin/m.beam").is_file());
//!
//! assert_eq!(build::project(folder.path(), &settings)?.compiled().count(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod app_file;
mod cache;
mod disk;
mod emakefile;
mod engine;
mod error;
mod grammar;
mod inputs;
mod pass;
mod plain;
mod plan;
mod rebar;
mod report;
mod stored;
mod watch;

use std::path::Path;
use std::sync::Arc;

use compile::CompileOption;
pub use error::Error;
use otp::Installation;
pub use plan::{Group, Plan};
pub use report::{Module, Reason, Report};
use term::Release;
pub use watch::watch;

/// Is told how many files are done and how many there are to do, from any thread.
pub type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// How to build.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The OTP that has the standard headers and behaviours, and runs parse transforms.
    pub installation: Option<Installation>,
    /// The release to compile for.
    pub release: Release,
    /// rebar3's profiles, such as `test`.
    pub profiles: Vec<String>,
    /// Options that follow the project's own, as those of `ERL_COMPILER_OPTIONS` do.
    pub options: Vec<CompileOption>,
    /// Compile even what is up to date.
    pub force: bool,
    /// How the problems will be shown. See [`compile::Options::error_format`].
    pub error_format: diagnostic::Format,
    /// Called after each file that is compiled.
    pub progress: Option<Progress>,
}

impl Settings {
    /// Settings for this OTP, or for none.
    pub fn new(installation: Option<Installation>) -> Self {
        Settings {
            release: installation.as_ref().and_then(Installation::release).unwrap_or_default(),
            installation,
            profiles: Vec::new(),
            options: Vec::new(),
            force: false,
            error_format: diagnostic::Format::Erlc,
            progress: None,
        }
    }
}

/// For the OTP of the `erl` on `PATH`.
impl Default for Settings {
    fn default() -> Self {
        Settings::new(Installation::find())
    }
}

/// Builds the project in `folder`. Modules that do not compile are in the report, not an error.
///
/// As with erlc, headers are also looked for in the current folder.
pub fn project(folder: &Path, settings: &Settings) -> Result<Report, Error> {
    describe(folder, settings)?.build(settings)
}

fn describe(folder: &Path, settings: &Settings) -> Result<Plan, Error> {
    // So that files are named as they would be on erlc's command line.
    let folder = if folder == Path::new(".") { Path::new("") } else { folder };
    if rebar::is_project(folder) {
        rebar::plan(folder, settings)
    } else if !settings.profiles.is_empty() {
        Err(Error::invalid(
            &folder.join("rebar.config"),
            "there is no such file, and only rebar3 projects have profiles",
        ))
    } else if folder.join("Emakefile").exists() {
        emakefile::plan(folder)
    } else if folder.join("src").is_dir() {
        plain::plan(folder)
    } else {
        Err(Error::invalid(
            &disk::absolute(folder)?,
            "no project here: there is no rebar.config, Emakefile or src folder",
        ))
    }
}
