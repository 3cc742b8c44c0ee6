//! Writes a parser as Erlang functions that jump to each other.
//!
//! All of them take the same leading arguments, so that a jump moves few registers:
//!
//! | | |
//! |---|---|
//! | `_C`, `_T`, `_Ts` | The next token's category, that token, and those after it |
//! | `_Z` | Where more tokens come from |
//! | `_V`, `_P` | The top of the stack: a symbol's value, and the state before that symbol |
//! | `_K` | The rest of the stack, as nested `{Value, State, Rest}` |
//! | `_S` | The current state, where it is needed |
//!
//! With the top in registers, only a shift or an empty rule allocates.
//!
//! Promises: the user's code runs in the same order as in yecc's parser, even before a syntax error. Only functions
//! that are called are written.

use std::fmt;
use std::path::Path;

use erl_scan::{Encoding, Scanner, TokenKind, Tokens};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use term::{Term, atom, print};

use super::read::{File, Semantics};
use crate::generated::{Module, Options};
use crate::grammar::Symbol;
use crate::lr::{Action, Automaton, State};

const RUNTIME: &str = include_str!("runtime.hrl");
const ARGUMENTS: &str = "_C, _T, _Ts, _Z, _V, _P, _K";

/// Lets a prologue written for yecc drive the parser. Its two stacks hold one state, and one value above ours.
const PROLOGUE_ENTRY: &str = "\
yeccpars2(0, C, _, _, T, Ts, Z) -> yeccenter(C, T, Ts, Z, [], 0, [], 0);
yeccpars2(S, C, [P | _], [V, K | _], T, Ts, Z) -> yeccenter(C, T, Ts, Z, V, P, K, S).
-compile({nowarn_unused_function, yeccerror/1}).";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    /// Chooses an action by the next token, in all the states that have this row.
    Row(usize),
    /// Pushes the next token, and enters this state.
    Shift(usize),
    /// Pops the symbols of a rule, and computes its value.
    Rule(usize),
    /// Chooses the state after a nonterminal.
    Goto(Symbol),
}

impl Function {
    fn arity(self) -> usize {
        if matches!(self, Function::Row(_) | Function::Shift(_)) { 8 } else { 7 }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Function::Row(row) => write!(f, "yeccrow_{row}"),
            Function::Shift(state) => write!(f, "yeccshift_{state}"),
            Function::Rule(rule) => write!(f, "yeccrule_{rule}"),
            Function::Goto(symbol) => write!(f, "yeccgoto_{symbol}"),
        }
    }
}

/// What a state does on each terminal.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Row {
    cases: Vec<(Symbol, Action)>,
    otherwise: Action,
}

impl Row {
    /// Like yecc, makes the reduction whose least terminal is greatest the default, unless that would hide an operator
    /// that does not associate.
    fn new(state: &State, categories: &[Term]) -> Row {
        let mut least = FxHashMap::<usize, &Term>::default();
        for &(terminal, action) in &state.actions {
            if let Action::Reduce(rule) = action {
                let category = &categories[terminal];
                least.entry(rule).and_modify(|least| *least = category.min(least)).or_insert(category);
            }
        }
        let rejects = state.actions.iter().any(|entry| entry.1 == Action::Reject);
        let default = least.into_iter().max_by_key(|entry| entry.1).filter(|_| !rejects);
        let otherwise = default.map_or(Action::Reject, |(rule, _)| Action::Reduce(rule));
        Row { cases: state.actions.iter().copied().filter(|entry| entry.1 != otherwise).collect(), otherwise }
    }
}

/// Where a nonterminal leads.
#[derive(Clone)]
struct Goto {
    /// The states before and after it, for all but the commonest outcome.
    cases: Vec<(usize, usize)>,
    otherwise: usize,
}

impl Goto {
    fn new(mut cases: Vec<(usize, usize)>) -> Goto {
        cases.sort_by_key(|&(_, to)| to);
        let otherwise = cases.chunk_by(|a, b| a.1 == b.1).max_by_key(|same| same.len()).map_or(0, |same| same[0].1);
        cases.retain(|&(_, to)| to != otherwise);
        Goto { cases, otherwise }
    }
}

/// Who supplies the token after a shift.
#[derive(Clone, Copy)]
enum Driver {
    Runtime,
    /// A prologue's `yeccpars1/7`.
    Prologue,
    /// An older prologue's `yeccpars1/5`.
    OldPrologue,
}

struct Emitter<'a> {
    module: Module<'a>,
    file: &'a File,
    automaton: &'a Automaton<'a>,
    driver: Driver,
    /// Each terminal as a pattern.
    patterns: Vec<String>,
    rows: IndexSet<Row, FxBuildHasher>,
    row_of_state: Vec<usize>,
    /// For each nonterminal.
    gotos: Vec<Goto>,
    /// Those that have been called, and so must be written.
    functions: IndexSet<Function, FxBuildHasher>,
}

pub(super) fn module(
    file: &File,
    categories: &[Term],
    automaton: &Automaton<'_>,
    source: &Path,
    options: &Options,
) -> String {
    let mut rows = IndexSet::default();
    let row_of_state = automaton.states.iter().map(|state| rows.insert_full(Row::new(state, categories)).0).collect();
    // Quotes keep an atom from being a reserved word of some release.
    let pattern = |category: &Term| match category {
        Term::Atom(name) => print::quoted(name.as_str(), '\'').to_string(),
        number => number.to_string(),
    };
    let driver = match &options.prologue {
        None => Driver::Runtime,
        Some((_, text)) if defines_shift_of_seven(text) => Driver::Prologue,
        Some(_) => Driver::OldPrologue,
    };
    let (module, patterns) =
        (Module::new(source, options), categories[..automaton.grammar.terminals].iter().map(pattern).collect());
    let mut emitter = Emitter {
        module,
        file,
        automaton,
        driver,
        patterns,
        rows,
        row_of_state,
        gotos: Vec::new(),
        functions: IndexSet::default(),
    };
    emitter.gotos = emitter.gotos();
    emitter.front(options);
    emitter.parser();
    emitter.module.text
}

fn defines_shift_of_seven(prologue: &str) -> bool {
    let (mut scanner, mut tokens) = (Scanner::new(prologue), Tokens::default());
    while !matches!(scanner.form(&mut tokens), Ok(false)) {
        let (mut depth, mut arity) = (0, 1);
        let mut kinds = tokens.list.iter().map(|token| token.kind);
        let is_shift = kinds.next() == Some(TokenKind::Atom(atom!("yeccpars1")));
        for kind in kinds.take_while(|kind| !matches!(kind, TokenKind::Arrow | TokenKind::When)) {
            match kind.text() {
                Some("(" | "[" | "{" | "<<") => depth += 1,
                Some(")" | "]" | "}" | ">>") => depth -= 1,
                Some(",") if depth == 1 => arity += 1,
                _ => {}
            }
        }
        if is_shift && arity == 7 {
            return true;
        }
        tokens.clear();
    }
    false
}

impl Emitter<'_> {
    /// Everything but the parser itself.
    fn front(&mut self, options: &Options) {
        let (module, header) = (&mut self.module, &self.file.header);
        if Encoding::declared_in(header.join("\n").as_bytes()).is_some() {
            module.line(format_args!("%% {}", Encoding::Utf8));
        }
        header.iter().for_each(|line| module.line(line));
        module.enter(module.source, 1);
        module.name();
        if let Some((name, text)) = &options.prologue {
            module.enter(name, 1);
            module.line(text);
        } else {
            module.leave();
            module.line("-export([parse/1, parse_and_scan/1, format_error/1]).");
        }
        self.file.code.iter().for_each(|code| module.quote("", code));
        module.leave();
        module.line(if options.prologue.is_some() { PROLOGUE_ENTRY } else { RUNTIME });
    }

    fn parser(&mut self) {
        let (mut entered, mut rules, mut written) = (vec![0], Vec::new(), 0);
        self.enter(0, ARGUMENTS);
        while let Some(&function) = self.functions.get_index(written) {
            written += 1;
            match function {
                Function::Row(row) => self.row(row),
                Function::Goto(symbol) => self.goto(symbol),
                Function::Shift(state) => self.shift(*entered.push_mut(state)),
                Function::Rule(rule) => {
                    let head = self.automaton.grammar.rules[rule].head;
                    rules.push((rule, self.after(head, "__C, __T, __Ts, __Z, __V, __P, __K")));
                }
            }
        }
        let cases = entered.into_iter().map(|state| (state.to_string(), self.enter(state, ARGUMENTS))).collect();
        self.choice(format_args!("yeccenter({ARGUMENTS}, _S)"), "_S", cases);
        let names = self.functions.iter().map(|function| format!("{function}/{}", function.arity()));
        self.module.hide_from_dialyzer(names.chain(["yeccenter/8".into()]));
        // These come last, since they are attributed to the grammar.
        rules.sort_unstable();
        rules.into_iter().for_each(|(rule, next)| self.rule(rule, &next));
    }

    fn call(&mut self, function: Function, arguments: impl fmt::Display) -> String {
        self.functions.insert(function);
        format!("{function}({arguments})")
    }

    /// The rule that a state reduces by whatever comes next, unless that rule is empty.
    fn forced_rule(&self, state: usize) -> Option<usize> {
        let Row { cases, otherwise: Action::Reduce(rule) } = &self.rows[self.row_of_state[state]] else { return None };
        (cases.is_empty() && !self.automaton.grammar.rules[*rule].body.is_empty()).then_some(*rule)
    }

    /// The call that goes on in a state.
    fn enter(&mut self, state: usize, arguments: &str) -> String {
        match self.forced_rule(state) {
            Some(rule) => self.reduce(rule, arguments),
            None => self.call(Function::Row(self.row_of_state[state]), format_args!("{arguments}, {state}")),
        }
    }

    /// The nonterminal that a state turns its symbol into, whatever comes next and with the value unchanged.
    fn renaming(&self, state: usize) -> Option<Symbol> {
        let rule = self.forced_rule(state).filter(|&rule| self.keeps_value(rule))?;
        Some(self.automaton.grammar.rules[rule].head)
    }

    fn keeps_value(&self, rule: usize) -> bool {
        matches!(self.file.rules[rule - 1].semantics, Semantics::Same)
    }

    /// The goto table, in which chains of renamings are followed now rather than while parsing.
    fn gotos(&self) -> Vec<Goto> {
        const LONGEST_CHAIN: usize = 32;
        let Automaton { grammar, states, .. } = self.automaton;
        let mut moves = vec![Vec::new(); grammar.symbols.len()];
        for (from, state) in states.iter().enumerate() {
            for &(symbol, to) in state.transitions.iter().filter(|(symbol, _)| !grammar.is_terminal(*symbol)) {
                let chain = std::iter::successors(Some(to), |&to| state.goto(self.renaming(to)?));
                moves[symbol].push((from, chain.take(LONGEST_CHAIN).last().unwrap_or(to)));
            }
        }
        moves.into_iter().map(Goto::new).collect()
    }

    fn reduce(&mut self, rule: usize, arguments: &str) -> String {
        if self.keeps_value(rule) {
            self.after(self.automaton.grammar.rules[rule].head, arguments)
        } else {
            self.call(Function::Rule(rule), arguments)
        }
    }

    /// The call that goes on after a nonterminal.
    fn after(&mut self, symbol: Symbol, arguments: &str) -> String {
        let Goto { ref cases, otherwise } = self.gotos[symbol];
        if cases.is_empty() && self.renaming(otherwise).is_none() {
            self.enter(otherwise, arguments)
        } else {
            self.call(Function::Goto(symbol), arguments)
        }
    }

    /// Writes a function that is one `case`.
    fn choice(&mut self, head: impl fmt::Display, subject: &str, cases: Vec<(String, String)>) {
        let cases: Vec<_> = cases.into_iter().map(|(pattern, body)| format!("        {pattern} -> {body}")).collect();
        self.module.line(format_args!("{head} ->\n    case {subject} of\n{}\n    end.\n", cases.join(";\n")));
    }

    fn row(&mut self, number: usize) {
        let Row { cases, otherwise } = self.rows[number].clone();
        let mut cases: Vec<_> =
            cases.into_iter().map(|(terminal, action)| (self.patterns[terminal].clone(), self.act(action))).collect();
        cases.push(("_".into(), self.act(otherwise)));
        self.choice(format_args!("{}({ARGUMENTS}, _S)", Function::Row(number)), "_C", cases);
    }

    fn act(&mut self, action: Action) -> String {
        match action {
            Action::Shift(state) => self.call(Function::Shift(state), format_args!("{ARGUMENTS}, _S")),
            // With a dummy on top of the stack, an empty rule is like one of a single symbol.
            Action::Reduce(rule) if self.automaton.grammar.rules[rule].body.is_empty() => {
                self.reduce(rule, "_C, _T, _Ts, _Z, [], _S, {_V, _P, _K}")
            }
            Action::Reduce(rule) => self.reduce(rule, ARGUMENTS),
            Action::Accept => "{ok, _V}".into(),
            Action::Reject => "yeccerror(_T)".into(),
        }
    }

    fn shift(&mut self, state: usize) {
        let function = Function::Shift(state);
        let fetch = match self.driver {
            Driver::Runtime => {
                let next = self.enter(state, "erlang:element(1, _N), _N, _Ts, _Z, _T, _S, {_V, _P, _K}");
                self.module.line(format_args!("{function}(_C, _T, [_N | _Ts], _Z, _V, _P, _K, _S) ->\n    {next};"));
                format!("yeccfetch(_Ts, _Z, _T, _S, {{_V, _P, _K}}, {state})")
            }
            Driver::Prologue => format!("yeccpars1(_S, {state}, [], [{{_V, _P, _K}}], _T, _Ts, _Z)"),
            Driver::OldPrologue => format!("yeccpars1(_Ts, _Z, {state}, [_S], [_T, {{_V, _P, _K}}])"),
        };
        // `yeccenter` is written last, when it must not call anything new.
        self.enter(state, ARGUMENTS);
        self.module.line(format_args!("{function}({ARGUMENTS}, _S) ->\n    {fetch}.\n"));
    }

    fn goto(&mut self, symbol: Symbol) {
        let Goto { cases, otherwise } = self.gotos[symbol].clone();
        let mut cases: Vec<_> = cases.iter().map(|&(from, to)| (from.to_string(), self.enter(to, ARGUMENTS))).collect();
        cases.push(("_".into(), self.enter(otherwise, ARGUMENTS)));
        self.choice(format_args!("{}({ARGUMENTS})", Function::Goto(symbol)), "_P", cases);
    }

    /// Variables that start with two underscores are reserved for the generator.
    fn rule(&mut self, rule: usize, next: &str) {
        let length = self.automaton.grammar.rules[rule].body.len().max(1);
        let popped: String = (2..=length).rev().map(|position| format!("___{position}, _, {{")).collect();
        let stack = format!("{popped}___1, __P, __K{}", "}".repeat(length - 1));
        let head = format!(" {}(__C, __T, __Ts, __Z, {stack}) -> __V =", Function::Rule(rule));
        let written = &self.file.rules[rule - 1];
        if let Semantics::Code(code) = &written.semantics {
            self.module.quote(&format!("{head} begin"), code);
            self.module.line(format_args!("    end, {next}.\n"));
        } else {
            self.module.enter(self.module.source, written.head.at.line() as usize);
            self.module.line(format_args!("{} '$undefined', {next}.\n", head.trim_start()));
        }
    }
}
