//! What built-in functions can use besides their arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use term::{Atom, Mfa, Term};

use crate::code::Module;
use crate::error::Error;
use crate::meter::Meter;

pub(crate) type Dictionary = BTreeMap<Term, Term>;

pub(crate) struct Process<'a> {
    pub surroundings: &'a dyn Surroundings,
    pub dictionary: &'a mut Dictionary,
    pub meter: Meter,
}

pub(crate) trait Surroundings {
    /// Whether the host has registered this function.
    fn hosts(&self, function: Mfa) -> bool;

    /// Writes to the output, if there is one.
    fn write(&self, text: &str) -> Option<()>;

    /// Writes to another device, if the host has any.
    fn write_to(&self, device: &Term, text: &str) -> Option<Result<(), Term>>;

    /// The current version of a module. Fails if the library has it in a form that cannot be interpreted.
    fn module(&self, name: Atom) -> Result<Option<Arc<Module>>, Error>;
}
