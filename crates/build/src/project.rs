//! Which tool a folder belongs to.

use std::path::Path;

use crate::error::Error;
use crate::plan::Plan;
use crate::report::Report;
use crate::settings::{Settings, Tool};
use crate::{disk, emakefile, erlang_mk, plain, rebar};

const MAKE: &str = "run `make`, which uses ecc after `ecc setup erlc DIR`";

/// The files of tools whose options ecc cannot know, and what to do instead.
const FOREIGN: [(&[&str], &str); 6] = [
    (&["mix.exs"], "run `mix compile`, which uses ecc after `ecc setup mix`"),
    (&["gleam.toml"], "run `gleam build`"),
    (&["GNUmakefile", "makefile", "Makefile", "src/Makefile", "Makefile.in", "Makefile.am", "configure.ac"], MAKE),
    (&["BUILD.bazel", "MODULE.bazel", "WORKSPACE", "BUILD"], "run `bazel build`, which can use ecc as erlc"),
    (&["BUCK"], "run `buck2 build`"),
    (&["CMakeLists.txt", "meson.build", "build.ninja"], "run that tool, which uses ecc after `ecc setup erlc DIR`"),
];

/// Builds the project in `folder`. Modules that do not compile are in the report, not an error.
///
/// With an `Emakefile` or a plain `src` folder, headers are also looked for in the current folder, as with erlc.
pub fn project(folder: &Path, settings: &Settings) -> Result<Report, Error> {
    describe(folder, settings)?.build(settings)
}

pub(crate) fn describe(folder: &Path, settings: &Settings) -> Result<Plan, Error> {
    // So that files are named as they would be on erlc's command line.
    let folder = if folder == Path::new(".") { Path::new("") } else { folder };
    match settings.tool.or_else(|| tool_of(folder, settings)) {
        Some(Tool::Rebar3) => rebar::plan(folder, settings),
        Some(Tool::ErlangMk) if !settings.runs_code => {
            Err(Error::invalid(folder, "make was not run, so the options in the Makefile are missing"))
        }
        Some(Tool::ErlangMk) => match erlang_mk::plan(folder, settings)? {
            Some(plan) => Ok(plan),
            None if settings.tool.is_none() && rebar::is_project(folder) => rebar::plan(folder, settings),
            None => Err(refusal(folder)?),
        },
        Some(_) if !settings.profiles.is_empty() => Err(Error::invalid(
            &folder.join("rebar.config"),
            "there is no such file, and only projects of rebar3 and erlang.mk have profiles",
        )),
        Some(Tool::Emake) => emakefile::plan(folder),
        Some(Tool::Plain) => plain::plan(folder, settings),
        None => Err(refusal(folder)?),
    }
}

/// The tool that the files suggest. Only make can tell for sure whether a makefile includes erlang.mk.
pub(crate) fn tool_of(folder: &Path, settings: &Settings) -> Option<Tool> {
    let has = |name: &str| folder.join(name).exists();
    let names_erlang_mk = erlang_mk::makefile_mentions(folder, "erlang.mk");
    // Many libraries have files for both tools, so go by what has been used here.
    let prefers_rebar = || {
        has("_build") || has("rebar.lock") && !has("ebin") || settings.profiles.iter().any(|profile| profile != "test")
    };
    let has_config = rebar::has_config(folder);
    if names_erlang_mk && !(has_config && prefers_rebar()) {
        Some(Tool::ErlangMk)
    } else if has_config {
        Some(Tool::Rebar3)
    } else if has("Emakefile") {
        Some(Tool::Emake)
    } else if erlang_mk::makefile_mentions(folder, "include ") && !has("mix.exs") {
        Some(Tool::ErlangMk)
    } else if rebar::is_project(folder) && !has("mix.exs") {
        Some(Tool::Rebar3)
    } else {
        (folder.join("src").is_dir() && owner(folder).is_none()).then_some(Tool::Plain)
    }
}

/// Why a folder without a project that ecc knows is some other build's.
fn owner(folder: &Path) -> Option<String> {
    let foreign = FOREIGN.iter().find_map(|(files, advice)| {
        let file = files.iter().find(|file| folder.join(file).is_file())?;
        Some(format!("it is built by its {file}, which ecc does not understand; {advice}"))
    });
    foreign.or_else(|| {
        let folder = disk::absolute(folder).ok()?;
        let top = folder.parent().filter(|parent| parent.ends_with("apps") || parent.ends_with("lib"))?.parent()?;
        rebar::has_config(top).then(|| format!("it is part of an umbrella; run `ecc build` in {}", top.display()))
    })
}

fn refusal(folder: &Path) -> Result<Error, Error> {
    let message = match owner(folder) {
        Some(why) if folder.join("src").is_dir() => {
            format!("{why}\n`ecc build --tool plain` compiles src into ebin all the same")
        }
        Some(why) => why,
        None => "no project here: there is no rebar.config, Makefile with erlang.mk, Emakefile or src folder".into(),
    };
    Ok(Error::invalid(&disk::absolute(folder)?, message))
}
