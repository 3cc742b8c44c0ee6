//! Checks the symbols of a `.yrl` file, with yecc's messages, and numbers them.

use std::collections::BTreeMap;

use diagnostic::{Location, Problem};
use erl_scan::TokenKind;
use rustc_hash::FxHashMap;
use term::print::Format;
use term::{Term, atom};

use super::read::{File, Name};
use crate::generated::has_errors;
use crate::grammar::{Declaration, Grammar, Precedence, Rule, Symbol};
use crate::spelling::Spelling;

pub(super) struct Checked {
    pub grammar: Grammar,
    /// Each symbol as it is written, which for a terminal is the category of its tokens.
    pub terms: Vec<Term>,
    pub expected_conflicts: usize,
    pub expected_states: Option<usize>,
}

/// A symbol as yecc shows it: without quotes if it can be written as a variable or a reserved word.
fn show(symbol: &Term) -> String {
    let is_bare = |text: &str| {
        let is_variable = |kind| matches!(kind, TokenKind::Var(name) if name.as_str() == text);
        TokenKind::reserved_word(text).is_some()
            || erl_scan::string(text).is_ok_and(|tokens| tokens.list.iter().any(|token| is_variable(token.kind)))
    };
    match symbol {
        Term::Atom(name) if is_bare(name.as_str()) => name.as_str().into(),
        _ => Format::TW.show(symbol).to_string(),
    }
}

/// A message about a symbol, which takes the place of `{}`.
fn about(symbol: &Term, message: &str) -> String {
    message.replace("{}", &show(symbol))
}

struct Checker<'a> {
    file: &'a File,
    /// In the order of terms, which decides the numbers of the states.
    nonterminals: BTreeMap<Term, Location>,
    terminals: BTreeMap<Term, Location>,
    problems: &'a mut Vec<Problem>,
}

pub(super) fn check(file: &File, problems: &mut Vec<Problem>) -> Option<Checked> {
    let mut checker = Checker { file, nonterminals: BTreeMap::new(), terminals: BTreeMap::new(), problems };
    checker.declarations();
    let end = file.end.first().map_or(atom!("$end").into(), |name| name.term.clone());
    let expected_conflicts = checker.number(&file.expect, "bad_expect", "argument {} of Expect is not an integer");
    let expected_states = checker.number(&file.states, "bad_states", "argument {} of States is not an integer");
    let precedences = checker.precedences(&end);
    checker.rules();
    if has_errors(checker.problems) {
        return None;
    }
    let root = file.root.first()?;
    // The head of rule 0 is the empty tuple, which no symbol can be spelt as.
    let declared = [(end, Location::NONE)].into_iter().chain(checker.terminals).chain([(Term::tuple([]), root.at)]);
    let (terms, places): (Vec<_>, Vec<_>) = declared.chain(checker.nonterminals).unzip();
    let grammar = grammar(file, &terms, &places, &precedences);
    problems.extend(usage(&grammar));
    let expected_conflicts = expected_conflicts.unwrap_or(0);
    (!has_errors(problems)).then_some(Checked { grammar, terms, expected_conflicts, expected_states })
}

impl Checker<'_> {
    fn error(&mut self, name: &Name, code: &'static str, message: &str) {
        self.problems.push(Problem::error(code, about(&name.term, message)).at(name.at));
    }

    fn is_declared(&self, name: &Name) -> bool {
        self.nonterminals.contains_key(&name.term) || self.terminals.contains_key(&name.term)
    }

    fn declare(&mut self, names: &[Name], code: &'static str, duplicate: &str) -> BTreeMap<Term, Location> {
        let mut declared = BTreeMap::new();
        for name in names {
            if let Some(&first) = declared.get(&name.term) {
                self.problems.push(Problem::warning(code, about(&name.term, duplicate)).at(first));
                continue;
            }
            declared.insert(name.term.clone(), name.at);
            if let Some(&at) = self.nonterminals.get(&name.term) {
                let message = "symbol {} is both a terminal and nonterminal";
                self.error(&Name { at, ..name.clone() }, "symbol_terminal_and_nonterminal", message);
            }
            if matches!(name.text(), "$empty" | "$end" | "$undefined") {
                self.error(name, "reserved", "the use of {} should be avoided");
            }
        }
        declared
    }

    fn declarations(&mut self) {
        let file = self.file;
        self.nonterminals = self.declare(&file.nonterminals, "duplicate_nonterminal", "duplicate non-terminals {}");
        self.terminals = self.declare(&file.terminals, "duplicate_terminal", "duplicate terminal {}");
        let required = [
            (file.nonterminals.is_empty(), "nonterminals_missing", "Nonterminals is missing"),
            (file.terminals.is_empty(), "terminals_missing", "Terminals is missing"),
            (file.root.is_empty(), "rootsymbol_missing", "Rootsymbol is missing"),
            (file.rules.is_empty(), "no_grammar_rules", "grammar rules are missing"),
        ];
        let missing = required.into_iter().filter(|(is_missing, ..)| *is_missing);
        self.problems.extend(missing.map(|(_, code, message)| Problem::error(code, message)));
        if let Some(root) = file.root.first().filter(|root| !self.nonterminals.contains_key(&root.term)) {
            self.error(root, "bad_rootsymbol", "rootsymbol {} is not a nonterminal");
        }
        let Some(end) = file.end.first() else { return };
        if self.nonterminals.contains_key(&end.term) {
            self.error(end, "endsymbol_is_nonterminal", "endsymbol {} is a nonterminal");
        } else if self.is_declared(end) || end.text() == "$empty" {
            self.error(end, "endsymbol_is_terminal", "endsymbol {} is a terminal");
        }
    }

    fn number(&mut self, declared: &[Name], code: &'static str, message: &str) -> Option<usize> {
        let name = declared.first()?;
        if matches!(name.term, Term::Atom(_)) {
            self.error(name, code, message);
        }
        name.term.as_i64()?.try_into().ok()
    }

    fn precedences(&mut self, end: &Term) -> FxHashMap<Term, Precedence> {
        let mut precedences = FxHashMap::default();
        for (name, precedence) in &self.file.precedences {
            if precedences.insert(name.term.clone(), *precedence).is_some() {
                self.error(name, "duplicate_precedence", "duplicate precedence operator {}");
            }
            if self.is_declared(name) || name.text() == "$empty" {
                continue;
            }
            if name.term == *end {
                self.error(name, "precedence_op_is_endsymbol", "precedence operator {} is endsymbol");
            } else {
                self.error(name, "precedence_op_is_unknown", "unknown precedence operator {}");
            }
        }
        precedences
    }

    fn rules(&mut self) {
        for rule in &self.file.rules {
            if !self.nonterminals.contains_key(&rule.head.term) {
                self.error(&rule.head, "undefined_nonterminal", "undefined nonterminal: {}");
            } else if let Some(empty) = rule.body.iter().find(|name| name.text() == "$empty") {
                self.error(empty, "illegal_empty", "illegal use of empty symbol");
            } else {
                for name in &rule.body {
                    if !self.is_declared(name) {
                        self.error(name, "undefined_symbol", "undefined rhs symbol {}");
                    }
                }
            }
        }
    }
}

fn grammar(file: &File, terms: &[Term], places: &[Location], precedences: &FxHashMap<Term, Precedence>) -> Grammar {
    let (root, terminals) = (&file.root[0], terms.iter().take_while(|term| term.as_tuple().is_none()).count());
    let numbers: FxHashMap<&Term, Symbol> = terms.iter().zip(0..).collect();
    let symbols = terms.iter().zip(places).enumerate().map(|(symbol, (term, &at))| Declaration {
        name: if symbol == terminals { "$start".into() } else { show(term) },
        at,
        precedence: precedences.get(term).copied().unwrap_or_default(),
        spellings: match term {
            _ if !(1..terminals).contains(&symbol) => Vec::new(),
            Term::Atom(name) => Spelling::of_category(name.as_str()),
            number => Spelling::of_category(&number.to_string()),
        },
        is_helper: false,
    });
    let start = Rule { head: terminals, body: vec![numbers[&root.term]], at: root.at };
    let rules = file.rules.iter().map(|rule| Rule {
        head: numbers[&rule.head.term],
        body: rule.body.iter().map(|name| numbers[&name.term]).collect(),
        at: rule.head.at,
    });
    Grammar::new(symbols.collect(), terminals, [start].into_iter().chain(rules).collect(), "->")
}

fn usage(grammar: &Grammar) -> impl Iterator<Item = Problem> {
    grammar.reachable().into_iter().enumerate().filter_map(|(symbol, is_used)| {
        let name = grammar.name(symbol);
        let problem = match (is_used, grammar.is_terminal(symbol)) {
            (false, true) => Problem::warning("unused_terminal", format!("terminal symbol {name} not used")),
            (false, false) => Problem::warning("unused_nonterminal", format!("non-terminal symbol {name} not used")),
            (true, false) if grammar.alternatives[symbol].is_empty() => {
                Problem::error("missing_syntax_rule", format!("no syntax rule for non-terminal symbol {name}"))
            }
            (true, _) => return None,
        };
        Some(problem.at(grammar.symbols[symbol].at))
    })
}
