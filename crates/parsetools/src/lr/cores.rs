//! The LR(0) automaton, with the channels along which lookaheads flow in it.
//!
//! Each kernel item of a state has a *slot* for its lookaheads. So has each nonterminal of the closure, since all its
//! rules share theirs. A slot gets terminals from FIRST sets, from other slots of its state and, for a kernel item,
//! from the slot of the item that moved there.
//!
//! Promises: states are numbered as yecc numbers them, because its messages name them.
//! Cost: one closure for each state.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::sets::{First, Sets};
use crate::grammar::{END, Grammar, Item, Symbol};
use crate::limits::{Budget, Limited, check_states};

pub(super) struct Core {
    /// The kernel and then the closure, each item with its slot. The kernel's slots are its positions.
    pub items: Vec<(Item, usize)>,
    pub kernel: usize,
    /// What each slot gets from FIRST sets.
    pub spontaneous: Sets,
    /// For each slot, the slots of this state that flow into it.
    pub includes: Vec<Vec<usize>>,
    /// In the order of their symbols.
    pub moves: Vec<Move>,
    moved_slots: Vec<usize>,
}

pub(super) struct Move {
    pub symbol: Symbol,
    pub target: usize,
    slots: Range<usize>,
}

impl Core {
    /// For each kernel item of the move's target, the slot here that flows into it.
    pub fn sources(&self, step: &Move) -> &[usize] {
        &self.moved_slots[step.slots.clone()]
    }

    fn closure(grammar: &Grammar, first: &First, kernel: &[Item], budget: &mut Budget) -> Limited<Core> {
        let mut items: Vec<(Item, usize)> = kernel.iter().copied().zip(0..).collect();
        let mut includes = vec![Vec::new(); kernel.len()];
        let mut slots = FxHashMap::default();
        let mut seeds = Vec::new();
        let mut next = 0;
        while let Some(&(item, from)) = items.get(next) {
            next += 1;
            let Some(&symbol) = grammar.rest(item).first().filter(|&&symbol| !grammar.is_terminal(symbol)) else {
                continue;
            };
            let slot = *slots.entry(symbol).or_insert_with(|| {
                items.extend(grammar.alternatives[symbol].iter().map(|&rule| (Item { rule, dot: 0 }, includes.len())));
                includes.push(Vec::new());
                includes.len() - 1
            });
            let (terminals, nullable) = first.of(Item { dot: item.dot + 1, ..item });
            seeds.push((slot, terminals));
            includes[slot].extend(nullable.then_some(from));
        }
        // An item is kept here, in a kernel and in a move.
        budget.spend(3 * items.len())?;
        let mut spontaneous = Sets::new(grammar, includes.len(), budget)?;
        seeds.into_iter().for_each(|(slot, terminals)| spontaneous.add(slot, terminals));
        Ok(Core { items, kernel: kernel.len(), spontaneous, includes, moves: Vec::new(), moved_slots: Vec::new() })
    }
}

pub(super) fn build(grammar: &Grammar, budget: &mut Budget) -> Limited<Vec<Core>> {
    let first = First::new(grammar, budget)?;
    let mut kernels = IndexSet::<_, FxBuildHasher>::from_iter([vec![Item { rule: 0, dot: 0 }]]);
    let (mut cores, mut pending) = (Vec::new(), vec![0]);
    while let Some(number) = pending.pop() {
        let mut core = Core::closure(grammar, &first, &kernels[number], budget)?;
        let advance = |&(item, slot): &(Item, usize)| {
            Some((*grammar.rest(item).first()?, Item { dot: item.dot + 1, ..item }, slot))
        };
        let mut moved: Vec<_> = core.items.iter().filter_map(advance).collect();
        // yecc tries the nonterminals from the last to the first, and then the terminals.
        let rank = |symbol: Symbol| if grammar.is_terminal(symbol) { symbol as isize } else { -(symbol as isize) };
        moved.sort_unstable_by_key(|&(symbol, item, _)| (rank(symbol), item));
        for group in moved.chunk_by(|a, b| a.0 == b.0) {
            let (target, is_new) = kernels.insert_full(group.iter().map(|&(_, item, _)| item).collect());
            pending.extend(is_new.then_some(target));
            let start = core.moved_slots.len();
            core.moved_slots.extend(group.iter().map(|&(_, _, slot)| slot));
            core.moves.push(Move { symbol: group[0].0, target, slots: start..core.moved_slots.len() });
        }
        check_states(kernels.len())?;
        core.moves.sort_unstable_by_key(|step| step.symbol);
        cores.push((number, core));
    }
    cores.sort_unstable_by_key(|(number, _)| *number);
    cores[0].1.spontaneous.insert(0, END);
    Ok(cores.into_iter().map(|(_, core)| core).collect())
}
