//! The engine and BNF through the public interface. Generated Erlang is tested on the VM, in `tests/e2e`.

use parsetools::{Automaton, ConflictKind, Grammar, Method, Node, Options};

fn bnf(text: &str) -> Grammar {
    Grammar::from_bnf(text).unwrap()
}

fn lalr(grammar: &Grammar) -> Automaton<'_> {
    Automaton::new(grammar, Method::Lalr).unwrap()
}

fn problems(text: &str) -> Vec<String> {
    let problems = Grammar::from_bnf(text).map_or_else(|problems| problems, |grammar| grammar.warnings().to_vec());
    problems.iter().map(ToString::to_string).collect()
}

fn brackets(node: Node<'_>) -> String {
    let children = || node.children().map(brackets).collect::<Vec<_>>().join(" ");
    match node.token() {
        Some((text, _)) => text.into(),
        None if node.children().len() == 1 => children(),
        None => format!("({})", children()),
    }
}

fn parse(grammar: &Grammar, text: &str) -> String {
    lalr(grammar).parse(text).map_or_else(|error| format!("{}: {error}", error.location), |tree| brackets(tree.root()))
}

#[test]
fn the_textbook_grammar_has_ten_canonical_and_seven_lalr_states() {
    let grammar = bnf(r#"S ::= C C  C ::= "c" C | "d""#);
    assert_eq!(
        [Method::Canonical, Method::Lalr].map(|how| Automaton::new(&grammar, how).unwrap().state_count()),
        [10, 7]
    );
}

#[test]
fn lalr_has_none_of_the_conflicts_of_slr() {
    assert_eq!(lalr(&bnf(r#"S = L "=" R | R;  L = "*" R | IDENT;  R = L"#)).conflicts().count(), 0);
}

#[test]
fn a_grammar_that_is_lr1_but_not_lalr1_is_told_apart() {
    let blamed =
        |grammar: &Grammar| lalr(grammar).conflicts().map(|conflict| conflict.only_in_lalr).collect::<Vec<_>>();
    let grammar = bnf("S = 'a' A 'd' | 'b' B 'd' | 'a' B 'e' | 'b' A 'e'  A = 'c'  B = 'c'");
    assert_eq!(blamed(&grammar), [true, true]);
    assert_eq!(Automaton::new(&grammar, Method::Canonical).unwrap().conflicts().count(), 0);
    assert_eq!(blamed(&bnf("S = A | B  A = 'c'  B = 'c'")), [false]);
}

#[test]
fn the_dangling_else_is_explained() {
    let grammar = bnf("s = 'if' e s ['else' s] | 'x'\ne = '(' e ')' | NUMBER");
    let conflicts: Vec<_> = lalr(&grammar).conflicts().collect();
    let [conflict] = &conflicts[..] else { panic!("{conflicts:?}") };
    assert_eq!(conflict.kind, ConflictKind::ShiftReduce);
    assert_eq!(conflict.items, [r#"s ::= "if" e s • "else" s"#, r#"s ::= "if" e s •"#]);
    assert_eq!(conflict.input.join(" "), r#""if" NUMBER "x""#);
    assert_eq!(conflict.fitting_input.as_ref().unwrap().join(" "), r#""if" NUMBER "if" NUMBER "x""#);
}

#[test]
fn dialects_of_bnf_give_the_same_tree() {
    let dialects = [
        "<sum> ::= <a product> | <sum> \"+\" <a product>\r\n<a  product> ::= NUMBER | <a product> \"×\" NUMBER",
        "(* ISO *) sum = product, { '+', product }; product = NUMBER, { '×', NUMBER }.",
        "# W3C\nСумма ::= 積 ('+' 積)* // sums\n積 ::= NUMBER (('×' NUMBER)+)?",
        "sum →\n  | sum “+” E'\n  | E'\nE' -> E' ‘×’ NUMBER\nE' -> NUMBER ε",
    ];
    for dialect in dialects {
        let grammar = bnf(dialect);
        assert_eq!(
            (parse(&grammar, "3 + 4 × 5.5e-1"), lalr(&grammar).conflicts().count()),
            ("(3 + (4 × 5.5e-1))".into(), 0)
        );
    }
}

#[test]
fn brackets_cause_no_conflicts_of_their_own() {
    let grammar = bnf("s = ['a'] 'a' 'b' | {'c'} 'd' | {'c'} 'e' | 'f' {['g']} | '[' [ 'x' {',' 'x'} [','] ] ']'");
    assert_eq!(lalr(&grammar).conflicts().count(), 0);
    assert_eq!(parse(&grammar, "[x,x,x,]"), "([ x , x , x , ])");
    let many: String = (0..40).map(|number| format!("['k{number};'] ")).collect();
    assert_eq!(parse(&bnf(&format!("s = {many}")), "k3; k20; k39;"), "(k3; k20; k39;)");
}

#[test]
fn terminals_match_longest_and_literals_first() {
    let grammar = bnf(r#"s = "if" IDENT "<=" STRING "\"" '\' | IDENT "<" "=""#);
    assert_eq!(parse(&grammar, r#"if iffy<="a\"b" " \"#), r#"(if iffy <= "a\"b" " \)"#);
    assert_eq!(parse(&grammar, "x\n <= "), r#"2:2: unexpected "<="; expected "<""#);
    assert_eq!(parse(&grammar, "x < = 12"), r#"1:7: unexpected "12"; expected end of input"#);
}

#[test]
fn a_yrl_file_parses_by_its_precedences() {
    let text = "Nonterminals e. Terminals integer '-' '^' '<'. Rootsymbol e. Nonassoc 1 '<'. Left 2 '-'. Right 3 '^'.
                e -> e '-' e. e -> e '^' e. e -> e '<' e. e -> integer.";
    let grammar = Grammar::from_yrl(text).unwrap();
    assert_eq!(parse(&grammar, "1-2-3^4^5"), "((1 - 2) - (3 ^ (4 ^ 5)))");
    assert_eq!(parse(&grammar, "1<2<3"), r#"1:4: unexpected "<"; expected '-', '^' or end of input"#);
}

#[test]
fn faulty_symbols_and_syntax_are_reported_at_their_place() {
    assert_eq!(
        problems("s = a | typo\na = 'x' a\n<spare> = 'y'"),
        [
            "1:9: symbol typo is undefined",
            "2:5: symbol a is non-terminating: it derives no finite text",
            "3:1: Warning: symbol <spare> is unreachable from s"
        ]
    );
    assert_eq!(problems("s = ('a'\nt = 'b'"), ["2:1: unexpected t; expected ) to close the ( at 1:5"]);
    assert_eq!(problems("s = 'a' × 'b'"), ["1:9: unexpected × (U+00D7); put a terminal in quotes"]);
    assert_eq!(problems("s = 'a"), ["1:5: the quote ' is not closed on its line"]);
    assert_eq!(
        problems("s = 1 + 2"),
        ["1:7: Warning: + between two symbols is read as an operator of EBNF on the first"]
    );
    assert_eq!(problems(""), [r#"1:1: unexpected end of file; expected a rule, such as: name ::= "text""#]);
    assert!(problems(&format!("s = {}", "(".repeat(100_000)))[0].contains("nested more than 100 deep"));
}

#[test]
fn machines_and_trees_are_valid_json() {
    let grammar = bnf(r#"s = a "\"" a  a = | IDENT"#);
    let automaton = lalr(&grammar);
    let machine: serde_json::Value = serde_json::from_str(&automaton.to_json()).unwrap();
    assert_eq!(machine["states"].as_array().unwrap().len(), automaton.state_count());
    assert_eq!(machine["states"][0]["actions"][r#""\"""#]["reduce"], 2);
    assert!(automaton.to_dot().contains(r#"[label="\"\\\"\""];"#));
    let tree: serde_json::Value = serde_json::from_str(&automaton.parse("\" x").unwrap().to_json()).unwrap();
    assert_eq!(tree["children"][0], serde_json::json!({ "symbol": "a", "rule": 2, "children": [] }));
    assert_eq!(tree["children"][2]["children"][0]["column"], 3);
}

#[test]
fn deep_input_and_cyclic_grammars_end() {
    let grammar = bnf("s = '(' s ')' | 'x'");
    let automaton = lalr(&grammar);
    let tree = automaton.parse(&format!("{}x{}", "(".repeat(50_000), ")".repeat(50_000))).unwrap();
    assert_eq!(tree.to_json().matches("\"rule\"").count(), 50_001);
    assert_eq!(
        parse(&bnf("s = a  b = b | 'x'  a = b"), "x"),
        "1:2: the grammar reduces without end before end of input"
    );
}

#[test]
fn automata_that_explode_are_refused() {
    let tail: String = (0..24).map(|step| format!("t{step} = 'a' t{0} | 'b' t{0}\n", step + 1)).collect();
    let grammar = bnf(&format!("s = 'a' s | 'b' s | 'a' t0\n{tail}t24 = 'c'"));
    assert!(Automaton::new(&grammar, Method::Lalr).err().unwrap().code.starts_with("too_many"));

    let scanner = |definitions: &str, regex: &str| {
        let text = format!("Definitions.\n{definitions}Rules.\n{regex} : skip_token.\nErlang code.\n");
        parsetools::leex(&text, "s.xrl", &Options::default()).problems[0].code
    };
    assert_eq!(scanner("", &format!("[ab]*a{}", "[ab]".repeat(24))), "too_many_states");
    let doubling: String = (0..60).map(|step| format!("M{} = {{M{step}}}{{M{step}}}\n", step + 1)).collect();
    assert_eq!(scanner(&doubling, "{M60}"), "regexp_too_long");
}

/// A linear congruential generator, so that the grammars are the same on every run.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

const SYMBOLS: [&str; 9] = ["A", "B", "C", "D", "\"a\"", "\"b\"", "\"c\"", "\"d\"", "\"e\""];
const NONTERMINALS: usize = 4;

/// Derives at random, and records the rules in preorder. Gives up on a derivation that grows too large.
fn derive(rules: &[(usize, Vec<usize>)], random: &mut Random) -> Option<(Vec<usize>, Vec<&'static str>)> {
    let (mut pending, mut used, mut sentence) = (vec![0], Vec::new(), Vec::new());
    while let Some(symbol) = pending.pop().filter(|_| used.len() < 60) {
        let choices: Vec<_> = (0..rules.len()).filter(|&rule| rules[rule].0 == symbol).collect();
        if choices.is_empty() {
            sentence.push(SYMBOLS[symbol]);
        } else {
            let rule = choices[random.below(choices.len())];
            used.push(rule + 1);
            pending.extend(rules[rule].1.iter().rev());
        }
    }
    (used.len() < 60).then_some((used, sentence))
}

fn preorder(node: Node<'_>) -> Vec<usize> {
    node.rule().into_iter().chain(node.children().flat_map(preorder)).collect()
}

#[test]
fn sentences_of_random_grammars_parse_back_to_their_derivations() {
    let (mut random, mut checked) = (Random(8), 0);
    for _ in 0..5000 {
        let mut rule = |number: usize| {
            let head = if number < NONTERMINALS { number } else { random.below(NONTERMINALS) };
            (head, (0..random.below(4)).map(|_| random.below(SYMBOLS.len())).collect::<Vec<_>>())
        };
        let rules: Vec<_> = (0..9).map(&mut rule).collect();
        let names = |body: &[usize]| body.iter().map(|&symbol| SYMBOLS[symbol]).collect::<Vec<_>>().join(" ");
        let text: String =
            rules.iter().map(|(head, body)| format!("{} ::= {};\n", SYMBOLS[*head], names(body))).collect();
        let Ok(grammar) = Grammar::from_bnf(&text) else { continue };
        for method in [Method::Lalr, Method::Canonical] {
            let automaton = Automaton::new(&grammar, method).unwrap();
            if automaton.conflicts().next().is_some() {
                continue;
            }
            for (used, sentence) in (0..10).filter_map(|_| derive(&rules, &mut random)) {
                let tree = automaton.parse_tokens(sentence.iter().map(|&name| (name, name))).unwrap();
                assert_eq!(preorder(tree.root()), used, "{sentence:?} in\n{text}");
                checked += usize::from(used.len() > 3);
            }
        }
    }
    assert!(checked > 1000, "only {checked} derivations were of any size");
}

#[test]
fn ranges_are_written_out() {
    for letters in [r#""a" | "b" | ... | "z""#, "'a'..'z'", "“a” | … | “z”", "[a-z_]"] {
        let grammar =
            bnf(&format!("name ::= letter | name letter | name digit\nletter ::= {letters}\ndigit ::= 0 | ... | 9"));
        assert_eq!((parse(&grammar, "qz7"), lalr(&grammar).conflicts().count()), ("((q z) 7)".into(), 0), "{letters}");
    }
    assert_eq!(problems("s = 'z' | ... | 'a'"), ["1:11: ... must stand between two characters or numbers, in order"]);
}

#[test]
fn textbooks_need_no_quotes() {
    for (text, input, tree) in [
        (
            "<e> ::= <e> + <t> | <t>\n<t> ::= <t> * <f>\n  | <f>\n<f> ::= ( <e> ) | a | b | ... | z",
            "a+(b)*q",
            "(a + ((( b )) * q))",
        ),
        ("E → E+T | T\nT → T*F | F\nF → (E) | id", "id*id+id", "((id * id) + id)"),
        ("S -> aSb | ε", "aabb", "(a (a () b) b)"),
        (
            "<s> ::= if <n> <= <n> then <s> | x := <n> {(+ | -) <n>} ;\n<n> ::= (0 | 1)+",
            "if 1 <= 0 then x := 1-0;",
            "(if 1 <= 0 then (x := 1 - 0 ;))",
        ),
    ] {
        assert_eq!(parse(&bnf(text), input), tree);
    }
    assert_eq!(Grammar::bnf("<s> ::= a <typo>").unwrap_err().to_string(), "1:11: symbol typo is undefined");
}

#[test]
fn the_columns_of_a_trace_line_up() {
    let (grammar, mut trace) =
        (bnf("<a rather long name> ::= <a rather long name> '+' NUMBER | NUMBER"), String::new());
    lalr(&grammar).trace("1 + 2", &mut trace).unwrap();
    let columns = |line: &str| (line.find("  0"), line.find('•'));
    assert!(trace.lines().all(|line| columns(line) == columns(&trace)), "{trace}");
}

#[test]
fn what_is_plain_ebnf_is_not_read_as_a_textbook() {
    for (text, input, tree) in [
        ("<s> ::= ( <n> <n> ) <n>\n<n> ::= NUMBER", "1 2 3", "(1 2 3)"),
        ("s -> n, n * # numbers\nn -> NUMBER", "1 2 3", "(1 2 3)"),
        ("<s> ::= n n; n ::= NUMBER", "1 2", "(1 2)"),
        ("s = [a-b] 'x'\na-b = 'y'", "y x", "(y x)"),
    ] {
        assert_eq!(parse(&bnf(text), input), tree);
    }
}
