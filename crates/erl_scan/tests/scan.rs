//! Expected tokens and messages are recorded from OTP 29's `erl_scan`.

use erl_scan::{Continuation, Encoding, Scanner, Source, Tokens};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn show(tokens: &Tokens) -> String {
    tokens.list.iter().map(|&token| tokens.to_term(token).to_string()).collect::<Vec<_>>().join(" ")
}

fn scan(text: &str) -> String {
    erl_scan::string(text).map_or_else(|problem| problem.to_string(), |tokens| show(&tokens))
}

fn values(text: &str) -> String {
    let tokens = erl_scan::string(text).unwrap();
    tokens.list.iter().map(|token| tokens.literals.symbol(token.kind).to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn columns_count_characters() {
    assert_eq!(
        scan("'π'\tÅr\n \"é\",x"),
        r#"{atom,{1,1},'π'} {var,{1,5},'År'} {string,{2,2},"é"} {',',{2,5}} {atom,{2,6},x}"#
    );
}

#[test]
fn a_full_stop_needs_white_space_a_comment_or_the_end_after_it() {
    assert_eq!(values("a.b. c.% d\ne..f."), "a '.' b dot c dot e '..' f dot");
}

#[test]
fn numbers_take_bases_separators_and_exponents() {
    assert_eq!(values("1_000 16#Ff 36#z 1.5e-3 2#0.1 16#f.8#e1"), "1000 255 35 0.0015 0.5 248.0");
    assert_eq!(values("18446744073709551616"), "18446744073709551616");
    let long = "123456789".repeat(1000);
    assert_eq!(values(&long), long);
}

#[test]
fn escapes_have_their_values() {
    assert_eq!(values(r"$\n $\^a $\101 $\x41 $\x{3c0} $\s $\z $ "), "10 1 65 65 960 32 122 32");
}

#[test]
fn only_lower_case_sigils_take_escapes() {
    assert_eq!(values(r"~b(\n) ~S[\n]x"), r#"b "\n" [] 'S' "\\n" "x""#);
}

#[test]
fn a_triple_quoted_string_loses_the_indent_of_its_last_line() {
    assert_eq!(values("\"\"\"\n  a\\n\n\n   \"b\"\r\n  \"\"\""), r#""a\\n\n\n \"b\"""#);
}

#[test]
fn errors_are_worded_and_placed_as_by_erlc() {
    for (text, message) in [
        ("\"abc", r#"1:2: unterminated string starting with "abc""#),
        ("'abc", "1:2: unterminated atom starting with 'abc'"),
        ("~s{a", r#"1:4: unterminated ~s{} sigil string starting with "a""#),
        ("\"\"\"\na", r#"1:4: unterminated triple-quoted string starting with "\na""#),
        ("$", "1:1: unterminated character"),
        ("37#1", "1:1: illegal base '37'"),
        ("2#102", "1:1: illegal integer"),
        ("1.0e999", "1:1: illegal float"),
        (r#""a\x{d800}""#, "1:3: illegal character"),
        (r#""a""b""#, "1:4: adjacent string literals without intervening white space"),
        ("\"\"\" a\n\"\"\"", "1:5: not white space after start of triple-quoted string"),
        ("\"\"\"\n a\n  \"\"\"", "2:2: bad indentation in triple-quoted string"),
        (&"a".repeat(256), "1:1: illegal atom"),
        (&"9".repeat(2_000_000), "1:1: illegal integer"),
    ] {
        assert_eq!(scan(text), message);
    }
}

#[test]
fn typographic_characters_get_a_hint() {
    let hint = |text| erl_scan::string(text).unwrap_err().hint.unwrap();
    assert_eq!(hint("“a”"), "U+201C is a curly quote; type a straight `\"`");
    assert_eq!(hint("a\u{200b}"), "U+200B is an invisible, zero-width character; delete it");
}

#[test]
fn a_byte_order_mark_or_a_coding_comment_names_the_encoding() {
    let utf16: Vec<u8> = "\u{feff}å.".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Source::decode(&utf16).text, "å.");
    assert_eq!(Source::decode("\u{feff}å.".as_bytes()).text, "å.");
    assert_eq!(Source::decode(b"\n%% -*- coding: Latin-1 -*-\n\xe5").text.chars().last(), Some('å'));
    assert_eq!(Encoding::declared_in(b"\n\n%% coding: latin-1\n"), None);
}

#[test]
fn bytes_that_are_not_text_are_refused_with_their_cause() {
    let defect = |bytes: &[u8]| Source::decode(bytes).defect.unwrap();
    assert_eq!(defect(b"a.\n\"b\xe5\"").to_string(), "2:3: cannot translate from UTF-8");
    assert_eq!(defect(b"a. % \xe5").to_string(), "1:4: cannot translate from UTF-8");
    assert_eq!(defect(b"% a\rb.\r").code, "carriage_returns");
    assert_eq!(defect(b"a\0.\0").code, "nul_bytes");
}

fn in_pieces<'a>(pieces: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (mut scanner, mut forms) = (Continuation::default(), Vec::new());
    for piece in pieces.into_iter().map(Some).chain([None]) {
        match piece {
            Some(piece) => scanner.feed(piece),
            None => scanner.finish(),
        }
        while let Some(form) = scanner.next_form() {
            forms.push(form.map_or_else(|problem| problem.to_string(), |tokens| show(&tokens)));
        }
    }
    forms
}

#[test]
fn a_continuation_gives_each_form_once_its_full_stop_is_certain() {
    let mut scanner = Continuation::default();
    scanner.feed("1+1. [1,2,3]. fun(X) -> X+1 end. ");
    let lengths: Vec<_> = std::iter::from_fn(|| scanner.next_form()).map(|form| form.unwrap().list.len()).collect();
    assert_eq!(lengths, [4, 8, 10]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..ProptestConfig::default() })]

    #[test]
    fn tokens_do_not_depend_on_where_the_text_is_cut(text in r#"([-a1_#.e"'$\\x{}~%=:<é“ \n]|16#|"""\n|\. ){0,24}"#) {
        let (mut scanner, mut whole) = (Scanner::new(&text), Vec::new());
        loop {
            let mut tokens = Tokens::default();
            match scanner.form(&mut tokens) {
                Ok(_) if tokens.list.is_empty() => break,
                outcome => whole.push(outcome.map_or_else(|problem| problem.to_string(), |_| show(&tokens))),
            }
        }
        prop_assert_eq!(in_pieces(text.split_inclusive(|_| true)), whole);
    }
}
