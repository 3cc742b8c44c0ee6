//! Definitions, references, renaming, hover, completion and symbols.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::editor::Editor;

const SHOP: &str = "src/shop.erl";
const TILL: &str = "src/till.erl";
const HEADER: &str = "include/item.hrl";

/// `shop` has a function that is being typed, and a branch that is off.
fn project() -> Editor {
    Editor::with(&[
        ("rebar.config", "{deps, [money]}."),
        ("src/shop.app.src", r#"{application, shop, [{vsn, "1"}]}."#),
        ("_build/default/lib/money/src/money.app.src", r#"{application, money, [{vsn, "1"}]}."#),
        (
            "_build/default/lib/money/src/money.erl",
            "-module(money).\n-export([round/1]).\n%% @doc To cents.\n\nround(X) -> X.",
        ),
        ("_build/default/lib/money/include/money.hrl", "-define(CENT, 1)."),
        (
            HEADER,
            "-record(item, {name :: till:label(), price = 0}).\n-define(PRICE(I), I#item.price).\n-define(OWN, own(State)).",
        ),
        (
            SHOP,
            r#"-module(shop).
-export([buy/1]).
-import(till, [sum/1]).
-include("item.hrl").
-include_lib("money/include/money.hrl").
typing(Half) -> case till:sum([Half,
buy(Item) -> {"🍵", sum([?PRICE(Item), ?CENT]), Item#item{price = money:round(1)}}.
-ifdef(OFF).
own(State) -> {?OWN, fun till:sum/1, till:sum(1, 2), is_record(State, item)}.
-endif.
"#,
        ),
        (
            TILL,
            r#"-module(till).
-moduledoc "Adds up.".
-export([sum/1, sum/2]).
-export_type([label/0]).
-record(item, {price}).
-type label() :: string().
-doc """
The *total*.
""".
-spec sum([number()]) -> number().
sum([]) -> 0;
sum([Price | Rest]) -> sum(Price, apply(?MODULE, sum, [Rest])).
sum(Price, #item{price = Other}) -> Price + Other.
hidden() -> ok.
"#,
        ),
    ])
}

#[test]
fn definitions_reach_into_headers_and_dependencies() {
    let mut editor = project();
    let spots = [
        "¦sum([?",
        "¦till:sum",
        "?PRICE¦",
        "?¦CENT",
        "#¦item",
        "{¦price",
        "money:¦round",
        "(¦Item),",
        "\"¦item.hrl",
        "([¦Half,",
    ];
    assert_snapshot!(spots.map(|spot| editor.find("definition", SHOP, spot)).join("\n"), @r"
    till.erl:11«sum»
    till.erl:1«till»
    item.hrl:2«PRICE»
    money.hrl:1«CENT»
    item.hrl:1«item»
    item.hrl:1«price»
    money.erl:5«round»
    shop.erl:7«Item»
    item.hrl:1«»
    shop.erl:6«Half»
    ");
    assert_snapshot!(editor.find("definition", HEADER, "¦label") + " " + &editor.find("definition", HEADER, "¦own"), @r"till.erl:6«label» shop.erl:9«own»");
}

#[test]
fn references_tell_namesakes_apart() {
    let mut editor = project();
    assert_snapshot!(editor.find("references", TILL, "¦sum([])"), @r"shop.erl:3«sum» shop.erl:6«sum» shop.erl:7«sum» shop.erl:9«sum» till.erl:3«sum» till.erl:10«sum» till.erl:11«sum» till.erl:12«sum» till.erl:12«sum»");
    assert_snapshot!(editor.find("references", HEADER, "¦price"), @r"item.hrl:1«price» item.hrl:2«price» shop.erl:7«price»");
    assert_snapshot!(editor.find("references", TILL, "¦Price |"), @r"till.erl:12«Price» till.erl:12«Price»");
    assert_eq!(editor.at("documentHighlight", TILL, "¦sum([])").as_array().unwrap().len(), 5);
}

#[test]
fn files_that_change_on_the_disk_are_followed() {
    let mut editor = project();
    editor.write("src/new.erl", "-module(new).\nf() -> till:hidden().");
    editor.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
    assert_snapshot!(editor.find("references", TILL, "¦hidden"), @r"new.erl:2«hidden» till.erl:14«hidden»");
}

#[test]
fn every_kind_of_name_can_be_renamed() {
    let mut editor = project();
    assert_snapshot!(editor.rename(SHOP, "¦sum([?", "'add up'"), @r#"
    -import(till, ['add up'/1]).
    buy(Item) -> {"🍵", 'add up'([?PRICE(Item), ?CENT]), Item#item{price = money:round(1)}}.
    own(State) -> {?OWN, fun till:'add up'/1, till:sum(1, 2), is_record(State, item)}.
    -export(['add up'/1, sum/2]).
    -spec 'add up'([number()]) -> number().
    'add up'([]) -> 0;
    'add up'([Price | Rest]) -> sum(Price, apply(?MODULE, 'add up', [Rest])).
    "#);
    assert_snapshot!(editor.rename(TILL, "¦label()", "tag"), @r"
    -record(item, {name :: till:tag(), price = 0}).
    -export_type([tag/0]).
    -type tag() :: string().
    ");
    assert_snapshot!(editor.rename(SHOP, "#¦item", "good"), @r#"
    -record(good, {name :: till:label(), price = 0}).
    -define(PRICE(I), I#good.price).
    buy(Item) -> {"🍵", sum([?PRICE(Item), ?CENT]), Item#good{price = money:round(1)}}.
    own(State) -> {?OWN, fun till:sum/1, till:sum(1, 2), is_record(State, good)}.
    "#);
    assert_snapshot!(editor.rename(SHOP, "{¦price", "cost"), @r#"
    -record(item, {name :: till:label(), cost = 0}).
    -define(PRICE(I), I#item.cost).
    buy(Item) -> {"🍵", sum([?PRICE(Item), ?CENT]), Item#item{cost = money:round(1)}}.
    "#);
    assert_snapshot!(editor.rename(SHOP, "?¦PRICE", "COST"), @r#"
    -define(COST(I), I#item.price).
    buy(Item) -> {"🍵", sum([?COST(Item), ?CENT]), Item#item{price = money:round(1)}}.
    "#);
    assert_snapshot!(editor.rename(SHOP, "buy(¦Item", "It"), @r#"buy(It) -> {"🍵", sum([?PRICE(It), ?CENT]), It#item{price = money:round(1)}}."#);
}

#[test]
fn what_a_header_ties_together_is_renamed_together() {
    let module = |name| format!("-module({name}).\n-record(s, {{n}}).\n-include(\"h.hrl\").");
    let mut editor =
        Editor::with(&[("h.hrl", "-define(N(S), S#s.n)."), ("a.erl", &module("a")), ("b.erl", &module("b"))]);
    assert_snapshot!(editor.rename("a.erl", "{¦n", "count"), @r"
    -record(s, {count}).
    -record(s, {count}).
    -define(N(S), S#s.count).
    ");
}

#[test]
fn a_rename_that_would_do_harm_is_refused() {
    let mut editor = project();
    let attempts = [
        (TILL, "¦sum([])", "Sum"),
        (TILL, "¦sum([])", "case"),
        (TILL, "¦sum([])", "buy"),
        (TILL, "¦sum([])", "length"),
        (TILL, "¦Price |", "Rest"),
        (TILL, "(¦till", "cash"),
        (SHOP, "{¦price", "name"),
        (SHOP, "money:¦round", "cut"),
        (SHOP, "own(¦State", "S"),
    ];
    assert_snapshot!(attempts.map(|(file, spot, new)| editor.rename(file, spot, new)).join("\n"), @r"
    `Sum` is no atom; start it with a small letter, or put it in single quotes
    `case` is no atom; start it with a small letter, or put it in single quotes
    buy/1 is already defined, in src/shop.erl
    length/1 is built in
    Rest is already a variable here
    a module cannot be renamed, since any atom may stand for it
    name is already defined, in include/item.hrl
    round/1 belongs to _build/default/lib/money/src/money.erl, which is outside the project
    the body of the macro OWN has a variable of this name too
    ");
    let range = editor.at("prepareRename", SHOP, "su¦m([?");
    assert_eq!(editor.quote(SHOP, &range), "7«sum»");
}

#[test]
fn a_rename_that_the_compiler_would_object_to_is_refused() {
    let module = "-module(m).\n-behaviour(supervisor).\n-export([init/1]).\n-record(r, {}).\n-define(NEW(R), #R{}).\ninit(_) -> ?NEW(r).";
    let mut editor = Editor::with(&[("m.erl", module)]);
    assert_snapshot!(editor.rename("m.erl", "¦init", "start"), @"the rename would cause this: m.erl:2:2: Warning: undefined callback function init/1 (behaviour 'supervisor')");
    assert!(editor.rename("m.erl", "(¦r,", "q").contains("record r undefined"));
}

#[test]
fn a_rename_reaches_calls_that_no_compiler_checks() {
    let user = "-module(u).\n-include(\"h.hrl\").\n-ifndef(TEST).\n-define(N, m).\n-else.\n-define(N, mock).\n-endif.
a() -> {?M:f(), fun ?M:f/0, ?N:f()}.
b(A) -> {spawn(m, f, A), erlang:function_exported(m, f, 0), gen_server:call(m, f, A)}.";
    let module = "-module(m).\n-export([f/0]).\nf() -> ok.";
    let mut editor = Editor::with(&[("h.hrl", "-define(M, m)."), ("m.erl", module), ("u.erl", user)]);
    assert_snapshot!(editor.rename("m.erl", "¦f()", "g"), @r"
    -export([g/0]).
    g() -> ok.
    a() -> {?M:g(), fun ?M:g/0, ?N:g()}.
    b(A) -> {spawn(m, g, A), erlang:function_exported(m, g, 0), gen_server:call(m, f, A)}.
    ");
}

#[test]
fn a_rename_that_would_silently_change_what_runs_is_refused() {
    let module =
        "-module(m).\n-behaviour(b).\n-export([stop/0]).\n-define(A, 1).\n-ifndef(SIZE).\n-define(SIZE, 1).\n-endif.
-ifdef(DEBUG).\n-endif.\nstop() -> ?A + ?SIZE.";
    let mut editor = Editor::with(&[
        ("rebar.config", "{erl_opts, [{d, 'SIZE', 2}]}."),
        ("src/a.app.src", "{application, a, []}."),
        ("src/b.erl", "-module(b).\n-callback stop() -> 1.\n-optional_callbacks([stop/0])."),
        ("src/m.erl", module),
    ]);
    let attempts = [("¦stop()", "halt_it"), ("?¦A", "DEBUG"), ("?¦SIZE", "LENGTH")];
    assert_snapshot!(attempts.map(|(spot, new)| editor.rename("src/m.erl", spot, new)).join("\n"), @r"
    stop/0 is a callback of the behaviour b
    DEBUG is already tested for, in src/m.erl
    SIZE is defined in the project's options
    ");
}

#[test]
fn hover_shows_the_spec_and_the_documentation() {
    let mut editor = project();
    let mut hover = |spot| editor.at("hover", SHOP, spot)["contents"]["value"].as_str().unwrap().to_owned();
    assert_snapshot!(["¦sum([?", "money:¦round", "¦till:sum", "?¦PRICE", "{¦price"].map(&mut hover).join("\n"), @r"
    ```erlang
    -spec sum([number()]) -> number().
    ```

    The *total*.
    ```erlang
    round(X)
    ```

    To cents.
    ```erlang
    -module(till).
    ```

    Adds up.
    ```erlang
    -define(PRICE(I), I#item.price).
    ```
    ```erlang
    price = 0
    ```
    ");
}

#[test]
fn completion_knows_what_belongs_at_the_cursor() {
    let mut editor = project();
    let head = "-module(m).\n-include(\"item.hrl\").\n-type text() :: a.\ntwice(X) -> X.\n";
    let lines = [
        "f() -> t¦",
        "f() -> till:¦\ng() -> ok.",
        "f() -> fun till:s¦",
        "f() -> ?P¦",
        "f() -> #¦",
        "f(I) -> I#item.¦\ng() -> ok.",
        "f() -> #item{name = 1, ¦}.",
        "f(Aa) -> fun(Ab) -> Ab end, Ac = 1, [A¦ || Ad <- []].",
        "-spec f(t¦",
        "-spec f(till:¦",
        "-export([t¦]).",
        "f() -> ok.¦",
        "f(M) -> M:¦",
        "f() -> \"t¦\". % t",
    ];
    let completed = lines.map(|line| editor.complete("src/m.erl", &format!("{head}{line}")));
    assert_snapshot!(completed.map(|labels| format!("[{labels}]")).join("\n"), @r"
    [twice/1 till]
    [sum/1 sum/2]
    [sum/1 sum/2]
    [PRICE/1]
    [item]
    [name price]
    [name price]
    [Aa Ac Ad]
    [text/0 till]
    [label/0]
    [twice/1]
    []
    []
    []
    ");
}

#[test]
fn symbols_of_a_document_and_of_the_workspace() {
    fn names(symbols: &Value) -> String {
        let show = |symbol: &Value| format!("{} {}", symbol["name"].as_str().unwrap(), names(&symbol["children"]));
        symbols.as_array().map_or(String::new(), |all| format!("[ {}] ", all.iter().map(show).collect::<String>()))
    }
    let mut editor = project();
    assert_snapshot!(names(&editor.at("documentSymbol", TILL, "¦")), @r"[ till item [ price ] label/0 sum/1 sum/2 hidden/0 ]");
    assert_snapshot!(names(&editor.at("documentSymbol", SHOP, "¦")), @r"[ shop typing/1 buy/1 own/1 ]");
    let found =
        ["price", "sm", "till:sum/2"].map(|query| names(&editor.request("workspace/symbol", json!({"query": query}))));
    assert_snapshot!(found.concat(), @r"[ price PRICE/1 price ] [ sum/1 sum/2 ] [ sum/2 ]");
}
