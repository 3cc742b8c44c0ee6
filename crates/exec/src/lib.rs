//! ecc in the place of OTP's `compile` module, inside any VM.
//!
//! A [`StandIn`] is a folder of modules that goes first on a VM's code path. Its `compile` sends each call over a port
//! to a program that runs [`serve`], and runs parse transforms itself. The modules' source is in `vm/`.
//!
//! ```no_run
//! let stand_in = exec::StandIn::install("/usr/local/bin/ecc".as_ref())?;
//! std::process::Command::new("mix").arg("test").envs(stand_in.variables(false)).status()?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod call;
mod core;
mod fall_back;
mod forms;
mod server;
mod stand_in;
mod vm;

pub use compile;
pub use diagnostic::{self, Location, Problem, Severity};
pub use fall_back::announce_fall_back;
pub use server::serve;
#[doc(hidden)]
pub use stand_in::cache_folder;
pub use stand_in::{StandIn, bypass};
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
