//! Config files as terms, as JSON and as Rust values.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use term::{Atom, BigInt, Bits, Term, external};

#[derive(Debug, PartialEq, Deserialize, Serialize)]
enum ErlOpt {
    DebugInfo,
    I(String),
    WarnUnused(bool),
    PlatformDefine(String, String),
    Limits { low: u8, high: u8 },
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Rebar {
    erl_opts: Vec<ErlOpt>,
    #[serde(default)]
    cover_enabled: bool,
    minimum_otp_vsn: Option<String>,
}

fn error<T: serde::de::DeserializeOwned + std::fmt::Debug>(text: &str) -> String {
    consult::from_str::<T>(text).unwrap_err().to_string()
}

#[test]
fn a_rebar_config_is_a_term_for_each_field() {
    let text = r#"{erl_opts, [debug_info, {'I', "inc"}, warn_unused, {platform_define, "^2", 'NEW'}, {limits, 1, 2}]}.
        cover_enabled. {plugins, [x]}. {cover_enabled, false}."#;
    let erl_opts = vec![
        ErlOpt::DebugInfo,
        ErlOpt::I("inc".into()),
        ErlOpt::WarnUnused(true),
        ErlOpt::PlatformDefine("^2".into(), "NEW".into()),
        ErlOpt::Limits { low: 1, high: 2 },
    ];
    let config = Rebar { erl_opts, cover_enabled: true, minimum_otp_vsn: None };
    assert_eq!(consult::from_str(text).as_ref(), Ok(&config));
    assert_eq!(consult::from_str(&consult::to_string(&config).unwrap()).as_ref(), Ok(&config));
    assert_eq!(consult::from_str(&consult::to_string_per_entry(&config).unwrap()), Ok(config));
    assert!(consult::from_str::<Rebar>("{erl_opts, []}.").unwrap().erl_opts.is_empty());
}

#[test]
fn dependencies_come_in_several_shapes() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(untagged)]
    enum Dependency {
        Latest(String),
        Version(String, String),
        Source(String, (String, String)),
    }
    let dependencies: Vec<Dependency> = consult::from_str(r#"[a, {b, "1.0"}, {c, {git, "url"}}]."#).unwrap();
    let source = Dependency::Source("c".into(), ("git".into(), "url".into()));
    assert_eq!(dependencies, [Dependency::Latest("a".into()), Dependency::Version("b".into(), "1.0".into()), source]);
}

#[derive(Debug, PartialEq, Deserialize)]
struct Listener {
    ip: (u8, u8, u8, u8),
    ports: Vec<u16>,
    name: String,
}

type System = BTreeMap<String, BTreeMap<String, Listener>>;

#[test]
fn a_sys_config_is_one_list() {
    let system: System =
        consult::from_str(r#"[{web, [{http, #{ip => {0,0,0,0}, ports => [80], name => ~"å"}}]}]."#).unwrap();
    assert_eq!(system["web"]["http"], Listener { ip: (0, 0, 0, 0), ports: vec![80], name: "å".into() });
}

#[test]
fn an_app_file_is_a_tagged_tuple() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Application {
        name: String,
        keys: Keys,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Keys {
        vsn: String,
    }
    let application: Application = consult::from_str(r#"{application, web, [{vsn, "1"}, {modules, []}]}."#).unwrap();
    assert_eq!(application, Application { name: "web".into(), keys: Keys { vsn: "1".into() } });
}

#[test]
fn a_mismatch_names_the_line_the_column_and_the_path() {
    assert_eq!(
        error::<System>("[{web,\n  [{http, #{ports => [80,\n    high]}}]}]."),
        "3:5: web.http.ports[1]: invalid type: `high`, expected u16"
    );
    assert_eq!(error::<System>("[{web, [{http, []}]}]."), "1:16: web.http: missing field `ip`");
    assert_eq!(error::<(u8, u8)>("{1, 2, 3}."), "1:8: expected only 2 elements");
    assert!(
        error::<Rebar>("{erl_opts, [fast]}.")
            .starts_with("1:13: erl_opts[0]: unknown variant `fast`, expected one of `debug_info`")
    );
}

#[test]
fn what_is_not_a_term_is_explained() {
    let problem = |text| consult::str(text).unwrap_err().problem().clone();
    assert_eq!(problem("a.\n{b, X}.").to_string(), "2:1: bad term");
    assert_eq!(problem("{b, X}.").hint.unwrap(), "the variable at 1:5 is not a constant term");
    assert_eq!(problem("[a,].").to_string(), "1:4: syntax error before: ']'");
    assert_eq!(consult::file("absent.config").unwrap_err().to_string(), "absent.config: no such file or directory");
    assert_eq!(consult::to_term(&f64::NAN).unwrap_err().to_string(), "Erlang has no float NaN");
}

#[test]
fn json_follows_the_documented_mapping() {
    let text = r#"{true, a, "", "π\"", [80], ~"b", <<255, 1:1>>, [a|b], 1.0e3, 18446744073709551616}. #{a => 1}. #{a => 1, "a" => 2}."#;
    let expected = [
        r#"[true,"a","","π\"",[80],"b",{"bytes":[255,128],"bits":9},{"elements":["a"],"tail":"b"},1.0e3,18446744073709551616]"#,
        r#"{"a":1}"#,
        r#"{"a":1,"\"a\"":2}"#,
    ];
    assert_eq!(consult::json::bytes(text.as_bytes()).unwrap(), expected);
    assert_eq!(consult::json::term(&consult::str(r#"{"a", [1]}."#).unwrap()[0]), r#"["a",[1]]"#);
}

fn any_term() -> impl Strategy<Value = Term> {
    let bits = (vec(any::<u8>(), 0..40), 0..8usize).prop_map(|(bytes, spare)| {
        let mut bits = Bits::default();
        bits.push(&bytes, (bytes.len() * 8).saturating_sub(spare));
        Term::from(bits)
    });
    let leaf = prop_oneof![
        any::<i64>().prop_map(Term::from),
        any::<i128>().prop_map(|value| BigInt::from(value).into()),
        (prop::num::f64::NORMAL
            | prop::num::f64::SUBNORMAL
            | prop::num::f64::ZERO
            | prop::num::f64::NEGATIVE
            | prop::num::f64::POSITIVE)
            .prop_map(Term::from),
        "[\\x00-\\x{120}]{0,5}|end|maybe".prop_map(|name| Atom::new(&name).into()),
        "[\\x08-\\x{100}]{0,20}".prop_flat_map(|text| prop_oneof![Just(Term::string(&text)), Just(Term::binary(text))]),
        bits,
    ];
    leaf.prop_recursive(4, 60, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Term::tuple),
            vec(inner.clone(), 0..6).prop_map(Term::list),
            vec((inner.clone(), inner.clone()), 0..4).prop_map(Term::map),
            (inner.clone(), inner).prop_map(|(head, tail)| Term::cons(head, tail)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn terms_survive_text_the_external_format_and_the_syntax_tree(term in any_term()) {
        prop_assert_eq!(consult::str(&format!("{term}.\n{}", consult::print([&term]))), Ok(vec![term.clone(); 2]));
        prop_assert_eq!(&external::decode(&external::encode(&term)).unwrap(), &term);
        prop_assert_eq!(&erl_parse::normalise(&erl_parse::abstract_term(&term, Default::default())).unwrap(), &term);
        prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(&consult::json::term(&term)).is_ok());
    }

    #[test]
    fn rust_values_survive_a_file(value in any::<(Vec<(u128, char)>, BTreeMap<String, Option<i8>>, Result<bool, Vec<u8>>)>()) {
        prop_assert_eq!(consult::from_str(&consult::to_string(&value).unwrap()), Ok(value));
    }
}

#[test]
fn text_stays_text_in_any_script_and_numbers_stay_numbers() {
    let printed = consult::reprint(r#"[{"你" "好", ~"Привет\n"}, #{ports => [8080, 8443]}]."#.as_bytes()).unwrap();
    assert_eq!(printed, "[{\"你好\",<<\"Привет\\n\"/utf8>>},#{ports => [8080,8443]}].\n");
    assert_eq!(consult::to_string(&("你好", vec![20320])).unwrap(), "{\"你好\",[20320]}.\n");
}
