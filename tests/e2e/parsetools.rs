//! `.yrl` and `.xrl` files against OTP's yecc and leex, and `ecc grammar`.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, otp_application, run};

const CALCULATOR: &str = "\
Header \"%% A calculator.\".
Nonterminals all e minus list.
Terminals integer atom '+' '-' '*' '^' '<' '(' ')' '[' ']' 'end' '×'.
Rootsymbol all.
Nonassoc 100 '<'.
Left 200 '+' '-'.
Left 300 '*' '×'.
Right 400 '^'.
Unary 500 minus.
all -> e : '$1'.
all -> e 'end'.
e -> e '<' e : note({less, '$1', '$3'}).
e -> e '+' e : note({'$1', plus, '$3'}).
e -> e '-' e : note({'$1', minus, '$3'}).
e -> e '*' e : Left = '$1', % A comment with '$9'.
    note({Left, times, '$3'}).
e -> e '×' e : {\"é '$1'\", '$1', '$3'}.
e -> e '^' e : note({'$1', power, '$3'}).
e -> minus : '$1'.
e -> '(' e ')' : '$2'.
e -> '[' list ']' : ?WRAP('$2').
e -> integer : note(element(3, '$1')).
e -> atom : return_error(element(2, '$1'), {no, atoms}).
minus -> '-' e : {negated, '$2'}.
list -> '$empty' : note([]).
list -> list integer : ['$2' | '$1'].
Erlang code.
-define(WRAP(List), {list, List}).
note(Value) -> put(notes, [Value | get(notes)]), Value.
";

/// The results for random tokens, given at once and one by one, with the order in which the rules ran.
const PARSE_AT_RANDOM: &str = "
    rand:seed(exsss, 1),
    Kinds = {{integer,1,1}, {integer,{2,3},2}, {integer,3,3}, {integer,[{text,\"04\"},{location,{4,1}}],4}, {atom,5,'a b'},
             {'+',6}, {'-',7}, {'*',8}, {'^',9}, {'<',10}, {'(',11}, {')',12}, {'[',13}, {']',14}, {'end',15}, {'×',16},
             {var,17,'X'}, {string,18,\"s\"}, {char,19,$c}, {dot,20}, {odd,x,y,z}, {float,{a,b},1.5}, {'$end',21}},
    Pick = fun(N) -> element(rand:uniform(case N rem 2 + rand:uniform(8) > 8 orelse N rem 2 == 0 of
                                              true -> tuple_size(Kinds); false -> 4 end), Kinds) end,
    Noted = fun(Parse) -> put(notes, []), Result = Parse(), {Result, get(notes)} end,
    Scan = fun() -> case get(left) of
        [] -> {eof, 77};
        [{dot,_} | _] -> {error, {1, scanner, oops}, 2};
        [{char,_,_} | Left] -> put(left, Left), {ok, [], 5};
        [Next | Left] -> put(left, Left), {ok, [Next], 5}
    end end,
    Inputs = [[Pick(N) || N <- lists:seq(1, rand:uniform(8) - 1)] || _ <- lists:seq(1, 5000)],
    Results = [begin put(left, Tokens), {Noted(fun() -> g:parse(Tokens) end), Noted(fun() -> g:parse_and_scan({Scan, []}) end)} end
               || Tokens <- Inputs],
    true = length([ok || {{{ok, _}, _}, _} <- Results]) > 500,
    {lists:sort(g:module_info(exports)), g:format_error({no, atoms}), erlang:phash2(Results), lists:sublist(Results, 20)}";

const WORDS: &str = r#"% A scanner with a bit of everything.
Definitions.
D = [0-9]
NUMBER = {D}+(\.{D}+)?
Rules.
{NUMBER}        : {token, {number, TokenLoc, TokenChars}}.
if|in           : {token, {keyword, TokenLine}}.
[a-zé\x{3b1}-\x{3c9}]+ :
    Length = TokenLen, % Not the end.
    {token, {word, TokenCol, Length}}.
"([^"\\]|\\.)*" : {token, {string, TokenLoc, TokenChars}}.
<(\n\n>)?       : {token, {angle, TokenLoc}}.
;               : {end_token, {semicolon, TokenLoc}}.
\.\s            : {end_token, dot, " "}.
!               : {token, bang, "1"}.
\101\x42?       : {skip_token, "if"}.
[]?-]           : {error, complaint()}.
[\s\t\n]+       : .
Erlang code.
-dialyzer({nowarn_function, yyrev/2}).
complaint() -> "no".
"#;

/// The results for random text, given at once and in pieces.
const SCAN_AT_RANDOM: &str = r#"
    rand:seed(exsss, 1),
    Alphabet = list_to_tuple("12..ifnaéβ\"\"\\<<>\n\n\n\t  ;!AB]-€"),
    Text = fun(Most) -> [element(rand:uniform(tuple_size(Alphabet)), Alphabet) || _ <- lists:seq(2, rand:uniform(Most))] end,
    Feed = fun Feed(F, Continuation, [Piece | Pieces]) ->
        case s:F(Continuation, Piece) of {more, More} -> [more | Feed(F, More, Pieces)]; Done -> [Done] end
    end,
    Results = [begin Pieces = [Text(6), Text(4), Text(6), eof],
                     {s:string(Text(9)), Feed(token, [], Pieces), Feed(tokens, [], Pieces)} end || _ <- lists:seq(1, 20000)],
    true = length([ok || {{ok, [_ | _], _}, _, _} <- Results]) > 1000,
    {lists:sort(s:module_info(exports)), s:format_error({illegal, "€"}), erlang:phash2(Results), lists:sublist(Results, 20)}"#;

/// Makes a module of the first file with each toolchain, and compares what the expressions give.
#[track_caller]
fn assert_behaves_as_with_erlc(files: &[(&str, &str)], flags: &[&str], environment: &str, expressions: &str) {
    let module = files[0].0.replace(".yrl", ".erl").replace(".xrl", ".erl");
    let [theirs, ours] = [&["erlc"][..], &[ECC.to_str().unwrap(), "compile"]].map(|compiler| {
        let sandbox = Sandbox::with(files);
        let mut command = sandbox.command(compiler[0]);
        run(command.args(&compiler[1..]).args(flags).arg(files[0].0).env("ERL_COMPILER_OPTIONS", environment)).ok();
        sandbox.erlc(&["-Werror", &module]).ok();
        sandbox.eval(expressions)
    });
    assert_eq!(ours, theirs);
}

fn otp_include(name: &str) -> String {
    std::fs::read_to_string(otp_application("parsetools").join("include").join(name)).unwrap()
}

#[test]
fn a_parser_gives_the_results_and_errors_of_yecc() {
    assert_behaves_as_with_erlc(&[("g.yrl", CALCULATOR)], &[], "[]", PARSE_AT_RANDOM);
}

#[test]
fn a_parser_runs_under_a_prologue_written_for_yecc() {
    let prologue = format!("-export([parse/1, parse_and_scan/1, format_error/1]).\n{}", otp_include("yeccpre.hrl"));
    assert_behaves_as_with_erlc(
        &[("g.yrl", CALCULATOR), ("pre.hrl", &prologue)],
        &["-I", "pre"],
        "[]",
        PARSE_AT_RANDOM,
    );
}

#[test]
fn a_scanner_gives_the_results_and_errors_of_leex() {
    for environment in ["[]", "[{error_location,column},{tab_size,3}]"] {
        assert_behaves_as_with_erlc(&[("s.xrl", WORDS)], &[], environment, SCAN_AT_RANDOM);
    }
}

#[test]
fn a_scanner_runs_under_a_prologue_written_for_leex() {
    let files = [("s.xrl", WORDS), ("pre.hrl", &otp_include("leexinc.hrl"))];
    assert_behaves_as_with_erlc(&files, &["-I", "pre.hrl"], "[]", SCAN_AT_RANDOM);
}

#[test]
fn generated_modules_compile_in_the_same_command_and_work_together() {
    let scanner = "Definitions.\r\nRules.\r\n[0-9]+ : {token, {integer, TokenLine, list_to_integer(TokenChars)}}.\r\n\
                   \r\n[-+*] : {token, {list_to_atom(TokenChars), TokenLine}}.\r\nErlang code.";
    let sandbox = Sandbox::with(&[("src/g.yrl", CALCULATOR), ("src/s.xrl", scanner), ("include/unrelated.hrl", "")]);
    sandbox.compile(&["-Werror", "-I", "include", "g.erl", "s.erl", "src/g.yrl", "src/s.xrl"]).ok();
    assert!(sandbox.read("g.erl").starts_with("%% A calculator.\n"));
    let result = sandbox.eval(r#"put(notes, []), {ok, Tokens, 1} = s:string("1+2*-3"), g:parse(Tokens)"#);
    assert_eq!(result, "{ok,{1,plus,{2,times,{negated,3}}}}");
}

#[test]
fn errors_in_the_code_point_into_the_grammar() {
    let grammar = "Nonterminals e. Terminals a. Rootsymbol e.\ne -> a : {'$1', X}.\nErlang code.\n\nf() -> Y.\n";
    let sandbox =
        Sandbox::with(&[("g.yrl", grammar), ("s.xrl", "Definitions.\nRules.\né+ : {token,\n Z}.\nErlang code.\n")]);
    sandbox.compile(&["g.yrl", "s.xrl"]).ok();
    assert_eq!(
        sandbox.compile(&["+brief", "-W0", "g.erl", "s.erl"]).failed(),
        "g.yrl:2:17: variable 'X' is unbound\ng.yrl:5:8: variable 'Y' is unbound\ns.xrl:4:2: variable 'Z' is unbound\n"
    );
}

#[test]
fn messages_are_those_of_yecc_and_leex() {
    let declared = |rest: &str| format!("Nonterminals e f. Terminals a b 'B c'. Rootsymbol e.\n{rest}\n");
    let grammars = [
        declared("e -> e e. e -> a. States 2."),
        declared("e -> f. e -> a. f -> a. e -> e. f -> '$empty'. e -> f b."),
        declared("Left 1 a. Right 1 b. e -> e a e. e -> e b e. e -> f. f -> 'B c'."),
        declared("Left 1 a. e -> a. e -> f b. f -> a."),
        declared("Left 2 f. e -> a. e -> f. f -> a."),
        declared("e -> f."),
        declared("Left 1 a a x '$end'. Expect no. Endsymbol b. g -> a. e -> X '$empty'. e -> X 'if'. Odd one."),
        declared("e -> a : '$2', '$0'. Rootsymbol f. e -> . e a -> b. e -> a : . Odd \"x\". e -> a"),
        "Nonterminals e e a '$end'. Terminals a b b. Rootsymbol b.".into(),
        "e -> a : 1#2. ".into(),
        String::new(),
    ];
    let rules = |rules: &str| format!("Definitions. x\nRules.\n{rules}\nErlang code.\n");
    let regexes = ["(a", "a)", "[a", "[b-a]", "a|*", "^a", "\\xg", "\\x{110000}", "\\x{1", "a\\"];
    let scanners =
        ["", "%\nx\n", "Definitions.\nA = a b\n", "Definitions.\nRules.\na : skip_token.\n"].map(String::from);
    let scanners = scanners.into_iter().chain(["", "a skip_token.", "a :\n 1#2."].map(rules));
    let scanners = scanners.chain(regexes.map(|regex| rules(&format!("{regex} : skip_token."))));

    let sandbox = Sandbox::new();
    let files = grammars.into_iter().map(|text| ("yrl", text)).chain(scanners.map(|text| ("xrl", text)));
    let names: Vec<_> = files
        .enumerate()
        .map(|(number, (extension, text))| {
            let name = format!("src/f{number}.{extension}");
            sandbox.write(&name, text);
            name
        })
        .collect();
    let script = format!(
        r#"[case lists:suffix("yrl", F) of true -> yecc:file(F); false -> leex:file(F) end || F <- {names:?}], halt()."#
    );
    let theirs = run(sandbox.command("erl").args(["-noshell", "-eval", &script])).ok();
    assert_eq!(sandbox.compile(&names.iter().map(String::as_str).collect::<Vec<_>>()).failed(), theirs);
}

#[test]
fn conflicts_are_explained_and_lr1_removes_those_of_merging() {
    let grammar = "Nonterminals s x y. Terminals a b c d e. Rootsymbol s.\n\
                   s -> a x d : '$2'. s -> b y d : '$2'. s -> a y e : '$2'. s -> b x e : '$2'.\nx -> c : x.\ny -> c : y.\n";
    let sandbox = Sandbox::with(&[("g.yrl", grammar), ("g.erl", "stale")]);
    let Run { status, stdout, stderr } = sandbox.compile(&["g.yrl"]);
    assert!(status == 1 && !sandbox.path("g.erl").exists());
    assert!(stderr.ends_with("g.yrl: Warning: conflicts: 0 shift/reduce, 2 reduce/reduce\n"));
    assert!(stdout.starts_with(
        "g.yrl: reduce/reduce conflict on d in state 6\n  reduce  x -> c •  (line 3)\n  reduce  y -> c •  (line 4)\n  \
         shortest input: a c • d\n  canonical LR(1) would remove this conflict; --lr1 builds that\n"
    ));
    sandbox.compile(&["--lr1", "-Werror", "g.yrl", "g.erl"]).ok();
    assert_eq!(sandbox.eval("[g:parse([{A,1},{c,1},{d,1}]) || A <- [a,b]]"), "[{ok,x},{ok,y}]");
}

#[test]
fn the_grammar_command_summarises_parses_and_fails() {
    let sandbox = Sandbox::with(&[("g.bnf", "S ::= C C\nC ::= \"c\" C | \"d\"\n"), ("bad.bnf", "S = T\n")]);
    assert_eq!(
        sandbox.ecc(&["grammar", "g.bnf"]).ok(),
        "Rules:\n   1  S ::= C C\n   2  C ::= \"c\" C\n   3  C ::= \"d\"\n\n\
         7 states in LALR(1); 10 in canonical LR(1)\nno conflicts\n"
    );
    let traced = sandbox.ecc(&["grammar", "g.bnf", "--parse", "dd", "--trace"]).ok();
    assert!(traced.starts_with("shift \"d\"") && traced.ends_with("\nS\n├─ C\n│  └─ \"d\"\n└─ C\n   └─ \"d\"\n"));
    let refused = sandbox.ecc(&["grammar", "g.bnf", "--parse", "cd"]).failed();
    assert!(refused.starts_with("<text>:1:3: unexpected end of input; expected \"c\" or \"d\"\n"));
    assert!(sandbox.ecc(&["grammar", "bad.bnf"]).failed().starts_with("bad.bnf:1:5: symbol T is undefined\n"));
}
