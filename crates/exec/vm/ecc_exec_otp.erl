%% OTP's own `compile` and `v3_core`, whose names the stand-ins have taken. They are loaded under others when needed.
%%
%% This asks nothing of ecc, so it works when ecc does not, and on releases that ecc has never seen.
-module(ecc_exec_otp).
-export([call/3, fall_back/3, is_forbidden/0, module_of/1, format_error/1]).
-export_type([arguments/0]).

-type arguments() :: {file | forms, Input :: term(), Options :: list()}.

-define(FUNC_INFO, 2).
-define(ATOM_TAG, 2).

-spec call(compile | v3_core, atom(), list()) -> term().
call(Module, Function, Arguments) ->
    apply(loaded(Module), Function, Arguments).

%% Gives a call to OTP's compiler, and says so.
-spec fall_back(arguments(), file:filename(), unicode:chardata()) -> ecc_exec:result().
fall_back({Kind, Input, Options}, File, Cause) ->
    Module = case Kind of file -> filename:basename(Input, ".erl"); forms -> module_of(Input) end,
    Line = lists:join(" ", string:lexemes(unicode:characters_to_list(Cause), " \n")),
    case is_forbidden() of
        false ->
            io:format(standard_error, "ecc: ~ts: falling back to OTP's compiler: ~ts~n", [Module, Line]),
            _ = loaded(v3_core),
            compile(Kind, Input, Options);
        true ->
            io:format(standard_error, "ecc: ~ts: ~ts~n", [Module, format_error({strict, Line})]),
            ecc_exec_result:failed([{File, [{none, ?MODULE, {strict, lists:append(Line)}}]}], [], Options)
    end.

-spec is_forbidden() -> boolean().
is_forbidden() ->
    os:getenv("ECC_STRICT", "") =/= "".

-spec format_error({strict, unicode:chardata()}) -> io_lib:chars().
format_error({strict, Cause}) ->
    io_lib:format("--strict forbids falling back to OTP's compiler: ~ts", [Cause]).

-spec compile(file | forms, term(), list()) -> ecc_exec:result().
compile(file, File, Options) ->
    call(compile, noenv_file, [File, Options]);
compile(forms, {ecc_forms, unchecked, Forms, Earlier}, Options) ->
    {ok, Core, Warnings} = call(v3_core, module, [Forms, Earlier]),
    case compile(forms, Core, Options) of
        {ok, Module, Code, Later} -> {ok, Module, Code, Warnings ++ Later};
        Result -> Result
    end;
compile(forms, {ecc_forms, transformed, Forms, Earlier}, Options) ->
    case compile(forms, Forms, proplists:delete(parse_transform, Earlier)) of
        {ok, _, Core, _} -> compile(forms, Core, Options);
        Failed -> Failed
    end;
compile(forms, Input, [binary | Options]) ->
    call(compile, noenv_forms, [Input, Options]).

%% The name of a module in any of the shapes that `compile:forms/2` takes.
-spec module_of(term()) -> atom().
module_of([{attribute, _, module, Name} | _]) when is_atom(Name) -> Name;
module_of([_ | Forms]) -> module_of(Forms);
module_of({ecc_forms, _, Forms, _}) -> module_of(Forms);
module_of({c_module, _, {c_literal, _, Name}, _, _, _}) when is_atom(Name) -> Name;
module_of(Assembly) when is_atom(element(1, Assembly)) -> element(1, Assembly);
module_of(_) -> undefined.

-spec new_name(compile | v3_core) -> module().
new_name(compile) -> ecc_otp_compile;
new_name(v3_core) -> ecc_otp_v3_core.

-spec loaded(compile | v3_core) -> module().
loaded(Module) ->
    Name = new_name(Module),
    _ = erlang:module_loaded(Name) orelse
        begin
            File = filename:join([code:lib_dir(compiler), "ebin", atom_to_list(Module) ++ ".beam"]),
            {ok, Beam, _} = erl_prim_loader:get_file(File),
            %% If another process has been quicker, this purges nothing that it runs.
            code:atomic_load([{Name, File, renamed(Beam, Name)}])
        end,
    Name.

%% A module's name is its first atom, which its code also uses as data. That gets a new place at the end of the table,
%% and so does the new name of v3_core, for the call in `compile`.
-spec renamed(binary(), module()) -> binary().
renamed(Beam, Name) ->
    {ok, {Module, [{atoms, Numbered}]}} = beam_lib:chunks(Beam, [atoms]),
    {ok, Module, Chunks} = beam_lib:all_chunks(Beam),
    Atoms = [Name | [Atom || {_, Atom} <- tl(lists:sort(Numbered))]] ++ [Module, new_name(v3_core)],
    {Moved, Count} = {length(Atoms) - 1, length(Atoms)},
    Callee = fun(Index) -> case lists:nth(Index, Atoms) of v3_core -> Count; _ -> Index end end,
    Change = fun("AtU8", _) ->
                     Texts = lists:map(fun atom_to_binary/1, Atoms),
                     iolist_to_binary([<<Count:32>> | [[byte_size(Text), Text] || Text <- Texts]]);
                ("ImpT", <<Size:32, Imports/binary>>) ->
                     Entries = [<<(Callee(From)):32, Rest/binary>> || <<From:32, Rest:8/binary>> <= Imports],
                     iolist_to_binary([<<Size:32>> | Entries]);
                ("Code", <<Size:32, Head:Size/binary, Code/binary>>) ->
                     instructions(Code, <<2#11:5, ?ATOM_TAG:3, Moved:16>>, <<Size:32, Head/binary>>);
                (_, Bytes) ->
                     Bytes
             end,
    {ok, Renamed} = beam_lib:build_module([{Id, Change(Id, Bytes)} || {Id, Bytes} <- Chunks]),
    Renamed.

%% Copies code, with the operand `Moved` in place of the first atom.
-spec instructions(binary(), binary(), binary()) -> binary().
instructions(<<?FUNC_INFO, Module, Code/binary>>, Moved, Done) ->
    operands(2, Code, Moved, <<Done/binary, ?FUNC_INFO, Module>>);
instructions(<<Opcode, Code/binary>>, Moved, Done) ->
    {_, Arity} = beam_opcodes:opname(Opcode),
    operands(Arity, Code, Moved, <<Done/binary, Opcode>>);
instructions(<<>>, _Moved, Done) ->
    Done.

-spec operands(non_neg_integer(), binary(), binary(), binary()) -> binary().
operands(0, Code, Moved, Done) ->
    instructions(Code, Moved, Done);
operands(Left, <<1:4, 0:1, ?ATOM_TAG:3, Code/binary>>, Moved, Done) ->
    operands(Left - 1, Code, Moved, <<Done/binary, Moved/binary>>);
operands(Left, <<Kind:4, 0:1, 7:3, Code/binary>>, Moved, Done) ->
    {First, _} = number(Code),
    %% A list, a list of pairs to allocate, a typed register, or else a float register or a literal.
    Parts = case Kind of 1 -> 1 + First; 3 -> 1 + 2 * First; 5 -> 2; _ -> 1 end,
    operands(Left - 1 + Parts, Code, Moved, <<Done/binary, Kind:4, 7:4>>);
operands(Left, Code, Moved, Done) ->
    {_, Size} = number(Code),
    <<Operand:Size/binary, Rest/binary>> = Code,
    operands(Left - 1, Rest, Moved, <<Done/binary, Operand/binary>>).

%% The value of the simple operand that the code starts with, and its size.
-spec number(binary()) -> {non_neg_integer(), pos_integer()}.
number(<<Value:4, 0:1, _:3, _/binary>>) -> {Value, 1};
number(<<High:3, 2#01:2, _:3, Low, _/binary>>) -> {High * 256 + Low, 2};
number(<<2#11111:5, _:3, Code/binary>>) ->
    {Length, Size} = number(Code),
    {binary:decode_unsigned(binary_part(Code, Size, Length + 9)), 1 + Size + Length + 9};
number(<<Length:3, 2#11:2, _:3, Code/binary>>) ->
    {binary:decode_unsigned(binary_part(Code, 0, Length + 2)), Length + 3}.
