-module(compare_code).
-moduledoc "Reads the code that two compilers made of the same modules, and hands it to the reports.".
-export([main/1, family/1]).
-export_type([instruction/0, code/0]).

-type instruction() :: atom() | tuple().
%% The two compilers number funs and comprehensions differently, so these count as part of the function that has them.
-type code() :: #{string() => [instruction()]}.

-doc "What one function adds to a report, from erlc's code for it and ecc's.".
-callback note(Name :: string(), Erlc :: [instruction()], Ecc :: [instruction()], Notes :: map()) -> map().
-callback print(Notes :: map()) -> ok.

-spec main([string()]) -> no_return().
main([Names, Erlc, Ecc | Wanted]) ->
    Reports = [list_to_atom("report_" ++ Name) || Name <- string:lexemes(Names, ",")],
    Files = [File || File <- filelib:wildcard("*.beam", Ecc), filelib:is_file(filename:join(Erlc, File)),
                     Wanted =:= [] orelse lists:member(filename:rootname(File), Wanted)],
    Add = fun(File, All) -> note_module(filename:rootname(File), read(Erlc, File), read(Ecc, File), All) end,
    _ = [Report:print(Notes) || {Report, Notes} <- lists:foldl(Add, [{Report, #{}} || Report <- Reports], Files)],
    io:format("~b modules compared~n", [length(Files)]),
    halt().

-spec note_module(string(), code(), code(), [{module(), map()}]) -> [{module(), map()}].
note_module(Module, Erlc, Ecc, Reports) ->
    Pairs = [{Module ++ ":" ++ Name, Theirs, Ours} || Name := Theirs <- Erlc, #{Name := Ours} <- [Ecc]],
    [{Report, lists:foldl(fun({Name, Theirs, Ours}, Known) -> Report:note(Name, Theirs, Ours, Known) end, Notes, Pairs)}
     || {Report, Notes} <- Reports].

-spec read(file:filename(), file:filename()) -> code().
read(Folder, File) ->
    {beam_file, _, _, _, _, Functions} = beam_disasm:file(filename:join(Folder, File)),
    Groups = maps:groups_from_list(fun({function, Name, Arity, _, _}) -> family({Name, Arity}) end, Functions),
    #{Name => [Instruction || {function, _, _, _, Code} <- Group, Instruction <- Code] || Name := Group <- Groups}.

-doc "The top-level function that a function is, or was made for.".
-spec family({atom(), arity()}) -> string().
family({Name, Arity}) ->
    case re:run(atom_to_list(Name), "^-(?:inlined-)?(.*?/[0-9]+)-", [unicode, {capture, [1], list}]) of
        {match, [Outer]} -> Outer;
        nomatch -> lists:concat([Name, "/", Arity])
    end.
