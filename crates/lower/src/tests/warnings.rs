//! The simplifier's warnings. Each is erlc's, and so is each silence.

use insta::assert_snapshot;

use super::warnings;

#[test]
fn a_known_subject_rules_clauses_out() {
    assert_snapshot!(warnings("f(X) -> case {X} of [] -> 1; {_} -> 2; _ -> 3 end."), @r"
    m.erl:1:21: Warning: this clause cannot match because of different types/sizes
    m.erl:1:40: Warning: this clause cannot match because a previous clause at line 1 always matches
    ");
}

#[test]
fn a_constant_subject_does_so_quietly_unless_none_is_left() {
    assert_snapshot!(warnings("f() -> case a of b -> 1; _ -> 2 end."), @"");
    assert_snapshot!(warnings("f() -> case a of b -> 1 end."), @"m.erl:1:8: Warning: no clause will ever match");
}

#[test]
fn a_guard_counts_as_false_only_if_all_of_it_is_known() {
    assert_snapshot!(warnings("f(_) when 1 > 2 -> a; f(X) when X, false -> b."), @"m.erl:1:1: Warning: this clause cannot match because its guard evaluates to 'false'");
}

#[test]
fn a_repeated_pattern_is_noticed_unless_a_variable_stands_between() {
    assert_snapshot!(warnings("f({a, _}) -> 1; f({a, _}) -> 2."), @"m.erl:1:17: Warning: this clause cannot match because a previous clause at line 1 matches the same pattern as this clause");
    assert_snapshot!(warnings("f(a) -> 1; f(X) when X -> 2; f(a) -> 3."), @"");
}

#[test]
fn only_a_test_is_known_to_be_boolean() {
    assert_snapshot!(warnings("f(X) -> case X > 0 of true -> a; false -> b; _ -> c end."), @"m.erl:1:46: Warning: this clause cannot match because a previous clause always matches");
    assert_snapshot!(warnings("f(X) -> case X > 0 andalso X < 9 of true -> a; false -> b; _ -> c end."), @"");
}

#[test]
fn a_failure_is_noticed_through_variables() {
    assert_snapshot!(warnings("f() -> N = 0, 1 div N."), @"m.erl:1:17: Warning: evaluation of operator 'div'/2 will fail with a 'badarith' exception");
}

#[test]
fn nothing_is_said_of_code_that_is_thrown_away() {
    assert_snapshot!(warnings("f() -> X = exit(a), X + (1 div 0)."), @"");
}

#[test]
fn nothing_rests_on_an_inlined_function() {
    assert_snapshot!(warnings("-compile({inline, [g/1]}).\nf() -> case g(1) of a -> ok; _ -> 1 / 0 end.\ng(1) -> a."), @"");
}

#[test]
fn an_unneeded_value_takes_its_parts_with_it() {
    assert_snapshot!(warnings("f(A) -> X = A + 1, {X}, ok."), @r"
    m.erl:1:15: Warning: the result of evaluating operator '+'/2 is ignored (suppress the warning by assigning the expression to the _ variable)
    m.erl:1:20: Warning: a term is constructed, but never used
    ");
}

#[test]
fn an_underscore_silences() {
    assert_snapshot!(warnings("f(A) -> _ = A + 1, _B = {A}, _ = 1 div 0, ok."), @"");
}

#[test]
fn a_segment_that_cannot_match_is_noticed() {
    assert_snapshot!(warnings("f(<<256>>) -> a; f(_) -> b."), @"m.erl:1:5: Warning: this clause cannot match because the value 256 will not fit in an 'unsigned' binary segment of size 8");
}

#[test]
fn what_is_wrong_as_written_is_noticed_even_in_dead_code() {
    assert_snapshot!(warnings("f() -> X = exit(a), {X, #{k => 1, k => 2}, <<a>>}."), @r"
    m.erl:1:27: Warning: key 'k' will be overridden in expression
    m.erl:1:44: Warning: binary construction will fail because of a type mismatch
    ");
}

#[test]
fn each_kind_can_be_turned_off() {
    assert_snapshot!(warnings("-compile(nowarn_failed).\nf() -> {1}, 1 div 0."), @"m.erl:2:8: Warning: a term is constructed, but never used");
}

#[test]
fn a_repeated_variable_has_what_is_known_of_its_first_occurrence() {
    assert_snapshot!(warnings("f(X) -> case {X, 0} of {V, V} -> 1 div V; _ -> no end."), @"");
    assert_snapshot!(warnings("f(X) -> case {0, X} of {V, V} -> 1 div V; _ -> no end."), @"m.erl:1:36: Warning: evaluation of operator 'div'/2 will fail with a 'badarith' exception");
}

#[test]
fn nothing_is_said_where_erlc_knows_less_or_has_dropped_the_code() {
    for function in [
        "f(X) -> case {[X|X], <<1>>} of {V, V} -> V#r{b = 1}; _ -> no end.",
        "f(X) when is_record(a + 1, r) -> X; f(_) -> no.",
        "f(X) when (#r{a = 2})#r.a andalso X -> X; f(_) -> no.",
        "f(X) -> (fun(V) -> [_|_] = V end)((fun(_) -> {X} end)(X)).",
        "f(L) -> [X || {X, X} <- L, 1].",
        "f(X) -> case X of V = V -> V; _ -> (#r{})#{a => X} end.",
        "f(X, Y) -> case {X, Y} of Y when Y#r.a + (X or Y) -> X end.",
        "f(X, Y) -> case {X, Y} of {a, 1} = V -> case V of {_, 1} -> 1; [] -> 2 end end.",
    ] {
        assert_eq!(warnings(&format!("-record(r, {{a, b}}).\n{function}")), "", "{function}");
    }
}
