-module(report_operands).
-moduledoc "The kinds of operand that ecc gives an instruction and erlc never does, and the numbers that it takes further.".
-behaviour(compare_code).
-export([note/4, print/1]).

%% An instruction, the position of an operand in it, and the kind of that.
-type place() :: {Name :: term(), Position :: term(), Kind :: term()}.

-spec note(string(), [compare_code:instruction()], [compare_code:instruction()], map()) -> map().
note(Name, Erlc, Ecc, Notes) ->
    Seen = [{{Compiler, Place}, Size} || {Compiler, Code} <- [{erlc, Erlc}, {ecc, Ecc}], I <- Code, {Place, Size} <- operands(I)],
    Keep = fun({Key, Size}, Known) ->
               case Known of
                   #{Key := {Largest, _}} when Largest >= Size -> Known;
                   _ -> Known#{Key => {Size, Name}}
               end
           end,
    lists:foldl(Keep, Notes, Seen).

-spec operands(compare_code:instruction()) -> [{place(), integer()}].
operands(Name) when is_atom(Name) -> [{{Name, 0, none}, 0}];
operands({Name, _}) when Name =:= line; Name =:= label -> [];
operands({test, Name, Label, Operands}) -> positions(Name, lists:flatten([Label, Operands]));
operands({bif, Name, Label, Operands, Result}) -> positions({bif, Name}, [Label, Result | Operands]);
operands({gc_bif, Name, Label, Live, Operands, Result}) -> positions({gc_bif, Name}, [Label, Live, Result | Operands]);
operands({bs_match, Label, Context, {commands, Commands}}) ->
    positions(bs_match, [Label, Context, length(Commands)]) ++
        [Operand || Command <- Commands, [Name | Rest] <- [tuple_to_list(Command)], Operand <- positions({bs_match, Name}, Rest)];
operands({bs_create_bin, Label, Heap, Live, Unit, Result, {list, Segments}}) ->
    positions(bs_create_bin, [Label, Heap, Live, Unit, Result, length(Segments) div 6]) ++ segments(Segments);
operands(Instruction) ->
    [Name | Operands] = tuple_to_list(Instruction),
    positions(Name, Operands).

-spec segments([term()]) -> [{place(), integer()}].
segments([{atom, Type}, _, Unit, Flags, Value, Size | Rest]) ->
    positions({bs_create_bin, Type}, [Unit, Flags, Value, Size]) ++ segments(Rest);
segments([]) -> [].

-spec positions(term(), [term()]) -> [{place(), integer()}].
positions(Name, Operands) ->
    [{{Name, Position, Kind}, Size} || {Position, Operand} <- lists:enumerate(Operands), {Kind, Size} <- kinds(Operand)].

-spec kinds(term()) -> [{term(), integer()}].
kinds({tr, Register, _}) -> [{{typed, Kind}, 0} || {Kind, _} <- kinds(Register)];
kinds({Register, _}) when Register =:= x; Register =:= y -> [{Register, 0}];
kinds({fr, Number}) -> [{fr, Number}];
kinds({f, 0}) -> [{no_label, 0}];
kinds({integer, Value}) -> [{if abs(Value) < 1 bsl 59 -> small; true -> big end, 0}];
kinds({list, Items}) -> kinds(Items);
kinds(Items) when is_list(Items) -> [{list, length(Items)} | [{{item, Kind}, Size} || Item <- Items, {Kind, Size} <- kinds(Item)]];
kinds(Number) when is_integer(Number) -> [{number, Number}];
kinds({Tag, _}) when is_atom(Tag) -> [{Tag, 0}];
kinds(nil) -> [{nil, 0}];
kinds(_) -> [{other, 0}].

-spec print(map()) -> ok.
print(Notes) ->
    lists:foreach(fun({Place, {Size, Example}}) ->
                      case Notes of
                          #{{erlc, Place} := {Theirs, _}} when Size =< 2 * Theirs -> ok;
                          #{{erlc, Place} := {Theirs, _}} -> io:format("~0p: ~b in ~ts, erlc ~b~n", [Place, Size, Example, Theirs]);
                          _ -> io:format("~0p: only ecc, in ~ts~n", [Place, Example])
                      end
                  end,
                  lists:sort([{Place, Largest} || {ecc, Place} := Largest <- Notes])).
