//! Config scripts, such as `rebar.config.script`, run as rebar3 runs them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use term::{Term, atom, external};

use crate::helper::{self, Helper, HelperError};
use crate::installation::Installation;

/// Scripts tell rebar3 from rebar 2 by asking whether this function is loaded.
const REBAR3: &str = "-module(rebar3). -export([main/1]). main(_) -> ok.";

/// Runs scripts one after another in one VM, which starts with the first.
pub struct Scripts {
    installation: Option<Installation>,
    folder: PathBuf,
    helper: OnceLock<Helper>,
}

/// Why a script has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ScriptError(String);

impl From<HelperError> for ScriptError {
    fn from(error: HelperError) -> Self {
        ScriptError(format!("cannot be run: {error}"))
    }
}

impl Scripts {
    /// For scripts whose current folder is `folder`.
    pub fn new(installation: Option<Installation>, folder: impl Into<PathBuf>) -> Self {
        Scripts { installation, folder: folder.into(), helper: OnceLock::new() }
    }

    /// The value of a script, with its path in the variable `SCRIPT` and `config` in `CONFIG`. What it prints goes to
    /// standard error. If it calls rebar3's modules, they come from the `rebar3` on `PATH`.
    pub fn run(&self, script: &Path, config: Term) -> Result<Term, ScriptError> {
        let request = Term::tuple([Term::string(&script.to_string_lossy()), config]);
        match self.helper()?.call(&external::encode(&request))?.as_tuple() {
            Some([tag, value]) if *tag == atom!("ok").into() => Ok(value.clone()),
            reply => Err(ScriptError(reply.and_then(|reply| reply.last()?.to_text()).unwrap_or_default())),
        }
    }

    fn helper(&self) -> Result<&Helper, HelperError> {
        if let Some(helper) = self.helper.get() {
            return Ok(helper);
        }
        let installation = self.installation.as_ref().ok_or(HelperError::NoErl)?;
        let arguments = Term::list([Term::binary(helper::compiled(REBAR3, installation)?.bytes)]);
        let command = helper::erl_in(&self.folder, installation)?;
        let helper = Helper::serving(include_str!("ecc_script.erl"), arguments, installation, command)?;
        Ok(self.helper.get_or_init(|| helper))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_needs_erlang() {
        let error = Scripts::new(None, "").run(Path::new("rebar.config.script"), Term::Nil).unwrap_err();
        insta::assert_snapshot!(error, @r"cannot be run: no erl was found on PATH");
    }
}
