//! The Core Erlang that ecc writes for dialyzer under `ecc exec --strict`.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, otp_application, project_file, run};

/// A sandbox with a PLT that knows the BIFs.
fn with_plt(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    let erlang = otp_application("erts").join("ebin/erlang.beam");
    run(sandbox.command("dialyzer").args(["--build_plt", "--output_plt", "plt", "-Wno_unknown"]).arg(erlang)).ok();
    sandbox
}

/// Runs dialyzer behind a `wrapper`.
fn analyse(sandbox: &Sandbox, wrapper: &[&str], arguments: &[&str]) -> Run {
    let flags = ["dialyzer", "-q", "--no_check_plt", "--plt", "plt", "-Wno_unknown", "-Wunmatched_returns"];
    run(sandbox.command("env").args(wrapper).args(flags).args(arguments))
}

/// What dialyzer finds with ecc's code, having checked that it finds just that with OTP's.
#[track_caller]
fn findings(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let ours = analyse(sandbox, &[ECC.to_str().unwrap(), "exec", "--strict"], arguments);
    assert_eq!((&*ours.stdout, &*ours.stderr), (&*analyse(sandbox, &[], arguments).stdout, ""));
    ours.stdout
}

#[test]
fn dialyzer_finds_the_same_in_sources_and_in_beam_files() {
    let sandbox = with_plt(&[]);
    let source = project_file("fixtures/dialyzer/mistakes.erl").display().to_string();
    sandbox.compile(&["+debug_info", &source]).ok();
    for input in [&["--src", &source][..], &["mistakes.beam"]] {
        let found = findings(&sandbox, input);
        assert!(
            found.contains("mistakes.erl:12:24: Record construction") && found.contains("elsewhere.hrl:8:"),
            "{found}"
        );
    }

    let aloud = analyse(&sandbox, &[ECC.to_str().unwrap(), "exec"], &["mistakes.beam"]);
    assert!(aloud.stderr.starts_with("ecc: mistakes: falling back to OTP's compiler"), "{aloud:?}");
}

#[test]
fn dialyzer_finds_the_same_in_elixir() {
    let source = "defmodule Shop do
          @type price :: integer
          @spec total([price]) :: atom
          def total(prices), do: for(price when price > 0 and price < 9 <- prices, do: price + 1)
          def label(x) when is_atom(x), do: with({:ok, y} <- x, do: y)
        end";
    let sandbox = with_plt(&[("shop.ex", source)]);
    let script = "Kernel.ParallelCompiler.compile_to_path([\"shop.ex\"], \".\", return_diagnostics: true)
        IO.write(:code.lib_dir(:elixir))";
    let elixir = run(sandbox.command("elixir").args(["-e", script])).stdout;
    let found = findings(&sandbox, &["-pa", &format!("{elixir}/ebin"), "Elixir.Shop.beam"]);
    assert!(found.contains("Invalid type specification") && found.contains("can never match"), "{found}");
}

#[test]
fn a_query_and_an_error_of_the_user_are_no_fall_back() {
    let query = r#"-module(q). -export([f/0]). -include_lib("stdlib/include/qlc.hrl"). f() -> qlc:q([X || X <- [1]])."#;
    let sandbox = with_plt(&[("q.erl", query), ("bad.erl", "-module(bad). -export([f/0]). f() -> X.")]);
    findings(&sandbox, &["--src", "q.erl"]);
    assert!(findings(&sandbox, &["--src", "bad.erl"]).contains("variable 'X' is unbound"));
}

#[test]
fn otp_compiles_it_to_code_that_works() {
    let sandbox = Sandbox::new();
    let sources = ["dialyzer/meaning", "language/control_flow", "language/terms", "language/list_functions"];
    let write = "{ok, Sources} = init:get_argument(source),
        Core = [element(3, {ok, _, _} = compile:file(Source, [to_core, dialyzer, binary])) || [Source] <- Sources],
        ok = file:write_file(core, term_to_binary(Core)), halt().";
    let mut command = sandbox.command(&*ECC);
    command.args(["exec", "--strict", "erl", "-noshell", "-eval", write]);
    sources.iter().for_each(|name| _ = command.arg("-source").arg(project_file(&format!("fixtures/{name}.erl"))));
    run(&mut command).ok();

    let failures = "{ok, Bytes} = file:read_file(core),
        [{Test, Why} || Core <- binary_to_term(Bytes), {ok, M, Beam} <:- [compile:forms(Core, [from_core, report_errors])],
                        {module, _} <:- [code:load_binary(M, \"\", Beam)], Test <- M:tests(),
                        Why <- [receive {'DOWN', _, _, _, R} -> R end || _ <- [spawn_monitor(Test)]], Why =/= normal]";
    assert_eq!(sandbox.eval(failures), "[]");
}
