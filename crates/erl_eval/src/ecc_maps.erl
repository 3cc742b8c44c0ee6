%% The interpreter's `maps', for where no OTP is installed. The BIFs are in native/collections.rs.
-module(ecc_maps).
-export([filter/2, filtermap/2, fold/3, foreach/2, get/3, groups_from_list/2, groups_from_list/3, intersect/2,
         intersect_with/3, iterator/1, iterator/2, map/2, merge_with/3, new/0, next/1, size/1, to_list/1, update_with/3,
         update_with/4, with/2, without/2]).
-compile({no_auto_import, [size/1]}).

%% `[Path | Map]', as on the VM; or a step that has been taken already.
-type iterator() :: dynamic().
-dialyzer({no_improper_lists, iterator/2}).

-spec new() -> #{}.
new() -> #{}.

-spec size(map()) -> non_neg_integer().
size(Map) -> map_size(Map).

-spec get(K, #{K => V}, V) -> V.
get(Key, Map, Default) -> case is_map_key(Key, Map) of true -> map_get(Key, Map); false -> Default end.

-spec iterator(map()) -> iterator().
iterator(Map) -> iterator(Map, undefined).

-spec iterator(dynamic(), dynamic()) -> iterator().
iterator(Map, Order) when is_map(Map), Order =:= undefined orelse Order =:= ordered -> [0 | Map];
iterator(Map, reversed) when is_map(Map) -> [lists:reverse(maps:keys(Map)) | Map];
iterator(Map, InOrder) when is_map(Map), is_function(InOrder, 2) -> [lists:sort(InOrder, maps:keys(Map)) | Map];
iterator(Map, _) when is_map(Map) -> error(badarg);
iterator(Other, _) -> error({badmap, Other}).

-spec next(iterator()) -> {term(), term(), iterator()} | none.
next([Path | Map]) -> erts_internal:map_next(Path, Map, iterator);
next(Step) when Step =:= none; tuple_size(Step) =:= 3 -> Step;
next(_) -> error(badarg).

-spec to_list(map() | iterator()) -> [{term(), term()}].
to_list(Map) ->
    try
        [{Key, Value} || Key := Value <- Map]
    catch
        error:{bad_generator, _} -> error({badmap, Map})
    end.

-spec fold(fun((term(), term(), A) -> A), A, map() | iterator()) -> A.
fold(F, First, Map) -> lists:foldl(fun({Key, Value}, Sum) -> F(Key, Value, Sum) end, First, to_list(Map)).

-spec foreach(fun((term(), term()) -> term()), map() | iterator()) -> ok.
foreach(F, Map) -> lists:foreach(fun({Key, Value}) -> F(Key, Value) end, to_list(Map)).

-spec map(fun((term(), term()) -> term()), map() | iterator()) -> map().
map(F, Map) -> #{Key => F(Key, Value) || {Key, Value} <- to_list(Map)}.

-spec filter(fun((term(), term()) -> boolean()), map() | iterator()) -> map().
filter(Test, Map) -> #{Key => Value || {Key, Value} <- to_list(Map), Test(Key, Value)}.

-spec filtermap(fun((term(), term()) -> boolean() | {true, term()}), map() | iterator()) -> map().
filtermap(F, Map) ->
    Pair = fun({Key, Value}) -> case F(Key, Value) of {true, New} -> {true, {Key, New}}; Keep -> Keep end end,
    maps:from_list(lists:filtermap(Pair, to_list(Map))).

-spec update_with(K, fun((V) -> V), #{K => V}) -> #{K => V}.
update_with(Key, F, Map) -> Map#{Key := F(map_get(Key, Map))}.

-spec update_with(K, fun((V) -> V), V, #{K => V}) -> #{K => V}.
update_with(Key, F, _, Map) when is_map_key(Key, Map) -> update_with(Key, F, Map);
update_with(Key, _, Initial, Map) -> Map#{Key => Initial}.

-spec with([K], #{K => V}) -> #{K => V}.
with(Keys, Map) -> intersect(maps:from_keys(Keys, []), Map).

-spec without([K], #{K => V}) -> #{K => V}.
without(Keys, Map) -> lists:foldl(fun maps:remove/2, Map#{}, Keys).

-spec intersect(map(), map()) -> map().
intersect(Left, Right) -> intersect_with(fun(_, _, Value) -> Value end, Left, Right).

-spec intersect_with(fun((term(), term(), term()) -> term()), map(), map()) -> map().
intersect_with(F, Left, Right) when is_map(Right) ->
    #{Key => F(Key, Value, map_get(Key, Right)) || {Key, Value} <- to_list(Left), is_map_key(Key, Right)};
intersect_with(_, _, Other) -> error({badmap, Other}).

-spec merge_with(fun((term(), term(), term()) -> term()), map(), map()) -> map().
merge_with(F, Left, Right) -> maps:merge(maps:merge(Left, Right), intersect_with(F, Left, Right)).

-spec groups_from_list(fun((T) -> K), [T]) -> #{K => [T]}.
groups_from_list(KeyOf, Xs) -> groups_from_list(KeyOf, fun(X) -> X end, Xs).

-spec groups_from_list(fun((T) -> K), fun((T) -> V), [T]) -> #{K => [V]}.
groups_from_list(KeyOf, ValueOf, Xs) ->
    lists:foldr(fun(X, Groups) -> Key = KeyOf(X), Groups#{Key => [ValueOf(X) | get(Key, Groups, [])]} end, #{}, Xs).
