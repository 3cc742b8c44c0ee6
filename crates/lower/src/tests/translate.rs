//! The syntax tree to the core tree.

use insta::assert_snapshot;

use super::translated;

#[test]
fn only_what_is_constant_as_written_is_a_literal() {
    assert_snapshot!(translated("f(X) -> {{a, [1, 2]}, 1 + 2, [X, 3]}."), @r"
    function f/1
      <V0> ->
        Tuple({a,[1,2]}, erlang:'+'(1, 2), List(V0, [3]))
    end
    ");
}

#[test]
fn a_repeated_variable_becomes_an_equality() {
    assert_snapshot!(translated("f(X, X) -> X."), @r"
    function f/2
      <V0, V1> if V1 =:= V0 ->
        V1
    end
    ");
}

#[test]
fn branches_export_what_all_of_them_bind() {
    assert_snapshot!(translated("f(A) -> case A of 1 -> X = a; _ -> X = b end, X."), @r"
    function f/1
      <V0> ->
        case <V0> exporting [V3]
          <1> exporting [V1] ->
            V1 = a
          <_> exporting [V2] ->
            V2 = b
        end else CaseClause
        V3
    end
    ");
}

#[test]
fn records_are_tuples() {
    assert_snapshot!(translated("-record(r, {a = 1, b}).\nf(#r{b = B} = R) -> {#r{b = B}, R#r.a, R#r{a = 2}}."), @r"
    function f/1
      <both(tuple3{0: r, 2: V0}, V1)> ->
        Tuple(Tuple(r, 1, V0), Element(1)(Require(Tagged('r', 3), BadRecord)(V1)), UpdateTuple(3)(1, 2, Require(Tagged('r', 3), BadRecord)(V1)))
    end
    ");
}

#[test]
fn lax_records_are_read_unchecked() {
    assert_snapshot!(translated("-compile(no_strict_record_tests).\n-record(r, {a}).\nf(R) -> R#r.a."), @r"
    function f/1
      <V0> ->
        erlang:element(2, V0)
    end
    ");
}

#[test]
fn a_fun_is_a_function_that_captures() {
    assert_snapshot!(translated("f(N) -> fun(X) -> X + N end."), @r"
    function f/1
      <V0> ->
        fun '-f/1-fun-0-'/1()
    end
    function '-f/1-fun-0-'/1 capturing [V0]
      <V1> ->
        erlang:'+'(V1, V0)
    end
    ");
}

#[test]
fn a_generator_is_a_loop() {
    assert_snapshot!(translated("f(L) -> [X || {X} <- L, X > 0]."), @r"
    function f/1
      <V0> ->
        '-f/1-lc$^0/1-0-'(V0)
    end
    function '-f/1-lc$^0/1-0-'/1
      <cons(tuple1{0: V2}, V1)> ->
        case <>
          <> when erlang:'>'(V2, 0) ->
            List(V2, '-f/1-lc$^0/1-0-'(V1))
          <> ->
            '-f/1-lc$^0/1-0-'(V1)
        end else IfClause
      <cons(_, V1)> ->
        '-f/1-lc$^0/1-0-'(V1)
      <[]> ->
        []
      <V3> ->
        Fail(Tagged('bad_generator'))(V3)
    end
    ");
}

#[test]
fn a_filter_that_is_no_guard_must_be_a_boolean() {
    assert_snapshot!(translated("f(X) -> [X || f(X)]."), @r"
    function f/1
      <V0> ->
        case <f(V0)>
          <true> ->
            List(V0, [])
          <false> ->
            []
        end else Tagged('bad_filter')
    end
    ");
}

#[test]
fn a_tuple_may_stand_for_a_module() {
    assert_snapshot!(translated("-compile(tuple_calls).\nf(M) -> M:g(1)."), @r"
    function f/1
      <V0> ->
        case <>
          <> when '>'(tuple_size(V0), 0) ->
            erlang:apply(element(1, V0), g, List(1, V0, []))
          <> ->
            Call(Dynamic)(V0, g, 1)
        end else IfClause
    end
    ");
}

#[test]
fn a_list_function_is_a_loop_on_request() {
    assert_snapshot!(translated("-compile(inline_list_funcs).\nf(L) -> lists:map(fun(X) -> X end, L)."), @r"
    function f/1
      <V0> ->
        '-f/1-lists^map/1-0-'(V0)
    end
    function '-f/1-fun-0-'/1
      <V1> ->
        V1
    end
    function '-f/1-lists^map/1-0-'/1
      <cons(V3, V4)> ->
        List('-f/1-fun-0-'(V3), '-f/1-lists^map/1-0-'(V4))
      <[]> ->
        []
    end
    ");
}
