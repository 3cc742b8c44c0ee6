//! B-trees whose nodes are shared between versions, so that changing a copy costs a logarithm.

use std::mem;
use std::sync::Arc;

/// The most entries in a node.
const WIDTH: usize = 32;

/// A key or a value.
pub(crate) trait Item: Ord + Clone + Default {
    /// Where this key is among a few pairs, if that is quicker to find than by comparing.
    fn shortcut(&self, _pairs: &[(Self, Self)]) -> Option<usize> {
        None
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Tree<T> {
    Leaf(Vec<(T, T)>),
    /// The number of keys, and subtrees that are not empty. Each but the first comes with a bound below its keys.
    Branch(usize, Vec<(T, Arc<Tree<T>>)>),
}

impl<T: Item> Tree<T> {
    /// The number of keys.
    pub fn len(&self) -> usize {
        match self {
            Tree::Leaf(pairs) => pairs.len(),
            Tree::Branch(len, _) => *len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`.
    pub fn get(&self, key: &T) -> Option<&T> {
        match self {
            Tree::Leaf(pairs) => position(pairs, key).ok().map(|at| &pairs[at].1),
            Tree::Branch(_, children) => children[child_for(children, key)].1.get(key),
        }
    }

    /// Sets `key`, and returns its old value.
    pub fn insert(&mut self, key: T, value: T) -> Option<T> {
        let old = self.insert_below(key, value);
        if let Some(upper) = self.split() {
            *self = Tree::branch(vec![(T::default(), Arc::new(mem::take(self))), upper]);
        }
        old
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&mut self, key: &T) -> Option<T> {
        match self {
            Tree::Leaf(pairs) => position(pairs, key).ok().map(|at| pairs.remove(at).1),
            Tree::Branch(len, children) => {
                let at = child_for(children, key);
                let value = Arc::make_mut(&mut children[at].1).remove(key)?;
                *len -= 1;
                if children[at].1.is_empty() {
                    children.remove(at);
                }
                if children.len() == 1 {
                    *self = Arc::unwrap_or_clone(children.remove(0).1);
                }
                Some(value)
            }
        }
    }

    /// The pair at this place in key order, from 0.
    pub fn nth(&self, mut index: usize) -> Option<(&T, &T)> {
        match self {
            Tree::Leaf(pairs) => pairs.get(index).map(|(key, value)| (key, value)),
            Tree::Branch(_, children) => {
                let holds = |child: &&(T, Arc<Tree<T>>)| index.checked_sub(child.1.len()).map(|i| index = i).is_none();
                children.iter().find(holds)?.1.nth(index)
            }
        }
    }

    fn branch(children: Vec<(T, Arc<Tree<T>>)>) -> Tree<T> {
        Tree::Branch(children.iter().map(|(_, child)| child.len()).sum(), children)
    }

    /// This node as an entry of its parent.
    fn bounded(self) -> (T, Arc<Tree<T>>) {
        let bound = match &self {
            Tree::Leaf(pairs) => pairs[0].0.clone(),
            Tree::Branch(_, children) => children[0].0.clone(),
        };
        (bound, Arc::new(self))
    }

    /// Inserts, and may leave this node one entry too wide.
    fn insert_below(&mut self, key: T, value: T) -> Option<T> {
        match self {
            Tree::Leaf(pairs) => match position(pairs, &key) {
                Ok(at) => Some(mem::replace(&mut pairs[at].1, value)),
                Err(at) => {
                    pairs.insert(at, (key, value));
                    None
                }
            },
            Tree::Branch(len, children) => {
                let at = child_for(children, &key);
                let child = Arc::make_mut(&mut children[at].1);
                let old = child.insert_below(key, value);
                *len += usize::from(old.is_none());
                if let Some(upper) = child.split() {
                    children.insert(at + 1, upper);
                }
                old
            }
        }
    }

    /// Takes the upper half of a node that is too wide.
    fn split(&mut self) -> Option<(T, Arc<Tree<T>>)> {
        match self {
            Tree::Leaf(pairs) if pairs.len() > WIDTH => Some(Tree::Leaf(pairs.split_off(WIDTH / 2)).bounded()),
            Tree::Branch(len, children) if children.len() > WIDTH => {
                let upper = Tree::branch(children.split_off(WIDTH / 2));
                *len -= upper.len();
                Some(upper.bounded())
            }
            _ => None,
        }
    }
}

fn position<T: Item>(pairs: &[(T, T)], key: &T) -> Result<usize, usize> {
    key.shortcut(pairs).map_or_else(|| pairs.binary_search_by(|(candidate, _)| candidate.cmp(key)), Ok)
}

fn child_for<T: Item>(children: &[(T, Arc<Tree<T>>)], key: &T) -> usize {
    children[1..].partition_point(|(bound, _)| bound <= key)
}

/// One level of a tree: nodes of equal width that hold these entries.
fn level<T: Item, E>(entries: Vec<E>, node: impl Fn(Vec<E>) -> Tree<T>) -> Vec<(T, Arc<Tree<T>>)> {
    let (count, mut entries) = (entries.len().div_ceil(WIDTH), entries.into_iter());
    let next = |left: usize| {
        let width = entries.len() / left;
        node(entries.by_ref().take(width).collect()).bounded()
    };
    (1..=count).rev().map(next).collect()
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Tree::Leaf(Vec::new())
    }
}

impl<T: Item> FromIterator<(T, T)> for Tree<T> {
    /// Of equal keys, the last one stays.
    fn from_iter<I: IntoIterator<Item = (T, T)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        if pairs.len() <= WIDTH {
            return Tree::Leaf(pairs);
        }
        let mut nodes = level(pairs, Tree::Leaf);
        while nodes.len() > WIDTH {
            nodes = level(nodes, Tree::branch);
        }
        Tree::branch(nodes)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    impl Item for i64 {}

    #[test]
    fn every_version_agrees_with_a_plain_tree() {
        let mut model: BTreeMap<i64, i64> = (0..1500).map(|n| (n * 3, 0)).collect();
        let mut map: Tree<i64> = model.clone().into_iter().collect();
        let mut versions = Vec::new();
        for step in 0..60_000_i64 {
            let key = step * 7919 % 5003 - 200;
            // Rounds that mostly add alternate with rounds that empty the map.
            if step / 6000 % 2 == 1 || step % 5 == 0 {
                assert_eq!(map.remove(&key), model.remove(&key));
            } else {
                assert_eq!(map.insert(key, step), model.insert(key, step));
            }
            versions.extend((step % 1700 == 0).then(|| (map.clone(), model.clone())));
        }
        for (map, model) in versions {
            assert!(
                (0..).map_while(|index| map.nth(index)).eq(&model)
                    && model.iter().all(|(key, value)| map.get(key) == Some(value))
            );
        }
    }
}
