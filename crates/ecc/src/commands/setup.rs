//! `ecc setup`: puts ecc where build tools and shells find it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use build::setup::Scope;
use clap::Subcommand;
use compile::Output;

use crate::console;
use crate::status::{Status, status};

const MIX_TASK: &str = "mix_ecc.exs";

#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  ecc setup erlc ~/.ecc/bin && PATH=~/.ecc/bin:$PATH make
  ecc setup rebar3 && rebar3 compile
  ecc setup rebar3 --global
  ecc setup rebar3 --remove
  ecc setup completions bash > ~/.local/share/bash-completion/completions/ecc
  ecc setup man ~/.local/share/man/man1")]
pub enum Command {
    /// Make a link named erlc, for make, erlang.mk and Bazel
    Erlc {
        /// The folder for the link, to be put first on PATH
        folder: PathBuf,
        /// Remove the link
        #[arg(long)]
        remove: bool,
    },
    /// Have rebar3 compile with ecc, in a way that can be committed
    Rebar3 {
        #[command(flatten)]
        project: Project,
        /// For all your projects on this machine, and change none of them
        #[arg(long, conflicts_with = "folder")]
        global: bool,
    },
    /// Install the mix compiler task into a project
    Mix(Project),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    Man {
        /// The folder for the pages, such as share/man/man1
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Project {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Undo the installation
    #[arg(long)]
    remove: bool,
}

/// `describe` gives the whole command line, for completions and man pages.
pub fn run(command: Command, describe: fn() -> clap::Command) -> Status {
    let advice = match command {
        Command::Erlc { folder, remove } => erlc(&folder, remove)?,
        Command::Rebar3 { project, global } => rebar3(&project, global)?,
        Command::Mix(project) => mix(&project)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut describe(), "ecc", &mut script);
            String::from_utf8(script)?
        }
        Command::Man { folder } => {
            fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(describe(), &folder))
                .map_err(at(&folder))?;
            String::new()
        }
    };
    console::output(advice);
    status(true)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("{}: {}", path.display(), compile::describe_io_error(&error))
}

fn this_program() -> Result<PathBuf, String> {
    env::current_exe().and_then(|program| program.canonicalize()).map_err(at(Path::new("ecc")))
}

fn write(path: &Path, contents: &str) -> Result<(), String> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).and_then(|()| Output::write(path, contents.as_bytes())).map_err(at(path))
}

fn ignoring_absence(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn erlc(folder: &Path, remove: bool) -> Result<String, String> {
    let (program, link) = (this_program()?, folder.join(format!("erlc{}", env::consts::EXE_SUFFIX)));
    if link.symlink_metadata().is_ok() {
        let is_link_to_ecc =
            fs::read_link(&link).is_ok_and(|target| target.file_stem().is_some_and(|name| name == "ecc"));
        if !is_link_to_ecc && fs::read(&link).ok() != fs::read(&program).ok() {
            return Err(format!("{} exists and is not ecc; name a folder of its own", link.display()));
        }
        fs::remove_file(&link).map_err(at(&link))?;
    }
    if remove {
        return Ok(format!("Removed {}.\n", link.display()));
    }
    fs::create_dir_all(folder).map_err(at(folder))?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(&program, &link).map_err(at(&link))?;
    #[cfg(not(unix))]
    fs::copy(&program, &link).map_err(at(&link))?;
    Ok(format!("Made {}. Builds use it when {} is first on PATH.\n", link.display(), folder.display()))
}

fn rebar3(Project { folder, remove }: &Project, global: bool) -> Result<String, Box<dyn Error>> {
    let program = this_program()?;
    let scope = if global { Scope::Global(&program) } else { Scope::Project(folder) };
    if *remove {
        scope.remove()?;
        return Ok("rebar3 is as it was. `rebar3 clean --all` removes what ecc has compiled.\n".into());
    }
    let script = scope.install()?;
    let advice = if global {
        ""
    } else {
        " Commit that file: a clone uses ecc where it is on PATH, and OTP's compiler elsewhere."
    };
    Ok(format!("rebar3 now compiles with ecc, by the lines at the top of {}.{advice}\n", script.display()))
}

fn mix(Project { folder, remove }: &Project) -> Result<String, String> {
    let (project, task) = (folder.join("mix.exs"), folder.join(MIX_TASK));
    project.metadata().map_err(at(&project))?;
    let lines = format!(
        "\n    Code.require_file(\"{MIX_TASK}\", __DIR__)          # at the top\n    \
         compilers: Mix.Tasks.Compile.Ecc.compilers(),       # in project/0\n"
    );
    if *remove {
        ignoring_absence(fs::remove_file(&task)).map_err(at(&task))?;
        return Ok(format!("Removed {}. Take these lines out of {}:\n{lines}", task.display(), project.display()));
    }
    write(&task, build::setup::MIX_TASK)?;
    Ok(format!("Wrote {}. Add these lines to {}:\n{lines}", task.display(), project.display()))
}
