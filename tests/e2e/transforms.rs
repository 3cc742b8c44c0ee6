//! Parse transforms, which run in a helper VM.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, run};

/// Compiles `user.erl`, which asks for a transform with this body, next to a module that does not.
fn with_transform(body: &str) -> (Sandbox, Run) {
    let transform = format!(
        "-module(pt). -export([parse_transform/2, format_error/1]).
        parse_transform(Forms, Options) -> _ = {{Forms, Options}}, {body}.
        format_error(Reason) -> io_lib:format(\"pt says ~p\", [Reason])."
    );
    let sandbox = Sandbox::with(&[
        ("pt.erl", &transform),
        ("uses.erl", "-module(uses).\n-compile([{parse_transform, pt}]).\n-export([f/0]).\nf() -> before.\n"),
        ("plain.erl", "-module(plain)."),
    ]);
    let run = sandbox.compile(&["+brief", "+{colour,blue}", "uses.erl", "pt.erl", "plain.erl"]);
    assert!(sandbox.path("plain.beam").exists());
    (sandbox, run)
}

#[test]
fn a_transform_among_the_files_rewrites_forms_and_sees_the_options() {
    let (sandbox, run) = with_transform(
        "[case F of {function, A, f, 0, _} -> {function, A, f, 0, [{clause, A, [], [],
            [{atom, A, proplists:get_value(colour, Options)}]}]}; _ -> F end || F <- Forms]",
    );
    run.ok();
    assert_eq!(sandbox.eval("uses:f()"), "blue");
}

#[test]
fn a_transform_waits_for_the_modules_that_it_calls() {
    let transform =
        |name, body| format!("-module({name}). -export([parse_transform/2]). parse_transform(F, _) -> {body}.");
    let sandbox = Sandbox::with(&[
        ("a.erl", "-module(a). -compile({parse_transform, outer})."),
        ("outer.erl", &transform("outer", "library:id(F)")),
        ("library.erl", "-module(library). -compile({parse_transform, inner}). -export([id/1]). id(X) -> X."),
        ("inner.erl", &transform("inner", "F")),
    ]);
    assert_eq!(sandbox.compile(&["a.erl", "outer.erl", "library.erl", "inner.erl"]).stderr, "");
    assert!(sandbox.path("a.beam").exists());
}

#[test]
fn a_transform_sees_the_named_modules_that_are_listed_earlier() {
    let transform = r#"-module(pt). -export([parse_transform/2]).
        parse_transform(F, _) -> io:format("~p~n", [[M || M <- [a, b], filelib:is_file([M, ".beam"])]]), F."#;
    let sandbox = Sandbox::with(&[
        ("pt.erl", transform),
        ("a.erl", "-module(a). -compile({parse_transform, pt})."),
        ("b.erl", "-module(b). -compile({parse_transform, pt}). -export([f/0]). f() -> a:g()."),
    ]);
    assert_eq!(sandbox.compile(&["a.erl", "b.erl", "pt.erl"]).stderr, "[]\n[a]\n");
}

#[test]
fn what_a_transform_prints_is_shown() {
    let (_, run) =
        with_transform(r#"io:format("héllo ~p~n", [1]), io:put_chars(user, "direct\n"), erlang:display(raw), Forms"#);
    assert!(["héllo 1\n", "raw"].iter().all(|text| run.stderr.contains(text)), "{run:?}");
    assert_eq!(run.ok(), "");
}

/// What a transform makes of an expression, and whether the kernel application runs after that.
fn in_transform(expression: &str) -> String {
    let body =
        format!(r#"Value = {expression}, io:format("~p ~p", [Value, lists:member(code, erlang:loaded())]), Forms"#);
    with_transform(&body).1.stderr
}

#[test]
fn a_transform_that_only_computes_and_reads_files_runs_without_the_kernel() {
    assert_eq!(in_transform("erl_syntax:type(hd(Forms))"), "attribute false");
    assert_eq!(in_transform(r#"filelib:wildcard(filename:join(".", "u*.erl"))"#), r#"["uses.erl"] false"#);
    assert_eq!(in_transform(r#"length(element(2, epp:parse_file("plain.erl", [])))"#), "3 false");
}

#[test]
fn the_kernel_starts_when_a_transform_needs_it() {
    assert_eq!(in_transform("filename:basename(element(2, code:is_loaded(pt)))"), r#""pt.beam" true"#);
    assert_eq!(in_transform("application:get_env(kernel, logger_level)"), "{ok,notice} true");
    assert_eq!(in_transform(r#"os:cmd("echo hi")"#), r#""hi\n" true"#);
    assert_eq!(in_transform("begin timer:send_interval(1, tick), receive Any -> Any end end"), "tick true");
    assert_eq!(in_transform(r#"byte_size(crypto:hash(md5, ""))"#), "16 true");
    assert_eq!(in_transform(r#"io:put_chars(standard_error, "loud ")"#), "loud ok true");
    assert_eq!(in_transform("erlang:function_exported(file, open, 2)"), "true true");
    assert_eq!(in_transform("try nowhere:f() catch error:Why -> Why end"), "undef true");
}

#[test]
fn the_code_path_stays_when_a_transform_changes_the_folder() {
    let away = r#"begin ok = file:set_cwd("/"), filename:pathtype(code:which(plain)) end"#;
    let (sandbox, _) = with_transform(&format!(r#"io:format("~p", [{away}]), Forms"#));
    assert_eq!(sandbox.compile(&["-pa", ".", "uses.erl"]).stderr, "absolute");
}

#[test]
fn the_kernel_does_not_start_on_a_projects_modules_of_otps_names() {
    let (sandbox, _) =
        with_transform(r#"{ok, _} = file:get_cwd(), io:format("~p", [is_list(code:root_dir())]), Forms"#);
    for name in ["error_handler", "file_server"] {
        sandbox.write(&format!("own/{name}.erl"), format!("-module({name})."));
        sandbox.compile(&["-o", "own", &format!("own/{name}.erl")]).ok();
    }
    assert_eq!(sandbox.compile(&["-pa", "own", "-pa", ".", "uses.erl"]).stderr, "true");
}

#[test]
fn a_transform_finds_its_applications_files_under_ecc_check() {
    let transform = r#"-module(pt). -export([parse_transform/2]).
        parse_transform(Forms, _) ->
            {ok, _} = file:read_file(filename:dirname(filename:dirname(code:which(pt))) ++ "/priv/data"), Forms."#;
    let sandbox = Sandbox::with(&[
        ("rebar.config", ""),
        ("priv/data", ""),
        ("src/a.app.src", r#"{application, a, [{vsn, "1"}]}."#),
        ("src/pt.erl", transform),
        ("src/uses.erl", "-module(uses). -compile({parse_transform, pt})."),
    ]);
    sandbox.ecc(&["check"]).ok();
}

#[test]
fn no_process_of_a_transform_meets_a_kernel_that_is_half_started() {
    let racing = r#"begin
        Read = fun Read(0) -> code:which(lists); Read(N) -> {ok, _} = file:read_file("pt.erl"), Read(N - 1) end,
        Monitors = [element(2, spawn_monitor(fun() -> [_ | _] = Read(N * N) end)) || N <- lists:seq(1, 20)],
        lists:usort([receive {'DOWN', Monitor, _, _, Reason} -> Reason end || Monitor <- Monitors])
    end"#;
    assert_eq!(in_transform(racing), "[normal] true");
}

#[test]
fn a_transform_that_is_no_atom_is_an_error() {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m). -compile({parse_transform, 7}).")]);
    assert_eq!(sandbox.compile(&["m.erl"]).failed(), "m.erl: the parse transform 7 is no module's name\n");
}

#[test]
fn errors_and_warnings_of_a_transform_are_in_its_words() {
    let (_, run) = with_transform(r#"{error, [{"uses.erl", [{{4, 1}, pt, no}]}], [{"uses.erl", [{3, pt, hm}]}]}"#);
    assert_eq!(run.failed(), "uses.erl:4:1: pt says no\nuses.erl:3: Warning: pt says hm\n");
    let (_, run) = with_transform("Forms ++ [{warning, {2, pt, among_the_forms}}]");
    assert_eq!((run.status, &*run.stderr), (0, "uses.erl:2: Warning: pt says among_the_forms\n"));
}

#[test]
fn a_transform_that_fails_is_named() {
    let cases = [
        ("error(boom)", "uses.erl: error in parse transform 'pt':\nexception error: boom\n"),
        ("exit(self(), kill)", "uses.erl: error in parse transform 'pt':\nexception exit: killed"),
        ("ok", "uses.erl: error in parse transform 'pt':\nit returned ok instead of a list of forms\n"),
        ("[nonsense]", "uses.erl: error in parse transform 'pt': "),
        ("halt()", "uses.erl: cannot run parse transform 'pt': the Erlang VM stopped while running it\n"),
    ];
    for (body, expected) in cases {
        let message = with_transform(body).1.failed();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn the_vm_ends_with_the_command_and_leaves_no_file() {
    let (sandbox, _) = with_transform("io:put_chars(os:getpid()), Forms");
    std::fs::create_dir(sandbox.path("scratch")).unwrap();
    let mut compile = sandbox.command(&*ECC);
    let vm = run(compile.args(["compile", "-pa", ".", "uses.erl"]).env("TMPDIR", sandbox.path("scratch"))).stderr;
    assert!(!std::path::Path::new(&format!("/proc/{}", vm.parse::<u32>().unwrap())).exists());
    assert_eq!(sandbox.path("scratch").read_dir().unwrap().count(), 0);
}

#[test]
fn the_vm_starts_with_the_users_boot_file_and_without_a_folder_for_its_own() {
    let (sandbox, _) = with_transform(r#"io:put_chars(user, "ran"), Forms"#);
    for (name, value) in [("ERL_AFLAGS", "-boot start_clean"), ("ERL_FLAGS", "-noshell"), ("TMPDIR", "/no/such/folder")]
    {
        let compiled = run(sandbox.command(&*ECC).args(["compile", "-pa", ".", "uses.erl"]).env(name, value));
        assert_eq!((compiled.status, &*compiled.stderr), (0, "ran"), "{name}");
    }
}

#[test]
fn a_missing_transform_or_erl_is_explained() {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m). -compile({parse_transform, absent}).")]);
    assert_eq!(sandbox.compile(&["m.erl"]).failed(), "m.erl: undefined parse transform 'absent'\n");
    let message = run(sandbox.command(&*ECC).args(["compile", "m.erl"]).env("PATH", "")).failed();
    assert_eq!(message, "m.erl: cannot run parse transform 'absent': no erl was found on PATH\n");
}

#[test]
fn otps_own_transforms_give_erlcs_forms() {
    let module = r#"-module(m). -export([f/0, q/0]).
        -include_lib("stdlib/include/ms_transform.hrl"). -include_lib("stdlib/include/qlc.hrl").
        -include_lib("eunit/include/eunit.hrl").
        f() -> ets:fun2ms(fun({K, V}) when K > 1 -> V end).
        q() -> qlc:e(qlc:q([X || X <- [1, 2], X > 1])).
        q_test() -> ?assertEqual([2], q())."#;
    let sandbox = Sandbox::with(&[("m.erl", module)]);
    let view = r#"{m:f(), m:q(), m:q_test(), beam_lib:chunks("m.beam", [exports, abstract_code])}"#;
    sandbox.compile(&["+debug_info", "m.erl"]).ok();
    let ours = sandbox.eval(view);
    sandbox.erlc(&["+debug_info", "m.erl"]).ok();
    assert_eq!(ours, sandbox.eval(view));
}

#[test]
fn eunit_autoexport_needs_no_vm() {
    let module = "-module(m). -compile({parse_transform, eunit_autoexport}). a_test() -> ok. b_test_() -> [].";
    let sandbox = Sandbox::with(&[("m.erl", module)]);
    run(sandbox.command(&*ECC).args(["compile", "m.erl"]).env("PATH", "")).ok();
    assert_eq!(
        sandbox.eval("[F || {F, 0} <- lists:sort(m:module_info(exports))]"),
        "[a_test,b_test_,module_info,test]"
    );
}

#[test]
fn what_a_transform_compiles_comes_to_ecc() {
    let transform = r#"-module(t). -export([parse_transform/2]).
        parse_transform(Forms, _) ->
            {ok, _, Beam} = compile:forms([{attribute, 1, module, inner}]),
            {ok, {_, [{_, Info}]}} = beam_lib:chunks(Beam, [compile_info]),
            io:put_chars(proplists:get_value(version, Info)),
            Forms."#;
    let sandbox = Sandbox::with(&[("t.erl", transform), ("m.erl", "-module(m). -compile({parse_transform, t}).")]);
    assert!(sandbox.compile(&["t.erl", "m.erl"]).stderr.starts_with("ecc-"));
}
