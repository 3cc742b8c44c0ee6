//! The LR engine: from a grammar to states, actions and conflicts.
//!
//! Both methods start from the LR(0) [`cores`]. LALR(1) lets lookaheads flow through all of them at once. Canonical
//! LR(1) lets them flow through one at a time, and keeps a copy of a core for each set of lookaheads that arrives.

mod actions;
mod cores;
mod explain;
mod parse;
mod sets;
mod show;
mod state;

use diagnostic::Problem;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub(crate) use actions::{Clash, Verdict};
pub use explain::{Conflict, ConflictKind};
pub use parse::SyntaxError;
pub(crate) use state::{Action, State};

use crate::grammar::Grammar;
use crate::limits::{Budget, Limited, check_states};
use cores::Core;
use sets::Sets;

/// How the states of a parser are built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// LALR(1), as yecc builds it: states that differ only in their lookaheads are one.
    #[default]
    Lalr,
    /// Canonical LR(1): many more states, and no conflict that comes from merging them.
    Canonical,
}

/// The states and tables of a parser for a [`Grammar`].
pub struct Automaton<'g> {
    pub(crate) grammar: &'g Grammar,
    method: Method,
    cores: Vec<Core>,
    pub(crate) states: Vec<State>,
    /// Every choice between actions, settled or not, by state and terminal.
    pub(crate) clashes: Vec<Clash>,
}

impl<'g> Automaton<'g> {
    /// Builds the tables. Conflicts are no error here: each is settled as yecc settles it, or else for the first rule.
    ///
    /// # Errors
    /// If there would be more than 100,000 states or 20,000,000 table entries.
    pub fn new(grammar: &'g Grammar, method: Method) -> Result<Self, Box<Problem>> {
        let budget = &mut Budget::default();
        let cores = cores::build(grammar, budget)?;
        let mut states = match method {
            Method::Lalr => lalr(grammar, &cores, budget)?,
            Method::Canonical => canonical(grammar, &cores, budget)?,
        };
        let mut clashes = Vec::new();
        for (number, state) in states.iter_mut().enumerate() {
            state.actions = actions::choose(grammar, &cores[state.core], state, number, &mut clashes, budget)?;
        }
        Ok(Automaton { grammar, method, cores, states, clashes })
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.states.len()
    }
}

fn lalr(grammar: &Grammar, cores: &[Core], budget: &mut Budget) -> Limited<Vec<State>> {
    let (mut includes, mut starts) = (Vec::<Vec<usize>>::new(), Vec::new());
    for core in cores {
        let start = *starts.push_mut(includes.len());
        includes.extend(core.includes.iter().map(|slots| slots.iter().map(|slot| start + slot).collect()));
    }
    let mut all = Sets::new(grammar, includes.len(), budget)?;
    for (core, &start) in cores.iter().zip(&starts) {
        all.add_all(start, &core.spontaneous);
        for step in &core.moves {
            let kernel = includes[starts[step.target]..].iter_mut();
            kernel.zip(core.sources(step)).for_each(|(sources, slot)| sources.push(start + slot));
        }
    }
    all.close(&includes);
    let state = |(number, core): (usize, &Core)| State {
        core: number,
        lookaheads: all.select(starts[number]..starts[number] + core.includes.len()),
        transitions: core.moves.iter().map(|step| (step.symbol, step.target)).collect(),
        actions: Vec::new(),
    };
    Ok(cores.iter().enumerate().map(state).collect())
}

fn canonical(grammar: &Grammar, cores: &[Core], budget: &mut Budget) -> Limited<Vec<State>> {
    let mut kernels = IndexSet::<_, FxBuildHasher>::from_iter([(0, cores[0].spontaneous.select([0]))]);
    let mut states = Vec::new();
    while let Some((number, arriving)) = kernels.get_index(states.len()) {
        let (number, core) = (*number, &cores[*number]);
        budget.spend(core.items.len())?;
        let mut lookaheads = Sets::new(grammar, core.spontaneous.len(), budget)?;
        lookaheads.add_all(0, &core.spontaneous);
        lookaheads.add_all(0, arriving);
        lookaheads.close(&core.includes);
        let transitions = core.moves.iter().map(|step| {
            let kernel = (step.target, lookaheads.select(core.sources(step).iter().copied()));
            (step.symbol, kernels.insert_full(kernel).0)
        });
        let transitions = transitions.collect();
        check_states(kernels.len())?;
        states.push(State { core: number, lookaheads, transitions, actions: Vec::new() });
    }
    Ok(states)
}
