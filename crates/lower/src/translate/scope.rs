//! Which variable a name means, and which variables each fun captures.

use rustc_hash::FxHashMap;
use term::Atom;

use crate::tree::{FunctionId, Var};

/// A binding that is in scope, named or not; also a point that the scope can be taken back to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Local(usize);

struct Binding {
    name: Atom,
    meaning: Meaning,
    shadowed: Option<Local>,
    /// How many functions were open where it was bound.
    depth: usize,
    /// How many of the open functions can reach it, by binding or capturing it.
    reach: usize,
    /// Bound by an earlier argument of an expression whose later arguments are being lowered. Arguments are
    /// evaluated as if in parallel, so a fun among the later ones does not see it.
    concurrent: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Var(Var),
    /// The name of an enclosing named fun.
    Function(FunctionId),
}

/// What a nested function needs from the ones around it.
#[derive(Default)]
pub(super) struct Needs {
    pub variables: Vec<Var>,
    /// Enclosing functions that it calls, and whose captured variables it must therefore pass on.
    pub functions: Vec<FunctionId>,
}

struct OpenFunction {
    start: Local,
    captured: Vec<Local>,
}

#[derive(Default)]
pub(super) struct Scope {
    bindings: Vec<Binding>,
    names: FxHashMap<Atom, Local>,
    open: Vec<OpenFunction>,
    /// Inside a pattern, its own bindings that a size or a key cannot refer to.
    pub invisible: Option<std::ops::Range<Local>>,
    pub used: Vec<bool>,
    pub reread: Vec<bool>,
}

impl Scope {
    /// A variable that no name leads to, and that counts as read.
    pub fn new_var(&mut self) -> Var {
        let var = self.unread_var();
        self.used[var.index()] = true;
        var
    }

    /// A variable that nothing has read so far.
    pub fn unread_var(&mut self) -> Var {
        self.used.push(false);
        self.reread.push(false);
        Var(self.used.len() as u32 - 1)
    }

    pub fn mark(&self) -> Local {
        Local(self.bindings.len())
    }

    /// Forgets the bindings made since `mark`.
    pub fn undo(&mut self, mark: Local) {
        for binding in self.bindings.drain(mark.0..).rev() {
            match binding.shadowed {
                Some(earlier) => self.names.insert(binding.name, earlier),
                None => self.names.remove(&binding.name),
            };
        }
    }

    /// Gives `name` a meaning. Under the name `_` it is reachable only through the result.
    pub fn define(&mut self, name: Atom, meaning: Meaning) -> Local {
        let (local, depth) = (self.mark(), self.open.len());
        let shadowed = self.names.insert(name, local);
        self.bindings.push(Binding { name, meaning, shadowed, depth, reach: depth, concurrent: false });
        local
    }

    pub fn bind(&mut self, name: Atom) -> Var {
        let var = self.unread_var();
        self.define(name, Meaning::Var(var));
        var
    }

    /// Binds `name` to a variable that stands for whichever of `sources` a branch has bound.
    pub fn export(&mut self, name: Atom, sources: &[Var]) -> Var {
        for source in sources {
            (self.used[source.index()], self.reread[source.index()]) = (true, true);
        }
        self.bind(name)
    }

    /// A variable without a name, which nested functions can capture.
    pub fn temporary(&mut self) -> (Var, Local) {
        let var = self.new_var();
        (var, self.define(Atom::UNDERSCORE, Meaning::Var(var)))
    }

    pub fn find(&self, name: Atom) -> Option<Local> {
        self.names.get(&name).copied()
    }

    /// Finds the binding that `name` means in an expression.
    pub fn find_visible(&self, name: Atom) -> Option<Local> {
        std::iter::successors(self.find(name), |local| self.bindings[local.0].shadowed)
            .find(|local| self.invisible.as_ref().is_none_or(|range| !range.contains(local)))
    }

    /// Finds the binding that a variable in a pattern must be compared with.
    pub fn find_for_pattern(&self, name: Atom) -> Option<Local> {
        self.find(name).filter(|&local| !self.is_concurrent(local) || self.bindings[local.0].depth == self.open.len())
    }

    pub fn is_concurrent(&self, local: Local) -> bool {
        self.bindings[local.0].concurrent
    }

    /// Reads a binding, capturing it in every function between it and here.
    pub fn read(&mut self, local: Local) -> Meaning {
        let binding = &mut self.bindings[local.0];
        for function in &mut self.open[binding.reach..] {
            function.captured.push(local);
        }
        binding.reach = self.open.len();
        if let Meaning::Var(var) = binding.meaning {
            self.reread[var.index()] = std::mem::replace(&mut self.used[var.index()], true) || self.reread[var.index()];
        }
        binding.meaning
    }

    pub fn set_concurrent(&mut self, since: Local, concurrent: bool) {
        for binding in &mut self.bindings[since.0..] {
            binding.concurrent = concurrent;
        }
    }

    pub fn count_since(&self, mark: Local) -> usize {
        self.bindings.len() - mark.0
    }

    /// The names bound since `mark`, once each.
    pub fn names_since(&self, mark: Local) -> impl Iterator<Item = Atom> {
        let fresh = move |binding: &&Binding| binding.shadowed.is_none_or(|earlier| earlier < mark);
        self.bindings[mark.0..]
            .iter()
            .filter(fresh)
            .map(|binding| binding.name)
            .filter(|&name| name != Atom::UNDERSCORE)
    }

    /// The variable that `name` was bound to since `mark`.
    pub fn bound_since(&self, name: Atom, mark: Local) -> Option<Var> {
        match self.bindings[self.find(name).filter(|&local| local >= mark)?.0].meaning {
            Meaning::Var(var) => Some(var),
            Meaning::Function(_) => None,
        }
    }

    pub fn open_function(&mut self) {
        self.open.push(OpenFunction { start: self.mark(), captured: Vec::new() });
    }

    pub fn close_function(&mut self) -> Needs {
        let function = self.open.pop().expect("a function is open");
        self.undo(function.start);
        let mut needs = Needs::default();
        for local in function.captured {
            let binding = &mut self.bindings[local.0];
            binding.reach = self.open.len();
            match binding.meaning {
                Meaning::Var(var) => needs.variables.push(var),
                Meaning::Function(id) => needs.functions.push(id),
            }
        }
        needs
    }
}
