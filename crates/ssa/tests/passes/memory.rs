//! Building less: sinking, updates in place, match contexts and unread results.

use insta::assert_snapshot;

use crate::{changed_by, notes, spared_by, ssa};

#[test]
fn a_term_is_built_on_the_path_that_needs_it() {
    let source = "f(X) -> Pair = {X, X}, case X of 0 -> Pair; _ -> none end.";
    assert_snapshot!(changed_by("sinking", source), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        v1 = Tuple(v0, v0)
        Return(v1)
    block2:
        Return(none)
    ");
}

#[test]
fn a_term_that_every_path_needs_stays() {
    let source = "f(X) -> Pair = {X, X}, case X of 0 -> Pair; _ -> [Pair] end.";
    assert_snapshot!(spared_by("sinking", source), @r"
    function f/1
    block0(v0):
        v1 = Tuple(v0, v0)
        '=:='(v0, 0) -> block1, block2
    block1:
        Return(v1)
    block2:
        v2 = Cons(v1, [])
        Return(v2)
    ");
}

#[test]
fn a_record_that_nothing_else_has_is_updated_in_place() {
    let source = "-record(r, {a, b}).
        f(X) -> g(#r{a = X}).
        g(R) -> R#r{b = 1}.";
    assert_snapshot!(changed_by("in_place", source), @r"
    function f/1
    block0(v0):
        v1 = Tuple(r, v0, undefined)
        TailCall g(v1)

    function g/1
    block0(v0):
        v1 = UpdateTuple in place(v0 :: #r/3, 2, 1)
        Return(v1)
    ");
}

#[test]
fn a_record_that_is_read_again_is_copied() {
    let source = "-record(r, {a, b}).
        f(X) -> R = #r{a = X}, {g(R), R}.
        g(R) -> R#r{b = 1}.";
    assert_snapshot!(spared_by("in_place", source), @r"
    function f/1
    block0(v0):
        v1 = Tuple(r, v0, undefined)
        v2 = Call g(v1)
        v3 = Tuple(v2, v1)
        Return(v3)

    function g/1
    block0(v0):
        v1 = UpdateTuple(v0 :: #r/3, 2, 1)
        Return(v1)
    ");
}

#[test]
fn a_binary_that_nothing_else_has_grows_in_place() {
    let source = "f(List) -> g(List, <<>>).
        g([Byte|Rest], Acc) -> g(Rest, <<Acc/binary, Byte>>); g(_, Acc) -> Acc.";
    assert_snapshot!(changed_by("private_append", source), @r"
    function f/1
    block0(v0):
        v1 = Writable()
        TailCall g(v0, v1)

    function g/2
    block0(v0, v1):
        Is Cons(v0) -> block1, block2
    block1:
        v2 = Head(v0)
        v3 = Tail(v0)
        v4 = Binary private(v1 :: bits*8, [], v2, 8)
        TailCall g(v3, v4)
    block2:
        Return(v1)
    ");
}

#[test]
fn a_binary_from_outside_does_not() {
    let source = "f(Acc) -> <<Acc/binary, 0>>.";
    assert_snapshot!(spared_by("private_append", source), @r"
    function f/1
    block0(v0):
        v1 = Binary(v0, [], <<0>>, [])
        Return(v1)
    ");
}

#[test]
fn a_local_function_gets_the_match_context() {
    let source = "f(<<0,Rest/binary>>) -> f(Rest); f(Other) -> Other.";
    assert_snapshot!(changed_by("contexts", source), @r"
    function f/1
    block0(v0):
        v1 = StartMatch(v0) -> block1, block4
    block1:
        v2 = GetPosition(v1)
        Match [0:8, rest in units of 8](v1) -> block2, block3
    block2:
        TailCall f(v1)
    block3:
        SetPosition(v1, v2)
        Jump() -> block4
    block4:
        v3 = Materialise(v0)
        Return(v3)
    ");
}

#[test]
fn another_module_gets_a_binary() {
    let source = "f(<<0,Rest/binary>>) -> m:g(Rest).";
    assert_snapshot!(spared_by("contexts", source), @r"
    function f/1
    block0(v0):
        v1 = StartMatch(v0) -> block1, block3
    block1:
        Match [0:8, rest in units of 8](v1) -> block2, block3
    block2:
        v2 = Rest(v1)
        TailCall m:g(v2)
    block3:
        FunctionClause(v0)
    ");
}

#[test]
fn a_comprehension_whose_result_is_unread_builds_none() {
    let source = "f(List) -> List =/= [] andalso [m:g(X) || X <- List], ok.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        '=/='(v0, []) -> block1, block2
    block1:
        Call '-f/1-lc$^0/1-0-'(v0)
        Return(ok)
    block2:
        Return(ok)

    function '-f/1-lc$^0/1-0-'/1
    block0(v0):
        Is Cons(v0) -> block1, block2
    block1:
        v1 = Head(v0)
        v2 = Tail(v0)
        Call m:g(v1)
        TailCall '-f/1-lc$^0/1-0-'(v2)
    block2:
        '=:='(v0, []) -> block3, block4
    block3:
        Return([])
    block4:
        Fail Tagged('bad_generator')(v0)
    ");
}

#[test]
fn bin_opt_info_says_where_binaries_are_made() {
    let source = "f(<<0,Rest/binary>>) -> f(Rest);
        f(<<1,Rest/binary>>) -> m:g(Rest);
        f(<<2,Rest/binary>>) -> m:g({Rest}).";
    assert_snapshot!(notes("bin_opt_info", source), @r"
    1: OPTIMIZED: match context reused
    2: BINARY CREATED: binary is used in call to m:g/1 which doesn't support context reuse
    3: BINARY CREATED: binary is used in term passed to m:g/1
    ");
}
