//! The compressor of the `Dbgi` chunk, beside an inflater that knows nothing of it.

use diagnostic::Location;
use erl_parse::abstract_format::DebugInfo;
use erl_parse::ast::{Attribute, Expr, ExprKind, Form};
use erl_scan::{Scanner, Tokens};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use term::{Term, atom, external};

fn parse(text: &str) -> Vec<Form> {
    let mut scanner = Scanner::new(text);
    let next = || {
        let mut tokens = Tokens::default();
        scanner.form(&mut tokens).unwrap().then(|| erl_parse::parse_form(&tokens).unwrap())
    };
    std::iter::from_fn(next).collect()
}

/// Checks the chunk of these forms, and gives it with the size of the plain term.
fn chunk(writer: &DebugInfo, forms: &[Form]) -> (Vec<u8>, usize) {
    let options = Term::list([atom!("debug_info").into(), Term::string("a path")]);
    let chunk = writer.chunk(forms, &options);
    let data = Term::tuple([Term::list(forms.iter().map(Form::to_term)), options]);
    let expected = Term::tuple([atom!("debug_info_v1").into(), atom!("erl_abstract_code").into(), data]);
    assert!(external::decode(&chunk) == Ok(expected.clone()));
    (chunk, external::encode(&expected).len())
}

/// Enough ordinary code for its module not to be taken for text.
fn code(functions: usize) -> String {
    (0..functions)
        .map(|n| format!("f{n}([H | T], Acc) when H > {n} -> f{n}(T, [{{H, a{}}} | Acc]).\n", n % 700))
        .collect()
}

#[test]
fn code_shrinks_to_less_than_a_third() {
    let (chunk, plain_size) = chunk(&DebugInfo::default(), &parse(&code(3000)));
    assert!(chunk.len() < plain_size / 3, "{} of {plain_size}", chunk.len());
}

#[test]
fn text_is_searched_for_repeats() {
    let (chunk, _) = chunk(&DebugInfo::default(), &parse(&format!("f() -> {:?}.", "some words, ".repeat(20))));
    assert!(chunk.len() < 200, "{}", chunk.len());
}

#[test]
fn no_forms_are_a_term_too() {
    chunk(&DebugInfo::default(), &[]);
}

#[test]
fn a_shared_header_gives_the_same_bytes_however_often_it_has_been_seen() {
    let module = |name: &str, default: &str| {
        let records: String = (0..40).map(|n| format!("-record(r{n}, {{a = {default} :: atom(), b}}).\n")).collect();
        parse(&format!(r#"-file("{name}.erl", 1). -file("h.hrl", 1). {records} -file("{name}.erl", 2). {}"#, code(9)))
    };
    let shared = DebugInfo::default();
    for forms in [module("a", "x"), module("bb", "x"), module("ccc", "x"), module("d", "y"), module("e", "x")] {
        assert_eq!(chunk(&shared, &forms), chunk(&DebugInfo::default(), &forms));
    }
}

/// Each is at a limit of the compressor or of the format.
fn unusual() -> impl Strategy<Value = String> {
    prop_oneof![
        (250..=255_usize).prop_map(|length| format!("f() -> [{0}, {0}].", "a".repeat(length))),
        (120..=255_usize).prop_map(|length| format!("f() -> ['{0}', '{0}'].", "π".repeat(length))),
        (0..700_usize, any::<char>()).prop_map(|(n, c)| format!(
            "f() -> [\"{0}\", \"{0}\"].",
            "\\x{ff}".repeat(n) + &format!("\\x{{{:x}}}", c as u32 % 0xd000)
        )),
        (250..260_usize).prop_map(|size| format!("-a({{{}}}).", vec!["[]"; size].join(","))),
        (0..400_usize).prop_map(|length| format!("-export([{}]).", vec!["f/0"; length].join(","))),
        any::<i128>().prop_map(|n| format!("-a([{n}, {}, 1.5, #{{a => <<1:3>>}}, [a | b], \"\"]).", n as i16)),
        (240..270_usize).prop_map(|column| format!("f() ->\n{}{{X, X, X, X}}.", " ".repeat(column))),
        prop_oneof![Just(1), Just(250), Just(65_500)].prop_map(|lines| "\n".repeat(lines)),
        (0..300_usize).prop_map(code),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_forms_come_back(parts in prop::collection::vec(unusual(), 1..8), change in 0..4) {
        let mut forms = parse(&(parts.join("\n") + "\n" + &code(150)));
        let moved = |at: Location| match change {
            0 => at.generated(),
            1 => at.without_column(),
            2 => at.with_line(at.line() + 0xff_ff00),
            _ => at,
        };
        forms.iter_mut().step_by(3).for_each(|form| form.map_locations(moved));
        chunk(&DebugInfo::default(), &forms);
    }
}

#[test]
fn headers_that_differ_only_in_the_sign_of_a_zero_are_not_shared() {
    let shared = DebugInfo::default();
    for zero in [0.0, 0.0, -0.0] {
        let mut forms = parse(&format!(r#"-file("m.erl", 1). -file("h.hrl", 1). {}"#, "-record(r, {a}). ".repeat(40)));
        let Form::Attribute(at, Attribute::Record(record)) = &mut forms[2] else { unreachable!() };
        record.fields[0].default = Some(Expr::new(*at, ExprKind::Float(zero)));
        chunk(&shared, &forms);
    }
}
