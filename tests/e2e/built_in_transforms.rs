//! The parse transforms of OTP that ecc has built in, beside OTP's own.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Sandbox, otp_application, run};

const MATCH_SPEC: &str = r#"-module(NAME). -export([f/1]). -compile([{parse_transform, ms_transform}, nowarn_unused_record]).
-record(r, {a, b = {default, 1}, c :: integer()}). -record(s, {x}).
f(Outer) -> _ = Outer,
BODY.
-record(later, {a}).
-file("last.hrl", 1).
"#;

/// Compiles the files with both compilers, and compares the messages, the terms that they stand for, and the forms.
fn compare(sandbox: &Sandbox, files: &[String], options: &[&str]) {
    let each =
        |body: &str| format!("Options = [{}], [begin {body} end || File <- {files:?}], halt().", options.join(", "));
    let erl = |wrapper: &[&str], body: &str| {
        let mut command = sandbox.command(wrapper[0]);
        run(command.args(&wrapper[1..]).args(["erl", "-noshell", "-eval", &each(body)]).env("LC_ALL", "C.UTF-8")).ok()
    };
    let flags: Vec<_> = options.iter().map(|option| format!("+{option}")).chain(files.iter().cloned()).collect();
    // Without erl on the path, only what is built in can run.
    let ours = run(sandbox.command(&*ECC).args(["compile", "+brief", "+basic_validation"]).args(flags).env("PATH", ""));
    assert_eq!(ours.stderr, erl(&["env"], "compile:file(File, [report, brief, basic_validation | Options])"));

    let terms = r#"io:format("~tp~n", [compile:file(File, [return, binary, to_pp | Options])])"#;
    assert_eq!(erl(&[ECC.to_str().unwrap(), "exec", "--strict"], terms), erl(&["env"], terms));
}

#[test]
fn ms_transform_gives_otps_forms_and_problems() {
    let sandbox = Sandbox::new();
    let write = |(number, body)| {
        let name = format!("m{number}");
        sandbox.write(&format!("{name}.erl"), MATCH_SPEC.replace("NAME", &name).replace("BODY", body));
        name + ".erl"
    };
    let files: Vec<_> = (1..).zip(include_str!("match_specs.txt").lines()).map(write).collect();
    compare(&sandbox, &files, &[]);
    compare(&sandbox, &files[15..27], &["{error_location, line}"]);
}

#[test]
fn sys_pre_attributes_edits_and_reports_as_otps_does() {
    let module = "-module(m). -export([f/0]). -vsn(1). -a(1). -vsn(2). -a(2). -b(1). -b(2).\nf() -> ok.\ng() -> ok.";
    let sandbox = Sandbox::with(&[("m.erl", module)]);
    let long = format!("{{attribute, replace, vsn, {:?}}}", (1000..1040).collect::<Vec<_>>());
    let edits: [&[&str]; 4] = [
        &["{attribute, insert, app_vsn, \"ssh-5\"}", "{attribute, insert, export, [{g, 0}]}", "{attribute, wrong}"],
        &[&long, "{attribute, delete, a}", "{attribute, replace, new, 1}"],
        &["{attribute, delete, b}", "{attribute, insert, b, 3}", "{attribute, replace, b, 4}", "verbose"],
        &["{attribute, replace, a, 3}", "{attribute, replace, a, 4}", "{attribute, insert, a, 5}", "verbose"],
    ];
    for edits in edits {
        compare(&sandbox, &["m.erl".into()], &[&["{parse_transform, sys_pre_attributes}"], edits].concat());
    }
}

#[test]
fn qlc_without_a_query_needs_no_vm() {
    let module = |name, body| {
        format!(
            "-module({name}). -export([f/1]). -compile({{parse_transform, qlc}}).\n-file(\"a.yrl\", 300).\nf(X) -> {body}."
        )
    };
    let sandbox = Sandbox::with(&[
        ("good.erl", &module("good", "[fun(X) -> 1000 end || X <- qlc:e(X)]")),
        ("bad.erl", &module("bad", "Y")),
        ("broken.erl", &module("broken", ")")),
    ]);
    compare(&sandbox, &["good.erl", "bad.erl", "broken.erl"].map(String::from), &[]);
}

#[test]
fn a_module_of_the_same_name_on_the_path_is_run_instead() {
    let own =
        r#"-module(ms_transform). -export([parse_transform/2]). parse_transform(F, _) -> io:put_chars("mine"), F."#;
    let sandbox = Sandbox::with(&[("m.erl", "-module(m). -compile({parse_transform, ms_transform}).")]);
    sandbox.write("own/ms_transform.erl", own);
    assert_eq!(sandbox.compile(&["-pa", "own", "m.erl"]).stderr, "");
    assert_eq!(sandbox.compile(&["-pa", "own", "-o", "own", "m.erl", "own/ms_transform.erl"]).stderr, "mine");
    let call = "{ok, m} = compile:file(m), halt().";
    assert_eq!(sandbox.ecc(&["exec", "--strict", "erl", "-noshell", "-pa", "own", "-eval", call]).ok(), "mine");
}

#[test]
fn a_copy_of_otps_module_on_the_path_is_not_run() {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m). -compile({parse_transform, ms_transform}).")]);
    let original = std::fs::read(otp_application("stdlib").join("ebin/ms_transform.beam")).unwrap();
    sandbox.write("copy/ms_transform.beam", original);
    // No VM could start with this flag.
    let mut command = sandbox.command(&*ECC);
    assert_eq!(run(command.args(["compile", "-pa", "copy", "m.erl"]).env("ERL_AFLAGS", "+nonsense")).stderr, "");
    assert!(sandbox.path("m.beam").exists());
}
