//! Makes rebar3 and mix compile with ecc, and undoes that.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use beam_lib::Beam;
use compile::Output;
use term::atom;

use crate::disk;
use crate::error::Error;
use crate::rebar::{self, checkout, script};
use crate::terms::value;

/// The source of the compiler task for mix.
pub const MIX_TASK: &str = include_str!("../plugins/mix_ecc.exs");

/// rebar3 runs the script of the global config only if that config exists.
const EMPTY_CONFIG: &str = "%% Made by `ecc setup rebar3 --global`, for the sake of rebar.config.script.\n";

/// Which of rebar3's builds use ecc.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Scope<'a> {
    /// Those of the project in this folder, on every machine where ecc is on `PATH` or named by `ECC`.
    Project(&'a Path),
    /// All of this user's, with the ecc program at this path.
    Global(&'a Path),
}

impl Scope<'_> {
    fn config(self) -> Result<PathBuf, Error> {
        match self {
            Scope::Project(folder)
                if rebar::is_project(folder) || ["src", "apps"].iter().any(|part| folder.join(part).is_dir()) =>
            {
                Ok(disk::normalized(&folder.join(script::config_name())))
            }
            Scope::Project(folder) => Err(Error::invalid(&disk::absolute(folder)?, "no rebar3 project here")),
            Scope::Global(_) => match script::global_folder() {
                Some(folder) => Ok(folder.join("rebar.config")),
                None => Err(Error::invalid(Path::new("~"), "there is no home folder")),
            },
        }
    }

    /// Sets rebar3 up, has it compile a trial module to see that it uses ecc, and returns the script that was changed.
    /// After an error everything is as it was.
    pub fn install(self) -> Result<PathBuf, Error> {
        let config = self.config()?;
        let path = config.with_added_extension("script");
        let before = disk::read_if_present(&path)?;
        let lines = match self {
            Scope::Project(_) => script::project_lines(),
            Scope::Global(program) => script::global_lines(program),
        };
        if matches!(self, Scope::Global(_)) && !config.exists() {
            disk::write_if_different(&config, EMPTY_CONFIG.as_bytes())?;
        }
        replace(&path, Some(&script::with(&lines, before.as_deref())))?;
        if let Err(error) = self.prove(&path).and_then(|()| self.remove_checkout()) {
            replace(&path, before.as_deref())?;
            self.tidy(&config)?;
            return Err(error);
        }
        Ok(path)
    }

    /// Undoes [`Self::install`], and the set-up of ecc 0.1.
    pub fn remove(self) -> Result<(), Error> {
        let config = self.config()?;
        let path = config.with_added_extension("script");
        self.remove_checkout()?;
        replace(&path, disk::read_if_present(&path)?.as_deref().and_then(script::without).as_deref())?;
        self.tidy(&config)
    }

    fn remove_checkout(self) -> Result<(), Error> {
        if let Scope::Project(folder) = self { checkout::remove(folder) } else { Ok(()) }
    }

    /// Removes the global config and its folders, if they were made for a script that is now gone.
    fn tidy(self, config: &Path) -> Result<(), Error> {
        let is_needed =
            fs::read(config.with_added_extension("script")).is_ok_and(|text| script::without(&text) != Some(text));
        if matches!(self, Scope::Global(_))
            && !is_needed
            && fs::read(config).is_ok_and(|text| text == EMPTY_CONFIG.as_bytes())
        {
            disk::remove(config)?;
            // Fails, as it should, at the first folder that holds anything else.
            _ = config.ancestors().skip(1).take(2).try_for_each(fs::remove_dir);
        }
        Ok(())
    }

    fn prove(self, script: &Path) -> Result<(), Error> {
        let failure = |why: String| {
            Error::invalid(script, format!("rebar3 would not compile with ecc, so nothing was changed: {why}"))
        };
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let trial = scratch.path().join("trial");
        disk::write_if_different(&trial.join("src/trial.erl"), b"-module(trial).")?;
        let folder = if let Scope::Project(folder) = self { disk::absolute(folder)? } else { scratch.path().into() };
        let run = |program: &Path| {
            let mut rebar3 = Command::new(program);
            rebar3.arg("version").current_dir(&folder).stdin(Stdio::null()).env("ECC_TRIAL", &trial);
            // If the trial does not take place, rebar3 goes on to install plugins.
            rebar3.env("REBAR_BASE_DIR", scratch.path()).env("REBAR_OFFLINE", "1").env("REBAR_COLOR", "none");
            let crash_dump = folder.join("rebar3.crashdump");
            let had_crashed = crash_dump.exists();
            let output = rebar3.env("ERL_CRASH_DUMP_SECONDS", "0").output();
            _ = had_crashed || fs::remove_file(crash_dump).is_ok();
            output
        };
        if matches!(self, Scope::Project(_)) && !is_found() {
            return Err(failure("ecc is not on PATH. Put it there, set ECC to the program, or use --global".into()));
        }
        let output = run(Path::new("rebar3")).or_else(|_| run(&folder.join("rebar3")));
        let output = output.map_err(|_| failure("there is no rebar3 on PATH".into()))?;
        let info = Beam::open(trial.join("ebin/trial.beam")).and_then(|beam| beam.compile_info());
        if info.is_ok_and(|info| {
            value(info.elements(), atom!("version"))
                .and_then(|name| name.to_text())
                .is_some_and(|name| name.starts_with("ecc"))
        }) {
            return Ok(());
        }
        Err(failure(format!(
            "it said\n{}",
            String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim_end()
        )))
    }
}

/// Whether a project's script finds a program.
fn is_found() -> bool {
    let name = PathBuf::from(env::var_os("ECC").unwrap_or(format!("ecc{}", env::consts::EXE_SUFFIX).into()));
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&name).is_file())
}

/// Gives a file, or the one that it is a link to, these contents and the same permissions; or removes it.
fn replace(path: &Path, contents: Option<&[u8]>) -> Result<(), Error> {
    let Some(contents) = contents else { return disk::remove(path).map(drop) };
    let (real, before) = (path.canonicalize().unwrap_or(path.into()), path.metadata());
    Output::write(&real, contents)
        .and_then(|()| before.map_or(Ok(()), |before| fs::set_permissions(&real, before.permissions())))
        .map_err(Error::at(path))
}
