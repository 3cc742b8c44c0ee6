//! `ecc eval` and `ecc shell`, with and without an OTP.

use std::fs::File;

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, run};

fn without_otp(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    run(sandbox.command(&*ECC).env("PATH", "").args(arguments))
}

#[test]
fn expressions_have_the_values_and_errors_that_they_have_on_the_vm() {
    let sandbox = Sandbox::new();
    let lines = include_str!("expressions.txt").lines();
    let calls =
        lines.map(|line| format!("io:format(\"~w~n\", [fun() -> try {line} catch C__:R__ -> {{C__, R__}} end end()])"));
    let body = calls.collect::<Vec<_>>().join(",\n");
    sandbox.write("m.erl", format!("-module(m). -export([f/0]). f() -> {body}."));
    sandbox.erlc(&["-W0", "m.erl"]).ok();
    let expected = sandbox.eval("m:f()") + ".\n";
    assert_eq!(sandbox.ecc(&["eval", &body]).ok(), expected);
    assert_eq!(without_otp(&sandbox, &["eval", &body]).ok(), expected);
}

#[test]
fn otps_modules_are_interpreted_where_there_is_one() {
    let sandbox = Sandbox::new();
    assert_eq!(without_otp(&sandbox, &["eval", "lists:sum([X*X || X <- lists:seq(1,10)])."]).ok(), "385.\n");
    let call = "{string:titlecase(\"élan\"), queue:to_list(queue:in(1, queue:new()))}.";
    assert_eq!(sandbox.ecc(&["eval", call]).ok(), "{\"Élan\",[1]}.\n");
    assert!(without_otp(&sandbox, &["eval", call]).failed().contains("no erl was found on PATH"));
    let needs_vm = sandbox.ecc(&["eval", "atomics:get(x, 1)."]).failed();
    assert!(needs_vm.contains("atomics:get/2 needs the Erlang VM") && needs_vm.contains("run it with erl"));
}

#[test]
fn an_exception_shows_its_expression_and_its_trace() {
    let source = "-module(m).\n-export([f/1]).\n-include(\"h.hrl\").\nf(X) -> {g(X)}.\ng(X) ->\n    1 + ?N div X.\n";
    let sandbox = Sandbox::with(&[("m.erl", source), ("h.hrl", "-define(N, 10).")]);
    assert_eq!(without_otp(&sandbox, &["eval", "--module", "m.erl", "m:f(2)"]).ok(), "{6}.\n");
    assert_eq!(
        without_otp(&sandbox, &["eval", "--module", "m.erl", "m:f(0)."]).failed(),
        "\
error[uncaught]: exception error: badarith
 --> m.erl:6:9
  |
6 |     1 + ?N div X.
  |         ^^^^^^^^
  in erlang:'div'(10, 0)
  in m:g/1 (m.erl:6)
  in m:f/1 (m.erl:4)
  in ecc_shell:'-input-'/1 (<input>:1)
"
    );
}

#[test]
fn standard_input_is_read_whole_or_refused() {
    let sandbox = Sandbox::new();
    let eval = |input: &[u8]| {
        sandbox.write("input", input);
        run(sandbox.command(&*ECC).args(["eval", "-"]).stdin(File::open(sandbox.path("input")).unwrap()))
    };
    assert_eq!(eval("\u{feff}X = \"é\".\r\nlength(X)".as_bytes()).ok(), "\"é\".\n1.\n");
    assert_eq!(eval(b"1.\n\xe9.").failed(), "<stdin>:2:1: cannot translate from UTF-8\n");
}

#[test]
fn the_shell_takes_definitions_over_several_lines_and_survives_errors() {
    let input = "-record(p, {x = 0}).\r\nright(#p{x = X} = P) ->\n  P#p{x = X + 1}.\nP = right(\n#p{}\n). P = 2.\nb(). f(P). P = 3.\nq().\n4.";
    let sandbox = Sandbox::with(&[("input", input)]);
    let session = run(sandbox.command(&*ECC).arg("shell").stdin(File::open(sandbox.path("input")).unwrap()));
    assert!(session.stderr.contains("{badmatch,2}") && session.stderr.contains("<shell>:6:4"), "{}", session.stderr);
    assert_eq!(session.ok(), "% defined #p{}\n% defined right/1\n{p,1}.\nP = {p,1}.\n3.\n");
}
