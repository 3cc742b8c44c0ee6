//! The variables in sight at a point of the walk.
//!
//! There is one table, a stack of bindings with an index by name, and scopes are undone rather than copied.
//! Code that must not see what its neighbour binds (the elements of a tuple, the clauses of a `case`) is walked
//! with the neighbour's bindings *set aside*; they are joined when the construct ends. Usage only ever grows,
//! so it is marked in place. A subexpression that binds nothing costs two comparisons.

use diagnostic::Location;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use term::Atom;

/// The construct that a variable comes out of, such as a `case`.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub construct: &'static str,
    pub at: Location,
}

#[derive(Clone, Copy)]
pub(crate) enum State {
    Bound,
    /// Bound on every path through a construct that has ended.
    Exported(Origin),
    /// Bound on some paths only.
    Unsafe(Origin),
    /// The stack trace of a `catch` clause, while its guard is checked.
    Stacktrace,
}

pub(crate) struct Binding {
    pub name: Atom,
    /// Where it is first bound.
    pub at: Location,
    pub state: State,
    /// Its state has been reported, and so counts as `Bound`.
    pub forgiven: bool,
    /// The places that bind it for nothing; empty once it is used.
    pub unused: SmallVec<[Location; 2]>,
    /// The binding of the same name that this one hides.
    hidden: Option<usize>,
}

impl Binding {
    pub fn new(name: Atom, at: Location) -> Self {
        Binding { name, at, state: State::Bound, forgiven: false, unused: smallvec![at], hidden: None }
    }

    #[inline]
    pub fn current_state(&self) -> State {
        if self.forgiven { State::Bound } else { self.state }
    }
}

/// A point that the table can return to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    pub bindings: usize,
    forgiven: usize,
}

/// Parts of one construct that do not see each other's bindings.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    pub start: Mark,
    aside: Mark,
}

#[derive(Default)]
pub(crate) struct Scope {
    bindings: Vec<Binding>,
    innermost: FxHashMap<Atom, Option<usize>>,
    forgiven: Vec<usize>,
    aside_bindings: Vec<Binding>,
    aside_forgiven: Vec<usize>,
}

impl Scope {
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { bindings: self.bindings.len(), forgiven: self.forgiven.len() }
    }

    #[inline]
    pub fn group(&self) -> Group {
        let aside = Mark { bindings: self.aside_bindings.len(), forgiven: self.aside_forgiven.len() };
        Group { start: self.mark(), aside }
    }

    #[inline]
    pub fn find(&self, name: Atom) -> Option<usize> {
        *self.innermost.get(&name)?
    }

    /// The binding that this one hides.
    pub fn hidden_by(&self, index: usize) -> Option<usize> {
        self.bindings[index].hidden
    }

    #[inline]
    pub fn get(&mut self, index: usize) -> &mut Binding {
        &mut self.bindings[index]
    }

    pub fn all(&self) -> &[Binding] {
        &self.bindings
    }

    #[inline]
    pub fn since(&mut self, mark: Mark) -> &mut [Binding] {
        &mut self.bindings[mark.bindings..]
    }

    pub fn bind(&mut self, mut binding: Binding) {
        binding.hidden = self.innermost.insert(binding.name, Some(self.bindings.len())).flatten();
        self.bindings.push(binding);
    }

    /// Binds a name that the same pattern has already bound at `twin`; the two hide the same outer binding.
    pub fn bind_again(&mut self, binding: Binding, twin: usize) {
        self.bind(binding);
        let last = self.bindings.len() - 1;
        self.bindings[last].hidden = self.bindings[twin].hidden;
    }

    pub fn forgive(&mut self, index: usize) {
        self.bindings[index].forgiven = true;
        self.forgiven.push(index);
    }

    /// Lets the variables bound since the mark leave their construct in the state that they were bound in.
    #[inline]
    pub fn settle(&mut self, mark: Mark) {
        if self.forgiven.len() > mark.forgiven {
            for index in self.forgiven.extract_if(mark.forgiven.., |index| *index >= mark.bindings) {
                self.bindings[index].forgiven = false;
            }
        }
    }

    /// The state that a variable had at the mark.
    pub fn state_at(&self, mark: Mark, index: usize) -> State {
        let binding = &self.bindings[index];
        if self.forgiven[mark.forgiven..].contains(&index) { binding.state } else { binding.current_state() }
    }

    /// Takes back what was forgiven since the mark.
    pub fn unforgive(&mut self, mark: Mark) {
        for index in self.forgiven.drain(mark.forgiven..) {
            self.bindings[index].forgiven = false;
        }
    }

    /// Removes the bindings made since the mark, and hands each over.
    #[inline]
    pub fn unbind(&mut self, mark: Mark, mut each: impl FnMut(Binding)) {
        self.settle(mark);
        while self.bindings.len() > mark.bindings
            && let Some(binding) = self.bindings.pop()
        {
            if let Some(innermost) = self.innermost.get_mut(&binding.name) {
                *innermost = binding.hidden;
            }
            each(binding);
        }
    }

    /// Hides what happened since the mark until the enclosing group is joined.
    #[inline]
    pub fn set_aside(&mut self, mark: Mark) {
        if self.mark() != mark {
            self.move_aside(mark);
        }
    }

    fn move_aside(&mut self, mark: Mark) {
        let mut aside = std::mem::take(&mut self.aside_bindings);
        let first = aside.len();
        self.unbind(mark, |binding| aside.push(binding));
        aside[first..].reverse();
        self.aside_bindings = aside;
        self.aside_forgiven.extend(&self.forgiven[mark.forgiven..]);
        self.unforgive(mark);
    }

    #[inline]
    pub fn has_aside(&self, group: Group) -> bool {
        self.aside_bindings.len() > group.aside.bindings || self.aside_forgiven.len() > group.aside.forgiven
    }

    /// Brings back what the group's parts did. Where two bind one name, `merge` gets the position of the first
    /// among the joined bindings, the first, and the second.
    pub fn join(&mut self, group: Group, mut merge: impl FnMut(usize, &mut Binding, Binding)) {
        let mut aside = std::mem::take(&mut self.aside_bindings);
        let first = self.bindings.len();
        for binding in aside.drain(group.aside.bindings..) {
            match self.find(binding.name) {
                Some(index) if index >= first => merge(index - first, &mut self.bindings[index], binding),
                _ => self.bind(binding),
            }
        }
        self.aside_bindings = aside;
        self.forgive_by_vote(group, 1);
    }

    /// Forgives the variables that at least so many parts of the group have forgiven.
    pub fn forgive_by_vote(&mut self, group: Group, votes: usize) {
        if self.aside_forgiven.len() > group.aside.forgiven {
            let mut indices = self.aside_forgiven.split_off(group.aside.forgiven);
            indices.sort_unstable();
            indices.chunk_by(|a, b| a == b).filter(|same| same.len() >= votes).for_each(|same| self.forgive(same[0]));
        }
    }

    /// Counts every variable in sight as used.
    pub fn use_all(&mut self) {
        for (index, binding) in self.bindings.iter_mut().enumerate() {
            if !binding.unused.is_empty() && self.innermost[&binding.name] == Some(index) {
                binding.unused.clear();
            }
        }
    }
}
