//! `ecc tokens`, `ecc forms` and `ecc consult` against `erl_scan`, `epp` and `file:consult`.

use std::fs::{self, File};

use crate::support::{ECC, Sandbox, otp_application, otp_lib, run};

#[test]
fn tokens_and_forms_equal_otps_on_its_own_modules() {
    let sandbox = Sandbox::new();
    for (application, module) in [("stdlib", "ms_transform"), ("stdlib", "base64"), ("eunit", "eunit_test")] {
        let folder = otp_application(application);
        let (file, include) = (folder.join(format!("src/{module}.erl")), folder.join("include"));
        let (file, include) = (file.to_str().unwrap(), include.to_str().unwrap());
        sandbox.write("tokens", sandbox.ecc(&["tokens", file]).ok());
        sandbox.write("forms", sandbox.ecc(&["forms", "-I", include, "-DTEST", file]).ok());
        let comparison = format!(
            r#"{{ok, Text}} = file:read_file({file:?}),
            {{ok, Tokens, _}} = erl_scan:string(unicode:characters_to_list(Text), {{1, 1}}),
            Forms = epp:parse_file({file:?}, [{{includes, [{include:?}]}}, {{macros, ['TEST']}}, {{location, {{1, 1}}}}]),
            {{file:consult("tokens") =:= {{ok, Tokens}}, file:consult("forms") =:= Forms}}"#
        );
        assert_eq!(sandbox.eval(&comparison), "{true,true}", "{module}");
    }
}

#[test]
fn forms_with_errors_are_printed_and_reported() {
    let outcome = Sandbox::with(&[("m.erl", "f() -> [1,].\n")]).ecc(&["forms", "--json", "m.erl"]);
    assert_eq!(
        outcome.stdout.lines().nth(1),
        Some(r#"["error",[[1,11],"erl_parse",["syntax error before: ","']'"]]]"#)
    );
    let report = outcome.failed();
    assert!(
        report.starts_with("m.erl:1:11: syntax error before: ']'\n") && report.contains("trailing `,`"),
        "{report}"
    );
}

#[test]
fn consult_equals_file_consult_on_every_app_file_of_otp() {
    let files: Vec<_> = fs::read_dir(otp_lib())
        .unwrap()
        .flat_map(|application| fs::read_dir(application.unwrap().path().join("ebin")).into_iter().flatten())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "app" || extension == "appup"))
        .collect();
    assert!(files.len() > 20);
    let sandbox = Sandbox::new();
    let entry = |file| term::Term::tuple([term::Term::string(file), term::Term::list(consult::file(file).unwrap())]);
    sandbox.write("ours", consult::print(&files.iter().map(|file| entry(file.to_str().unwrap())).collect::<Vec<_>>()));
    let differing =
        r#"{ok, All} = file:consult("ours"), [File || {File, Terms} <- All, file:consult(File) =/= {ok, Terms}]"#;
    assert_eq!(sandbox.eval(differing), "[]");
}

#[test]
fn file_consult_reads_what_serde_writes() {
    let value = (std::collections::BTreeMap::from([("π", Some(1.5)), ("b", None)]), Ok::<_, ()>(u64::MAX));
    let sandbox = Sandbox::with(&[("config", &consult::to_string(&value).unwrap())]);
    let expected = r#"{ok,[{#{"b" => undefined,[960] => 1.5},{ok,18446744073709551615}}]}"#;
    assert_eq!(sandbox.eval(r#"file:consult("config")"#), expected);
}

#[test]
fn consult_reads_standard_input_as_windows_saves_it() {
    let sandbox = Sandbox::with(&[("config", "\u{feff}% Comment\r\n{name,\u{a0}\"Åsa\"}.")]);
    let consult = |arguments: &[&str]| {
        run(sandbox.command(&*ECC).args(arguments).stdin(File::open(sandbox.path("config")).unwrap())).ok()
    };
    assert_eq!(consult(&["consult", "-"]), "{name,\"Åsa\"}.\n");
    assert_eq!(consult(&["consult", "--json", "-"]), "[\"name\",\"Åsa\"]\n");
}
