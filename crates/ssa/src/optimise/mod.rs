//! The optimiser: one walk over a function that infers types and, with them, folds constants, removes tests whose
//! outcome is known, sends edges past such tests, and reuses values that are already there.
//!
//! Types also cross local calls. A function is optimised when a call to it is first met, for that call's
//! arguments, so its result is known to the caller at once. A later call with other arguments widens the
//! parameters and has the function optimised afresh. The result that the earlier caller saw stays true for its own
//! arguments, so callers are never revisited; a call back into a function that is still being walked gives any term.
//!
//! Needs: blocks after their predecessors.
//! Promises: the same results, side effects and exceptions; `None` for the functions that nothing reaches.
//! Leaves behind: unused values and empty blocks, for `prune`.
//! Cost: one visit per instruction and round, with at most [`MAX_ROUNDS`] rounds a function.

mod arithmetic;
mod branches;
mod facts;
mod signatures;
mod values;
mod walk;

use lower::tree::{self, FunctionId};

use crate::ir::Function;
use crate::types::{Kinds, Range, Type};
use crate::{Options, build, in_function};

/// After this many widenings a function's parameters are taken to be anything.
const MAX_ROUNDS: u32 = 6;

#[derive(Default)]
struct Summary {
    /// The function as built, kept while another round may follow.
    original: Option<Function>,
    optimised: Option<Function>,
    /// Empty until the function is first called.
    params: Option<Vec<Type>>,
    result: Option<Type>,
    rounds: u32,
    in_progress: bool,
    /// The parameters have been widened since the current round began.
    stale: bool,
}

struct Program<'a> {
    module: &'a tree::Module<'a>,
    options: &'a Options,
    environment: build::Environment,
    summaries: Vec<Summary>,
}

/// Builds and optimises the functions that can be reached from outside.
pub(crate) fn module(module: &tree::Module, options: &Options) -> Vec<Option<Function>> {
    let summaries = module.functions.iter().map(|_| Summary::default()).collect();
    let mut program = Program { module, options, environment: build::Environment::new(module), summaries };
    for (index, function) in module.functions.iter().enumerate() {
        if crate::is_root(function) {
            program.call(FunctionId::new(index), &mut std::iter::repeat(Type::ANY));
        }
    }
    program.summaries.into_iter().map(|summary| summary.optimised).collect()
}

impl Program<'_> {
    /// The result of calling a function with arguments of these types.
    fn call(&mut self, id: FunctionId, arguments: &mut dyn Iterator<Item = Type>) -> Type {
        let (source, summary) = (&self.module.functions[id.index()], &mut self.summaries[id.index()]);
        match &mut summary.params {
            Some(params) => summary.stale |= widen(params, arguments, summary.rounds, summary.in_progress),
            None => {
                let open = crate::is_root(source) || !self.options.enabled(crate::Pass::CallTypes);
                let params = arguments.take(source.name.arity as usize).map(|ty| if open { Type::ANY } else { ty });
                (summary.params, summary.stale) = (Some(params.collect()), true);
            }
        }
        if summary.in_progress {
            return Type::ANY;
        }
        while self.summaries[id.index()].stale {
            term::recurse(|| in_function(source.name, || self.round(id)));
        }
        let result = self.summaries[id.index()].result;
        result.filter(|_| !source.nif && self.options.enabled(crate::Pass::CallTypes)).unwrap_or(Type::ANY)
    }

    fn round(&mut self, id: FunctionId) {
        let summary = &mut self.summaries[id.index()];
        let params = summary.params.clone().unwrap_or_default();
        let inline = self.options.enabled(crate::Pass::Inlining);
        let mut function =
            summary.original.take().unwrap_or_else(|| build::function(self.module, id, &mut self.environment, inline));
        if params.iter().any(|param| *param != Type::ANY) {
            summary.original = Some(function.clone());
        }
        (summary.in_progress, summary.stale, summary.rounds) = (true, false, summary.rounds + 1);
        let result = walk::function(self, id, &mut function, &params);
        let summary = &mut self.summaries[id.index()];
        (summary.in_progress, summary.result, summary.optimised) = (false, Some(result), Some(function));
    }
}

/// Makes `params` hold `arguments`, and tells whether they had to grow.
fn widen(params: &mut [Type], arguments: &mut dyn Iterator<Item = Type>, rounds: u32, recursive: bool) -> bool {
    let mut grew = false;
    for (param, argument) in params.iter_mut().zip(arguments) {
        let mut wider = param.join(&argument);
        if wider == *param {
            continue;
        }
        if param.may_be(Kinds::INTEGER) {
            wider.range = widen_range(param.range, wider.range, rounds, recursive);
        }
        (*param, grew) = (wider, true);
    }
    if grew && rounds + 1 >= MAX_ROUNDS {
        params.fill(Type::ANY);
    }
    grew
}

/// A bound that a loop moves by a small step belongs to a counter, and would go on moving for ever.
fn widen_range(old: Range, new: Range, rounds: u32, recursive: bool) -> Range {
    const SMALL_STEP: u64 = 64;
    let gives_up = |old: i64, new: i64| old != new && (rounds > 2 || recursive && old.abs_diff(new) <= SMALL_STEP);
    Range {
        min: if gives_up(old.min, new.min) { if new.min >= 0 { 0 } else { i64::MIN } } else { new.min },
        max: if gives_up(old.max, new.max) { i64::MAX } else { new.max },
    }
}
