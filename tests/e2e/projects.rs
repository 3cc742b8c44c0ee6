//! `ecc check` and `ecc verify` with the options of the project that their files are in.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Sandbox, files_in, run};

/// An umbrella that has never been built, with a header, a behaviour, a transform and a grammar.
fn umbrella() -> Sandbox {
    let sandbox = Sandbox::with_project("apps/goods");
    for (name, text) in [
        ("rebar.config", "{erl_opts, [{d, 'LIMIT', 3}]}. {profiles, [{strict, [{erl_opts, [warn_missing_spec]}]}]}."),
        ("apps/till/src/till.app.src", "{application, till, [{vsn, \"1\"}]}."),
        (
            "apps/till/src/till.erl",
            "-module(till). -compile({parse_transform, shop_label}). -include_lib(\"shop/include/shop.hrl\").\n\
             -export([f/0]).\nf() -> {label(), ?PRICE, ?LIMIT}.\n",
        ),
        ("apps/till/src/parser.yrl", "Nonterminals top. Terminals word. Rootsymbol top. top -> word : ok."),
        ("apps/till/src/own.hrl", ""),
        ("apps/till/test/till_tests.erl", "-module(till_tests). -include(\"own.hrl\"). -tested(?TEST)."),
    ] {
        sandbox.write(name, text);
    }
    sandbox
}

#[test]
fn check_knows_the_project_and_writes_nothing() {
    let sandbox = umbrella();
    let untouched = files_in(&sandbox.path(""));
    for arguments in
        [&[][..], &["."], &["apps/till/src/till.erl", "apps/till/test/till_tests.erl", "apps/till/src/parser.yrl"]]
    {
        let result = sandbox.ecc(&[&["check"], arguments].concat());
        assert_eq!((result.status, result.stderr.as_str()), (0, ""));
    }
    let mut elsewhere = sandbox.command(&*ECC);
    elsewhere.args(["check", "--profile", "strict", "till.erl"]).current_dir(sandbox.path("apps/till/src"));
    assert!(run(&mut elsewhere).stderr.contains("till.erl:3:1: Warning: missing specification for function f/0"));
    assert!(
        sandbox.ecc(&["check", "-DLIMIT", "apps/till/src/till.erl"]).failed().contains("undefined parse transform")
    );
    assert_eq!(files_in(&sandbox.path("")), untouched);
    assert!(!sandbox.path("_build").exists());
}

#[test]
fn an_unsaved_file_gets_the_options_of_its_folder() {
    let sandbox = umbrella();
    sandbox.write("text", "-module(new). -warning(?LIMIT).");
    let text = std::fs::File::open(sandbox.path("text")).unwrap();
    let result = run(sandbox.command(&*ECC).args(["check", "--stdin-path", "apps/till/src/new.erl"]).stdin(text));
    assert!(result.stderr.starts_with("apps/till/src/new.erl:1:16: Warning: -warning(3)."), "{}", result.stderr);
}

#[test]
fn a_project_that_cannot_be_read_does_not_keep_a_file_from_being_checked() {
    let sandbox = Sandbox::with(&[("rebar.config", "{deps, [absent]}."), ("src/m.erl", "-module(m).")]);
    let result = sandbox.ecc(&["check", "src/m.erl"]);
    assert!(
        result.status == 0 && result.stderr.starts_with("note: going on without the project's options"),
        "{}",
        result.stderr
    );
    assert!(sandbox.ecc(&["check"]).failed().contains("the dependency absent is not in _build"));
}

#[test]
fn verify_compares_every_module_or_fails() {
    let sandbox = umbrella();
    let output = sandbox.ecc(&["verify", "--profile", "test"]).ok();
    assert!(
        output.starts_with("0 differences in 6 files\n") && output.ends_with("6 of 6 modules compared\n"),
        "{output}"
    );
    sandbox.write("apps/till/src/parser.yrl", "oops");
    let result = sandbox.ecc(&["verify"]);
    assert!(result.status == 1 && result.stdout.ends_with("4 of 5 modules compared\n"), "{}", result.stdout);
}
