//! Which variables are bound, and which of them are read.
//!
//! Core Erlang has no variable that outlives its `case`, so a `case` returns those that are read after it.

use std::mem;
use std::ops::Range;

use rustc_hash::FxHashMap;
use term::{Atom, Term};

/// One binding of a variable. Later ones have higher numbers.
pub(crate) type Binding = usize;

struct Facts {
    name: Atom,
    /// Its name in Core Erlang.
    alias: Term,
    /// How many functions are around it.
    depth: u32,
    hides: Option<Binding>,
    is_read: bool,
    /// The bindings in the branches that it joins.
    sources: Vec<Binding>,
}

#[derive(Default)]
pub(crate) struct Scope {
    facts: Vec<Facts>,
    innermost: FxHashMap<Atom, Binding>,
    /// The bindings in force, in order.
    open: Vec<Binding>,
    pub depth: u32,
    /// Bindings below this are out of sight.
    floor: Binding,
    /// For each list of operands that is under way, what the earlier ones have bound. No fun in a later one sees that.
    siblings: Vec<Range<Binding>>,
}

impl Scope {
    pub fn bind(&mut self, name: Atom) -> Binding {
        self.bind_as(name, name.into())
    }

    pub fn bind_as(&mut self, name: Atom, alias: Term) -> Binding {
        let binding = self.facts.len();
        let hides = self.innermost.insert(name, binding);
        self.facts.push(Facts { name, alias, depth: self.depth, hides, is_read: false, sources: Vec::new() });
        self.open.push(binding);
        binding
    }

    fn find(&self, name: Atom) -> Option<Binding> {
        let is_hidden = |binding: Binding| self.facts[binding].depth < self.depth && self.is_siblings(binding);
        self.innermost.get(&name).copied().filter(|&binding| binding >= self.floor && !is_hidden(binding))
    }

    fn is_siblings(&self, binding: Binding) -> bool {
        let index = self.siblings.partition_point(|bound| bound.end <= binding);
        self.siblings.get(index).is_some_and(|bound| bound.contains(&binding))
    }

    pub fn is_bound(&self, name: Atom) -> bool {
        self.find(name).is_some()
    }

    /// Whether an earlier operand has bound it, so that a match in this one both compares and binds.
    pub fn is_bound_by_sibling(&self, name: Atom) -> bool {
        self.find(name).is_some_and(|binding| self.is_siblings(binding))
    }

    /// The name in Core Erlang of a variable that is read.
    pub fn read(&mut self, name: Atom) -> Option<Term> {
        let binding = self.find(name)?;
        let mut pending = vec![binding];
        while let Some(next) = pending.pop() {
            self.facts[next].is_read = true;
            pending.append(&mut self.facts[next].sources);
        }
        Some(self.facts[binding].alias.clone())
    }

    /// The names of those that have been read.
    pub fn read_among(&self, bindings: &[Binding]) -> impl Iterator<Item = Atom> {
        bindings.iter().map(|&binding| &self.facts[binding]).filter(|facts| facts.is_read).map(|facts| facts.name)
    }

    /// The start of a scope, for `since` and `close`.
    pub fn mark(&self) -> Binding {
        self.facts.len()
    }

    /// The first binding of each name after `mark` that is still in force.
    pub fn since(&self, mark: Binding) -> Vec<Binding> {
        let bindings = self.open[self.open.partition_point(|&binding| binding < mark)..].iter().copied();
        bindings.filter(|&binding| self.facts[binding].hides.is_none_or(|hidden| hidden < mark)).collect()
    }

    pub fn close(&mut self, mark: Binding) {
        while let Some(binding) = self.open.pop_if(|binding| *binding >= mark) {
            let Facts { name, hides, .. } = self.facts[binding];
            match hides {
                Some(hidden) => self.innermost.insert(name, hidden),
                None => self.innermost.remove(&name),
            };
        }
    }

    /// Binds the names that all these branches bind.
    pub fn join(&mut self, branches: &[&[Binding]]) -> Vec<Binding> {
        let mut sources = FxHashMap::<Atom, Vec<Binding>>::default();
        for &binding in branches.iter().copied().flatten() {
            sources.entry(self.facts[binding].name).or_default().push(binding);
        }
        let join = |&first: &Binding| {
            let name = self.facts[first].name;
            let sources = sources.remove(&name).filter(|sources| sources.len() == branches.len())?;
            let joined = self.bind(name);
            self.facts[joined].sources = sources;
            Some(joined)
        };
        branches.first().copied().unwrap_or_default().iter().filter_map(join).collect()
    }

    /// Puts all that is bound out of sight, until `reveal` is given the result.
    pub fn hide(&mut self) -> Binding {
        mem::replace(&mut self.floor, self.facts.len())
    }

    pub fn reveal(&mut self, floor: Binding) {
        self.floor = floor;
    }

    pub fn begin_operands(&mut self) {
        self.siblings.push(self.mark()..self.mark());
    }

    pub fn end_operand(&mut self) {
        self.siblings.last_mut().into_iter().for_each(|bound| bound.end = self.facts.len());
    }

    pub fn end_operands(&mut self) {
        self.siblings.pop();
    }
}
