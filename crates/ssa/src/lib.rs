//! Turns the core tree into static single assignment form and optimises it. Internal to ecc: this API may change
//! in any release.

mod build;
mod constant_results;
mod contexts;
mod discarded;
mod fault;
mod flow;
pub mod graph;
pub mod ir;
pub mod known;
mod last_calls;
pub mod liveness;
mod markers;
pub mod notes;
mod optimise;
mod options;
mod ownership;
mod print;
mod prune;
mod sink;
mod tails;
mod throws;
pub mod types;
mod verify;

use lower::tree;

pub use crate::fault::{Fault, in_function};
use crate::flow::Functions;
use crate::ir::Function;
pub use crate::ir::Module;
pub use crate::options::{Options, Pass};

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
    let mut scratch = prune::Scratch::default();
    let mut prune = |function: &mut Function| prune::function(function, &mut scratch);
    bodies.iter_mut().flatten().for_each(|function| in_function(function.name, || prune(function)));
    for id in discarded::module(module, &mut bodies) {
        bodies[id.index()].iter_mut().for_each(&mut prune);
    }
    let constants =
        if options.enabled(Pass::CallTypes) { constant_results::module(module, &bodies) } else { Vec::new() };
    for function in bodies.iter_mut().flatten() {
        in_function(function.name, || {
            if last_calls::function(function, &constants) | (options.enabled(Pass::Tails) && tails::function(function))
            {
                prune(function);
            }
        });
    }
    done("prune, last calls and tails", &bodies);
    let mut functions = Functions::new(module, bodies);
    markers::module(module, &mut functions);
    if options.enabled(Pass::Sinking) {
        let mut scratch = sink::Scratch::default();
        for function in functions.bodies.iter_mut().flatten() {
            in_function(function.name, || sink::function(function, &mut scratch));
        }
    }
    done("markers and sinking", &functions.bodies);
    if options.enabled(Pass::Throws) {
        throws::module(module, &mut functions);
    }
    for (pass, kind) in [(Pass::InPlace, ownership::Kind::Tuple), (Pass::PrivateAppend, ownership::Kind::Binary)] {
        if options.enabled(pass) {
            ownership::module(module, &mut functions, kind);
        }
    }
    done("throws and ownership", &functions.bodies);
    contexts::module(module, &mut functions, options.enabled(Pass::Contexts));
    done("match contexts", &functions.bodies);
    Module { name: module.name, functions: functions.bodies }
}
