//! The `Docs` chunk, and the warnings about documentation.

use pretty_assertions::assert_eq;

use crate::support::Sandbox;

const HEADER: &str = r#"-doc "From a header.". -type shared() :: a."#;

const MODULE: &str = r#"-module(m).
-moduledoc """
  A module.
  """.
-moduledoc #{since => "1.0", authors => ["Å"]}.
-behaviour(supervisor).
-export([init/1, plain/2, specified/1, titled/1, clauses/1, hidden/0, old/0]).
-export_type([public/1]).
-deprecated([{old, 0, next_version}]).
-deprecated_type([{public, '_', "use another"}]).
-include("m.hrl").
-record(r, {a :: in_record()}).
-type in_record() :: shared().
-doc #{group => "Types", since => 2}.
-opaque public(T) :: {T, private()}.
-type private() :: a.
-doc false.
-type secret() :: a.
-doc hidden.
-callback back(Name :: atom()) -> ok.

init(_) -> ignore.
plain(_First, Second) -> Second.
-doc ~"Binary text.".
-spec specified(Record :: #r{}) -> secret().
specified(_) -> a.
-doc "titled(Title)\n\nThe rest. ".
titled(X) -> X.
-doc #{equiv => plain(AVeryLongNameForTheFirstArgument, erlang:abs($\s), AnotherLongName, fun(_) -> true end)}.
clauses(a) -> 1;
clauses(b) -> 2.
-doc false.
hidden() -> ok.
-doc #{equiv => hidden/0}.
old() -> ok.
"#;

const READ: &str = r#"{ok, {_, [{_, Chunk}]}} = beam_lib:chunks("m.beam", ["Docs"], [allow_missing_chunks]),
    if is_binary(Chunk) -> binary_to_term(Chunk); true -> Chunk end"#;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("m.erl", MODULE), ("m.hrl", HEADER)])
}

#[test]
fn the_chunk_is_erlcs() {
    let sandbox = sandbox();
    sandbox.erlc(&["+deterministic", "m.erl"]).ok();
    let expected = sandbox.eval(READ);
    sandbox.compile(&["+deterministic", "m.erl"]).ok();
    assert_eq!(sandbox.eval(READ), expected);
}

#[test]
fn there_is_no_chunk_without_documentation_or_with_no_docs() {
    let sandbox = sandbox();
    sandbox.compile(&["+no_docs", "m.erl"]).ok();
    assert_eq!(sandbox.eval(READ), "missing_chunk");
    sandbox.write("m.erl", "-module(m).");
    sandbox.compile(&["m.erl"]).ok();
    assert_eq!(sandbox.eval(READ), "missing_chunk");
}

#[test]
fn the_warnings_are_erlcs() {
    let sandbox = sandbox();
    sandbox.write("bare.erl", "-module(bare).\n");
    for options in [["+warn_missing_doc", "+{nowarn_hidden_doc,[{back,1}]}"], ["+warn_missing_doc_types", "+brief"]] {
        let arguments = [&["check"], &options[..], &["m.erl", "bare.erl"]].concat();
        assert_eq!(sandbox.ecc(&arguments), sandbox.erlc(&arguments[1..]));
    }
}
