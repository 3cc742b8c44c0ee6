//! Finding the installed OTP, normally without starting it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use term::Release;

/// An installed Erlang/OTP.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installation {
    /// The `erl` program.
    pub erl: PathBuf,
    /// The folder that holds `lib` and `releases`: `code:root_dir/0`.
    pub root: PathBuf,
}

impl Installation {
    /// The installation of the first `erl` on `PATH`.
    pub fn find() -> Option<Self> {
        let name = format!("erl{}", env::consts::EXE_SUFFIX);
        env::split_paths(&env::var_os("PATH")?)
            .map(|folder| folder.join(&name))
            .find(|erl| erl.is_file())
            .and_then(Self::of)
    }

    /// The installation that this `erl` starts.
    ///
    /// That is `ERL_ROOTDIR`, or else the folder above the program's real place. Only a version manager's wrapper,
    /// which is neither, must be run and asked.
    pub fn of(erl: PathBuf) -> Option<Self> {
        let is_root = |folder: &Path| folder.join("releases").is_dir() && folder.join("lib").is_dir();
        let root = (env::var_os("ERL_ROOTDIR").map(PathBuf::from).filter(|root| is_root(root)))
            .or_else(|| {
                erl.canonicalize().ok()?.ancestors().skip(2).take(2).find(|root| is_root(root)).map(PathBuf::from)
            })
            .or_else(|| ask_for_root(&erl))?;
        Some(Installation { erl, root })
    }

    /// The major version, such as 29.
    pub fn version(&self) -> Option<u32> {
        let releases = self.root.join("releases").read_dir().ok()?;
        releases.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).max()
    }

    /// The newest release whose code this installation runs, unless it is older than all that ecc supports.
    pub fn release(&self) -> Option<Release> {
        let newest = Release::default().number();
        Release::from_number(self.version().map_or(newest, |version| version.min(newest)))
    }
}

fn ask_for_root(erl: &Path) -> Option<PathBuf> {
    let question = "io:setopts([{encoding, unicode}]), io:put_chars(code:root_dir()), halt().";
    let mut command = Command::new(erl);
    command.args(["-noshell", "-boot", "no_dot_erlang", "-eval", question]).stdin(Stdio::null());
    Some(PathBuf::from(String::from_utf8(command.output().ok()?.stdout).ok()?)).filter(|root| root.is_dir())
}
