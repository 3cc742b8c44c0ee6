//! The order of a function's blocks, and which of them dominate which.

use crate::ir::{Block, Function, Table};

impl Function {
    /// Orders the reachable blocks so that each follows its predecessors and, where it can, directly follows the
    /// block whose first target it is. A block is followed by all that only it leads to. Counts the predecessors.
    pub(crate) fn lay_out(&mut self) {
        self.blocks.values_mut().for_each(|block| block.predecessors = 0);
        self.order.clear();
        let mut stack = Vec::with_capacity(32);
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
}

/// The tree in which each block's parent is the closest block on every path to it.
pub struct Dominators(Table<Block, Node>);

impl Dominators {
    pub fn new(function: &Function) -> Self {
        const UNREACHED: u32 = 0;
        let mut tree = Dominators(function.per_block(Node::default()));
        for (position, &block) in (0..).zip(&function.order) {
            tree.0[block].position = position;
        }
        // The block that last led to each: a long chain of tests that all fail to it is then climbed only once.
        let mut latest = function.per_block(Block::ENTRY);
        for &block in &function.order {
            for &target in function.targets(block) {
                let (mut a, mut b) = (tree.0[target].parent, block);
                while tree.0[target].size != UNREACHED && a != b {
                    if b == latest[target] {
                        b = a;
                    } else if tree.0[a].position > tree.0[b].position {
                        a = tree.0[a].parent;
                    } else {
                        b = tree.0[b].parent;
                    }
                }
                (tree.0[target].parent, tree.0[target].size, latest[target]) = (b, 1, block);
            }
        }
        tree.0[Block::ENTRY].size = 1;
        for &block in function.order[1..].iter().rev() {
            let node = tree.0[block];
            tree.0[node.parent].size += node.size;
        }
        let mut next_number = function.per_block(1);
        for &block in &function.order[1..] {
            let node = tree.0[block];
            tree.0[block].number = next_number[node.parent];
            next_number[block] = next_number[node.parent] + 1;
            next_number[node.parent] += node.size;
        }
        tree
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
