//! `ecc setup`: puts ecc where build tools and shells find it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::Subcommand;
use compile::Output;
use term::Term;

use crate::status::{Status, status};
use crate::{console, rebar_config};

const PLUGIN: &str = "rebar3_ecc";
const MIX_TASK: &str = "mix_ecc.exs";

#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  ecc setup erlc ~/.ecc/bin && PATH=~/.ecc/bin:$PATH make
  ecc setup rebar3 && rebar3 compile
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
    /// Install the rebar3 plugin into a project
    Rebar3(Project),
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
        Command::Rebar3(project) => rebar3(&project)?,
        Command::Mix(project) => mix(&project)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut describe(), "ecc", &mut script);
            String::from_utf8(script)?
        }
        Command::Man { folder } => {
            // clap does not know erlc's options.
            let pages = describe().mut_subcommand("compile", |compile| compile.after_help(crate::erlc::USAGE));
            fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(pages, &folder)).map_err(at(&folder))?;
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

fn rebar3(Project { folder, remove }: &Project) -> Result<String, String> {
    let path = folder.join("rebar.config");
    if !["rebar.config", "src", "apps"].iter().any(|part| folder.join(part).exists()) {
        return Err(format!("{}: no rebar3 project here", std::path::absolute(folder).map_err(at(folder))?.display()));
    }
    let before = if path.exists() { erl_scan::Source::read(&path).map_err(at(&path))? } else { Vec::new() };
    let config =
        rebar_config::Config::parse(&before).map_err(|problem| problem.in_file(path.to_string_lossy()).to_string())?;
    let checkouts = folder.join(config.checkouts_folder());
    let home = checkouts.join(PLUGIN);
    let after = if *remove { config.without_plugin(PLUGIN) } else { config.with_plugin(PLUGIN) };
    let after = after
        .ok_or_else(|| format!("{}: ecc edits only a plain project_plugins list, in UTF-8 without a byte order mark; put {PLUGIN} in that list or take it out yourself, and run this again", path.display()))?;

    if !remove {
        let program = Term::string(&this_program()?.to_string_lossy());
        let resource = format!(
            "{{application, {PLUGIN},\n [{{description, \"Compiles Erlang with ecc\"}},\n  {{vsn, \"{}\"}},\n  \
             {{applications, [kernel, stdlib]}},\n  {{env, [{{program, {program}}}]}}]}}.\n",
            env!("CARGO_PKG_VERSION")
        );
        write(&home.join(format!("src/{PLUGIN}.app.src")), &resource)?;
        write(&home.join(format!("src/{PLUGIN}.erl")), include_str!("../../plugins/rebar3_ecc.erl"))?;
    }
    if after.is_empty() && !before.is_empty() {
        fs::remove_file(&path).map_err(at(&path))?;
    } else if after != before {
        let real = path.canonicalize().unwrap_or(path.clone());
        Output::write(&real, &after).map_err(at(&path))?;
    }
    if *remove {
        ignoring_absence(fs::remove_dir_all(&home)).map_err(at(&home))?;
        // Fails, as it should, unless the plugin was alone there.
        _ = fs::remove_dir(checkouts);
        return Ok("Removed the plugin. `rebar3 clean --all` removes what ecc has compiled.\n".into());
    }
    Ok(format!("rebar3 now compiles with ecc: {} names the plugin in {}.\n", path.display(), home.display()))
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
    write(&task, include_str!("../../plugins/mix_ecc.exs"))?;
    Ok(format!("Wrote {}. Add these lines to {}:\n{lines}", task.display(), project.display()))
}
