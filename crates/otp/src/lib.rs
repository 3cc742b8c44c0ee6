//! The user's Erlang/OTP as a compile environment: its headers, its behaviours, and a VM for parse transforms.
//!
//! Nothing is looked at before it is needed, and only a parse transform or a connection to a [`Node`] starts a VM.
//!
//! ```
//! use compile::{Compiler, Options};
//! use otp::{CodePath, Otp};
//!
//! let mut code_path = CodePath::from_environment();
//! code_path.front.push("deps/lager/ebin".into());
//! let otp = Otp::new(code_path);
//! let compiled = Compiler::new(&otp).string("-module(m).", &Options::default())?;
//! assert_eq!(compiled.module.as_str(), "m");
//! # Ok::<(), Box<compile::Failure>>(())
//! ```

mod boot;
mod code_path;
mod environment;
pub mod erlc;
mod helper;
mod installation;
mod node;
mod script;
mod transform;
mod vm_flags;

pub use code_path::CodePath;
pub use compile;
pub use diagnostic::{self, Location, Problem, Severity};
pub use environment::Otp;
pub use erl_parse;
pub use erl_parse::ast::{self, Expr, Form};
pub use installation::Installation;
pub use node::{Cookie, LoadError, Node, OldCode, OldCodeUser};
pub use script::{ScriptError, Scripts};
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use transform::Read;
pub use vm_flags::VmFlags;
