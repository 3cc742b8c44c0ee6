//! What can be told without a VM. `tests/e2e/dialyzer.rs` runs the code, and dialyzer on it.

use term::{Release, Term, external};

use crate::node::parts;

/// The definition of the module's one function, or the error.
fn function(source: &str) -> Result<Term, String> {
    let forms = ["-module(m).", source].map(|text| erl_parse::parse_form(&erl_scan::string(text).unwrap()).unwrap());
    let (_, module) = crate::module(&forms, Release::default(), &[]).map_err(|error| error.to_string())?;
    Ok(parts(&module).1[3].elements().next().unwrap().clone())
}

#[test]
fn a_case_returns_only_the_variables_that_are_read_after_it() {
    let text = function("f(X) -> case X of {A, B} -> ok; [A | B] -> ok end, B.").unwrap().to_string();
    assert_eq!(text.matches("{c_var,[],'B'}").count(), 3, "{text}");
    assert!(!text.contains("{c_var,[],'A'}"), "{text}");
}

#[test]
fn what_the_linter_would_reject_is_an_error() {
    assert_eq!(function("f() -> X."), Err("ecc cannot write the code at 1:8 as Core Erlang".into()));
}

#[test]
fn deep_nesting_gives_code_of_linear_size() {
    let shapes = [
        ("{", "X", "}"),
        ("[g(), ", "X", "]"),
        ("g(), {ok, _} = begin ", "X", " end"),
        ("X andalso ", "X", ""),
        ("case X of a -> ", "Y = 1", "; b -> Y = 2 end, Y"),
        ("try g() after ", "X", " end"),
        ("[", "X", " || X <- X, g(X)]"),
        ("fun(<<N, X:N>>) -> ", "X", " end"),
    ];
    for (before, middle, after) in shapes {
        let size = |depth| {
            let source = format!("f(X) -> {}{middle}{}.", before.repeat(depth), after.repeat(depth));
            external::encode(&function(&source).unwrap()).len()
        };
        assert!(size(10_000) < 12 * size(1_000), "{before}");
    }
}
