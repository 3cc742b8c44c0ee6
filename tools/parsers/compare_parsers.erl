%% Compares the parsers that yecc and ecc made of one grammar. tools/compare-parsers builds them and runs this.
-module(compare_parsers).
-export([erlang/0, megaco/0]).

-define(ROUNDS, 31).

-type tokens() :: [tuple()].

%% Every form of stdlib, whole and damaged, against the stock parser.
-spec erlang() -> no_return().
erlang() ->
    Source = filename:join(code:lib_dir(stdlib), "src"),
    Includes = [Source | [filename:join(code:lib_dir(Application), "include") || Application <- [stdlib, kernel]]],
    Forms = [Form || File <- filelib:wildcard(filename:join(Source, "*.erl")), Form <- forms(File, Includes)],
    compare(erl_parse, parse_form, Forms).

-spec megaco() -> no_return().
megaco() ->
    Scanned = [megaco_text_scanner:scan(list_to_binary(Message)) || Message <- messages(), _ <- lists:seq(1, 4000)],
    compare(megaco_text_parser_v3, parse, [element(2, {ok, _, _, _} = Result) || Result <- Scanned]).

-spec forms(string(), [string()]) -> [tokens()].
forms(File, Includes) ->
    {ok, Preprocessor} = epp:open([{name, File}, {includes, Includes}, {location, {1, 1}}]),
    Read = fun Next() ->
        case epp:scan_erl_form(Preprocessor) of
            {ok, Tokens} -> [Tokens | Next()];
            {eof, _} -> [];
            _ -> Next()
        end
    end,
    Read().

-spec messages() -> [string()].
messages() ->
    [
        "MEGACO/3 [10.0.0.1]:2944 Transaction = 7 { Context = - { ServiceChange = ROOT { Services {"
        " Method = Restart, ServiceChangeAddress = 2944, Profile = gateway/1, Reason = \"901 Cold Boot\" } } } }",
        "MEGACO/3 [10.0.0.2]:2944 Transaction = 8 { Context = $ { Add = line1, Add = $ { Media { Stream = 1 {"
        " LocalControl { Mode = ReceiveOnly, nt/jit = 40, tdmc/gain = 2 } } }, Events = 12 { al/of { strict = state },"
        " al/on }, Signals { cg/dt } } } }",
        "MEGACO/3 [10.0.0.1]:2944 Reply = 9 { Context = 20 { Subtract = line1 { Statistics { nt/os = 4512,"
        " nt/dur = 40, rtp/ps = 1245, rtp/pl = 10 } }, Notify = line2 } }"
    ].

-spec compare(module(), atom(), [tokens()]) -> no_return().
compare(Stock, Function, Inputs) ->
    _ = rand:seed(exsss, 1),
    Damaged = [damage(Tokens) || Tokens <- Inputs, _ <- [1, 2, 3]],
    Differs = fun(Tokens) -> outcome(Stock, Function, Tokens) =/= outcome(by_ecc, Function, Tokens) end,
    Refused = fun(Tokens) -> element(1, outcome(Stock, Function, Tokens)) =/= ok end,
    Count = fun(Test, All) -> length(lists:filter(Test, All)) end,
    Differences = Count(Differs, Inputs ++ Damaged),
    io:format("  results: ~b differ, of ~b inputs (~b refused) and ~b damaged ones (~b refused)~n",
              [Differences, length(Inputs), Count(Refused, Inputs), length(Damaged), Count(Refused, Damaged)]),
    persistent_term:put(?MODULE, Inputs),
    Rounds = [{milliseconds(by_yecc, Function), milliseconds(by_ecc, Function)} || _ <- lists:seq(1, ?ROUNDS)],
    [Theirs, Ours] = [lists:min(Times) || Times <- tuple_to_list(lists:unzip(Rounds))],
    io:format("  parsing: yecc ~b ms, ecc ~b ms: ~.2fx~n", [Theirs, Ours, Theirs / Ours]),
    halt(min(Differences, 1)).

%% Drops, replaces or inserts a token, or cuts the rest off.
-spec damage(tokens()) -> tokens().
damage(Tokens) ->
    {Before, [Token | After]} = lists:split(rand:uniform(length(Tokens)) - 1, Tokens),
    Other = lists:nth(rand:uniform(length(Tokens)), Tokens),
    Before ++ element(rand:uniform(4), {After, [Other | After], [Other, Token | After], []}).

-spec outcome(module(), atom(), tokens()) -> tuple().
outcome(Module, Function, Tokens) ->
    try Module:Function(Tokens) of
        {error, _} = Error -> anonymous(Error, Module);
        Result -> Result
    catch
        Class:Reason -> {raised, Class, anonymous(Reason, Module)}
    end.

%% A grammar's own code may put the module's name and a stack trace into an error.
-spec anonymous(term(), module()) -> term().
anonymous(Module, Module) -> parser;
anonymous({'EXIT', {Reason, _Stack}}, _) -> {'EXIT', Reason};
anonymous(Term, Module) when is_tuple(Term) -> list_to_tuple([anonymous(Part, Module) || Part <- tuple_to_list(Term)]);
anonymous(Term, _) -> Term.

%% The CPU time of parsing all the inputs five times, in a process with an empty heap.
-spec milliseconds(module(), atom()) -> integer().
milliseconds(Module, Function) ->
    Parse = fun(_) -> lists:foreach(fun Module:Function/1, persistent_term:get(?MODULE)) end,
    {Before, _} = statistics(runtime),
    {_, Monitor} = spawn_monitor(fun() -> lists:foreach(Parse, lists:seq(1, 5)) end),
    receive
        {'DOWN', Monitor, process, _, normal} -> element(1, statistics(runtime)) - Before
    end.
