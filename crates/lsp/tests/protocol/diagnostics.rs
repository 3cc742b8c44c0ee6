use insta::assert_snapshot;
use serde_json::json;

use crate::editor::Editor;

const APP: (&str, &str) = ("src/a.app.src", r#"{application, a, [{vsn, "1"}]}."#);

#[test]
fn unsaved_text_gets_the_projects_options() {
    let config = "{erl_opts, [{d, 'N', 1}, {i, \"more\"}, warnings_as_errors]}.\n{profiles, [{test, [{erl_opts, [{d, 'T'}]}]}]}.";
    let mut editor = Editor::with(&[APP, ("rebar.config", config), ("more/m.hrl", ""), ("test/t.erl", "")]);
    assert_snapshot!(editor.type_in("src/new.erl", "-module(new).\n-include(\"m.hrl\").\nf() -> ?N."), @r"3«f()» error unused_function: function f/0 is unused");
    assert_eq!(editor.type_in("test/t.erl", "-module(t). -export([f/0]). f() -> {?T, ?TEST}."), "");
}

#[test]
fn spans_count_utf16_units_in_any_text() {
    let mut editor = Editor::with(&[]);
    for start in ["", "\u{feff}", "% 🍵\r\n", "% coding: latin-1\n"] {
        let word = if start.contains("latin") { "åäö" } else { "🍵你é" };
        let problems =
            editor.type_in("m.erl", &format!("{start}-module(m). -export([f/0]).\tf() -> {{\"{word}\", Tea}}."));
        assert!(problems.ends_with("«Tea» error unbound_var: variable 'Tea' is unbound"), "{start}: {problems}");
    }
}

#[test]
fn a_syntax_error_hides_only_its_own_consequences() {
    let text = "-module(m).\n-export([f/0, g/0]).\nf() -> h(1 2).\ng() -> X.\nh(_, _) -> ok.";
    assert_snapshot!(Editor::with(&[]).type_in("m.erl", text), @r"
    3«2» error syntax_error: syntax error before: 2
    4«X» error unbound_var: variable 'X' is unbound
    ");
}

#[test]
fn an_edited_header_updates_the_modules_that_include_it() {
    let module = "-module(m).\n-export([f/0]).\n-include(\"../include/h.hrl\").\nf() -> ?A.";
    let mut editor = Editor::with(&[("src/m.erl", module), ("include/h.hrl", "-define(A, 1).\n-record(spare, {}).")]);
    assert_eq!(editor.open("src/m.erl") + &editor.open("include/h.hrl"), "");
    assert_snapshot!(editor.type_in("include/h.hrl", "-type t() :: u()."), @r"1«u()» error undefined_type: type u() undefined");
    assert_snapshot!(editor.problems("src/m.erl"), @r#"
    4«?A» error undefined: undefined macro 'A'
    3«"../include/h.hrl"» error undefined_type: in h.hrl: type u() undefined
    "#);
    editor.close("include/h.hrl");
    assert_eq!(editor.problems("src/m.erl") + &editor.problems("include/h.hrl"), "");
    editor.write("include/h.hrl", "");
    assert_snapshot!(editor.problems("src/m.erl"), @r"4«?A» error undefined: undefined macro 'A'");
}

#[test]
fn a_behaviour_counts_as_it_is_typed() {
    let mut editor = Editor::with(&[("src/b.erl", "-module(b).\n-callback f() -> ok.\n-optional_callbacks([f/0]).")]);
    assert_eq!(editor.type_in("src/m.erl", "-module(m).\n-behaviour(b)."), "");
    editor.type_in("src/b.erl", "-module(b).\n-callback f() -> ok.");
    assert_snapshot!(editor.problems("src/m.erl"), @r"2«-behaviour(b)» warning undefined_behaviour_func: undefined callback function f/0 (behaviour 'b')");
}

#[test]
fn a_changed_config_is_read_again() {
    let mut editor = Editor::with(&[APP, ("rebar.config", "")]);
    assert_ne!(editor.type_in("src/m.erl", "-module(m). -a(?N)."), "");
    assert_snapshot!(editor.type_in("rebar.config", "{erl_opts, [a b]}."), @r"1«b» error syntax_error: syntax error before: b");
    editor.write("rebar.config", "{erl_opts, [{d, 'N'}]}.");
    editor.notify("textDocument/didSave", json!({"textDocument": {"uri": editor.uri("rebar.config")}}));
    assert_eq!(editor.problems("src/m.erl"), "");
}

#[test]
fn none_of_a_rebar3_projects_code_is_run() {
    let mut editor = Editor::with(&[
        ("src/a.app.src", r#"{application, a, [{vsn, {cmd, "touch ran"}}]}."#),
        ("rebar.config", "{deps, [absent]}. {erl_opts, [{d, 'N'}]}."),
        ("rebar.config.script", r#"file:write_file("ran", ""), CONFIG."#),
    ]);
    let text = "-module(m).\n-compile({parse_transform, t}).\n-export([made/0]).\n-a(?N).";
    assert_snapshot!(editor.type_in("src/m.erl", text), @r"
    3«made/0» warning undefined_function: function made/0 undefined, did you mean module_info/0?
    2«-compile({parse_transform, t}).» note transform_not_run: the parse transform t was not run, so messages may be missing or wrong
    ");
    assert_snapshot!(editor.messages.join("\n"), @r"
    rebar.config: the dependency absent is not in _build; ecc fetches nothing, so run `rebar3 get-deps` or put it in _checkouts
    rebar.config.script: this script was not run, so the options that it sets are missing; if you trust this project, start `ecc lsp --run-project-code`
    ");
    assert!(!editor.path("ran").exists() && !editor.path("_build").exists());
}

#[test]
fn make_is_not_run() {
    let makefile = "X := $(shell touch ran)\ninclude erlang.mk\n";
    let mut editor = Editor::with(&[("Makefile", makefile), ("include/h.hrl", ""), ("deps/d/include/d.hrl", "")]);
    assert_eq!(editor.type_in("src/m.erl", r#"-module(m). -include("h.hrl"). -include_lib("d/include/d.hrl")."#), "");
    assert!(editor.messages[0].contains("make was not run") && !editor.path("ran").exists(), "{:?}", editor.messages);
}
