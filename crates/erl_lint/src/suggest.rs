//! "Did you mean": the known name that is most like a misspelt one.

use std::cell::Cell;

use term::{Atom, FunctionName, Release};

/// Low enough for `kk` to suggest `kl`.
const SIMILAR_ENOUGH: f64 = 0.66;

/// How many names one module's suggestions may look at, so that many mistakes among many names stay cheap.
const BUDGET: usize = 2_000_000;

pub(crate) struct Suggester {
    budget: Cell<usize>,
}

impl Suggester {
    pub fn new(release: Release) -> Self {
        Suggester { budget: Cell::new(if release >= Release::Otp28 { BUDGET } else { 0 }) }
    }

    /// Charges for looking at so many names, and tells whether that is still allowed.
    fn afford(&self, names: usize) -> bool {
        self.budget.replace(self.budget.get().saturating_sub(names)) > 0
    }

    /// The text of the most similar candidate; of equals, the last in the alphabet.
    pub fn name(&self, name: Atom, candidates: impl Iterator<Item = Atom>) -> Option<&'static str> {
        if !self.afford(candidates.size_hint().1.unwrap_or(1)) {
            return None;
        }
        let name: Vec<char> = name.as_str().chars().collect();
        let scored = candidates.map(|other| (jaro(&name, &other.as_str().chars().collect::<Vec<_>>()), other));
        let (score, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        (score > SIMILAR_ENOUGH).then(|| best.as_str())
    }

    /// The other arities of the same name, or else a similar name of the same arity.
    pub fn function(&self, function: FunctionName, candidates: &[FunctionName]) -> Option<String> {
        if !self.afford(candidates.len() / 8) {
            return None;
        }
        let mut arities: Vec<_> = candidates.iter().filter(|f| f.name == function.name).map(|f| f.arity).collect();
        if arities.is_empty() {
            return self.same_arity(function, candidates);
        }
        arities.sort_unstable();
        let arities: Vec<_> = arities.iter().map(u32::to_string).collect();
        Some(format!("{}/{}", function.name.as_str(), arities.join(",")))
    }

    pub fn same_arity(&self, function: FunctionName, candidates: &[FunctionName]) -> Option<String> {
        let names = candidates.iter().filter(|f| f.arity == function.arity).map(|f| f.name);
        Some(format!("{}/{}", self.name(function.name, names)?, function.arity))
    }
}

/// The Jaro similarity, from 0 to 1.
fn jaro(a: &[char], b: &[char]) -> f64 {
    let reach = (a.len().max(b.len()) / 2).max(1) - 1;
    let mut taken = vec![false; b.len()];
    let mut common = Vec::new();
    for (i, &character) in a.iter().enumerate() {
        let mut window = i.saturating_sub(reach)..b.len().min(i + reach + 1);
        if let Some(j) = window.find(|&j| b[j] == character && !taken[j]) {
            taken[j] = true;
            common.push(character);
        }
    }
    if common.is_empty() {
        return 0.0;
    }
    let in_b = b.iter().zip(taken).filter_map(|(character, taken)| taken.then_some(character));
    let transposed = common.iter().zip(in_b).filter(|(x, y)| x != y).count() as f64;
    let matches = common.len() as f64;
    (matches / a.len() as f64 + matches / b.len() as f64 + (matches - transposed / 2.0) / matches) / 3.0
}
