-module(report_costs).
-moduledoc "Ranks the functions by how much more ecc's code does than erlc's.".
-behaviour(compare_code).
-export([note/4, print/1]).

-define(KINDS, [tests, calls, allocations, copies, moves, frame]).
-define(SHOWN, 60).

-type costs() :: [non_neg_integer()].

-spec note(string(), [compare_code:instruction()], [compare_code:instruction()], map()) -> map().
note(Name, Erlc, Ecc, Notes) -> Notes#{Name => {costs(Erlc), costs(Ecc)}}.

-spec costs([compare_code:instruction()]) -> costs().
costs(Code) ->
    Kinds = [kind(tuple_to_list(Instruction)) || Instruction <- Code, is_tuple(Instruction)],
    [length([Kind || Kind <- Kinds, Kind =:= Wanted]) || Wanted <- ?KINDS -- [frame]] ++
        [lists:max([0 | [Size || {frame, Size} <- Kinds]])].

-spec kind([term()]) -> atom() | {frame, non_neg_integer()}.
kind([Name, Size | _]) when Name =:= allocate; Name =:= allocate_heap -> {frame, Size};
kind([update_record, {atom, Hint} | _]) when Hint =/= inplace -> copies;
kind([bs_create_bin, _, _, _, _, _, {list, [{atom, append} | _]}]) -> copies;
kind([Name | _]) ->
    case atom_to_list(Name) of
        "test_heap" -> other;
        "test" -> tests;
        "select_" ++ _ -> tests;
        "call" ++ _ -> calls;
        "apply" ++ _ -> calls;
        "put_" ++ _ -> allocations;
        _ when Name =:= make_fun3; Name =:= update_record; Name =:= bs_create_bin; Name =:= bs_get_tail -> allocations;
        _ when Name =:= move; Name =:= swap; Name =:= init_yregs -> moves;
        _ -> other
    end.

%% Relative to the size of the function, so that a small loop is not lost among large tables.
-spec excess({costs(), costs()}) -> float().
excess({Theirs, Ours}) -> (lists:sum(Ours) - lists:sum(Theirs)) / math:sqrt(lists:sum(Theirs) + 10).

-spec print(map()) -> ok.
print(Notes) ->
    Row = fun(Name, {Theirs, Ours}) ->
              io:format("~s  ~ts~n", [[io_lib:format("~8b~8b", [A, B]) || A <- Theirs && B <- Ours], Name])
          end,
    io:format("~s  (erlc, ecc)~n", [[io_lib:format("~16s", [Kind]) || Kind <- ?KINDS]]),
    Ranked = lists:sort([{-excess(Costs), Name, Costs} || Name := Costs <- Notes]),
    [Row(Name, Costs) || {_, Name, Costs} <- lists:sublist(Ranked, ?SHOWN)],
    Total = fun(Side) -> lists:foldl(fun(Pair, Sums) -> [A + B || A <- element(Side, Pair) && B <- Sums] end,
                                     [0 || _ <- ?KINDS], maps:values(Notes))
            end,
    Row("in all", {Total(1), Total(2)}).
