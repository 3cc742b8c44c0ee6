//! Lets a `receive` skip the messages that were there before the reference that it waits for was made.
//!
//! A marker is reserved before the reference is made and bound to it afterwards. The VM ignores a request to use
//! the marker of any other term, so it is enough that a reference may reach the `receive`, by way of local calls,
//! funs and tuples.
//!
//! Needs: `UseMarker` and `ClearMarker` with every value that all the clauses demand.
//! Promises: those instructions with one argument, or gone.
//! Cost: a bounded search for each `receive`.

use lower::ops::Line;
use lower::tree::{self, Callee};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Mfa};

use crate::flow::{Flow, Functions, Holder, Inflow, Insertion, Site};
use crate::ir::{Op, Operand};

const MAX_SEARCHED: usize = 512;

/// If the function makes a reference: the element of its result that holds it, or `None` for the result itself.
pub(crate) fn reference_in_result(mfa: Mfa) -> Option<Option<u32>> {
    match (mfa.module, mfa.function.as_str(), mfa.arity) {
        (Atom::ERLANG, "make_ref", 0) | (Atom::ERLANG, "monitor", 2 | 3) | (Atom::ERLANG, "alias", 0 | 1) => Some(None),
        (Atom::ERLANG, "spawn_request", 1..=5) => Some(None),
        (Atom::ERLANG, "spawn_monitor", 1..=4) => Some(Some(1)),
        _ => None,
    }
}

pub(crate) fn module(module: &tree::Module, functions: &mut Functions) {
    let sites = functions.find(|op| matches!(op, Op::UseMarker | Op::ClearMarker));
    if sites.is_empty() {
        return;
    }
    let flow = Flow::new(module, functions);
    let (mut makers, mut marked) = (Vec::new(), FxHashMap::default());
    let mut chosen = FxHashMap::default();
    for &(id, inst) in &sites {
        let key = functions.get(id).reads(inst).find(|&key| {
            *marked.entry((id, key)).or_insert_with(|| find_makers(&flow, Holder::Value(id, key), &mut makers))
        });
        chosen.insert((id, inst), key);
    }
    let mut insertions = FxHashMap::default();
    for ((id, call), element) in makers {
        let function = functions.get_mut(id);
        insertions.entry((id, call)).or_insert_with(|| {
            let reserve = function.add(Op::ReserveMarker, &[], Line::NONE);
            let part = element.map(|index| function.add(Op::Element(index), &[Operand::Var(call)], Line::NONE));
            let bind = function.add(Op::BindMarker, &[reserve, part.unwrap_or(call)].map(Operand::Var), Line::NONE);
            Insertion { before: vec![reserve], after: part.into_iter().chain([bind]).collect() }
        });
    }
    functions.insert(insertions);
    for sites in sites.chunk_by(|a, b| a.0 == b.0) {
        let id = sites[0].0;
        functions.get_mut(id).rewrite(|function, _, inst, code| match chosen.get(&(id, inst)) {
            Some(None) => {}
            Some(&Some(key)) => {
                function.replace(inst, function[inst].op, &[Operand::Var(key)]);
                code.push(inst);
            }
            None => code.push(inst),
        });
    }
}

/// Adds the calls whose new reference may end up in `holder`, and tells whether there are any.
fn find_makers(flow: &Flow, holder: Holder, makers: &mut Vec<(Site, Option<u32>)>) -> bool {
    let before = makers.len();
    // Each holder, with the element of it that is of interest.
    let (mut pending, mut seen) = (vec![(holder, None)], FxHashSet::default());
    while let Some((holder, element)) = pending.pop().filter(|_| seen.len() < MAX_SEARCHED) {
        if !seen.insert((holder, element)) {
            continue;
        }
        let argument = |site: Site, index, element| {
            flow.argument(site, index).var().map(|value| (Holder::Value(site.0, value), element))
        };
        for inflow in flow.inflows(holder) {
            pending.extend(match inflow {
                Inflow::Argument(site, index) => argument(site, index, element),
                Inflow::Holder(holder) => Some((holder, element)),
                Inflow::Made(site) => match (flow.functions.get(site.0)[site.1], element) {
                    (inst, None) if let Op::Element(index) = inst.op => argument(site, 0, Some(index)),
                    (inst, Some(index)) if inst.op == Op::Tuple && index < inst.args.len => {
                        argument(site, index as usize, None)
                    }
                    (inst, _) => {
                        if matches!(inst.op, Op::Call(Callee::Remote(mfa)) if reference_in_result(mfa) == Some(element))
                        {
                            makers.push((site, element));
                        }
                        None
                    }
                },
                Inflow::Unknown => None,
            });
        }
    }
    makers.len() > before
}
