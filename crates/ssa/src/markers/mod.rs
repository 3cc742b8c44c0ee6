//! Lets a `receive` skip the messages that were there before the reference that it waits for was made.
//!
//! A marker is reserved before the reference is made and bound to it afterwards. The VM ignores a request to use
//! the marker of any other term, so it is enough that a reference may reach the `receive`, by way of local calls,
//! funs and tuples. `demonitor(Ref, [flush])` uses the marker by itself.
//!
//! A marker is cleared where nothing can wait for its reference any more. Where that cannot be told it is left, since
//! the VM recycles its few markers, while one that is cleared too soon costs a scan of the mailbox for each reply.
//!
//! Needs: the reads of tuple elements not yet sunk into receive loops.
//! Cost: one visit per instruction of a receive loop, and a bounded search from each.

mod keys;
mod trail;

use lower::ops::Line;
use lower::tree::{self, Callee, FunctionId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Atom, Term, atom};

use self::trail::{Trail, Transfer};
use crate::flow::{Flow, Functions, Insertion, Site};
use crate::ir::{Function, Op, Operand, Value};
use crate::liveness::Liveness;

/// The instructions that have an interest in a reference, each with the values that may hold it.
type Interests = FxHashMap<Site, SmallVec<[Value; 2]>>;

/// An instruction to add before or after another.
enum Addition {
    Use(Value),
    ClearBefore(Value),
    ClearAfter(Value),
    /// The call makes a reference, which is its result or this element of it.
    Bind(Option<u32>),
}

pub(crate) fn module(module: &tree::Module, functions: &mut Functions) {
    let mut waiting: Vec<FunctionId> = functions.find(may_wait).into_iter().map(|(id, _)| id).collect();
    waiting.dedup();
    if waiting.is_empty() {
        return;
    }
    let flow = Flow::new(module, functions);
    let mut trail = Trail::new(&flow);
    let (mut additions, mut waits) = (Vec::new(), Interests::default());
    for id in waiting {
        let function = functions.get(id);
        for receive in keys::receives(function) {
            if let Some(&key) = receive.keys.iter().find(|&&key| trail.follow(id, key)) {
                additions.push(((id, receive.start), Addition::Use(key)));
                waits.extend(receive.ends.iter().map(|&end| ((id, end), SmallVec::from_elem(key, 1))));
            }
        }
        for (call, key) in function.instructions().filter_map(|inst| Some((inst, flushed_monitor(function, inst)?))) {
            if trail.follow(id, key) {
                waits.insert((id, call), SmallVec::from_elem(key, 1));
            }
        }
    }
    additions.extend(trail.makers().map(|(site, element)| (site, Addition::Bind(element))));
    add_clears(functions, &trail, &waits, &mut additions);
    insert(functions, additions);
}

fn may_wait(op: Op) -> bool {
    match op {
        Op::Call(Callee::Remote(mfa)) | Op::TailCall(Callee::Remote(mfa)) => {
            mfa.module == Atom::ERLANG && mfa.arity == 2 && mfa.function == atom!("demonitor")
        }
        _ => op == Op::Peek,
    }
}

/// The reference in `demonitor(Ref, [flush])`.
fn flushed_monitor(function: &Function, inst: Value) -> Option<Value> {
    let &[Operand::Var(monitor), options] = function.args(inst) else { return None };
    let flushes = |options: &Term| options.elements().any(|option| option.as_atom() == Some(atom!("flush")));
    (may_wait(function[inst].op) && function.literal(options).is_some_and(flushes)).then_some(monitor)
}

fn add_clears(functions: &Functions, trail: &Trail, waits: &Interests, additions: &mut Vec<(Site, Addition)>) {
    let mut interests = waits.clone();
    trail.transfers().for_each(|Transfer { site, value, .. }| interests.entry(site).or_default().push(value));
    let mut ids: Vec<FunctionId> = interests.keys().map(|site| site.0).collect();
    ids.sort_unstable();
    ids.dedup();
    // The interests that are the last in their value, and for each function where a value is still of interest.
    let mut last = Vec::new();
    let lifetimes = ids.into_iter().map(|id| {
        let reads = |inst| interests.get(&(id, inst)).into_iter().flatten().copied();
        let observe = |inst, value, again: bool| last.extend((!again).then_some(((id, inst), value)));
        (id, Liveness::of_reads(functions.get(id), reads, observe))
    });
    let lifetimes: Vec<_> = lifetimes.collect();
    let owners = trail.owners(&last.iter().copied().collect());
    for (site @ (id, inst), value) in last {
        let ends_here = waits.contains_key(&site) || owners.is_lent(site, value);
        if ends_here && owners.owns(id, value) && !matches!(functions.get(id)[inst].op, Op::TailCall(_)) {
            additions.push((site, Addition::ClearAfter(value)));
        }
    }
    for (id, liveness) in lifetimes {
        let function = functions.get(id);
        for targets in function.order.iter().map(|&block| function.targets(block)).filter(|targets| targets.len() > 1) {
            let mut wanted: Vec<Value> = targets.iter().flat_map(|&to| liveness.at_start(to)).copied().collect();
            wanted.retain(|&value| owners.owns(id, value));
            wanted.sort_unstable();
            wanted.dedup();
            for &target in targets {
                let (data, first) = (&function[target], function.code(target)[0]);
                if data.predecessors == 1 && !data.pinned && !function[function.exit(target)].op.is_error() {
                    let lost = wanted.iter().filter(|value| !liveness.at_start(target).contains(value));
                    additions.extend(lost.map(|&value| ((id, first), Addition::ClearBefore(value))));
                }
            }
        }
    }
}

fn insert(functions: &mut Functions, additions: Vec<(Site, Addition)>) {
    let mut insertions = FxHashMap::<Site, Insertion>::default();
    for ((id, inst), addition) in additions {
        let (function, Insertion { before, after }) =
            (functions.get_mut(id), insertions.entry((id, inst)).or_default());
        let mut add = |op, values: &[Value]| {
            let args: SmallVec<[Operand; 2]> = values.iter().map(|&value| Operand::Var(value)).collect();
            function.add(op, &args, Line::NONE)
        };
        match addition {
            Addition::Use(key) => before.push(add(Op::UseMarker, &[key])),
            Addition::ClearBefore(key) => before.insert(0, add(Op::ClearMarker, &[key])),
            Addition::ClearAfter(key) => after.push(add(Op::ClearMarker, &[key])),
            Addition::Bind(element) => {
                let marker = add(Op::ReserveMarker, &[]);
                let part = element.map(|index| add(Op::Element(index), &[inst]));
                before.push(marker);
                after.extend(part.into_iter().chain([add(Op::BindMarker, &[marker, part.unwrap_or(inst)])]));
            }
        }
    }
    functions.insert(insertions);
}
