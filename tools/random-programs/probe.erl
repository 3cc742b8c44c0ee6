-module(probe).
-moduledoc "Runs compiled programs and records all that they do. It has a VM of its own, which wrong code may crash.".
-export([run/3, note/1, hide/1, stack/0, mailbox/1]).
-export_type([behaviour/0]).

-type behaviour() :: [observation()] | exhausted.
-type observation() :: {{Outcome :: term(), Notes :: [term()], Unread :: non_neg_integer()}, Growth :: [growth()]}.
%% What has grown with the size of the work, at which measurement.
-type growth() :: {stack | reductions, pos_integer()}.

-define(MAX_HEAP_WORDS, 4_000_000).
-define(MAX_MILLISECONDS, 5000).
-define(SHALLOW_WORDS, 150).
-define(OLD_MESSAGES, 600).

-doc """
What each program of the module `random_program`, compiled or as forms to evaluate, does with each of its inputs.
The limits on memory and time are multiplied by `Slack`.
""".
-spec run(binary() | [erl_parse:abstract_form()], [generator:program()], pos_integer()) -> [behaviour()].
run(Module, Programs, Slack) ->
    Apply = load(Module),
    [within_limits(Slack, fun() -> [observe(Apply, Entry, Input) || Input <- Inputs] end)
     || #{entry := Entry, inputs := Inputs} <- Programs].

-spec load(binary() | [erl_parse:abstract_form()]) -> fun((atom(), [term()]) -> term()).
load(Beam) when is_binary(Beam) ->
    _ = code:purge(random_program),
    {module, random_program} = code:load_binary(random_program, "random_program", Beam),
    fun(Name, Arguments) -> apply(random_program, Name, Arguments) end;
load(Forms) ->
    Apply = fun(Name, Arguments) -> apply(map_get(Name, persistent_term:get(functions)), Arguments) end,
    persistent_term:put(functions, #{Name => element(2, erl_eval:expr({'fun', Anno, {clauses, Clauses}}, #{}, {value, Apply}))
                                     || {function, Anno, Name, _, Clauses} <- erl_expand_records:module(Forms, [])}),
    Apply.

-doc "The side effect of random programs. A copy is kept, so that a later change in place shows as a difference.".
-spec note(Value) -> Value.
note(Value) ->
    put(notes, [{Value, binary_to_term(term_to_binary(Value))} | get(notes)]),
    Value.

-doc "Keeps a constant from the optimiser.".
-spec hide(Value) -> Value.
hide(Value) -> Value.

-doc "Called at the end of a long loop, to see whether that has run in constant stack.".
-spec stack() -> ok.
stack() ->
    {stack_size, Words} = process_info(self(), stack_size),
    measured(stack, Words > ?SHALLOW_WORDS).

-doc "Does some work behind many old messages, to see whether it looks at them.".
-spec mailbox(fun(() -> Result)) -> Result.
mailbox(Work) ->
    lists:foreach(fun(Number) -> self() ! {old, Number} end, lists:seq(1, ?OLD_MESSAGES)),
    true = garbage_collect(),
    {reductions, Before} = process_info(self(), reductions),
    Result = Work(),
    {reductions, After} = process_info(self(), reductions),
    measured(reductions, After - Before > ?OLD_MESSAGES - 50),
    _ = note(flush(0)),
    Result.

-spec measured(stack | reductions, boolean()) -> ok.
measured(What, HasGrown) ->
    put(measurements, [{What, HasGrown} | get(measurements)]),
    ok.

-spec within_limits(pos_integer(), fun(() -> behaviour())) -> behaviour().
within_limits(Slack, Work) ->
    Limit = #{size => Slack * ?MAX_HEAP_WORDS, error_logger => false, include_shared_binaries => true},
    Parent = self(),
    {Pid, Monitor} = spawn_opt(fun() -> Parent ! {self(), Work()} end, [monitor, {max_heap_size, Limit}]),
    {ok, Timer} = timer:kill_after(Slack * ?MAX_MILLISECONDS, Pid),
    receive {'DOWN', Monitor, _, _, _} -> _ = timer:cancel(Timer) end,
    receive {Pid, Behaviour} -> Behaviour after 0 -> exhausted end.

-spec observe(fun((atom(), [term()]) -> term()), atom(), [term()]) -> observation().
observe(Apply, Entry, Input) ->
    put(notes, []),
    put(measurements, []),
    Outcome = try Apply(Entry, Input) catch Class:Reason -> {Class, Reason} end,
    Growth = [{What, Number} || {Number, {What, true}} <- lists:enumerate(lists:reverse(get(measurements)))],
    {{comparable({Outcome, Input}), comparable(get(notes)), flush(0)}, Growth}.

-spec flush(non_neg_integer()) -> non_neg_integer().
flush(Count) -> receive _ -> flush(Count + 1) after 0 -> Count end.

%% Stack traces, funs and references differ between two correct runs.
-spec comparable(term()) -> term().
comparable({'EXIT', {Reason, [{_, _, _, _} | _]}}) -> {'EXIT', comparable(Reason)};
comparable([Head | Tail]) -> [comparable(Head) | comparable(Tail)];
comparable(Tuple) when is_tuple(Tuple) -> list_to_tuple(comparable(tuple_to_list(Tuple)));
comparable(Map) when is_map(Map) -> #{comparable(Key) => comparable(Value) || Key := Value <- Map};
comparable(Opaque) when is_function(Opaque); is_reference(Opaque) -> opaque;
comparable(Plain) -> Plain.
