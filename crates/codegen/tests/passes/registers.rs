//! Registers, frames and the heap.

use insta::assert_snapshot;
use term::Term;

use crate::{changed_by, code, listing, spared_by, without};

#[test]
fn a_value_is_made_where_the_next_call_wants_it() {
    let source = "f(X) -> m:g(first, X + 1).";
    assert_snapshot!(code(source), @r"
    {gc_bif,'+',{f,0},1,[{x,0},{integer,1}],{x,1}}.
    {move,{atom,first},{x,0}}.
    {call_ext_only,2,{extfunc,m,g,2}}.
    ");
}

#[test]
fn arguments_change_places_with_a_swap() {
    let source = "f(A, B, C) -> m:g(C, B, A).";
    assert_snapshot!(code(source), @r"
    {swap,{x,0},{x,2}}.
    {call_ext_only,3,{extfunc,m,g,3}}.
    ");
}

#[test]
fn only_the_path_with_a_call_has_a_frame() {
    let source = "f([]) -> []; f([X|Rest]) -> [X|f(Rest)].";
    assert_snapshot!(code(source), @r"
      {test,is_nonempty_list,{f,3},[{x,0}]}.
      {get_hd,{x,0},{x,1}}.
      {get_tl,{x,0},{x,0}}.
      {allocate,1,2}.
      {move,{x,1},{y,0}}.
      {call,1,{f,2}}. % f/1
      {test_heap,2,1}.
      {put_list,{y,0},{x,0},{x,0}}.
      {deallocate,1}.
      return.
    {label,3}.
      {test,is_nil,{f,1},[{x,0}]}.
      {move,nil,{x,0}}.
      return.
    ");
}

#[test]
fn one_reservation_serves_all_terms() {
    let source = "f(X) -> [{X}, {X, X}].";
    assert_snapshot!(code(source), @r"
    {test_heap,9,1}.
    {put_tuple2,{x,1},{list,[{x,0},{x,0}]}}.
    {put_list,{x,1},nil,{x,1}}.
    {put_tuple2,{x,0},{list,[{x,0}]}}.
    {move,{x,1},{x,2}}.
    {put_list,{x,0},{x,2},{x,0}}.
    return.
    ");
}

#[test]
fn the_frame_shrinks_before_a_call() {
    let source = "f(A, B) -> m:g(), {m:h(A), B}.";
    assert_snapshot!(changed_by("trimming", source), @r"
    {allocate,2,2}.
    {move,{x,0},{y,0}}.
    {move,{x,1},{y,1}}.
    {call_ext,0,{extfunc,m,g,0}}.
    {move,{y,0},{x,0}}.
    {trim,1,1}.
    {call_ext,1,{extfunc,m,h,1}}.
    {test_heap,3,1}.
    {put_tuple2,{x,0},{list,[{x,0},{y,0}]}}.
    {deallocate,1}.
    return.
    ");
}

#[test]
fn a_frame_in_a_try_keeps_its_size() {
    let source = "f(A) -> try m:g(), m:h(A) catch _:_ -> error end.";
    assert_snapshot!(spared_by("trimming", source), @r"
      {allocate,2,1}.
      {move,{x,0},{y,0}}.
      {init_yregs,{list,[{y,1}]}}.
      {'try',{y,1},{f,3}}.
      {call_ext,0,{extfunc,m,g,0}}.
      {move,{y,0},{x,0}}.
      {init_yregs,{list,[{y,0}]}}.
      {call_ext,1,{extfunc,m,h,1}}.
      {try_end,{y,1}}.
      {deallocate,2}.
      return.
    {label,3}.
      {try_case,{y,1}}.
      {move,{atom,error},{x,0}}.
      {deallocate,2}.
      return.
    ");
}

#[test]
fn floats_stay_unboxed_between_operations() {
    let source = "f(X) -> X / 2 * X - 1.";
    assert_snapshot!(code(source), @r"
    {fconv,{x,0},{fr,0}}.
    {fmove,{float,2.0},{fr,1}}.
    {bif,fdiv,{f,0},[{fr,0},{fr,1}],{fr,1}}.
    {bif,fmul,{f,0},[{fr,1},{fr,0}],{fr,0}}.
    {test_heap,{alloc,[{words,0},{floats,1},{funs,0}]},0}.
    {fmove,{float,1.0},{fr,1}}.
    {bif,fsub,{f,0},[{fr,0},{fr,1}],{fr,0}}.
    {fmove,{fr,0},{x,0}}.
    return.
    ");
}

#[test]
fn a_fun_is_called_from_an_x_register() {
    let source = "f(Fun) -> Fun(), Fun(), Fun.";
    assert_snapshot!(code(source), @r"
    {allocate,1,1}.
    {move,{x,0},{y,0}}.
    {call_fun,0}.
    {move,{y,0},{x,0}}.
    {call_fun2,{atom,safe},0,{tr,{x,0},{t_fun,any,any,any}}}.
    {move,{y,0},{x,0}}.
    {deallocate,1}.
    return.
    ");
}

#[test]
fn neighbouring_words_are_copied_in_an_order_that_the_jit_does_not_fuse() {
    assert_snapshot!(changed_by("single_words", "f(A, B) -> m:g(A, A, B, ok)."), @r"
    {move,{x,1},{x,2}}.
    {move,{atom,ok},{x,3}}.
    {move,{x,0},{x,1}}.
    {call_ext_only,4,{extfunc,m,g,4}}.
    ");
}

#[test]
fn a_line_parts_two_copies_that_no_order_can() {
    let lines = |options: &[Term]| listing("f(A, B) -> m:g(), {A, B}.", options).matches("{line,").count();
    assert_eq!(lines(&[]), lines(&[without("single_words")]) + 1);
}

#[test]
fn neighbours_are_not_read_from_a_cell_or_put_in_one_together() {
    assert_snapshot!(changed_by("single_words", "f([H | T]) -> m:g(H, T, [T | H])."), @r"
    {test,is_nonempty_list,{f,1},[{x,0}]}.
    {get_tl,{x,0},{x,1}}.
    {get_hd,{x,0},{x,0}}.
    {test_heap,2,2}.
    {move,{x,0},{x,3}}.
    {put_list,{x,1},{x,3},{x,2}}.
    {call_ext_only,3,{extfunc,m,g,3}}.
    ");
}

#[test]
fn neighbours_change_places_through_a_third_register() {
    assert_snapshot!(changed_by("single_words", "f(A, B) -> m:g(B, A)."), @r"
    {move,{x,1},{x,2}}.
    {move,{x,0},{x,1}}.
    {move,{x,2},{x,0}}.
    {call_ext_only,2,{extfunc,m,g,2}}.
    ");
}

#[test]
fn words_that_lie_apart_are_left_alone() {
    assert_snapshot!(spared_by("single_words", "f(A, _, C) -> m:g(C, [A | C], A)."), @r"
    {test_heap,2,3}.
    {put_list,{x,0},{x,2},{x,1}}.
    {swap,{x,0},{x,2}}.
    {call_ext_only,3,{extfunc,m,g,3}}.
    ");
}

#[test]
fn the_part_of_a_cell_that_can_have_its_register_chooses_first() {
    assert_snapshot!(code("f(_, B, [H | T]) when B < H -> f(B, H, T)."), @r"
    {test,is_nonempty_list,{f,1},[{x,2}]}.
    {get_hd,{x,2},{x,3}}.
    {get_tl,{x,2},{x,4}}.
    {test,is_lt,{f,1},[{x,1},{x,3}]}.
    {move,{x,4},{x,2}}.
    {move,{x,1},{x,0}}.
    {move,{x,3},{x,1}}.
    {call_only,3,{f,2}}. % f/3
    ");
}
