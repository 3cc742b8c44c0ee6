-module(bench_code).
-moduledoc "Times jobs in two VMs, each on its own build of stdlib.".
-export([main/1, prepare/0, time/1]).

%% Where a VM happens to put its code moves a job by some percent, so each round has new VMs.
-define(ROUNDS, 7).
-define(TURNS, 5).

-doc "Takes the folders of erlc's code and of ecc's.".
-spec main([string()]) -> no_return().
main(Folders) ->
    Rounds = lists:append([round_on(Folders) || _ <- lists:seq(1, ?ROUNDS)]),
    ByJob = maps:groups_from_list(fun({Job, _}) -> Job end, fun({_, Ratio}) -> Ratio end, Rounds),
    Medians = lists:sort([{lists:nth(?ROUNDS div 2 + 1, lists:sort(Ratios)), Job} || Job := Ratios <- ByJob]),
    _ = [io:format("~-12s ~.2fx~n", [Job, Ratio]) || {Ratio, Job} <- Medians],
    Mean = math:exp(lists:sum([math:log(Ratio) || {Ratio, _} <- Medians]) / length(Medians)),
    io:format("ecc's code runs at ~.3fx the speed of erlc's~n", [Mean]),
    halt().

-spec round_on([string()]) -> [{atom(), float()}].
round_on(Folders) ->
    Vms = [start(Folder) || Folder <- Folders],
    [Jobs, Jobs] = [peer:call(Vm, ?MODULE, prepare, [], infinity) || Vm <- Vms],
    Ratios = [{Job, ratio(Job, Vms)} || Job <- Jobs],
    lists:foreach(fun peer:stop/1, Vms),
    Ratios.

-spec start(string()) -> pid().
start(Folder) ->
    Arguments = ["+S", "1", "+sbwt", "none", "-pa", filename:dirname(code:which(?MODULE)), Folder],
    {ok, Vm, _} = peer:start(#{connection => standard_io, args => Arguments}),
    Folder = filename:dirname(peer:call(Vm, code, which, [lists])),
    Vm.

-spec ratio(atom(), [pid()]) -> float().
ratio(Job, Vms) ->
    Turns = [[peer:call(Vm, ?MODULE, time, [Job], infinity) || Vm <- Vms] || _ <- lists:seq(1, ?TURNS)],
    %% The two must compute the same.
    {Theirs, Ours} = lists:unzip([{Their, Our} || [{Their, Checksum}, {Our, Checksum}] <:- Turns]),
    lists:min(Theirs) / lists:min(Ours).

-spec prepare() -> [atom()].
prepare() -> [begin persistent_term:put(Job, Work), Job end || {Job, Work} <- bench_jobs:all()].

-doc "The microseconds that a job takes in a new process, and a checksum of its result.".
-spec time(atom()) -> {integer(), integer()}.
time(Job) ->
    Parent = self(),
    Pid = spawn_link(fun() ->
                         {Microseconds, Result} = timer:tc(persistent_term:get(Job)),
                         Parent ! {self(), {Microseconds, erlang:phash2(Result)}}
                     end),
    receive {Pid, Measured} -> Measured end.
