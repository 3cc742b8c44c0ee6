//! A state of the parser.

use super::sets::Sets;
use crate::grammar::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Shift(usize),
    Reduce(usize),
    Accept,
    /// A syntax error, because an operator does not associate.
    Reject,
}

pub(crate) struct State {
    pub(super) core: usize,
    /// The terminals in each slot of the core.
    pub(super) lookaheads: Sets,
    /// For each move of the core, its symbol and the state that it leads to.
    pub transitions: Vec<(Symbol, usize)>,
    /// In the order of their terminals.
    pub actions: Vec<(Symbol, Action)>,
}

impl State {
    pub fn goto(&self, symbol: Symbol) -> Option<usize> {
        lookup(&self.transitions, symbol)
    }

    pub fn action(&self, terminal: Symbol) -> Option<Action> {
        lookup(&self.actions, terminal)
    }
}

fn lookup<T: Copy>(row: &[(Symbol, T)], symbol: Symbol) -> Option<T> {
    row.binary_search_by_key(&symbol, |entry| entry.0).ok().map(|index| row[index].1)
}
