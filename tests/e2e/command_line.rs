//! `ecc compile` as a process: flags, files, messages and status, next to erlc's.

use std::fs;

use pretty_assertions::assert_eq;

use crate::support::{ECC, Sandbox, run};

const GOOD: &str = "-module(good).\n-export([f/0]).\nf() -> ok.\n";
const WARNS: &str = "-module(warns).\n-export([f/1]).\nf(X) -> ok.\n";
const BAD: &str = "-module(bad).\n-export([f/0]).\nf() -> X.\n";

fn three_modules() -> Sandbox {
    Sandbox::with(&[("good.erl", GOOD), ("warns.erl", WARNS), ("bad.erl", BAD)])
}

#[track_caller]
fn assert_like_erlc(sandbox: &Sandbox, arguments: &[&str]) {
    assert_eq!(sandbox.compile(arguments), sandbox.erlc(arguments), "{arguments:?}");
}

#[test]
fn the_fixture_compiles_without_erlang_and_runs() {
    let sandbox = Sandbox::with(&[("hello.erl", include_str!("../../fixtures/hello.erl"))]);
    run(sandbox.command(&*ECC).args(["compile", "hello.erl"]).env("PATH", "")).ok();
    assert_eq!(sandbox.eval("hello:module_info(module)"), "hello");
}

#[test]
fn messages_and_status_equal_erlcs() {
    let sandbox = three_modules();
    sandbox.write("src/syntax.erl", "-module(syntax).\n-export([g/0]).\nf( -> 1.\n-warning(careful).\n");
    let cases: [&[&str]; 9] = [
        &["warns.erl"],
        &["-W0", "warns.erl"],
        &["-Werror", "warns.erl"],
        &["-W0", "-Werror", "warns.erl"],
        &["+brief", "bad.erl"],
        &["+{error_location,line}", "bad.erl"],
        &["./src/syntax.erl"],
        &["missing.erl"],
        &["+r20", "good.erl"],
    ];
    cases.iter().for_each(|arguments| assert_like_erlc(&sandbox, arguments));
}

#[test]
fn a_bad_file_does_not_stop_the_others_and_messages_keep_their_order() {
    let sandbox = three_modules();
    sandbox.write("bad.beam", "stale");
    let messages = sandbox.compile(&["+brief", "warns.erl", "notes.txt", "bad.erl", "good.erl"]).failed();
    assert_eq!(
        messages,
        "warns.erl:3:3: Warning: variable 'X' is unused\nUnknown extension: '.txt'\n\
         notes.txt: ecc compiles .erl, .S, .abstr, .yrl and .xrl files\nbad.erl:3:8: variable 'X' is unbound\n"
    );
    assert_eq!(["good.beam", "warns.beam", "bad.beam"].map(|name| sandbox.path(name).exists()), [true, true, false]);
}

#[test]
fn a_missing_output_folder_is_named() {
    let message = three_modules().compile(&["-o", "ebin", "good.erl"]).failed();
    assert!(message.contains("ebin/good.beam: error writing file: no such file or directory\n"), "{message}");
}

#[test]
fn the_module_must_be_named_as_its_file_unless_the_output_is() {
    let sandbox = Sandbox::with(&[("other.erl", GOOD)]);
    assert!(
        sandbox
            .compile(&["other.erl"])
            .failed()
            .contains("other.beam: Module name 'good' does not match file name 'other'")
    );
    sandbox.compile(&["other.erl", "--output", "mod.bin"]).ok();
    let loaded = sandbox.eval(r#"{ok, B} = file:read_file("mod.bin"), code:load_binary(good, "", B), good:f()"#);
    assert_eq!(loaded, "ok");
}

#[test]
fn macros_headers_and_libraries_are_found() {
    let module = r#"-module(m). -export([f/0]).
        -include("a.hrl"). -include_lib("dep/include/b.hrl"). -include_lib("lib/include/c.hrl").
        -include_lib("kernel/include/file.hrl").
        f() -> {?FLAG, ?VALUE, ?A, ?B, ?C, #file_info.size, ?FROM_ENVIRONMENT}."#;
    let sandbox = Sandbox::with(&[
        ("m.erl", module),
        ("my includes/a.hrl", "-define(A, a)."),
        ("deps/dep/include/b.hrl", "-define(B, b)."),
        ("deps/dep/ebin/dep.app", ""),
        ("libs/lib-1.9/include/c.hrl", "-define(C, old)."),
        ("libs/lib-1.9/ebin/lib.app", ""),
        ("libs/lib-1.10/include/c.hrl", "-define(C, c)."),
        ("libs/lib-1.10/ebin/lib.app", ""),
    ]);
    let mut command = sandbox.command(&*ECC);
    command.args(["compile", "-DFLAG", "-D", "VALUE={1,\"é\"}", "-I", "my includes", "-pa", "deps/dep/ebin", "m.erl"]);
    run(command.env("ERL_LIBS", "libs").env("ERL_COMPILER_OPTIONS", "[{d,'FROM_ENVIRONMENT',7}]")).ok();
    assert_eq!(sandbox.eval("m:f()"), r#"{true,{1,"é"},a,b,c,2,7}"#);
}

#[test]
fn a_behaviour_among_the_files_is_compiled_first() {
    let sandbox = Sandbox::with(&[
        ("user.erl", "-module(user). -behaviour(shape). -behaviour(old)."),
        ("shape.erl", "-module(shape). -callback area() -> 1. -callback name() -> 1. -optional_callbacks([name/0])."),
        (
            "old.erl",
            "-module(old). -export([behaviour_info/1]). behaviour_info(callbacks) -> [{go,1}]; behaviour_info(_) -> undefined.",
        ),
    ]);
    assert_eq!(
        sandbox.compile(&["+brief", "user.erl", "shape.erl", "old.erl"]).stderr,
        "user.erl:1:17: Warning: undefined callback function area/0 (behaviour 'shape')\n\
         user.erl:1:36: Warning: undefined callback function go/1 (behaviour 'old')\n"
    );
}

#[cfg(unix)]
#[test]
fn under_the_name_erlc_it_compiles() {
    let sandbox = three_modules();
    std::os::unix::fs::symlink(&*ECC, sandbox.path("erlc")).unwrap();
    run(sandbox.command(sandbox.path("erlc")).arg("good.erl")).ok();
    assert!(sandbox.path("good.beam").exists());
}

#[test]
fn bad_arguments_are_explained() {
    let sandbox = three_modules();
    assert!(sandbox.compile(&["-x"]).failed().starts_with("Unknown option: -x\nUsage: "));
    assert_like_erlc(&sandbox, &["-o"]);
    assert_like_erlc(&sandbox, &["+{a", "good.erl"]);
    assert_like_erlc(&sandbox, &["-o", "x.beam", "good.erl", "bad.erl"]);
    assert_eq!(sandbox.ecc(&["chunks"]).status, 2);
}

#[test]
fn makefile_rules_equal_erlcs() {
    let module = r#"-module(m). -include("a_header_with_a_long_name.hrl"). -include("gen.hrl").
        -include_lib("kernel/include/file.hrl")."#;
    let sandbox = Sandbox::with(&[("src/m.erl", module), ("src/a_header_with_a_long_name.hrl", "")]);
    let cases: [&[&str]; 4] = [&["-o", "ebin"], &["-MP", "-MG"], &["-MT", "$(X)"], &["-MQ", "$(X)"]];
    cases.iter().for_each(|flags| assert_like_erlc(&sandbox, &[&["-M"], *flags, &["src/m.erl"]].concat()));
    sandbox.compile(&["-MD", "src/m.erl"]).ok();
    sandbox.compile(&["-MF", "m.d", "src/m.erl"]).ok();
    assert_eq!(sandbox.read("m.Pbeam"), sandbox.read("m.d"));
    sandbox.compile(&["-M", "-MF", "both.d", "src/m.erl"]).ok();
    assert_eq!(sandbox.read("both.d"), sandbox.read("m.d"));
    assert!(!sandbox.path("m.beam").exists());
}

#[test]
fn make_rebuilds_after_a_header_changes_in_a_path_with_a_space() {
    for recipe in ["$(ECC) -MD $<\n\t$(ECC) $<", "$(ECC) -MMD -MP $<"] {
        let sandbox = Sandbox::with(&[
            ("m.erl", r#"-module(m). -export([f/0]). -include("my dir/a b.hrl"). f() -> ?A."#),
            ("my dir/a b.hrl", "-define(A, 1)."),
            ("Makefile", &format!("ECC = '{}' compile\nm.beam: m.erl\n\t{recipe}\n-include m.Pbeam\n", ECC.display())),
        ]);
        let make = |flags: &[&str]| run(sandbox.command("make").args(flags));
        make(&[]).ok();
        make(&["--question"]).ok();
        sandbox.write("my dir/a b.hrl", "-define(A, 2).");
        let later = std::time::SystemTime::now() + std::time::Duration::from_secs(2);
        fs::File::options().write(true).open(sandbox.path("my dir/a b.hrl")).unwrap().set_modified(later).unwrap();
        make(&[]).ok();
        assert_eq!(sandbox.eval("m:f()"), "2");
    }
}
