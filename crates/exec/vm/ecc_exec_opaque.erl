%% Pids, ports, references and local funs mean nothing outside their VM. In an attribute or an option they travel to ecc
%% in disguise, and are put back in the chunks that come out.
-module(ecc_exec_opaque).
-export([hide_in_options/1, hide_in_forms/1, reveal/1]).

-define(TAG, '$ecc_opaque').

-spec hide(term()) -> term().
hide(Term) when is_pid(Term); is_port(Term); is_reference(Term); is_function(Term) -> {?TAG, term_to_binary(Term)};
hide(Term) -> within(fun hide/1, Term).

%% Not in a macro, which becomes code.
-spec hide_in_options(list()) -> list().
hide_in_options(Options) ->
    [case Option of {d, _, _} -> Option; _ -> hide(Option) end || Option <- Options].

%% Not in code, where the disguise would become part of a literal.
-spec hide_in_forms(term()) -> term().
hide_in_forms(Forms) when length(Forms) >= 0 ->
    [case Form of
         {attribute, _, Name, _} when Name =/= record, Name =/= native_record -> hide(Form);
         {_ErrorOrWarning, _} -> hide(Form);
         _ -> Form
     end || Form <- Forms];
hide_in_forms(NoForms) ->
    NoForms.

-spec reveal(ecc_exec_result:reply()) -> ecc_exec_result:reply().
reveal(#{values := Values, outputs := Outputs} = Reply) ->
    restore(Reply#{values := lists:map(fun in_module/1, Values),
                   outputs := [{File, in_module(Bytes)} || {File, Bytes} <- Outputs]}).

-spec restore(term()) -> term().
restore({?TAG, Bytes}) -> binary_to_term(Bytes);
restore(Term) -> within(fun restore/1, Term).

-spec within(fun((term()) -> term()), term()) -> term().
within(Change, [Head | Tail]) -> [Change(Head) | Change(Tail)];
within(Change, Tuple) when is_tuple(Tuple) -> list_to_tuple(lists:map(Change, tuple_to_list(Tuple)));
within(Change, Map) when is_map(Map) -> #{Change(Key) => Change(Value) || Key := Value <- Map};
within(_Change, Leaf) -> Leaf.

-spec in_module(term()) -> term().
in_module(<<31, 139, _/binary>> = Compressed) ->
    zlib:gzip(in_module(zlib:gunzip(Compressed)));
in_module(<<"FOR1", _/binary>> = Beam) ->
    {ok, _, Chunks} = beam_lib:all_chunks(Beam),
    {ok, Restored} = beam_lib:build_module([{Id, in_chunk(Id, Bytes)} || {Id, Bytes} <- Chunks]),
    Restored;
in_module(Other) ->
    Other.

-spec in_chunk(string(), binary()) -> binary().
in_chunk(Id, <<131, _/binary>> = Bytes) when Id =:= "Attr"; Id =:= "CInf"; Id =:= "Dbgi"; Id =:= "Docs" ->
    term_to_binary(restore(binary_to_term(Bytes)), [compressed || Id =:= "Dbgi" orelse Id =:= "Docs"]);
in_chunk(_Id, Bytes) ->
    Bytes.
