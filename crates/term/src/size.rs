//! How many bytes of the heap terms take. Internal to ecc: this API may change in any release.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::btree::Tree;
use crate::{Bits, Fun, Term};

/// The bytes of one term within another.
pub const WORD: usize = size_of::<Term>();
/// The bytes of a list cell, and about those of any other allocation besides its contents.
pub const CELL: usize = 3 * WORD;

/// The size of the terms in memory, where what they share counts once. `None` if that is more than `most`.
pub fn shared<'a>(terms: impl IntoIterator<Item = &'a Term>, most: usize) -> Option<usize> {
    Census { seen: Some(FxHashSet::default()), pending: Vec::new(), left: most }.count(terms)
}

/// The size of the terms without any sharing, which is what comparing or printing them costs.
pub fn flat<'a>(terms: impl IntoIterator<Item = &'a Term>, most: usize) -> Option<usize> {
    Census { seen: None, pending: Vec::new(), left: most }.count(terms)
}

struct Census<'a> {
    /// The addresses counted so far that have several owners, if sharing counts.
    seen: Option<FxHashSet<usize>>,
    pending: Vec<&'a Term>,
    left: usize,
}

impl<'a> Census<'a> {
    fn count(mut self, terms: impl IntoIterator<Item = &'a Term>) -> Option<usize> {
        let most = self.left;
        for term in terms {
            self.visit(term)?;
            while let Some(part) = self.pending.pop() {
                self.visit(part)?;
            }
        }
        Some(most - self.left)
    }

    fn is_new<T>(&mut self, value: &Arc<T>) -> bool {
        Arc::strong_count(value) == 1 || self.seen.as_mut().is_none_or(|seen| seen.insert(Arc::as_ptr(value).addr()))
    }

    fn add(&mut self, contents: usize) -> Option<()> {
        self.left.checked_sub(CELL + contents).map(|left| self.left = left)
    }

    fn visit(&mut self, term: &'a Term) -> Option<()> {
        match term {
            Term::Cons(cell) if self.is_new(cell) => {
                self.add(0).map(|()| self.pending.extend([&cell.tail, &cell.head]))
            }
            Term::Tuple(tuple) if self.is_new(tuple) => self.terms(tuple),
            Term::Record(record) if self.is_new(record) => self.terms(&record.values),
            Term::Fun(fun) if self.is_new(fun) => match &**fun {
                Fun::Local(closure) => self.add(0).and_then(|()| self.terms(&closure.captured)),
                Fun::External(_) => self.add(0),
            },
            Term::BigInteger(value) if self.is_new(value) => self.add(value.bits() as usize / 8),
            Term::Map(map) if self.is_new(map) => self.tree(&map.0),
            Term::Bits(bits) => self.bits(bits),
            _ => Some(()),
        }
    }

    fn terms(&mut self, terms: &'a [Term]) -> Option<()> {
        self.add(terms.len() * WORD).map(|()| self.pending.extend(terms))
    }

    fn tree(&mut self, tree: &'a Tree<Term>) -> Option<()> {
        match tree {
            Tree::Leaf(pairs) => {
                self.pending.extend(pairs.iter().flat_map(|(key, value)| [key, value]));
                self.add(pairs.capacity() * 2 * WORD)
            }
            Tree::Branch(_, children) => {
                self.add(children.capacity() * 2 * WORD)?;
                self.pending.extend(children.iter().map(|(bound, _)| bound));
                children.iter().try_for_each(|(_, child)| if self.is_new(child) { self.tree(child) } else { Some(()) })
            }
        }
    }

    fn bits(&mut self, bits: &'a Arc<Bits>) -> Option<()> {
        match &bits.whole {
            _ if !self.is_new(bits) => Some(()),
            Some((whole, _)) if self.seen.is_some() => self.add(0).and_then(|()| self.bits(whole)),
            _ => self.add(bits.len() / 8),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_shared_counts_once_or_each_time() {
        let doubled = |times| (0..times).fold(Term::Nil, |half, _| Term::cons(half.clone(), half));
        assert_eq!(shared([&doubled(100)], usize::MAX), Some(100 * CELL));
        assert_eq!(flat([&doubled(3)], usize::MAX), Some(7 * CELL));
        assert_eq!(flat([&doubled(100)], 1 << 20), None);
    }
}
