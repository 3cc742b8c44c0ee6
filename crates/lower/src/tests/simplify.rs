//! Folding, and the choice of instructions.

use insta::assert_snapshot;

use super::lowered;

#[test]
fn constants_flow_through_variables_and_patterns() {
    assert_snapshot!(lowered("f() -> {A, B} = {2, 3}, [A * B, -A]."), @r"
    function f/0
      <> ->
        case <V2 = {2,3}>
          <tuple2{0: V0, 1: V1}> ->
            {2,3}
        end else Badmatch
        [6,-2]
    end
    ");
}

#[test]
fn without_folding_constants_stay_as_written() {
    assert_snapshot!(lowered("-compile({without, folding}).\nf() -> A = 2, [A * 3]."), @r"
    function f/0
      <> ->
        V0 = 2
        List('*'(V0, 3), [])
    end
    ");
}

#[test]
fn what_fails_is_left_to_run_time() {
    assert_snapshot!(lowered("f() -> 1 div 0."), @r"
    function f/0
      <> ->
        'div'(1, 0)
    end
    ");
}

#[test]
fn what_differs_between_vms_is_left_to_run_time() {
    assert_snapshot!(lowered("f() -> {float(1 bsl 70), float((1 bsl 70) + 1), math:sqrt(4), math:sin(1)}."), @r"
    function f/0
      <> ->
        Tuple(1.1805916207174113e21, float(1180591620717411303425), 2.0, math:sin(1))
    end
    ");
}

#[test]
fn a_huge_result_is_left_to_run_time() {
    assert_snapshot!(lowered("f() -> 1 bsl 100000."), @r"
    function f/0
      <> ->
        'bsl'(1, 100000)
    end
    ");
}

#[test]
fn clauses_that_cannot_be_chosen_go() {
    assert_snapshot!(lowered("f(X) -> case {a, X} of {b, _} -> 1; {a, 1} -> 2; _ -> 3; {a, 2} -> 4 end."), @r"
    function f/1
      <V0> ->
        case <Tuple(a, V0)>
          <{a,1}> ->
            2
          <_> ->
            3
        end else CaseClause
    end
    ");
}

#[test]
fn clauses_over_an_unknown_value_stay() {
    assert_snapshot!(lowered("f(X) -> case X of a -> 1; _ when X > 1 -> 2 end."), @r"
    function f/1
      <V0> ->
        case <V0>
          <a> ->
            1
          <_> when '>'(V0, 1) ->
            2
        end else CaseClause
    end
    ");
}

#[test]
fn a_sole_clause_binds_what_it_exported() {
    assert_snapshot!(lowered("f(X) -> case 1 of 1 -> Y = X; 2 -> Y = 0 end, {Y}."), @r"
    function f/1
      <V0> ->
        case <1>
          <1> ->
            V5 = V1 = V0
            V3 = V1
            V5
        end else CaseClause
        Tuple(V3)
    end
    ");
}

#[test]
fn adjacent_constant_segments_are_one() {
    assert_snapshot!(lowered("f(X) -> N = 4, <<1:N, 2:N, X, \"ab\", 3>>."), @r"
    function f/1
      <V0> ->
        V1 = 4
        Binary<AllBits-Big-unit:1, Integer-Big-unit:1, AllBits-Big-unit:1>(<<18>>, [], V0, 8, <<97,98,3>>, [])
    end
    ");
}

#[test]
fn a_constant_size_is_fixed() {
    assert_snapshot!(lowered("f(B) -> N = 2, <<X:N/binary>> = B, X."), @r"
    function f/1
      <V0> ->
        V1 = 2
        case <V3 = V0>
          <<<V2:16/Bits-Big-unit:1>>> ->
            V3
        end else Badmatch
        V2
    end
    ");
}

#[test]
fn a_comprehension_for_its_effects_builds_no_list() {
    assert_snapshot!(lowered("f(L) -> [f(X) || X <- L], ok."), @r"
    function f/1
      <V0> ->
        '-f/1-lc$^0/1-0-'(V0)
        ok
    end
    function '-f/1-lc$^0/1-0-'/1
      <cons(V2, V1)> ->
        f(V2)
        '-f/1-lc$^0/1-0-'(V1)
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
fn a_record_test_in_a_guard_moves_into_the_pattern() {
    assert_snapshot!(lowered("-record(r, {a}).\nf(R) when is_record(R, r) -> R."), @r"
    function f/1
      <both(V0, tuple2{0: r})> ->
        V0
    end
    ");
}

#[test]
fn a_record_test_that_need_not_hold_stays() {
    assert_snapshot!(lowered("-record(r, {a}).\nf(R) when is_record(R, r); R == 1 -> R."), @r"
    function f/1
      <V0> when Test(Tagged('r', 2))(V0) when '=='(V0, 1) ->
        V0
    end
    ");
}

#[test]
fn calls_become_what_they_come_down_to() {
    assert_snapshot!(lowered("f(X, M) -> {\"ab\" ++ X, maps:get(X, M), apply(m, g, [X]), is_function(X, 1)}."), @r"
    function f/2
      <V0, V1> ->
        Tuple(List(97, 98, V0), map_get(V0, V1), m:g(V0), Test(Function(1))(V0))
    end
    ");
}

#[test]
fn a_fun_that_is_called_at_once_is_never_made() {
    assert_snapshot!(lowered("f() -> F = fun(X) -> X + 1 end, F(2)."), @r"
    function f/0
      <> ->
        ok
        '-f/0-fun-0-'(2)
    end
    function '-f/0-fun-0-'/1
      <V0> ->
        3
    end
    ");
}
