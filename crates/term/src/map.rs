//! Maps, as B-trees whose nodes are shared between versions, so that changing a copy costs a logarithm.

use std::mem;
use std::sync::Arc;

use crate::{Term, recurse};

/// The most entries in a node.
const WIDTH: usize = 32;

/// An Erlang map, kept in key order.
#[derive(Clone, Debug)]
pub struct Map(pub(crate) Node);

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Leaf(Vec<(Term, Term)>),
    /// The number of keys, and subtrees that are not empty. Each but the first comes with a bound below its keys.
    Branch(usize, Vec<(Term, Arc<Map>)>),
}

impl Map {
    /// The number of keys.
    pub fn len(&self) -> usize {
        match &self.0 {
            Node::Leaf(pairs) => pairs.len(),
            Node::Branch(len, _) => *len,
        }
    }

    /// Whether this is `#{}`.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`.
    pub fn get(&self, key: &Term) -> Option<&Term> {
        match &self.0 {
            Node::Leaf(pairs) => position(pairs, key).ok().map(|at| &pairs[at].1),
            Node::Branch(_, children) => children[child_for(children, key)].1.get(key),
        }
    }

    /// Sets `key`, and returns its old value.
    pub fn insert(&mut self, key: Term, value: Term) -> Option<Term> {
        let old = self.insert_below(key, value);
        if let Some(upper) = self.split() {
            *self = Map::branch(vec![(Term::Nil, Arc::new(mem::take(self))), upper]);
        }
        old
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&mut self, key: &Term) -> Option<Term> {
        match &mut self.0 {
            Node::Leaf(pairs) => position(pairs, key).ok().map(|at| pairs.remove(at).1),
            Node::Branch(len, children) => {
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

    /// The pairs, in key order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Term, &Term)> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.nth(index).expect("an index below the length"))
    }

    /// The pair at this place in key order, from 0.
    pub fn nth(&self, mut index: usize) -> Option<(&Term, &Term)> {
        match &self.0 {
            Node::Leaf(pairs) => pairs.get(index).map(|(key, value)| (key, value)),
            Node::Branch(_, children) => {
                let holds = |child: &&(Term, Arc<Map>)| index.checked_sub(child.1.len()).map(|i| index = i).is_none();
                children.iter().find(holds)?.1.nth(index)
            }
        }
    }

    fn branch(children: Vec<(Term, Arc<Map>)>) -> Map {
        Map(Node::Branch(children.iter().map(|(_, child)| child.len()).sum(), children))
    }

    /// This node as an entry of its parent.
    fn bounded(self) -> (Term, Arc<Map>) {
        let bound = match &self.0 {
            Node::Leaf(pairs) => pairs[0].0.clone(),
            Node::Branch(_, children) => children[0].0.clone(),
        };
        (bound, Arc::new(self))
    }

    /// Inserts, and may leave this node one entry too wide.
    fn insert_below(&mut self, key: Term, value: Term) -> Option<Term> {
        match &mut self.0 {
            Node::Leaf(pairs) => match position(pairs, &key) {
                Ok(at) => Some(mem::replace(&mut pairs[at].1, value)),
                Err(at) => {
                    pairs.insert(at, (key, value));
                    None
                }
            },
            Node::Branch(len, children) => {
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
    fn split(&mut self) -> Option<(Term, Arc<Map>)> {
        match &mut self.0 {
            Node::Leaf(pairs) if pairs.len() > WIDTH => Some(Map(Node::Leaf(pairs.split_off(WIDTH / 2))).bounded()),
            Node::Branch(len, children) if children.len() > WIDTH => {
                let upper = Map::branch(children.split_off(WIDTH / 2));
                *len -= upper.len();
                Some(upper.bounded())
            }
            _ => None,
        }
    }
}

fn position(pairs: &[(Term, Term)], key: &Term) -> Result<usize, usize> {
    // Ordering atoms reads their text, and finding one again does not.
    let same_atom = key.as_atom().and_then(|atom| pairs.iter().position(|pair| pair.0.as_atom() == Some(atom)));
    same_atom.map_or_else(|| pairs.binary_search_by(|(candidate, _)| candidate.cmp(key)), Ok)
}

fn child_for(children: &[(Term, Arc<Map>)], key: &Term) -> usize {
    children[1..].partition_point(|(bound, _)| bound <= key)
}

/// One level of a tree: nodes of equal width that hold these entries.
fn level<T>(entries: Vec<T>, node: impl Fn(Vec<T>) -> Map) -> Vec<(Term, Arc<Map>)> {
    let (count, mut entries) = (entries.len().div_ceil(WIDTH), entries.into_iter());
    let next = |left: usize| {
        let width = entries.len() / left;
        node(entries.by_ref().take(width).collect()).bounded()
    };
    (1..=count).rev().map(next).collect()
}

impl Default for Map {
    fn default() -> Self {
        Map(Node::Leaf(Vec::new()))
    }
}

impl FromIterator<(Term, Term)> for Map {
    /// Of equal keys, the last one stays.
    fn from_iter<I: IntoIterator<Item = (Term, Term)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        if pairs.len() <= WIDTH {
            return Map(Node::Leaf(pairs));
        }
        let mut nodes = level(pairs, |pairs| Map(Node::Leaf(pairs)));
        while nodes.len() > WIDTH {
            nodes = level(nodes, Map::branch);
        }
        Map::branch(nodes)
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        recurse(|| drop(mem::replace(&mut self.0, Node::Leaf(Vec::new()))));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn every_version_agrees_with_a_plain_tree() {
        let mut model: BTreeMap<Term, Term> = (0..1500).map(|n| (Term::from(n * 3), Term::Nil)).collect();
        let mut map: Map = model.clone().into_iter().collect();
        let mut versions = Vec::new();
        for step in 0..60_000_i64 {
            let key = Term::from(step * 7919 % 5003 - 200);
            // Rounds that mostly add alternate with rounds that empty the map.
            if step / 6000 % 2 == 1 || step % 5 == 0 {
                assert_eq!(map.remove(&key), model.remove(&key));
            } else {
                assert_eq!(map.insert(key.clone(), step.into()), model.insert(key, step.into()));
            }
            versions.extend((step % 1700 == 0).then(|| (map.clone(), model.clone())));
        }
        for (map, model) in versions {
            assert!(map.iter().eq(model.iter()) && model.iter().all(|(key, value)| map.get(key) == Some(value)));
        }
    }
}
