%% Takes the place of OTP's pass from forms to Core Erlang. Elixir calls it to get past the linter, and gives the result
%% to `compile:noenv_forms/2` unread. So the forms themselves will do.
-module(v3_core).
-export([module/2, format_error/1]).

-spec module(list(), list()) -> {ok, ecc_exec:handed_on(), []}.
module(Forms, Options) ->
    _ = code:ensure_loaded(compile),
    {ok, {ecc_forms, unchecked, Forms, Options}, []}.

-spec format_error(term()) -> io_lib:chars().
format_error(Descriptor) ->
    ecc_exec_otp:call(v3_core, format_error, [Descriptor]).
