use std::mem;

use crate::{Term, recurse};

/// An Erlang map, kept in key order.
#[derive(Clone, Debug, Default)]
pub struct Map(Vec<(Term, Term)>);

impl Map {
    /// The number of keys.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether this is `#{}`.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value of `key`.
    pub fn get(&self, key: &Term) -> Option<&Term> {
        self.position(key).ok().map(|at| &self.0[at].1)
    }

    /// Sets `key`, and returns its old value.
    pub fn insert(&mut self, key: Term, value: Term) -> Option<Term> {
        match self.position(&key) {
            Ok(at) => Some(mem::replace(&mut self.0[at].1, value)),
            Err(at) => {
                self.0.insert(at, (key, value));
                None
            }
        }
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&mut self, key: &Term) -> Option<Term> {
        self.position(key).ok().map(|at| self.0.remove(at).1)
    }

    /// The pairs, in key order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Term, &Term)> + ExactSizeIterator + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    fn position(&self, key: &Term) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| candidate.cmp(key))
    }
}

impl FromIterator<(Term, Term)> for Map {
    /// Of equal keys, the last one stays.
    fn from_iter<I: IntoIterator<Item = (Term, Term)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Map(pairs)
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        recurse(|| drop(mem::take(&mut self.0)));
    }
}
