-module(grammar).
-moduledoc """
The templates that random programs are made from, weighted to where optimisers fail.

A template is Erlang text with holes in back quotes:

| Hole | Is filled with |
|---|---|
| a type, `same`, `guard` | An expression of that type, of the type being made, or a guard |
| `+Type` | A new variable, which stays out of sight until `!` |
| `*Type` | Nothing, but it makes such a variable, for a comprehension to bind later |
| `1` to `9` | The new variable with that number in this template |
| `;` | Nothing, but the template's variables go out of sight |
| `=Type` | A literal |
| `leaf` | A variable or a literal of the type being made |
| `a|b|c` | One of these words |
| `call`, `self` | A call to an earlier function; the name of the function being made |
| `earlier`, `any function` | The name of an earlier function; that, or the name of this one |
""".
-export([types/0, literals/1, in_guards/1, in_bodies/1, of_any_type/0, functions/0, flows/0, flow_functions/0]).
-export_type([type/0, template/0]).

-type type() :: int | float | bool | atom | list | tuple | bin | map | rec | any | flow | loop | ask.
-type template() :: {Weight :: pos_integer(), string()}.

-spec types() -> [type()].
types() -> [int, int, int, float, bool, atom, list, tuple, bin, bin, map, rec, rec, any].

-spec literals(type() | small) -> [string()].
literals(small) -> ["0", "1", "2", "3", "7", "8", "16", "63", "(-1)"];
literals(int) ->
    literals(small) ++ ["127", "255", "256", "(-128)", "65535", "16#10FFFF", "16#7FFFFFFF", "16#FFFFFFFF"] ++
        ["((1 bsl 27) - 1)", "(1 bsl 27)", "(-(1 bsl 27))", "(-(1 bsl 27) - 1)", "(1 bsl 31)", "(-(1 bsl 31))", "(1 bsl 32)"] ++
        ["(1 bsl 58)", "((1 bsl 59) - 1)", "(1 bsl 59)", "(-(1 bsl 59))", "(-(1 bsl 59) - 1)", "(1 bsl 62)"] ++
        ["((1 bsl 63) - 1)", "(-(1 bsl 63))", "(1 bsl 64)"];
literals(float) -> ["(+0.0)", "(-0.0)", "1.0", "(-1.0)", "0.5", "255.0", "1.0e308", "5.0e-324", "576460752303423488.0"];
literals(bool) -> ["true", "false"];
literals(atom) -> ["a", "b", "ok", "r", "undefined", "true"];
literals(list) -> ["[]", "[0]", "[1,2,3]", "\"ab\"", "[255,-1,1 bsl 59]", "[1,1.0,a]"];
literals(tuple) -> ["{}", "{a}", "{ok,1}", "{a,b}", "{1,2}", "{1.0,2}", "{r,1,2}", "{r,1,2,3,4}"];
literals(bin) -> ["<<>>", "<<0>>", "<<1,2,3>>", "<<\"abcdefghi\">>", "<<255,128,0,7>>", "<<16#20AC/utf8,1>>", "<<5:3>>"];
literals(map) -> ["#{}", "#{a => 1}", "#{a => 1, b => 2.0}", "#{1 => a, 1.0 => b}"];
literals(rec) -> ["#r{}", "#r{n = 7}", "#r{n = 1 bsl 59, b = <<1>>, x = #r{}}"];
literals(flow) -> ["0", "0", "a", "2.5", "{0,a}", "{{1,2},0}", "[0,1]", "<<0,1>>", "#{a => 0}"];
literals(any) -> lists:append([literals(Type) || Type <- lists:usort(types()), Type =/= any]).

-spec in_guards(type()) -> [template()].
in_guards(int) ->
    [{8, "(`int` `+|-|band|bor|bxor|div|rem` `int`)"},
     {8, "(`int` `+|-|*|band|band|div|rem` `=int`)"},
     {1, "(`int` * `int` rem (1 bsl 70))"},
     {4, "(`int` `bsl|bsr` `=small`)"},
     {2, "(`int` `bsl|bsr` (`int` `band|rem` 63))"},
     {3, "`abs|-|bnot`(`int`)"},
     {2, "`min|max`(`int`, `int`)"},
     {1, "`trunc|round|floor|ceil`(`float`)"},
     {2, "`byte_size|bit_size|size`(`bin`)"},
     {1, "length(`list`)"}, {1, "map_size(`map`)"}, {1, "tuple_size(`tuple`)"},
     {3, "(`rec`)#r.n"}];
in_guards(float) ->
    [{5, "(`float` `+|-|*|/` `float`)"},
     {2, "(`float` `+|-|*|/` `int`)"}, {2, "(`int` `+|-|*|/` `float`)"}, {1, "(`int` / `int`)"},
     {3, "((`float` * `0.0|-0.0`) `+|-` `0|0.0`)"},
     {2, "`abs|-|float`(`float`)"}, {1, "float(`int`)"}, {1, "`min|max`(`float`, `int`)"}];
in_guards(bool) ->
    [{8, "(`int` `<|=<|>|>=|==|/=|=:=|=/=` `=int`)"},
     {4, "(`int` `<|=<|>|>=|==|/=|=:=|=/=` `int`)"},
     {2, "(`float` `<|=<|>|>=|==|/=|=:=|=/=` `float`)"},
     {2, "(`int` `<|=<|>|>=|==|/=|=:=|=/=` `float`)"},
     {3, "(`float` `==|==|/=|=:=|=<` `0|0|1|255`)"},
     {4, "(`any` `<|=<|>|>=|==|/=|=:=|=/=` `any`)"},
     {5, "`is_integer|is_float|is_number|is_atom|is_boolean|is_list|is_tuple|is_binary|is_bitstring|is_map`(`any`)"},
     {1, "is_record(`any`, r)"}, {1, "is_map_key(`any`, `map`)"},
     {1, "is_integer(`any`, -abs(`=int`), abs(`=int`))"},
     {7, "(`bool` `and|or|or|xor|andalso|andalso|orelse|orelse` `bool`)"},
     {2, "(not `bool`)"}];
in_guards(atom) -> [{1, "`bool`"}, {1, "`=atom`"}];
in_guards(list) -> [{3, "[`int`|`list`]"}, {2, "[`any`, `any`]"}, {1, "tl(`list`)"}];
in_guards(tuple) -> [{3, "{`any`, `any`}"}, {3, "{`atom`, `int`}"}, {1, "{`any`}"}, {1, "`rec`"}];
in_guards(bin) ->
    [{5, "<<(`bin`)/`binary|bits`, (`int`):`8|8|16|32|3`>>"},
     {2, "<<(`bin`)/binary, (`bin`)/binary>>"},
     {1, "<<(`int`):`3|4|6`, (`bin`)/`binary|bits`, (`int`):`2|4|5`>>"},
     {2, "<<(`bin`)/bits, `\"ab\"|5:3|-1:56|\"abcdefgh\"|1:1, 255:16/little`>>"},
     {2, "<<(`int`):`1|7|8|16|64|65`/`big|little`, (`int`):8, \"x\">>"},
     {1, "<<(`int`):(`int` band 31)/unit:`1|8`>>"},
     {1, "<<(`float`):`16|32|64`/float-`big|little`>>"},
     {1, "<<(`int`)/`utf8|utf16|utf32`>>"},
     {1, "<<(`bin`):`1|2`/binary>>"},
     {1, "binary_part(`bin`, `=small`, `=small`)"}];
in_guards(map) ->
    [{2, "#{a => `any`, b => `int`}"}, {1, "#{`any` => `any`, `=any` => `any`}"},
     {3, "(`map`)#{`a|b|1|1.0` `=>|=>|:=` `any`}"}, {1, "(`map`)#{`any` `=>|:=` `any`}"}];
in_guards(rec) -> [{1, "#r{n = `int`, b = `bin`, x = `any`}"}, {1, "#r{n = `int`}"}];
in_guards(any) ->
    [{1, "hd(`list`)"}, {2, "element(`1|2|3`, `tuple`)"}, {1, "element(`int`, `tuple`)"},
     {1, "map_get(`a|b|1`, `map`)"}, {2, "(`rec`)#r.x"}, {1, "`min|max`(`any`, `any`)"}] ++
        [{2, lists:concat(["`", Type, "`"])} || Type <- types(), Type =/= any].

-spec in_bodies(type()) -> [template()].
in_bodies(list) ->
    [{3, "[`*int``!``int``;` || `1` `<-|<:-` `list``!`, `bool`]"},
     {1, "[`*int``*any``!`{`1`, `any`}`;` || `1` <- `list` `,|&&` `2` <- `list`]"},
     {1, "[`*int``!``any``;` || <<`1`:`4|8|16`>> `<=|<:=` `bin`]"},
     {1, "(`list` `++|--` `list`)"},
     {1, "`binary_to_list(<<1, 200>>)|atom_to_list(probe:hide(ab))|integer_to_list(probe:hide(-7))`"}];
in_bodies(bin) ->
    [{3, "<< <<`*int``!`(`int`):`8|4`>>`;` || <<`1`>> <= `bin``!`, `bool` >>"},
     {1, "<< `*int``!`(`bin`)`;` || `1` <- `list` >>"},
     {3, "(`rec`)#r.b"}];
in_bodies(map) -> [{1, "#{`*int``!``1` => `any``;` || `1` <- `list`}"}];
in_bodies(tuple) -> [{2, "setelement(`1|2|3`, `tuple`, `any`)"}];
in_bodies(rec) ->
    [{6, "(`rec`)#r{n = `int`}"}, {2, "(`rec`)#r{x = `any`, n = `int`}"}, {1, "(`rec`)#r{x = `rec`}"},
     {3, "begin `+rec` = `rec``!`, `1`#r{n = `1`#r.n + 1, b = <<(`1`#r.b)/binary, (`int`)>>} end"}];
in_bodies(any) -> [{1, "(catch `any`)"}];
in_bodies(_) -> [].

-doc "Control flow, which can give a value of any type.".
-spec of_any_type() -> [template()].
of_any_type() ->
    [{10, "`call`"},
     {3, "probe:note(`same`)"},
     {2, "begin probe:note(`any`), `same` end"},
     {4, "begin `+same` = `same``!`, `same` end"},
     {2, "begin `+int` = `int``!`, `same` end"},
     {2, "begin `+rec` = `rec``!`, `+rec` = `1`#r{n = `int`}`!`, probe:note({`rec`, `2`}), `same` end"},
     {2, "begin `+bin` = `bin``!`, `+bin` = <<`1`/bits, (`int`)>>`!`, probe:note({`bin`, `2`}), `same` end"},
     {4, "if `guard` -> `same`; `guard` -> `same`; true -> `same` end"},
     {3, "case `bool` of true -> `same`; `false|_` -> `same` end"},
     {4, "case `int` of `=int` -> `same`; `+int``!` when `1` `>|>=` `=int`, `1` `<|=<` `=int` -> `same``;`; "
         "`+int``!` -> `same` end"},
     {2, "begin `+int` = `int` `div 3|band 16#FFFFFFFFFF|bsr 1``!`, `+any` = `any``!`, "
         "if `1` `>|>=` `=int`, `1` `<|=<` `=int` -> probe:note({`1`, `2`}), `same`; true -> `same` end end"},
     {1, "case <<(`int`):`31|32|33|64`, (`bin`)/bits>> of <<`=int`:`31|32|33|64`, `+bin`/bits>>`!` -> `same``;`; "
         "<<255, `255|128|0`, `255|0`, `+int`, _/bits>>`!` -> `same``;`; _ -> `same` end"},
     {1, "begin `+bin` = << <<Byte>> || Byte <- probe:hide([1]) >>`!`, self() ! `any`, self() ! <<1, 2>>, "
         "receive `+any` when `2` =:= <<`1`/binary, `2|3`>> -> `same``;`; `+any``!` when `guard` -> `same``;` after 0 -> `same` end end"},
     {1, "case `float` of `=float` -> `same`; `+float``!` when `guard` -> `same``;`; _ -> `same` end"},
     {3, "case `any` of `=atom` -> `same`; {`=atom`, `+any`}`!` when `guard` -> `same``;`; "
         "[`+int`|`+list`]`!` -> `same``;`; `+int``!` when is_integer(`4`) -> `same``;`; _ -> `same` end"},
     {2, "case {`any`, `int`} of {`+any`, `1`}`!` -> `same``;`; {_, `=small`} -> `same`; "
         "`+tuple``!` when `guard` -> `same` end"},
     {2, "case maps:find(`a|b|1`, `map`) of {ok, `+any`}`!` when `guard` -> `same``;`; `error|_|{ok, _}` -> `same`; error -> `same` end"},
     {2, "case case `bool` of true -> {`ok|a`, `int`}; false -> `error|a|{ok, 1}` end of {ok, `+int`}`!` -> `same``;`; "
         "`a|{a, _}` -> `same`; `+any``!` -> `same` end"},
     {3, "case `tuple` of {`a|ok|r`, `+any`}`!` when `is_integer|is_atom|is_list`(`1`) -> `same``;`; {`+any`, `+int`}`!` -> `same``;`; "
         "{_} -> `same`; `+tuple``!` -> `same` end"},
     {2, "case `lists:reverse|tl|probe:hide|`(`list`) of [`+int`, `+any`|`+list`]`!` when is_integer(`1`) -> `same``;`; [`+any`]`!` -> `same``;`; "
         "[] -> `same` end"},
     {1, "case [`*int``!``any``;` || `1` <- `list``!`, `bool``;`] of `[]|[_]` -> `same`; _ -> `same` end"},
     {1, "begin `bool` andalso [`*int``!`probe:note(`any`)`;` || `1` <- `list`], `same` end"},
     {2, "begin case `bool` of true -> probe:note(`any`); _ -> ok end, `leaf` end"},
     {2, "case `rec` of #r{n = `=small`} -> `same`; #r{n = `+int`, b = `+bin`} = `+rec``!` -> `same` end"},
     {2, "case `map` of #{a := `+int`, b := `+any`}`!` when `guard` -> `same``;`; #{a := `+any`}`!` -> `same``;`; "
         "#{} -> `same` end"},
     {4, "case `bin` of <<`=small`, `+bin`/binary>>`!` -> `same``;`; "
         "<<`+int`:`4|8|16|59|60|64`/`signed|unsigned|little`, `+bin`/`binary|bits`>>`!` when `guard` -> `same``;`; "
         "`+bin``!` -> `same` end"},
     {2, "case `bin` of <<`+int`:4, `+int`:4, `+int`:`4|8`, `+bin`/`binary|bits`>>`!` when `guard` -> `same``;`; <<>> -> `same`; "
         "<<`+int`:4, `+int`:4, _/bits>>`!` -> `same``;`; <<`+int`:4, _/bits>>`!` when `guard` -> `same``;`; _ -> `same` end"},
     {1, "case `bin` of <<`+int`:`2|4|8`, `+int`:`1`, `+bin`/bits>>`!` -> `same``;`; "
         "<<`+int`/utf8, _/binary>>`!` -> `same``;`; <<`+float`:32/float>>`!` -> `same``;`; _ -> `same` end"},
     {1, "case <<(`int` band 1):`40|64|70`, (`bin`)/bits>> of <<`0|1`:`33|40|64|70`, `+bin`/bits>>`!` -> `same``;`; _ -> `same` end"},
     {2, "begin {`+int`, `+any`} = case `bool` of true -> {`int`, `any`}; false -> `tuple` end`!`, `same` end"},
     {1, "begin case `any` of {_, `+any`} -> ok; _ -> `1` = `any` end`!`, `same` end"},
     {4, "try `same` catch `error|error|throw|_`:`_|badarith|{_, _}|a` -> `same` end"},
     {2, "try `int` of `+int``!` when `guard` -> `same``;`; _ -> `same` catch _:`+any``!` -> `same` end"},
     {1, "try `same` catch throw:{ok, `+any`}`!` -> `same``;`; _:_:`+any` -> probe:note(`2` =/= []), `same` end"},
     {1, "try `same` after probe:note(`any`) end"},
     {2, "case `bool` of true -> `same`; false -> `throw|throw|error|exit`(`a|{ok, 1}|{}`) end"},
     {1, "maybe {ok, `+any`} ?= `tuple``!`, true ?= `bool`, `same``;` else `+any``!` -> `same` end"},
     {1, "begin self() ! {`atom`, `any`}, receive {a, `+any`}`!` when `guard` -> `same``;`; {ok, `+int`}`!` -> `same``;` "
         "after 0 -> `same` end end"},
     {1, "begin `+any` = make_ref(), self() ! {`1`, `int`}, receive {`1`, `+int`} -> `2` + 1 end, `same` end"},
     {2, "(fun(`+int`)`!` when `guard` -> `same``;`; (`+any`)`!` -> `same``;` end)(`int`)"},
     {1, "begin `+any` = fun() -> `same` end, probe:note(`1`()), `1`() end"},
     {2, "lists:foldl(fun(`+int`, `+same`)`!` -> `same``;` end, `same`, `list`)"}].

-doc "Functions, with the types of their parameters. The recursive ones shrink their first argument.".
-spec functions() -> [{pos_integer(), {[type() | same], string()}}].
functions() -> [{6 * Weight, Function} || {Weight, Function} <- small_functions()] ++ large_functions().

-spec small_functions() -> [{pos_integer(), {[type() | same], string()}}].
small_functions() ->
    [{4, {[int, same], "`self`(`+int`, `+same`)`!` when `guard` -> `same``;`; `self`(`+int`, `+same`)`!` -> `same`."}},
     {2, {[any, bin, rec], "`self`(`+any`, `+bin`, `+rec`)`!` -> `same`."}},
     {2, {[float, int], "`self`(`+float`, `+int`)`!` when is_float(`1`), is_integer(`2`) -> `same`."}},
     {3, {[list, same], "`self`([`+int`|Rest], `+same`)`!` -> `self`(Rest, `same`); `self`([], Last) -> Last."}},
     {2, {[list, same], "`self`([`+int`|Rest], Start) -> {`+same`, `+list`} = `self`_pair(Rest, Start)`!`, `same``;`; `self`(_, Last) -> Last. "
                        "`self`_pair([], Last) -> {Last, []}; `self`_pair([`+int`|Rest], Start)`!` -> {`self`(Rest, Start), [`int`, `any`]}."}},
     {1, {[list, same], "`self`([`+int`|Rest], Start) -> `+same` = `self`(Rest, Start)`!`, `same`; `self`(_, Last) -> Last."}},
     {3, {[bin, same], "`self`(<<`+int`, `+bin`/binary>>, `+same`)`!` when `guard` -> `self`(`2`, `same`)`;`; "
                       "`self`(<<_, Rest/`binary|bits`>>, Last) -> `self`(Rest, Last); `self`(`+bin`, `+same`)`!` -> `same`."}},
     {2, {[int, same], "`self`(`+int`, `+same`)`!` when is_integer(`1`), `1` > 0 -> `self`((`1` - 1) `rem 4|band 3`, `same`)`;`; "
                       "`self`(`+int`, `+same`)`!` -> `same`."}}].

%% These go past what one instruction or the float registers can hold.
-spec large_functions() -> [{pos_integer(), {[type() | same], string()}}].
large_functions() ->
    Each = fun(Count, Format, Separator) ->
               lists:flatten(lists:join(Separator, [string:replace(Format, "#", integer_to_list(N), all) || N <- lists:seq(1, Count)]))
           end,
    Text = "\"" ++ Each(30, "\\376#", "") ++ "\"",
    [{1, {[float], "`self`(`+float`)`!` -> Start = `1` / 2, " ++ Each(135, "F# = Start / #", ", ") ++
                   ", probe:note(" ++ Each(135, "F#", " + ") ++ "), `same`."}},
     {1, {[int, bin], "`self`(`+int`, `+bin`)`!` -> case probe:hide(<<" ++ Text ++ ", `1`, `2`/bits>>) of "
                      "<<" ++ Text ++ ", `=small`, `+bin`/binary>>`!` -> `same``;`; <<" ++ Text ++ ", `+int`:12, _/bits>>`!` -> `same``;`; "
                      "`+bin``!` -> `same` end."}},
     {1, {[int, bin], "`self`(`+int`, `+bin`)`!` -> case <<`1`:300, `2`/bits>> of "
                      "<<" ++ Each(30, "B#:9/little", ", ") ++ ", `+bin`/bits>>`!` -> probe:note([" ++ Each(30, "B#", ", ") ++ "]), `same` end."}}].

-doc """
The templates of the type `flow`, which has programs of its own. They compute little, and move many variables through calls,
joins and handlers, which is where frames and registers go wrong.
""".
-spec flows() -> [template()].
flows() ->
    [{4, "`call`"},
     {6, "probe:`note|hide`(`flow`)"},
     {5, "begin probe:note(`leaf`), `flow` end"},
     {6, "begin `+flow` = `flow``!`, `flow` end"},
     {3, "{`flow`, `flow`}"}, {1, "[`leaf`|`flow`]"}, {1, "#{a => `flow`}"}, {1, "<<(`leaf`), (`leaf`)/binary>>"},
     {2, "(`leaf` + 1)"}, {1, "(`leaf` / 2 + `flow` / 4)"}, {2, "element(1, `flow`)"}, {1, "setelement(2, `leaf`, `flow`)"},
     {2, "`throw|error`(`leaf`)"},
     {8, "case `leaf` of 0 -> `flow`; _ -> `flow` end"},
     {3, "case `flow` of {`+flow`, `+flow`}`!` -> `flow``;`; a -> `flow`; _ -> `flow` end"},
     {2, "case `leaf` of <<`+flow`, `+flow`/binary>>`!` -> `flow``;`; #{a := `+flow`}`!` -> `flow``;`; _ -> `flow` end"},
     {2, "if `leaf` + 1 > 1 -> `flow`; hd(`leaf`) =:= `leaf` -> `flow`; true -> `flow` end"},
     {1, "(`flow` =:= 0 `andalso|orelse` `flow`)"},
     {1, "begin [`+flow`|`+flow`] = `flow``!`, `flow` end"},
     {3, "begin case `leaf` of 0 -> `+flow` = `flow`, `+flow` = `leaf`; _ -> `2` = `flow`, `1` = `leaf` end`!`, `flow` end"},
     {2, "begin {`+flow`, `+flow`} = case `leaf` of 0 -> {`leaf`, `flow`}; _ -> {`flow`, `leaf`} end`!`, `flow` end"},
     {5, "try `flow` catch `_|error|throw`:_ -> `flow` end"},
     {5, "try `flow` of `+flow``!` -> `flow``;` catch _:`+flow``!` -> `flow` end"},
     {2, "try `flow` after `flow` end"},
     {2, "case catch `flow` of {'EXIT', _} -> `flow`; `+flow``!` -> `flow` end"},
     {1, "maybe {`+flow`, _} ?= `flow``!`, `flow``;` else `+flow``!` -> `flow` end"},
     {3, "begin self() ! `flow`, receive {`+flow`, `+flow`}`!` -> `flow``;`; 0 -> `flow` after 0 -> `flow` end end"},
     {1, "receive {never, `+flow`}`!` -> `flow``;` after erlang:phash2(`leaf`, 1) -> `flow` end"},
     {1, "receive after 0 -> `flow` end"},
     {1, "[`*flow``!``flow``;` || `1` <- [`leaf`, `leaf`]]"},
     {1, "(probe:hide(fun(`+flow`)`!` -> `flow``;` end))(`flow`)"}].

-spec flow_functions() -> [{pos_integer(), {[type()], string()}}].
flow_functions() ->
    [{2, {[flow, flow], "`self`(`+flow`, `+flow`)`!` -> `flow`."}},
     {2, {[flow, flow, flow, flow], "`self`(`+flow`, `+flow`, `+flow`, `+flow`)`!` -> `flow`."}},
     {1, {[flow, flow], "`self`(<<_, Rest/binary>>, `+flow`)`!` -> `self`(Rest, `flow`)`;`; `self`(`+flow`, `+flow`)`!` -> `flow`."}}].
