%% Runs rebar3 on many projects in one VM, and writes down what a build has left in each. See tools/compare-builds.
-module(outcomes).
-export([main/1]).

-type job() :: {Folder :: string(), Variables :: [{string(), string()}], rebar3 | built | failed, Arguments :: [string()]}.

%% Each outcome goes to a file beside its project's folder.
-spec main([string()]) -> no_return().
main([JobFile]) ->
    {ok, Jobs} = file:consult(JobFile),
    _ = lists:keymember(rebar3, 3, Jobs) andalso unpack_rebar3(filename:dirname(JobFile)),
    lists:foreach(fun write_outcome/1, Jobs),
    halt().

-spec unpack_rebar3(file:filename()) -> ok.
unpack_rebar3(Scratch) ->
    Folder = filename:join(Scratch, "escript"),
    ok = filelib:ensure_path(Folder),
    {ok, Sections} = escript:extract(os:find_executable("rebar3"), []),
    {ok, _} = zip:extract(proplists:get_value(archive, Sections), [{cwd, Folder}]),
    code:add_pathsz(filelib:wildcard(Folder ++ "/*/ebin")).

-spec write_outcome(job()) -> ok.
write_outcome({Folder, Variables, State, Arguments}) ->
    ok = file:set_cwd(Folder),
    Lines = case State =:= built orelse State =:= rebar3 andalso rebar3(Variables, Arguments) of
                true -> files(".");
                false -> ["failed\n"]
            end,
    Text = unicode:characters_to_binary(string:replace(Lines, filename:dirname(Folder), "", all)),
    ok = file:write_file(filename:dirname(Folder) ++ "/outcome", Text).

%% Projects share no names, so only the code path and the environment have to be put back.
-spec rebar3([{string(), string()}], [string()]) -> boolean().
rebar3(Variables, Arguments) ->
    Path = code:get_path(),
    _ = [os:putenv(Name, Value) || {Name, Value} <- Variables],
    Caller = self(),
    {_, Monitor} = spawn_monitor(fun() -> Caller ! {Caller, try element(1, rebar3:run(Arguments)) catch _:_ -> error end} end),
    receive {'DOWN', Monitor, process, _, _} -> ok end,
    Result = receive {Caller, Tag} -> Tag after 0 -> error end,
    _ = [os:unsetenv(Name) || {Name, _} <- Variables],
    _ = [code:del_path(Added) || Added <- code:get_path() -- Path],
    Result =:= ok.

-spec files(file:filename()) -> unicode:chardata().
files(Folder) ->
    {ok, Names} = file:list_dir(Folder),
    [file(filename:join(Folder, Name)) || Name <- lists:sort(Names) -- [".ecc", ".git", ".rebar3", "rebar.lock"]].

-spec file(file:filename()) -> unicode:chardata().
file(Path) ->
    Line = fun(Aspect, Value) -> io_lib:format("~ts ~s ~0tp~n", [Path, Aspect, Value]) end,
    case {file:read_link(Path), filelib:is_dir(Path), filename:extension(Path)} of
        {{ok, Target}, _, _} -> Line(link, Target);
        {_, true, _} -> files(Path);
        {_, _, ".app"} -> Line(terms, file:consult(Path));
        {_, _, ".beam"} -> [Line(Aspect, Value) || {Aspect, Value} <- aspects(Path)];
        {_, _, _} -> Line(contents, is_generated(Path) orelse file:read_file(Path))
    end.

-spec aspects(file:filename()) -> [{atom(), term()}].
aspects(Path) ->
    {ok, {_, [{_, Info}, {_, Attributes}, {_, Exports}, {_, Code}]}} =
        beam_lib:chunks(Path, [compile_info, attributes, exports, abstract_code]),
    [{options, proplists:get_value(options, Info)}, {source, proplists:get_value(source, Info)}
     | [Aspect || not is_generated(Path),
                  Aspect <- [{exports, Exports}, {attributes, lists:keydelete(vsn, 1, Attributes)}, {code, Code}]]].

%% ecc's yecc and leex write other code than OTP's.
-spec is_generated(file:filename()) -> boolean().
is_generated(Path) ->
    lists:prefix("generated_", filename:basename(Path)).
