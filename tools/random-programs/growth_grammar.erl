-module(growth_grammar).
-moduledoc """
The templates of programs whose growth is measured, in the notation of `grammar`.

A `loop` calls a function once, with `N - 1`, and may or may not need a frame for it. An `ask` waits for messages that hold the
reference `R`, and may or may not be able to skip the old ones.
""".
-export([loop_functions/0, ask_functions/0, around/1, innermost/1]).

-spec loop_functions() -> [{pos_integer(), {[grammar:type()], string()}}].
loop_functions() ->
    End = "`ok|ok|true|X|{ok, X}|probe:hide(X) > 0|exit(done)|probe:hide(X)|1.5`",
    [{3, {[int, int], "`self`(0, X) -> probe:stack(), " ++ End ++ "; `self`(N, X) -> `loop`."}},
     {1, {[int, int], "`self`(N, X) -> if N > 0 -> `loop`; true -> probe:stack() end, " ++ End ++ "."}}].

-spec ask_functions() -> [{pos_integer(), {[grammar:type()], string()}}].
ask_functions() -> [{1, {[any], "`self`(R) -> `ask`."}}].

-spec around(loop | ask) -> [grammar:template()].
around(loop) ->
    [{4, "begin `+any` = `loop`, `1` end"},
     {2, "case `loop` of `+any` -> `1` end"},
     {2, "case `loop` of ok -> ok; `+any` -> `1` end"},
     {1, "case `loop` of true -> true; false -> false end"},
     {2, "begin `loop`, `ok|ok|true|1.5` end"},
     {1, "(`ok|true|{ok, _}` = `loop`)"},
     {1, "begin {ok, `+any`} = `loop`, {ok, `1`} end"},
     {2, "maybe ok ?= `loop` end"},
     {4, "case N `band 1|rem 3` of 0 -> `loop`; _ -> `loop` end"},
     {1, "receive never -> `loop` after 0 -> `loop` end"},
     {1, "(N > 0 andalso `loop`)"},
     {2, "begin probe:hide(N), `loop` end"},
     {1, "try probe:hide(X) of _ -> `loop` catch _:_ -> ok end"},
     {1, "(fun() -> `loop` end)()"}];
around(ask) ->
    [{5, "{`ask`, `ask`}"},
     {2, "case probe:hide(`0|1`) of 0 -> `ask`; _ -> `ask` end"},
     {2, "[`ask` || _ <- probe:hide([1, 2])]"},
     {1, "try `ask` catch _:_ -> `ask` end"},
     {1, "(fun() -> `ask` end)()"}].

-spec innermost(loop | ask) -> [grammar:template()].
innermost(loop) -> [{1, "`any function`(N - 1, X)"}];
innermost(ask) ->
    Clauses = [{8, "{R, `+any`} -> `1`"},
               {2, "{R, 0} -> zero; {R, `+any`} -> `1`"},
               {2, "{`+any`, `+any`} when `1` `=:=|==` R `,|andalso` `2` > 0 -> `2`"},
               {2, "{`+any`, `+any`} when `1` =:= R `; |orelse` `2` =:= R -> either"},
               {2, "`+any` when element(1, `1`) =:= R -> first"},
               {1, "{`+any`, `+any`} when (`1` =:= R) `and|or` (`2` =:= 1) -> `2`"},
               {1, "{`+any`, `+any`} when `1` =/= R -> `2`"},
               {1, "{R, `+any`} -> `1`; {old, 2} -> old"}],
    [{5, "`earlier`(R)"} | [{Weight, "begin self() ! {R, 1}, receive " ++ Clause ++ " after 0 -> none end end"} || {Weight, Clause} <- Clauses]].
