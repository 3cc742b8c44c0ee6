use std::any::Any;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::{fmt, mem};

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::btree::{Item, Tree};
use crate::{Atom, Bits, has_room, recurse};

/// An Erlang value. Cloning is cheap, since compound terms are shared.
///
/// `==` is Erlang's `=:=`, and `<` is the order of map keys; [`Term::compare`] is the order of `<` and `==`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Term {
    /// An integer that fits in 64 bits.
    Integer(i64),
    /// An integer that does not fit in 64 bits. Build it with `Term::from`, which keeps to that.
    BigInteger(Arc<BigInt>),
    /// A finite float.
    Float(f64),
    /// An atom.
    Atom(Atom),
    /// A fun.
    Fun(Arc<Fun>),
    /// A tuple.
    Tuple(Arc<Tuple>),
    /// A map.
    Map(Arc<Map>),
    /// The empty list.
    #[default]
    Nil,
    /// A list cell.
    Cons(Arc<Cons>),
    /// A binary or bitstring.
    Bits(Arc<Bits>),
    /// A native record.
    Record(Arc<Record>),
    /// A reference made in the interpreter.
    Reference(u64),
    /// The identifier of the interpreter's process.
    Pid(u32),
}

const _: () = assert!(size_of::<Term>() == 16);

/// A function within a module, `name/arity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionName {
    /// The function's name.
    pub name: Atom,
    /// Its number of arguments.
    pub arity: u32,
}

/// A function of a named module, `module:function/arity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mfa {
    /// The module that exports it.
    pub module: Atom,
    /// The function's name.
    pub function: Atom,
    /// Its number of arguments.
    pub arity: u32,
}

/// A function as a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Fun {
    /// `fun M:F/A`.
    External(Mfa),
    /// A fun made in the interpreter.
    Local(Closure),
}

/// A fun with the values that it has captured. The fields are the interpreter's, and may change in any release.
#[derive(Clone)]
pub struct Closure {
    /// The function behind it, with the arity that callers see.
    pub function: Mfa,
    /// Tells versions of a module apart.
    #[doc(hidden)]
    pub version: u32,
    #[doc(hidden)]
    pub index: u32,
    #[doc(hidden)]
    pub captured: Tuple,
    #[doc(hidden)]
    pub code: Arc<dyn Any + Send + Sync + RefUnwindSafe>,
}

/// A value of a native record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// The module that defines it.
    pub module: Atom,
    /// Its name.
    pub name: Atom,
    /// Whether other modules may use its fields.
    pub exported: bool,
    /// The names of its fields, in the order of the definition.
    pub fields: Arc<[Atom]>,
    /// The value of each field.
    pub values: Tuple,
}

/// The elements of a tuple.
#[derive(Clone, Debug)]
pub struct Tuple(Box<[Term]>);

/// An Erlang map, kept in key order. Changing a copy costs a logarithm of its size.
#[derive(Clone, Debug, Default)]
pub struct Map(pub(crate) Tree<Term>);

/// A list cell, `[head | tail]`.
#[derive(Debug)]
pub struct Cons {
    /// The first element.
    pub head: Term,
    /// The rest, which in a proper list is a list.
    pub tail: Term,
}

impl FunctionName {
    /// `name/arity`.
    pub fn new(name: Atom, arity: u32) -> Self {
        Self { name, arity }
    }
}

impl Fun {
    /// The function that it calls, with the number of arguments that it takes.
    pub fn function(&self) -> Mfa {
        match self {
            Fun::External(function) | Fun::Local(Closure { function, .. }) => *function,
        }
    }
}

impl Closure {
    fn identity(&self) -> (Atom, u32, u32, &[Term]) {
        (self.function.module, self.index, self.version, &self.captured)
    }
}

impl Ord for Closure {
    fn cmp(&self, other: &Self) -> Ordering {
        recurse(|| self.identity().cmp(&other.identity()))
    }
}

impl PartialOrd for Closure {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        recurse(|| self.identity().hash(state));
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#Fun<{}.{}.{}>", self.function.module, self.index, self.version)
    }
}

impl Record {
    /// A record with a value for each field.
    pub fn new(module: Atom, name: Atom, exported: bool, fields: Arc<[Atom]>, values: Tuple) -> Self {
        Record { module, name, exported, fields, values }
    }

    /// Where a field's value is.
    pub fn position(&self, field: Atom) -> Option<usize> {
        self.fields.iter().position(|&name| name == field)
    }
}

impl Term {
    /// A tuple of these elements.
    pub fn tuple(elements: impl IntoIterator<Item = Term>) -> Term {
        Term::Tuple(Arc::new(elements.into_iter().collect()))
    }

    /// `[head | tail]`.
    #[inline]
    pub fn cons(head: Term, tail: Term) -> Term {
        Term::Cons(Arc::new(Cons { head, tail }))
    }

    /// A proper list of these elements.
    pub fn list(elements: impl IntoIterator<Item = Term>) -> Term {
        Term::list_with_tail(elements.into_iter().collect::<Vec<_>>().into_iter(), Term::Nil)
    }

    /// `[elements... | tail]`.
    pub fn list_with_tail(elements: impl DoubleEndedIterator<Item = Term>, tail: Term) -> Term {
        elements.rfold(tail, |tail, head| Term::cons(head, tail))
    }

    /// The list of the characters of `text`.
    pub fn string(text: &str) -> Term {
        Term::list_with_tail(text.chars().map(Term::from), Term::Nil)
    }

    /// A binary of these bytes.
    pub fn binary(bytes: impl Into<Vec<u8>>) -> Term {
        Bits::from(bytes.into()).into()
    }

    /// A map of these pairs. Of equal keys, the last one stays.
    pub fn map(pairs: impl IntoIterator<Item = (Term, Term)>) -> Term {
        Map::from_iter(pairs).into()
    }

    /// The atom, if this is one.
    pub fn as_atom(&self) -> Option<Atom> {
        if let Term::Atom(atom) = self { Some(*atom) } else { None }
    }

    /// The integer, if this is one that fits in 64 bits.
    pub fn as_i64(&self) -> Option<i64> {
        if let Term::Integer(value) = self { Some(*value) } else { None }
    }

    /// The elements, if this is a tuple.
    pub fn as_tuple(&self) -> Option<&[Term]> {
        if let Term::Tuple(tuple) = self { Some(tuple) } else { None }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Term::Map(map) = self { Some(map) } else { None }
    }

    /// The bytes, if this is a binary.
    pub fn as_binary(&self) -> Option<&[u8]> {
        if let Term::Bits(bits) = self { bits.as_bytes() } else { None }
    }

    /// Walks the cells of a list. A term that is no list has none.
    pub fn elements(&self) -> Elements<'_> {
        Elements(self)
    }

    /// The elements, if this is a proper list.
    pub fn to_vec(&self) -> Option<Vec<&Term>> {
        let mut elements = self.elements();
        let items = elements.by_ref().collect();
        matches!(elements.rest(), Term::Nil).then_some(items)
    }

    /// The text, if this is a proper list of characters.
    pub fn to_text(&self) -> Option<String> {
        let mut elements = self.elements();
        let text = elements.by_ref().map(|term| char::from_u32(term.as_i64()?.try_into().ok()?)).collect();
        if matches!(elements.rest(), Term::Nil) { text } else { None }
    }

    #[inline]
    fn has_subterms(&self) -> bool {
        matches!(self, Term::Tuple(_) | Term::Map(_) | Term::Cons(_))
    }
}

/// An iterator over the elements of a list.
#[derive(Clone, Debug)]
pub struct Elements<'a>(&'a Term);

impl<'a> Elements<'a> {
    /// What has not been walked yet: after the last element, the list's tail.
    pub fn rest(&self) -> &'a Term {
        self.0
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = &'a Term;

    fn next(&mut self) -> Option<&'a Term> {
        let Term::Cons(cell) = self.0 else { return None };
        self.0 = &cell.tail;
        Some(&cell.head)
    }
}

impl Deref for Tuple {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        &self.0
    }
}

impl DerefMut for Tuple {
    fn deref_mut(&mut self) -> &mut [Term] {
        &mut self.0
    }
}

impl FromIterator<Term> for Tuple {
    fn from_iter<I: IntoIterator<Item = Term>>(elements: I) -> Self {
        Tuple(elements.into_iter().collect())
    }
}

impl Drop for Tuple {
    fn drop(&mut self) {
        if !has_room() {
            recurse(|| drop(mem::take(&mut self.0)));
        }
    }
}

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
        self.0.get(key)
    }

    /// Sets `key`, and returns its old value.
    pub fn insert(&mut self, key: Term, value: Term) -> Option<Term> {
        self.0.insert(key, value)
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&mut self, key: &Term) -> Option<Term> {
        self.0.remove(key)
    }

    /// The pairs, in key order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Term, &Term)> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.nth(index).expect("an index below the length"))
    }

    /// The pair at this place in key order, from 0.
    pub fn nth(&self, index: usize) -> Option<(&Term, &Term)> {
        self.0.nth(index)
    }
}

impl Item for Term {
    /// Ordering atoms reads their text, and finding one again does not.
    fn shortcut(&self, pairs: &[(Term, Term)]) -> Option<usize> {
        self.as_atom().and_then(|atom| pairs.iter().position(|pair| pair.0.as_atom() == Some(atom)))
    }
}

impl FromIterator<(Term, Term)> for Map {
    /// Of equal keys, the last one stays.
    fn from_iter<I: IntoIterator<Item = (Term, Term)>>(pairs: I) -> Self {
        Map(pairs.into_iter().collect())
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        recurse(|| drop(mem::take(&mut self.0)));
    }
}

impl Drop for Cons {
    #[inline]
    fn drop(&mut self) {
        if self.head.has_subterms() || matches!(self.tail, Term::Cons(_)) {
            self.drop_parts();
        }
    }
}

impl Cons {
    /// Without recursing along the tail.
    fn drop_parts(&mut self) {
        if self.head.has_subterms() {
            recurse(|| drop(mem::take(&mut self.head)));
        }
        while let Term::Cons(next) = mem::take(&mut self.tail) {
            let Some(mut next) = Arc::into_inner(next) else { break };
            self.tail = mem::take(&mut next.tail);
        }
    }
}

macro_rules! term_from {
    ($($source:ty => |$value:ident| $term:expr;)*) => {
        $(impl From<$source> for Term {
            fn from($value: $source) -> Term {
                $term
            }
        })*
    };
}

term_from! {
    Atom => |atom| Term::Atom(atom);
    bool => |value| Term::Atom(value.into());
    i64 => |value| Term::Integer(value);
    i32 => |value| Term::Integer(value.into());
    u32 => |value| Term::Integer(value.into());
    u8 => |value| Term::Integer(value.into());
    usize => |value| Term::from(value as u64);
    u64 => |value| i64::try_from(value).map_or_else(|_| BigInt::from(value).into(), Term::Integer);
    char => |value| Term::from(u32::from(value));
    f64 => |value| Term::Float(value);
    BigInt => |value| value.to_i64().map_or_else(|| Term::BigInteger(Arc::new(value)), Term::Integer);
    Bits => |bits| Term::Bits(Arc::new(bits));
    Map => |map| Term::Map(Arc::new(map));
    Record => |record| Term::Record(Arc::new(record));
    Mfa => |mfa| Term::Fun(Arc::new(Fun::External(mfa)));
    FunctionName => |function| Term::tuple([function.name.into(), function.arity.into()]);
}
