%% The VM's connection to ecc: one process that owns the port, and passes on the frames that server.rs describes.
%%
%% Callers only monitor it, so they get no link, no exit, and no message once their call has returned.
-module(ecc_exec_port).
-export([call/3, connection/0]).

%% ecc defines this as its own path.
-ifndef(PROGRAM).
-define(PROGRAM, <<"ecc">>).
-endif.

-define(CALL, 0).
-define(REPLY, 1).
-define(QUESTION, 2).
-define(ANSWER, 3).
-define(CANCEL, 4).

%% How often a call is made before ecc's dying is put down to it.
-define(ATTEMPTS, 4).

%% ecc never frees an atom, so after this many calls a fresh one takes over.
-define(CALLS_PER_PORT, 2000).

-type answerer(State) :: fun((Question :: tuple(), State) -> {Answer :: term(), State}).

-record(call, {port :: port(), caller :: reference(), monitor :: reference()}).
-record(state, {%% Where new calls go. An older port stays open until its last call is done.
                port = none :: port() | none,
                last = 0 :: non_neg_integer(),
                calls = #{} :: #{pos_integer() => #call{}}}).

%% Sends an encoded request, and has `Answer` answer ecc's questions until the reply comes.
-spec call(iodata(), answerer(State), State) -> {ok, Reply :: term(), State} | {error, unicode:chardata()}.
call(Request, Answer, State) ->
    attempt(Request, Answer, State, ?ATTEMPTS).

-spec attempt(iodata(), answerer(State), State, pos_integer()) -> {ok, term(), State} | {error, unicode:chardata()}.
attempt(Request, Answer, State, Attempts) ->
    Connection = connection(),
    Tag = monitor(process, Connection, [{alias, demonitor}]),
    Connection ! {call, Tag, self(), Request},
    case try await(Connection, Tag, Answer, State) after demonitor(Tag, [flush]) end of
        {lost, _} when Attempts > 1 -> attempt(Request, Answer, State, Attempts - 1);
        {lost, Reason} -> {error, io_lib:format("~ts does not run, or keeps stopping: ~0tp", [?PROGRAM, Reason])};
        Result -> Result
    end.

-spec await(pid(), reference(), answerer(State), State) -> {ok, term(), State} | {lost, term()}.
await(Connection, Tag, Answer, State) ->
    receive
        {Tag, reply, Bytes} ->
            {ok, binary_to_term(Bytes), State};
        {Tag, {question, Number}, Bytes} ->
            {Term, Next} = Answer(binary_to_term(Bytes), State),
            Connection ! {answer, Number, term_to_iovec(Term)},
            await(Connection, Tag, Answer, Next);
        {Tag, lost, Reason} ->
            {lost, Reason};
        {'DOWN', Tag, process, _, Reason} ->
            {lost, Reason}
    end.

%% Starts the process if need be. It opens the port at the first call.
-spec connection() -> pid().
connection() ->
    case whereis(?MODULE) of
        undefined ->
            Started = spawn(fun start/0),
            %% An application that stops takes the processes of its group with it.
            true = group_leader(whereis(init), Started),
            try register(?MODULE, Started) catch error:badarg -> exit(Started, kill) end,
            connection();
        Running ->
            Running
    end.

-spec start() -> no_return().
start() ->
    _ = process_flag(trap_exit, true),
    loop(#state{}).

-spec loop(#state{}) -> no_return().
loop(State) ->
    loop(receive Message -> handle(Message, State) end).

-spec handle(term(), #state{}) -> #state{}.
handle({call, Caller, _, _} = Call, #state{port = none} = State) ->
    Settings = [{arg0, "ecc"}, {args, ["exec", "--serve"]}, {packet, 4}, binary, exit_status, hide],
    try open_port({spawn_executable, ?PROGRAM}, Settings) of
        Port -> handle(Call, State#state{port = Port})
    catch
        error:Reason -> Caller ! {Caller, lost, Reason}, State
    end;
handle({call, Caller, Pid, Request}, #state{port = Port, last = Last, calls = Calls}) ->
    Number = Last + 1,
    send(Port, Number, ?CALL, Request),
    Call = #call{port = Port, caller = Caller, monitor = monitor(process, Pid, [{tag, {gone, Number}}])},
    Next = case Number rem ?CALLS_PER_PORT of 0 -> none; _ -> Port end,
    #state{port = Next, last = Number, calls = Calls#{Number => Call}};
handle({_Port, {data, <<Number:64, Kind, Bytes/binary>>}}, #state{calls = Calls} = State)
  when is_map_key(Number, Calls) ->
    #call{caller = Caller} = map_get(Number, Calls),
    case Kind of
        ?QUESTION -> Caller ! {Caller, {question, Number}, Bytes}, State;
        ?REPLY -> Caller ! {Caller, reply, Bytes}, forget(Number, State)
    end;
handle({answer, Number, Answer}, #state{calls = Calls} = State) when is_map_key(Number, Calls) ->
    send((map_get(Number, Calls))#call.port, Number, ?ANSWER, Answer),
    State;
handle({{gone, Number}, _, process, _, _}, #state{calls = Calls} = State) when is_map_key(Number, Calls) ->
    send((map_get(Number, Calls))#call.port, Number, ?CANCEL, []),
    forget(Number, State);
handle({Port, {exit_status, Status}}, State) ->
    lose(Port, {exit_status, Status}, State);
handle({'EXIT', Port, Reason}, State) when is_port(Port) ->
    lose(Port, Reason, State);
handle(_Late, State) ->
    State.

%% Unlike port_command/2, a message does not fail if the port has just closed.
-spec send(port(), pos_integer(), byte(), iodata()) -> ok.
send(Port, Number, Kind, Body) ->
    Port ! {self(), {command, [<<Number:64, Kind>> | Body]}},
    ok.

-spec lose(port(), term(), #state{}) -> #state{}.
lose(Port, Reason, #state{port = Port} = State) ->
    lose(Port, Reason, State#state{port = none});
lose(Port, Reason, #state{calls = Calls} = State) ->
    Tell = fun(Number, #call{port = Own, caller = Caller}, Rest) when Own =:= Port ->
                   Caller ! {Caller, lost, Reason},
                   forget(Number, Rest);
              (_, _, Rest) ->
                   Rest
           end,
    maps:fold(Tell, State, Calls).

-spec forget(pos_integer(), #state{}) -> #state{}.
forget(Number, #state{port = Current, calls = Calls} = State) ->
    {#call{port = Port, monitor = Monitor}, Others} = maps:take(Number, Calls),
    demonitor(Monitor),
    _ = Port =:= Current orelse lists:keymember(Port, #call.port, maps:values(Others)) orelse (Port ! {self(), close}),
    State#state{calls = Others}.
