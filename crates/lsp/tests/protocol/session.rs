//! The protocol itself.

use serde_json::{Value, json};

use crate::editor::{Editor, send};

#[test]
fn a_bad_message_costs_one_answer() {
    let mut editor = Editor::with(&[("m.erl", "-module(m).")]);
    assert_eq!(editor.try_request("textDocument/hover", json!({})).unwrap_err(), "missing field `textDocument`");
    assert_eq!(editor.try_request("no/such", Value::Null).unwrap_err(), "no/such is not supported");
    send(&mut editor.input, "{not json");
    assert_eq!(editor.next_answer()["error"]["code"], -32700);
    editor.notify("textDocument/didChange", json!(7));
    for name in ["m.erl", "absent.erl"] {
        let far = json!({"textDocument": {"uri": editor.uri(name)}, "position": {"line": 99, "character": 99}});
        assert_eq!(editor.request("textDocument/definition", far), Value::Null);
    }
    assert_eq!(editor.open("m.erl"), "");
}

#[test]
fn edits_apply_in_order_even_with_half_a_character() {
    let mut editor = Editor::with(&[]);
    editor.type_in("m.erl", "-module(m).\n-a(\"🍵\").");
    let edit = |from: u32, to: u32, text: &str| json!({"range": {"start": {"line": 1, "character": from}, "end": {"line": 1, "character": to}}, "text": text});
    let document = json!({"uri": editor.uri("m.erl"), "version": 9});
    let params = json!({"textDocument": document, "contentChanges": [edit(6, 6, "HALF"), edit(8, 9, " ?X)")]});
    let message = json!({"method": "textDocument/didChange", "params": params});
    send(&mut editor.input, message.to_string().replace("HALF", "\\ud83c"));
    let diagnostics = editor.diagnostics("m.erl");
    assert_eq!(diagnostics[0]["message"], "undefined macro 'X'");
    assert_eq!(diagnostics[0]["range"]["end"], json!({"line": 1, "character": 11}));
}

#[test]
fn a_file_outside_the_folders_finds_its_neighbours() {
    let files =
        [("other/a.erl", "-module(a).\nf() -> b:g()."), ("other/b.erl", "-module(b).\ng() -> ok."), ("root/x", "")];
    let mut editor = Editor::start(&files, lsp::Settings::new(None), Some("root".as_ref()));
    editor.open("other/a.erl");
    assert_eq!(editor.find("definition", "other/a.erl", "b:¦g"), "b.erl:2«g»");
}

#[test]
fn nothing_is_answered_after_shutdown() {
    let mut editor = Editor::with(&[]);
    assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
    assert_eq!(
        editor.try_request("workspace/symbol", json!({"query": ""})).unwrap_err(),
        "too late for workspace/symbol"
    );
}
