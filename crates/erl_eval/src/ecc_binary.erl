%% The interpreter's `binary', for where no OTP is installed. The BIFs are in native/binary.rs.
-module(ecc_binary).
-export([bin_to_list/1, bin_to_list/2, bin_to_list/3, decode_hex/1, encode_hex/1, encode_hex/2, join/2, replace/3, replace/4]).

-type replacement() :: binary() | fun((binary()) -> binary()).

-spec bin_to_list(binary()) -> [byte()].
bin_to_list(Binary) -> binary_to_list(Binary).

-spec bin_to_list(binary(), binary:part()) -> [byte()].
bin_to_list(Binary, Part) -> binary_to_list(binary:part(Binary, Part)).

-spec bin_to_list(binary(), non_neg_integer(), integer()) -> [byte()].
bin_to_list(Binary, Start, Length) -> bin_to_list(Binary, {Start, Length}).

-spec encode_hex(binary()) -> binary().
encode_hex(Binary) -> encode_hex(Binary, uppercase).

-spec encode_hex(dynamic(), dynamic()) -> binary().
encode_hex(Binary, Case) when is_binary(Binary), Case =:= uppercase orelse Case =:= lowercase ->
    Digits = case Case of uppercase -> <<"0123456789ABCDEF">>; lowercase -> <<"0123456789abcdef">> end,
    << <<(binary:at(Digits, Half))>> || <<Half:4>> <= Binary >>;
encode_hex(_, _) -> error(badarg).

-spec decode_hex(binary()) -> binary().
decode_hex(Hex) when bit_size(Hex) rem 16 =:= 0 -> << <<(list_to_integer([Digit], 16)):4>> || <<Digit>> <= Hex >>;
decode_hex(_) -> error(badarg).

-spec join([binary()], binary()) -> binary().
join(Binaries, Separator) -> list_to_binary(lists:join(Separator, Binaries)).

-spec replace(binary(), dynamic(), replacement()) -> binary().
replace(Subject, Pattern, Replacement) -> replace(Subject, Pattern, Replacement, []).

-spec replace(binary(), dynamic(), replacement(), list()) -> binary().
replace(Subject, Pattern, Replacement, Options) ->
    All = binary:matches(Subject, Pattern, [Option || Option <- Options, Option =/= global, not is_insertion(Option)]),
    Matches = case lists:member(global, Options) of true -> All; false -> lists:sublist(All, 1) end,
    Places = lists:sort(lists:flatten([Where || {insert_replaced, Where} <- Options])),
    Replace = fun(Old) when is_function(Replacement, 1) -> Replacement(Old);
                 (Old) -> splice(Replacement, [{Place, 0} || Place <- Places], fun(_) -> Old end)
              end,
    splice(Subject, Matches, Replace).

-spec is_insertion(term()) -> boolean().
is_insertion({insert_replaced, _}) -> true;
is_insertion(_) -> false.

%% Replaces each of the parts, which are in order, by what the fun makes of it.
-spec splice(binary(), [binary:part()], fun((binary()) -> binary())) -> binary().
splice(Binary, Parts, Replace) ->
    Piece = fun({Start, Length} = Part, From) ->
                    {[binary:part(Binary, From, Start - From), Replace(binary:part(Binary, Part))], Start + Length}
            end,
    {Pieces, End} = lists:mapfoldl(Piece, 0, Parts),
    list_to_binary([Pieces, binary:part(Binary, End, byte_size(Binary) - End)]).
