//! Captured variables as arguments.

use insta::assert_snapshot;

use super::lowered;

#[test]
fn a_closure_that_can_fail_gets_a_stub() {
    assert_snapshot!(lowered("f(N) -> fun(X) when X > N -> X end."), @r"
    function f/1
      <V0> ->
        fun '-f/1-fun-0-'/2()
    end
    function '-f/1-fun-0-'/2 capturing [V0]
      <V1> when '>'(V1, V0) ->
        V1
    end
    function '-f/1-inlined-0-'/1
    end
    ");
}

#[test]
fn a_constant_is_not_captured() {
    assert_snapshot!(lowered("f() -> N = 1, fun(X) -> N = X end."), @r"
    function f/0
      <> ->
        V0 = 1
        fun '-f/0-fun-0-'/1()
    end
    function '-f/0-fun-0-'/1
      <V1> ->
        case <V3 = V1>
          <V2> with V0 = 1 if V2 =:= V0 ->
            V3
        end else Badmatch
    end
    ");
}

#[test]
fn an_inlined_function_that_can_fail_gets_a_stub() {
    assert_snapshot!(lowered("-compile({inline, [f/1]}).\nf(a) -> 1."), @r"
    function f/1
      <a> ->
        1
    end
    function '-inlined-f/1-'/1
    end
    ");
}

#[test]
fn only_variables_count_towards_the_limit() {
    let reading_300 = |value: &str| {
        let each = |text: &dyn Fn(u32) -> String| (0..300).map(text).collect::<Vec<_>>().join(", ");
        lowered(&format!(
            "f() -> {}, fun() -> [{}] end.",
            each(&|n| format!("V{n} = {value}")),
            each(&|n| format!("V{n}"))
        ))
    };
    assert!(reading_300("1").contains("function '-f/0-fun-0-'/0"));
    assert_snapshot!(reading_300("f()"), @"m.erl:1:1: System limit reached: generated function '-f/0-fun-0-'/300 has too many arguments.");
}
