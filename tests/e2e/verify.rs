//! `ecc verify`.

use crate::support::Sandbox;

#[test]
fn code_that_both_compilers_agree_on_passes() {
    let sandbox = Sandbox::with_project("");
    sandbox.write("a_bad.erl", "-module(a_bad). f(X) -> Y.");
    sandbox.write(
        "t.erl",
        "-module(t). -include_lib(\"eunit/include/eunit.hrl\"). z_test() -> ok. a_test() -> X = 1. b_test() -> ok.",
    );
    let files = ["a_bad.erl", "t.erl", "src/shop_book.erl", "src/shop_item.erl", "src/shop_label.erl"];
    let output = sandbox.ecc(&[&["verify", "-I", "include"], &files[..]].concat()).ok();
    assert!(output.starts_with("0 differences in 5 files, of which both compilers reject 1\nerlc took "), "{output}");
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
