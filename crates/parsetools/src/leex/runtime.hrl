%% The run-time part of a scanner that ecc generates. The exported functions have no specs, because the Erlang code of
%% a .xrl file may give them some.

%% What the caller wants: all of a string, one token, the tokens up to an end token, or to get past those after an error.
-type yygoal() :: string | token | tokens | recovery.
%% The tokens so far, last first; or, in recovery, the error.
-type yyfound() :: [term()] | {term(), module(), term()}.
%% Where the states stopped: the last rule that matched and its length, the number of characters read, the rest of them,
%% the line, a column that only newlines have changed, and the state.
-type yystop() :: {reject | integer(), integer(), integer(), term(), integer(), integer(), final | integer()}.

-ifdef(YY_COLUMNS).
-define(YY_PLACE(Line, Column), {Line, Column}).
-else.
-define(YY_PLACE(Line, Column), Line).
-endif.

string(Chars) -> string(Chars, ?YY_PLACE(1, 1)).
string(Chars, Start) -> yystart([], Chars, Start, string).

token(Continuation, Chars) -> token(Continuation, Chars, ?YY_PLACE(1, 1)).
token(Continuation, Chars, Start) -> yystart(Continuation, Chars, Start, token).

tokens(Continuation, Chars) -> tokens(Continuation, Chars, ?YY_PLACE(1, 1)).
tokens(Continuation, Chars, Start) -> yystart(Continuation, Chars, Start, tokens).

format_error({user, Message}) -> Message;
format_error({illegal, Chars}) -> ["illegal characters ", io_lib:write_string(Chars)].

-dialyzer({nowarn_function, [yystart/4, yynext/5, yysettle/7, yyillegal/5, yyobey/6, yyfail/6, yyrev/2]}).

-spec yystart([] | tuple(), term(), erl_anno:location(), yygoal()) -> tuple().
yystart([], Chars, Start, Goal) ->
    {Line, Column} = yyposition(Start),
    yynext(Chars, Line, Column, Goal, []);
yystart({{Rule, Length, Read, [], StopLine, StopColumn, State}, Text, Line, Column, Goal, Found}, Chars, _, _) ->
    Stop = yyresume(State, Chars, StopLine, StopColumn, Read, Rule, Length),
    yysettle(Stop, Text ++ Chars, Line, Column, StopColumn, Goal, Found).

-spec yyposition(erl_anno:location()) -> {integer(), integer()}.
-spec yyplace(integer(), integer()) -> erl_anno:location().
-ifdef(YY_COLUMNS).
yyposition({_, _} = Start) -> Start.
-else.
yyposition(Line) -> {Line, 1}.
-endif.
yyplace(Line, _Column) -> ?YY_PLACE(Line, _Column).

-spec yynext(term(), integer(), integer(), yygoal(), yyfound()) -> tuple().
yynext([], Line, Column, string, Found) ->
    {ok, yyrev(Found, []), yyplace(Line, Column)};
yynext(Text, Line, Column, Goal, Found) ->
    yysettle(yystate_0(Text, Line, Column, 0, reject, 0), Text, Line, Column, Column, Goal, Found).

%% Acts on the token that starts Text, at Line and Column. Resumed is the column that the states were last given.
%% Columns come out as in OTP's scanners, which count roughly after reading too far, and not at all in recovery.
-spec yysettle(yystop(), term(), integer(), integer(), integer(), yygoal(), yyfound()) -> tuple().
yysettle({_, _, _, [], _, _, State} = Stop, Text, Line, Column, _, Goal, Found) when State =/= final, Goal =/= string ->
    {more, {Stop, Text, Line, Column, Goal, Found}};
yysettle({reject, _, _, _, _, _, _} = Stop, Text, Line, Column, _, Goal, Found) ->
    yyillegal(Stop, Text, yyplace(Line, Column), Goal, Found);
yysettle({Rule, Length, Read, Unread, StopLine, StopColumn, _}, Text, Line, Column, Resumed, Goal, Found) ->
    Result = yyaction(Rule, Length, Text, Line, Column),
    EndColumn = if
        Goal =:= recovery -> StopColumn;
        Read =:= Length; Goal =:= string -> yycolumn(Text, Length, StopColumn);
        true -> Resumed + Length
    end,
    if
        Read =:= Length ->
            yyobey(Result, Unread, StopLine, EndColumn, Goal, Found);
        true ->
            EndLine = Line + erlang:length([newline || $\n <- lists:sublist(Text, Length)]),
            yyobey(Result, lists:nthtail(Length, Text), EndLine, EndColumn, Goal, Found)
    end.

%% No rule matches the text at Start.
-spec yyillegal(yystop(), term(), erl_anno:location(), yygoal(), yyfound()) -> tuple().
yyillegal({_, _, Read, eof, Line, Column, _}, Text, Start, Goal, Found) ->
    End = yyplace(Line, Column),
    Result = if
        Goal =:= recovery -> {error, Found, End};
        Read > 0 -> {error, {Start, ?MODULE, {illegal, lists:sublist(Text, Read)}}, End};
        Found =:= [] -> {eof, End};
        true -> {ok, yyrev(Found, []), End}
    end,
    {done, Result, eof};
yyillegal({_, _, Read, Unread, Line, Column, _}, Text, Start, Goal, Found) ->
    Reason = {illegal, lists:sublist(Text, Read + 1)},
    case Goal of
        string -> {error, {Start, ?MODULE, Reason}, Start};
        token -> {done, {error, {Start, ?MODULE, Reason}, Start}, Unread};
        _ -> yyfail(Reason, erlang:tl(Unread), Line, Column, Goal, Found)
    end.

%% Does what an action's result asks for.
-spec yyobey(term(), term(), integer(), integer(), yygoal(), yyfound()) -> tuple().
yyobey(skip_token, Rest, Line, Column, Goal, Found) ->
    yynext(Rest, Line, Column, Goal, Found);
yyobey({skip_token, Back}, Rest, Line, Column, Goal, Found) ->
    yynext(Back ++ Rest, Line, Column, Goal, Found);
yyobey({error, Message}, Rest, Line, Column, Goal, Found) ->
    yyfail({user, Message}, Rest, Line, Column, Goal, Found);
yyobey({Kind, Token}, Rest, Line, Column, Goal, Found) when Kind =:= token; Kind =:= end_token ->
    case Goal of
        token -> {done, {ok, Token, yyplace(Line, Column)}, Rest};
        tokens when Kind =:= end_token -> {done, {ok, yyrev(Found, [Token]), yyplace(Line, Column)}, Rest};
        recovery when Kind =:= end_token -> {done, {error, Found, yyplace(Line, Column)}, Rest};
        recovery -> yynext(Rest, Line, Column, Goal, Found);
        _ -> yynext(Rest, Line, Column, Goal, [Token | Found])
    end;
yyobey({Kind, Token, Back}, Rest, Line, Column, Goal, Found) when Kind =:= token; Kind =:= end_token ->
    yyobey({Kind, Token}, Back ++ Rest, Line, Column, Goal, Found).

-spec yyfail(term(), term(), integer(), integer(), yygoal(), yyfound()) -> tuple().
yyfail(Reason, Rest, Line, Column, Goal, Found) ->
    Place = yyplace(Line, Column),
    Error = {Place, ?MODULE, Reason},
    case Goal of
        string -> {error, Error, Place};
        token -> {done, {error, Error, Place}, Rest};
        tokens -> yynext(Rest, Line, Column, recovery, Error);
        recovery -> yynext(Rest, Line, Column, recovery, Found)
    end.

%% The column after Count characters, each of which is as wide as it is long in UTF-8.
-spec yycolumn(term(), integer(), integer()) -> integer().
yycolumn(_, 0, Column) ->
    Column;
yycolumn([Char | Chars], Count, Column) ->
    Next = if
        Char =:= $\n -> 1;
        Char =:= $\t -> (Column div ?YY_TAB_SIZE + 1) * ?YY_TAB_SIZE + 1;
        Char < 16#80 -> Column + 1;
        Char < 16#800 -> Column + 2;
        Char < 16#10000 -> Column + 3;
        true -> Column + 4
    end,
    yycolumn(Chars, Count - 1, Next).

%% Existing .xrl files name this function in -dialyzer attributes.
-spec yyrev([term()], [term()]) -> [term()].
yyrev(Found, Last) -> lists:reverse(Found, Last).
