//! Receive markers.

use insta::assert_snapshot;

use crate::{notes, ssa};

#[test]
fn a_new_reference_marks_the_mailbox() {
    let source = "f() -> Ref = make_ref(), receive {Ref, Reply} -> Reply end.";
    assert_snapshot!(ssa(source), @r"
    function f/0
    block0:
        v0 = ReserveMarker()
        v1 = Call erlang:make_ref()
        BindMarker(v0, v1)
        UseMarker(v1)
        Loop() -> block1
    block1:
        v2 = Peek() -> block2, block7
    block2:
        is_tuple(v2) -> block3, block6
    block3:
        SwitchSize(v2, 2) -> block4, block6
    block4:
        v3 = Element 0(v2)
        '=:='(v3, v1 :: reference) -> block5, block6
    block5:
        RemoveMessage()
        ClearMarker(v1)
        v4 = Element 1(v2)
        Return(v4)
    block6:
        NextMessage block1()
    block7:
        Wait block1()
    ");
}

#[test]
fn the_marker_stays_while_more_replies_may_come() {
    let source = "f() -> g(make_ref()).
        g(Ref) -> receive {Ref, more} -> g(Ref); {Ref, done} -> ok end.";
    assert_snapshot!(ssa(source), @r"
    function f/0
    block0:
        v0 = ReserveMarker()
        v1 = Call erlang:make_ref()
        BindMarker(v0, v1)
        TailCall g(v1)

    function g/1
    block0(v0):
        UseMarker(v0)
        Loop() -> block1
    block1:
        v1 = Peek() -> block2, block10
    block2:
        is_tuple(v1) -> block3, block9
    block3:
        SwitchSize(v1, 2) -> block4, block9
    block4:
        v2 = Element 0(v1)
        v3 = Element 1(v1)
        Switch(v3, more, done) -> block5, block7, block9
    block5:
        '=:='(v2, v0 :: reference) -> block6, block9
    block6:
        RemoveMessage()
        TailCall g(v0)
    block7:
        '=:='(v2, v0 :: reference) -> block8, block9
    block8:
        RemoveMessage()
        ClearMarker(v0)
        Return(ok)
    block9:
        NextMessage block1()
    block10:
        Wait block1()
    ");
}

#[test]
fn a_clause_without_the_reference_needs_every_message() {
    let source = "f() -> Ref = make_ref(), receive Ref -> reply; stop -> stop end.";
    assert_snapshot!(ssa(source), @r"
    function f/0
    block0:
        v0 = Call erlang:make_ref()
        Loop() -> block1
    block1:
        v1 = Peek() -> block2, block7
    block2:
        '=:='(v1, v0 :: reference) -> block3, block4
    block3:
        RemoveMessage()
        Return(reply)
    block4:
        '=:='(v1, stop) -> block5, block6
    block5:
        RemoveMessage()
        Return(stop)
    block6:
        NextMessage block1()
    block7:
        Wait block1()
    ");
}

#[test]
fn flushing_a_monitor_uses_its_marker() {
    let source = "f(Pid) -> demonitor(monitor(process, Pid), [flush]), ok.";
    assert_snapshot!(ssa(source), @r"
    function f/1
    block0(v0):
        v1 = ReserveMarker()
        v2 = Call erlang:monitor(process, v0)
        BindMarker(v1, v2)
        Call erlang:demonitor(v2, [flush])
        ClearMarker(v2)
        Return(ok)
    ");
}

#[test]
fn recv_opt_info_says_which_receives_skip_messages() {
    let source = "f() -> Ref = make_ref(),
        receive Ref -> ok end,
        receive stop -> ok end,
        receive Any -> Any end.";
    assert_snapshot!(notes("recv_opt_info", source), @r"
    1: OPTIMIZED: reference used to mark a message queue position
    2: OPTIMIZED: all clauses match reference created by make_ref/0 at :1
    3: NOT OPTIMIZED: all clauses do not match a suitable reference
    4: INFO: receive matches any message, this is always fast
    ");
}
