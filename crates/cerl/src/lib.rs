//! Writes a module as the Core Erlang that dialyzer analyses. Internal to ecc: this API may change in any release.
//!
//! ecc's own back end has no use for it. Dialyzer's findings depend on the shape of the code, on the names of its
//! variables and on which nodes are marked as generated, so nothing is optimised, and tuples and lists are not folded.
//!
//! Needs: forms that `erl_lint` accepts, or that Elixir has written.
//! Promises: a `#c_module{}` that `core_lint` accepts and that does what the forms do.
//! Leaves behind: the file, which only the name of each function is annotated with. Its nodes should share that term.
//! Cost: one visit per node, and one per element of each tuple record that is built, matched, read or updated.

mod binary;
mod block;
mod comprehension;
mod control;
mod expr;
mod guard;
mod module;
mod node;
mod pattern;
mod record;
mod scope;
#[cfg(test)]
mod tests;

use std::fmt;

use diagnostic::Location;
use erl_parse::ast::{FieldDefinition, Form};
use lower::declarations::Declarations;
use rustc_hash::FxHashMap;
use term::{Atom, FunctionName, Release, Term, atom};

use crate::node::{NOWHERE, Node, Notes};

/// Code that has no meaning in Core Erlang. The linter lets none through.
#[derive(Debug)]
pub struct Inexpressible(Location);

impl fmt::Display for Inexpressible {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ecc cannot write the code at {} as Core Erlang", self.0)
    }
}

/// The name and the `#c_module{}` for `forms`, under the caller's `options` and those of the module's own attributes.
pub fn module(forms: &[Form], release: Release, options: &[Term]) -> Result<(Atom, Term), Inexpressible> {
    let directives = erl_parse::directives(forms).map(|directive| directive.option);
    let options = &lower::Options::read(release, directives.chain(options));
    let mut translator = Translator {
        options,
        declared: &Declarations::new(forms, options),
        native_fields: record::native_fields(forms),
        scope: scope::Scope::default(),
        steps: Vec::new(),
        names: 0,
        place: None,
        checks: None,
        loads_nifs: false,
        failure: None,
    };
    let module = translator.module(forms);
    translator.failure.map_or(Ok((translator.declared.module, module)), Err)
}

struct Translator<'a> {
    options: &'a lower::Options,
    declared: &'a Declarations<'a>,
    native_fields: FxHashMap<Atom, &'a [FieldDefinition]>,
    scope: scope::Scope,
    /// What the innermost open block does so far.
    steps: Vec<block::Step>,
    /// How many names have been made up in this function.
    names: u32,
    /// Within the default of a field, where its record is built.
    place: Option<Location>,
    /// Present within a guard.
    checks: Option<guard::RecordChecks>,
    loads_nifs: bool,
    failure: Option<Inexpressible>,
}

impl Translator<'_> {
    fn at(&self, location: Location) -> Notes {
        Notes::at(self.place.unwrap_or(location))
    }

    /// A new variable. It has a number for a name, which dialyzer shows as `_`.
    fn temporary(&mut self, notes: Notes) -> Node {
        self.names += 1;
        notes.variable(self.names)
    }

    fn temporaries(&mut self, count: usize) -> Vec<Node> {
        (0..count).map(|_| self.temporary(NOWHERE)).collect()
    }

    /// The name of a new function within this one.
    fn label(&mut self, purpose: &str, arity: usize) -> Node {
        self.names += 1;
        NOWHERE.variable(FunctionName::new(Atom::new(&format!("{purpose}$^{}", self.names)), arity as u32))
    }

    /// Fails the module, and gives a node to go on with.
    fn inexpressible(&mut self, at: Location) -> Node {
        self.failure.get_or_insert(Inexpressible(at));
        NOWHERE.literal(atom!("error"))
    }
}
