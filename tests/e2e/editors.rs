//! The language server with an installed OTP, and with a real editor.

#[path = "../../crates/lsp/tests/protocol/editor.rs"]
mod editor;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use editor::{Editor, send};
use erl_scan::TokenKind as T;
use lsp::Settings;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{ECC, Sandbox, otp_application, path_with, project_file, run};

fn untrusting() -> Settings {
    let mut settings = Settings::default();
    settings.runs_code = false;
    settings
}

#[test]
fn neovim_works_with_the_lines_in_the_manual() {
    let manual = fs::read_to_string(project_file("docs/editors.md")).unwrap();
    let sandbox = Sandbox::with(&[
        ("init.lua", manual.split("```lua").nth(1).unwrap().split("```").next().unwrap()),
        ("rebar.config", ""),
        ("src/shop.app.src", r#"{application, shop, [{vsn, "1"}]}."#),
        ("src/shop.erl", "-module(shop).\n-export([f/1]).\nf(Tea) -> {\"🍵\", Tea, Teaa, till:sum([])}.\n"),
        ("src/till.erl", "-module(till).\n-export([sum/1]).\nsum(Prices) -> lists:sum(Prices).\n"),
    ]);
    let mut neovim = sandbox.command("nvim");
    neovim
        .env("PATH", path_with(ECC.parent().unwrap()))
        .args(["--clean", "-l"])
        .arg(project_file("tests/e2e/neovim.lua"));
    assert_eq!(
        run(&mut neovim).ok(),
        "\
unbound_var Teaa
shop.erl: f(Tea) -> {\"🍵\", Tea, Tea, till:sum([])}.
shop.erl: f(Tea) -> {\"🍵\", Tea, Tea, till:total([])}.
till.erl: total(Prices) -> lists:sum(Prices).
-spec sum(List)
"
    );
}

#[test]
fn names_lead_into_otp() {
    let mut editor = Editor::start(&[], untrusting(), None);
    let text =
        "-module(m). -export([f/1]).\n-include_lib(\"kernel/include/file.hrl\").\nf(I) -> length(I#file_info.size).";
    assert_eq!(editor.type_in("m.erl", text), "");
    assert!(editor.find("definition", "m.erl", "¦length").starts_with("erlang.erl:"));
    assert!(editor.find("definition", "m.erl", ".¦size").starts_with("file.hrl:"));
    assert!(editor.complete("m.erl", "f() -> lists:fo¦").contains("foldl/3 foldr/3"));
    assert!(editor.complete("m.erl", "f() -> is_a¦").contains("is_atom/1"));
}

#[test]
fn a_trusted_project_has_its_scripts_and_transforms_run() {
    let transform = "-module(t). -export([parse_transform/2]).
        parse_transform(Forms, _) -> Forms ++ [{function, 1, made, 0, [{clause, 1, [], [], [{nil, 1}]}]}].";
    let module = "-module(m). -compile({parse_transform, t}). -export([made/0]). -a(?N).";
    let files = [
        ("src/a.app.src", r#"{application, a, [{vsn, "1"}]}."#),
        ("rebar.config.script", "[{erl_opts, [{d, 'N'}]}]."),
        ("src/t.erl", transform),
        ("src/m.erl", module),
    ];
    let mut editor = Editor::start(&files, Settings::default(), None);
    assert_eq!((editor.open("src/m.erl"), editor.messages.len()), (String::new(), 0));
    assert!(!editor.path("_build").exists());
}

/// The line and column of each token that must name something: variables, and what is called or follows `?`, `#` or `.`.
fn uses_in(text: &str, exists: impl Fn(term::Atom) -> bool) -> Vec<(u32, u32)> {
    let (tokens, lines) = (erl_scan::string(text).unwrap().list, text.lines().collect::<Vec<_>>());
    let (mut uses, mut is_read) = (Vec::new(), true);
    for window in tokens.windows(4) {
        let [earlier, before, token, after] = [0, 1, 2, 3].map(|index| window[index].kind);
        let starts_attribute = (earlier, before) == (T::Dot, T::Minus);
        if starts_attribute || before == T::Dot {
            // The other attributes hold terms.
            let has_code =
                |name: term::Atom| ["spec", "type", "opaque", "callback", "record", "define"].contains(&name.as_str());
            is_read = !starts_attribute || matches!(token, T::Atom(name) if has_code(name));
        }
        let is_use = match (before, token) {
            (_, T::Atom(name)) if ["module_info", "record_info"].contains(&name.as_str()) => false,
            (T::Question, T::Var(name)) => {
                !["MODULE", "LINE", "FILE", "FUNCTION_", "OTP_"].iter().any(|it| name.as_str().starts_with(it))
            }
            (_, T::Var(name)) => name.as_str() != "_",
            (T::Colon, T::Atom(_)) => after == T::OpenParen && matches!(earlier, T::Atom(module) if exists(module)),
            (T::Hash | T::Period | T::Question, T::Atom(_)) => true,
            (_, T::Atom(_)) => after == T::OpenParen,
            _ => false,
        };
        let (line, column) = window[2].at.position();
        if is_use && is_read && !starts_attribute {
            let units = lines[line as usize - 1].chars().take(column as usize - 1).map(char::len_utf16).sum::<usize>();
            uses.push((line - 1, units as u32));
        }
    }
    uses
}

type Place = (String, u32, u32);

/// The places in the answer about each place. The requests do not wait for each other.
fn ask(editor: &mut Editor, method: &str, places: &[Place]) -> Vec<Vec<Place>> {
    let mut input = editor.input.try_clone().unwrap();
    let place = |location: &Value| {
        let number = |key: &str| location["range"]["start"][key].as_u64().unwrap() as u32;
        (location["uri"].as_str().unwrap().to_owned(), number("line"), number("character"))
    };
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for (uri, line, character) in places {
                let params = json!({"textDocument": {"uri": uri}, "position": {"line": line, "character": character},
                    "context": {"includeDeclaration": true}});
                send(&mut input, json!({"id": 0, "method": method, "params": params}));
            }
        });
        places
            .iter()
            .map(|_| editor.next_answer()["result"].as_array().into_iter().flatten().map(place).collect())
            .collect()
    })
}

#[test]
fn in_stdlib_every_reference_leads_to_a_definition_whose_references_include_it() {
    let stdlib = otp_application("stdlib");
    let mut editor = Editor::start(&[], untrusting(), Some(&stdlib));
    let (modules, mut uses) = (otp::Otp::new(otp::CodePath::default()).modules(), Vec::new());
    for file in fs::read_dir(stdlib.join("src")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "erl") {
            let (uri, bytes) = (editor.uri(&file), fs::read(&file).unwrap());
            let places =
                uses_in(&erl_scan::Source::decode(&bytes).text, |module| modules.contains(&module)).into_iter();
            uses.extend(places.map(|(line, character)| (uri.clone(), line, character)));
        }
    }
    let definitions = ask(&mut editor, "textDocument/definition", &uses);
    let distinct = Vec::from_iter(definitions.iter().flatten().cloned().collect::<BTreeSet<_>>());
    let references = ask(&mut editor, "textDocument/references", &distinct).into_iter().map(BTreeSet::from_iter);
    let references: BTreeMap<_, _> = distinct.iter().zip(references).collect();
    let is_astray = |(place, found): &(&Place, &Vec<Place>)| {
        found.is_empty() || found.iter().any(|it| !references[it].contains(*place))
    };
    let astray: Vec<_> = uses.iter().zip(&definitions).filter(is_astray).map(|(place, _)| place).collect();
    assert!(
        uses.len() > 200_000 && astray.is_empty(),
        "{} of {}: {:?}",
        astray.len(),
        uses.len(),
        &astray[..astray.len().min(40)]
    );
}
