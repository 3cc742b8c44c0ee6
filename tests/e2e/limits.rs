//! Input at and past the limits of `docs/limits.md`.

use crate::support::Sandbox;

fn module(body: &str) -> Sandbox {
    Sandbox::with(&[("m.erl", &format!("-module(m). -export([f/1]).\n{body}\n"))])
}

#[track_caller]
fn assert_refused(body: &str, message: &str) {
    let sandbox = module(body);
    let errors = sandbox.compile(&["-W0", "+brief", "m.erl"]).failed();
    assert!(errors.contains(message), "{errors:.500}");
    assert!(!sandbox.path("m.beam").exists());
}

#[track_caller]
fn assert_computes(body: &str, expression: &str, value: &str) {
    let sandbox = module(body);
    sandbox.compile(&["-W0", "+debug_info", "m.erl"]).ok();
    assert_eq!(sandbox.eval(expression), value);
}

fn joined(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

fn variables(count: usize) -> String {
    joined(count, |index| format!("V{index}"))
}

fn nested(open: &str, depth: usize, close: &str) -> String {
    format!("{}X{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn what_erlc_takes_is_within_the_limits() {
    assert_computes(&format!("f(X) -> {}.", nested("(", 100_000, ")")), "m:f(7)", "7");
    assert_computes(&format!("f(X) -> {}.", nested("{", 10_000, "}")), "erts_debug:flat_size(m:f(7))", "20000");
    assert_computes(&format!("f(X) -> {{{}}}.", joined(200_000, |_| "X".into())), "size(m:f(7))", "200000");
    let record = format!("-record(r, {{{}}}). f(X) -> #r{{f19999 = X}}.", joined(20_000, |index| format!("f{index}")));
    assert_computes(&record, "element(20001, m:f(7))", "7");
}

#[test]
fn parts_wait_for_the_term_that_they_go_into() {
    let length = |element: fn(usize) -> String| {
        assert_computes(&format!("f(X) -> [{}].", joined(1500, element)), "length(m:f(7))", "1500");
        assert_computes(&format!("f(X) -> lists:reverse([{}]).", joined(1500, element)), "length(m:f(7))", "1500");
    };
    length(|n| format!("{{{n}, [X, {{X}}]}}"));
    length(|n| format!("fun() -> X + {n} end"));
}

#[test]
fn a_binary_may_have_more_segments_than_there_are_registers() {
    let segments = joined(1500, |n| format!("X:8, {}/utf16-native", 200 + n));
    assert_computes(&format!("f(X) -> <<{segments}>>."), "byte_size(m:f(7))", "4500");
}

#[test]
fn any_number_of_floats_may_be_alive() {
    let (bound, sum) = (joined(300, |n| format!("V{n} = X / 2 + {n}")), variables(300).replace(',', " + "));
    assert_computes(&format!("f(X) -> {bound}, {sum}."), "m:f(1)", "4.5e4");
}

#[test]
fn a_large_record_is_updated() {
    let fields = joined(5000, |index| format!("f{index} = 0"));
    let body =
        format!("-record(r, {{{fields}}}). f(X) -> R = (m:f({{}}, X))#r{{f1 = X, f4999 = 2}}, R#r.f1 + R#r.f4999.");
    let body = format!("-export([f/2]). {body} f(_, _) -> #r{{}}.");
    assert_computes(&body, "m:f(7)", "9");
}

#[test]
fn inlining_a_chain_of_functions_copies_a_bounded_part_of_it() {
    let size = |length: usize| {
        let chain: String = (0..length).map(|n| format!("g{n}(X) -> g{}({{X}}).\n", n + 1)).collect();
        let sandbox = module(&format!("-compile([inline, export_all]). f(X) -> g0(X). {chain} g{length}(X) -> X."));
        sandbox.compile(&["-W0", "m.erl"]).ok();
        std::fs::metadata(sandbox.path("m.beam")).unwrap().len()
    };
    assert!(size(400) < 5 * size(100));
}

#[test]
fn nesting_is_bounded() {
    assert_refused(&format!("f(X) -> {}.", nested("(", 200_001, ")")), "m.erl:2:200009: nested more than");
    assert_refused(&format!("-type t(X) :: {}. f(X) -> X.", nested("[", 200_001, "]")), "nested more than");
    let config = Sandbox::with(&[("deep.config", &format!("{}.", nested("[", 200_001, "]").replace('X', "x")))]);
    assert!(config.ecc(&["consult", "deep.config"]).failed().contains("nested more than"));
}

#[test]
fn macros_includes_and_defaults_cannot_double_without_end() {
    let macros: String = (0..60).map(|n| format!("-define(A{}, {{?A{n}, ?A{n}}}). ", n + 1)).collect();
    assert_refused(
        &format!("-define(A0, x). {macros}\nf(_) -> ?A60."),
        "m.erl:3:10: macros and includes expand to too",
    );
    assert_refused("-include(\"m.erl\"). f(X) -> X.", "m.erl:2:10: include too deep");
    let records: String = (0..60).map(|n| format!("-record(r{}, {{a = #r{n}{{}}, b = #r{n}{{}}}}). ", n + 1)).collect();
    assert_refused(
        &format!("-record(r0, {{a}}). {records} f(_) -> #r60{{}}."),
        "field a in record r17 copies more than",
    );
}

#[test]
fn huge_files_and_tokens_are_refused() {
    assert_refused(&format!("f(_) -> {}.", "a".repeat(256)), "m.erl:2:9: illegal atom");
    assert_refused(&format!("f(_) -> 1{}.", "0".repeat(2_000_000)), "m.erl:2:9: illegal integer");
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("m.erl")).unwrap().set_len((256 << 20) + 1).unwrap();
    assert!(sandbox.compile(&["+brief", "m.erl"]).failed().contains("file is larger than 256 MiB"));
}

#[test]
fn huge_constants_are_left_to_run_time() {
    let body = "f(shift) -> 1 bsl (1 bsl 40); f(pad) -> <<0:(1 bsl 40)>>; f(tuple) -> erlang:make_tuple(16777215, a).";
    assert_computes(body, "try m:f(shift) catch error:Why -> Why end", "system_limit");
    let doubling = joined(80, |n| format!("V{} = {{V{n}, V{n}}}", n + 1));
    assert_computes(&format!("f(_) -> V0 = a, {doubling}, V80."), "size(m:f(0))", "2");
}

#[test]
fn each_limit_of_the_vm_is_reported_at_its_function() {
    let many = variables(256);
    assert_refused(&format!("f(X) -> X. g({many}) -> ok."), "m.erl:2:12: too many arguments (256)");
    assert_refused(&format!("f([{many}]) -> m:g({many})."), "more than 255 arguments in function f/1");
    assert_refused(&format!("f([{many}]) -> fun() -> {{{many}}} end."), "m.erl:2:1: System limit reached");
    let more = variables(1100);
    assert_refused(&format!("f({{{more}}}) -> {{{more}, 1}}."), "m.erl:2: function f/1:\n  An implementation limit");
    assert_refused(&format!("f(X) -> {{{}}}.", joined(1100, |_| "m:f(X)".into())), "m.erl:2: function f/1:");
}
