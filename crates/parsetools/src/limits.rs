//! Bounds on automata, which can be exponentially larger than their descriptions.

use diagnostic::Problem;

pub(crate) const MOST_STATES: usize = 100_000;
const MOST_ENTRIES: usize = 20_000_000;

pub(crate) type Limited<T = ()> = Result<T, Box<Problem>>;

/// Counts the items, lookahead words and transitions of one automaton, since few states can still be huge ones.
#[derive(Default)]
pub(crate) struct Budget {
    entries: usize,
}

impl Budget {
    pub fn spend(&mut self, entries: usize) -> Limited {
        self.entries = self.entries.saturating_add(entries);
        within(self.entries, MOST_ENTRIES, "too_many_entries", "table entries")
    }
}

pub(crate) fn check_states(count: usize) -> Limited {
    within(count, MOST_STATES, "too_many_states", "states")
}

fn within(count: usize, limit: usize, code: &'static str, what: &str) -> Limited {
    if count <= limit {
        return Ok(());
    }
    Err(Box::new(Problem::error(code, format!("the automaton needs more than {limit} {what}, which is the limit"))))
}
