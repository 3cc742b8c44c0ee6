-module(report_growth).
-moduledoc "The functions in which ecc's code may need more stack, or scan more messages, than erlc's.".
-behaviour(compare_code).
-export([note/4, print/1]).

-type counts() :: #{term() => pos_integer()}.

-spec note(string(), [compare_code:instruction()], [compare_code:instruction()], map()) -> map().
note(Name, Erlc, Ecc, Notes) ->
    [Theirs, Ours] = [count(Code, #{}) || Code <- [Erlc, Ecc]],
    More = fun(Key, A, B) -> maps:get(Key, A, 0) > maps:get(Key, B, 0) end,
    %% Either compiler may share or copy a call, so a last call is missing only if one that returns has taken its place.
    Calls = [Callee || {last, Callee} := _ <- Theirs, More({last, Callee}, Theirs, Ours), More({body, Callee}, Ours, Theirs)],
    Markers = [Marker || Marker <- [recv_marker_reserve, recv_marker_use], More(Marker, Theirs, Ours)],
    Totals = maps:get(totals, Notes, [0, 0, 0, 0]),
    Own = [Total || Counts <- [Theirs, Ours],
                    Total <- [lists:sum([N || {last, _} := N <- Counts]), maps:get(recv_marker_use, Counts, 0)]],
    Found = #{Name => Missing || [_ | _] = Missing <- [Calls ++ Markers]},
    maps:merge(Notes#{totals => [A + B || A <- Totals && B <- Own]}, Found).

-spec count([compare_code:instruction()], counts()) -> counts().
count([], Counts) -> Counts;
count([Instruction | Rest], Counts) ->
    case kind(Instruction, Rest) of
        none -> count(Rest, Counts);
        Kind -> count(Rest, maps:update_with(Kind, fun(N) -> N + 1 end, 1, Counts))
    end.

-spec kind(compare_code:instruction(), [compare_code:instruction()]) -> term().
kind(Instruction, _) when is_atom(Instruction) -> none;
kind(Instruction, Following) ->
    case {tuple_to_list(Instruction), Following} of
        {[Call, _, Callee], _} when Call =:= call; Call =:= call_ext -> call(body, Callee);
        {[Call, _, Callee | _], _} when Call =:= call_only; Call =:= call_ext_only; Call =:= call_last; Call =:= call_ext_last ->
            call(last, Callee);
        {[Call | _], [{deallocate, _}, return | _]} when Call =:= call_fun; Call =:= call_fun2 -> {last, "a fun"};
        {[Call | _], _} when Call =:= call_fun; Call =:= call_fun2 -> {body, "a fun"};
        {[apply, _], _} -> {body, "apply"};
        {[apply_last | _], _} -> {last, "apply"};
        {[Marker, _], _} when Marker =:= recv_marker_reserve; Marker =:= recv_marker_use -> Marker;
        _ -> none
    end.

%% A built-in function returns to its caller, whatever the instruction says.
-spec call(body | last, tuple()) -> {body | last, string()} | none.
call(Position, {extfunc, Module, Name, Arity}) ->
    case Name =/= apply andalso erlang:is_builtin(Module, Name, Arity) of
        true -> none;
        false -> {Position, lists:concat([Module, ":", Name, "/", Arity])}
    end;
call(Position, {_, Name, Arity}) ->
    case atom_to_list(Name) of
        "-" ++ _ -> {Position, "part of " ++ compare_code:family({Name, Arity})};
        _ -> {Position, compare_code:family({Name, Arity})}
    end.

-spec print(map()) -> ok.
print(Notes) ->
    Functions = lists:sort(maps:to_list(maps:remove(totals, Notes))),
    [io:format("~ts: ~0tp~n", [Name, Missing]) || {Name, Missing} <- Functions],
    io:format("erlc: ~b last calls, ~b markers used; ecc: ~b and ~b~n", maps:get(totals, Notes, [0, 0, 0, 0])),
    io:format("~b functions where ecc has fewer~n", [length(Functions)]).
