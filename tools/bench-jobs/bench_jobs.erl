-module(bench_jobs).
-moduledoc "Everyday work for stdlib, some milliseconds of each.".
-export([all/0]).

-spec all() -> [{atom(), fun(() -> term())}].
all() ->
    Path = filename:join([code:root_dir(), "lib", "stdlib-*", "src", "gen_statem.erl"]),
    {ok, Text} = file:read_file(hd(filelib:wildcard(Path))),
    Characters = unicode:characters_to_list(Text),
    Words = string:lexemes(binary_part(Text, 0, 60_000), " \n"),
    Keys = [Number * 7919 rem 100_003 || Number <- lists:seq(1, 15_000)],
    Orders = [#{~"number" => Key, ~"note" => Word, ~"lines" => [1.5, true]} || Key <- lists:sublist(Keys, 2000) && Word <- lists:sublist(Words, 2000)],
    {ok, Tokens, _} = erl_scan:string("[X * Y || X <- lists:seq(1, 90), Y <- lists:seq(1, 90), X < Y]."),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    [{scan, fun() -> erl_scan:string(Characters) end},
     {evaluate, fun() -> erl_eval:exprs(Expressions, #{}) end},
     {print, fun() -> iolist_size(io_lib:format("~w", [[maps:get(~"lines", Order) || Order <- Orders]])) end},
     {json, fun() -> json:decode(iolist_to_binary(json:encode(Orders))) end},
     {hex, fun() -> binary:decode_hex(binary:encode_hex(Text)) end},
     {base64, fun() -> base64:mime_decode(base64:encode(Text)) end},
     {upper_case, fun() -> [string:uppercase(Word) || Word <- Words] end},
     {normalise, fun() -> unicode:characters_to_nfc_binary(Text) end},
     {quote, fun() -> [uri_string:unquote(uri_string:quote(Word)) || Word <- Words] end},
     {tree, fun() -> gb_trees:keys(lists:foldl(fun(Key, Tree) -> gb_trees:enter(Key, [], Tree) end, gb_trees:empty(), Keys)) end},
     {queue, fun() -> lists:foldl(fun(Key, Queue) -> queue:drop(queue:in(Key, Queue)) end, queue:from_list(Words), Keys) end},
     {sort, fun() -> lists:sort(fun erlang:'>='/2, Keys) end},
     {calendar, fun() -> [calendar:iso_week_number(calendar:gregorian_days_to_date(700_000 + Key)) || Key <- Keys] end},
     {random, fun() -> element(1, lists:mapfoldl(fun rand:uniform_s/2, rand:seed_s(exro928ss, 7), Keys)) end}].
