//! Expected forms and messages are recorded from OTP's `erl_parse`.

use diagnostic::Location;
use erl_parse::ast::{Expr, Form};
use erl_scan::{Scanner, Tokens};
use term::external::{self, Writer};
use term::{Release, Term};

fn form_in(release: Release, text: &str) -> Result<Form, String> {
    let mut tokens = Tokens::new(release);
    Scanner::new(text).form(&mut tokens).unwrap();
    erl_parse::parse_form(&tokens).map_err(|problem| problem.to_string())
}

fn form(text: &str) -> Result<Form, String> {
    form_in(Release::Otp29, text)
}

fn expr(text: &str) -> Expr {
    erl_parse::parse_exprs(&erl_scan::string(text).unwrap()).unwrap().remove(0)
}

fn term(text: &str) -> String {
    erl_parse::parse_term(&erl_scan::string(text).unwrap())
        .map_or_else(|error| error.to_string(), |term| term.to_string())
}

#[test]
fn operators_group_by_precedence_and_side() {
    let shape = |text| expr(text).to_term_with(|_| Location::NONE);
    assert_eq!(
        shape("A = B ! 1 - 2 - 3 * -f(4) ++ C ++ D."),
        shape("A = (B ! (((1 - 2) - (3 * (-(f(4))))) ++ (C ++ D))).")
    );
    assert_eq!(
        shape("a orelse b andalso c < 1 + catch 2 + 3."),
        shape("a orelse (b andalso (c < (1 + (catch (2 + 3))))).")
    );
}

#[test]
fn a_match_and_a_call_are_located_where_they_begin() {
    assert_eq!(
        expr("(A+1) = m:f().").to_term().to_string(),
        "{match,{1,2},{op,{1,3},'+',{var,{1,2},'A'},{integer,{1,4},1}},\
         {call,{1,9},{remote,{1,10},{atom,{1,9},m},{atom,{1,11},f}},[]}}"
    );
}

#[test]
fn errors_are_worded_and_placed_as_by_erlc() {
    for (text, message) in [
        ("f() -> 1 < 2 < 3.", "1:14: syntax error before: '<'"),
        ("f() -> g()#r.x.", "1:11: syntax error before: '#'"),
        ("f(g()) -> 1.", "1:4: syntax error before: '('"),
        ("f() -> try a end.", "1:14: syntax error before: 'end'"),
        ("f() -> [1,].", "1:11: syntax error before: ']'"),
        ("f() -> a B.", "1:10: syntax error before: B"),
        ("f() -> ok", "1:8: syntax error before: "),
        ("f() -> ~x\"a\".", "1:8: illegal sigil prefix"),
        ("-export([f/a]).", "1:12: bad function arity"),
        ("-export([f]).", "1:9: bad Name/Arity"),
        ("-module(m):-type t.", "1:18: syntax error before: t"),
        ("-module(M).", "1:9: bad module declaration"),
        ("-record(r, {1}).", "1:13: bad record field"),
        ("-record #r, {}.", "1:9: bad record declaration"),
        ("-type t(_) :: a.", "1:9: bad type variable"),
        ("-type t() :: <<X:1>>.", "1:16: Bad binary type"),
        ("-spec f() -> a when g(b).", "1:21: unsupported constraint g"),
        ("-tag(X).", "1:6: bad attribute"),
        ("-doc 1.", "1:6: bad doc declaration"),
        (
            "f() -> 1; g() -> 2.",
            "1:11: head mismatch: previous function f/0 is distinct from g/0. Is the semicolon in f/0 unwanted?",
        ),
    ] {
        assert_eq!(form(text), Err(message.into()));
    }
}

#[test]
fn common_slips_get_a_hint() {
    let hint = |text| erl_parse::parse_form(&erl_scan::string(text).unwrap()).unwrap_err().hint.unwrap();
    assert_eq!(hint("f() -> [1,]."), "remove the trailing `,` before `]`");
    assert_eq!(hint("f() -> [a b]."), "a comma may be missing before this");
    assert_eq!(hint("f(1) -> a f(2) -> b."), "a semicolon may be missing before this");
    assert_eq!(hint("f() -> a\ng() -> b."), "a full stop may be missing before this");
    assert!(hint("f() -> ok").contains("a full stop (`.`) is missing"));
    assert!(hint("#!/usr/bin/env escript\nmain(_) -> ok.").contains("escript"));
}

#[test]
fn newer_syntax_is_an_error_in_older_releases() {
    assert!(form("f() -> g()(), [1, 2 || true], #m:r{}.").is_ok());
    assert_eq!(form_in(Release::Otp28, "f() -> g()()."), Err("1:11: syntax error before: '('".into()));
    assert_eq!(form_in(Release::Otp28, "f() -> [1, 2 || true]."), Err("1:14: syntax error before: '||'".into()));
    assert_eq!(form_in(Release::Otp27, "f() -> 1a."), Err("1:9: syntax error before: a".into()));
    assert_eq!(form_in(Release::Otp27, "f() -> [X || X <:- L]."), Err("1:17: syntax error before: ':'".into()));
}

#[test]
fn terms_may_hold_binaries_maps_and_funs() {
    assert_eq!(term("{-1, +$a, #{k => [1|2]}, fun m:f/1, ~\"å\"}."), r#"{-1,97,#{k => [1|2]},fun m:f/1,<<"å"/utf8>>}"#);
    assert_eq!(term("<<-2:12/little, 1.5:16/float, \"a\"/utf16, <<1>>/binary>>."), "<<254,243,224,0,6,16,1:4>>");
    assert_eq!(term("{a, 1 + 2}."), "1:1: bad term");
    assert_eq!(term("<<0:99999999999>>."), "1:1: bad term");
}

#[test]
fn the_stream_the_term_and_the_tree_agree() {
    let forms = [
        "-record #r{a = 1 :: 1..2 | #m:r{b :: <<_:1, _:_*8>>}, b}.",
        "-spec m:f(A, fun((...) -> [a, ...])) -> #{a := m:t()} when A :: tuple().",
        "f(<<X:1/little-unit:8>>) when X; X -> maybe A ?= X#_.a else _ -> #{K => 1, 2 => 3 || K := _ <:- A && _ <- A} end.",
        "f() -> try fun F() -> F end of _ -> $a catch _ -> receive after 1.0 -> \"π\" end after fun f/0 end.",
    ];
    let forms: Vec<_> = forms.into_iter().map(|text| form(text).unwrap()).collect();
    let mut writer = Writer::new();
    erl_parse::abstract_format::write_forms(&forms, &mut writer);
    let streamed = external::decode(&writer.finish()).unwrap();
    assert_eq!(streamed, Term::list(forms.iter().map(Form::to_term)));
    for form in &forms {
        let (mut moved, down) = (form.clone(), |at: Location| at.with_line(7));
        moved.map_locations(down);
        assert_eq!(moved.to_term(), form.to_term_with(down));
    }
    assert_eq!(streamed.elements().map(Form::from_term).collect::<Result<Vec<_>, _>>(), Ok(forms));
}

#[test]
fn a_malformed_term_is_named() {
    let term = erl_parse::parse_term(&erl_scan::string("{tuple, 1, [{atom, 1}]}.").unwrap()).unwrap();
    let message = Expr::from_term(&term).unwrap_err().to_string();
    assert_eq!(message, "expected an expression in the abstract format, found {atom,1}");
}

#[test]
fn nesting_is_not_limited_by_the_stack() {
    const DEPTH: usize = 50_000;
    for (open, close) in [("(", ")"), ("{", "}"), ("[a,", "]"), ("<<", ">>"), ("- ", ""), ("", "+1"), ("", "()")] {
        let deep = expr(&format!("{}1{}.", open.repeat(DEPTH), close.repeat(DEPTH)));
        assert!(Expr::from_term(&deep.to_term()).unwrap() == deep);
    }
    assert!(form(&format!("-type t() :: {}a{}.", "[".repeat(DEPTH), "]".repeat(DEPTH))).is_ok());
}

#[test]
fn a_tuple_in_an_integer_node_is_written_back_as_it_came() {
    let node = erl_parse::parse_term(&erl_scan::string("{integer,{3,5},{3,5}}.").unwrap()).unwrap();
    let expr = erl_parse::ast::Expr::from_term(&node).unwrap();
    assert_eq!(erl_parse::normalise(&expr).unwrap().to_string(), "{3,5}");
    assert_eq!(expr.to_term(), node);
}
