//! `ecc check`, and the three formats of messages.

use std::fs::File;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{ECC, Sandbox, run};

/// What the rich format shows for the first of these files.
fn rich(files: &[(&str, &str)]) -> String {
    Sandbox::with(files).ecc(&["check", "--error-format", "rich", files[0].0]).stderr
}

#[test]
fn piped_messages_are_erlcs_to_the_byte() {
    let source = "-module(m).\r\n-export([f/1, g/0]).\r\nf(X) ->\r\n\t\"é\", Y, lists:map(fun(X) -> 1 end.\r\nh(Z) ->\t\"é\", Q.\r\ni() ->";
    let sandbox = Sandbox::with(&[("m.erl", source)]);
    assert_eq!(sandbox.ecc(&["check", "m.erl"]), sandbox.erlc(&["m.erl"]));
}

#[test]
fn warnings_count_as_errors_as_with_erlc() {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m).\n-export([f/1]).\nf(_) -> 1;\nf(X) -> 2.\n")]);
    assert_eq!(sandbox.ecc(&["check", "-Werror", "m.erl"]).status, 1);
    assert_eq!(sandbox.ecc(&["check", "m.erl"]), sandbox.erlc(&["m.erl"]));
}

#[test]
fn checking_leaves_files_alone() {
    let sandbox = Sandbox::with(&[("good.erl", "-module(good)."), ("bad.erl", "-module(bad). f"), ("bad.beam", "old")]);
    sandbox.ecc(&["check", "good.erl", "bad.erl"]).failed();
    assert!(!sandbox.path("good.beam").exists());
    assert_eq!(sandbox.read("bad.beam"), "old");
}

#[test]
fn a_behaviour_comes_from_the_same_call_or_the_code_path() {
    let sandbox = Sandbox::with(&[
        ("user.erl", "-module(user). -behaviour(shape)."),
        ("lib/shape.erl", "-module(shape). -callback area() -> number()."),
    ]);
    let missing = "user.erl:1:17: Warning: undefined callback function area/0 (behaviour 'shape')\n";
    assert_eq!(sandbox.ecc(&["check", "+brief", "user.erl", "lib/shape.erl"]).stderr, missing);
    sandbox.erlc(&["-o", "lib", "lib/shape.erl"]).ok();
    assert_eq!(sandbox.ecc(&["check", "+brief", "-pa", "lib", "user.erl"]).stderr, missing);
}

#[test]
fn unsaved_text_stands_in_for_a_module_or_a_header() {
    let sandbox = Sandbox::with(&[
        ("src/m.erl", "-module(m).\n-export([f/0]).\n-include(\"m.hrl\").\nf() -> ?ONE.\n"),
        ("src/m.hrl", "-define(ONE, 1).\n"),
    ]);
    let check = |text: &str, arguments: &[&str]| {
        sandbox.write("unsaved", text);
        let input = File::open(sandbox.path("unsaved")).unwrap();
        run(sandbox.command(&*ECC).args(["check", "--stdin-path"]).args(arguments).stdin(input)).failed()
    };
    assert_eq!(
        check("-module(new).\n-include(\"m.hrl\").\n-export([f/?ONE]).\n", &["src/new.erl"]),
        "src/new.erl:3:2: function f/1 undefined\n%    3| -export([f/?ONE]).\n%     |  ^\n\n"
    );
    assert_eq!(
        check("-define(ONE, One).\n", &["src/m.hrl", "+brief", "src/m.erl"]),
        "src/m.erl:4:9: variable 'One' is unbound\n"
    );
}

#[test]
fn json_has_a_line_with_spans_for_each_problem() {
    let sandbox =
        Sandbox::with(&[("m.erl", "-module(m).\n-export([f/1]).\nf(Big) -> \"é\", fun(Big) -> Big end(Big).\n")]);
    let lines = sandbox.ecc(&["check", "--error-format=json", "m.erl"]).stderr;
    let problems: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let span = |start, end| json!({"start": {"line": 3, "column": start}, "end": {"line": 3, "column": end}});
    assert_eq!(problems.len(), 2);
    assert_eq!((&problems[0]["code"], &problems[0]["span"]), (&json!("ignored_useless_building"), &span(11, 14)));
    assert_eq!(
        problems[1],
        json!({
            "severity": "warning", "code": "shadowed_var", "message": "variable 'Big' shadowed in 'fun'", "file": "m.erl",
            "location": {"line": 3, "column": 20}, "span": span(20, 23),
            "labels": [{"file": "m.erl", "span": span(3, 6), "message": "the outer variable is bound here"}],
            "hint": "this is a new variable; to compare with the outer one, use another name and a test",
            "term": "{{3,20},erl_lint,{shadowed_var,'Big','fun'}}",
        })
    );
}

#[test]
fn a_span_is_that_of_the_syntax() {
    let cases = [
        ("f(X) -> (1 + 2) * 3 + a.", "(1 + 2) * 3 + a"),
        ("f(X) when X + g(X, {1}) > 0 -> X.", "g(X, {1})"),
        ("f(X) -> (X)#r.a.", "(X)#r.a"),
        ("f(X) -> <<1, X:8/utf8, 2>>.", "X:8/utf8"),
        ("f(_) -> 1; f({X}) when X > 1 -> 2.", "f({X}) when X > 1"),
        ("f(X) when ~s(a b) ++ ~b[c d] -> X.", "~s(a b) ++ ~b[c d]"),
        ("-define(AND(A), A ++ []). f(X) when ?AND(X) -> X.", "?AND(X)"),
        ("f(_) -> lists:sum.", "lists:sum"),
        ("-name(a + f(b)).", "a + f(b)"),
        ("f(X) -> ?NONE + X.", "?NONE"),
        ("-spec f(other:t(t(1..2))) -> ok. f(X) -> X.", "t(1..2)"),
    ];
    for (code, expected) in cases {
        let sandbox = Sandbox::with(&[("m.erl", &format!("-module(m). -export([f/1]).\n{code}\n"))]);
        let lines = sandbox.ecc(&["check", "--error-format=json", "+nowarn_unused_vars", "m.erl"]).stderr;
        let problem: Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
        let [start, end] = ["start", "end"].map(|end| problem["span"][end]["column"].as_u64().unwrap() as usize - 1);
        assert_eq!(&code[start..end], expected, "{lines}");
    }
}

#[test]
fn a_missing_header_takes_its_consequences_with_it() {
    let source =
        "-module(m).\n-export([f/1, g/0]).\n-include(\"gone.hrl\").\nf(#r{a = A}) -> A.\ng() -> h(?X).\nh(X) -> X.\n";
    assert_eq!(
        rich(&[("m.erl", source)]),
        r#"error[include]: can't find include file "gone.hrl"
 --> m.erl:3:10
  |
3 | -include("gone.hrl").
  |          ^^^^^^^^^^
  |
  = help: looked for gone.hrl
  = note: not shown: 4 errors and 1 warning that may follow from this, such as: undefined macro 'X'

"#
    );
}

#[test]
fn a_warning_in_a_macro_is_shown_once_at_the_macro() {
    let source = "-module(m).\n-export([f/0]).\n-include(\"m.hrl\").\nf() -> ?SAY, ?SAY, ?SAY.\n";
    let text = rich(&[("m.erl", source), ("m.hrl", "-define(SAY, io:format(\"~q\")).\n")]);
    assert_eq!(text.matches("warning[format_error]").count(), 1, "{text}");
    assert!(text.contains("--> m.hrl:1:9") && text.contains("---- the first of 3 such calls"), "{text}");
}

#[test]
fn a_problem_in_a_header_says_where_that_is_included() {
    let text = rich(&[("m.erl", "-module(m).\n-include(\"m.hrl\").\n"), ("m.hrl", "-spec f() -> ok.\n")]);
    assert!(text.contains("------- the header is included here"), "{text}");
}

#[test]
fn an_export_is_underlined_within_its_list_and_a_record_is_named() {
    let text = rich(&[("m.erl", "-module(m).\n-export([f/1, gone/2]).\n-record(r, {name}).\nf(R) -> R#r.nme.\n")]);
    assert!(text.contains("-export([f/1, gone/2]).\n  |               ^^^^^^\n"), "{text}");
    assert!(text.contains("field nme undefined in record r, did you mean name?"), "{text}");
}

#[test]
fn hints_name_what_is_wrong_with_a_file() {
    let cases: [(&[u8], &str); 7] = [
        (b"-module(m).\nf() -> \"\xe9\".\n", "save the file as UTF-8"),
        ("-module(m).\nf() -> \u{201c}a\u{201d}.\n".as_bytes(), "curly quote"),
        ("-module(m).\nf()\u{200b} -> a.\n".as_bytes(), "zero-width"),
        (b"-module(m).\nf() -> a", "a full stop (`.`) is missing"),
        (b"#!/usr/bin/env escript\nmain(_) -> ok.\n", "is an escript"),
        (b"-module(m).\r% a\rf() -> a.\r", "help:"),
        (b"-module(n).\n", "named here"),
    ];
    for (source, hint) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("m.erl", source);
        let text = sandbox.ecc(&["check", "--error-format", "rich", "m.erl"]).failed();
        assert!(text.contains(hint), "{text}");
    }
}

#[test]
fn colour_can_be_forced_and_refused() {
    let sandbox = Sandbox::with(&[("m.erl", "f")]);
    let coloured = |no_colour| {
        let mut command = sandbox.command(&*ECC);
        command
            .args(["check", "--error-format", "rich", "m.erl"])
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_colour);
        run(&mut command).stderr.contains('\x1b')
    };
    assert_eq!([coloured(""), coloured("1")], [true, false]);
}
