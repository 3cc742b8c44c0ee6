//! Finds the functions that only ever return one constant. Types cannot tell that of a float, a map or a deep term.
//!
//! Needs: no unreachable blocks.
//! Cost: one visit per block, and two per call whose result is returned.

use lower::tree::{self, Callee};
use term::Term;

use crate::ir::{Function, Op};

#[derive(Clone, PartialEq)]
enum Results {
    None,
    Only(Term),
    Several,
}

impl Results {
    /// Tells whether that was news.
    fn add(&mut self, other: Results) -> bool {
        let is_news = other != Results::None && *self != Results::Several && *self != other;
        if is_news {
            *self = if *self == Results::None { other } else { Results::Several };
        }
        is_news
    }
}

/// For each function, the constant that it returns if it returns at all.
pub(crate) fn module(module: &tree::Module, bodies: &[Option<Function>]) -> Vec<Option<Term>> {
    let mut results = vec![Results::Several; bodies.len()];
    // Pairs of a function and one that returns its result.
    let mut passes_on = Vec::new();
    for (index, body) in bodies.iter().enumerate() {
        if let Some(function) = body.as_ref().filter(|_| !module.functions[index].nif) {
            results[index] = own_results(function, |callee| passes_on.push((callee, index)));
        }
    }
    passes_on.sort_unstable();
    let mut pending: Vec<usize> = passes_on.chunk_by(|a, b| a.0 == b.0).map(|pairs| pairs[0].0).collect();
    while let Some(callee) = pending.pop() {
        let pairs = &passes_on[passes_on.partition_point(|pair| pair.0 < callee)..];
        for &(_, caller) in pairs.iter().take_while(|pair| pair.0 == callee) {
            let passed = results[callee].clone();
            pending.extend(results[caller].add(passed).then_some(caller));
        }
    }
    results.into_iter().map(|results| if let Results::Only(term) = results { Some(term) } else { None }).collect()
}

/// What a function returns, besides the results of the functions that it tells `passes_on` of.
fn own_results(function: &Function, mut passes_on: impl FnMut(usize)) -> Results {
    let mut results = Results::None;
    for exit in function.order.iter().map(|&block| function.exit(block)) {
        match (function[exit].op, function.args(exit)) {
            (Op::TailCall(Callee::Local(callee)), _) => passes_on(callee.index()),
            (Op::Return, &[value]) if let Some((_, Op::Call(Callee::Local(callee)))) = function.definition(value) => {
                passes_on(callee.index())
            }
            (Op::Return, &[value]) => _ = results.add(function.term(value).map_or(Results::Several, Results::Only)),
            (Op::TailCall(_), _) => results = Results::Several,
            _ => {}
        }
        if results == Results::Several {
            break;
        }
    }
    results
}
