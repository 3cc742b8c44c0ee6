%% What ecc adds to every parser: the feed of tokens, the wording of errors, and the functions that callers use.

%% Asked for more tokens once those at hand are used up.
-type yecc_feed() :: dry | fun(() -> {ok, [tuple()], term()} | {eof, term()} | {error, term(), term()}).
%% A grammar may use this name in specs of its own.
-type yecc_ret() :: {ok, Value :: term()} | {error, Problem :: term()}.

-compile({nowarn_unused_function, [return_error/2, yeccerror/1, yeccplace/1, yecctext/1, yeccspell/1]}).
-dialyzer({nowarn_function, [yeccrun/2, yeccfetch/6, yeccend/1, yeccerror/1, yeccplace/1, yecctext/1, yeccspell/1]}).

%% Finds the token that State decides by. Last is the one before it, except in state 0.
-spec yeccfetch(list(), yecc_feed(), term(), non_neg_integer(), term(), non_neg_integer()) -> yecc_ret().
yeccfetch([Next | Tokens], Feed, Last, Before, Stack, State) ->
    yeccenter(erlang:element(1, Next), Next, Tokens, Feed, Last, Before, Stack, State);
yeccfetch([], dry, Last, Before, Stack, State) ->
    Place = if State =:= 0 -> 999999; true -> yeccend(Last) end,
    yeccfetch([{'$end', Place}], dry, Last, Before, Stack, State);
yeccfetch([], Feed, Last, Before, Stack, State) ->
    case Feed() of
        {ok, Tokens, _} -> yeccfetch(Tokens, Feed, Last, Before, Stack, State);
        {eof, Place} -> yeccfetch([{'$end', Place}], dry, Last, Before, Stack, State);
        {error, Problem, _} -> {error, Problem}
    end.

-spec yeccrun(list(), yecc_feed()) -> yecc_ret().
yeccrun(Tokens, Feed) ->
    try
        yeccfetch(Tokens, Feed, [], 0, [], 0)
    catch
        throw:{error, {_, ?MODULE, _}} = Refusal -> Refusal
    end.

%% Lets the code of a rule refuse the input; yeccrun/2 catches it.
-spec return_error(Place :: erl_anno:location(), Complaint :: term()) -> no_return().
return_error(Place, Complaint) ->
    Problem = {Place, ?MODULE, Complaint},
    erlang:throw({error, Problem}).

-spec yeccerror(tuple()) -> {error, {term(), module(), io_lib:chars()}}.
yeccerror(Token) ->
    {error, {yeccplace(Token), ?MODULE, ["syntax error before: ", yecctext(Token)]}}.

%% A token's second element need not be an annotation, so each use of it as one has a way out.
-spec yeccplace(tuple()) -> term().
yeccplace(Token) ->
    Annotation = erlang:element(2, Token),
    try erl_anno:location(Annotation) catch error:_ -> Annotation end.

-spec yeccend(tuple()) -> term().
yeccend(Token) ->
    case try erl_anno:end_location(erlang:element(2, Token)) catch error:_ -> undefined end of
        undefined -> yeccplace(Token);
        End -> End
    end.

-spec yecctext(tuple()) -> io_lib:chars().
yecctext(Token) ->
    case try erl_anno:text(erlang:element(2, Token)) catch error:_ -> undefined end of
        undefined -> try yeccspell(Token) catch error:_ -> io_lib:format("~tp", [Token]) end;
        Text -> Text
    end.

-spec yeccspell(tuple()) -> io_lib:chars().
yeccspell({Category, _}) ->
    case Category of
        '$end' -> "";
        dot -> "'.'";
        _ when erlang:is_atom(Category) -> io_lib:write_atom(Category)
    end;
yeccspell({Category, _, Value}) ->
    case Category of
        atom -> io_lib:write_atom(Value);
        char -> io_lib:write_char(Value);
        string -> io_lib:write_string(Value);
        var -> io_lib:format("~s", [Value]);
        _ when Category =:= integer; Category =:= float; Category =:= reserved_symbol -> io_lib:write(Value);
        _ -> io_lib:format("~tp", [Value])
    end.

%% The exported functions. A grammar documents one by defining the macro that is named above it.

-ifdef(YECC_FORMAT_ERROR_DOC). -doc ?YECC_FORMAT_ERROR_DOC. -endif.
-spec format_error(Complaint :: term()) -> io_lib:chars().
format_error(Complaint) ->
    IsText = io_lib:deep_char_list(Complaint),
    if IsText -> Complaint; true -> io_lib:write(Complaint) end.

-ifdef(YECC_PARSE_AND_SCAN_DOC). -doc ?YECC_PARSE_AND_SCAN_DOC. -endif.
-spec parse_and_scan(Scanner :: {module(), atom(), list()} | {function(), list()}) -> yecc_ret().
parse_and_scan(Scanner) ->
    Call = erlang:tuple_to_list(Scanner),
    yeccrun([], fun() -> erlang:apply(erlang, apply, Call) end).

-ifdef(YECC_PARSE_DOC). -doc ?YECC_PARSE_DOC. -endif.
-spec parse(Tokens :: [tuple()]) -> yecc_ret().
parse(Tokens) ->
    yeccrun(Tokens, dry).

%% The parser. Its arguments are the next token's category, that token, the tokens after it and their feed; the value
%% on top of the stack, the state before it and the rest of the stack; and the current state.
