//! The values from outside a `receive` that it demands to find in every message that it takes.

use lower::ops::{Bif, Comparison, Test};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Block, Function, Op, Operand, Table, Value};

type Keys = SmallVec<[Value; 4]>;

/// How many keys one path keeps track of.
const MAX_KEYS: usize = 8;

pub(super) struct Receive {
    /// The instruction that enters the loop.
    pub start: Value,
    /// The instructions that take a message, or give up waiting.
    pub ends: Vec<Value>,
    pub keys: Keys,
}

/// What a value that is made inside a loop is.
#[derive(Clone, Default)]
struct Inner {
    /// It is made from the message and constants alone, so any reference in it is in the message.
    from_message: bool,
    /// The keys that are in the message if it is `false`, and if it is `true`.
    implies: [Keys; 2],
}

struct Scan<'a> {
    function: &'a Function,
    inner: FxHashMap<Value, Inner>,
    /// For the blocks of the loop, the keys that every path to them has found in the message.
    found: Table<Block, Option<Keys>>,
}

pub(super) fn receives(function: &Function) -> Vec<Receive> {
    let mut scan = Scan { function, inner: FxHashMap::default(), found: function.per_block(None) };
    let mut arrived = function.per_block(0);
    let loops = function.order.iter().filter(|&&block| function[function.exit(block)].op == Op::Loop);
    loops.filter_map(|&block| scan.receive(block, &mut arrived)).collect()
}

fn keep_common(ours: &mut Option<Keys>, theirs: &[Value]) {
    ours.get_or_insert_with(|| theirs.into()).retain(|key| theirs.contains(key));
}

fn union(a: &[Value], b: &[Value]) -> Keys {
    a.iter().chain(b.iter().filter(|key| !a.contains(key))).copied().take(MAX_KEYS).collect()
}

impl Scan<'_> {
    /// `arrived` counts the edges that have been followed to each block.
    fn receive(&mut self, before: Block, arrived: &mut Table<Block, u32>) -> Option<Receive> {
        let function = self.function;
        let head = function.targets(before)[0];
        let (Op::Peek, &[first, empty]) = (function[function.exit(head)].op, function.targets(head)) else {
            return None;
        };
        self.inner = FxHashMap::from_iter([(function.exit(head), Inner { from_message: true, ..Inner::default() })]);
        let (mut ends, mut keys, mut ready) = (Vec::new(), None, vec![first]);
        while let Some(block) = ready.pop() {
            let found = self.found[block].take().unwrap_or_default();
            let code = function.code(block);
            if let Some(&end) = code.iter().find(|&&inst| function[inst].op == Op::RemoveMessage) {
                ends.push(end);
                keep_common(&mut keys, &found);
                continue;
            }
            code.iter().for_each(|&inst| self.classify(inst));
            for (index, &target) in function.targets(block).iter().enumerate() {
                self.take_edge(block, index, &found);
                arrived[target] += 1;
                ready.extend((arrived[target] == function[target].predecessors).then_some(target));
            }
        }
        let expired = [&[empty], function.targets(empty)].concat().into_iter().map(|block| function.code(block)[0]);
        ends.extend(expired.filter(|&first| function[first].op == Op::Timeout).take(1));
        Some(Receive { start: function.exit(before), ends, keys: keys? })
    }

    fn is_from_message(&self, operand: Operand) -> bool {
        operand.var().and_then(|value| self.inner.get(&value)).is_some_and(|inner| inner.from_message)
    }

    /// `key`, if it is from outside the loop and `part` is from the message.
    fn key_in(&self, part: Operand, key: Operand) -> Keys {
        key.var().filter(|key| self.is_from_message(part) && !self.inner.contains_key(key)).into_iter().collect()
    }

    fn implied(&self, operand: Operand, outcome: bool) -> &[Value] {
        operand.var().and_then(|value| self.inner.get(&value)).map_or(&[], |inner| &inner.implies[usize::from(outcome)])
    }

    fn classify(&mut self, inst: Value) {
        let function = self.function;
        let (op, args) = (function[inst].op, function.args(inst));
        let implies = match (op, args) {
            (Op::Test(Test::Compare(comparison)), &[a, b]) => {
                let equal = match b {
                    Operand::Atom(atom) if let Some(outcome) = atom.as_bool() => self.implied(a, outcome).into(),
                    _ => union(&self.key_in(a, b), &self.key_in(b, a)),
                };
                match comparison {
                    Comparison::ExactEqual | Comparison::Equal => [Keys::new(), equal],
                    Comparison::ExactNotEqual | Comparison::NotEqual => [equal, Keys::new()],
                    _ => Default::default(),
                }
            }
            (Op::Bif(Bif::IsMapKey), &[key, map]) => [Keys::new(), self.key_in(map, key)],
            (Op::Bif(Bif::Not), &[a]) => [self.implied(a, true).into(), self.implied(a, false).into()],
            (Op::Bif(Bif::And), &[a, b]) => [Keys::new(), union(self.implied(a, true), self.implied(b, true))],
            (Op::Bif(Bif::Or), &[a, b]) => {
                let both = self.implied(a, true).iter().filter(|key| self.implied(b, true).contains(key));
                [union(self.implied(a, false), self.implied(b, false)), both.copied().collect()]
            }
            _ => Default::default(),
        };
        let sources = match (op, args) {
            (Op::MapElements, [map, ..]) | (Op::Bif(Bif::MapGet | Bif::Element), [_, map]) => std::slice::from_ref(map),
            _ => args,
        };
        let from_message = sources.iter().all(|&source| source.var().is_none() || self.is_from_message(source));
        self.inner.extend(function.results(inst).map(|result| (result, Inner { from_message, ..Inner::default() })));
        self.inner.insert(inst, Inner { from_message, implies });
    }

    /// Passes on what is known on the edge to the target at `index`.
    fn take_edge(&mut self, block: Block, index: usize, found: &[Value]) {
        let function = self.function;
        let (exit, target) = (function.exit(block), function.targets(block)[index]);
        let news = match (function[exit].op, function.args(exit)) {
            (Op::Test(_), _) => self.implied(Operand::Var(exit), index == 0).into(),
            (Op::MapElements, &[map, key]) | (Op::Bif(Bif::MapGet), &[key, map]) if index == 0 => self.key_in(map, key),
            (Op::Switch, [subject, keys @ ..]) if let Some(Operand::Atom(atom)) = keys.get(index) => {
                atom.as_bool().map_or(Keys::new(), |outcome| self.implied(*subject, outcome).into())
            }
            _ => Keys::new(),
        };
        self.inner.extend(function.params(target).iter().map(|&param| (param, Inner::default())));
        keep_common(&mut self.found[target], &union(found, &news));
    }
}
