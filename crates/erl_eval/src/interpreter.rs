//! What code can reach: modules, host functions, a library and an output.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use erl_parse::ast::Form;
use rustc_hash::FxHashMap;
use term::{Atom, FunctionName, Mfa, Term, atom};

use crate::code::Module;
use crate::load::{self, Precision};
use crate::machine::{self, Dictionary};
use crate::{Error, Exception, Session, native};

pub(crate) type HostFunction = dyn Fn(&[Term]) -> Result<Term, Term> + Send + Sync;
type Library = dyn Fn(Atom) -> Option<Vec<u8>> + Send + Sync;
type Output = dyn Fn(&str) + Send + Sync;

/// Runs Erlang code, on any number of threads at once. Each call has its own process dictionary.
#[derive(Default)]
pub struct Interpreter {
    /// `None` for a module that was looked for in vain.
    modules: RwLock<FxHashMap<Atom, Option<Arc<Module>>>>,
    /// Changes whenever running code must look up: when a module is loaded, and on an interrupt.
    pub(crate) generation: AtomicU64,
    pub(crate) interrupts: AtomicU64,
    pub(crate) host: FxHashMap<Mfa, Box<HostFunction>>,
    library: Option<Box<Library>>,
    pub(crate) output: Option<Box<Output>>,
    pub(crate) limits: Limits,
}

/// Bounds on each call or evaluation. By default only the depth is bounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most steps. A step is a call; a built-in function also costs about one for each element that it handles.
    pub steps: Option<u64>,
    /// The most calls in progress. Last calls do not count.
    pub depth: usize,
    /// The most bytes of values, stack and new atoms. It is checked at intervals, so use can briefly be a few times this.
    pub memory: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: None, depth: 10_000_000, memory: None }
    }
}

impl Limits {
    /// Sets [`steps`](Self::steps).
    pub fn with_steps(self, steps: u64) -> Self {
        Limits { steps: Some(steps), ..self }
    }

    /// Sets [`depth`](Self::depth).
    pub fn with_depth(self, depth: usize) -> Self {
        Limits { depth, ..self }
    }

    /// Sets [`memory`](Self::memory).
    pub fn with_memory(self, bytes: usize) -> Self {
        Limits { memory: Some(bytes), ..self }
    }
}

impl Interpreter {
    /// An interpreter with only the pure built-in functions: no files, no clock and no output.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bounds later calls.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Says where `io:format` writes. Without this, it is undefined.
    pub fn set_output(&mut self, write: impl Fn(&str) + Send + Sync + 'static) {
        self.output = Some(Box::new(write));
    }

    /// Supplies the modules that are not loaded, such as OTP's. `find` gives a BEAM file with debug information.
    pub fn set_library(&mut self, find: impl Fn(Atom) -> Option<Vec<u8>> + Send + Sync + 'static) {
        self.library = Some(Box::new(find));
        self.modules.get_mut().unwrap_or_else(PoisonError::into_inner).retain(|_, module| module.is_some());
    }

    /// Like [`register`](Self::register), on terms.
    pub fn register_raw(&mut self, mfa: Mfa, function: impl Fn(&[Term]) -> Result<Term, Term> + Send + Sync + 'static) {
        self.host.insert(mfa, Box::new(function));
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
            let result = machine::run(self, &mut Dictionary::new(), machine::closure(&module, index, []), &[])?;
            if result != Atom::OK.into() {
                let reason = Term::tuple([atom!("on_load_failure").into(), result]);
                let exception = Exception { class: Atom::ERROR, reason, stacktrace: Term::Nil, place: None };
                return Err(Error::Exception(exception.into()));
            }
        }
        let name = module.name;
        self.modules.write().unwrap_or_else(PoisonError::into_inner).insert(name, Some(module));
        self.generation.fetch_add(1, Ordering::Release);
        Ok(name)
    }

    /// Calls an exported function, like `apply/3`.
    pub fn apply(&self, module: Atom, function: Atom, arguments: &[Term]) -> Result<Term, Error> {
        self.apply_fun(&Mfa { module, function, arity: arguments.len() as u32 }.into(), arguments)
    }

    /// Calls a fun, like `apply/2`.
    pub fn apply_fun(&self, fun: &Term, arguments: &[Term]) -> Result<Term, Error> {
        machine::run(self, &mut Dictionary::new(), fun.clone(), arguments)
    }

    /// The value of expressions, in a [`Session`] of their own.
    pub fn eval(&self, text: &str) -> Result<Term, Error> {
        Session::new("nofile").eval(self, text)
    }

    /// Makes everything that is running now end with [`Error::Interrupted`], at its next call.
    pub fn interrupt(&self) {
        self.interrupts.fetch_add(1, Ordering::Relaxed);
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// The functions that can be called in a module, in order.
    pub fn exports(&self, module: Atom) -> Vec<FunctionName> {
        let hosted = self.host.keys().copied().filter(|mfa| mfa.module == module);
        let mut names: Vec<_> = hosted.map(|mfa| FunctionName::new(mfa.function, mfa.arity)).collect();
        names.extend(native::names(module));
        names.extend(self.module(module).ok().flatten().iter().flat_map(|module| module.exports.keys()));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The current version of a module. Fails if the library has it in a form that cannot be interpreted.
    pub(crate) fn module(&self, name: Atom) -> Result<Option<Arc<Module>>, Error> {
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
