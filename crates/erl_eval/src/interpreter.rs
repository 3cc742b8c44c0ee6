//! The interpreter as a host sees it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};

use erl_parse::ast::Form;
use term::{Atom, FunctionName, Mfa, Term, atom};

use crate::code::Module;
use crate::error::{Error, Exception};
use crate::limits::Limits;
use crate::load::{self, Precision};
use crate::process::{Dictionary, Surroundings};
use crate::world::World;
use crate::{machine, native};

/// Runs Erlang code, on any number of threads at once. Each call has its own process dictionary.
#[derive(Default)]
pub struct Interpreter {
    pub(crate) world: World,
}

impl Interpreter {
    /// An interpreter with only the pure built-in functions: no files, no clock and no output.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bounds later calls.
    pub fn set_limits(&mut self, limits: Limits) {
        self.world.limits = limits;
    }

    /// Says where `io:format` writes. Without this, it is undefined.
    pub fn set_output(&mut self, write: impl Fn(&str) + Send + Sync + 'static) {
        self.world.output = Some(Box::new(write));
    }

    /// Says where `io:format/3` writes for a device other than `standard_io`, such as `standard_error`. An `Err` is raised.
    pub fn set_devices(&mut self, write: impl Fn(&Term, &str) -> Result<(), Term> + Send + Sync + 'static) {
        self.world.devices = Some(Box::new(write));
    }

    /// Supplies the modules that are not loaded, such as OTP's. `find` gives a BEAM file with debug information.
    pub fn set_library(&mut self, find: impl Fn(Atom) -> Option<Vec<u8>> + Send + Sync + 'static) {
        self.world.library = Some(Box::new(find));
        self.world.modules.get_mut().unwrap_or_else(PoisonError::into_inner).retain(|_, module| module.is_some());
    }

    /// Like [`register`](Self::register), on terms.
    pub fn register_raw(&mut self, mfa: Mfa, function: impl Fn(&[Term]) -> Result<Term, Term> + Send + Sync + 'static) {
        self.world.host.insert(mfa, Box::new(function));
    }

    /// Checks and loads a module, and returns its name. Messages call the source `file`. It can include no headers.
    ///
    /// This replaces any module of the same name, even while that runs. As on the VM, running code goes on in the old
    /// version until it makes a call that names the module. After an error the old version stays.
    pub fn load_source(&self, file: &str, source: &str) -> Result<Atom, Error> {
        self.install(load::checked(file, &load::parse(file, source)?)?)
    }

    /// Like [`load_source`](Self::load_source), for forms.
    pub fn load_forms(&self, forms: &[Form]) -> Result<Atom, Error> {
        self.install(load::checked("forms", forms)?)
    }

    /// Like [`load_source`](Self::load_source), for a BEAM file with debug information.
    pub fn load_beam(&self, bytes: &[u8]) -> Result<Atom, Error> {
        self.install(load::beam(bytes, Precision::Columns)?)
    }

    fn install(&self, module: Arc<Module>) -> Result<Atom, Error> {
        if let Some(index) = module.on_load {
            let result = machine::run(&self.world, &mut Dictionary::new(), machine::closure(&module, index, []), &[])?;
            if result != Atom::OK.into() {
                let reason = Term::tuple([atom!("on_load_failure").into(), result]);
                let exception = Exception { class: Atom::ERROR, reason, stacktrace: Term::Nil, place: None };
                return Err(Error::Exception(exception.into()));
            }
        }
        let name = module.name;
        self.world.modules.write().unwrap_or_else(PoisonError::into_inner).insert(name, Some(module));
        self.world.generation.fetch_add(1, Ordering::Release);
        Ok(name)
    }

    /// Calls an exported function, like `apply/3`.
    pub fn apply(&self, module: Atom, function: Atom, arguments: &[Term]) -> Result<Term, Error> {
        self.apply_fun(&Mfa { module, function, arity: arguments.len() as u32 }.into(), arguments)
    }

    /// Calls a fun, like `apply/2`.
    pub fn apply_fun(&self, fun: &Term, arguments: &[Term]) -> Result<Term, Error> {
        machine::run(&self.world, &mut Dictionary::new(), fun.clone(), arguments)
    }

    /// Makes everything that is running now end with [`Error::Interrupted`], at its next call.
    pub fn interrupt(&self) {
        self.world.interrupts.fetch_add(1, Ordering::Relaxed);
        self.world.generation.fetch_add(1, Ordering::Release);
    }

    /// The functions that can be called in a module, in order.
    pub fn exports(&self, module: Atom) -> Vec<FunctionName> {
        let hosted = self.world.host.keys().copied().filter(|mfa| mfa.module == module);
        let mut names: Vec<_> = hosted.map(|mfa| FunctionName::new(mfa.function, mfa.arity)).collect();
        names.extend(native::names(module));
        names.extend(self.world.module(module).ok().flatten().iter().flat_map(|module| module.exports.keys()));
        names.sort_unstable();
        names.dedup();
        names
    }
}
