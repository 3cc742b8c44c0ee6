//! How much a call may use.

/// Bounds on each call or evaluation. By default only the depth is bounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most steps. A step is a call; a built-in function also costs about one for each element that it handles.
    pub steps: Option<u64>,
    /// The most calls in progress. Last calls do not count.
    pub depth: usize,
    /// The most bytes of values, stack and new atoms. It is checked at intervals, so use can briefly be a few times this.
    pub memory: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: None, depth: 10_000_000, memory: None }
    }
}

impl Limits {
    /// Sets [`steps`](Self::steps).
    pub fn with_steps(self, steps: u64) -> Self {
        Limits { steps: Some(steps), ..self }
    }

    /// Sets [`depth`](Self::depth).
    pub fn with_depth(self, depth: usize) -> Self {
        Limits { depth, ..self }
    }

    /// Sets [`memory`](Self::memory).
    pub fn with_memory(self, bytes: usize) -> Self {
        Limits { memory: Some(bytes), ..self }
    }
}
