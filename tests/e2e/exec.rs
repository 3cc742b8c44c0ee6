//! `ecc exec`: ecc as the compiler inside a VM, under real build tools.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use pretty_assertions::assert_eq;

use crate::build_tools::{BY_ECC, book};
use crate::support::{ECC, Run, Sandbox, files_in, path_with, project_file, run};

const FALLS_BACK: &str = "falling back to OTP's compiler";

/// Runs a command under `ecc exec --strict`.
fn strictly(sandbox: &Sandbox, command: &[&str]) -> Run {
    run(sandbox.command(&*ECC).args(["exec", "--strict"]).args(command).env("REBAR_OFFLINE", "1"))
}

/// Runs `m:main/0` with this body under `ecc exec`. `by(Beam)` tells which compiler made a module.
fn with_main(sandbox: &Sandbox, flags: &[&str], body: &str) -> Run {
    let module = format!(
        r#"-module(m). -compile([export_all, nowarn_export_all]).
        main() -> io:format("~0p", [begin {body} end]), halt().
        by({{ok, _, Beam}}) ->
            {{ok, {{_, [{{_, Info}}]}}}} = beam_lib:chunks(Beam, [compile_info]),
            case proplists:get_value(version, Info) of "ecc" ++ _ -> ecc; _ -> otp end.
        server() -> [Pid] = [Pid || Port <- erlang:ports(), erlang:port_info(Port, connected) =:= {{connected, whereis(ecc_exec_port)}},
                                   {{os_pid, Pid}} <- [erlang:port_info(Port, os_pid)]], Pid.
        parse_transform(Forms, Options) -> (proplists:get_value(then, Options))(), Forms.
        core_transform(Core, _) -> Core."#
    );
    sandbox.write("m.erl", module);
    sandbox.compile(&["m.erl"]).ok();
    sandbox.ecc(&[&["exec"], flags, &["erl", "-noshell", "-s", "m", "main"]].concat())
}

fn is_by_ecc(sandbox: &Sandbox, beam: &str) -> bool {
    sandbox.ecc(&["chunks", beam, "compile_info"]).ok().contains("ecc-")
}

#[test]
fn callers_see_what_they_see_with_otps_compiler() {
    let [ours, theirs] = [&[ECC.to_str().unwrap(), "exec", "--strict"][..], &["env"]].map(|wrapper| {
        let sandbox = Sandbox::new();
        sandbox.compile(&[project_file("fixtures/compile_calls.erl").to_str().unwrap()]).ok();
        let erl = ["erl", "-noshell", "-s", "compile_calls", "main", "-s", "erlang", "halt"];
        run(sandbox.command(wrapper[0]).args(&wrapper[1..]).args(erl)).ok()
    });
    assert_eq!(ours, theirs);
}

#[test]
fn the_status_and_signals_are_the_commands_own() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.ecc(&["exec", "sh", "-c", "exit 7"]).status, 7);
    let killed = sandbox.command(&*ECC).args(["exec", "sh", "-c", "kill -TERM $$"]).status().unwrap();
    assert_eq!(killed.signal(), Some(15));
    let missing = sandbox.ecc(&["exec", "no-such-program"]);
    assert_eq!((missing.status, &*missing.stderr), (127, "no-such-program: no such file or directory\n"));
}

#[test]
fn a_shell_takes_the_variables_and_escripts_and_erlc_follow() {
    let script = "#!/usr/bin/env escript\n-mode(compile).\nmain(_) -> io:format(\"~p\", [module_info(compile)]).\n";
    let sandbox = Sandbox::with(&[("script", script), ("a.erl", "-module(a).")]);
    let steps = r#"eval "$("$ECC" exec --env)" && eval "$("$ECC" exec --env)" && erlc a.erl && escript script"#;
    let said =
        run(sandbox.command("sh").args(["-c", steps]).env("XDG_CACHE_HOME", sandbox.path("it's $my \"cache\""))).ok();
    assert!(said.contains("ecc-"), "{said}");
    assert!(is_by_ecc(&sandbox, "a.beam"));
}

#[test]
fn core_erlang_goes_to_otp_aloud_unless_that_is_forbidden() {
    let sandbox = Sandbox::new();
    let body =
        "{ok, a, Core} = compile:forms([{attribute, 1, module, a}], [to_core]), by(compile:forms(Core, [from_core]))";
    let Run { stdout, stderr, .. } = with_main(&sandbox, &[], body);
    assert_eq!(stdout, "otp");
    assert_eq!(
        stderr.lines().filter(|line| line.starts_with(&format!("ecc: a: {FALLS_BACK}: "))).count(),
        2,
        "{stderr}"
    );

    for options in ["dssa", "to_core", "to_core0, dialyzer", "to_core, dialyzer, to_pp"] {
        let body = format!("compile:forms([{{attribute, 1, module, a}}], [{options}])");
        let Run { stdout, stderr, .. } = with_main(&sandbox, &["--strict"], &body);
        assert_eq!(stdout, "error");
        assert!(stderr.starts_with("ecc: a: --strict forbids falling back"), "{stderr}");
    }
}

#[test]
fn a_handler_of_times_gets_those_of_otps_passes() {
    let body =
        "Caller = self(), compile:forms([{attribute, 1, module, a}], [{time, fun(_, [_ | _]) -> Caller ! timed end}]),
                receive Message -> Message after 0 -> none end";
    let Run { stdout, stderr, .. } = with_main(&Sandbox::new(), &[], body);
    assert!(stdout == "timed" && stderr.starts_with(&format!("ecc: a: {FALLS_BACK}: ")), "{stdout} {stderr}");
}

#[test]
fn a_transform_whose_name_is_no_atom_is_an_error() {
    let sandbox =
        Sandbox::with(&[("a.erl", "-module(a)."), ("b.erl", "-module(b). -compile({parse_transform, \"m\"}).")]);
    let body = "[Pass || {error, [{_, [{none, compile, {crash, Pass, badarg, _}}]}], []} <-
                   [compile:file(a, [return, {parse_transform, 1}]), compile:file(b, [return]),
                    compile:forms([{attribute, 1, module, a}], [return, {parse_transform, {m}}])]]";
    assert_eq!(with_main(&sandbox, &["--strict"], body).ok(), "[transform_module,transform_module,transform_module]");
}

#[test]
fn a_module_on_which_the_server_keeps_dying_goes_to_otp_aloud() {
    let sandbox = Sandbox::with(&[("a.erl", "-module(a). -compile({parse_transform, m}).")]);
    let body = r#"Kill = fun() -> [os:cmd("kill -KILL " ++ integer_to_list(server())) || not erlang:module_loaded(ecc_otp_compile)],
                                  timer:sleep(50) end,
                  case compile:file(a, [binary, {then, Kill}]) of error -> error; Result -> by(Result) end"#;
    let Run { stdout, stderr, .. } = with_main(&sandbox, &[], body);
    assert!(stdout == "otp" && stderr.starts_with(&format!("ecc: a: {FALLS_BACK}: ")), "{stdout} {stderr}");
    assert!(stderr.contains("keeps stopping") && stderr.lines().count() == 1, "{stderr}");
    assert_eq!(with_main(&sandbox, &["--strict"], body).stdout, "error");
}

#[test]
fn a_callers_own_mistake_never_falls_back() {
    let sandbox = Sandbox::new();
    let body = "[compile:file(Name, []) || Name <- [123, <<\"m\">>]]
                ++ [compile:forms([{attribute, 1, module, a}, {error, {1, no_such_module, x}}], [report])]";
    let Run { stdout, stderr, .. } = with_main(&sandbox, &[], body);
    assert!(stdout.ends_with("[error,error,error]") && stderr.is_empty(), "{stdout} {stderr}");
}

#[test]
fn the_link_and_verify_reach_otps_real_compiler() {
    let sandbox = Sandbox::with(&[("a.erl", "-module(a)."), ("b.erl", "-module(b). -compile(beam_debug_info).")]);
    let Run { status, stderr, .. } = sandbox.ecc(&["exec", "erlc", "a.erl", "b.erl"]);
    assert_eq!((status, stderr.lines().count()), (0, 1), "{stderr}");
    assert!(stderr.starts_with(&format!("ecc: b: {FALLS_BACK}: the beam_debug_info option")), "{stderr}");
    assert_eq!([is_by_ecc(&sandbox, "a.beam"), is_by_ecc(&sandbox, "b.beam")], [true, false]);
    strictly(&sandbox, &["erlc", "b.erl"]).failed();

    // ecc refuses this module, so only the real compiler can tell the two apart.
    let verified = strictly(&sandbox, &[ECC.to_str().unwrap(), "verify", "b.erl"]);
    assert!(!verified.stdout.contains("both compilers reject it") && verified.status == 1, "{verified:?}");
}

#[test]
fn the_link_leaves_an_unknown_release_to_its_own_erlc() {
    let sandbox = Sandbox::with(&[("otp/lib/README", ""), ("otp/releases/99/OTP_VERSION", "99.0")]);
    fs::create_dir(sandbox.path("otp/bin")).unwrap();
    for program in ["erl", "erlc"] {
        fs::copy("/bin/echo", sandbox.path("otp/bin").join(program)).unwrap();
    }
    let path = path_with(&sandbox.path("otp/bin"));
    let Run { stdout, stderr, .. } =
        run(sandbox.command(&*ECC).args(["exec", "erlc", "-W0", "a.erl"]).env("PATH", path));
    assert_eq!((&*stdout, stderr), ("-W0 a.erl\n", format!("ecc: a: {FALLS_BACK}: ecc does not know OTP 99\n")));
}

#[test]
fn a_server_that_is_killed_in_mid_call_is_replaced() {
    let sandbox = Sandbox::with(&[("a.erl", "-module(a). -compile({parse_transform, m}).")]);
    let body = r#"
        process_flag(trap_exit, true),
        Calls = counters:new(1, []),
        Kill = fun() -> os:cmd("kill -KILL " ++ integer_to_list(server())), timer:sleep(50) end,
        Once = fun() -> counters:add(Calls, 1, 1), counters:get(Calls, 1) =:= 1 andalso Kill() end,
        First = by(compile:file(a, [binary, {then, Once}])),
        {First, process_info(self(), messages)}"#;
    let Run { stdout, stderr, .. } = with_main(&sandbox, &["--strict"], body);
    assert_eq!((&*stdout, &*stderr), ("{ecc,{messages,[]}}", ""));
}

#[test]
fn many_processes_share_a_server_that_is_renewed_and_ends_with_the_vm() {
    let sandbox = Sandbox::new();
    let body = r#"
        Compile = fun(Number) -> Name = list_to_atom("m" ++ integer_to_list(Number)),
                                 {ok, Name, _} = compile:forms([{attribute, 1, module, Name}]) end,
        Compile(0),
        First = server(),
        Workers = [spawn_monitor(fun() -> [Compile(Worker * 100 + Step) || Step <- lists:seq(1, 50)] end) || Worker <- lists:seq(1, 50)],
        [receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end || {_, Monitor} <- Workers],
        [First, server()]"#;
    let servers: Vec<u32> = serde_json::from_str(&with_main(&sandbox, &["--strict"], body).ok()).unwrap();
    assert_ne!(servers[0], servers[1]);
    // The servers hold the VM's standard error open, so the run would not have ended before them.
}

#[test]
fn an_edited_header_and_a_changed_path_are_noticed() {
    let sandbox = Sandbox::with(&[
        ("src/a.erl", "-module(a). -include_lib(\"app/v.hrl\"). -v(?V)."),
        ("one/app/v.hrl", "-define(V, 1)."),
        ("one/app/ebin/app.app", ""),
        ("two/app/v.hrl", "-define(V, 3)."),
        ("two/app/ebin/app.app", ""),
    ]);
    let body = r#"
        Value = fun() -> {ok, a, Beam} = compile:file(a, [binary]), {ok, {a, [{_, [{v, [V]}, _]}]}} = beam_lib:chunks(Beam, [attributes]), V end,
        {ok, Home} = file:get_cwd(),
        ok = file:set_cwd("src"),
        true = code:add_patha(Home ++ "/one/app/ebin"),
        First = Value(),
        ok = file:write_file("../one/app/v.hrl", "-define(V, 2)."),
        Second = Value(),
        true = code:add_patha(Home ++ "/two/app/ebin"),
        [First, Second, Value()]"#;
    assert_eq!(with_main(&sandbox, &["--strict"], body).ok(), "[1,2,3]");
}

#[test]
fn cover_counts_the_calls_of_each_line() {
    let sandbox = Sandbox::with(&[("a.erl", "-module(a). -export([f/1]).\nf(0) ->\n done;\nf(N) ->\n f(N - 1).")]);
    let body = "{ok, a} = cover:compile_module(a), a:f(3), cover:analyse(a, calls, line)";
    assert_eq!(with_main(&sandbox, &["--strict"], body).ok(), "{ok,[{{a,3},1},{{a,5},3}]}");
}

#[test]
fn rebar3_builds_runs_common_test_and_packs_nothing_of_ecc() {
    let sandbox = Sandbox::with_project("");
    let suite = r#"-module(shop_SUITE). -export([all/0, is_by_ecc/1]). -include_lib("common_test/include/ct.hrl").
        all() -> [is_by_ecc].
        is_by_ecc(_) -> "ecc" ++ _ = proplists:get_value(version, module_info(compile)), shop_book:describe()."#;
    sandbox.write("test/shop_SUITE.erl", suite);
    strictly(&sandbox, &["rebar3", "do", "escriptize,", "ct", "--cover"]).ok();
    assert_eq!(book(&sandbox, "_build/default/lib/shop/ebin"), BY_ECC);
    let packed = fs::read(sandbox.path("_build/default/bin/shop")).unwrap();
    assert!(!String::from_utf8_lossy(&packed).contains("ecc_exec"));
}

#[test]
fn rebar3_with_the_plugin_falls_back_aloud() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("src/debugged.erl", "-module(debugged). -compile(beam_debug_info).");
    sandbox.ecc(&["setup", "rebar3"]).ok();
    assert_ne!(strictly(&sandbox, &["rebar3", "compile"]).status, 0);
    let built = sandbox.ecc(&["exec", "rebar3", "compile"]);
    assert_eq!(built.stderr.matches(&format!("ecc: debugged: {FALLS_BACK}")).count(), 1, "{built:?}");
    built.ok();
    assert!(!is_by_ecc(&sandbox, "_build/default/lib/shop/ebin/debugged.beam"));
    assert_eq!(book(&sandbox, "_build/default/lib/shop/ebin"), BY_ECC);
}

#[test]
fn common_test_compiles_its_suites_with_ecc() {
    let suite = r#"-module(a_SUITE). -export([all/0, t/1]). all() -> [t].
        t(_) -> "ecc" ++ _ = proplists:get_value(version, module_info(compile))."#;
    let sandbox = Sandbox::with(&[("a_SUITE.erl", suite)]);
    let test = "{1, 0, {0, 0}} = ct:run_test([{suite, a_SUITE}]), halt().";
    strictly(&sandbox, &["erl", "-noshell", "-eval", test]).ok();
}

#[test]
fn mix_tests_with_cover_and_releases_nothing_of_ecc() {
    let project = "defmodule Shop.MixProject do\n use Mix.Project\n def project, do: [app: :shop, version: \"1.0.0\",
        test_coverage: [summary: false], releases: [shop: [include_erts: false]]]\nend";
    let library = r#"defmodule Shop do
          for name <- [:record, :import, :docformat, :pattern], do: Module.register_attribute(__MODULE__, name, persist: true)
          @record 1
          @import 2
          @docformat 3
          @pattern ~r/a/
          @callback price(term) :: integer
          @spec total([integer]) :: integer
          def total(prices), do: Enum.sum(for price <- prices, do: :vat.add(price))
        end
        defmodule Shop.Query do
          @compile {:parse_transform, :ms_transform}
          def one, do: 1
        end"#;
    let test = r#"defmodule ShopTest do
          use ExUnit.Case
          test "total" do
            assert {Shop.total([10]), Shop.Query.one(), Shop.behaviour_info(:callbacks)} == {12, 1, [price: 1]}
            assert [~c"ecc" | _] = :string.split(__MODULE__.module_info(:compile)[:version], ~c"-")
          end
        end"#;
    let sandbox = Sandbox::with(&[
        ("mix.exs", project),
        ("lib/shop.ex", library),
        ("src/vat.erl", "-module(vat). -export([add/1]). add(Price) -> Price * 6 div 5."),
        ("test/test_helper.exs", "ExUnit.start()"),
        ("test/shop_test.exs", test),
    ]);
    let check = "[3] = Shop.module_info(:attributes)[:docformat]; [%Regex{}] = Shop.module_info(:attributes)[:pattern]";
    strictly(&sandbox, &["mix", "do", "run", "-e", check, "+", "release"]).ok();
    assert!(is_by_ecc(&sandbox, "_build/dev/lib/shop/ebin/vat.beam"));
    let release = files_in(&sandbox.path("_build/dev/rel"));
    assert!(release.keys().any(|path| path.ends_with("Elixir.Shop.beam")));
    for (path, bytes) in release {
        assert!(!format!("{path:?}{}", String::from_utf8_lossy(&bytes)).contains("ecc_exec"), "{path:?}");
    }
    // OTP's own cover cannot take such attributes.
    sandbox.edit("lib/shop.ex", "[:record, :import, :docformat, :pattern]", "[:pattern]");
    strictly(&sandbox, &["mix", "test", "--cover"]).ok();
}

#[test]
fn gleam_builds_and_runs() {
    let source =
        "@external(erlang, \"erlang\", \"display\")\nfn display(value: a) -> b\n\npub fn main() { display(6 * 7) }";
    let sandbox = Sandbox::with(&[("gleam.toml", "name = \"shop\"\nversion = \"1.0.0\""), ("src/shop.gleam", source)]);
    assert_eq!(strictly(&sandbox, &["gleam", "run"]).ok().trim(), "42");
    assert!(is_by_ecc(&sandbox, "build/dev/erlang/shop/ebin/shop.beam"));
}

#[test]
fn mix_with_the_compiler_task_falls_back_aloud() {
    let project = r#"Code.require_file("mix_ecc.exs", __DIR__)
        defmodule Shop.MixProject do
          use Mix.Project
          def project, do: [app: :shop, version: "1.0.0", compilers: Mix.Tasks.Compile.Ecc.compilers()]
        end"#;
    let sandbox =
        Sandbox::with(&[("mix.exs", project), ("src/debugged.erl", "-module(debugged). -compile(beam_debug_info).")]);
    sandbox.ecc(&["setup", "mix"]).ok();
    let built = run(sandbox.command("mix").arg("compile"));
    assert!(built.stderr.starts_with(&format!("ecc: debugged: {FALLS_BACK}")), "{built:?}");
    built.ok();
    assert!(!is_by_ecc(&sandbox, "_build/dev/lib/shop/ebin/debugged.beam"));
}
