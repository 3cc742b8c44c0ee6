//! Installing with cargo gives a program that needs nothing from the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pretty_assertions::assert_eq;

use crate::build_tools::{BY_ECC, book};
use crate::support::{ECC, Sandbox, project_file, run};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

/// Builds without optimisation, and keeps the dependencies from one run to the next.
fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([subcommand, "--quiet"]).env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.env("CARGO_INCREMENTAL", "0").arg("--target-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"));
    cargo
}

/// Runs `install`, and uses the helper and the plugins of the program that it gives.
fn try_out(install: &mut Command, sources: Sandbox) {
    let sandbox = Sandbox::with_project("");
    run(install.args(["--debug", "--locked", "--root"]).arg(sandbox.path("installed"))).ok();
    drop(sources);
    let ecc = |arguments: &[&str]| run(sandbox.command(sandbox.path("installed/bin/ecc")).args(arguments)).ok();
    assert_eq!(ecc(&["--version"]), format!("ecc {}\n", env!("CARGO_PKG_VERSION")));
    ecc(&["build"]);
    assert_eq!(book(&sandbox, "ebin"), BY_ECC);
    sandbox.write("mix.exs", "");
    ecc(&["setup", "mix"]);
    assert!(sandbox.read("mix_ecc.exs").starts_with("defmodule Mix.Tasks.Compile.Ecc"));
}

#[test]
fn from_a_git_url() {
    let sources = Sandbox::new();
    let git = |arguments: &[&str]| {
        let mut git = sources.command("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@a", "--git-dir"]).arg(sources.path(".git"));
        run(git.arg("--work-tree").arg(workspace()).current_dir(workspace()).args(arguments)).ok()
    };
    // The files as they are now, committed or not.
    run(sources.command("git").args(["init", "--quiet"])).ok();
    git(&["add", "Cargo.toml", "Cargo.lock", "crates", "tests"]);
    git(&["commit", "--message", "sources"]);
    try_out(cargo("install").args(["ecc", "--git", &format!("file://{}", sources.path("").display())]), sources);
}

#[test]
fn from_the_packages() {
    let flags = ["--workspace", "--exclude", "ecc-tests", "--no-verify", "--allow-dirty"];
    let packages = Path::new(env!("CARGO_TARGET_TMPDIR")).join("install/package");
    _ = fs::remove_dir_all(&packages);
    run(cargo("package").args(flags).current_dir(workspace())).ok();
    let (sources, mut install) = (Sandbox::new(), cargo("install"));
    let suffix = format!("-{}", env!("CARGO_PKG_VERSION"));
    for package in packages.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let file = package.file_name().unwrap().to_str().unwrap();
        let Some(name) = file.strip_suffix(".crate").and_then(|name| name.strip_suffix(&suffix)) else { continue };
        run(sources.command("tar").arg("xmf").arg(&package)).ok();
        let folder = sources.path(format!("{name}{suffix}"));
        match name {
            "ecc" => install.arg("--path").arg(folder),
            // In place of the registry that they would be published to.
            _ => install.arg("--config").arg(format!("patch.crates-io.{name}.path={folder:?}")),
        };
    }
    try_out(&mut install, sources);
}

#[test]
fn there_are_completions_man_pages_and_examples() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ecc(&["--help"]).ok().contains("Examples:\n  ecc compile "));
    sandbox.write("completions", sandbox.ecc(&["setup", "completions", "bash"]).ok());
    let script = ". ./completions; COMP_WORDS=(ecc build --exp); COMP_CWORD=2; _ecc ecc --exp build; echo $COMPREPLY";
    assert_eq!(run(sandbox.command("bash").args(["-c", script])).ok(), "--explain\n");
    sandbox.ecc(&["setup", "man", "man1"]).ok();
    assert!(sandbox.read("man1/ecc.1").contains(".TH ecc 1"));
    assert!(sandbox.read("man1/ecc-build.1").contains(r"\-\-watch"));
    assert!(sandbox.read("man1/ecc-compile.1").contains(r"\-Werror"));
}

#[test]
fn from_the_archive_with_no_rust_and_no_erlang() {
    let sandbox = Sandbox::new();
    let mut release = Command::new(project_file("tools/release"));
    let archive = run(release.arg("--pack").arg(&*ECC).arg(sandbox.path("a folder"))).ok();
    run(sandbox.command("tar").args(["--strip-components=1", "-xzf", archive.trim()])).ok();
    fs::copy(project_file("fixtures/hello.erl"), sandbox.path("hello.erl")).unwrap();
    run(sandbox.command(sandbox.path("bin/ecc")).args(["compile", "hello.erl"]).env_clear().env("PATH", "")).ok();
    assert!(sandbox.eval("hello:main()").starts_with("Hello from ecc!"));
    assert!(sandbox.read("share/man/man1/ecc-compile.1").contains(".SH SYNOPSIS"));
    for script in ["bash-completion/completions/ecc", "zsh/site-functions/_ecc", "fish/vendor_completions.d/ecc.fish"] {
        assert!(sandbox.read(&format!("share/{script}")).contains("compile"), "{script}");
    }
}
