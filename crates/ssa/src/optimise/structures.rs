//! What is known of the elements of tuples and lists.
//!
//! A [`Type`] stays small and `Copy` by naming its structure in this table, where equal structures are stored once. The
//! operations of `Type` itself are sound without the table, and drop what differs; those here look inside.

use std::num::NonZero;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use term::{Atom, Term};

use crate::types::{Choice, Kinds, Range, Type};

/// Larger tuples have no structure.
pub(super) const MAX_ELEMENTS: usize = 12;
/// How many levels deep a structure goes.
pub(super) const MAX_DEPTH: u8 = 2;
/// Tuples of more sizes and tags than this have no structure.
const MAX_ALTERNATIVES: usize = Choice::MAX_ALTERNATIVES;
/// A longer constant list has no structure.
const MAX_CELLS: usize = 64;

/// The elements of the tuples of one size and tag.
pub(super) type Elements = SmallVec<[Type; 4]>;
type Alternatives = SmallVec<[usize; MAX_ALTERNATIVES]>;

#[derive(Default)]
pub(super) struct Structures {
    /// Each with its depth. The element of a list stands alone.
    elements: IndexSet<(Elements, u8), FxBuildHasher>,
    /// Indices into `elements`.
    choices: IndexSet<Alternatives, FxBuildHasher>,
}

fn id(index: usize) -> NonZero<u32> {
    NonZero::<u32>::MIN.saturating_add(index as u32)
}

fn index(id: NonZero<u32>) -> usize {
    id.get() as usize - 1
}

fn size_and_tag(elements: &[Type]) -> (u32, Option<Atom>) {
    (elements.len() as u32, elements.first().and_then(Type::as_atom))
}

impl Structures {
    fn intern(&mut self, mut elements: Elements) -> usize {
        let mut depth = 0;
        for element in &mut elements {
            match self.depth(element) {
                MAX_DEPTH.. => *element = element.flat(),
                inner => depth = depth.max(inner),
            }
        }
        self.elements.insert_full((elements, depth + 1)).0
    }

    fn depth(&self, ty: &Type) -> u8 {
        if !ty.has_structure() {
            return 0;
        }
        let parts = self.alternatives(ty).map(|(_, part)| part).chain(ty.cells.map(index));
        parts.map(|part| self.elements[part].1).max().unwrap_or(0)
    }

    /// The tuples that a value may still be, each with its bit in the mask.
    fn alternatives(&self, ty: &Type) -> impl Iterator<Item = (u32, usize)> + use<'_> {
        let (all, mask) = ty.tuples.map_or((&[][..], 0), |choice| (&self.choices[choice.entry()], choice.mask()));
        all.iter().zip(0..).map(|(&part, bit)| (1 << bit, part)).filter(move |(bit, _)| mask & bit != 0)
    }

    fn parts(&self, part: usize) -> &[Type] {
        &self.elements[part].0
    }

    fn choice(&mut self, alternatives: Alternatives) -> Option<Choice> {
        let mask = (1 << alternatives.len()) - 1;
        Choice::new(self.choices.insert_full(alternatives).0, mask)
    }

    pub fn tuple(&mut self, elements: Elements) -> Type {
        let (size, tag) = size_and_tag(&elements);
        let only = Alternatives::from_elem(self.intern(elements), 1);
        Type { tuples: self.choice(only), ..Type::tuple(size, tag) }
    }

    /// The proper lists of these elements that are not empty.
    pub fn list(&mut self, element: Type) -> Type {
        Type { cells: Some(id(self.intern(Elements::from_elem(element, 1)))), ..Type::of(Kinds::CONS) }
    }

    pub fn of_term(&mut self, term: &Term, depth: u8) -> Type {
        match term {
            Term::Tuple(tuple) if depth > 0 && tuple.len() <= MAX_ELEMENTS => {
                let elements: Elements = tuple.iter().map(|element| self.of_term(element, depth - 1)).collect();
                self.tuple(elements)
            }
            Term::Cons(_) if depth > 0 => {
                let (mut element, mut rest) = (Type::NONE, term);
                for _ in 0..MAX_CELLS {
                    let Term::Cons(cell) = rest else { break };
                    let head = self.of_term(&cell.head, depth - 1);
                    (element, rest) = (self.join(&element, &head), &cell.tail);
                }
                if *rest == Term::Nil { self.list(element) } else { Type::of_term(term) }
            }
            _ => Type::of_term(term),
        }
    }

    /// The element at `position` of the tuples of a type.
    pub fn element(&mut self, ty: &Type, position: usize) -> Type {
        let Some(choice) = ty.tuples else { return Type::ANY };
        let mut column = None;
        for bit in (0..MAX_ALTERNATIVES).filter(|bit| choice.mask() & 1 << bit != 0) {
            if let Some(&element) = self.parts(self.choices[choice.entry()][bit]).get(position) {
                column = Some(column.map_or(element, |others| self.join(&others, &element)));
            }
        }
        column.unwrap_or(Type::ANY)
    }

    /// The only member of a type, if there is just one.
    pub fn only_member(&self, ty: &Type) -> Option<Term> {
        let mut alternatives = self.alternatives(ty);
        match (ty.kinds, alternatives.next(), alternatives.next()) {
            (Kinds::TUPLE, Some((_, part)), None) => self
                .parts(part)
                .iter()
                .map(|element| self.only_member(element))
                .collect::<Option<Vec<_>>>()
                .map(Term::tuple),
            _ => ty.as_term(),
        }
    }

    /// The elements of a type's lists, if all its members are proper lists.
    pub fn list_element(&self, ty: &Type) -> Option<Type> {
        if ty.is(Kinds::NIL) { Some(Type::NONE) } else { self.head(ty).filter(|_| ty.is(Kinds::LIST)) }
    }

    /// The head of a type's cells, if they are proper lists.
    pub fn head(&self, ty: &Type) -> Option<Type> {
        ty.cells.map(|cells| self.parts(index(cells))[0])
    }

    /// The members that both have.
    #[inline]
    pub fn meet(&self, a: &Type, b: &Type) -> Type {
        let met = a.meet(b);
        self.keep(met, |size, first| {
            met.tuple_size().is_none_or(|wanted| wanted == size)
                && met.tag.is_none_or(|tag| first.is_some_and(|first| !first.meet(&Type::atom(tag)).is_none()))
        })
    }

    /// Like [`Type::subtract`].
    #[inline]
    pub fn subtract(&self, a: &Type, b: &Type) -> Type {
        self.keep(a.subtract(b), |size, first| {
            let is_covered = b.tuple_size().is_none_or(|covered| covered == size)
                && b.tag.is_none_or(|tag| first.and_then(Type::as_atom) == Some(tag));
            !(b.may_be(Kinds::TUPLE) && b.tuples.is_none() && is_covered)
        })
    }

    /// Keeps the tuples whose size and first element are `wanted`, and notes what these have in common.
    #[inline]
    fn keep(&self, ty: Type, wanted: impl Fn(u32, Option<&Type>) -> bool) -> Type {
        let Some(choice) = ty.tuples else { return ty };
        let (mut mask, mut common) = (0, Type::NONE);
        for (bit, part) in self.alternatives(&ty) {
            let (size, tag) = size_and_tag(self.parts(part));
            if wanted(size, self.parts(part).first()) {
                (mask, common) = (mask | bit, common.join(&Type::tuple(size, tag)));
            }
        }
        if mask == 0 {
            return ty.without(Kinds::TUPLE);
        }
        let (extent, tag) = (ty.extent.or(common.extent), ty.tag.or(common.tag));
        Type { tuples: Choice::new(choice.entry(), mask), extent, tag, ..ty }
    }

    /// A type that holds the members of both.
    #[inline]
    pub fn join(&mut self, a: &Type, b: &Type) -> Type {
        if a.has_structure() && b.has_structure() { self.widen(a, b, &|_, wider| wider) } else { a.join(b) }
    }

    /// Like [`Self::join`], where `range` chooses for each old range of integers one that holds the joined one.
    pub fn widen(&mut self, old: &Type, other: &Type, range: &dyn Fn(Range, Range) -> Range) -> Type {
        let mut wider = old.join(other);
        if old.may_be(Kinds::INTEGER) {
            wider.range = range(old.range, wider.range);
        }
        if let (None, Some(a), Some(b)) = (wider.cells, self.head(old), self.head(other)) {
            let element = self.widen(&a, &b, range);
            wider.cells = self.list(element).cells;
        }
        if wider.tuples.is_none() && old.tuples.is_some() && other.tuples.is_some() {
            wider.tuples = self.widen_tuples(old, other, range);
        }
        wider
    }

    fn widen_tuples(&mut self, old: &Type, other: &Type, range: &dyn Fn(Range, Range) -> Range) -> Option<Choice> {
        let [before, added]: [Alternatives; 2] =
            [old, other].map(|ty| self.alternatives(ty).map(|(_, part)| part).collect());
        let mut after = before.clone();
        for part in added {
            let key = size_and_tag(self.parts(part));
            match after.iter().position(|&known| size_and_tag(self.parts(known)) == key) {
                Some(position) if after[position] != part => {
                    let mut elements = Elements::from_slice(self.parts(after[position]));
                    for (index, element) in elements.iter_mut().enumerate() {
                        let added = self.parts(part)[index];
                        if *element != added {
                            *element = self.widen(element, &added, range);
                        }
                    }
                    after[position] = self.intern(elements);
                }
                Some(_) => {}
                None if after.len() == MAX_ALTERNATIVES => return None,
                None => after.push(part),
            }
        }
        if after == before { old.tuples } else { self.choice(after) }
    }
}
