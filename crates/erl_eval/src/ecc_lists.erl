%% The interpreter's `lists', for where no OTP is installed. The BIFs, seq/2 and sort/1 are in native/collections.rs.
-module(ecc_lists).
-export([all/2, any/2, append/1, append/2, concat/1, delete/2, droplast/1, dropwhile/2, duplicate/2, enumerate/1,
         enumerate/2, filter/2, filtermap/2, flatlength/1, flatmap/2, flatten/1, flatten/2, foldl/3, foldr/3, foreach/2,
         join/2, keydelete/3, keyreplace/4, keysort/2, keystore/4, keytake/3, last/1, map/2, mapfoldl/3, mapfoldr/3,
         max/1, merge/2, merge/3, min/1, nth/2, nthtail/2, partition/2, prefix/2, reverse/1, search/2, seq/3, sort/2,
         split/2, splitwith/2, sublist/2, sublist/3, subtract/2, suffix/2, sum/1, takewhile/2, uniq/1, unzip/1, unzip3/1,
         usort/1, zip/2, zip3/3, zipwith/3]).

-type test(T) :: fun((T) -> boolean()).
-type order(T) :: fun((T, T) -> boolean()).

-spec all(test(T), [T]) -> boolean().
all(Test, [X | Xs]) -> Test(X) andalso all(Test, Xs);
all(_, []) -> true.

-spec any(test(T), [T]) -> boolean().
any(Test, Xs) -> search(Test, Xs) =/= false.

-spec search(test(T), [T]) -> {value, T} | false.
search(Test, Xs) ->
    case dropwhile(fun(X) -> not Test(X) end, Xs) of
        [Found | _] -> {value, Found};
        [] -> false
    end.

-spec append([[T]]) -> [T].
append([]) -> [];
append([Last]) -> Last;
append([Xs | Rest]) -> Xs ++ append(Rest).

-spec append([T], [T]) -> [T].
append(Xs, Ys) -> Xs ++ Ys.

-spec subtract([T], [T]) -> [T].
subtract(Xs, Ys) -> Xs -- Ys.

-spec concat([atom() | number() | string()]) -> string().
concat(Things) -> flatmap(fun spelling/1, Things).

-spec spelling(atom() | number() | string()) -> string().
spelling(X) when is_atom(X) -> atom_to_list(X);
spelling(X) when is_integer(X) -> integer_to_list(X);
spelling(X) when is_float(X) -> float_to_list(X);
spelling(X) when is_list(X) -> X.

-spec delete(T, [T]) -> [T].
delete(X, Xs) -> Xs -- [X].

-spec droplast([T, ...]) -> [T].
droplast([_ | Rest] = Xs) -> sublist(Xs, length(Rest)).

-spec last([T, ...]) -> T.
last([_ | Rest] = Xs) -> hd(nthtail(length(Rest), Xs)).

-spec dropwhile(test(T), [T]) -> [T].
dropwhile(Test, Xs) -> element(2, span(Test, Xs, [])).

-spec takewhile(test(T), [T]) -> [T].
takewhile(Test, Xs) -> element(1, splitwith(Test, Xs)).

-spec splitwith(test(T), [T]) -> {[T], [T]}.
splitwith(Test, Xs) ->
    {Passed, Rest} = span(Test, Xs, []),
    {reverse(Passed), Rest}.

-spec span(test(T), [T], [T]) -> {Reversed :: [T], [T]}.
span(_, [], Passed) -> {Passed, []};
span(Test, [X | Rest] = Xs, Passed) ->
    case Test(X) of
        true -> span(Test, Rest, [X | Passed]);
        false -> {Passed, Xs}
    end.

-spec duplicate(non_neg_integer(), T) -> [T].
duplicate(Count, X) when is_integer(Count), Count >= 0 -> [X || _ <- lists:seq(1, Count)].

-spec enumerate([T]) -> [{integer(), T}].
enumerate(Xs) -> enumerate(1, Xs).

-spec enumerate(integer(), [T]) -> [{integer(), T}].
enumerate(First, Xs) -> zip(lists:seq(First, First + length(Xs) - 1), Xs).

-spec filter(test(T), [T]) -> [T].
filter(Test, Xs) when is_function(Test, 1) -> [X || X <- Xs, Test(X)].

-spec filtermap(fun((A) -> boolean() | {true, B}), [A]) -> [A | B].
filtermap(F, Xs) -> flatmap(fun(X) -> case F(X) of true -> [X]; {true, Y} -> [Y]; false -> [] end end, Xs).

-spec partition(test(T), [T]) -> {[T], [T]}.
partition(Test, Xs) ->
    Judged = map(fun(X) -> case Test(X) of Verdict when is_boolean(Verdict) -> {Verdict, X} end end, Xs),
    {[X || {true, X} <- Judged], [X || {false, X} <- Judged]}.

-spec flatmap(fun((A) -> [B]), [A]) -> [B].
flatmap(F, Xs) -> foldr(fun erlang:'++'/2, [], map(F, Xs)).

-spec flatlength(list()) -> non_neg_integer().
flatlength(Deep) -> length(flatten(Deep)).

-spec flatten(list()) -> list().
flatten(Deep) -> flatten(Deep, []).

-spec flatten(list(), list()) -> list().
flatten(Deep, Tail) when is_list(Deep), is_list(Tail) ->
    foldr(fun(X, Flat) when is_list(X) -> flatten(X, Flat); (X, Flat) -> [X | Flat] end, Tail, Deep).

-spec foldl(fun((T, A) -> A), A, [T]) -> A.
foldl(F, Sum, [X | Xs]) -> foldl(F, F(X, Sum), Xs);
foldl(_, Sum, []) -> Sum.

-spec foldr(fun((T, A) -> A), A, [T]) -> A.
foldr(F, Sum, Xs) -> foldl(F, Sum, reverse(Xs)).

-spec foreach(fun((T) -> term()), [T]) -> ok.
foreach(F, Xs) -> foldl(fun(X, ok) -> _ = F(X), ok end, ok, Xs).

-spec map(fun((A) -> B), [A]) -> [B].
map(F, [X | Xs]) -> [F(X) | map(F, Xs)];
map(_, []) -> [].

-spec mapfoldl(fun((A, S) -> {B, S}), S, [A]) -> {[B], S}.
mapfoldl(F, First, Xs) ->
    {Ys, Last} = gather(F, First, Xs),
    {reverse(Ys), Last}.

-spec mapfoldr(fun((A, S) -> {B, S}), S, [A]) -> {[B], S}.
mapfoldr(F, First, Xs) -> gather(F, First, reverse(Xs)).

-spec gather(fun((A, S) -> {B, S}), S, [A]) -> {Reversed :: [B], S}.
gather(F, First, Xs) -> foldl(fun(X, {Ys, State}) -> {Y, Next} = F(X, State), {[Y | Ys], Next} end, {[], First}, Xs).

-spec join(T, [T]) -> [T].
join(_, []) -> [];
join(Separator, [First | Rest]) -> [First | [Y || X <- Rest, Y <- [Separator, X]]].

%% The elements before the first tuple with the key, and the rest.
-spec at_key(term(), pos_integer(), [T]) -> {[T], [T]}.
at_key(Key, N, Xs) when is_integer(N), N > 0 -> splitwith(fun(X) when element(N, X) == Key -> false; (_) -> true end, Xs).

-spec keytake(term(), pos_integer(), [T]) -> {value, T, [T]} | false.
keytake(Key, N, Xs) ->
    case at_key(Key, N, Xs) of
        {Before, [Found | After]} -> {value, Found, Before ++ After};
        {_, []} -> false
    end.

-spec keydelete(term(), pos_integer(), [T]) -> [T].
keydelete(Key, N, Xs) -> case keytake(Key, N, Xs) of {value, _, Rest} -> Rest; false -> Xs end.

-spec keystore(term(), pos_integer(), [T], tuple()) -> [T | tuple()].
keystore(Key, N, Xs, New) when is_tuple(New) ->
    case at_key(Key, N, Xs) of
        {Before, [_ | After]} -> Before ++ [New | After];
        {_, []} -> Xs ++ [New]
    end.

-spec keyreplace(term(), pos_integer(), [T], tuple()) -> [T | tuple()].
keyreplace(Key, N, Xs, New) -> case lists:keymember(Key, N, Xs) of true -> keystore(Key, N, Xs, New); false -> Xs end.

-spec keysort(pos_integer(), [tuple()]) -> [tuple()].
keysort(N, Xs) when is_integer(N), N > 0 -> [X || {_, _, X} <- lists:sort([{element(N, X), I, X} || {I, X} <- enumerate(Xs)])].

-spec max([T, ...]) -> T.
max([First | Rest]) -> foldl(fun(X, Best) -> erlang:max(Best, X) end, First, Rest).

-spec min([T, ...]) -> T.
min([First | Rest]) -> foldl(fun(X, Best) -> erlang:min(Best, X) end, First, Rest).

-spec sum([number()]) -> number().
sum(Xs) -> foldl(fun(X, Sum) -> Sum + X end, 0, Xs).

-spec merge([T], [T]) -> [T].
merge(Xs, Ys) -> merge(fun(X, Y) -> X =< Y end, Xs, Ys).

-spec merge(order(T), [T], [T]) -> [T].
merge(_, [], Ys) -> Ys;
merge(_, Xs, []) -> Xs;
merge(InOrder, [X | MoreXs] = Xs, [Y | MoreYs] = Ys) ->
    case InOrder(X, Y) of
        true -> [X | merge(InOrder, MoreXs, Ys)];
        false -> [Y | merge(InOrder, Xs, MoreYs)]
    end.

-spec sort(order(T), [T]) -> [T].
sort(InOrder, [_, _ | _] = Xs) ->
    {Front, Back} = split(length(Xs) div 2, Xs),
    merge(InOrder, sort(InOrder, Front), sort(InOrder, Back));
sort(InOrder, Xs) when is_function(InOrder, 2), is_list(Xs) -> Xs.

-spec usort([T]) -> [T].
usort(Xs) -> reverse(foldl(fun(X, [Y | _] = Kept) when X == Y -> Kept; (X, Kept) -> [X | Kept] end, [], lists:sort(Xs))).

-spec uniq([T]) -> [T].
uniq(Xs) ->
    Firsts = maps:from_list(reverse([{X, I} || {I, X} <- enumerate(Xs)])),
    [X || {I, X} <- enumerate(Xs), map_get(X, Firsts) =:= I].

-spec nth(pos_integer(), [T, ...]) -> T.
nth(1, [X | _]) -> X;
nth(N, [_ | Xs]) when is_integer(N), N > 1 -> nth(N - 1, Xs).

-spec nthtail(non_neg_integer(), [T]) -> [T].
nthtail(0, Xs) when is_list(Xs) -> Xs;
nthtail(N, [_ | Xs]) when is_integer(N), N > 0 -> nthtail(N - 1, Xs).

-spec prefix(list(), list()) -> boolean().
prefix(Start, Xs) -> sublist(Xs, length(Start)) =:= Start.

-spec suffix(list(), list()) -> boolean().
suffix(End, Xs) -> prefix(reverse(End), reverse(Xs)).

-spec reverse([T]) -> [T].
reverse(Xs) when is_list(Xs) -> lists:reverse(Xs, []).

-spec seq(integer(), integer(), integer()) -> [integer()].
seq(Same, Same, 0) when is_integer(Same) -> [Same];
seq(First, Last, Step) when is_integer(First + Last + Step), Step =/= 0, (Last - First + Step) * Step >= 0 ->
    [First + Step * (I - 1) || I <- lists:seq(1, (Last - First + Step) div Step)];
seq(First, Last, Step) -> error(badarg, [First, Last, Step]).

-spec split(non_neg_integer(), [T]) -> {[T], [T]}.
split(N, Xs) ->
    try
        {sublist(Xs, N), nthtail(N, Xs)}
    catch
        error:function_clause -> error(badarg, [N, Xs])
    end.

-spec sublist([T], non_neg_integer()) -> [T].
sublist([X | Xs], N) when is_integer(N), N > 0 -> [X | sublist(Xs, N - 1)];
sublist(Xs, N) when is_list(Xs), is_integer(N), N >= 0 -> [].

-spec sublist([T], pos_integer(), non_neg_integer()) -> [T].
sublist([_ | Xs], Start, N) when is_integer(Start), Start > 1 -> sublist(Xs, Start - 1, N);
sublist(Xs, Start, N) when is_integer(Start), Start > 0 -> sublist(Xs, N).

-spec unzip([{A, B}]) -> {[A], [B]}.
unzip(Pairs) -> foldr(fun({X, Y}, {Xs, Ys}) -> {[X | Xs], [Y | Ys]} end, {[], []}, Pairs).

-spec unzip3([{A, B, C}]) -> {[A], [B], [C]}.
unzip3(Triples) -> foldr(fun({X, Y, Z}, {Xs, Ys, Zs}) -> {[X | Xs], [Y | Ys], [Z | Zs]} end, {[], [], []}, Triples).

-spec zip([A], [B]) -> [{A, B}].
zip(Xs, Ys) -> zipwith(fun(X, Y) -> {X, Y} end, Xs, Ys).

-spec zip3([A], [B], [C]) -> [{A, B, C}].
zip3(Xs, Ys, Zs) -> zipwith(fun erlang:append_element/2, zip(Xs, Ys), Zs).

-spec zipwith(fun((A, B) -> C), [A], [B]) -> [C].
zipwith(F, [X | Xs], [Y | Ys]) -> [F(X, Y) | zipwith(F, Xs, Ys)];
zipwith(_, [], []) -> [].
