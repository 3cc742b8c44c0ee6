%% The end of a call: writes its files, reports its problems and builds its return value, all as OTP does.
-module(ecc_exec_result).
-export([finish/4, failed/3, expanded/1, as_callers_fault/1]).
-export_type([problems/0, reply/0]).

-type problem() :: {erl_anno:location() | none, module(), Descriptor :: term()}.
-type problems() :: [{File :: term(), [problem()]}].
-type output() :: {file:filename() | none, binary()}.
-type reply() :: #{ok := boolean(), module := module() | [], values := list(), directives := list(), log := binary(),
                   errors := [{file:filename(), problem()}], warnings := [{file:filename(), problem()}],
                   outputs := [output()], beam_file := file:filename() | none}.

-spec finish(reply(), ecc_exec_transforms:result(), file:filename(), list()) -> ecc_exec:result().
finish(Reply, Transformed, Source, Given) ->
    as_callers_fault(fun() -> conclude(Reply, Transformed, Source, Given) end).

%% A name that is no file name, or a transform without `format_error/1`, is no reason to fall back. OTP's compiler
%% prints such an exception, and fails.
-spec as_callers_fault(fun(() -> Result)) -> Result | error.
as_callers_fault(Step) ->
    try
        Step()
    catch
        Class:Reason:Stack ->
            io:put_chars(["\n*** Internal compiler error ***\n", erl_error:format_exception(Class, Reason, Stack), "\n"]),
            error
    end.

-spec conclude(reply(), ecc_exec_transforms:result(), file:filename(), list()) -> ecc_exec:result().
conclude(#{ok := Compiled, module := Module, values := Values, outputs := Outputs, beam_file := BeamFile} = Reply,
         {Verdict, FormsOrErrors, EarlyWarnings}, Source, Given) ->
    #{errors := OwnErrors, warnings := OwnWarnings, directives := Directives, log := Log} = Reply,
    _ = Log =:= <<>> orelse io:put_chars(Log),
    Options = expanded(Directives ++ Given),
    Warnings = EarlyWarnings ++ [{File, [Warning]} || {File, Warning} <- OwnWarnings],
    IsFatal = Warnings =/= [] andalso lists:member(warnings_as_errors, Options),
    Errors = [Error || Verdict =:= error, Error <- FormsOrErrors]
        ++ [{File, [Error]} || {File, Error} <- OwnErrors]
        ++ [Error || {File, _} = Output <- Outputs, not (IsFatal andalso File =:= BeamFile andalso File =/= none),
                     Error <- write(Output, BeamFile, Source, Options)],
    case Compiled andalso Errors =:= [] andalso not IsFatal of
        true ->
            Sorted = by_file(Warnings),
            report_warnings(Sorted, Options),
            list_to_tuple([ok, Module | [value(Value) || Value <- Values]]
                          ++ [Sorted || lists:member(return_warnings, Options)]);
        false ->
            _ = BeamFile =:= none orelse file:delete(BeamFile),
            _ = IsFatal andalso Errors =:= [] andalso lists:member(report_warnings, Options)
                andalso io:put_chars("compile: warnings being treated as errors\n"),
            failed(Errors, Warnings, Options)
    end.

-spec failed(problems(), problems(), list()) -> error | {error, problems(), problems()}.
failed(Errors, Warnings, Given) ->
    as_callers_fault(fun() -> report_failure(Errors, Warnings, Given) end).

-spec report_failure(problems(), problems(), list()) -> error | {error, problems(), problems()}.
report_failure(Errors, Warnings, Given) ->
    {Options, SortedErrors, SortedWarnings} = {expanded(Given), by_file(Errors), by_file(Warnings)},
    _ = [sys_messages:list_errors(file_name(File), List, Options)
         || lists:member(report_errors, Options), {File, List} <- SortedErrors],
    report_warnings(SortedWarnings, Options),
    case lists:member(return_errors, Options) of
        true -> {error, SortedErrors, SortedWarnings};
        false -> error
    end.

%% The options, with the two abbreviations written out.
-spec expanded(list()) -> list().
expanded(Options) ->
    lists:flatmap(fun(report) -> [report_errors, report_warnings];
                     (return) -> [return_errors, return_warnings];
                     (Option) -> [Option]
                  end, Options).

%% `compressed` is only about the file, and a module in assembly is one term.
-spec value(binary() | list() | tuple()) -> term().
value(<<31, 139, _/binary>> = Compressed) ->
    zlib:gunzip(Compressed);
value([{module, Module} | Terms]) ->
    Gather = fun({function, Name, Arity, Entry}, {Code, Later}) -> {[], [{function, Name, Arity, Entry, Code} | Later]};
                (Term, {Code, Later}) -> {[Term | Code], Later}
             end,
    {Headers, Functions} = lists:foldr(Gather, {[], []}, Terms),
    #{exports := Exports, attributes := Attributes, labels := Labels} = All = maps:from_list(Headers),
    case list_to_integer(erlang:system_info(otp_release)) < 29 of
        true -> {Module, Exports, Attributes, Functions, Labels};
        false ->
            Annotations = maps:merge(#{records => []}, maps:without([exports, attributes, labels], All)),
            {Module, Exports, Attributes, Annotations, Functions, Labels}
    end;
value({c_module, _, _, _, _, _} = Core) ->
    ecc_exec_core:with_files(Core);
value(Value) ->
    Value.

-spec write(output(), file:filename() | none, file:filename(), list()) -> problems().
write({none, Rule}, _BeamFile, Source, Options) ->
    try io:put_chars(proplists:get_value(makedep_output, Options), Rule) of
        ok -> []
    catch
        error:_ -> [{Source, [{none, compile, write_error}]}]
    end;
write({BeamFile, Bytes}, BeamFile, Source, Options) ->
    Draft = lists:droplast(BeamFile) ++ "#",
    maybe
        [] ?= write({Draft, Bytes}, none, Source, Options),
        {error, Reason} ?= file:rename(Draft, BeamFile),
        _ = file:delete(Draft),
        [{BeamFile, [{none, compile, {rename, Draft, BeamFile, Reason}}]}]
    else
        ok -> [];
        Errors -> Errors
    end;
write({File, Bytes}, _BeamFile, _Source, _Options) ->
    [{File, [{none, compile, {write_error, Reason}}]} || {error, Reason} <- [file:write_file(File, Bytes, [raw])]].

%% Those of the scanner, the preprocessor and the parser come first, so a file may be listed twice.
-spec by_file(problems()) -> problems().
by_file([]) ->
    [];
by_file(Problems) ->
    Stages = #{erl_scan => 1, epp => 2, erl_parse => 3},
    Keyed = [{{not is_map_key(Module, Stages), File}, {Location, maps:get(Module, Stages, 0), Problem}}
             || {File, List} <- Problems, {Location, Module, _} = Problem <- List],
    Groups = maps:groups_from_list(fun({Key, _}) -> Key end, fun({_, {_, _, Found}}) -> Found end, lists:sort(Keyed)),
    [{File, List} || {{_, File}, List} <- lists:sort(maps:to_list(Groups))].

-spec report_warnings(problems(), list()) -> ok.
report_warnings(Warnings, Options) ->
    AreErrors = lists:member(warnings_as_errors, Options),
    AreShown = lists:member(report_warnings, Options) orelse AreErrors andalso lists:member(report_errors, Options),
    Prefix = case AreErrors of true -> ""; false -> "Warning: " end,
    Messages = [Message || AreShown, {File, List} <- Warnings,
                           Message <- sys_messages:format_messages(file_name(File), Prefix, List, Options)],
    lists:foreach(fun({_Place, Text}) -> io:put_chars(Text) end, lists:sort(Messages)).

%% A parse transform may name a line too.
-spec file_name(term()) -> term().
file_name({File, _Line}) -> File;
file_name(File) -> File.
