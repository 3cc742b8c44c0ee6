use serde_json::json;

use crate::editor::Editor;

/// The text after the first quick fix, which must put the module right.
#[track_caller]
fn fixed(text: &str) -> String {
    let mut editor = Editor::with(&[]);
    let problems = editor.type_in("m.erl", text);
    let diagnostics = editor.diagnostics("m.erl");
    let params = json!({"textDocument": {"uri": editor.uri("m.erl")}, "range": diagnostics[0]["range"], "context": {"diagnostics": []}});
    let actions = editor.request("textDocument/codeAction", params);
    let text = editor.edited(&actions.get(0).expect(&problems)["edit"]).remove("m.erl").unwrap();
    assert_eq!(editor.type_in("m.erl", &text), "", "{text}");
    text
}

#[test]
fn slips_in_a_function() {
    const HEAD: &str = "-module(m).\n-export([f/1]).\n-record(item, {name}).\n-compile(nowarn_unused_record).\n";
    for (wrong, right) in [
        ("f(X) -> ok.", "f(_X) -> ok."),
        ("f(Total) -> {Total, Totl}.", "f(Total) -> {Total, Total}."),
        ("f(X) -> ff(X).", "f(X) -> f(X)."),
        ("f(X) -> X#iten.name.", "f(X) -> X#item.name."),
        ("f(X) -> #item{nane = X}.", "f(X) -> #item{name = X}."),
        ("f(X) -> [X, % \"%\"\n].", "f(X) -> [X % \"%\"\n]."),
        ("f(X) -> [\"%\" X].", "f(X) -> [\"%\", X]."),
        ("f(1) -> a\n  f(2) -> b.", "f(1) -> a;\n  f(2) -> b."),
        ("f(1) -> a\nf(2) -> b.", "f(1) -> a;\nf(2) -> b."),
        ("-import(lists, [sum/1]).\nf(_) -> fun sum/1.", "-import(lists, [sum/1]).\nf(_) -> fun lists:sum/1."),
        ("f(X) -> [X\nX].", "f(X) -> [X,\nX]."),
        ("f(X) -> X", "f(X) -> X."),
        ("f(X) -> g(X).g(X) -> X.", "f(X) -> g(X). g(X) -> X."),
        ("f(X) -> g(X)\ng(X) -> X.", "f(X) -> g(X).\ng(X) -> X."),
        ("f(X) -> X <= 1.", "f(X) -> X =< 1."),
        ("f(X) -> X != 1.", "f(X) -> X /= 1."),
        ("f(X) -> X – 1.", "f(X) -> X - 1."),
        ("f(#{'🍵' => _}) -> ok.", "f(#{'🍵' := _}) -> ok."),
        ("f(X) -> #{a := X}.", "f(X) -> #{a => X}."),
        ("f(_) -> io:format(\"~p\", a).", "f(_) -> io:format(\"~p\", [a])."),
        ("-spec f(T) -> ok.\nf(_) -> ok.", "-spec f(_) -> ok.\nf(_) -> ok."),
    ] {
        assert_eq!(fixed(&format!("{HEAD}{wrong}")), format!("{HEAD}{right}"));
    }
}

#[test]
fn slips_in_attributes() {
    for (wrong, right) in [
        ("", "-module(m).\n"),
        ("-module(other).", "-module(m)."),
        ("-module(m).\r\nf() -> ok.", "-module(m).\r\n-export([f/0]).\r\nf() -> ok."),
        ("-module(m). -export([f/0]). f() -> a. g() -> b.", "-module(m). -export([f/0, g/0]). f() -> a. g() -> b."),
        ("-module(m). -type t() :: a.", "-module(m).\n-export_type([t/0]). -type t() :: a."),
        ("-module(m). f() -> a. -export([f/0]).", "-module(m).\n-export([f/0]). f() -> a. "),
        ("-module(m). -compile(export_all).", "-module(m).\n-compile(nowarn_export_all). -compile(export_all)."),
    ] {
        assert_eq!(fixed(wrong), right);
    }
}
