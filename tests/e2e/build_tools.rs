//! ecc in the place of OTP's compiler, under the real make, rebar3 and mix.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, files_in, path_with, run};

/// The fixture's result, and which compiler made it.
pub fn book(sandbox: &Sandbox, ebin: &str) -> String {
    sandbox.eval(&format!(
        r#"code:add_patha("{ebin}"),
        {{shop_book:describe(), lists:prefix("ecc", proplists:get_value(version, shop_book:module_info(compile)))}}"#
    ))
}

pub const BY_ECC: &str = r#"{{"item shop_book",12},true}"#;

const BY_ERLC: &str = r#"{{"item shop_book",12},false}"#;

const EBIN: &str = "_build/default/lib/shop/ebin";

pub fn rebar3(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    run(sandbox.command("rebar3").args(arguments).env("REBAR_OFFLINE", "1").env("REBAR_COLOR", "none"))
}

#[test]
fn make_compiles_through_the_link() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("Makefile", "all:\n\tmkdir -p ebin\n\terlc -Werror -I include -o ebin -pa ebin src/*.erl\n");
    sandbox.ecc(&["setup", "erlc", "bin"]).ok();
    sandbox.ecc(&["setup", "erlc", "bin"]).ok();
    run(sandbox.command("make").env("PATH", path_with(&sandbox.path("bin")))).ok();
    assert_eq!(book(&sandbox, "ebin"), BY_ECC);
    sandbox.ecc(&["setup", "erlc", "bin", "--remove"]).ok();
    assert_eq!(sandbox.path("bin").read_dir().unwrap().count(), 0);
}

#[test]
fn another_erlc_is_never_replaced() {
    let sandbox = Sandbox::with(&[("bin/erlc", "the real one")]);
    assert!(sandbox.ecc(&["setup", "erlc", "bin"]).failed().contains("exists and is not ecc"));
    sandbox.ecc(&["setup", "erlc", "bin", "--remove"]).failed();
    assert_eq!(sandbox.read("bin/erlc"), "the real one");
}

#[test]
fn the_link_passes_other_languages_to_the_real_erlc() {
    let sandbox = Sandbox::with(&[
        ("People.asn1", "People DEFINITIONS ::= BEGIN\nPerson ::= SEQUENCE { age INTEGER }\nEND\n"),
        ("m.erl", "-module(m). -export([f/0]). -include(\"People.hrl\"). f() -> #'Person'{age = 7}."),
        ("bad.core", "nonsense"),
    ]);
    sandbox.ecc(&["setup", "erlc", "bin"]).ok();
    let erlc =
        |arguments: &[&str]| run(sandbox.command("erlc").env("PATH", path_with(&sandbox.path("bin"))).args(arguments));
    erlc(&["-bber", "m.erl", "People.asn1"]).ok();
    assert_eq!(sandbox.eval("'People':encode('Person', m:f())"), "{ok,<<48,3,2,1,7>>}");
    erlc(&["bad.core", "m.erl"]).failed();
}

#[test]
fn rebar3_compiles_with_the_plugin_until_it_is_removed() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("rebar.config", "{erl_opts, [warn_export_vars]}.\n");
    let untouched = files_in(&sandbox.path(""));
    sandbox.ecc(&["setup", "rebar3"]).ok();
    rebar3(&sandbox, &["compile"]).ok();
    assert_eq!(book(&sandbox, EBIN), BY_ECC);
    assert!(sandbox.read(&format!("{EBIN}/shop.app")).contains("[shop_book,shop_item,shop_label]"));

    sandbox.edit("include/shop.hrl", "12", "13");
    sandbox.edit("src/shop_label.erl", "\"item \"", "\"a \"");
    rebar3(&sandbox, &["compile"]).ok();
    assert_eq!(book(&sandbox, EBIN), r#"{{"a shop_book",13},true}"#);

    rebar3(&sandbox, &["clean"]).ok();
    assert!(!sandbox.path(EBIN).join("shop_book.beam").exists());
    sandbox.edit("include/shop.hrl", "13", "12");
    sandbox.edit("src/shop_label.erl", "\"a \"", "\"item \"");
    sandbox.ecc(&["setup", "rebar3", "--remove"]).ok();
    rebar3(&sandbox, &["compile"]).ok();
    assert_eq!(book(&sandbox, EBIN), BY_ERLC);
    let mut files = files_in(&sandbox.path(""));
    files.retain(|path, _| !path.starts_with("_build") && !path.ends_with("rebar.lock"));
    assert_eq!(files, untouched);
}

#[test]
fn rebar3_runs_the_users_script_and_falls_back_on_otp_where_there_is_no_ecc() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("include/shop.hrl", "");
    sandbox
        .write("rebar.config.script", "%% coding: latin-1\r\nProgram = 12.\r\n[{erl_opts, [{d, 'PRICE', Program}]}].");
    let untouched = files_in(&sandbox.path(""));
    sandbox.ecc(&["setup", "rebar3"]).ok();
    let script = sandbox.read("rebar.config.script");
    assert!(!script.contains(ECC.parent().unwrap().to_str().unwrap()), "{script}");
    for (program, expected) in [("no-such-ecc", BY_ERLC), ("false", BY_ERLC), (ECC.to_str().unwrap(), BY_ECC)] {
        let result = run(sandbox.command("rebar3").arg("compile").env("ECC", program));
        assert_eq!(result.stderr.contains("Compiling with OTP's compiler"), program == "false", "{}", result.stderr);
        result.ok();
        assert_eq!(book(&sandbox, EBIN), expected);
    }
    assert_eq!(sandbox.ecc(&["build"]).stderr, "");
    std::fs::remove_dir_all(sandbox.path("_build"))
        .and_then(|()| std::fs::remove_file(sandbox.path("rebar.lock")))
        .unwrap();
    sandbox.ecc(&["setup", "rebar3", "--remove"]).ok();
    assert_eq!(files_in(&sandbox.path("")), untouched);
}

#[test]
fn rebar3_is_left_as_it_was_if_it_would_not_use_ecc() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("rebar.config.script", "application:set_env(rebar, compilers, [rebar_compiler_erl]), CONFIG.");
    let untouched = files_in(&sandbox.path(""));
    assert!(
        sandbox.ecc(&["setup", "rebar3"]).failed().contains("rebar.config.script: rebar3 would not compile with ecc")
    );
    let message = run(sandbox.command(&*ECC).args(["setup", "rebar3"]).env("ECC", "no-such-ecc")).failed();
    assert!(message.contains("ecc is not on PATH"), "{message}");
    assert_eq!(files_in(&sandbox.path("")), untouched);
}

#[test]
fn rebar3_can_be_set_up_for_one_person() {
    let sandbox = Sandbox::with_project("shop");
    let untouched = files_in(&sandbox.path("shop"));
    run(sandbox.command(&*ECC).args(["setup", "rebar3", "--global"]).env_remove("ECC")).ok();
    assert_eq!(files_in(&sandbox.path("shop")), untouched);
    run(sandbox.command("rebar3").arg("compile").current_dir(sandbox.path("shop")).env_remove("ECC")).ok();
    assert_eq!(book(&sandbox, &format!("shop/{EBIN}")), BY_ECC);
    sandbox.ecc(&["setup", "rebar3", "--global", "--remove"]).ok();
    assert!(!sandbox.path(".config").exists());
}

#[test]
fn rebar3_still_works_with_the_plugin_of_the_first_release_until_that_is_replaced() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("rebar.config", "{deps, []}.\n\n{project_plugins, [rebar3_ecc]}.\n");
    sandbox.write("_checkouts/rebar3_ecc/src/rebar3_ecc.app.src", "{application, rebar3_ecc, [{vsn, \"0.1.0\"}]}.");
    sandbox.write("_checkouts/rebar3_ecc/src/rebar3_ecc.erl", include_str!("../../fixtures/rebar3_ecc.erl"));
    rebar3(&sandbox, &["compile"]).ok();
    assert_eq!(book(&sandbox, EBIN), BY_ECC);
    sandbox.ecc(&["setup", "rebar3"]).ok();
    assert_eq!((sandbox.read("rebar.config").as_str(), sandbox.path("_checkouts").exists()), ("{deps, []}.\n", false));
}

#[test]
fn rebar3_shows_the_same_messages_with_the_plugin() {
    let messages = |with_plugin: bool| {
        let sandbox = Sandbox::with(&[
            (
                "src/a.app.src",
                "{application, a, [{vsn, \"1\"}, {description, \"a\"}, {applications, [kernel, stdlib]}]}.",
            ),
            ("src/m.erl", "-module(m).\n-export([f/1]).\nf(Unused) -> Unbound.\n"),
        ]);
        if with_plugin {
            sandbox.ecc(&["setup", "rebar3"]).ok();
        }
        let Run { status, stdout, stderr } = rebar3(&sandbox, &["compile"]);
        (status, stdout.split_once("Compiling a\n").unwrap().1.to_owned(), stderr)
    };
    let expected = messages(false);
    assert!(expected.1.contains("variable 'Unbound' is unbound"));
    assert_eq!(messages(true), expected);
}

#[test]
fn rebar3_runs_the_tests_of_an_umbrella_with_the_plugin() {
    let sandbox = Sandbox::with_project("apps/shop");
    sandbox.write("rebar.config", "{deps, [tax]}.\n{project_plugins, []}.\n");
    sandbox.write("_checkouts/tax/src/tax.app.src", "{application, tax, [{vsn, \"1\"}]}.");
    sandbox.write("_checkouts/tax/src/tax.erl", "-module(tax). -export([on/1]). on(X) -> X div 4.");
    sandbox.write("apps/a_till/src/a_till.app.src", "{application, a_till, [{vsn, \"1\"}]}.");
    sandbox.write(
        "apps/a_till/src/till.erl",
        "-module(till). -compile({parse_transform, shop_label}). -export([f/0]). -include_lib(\"shop/include/shop.hrl\").
         f() -> {label(), tax:on(?PRICE)}.",
    );
    sandbox.write(
        "apps/a_till/test/till_tests.erl",
        "-module(till_tests). -include_lib(\"eunit/include/eunit.hrl\"). f_test() -> ?assertEqual({\"item till\", 3}, till:f()).",
    );
    sandbox.write(
        "test/top_SUITE.erl",
        "-module(top_SUITE). -export([all/0, by_ecc/1]). all() -> [by_ecc].
         by_ecc(_) -> ct:pal(\"hello\"), [\"ecc\" ++ _ = proplists:get_value(version, M:module_info(compile)) || M <- [?MODULE, tax]].",
    );
    sandbox.ecc(&["setup", "rebar3"]).ok();
    let output = rebar3(&sandbox, &["do", "eunit,", "ct"]).ok();
    assert!(output.contains("1 tests, 0 failures") && output.contains("All 1 tests passed"), "{output}");
}

#[test]
fn mix_compiles_with_the_task() {
    let sandbox = Sandbox::with_project("");
    sandbox.write(
        "mix.exs",
        r#"Code.require_file("mix_ecc.exs", __DIR__)
        defmodule Shop.MixProject do
          use Mix.Project
          def project, do: [app: :shop, version: "1.0.0", compilers: Mix.Tasks.Compile.Ecc.compilers()]
        end"#,
    );
    sandbox.write("lib/shop.ex", "defmodule Shop do\n@price :shop_book.price()\ndef price, do: @price\nend\n");
    sandbox.ecc(&["setup", "mix"]).ok();
    let mix = |arguments: &[&str]| {
        // Mix's lock between processes is a listening socket, which a lone run does not need.
        run(sandbox.command("mix").args(arguments).env("MIX_ENV", "dev").env("MIX_OS_CONCURRENCY_LOCK", "0"))
    };
    let price = || mix(&["run", "-e", "IO.inspect(Shop.price())"]).ok();
    let output = price();
    assert!(output.starts_with("Compiling 3 files (.erl)\n") && output.ends_with("\n12\n"), "{output}");
    assert_eq!(book(&sandbox, "_build/dev/lib/shop/ebin"), BY_ECC);
    assert_eq!(price(), "12\n");

    sandbox.edit("include/shop.hrl", "12", "13");
    let output = price();
    assert!(output.starts_with("Compiling 1 file (.erl)\n") && output.ends_with("\n13\n"), "{output}");

    sandbox.edit("src/shop_book.erl", "?PRICE", "Price");
    let failure = mix(&["compile"]);
    assert_eq!(failure.status, 1);
    assert!(failure.stdout.contains("src/shop_book.erl:8:12: variable 'Price' is unbound\n"), "{}", failure.stdout);
}
