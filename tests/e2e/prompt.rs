//! What people try at the prompt in their first hour.

use std::fs::File;

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::support::{ECC, Sandbox, run};

#[test]
fn help_and_completions_have_the_flags() {
    let sandbox = Sandbox::new();
    for command in ["compile", "check", "verify", "load"] {
        let help = sandbox.ecc(&["help", command]).ok();
        assert!(help.contains("-pa DIR") && help.trim() == sandbox.ecc(&[command, "--help"]).ok().trim(), "{help}");
    }
    for shell in ["bash", "fish", "zsh"] {
        let script = sandbox.ecc(&["setup", "completions", shell]).ok();
        assert!(["legacy-chunks", "stdin-path", "node", "otp28"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn flags_are_spelt_as_for_compile() {
    let module = "-module(m). -export([f/0]). -include(\"h.hrl\"). f() -> ?N + ?M.";
    let sandbox = Sandbox::with(&[("m.erl", module), ("include/h.hrl", "-define(M, 3)."), ("t.erl", "&&")]);
    assert_eq!(sandbox.ecc(&["eval", "-DN=2", "-Iinclude", "-pa", ".", "-m", "m.erl", "-m:f() * ?N."]).ok(), "-10.\n");
    assert_eq!(sandbox.ecc(&["tokens", "--target", "otp27", "t.erl"]).ok().lines().count(), 2);
}

#[test]
fn chunks_takes_files_folders_and_names_in_any_order() {
    let sandbox = Sandbox::with(&[("a.erl", "-module(a)."), ("b.erl", "-module(b)."), ("ebin/x", ""), ("locals", "")]);
    sandbox.compile(&["a.erl"]).ok();
    assert_eq!(sandbox.ecc(&["chunks", "ebin"]).stderr, "ebin: there are no .beam files in this folder\n");
    sandbox.compile(&["-o", "ebin", "b.erl"]).ok();
    assert_eq!(sandbox.ecc(&["chunks", "a.beam", "locals", "ebin"]).ok(), "{a,[{locals,[]}]}.\n{b,[{locals,[]}]}.\n");
    assert_eq!(sandbox.ecc(&["chunks", "a.beam", "exprots"]).status, 2);
}

#[test]
fn a_fault_in_a_projects_files_follows_the_format() {
    let sandbox = Sandbox::with(&[("src/m.erl", "-module(m)."), ("src/m.app.src", "{application, m, []}.")]);
    for (config, code) in [("{erl_opts, [a\n  b]}.", "syntax_error"), ("", "bad_project")] {
        sandbox.write("rebar.config", config);
        for command in ["build", "check"] {
            let problem: Value =
                serde_json::from_str(&sandbox.ecc(&[command, "--error-format", "json"]).failed()).unwrap();
            assert_eq!(problem["code"], code);
        }
    }
    sandbox.write("rebar.config", "{a b}.");
    assert!(sandbox.ecc(&["build"]).failed().ends_with("hint: a comma may be missing before this\n"));
}

#[test]
fn clocks_regular_expressions_and_files_work_as_on_the_vm() {
    let print = |line| format!("io:format(\"~w~n\", [fun() -> {line} end()])");
    let body = include_str!("everyday.txt").lines().map(print).collect::<Vec<_>>().join(",\n");
    let output = |program: &std::ffi::OsStr, arguments: &[&str]| {
        run(Sandbox::new().command(program).env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3").args(arguments)).ok()
    };
    let script = format!("{body}, halt().");
    assert_eq!(output(ECC.as_os_str(), &["eval", &script]), output("erl".as_ref(), &["-noshell", "-eval", &script]));
    let both = Sandbox::new().ecc(&["eval", "io:write(\"a\"), io:nl(standard_error)"]);
    assert_eq!((&*both.stdout, &*both.stderr), ("[97]ok.\n", "\n"));
}

#[test]
fn the_shell_recalls_values_reads_records_and_shows_documentation() {
    let input = "20. v(1) + v(-1). rd(p, {x = abs(-1)}). rr(\"h.hrl\"). {#p{}, #q{}}. v(9). h(m). h(m, f). rr(file).";
    let module = "-module(m). -moduledoc \"All.\". -export([f/1]). -doc \"One.\". f(X) -> X.";
    let sandbox =
        Sandbox::with(&[("input", input), ("h.hrl", "-define(Y, 2). -record(q, {y = ?Y})."), ("m.erl", module)]);
    let session = run(sandbox.command(&*ECC).arg("shell").stdin(File::open(sandbox.path("input")).unwrap()));
    assert_eq!(session.stderr, "v(9): that input has no value\n");
    assert_eq!(
        session.ok(),
        "20.\n40.\np.\n[q].\n{{p,1},{q,2}}.\nm\n\nAll.\nm:f(X)\n\nOne.\n[file_descriptor,file_info].\n"
    );
}
