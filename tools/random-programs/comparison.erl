-module(comparison).
-moduledoc "Compiles random programs with ecc and with OTP's compiler, runs them, and shrinks those that disagree.".
-export([main/1]).

-define(PROGRAMS_PER_MODULE, 10).
%% Where a garbage collection falls decides whether a program near a limit passes it, so ecc's code gets more room than the reference.
-define(SLACK, 3).
-define(UNOPTIMISED, [no_copt, no_bool_opt, no_ssa_opt, no_share_opt, no_recv_opt, no_bsm_opt, no_throw_opt, no_postopt]).

%% `erl_eval`, or the compiler with these options.
-type reference_kind() :: evaluated | [atom()].
-type verdict() :: agree | no_reference | {differ, Flags :: [string()], Expected :: term(), Found :: term()}.

-doc "Takes the ecc program, the `erl` that runs the code, a scratch folder, the number of functions and the first seed.".
-spec main([string()]) -> no_return().
main([Ecc, Erl, Folder, Functions, FirstSeed]) ->
    put(ecc, Ecc),
    put(erl, Erl),
    ok = file:set_cwd(Folder),
    start_vm(),
    Count = ceil(list_to_integer(Functions) / generator:functions_per_program() / ?PROGRAMS_PER_MODULE),
    Starts = [list_to_integer(FirstSeed) + Index * ?PROGRAMS_PER_MODULE || Index <- lists:seq(0, Count - 1)],
    Verdicts = lists:flatmap(fun check_module/1, Starts),
    [Agree, Differ, Unjudged] =
        [generator:functions_per_program() * length([V || V <- Verdicts, V =:= Kind]) || Kind <- [agree, differ, no_reference]],
    io:format("~b functions agree, ~b are in programs that differ, ~b have no reference~n", [Agree, Differ, Unjudged]),
    halt(min(Differ, 1)).

-spec check_module(pos_integer()) -> [agree | differ | no_reference].
check_module(First) ->
    Programs = [generator:program(Seed) || Seed <- lists:seq(First, First + ?PROGRAMS_PER_MODULE - 1)],
    case judge(generator:source(Programs), Programs) of
        agree -> [agree || _ <- Programs];
        _ -> [check_program(Program) || Program <- Programs]
    end.

-spec check_program(generator:program()) -> agree | differ | no_reference.
check_program(#{entry := Entry} = Program) ->
    Source = generator:source([Program]),
    case judge(Source, [Program]) of
        {differ, _, _, _} ->
            Small = shrinker:shrink(parse(Source), fun(Candidate) -> still_differs(Candidate, Program) end),
            io:format("%% ~s: ~tp~n~ts~n", [Entry, judge(print(Small), [Program]), print(Small)]),
            differ;
        Verdict -> Verdict
    end.

%% Shrinking also makes trees that no source can have.
-spec still_differs([erl_parse:abstract_form()], generator:program()) -> boolean().
still_differs(Forms, Program) ->
    try print(Forms) of
        Source -> is_tuple(judge(Source, [Program]))
    catch
        error:_ -> false
    end.

%% The references are asked from the cheapest on. Each has faults and quirks of its own, so one that agrees is enough.
-spec judge(unicode:chardata(), [generator:program()]) -> verdict().
judge(Source, Programs) ->
    ok = file:write_file("random_program.erl", unicode:characters_to_binary(Source)),
    Forms = parse(Source),
    Ask = fun(_, agree) -> agree;
             (Reference, Earlier) ->
                 case compare(Forms, Programs, Reference) of
                     no_reference -> Earlier;
                     Verdict -> Verdict
                 end
          end,
    lists:foldl(Ask, no_reference, [evaluated || not grows(Programs)] ++ [?UNOPTIMISED, []]).

-spec grows([generator:program()]) -> boolean().
grows(Programs) -> lists:any(fun(#{grows := Grows}) -> Grows end, Programs).

%% Whatever gives the results, growth must be no worse than that of the optimised code.
-spec compare([erl_parse:abstract_form()], [generator:program()], reference_kind()) -> verdict().
compare(Forms, Programs, Options) ->
    maybe
        {ok, Plain} ?= reference(Forms, Programs, Options),
        {ok, Optimised} ?= case grows(Programs) of
                               true -> reference(Forms, Programs, []);
                               false -> {ok, Plain}
                           end,
        Expected = [[{Result, Growth} || {Result, _} <- Results && {_, Growth} <- Growths]
                    || Results <- Plain && Growths <- Optimised],
        Runs = [{Flags, forgive(Expected, run_with_ecc(Flags, Programs))} || Flags <- [[], ["+check_assumptions"]]],
        case [{Flags, Found} || {Flags, Found} <- Runs, Found =/= Expected] of
            [] -> agree;
            [{Flags, Found} | _] -> list_to_tuple([differ, Flags | first_difference(Expected, Found)])
        end
    end.

-spec reference([erl_parse:abstract_form()], [generator:program()], reference_kind()) -> {ok, [probe:behaviour()]} | no_reference.
reference(Forms, Programs, Options) ->
    maybe
        {ok, random_program, Code} ?= prepare(Forms, Options),
        [_ | _] = Behaviours ?= run(Code, Programs, 1),
        false ?= lists:member(exhausted, Behaviours),
        {ok, Behaviours}
    else
        _ -> no_reference
    end.

-spec prepare([erl_parse:abstract_form()], reference_kind()) -> term().
prepare(Forms, evaluated) ->
    maybe
        {ok, _} ?= erl_lint:module(Forms),
        {ok, random_program, Forms}
    end;
prepare(Forms, Options) -> quietly(fun() -> compile:forms(Forms, [return_errors | Options]) end).

%% Code may grow less than expected.
-spec forgive(term(), term()) -> term().
forgive([Expected | Rest], [Found | Others]) -> [forgive(Expected, Found) | forgive(Rest, Others)];
forgive({_, Allowed}, {Result, Growth}) when is_list(Growth) -> {Result, case Growth -- Allowed of [] -> Allowed; _ -> Growth end};
forgive(_, Found) -> Found.

%% OTP's compiler prints when it crashes, whatever its options say.
-spec quietly(fun(() -> Result)) -> Result.
quietly(Work) ->
    {Terminal, {ok, Log}} = {group_leader(), file:open("erlc.log", [write])},
    true = group_leader(Log, self()),
    try Work() after true = group_leader(Terminal, self()), ok = file:close(Log) end.

-spec first_difference(term(), term()) -> [term()].
first_difference([Same | Expected], [Same | Found]) -> first_difference(Expected, Found);
first_difference([[_ | _] = Expected | _], [[_ | _] = Found | _]) -> first_difference(Expected, Found);
first_difference([Expected | _], [Found | _]) -> [Expected, Found];
first_difference(_, Failure) -> [success, Failure].

-spec run_with_ecc([string()], [generator:program()]) -> [probe:behaviour()] | {failed, term()}.
run_with_ecc(Flags, Programs) ->
    Arguments = ["compile", "-W0", "random_program.erl" | Flags],
    case await(open_port({spawn_executable, get(ecc)}, [{args, Arguments}, exit_status, stderr_to_stdout]), []) of
        {0, _} ->
            {ok, Beam} = file:read_file("random_program.beam"),
            run(Beam, Programs, ?SLACK);
        {_, Output} -> {failed, Output}
    end.

-spec await(port(), string()) -> {non_neg_integer(), string()}.
await(Port, Output) ->
    receive
        {Port, {data, More}} -> await(Port, Output ++ More);
        {Port, {exit_status, Status}} -> {Status, Output}
    end.

-spec run(binary() | [erl_parse:abstract_form()], [generator:program()], pos_integer()) -> [probe:behaviour()] | {failed, term()}.
run(Code, Programs, Slack) ->
    try
        peer:call(get(vm), probe, run, [Code, Programs, Slack], infinity)
    catch
        error:Reason -> {failed, Reason};
        exit:_ ->
            start_vm(),
            {failed, vm_crashed}
    end.

-spec start_vm() -> ok.
start_vm() ->
    {ok, Peer, _} = peer:start(#{exec => get(erl), connection => standard_io, wait_boot => 120_000,
                                 args => ["-pa", filename:dirname(code:which(probe))]}),
    put(vm, Peer),
    ok.

%% A sum gets a line of its own, or the JIT would fuse it with a product in erlc's code and keep the sign of a zero.
-spec parse(unicode:chardata()) -> [erl_parse:abstract_form()].
parse(Source) ->
    ok = file:write_file("reference.erl", binary:replace(unicode:characters_to_binary(Source), ~" + ", ~"\n+ ", [global])),
    {ok, Forms} = epp:parse_file("reference.erl", []),
    [Form || Form <- tl(Forms), element(1, Form) =/= eof].

-spec print([erl_parse:abstract_form()]) -> unicode:chardata().
print(Forms) -> [erl_pp:form(Form, [{linewidth, 120}]) || Form <- Forms].
