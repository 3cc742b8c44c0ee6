//! Why a grammar conflicts: the two items, an input that leads there, and whether merging states is to blame.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;

use diagnostic::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Automaton, Clash, Method, Verdict};
use crate::grammar::{Item, Symbol};

/// How many symbols of an input are shown, counted from its end.
const LONGEST_INPUT: usize = 100;
/// The length that counts for a step which no input can take.
const DETOUR: u64 = 1 << 32;
/// How many slots the search for an input that fits both items may visit.
const LONGEST_SEARCH: usize = 10_000;

/// Which two actions conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConflictKind {
    /// One rule can go on, and another is complete.
    ShiftReduce,
    /// Two rules are complete.
    ReduceReduce,
    /// Two rules end with the terminal, and each gives it a precedence.
    Precedences,
}

/// A choice that neither one token of lookahead nor precedence settles. It prints as an explanation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conflict {
    /// Which actions conflict.
    pub kind: ConflictKind,
    /// The number of the state.
    pub state: usize,
    /// The name of the terminal that comes next.
    pub terminal: String,
    /// The two items, such as `e ::= e • "+" e`. A shift comes first.
    pub items: [String; 2],
    /// Where the rules of those items are.
    pub locations: [Location; 2],
    /// The terminals of a shortest input that leads to the state.
    pub input: Vec<String>,
    /// A shortest input after which the terminal can really follow the reduction, if it cannot after `input`.
    pub fitting_input: Option<Vec<String>>,
    /// Whether [`Method::Canonical`] is free of this conflict.
    pub only_in_lalr: bool,
}

impl fmt::Display for ConflictKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ConflictKind::ShiftReduce => "shift/reduce",
            ConflictKind::ReduceReduce => "reduce/reduce",
            ConflictKind::Precedences => "precedence",
        })
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} conflict on {} in state {}", self.kind, self.terminal, self.state)?;
        let verbs = match self.kind {
            ConflictKind::ShiftReduce => ["shift ", "reduce"],
            ConflictKind::ReduceReduce => ["reduce"; 2],
            ConflictKind::Precedences => ["shift "; 2],
        };
        for ((verb, item), at) in verbs.iter().zip(&self.items).zip(self.locations) {
            write!(f, "\n  {verb}  {item}  (line {})", at.line())?;
        }
        for (title, input) in [("shortest input", Some(&self.input)), ("both items fit", self.fitting_input.as_ref())] {
            let Some(input) = input else { continue };
            let words: String = input.iter().map(|word| format!("{word} ")).collect();
            write!(f, "\n  {title}: {words}• {}", self.terminal)?;
        }
        if self.only_in_lalr {
            f.write_str("\n  canonical LR(1) would remove this conflict; --lr1 builds that")?;
        }
        Ok(())
    }
}

impl Automaton<'_> {
    /// The conflicts, by state and terminal. Each is worked out when it is asked for.
    pub fn conflicts(&self) -> impl Iterator<Item = Conflict> {
        self.open_clashes().map(self.explainer())
    }

    /// How many pairs of a state and a terminal have this kind of conflict, which is how yecc counts.
    pub fn conflict_count(&self, kind: ConflictKind) -> usize {
        let clashes = self.open_clashes().filter(|clash| self.kind(clash) == kind);
        clashes.map(|clash| (clash.state, clash.terminal)).collect::<FxHashSet<_>>().len()
    }

    pub(crate) fn open_clashes(&self) -> impl Iterator<Item = &Clash> {
        self.clashes.iter().filter(|clash| !matches!(clash.verdict, Verdict::Declared(_)))
    }

    pub(crate) fn kind(&self, clash: &Clash) -> ConflictKind {
        match clash.items.map(|item| self.grammar.rest(item).is_empty()) {
            [true, _] => ConflictKind::ReduceReduce,
            [false, true] => ConflictKind::ShiftReduce,
            [false, false] => ConflictKind::Precedences,
        }
    }

    /// Explains any of the clashes, sharing the work between them.
    pub(crate) fn explainer(&self) -> impl Fn(&Clash) -> Conflict {
        let explainer = OnceCell::new();
        move |clash| explainer.get_or_init(|| Explainer::new(self)).explain(clash)
    }

    fn slot(&self, state: usize, item: Item) -> usize {
        let items = &self.cores[self.states[state].core].items;
        items.iter().find(|entry| entry.0 == item).map_or(0, |entry| entry.1)
    }
}

/// A move into a state.
#[derive(Clone, Copy)]
struct Arrival {
    from: usize,
    /// Its position among the moves of that state.
    step: usize,
}

struct Explainer<'a> {
    automaton: &'a Automaton<'a>,
    arrivals: Vec<Vec<Arrival>>,
    /// For each state, the length of a shortest input that leads there, and the move that ends it.
    routes: Vec<(u64, Option<Arrival>)>,
    /// The canonical automaton with its states by core, unless it is too large.
    canonical: OnceCell<Option<(Automaton<'a>, Vec<Vec<usize>>)>>,
}

impl<'a> Explainer<'a> {
    fn new(automaton: &'a Automaton<'a>) -> Self {
        let count = automaton.states.len();
        let (arrivals, routes) = (vec![Vec::new(); count], vec![(0, None); count]);
        let mut explainer = Explainer { automaton, arrivals, routes, canonical: OnceCell::new() };
        let mut pending = BinaryHeap::from([Reverse((0u64, 0))]);
        while let Some(Reverse((length, from))) = pending.pop() {
            if length > explainer.routes[from].0 {
                continue;
            }
            for (step, &(_, target)) in automaton.states[from].transitions.iter().enumerate() {
                let arrival = *explainer.arrivals[target].push_mut(Arrival { from, step });
                let length = length + explainer.cost(arrival);
                if !matches!(explainer.routes[target], (best, Some(_)) if best <= length) {
                    explainer.routes[target] = (length, Some(arrival));
                    pending.push(Reverse((length, target)));
                }
            }
        }
        explainer
    }

    fn symbol(&self, arrival: Arrival) -> Symbol {
        self.automaton.states[arrival.from].transitions[arrival.step].0
    }

    fn cost(&self, arrival: Arrival) -> u64 {
        let (grammar, symbol) = (self.automaton.grammar, self.symbol(arrival));
        let is_shifted = || matches!(self.automaton.states[arrival.from].action(symbol), Some(Action::Shift(_)));
        let possible = grammar.shortest[symbol].filter(|_| !grammar.is_terminal(symbol) || is_shifted());
        possible.map_or(DETOUR, |shortest| shortest.length.min(DETOUR))
    }

    fn explain(&self, clash: &Clash) -> Conflict {
        let (grammar, kind) = (self.automaton.grammar, self.automaton.kind(clash));
        Conflict {
            kind,
            state: clash.state,
            terminal: grammar.name(clash.terminal).into(),
            items: clash.items.map(|item| grammar.show_item(item)),
            locations: clash.items.map(|item| grammar.rules[item.rule].at),
            input: self.input(clash.state, Vec::new()),
            fitting_input: (kind == ConflictKind::ShiftReduce).then(|| self.fitting_input(clash)).flatten(),
            only_in_lalr: kind == ConflictKind::ReduceReduce && self.comes_from_merging(clash),
        }
    }

    /// The terminals of the shortest route to a state, and then of some more symbols.
    fn input(&self, mut state: usize, mut symbols: Vec<Symbol>) -> Vec<String> {
        let grammar = self.automaton.grammar;
        let mut reversed = Vec::new();
        loop {
            let symbol = match (symbols.pop(), self.routes[state].1) {
                (Some(symbol), _) => symbol,
                (None, Some(arrival)) => {
                    state = arrival.from;
                    self.symbol(arrival)
                }
                (None, None) => break,
            };
            match grammar.shortest[symbol].filter(|_| !grammar.is_terminal(symbol)) {
                Some(shortest) if shortest.length == 0 => {}
                Some(shortest) => symbols.extend(&grammar.rules[shortest.rule].body),
                None if reversed.len() < LONGEST_INPUT => reversed.push(grammar.name(symbol)),
                None => {
                    reversed.push("…");
                    break;
                }
            }
        }
        reversed.into_iter().rev().map(String::from).collect()
    }

    /// Follows the terminal upstream from the reduction to a slot where it arises. This is A*, whose estimate for
    /// the rest of the way is the state's shortest route.
    fn fitting_input(&self, clash: &Clash) -> Option<Vec<String>> {
        let Automaton { states, cores, .. } = self.automaton;
        let goal = (clash.state, self.automaton.slot(clash.state, clash.items[1]));
        let mut downstream = FxHashMap::default();
        let mut pending = BinaryHeap::from([Reverse((self.routes[goal.0].0, 0, goal, None))]);
        while let Some(Reverse((total, length, place @ (state, slot), next))) = pending.pop() {
            if downstream.contains_key(&place) || !states[state].lookaheads.contains(slot, clash.terminal) {
                continue;
            }
            downstream.insert(place, next);
            let core = &cores[states[state].core];
            if core.spontaneous.contains(slot, clash.terminal) {
                let steps = std::iter::successors(next, |(place, _)| downstream[place]);
                let symbols = steps.filter_map(|(_, symbol): (_, Option<Symbol>)| symbol).collect();
                return (total > self.routes[goal.0].0).then(|| self.input(state, symbols));
            }
            if downstream.len() > LONGEST_SEARCH {
                break;
            }
            let within = core.includes[slot].iter();
            pending.extend(within.map(|&source| Reverse((total, length, (state, source), Some((place, None))))));
            for &arrival in self.arrivals[state].iter().filter(|_| slot < core.kernel) {
                let (before, length) = (&cores[states[arrival.from].core], length + self.cost(arrival));
                let source = (arrival.from, before.sources(&before.moves[arrival.step])[slot]);
                let next = Some((place, Some(self.symbol(arrival))));
                pending.push(Reverse((length + self.routes[arrival.from].0, length, source, next)));
            }
        }
        None
    }

    /// Merging states never causes a shift/reduce conflict, so only two reductions come here.
    fn comes_from_merging(&self, clash: &Clash) -> bool {
        let canonical = self.canonical.get_or_init(|| {
            let lalr = Some(self.automaton).filter(|automaton| automaton.method == Method::Lalr)?;
            let canonical = Automaton::new(lalr.grammar, Method::Canonical).ok()?;
            let mut copies = vec![Vec::new(); lalr.states.len()];
            canonical.states.iter().enumerate().for_each(|(number, state)| copies[state.core].push(number));
            Some((canonical, copies))
        });
        let Some((canonical, copies)) = canonical else { return false };
        let slots = clash.items.map(|item| self.automaton.slot(clash.state, item));
        let conflicts =
            |&copy: &usize| slots.iter().all(|&slot| canonical.states[copy].lookaheads.contains(slot, clash.terminal));
        !copies[clash.state].iter().any(conflicts)
    }
}
