%% Runs parse transforms for ecc in the user's VM. helper.rs describes the frames, transform.rs reads the replies.
-module(ecc_helper).
-export([start/1, configure/3, serve/4]).

-type forms() :: [erl_parse:abstract_form() | erl_parse:form_info()].
-type problem() :: {error | warning, File :: binary(), erl_anno:location() | none, module(), Descriptor :: binary(),
                    Message :: binary()}.
-type transform() :: {transform, module(), forms(), [term()]}.
-type read() :: {file | folder | application | variable, binary()} | {module, module()} | anything.
-type result() :: {undefined}
                | {crashed, Exception :: binary(), Message :: binary()}
                | {failed, [problem()]}
                | {done, [Unchanged :: non_neg_integer() | Encoded :: binary()], Messages :: [binary()], [problem()]}.

%% The way in for a lean VM, which boot.rs describes.
-spec start([string()]) -> no_return().
start([Output]) ->
    Port = open_port({fd, 0, list_to_integer(Output)}, [binary, eof, {packet, 4}]),
    receive {Port, {data, BootFile}} -> _ = prim_file:delete(binary_to_term(BootFile)); {Port, eof} -> halt() end,
    %% The real one brings a whole terminal with it, so it only runs if the user's flags ask for it.
    _ = whereis(user) =:= undefined andalso register(user, spawn(fun to_standard_error/0)),
    accept(Port).

%% The way in for a whole VM.
-spec serve(port(), [file:filename()], [file:filename()], [{module(), binary()}]) -> no_return().
serve(Port, Front, Back, StandIn) ->
    configure(Front, Back, StandIn),
    accept(Port).

-spec configure(Front :: [file:filename()], Back :: [file:filename()], StandIn :: [{module(), binary()}]) -> ok.
configure(Front, Back, StandIn) ->
    %% As in erlc, stray modules in the current folder must not shadow real ones.
    _ = code:del_path("."),
    ok = code:add_pathsa(lists:reverse(Front)),
    ok = code:add_pathsz(Back),
    _ = [code:load_binary(Module, [], Beam) || {Module, Beam} <- StandIn],
    %% Started by a transform, it would count as a program that the transform runs.
    _ = [Module:connection() || {ecc_exec_port = Module, _} <- StandIn],
    ok.

-spec to_standard_error() -> no_return().
to_standard_error() ->
    receive Request -> standard_error ! Request end,
    to_standard_error().

-spec accept(port()) -> no_return().
accept(Port) ->
    receive
        {Port, {data, <<Id:64, Request/binary>>}} ->
            _ = spawn(fun() -> port_command(Port, [<<Id:64>>, supervise(Request)]) end),
            accept(Port);
        {Port, eof} ->
            halt()
    end.

%% Runs the request in a process of its own, and is that process's standard output.
-spec supervise(binary()) -> binary().
supervise(Request) ->
    Supervisor = self(),
    Work = fun() ->
                   group_leader(Supervisor, self()),
                   Supervisor ! {self(), handle(binary_to_term(Request))}
           end,
    %% The forms are several times the size of their encoding; starting that big spares many collections.
    {Worker, Monitor} = spawn_opt(Work, [monitor, {min_heap_size, byte_size(Request)}]),
    term_to_binary(await(Worker, Monitor, <<>>)).

-spec await(pid(), reference(), binary()) -> {result(), Log :: binary()}.
await(Worker, Monitor, Log) ->
    receive
        {io_request, From, Tag, Request} ->
            {Reply, Printed} = print(Request),
            From ! {io_reply, Tag, Reply},
            await(Worker, Monitor, <<Log/binary, Printed/binary>>);
        {Worker, Result} ->
            {Result, Log};
        {'DOWN', Monitor, process, Worker, Reason} ->
            {crashed(exit, Reason, []), Log}
    end.

-spec print(term()) -> {Reply :: term(), Printed :: binary()}.
print(Request) ->
    try
        case Request of
            {put_chars, Encoding, Text} -> {ok, <<_/binary>> = unicode:characters_to_binary(Text, Encoding)};
            {put_chars, Encoding, M, F, Arguments} -> print({put_chars, Encoding, apply(M, F, Arguments)});
            getopts -> {[{binary, false}, {encoding, unicode}], <<>>};
            {setopts, _} -> {ok, <<>>};
            _ -> {{error, enotsup}, <<>>}
        end
    catch
        _:_ -> {{error, put_chars}, <<>>}
    end.

-spec handle(transform() | {observe, transform()}) -> result() | {observed, result(), [read()]}.
handle({observe, Request}) ->
    Observer = spawn_link(fun() -> observe([]) end),
    trace_reading(),
    _ = erlang:trace(self(), true, [call, set_on_spawn, {tracer, Observer}]),
    Result = handle(Request),
    _ = erlang:trace(self(), false, [call]),
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> Observer ! {report, self()} end,
    %% Calls into loaded modules are not traced, so any of them may have run.
    Root = code:root_dir(),
    Loaded = [{module, Module} || {Module, [_ | _] = File} <- code:all_loaded(), not lists:prefix(Root, File)],
    receive {Observer, Reads} -> {observed, Result, lists:usort(Loaded ++ Reads)} end;
handle({transform, Module, Forms, Options}) ->
    case loads(Module) andalso erlang:function_exported(Module, parse_transform, 2) of
        true ->
            try
                result(Module:parse_transform(located(Module, Forms), Options), Forms)
            catch
                Class:Reason:Stack -> crashed(Class, Reason, Stack)
            end;
        false ->
            {undefined}
    end.

%% Unlike `code:ensure_loaded/1`, this does not need the kernel.
-spec loads(module()) -> boolean().
loads(Module) ->
    try Module:module_info(module) =:= Module catch error:undef -> false end.

-spec trace_reading() -> ok.
trace_reading() ->
    Readers = [{file, open}, {file, read_file}, {file, read_file_info}, {file, read_link_info}, {file, list_dir},
               {file, list_dir_all}, {erl_prim_loader, get_file}, {erl_prim_loader, read_file},
               {code, which}, {code, ensure_loaded}, {code, load_file}, {code, get_object_code},
               {code, lib_dir}, {code, priv_dir}, {os, getenv}, {erlang, open_port}, {ecc_exec, file},
               {application, load}, {application, get_env}, {application, get_all_env}, {application, get_key}],
    Trace = fun({Module, Function}) -> erlang:trace_pattern({Module, Function, '_'}, true, [local]) end,
    case persistent_term:get({?MODULE, tracing}, false) of
        true -> ok;
        false ->
            ok = code:ensure_modules_loaded([application, file, os]),
            lists:foreach(Trace, Readers),
            persistent_term:put({?MODULE, tracing}, true)
    end.

-spec observe([read()]) -> term().
observe(Reads) ->
    receive
        {trace, _, call, {Module, Function, Arguments}} ->
            observe(try reads(Module, Function, Arguments) catch error:_ -> [] end ++ Reads);
        {report, Worker} ->
            Worker ! {self(), Reads}
    end.

-spec reads(module(), atom(), [term()]) -> [read()].
reads(file, open, [File, Modes]) ->
    [{file, text(filename:flatten(File))} || Modes -- [write, append, exclusive] =:= Modes];
reads(file, Function, [Folder]) when Function =:= list_dir; Function =:= list_dir_all ->
    [{folder, text(filename:flatten(Folder))}];
reads(code, Function, [Name | _]) when Function =:= lib_dir; Function =:= priv_dir -> [{application, file_name(Name)}];
reads(code, _, [Module | _]) -> [{module, Module} || is_atom(Module)];
reads(application, _, [Name | _]) ->
    [{file, text(File)} || is_atom(Name), [_ | _] = File <- [code:where_is_file(atom_to_list(Name) ++ ".app")]];
reads(os, getenv, [Name | _]) -> [{variable, text(Name)}];
reads(Module, _, [File | _]) when Module =:= file; Module =:= erl_prim_loader -> [{file, text(filename:flatten(File))}];
reads(_, _, _) -> [anything].

%% A transform may ask for lines without columns.
-spec located(module(), forms()) -> forms().
located(Module, Forms) ->
    case erlang:function_exported(Module, parse_transform_info, 0) andalso Module:parse_transform_info() of
        #{error_location := line} -> [without_columns(Form) || Form <- Forms];
        _ -> Forms
    end.

-spec without_columns(Form) -> Form when Form :: erl_parse:abstract_form() | erl_parse:form_info().
without_columns({eof, {Line, _}}) -> {eof, Line};
without_columns({Severity, {{Line, _}, Module, Reason}}) -> {Severity, {Line, Module, Reason}};
without_columns({_, _} = Info) -> Info;
without_columns(Form) -> erl_parse:map_anno(fun(Anno) -> erl_anno:set_location(erl_anno:line(Anno), Anno) end, Form).

-spec result(term(), forms()) -> result().
result({error, Errors, Warnings}, _) -> {failed, problems(error, Errors) ++ problems(warning, Warnings)};
result({warning, Forms, Warnings}, Before) -> done(Forms, Before, problems(warning, Warnings));
result(Forms, Before) -> done(Forms, Before, []).

-spec done(term(), forms(), [problem()]) -> result().
done(Forms, Before, Warnings) when length(Forms) >= 0 ->
    Originals = maps:groups_from_list(fun({_, Form}) -> key(Form) end, lists:enumerate(0, Before)),
    {Sent, _} = lists:mapfoldl(fun to_send/2, Originals, Forms),
    Messages = [message(Module, Reason) || {<<_/binary>>, {Tag, {_, Module, Reason}}} <- lists:zip(Sent, Forms),
                                           Tag =:= error orelse Tag =:= warning],
    {done, Sent, Messages, Warnings};
done(Other, _, _) ->
    {crashed, <<>>, text(io_lib:format("it returned ~tP instead of a list of forms", [Other, 20]))}.

%% A transform leaves most forms alone, and ecc still has those, so their positions will do.
-spec to_send(term(), Originals) -> {non_neg_integer() | binary(), Originals}
              when Originals :: #{term() => [{non_neg_integer(), term()}]}.
to_send(Form, Originals) ->
    Key = key(Form),
    case Originals of
        #{Key := [{Position, Form} | Later]} -> {Position, Originals#{Key := Later}};
        #{Key := [_ | Later]} -> {term_to_binary(Form), Originals#{Key := Later}};
        #{} -> {term_to_binary(Form), Originals}
    end.

-spec key(term()) -> term().
key(Form) when tuple_size(Form) > 2 -> {element(2, Form), element(3, Form)};
key(Form) -> Form.

-spec problems(error | warning, [{term(), [erl_scan:error_info()]}]) -> [problem()].
problems(Severity, Files) ->
    [{Severity, file_name(File), Location, Module, term_to_binary(Reason), message(Module, Reason)}
     || {File, Problems} <- Files, {Location, Module, Reason} <- Problems].

-spec file_name(term()) -> binary().
file_name({File, _Line}) -> file_name(File);
file_name(File) -> text(io_lib:format("~ts", [File])).

-spec message(module(), term()) -> binary().
message(Module, Reason) ->
    try
        text(Module:format_error(Reason))
    catch
        _:_ -> text(io_lib:format("~tp", [Reason]))
    end.

-spec crashed(error | exit | throw, term(), erlang:stacktrace()) -> result().
crashed(Class, Reason, Stack) ->
    Options = #{stack_trim_fun => fun(Module, _, _) -> Module =:= ?MODULE end,
                format_fun => fun(Term, _) -> io_lib:format("~tP", [Term, 50]) end},
    {crashed, term_to_binary({Class, Reason, Stack}), text(erl_error:format_exception(Class, Reason, Stack, Options))}.

-spec text(unicode:chardata()) -> binary().
text(Characters) ->
    <<_/binary>> = unicode:characters_to_binary(Characters).
