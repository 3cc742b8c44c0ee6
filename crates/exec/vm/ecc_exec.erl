%% One call of the compiler, in the caller's process: asks ecc, and answers its questions. call.rs reads the request.
-module(ecc_exec).
-export([file/2, forms/2]).
-export_type([result/0, handed_on/0]).

-type result() :: error | tuple().

%% What takes the place of Core Erlang between Elixir's two calls, with the options of the first.
-type handed_on() :: {ecc_forms, unchecked | transformed, Forms :: list(), Options :: list()}.

-record(call, {%% The caller's own arguments, in case OTP's compiler must have them.
               original :: ecc_exec_otp:arguments(),
               kind :: file | forms | unchecked | listing,
               input :: term(),
               options :: list(),
               %% The source, as messages name it.
               file :: file:filename(),
               hides_opaque = false :: boolean(),
               transformed = {ok, [], []} :: ecc_exec_transforms:result()}).

-spec file(file:name(), list()) -> result().
file(Name, Options) when length(Options) >= 0 ->
    case ecc_exec_result:as_callers_fault(fun() -> source_file(filename:flatten(Name), Options) end) of
        error -> error;
        File -> guarded(fun run/1, #call{original = {file, Name, Options}, kind = file, input = File, options = Options,
                                         file = File})
    end.

-spec forms(term(), list()) -> result().
forms(Input, Options) when length(Options) >= 0 ->
    guarded(fun from_forms/1, #call{original = {forms, Input, Options}, kind = forms, input = Input, options = Options,
                                    file = proplists:get_value(source, Options, "")}).

-spec guarded(fun((#call{}) -> result()), #call{}) -> result().
guarded(Compile, Call) ->
    try
        case lists:keymember(time, 1, Call#call.options) of
            true -> fall_back(Call, <<"the {time, Fun} option asks for the times of OTP's own passes">>);
            false -> Compile(Call)
        end
    catch
        error:Reason:Stack -> fall_back(Call, io_lib:format("internal error: ~0tP", [{Reason, hd(Stack)}, 20]))
    end.

-spec source_file(file:filename(), list()) -> file:filename().
source_file(Name, Options) ->
    Extensions = #{from_abstr => ".abstr", from_asm => ".S", from_core => ".core"},
    Extension = hd([map_get(Option, Extensions) || Option <- Options, is_map_key(Option, Extensions)] ++ [".erl"]),
    case {filename:dirname(Name), filename:basename(Name, Extension) ++ Extension} of
        {".", Base} -> Base;
        {Folder, Base} -> filename:join(Folder, Base)
    end.

-spec from_forms(#call{}) -> result().
from_forms(#call{input = Input, options = Options, file = File} = Call) ->
    case {Input, [Option || Option <- Options, lists:member(Option, [from_abstr, from_asm, from_core])]} of
        {{ecc_forms, Stage, Forms, Earlier}, [from_core | _]} ->
            Switches = [Option || Option <- Earlier, is_atom(Option), Option =/= to_core0] -- Options,
            Rest = [Option || Option <- Options, Option =/= from_core] ++ Switches,
            case Stage of
                unchecked -> run(Call#call{kind = unchecked, input = Forms, options = Rest});
                transformed -> run(Call#call{input = Forms, options = [no_docs | Rest]})
            end;
        {_, [from_core | _]} -> fall_back(Call, <<"ecc does not use Core Erlang">>);
        {_, [from_asm | _]} -> run(Call#call{kind = listing, input = listing(Input)});
        {_, [from_abstr | _]} -> run(Call);
        {_, []} ->
            Transformed = ecc_exec_transforms:run(Input, File, proplists:delete(source, Options)),
            after_transforms(Call#call{transformed = Transformed})
    end.

-spec after_transforms(#call{}) -> result().
after_transforms(#call{transformed = {error, Errors, Warnings}, options = Options}) ->
    ecc_exec_result:failed(Errors, Warnings, Options);
after_transforms(#call{transformed = {ok, Forms, Warnings}, options = Options} = Call) ->
    case Options of
        %% Elixir's first call, if there are parse transforms. The linter has its say in the second.
        [binary, no_spawn_compiler_process, to_core0, return, no_auto_import | _] ->
            {ok, ecc_exec_otp:module_of(Forms), {ecc_forms, transformed, Forms, Options}, Warnings};
        _ ->
            run(Call#call{input = Forms})
    end.

%% The terms of a .S file for a module in assembly.
-spec listing(term()) -> list().
listing({Module, Exports, Attributes, Functions, Labels}) ->
    listing({Module, Exports, Attributes, #{}, Functions, Labels});
listing({Module, Exports, Attributes, #{} = Annotations, Functions, _Labels}) ->
    [{module, Module}, {exports, Exports}, {attributes, Attributes} | maps:to_list(Annotations)]
        ++ [Term || {function, Name, Arity, Entry, Code} <- Functions, Term <- [{function, Name, Arity, Entry} | Code]];
listing(_) ->
    [].

-spec run(#call{}) -> result().
run(#call{kind = Kind, options = Options, hides_opaque = Hides} = Call) ->
    case ecc_exec_port:call(request(Call), fun answer/2, Call) of
        {ok, #{} = Reply, #call{transformed = Transformed}} when Hides ->
            ecc_exec_result:finish(ecc_exec_opaque:reveal(Reply), Transformed, Call#call.file, Options);
        {ok, #{} = Reply, #call{transformed = Transformed}} ->
            ecc_exec_result:finish(Reply, Transformed, Call#call.file, Options);
        {ok, opaque, _} when not Hides -> run(Call#call{hides_opaque = true});
        {ok, opaque, _} -> fall_back(Call, <<"the code holds a pid, a port, a reference or a fun as a constant">>);
        {ok, {malformed, Cause}, Last} when Kind =/= unchecked -> malformed(Last, Cause);
        {ok, {_, Cause}, _} -> fall_back(Call, Cause);
        {error, Cause} -> fall_back(Call, Cause)
    end.

-spec request(#call{}) -> iodata().
request(#call{kind = Kind, input = Input, options = Options} = Call) ->
    Features = [{list_to_atom(Name), On} || Kind =:= file,
                                            {Flag, On} <- [{'enable-feature', true}, {'disable-feature', false}],
                                            {ok, Lists} <- [init:get_argument(Flag)], Name <- lists:append(Lists)],
    Vm = {list_to_integer(erlang:system_info(otp_release)), file:native_name_encoding(), Features},
    Plain = lists:map(fun plain/1, Options),
    [term_to_iovec({Vm, Kind, hidden(Call, fun ecc_exec_opaque:hide_in_options/1, Plain), custom_debug_info(Options),
                    ecc_exec_core:is_wanted(Options)}),
     term_to_iovec(hidden(Call, fun ecc_exec_opaque:hide_in_forms/1, Input))].

-spec hidden(#call{}, fun((term()) -> term()), term()) -> term().
hidden(#call{hides_opaque = true}, Hide, Term) -> Hide(Term);
hidden(#call{hides_opaque = false}, _Hide, Term) -> Term.

%% An option as ecc takes it: with a flat file name, and without what only this VM needs to see.
-spec plain(term()) -> term().
plain({debug_info, {Backend, _Data}}) -> {debug_info, {Backend, []}};
plain({makedep_output, Device}) when not is_list(Device) -> {makedep_output, standard_io};
plain({outdir, Name}) when is_atom(Name) -> {outdir, atom_to_list(Name)};
plain({source, Name}) when is_binary(Name) -> {source, unicode:characters_to_list(Name)};
plain({Key, Name}) when Key =:= outdir orelse Key =:= i orelse Key =:= source, is_list(Name) ->
    {Key, try filename:flatten(Name) catch error:_ -> Name end};
plain(Option) -> Option.

%% Another language's debug information is often larger than the forms, and ecc has no need to read it.
-spec custom_debug_info(list()) -> binary() | none.
custom_debug_info(Options) ->
    case lists:keyfind(debug_info, 1, Options) of
        {_, {Backend, Data}} ->
            term_to_binary({debug_info_v1, Backend, Data}, [deterministic || lists:member(deterministic, Options)]);
        _ ->
            none
    end.

-spec answer(tuple(), #call{}) -> {term(), #call{}}.
answer({transform, Forms, Features}, #call{file = File, options = Options} = Call) ->
    Transformed = ecc_exec_transforms:run(Forms, File, [{features, Features} | Options]),
    Answer = case Transformed of
                 {ok, New, _} -> term_to_binary(hidden(Call, fun ecc_exec_opaque:hide_in_forms/1, New));
                 {error, _, _} -> failed
             end,
    {Answer, Call#call{transformed = Transformed}};
answer({Table, Key}, Call) ->
    {try look_up(Table, Key) catch _:_ -> none end, Call}.

-spec look_up(folder | application | variable | is_otps | behaviour, term()) -> term().
look_up(folder, _) -> element(2, file:get_cwd());
look_up(application, Name) -> code:lib_dir(list_to_atom(Name));
look_up(variable, Name) -> os:getenv(Name);
look_up(is_otps, Module) -> lists:prefix(code:lib_dir() ++ "/", code:which(Module));
look_up(behaviour, Module) ->
    {Module:behaviour_info(callbacks), try Module:behaviour_info(optional_callbacks) catch _:_ -> undefined end}.

%% OTP takes some forms that the manual does not describe. The others are the caller's own error.
-spec malformed(#call{}, binary()) -> result().
malformed(#call{transformed = {ok, Transformed, _}, file = File, options = Options} = Call, Cause) ->
    Forms = case Call of #call{kind = file} -> Transformed; #call{input = Input} -> Input end,
    try erl_lint:module([_ | _] = Forms, File, Options) of
        {ok, _} -> fall_back(Call, Cause);
        {error, Errors, Warnings} -> ecc_exec_result:failed(Errors, Warnings, Options)
    catch
        error:Reason:Stack ->
            ecc_exec_result:failed([{File, [{none, compile, {crash, lint_module, Reason, Stack}}]}], [], Options)
    end.

-spec fall_back(#call{}, unicode:chardata()) -> result().
fall_back(#call{original = Arguments, file = File}, Cause) ->
    ecc_exec_otp:fall_back(Arguments, File, Cause).
