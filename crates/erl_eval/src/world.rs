//! What code can reach: modules, host functions, a library and an output.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use term::{Atom, Mfa, Term};

use crate::code::Module;
use crate::error::Error;
use crate::limits::Limits;
use crate::load::{self, Precision};
use crate::process::Surroundings;

pub(crate) type HostFunction = dyn Fn(&[Term]) -> Result<Term, Term> + Send + Sync;
type Library = dyn Fn(Atom) -> Option<Vec<u8>> + Send + Sync;
type Output = dyn Fn(&str) + Send + Sync;
type Devices = dyn Fn(&Term, &str) -> Result<(), Term> + Send + Sync;

#[derive(Default)]
pub(crate) struct World {
    /// `None` for a module that was looked for in vain.
    pub modules: RwLock<FxHashMap<Atom, Option<Arc<Module>>>>,
    /// Changes whenever running code must look up: when a module is loaded, and on an interrupt.
    pub generation: AtomicU64,
    pub interrupts: AtomicU64,
    pub host: FxHashMap<Mfa, Box<HostFunction>>,
    pub library: Option<Box<Library>>,
    pub output: Option<Box<Output>>,
    pub devices: Option<Box<Devices>>,
    pub limits: Limits,
}

impl Surroundings for World {
    fn hosts(&self, function: Mfa) -> bool {
        self.host.contains_key(&function)
    }

    fn write(&self, text: &str) -> Option<()> {
        self.output.as_ref().map(|write| write(text))
    }

    fn write_to(&self, device: &Term, text: &str) -> Option<Result<(), Term>> {
        self.devices.as_ref().map(|write| write(device, text))
    }

    fn module(&self, name: Atom) -> Result<Option<Arc<Module>>, Error> {
        if let Some(known) = self.modules.read().unwrap_or_else(PoisonError::into_inner).get(&name) {
            return Ok(known.clone());
        }
        let bytes = self.library.as_ref().and_then(|find| find(name));
        let found = match bytes.map(|bytes| load::beam(&bytes, Precision::Lines)) {
            Some(Ok(module)) => Some(module).filter(|module| module.name == name),
            Some(Err(error)) => Some(load::built_in(name).ok_or(error)?),
            None => load::built_in(name),
        };
        Ok(self.modules.write().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert(found).clone())
    }
}
