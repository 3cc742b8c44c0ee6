//! The order of a function's blocks, and which of them dominate which.

use smallvec::SmallVec;

use crate::ir::{Block, Function, Table};

impl Function {
    /// Orders the reachable blocks so that each follows its predecessors and, where it can, directly follows the
    /// block whose first target it is. A block is followed by all that only it leads to. Counts the predecessors.
    pub(crate) fn lay_out(&mut self) {
        self.blocks.values_mut().for_each(|block| block.predecessors = 0);
        self.order.clear();
        let mut stack = SmallVec::<[_; 32]>::new();
        stack.push((Block::ENTRY, self[Block::ENTRY].targets.range()));
        while let Some((block, targets)) = stack.last_mut() {
            let Some(index) = targets.next_back() else {
                self.order.push(*block);
                stack.pop();
                continue;
            };
            let target = self.targets[index];
            self[target].predecessors += 1;
            if self[target].predecessors == 1 {
                stack.push((target, self[target].targets.range()));
            }
        }
        self.order.reverse();
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Block,
    /// Its position in the function's order.
    position: u32,
    /// Its number in a walk of the tree, and how many blocks it dominates, itself included.
    number: u32,
    size: u32,
    /// The block that last led to it: a long chain of tests that all fail to it is then climbed only once.
    latest: Block,
    /// How many of the blocks that it dominates have been numbered, itself aside.
    numbered: u32,
}

/// The tree in which each block's parent is the closest block on every path to it.
#[derive(Default)]
pub struct Dominators(Table<Block, Node>);

impl Dominators {
    pub fn new(function: &Function) -> Self {
        let mut tree = Dominators::default();
        tree.reset(function);
        tree
    }

    /// Becomes the tree of another function, in the same memory.
    pub fn reset(&mut self, function: &Function) {
        const UNREACHED: u32 = 0;
        let nodes = &mut self.0;
        nodes.reset(function.blocks.len(), Node::default());
        for (position, &block) in (0..).zip(&function.order) {
            nodes[block].position = position;
        }
        for &block in &function.order {
            for &target in function.targets(block) {
                let (mut a, mut b) = (nodes[target].parent, block);
                while nodes[target].size != UNREACHED && a != b {
                    if b == nodes[target].latest {
                        b = a;
                    } else if nodes[a].position > nodes[b].position {
                        a = nodes[a].parent;
                    } else {
                        b = nodes[b].parent;
                    }
                }
                (nodes[target].parent, nodes[target].size, nodes[target].latest) = (b, 1, block);
            }
        }
        nodes[Block::ENTRY].size = 1;
        for &block in function.order[1..].iter().rev() {
            let node = nodes[block];
            nodes[node.parent].size += node.size;
        }
        for &block in &function.order[1..] {
            let Node { parent, size, .. } = nodes[block];
            nodes[block].number = nodes[parent].number + 1 + nodes[parent].numbered;
            nodes[parent].numbered += size;
        }
    }

    /// The entry is its own parent.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.0[block].parent
    }

    /// The block's position in the function's order.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.0[block].position
    }

    /// How many blocks it dominates, itself included.
    #[inline]
    pub fn size(&self, block: Block) -> u32 {
        self.0[block].size
    }

    #[inline]
    pub fn dominates(&self, outer: Block, inner: Block) -> bool {
        self.0[inner].number.wrapping_sub(self.0[outer].number) < self.0[outer].size
    }

    /// The closest block that dominates both.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }
}
