-module(shrinker).
-moduledoc "Makes a failing module smaller, one step at a time, for as long as it still fails.".
-export([shrink/2]).

-type forms() :: [erl_parse:abstract_form()].

-doc "`Fails` must say no to forms that are not a valid module.".
-spec shrink(forms(), fun((forms()) -> boolean())) -> forms().
shrink(Forms, Fails) ->
    case sweep(Forms, Fails, 1) of
        Forms -> Forms;
        Smaller -> shrink(Smaller, Fails)
    end.

%% A step that works is followed by the one that then has its number, so that a sweep tries each about once.
-spec sweep(forms(), fun((forms()) -> boolean()), pos_integer()) -> forms().
sweep(Forms, Fails, From) ->
    Untried = [Step || {Number, _} = Step <- lists:enumerate(smaller(Forms)), Number >= From],
    case lists:search(fun({_, Candidate}) -> Fails(Candidate) end, Untried) of
        {value, {Number, Smaller}} -> sweep(Smaller, Fails, Number);
        false -> Forms
    end.

%% Every tree that lacks one item of a list, or has a part of an expression in its place; the largest cuts first.
-spec smaller(term()) -> [term()].
smaller({attribute, _, _, _}) -> [];
smaller([First | Rest]) when is_tuple(First); is_list(First) ->
    [Rest] ++ [[Other | Rest] || Other <- smaller(First)] ++ [[First | Other] || Other <- smaller(Rest)];
smaller(Node) when tuple_size(Node) >= 3 ->
    [Kind, Place | Parts] = tuple_to_list(Node),
    Within = [setelement(Index, Node, Other) || {Index, Part} <- lists:enumerate(3, Parts), Other <- smaller(Part)],
    case is_expression(Kind) andalso not lists:member(Kind, [integer, atom, var, nil]) of
        true -> [{integer, Place, 0} | expressions(Parts)] ++ Within;
        false -> Within
    end;
smaller(_) -> [].

-spec expressions(term()) -> [erl_parse:abstract_expr()].
expressions(Parts) when is_list(Parts) -> lists:flatmap(fun expressions/1, Parts);
expressions(Node) when tuple_size(Node) >= 3 ->
    case is_expression(element(1, Node)) of
        true -> [Node];
        false -> expressions(lists:nthtail(2, tuple_to_list(Node)))
    end;
expressions(_) -> [].

-spec is_expression(term()) -> boolean().
is_expression(Kind) ->
    lists:member(Kind, [atom, bc, bin, block, call, 'case', 'catch', cons, float, 'if', integer, lc, map, match, 'maybe',
                        mc, op, 'receive', record, 'try', tuple, var]).
