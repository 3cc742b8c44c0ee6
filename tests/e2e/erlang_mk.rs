//! `ecc build` in the projects of erlang.mk, against the real make.

use std::env;

use pretty_assertions::assert_eq;

use crate::rebuilds::watch;
use crate::support::{ECC, Sandbox, run};

fn project(files: &[(&str, &str)]) -> Sandbox {
    let on_path =
        env::split_paths(&env::var_os("PATH").unwrap()).find_map(|folder| std::fs::read(folder.join("erlang.mk")).ok());
    let sandbox = Sandbox::with(files);
    sandbox.write("erlang.mk", on_path.expect("these tests need erlang.mk on PATH; tools/test provides it"));
    sandbox
}

fn make(sandbox: &Sandbox, goal: &str) -> String {
    run(sandbox.command("make").arg(goal)).ok()
}

/// The text of each `.app` file, and the options, source and code of each module.
fn built(sandbox: &Sandbox) -> Vec<String> {
    let text = sandbox.eval(
        r#"[io:format("~s ~0p~n", [F, file:read_file(F)]) || F <- filelib:wildcard("**/ebin/*.{app,appup}"), hd(F) =/= $.],
           [begin
                {ok, {_, [{_, Info}, Code]}} = beam_lib:chunks(F, [compile_info, abstract_code]),
                io:format("~s ~0p~n", [F, {lists:keydelete(version, 1, Info), F =:= "ebin/parser.beam" orelse Code}])
            end || F <- filelib:wildcard("**/*.beam"), hd(F) =/= $.], done"#,
    );
    text.replace(sandbox.path("").to_str().unwrap().trim_end_matches('/'), "").lines().map(String::from).collect()
}

const UMBRELLA: &[(&str, &str)] = &[
    (
        "Makefile",
        "PROJECT = shop\nPROJECT_DESCRIPTION = It's 100% shop\nPROJECT_VERSION = 2.1\nPROJECT_REGISTERED = till\n\
         define PROJECT_ENV\n[\n\t{pattern, \"a\\\\.b\"}\n]\nendef\nDEPS = tax\nLOCAL_DEPS = crypto stock\ndep_tax = cp /nowhere\n\
         ERLC_EXCLUDE = draft\nexport SHARED = -DSHARED=1\ninclude erlang.mk\n\
         ERLC_OPTS += -D'NAME=\"a b\"' +'{parse_transform, tax}'\nTEST_ERLC_OPTS += -DNAME=test\n",
    ),
    (
        "src/shop_app.erl",
        "-module(shop_app). -include_lib(\"stock/include/stock.hrl\"). -include(\"own.hrl\"). -name(?NAME).",
    ),
    ("src/deep/inner.erl", "-module(inner). -from(?FILE)."),
    ("src/draft.erl", "not ready"),
    ("src/parser.yrl", "Nonterminals top. Terminals word. Rootsymbol top. top -> word : ok."),
    ("src/shop.appup", "{\"2.1\", [], []}."),
    ("include/own.hrl", "-own(yes)."),
    ("test/shop_tests.erl", "-module(shop_tests). -tested(?TEST)."),
    ("apps/stock/Makefile", "PROJECT = stock\nERLC_OPTS = +debug_info $(SHARED)\ninclude ../../erlang.mk\n"),
    ("apps/stock/src/stock.app.src", "{application, stock, [{id, \"git\"}, {modules, []}]}. % kept\n"),
    ("apps/stock/src/stock.erl", "-module(stock). -include(\"beside.hrl\"). -from(?FILE)."),
    ("apps/stock/src/beside.hrl", "-beside(?FILE)."),
    ("apps/stock/include/stock.hrl", "-stock(yes)."),
    ("apps/unused/Makefile", "PROJECT = unused\ninclude ../../erlang.mk\n"),
    ("apps/unused/src/unused.erl", "-module(unused)."),
    ("deps/tax/Makefile", "PROJECT = tax\ninclude $(ERLANG_MK_FILENAME)\n"),
    ("deps/tax/src/tax.erl", "-module(tax). -export([parse_transform/2]). parse_transform(Forms, Unused) -> Forms."),
];

#[test]
fn make_and_ecc_build_alike() {
    let (ours, theirs) = (project(UMBRELLA), project(UMBRELLA));
    for (goal, profile) in [("app", "default"), ("test-build", "test")] {
        make(&theirs, goal);
        ours.ecc(&["build", "--profile", profile]).ok();
        let expected = built(&theirs);
        assert!(expected.len() > 9, "{expected:?}");
        assert_eq!(built(&ours), expected);
    }
    // make must not take the modules that ecc has built for tests for its own.
    assert!(make(&ours, "app").contains("inner.erl"));
    ours.ecc(&["build"]).ok();
    assert!(!make(&ours, "app").contains("inner.erl"));
    assert!(ours.path("deps/tax/ebin/tax.beam").exists() && ours.path("test/shop_tests.beam").exists());
}

#[test]
fn check_and_verify_ask_make_too() {
    let sandbox = project(UMBRELLA);
    assert_eq!(sandbox.ecc(&["check", "src/shop_app.erl", "test/shop_tests.erl"]).stderr, "");
    assert!(sandbox.ecc(&["verify"]).ok().ends_with("5 of 5 modules compared\n"));
    assert!(["ebin", ".ecc", ".erlang.mk", "src/parser.erl"].iter().all(|name| !sandbox.path(name).exists()));
}

#[test]
fn asking_builds_nothing_and_is_not_repeated() {
    let sandbox = project(&[
        (
            "Makefile",
            "PROJECT = shop\n$(shell echo >> asked)\n-include made.mk\ninclude erlang.mk\n\
             made.mk:\n\ttouch $@\n$(PROJECT).d:: include/made.hrl\ninclude/made.hrl:\n\tmkdir -p include; touch $@\n",
        ),
        ("src/m.erl", "-module(m)."),
    ]);
    let note = "note: Makefile: ecc leaves other rules to `make`, which has yet to make include/made.hrl\n";
    assert_eq!([sandbox.ecc(&["build"]).stderr, sandbox.ecc(&["build"]).stderr], [note, note]);
    assert!(["made.mk", "include", "shop.d", ".erlang.mk"].iter().all(|name| !sandbox.path(name).exists()));
    assert_eq!(sandbox.read("asked"), "\n");
    let explained = run(sandbox.command(&*ECC).args(["build", "--explain"]).env("ERLC_OPTS", "+slim")).ok();
    assert_eq!((explained.as_str(), sandbox.read("asked").as_str()), ("src/m.erl: its options have changed\n", "\n\n"));
}

#[test]
fn an_included_file_counts_from_when_it_is_there() {
    let makefile = "PROJECT = shop\ninclude erlang.mk\n-include .env\n";
    let sandbox = project(&[("Makefile", makefile), ("src/m.erl", "-module(m).")]);
    sandbox.ecc(&["build"]).ok();
    sandbox.write(".env", "ERLC_OPTS += -DLOCAL");
    assert_eq!(sandbox.ecc(&["build", "--explain"]).ok(), "src/m.erl: its options have changed\n");
}

#[test]
fn options_that_only_make_can_pass_on_are_named() {
    let makefile = "PROJECT = shop\ninclude erlang.mk\nebin/shop.app: ERLC_OPTS += -DA\nexport ERL_ZFLAGS = -pa more\n";
    let said = project(&[("Makefile", makefile), ("src/m.erl", "-module(m).")]).ecc(&["build"]).stderr;
    assert!(said.contains("an ERLC_OPTS that is set for one target") && said.contains("takes ERL_ZFLAGS"), "{said}");
}

#[test]
fn a_missing_dependency_is_not_fetched() {
    let sandbox = project(&[
        ("Makefile", "DEPS = tax\nDEP_PLUGINS = tax\ndep_tax = cp origin\ninclude erlang.mk\n"),
        ("origin/a", ""),
    ]);
    assert!(
        sandbox
            .ecc(&["build"])
            .failed()
            .contains("the dependency tax is missing; ecc fetches nothing, so run `make deps`")
    );
    assert!(!sandbox.path("deps").exists());
}

#[test]
fn watching_follows_the_makefiles_and_new_sources() {
    let sandbox = project(&[
        ("Makefile", "PROJECT = shop\ninclude config/flags\ninclude erlang.mk\n"),
        ("config/flags", "ERLC_OPTS = -DWORD=first"),
        ("src/m.erl", "-module(m). -warning(?WORD)."),
    ]);
    let expect = watch(&sandbox);
    expect("-warning(first)");
    sandbox.write("config/flags", "ERLC_OPTS = -DWORD=second");
    expect("-warning(second)");
    sandbox.write("src/n.erl", "-module(n). -warning(new).");
    expect("-warning(new)");
}
