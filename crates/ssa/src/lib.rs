//! Turns the core tree into static single assignment form and optimises it. Internal to ecc: this API may change
//! in any release.

mod build;
mod contexts;
mod flow;
pub mod graph;
pub mod ir;
pub mod liveness;
mod markers;
mod optimise;
mod ownership;
mod print;
mod prune;
mod sink;
mod throws;
pub mod types;
mod verify;

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use lower::tree;
use term::{Atom, FunctionName, Mfa, atom};

use crate::flow::Functions;
use crate::ir::Function;

macro_rules! passes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// An optimisation that can be turned off alone, to find which one is at fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $($(#[$doc])* $variant),* }

        impl Pass {
            /// Each one, with the name that options know it by.
            pub const ALL: &[(Pass, &str)] = &[$((Pass::$variant, $name)),*];
        }
    };
}

passes! {
    Inlining = "inlining",
    /// Constant folding beyond what is constant as written.
    Folding = "folding",
    Types = "types",
    /// Types of the parameters and results of local functions.
    CallTypes = "call_types",
    /// Sending an edge past tests whose outcome it knows.
    Threading = "threading",
    /// Reusing values and matched terms.
    Reuse = "reuse",
    Floats = "floats",
    /// Calling a fun directly where it is known which one it is.
    KnownFuns = "known_funs",
    /// Writing comparisons in the form that the JIT fuses into one test of a range.
    Pairing = "pairing",
    /// Leaving out the stack trace of a `throw` where nothing can see it.
    Throws = "throws",
    Sinking = "sinking",
    /// Passing match contexts to local functions.
    Contexts = "contexts",
    InPlace = "in_place",
    PrivateAppend = "private_append",
    /// Telling the VM the types of registers.
    Hints = "hints",
    Trimming = "trimming",
    /// Sharing equal code.
    Sharing = "sharing",
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    disabled: u32,
    /// Test at run time every type that the optimiser has inferred.
    pub check_assumptions: bool,
}

impl Options {
    pub fn disable(&mut self, pass: Pass) {
        self.disabled |= 1 << pass as u32;
    }

    #[inline]
    pub fn enabled(&self, pass: Pass) -> bool {
        self.disabled & 1 << pass as u32 == 0
    }
}

pub struct Module {
    pub name: Atom,
    /// In the places that they have in the core tree; `None` for those that nothing uses.
    pub functions: Vec<Option<Function>>,
}

/// Builds and optimises a module. `finished` hears the name of each pass as it ends.
pub fn module(module: &tree::Module, options: &Options, finished: &mut dyn FnMut(&'static str)) -> Module {
    let mut done = |pass: &'static str, bodies: &[Option<Function>]| {
        if cfg!(debug_assertions) {
            bodies.iter().flatten().for_each(|function| verify::function(function, pass));
        }
        finished(pass);
    };
    let mut bodies = optimise::module(module, options);
    done("optimise", &bodies);
    for function in bodies.iter_mut().flatten() {
        in_function(function.name, || {
            prune::function(function);
            if options.enabled(Pass::Sinking) {
                sink::function(function);
            }
        });
    }
    done("prune and sink", &bodies);
    let mut functions = Functions::new(module, bodies);
    markers::module(module, &mut functions);
    if options.enabled(Pass::Throws) {
        throws::module(module, &mut functions);
    }
    for (pass, kind) in [(Pass::InPlace, ownership::Kind::Tuple), (Pass::PrivateAppend, ownership::Kind::Binary)] {
        if options.enabled(pass) {
            ownership::module(module, &mut functions, kind);
        }
    }
    done("markers, throws, ownership", &functions.bodies);
    contexts::module(module, &mut functions, options.enabled(Pass::Contexts));
    done("match contexts", &functions.bodies);
    Module { name: module.name, functions: functions.bodies }
}

/// Whether code outside the module can call or replace the function.
fn is_root(function: &tree::Function) -> bool {
    function.exported || function.on_load || function.nif
}

/// Whether a call is `!`, which has an instruction of its own.
pub fn is_send(mfa: Mfa) -> bool {
    mfa == Mfa { module: Atom::ERLANG, function: atom!("!"), arity: 2 }
}

/// A panic, and the function that was being compiled.
pub struct Fault {
    pub function: FunctionName,
    pub cause: Box<dyn Any + Send>,
}

/// Does some work on a function, so that a panic in it unwinds as a [`Fault`] that names the function.
pub fn in_function<R>(function: FunctionName, work: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        panic::resume_unwind(if cause.is::<Fault>() { cause } else { Box::new(Fault { function, cause }) })
    })
}
