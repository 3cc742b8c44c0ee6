//! Printed forms look as expected, and parse back to themselves.

use diagnostic::Location;
use erl_parse::ast::Form;
use erl_scan::{Scanner, Tokens};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use term::Term;

fn parse(text: &str) -> Vec<Form> {
    let (mut scanner, mut tokens, mut forms) = (Scanner::new(text), Tokens::default(), Vec::new());
    while scanner.form(&mut tokens).unwrap() {
        forms.push(erl_parse::parse_form(&tokens).unwrap_or_else(|problem| panic!("{problem} in {text}")));
        tokens.clear();
    }
    forms
}

fn shapes(forms: &[Form]) -> Vec<Term> {
    forms.iter().map(|form| form.to_term_with(|_| Location::NONE)).collect()
}

#[test]
fn a_module_in_the_printed_style_stays_as_it_is() {
    let source = r#"-module(m).
-export([f/1]).
-export_type([t/0]).
-record(r, {a = 1 :: integer(), b}).
-record #n{a}.
-opaque t() :: [a, ...] | #{a := <<_:8, _:_*8>>}.
-doc(#{equiv => f(1), since => "2"}).
-spec f(A) -> ok
           when A :: fun((...) -> 1..9).
f(#r{a = A}) when A > 0, A < 9; A =:= x ->
    Result =
        case [X || X <:- A && _ <- A] of
            [] ->
                fun(<<-1:8/signed>>) ->
                       $\n
                end
        end,
    try
        application:set_env(some_application, some_parameter, Result,
                            [{persistent, true}])
    catch
        throw:Reason ->
            (catch Reason) + 1
    end.
"#;
    assert_eq!(erl_pp::forms(&parse(source)), source);
}

#[test]
fn deep_nesting_prints_in_linear_space() {
    let forms = parse(&format!("f() -> {}1{}.", "begin {a, ".repeat(20_000), "} end".repeat(20_000)));
    let text = erl_pp::forms(&forms);
    assert!(text.len() < 20_000 * 400);
    assert!(shapes(&parse(&text)) == shapes(&forms));
}

/// Texts made from `templates`, in which each `@` is another such text or a leaf, in parentheses.
fn nested(leaves: &'static [&'static str], templates: &'static [&'static str]) -> impl Strategy<Value = String> {
    select(leaves).prop_map(String::from).prop_recursive(4, 24, 3, move |inner| {
        (select(templates), prop::array::uniform3(inner)).prop_map(|(template, parts)| {
            parts.iter().fold(template.to_owned(), |text, part| text.replacen('@', &format!("({part})"), 1))
        })
    })
}

#[rustfmt::skip]
fn expression() -> impl Strategy<Value = String> {
    nested(
        &["X", "'end'", "1", "1.0e10", "$ ", "\"π\\\"\"", "[]", "#r.f", "fun f/1", "fun M:f/A", "99999999999999999999", "~\"a\""],
        &[
            "@ = @", "@ ! @", "@ orelse @", "@ andalso @", "@ < @", "@ ++ @", "@ - @", "@ div @", "-@", "not @", "catch @",
            "@(@)", "@:@(@)", "{@, @}", "[@, @ | @]", "<<@:@/binary-unit:8, -@>>", "#{@ => @}", "@#{@ := @}", "@#r.f",
            "@#m:r.f", "@#_{f = @}", "@#r{_ = @}", "[@, @ || @]", "<<@ || <<@>> <:= @>>", "#{a => @ || K := V <- @ && _ <- @}",
            "if @; @ -> @ end", "case @ of @ when @ -> a end", "receive after @ -> @ end", "fun F({@}) -> @ end",
            "try @ catch C:{@}:S -> a after @ end", "maybe @ ?= @ else @ -> a end", "begin @, @ end",
        ],
    )
}

#[rustfmt::skip]
fn ty() -> impl Strategy<Value = String> {
    nested(
        &["T", "a", "1", "$a", "[]", "fun()", "map()", "tuple()", "{}", "<<>>", "list()", "#r{}"],
        &[
            "@ | @", "@..@", "@ - @", "@ * @", "-@", "N :: @", "[@]", "[@, ...]", "{@, @}", "#{@ => @}", "#m:r{f :: @}",
            "<<_:@, _:_*@>>", "fun((@) -> @)", "m:t(@)", "t(@, @)",
        ],
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..ProptestConfig::default() })]

    #[test]
    fn forms_survive_printing_and_the_abstract_format(expr in expression(), ty in ty()) {
        let forms = parse(&format!("f() -> {expr}. -record(r, {{f = {expr} :: {ty}}}). -spec f({ty}) -> {ty} when T :: {ty}."));
        prop_assert_eq!(shapes(&parse(&erl_pp::forms(&forms))), shapes(&forms));
        for form in forms {
            let mut moved = form.clone();
            moved.map_locations(|_| Location::NONE);
            prop_assert_eq!(moved.to_term(), form.to_term_with(|_| Location::NONE));
            prop_assert_eq!(Form::from_term(&form.to_term()), Ok(form));
        }
    }
}
