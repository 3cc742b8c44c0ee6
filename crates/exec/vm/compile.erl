%% Takes the place of OTP's `compile`, with the same exports. What compiles goes to ecc, and the rest to OTP's module.
-module(compile).
-export([file/1, file/2, noenv_file/2, forms/1, forms/2, noenv_forms/2]).
-export([compile/3, compile_asm/3, compile_core/3, compile_abstr/3]).
-export([env_compiler_options/0, output_generated/1, noenv_output_generated/1, format_error/1, options/0,
         run_sub_passes/2]).
-on_load(load_companions/0).

-define(DEFAULTS, [verbose, report_errors, report_warnings]).

%% mix prunes the code path, so later on they might not be found.
-spec load_companions() -> ok.
load_companions() ->
    Companions = [v3_core, ecc_exec, ecc_exec_core, ecc_exec_opaque, ecc_exec_otp, ecc_exec_port, ecc_exec_result,
                  ecc_exec_transforms],
    _ = code:ensure_modules_loaded(Companions),
    ok.

-spec file(file:name()) -> ecc_exec:result().
file(File) -> file(File, ?DEFAULTS).

-spec file(file:name(), term()) -> ecc_exec:result().
file(File, Options) -> ecc_exec:file(File, env_compiler_options() ++ listed(Options)).

-spec noenv_file(file:name(), term()) -> ecc_exec:result().
noenv_file(File, Options) -> ecc_exec:file(File, listed(Options)).

-spec forms(term()) -> ecc_exec:result().
forms(Forms) -> forms(Forms, ?DEFAULTS).

-spec forms(term(), list() | atom()) -> ecc_exec:result().
forms(Forms, Options) -> ecc_exec:forms(Forms, [binary | listed(Options) ++ env_compiler_options()]).

-spec noenv_forms(term(), list() | atom()) -> ecc_exec:result().
noenv_forms(Forms, Options) -> ecc_exec:forms(Forms, [binary | listed(Options)]).

-spec listed(term()) -> list().
listed(Options) when is_list(Options) -> Options;
listed(Option) -> [Option | ?DEFAULTS].

%% What OTP's own erlc calls.

-spec compile(file:filename(), term(), tuple()) -> ok | ecc_exec:result().
compile(File, _Output, Flags) -> for_erlc(File, [], Flags).

-spec compile_asm(file:filename(), term(), tuple()) -> ok | ecc_exec:result().
compile_asm(File, _Output, Flags) -> for_erlc(File, [from_asm], Flags).

-spec compile_core(file:filename(), term(), tuple()) -> ok | ecc_exec:result().
compile_core(File, _Output, Flags) -> for_erlc(File, [from_core], Flags).

-spec compile_abstr(file:filename(), term(), tuple()) -> ok | ecc_exec:result().
compile_abstr(File, _Output, Flags) -> for_erlc(File, [from_abstr], Flags).

-spec for_erlc(file:filename(), list(), tuple()) -> ok | ecc_exec:result().
for_erlc(File, Format, {options, Includes, Folder, _, Defines, WarningLevel, Verbose, _, Others, _, Start}) ->
    {ok, Here} = file:get_cwd(),
    Short = case string:prefix(File, Here ++ "/") of nomatch -> File; Inside -> Inside end,
    Macros = [case Define of {Name, Value} -> {d, Name, Value}; Name -> {d, Name} end || Define <- Defines],
    Options = lists:append([Format, [verbose || Verbose], [report_warnings || WarningLevel > 0], Macros,
                            [report_errors, {cwd, Start}, {outdir, Folder}],
                            [{i, Include} || Include <- Includes], Others]),
    case file(Short, Options) of
        {ok, _} -> ok;
        Result -> Result
    end.

%% Nearly every caller asks, and nearly always there is no need to load OTP's module for it.
-spec env_compiler_options() -> list().
env_compiler_options() ->
    case os:getenv("ERL_COMPILER_OPTIONS") of
        false -> [];
        _ -> ecc_exec_otp:call(compile, env_compiler_options, [])
    end.

-spec output_generated(list()) -> boolean().
output_generated(Options) -> ecc_exec_otp:call(compile, output_generated, [Options]).

-spec noenv_output_generated(list()) -> boolean().
noenv_output_generated(Options) -> ecc_exec_otp:call(compile, noenv_output_generated, [Options]).

-spec format_error(term()) -> io_lib:chars().
format_error(Descriptor) -> ecc_exec_otp:call(compile, format_error, [Descriptor]).

-spec options() -> ok.
options() -> ecc_exec_otp:call(compile, options, []).

-spec run_sub_passes(list(), term()) -> term().
run_sub_passes(Passes, State) -> ecc_exec_otp:call(compile, run_sub_passes, [Passes, State]).
