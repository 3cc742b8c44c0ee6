//! The type of each value at the point being visited.
//!
//! Blocks are visited in an order in which each follows its predecessors, and form a tree by dominance as they
//! are. A block records what it learns as facts; moving to another block undoes and redoes facts along the tree.
//! Where paths meet, a few of the facts that they all learned are kept, each widened to fit every path.

use crate::ir::{Block, Function, Span, Table, Value};
use crate::types::Type;

/// How many values keep a narrowed type where paths meet.
const MAX_MERGED: usize = 6;

/// A position in [`Facts::pool`]. Undoing and redoing a fact then moves no type.
type Stored = u32;

#[derive(Clone, Copy)]
struct Fact {
    value: Value,
    before: Stored,
    after: Stored,
}

#[derive(Clone, Copy, Default)]
struct Node {
    edges: u32,
    /// The closest block that is on every path so far.
    dominator: Block,
    /// Until the block is entered, what all those paths know beyond the dominator, in `merged`.
    arriving: Span,
    /// Once it is entered, what it has learned, in `facts`.
    learned: Span,
    /// The most calls on any path to it.
    calls: u32,
    on_trail: bool,
}

#[derive(Default)]
pub(super) struct Facts {
    pool: Vec<Type>,
    types: Table<Value, Stored>,
    nodes: Table<Block, Node>,
    facts: Vec<Fact>,
    merged: Vec<Fact>,
    /// The current block and its dominators, outermost first.
    trail: Vec<Block>,
    /// The most calls on any path to this point. Two points with the same number have no call between them.
    pub calls: u32,
}

impl Facts {
    /// Starts on a function, of whose values nothing is known to exist.
    pub fn reset(&mut self, function: &Function) {
        self.pool.clear();
        self.pool.push(Type::NONE);
        self.types.reset(function.insts.len(), 0);
        self.nodes.reset(function.blocks.len(), Node::default());
        self.nodes[Block::ENTRY].edges = 1;
        self.facts.clear();
        self.merged.clear();
        self.trail.clear();
    }

    #[inline]
    fn store(&mut self, ty: Type) -> Stored {
        self.pool.push(ty);
        self.pool.len() as Stored - 1
    }

    #[inline]
    pub fn of(&self, value: Value) -> &Type {
        &self.pool[self.types[value] as usize]
    }

    /// Sets the type that a value has where it is defined.
    #[inline]
    pub fn define(&mut self, value: Value, ty: Type) {
        self.types[value] = self.store(ty);
    }

    /// Narrows a value from here on, and tells whether that was news.
    #[inline]
    pub fn learn(&mut self, value: Value, ty: Type) -> bool {
        let is_news = *self.of(value) != ty;
        if is_news {
            let after = self.store(ty);
            self.record(value, after);
        }
        is_news
    }

    #[inline]
    fn record(&mut self, value: Value, after: Stored) {
        let before = std::mem::replace(&mut self.types[value], after);
        self.facts.push(Fact { value, before, after });
    }

    pub fn is_reached(&self, block: Block) -> bool {
        self.nodes[block].edges > 0
    }

    /// Whether every path to this point goes through `block`.
    pub fn dominated_by(&self, block: Block) -> bool {
        self.nodes[block].on_trail
    }

    pub fn enter(&mut self, block: Block) {
        let node = self.nodes[block];
        if block != Block::ENTRY && self.trail.last() != Some(&node.dominator) {
            self.move_to(node.dominator);
        }
        self.calls = node.calls;
        self.nodes[block].learned = Span { start: self.facts.len() as u32, len: 0 };
        self.nodes[block].on_trail = true;
        self.trail.push(block);
        for index in node.arriving.range() {
            let Fact { value, after, .. } = self.merged[index];
            self.record(value, after);
        }
    }

    /// Ends the current block. What is learned afterwards holds only until the next [`Facts::add_edge`].
    pub fn seal(&mut self) {
        let learned = &mut self.nodes[self.trail[self.trail.len() - 1]].learned;
        *learned = Span::since(learned.start as usize, &self.facts);
    }

    fn move_to(&mut self, block: Block) {
        let mut descent = smallvec::SmallVec::<[Block; 8]>::new();
        let mut ancestor = block;
        while !self.nodes[ancestor].on_trail {
            descent.push(ancestor);
            ancestor = self.nodes[ancestor].dominator;
        }
        while let Some(left) = self.trail.pop_if(|top| *top != ancestor) {
            self.nodes[left].on_trail = false;
            for fact in self.facts[self.nodes[left].learned.range()].iter().rev() {
                self.types[fact.value] = fact.before;
            }
        }
        for entered in descent.into_iter().rev() {
            self.nodes[entered].on_trail = true;
            self.trail.push(entered);
            for fact in &self.facts[self.nodes[entered].learned.range()] {
                self.types[fact.value] = fact.after;
            }
        }
    }

    /// Records that control can go from the sealed block to `target` with what is now known.
    pub fn add_edge(&mut self, target: Block) {
        let current = self.trail[self.trail.len() - 1];
        let sealed = self.nodes[current].learned.range().end;
        let mut node = self.nodes[target];
        let start = self.merged.len();
        if node.edges == 0 {
            node.dominator = current;
            self.facts[sealed..].iter().for_each(|&fact| self.merged.push(fact));
            node.arriving = Span::since(start, &self.merged);
        } else if node.arriving.len > 0 || !self.nodes[node.dominator].on_trail {
            for index in node.arriving.range().rev() {
                self.carry(start, self.merged[index]);
            }
            while !self.nodes[node.dominator].on_trail {
                for index in self.nodes[node.dominator].learned.range().rev() {
                    self.carry(start, self.facts[index]);
                }
                node.dominator = self.nodes[node.dominator].dominator;
            }
            let mut kept = start;
            for index in start..self.merged.len() {
                if let Some(fact) = self.weaken(self.merged[index]) {
                    self.merged[kept] = fact;
                    kept += 1;
                }
            }
            self.merged.truncate(kept);
            node.arriving = Span::since(start, &self.merged);
        }
        (node.edges, node.calls) = (node.edges + 1, node.calls.max(self.calls));
        self.nodes[target] = node;
        self.facts[sealed..].iter().rev().for_each(|fact| self.types[fact.value] = fact.before);
        self.facts.truncate(sealed);
    }

    /// Records that control can go to a block that is never entered, and so needs no facts.
    pub fn add_bare_edge(&mut self, target: Block) {
        self.nodes[target].edges += 1;
    }

    /// Makes a fact of other paths hold for this one too, if that leaves anything of it.
    fn weaken(&mut self, fact: Fact) -> Option<Fact> {
        match self.types[fact.value] {
            here if here == fact.before => None,
            here if here == fact.after => Some(fact),
            here => {
                let [before, after, here] = [fact.before, fact.after, here].map(|stored| &self.pool[stored as usize]);
                let joined = after.join(here);
                (!before.within(&joined)).then(|| Fact { after: self.store(joined), ..fact })
            }
        }
    }

    /// Adds a fact to those from `start` on, which were all learned later than it.
    fn carry(&mut self, start: usize, fact: Fact) {
        match self.merged[start..].iter().position(|later| later.value == fact.value) {
            Some(index) => self.merged[start + index].before = fact.before,
            None if self.merged.len() - start < MAX_MERGED => self.merged.push(fact),
            None => {}
        }
    }
}
