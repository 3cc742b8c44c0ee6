//! The ways by which new references reach the places that wait for them.

use lower::tree::{Callee, FunctionId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Flow, Holder, Inflow, Site};
use crate::ir::{Op, Value};
use crate::known::reference_in_result;

/// How many holders one search may add.
const MAX_SEARCHED: usize = 2048;

/// A holder, or this element of the tuple in it.
type Place = (Holder, Option<u32>);

struct Node {
    place: Place,
    /// Where its term comes from, each with the instruction that reads it there, if one does.
    sources: Vec<(usize, Option<Site>)>,
    dependents: Vec<usize>,
    is_maker: bool,
    /// A new reference may get here.
    carries: bool,
    /// And from here to something that waits for it.
    awaited: bool,
}

/// An instruction that passes an awaited reference on.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub site: Site,
    pub value: Value,
    from: usize,
    to: usize,
}

pub(super) struct Trail<'a> {
    flow: &'a Flow<'a>,
    indices: FxHashMap<Place, usize>,
    nodes: Vec<Node>,
}

impl<'a> Trail<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        Trail { flow, indices: FxHashMap::default(), nodes: Vec::new() }
    }

    /// Tells whether a new reference may end up in `key`, and if so notes that it is awaited there.
    pub fn follow(&mut self, id: FunctionId, key: Value) -> bool {
        let first = self.nodes.len();
        let start = self.node((Holder::Value(id, key), None));
        let mut next = first;
        while next < self.nodes.len().min(first + MAX_SEARCHED) {
            self.explore(next);
            next += 1;
        }
        let is_fed = |node: &Node| node.is_maker || node.sources.iter().any(|&(source, _)| self.nodes[source].carries);
        let mut pending: Vec<usize> = (first..next).filter(|&index| is_fed(&self.nodes[index])).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut self.nodes[index].carries, true) {
                pending.extend(&self.nodes[index].dependents);
            }
        }
        pending.push(start);
        while let Some(node) = pending.pop().map(|index| &mut self.nodes[index]) {
            if node.carries && !std::mem::replace(&mut node.awaited, true) {
                pending.extend(node.sources.iter().map(|&(source, _)| source));
            }
        }
        self.nodes[start].awaited
    }

    fn node(&mut self, place: Place) -> usize {
        *self.indices.entry(place).or_insert_with(|| {
            let (sources, dependents) = Default::default();
            self.nodes.push(Node { place, sources, dependents, is_maker: false, carries: false, awaited: false });
            self.nodes.len() - 1
        })
    }

    fn explore(&mut self, index: usize) {
        let (flow, (holder, element)) = (self.flow, self.nodes[index].place);
        let argument = |site: Site, position, element| {
            flow.argument(site, position).var().map(|value| ((Holder::Value(site.0, value), element), Some(site)))
        };
        for inflow in flow.inflows(holder) {
            let source = match inflow {
                Inflow::Argument(site, position) => argument(site, position, element),
                Inflow::Holder(holder) => Some(((holder, element), None)),
                Inflow::Made(site) => match (flow.functions.get(site.0)[site.1], element) {
                    (inst, None) if let Op::Element(position) = inst.op => argument(site, 0, Some(position)),
                    (inst, Some(position)) if inst.op == Op::Tuple && position < inst.args.len => {
                        argument(site, position as usize, None)
                    }
                    (inst, _) => {
                        self.nodes[index].is_maker = matches!(inst.op, Op::Call(Callee::Remote(mfa)) if reference_in_result(mfa) == Some(element));
                        None
                    }
                },
                Inflow::Unknown => None,
            };
            if let Some((place, site)) = source {
                let source = self.node(place);
                self.nodes[source].dependents.push(index);
                self.nodes[index].sources.push((source, site));
            }
        }
    }

    /// The calls that make an awaited reference, each with the element of its result that holds it.
    pub fn makers(&self) -> impl Iterator<Item = (Site, Option<u32>)> {
        self.nodes.iter().filter(|node| node.is_maker && node.awaited).filter_map(|node| match node.place {
            (Holder::Value(id, call), element) => Some(((id, call), element)),
            (Holder::Result(_), _) => None,
        })
    }

    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.awaited).flat_map(move |(to, node)| {
            node.sources.iter().filter_map(move |&(from, site)| match self.nodes[from] {
                Node { place: (Holder::Value(_, value), _), awaited: true, .. } => {
                    Some(Transfer { site: site?, value, from, to })
                }
                _ => None,
            })
        })
    }

    /// Finds who may clear a marker, given the transfers that are the `last` interest in their value.
    pub fn owners(&self, last: &FxHashSet<(Site, Value)>) -> Owners<'_> {
        let values = self.nodes.iter().filter(|node| node.awaited).map(|node| node.place.0);
        let awaited: FxHashSet<Holder> = values.collect();
        // A call that does not give the reference back has no use for it once it returns.
        let only_lends = |(id, inst): Site| {
            matches!(self.flow.functions.get(id)[inst].op, Op::Call(_)) && !awaited.contains(&Holder::Value(id, inst))
        };
        let (mut shared, mut pending) = (vec![false; self.nodes.len()], Vec::new());
        for Transfer { site, value, from, to } in self.transfers() {
            let is_fun = matches!(self.flow.functions.get(site.0)[site.1].op, Op::Closure(_));
            if is_fun || !last.contains(&(site, value)) {
                pending.push(if only_lends(site) { to } else { from });
            }
        }
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut shared[index], true) {
                pending.extend(&self.nodes[index].dependents);
            }
        }
        let lent = self.transfers().filter(|transfer| shared[transfer.to] && only_lends(transfer.site));
        Owners { lent: lent.map(|transfer| (transfer.site, transfer.value)).collect(), trail: self, shared }
    }
}

pub(super) struct Owners<'a> {
    trail: &'a Trail<'a>,
    /// For each node, whether another may be waited for after its own last use.
    shared: Vec<bool>,
    lent: FxHashSet<(Site, Value)>,
}

impl Owners<'_> {
    /// Whether the value is a reference that nothing waits for once this function has lost interest in it.
    pub fn owns(&self, id: FunctionId, value: Value) -> bool {
        let node = self.trail.indices.get(&(Holder::Value(id, value), None));
        node.is_some_and(|&index| self.trail.nodes[index].awaited && !self.shared[index])
    }

    /// Whether the call passes the value to a function that leaves its marker alone.
    pub fn is_lent(&self, call: Site, value: Value) -> bool {
        self.lent.contains(&(call, value))
    }
}
