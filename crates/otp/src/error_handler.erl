%% Puts off the start of OTP's kernel application, which is two thirds of a VM's start, until a transform needs it.
%%
%% The boot process stops in `pause/3`, and loads modules on demand for as long as they can do without the kernel. At the
%% first that cannot, it suspends everybody else, loads OTP's module of this name, and goes on with the boot script.
%% Its exit at the end of that script resumes the others.
-module(error_handler).
-export([pause/3, undefined_function/3, undefined_lambda/3]).

-define(BOOT, ecc_paused_boot).

%% The kernel's processes that are reached by name alone.
-define(NAMES, [file_server_2, logger, standard_error]).

%% `NeedKernel` has `error_handler` among its keys.
-spec pause(CodePath :: [string()], NeedKernel :: #{module() => term()}, Main :: {module(), atom(), [term()]}) -> ok.
pause(CodePath, NeedKernel, {Module, Function, Arguments}) ->
    System = processes(),
    register(?BOOT, self()),
    ok = erl_prim_loader:set_path(CodePath),
    %% Callers take these for granted, and ask `erlang:function_exported/3` about them.
    [true, true] = [load(lists), load(maps)],
    _ = [register(Name, spawn(fun() -> stand_in_for(Name) end)) || Name <- ?NAMES],
    _ = spawn(Module, Function, Arguments),
    load_on_demand(NeedKernel),
    suspend_all_but(System),
    _ = [unregister(Name) || Name <- ?NAMES],
    true = load(?MODULE),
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

-spec load_on_demand(#{module() => term()}) -> ok.
load_on_demand(NeedKernel) ->
    receive {load, Module, Caller, Monitor} -> ok end,
    case not is_map_key(Module, NeedKernel) andalso (erlang:module_loaded(Module) orelse load(Module)) of
        true -> Caller ! {Monitor, loaded}, load_on_demand(NeedKernel);
        false -> ok
    end.

%% Whatever is out of the ordinary, such as an `-on_load` function, is left to the code server.
-spec load(module()) -> boolean().
load(Module) ->
    maybe
        {ok, Beam, File} ?= erl_prim_loader:get_file(atom_to_list(Module) ++ ".beam"),
        Code = erlang:prepare_loading(Module, Beam),
        false ?= not is_reference(Code) orelse erlang:has_prepared_code_on_load(Code),
        ok ?= erlang:finish_loading([Code]),
        %% The code server takes its first list of modules from there.
        init ! {self(), loaded, [{Module, File}]},
        true
    else
        _ -> false
    end.

-spec suspend_all_but([pid()]) -> ok.
suspend_all_but(Known) ->
    case processes() -- Known of
        [] -> ok;
        Running ->
            _ = [try erlang:suspend_process(Process) catch error:_ -> false end || Process <- Running],
            suspend_all_but(Running ++ Known)
    end.

%% Many transforms read a file, and the file server can do without the rest of the kernel.
-spec stand_in_for(atom()) -> no_return().
stand_in_for(Name) ->
    receive First -> ok end,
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
