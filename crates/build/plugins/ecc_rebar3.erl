%% Has ecc compile Erlang source for rebar3, in place of OTP's compiler. The lines that `ecc setup rebar3` puts in
%% rebar.config.script get this module from ecc and install it, before rebar3 has looked at its list of compilers.
%%
%% rebar3 names all the applications of a round (dependencies, the project's own, their tests) before it asks for the
%% first to be compiled. They go to ecc together, and ecc scans them, orders them and finds what has changed.
-module(ecc_rebar3).
-export([install/1, init/1, context/1, needed_files/4, dependencies/3, compile/4, clean/2, format_error/1]).

-define(PROTOCOL, 1).

-type app() :: rebar_app_info:t().
-type problem() :: {error | warning, File :: string(), erl_anno:location() | none, Message :: binary()}.
-type module_result() :: #{source := string(), output := string(), state := compiled | unchanged | failed,
                           log := binary(), problems := [problem()]}.

-spec install(Program :: file:filename()) -> ok.
install(Program) ->
    persistent_term:put(?MODULE, Program),
    Replace = fun(rebar_compiler_erl) -> ?MODULE; (Other) -> Other end,
    application:set_env(rebar, compilers, lists:map(Replace, application:get_env(rebar, compilers, []))),
    case os:getenv("ECC_TRIAL") of
        false -> ok;
        _ -> application:set_env(rebar, providers, [?MODULE | application:get_env(rebar, providers, [])])
    end.

%% Only for `ecc setup`. rebar3 has now read its configuration and has fetched nothing, and compiles a trial application.
-spec init(rebar_state:t()) -> no_return().
init(State) ->
    {ok, App} = rebar_app_info:new(trial, "0", os:getenv("ECC_TRIAL")),
    ok = rebar_compiler:compile_all(rebar_state:compilers(State), App),
    halt().

%% With no source folders to look at, rebar3 leaves the scan to ecc.
-spec context(app()) -> map().
context(App) ->
    _ = put({?MODULE, pending}, [App | pending()]),
    #{src_dirs => [], include_dirs => [], src_ext => ".erl", out_mappings => [{".beam", rebar_app_info:ebin_dir(App)}]}.

-spec dependencies(file:filename(), file:filename(), [file:filename()]) -> [].
dependencies(_Source, _Folder, _Folders) ->
    [].

-spec needed_files(digraph:graph(), [], term(), app()) -> {{[], []}, {[], []}}.
needed_files(Graph, [], _Mappings, App) ->
    case lists:reverse(pending()) of
        [] -> ok;
        Apps ->
            _ = erase({?MODULE, pending}),
            build(Graph, Apps)
    end,
    lists:foreach(fun(Result) -> report(Result, App) end, results(App)),
    {{[], []}, {[], []}}.

-spec compile(file:filename(), term(), term(), term()) -> skipped.
compile(_Source, _Mappings, _Config, _Options) ->
    skipped.

-spec clean([], app()) -> ok.
clean([], App) ->
    _ = erase({?MODULE, pending}),
    rebar_compiler:clean([rebar_compiler_erl], App).

-spec format_error(binary()) -> io_lib:chars().
format_error(Message) ->
    io_lib:format("~ts", [Message]).

-spec pending() -> [app()].
pending() ->
    stored({?MODULE, pending}).

-spec results(app()) -> [module_result()].
results(App) ->
    stored({?MODULE, rebar_app_info:ebin_dir(App)}).

-spec stored(term()) -> list().
stored(Key) ->
    case get(Key) of
        undefined -> [];
        List -> List
    end.

%% All failures are shown at once, since one in a later application may be the cause of one in an earlier.
-spec build(digraph:graph(), [app()]) -> ok.
build(Graph, Apps) ->
    Home = filename:join(filename:dirname(rebar_app_info:out_dir(hd(Apps))), ".ecc"),
    Results = call(#{root => rebar_dir:get_cwd(),
                     cache => filename:join(Home, "rebar3.plugin"),
                     otp_root => code:root_dir(),
                     code_path => code_path(Home),
                     force => false,
                     groups => [group(Graph, App) || App <- Apps]}),
    ByFolder = maps:groups_from_list(fun(#{output := Output}) -> filename:dirname(Output) end, Results),
    _ = [put({?MODULE, Ebin}, maps:get(filename:join([Ebin]), ByFolder, []))
         || Ebin <- lists:map(fun rebar_app_info:ebin_dir/1, Apps)],
    case [report(Result, App) || App <- Apps, #{state := failed} = Result <- results(App)] of
        [] -> ok;
        _ -> rebar_api:abort()
    end.

-spec group(digraph:graph(), app()) -> map().
group(Graph, App) ->
    Folder = rebar_app_info:dir(App),
    Config = rebar_app_info:opts(App),
    {_, {_, Options}} = rebar_compiler_erl:needed_files(Graph, [], [], App),
    #{output => rebar_app_info:ebin_dir(App),
      options => Options,
      folders => [{filename:join(Folder, Name), rebar_dir:recursive(Config, Name)}
                  || Name <- rebar_dir:src_dirs(Config)],
      first => [filename:join(Folder, File) || File <- rebar_opts:get(Config, erl_first_files, []), is_list(File)]}.

%% rebar3's code path without OTP's part. Only this VM can read the folders inside rebar3's own archive, which hold the
%% parse transform of `rebar3 ct` and the headers and behaviours of plugins, so they are unpacked.
-spec code_path(file:filename()) -> [file:filename()].
code_path(Home) ->
    Otp = code:lib_dir() ++ "/",
    Folders = [Folder || Folder <- code:get_path(), Folder =/= ".", not lists:prefix(Otp, Folder)],
    Script = filename:dirname(code:lib_dir(rebar)),
    case filelib:is_regular(Script) of
        false -> Folders;
        true ->
            Copy = unpacked(Script, Home),
            [case string:prefix(Folder, Script ++ "/") of nomatch -> Folder; Inside -> filename:join(Copy, Inside) end
             || Folder <- Folders]
    end.

-spec unpacked(file:filename(), file:filename()) -> file:filename().
unpacked(Script, Home) ->
    Copy = filename:join(Home, lists:concat(["rebar3-", filelib:file_size(Script)])),
    _ = filelib:is_dir(Copy) orelse
        begin
            Draft = Copy ++ "-" ++ os:getpid(),
            ok = filelib:ensure_path(Draft),
            {ok, Sections} = escript:extract(Script, []),
            {ok, _} = zip:extract(proplists:get_value(archive, Sections), [{cwd, Draft}]),
            file:rename(Draft, Copy) =:= ok orelse file:del_dir_r(Draft)
        end,
    Copy.

-spec call(map()) -> [module_result()].
call(Plan) ->
    Port = open_port({spawn_executable, persistent_term:get(?MODULE)},
                     [{args, ["plugin"]}, binary, {packet, 4}, exit_status]),
    true = port_command(Port, term_to_binary({?PROTOCOL, Plan})),
    case receive_reply(Port, {error, <<"it stopped without an answer">>}) of
        {ok, Results, _Removed} -> Results;
        {error, Message} -> rebar_api:abort("ecc: ~ts", [Message])
    end.

-spec receive_reply(port(), term()) -> term().
receive_reply(Port, Reply) ->
    receive
        {Port, {data, Bytes}} -> receive_reply(Port, binary_to_term(Bytes));
        {Port, {exit_status, _}} -> Reply
    end.

%% rebar3 formats the messages, so they look as they always do.
-spec report(module_result(), app()) -> ok.
report(#{state := unchanged}, _App) ->
    ok;
report(#{state := State, source := Source, log := Log, problems := Problems}, App) ->
    Config = rebar_app_info:opts(App),
    Shown = fun(File) -> rebar_compiler:format_error_source(File, Config) end,
    Select = fun(Wanted) ->
                     [{Shown(File), [{Location, ?MODULE, Message}]}
                      || {Severity, File, Location, Message} <- Problems, Severity =:= Wanted]
             end,
    io:put_chars(Log),
    _ = State =:= failed andalso rebar_api:error("Compiling ~ts failed", [Shown(Source)]),
    rebar_compiler:maybe_report(formatted(Source, Select(error), Select(warning), Config)).

-spec formatted(file:filename(), list(), list(), term()) -> {error, list(), list()}.
formatted(Source, Errors, Warnings, Config) ->
    case erlang:function_exported(rebar_compiler, error_tuple, 5) of
        true -> rebar_compiler:error_tuple(Source, Errors, Warnings, Config, []);
        false -> rebar_compiler:error_tuple(Source, Errors, Warnings, [])
    end.
