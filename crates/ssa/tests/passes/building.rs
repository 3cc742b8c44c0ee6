//! From the core tree to blocks: patterns, guards and inlining.

use insta::assert_snapshot;

use crate::{changed_by, spared_by, ssa};

#[test]
fn clauses_share_one_dispatch() {
    let source = "f({ok,X}) -> X; f({error,_}) -> bad; f([]) -> empty.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        is_tuple(v0) -> block1, block5
    block1:
        SwitchSize(v0, 2) -> block2, block7
    block2:
        v1 = Element 0(v0)
        Switch(v1, ok, error) -> block3, block4, block7
    block3:
        v2 = Element 1(v0)
        Return(v2)
    block4:
        Return(bad)
    block5:
        '=:='(v0, []) -> block6, block7
    block6:
        Return(empty)
    block7:
        FunctionClause(v0)
    ");
}

#[test]
fn a_guard_becomes_branches() {
    let source = "f(X) when is_atom(X) orelse X > 0 -> yes; f(_) -> no.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        is_atom(v0) -> block2, block1
    block1:
        '>'(v0 :: not true | false | atom, 0) -> block2, block3
    block2:
        Return(yes)
    block3:
        Return(no)
    ");
}

#[test]
fn fixed_segments_are_read_at_once() {
    let source = "f(<<1,Size:16,_:8,Rest/binary>>) -> {Size, Rest}.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        v1 = StartMatch(v0) -> block1, block3
    block1:
        _, v2 = Match [1:8, integer:16, _:8, rest in units of 8](v1) -> block2, block3
    block2:
        v3 = Rest(v1)
        v4 = Tuple(v2, v3)
        Return(v4)
    block3:
        FunctionClause(v0)
    ");
}

#[test]
fn a_byte_is_looked_at_before_more_is_read() {
    let source = "f(<<$%,Code,_/bits>>) -> Code; f(<<Byte,_/bits>>) -> Byte.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        v1 = StartMatch(v0) -> block1, block6
    block1:
        _, v2 = Match [integer:8](v1) -> block2, block6
    block2:
        '=:='(v2, 37) -> block3, block5
    block3:
        _, v3 = Match [integer:8](v1) -> block4, block5
    block4:
        Return(v3)
    block5:
        Return(v2)
    block6:
        FunctionClause(v0)
    ");
}

#[test]
fn is_integer_with_bounds_becomes_a_range_test() {
    let source = "f(X) when is_integer(X, 0, 9) -> X + 1.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        is_integer(v0) -> block1, block4
    block1:
        '=<'(0, v0 :: integer) -> block2, block4
    block2:
        '=<'(v0 :: 0.., 9) -> block3, block4
    block3:
        v1 = '+'(v0 :: 0..9, 1)
        Return(v1)
    block4:
        FunctionClause(v0)
    ");
}

#[test]
fn a_handler_has_a_block_of_its_own() {
    let source = "f(X) -> try m:g(X) catch throw:Ball -> Ball end.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        Try() -> block1, block3
    block1:
        v1 = Call m:g(v0)
        Jump() -> block2
    block2:
        TryEnd()
        Return(v1)
    block3:
        _, v2, v3, v4 = Caught()
        '=:='(v2, throw) -> block4, block5
    block4:
        Return(v3)
    block5:
        Fail Rethrow(v3, v4)
    ");
}

#[test]
fn a_function_is_inlined_on_request() {
    let source = "-compile({inline, [twice/1]}).
        f(X) -> twice(X) + 1.
        twice(N) -> N * 2.";
    assert_snapshot!(changed_by("inlining", source), @r"
    function f/1
    block0(v0):
        v1 = '*'(v0, 2)
        v2 = '+'(v1 :: integer | float, 1)
        Return(v2)
    ");
}

#[test]
fn a_fun_that_is_applied_on_the_spot_is_inlined() {
    let source = "f(X) -> fun(Y) -> X + Y end(1), m:g().";
    assert_snapshot!(changed_by("inlining", source), @r"
    function f/1
    block0(v0):
        '+'(v0, 1)
        TailCall m:g()
    ");
}

#[test]
fn no_function_is_inlined_unasked() {
    let source = "f(X) -> twice(X) + 1.
        twice(N) -> N * 2.";
    assert_snapshot!(spared_by("inlining", source), @r"
    function f/1
    block0(v0):
        v1 = Call twice(v0)
        v2 = '+'(v1 :: integer | float, 1)
        Return(v2)

    function twice/1
    block0(v0):
        v1 = '*'(v0, 2)
        Return(v1)
    ");
}

#[test]
fn a_lookup_that_is_matched_at_once_builds_no_tuple() {
    let source = "f(Key, Map) -> case maps:find(Key, Map) of {ok, Value} -> Value; error -> none end.";
    assert_snapshot!(changed_by("nested_cases", source), @r"
    function f/2
    block0(v0, v1):
        is_map(v1) -> block1, block4
    block1:
        _, v2 = MapElements(v1, v0) -> block2, block3
    block2:
        Return(v2)
    block3:
        Return(none)
    block4:
        Call maps:find(v0, v1)
        Fail Tagged('badmap')(v1)
    ");
}

#[test]
fn a_clause_that_two_branches_may_reach_is_not_copied() {
    let source = "f(X) -> case (case X of 0 -> a; _ -> b end) of a when X > node() -> m:g(); _ -> m:h() end.";
    assert_snapshot!(spared_by("nested_cases", source), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        Jump(a) -> block3
    block2:
        Jump(b) -> block3
    block3(v1):
        '=:='(v1, a) -> block4, block6
    block4:
        v2 = node()
        '>'(v0, v2 :: true | false | atom) -> block5, block6
    block5:
        TailCall m:g()
    block6:
        TailCall m:h()
    ");
}
