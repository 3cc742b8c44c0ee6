//! OTP's tools that read BEAM files, on ecc's output.

use pretty_assertions::assert_eq;

use crate::support::{Sandbox, run};

const MODULE: &str = r#"-module(m).
-moduledoc "About m.".
-export([sign/1, wrong/0, lost/0]).
-doc "The sign.".
-spec sign(integer()) -> atom().
sign(N) when N < 0 ->
    negative;
sign(_) ->
    other.
wrong() -> sign(id(atom)).
lost() -> nowhere:f().
id(X) -> X.
"#;

fn compiled(option: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("m.erl", MODULE)]);
    sandbox.compile(&[option, "m.erl"]).ok();
    sandbox
}

#[test]
fn dialyzer_finds_a_broken_contract() {
    let sandbox = compiled("+debug_info");
    sandbox.write("base.erl", "-module(base).");
    sandbox.compile(&["+debug_info", "base.erl"]).ok();
    run(sandbox.command("dialyzer").args(["--build_plt", "--output_plt", "plt", "-Wno_unknown", "base.beam"])).ok();
    let report = run(sandbox.command("dialyzer").args(["--plt", "plt", "-Wno_unknown", "m.beam"])).stdout;
    assert!(report.contains("m.erl:10:") && report.contains("breaks the contract"), "{report}");
}

#[test]
fn xref_finds_an_undefined_function() {
    let found = compiled("+debug_info").eval(r#"proplists:get_value(undefined, xref:m("m"))"#);
    assert_eq!(found, "[{{m,lost,0},{nowhere,f,0}}]");
}

#[test]
fn cover_counts_lines() {
    let counts = compiled("+debug_info").eval(
        "{ok, m} = cover:compile_beam(m), m:sign(-1), m:sign(-2), {ok, Lines} = cover:analyse(m, calls, line),
        [{Line, Calls} || {{m, Line}, Calls} <- Lines, Line < 10]",
    );
    assert_eq!(counts, "[{7,2},{9,0}]");
}

#[test]
fn line_coverage_counts_lines_in_the_vm() {
    let counts = compiled("+line_coverage")
        .eval("code:set_coverage_mode(line_counters), m:sign(-1), m:sign(-2), [P || {Line, _} = P <- code:get_coverage(line, m), Line < 10]");
    assert_eq!(counts, "[{7,2},{9,0}]");
}

#[test]
fn get_doc_reads_the_documentation() {
    let docs = compiled("+no_debug_info").eval(
        "{ok, {docs_v1, _, erlang, _, About, _, Entries}} = code:get_doc(m),
        {About, [Doc || {{function, sign, 1}, _, _, Doc, _} <- Entries]}",
    );
    assert_eq!(docs, r#"{#{<<"en">> => <<"About m.">>},[#{<<"en">> => <<"The sign.">>}]}"#);
    assert!(compiled("+no_docs").ecc(&["chunks", "m.beam", "documentation"]).failed().contains("no Docs chunk"));
}
