%% Runs config scripts for ecc in the user's VM. helper.rs describes the frames.
-module(ecc_script).
-export([serve/2, undefined_function/3, undefined_lambda/3]).

-spec serve(port(), StandInForRebar3 :: binary()) -> no_return().
serve(Port, Rebar3) ->
    _ = code:del_path("."),
    ok = io:setopts([{encoding, unicode}]),
    {module, rebar3} = code:load_binary(rebar3, [], Rebar3),
    ok = application:load({application, rebar, [{vsn, "3.24.0"}]}),
    accept(Port).

-spec accept(port()) -> no_return().
accept(Port) ->
    receive
        {Port, {data, <<Id:64, Request/binary>>}} ->
            {Script, Config} = binary_to_term(Request),
            {Worker, Monitor} = spawn_monitor(fun() -> answer(Port, Id, run(Script, Config)) end),
            receive
                {'DOWN', Monitor, process, Worker, normal} -> ok;
                {'DOWN', Monitor, process, Worker, Reason} -> answer(Port, Id, failure({exit, Reason, []}))
            end,
            accept(Port);
        {Port, eof} ->
            halt()
    end.

-spec answer(port(), non_neg_integer(), {ok, term()} | {error, string()}) -> ok.
answer(Port, Id, Reply) ->
    true = port_command(Port, [<<Id:64>>, term_to_binary(Reply)]),
    ok.

-spec run(file:filename(), [term()]) -> {ok, term()} | {error, string()}.
run(Script, Config) ->
    _ = process_flag(error_handler, ?MODULE),
    case file:script(Script, orddict:from_list([{'CONFIG', Config}, {'SCRIPT', Script}])) of
        {ok, Value} -> {ok, plain(Value)};
        {error, {_Line, file, {_, _, _} = Exception}} -> failure(Exception);
        {error, {_Line, file, undefined_script}} -> {error, "it has no expression to give its value"};
        {error, {_, _, _} = Problem} -> {error, lists:flatten(["line ", file:format_error(Problem)])};
        {error, Reason} -> {error, lists:flatten(file:format_error(Reason))}
    end.

-spec failure({error | exit | throw, term(), erlang:stacktrace()}) -> {error, string()}.
failure({Class, Reason, Stack}) ->
    IsOurs = fun(Module, _, _) -> lists:member(Module, [?MODULE, erl_eval, file]) end,
    Text = erl_error:format_exception(Class, Reason, Stack, #{stack_trim_fun => IsOurs}),
    {error, lists:flatten(io_lib:format("~ts", [string:trim(Text)]))}.

%% Funs and the like mean nothing outside this VM. They are meant for plugins, not for the compiler.
-spec plain(term()) -> term().
plain([Head | Tail]) -> [plain(Head) | plain(Tail)];
plain(Tuple) when is_tuple(Tuple) -> list_to_tuple(plain(tuple_to_list(Tuple)));
plain(Map) when is_map(Map) -> maps:from_list(plain(maps:to_list(Map)));
plain(Local) when is_function(Local); is_pid(Local); is_port(Local); is_reference(Local) -> undefined;
plain(Other) -> Other.

%% The script's error handler, which finds the modules that rebar3 brings along.
-spec undefined_function(module(), atom(), [term()]) -> term().
undefined_function(Module, Function, Arguments) ->
    _ = code:ensure_loaded(Module) =:= {module, Module} orelse borrow(Module),
    error_handler:undefined_function(Module, Function, Arguments).

-spec undefined_lambda(module(), function(), [term()]) -> term().
undefined_lambda(Module, Fun, Arguments) ->
    error_handler:undefined_lambda(Module, Fun, Arguments).

-spec borrow(module()) -> ok.
borrow(Module) ->
    Name = atom_to_list(Module) ++ ".beam",
    _ = [code:load_binary(Module, File, Beam) || {File, Beam} <- rebar3_files(), filename:basename(File) =:= Name],
    _ = Module =:= rebar_log andalso erlang:module_loaded(Module) andalso Module:init(api, Module:default_level()),
    ok.

-spec rebar3_files() -> [{file:filename(), binary()}].
rebar3_files() ->
    case persistent_term:get(?MODULE, none) of
        none ->
            Files = try
                        {ok, Sections} = escript:extract(os:find_executable("rebar3"), []),
                        {ok, Archived} = zip:extract(proplists:get_value(archive, Sections), [memory]),
                        Archived
                    catch
                        _:_ -> []
                    end,
            persistent_term:put(?MODULE, Files),
            Files;
        Files ->
            Files
    end.
