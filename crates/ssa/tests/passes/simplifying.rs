//! The walk that infers types and simplifies with them.

use insta::assert_snapshot;

use crate::{changed_by, spared_by, ssa};

#[test]
fn what_becomes_constant_is_folded() {
    let source = "f(X) when X =:= 2 -> X * 3 > 5 andalso atom_to_list(element(X, {a, b})).";
    assert_snapshot!(changed_by("folding", source), @r#"
    function f/1
    block0(v0):
        '=:='(v0, 2) -> block1, block2
    block1:
        Return("b")
    block2:
        FunctionClause(v0)
    "#);
}

#[test]
fn an_operation_that_would_fail_is_left() {
    let source = "f(X) when X =:= 0 -> 1 div X.";
    assert_snapshot!(spared_by("folding", source), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        v1 = 'div'(1, v0 :: 0..0)
        Return(v1)
    block2:
        FunctionClause(v0)
    ");
}

#[test]
fn a_test_that_the_types_decide_goes() {
    let source = "f(X) -> Low = X band 255, if Low < 256 -> byte; true -> wide end.";
    assert_snapshot!(changed_by("types", source), @r"
    function f/1
    block0(v0):
        'band'(v0, 255)
        Return(byte)
    ");
}

#[test]
fn a_test_that_could_go_either_way_stays() {
    let source = "f(X) -> Low = X band 255, if Low < 255 -> below; true -> top end.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        v1 = 'band'(v0, 255)
        '<'(v1 :: 0..255, 255) -> block1, block2
    block1:
        Return(below)
    block2:
        Return(top)
    ");
}

#[test]
fn an_edge_skips_the_tests_whose_outcome_it_knows() {
    let source = "f(X, Y) -> if is_atom(X), Y > 0 -> a; is_atom(X) -> b; true -> c end.";
    assert_snapshot!(changed_by("threading", source), @r"
    function f/2
    block0(v0, v1):
        is_atom(v0) -> block1, block4
    block1:
        '>'(v1, 0) -> block2, block3
    block2:
        Return(a)
    block3:
        Return(b)
    block4:
        Return(c)
    ");
}

#[test]
fn a_matched_term_is_not_built_again() {
    let source = "f({ok,Value}) -> {ok, Value}.";
    assert_snapshot!(changed_by("reuse", source), @r"
    function f/1
    block0(v0):
        Is #ok/2(v0) -> block1, block2
    block1:
        Return(v0)
    block2:
        FunctionClause(v0)
    ");
}

#[test]
fn a_matched_term_is_kept_even_if_its_parts_are_known() {
    let source = "f({ok,V}) when V =:= 1 -> m:g(), {ok, V}.";
    assert_snapshot!(changed_by("reuse", source), @r"
    function f/1
    block0(v0):
        Is #ok/2(v0) -> block1, block3
    block1:
        v1 = Element 1(v0)
        '=:='(v1, 1) -> block2, block3
    block2:
        Call m:g()
        Return(v0)
    block3:
        FunctionClause(v0)
    ");
}

#[test]
fn a_term_with_another_part_is_built() {
    let source = "f({ok,Value}) -> {fine, Value}.";
    assert_snapshot!(spared_by("reuse", source), @r"
    function f/1
    block0(v0):
        Is #ok/2(v0) -> block1, block2
    block1:
        v1 = Element 1(v0)
        v2 = Tuple(fine, v1)
        Return(v2)
    block2:
        FunctionClause(v0)
    ");
}

#[test]
fn arithmetic_on_floats_is_told_apart() {
    let source = "f(X, Y) -> X / 2 + Y.";
    assert_snapshot!(changed_by("floats", source), @r"
    function f/2
    block0(v0, v1):
        v2 = Float '/'(v0, 2)
        v3 = Float '+'(v2 :: float, v1)
        Return(v3)
    ");
}

#[test]
fn a_guard_keeps_the_general_arithmetic() {
    let source = "f(X) when X / 2 > 1 -> big.";
    assert_snapshot!(spared_by("floats", source), @r"
    function f/1
    block0(v0):
        v1 = '/'(v0, 2) -> block1, block3
    block1:
        '>'(v1 :: float, 1) -> block2, block3
    block2:
        Return(big)
    block3:
        FunctionClause(v0)
    ");
}

#[test]
fn comparisons_of_one_value_become_a_switch() {
    let source = "f(X) -> if X =:= a -> 1; X =:= b -> 2; true -> 3 end.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        Switch(v0, a, b) -> block1, block2, block3
    block1:
        Return(1)
    block2:
        Return(2)
    block3:
        Return(3)
    ");
}

#[test]
fn an_unused_value_goes_unless_making_it_can_fail() {
    let source = "f(X) -> _ = {X, X}, _ = hd(X), ok.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        hd(v0)
        Return(ok)
    ");
}

#[test]
fn a_term_of_values_that_a_match_has_fixed_is_a_constant() {
    assert_snapshot!(changed_by("folding", "f($_ = C) -> {[C], C}."), @r#"
    function f/1
    block0(v0):
        '=:='(v0, 95) -> block1, block2
    block1:
        Return({"_",95})
    block2:
        FunctionClause(v0)
    "#);
}

#[test]
fn segments_that_add_up_to_bytes_make_a_binary() {
    assert_snapshot!(changed_by("types", "f(A, B) -> is_binary(<<A:6, B:2>>)."), @r"
    function f/2
    block0(v0, v1):
        Binary(v0, 6, v1, 2)
        Return(true)
    ");
}

#[test]
fn a_term_that_holds_the_result_of_a_call_is_built() {
    assert!(ssa("f() -> {id(1)}. id(X) -> X.").contains("Tuple(v0)"));
}
