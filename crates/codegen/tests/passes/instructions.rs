//! The choice and the arrangement of instructions.

use insta::assert_snapshot;

use crate::{changed_by, code, spared_by};

#[test]
fn the_jit_is_told_of_ranges() {
    let source = "f(X) -> (X band 255) + 1.";
    assert_snapshot!(changed_by("hints", source), @r"
    {gc_bif,'band',{f,0},1,[{x,0},{integer,255}],{x,0}}.
    {gc_bif,'+',{f,0},1,[{tr,{x,0},{t_integer,{0,255}}},{integer,1}],{x,0}}.
    return.
    ");
}

#[test]
fn it_is_told_nothing_of_an_unknown_value() {
    let source = "f(X) -> X + 1.";
    assert_snapshot!(spared_by("hints", source), @r"
    {gc_bif,'+',{f,0},1,[{x,0},{integer,1}],{x,0}}.
    return.
    ");
}

#[test]
fn strict_comparisons_of_integers_are_written_to_be_fused() {
    let source = "f(X) when is_integer(X), X > 0, X < 10 -> digit.";
    assert_snapshot!(changed_by("pairing", source), @r"
    {test,is_integer,{f,1},[{x,0}]}.
    {test,is_ge,{f,1},[{tr,{x,0},{t_integer,any}},{integer,1}]}.
    {test,is_ge,{f,1},[{integer,9},{tr,{x,0},{t_integer,{1,'+inf'}}}]}.
    {move,{atom,digit},{x,0}}.
    return.
    ");
}

#[test]
fn those_of_other_terms_are_not() {
    let source = "f(X) when X > 0, X < 10 -> between.";
    assert_snapshot!(spared_by("pairing", source), @r"
    {test,is_lt,{f,1},[{integer,0},{x,0}]}.
    {test,is_lt,{f,1},[{x,0},{integer,10}]}.
    {move,{atom,between},{x,0}}.
    return.
    ");
}

#[test]
fn a_wide_range_test_gets_no_types() {
    let source = "f(X) -> N = X bsr 1, if N >= 0, N =< 1 bsl 30 -> N; true -> out end.";
    assert_snapshot!(code(source), @r"
      {gc_bif,'bsr',{f,0},1,[{x,0},{integer,1}],{x,0}}.
      {test,is_ge,{f,3},[{x,0},{integer,0}]}.
      {test,is_ge,{f,3},[{integer,1073741824},{x,0}]}.
      return.
    {label,3}.
      {move,{atom,out},{x,0}}.
      return.
    ");
}

#[test]
fn equal_code_is_kept_once() {
    let source = "f(a) -> m:g(); f(b) -> m:h(); f(c) -> m:g().";
    assert_snapshot!(changed_by("sharing", source), @r"
      {select_val,{x,0},
                  {f,1},
                  {list,[{atom,a},{f,4},{atom,b},{f,3},{atom,c},{f,4}]}}.
    {label,3}.
      {call_ext_only,0,{extfunc,m,h,0}}.
    {label,4}.
      {call_ext_only,0,{extfunc,m,g,0}}.
    ");
}

#[test]
fn different_code_is_not() {
    let source = "f(a) -> m:g(); f({b}) -> m:h().";
    assert_snapshot!(spared_by("sharing", source), @r"
      {test,is_eq_exact,{f,3},[{x,0},{literal,{b}}]}.
      {call_ext_only,0,{extfunc,m,h,0}}.
    {label,3}.
      {test,is_eq_exact,{f,1},[{x,0},{atom,a}]}.
      {call_ext_only,0,{extfunc,m,g,0}}.
    ");
}

#[test]
fn a_short_constant_is_stored_as_an_integer() {
    let source = r#"f(X) -> <<X/binary, "ab">>."#;
    assert_snapshot!(changed_by("short_strings", source), @r"
    {bs_create_bin,{f,0},
                   0,1,1,
                   {x,0},
                   {list,[{atom,append},
                          1,8,nil,
                          {x,0},
                          {atom,all},
                          {atom,integer},
                          0,1,nil,
                          {integer,24930},
                          {integer,16}]}}.
    return.
    ");
}

#[test]
fn a_long_one_is_copied() {
    let source = r#"f(X) -> <<X/binary, "abcdefgh">>."#;
    assert_snapshot!(spared_by("short_strings", source), @r#"
    {bs_create_bin,{f,0},
                   0,1,1,
                   {x,0},
                   {list,[{atom,append},
                          1,8,nil,
                          {x,0},
                          {atom,all},
                          {atom,string},
                          0,8,nil,
                          {string,<<"abcdefgh">>},
                          {integer,8}]}}.
    return.
    "#);
}

#[test]
fn a_function_that_takes_a_context_opens_with_a_match() {
    let source = "f(0, Rest) -> Rest; f(N, <<_, Rest/binary>>) -> f(N - 1, Rest).";
    assert_snapshot!(code(source), @r"
      {test,bs_start_match3,{f,3},2,[{x,1}],{x,1}}.
    {label,3}.
      {test,is_eq_exact,{f,6},[{x,0},{integer,0}]}.
      {test,bs_start_match3,{f,4},2,[{x,1}],{x,0}}.
      {bs_get_tail,{x,0},{x,0},2}.
      {jump,{f,5}}.
    {label,4}.
      {move,{x,1},{x,0}}.
    {label,5}.
      return.
    {label,6}.
      {test,bs_start_match3,{f,7},2,[{x,1}],{x,2}}.
      {bs_match,{f,7},{x,2},{commands,[{ensure_at_least,8,8},{skip,8}]}}.
      {gc_bif,'-',{f,0},3,[{x,0},{integer,1}],{x,0}}.
      {move,{x,2},{x,1}}.
      {call_only,2,{f,2}}. % f/2
    {label,7}.
      {test,bs_start_match3,{f,1},2,[{x,1}],{x,1}}.
      {bs_get_tail,{x,1},{x,1},2}.
      {jump,{f,1}}.
    ");
}

#[test]
fn a_receive_is_a_loop() {
    let source = "f() -> receive stop -> ok after 10 -> late end.";
    assert_snapshot!(code(source), @r"
      {allocate,0,0}.
    {label,3}.
      {loop_rec,{f,5},{x,0}}.
      {test,is_eq_exact,{f,4},[{x,0},{atom,stop}]}.
      remove_message.
      {move,{atom,ok},{x,0}}.
      {deallocate,0}.
      return.
    {label,4}.
      {loop_rec_end,{f,3}}.
    {label,5}.
      {wait_timeout,{f,3},{integer,10}}.
      timeout.
      {move,{atom,late},{x,0}}.
      {deallocate,0}.
      return.
    ");
}

#[test]
fn a_sum_does_not_overwrite_a_product_that_may_be_a_float() {
    let source = "f(A, B, C) -> A * B + C.";
    assert_snapshot!(code(source), @r"
    {gc_bif,'*',{f,0},3,[{x,0},{x,1}],{x,0}}.
    {gc_bif,'+',{f,0},3,[{tr,{x,0},{t_number,any}},{x,2}],{x,1}}.
    {move,{x,1},{x,0}}.
    return.
    ");
}

#[test]
fn an_exit_inside_a_try_keeps_the_frame() {
    assert_snapshot!(code("f(X) -> try exit(X) catch _:R -> R end."), @r"
      {allocate,1,1}.
      {init_yregs,{list,[{y,0}]}}.
      {'try',{y,0},{f,3}}.
      {call_ext,1,{extfunc,erlang,exit,1}}.
      if_end.
    {label,3}.
      {try_case,{y,0}}.
      {move,{x,1},{x,0}}.
      {deallocate,1}.
      return.
    ");
}

#[test]
fn an_update_that_may_add_zero_may_give_back_the_record() {
    assert_snapshot!(code("-record(r, {n}). f(#r{n = N} = R, Step) -> {R#r{n = N + Step}, R#r{n = N + 1}}."), @r"
    {test,is_tagged_tuple,{f,1},[{x,0},2,{atom,r}]}.
    {get_tuple_element,{x,0},1,{x,2}}.
    {gc_bif,'+',{f,0},3,[{x,2},{x,1}],{x,1}}.
    {test_heap,3,3}.
    {update_record,{atom,reuse},2,{x,0},{x,1},{list,[2,{x,1}]}}.
    {gc_bif,'+',{f,0},3,[{tr,{x,2},{t_number,any}},{integer,1}],{x,2}}.
    {test_heap,6,3}.
    {update_record,{atom,copy},2,{x,0},{x,0},{list,[2,{x,2}]}}.
    {move,{x,0},{x,3}}.
    {put_tuple2,{x,0},{list,[{x,1},{x,3}]}}.
    return.
    ");
}

#[test]
fn a_long_pattern_is_read_at_once_although_a_shorter_one_follows() {
    assert_snapshot!(code("f(<<A, B, C, _/bits>>) -> A + B + C; f(<<A, _/bits>>) -> A."), @r"
      {test,bs_start_match3,{f,1},1,[{x,0}],{x,1}}.
      {bs_match,{f,3},
                {x,1},
                {commands,[{ensure_at_least,24,1},
                           {integer,2,{literal,[]},8,1,{x,2}},
                           {integer,3,{literal,[]},8,1,{x,3}},
                           {integer,4,{literal,[]},8,1,{x,4}}]}}.
      {gc_bif,'+',
              {f,0},
              5,
              [{tr,{x,2},{t_integer,{0,255}}},{tr,{x,3},{t_integer,{0,255}}}],
              {x,0}}.
      {gc_bif,'+',
              {f,0},
              5,
              [{tr,{x,0},{t_integer,{0,510}}},{tr,{x,4},{t_integer,{0,255}}}],
              {x,0}}.
      return.
    {label,3}.
      {bs_match,{f,1},
                {x,1},
                {commands,[{ensure_at_least,8,1},
                           {integer,2,{literal,[]},8,1,{x,2}}]}}.
      {move,{x,2},{x,0}}.
      return.
    ");
}
