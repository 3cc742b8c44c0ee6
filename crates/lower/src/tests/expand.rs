//! Records and imports expanded in source.

use insta::assert_snapshot;

use super::parse;

/// The last form, once expanded.
fn expanded(source: &str) -> String {
    let (forms, options) = parse(source);
    erl_pp::form(crate::expand(&forms, &options).last().unwrap())
}

#[test]
fn records_become_tuples() {
    assert_snapshot!(expanded("-record(r, {a = 1, b}).\nf(#r{b = B}) -> {#r{b = B}, #r.b, record_info(fields, r)}."), @r"
    f({r, _, B}) ->
        {{r, 1, B}, 3, [a, b]}.
    ");
}

#[test]
fn an_access_checks_the_record() {
    assert_snapshot!(expanded("-record(r, {a}).\nf(R) when R#r.a > 0 -> R#r.a."), @r"
    f(R) when erlang:element(2, erlang:is_record(R, r, 2) andalso R) > 0 ->
        erlang:element(2,
                       case R of
                           Rec@1 when erlang:is_record(Rec@1, r, 2) ->
                               Rec@1;
                           Rec@1 ->
                               erlang:error({badrecord, Rec@1})
                       end).
    ");
}

#[test]
fn calls_name_their_module_unless_they_are_local() {
    assert_snapshot!(expanded("-import(lists, [sum/1]).\nf(L) -> f(abs(sum(L)))."), @r"
    f(L) ->
        f(erlang:abs(lists:sum(L))).
    ");
}

#[test]
fn a_record_test_stays_one_beside_a_function_of_its_name() {
    let source = "-record(r, {a}).\nis_record(_, _) -> own.\nf(X) -> is_record(X, r).";
    assert_snapshot!(expanded(source), @r"
    f(X) ->
        erlang:is_record(X, r, 2).
    ");
    assert!(super::translated(source).contains("Tagged"));
}
