%% Prints all that dialyzer finds in the sources of some folders, a line for each finding.
-module(findings).
-export([main/1]).

-define(WARNINGS, [unmatched_returns, error_handling, underspecs, extra_return, missing_return, no_unknown]).

-spec main([file:filename()]) -> no_return().
main([Plt | Folders]) ->
    ok = io:setopts([{encoding, unicode}]),
    ok = logger:set_primary_config(level, none),
    %% Each compiler has its own numbers for the variables that it makes up.
    _ = [io:format("~ts~n", [re:replace(string:replace(Finding, "\n", " ", all), "\\b_\\d+", "_", [global, unicode])])
         || Folder <- Folders, Finding <- findings(Plt, Folder, filelib:wildcard(Folder ++ "/*.erl"))],
    halt().

%% One bad file stops the whole analysis, so then the halves are tried.
-spec findings(file:filename(), file:filename(), [file:filename()]) -> [unicode:chardata()].
findings(_Plt, _Folder, []) ->
    [];
findings(Plt, Folder, Files) ->
    Options = [{files, Files}, {from, src_code}, {plts, [Plt]}, {check_plt, false}, {warnings, ?WARNINGS},
               {include_dirs, lists:filter(fun filelib:is_dir/1, [Folder, Folder ++ "/../include"])}],
    try dialyzer:run(Options) of
        Warnings -> [dialyzer:format_warning(It, [{filename_opt, fullpath}, {indent_opt, false}]) || It <- Warnings]
    catch
        throw:{dialyzer_error, Cause} when length(Files) =:= 1 ->
            [[Files, ": not analysed: ", string:slice(Cause, 0, 300)]];
        throw:{dialyzer_error, _} ->
            {First, Second} = lists:split(length(Files) div 2, Files),
            findings(Plt, Folder, First) ++ findings(Plt, Folder, Second)
    end.
