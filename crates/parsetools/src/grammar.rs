//! A context-free grammar, whichever notation it was written in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::ops::Range;

use diagnostic::{Location, Problem};

use crate::spelling::Spelling;

/// An index into [`Grammar::symbols`]. Terminals come first.
pub(crate) type Symbol = usize;

/// The terminal that stands for the end of the input.
pub(crate) const END: Symbol = 0;

/// A context-free grammar. It prints as its numbered rules.
#[derive(Clone, Debug)]
pub struct Grammar {
    pub(crate) symbols: Vec<Declaration>,
    /// How many of the symbols are terminals. The next one heads rule 0, whose body is the root symbol.
    pub(crate) terminals: usize,
    pub(crate) rules: Vec<Rule>,
    /// The rules that each symbol heads.
    pub(crate) alternatives: Vec<Vec<usize>>,
    /// For each symbol, the shortest text that it derives, if it derives any.
    pub(crate) shortest: Vec<Option<Shortest>>,
    /// What stands between the head and the body of a rule.
    arrow: &'static str,
    pub(crate) warnings: Vec<Problem>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Declaration {
    /// The name as it is shown, with any quotes.
    pub name: String,
    pub at: Location,
    pub precedence: Precedence,
    /// How a terminal can be written in a text.
    pub spellings: Vec<Spelling>,
    /// A nonterminal that stands for a repetition or a group, and has no node in a parse tree.
    pub is_helper: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub head: Symbol,
    pub body: Vec<Symbol>,
    pub at: Location,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Precedence {
    pub level: u64,
    pub associativity: Associativity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Associativity {
    #[default]
    Undeclared,
    Left,
    Nonassoc,
    Right,
    Unary,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shortest {
    pub length: u64,
    /// The rule that a nonterminal starts with to get there.
    pub rule: usize,
}

/// A rule, and how much of its body has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Item {
    pub rule: usize,
    pub dot: usize,
}

impl Grammar {
    pub(crate) fn new(symbols: Vec<Declaration>, terminals: usize, rules: Vec<Rule>, arrow: &'static str) -> Self {
        let mut alternatives = vec![Vec::new(); symbols.len()];
        rules.iter().enumerate().for_each(|(number, rule)| alternatives[rule.head].push(number));
        let shortest = shortest_derivations(symbols.len(), terminals, &rules);
        Grammar { symbols, terminals, rules, alternatives, shortest, arrow, warnings: Vec::new() }
    }

    /// What is doubtful about the grammar, such as symbols that the root never leads to.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    pub(crate) fn is_terminal(&self, symbol: Symbol) -> bool {
        symbol < self.terminals
    }

    /// The nonterminals, without the head of rule 0.
    pub(crate) fn nonterminals(&self) -> Range<Symbol> {
        self.terminals + 1..self.symbols.len()
    }

    pub(crate) fn name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol].name
    }

    pub(crate) fn is_nullable(&self, symbol: Symbol) -> bool {
        self.shortest[symbol].is_some_and(|shortest| shortest.length == 0)
    }

    /// The symbols after the dot.
    pub(crate) fn rest(&self, item: Item) -> &[Symbol] {
        &self.rules[item.rule].body[item.dot..]
    }

    /// The precedence of the last of these symbols that has one.
    pub(crate) fn precedence(&self, symbols: impl DoubleEndedIterator<Item = Symbol>) -> Precedence {
        let mut precedences = symbols.map(|symbol| self.symbols[symbol].precedence);
        precedences.rfind(|precedence| *precedence != Precedence::default()).unwrap_or_default()
    }

    /// For each symbol, whether the root leads to it.
    pub(crate) fn reachable(&self) -> Vec<bool> {
        let mut reached = vec![false; self.symbols.len()];
        let mut pending = vec![END, self.terminals];
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut reached[symbol], true) {
                pending.extend(self.alternatives[symbol].iter().flat_map(|&rule| &self.rules[rule].body));
            }
        }
        reached
    }

    /// An error for each nonterminal that has rules but derives no finite text.
    pub(crate) fn non_terminating(&self) -> impl Iterator<Item = Problem> {
        let endless = self.nonterminals().filter(|&symbol| self.shortest[symbol].is_none());
        endless.filter(|&symbol| !self.symbols[symbol].is_helper).filter_map(|symbol| {
            let message = format!("symbol {} is non-terminating: it derives no finite text", self.name(symbol));
            let problem = Problem::error("non_terminating_symbol", message);
            let at = self.rules[*self.alternatives[symbol].first()?].at;
            Some(problem.at(at).with_hint("give it an alternative that does not lead back to itself"))
        })
    }

    pub(crate) fn show_rule(&self, rule: usize) -> String {
        let Rule { head, body, .. } = &self.rules[rule];
        let body = if body.is_empty() { "ε".into() } else { self.show_symbols(body) };
        format!("{} {} {body}", self.name(*head), self.arrow)
    }

    pub(crate) fn show_item(&self, item: Item) -> String {
        let Rule { head, body, .. } = &self.rules[item.rule];
        let mut words = vec![self.name(*head), self.arrow];
        words.extend(body.iter().map(|&symbol| self.name(symbol)));
        words.insert(item.dot + 2, "•");
        words.join(" ")
    }

    pub(crate) fn show_symbols(&self, symbols: &[Symbol]) -> String {
        symbols.iter().map(|&symbol| self.name(symbol)).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (1..self.rules.len()).try_for_each(|rule| writeln!(f, "{rule:4}  {}", self.show_rule(rule)))
    }
}

/// Knuth's generalisation of Dijkstra's algorithm: a rule is a candidate once all its symbols are settled.
fn shortest_derivations(symbols: usize, terminals: usize, rules: &[Rule]) -> Vec<Option<Shortest>> {
    let mut uses = vec![Vec::new(); symbols];
    let mut candidates: BinaryHeap<_> = (0..terminals).map(|terminal| Reverse((1, 0, terminal))).collect();
    for (number, rule) in rules.iter().enumerate() {
        rule.body.iter().for_each(|&symbol| uses[symbol].push(number));
        candidates.extend(rule.body.is_empty().then_some(Reverse((0, number, rule.head))));
    }
    let mut progress: Vec<(usize, u64)> = rules.iter().map(|rule| (rule.body.len(), 0)).collect();
    let mut shortest = vec![None; symbols];
    while let Some(Reverse((length, rule, symbol))) = candidates.pop() {
        if shortest[symbol].is_some() {
            continue;
        }
        shortest[symbol] = Some(Shortest { length, rule });
        for &user in &uses[symbol] {
            let (unsettled, total) = &mut progress[user];
            (*unsettled, *total) = (*unsettled - 1, total.saturating_add(length));
            candidates.extend((*unsettled == 0).then_some(Reverse((*total, user, rules[user].head))));
        }
    }
    shortest
}
