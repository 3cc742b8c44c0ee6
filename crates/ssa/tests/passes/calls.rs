//! What crosses local calls: types, known funs, last calls and throws.

use insta::assert_snapshot;

use crate::{changed_by, spared_by, ssa};

#[test]
fn types_cross_local_calls() {
    let source = "f(X) -> g(X band 7) + 1.
        g(N) when is_integer(N) -> N.";
    assert_snapshot!(changed_by("call_types", source), @r"
    function f/1
    block0(v0):
        v1 = 'band'(v0, 7)
        v2 = Call g(v1)
        v3 = '+'(v2 :: 0..7, 1)
        Return(v3)

    function g/1
    block0(v0):
        Return(v0)
    ");
}

#[test]
fn an_exported_function_may_get_anything() {
    let source = "f(N) when is_integer(N) -> f(N band 7).";
    assert_snapshot!(spared_by("call_types", source), @r"
    function f/1
    block0(v0):
        is_integer(v0) -> block1, block2
    block1:
        v1 = 'band'(v0 :: integer, 7)
        TailCall f(v1)
    block2:
        FunctionClause(v0)
    ");
}

#[test]
fn the_result_of_a_recursion_is_inferred() {
    let source = "f([]) -> 0; f([_|Rest]) -> f(Rest) + 1.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        Is Cons(v0) -> block1, block2
    block1:
        v1 = Tail(v0)
        v2 = Call f(v1)
        v3 = '+'(v2 :: 0.., 1)
        Return(v3)
    block2:
        '=:='(v0, []) -> block3, block4
    block3:
        Return(0)
    block4:
        FunctionClause(v0)
    ");
}

#[test]
fn the_elements_of_a_returned_tuple_keep_their_types() {
    let source = "f(X) -> case g(X) of {ok, N} when is_integer(N) -> N; {error, _} -> 0 end.
        g(0) -> {error, zero}; g(X) -> {ok, X band 1}.";
    assert_snapshot!(changed_by("structures", source), @r"
    function f/1
    block0(v0):
        v1 = Call g(v0)
        v2 = Element 0(v1)
        Switch(v2, ok, error) -> block1, block2, block3
    block1:
        v3 = Element 1(v1)
        Return(v3)
    block2:
        Return(0)
    block3:
        Fail CaseClause(v1)

    function g/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        Return({error,zero})
    block2:
        v1 = 'band'(v0, 1)
        v2 = Tuple(ok, v1)
        Return(v2)
    ");
}

#[test]
fn the_elements_of_a_list_keep_their_type() {
    let source = "f(Bin) -> g(binary_to_list(Bin)).
        g([Byte|Rest]) when is_integer(Byte) -> Byte bor g(Rest); g([]) -> 0.";
    assert_snapshot!(changed_by("structures", source), @r"
    function f/1
    block0(v0):
        v1 = Call erlang:binary_to_list(v0)
        TailCall g(v1)

    function g/1
    block0(v0):
        Is Cons(v0) -> block1, block2
    block1:
        v1 = Head(v0)
        v2 = Tail(v0)
        v3 = Call g(v2)
        v4 = 'bor'(v1 :: 0..255, v3 :: 0..255)
        Return(v4)
    block2:
        Return(0)
    ");
}

#[test]
fn nothing_is_known_of_a_tuple_from_outside() {
    let source = "f({N}) when is_integer(N) -> N.";
    assert_snapshot!(spared_by("structures", source), @r"
    function f/1
    block0(v0):
        is_tuple(v0) -> block1, block4
    block1:
        SwitchSize(v0, 1) -> block2, block4
    block2:
        v1 = Element 0(v0)
        is_integer(v1) -> block3, block4
    block3:
        Return(v1)
    block4:
        FunctionClause(v0)
    ");
}

#[test]
fn a_fun_that_is_always_the_same_is_called_directly() {
    let source = "f(X) -> g(fun(Y) -> {Y} end, X).
        g(Fun, X) -> Fun(X).";
    assert_snapshot!(changed_by("known_funs", source), @r"
    function f/1
    block0(v0):
        v1 = Closure '-f/1-fun-0-'()
        TailCall g(v1, v0)

    function g/2
    block0(_, v0):
        TailCall '-f/1-fun-0-'(v0)

    function '-f/1-fun-0-'/1
    block0(v0):
        v1 = Tuple(v0)
        Return(v1)
    ");
}

#[test]
fn one_of_two_funs_is_called_as_a_fun() {
    let source = "f(X) -> {g(fun(Y) -> Y end, X), g(fun m:h/1, X)}.
        g(Fun, X) -> Fun(X).";
    assert_snapshot!(spared_by("known_funs", source), @r"
    function f/1
    block0(v0):
        v1 = Closure '-f/1-fun-0-'()
        v2 = Call g(v1, v0)
        v3 = Call g(fun m:h/1, v0)
        v4 = Tuple(v2, v3)
        Return(v4)

    function g/2
    block0(v0, v1):
        TailCall Fun(v0 :: fun/1, v1)

    function '-f/1-fun-0-'/1
    block0(v0):
        Return(v0)
    ");
}

#[test]
fn a_result_that_is_only_passed_on_makes_a_last_call() {
    let source = "f(X) -> Result = case X of 0 -> m:g(); _ -> m:h() end, Result.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        TailCall m:g()
    block2:
        TailCall m:h()
    ");
}

#[test]
fn a_known_result_makes_a_last_call() {
    let source = "f(0) -> ok; f(N) -> f(N - 1), ok.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        Return(ok)
    block2:
        v1 = '-'(v0, 1)
        TailCall f(v1)
    ");
}

#[test]
fn an_unknown_result_makes_none() {
    let source = "f(X) -> m:g(X), ok.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        Call m:g(v0)
        Return(ok)
    ");
}

#[test]
fn the_path_without_a_call_gets_an_end_of_its_own() {
    let source = "f(X) -> case X of debug -> m:log(); _ -> ok end, m:g(X).";
    assert_snapshot!(changed_by("tails", source), @r"
    function f/1
    block0(v0):
        '=:='(v0, debug) -> block1, block2
    block1:
        Call m:log()
        TailCall m:g(v0)
    block2:
        TailCall m:g(v0)
    ");
}

#[test]
fn paths_that_all_call_share_their_end() {
    let source = "f(X) -> case X of debug -> m:log(); _ -> m:skip() end, m:g(X).";
    assert_snapshot!(spared_by("tails", source), @r"
    function f/1
    block0(v0):
        '=:='(v0, debug) -> block1, block2
    block1:
        Call m:log()
        Jump() -> block3
    block2:
        Call m:skip()
        Jump() -> block3
    block3:
        TailCall m:g(v0)
    ");
}

#[test]
fn a_throw_that_is_sure_to_be_caught_makes_no_trace() {
    let source = "f(X) -> try g(X) catch throw:found -> yes end.
        g(0) -> throw(found); g(_) -> no.";
    assert_snapshot!(changed_by("throws", source), @r"
    function f/1
    block0(v0):
        Try() -> block1, block3
    block1:
        v1 = Call g(v0)
        Jump() -> block2
    block2:
        TryEnd()
        Return(v1)
    block3:
        _, v2, v3, v4 = Caught()
        '=:='(v2, throw) -> block4, block6
    block4:
        '=:='(v3, found) -> block5, block6
    block5:
        Return(yes)
    block6:
        Fail Rethrow(v3, v4)

    function g/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        Raise raise(throw, found, [])
    block2:
        Return(no)
    ");
}

#[test]
fn a_throw_whose_trace_is_read_makes_one() {
    let source = "f(X) -> try g(X) catch throw:found:Trace -> Trace end.
        g(0) -> throw(found); g(_) -> no.";
    assert_snapshot!(spared_by("throws", source), @r"
    function f/1
    block0(v0):
        Try() -> block1, block3
    block1:
        v1 = Call g(v0)
        Jump() -> block2
    block2:
        TryEnd()
        Return(v1)
    block3:
        _, v2, v3, v4 = Caught()
        '=:='(v2, throw) -> block4, block6
    block4:
        '=:='(v3, found) -> block5, block6
    block5:
        v5 = Stacktrace(v4)
        Return(v5)
    block6:
        Fail Rethrow(v3, v4)

    function g/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        Raise throw(found)
    block2:
        Return(no)
    ");
}

#[test]
fn a_test_that_the_result_is_sure_to_pass_keeps_no_frame() {
    assert_snapshot!(ssa("f(0) -> {ok, m:g()}; f(N) -> {ok, _} = f(N - 1)."), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        v1 = Call m:g()
        v2 = Tuple(ok, v1)
        Return(v2)
    block2:
        v3 = '-'(v0, 1)
        TailCall f(v3)
    ");
}

#[test]
fn a_boolean_result_that_is_compared_with_true_keeps_no_frame() {
    assert_snapshot!(ssa("f(0) -> m:g() > 0; f(N) -> f(N - 1) =:= true."), @r"
    function f/1
    block0(v0):
        '=:='(v0, 0) -> block1, block2
    block1:
        v1 = Call m:g()
        v2 = '>'(v1, 0)
        Return(v2)
    block2:
        v3 = '-'(v0, 1)
        TailCall f(v3)
    ");
}

#[test]
fn many_callers_in_one_loop_leave_the_kinds_of_a_parameter_known() {
    let source = "f(X) -> case X of a -> g(1); b -> g(2); c -> g(4); d -> g(8); e -> g(16); h -> g(32); i -> g(64); j -> g(99) end.
        g(N) when is_integer(N) -> f(m:g(N)).";
    assert!(!ssa(source).contains("is_integer"));
}

#[test]
fn any_constant_result_makes_a_last_call() {
    for constant in ["1.5", "#{}", "{a,{b,{c}}}", "<<1>>"] {
        assert!(ssa(&format!("f(0) -> g(); f(N) -> f(N - 1), {constant}. g() -> {constant}.")).contains("TailCall f("));
    }
    assert!(!ssa("f(0) -> g(); f(N) -> f(N - 1), 0.0. g() -> -0.0.").contains("TailCall f("));
}

#[test]
fn a_clause_that_is_never_taken_does_not_hide_the_result() {
    for (result, step) in [("ok", "g(N - 1, Debug), ok"), ("{ok, m:g()}", "{ok, _} = g(N - 1, Debug)")] {
        let source = format!("f(N) -> g(N, false). g(_, true) -> m:log(); g(0, _) -> {result}; g(N, Debug) -> {step}.");
        assert_eq!(ssa(&source).matches("TailCall g(").count(), 2, "{source}");
    }
}

#[test]
fn a_fun_that_is_applied_in_a_match_is_inlined_if_the_value_of_the_match_is_used() {
    assert!(!ssa("f(X) -> ok = fun() -> m:g(X) end().").contains("-fun-"));
    assert!(ssa("f(X) -> ok = fun() -> m:g(X) end(), m:h().").contains("-fun-"));
}
