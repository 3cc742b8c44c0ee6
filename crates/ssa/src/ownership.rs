//! Updates a tuple in place, and appends to a binary in place, where nothing else can see the old value.
//!
//! A term is *owned* if it is freshly made, or is handed over by holders that own it. To hand a term over is to
//! pass, return or store it as the last thing done with it, with nothing but reads of its parts before. Everything
//! that an update could depend on is first assumed to be owned; what proves otherwise then spoils all that depends
//! on it. A constant that starts such a chain is replaced by a fresh copy.
//!
//! Needs: instructions in their final order.
//! Cost: linear in the functions that the updated values pass through.

use std::cell::OnceCell;

use lower::ops::{Bif, Line, SegmentKind};
use lower::tree::{self, FunctionId};
use rustc_hash::{FxHashMap, FxHashSet};
use term::Term;

use crate::flow::{Flow, Functions, Holder, Inflow, Insertion, Site};
use crate::ir::{Function, Op, Operand, Update, Value};
use crate::liveness::Liveness;

/// Larger constants are cheaper to copy at their first update than to build each time.
const MAX_REBUILT: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tuple,
    Binary,
}

impl Kind {
    /// Whether the instruction makes a new term from its first argument.
    fn updates(self, function: &Function, inst: Value) -> bool {
        match (self, function[inst].op) {
            (Kind::Tuple, Op::UpdateTuple { .. }) => true,
            (Kind::Binary, Op::Binary { segments, .. }) => {
                // Appending in place does not check the unit.
                let first = function.segments[segments.start as usize].format;
                first.kind == SegmentKind::AllBits
                    && function.args(inst)[0].var().is_some()
                    && function.hint(inst, 0).unit.is_multiple_of(first.unit)
            }
            _ => false,
        }
    }
}

/// How the values of one function are used.
#[derive(Default)]
struct Sharing {
    /// The values that may get a second reference.
    shared: FxHashSet<Value>,
    /// The updates whose first argument is read again.
    not_last: FxHashSet<Value>,
}

fn sharing(function: &Function) -> Sharing {
    let (mut sharing, mut is_matched_again) = (Sharing::default(), false);
    // The stack trace of a BIF that fails holds its arguments, and after a handler the function goes on.
    let protected = function.order.iter().filter(|&&block| function[block].handler.is_some());
    let may_be_caught: FxHashSet<Value> = protected
        .flat_map(|&block| function.code(block).iter().copied())
        .filter(|&inst| matches!(function[inst].op, Op::Bif(_)) && !function[inst].safe)
        .collect();
    let only_looks = |inst: Value| keeps_no_reference(function[inst].op) && !may_be_caught.contains(&inst);
    Liveness::observing(function, |inst, value, needed_again| {
        let is_base = || {
            function.args(inst)[0] == Operand::Var(value) && function.reads(inst).filter(|&v| v == value).count() == 1
        };
        match function[inst].op {
            _ if !needed_again || only_looks(inst) => {}
            Op::UpdateTuple { .. } if is_base() => _ = sharing.not_last.insert(inst),
            Op::StartMatch => is_matched_again = true,
            _ => _ = sharing.shared.insert(value),
        }
    });
    // A match keeps a reference, which does no harm if the value is at most looked at, or put in an error, afterwards.
    if is_matched_again {
        let may_hand_over = |inst: Value| !only_looks(inst) && !function[inst].op.is_error();
        let reads = |inst| function.reads(inst).filter(move |_| may_hand_over(inst));
        Liveness::of_reads(function, reads, |inst, value, needed_again| {
            sharing.shared.extend((needed_again && function[inst].op == Op::StartMatch).then_some(value));
        });
    }
    sharing
}

fn keeps_no_reference(op: Op) -> bool {
    matches!(op, Op::Element(_) | Op::Test(_) | Op::Switch | Op::SwitchSize | Op::Check)
        || matches!(op, Op::Bif(Bif::Element | Bif::TupleSize | Bif::Size | Bif::ByteSize | Bif::BitSize))
}

#[derive(Default)]
struct Node {
    spoiled: bool,
    sources: Vec<usize>,
    dependents: Vec<usize>,
    /// The arguments that are constants to be replaced.
    constants: Vec<(Site, usize)>,
    /// The instruction that makes its term, and those that update it.
    updates: Vec<Site>,
}

struct Analysis<'a> {
    kind: Kind,
    flow: Flow<'a>,
    sharing: Vec<OnceCell<Sharing>>,
    indices: FxHashMap<Holder, usize>,
    nodes: Vec<Node>,
    unexplored: Vec<(Holder, usize)>,
}

pub(crate) fn module(module: &tree::Module, functions: &mut Functions, kind: Kind) {
    let mut updates = functions.find(|op| matches!(op, Op::UpdateTuple { .. } | Op::Binary { .. }));
    updates.retain(|&(id, inst)| kind.updates(functions.get(id), inst));
    if updates.is_empty() {
        return;
    }
    let mut analysis = Analysis {
        kind,
        flow: Flow::new(module, functions),
        sharing: functions.bodies.iter().map(|_| OnceCell::new()).collect(),
        indices: FxHashMap::default(),
        nodes: Vec::new(),
        unexplored: Vec::new(),
    };
    let bases = updates
        .into_iter()
        .filter_map(|site| Some((site, analysis.node(Holder::Value(site.0, analysis.flow.argument(site, 0).var()?)))));
    let mut updates: Vec<(Site, usize)> = bases.collect();
    updates.iter().for_each(|&(site, base)| analysis.nodes[base].updates.push(site));
    analysis.explore();
    analysis.spoil();
    updates
        .retain(|&((id, inst), base)| !analysis.nodes[base].spoiled && !analysis.sharing(id).not_last.contains(&inst));
    let Origins { constants, updates: copies } = analysis.origins(updates.iter().map(|&(_, base)| base).collect());
    for (id, inst) in copies {
        if let Op::UpdateTuple { hint, .. } = &mut functions.get_mut(id)[inst].op {
            *hint = Update::Copy;
        }
    }
    for ((id, inst), _) in updates {
        match &mut functions.get_mut(id)[inst].op {
            Op::UpdateTuple { hint, .. } => *hint = Update::InPlace,
            Op::Binary { private, .. } => *private = true,
            _ => unreachable!("only updates were collected"),
        }
    }
    replace_constants(functions, constants);
}

impl Analysis<'_> {
    fn sharing(&self, id: FunctionId) -> &Sharing {
        self.sharing[id.index()].get_or_init(|| sharing(self.flow.functions.get(id)))
    }

    fn node(&mut self, holder: Holder) -> usize {
        *self.indices.entry(holder).or_insert_with(|| {
            self.unexplored.push((holder, self.nodes.len()));
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        })
    }

    fn depend(&mut self, node: usize, holder: Holder) {
        let source = self.node(holder);
        self.nodes[source].dependents.push(node);
        self.nodes[node].sources.push(source);
    }

    fn explore(&mut self) {
        while let Some((holder, node)) = self.unexplored.pop() {
            let inflows = self.flow.inflows(holder);
            let owned = inflows.iter().all(|&inflow| self.may_be_owned(inflow))
                && !matches!(holder, Holder::Value(id, value) if self.sharing(id).shared.contains(&value));
            self.nodes[node].spoiled = !owned;
            for inflow in inflows.into_iter().filter(|_| owned) {
                match inflow {
                    Inflow::Holder(source) => self.depend(node, source),
                    Inflow::Argument(site, index) => self.take_argument(node, site, index),
                    // A binary can grow in place only if it has always been private.
                    Inflow::Made(site) if self.kind == Kind::Binary => self.take_argument(node, site, 0),
                    Inflow::Made(site) => self.nodes[node].updates.push(site),
                    Inflow::Unknown => {}
                }
            }
        }
    }

    fn take_argument(&mut self, node: usize, site: Site, index: usize) {
        match self.flow.argument(site, index) {
            Operand::Var(value) => self.depend(node, Holder::Value(site.0, value)),
            Operand::Literal(_) => self.nodes[node].constants.push((site, index)),
            _ => {}
        }
    }

    /// What can be told without looking further back.
    fn may_be_owned(&self, inflow: Inflow) -> bool {
        match inflow {
            Inflow::Unknown => false,
            Inflow::Holder(_) => true,
            Inflow::Made((id, inst)) => {
                let function = self.flow.functions.get(id);
                self.kind.updates(function, inst) || self.kind == Kind::Tuple && function[inst].op == Op::Tuple
            }
            Inflow::Argument(site, index) => {
                let (function, argument) = (self.flow.functions.get(site.0), self.flow.argument(site, index));
                match (self.kind, argument, function.literal(argument)) {
                    // A fun may be called any number of times.
                    _ if matches!(function[site.1].op, Op::Closure(_)) => false,
                    (_, Operand::Var(_), _) | (Kind::Tuple, _, None) => true,
                    (Kind::Tuple, _, Some(Term::Tuple(tuple))) => tuple.len() <= MAX_REBUILT,
                    (Kind::Binary, _, Some(Term::Bits(bits))) => bits.is_empty(),
                    _ => false,
                }
            }
        }
    }

    fn spoil(&mut self) {
        let mut pending: Vec<usize> = (0..self.nodes.len()).filter(|&node| self.nodes[node].spoiled).collect();
        while let Some(node) = pending.pop() {
            for dependent in std::mem::take(&mut self.nodes[node].dependents) {
                self.nodes[dependent].spoiled = true;
                pending.push(dependent);
            }
        }
    }

    fn origins(mut self, mut pending: Vec<usize>) -> Origins {
        let mut origins = Origins::default();
        while let Some(node) = pending.pop().map(|node| &mut self.nodes[node]) {
            origins.constants.append(&mut node.constants);
            origins.updates.append(&mut node.updates);
            pending.append(&mut node.sources);
        }
        origins
    }
}

/// Where the terms that are updated in place come from.
#[derive(Default)]
struct Origins {
    constants: Vec<(Site, usize)>,
    /// These make or copy such a term, and so must not give back the tuple that they got.
    updates: Vec<Site>,
}

fn replace_constants(functions: &mut Functions, constants: Vec<(Site, usize)>) {
    let mut insertions = FxHashMap::<Site, Insertion>::default();
    for ((id, inst), index) in constants {
        let function = functions.get_mut(id);
        let fresh = match function.term(function.args(inst)[index]) {
            Some(Term::Tuple(tuple)) => {
                let elements: Vec<Operand> = tuple.iter().map(|element| function.constant(element)).collect();
                function.add(Op::Tuple, &elements, Line::NONE)
            }
            _ => function.add(Op::Writable, &[], Line::NONE),
        };
        function.args_mut(inst)[index] = Operand::Var(fresh);
        insertions.entry((id, inst)).or_default().before.push(fresh);
    }
    functions.insert(insertions);
}
