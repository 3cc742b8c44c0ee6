//! Which occurrences of a variable's name are the same variable.
//!
//! Two branches that bind a name have a variable each, unless the name is used after them: then those are one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::Atom;

/// The variables that a name may stand for: one for each branch that has bound it.
type Candidates = SmallVec<[u32; 2]>;

#[derive(Default)]
pub(super) struct Variables {
    /// The latest binding of each name, as a position in `trail`.
    visible: FxHashMap<Atom, usize>,
    trail: Vec<Binding>,
    /// For each variable, an earlier one that it has turned out to be, or itself.
    same_as: Vec<u32>,
}

struct Binding {
    name: Atom,
    candidates: Candidates,
    shadows: Option<usize>,
}

/// The state to which a scope returns.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

/// What the branches of an expression have bound.
#[derive(Default)]
pub(super) struct Branches(FxHashMap<Atom, Candidates>);

impl Variables {
    pub fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    pub fn names(&self) -> impl Iterator<Item = Atom> {
        self.visible.keys().copied()
    }

    /// The variable for an occurrence, and whether this binds it. What was bound before `hidden` does not count.
    pub fn occur(&mut self, name: Atom, hidden: Option<Mark>) -> (u32, bool) {
        let Some(&index) = self.visible.get(&name).filter(|&&index| hidden.is_none_or(|mark| index >= mark.0)) else {
            let number = *self.same_as.push_mut(self.same_as.len() as u32);
            self.bind(name, [number].into_iter().collect());
            return (number, true);
        };
        let candidates = std::mem::take(&mut self.trail[index].candidates);
        let roots: Candidates = candidates.iter().map(|&number| self.identity(number)).collect();
        let first = roots.iter().copied().min().unwrap_or_default();
        roots.iter().for_each(|&root| self.same_as[root as usize] = first);
        self.trail[index].candidates.push(first);
        (first, false)
    }

    /// The number that all occurrences of a variable share, as far as is known yet.
    pub fn identity(&self, mut number: u32) -> u32 {
        while self.same_as[number as usize] != number {
            number = self.same_as[number as usize];
        }
        number
    }

    fn bind(&mut self, name: Atom, candidates: Candidates) {
        let shadows = self.visible.insert(name, self.trail.len());
        self.trail.push(Binding { name, candidates, shadows });
    }

    /// Ends a scope.
    pub fn leave(&mut self, mark: Mark) {
        self.unwind(mark, |_| {});
    }

    /// Ends a branch, whose variables come back at [`Self::join`].
    pub fn leave_branch(&mut self, mark: Mark, branches: &mut Branches) {
        self.unwind(mark, |binding| branches.0.entry(binding.name).or_default().extend(binding.candidates));
    }

    pub fn join(&mut self, branches: Branches) {
        branches.0.into_iter().for_each(|(name, candidates)| self.bind(name, candidates));
    }

    fn unwind(&mut self, mark: Mark, mut keep: impl FnMut(Binding)) {
        for binding in self.trail.drain(mark.0..).rev() {
            match binding.shadows {
                Some(index) => self.visible.insert(binding.name, index),
                None => self.visible.remove(&binding.name),
            };
            keep(binding);
        }
    }
}
