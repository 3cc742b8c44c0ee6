//! The kinds of project that `ecc build` understands.

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;

use crate::build_tools::{BY_ECC, book, rebar3};
use crate::support::{ECC, Sandbox, files_in, project_file, run};

#[test]
fn a_plain_src_folder_goes_to_ebin() {
    let sandbox = Sandbox::with_project("my shop");
    let result = sandbox.ecc(&["build", "my shop"]);
    assert_eq!((result.status, result.stdout + &result.stderr), (0, String::new()));
    assert_eq!(book(&sandbox, "my shop/ebin"), BY_ECC);
    let modules =
        sandbox.eval(r#"code:add_patha("my shop/ebin"), application:load(shop), application:get_key(shop, modules)"#);
    assert_eq!(modules, "{ok,[shop_book,shop_item,shop_label]}");
}

#[test]
fn the_flags_for_every_vm_add_to_the_code_path() {
    let sandbox = Sandbox::with(&[
        ("other/src/b.erl", "-module(b). -callback f() -> ok."),
        ("src/m.erl", "-module(m). -behaviour(b)."),
    ]);
    sandbox.ecc(&["build", "other"]).ok();
    let said = run(sandbox.command(&*ECC).arg("build").env("ERL_FLAGS", "-pa other/ebin")).stderr;
    assert!(said.contains("undefined callback function f/0"), "{said}");
}

#[test]
fn the_first_entry_of_an_emakefile_that_names_a_file_counts() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("top.erl", "-module(top).");
    sandbox.write(
        "Emakefile",
        "{[\"src/shop_{book,pen}*\"], [{i, \"include\"}, {outdir, \"ebin\"}]}.\n{'src/*', [{outdir, \"tools\"}]}.\ntop.\n",
    );
    sandbox.ecc(&["build"]).ok();
    let beams: Vec<_> =
        files_in(&sandbox.path("")).into_keys().filter(|path| path.extension() == Some("beam".as_ref())).collect();
    assert_eq!(
        beams,
        ["ebin/shop_book.beam", "tools/shop_item.beam", "tools/shop_label.beam", "top.beam"].map(std::path::Path::new)
    );
    assert_eq!(book(&sandbox, "ebin"), BY_ECC);
}

/// Each module's attribute `macros` lists the macros that were defined for it.
fn umbrella() -> Sandbox {
    let sandbox = Sandbox::with_project("apps/shop");
    let macros = ["TEST", "TOP", "OWN", "MODERN", "ANCIENT", "ADDED", "PROD", "CHECKED"];
    let attributes = macros.map(|name| format!("-ifdef({name}).\n-macros({{'{name}', ?{name}}}).\n-endif.\n")).concat();
    for path in [
        "apps/shop/src/deep/nested",
        "apps/shop/test/shop_tests",
        "apps/till/code/till",
        "apps/till/code/till_first",
        "apps/till/other/unlisted",
        "_checkouts/tax/src/tax",
        "_checkouts/rates/src/rates",
        "_checkouts/mock/src/mock",
        "test/top_tests",
    ] {
        sandbox.write(&format!("{path}.erl"), format!("-module({}).\n{attributes}", path.rsplit('/').next().unwrap()));
    }
    for (path, contents) in [
        (
            "rebar.config",
            r#"{erl_opts, [{d, 'TOP'}, {platform_define, "^(?!1)[0-9]+\\.", 'MODERN', 1}, {platform_define, "^R1", 'ANCIENT'}]}.
            {deps, [tax]}. {overrides, [{add, rates, [{erl_opts, [{d, 'ADDED'}, no_debug_info]}]}]}.
            {profiles, [{test, [{deps, [mock]}, {erl_opts, [{d, 'CHECKED'}]}]}]}."#,
        ),
        (
            "apps/till/rebar.config",
            r#"{src_dirs, ["src", "code"]}. {erl_first_files, ["code/till_first.erl"]}. {erl_opts, [{d, 'OWN'}, {parse_transform, till_pt}]}."#,
        ),
        ("apps/till/src/till.app.src", "{application, till, [{vsn, {file, \"VERSION\"}}, {applications, [shop]}]}."),
        ("apps/till/VERSION", "2.5\n"),
        (
            "apps/till/code/till_pt.erl",
            "-module(till_pt). -export([parse_transform/2]).
             parse_transform([File, Module | Rest], _) -> [File, Module, {attribute, 1, macros, transformed} | Rest].",
        ),
        ("_checkouts/tax/rebar.config", "{deps, [rates]}. {profiles, [{prod, [{erl_opts, [{d, 'PROD'}]}]}]}."),
        ("_checkouts/tax/src/tax.app.src", "{application, tax, [{vsn, \"1\"}]}."),
        ("_checkouts/rates/src/rates.app.src", "{application, rates, [{vsn, \"1\"}, {modules, [old]}]}."),
        ("_checkouts/mock/src/mock.app.src", "{application, mock, [{vsn, \"1\"}]}."),
    ] {
        sandbox.write(path, contents);
    }
    sandbox
}

/// The `.app` files of a profile, and the place, macros and presence of debug information of each module.
fn built(sandbox: &Sandbox, profile: &str) -> BTreeSet<String> {
    let value = sandbox.eval(&format!(
        r#"[[io:format("~s ~0p~n", [F, file:consult(F)]) || F <- filelib:wildcard("_build/{profile}/*/*/ebin/*.app")],
            [begin
                 {{ok, {{_, [{{_, As}}, {{_, Code}}]}}}} = beam_lib:chunks(F, [attributes, abstract_code]),
                 io:format("~s ~0p~n", [F, {{lists:keydelete(vsn, 1, As), is_tuple(Code)}}])
             end || F <- filelib:wildcard("_build/{profile}/*/*/{{ebin,test}}/*.beam")
                      ++ filelib:wildcard("_build/{profile}/extras/test/*.beam")]], done"#
    ));
    value.lines().map(String::from).collect()
}

#[test]
fn rebar3_and_ecc_build_an_umbrella_alike() {
    let (ours, theirs) = (umbrella(), umbrella());
    for profile in ["default", "test"] {
        rebar3(&theirs, &["as", profile, "compile"]).ok();
        ours.ecc(&["build", "--profile", profile]).ok();
        let expected = built(&theirs, profile);
        assert!(expected.len() > 10, "{expected:?}");
        assert_eq!(built(&ours, profile), expected);
    }
}

#[test]
fn fetched_dependencies_are_built_in_place_and_hooks_are_mentioned() {
    let sandbox = Sandbox::with_project("_build/default/lib/shop");
    sandbox.write("rebar.config", "{deps, [{shop, \"1.0.0\"}]}. {pre_hooks, [{compile, \"touch ran\"}]}.");
    sandbox.write("src/a.app.src", "{application, a, [{vsn, git}]}.");
    sandbox.write("src/a.erl", "-module(a). -export([f/0]). -include_lib(\"shop/include/shop.hrl\"). f() -> ?PRICE.");
    let git = |arguments: &[&str]| {
        run(sandbox.command("git").args(["-c", "user.name=a", "-c", "user.email=a@a"]).args(arguments)).ok()
    };
    git(&["init", "--quiet"]);
    git(&["commit", "--allow-empty", "--message", "first"]);
    git(&["tag", "v3.1.4"]);
    let result = sandbox.ecc(&["build", "--profile", "test"]);
    assert_eq!(
        result.stderr,
        "note: rebar.config: ecc runs no hooks (\"touch ran\"); `rebar3 compile` does, and uses ecc as a plugin after `ecc setup rebar3`\n"
    );
    assert!(!sandbox.path("ran").exists());
    assert_eq!(book(&sandbox, "_build/test/lib/shop/ebin"), BY_ECC);
    assert!(sandbox.read("_build/test/lib/a/ebin/a.app").contains("{vsn,\"3.1.4\"}"));
}

#[test]
fn a_fault_in_the_project_is_named() {
    const APP: (&str, &str) = ("src/a.app.src", "{application, a, [{vsn, \"1\"}]}.");
    for (files, expected) in [
        (&[][..], "no project here"),
        (&[("rebar.config", "")], "no application here"),
        (&[APP, ("rebar.config", "{deps, [cowboy]}.")], "rebar.config: the dependency cowboy is not in _build"),
        (&[APP, ("rebar.config", "{erl_opts, [a,]}.")], "rebar.config:1:15: syntax error before: ']'"),
        (&[APP, ("rebar.config", "{erl_opts, a}.")], "rebar.config: the value of erl_opts must be a list, not a"),
        (&[APP, ("rebar.config", "{erl_opts, [{platform_define, \"(\", a}]}.")], "bad regular expression"),
        (&[("src/a.app.src", "{application, b, []}.")], "the application is named b, unlike its file"),
        (&[("src/m.erl", ""), ("src/old/m.erl", "")], "src/old/m.erl: both this and src/m.erl compile to ebin/m.beam"),
        (&[("Emakefile", "{m, none}.")], "Emakefile: the options must be a list: {m,none}"),
        (&[APP, ("rebar.config.script", "1 +.")], "rebar.config.script: line 1: syntax error before: '.'"),
        (
            &[APP, ("rebar.config.script", "1 = 2.")],
            "rebar.config.script: exception error: no match of right hand side value 2",
        ),
        (&[APP, ("rebar.config.script", "halt().")], "rebar.config.script: cannot be run: the Erlang VM stopped"),
        (
            &[APP, ("rebar.config", "{minimum_otp_vsn, \"99.1\"}.")],
            "rebar.config: OTP release 99.1 or later is required",
        ),
        (&[APP, ("rebar.config", "{artifacts, [\"priv/a.so\"]}.")], "_build/default/lib/a/priv/a.so is missing"),
        (&[APP, ("rebar.lock", "[cowboy].")], "rebar.lock: expected a list of {Name, Source, Level}"),
        (&[APP, ("mix.exs", "")], "run `mix compile`"),
        (&[APP, ("Makefile", "include a.mk"), ("a.mk", "$(shell :)")], "it is built by its Makefile"),
        (&[("Emakefile", "m.")], "m.erl: no such file or directory"),
    ] {
        let message = Sandbox::with(files).ecc(&["build"]).failed();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn rebar3_lends_its_modules_to_scripts() {
    let sandbox = Sandbox::with(&[
        (
            "rebar.config.script",
            r#"true = erlang:function_exported(rebar3, main, 1), rebar_api:debug("hidden", []),
               [{erl_opts, [{d, 'BITS', rebar_utils:wordsize()}]}, {for_a_plugin, fun() -> ok end}]."#,
        ),
        ("src/a.app.src.script", r#"{application, a, [{vsn, filename:basename(SCRIPT)} | CONFIG]}."#),
        ("src/m.erl", "-module(m). -bits(?BITS)."),
    ]);
    let result = sandbox.ecc(&["build"]);
    assert_eq!((result.status, result.stderr.as_str()), (0, ""));
    let built = sandbox.eval(
        r#"code:add_patha("_build/default/lib/a/ebin"), application:load(a),
           {application:get_key(a, vsn), proplists:get_value(bits, m:module_info(attributes))}"#,
    );
    assert_eq!(built, format!(r#"{{{{ok,"a.app.src.script"}},"{}"}}"#, usize::BITS));
}

#[test]
fn rebar3_and_ecc_build_random_projects_alike() {
    let report = run(Sandbox::new().command(project_file("tools/compare-builds")).arg(&*ECC).arg("25")).ok();
    assert!(report.starts_with("0 of 25 projects differ"), "{report}");
}

#[cfg(unix)]
#[test]
fn a_folder_need_not_be_named_in_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let (sandbox, name) = (Sandbox::with_project("shop"), std::ffi::OsStr::from_bytes(b"caf\xe9"));
    sandbox.write("shop/rebar.config", "");
    std::fs::remove_file(sandbox.path("shop/src/shop_book.erl")).unwrap();
    if std::fs::rename(sandbox.path("shop"), sandbox.path(name)).is_ok() {
        let explain = || run(sandbox.command(&*ECC).args(["build", "--explain"]).arg(name)).ok();
        assert_eq!((explain().lines().count(), explain().lines().count()), (2, 0));
    }
}

#[test]
fn config_files_may_have_a_byte_order_mark() {
    let sandbox = Sandbox::with_project("");
    let utf16 = "\u{feff}{erl_opts, [{d, 'PRICE', 1}]}.\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write("rebar.config", utf16.collect::<Vec<_>>());
    sandbox.edit("src/shop.app.src", "{application,", "\u{feff}{application,");
    assert!(sandbox.ecc(&["build"]).failed().contains("redefining macro 'PRICE'"));
    sandbox.write("rebar.config.script", "\u{feff}CONFIG.");
    assert!(sandbox.ecc(&["build"]).failed().contains("byte order mark"));
}

#[cfg(unix)]
#[test]
fn the_build_folder_may_be_a_link() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("rebar.config", "");
    sandbox.write("some/other/place/empty", "");
    std::os::unix::fs::symlink("some/other/place", sandbox.path("_build")).unwrap();
    sandbox.ecc(&["build"]).ok();
    assert_eq!(book(&sandbox, "_build/default/lib/shop/ebin"), BY_ECC);
    assert_eq!(sandbox.ecc(&["build", "--explain"]).ok(), "");
}
