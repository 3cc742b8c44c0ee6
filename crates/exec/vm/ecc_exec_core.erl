%% The Core Erlang that ecc writes for dialyzer. core.rs is the other end.
-module(ecc_exec_core).
-export([is_wanted/1, with_files/1]).

%% Where OTP's compiler may be had, it gives dialyzer the very code that dialyzer was made for.
-spec is_wanted(list()) -> boolean().
is_wanted(Options) ->
    lists:all(fun(Option) -> lists:member(Option, Options) end, [to_core, dialyzer, binary])
        andalso ecc_exec_otp:is_forbidden().

%% Gives each node with a location the file of its function. Sent with each node, it would be most of the term.
-spec with_files(tuple()) -> tuple().
with_files({c_module, Notes, Name, Exports, Attributes, Definitions}) ->
    {c_module, Notes, Name, Exports, Attributes,
     [{{c_var, [], Function}, in_file(Fun, File)} || {{c_var, [File], Function}, Fun} <- Definitions]}.

-spec in_file(term(), {file, string()}) -> term().
in_file({Leaf, Notes, Value}, File) when Leaf =:= c_literal; Leaf =:= c_var ->
    {Leaf, noted(Notes, File), Value};
in_file(Node, File) when is_atom(element(1, Node)) ->
    [Tag, Notes | Fields] = tuple_to_list(Node),
    list_to_tuple([Tag, noted(Notes, File) | in_file(Fields, File)]);
in_file({Label, Fun}, File) ->
    {Label, in_file(Fun, File)};
in_file(Nodes, File) when is_list(Nodes) ->
    [in_file(Node, File) || Node <- Nodes];
in_file(Flag, _File) ->
    Flag.

-spec noted(list(), {file, string()}) -> list().
noted([Location | Marks], File) when not is_atom(Location) -> [Location, File | Marks];
noted(Marks, _File) -> Marks.
