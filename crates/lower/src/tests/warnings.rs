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
