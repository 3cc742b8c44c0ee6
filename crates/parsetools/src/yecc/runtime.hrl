%% The run-time part of a parser that ecc generates. The parser itself starts at yeccenter/8.

-type yecc_ret() :: {ok, term()} | {error, term()}.
%% Where tokens come from once those at hand are used up.
-type yecc_source() :: nowhere | {function(), [term()]}.

-ifdef(YECC_PARSE_DOC).
-doc ?YECC_PARSE_DOC.
-endif.
-spec parse(Tokens :: list()) -> yecc_ret().
parse(Tokens) ->
    yeccrun(Tokens, nowhere).

-ifdef(YECC_PARSE_AND_SCAN_DOC).
-doc ?YECC_PARSE_AND_SCAN_DOC.
-endif.
-spec parse_and_scan({function() | {atom(), atom()}, [term()]} | {atom(), atom(), [term()]}) -> yecc_ret().
parse_and_scan({Module, Name, Arguments}) ->
    yeccrun([], {fun erlang:apply/3, [Module, Name, Arguments]});
parse_and_scan({_Scan, _Arguments} = Source) ->
    yeccrun([], Source).

-ifdef(YECC_FORMAT_ERROR_DOC).
-doc ?YECC_FORMAT_ERROR_DOC.
-endif.
-spec format_error(any()) -> [char() | list()].
format_error(Reason) ->
    case io_lib:deep_char_list(Reason) of
        false -> io_lib:write(Reason);
        true -> Reason
    end.

%% Lets the code of a rule end the parse with an error.
-compile({nowarn_unused_function, [return_error/2, yeccerror/1, yeccplace/1, yecctext/1, yeccspell/1]}).
-spec return_error(erl_anno:location(), any()) -> no_return().
return_error(Place, Reason) ->
    erlang:throw({error, {Place, ?MODULE, Reason}}).

-dialyzer({nowarn_function, [yeccrun/2, yeccfetch/6, yeccend/1, yeccerror/1, yeccplace/1, yecctext/1, yeccspell/1]}).
-spec yeccrun(list(), yecc_source()) -> yecc_ret().
yeccrun(Tokens, Source) ->
    try
        yeccfetch(Tokens, Source, [], 0, [], 0)
    catch
        throw:{error, {_, ?MODULE, _}} = Returned -> Returned
    end.

%% Finds the token that State decides by. Last is the one before it, except in state 0.
-spec yeccfetch(list(), yecc_source(), term(), non_neg_integer(), term(), non_neg_integer()) -> yecc_ret().
yeccfetch([Next | Tokens], Source, Last, Before, Stack, State) ->
    yeccenter(erlang:element(1, Next), Next, Tokens, Source, Last, Before, Stack, State);
yeccfetch([], nowhere, Last, Before, Stack, State) ->
    Place = if State =:= 0 -> 999999; true -> yeccend(Last) end,
    yeccfetch([{'$end', Place}], nowhere, Last, Before, Stack, State);
yeccfetch([], {Scan, Arguments} = Source, Last, Before, Stack, State) ->
    case erlang:apply(Scan, Arguments) of
        {ok, Tokens, _} -> yeccfetch(Tokens, Source, Last, Before, Stack, State);
        {eof, Place} -> yeccfetch([{'$end', Place}], nowhere, Last, Before, Stack, State);
        {error, Reason, _} -> {error, Reason}
    end.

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

%% The parser. Its arguments are the next token's category, that token, the tokens after it and their source; the value
%% on top of the stack, the state before it and the rest of the stack; and the current state.
