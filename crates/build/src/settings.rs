//! What the caller decides about a build.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use compile::CompileOption;
use otp::Installation;
use term::Release;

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
    /// The kind of project, where the folder's files should not decide.
    pub tool: Option<Tool>,
    /// rebar3's profiles, which follow that of `REBAR_PROFILE`. erlang.mk has only `test`.
    pub profiles: Vec<String>,
    /// Options for every module, which come before the project's own, as those of `ERL_COMPILER_OPTIONS` do.
    pub options: Vec<CompileOption>,
    /// Compile even what is up to date.
    pub force: bool,
    /// Leave to OTP's compiler what only it can compile, and say so on standard error.
    pub falls_back: bool,
    /// Whether reading a project may run its scripts, make, and the commands for its version. Without that, only a
    /// [`Survey`](crate::Survey) is of use, and its notes say what is missing.
    pub runs_code: bool,
    /// The `ecc` program that compiles for parse transforms. See [`otp::Otp::with_server`].
    pub server: Option<PathBuf>,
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
            tool: None,
            profiles: Vec::new(),
            options: Vec::new(),
            force: false,
            falls_back: false,
            runs_code: true,
            server: None,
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

/// A kind of project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    /// An application or umbrella of rebar3.
    Rebar3,
    /// A makefile that includes erlang.mk.
    ErlangMk,
    /// The `Emakefile` of `erl -make`.
    Emake,
    /// Just a `src` folder.
    Plain,
}

impl FromStr for Tool {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "rebar3" => Ok(Tool::Rebar3),
            "erlang.mk" => Ok(Tool::ErlangMk),
            "emake" => Ok(Tool::Emake),
            "plain" => Ok(Tool::Plain),
            _ => Err("expected rebar3, erlang.mk, emake or plain"),
        }
    }
}
