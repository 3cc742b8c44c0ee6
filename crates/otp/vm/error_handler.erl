%% Puts off the start of OTP's kernel application, which is two thirds of a VM's start, until a transform needs it.
%%
%% The boot process stops in `pause/4`, and loads modules on demand for as long as they can do without the kernel. At the
%% first that cannot, it suspends everybody else, loads OTP's module of this name, and goes on with the boot script.
%% Its exit at the end of that script resumes the others.
-module(error_handler).
-export([pause/4, undefined_function/3, undefined_lambda/3]).

-define(BOOT, ecc_paused_boot).

%% The kernel's processes that are reached by name alone.
-define(NAMES, [file_server_2, logger, standard_error]).

%% A process in a long call of the operating system stops only when that returns, which is soon enough.
-define(SUSPEND_MS, 500).

%% Whether each of OTP's modules can do without the kernel, which this one cannot.
-type independent() :: #{module() => boolean()}.

%% `Otp` has the folders of kernel and stdlib.
-spec pause(CodePath :: [string()], Otp :: [string()], independent(), Main :: {module(), atom(), [term()]}) -> ok.
pause(CodePath, Otp, Independent, {Module, Function, Arguments}) ->
    System = processes(),
    register(?BOOT, self()),
    %% The helper needs these at once.
    [true, true] = [load(Name, find(Name, Otp)) || Name <- [lists, maps]],
    _ = [register(Name, spawn(fun() -> stand_in_for(Name) end)) || Name <- ?NAMES],
    _ = spawn(Module, Function, Arguments),
    load_on_demand(CodePath, Otp, Independent),
    suspend_all_but(System),
    _ = [unregister(Name) || Name <- ?NAMES],
    true = load(?MODULE, find(?MODULE, Otp)),
    ok.

-spec undefined_function(module(), atom(), [term()]) -> term().
%% `filename` needs this one, and others of its module need the kernel.
undefined_function(os, type, []) ->
    erlang:system_info(os_type);
undefined_function(Module, Function, Arguments) ->
    case demand(Module) andalso erlang:function_exported(Module, Function, length(Arguments)) of
        true -> apply(Module, Function, Arguments);
        false -> await_kernel(), ?MODULE:undefined_function(Module, Function, Arguments)
    end.

-spec undefined_lambda(module(), function(), [term()]) -> term().
undefined_lambda(Module, Fun, Arguments) ->
    await_kernel(),
    ?MODULE:undefined_lambda(Module, Fun, Arguments).

%% Returns `true` once the module is loaded, or `false` once the kernel runs.
-spec demand(module()) -> boolean().
demand(Module) ->
    Monitor = monitor(process, ?BOOT),
    %% Unlike a bare name, this may be unknown.
    {?BOOT, node()} ! {load, Module, self(), Monitor},
    receive
        {Monitor, loaded} -> demonitor(Monitor, [flush]);
        {'DOWN', Monitor, process, _, _} -> false
    end.

-spec await_kernel() -> ok.
await_kernel() ->
    false = demand(?MODULE),
    ok.

-spec load_on_demand([string()], [string()], independent()) -> ok.
load_on_demand(CodePath, Otp, Independent) ->
    {load, Module, Caller, Monitor} = receive {load, _, _, _} = Request -> Request end,
    IsLoaded = maybe
                   true ?= maps:get(Module, Independent, true),
                   false ?= erlang:module_loaded(Module),
                   {Folder, Beam} ?= find(Module, CodePath),
                   %% The kernel must not be started on a stranger's module of OTP's name.
                   true ?= case Independent of #{Module := _} -> lists:member(Folder, Otp); _ -> is_plain(Beam) end,
                   load(Module, {Folder, Beam})
               end,
    case IsLoaded of
        true -> Caller ! {Monitor, loaded}, load_on_demand(CodePath, Otp, Independent);
        _ -> ok
    end.

%% Whether a module cannot tell which others are loaded.
-spec is_plain(binary()) -> boolean().
is_plain(<<"FOR1", Beam/binary>>) -> binary:match(Beam, [<<"function_exported">>, <<"module_loaded">>]) =:= nomatch;
is_plain(_Compressed) -> false.

-spec find(module(), [string()]) -> {Folder :: string(), Beam :: binary()} | false.
find(Module, [Folder | Others]) ->
    case prim_file:read_file(file_name(Module, Folder)) of
        {ok, Beam} -> {Folder, Beam};
        {error, _} -> find(Module, Others)
    end;
find(_Module, []) ->
    false.

-spec file_name(module(), string()) -> string().
file_name(Module, Folder) ->
    Folder ++ "/" ++ atom_to_list(Module) ++ ".beam".

%% Whatever is out of the ordinary, such as an `-on_load` function, is left to the code server.
-spec load(module(), {string(), binary()} | false) -> boolean().
load(Module, Found) ->
    maybe
        {Folder, Beam} ?= Found,
        Code = erlang:prepare_loading(Module, Beam),
        false ?= not is_reference(Code) orelse erlang:has_prepared_code_on_load(Code),
        ok ?= erlang:finish_loading([Code]),
        %% The code server takes its first list of modules from there.
        init ! {self(), loaded, [{Module, file_name(Module, Folder)}]},
        true
    else
        _ -> false
    end.

-spec suspend_all_but([pid()]) -> ok.
suspend_all_but(Known) ->
    case processes() -- Known of
        [] -> ok;
        Running -> lists:foreach(fun suspend/1, Running), suspend_all_but(Running ++ Known)
    end.

-spec suspend(pid()) -> ok.
suspend(Process) ->
    Tag = make_ref(),
    try erlang:suspend_process(Process, [{asynchronous, Tag}]) of
        _ -> receive {Tag, _} -> ok after ?SUSPEND_MS -> ok end
    catch
        error:_Gone -> ok
    end.

%% Many transforms read a file, and the file server can do without the rest of the kernel.
-spec stand_in_for(atom()) -> no_return().
stand_in_for(Name) ->
    First = receive Message -> Message end,
    case Name of
        file_server_2 ->
            {ok, Server} = gen_server:start(file_server, [], []),
            forward(First, Server);
        _ ->
            await_kernel(),
            forward(First, Name)
    end.

-spec forward(term(), pid() | atom()) -> no_return().
forward(Message, To) ->
    To ! Message,
    receive Next -> forward(Next, To) end.
