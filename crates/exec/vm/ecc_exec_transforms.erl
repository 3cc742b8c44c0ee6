%% Runs a module's parse transforms in the calling VM: first those of the options, then those of its attributes.
-module(ecc_exec_transforms).
-export([run/3]).
-export_type([result/0]).

-type result() :: {ok, Forms :: term(), Warnings :: ecc_exec_result:problems()}
                | {error, Errors :: ecc_exec_result:problems(), Warnings :: ecc_exec_result:problems()}.

-spec run(term(), file:filename(), list()) -> result().
run(Forms, File, Options) when length(Forms) >= 0 ->
    Directives = lists:append([wrapped(Value) || {attribute, _, compile, Value} <- Forms]),
    case [Module || {parse_transform, Module} <- Options ++ Directives] of
        [] ->
            {ok, Forms, []};
        Modules ->
            Seen = proplists:delete(extra_chunks, ecc_exec_result:expanded(Options)),
            Step = fun(Module, {ok, Before, Warnings}) -> step(Module, Before, Warnings, File, Seen);
                      (_, Failed) -> Failed
                   end,
            Run = fun() -> lists:foldl(Step, {ok, lists:filtermap(fun without_requests/1, Forms), []}, Modules) end,
            case lists:member(no_spawn_compiler_process, Options) of
                true -> Run();
                false -> apart(Run, fun(Reason) -> crashed(hd(Modules), {exit, Reason, []}, [], File) end)
            end
    end;
run(NoForms, _File, _Options) ->
    {ok, NoForms, []}.

-spec wrapped(term()) -> list().
wrapped(List) when length(List) >= 0 -> List;
wrapped(Option) -> [Option].

%% The stored forms must not ask for the transforms again, since tools compile them anew.
-spec without_requests(term()) -> boolean() | {true, term()}.
without_requests({attribute, _, compile, {parse_transform, _}}) ->
    false;
without_requests({attribute, Anno, compile, List}) when length(List) >= 0 ->
    {true, {attribute, Anno, compile, List -- [Request || {parse_transform, _} = Request <- List]}};
without_requests(_Form) ->
    true.

%% Whatever a transform leaves in its process, the caller does not see.
-spec apart(fun(() -> result()), fun((term()) -> result())) -> result().
apart(Run, Killed) ->
    Tag = make_ref(),
    {_, Monitor} = spawn_monitor(erlang, apply, [fun finish/2, [Tag, Run]]),
    receive
        {'DOWN', Monitor, process, _, {Tag, Result}} -> Result;
        {'DOWN', Monitor, process, _, Reason} -> Killed(Reason)
    end.

-spec finish(reference(), fun(() -> result())) -> no_return().
finish(Tag, Run) ->
    exit({Tag, Run()}).

-spec step(term(), term(), ecc_exec_result:problems(), file:filename(), list()) -> result().
step(Name, _Forms, Warnings, File, _Options) when not is_atom(Name) ->
    Stack = [{erlang, atom_to_list, [Name], []}],
    {error, [{File, [{none, compile, {crash, transform_module, badarg, Stack}}]}], Warnings};
step(Module, Forms, Warnings, File, Options) ->
    Exists = code:ensure_loaded(Module) =:= {module, Module} andalso erlang:function_exported(Module, parse_transform, 2),
    try Exists andalso {Module:parse_transform(located(Module, Forms, Options), Options)} of
        false -> {error, [{File, [{none, compile, {undef_parse_transform, Module}}]}], Warnings};
        {{error, Errors, More}} -> {error, Errors, Warnings ++ More};
        {{warning, After, More}} -> {ok, After, Warnings ++ More};
        {After} -> {ok, After, Warnings}
    catch
        Class:Reason:Stack -> crashed(Module, {Class, Reason, Stack}, Warnings, File)
    end.

-spec crashed(term(), tuple(), ecc_exec_result:problems(), file:filename()) -> result().
crashed(Module, Exception, Warnings, File) ->
    {error, [{File, [{none, compile, {parse_transform, Module, Exception}}]}], Warnings}.

%% The caller or the transform may ask for lines without columns.
-spec located(module(), list(), list()) -> list().
located(Module, Forms, Options) ->
    Info = erlang:function_exported(Module, parse_transform_info, 0) andalso Module:parse_transform_info(),
    case {Info, proplists:get_value(error_location, Options)} of
        {#{error_location := line}, _} -> lists:map(fun on_lines/1, Forms);
        {_, line} -> lists:map(fun on_lines/1, Forms);
        _ -> Forms
    end.

-spec on_lines(tuple()) -> tuple().
on_lines({eof, {Line, _Column}}) -> {eof, Line};
on_lines({Tag, {{Line, _Column}, Module, Descriptor}}) -> {Tag, {Line, Module, Descriptor}};
on_lines({_, _} = Form) -> Form;
on_lines(Form) -> erl_parse:map_anno(fun(Anno) -> erl_anno:set_location(erl_anno:line(Anno), Anno) end, Form).
