//! Which variables are bound, what is known of them, and when they were last read.

use rustc_hash::FxHashMap;
use term::Atom;

use super::value::Value;

#[derive(Clone, Copy, Default)]
struct Slot {
    binding: Option<u32>,
    last_read: u32,
}

struct Binding<'a> {
    name: Atom,
    value: Value<'a>,
    hidden: Option<u32>,
}

#[derive(Default)]
pub(super) struct Variables<'a> {
    slots: FxHashMap<Atom, Slot>,
    bindings: Vec<Binding<'a>>,
    /// The bindings of which something is known, in no particular order within one pattern.
    known: Vec<usize>,
    /// Counts reads.
    clock: u32,
}

impl<'a> Variables<'a> {
    pub fn mark(&self) -> usize {
        self.bindings.len()
    }

    pub fn now(&self) -> u32 {
        self.clock
    }

    pub fn is_read_since(&self, name: Atom, time: u32) -> bool {
        self.slots.get(&name).is_some_and(|slot| slot.last_read > time)
    }

    /// Reads the variable, and gives the position of its binding.
    #[inline]
    pub fn read(&mut self, name: Atom) -> Option<usize> {
        let slot = self.slots.get_mut(&name)?;
        self.clock += 1;
        slot.last_read = self.clock;
        slot.binding.map(|index| index as usize)
    }

    #[inline]
    pub fn value(&self, binding: usize) -> &Value<'a> {
        &self.bindings[binding].value
    }

    /// Binds a variable of a pattern, unless it has a binding from `oldest` on; then that is read instead.
    /// Gives the position of the binding, and whether it is new.
    #[inline]
    pub fn occur(&mut self, name: Atom, oldest: usize) -> (usize, bool) {
        let slot = self.slots.entry(name).or_default();
        if let Some(index) = slot.binding.filter(|&index| index as usize >= oldest) {
            self.clock += 1;
            slot.last_read = self.clock;
            return (index as usize, false);
        }
        let hidden = slot.binding.replace(self.bindings.len() as u32);
        self.bindings.push(Binding { name, value: Value::Unknown, hidden });
        (self.bindings.len() - 1, true)
    }

    pub fn set(&mut self, binding: usize, value: Value<'a>) {
        if !value.is_unknown() {
            self.known.push(binding);
        }
        self.bindings[binding].value = value;
    }

    pub fn names_since(&self, mark: usize) -> Vec<Atom> {
        self.bindings[mark..].iter().map(|binding| binding.name).collect()
    }

    /// Replaces what is known of the variables bound since the mark.
    #[inline]
    pub fn blur(&mut self, mark: usize, value: &Value<'a>) {
        let first = self.known.iter().rposition(|&binding| binding < mark).map_or(0, |last| last + 1);
        for &binding in &self.known[first..] {
            self.bindings[binding].value = value.clone();
        }
        if value.is_unknown() {
            self.known.truncate(first);
        }
    }

    #[inline]
    pub fn unbind(&mut self, mark: usize) {
        while self.known.pop_if(|binding| *binding >= mark).is_some() {}
        while self.bindings.len() > mark
            && let Some(binding) = self.bindings.pop()
        {
            self.slots.entry(binding.name).or_default().binding = binding.hidden;
        }
    }
}
