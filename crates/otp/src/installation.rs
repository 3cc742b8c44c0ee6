//! Finding the installed OTP, normally without starting it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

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
    /// which is neither, must be run and asked. Its answer is remembered in the user's cache folder, for as long as the
    /// files and variables that select a version stay the same.
    pub fn of(erl: PathBuf) -> Option<Self> {
        let root = (env::var_os("ERL_ROOTDIR").map(PathBuf::from).filter(|root| is_root(root)))
            .or_else(|| {
                erl.canonicalize().ok()?.ancestors().skip(2).take(2).find(|root| is_root(root)).map(PathBuf::from)
            })
            .or_else(|| root_behind_shim(&erl))?;
        Some(Installation { erl, root })
    }

    /// The installation in this folder: the one that `code:root_dir/0` names, or the prefix that holds it in `lib/erlang`.
    pub fn at(folder: &Path) -> Option<Self> {
        let folder = std::path::absolute(folder).ok()?;
        let root = [folder.join("lib/erlang"), folder].into_iter().find(|root| is_root(root))?;
        Some(Installation { erl: program(&root, "erl"), root })
    }

    /// OTP's own `erlc`, whatever else has that name on `PATH`.
    pub fn erlc(&self) -> PathBuf {
        program(&self.root, "erlc")
    }

    /// A command that runs that `erlc` with OTP's own compiler, also under `ecc exec`.
    pub fn erlc_command(&self) -> Result<Command, String> {
        let erlc = self.erlc();
        let is_this_program = erlc.canonicalize().ok() == env::current_exe().and_then(|this| this.canonicalize()).ok();
        // A copy of ecc in erlc's place would go on starting itself.
        if !erlc.is_file() || is_this_program || env::var_os("ECC_STARTED_ERLC").is_some() {
            return Err(format!("this needs OTP's own erlc, which is not at {}", erlc.display()));
        }
        let mut command = Command::new(&erlc);
        command.env("ECC_STARTED_ERLC", "1").env("ERLC_EMULATOR", erlc.with_file_name("erl"));
        exec::bypass(&mut command);
        Ok(command)
    }

    /// Why its modules are left to its own compiler, if its release is older or newer than those that ecc knows.
    pub fn why_unknown(&self) -> Option<String> {
        let version = self.version().filter(|&version| Release::from_number(version).is_none())?;
        Some(format!("ecc does not know OTP {version}"))
    }

    /// The major version, such as 29.
    pub fn version(&self) -> Option<u32> {
        let releases = self.root.join("releases").read_dir().ok()?;
        releases.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).max()
    }

    /// The whole version, such as `29.0.1`.
    pub fn full_version(&self) -> Option<String> {
        let written = fs::read_to_string(self.root.join(format!("releases/{}/OTP_VERSION", self.version()?))).ok()?;
        // A patched installation has `**` after its version.
        Some(written.trim().trim_end_matches('*').into())
    }

    /// What `erlang:system_info(system_architecture)` gives, such as `x86_64-pc-linux-gnu`. OTP's `configure` leaves it
    /// in the first line of a header.
    pub fn architecture(&self) -> Option<String> {
        let header = fs::read_to_string(self.root.join("usr/include/erl_int_sizes_config.h")).ok()?;
        Some(header.lines().next()?.split_once("include/")?.1.split_once('/')?.0.into())
    }

    /// The newest release whose code this installation runs, unless it is older than all that ecc supports.
    pub fn release(&self) -> Option<Release> {
        let newest = Release::default().number();
        Release::from_number(self.version().map_or(newest, |version| version.min(newest)))
    }
}

fn is_root(folder: &Path) -> bool {
    folder.join("releases").is_dir() && folder.join("lib").is_dir()
}

fn program(root: &Path, name: &str) -> PathBuf {
    root.join("bin").join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

fn root_behind_shim(erl: &Path) -> Option<PathBuf> {
    let Some(folder) = exec::cache_folder().map(|cache| cache.join("otp-roots-1")) else { return ask_for_root(erl) };
    let note = folder.join(format!("{:016x}", selection(erl)));
    fs::read_to_string(&note).ok().map(PathBuf::from).filter(|root| is_root(root)).or_else(|| {
        let root = ask_for_root(erl)?;
        // Without the note the only loss is time.
        _ = fs::create_dir_all(folder)
            .and_then(|()| compile::Output::write(&note, root.as_os_str().as_encoded_bytes()));
        Some(root)
    })
}

/// A hash of all that asdf and mise choose a version by.
fn selection(erl: &Path) -> u64 {
    const FILES: [&str; 9] = [
        ".tool-versions",
        ".erlang-version",
        "mise.toml",
        ".mise.toml",
        "mise.local.toml",
        ".mise.local.toml",
        "mise/config.toml",
        ".mise/config.toml",
        ".config/mise/config.toml",
    ];
    let mut hasher = DefaultHasher::new();
    // Installing a version writes the shims anew.
    (erl, erl.symlink_metadata().and_then(|shim| shim.modified()).ok()).hash(&mut hasher);
    let (here, home) = (env::current_dir().unwrap_or_default(), env::home_dir());
    for path in here.ancestors().chain(home.as_deref()).flat_map(|folder| FILES.map(|file| folder.join(file))) {
        if let Ok(contents) = fs::read(&path) {
            (path, contents).hash(&mut hasher);
        }
    }
    let selects = |name: &str| name.starts_with("ASDF_") || name.starts_with("MISE_");
    let mut variables: Vec<_> = env::vars_os().filter(|(name, _)| selects(&name.to_string_lossy())).collect();
    variables.sort();
    variables.hash(&mut hasher);
    hasher.finish()
}

fn ask_for_root(erl: &Path) -> Option<PathBuf> {
    let question = "io:setopts([{encoding, unicode}]), io:put_chars(code:root_dir()), halt().";
    let mut command = Command::new(erl);
    command.args(["-noshell", "-boot", "no_dot_erlang", "-eval", question]).stdin(Stdio::null());
    Some(PathBuf::from(String::from_utf8(command.output().ok()?.stdout).ok()?)).filter(|root| root.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installation_is_known_by_its_files() {
        let prefix = tempfile::tempdir().unwrap();
        assert_eq!(Installation::at(prefix.path()), None);
        for (name, text) in [
            ("lib/stdlib-6.2/README", ""),
            ("releases/27/OTP_VERSION", "27.3.4**\n"),
            ("usr/include/erl_int_sizes_config.h", "/* include/aarch64-apple-darwin24/erl_int_sizes_config.h. */"),
        ] {
            let path = prefix.path().join("lib/erlang").join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        let otp = Installation::at(prefix.path()).unwrap();
        insta::assert_snapshot!(format!("{:?}", (otp.release(), otp.full_version(), otp.architecture())), @r#"(Some(Otp27), Some("27.3.4"), Some("aarch64-apple-darwin24"))"#);
    }
}
