-module(generator).
-moduledoc "Random, well-scoped, terminating programs: a few local functions, an exported one, and arguments for it.".
-export([program/1, source/1, functions_per_program/0]).
-export_type([program/0]).

-type program() :: #{entry := atom(), text := string(), inputs := [[term()]], grows := boolean()}.
-type type() :: grammar:type().

-define(LOCAL_FUNCTIONS, 3).
-define(INPUTS, 10).
-define(DEPTH, 3).

-record(scope, {
    depth = ?DEPTH :: integer(),
    in_guard = false :: boolean(),
    variables = [] :: [{string(), type()}],
    functions = [] :: [{string(), [type()], type()}],
    self = "" :: string()
}).

-spec functions_per_program() -> pos_integer().
functions_per_program() -> ?LOCAL_FUNCTIONS + 1.

-doc "The same seed gives the same program.".
-spec program(pos_integer()) -> program().
program(Seed) ->
    _ = rand:seed(exsss, Seed),
    put(variables, 0),
    Names = [lists:concat([f, Seed, "_", Index]) || Index <- lists:seq(1, ?LOCAL_FUNCTIONS)],
    %% Programs that are measured for growth come ten in a row, so that few modules need erlc's optimiser.
    {Results, Functions, Types} =
        case {(Seed - 1) div 10 rem 16, Seed rem 3} of
            {7, _} -> {[loop], growth_grammar:loop_functions(), [int]};
            {15, _} -> {[ask], growth_grammar:ask_functions(), [int]};
            {_, 0} -> {[flow], grammar:flow_functions(), [flow, flow, flow, flow]};
            _ -> {grammar:types(), grammar:functions(), [int, int, float, bin, list, rec, one_of(grammar:types())]}
        end,
    Grows = lists:member(Results, [[loop], [ask]]),
    Local = fun(Name, Known) -> local_function(Name, one_of(Results), weighted(Functions), Known) end,
    {Locals, Scope} = lists:mapfoldl(Local, #scope{}, Names),
    Head = lists:join(", ", [lists:concat(["`+", Type, "`"]) || Type <- Types]),
    Entry = lists:concat([f, Seed]),
    Calls = case Results of
                [loop] -> [["catch ", Name, "(200, `=small`)"] || Name <- Names];
                [ask] -> [["probe:mailbox(fun() -> R = `make_ref()|monitor(process, self())`, ", Name, "(R) end)"] || Name <- Names];
                _ -> [["catch `call ", Name, "`"] || Name <- Names] ++ [["catch `", atom_to_list(lists:last(Results)), "`"]]
            end,
    Template = lists:flatten(["`self`(", Head, ")`!` -> {", lists:join(", ", Calls), "}."]),
    Text = ["-export([", Entry, "/", integer_to_list(length(Types)), "]). \n", fill(Template, any, Scope#scope{self = Entry}), "\n", Locals],
    Inputs = [[input(Type) || Type <- Types] || _ <- lists:seq(1, if Grows -> 2; true -> ?INPUTS end)],
    #{entry => list_to_atom(Entry), text => lists:flatten(Text), inputs => Inputs, grows => Grows}.

-doc "The module `random_program` with these programs. Exports come first, as the language demands.".
-spec source([program()]) -> string().
source(Programs) ->
    {Exports, Functions} = lists:unzip([list_to_tuple(string:split(Text, "\n")) || #{text := Text} <- Programs]),
    lists:flatten(["-module(random_program).\n", Exports, "\n-record(r, {n = 0, b = <<>>, x}).\n", Functions]).

-spec local_function(string(), type(), {[type() | same], string()}, #scope{}) -> {iolist(), #scope{}}.
local_function(Name, Result, {Parameters, Template}, Scope) ->
    Signature = {Name, [resolve(Parameter, Result) || Parameter <- Parameters], Result},
    Text = fill(Template, Result, Scope#scope{self = Name}),
    {[Text, "\n"], Scope#scope{functions = [Signature | Scope#scope.functions]}}.

-spec input(type()) -> term().
input(Type) ->
    Text = string:replace(one_of(grammar:literals(now_and_then_any(Type))), "#r{}", "{r,0,<<>>,undefined}", all),
    case lists:flatten(Text) of
        "#r" ++ _ -> {r, input(int), input(bin), input(any)};
        Plain ->
            {ok, Tokens, _} = erl_scan:string(Plain ++ "."),
            {ok, Expressions} = erl_parse:parse_exprs(Tokens),
            element(2, erl_eval:exprs(Expressions, #{}))
    end.

%% Values of the wrong type make exceptions, and guards that fail.
-spec now_and_then_any(type()) -> type().
now_and_then_any(Type) -> weighted([{1, any}, {39, Type}]).

-spec expression(type(), #scope{}) -> iolist().
expression(Type, #scope{depth = Depth} = Scope) when Type =:= flow; Type =:= loop; Type =:= ask ->
    Deeper = Scope#scope{depth = Depth - 1},
    case {rand:uniform(5) =< Depth + 1, Type} of
        {true, flow} -> fill(weighted(grammar:flows()), flow, Deeper);
        {false, flow} -> leaf(flow, Scope);
        {true, _} -> fill(weighted(growth_grammar:around(Type)), Type, Deeper);
        {false, _} -> fill(weighted(growth_grammar:innermost(Type)), Type, Deeper)
    end;
expression(Wanted, #scope{depth = Depth, in_guard = InGuard} = Scope) ->
    Type = now_and_then_any(Wanted),
    Kinds = [{3 * Depth, grammar:in_guards(Type) ++ [T || not InGuard, T <- grammar:in_bodies(Type)]} || Depth > 0] ++
        [{Depth * Depth, grammar:of_any_type()} || Depth > 0, not InGuard],
    case weighted([{2, leaf} | Kinds]) of
        leaf -> leaf(Type, Scope);
        Templates -> fill(weighted(Templates), Type, Scope#scope{depth = Depth - 1})
    end.

-spec leaf(type(), #scope{}) -> string().
leaf(Type, #scope{variables = Variables, in_guard = InGuard}) ->
    Fitting = [{4, Name} || {Name, Other} <- Variables, Type =:= any orelse Other =:= Type],
    Literal = one_of(grammar:literals(Type)),
    weighted([{1, Literal} | [{1, "probe:hide(" ++ Literal ++ ")"} || not InGuard] ++ Fitting]).

-spec fill(string(), type(), #scope{}) -> iolist().
fill(Template, Type, Scope) -> fill(string:split(Template, "`", all), Type, Scope, Scope, []).

%% Text and holes alternate. `New` has the template's variables, each with whether its clause has ended.
-spec fill([string()], type(), #scope{}, #scope{}, [{string(), type(), open | closed}]) -> iolist().
fill([Text], _, _, _, _) ->
    [Text];
fill([Text, [Mark, First | _] = Hole | Rest], Type, Outer, Scope, New)
  when Mark =:= $+ orelse Mark =:= $*, is_integer(First, $a, $z) ->
    Name = "V" ++ integer_to_list(put(variables, get(variables) + 1)),
    Variable = {Name, resolve(list_to_atom(tl(Hole)), Type), open},
    [Text, [Name || Mark =:= $+] | fill(Rest, Type, Outer, Scope, New ++ [Variable])];
fill([Text, "!" | Rest], Type, Outer, _, New) ->
    Visible = [{Name, Its} || {Name, Its, open} <- New] ++ Outer#scope.variables,
    [Text | fill(Rest, Type, Outer, Outer#scope{variables = Visible}, New)];
fill([Text, ";" | Rest], Type, Outer, _, New) ->
    [Text | fill(Rest, Type, Outer, Outer, [{Name, Its, closed} || {Name, Its, _} <- New])];
fill([Text, [Digit] | Rest], Type, Outer, Scope, New) when Digit >= $1, Digit =< $9 ->
    {Name, Its, _} = lists:nth(Digit - $0, New),
    [Text, Name | fill(Rest, Type, Outer, Scope, lists:keyreplace(Name, 1, New, {Name, Its, open}))];
fill([Text, Hole | Rest], Type, Outer, Scope, New) ->
    Filled = hole(string:split(Hole, "|", all), Type, Scope),
    [Text, Filled | fill(Rest, Type, Outer, Scope, New)].

-spec hole([string()], type(), #scope{}) -> iolist().
hole([_, _ | _] = Words, _, _) -> one_of(Words);
hole(["self"], _, Scope) -> Scope#scope.self;
hole(["earlier"], _, #scope{functions = []}) -> "probe:hide";
hole(["earlier"], _, Scope) -> element(1, one_of(Scope#scope.functions));
hole(["any function"], _, Scope) -> one_of([Scope#scope.self | [Name || {Name, _, _} <- Scope#scope.functions]]);
hole(["leaf"], Type, Scope) -> leaf(Type, Scope#scope{in_guard = true});
hole(["=" ++ Type], _, _) -> one_of(grammar:literals(list_to_atom(Type)));
hole(["guard"], _, Scope) ->
    Test = fun() -> expression(bool, Scope#scope{in_guard = true, depth = min(2, Scope#scope.depth + 1)}) end,
    [Test() | [[one_of([", ", "; "]), Test()] || rand:uniform(4) =:= 1]];
hole(["call " ++ Name], _, Scope) -> call(lists:keyfind(Name, 1, Scope#scope.functions), Scope#scope{depth = 1});
hole(["call"], Type, Scope) ->
    case [Function || {_, _, Result} = Function <- Scope#scope.functions, Type =:= any orelse Result =:= Type] of
        [] -> expression(Type, Scope);
        Fitting -> call(one_of(Fitting), Scope)
    end;
hole([Type], Same, Scope) -> expression(resolve(list_to_atom(Type), Same), Scope).

-spec call({string(), [type()], type()}, #scope{}) -> iolist().
call({Name, Parameters, _}, Scope) -> [Name, "(", lists:join(", ", [expression(P, Scope) || P <- Parameters]), ")"].

-spec resolve(type() | same, type()) -> type().
resolve(same, Type) -> Type;
resolve(Type, _) -> Type.

-spec one_of([Choice, ...]) -> Choice.
one_of(Choices) -> lists:nth(rand:uniform(length(Choices)), Choices).

-spec weighted([{non_neg_integer(), Choice}, ...]) -> Choice.
weighted(Choices) -> pick(rand:uniform(lists:sum([Weight || {Weight, _} <- Choices])), Choices).

-spec pick(pos_integer(), [{non_neg_integer(), Choice}, ...]) -> Choice.
pick(Point, [{Weight, Choice} | _]) when Point =< Weight -> Choice;
pick(Point, [{Weight, _} | Rest]) -> pick(Point - Weight, Rest).
