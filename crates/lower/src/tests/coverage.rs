//! The counters of `line_coverage`.

use insta::assert_snapshot;

use super::translated;

#[test]
fn a_line_is_counted_once() {
    assert_snapshot!(translated("-compile(line_coverage).\nf(X) -> f(X), f(X),\n X."), @r"
    function f/1
      <V0> ->
        Cover(1)()
        f(V0)
        f(V0)
        Cover(3)()
        V0
    end
    ");
}

#[test]
fn each_clause_counts_its_own_line() {
    assert_snapshot!(translated("-compile(line_coverage).\nf(X) -> if X -> a;\n true -> b end."), @r"
    function f/1
      <V0> ->
        Cover(1)()
        case <>
          <> when V0 ->
            a
          <> when true ->
            Cover(2)()
            b
        end else IfClause
    end
    ");
}

#[test]
fn an_operand_on_its_own_line_is_counted() {
    assert_snapshot!(translated("-compile(line_coverage).\nf(X) -> X andalso\n f(X)."), @r"
    function f/1
      <V0> ->
        Cover(1)()
        case <V0>
          <true> ->
            Cover(2)()
            f(V0)
          <V1> when erlang:'=:='(V1, false) ->
            false
          <V2> ->
            erlang:error(Tuple(badarg, V2))
        end else CaseClause
    end
    ");
}

#[test]
fn all_clauses_count_a_line_that_goes_on_after_the_last() {
    assert_snapshot!(translated("-compile(line_coverage).\nf(X) -> if X -> a;\n true -> b end, c."), @r"
    function f/1
      <V0> ->
        Cover(1)()
        case <>
          <> when V0 ->
            V1 = a
            Cover(3)()
            V1
          <> when true ->
            Cover(2)()
            b
        end else IfClause
        c
    end
    ");
}

#[test]
fn included_functions_are_not_counted() {
    assert_snapshot!(translated("-compile(line_coverage).\n-file(\"m.erl\", 1).\n-file(\"m.hrl\", 1).\nf() -> a."), @r"
    function f/0
      <> ->
        a
    end
    ");
}
