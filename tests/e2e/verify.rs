//! `ecc verify`.

use crate::support::Sandbox;

#[test]
fn a_file_that_both_compilers_reject_was_not_compared() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("a_bad.erl", "-module(a_bad). f(X) -> Y.");
    sandbox.write(
        "t.erl",
        "-module(t). -include_lib(\"eunit/include/eunit.hrl\"). z_test() -> ok. a_test() -> X = 1. b_test() -> ok.",
    );
    let files = ["a_bad.erl", "t.erl", "src/shop_book.erl", "src/shop_item.erl", "src/shop_label.erl"];
    let verify = |files: &[&str]| sandbox.ecc(&[&["verify", "-I", "include"], files].concat());
    let output = verify(&files[1..]).ok();
    assert!(
        output.starts_with("0 differences in 4 files\nerlc took ") && output.ends_with("4 of 4 modules compared\n"),
        "{output}"
    );
    let result = verify(&files[..2]);
    let expected = "a_bad.erl: not compared, as both compilers reject it\n  a_bad.erl:1:25: variable 'Y' is unbound\n\
                    0 differences in 2 files, of which both compilers reject 1\n";
    assert!(result.status == 1 && result.stdout.starts_with(expected), "{}", result.stdout);
    assert!(!sandbox.path("t.beam").exists());
}

#[test]
fn each_kind_of_difference_is_reported() {
    let sandbox = Sandbox::with(&[
        (
            "m.erl",
            "-module(m).\n-release(?OTP_RELEASE).\n-if(?OTP_RELEASE < 29).\n-export([f/0]).\n-endif.\nf() -> ok.\n",
        ),
        ("marked.erl", "\u{feff}-module(marked)."),
    ]);
    let result = sandbox.ecc(&["verify", "--target", "otp28", "m.erl", "marked.erl"]);
    assert_eq!(result.status, 1);
    for expected in [
        "only erlc says: m.erl:6:1: Warning: function f/0 is unused\n",
        "m.erl: the exports differ\n  erlc: {module_info,0}\n  ecc:  {f,0}\n",
        "m.erl: the attributes differ\n  erlc: {release,[29]}\n  ecc:  {release,[28]}\n",
        "m.erl: the abstract code differs\n  erlc: {attribute,{2,2},release,29}\n  ecc:  {attribute,{2,2},release,28}\n",
        "marked.erl: only ecc compiles it\n",
    ] {
        assert!(result.stdout.contains(expected), "no {expected} in\n{}", result.stdout);
    }
}
