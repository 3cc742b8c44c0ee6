%% Loads code into a running node, from a hidden node that listens to nobody. node.rs reads the replies.
-module(ecc_loader).
-export([serve/3]).

%% How long the node may take to answer, in milliseconds.
-define(PATIENCE, 60_000).

-type beam() :: {module(), file:filename(), binary()}.
-type request() :: release | {load, [beam()], refuse | purge}.

-spec serve(port(), Name :: string(), Cookie :: atom() | []) -> no_return().
serve(Port, Name, Cookie) ->
    %% Failures are reported as replies; a log message could quote the cookie.
    ok = logger:set_primary_config(level, none),
    receive
        {Port, {data, <<Id:64, Request/binary>>}} ->
            port_command(Port, [<<Id:64>>, term_to_binary(reply(binary_to_term(Request), Name, Cookie))]),
            serve(Port, Name, Cookie);
        {Port, eof} ->
            halt()
    end.

-spec reply(request(), string(), atom() | []) -> {atom(), term()}.
reply(Request, Name, Cookie) ->
    try
        {ok, handle(Request, connect(Name, Cookie))}
    catch
        throw:{_, _} = Failure -> Failure;
        error:{erpc, noconnection} -> {interrupted, "the connection was lost"};
        error:{erpc, timeout} -> {interrupted, "it did not answer in time"};
        error:{exception, Reason, _} -> {interrupted, text("it raised ~0tP", [Reason, 12])}
    end.

-spec connect(string(), atom() | []) -> node().
connect(Name, Cookie) ->
    {Alive, Host} = case string:split(Name, "@") of
                        [Before, After] -> {Before, After};
                        [_] -> {Name, element(2, inet:gethostname())}
                    end,
    Node = list_to_atom(Alive ++ "@" ++ Host),
    _ = is_alive() orelse start_distribution(Host),
    _ = Cookie =:= [] orelse erlang:set_cookie(Node, Cookie),
    _ = lists:member(Node, nodes(connected)) orelse shake_hands(Node),
    Node.

%% Nobody connects to this node, so it can share the host's name, which is then sure to be of the right kind.
-spec start_distribution(string()) -> true.
start_distribution(Host) ->
    Domain = case string:find(Host, ".") =:= nomatch andalso string:find(Host, ":") =:= nomatch of
                 true -> shortnames;
                 false -> longnames
             end,
    Own = list_to_atom(text("ecc_~s_~.36b@~ts", [os:getpid(), os:system_time(microsecond), Host])),
    case net_kernel:start(Own, #{name_domain => Domain, hidden => true, dist_listen => false}) of
        {ok, _} -> true;
        {error, {{shutdown, {failed_to_start_child, auth, {Why, _}}}, _}} when is_list(Why) ->
            throw({local, text("~ts", [Why])});
        {error, {{shutdown, {failed_to_start_child, auth, _}}, _}} ->
            throw({local, "the file .erlang.cookie cannot be used"});
        {error, _} ->
            throw({local, "its distribution does not start; check the host's name and any flags in ERL_FLAGS"})
    end.

%% net_kernel says only that a connection failed. Why is in the exit signal that it gets from the handshake.
-spec shake_hands(node()) -> true.
shake_hands(Node) ->
    Kernel = whereis(net_kernel),
    1 = erlang:trace(Kernel, true, ['receive']),
    Connected = net_kernel:hidden_connect_node(Node),
    1 = erlang:trace(Kernel, false, ['receive']),
    Failure = traced_failure(erlang:trace_delivered(Kernel), {unreachable, "no node of that name answers"}),
    Connected =:= true orelse throw(Failure).

-spec traced_failure(reference(), {atom(), string()}) -> {atom(), string()}.
traced_failure(Last, Failure) ->
    receive
        {trace, _, 'receive', {'EXIT', _, Reason}} -> traced_failure(Last, explain(Reason, Failure));
        {trace, _, _, _} -> traced_failure(Last, Failure);
        {trace_delivered, _, Last} -> Failure
    end.

-spec explain(term(), {atom(), string()}) -> {atom(), string()}.
explain({recv_challenge_ack_failed, _}, _) -> {cookie, ""};
explain({recv_challenge_failed, no_node, Name}, _) -> {unreachable, text("it calls itself ~ts", [Name])};
explain({recv_status_failed, _}, _) -> {unreachable, "it broke off the handshake; it may expect TLS, or a certificate"};
explain({ssl_connect_failed, _, _, _}, _) -> {unreachable, "the TLS handshake failed"};
explain(setup_timer_timeout, _) -> {unreachable, "the handshake timed out"};
explain(_, Failure) -> Failure.

-spec handle(request(), node()) -> term().
handle(release, Node) ->
    list_to_integer(call(Node, erlang, system_info, [otp_release]));
handle({load, Beams, OldCode}, Node) ->
    Modules = [Module || {Module, _, _} <- Beams],
    Purged = call(Node, lists, map, [fun code:soft_purge/1, Modules]),
    Held = [Module || {Module, false} <- lists:zip(Modules, Purged)],
    Users = lists:append([users(Node, Module) || Module <- Held]),
    _ = Users =:= [] orelse OldCode =:= purge orelse throw({old_code, Users}),
    load(Node, Beams, Held),
    Users.

%% The node looks at the code before it looks for old code, so no process dies for code that would not load.
-spec load(node(), [beam()], Held :: [module()]) -> ok.
load(Node, Beams, Held) ->
    case {call(Node, code, atomic_load, [Beams]), Beams} of
        {ok, _} ->
            ok;
        {{error, [{_, not_purged} | _]}, _} when Held =/= [] ->
            _ = call(Node, lists, map, [fun code:purge/1, Held]),
            load(Node, Beams, []);
        {{error, [{_, on_load_not_allowed}]}, [{Module, File, Beam}]} ->
            case call(Node, code, load_binary, [Module, File, Beam]) of
                {module, _} -> ok;
                {error, Reason} -> throw({rejected, {Module, Reason}})
            end;
        {{error, [First | _]}, _} ->
            throw({rejected, First})
    end.

%% The processes that run the module's old code.
-spec users(node(), module()) -> [{module(), Pid :: string(), Name :: atom() | []}].
users(Node, Module) ->
    Pids = call(Node, erlang, processes, []),
    Runs = call(Node, lists, zipwith, [fun erlang:check_process_code/2, Pids, [Module || _ <- Pids]]),
    [{Module, call(Node, erlang, pid_to_list, [Pid]), registered_name(Node, Pid)} || {Pid, true} <- lists:zip(Pids, Runs)].

-spec registered_name(node(), pid()) -> atom() | [].
registered_name(Node, Pid) ->
    case call(Node, erlang, process_info, [Pid, registered_name]) of
        {registered_name, Name} -> Name;
        _ -> []
    end.

-spec call(node(), module(), atom(), [term()]) -> dynamic().
call(Node, Module, Function, Arguments) ->
    erpc:call(Node, Module, Function, Arguments, ?PATIENCE).

-spec text(io:format(), [term()]) -> string().
text(Format, Arguments) ->
    lists:flatten(io_lib:format(Format, Arguments)).
