//! Builds Erlang projects, and rebuilds only what has changed.
//!
//! [`project`] builds a project of rebar3 or erlang.mk, an `Emakefile` or a plain `src` folder, and [`watch`] does so on
//! every save. A build tool that has its own idea of a project describes it in a [`Plan`]. A [`Workspace`] has a
//! project's options and headers for those who compile its files without building it.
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
mod erlang_mk;
mod error;
mod grammar;
mod inputs;
mod jobs;
mod ledger;
mod pass;
mod plain;
mod plan;
pub mod plugin;
mod project;
mod rebar;
mod report;
mod settings;
pub mod setup;
mod stored;
mod survey;
mod terms;
#[cfg(test)]
mod tests;
pub mod verify;
mod version;
mod watch;
mod wildcard;
mod workspace;

pub use diagnostic::{self, Location, Problem, Severity};
pub use error::Error;
pub use plan::{Group, Plan};
pub use project::project;
pub use report::{Module, Reason, Report};
pub use settings::{Progress, Settings, Tool};
pub use survey::Survey;
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use watch::watch;
pub use workspace::{Batch, Workspace};
pub use {compile, consult, otp};
