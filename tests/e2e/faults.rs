//! What is left behind when the machine, the user or the helper VM gets in the way.
#![cfg(unix)]

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::support::{ECC, Run, Sandbox, run};

const SMALL: (&str, &str) = ("m.erl", "-module(m). -export([f/0]). f() -> ok.");

/// Runs a shell command, in which `$ECC` is the program.
fn shell(sandbox: &Sandbox, command: &str) -> Run {
    run(sandbox.command("sh").args(["-c", command]).env("ECC", &*ECC))
}

fn files(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn signal(sandbox: &Sandbox, name: &str, process: impl std::fmt::Display) -> bool {
    shell(sandbox, &format!("kill -{name} {process}")).status == 0
}

fn with_large_module() -> Sandbox {
    Sandbox::with(&[("m.erl", &format!("-module(m). -export([f/0]). f() -> <<\"{}\">>.", "x".repeat(50_000)))])
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let sandbox = with_large_module();
    sandbox.write("m.beam", "old");
    let errors = shell(&sandbox, "trap '' XFSZ; ulimit -f 8; \"$ECC\" compile m.erl").failed();
    assert!(errors.contains("m.beam: error writing file: "), "{errors}");
    assert_eq!((files(&sandbox, "."), sandbox.read("m.beam")), (vec!["m.beam".into(), "m.erl".into()], "old".into()));
}

#[test]
fn a_kill_in_the_middle_of_a_write_leaves_the_old_file() {
    let sandbox = with_large_module();
    sandbox.write("m.beam", "old");
    assert_ne!(shell(&sandbox, "ulimit -c 0; ulimit -f 8; \"$ECC\" compile m.erl").status, 0);
    assert_eq!(sandbox.read("m.beam"), "old");
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let sandbox = Sandbox::with(&[SMALL, ("build", "a file")]);
    let errors = sandbox.compile(&["-o", "build/ebin", "m.erl"]).failed();
    assert!(errors.ends_with("build/ebin/m.beam: error writing file: not a directory\n"), "{errors}");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let sandbox = Sandbox::with(&[("m.erl", &"a. ".repeat(50_000))]);
    let run = shell(&sandbox, "\"$ECC\" tokens m.erl | head -n 1");
    assert_eq!((run.stdout.lines().count(), run.stderr.as_str()), (1, ""));
}

#[test]
fn ctrl_c_leaves_only_whole_files() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..2000).map(|index| format!("m{index}.erl")).collect();
    names.iter().for_each(|name| sandbox.write(name, format!("-module({}).", name.trim_end_matches(".erl"))));
    fs::create_dir(sandbox.path("ebin")).unwrap();
    let mut compiler = sandbox.command(&*ECC).args(["compile", "-o", "ebin"]).args(&names).spawn().unwrap();
    wait_until(|| files(&sandbox, "ebin").len() > 10);
    signal(&sandbox, "INT", compiler.id());
    compiler.wait().unwrap();
    for name in files(&sandbox, "ebin") {
        assert!(name.ends_with(".beam"), "{name}");
        beam_lib::Beam::from_bytes(fs::read(sandbox.path("ebin").join(name)).unwrap()).unwrap();
    }
}

/// Starts compiling a module whose transform never returns, and gives the process id of the helper VM.
fn hang(sandbox: &Sandbox, seconds: &str) -> (Child, String) {
    let transform = "-module(pt). -export([parse_transform/2]).
        parse_transform(_, _) -> ok = file:write_file(\"new\", os:getpid()), file:rename(\"new\", \"vm\"), timer:sleep(infinity).";
    sandbox.write("pt.erl", transform);
    sandbox.write("uses.erl", "-module(uses). -compile({parse_transform, pt}).");
    let mut command = sandbox.command(&*ECC);
    command.args(["compile", "uses.erl", "pt.erl", "m.erl"]).env("ECC_HELPER_TIMEOUT", seconds);
    let compiler = command.stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| sandbox.path("vm").exists());
    (compiler, sandbox.read("vm"))
}

/// A process that has ended may wait a long time for a parent to collect it.
fn has_ended(sandbox: &Sandbox, process: &str) -> bool {
    let state = shell(sandbox, &format!("ps -o stat= -p {process}")).stdout;
    !signal(sandbox, "0", process) || state.trim().starts_with('Z')
}

#[test]
fn the_helper_does_not_outlive_a_compiler_that_is_killed() {
    let sandbox = Sandbox::with(&[SMALL]);
    let (mut compiler, vm) = hang(&sandbox, "600");
    compiler.kill().unwrap();
    compiler.wait().unwrap();
    wait_until(|| has_ended(&sandbox, &vm));
}

#[test]
fn a_helper_that_dies_or_hangs_fails_only_its_module() {
    for (seconds, message) in [("600", "the Erlang VM stopped"), ("15", "the Erlang VM gave no answer in 15 seconds")] {
        let sandbox = Sandbox::with(&[SMALL]);
        let (compiler, vm) = hang(&sandbox, seconds);
        if seconds == "600" {
            // The module gets a second VM, in case another's transform was the cause.
            signal(&sandbox, "KILL", &vm);
            wait_until(|| sandbox.read("vm") != vm);
            signal(&sandbox, "KILL", sandbox.read("vm"));
        }
        let errors = String::from_utf8(compiler.wait_with_output().unwrap().stderr).unwrap();
        assert!(errors.starts_with("uses.erl") && errors.contains(message), "{errors}");
        assert!(sandbox.path("m.beam").exists() && !sandbox.path("uses.beam").exists());
        assert!(has_ended(&sandbox, &vm));
    }
}

#[test]
fn nothing_in_a_source_chooses_where_its_output_goes() {
    let sandbox = Sandbox::with(&[
        ("src/named.erl", "-module('../escaped')."),
        ("src/filed.erl", "-file(\"../escaped.erl\", 1). -module(filed). -compile([{outdir, \".\"}])."),
        ("src/rules.erl", "-module(rules). -compile([makedep_side_effect, {makedep_output, \"escaped\"}])."),
    ]);
    fs::create_dir(sandbox.path("ebin")).unwrap();
    sandbox
        .compile(&["+no_error_module_mismatch", "-o", "ebin", "src/named.erl", "src/filed.erl", "src/rules.erl"])
        .ok();
    assert_eq!(files(&sandbox, "."), ["ebin", "src"]);
    assert_eq!(files(&sandbox, "ebin"), ["filed.beam", "named.beam", "rules.beam"]);
}

#[test]
fn awkward_paths_stay_text() {
    let folder = "a \"b\" $c #d 'e'";
    let source = format!("{folder}/m.erl");
    let sandbox = Sandbox::with(&[(&source, "-module(m). -export([f/0]). f() -> X = 1, ?FILE.")]);
    let warning = sandbox.compile(&["--error-format", "json", &source]).stderr;
    assert!(warning.contains(r#""a \"b\" $c #d 'e'/m.erl""#), "{warning}");
    assert_eq!(sandbox.eval("list_to_binary(m:f())"), r#"<<"a \"b\" $c #d 'e'/m.erl">>"#);
    let rule = sandbox.compile(&["-W0", "-M", &source]).ok();
    assert!(rule.contains(r##"a\ "b"\ $$c\ \#d\ 'e'/m.erl"##), "{rule}");
}
