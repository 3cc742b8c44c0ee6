//! What the translation to the core tree must get right: filters, options, constants and line counters.

use std::fmt::Write;

use crate::support::{Sandbox, otp_application};

/// The value of `expressions`, once `m` has been compiled from these forms.
fn value_with(forms: &str, options: &[&str], expressions: &str) -> String {
    let sandbox =
        Sandbox::with(&[("m.erl", &format!("-module(m). -compile([export_all, nowarn_export_all]). {forms}"))]);
    sandbox.compile(&[options, &["m.erl"]].concat()).ok();
    sandbox.eval(expressions)
}

#[test]
fn a_filter_that_is_a_guard_once_records_are_expanded_skips_what_it_fails_on() {
    let forms = "-import(erlang, [abs/1]). -compile({no_auto_import, [abs/1]}).
        -record(r, {a}). -record(s, {n = record_info(size, r)}).
        sized(L) -> [X || X <- L, tuple_size(X) == record_info(size, r)].
        named(L) -> [X || X <- L, hd(X) == hd(record_info(fields, r))].
        default(L) -> [X || X <- L, hd(X) == #s{}].
        imported(L) -> [X || X <- L, abs(X) > 1].
        checked(L) -> try [X || X <- L, X#r.a == record_info(size, r)] catch error:Reason -> Reason end.";
    let calls = "L = [x, 2, {r, 2}, [a], [{s, 2}]], [m:F(L) || F <- [sized, named, default, imported, checked]]";
    assert_eq!(value_with(forms, &[], calls), "[[{r,2}],[[a]],[[{s,2}]],[2],{badrecord,x}]");
}

#[test]
fn tuple_calls_pass_the_tuple_last() {
    let forms = "ask(M) -> try M:answer(1) catch error:Reason -> Reason end. answer(N) -> N. answer(N, T) -> {N, T}.";
    let calls = "[m:ask(M) || M <- [m, {m, x}, {}]]";
    assert_eq!(value_with(forms, &[], calls), "[1,badarg,badarg]");
    assert_eq!(value_with(forms, &["+tuple_calls"], calls), "[1,{1,{m,x}},badarg]");
    assert_eq!(value_with(&format!("-compile(tuple_calls). {forms}"), &[], calls), "[1,{1,{m,x}},badarg]");
}

#[test]
fn no_strict_record_tests_reads_fields_of_any_tuple_but_updates_only_records() {
    let forms = "-record(r, {a}). all(R) -> [try F(R) catch error:E -> E end || F <- [
        fun(X) -> X#r.a end, fun(X) when X#r.a == 1 -> yes; (_) -> no end, fun(X) -> X#r{a = 2} end]].";
    let (call, lax) = ("m:all({s, 1, 2})", "[1,yes,{badrecord,{s,1,2}}]");
    assert_eq!(value_with(forms, &[], call), "[{badrecord,{s,1,2}},no,{badrecord,{s,1,2}}]");
    assert_eq!(value_with(forms, &["+no_strict_record_tests"], call), lax);
    assert_eq!(value_with(&format!("-compile(no_strict_record_tests). {forms}"), &[], call), lax);
}

#[test]
fn a_long_text_in_native_byte_order_needs_no_segment_for_each_character() {
    let text = "aé😀".repeat(500);
    let forms = format!(r#"f(X) -> <<X, "{text}"/utf16-native, "-", "{text}"/utf32-native, X>>. text() -> "{text}"."#);
    let expected = "<<7, << <<C/utf16-native>> || C <- m:text() >>/binary, $-, << <<C/utf32-native>> || C <- m:text() >>/binary, 7>>";
    assert_eq!(value_with(&forms, &[], &format!("m:f(7) =:= {expected}")), "true");
}

/// Numbers at the edges of small integers, of words and of floats, on both 32-bit and 64-bit VMs.
const NUMBERS: &str = "0 1 -1 2 -3 63 64 1025 134217727 134217728 -134217729 4294967296 9007199254740993 \
    576460752303423488 -576460752303423489 9223372036854775807 -9223372036854775808 18446744073709551616 \
    18446744073709553665 340282366920938501242306470388929921025 -340282366920938501242306470388929921025 \
    0.0 -0.0 0.5 -2.5 0.49999999999999994 2.0 9007199254740992.0 9223372036854775808.0 3.402823669209385e38 \
    1.7976931348623157e308 5.0e-324 a";
const TERMS: &str = "0 1 2 -1 256 134217728 18446744073709551616 1.0 true false r 'é😀' [] [a] [a|b] [55296] \"1é\" {} \
    {r,1} {1,-1} #{} #{1=>a} #{1.0=>a} <<>> <<1,2>> <<1:9>> fun(erlang:abs/1)";
const FEW_TERMS: &str = "0 1 2 -1 134217728 18446744073709551616 1.0 r {r,1} <<1,2>> <<1:17>>";

/// Expressions over `A`, `B` and `C`, and the values that each of these takes.
fn foldable() -> Vec<(String, usize, &'static str)> {
    let calls = |module: &'static str, names: &'static str, arity: usize, values| {
        let arguments = ["A", "B", "C"][..arity].join(", ");
        names.split_whitespace().map(move |name| (format!("{module}:'{name}'({arguments})"), arity, values))
    };
    let segments =
        |types: &'static str, arity, values| types.split(' ').map(move |ty| (format!("<<A{ty}>>"), arity, values));
    let tests = "not is_atom is_binary is_bitstring is_boolean is_float is_function is_integer is_list is_map is_number \
        is_pid is_port is_record is_reference is_tuple hd tl length size tuple_size bit_size byte_size map_size \
        tuple_to_list list_to_tuple atom_to_list atom_to_binary list_to_atom binary_to_list list_to_binary";
    (calls("erlang", "+ - bnot abs float round trunc floor ceil integer_to_list integer_to_binary", 1, NUMBERS))
        .chain(calls("erlang", "+ - * / div rem band bor bxor bsl bsr == =:= < =< min max", 2, NUMBERS))
        .chain(calls(
            "math",
            "sqrt ceil floor exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh",
            1,
            NUMBERS,
        ))
        .chain(calls("math", "pow fmod atan2", 2, NUMBERS))
        .chain(calls("erlang", tests, 1, TERMS))
        .chain(calls(
            "erlang",
            "and or xor /= =/= > >= ++ -- element map_get is_map_key is_function binary_part",
            2,
            TERMS,
        ))
        .chain(calls("erlang", "setelement binary_part is_integer is_record make_fun", 3, FEW_TERMS))
        .chain(segments("/float :32/float-little :16/float :13 :77/little /utf8 /utf16-little /utf32", 1, NUMBERS))
        .chain(segments("/binary /bits :1/binary :9/bits /binary-unit:16", 1, TERMS))
        .collect()
}

#[test]
fn what_is_folded_is_what_the_vm_computes() {
    let mut source = String::from(
        "-module(m). -compile([export_all, nowarn_export_all]).
         outcome(F) -> try F() catch error:Reason -> {error, Reason} end.
         rows(0, _) -> [[]];
         rows(N, Values) -> [[V | Row] || V <- Values, Row <- rows(N - 1, Values)].
         wrong(Text, Folded, Computed, Rows) ->
             [{Text, Row} || {N, Row} <- lists:enumerate(0, Rows),
                             outcome(fun() -> Folded(N) end) =/= outcome(fun() -> apply(Computed, Row) end)].\n",
    );
    let mut checks = Vec::new();
    for (number, (expression, arity, values)) in foldable().into_iter().enumerate() {
        let values: Vec<_> = values.split_whitespace().map(|v| v.replace("fun(", "(fun ")).collect();
        for row in 0..values.len().pow(arity as u32) {
            let value = |column: usize| &values[row / values.len().pow((arity - 1 - column) as u32) % values.len()];
            let constant = (0..arity).fold(expression.clone(), |text, column| {
                text.replace(["A", "B", "C"][column], &format!("({})", value(column)))
            });
            write!(source, "{}f{number}({row}) -> {constant}", if row > 0 { ";\n" } else { "" }).unwrap();
        }
        source += ".\n";
        let (parameters, values) = (["A", "B", "C"][..arity].join(", "), values.join(", "));
        checks.push(format!(
            "wrong({expression:?}, fun f{number}/1, fun({parameters}) -> {expression} end, rows({arity}, [{values}]))"
        ));
    }
    writeln!(source, "wrong() -> lists:append([{}]).", checks.join(",\n")).unwrap();
    let sandbox = Sandbox::with(&[("m.erl", &source)]);
    sandbox.compile(&["-W0", "m.erl"]).ok();
    // The loader turns `+X` into `X + 0`, which unlike the BIF drops the sign of a zero.
    assert_eq!(sandbox.eval(r#"m:wrong() -- [{"erlang:'+'(A)", [-0.0]}]"#), "[]");
}

const COUNTED: &str = "-module(m). -export([f/2]).
f(L, A) ->
    B = [{X,
          Y} ||
            X <- L,
            X > 1,
            Y <- L &&
                _ <- L,
            is_list(L) andalso
                lists:member(Y, L)],
    case A of
        true -> one;
        false -> two end, C = #{K =>
            K || K <- L},
    try {A andalso
         length(B) > 5}
    after
        receive nothing -> C
        after 0 ->
            maybe ok ?= A,
                  never
            end
        end
    end.
";

#[test]
fn line_coverage_gives_the_counts_of_erlc() {
    let sandbox = Sandbox::with(&[("m.erl", COUNTED)]);
    let options = ["+line_coverage", "+force_line_counters", "m.erl"];
    let counts = "m:f([1, 2, 3], true), m:f([4], false), lists:sort(code:get_coverage(line, m))";
    sandbox.erlc(&options).ok();
    let expected = sandbox.eval(counts);
    sandbox.compile(&options).ok();
    assert_eq!(sandbox.eval(counts), expected);
}

#[test]
fn line_coverage_numbers_its_counters_as_erlc_does() {
    let source = otp_application("stdlib").join("src/erl_pp.erl");
    let (sandbox, options) = (Sandbox::new(), ["+line_coverage", "-S", source.to_str().unwrap()]);
    let counters = || {
        sandbox.eval(
            r#"{ok, Code} = file:consult("erl_pp.S"), erlang:phash2(lists:usort([{N, L} || {executable_line, [{_, _, L}], N} <- Code]))"#,
        )
    };
    sandbox.erlc(&options).ok();
    let expected = counters();
    sandbox.compile(&options).ok();
    assert_eq!(counters(), expected);
}

#[test]
fn a_fun_may_read_more_constants_than_it_could_capture() {
    let each = |text: fn(u32) -> String| (1..=300).map(text).collect::<Vec<_>>().join(", ");
    let (bindings, reads) = (each(|n| format!("{{V{n}, _}} = {{{n} * 2, X}}")), each(|n| format!("V{n}")));
    let forms = format!("f(X) -> {bindings}, fun(Y) -> Y = V1, lists:sum([X, {reads}]) end.");
    assert_eq!(value_with(&forms, &[], "(m:f(1))(2)"), "90301");
}

#[test]
fn the_results_that_are_ignored_in_vain_are_those_that_erlc_names() {
    let sandbox = Sandbox::new();
    sandbox.eval(
        r#"Calls = [{M, F, A} || M <- [erlang, lists, maps, math], {F, A} <- M:module_info(exports), F /= module_info],
           Clause = fun({N, {M, F, A}}) -> io_lib:format("f(~b, X) -> ~w:~w(~s), X", [N, M, F, lists:join(",", lists:duplicate(A, "X"))]) end,
           file:write_file("m.erl", ["-module(m). -export([f/2]).\n", lists:join(";\n", lists:map(Clause, lists:enumerate(Calls))), ".\n"])"#,
    );
    let options = ["+brief", "+strong_validation", "m.erl"];
    let expected = sandbox.erlc(&options).stderr;
    assert!(expected.contains("the result of calling abs/1 is ignored"));
    assert_eq!(sandbox.compile(&options).stderr, expected);
}
