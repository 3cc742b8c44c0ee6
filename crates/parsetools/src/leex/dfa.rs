//! The subset construction, over spans of characters.
//!
//! A state is known by those of its nodes that read or accept, which leaves few states to minimise away.
//! Cost: for each state, a sweep over the ends of its nodes' spans; bounded by the [limits](crate::limits).

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::regex::{Nfa, Span};
use crate::limits::{Budget, Limited, check_states};

pub(super) struct State {
    /// The first of the rules that match here.
    pub rule: Option<usize>,
    /// In the order of their characters.
    pub transitions: Vec<(Span, usize)>,
}

struct Builder<'a> {
    nfa: &'a Nfa,
    subsets: IndexSet<Vec<usize>, FxBuildHasher>,
    /// The state that each set of nodes has been found to lead to.
    known: FxHashMap<Vec<usize>, usize>,
    /// For each node, the latest closure that it was in.
    visits: Vec<usize>,
    budget: Budget,
}

/// The states, of which the first is the start.
pub(super) fn build(nfa: &Nfa) -> Limited<Vec<State>> {
    let (subsets, known, budget) = Default::default();
    let mut builder = Builder { nfa, subsets, known, visits: vec![usize::MAX; nfa.nodes.len()], budget };
    builder.state_of(nfa.starts.clone())?;
    let mut states = Vec::new();
    while states.len() < builder.subsets.len() {
        states.push(builder.explore(states.len())?);
    }
    Ok(states)
}

impl Builder<'_> {
    fn state_of(&mut self, nodes: Vec<usize>) -> Limited<usize> {
        self.budget.spend(nodes.len())?;
        if let Some(&state) = self.known.get(&nodes) {
            return Ok(state);
        }
        let (closure, mut pending, mut subset) = (self.known.len(), nodes.clone(), Vec::new());
        while let Some(number) = pending.pop() {
            if std::mem::replace(&mut self.visits[number], closure) != closure {
                let node = &self.nfa.nodes[number];
                self.budget.spend(1)?;
                pending.extend(&node.jumps);
                subset.extend((node.rule.is_some() || !node.spans.is_empty()).then_some(number));
            }
        }
        subset.sort_unstable();
        let (state, _) = self.subsets.insert_full(subset);
        check_states(self.subsets.len())?;
        self.known.insert(nodes, state);
        Ok(state)
    }

    fn explore(&mut self, state: usize) -> Limited<State> {
        let nodes = self.subsets[state].iter().map(|&number| (number, &self.nfa.nodes[number]));
        let rule = nodes.clone().filter_map(|(_, node)| node.rule).min();
        // At each of these characters, a node starts or stops being a target.
        let mut changes = Vec::new();
        for (number, node) in nodes {
            self.budget.spend(node.spans.len())?;
            let ends = node.spans.iter().flat_map(|&(first, last)| [u64::from(first), u64::from(last) + 1]);
            changes.extend(ends.map(|character| (character, number + 1)));
        }
        changes.sort_unstable();
        let (mut targets, mut transitions) = (BTreeSet::new(), Vec::<(Span, usize)>::new());
        for pair in changes.windows(2) {
            let ((first, node), (end, _)) = (pair[0], pair[1]);
            if !targets.remove(&node) {
                targets.insert(node);
            }
            if first == end || targets.is_empty() {
                continue;
            }
            let (span, next) = ((first as u32, (end - 1) as u32), self.state_of(targets.iter().copied().collect())?);
            match transitions.last_mut() {
                Some(((_, last), target)) if *target == next && *last + 1 == span.0 => *last = span.1,
                _ => transitions.push((span, next)),
            }
        }
        Ok(State { rule, transitions })
    }
}
