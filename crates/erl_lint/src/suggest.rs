//! "Did you mean": the known name that is most like a misspelt one.

use std::cell::Cell;

use term::{Atom, FunctionName, Release, Term};

/// Low enough for `kk` to suggest `kl`.
const SIMILAR_ENOUGH: f64 = 0.66;

/// How many names one module's suggestions may look at, so that many mistakes among many names stay cheap.
const BUDGET: usize = 2_000_000;

/// What may have been meant, as a message shows it and as a descriptor has it.
#[derive(Clone)]
pub(crate) struct Guess {
    pub text: String,
    pub term: Term,
}

impl Guess {
    fn function(name: &str, arities: &[u32]) -> Self {
        let shown: Vec<_> = arities.iter().map(u32::to_string).collect();
        let term = Term::tuple([Atom::new(name).into(), Term::list(arities.iter().copied().map(Term::from))]);
        Guess { text: format!("{name}/{}", shown.join(",")), term }
    }
}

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

    /// The most similar candidate; of equals, the last in the alphabet.
    pub fn name(&self, name: Atom, candidates: impl Iterator<Item = Atom>) -> Option<Guess> {
        if !self.afford(candidates.size_hint().1.unwrap_or(1)) {
            return None;
        }
        let name: Vec<char> = name.as_str().chars().collect();
        let scored = candidates.map(|other| (jaro(&name, &other.as_str().chars().collect::<Vec<_>>()), other));
        let (score, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        (score > SIMILAR_ENOUGH).then(|| Guess { text: best.as_str().into(), term: best.into() })
    }

    /// The other arities of the same name, or else a similar name of the same arity.
    pub fn function(&self, function: FunctionName, candidates: &[FunctionName]) -> Option<Guess> {
        if !self.afford(candidates.len() / 8) {
            return None;
        }
        let mut arities: Vec<_> = candidates.iter().filter(|f| f.name == function.name).map(|f| f.arity).collect();
        if arities.is_empty() {
            return Some(Guess::function(
                &self.name(function.name, of_arity(function, candidates))?.text,
                &[function.arity],
            ));
        }
        arities.sort_unstable();
        Some(Guess::function(function.name.as_str(), &arities))
    }

    /// A similar name of the same arity, for a descriptor that has the name alone.
    pub fn same_arity(&self, function: FunctionName, candidates: &[FunctionName]) -> Option<Guess> {
        let guess = self.name(function.name, of_arity(function, candidates))?;
        Some(Guess { text: format!("{}/{}", guess.text, function.arity), ..guess })
    }
}

fn of_arity(function: FunctionName, candidates: &[FunctionName]) -> impl Iterator<Item = Atom> {
    candidates.iter().filter(move |other| other.arity == function.arity).map(|other| other.name)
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
