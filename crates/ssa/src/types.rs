//! What can be known about a value: a set of kinds, with a little detail for some of them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZero;

use lower::ops::{Test, TypeTest};
use lower::tree::FunctionId;
use term::{Atom, Fun, Term};

/// A set of kinds of term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const INTEGER: Kinds = Kinds(1);
    pub const FLOAT: Kinds = Kinds(1 << 1);
    pub const TRUE: Kinds = Kinds(1 << 2);
    pub const FALSE: Kinds = Kinds(1 << 3);
    /// The atoms that are not booleans.
    pub const SYMBOL: Kinds = Kinds(1 << 4);
    pub const REFERENCE: Kinds = Kinds(1 << 5);
    pub const FUN: Kinds = Kinds(1 << 6);
    pub const PORT: Kinds = Kinds(1 << 7);
    pub const PID: Kinds = Kinds(1 << 8);
    pub const TUPLE: Kinds = Kinds(1 << 9);
    pub const RECORD: Kinds = Kinds(1 << 10);
    pub const MAP: Kinds = Kinds(1 << 11);
    pub const NIL: Kinds = Kinds(1 << 12);
    pub const CONS: Kinds = Kinds(1 << 13);
    pub const BITS: Kinds = Kinds(1 << 14);
    pub const ANY: Kinds = Kinds((1 << 15) - 1);
    pub const NUMBER: Kinds = Kinds::INTEGER.or(Kinds::FLOAT);
    pub const BOOLEAN: Kinds = Kinds::TRUE.or(Kinds::FALSE);
    pub const ATOM: Kinds = Kinds::BOOLEAN.or(Kinds::SYMBOL);
    pub const LIST: Kinds = Kinds::NIL.or(Kinds::CONS);

    pub const fn or(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub const fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    const fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }

    const fn overlaps(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }
}

/// The integers between two bounds. `i64::MIN` and `i64::MAX` stand for no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub const ALL: Range = Range { min: i64::MIN, max: i64::MAX };
    /// The integers that a 64-bit VM keeps in one word.
    pub const SMALL: Range = Range { min: -(1 << 59), max: (1 << 59) - 1 };
    /// Bounds stay this far from overflow, and are given up or weakened beyond it.
    const LIMIT: i128 = 1 << 62;

    /// The range with these bounds, either of which may be far outside 64 bits.
    pub fn new(min: i128, max: i128) -> Range {
        Range {
            min: if min < -Range::LIMIT { i64::MIN } else { min.min(Range::LIMIT) as i64 },
            max: if max > Range::LIMIT { i64::MAX } else { max.max(-Range::LIMIT) as i64 },
        }
    }

    pub fn is_bounded(self) -> bool {
        self.min != i64::MIN && self.max != i64::MAX
    }

    pub fn within(self, other: Range) -> bool {
        other.min <= self.min && self.max <= other.max
    }
}

/// Tuples whose elements the optimiser has in a table: an entry of that, and which of its alternatives are left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Choice(NonZero<u32>);

impl Choice {
    pub const MAX_ALTERNATIVES: usize = 6;

    /// `None` if the table has grown too large.
    pub fn new(entry: usize, mask: u32) -> Option<Choice> {
        NonZero::new(u32::try_from((entry + 1) << Self::MAX_ALTERNATIVES).ok()? | mask).map(Choice)
    }

    pub fn entry(self) -> usize {
        (self.0.get() as usize >> Self::MAX_ALTERNATIVES) - 1
    }

    pub fn mask(self) -> u32 {
        self.0.get() & ((1 << Self::MAX_ALTERNATIVES) - 1)
    }

    fn or(self, other: Choice) -> Option<Choice> {
        (self.entry() == other.entry()).then_some(Choice(self.0 | other.0))
    }
}

/// A set of terms. Each detail describes only the members of its kind, and has its widest value if there are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kinds: Kinds,
    /// What the size of a bitstring is a multiple of.
    pub unit: u16,
    pub fun_arity: Option<u8>,
    /// The function of this module that a fun is, if it has captured nothing.
    pub known_fun: Option<FunctionId>,
    /// One more than the size of a tuple.
    pub(crate) extent: Option<NonZero<u32>>,
    /// The first element of a tuple.
    pub tag: Option<Atom>,
    pub(crate) tuples: Option<Choice>,
    /// If the cells are proper lists: their elements, in the optimiser's table.
    pub(crate) cells: Option<NonZero<u32>>,
    /// The only atom that is no boolean.
    pub symbol: Option<Atom>,
    pub range: Range,
}

const _: () = assert!(size_of::<Type>() == 48);

/// The derived one takes two steps for each option.
impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Type { kinds, unit, fun_arity, known_fun, extent, tag, tuples, cells, symbol, range } = *self;
        let number = |number: Option<NonZero<u32>>| number.map_or(0, |number| u64::from(number.get()));
        let atom = |atom: Option<Atom>| atom.map_or(0, |atom| atom.index() as u64 + 1);
        let fun = known_fun.map_or(fun_arity.map_or(0, u64::from), |id| id.index() as u64);
        let pairs = [
            (u64::from(kinds.0) << 16 | u64::from(unit), fun),
            (number(extent), atom(tag)),
            (number(tuples.map(|choice| choice.0)) ^ number(cells).rotate_left(16), atom(symbol)),
        ];
        pairs.into_iter().for_each(|(high, low)| state.write_u64(high << 32 ^ low));
        range.hash(state);
    }
}

pub(crate) fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Type {
    pub const NONE: Type = Type::of(Kinds::NONE);
    pub const ANY: Type = Type::of(Kinds::ANY);
    pub const BOOLEAN: Type = Type::of(Kinds::BOOLEAN);
    pub const INTEGER: Type = Type::of(Kinds::INTEGER);
    pub const NUMBER: Type = Type::of(Kinds::NUMBER);
    pub const BINARY: Type = Type { unit: 8, ..Type::of(Kinds::BITS) };

    pub const fn of(kinds: Kinds) -> Type {
        Type {
            kinds,
            unit: 1,
            fun_arity: None,
            known_fun: None,
            extent: None,
            tag: None,
            tuples: None,
            cells: None,
            symbol: None,
            range: Range::ALL,
        }
    }

    pub fn integers(range: Range) -> Type {
        if range.min > range.max { Type::NONE } else { Type { range, ..Type::INTEGER } }
    }

    pub fn between(min: i64, max: i64) -> Type {
        Type::integers(Range::new(min.into(), max.into()))
    }

    #[inline]
    pub fn atom(atom: Atom) -> Type {
        match atom {
            Atom::TRUE => Type::of(Kinds::TRUE),
            Atom::FALSE => Type::of(Kinds::FALSE),
            _ => Type { symbol: Some(atom), ..Type::of(Kinds::SYMBOL) },
        }
    }

    pub fn tuple(size: u32, tag: Option<Atom>) -> Type {
        Type { extent: NonZero::new(size + 1), tag, ..Type::of(Kinds::TUPLE) }
    }

    pub fn fun(arity: u32) -> Type {
        Type { fun_arity: u8::try_from(arity).ok(), ..Type::of(Kinds::FUN) }
    }

    /// Bitstrings whose size is a multiple of `unit`, where zero means empty. Only whole bytes and their parts are
    /// told apart, which keeps loops from needing many rounds.
    pub fn bits(unit: u32) -> Type {
        Type { unit: gcd(unit, 8) as u16, ..Type::of(Kinds::BITS) }
    }

    pub fn of_term(term: &Term) -> Type {
        match term {
            Term::Integer(value) => Type::between(*value, *value),
            Term::BigInteger(_) if *term > Term::from(0) => Type::between(i64::MAX, i64::MAX),
            Term::BigInteger(_) => Type::between(i64::MIN, i64::MIN),
            Term::Float(_) => Type::of(Kinds::FLOAT),
            Term::Atom(atom) => Type::atom(*atom),
            Term::Fun(fun) if let Fun::External(mfa) = **fun => Type::fun(mfa.arity),
            Term::Tuple(tuple) => Type::tuple(tuple.len() as u32, tuple.first().and_then(Term::as_atom)),
            Term::Map(_) => Type::of(Kinds::MAP),
            Term::Nil => Type::of(Kinds::NIL),
            Term::Cons(_) => Type::of(Kinds::CONS),
            Term::Bits(bits) => Type::bits((bits.len() % 8) as u32),
            _ => Type::ANY,
        }
    }

    /// The terms that pass a test, if that is a matter of their type alone.
    #[inline]
    pub(crate) fn passing(test: Test) -> Option<Type> {
        match test {
            Test::Is(kind) => Some(Type::of_test(kind)),
            Test::Cons => Some(Type::of(Kinds::CONS)),
            Test::Tagged(tag, size) => Some(Type::tuple(size, Some(tag))),
            Test::Function(arity) => Some(Type::fun(arity.into())),
            Test::Compare(_) | Test::RecordNamed(..) | Test::RecordAccessible { .. } => None,
        }
    }

    fn of_test(test: TypeTest) -> Type {
        Type::of(match test {
            TypeTest::Binary => return Type::BINARY,
            TypeTest::Atom => Kinds::ATOM,
            TypeTest::Bitstring => Kinds::BITS,
            TypeTest::Boolean => Kinds::BOOLEAN,
            TypeTest::Float => Kinds::FLOAT,
            TypeTest::Function => Kinds::FUN,
            TypeTest::Integer => Kinds::INTEGER,
            TypeTest::List => Kinds::LIST,
            TypeTest::Map => Kinds::MAP,
            TypeTest::Number => Kinds::NUMBER,
            TypeTest::Pid => Kinds::PID,
            TypeTest::Port => Kinds::PORT,
            TypeTest::Reference => Kinds::REFERENCE,
            TypeTest::Tuple => Kinds::TUPLE,
            TypeTest::NativeRecord => Kinds::RECORD,
        })
    }

    #[inline]
    pub fn is_none(&self) -> bool {
        self.kinds == Kinds::NONE
    }

    #[inline]
    pub fn may_be(&self, kinds: Kinds) -> bool {
        self.kinds.overlaps(kinds)
    }

    /// Whether every member is of one of these kinds.
    #[inline]
    pub fn is(&self, kinds: Kinds) -> bool {
        self.kinds.without(kinds) == Kinds::NONE
    }

    #[inline]
    pub fn tuple_size(&self) -> Option<u32> {
        self.extent.map(|extent| extent.get() - 1)
    }

    /// Whether it has just one member.
    #[inline]
    pub fn is_single(&self) -> bool {
        match self.kinds {
            Kinds::NIL | Kinds::TRUE | Kinds::FALSE => true,
            Kinds::INTEGER => self.range.min == self.range.max,
            Kinds::SYMBOL => self.symbol.is_some(),
            _ => false,
        }
    }

    #[inline]
    pub fn as_atom(&self) -> Option<Atom> {
        match self.kinds {
            Kinds::TRUE => Some(Atom::TRUE),
            Kinds::FALSE => Some(Atom::FALSE),
            Kinds::SYMBOL => self.symbol,
            _ => None,
        }
    }

    /// The only member, if there is just one.
    pub fn as_term(&self) -> Option<Term> {
        match self.kinds {
            _ if !self.is_single() => None,
            Kinds::NIL => Some(Term::Nil),
            Kinds::INTEGER => Some(self.range.min.into()),
            _ => self.as_atom().map(Term::Atom),
        }
    }

    /// Whether anything is known of the elements of its tuples or lists.
    #[inline]
    pub(crate) fn has_structure(&self) -> bool {
        self.tuples.is_some() || self.cells.is_some()
    }

    /// Forgets what is known of the elements of tuples and lists.
    pub(crate) fn flat(&self) -> Type {
        Type { tuples: None, cells: None, ..*self }
    }

    /// The members that are not of these kinds.
    #[inline]
    pub fn without(&self, kinds: Kinds) -> Type {
        let mut rest = Type { kinds: self.kinds.without(kinds), ..*self };
        if !rest.may_be(Kinds::INTEGER) {
            rest.range = Range::ALL;
        }
        if !rest.may_be(Kinds::SYMBOL) {
            rest.symbol = None;
        }
        if !rest.may_be(Kinds::TUPLE) {
            (rest.extent, rest.tag, rest.tuples) = (None, None, None);
        }
        if !rest.may_be(Kinds::CONS) {
            rest.cells = None;
        }
        if !rest.may_be(Kinds::FUN) {
            (rest.fun_arity, rest.known_fun) = (None, None);
        }
        if !rest.may_be(Kinds::BITS) {
            rest.unit = 1;
        }
        rest
    }

    /// A type that holds the members of both.
    pub fn join(&self, other: &Type) -> Type {
        fn common<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<T> {
            if a == b { a } else { None }
        }
        // The details of a kind come from the sides that have it.
        let side = |kinds| other.may_be(kinds).then(|| if self.may_be(kinds) { self } else { other });
        let mut joined = Type { kinds: self.kinds.or(other.kinds), ..*self };
        if let Some(Type { range, .. }) = side(Kinds::INTEGER) {
            joined.range = Range { min: range.min.min(other.range.min), max: range.max.max(other.range.max) };
        }
        if let Some(side) = side(Kinds::SYMBOL) {
            joined.symbol = common(side.symbol, other.symbol);
        }
        if let Some(side) = side(Kinds::TUPLE) {
            (joined.extent, joined.tag) = (common(side.extent, other.extent), common(side.tag, other.tag));
            joined.tuples = side.tuples.zip(other.tuples).and_then(|(a, b)| a.or(b));
        }
        if let Some(side) = side(Kinds::CONS) {
            joined.cells = common(side.cells, other.cells);
        }
        if let Some(side) = side(Kinds::FUN) {
            joined.fun_arity = common(side.fun_arity, other.fun_arity);
            joined.known_fun = common(side.known_fun, other.known_fun);
        }
        if let Some(side) = side(Kinds::BITS) {
            joined.unit = side.unit.min(other.unit);
        }
        joined
    }

    /// The members that both have.
    pub fn meet(&self, other: &Type) -> Type {
        fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        let (mut met, shared) = (Type::NONE, self.kinds.and(other.kinds));
        let mut impossible = Kinds::NONE;
        let mut keeps = |kinds, possible: &dyn Fn() -> bool| {
            let clashes = shared.overlaps(kinds) && !possible();
            impossible = impossible.or(if clashes { kinds } else { Kinds::NONE });
            shared.overlaps(kinds) && !clashes
        };
        let range = || Range { min: self.range.min.max(other.range.min), max: self.range.max.min(other.range.max) };
        if keeps(Kinds::INTEGER, &|| range().min <= range().max) {
            met.range = range();
        }
        if keeps(Kinds::SYMBOL, &|| agree(self.symbol, other.symbol)) {
            met.symbol = self.symbol.or(other.symbol);
        }
        if keeps(Kinds::TUPLE, &|| agree(self.extent, other.extent) && agree(self.tag, other.tag)) {
            (met.extent, met.tag) = (self.extent.or(other.extent), self.tag.or(other.tag));
            met.tuples = self.tuples.or(other.tuples);
        }
        if keeps(Kinds::FUN, &|| agree(self.fun_arity, other.fun_arity) && agree(self.known_fun, other.known_fun)) {
            (met.fun_arity, met.known_fun) = (self.fun_arity.or(other.fun_arity), self.known_fun.or(other.known_fun));
        }
        if shared.overlaps(Kinds::CONS) {
            met.cells = self.cells.or(other.cells);
        }
        if shared.overlaps(Kinds::BITS) {
            met.unit = self.unit.max(other.unit);
        }
        Type { kinds: shared.without(impossible), ..met }
    }

    /// A type that holds the members which `other` lacks. `other` must have no more members than it is meant to.
    pub fn subtract(&self, other: &Type) -> Type {
        fn covers<T: PartialEq>(outer: Option<T>, inner: Option<T>) -> bool {
            outer.is_none() || outer == inner
        }
        let mut gone = self.kinds.and(other.kinds);
        let mut stays_unless = |kinds, is_covered: &dyn Fn() -> bool| {
            if gone.overlaps(kinds) && !is_covered() {
                gone = gone.without(kinds);
            }
        };
        stays_unless(Kinds::INTEGER, &|| self.range.within(other.range));
        stays_unless(Kinds::SYMBOL, &|| covers(other.symbol, self.symbol));
        stays_unless(Kinds::TUPLE, &|| {
            covers(other.extent, self.extent) && covers(other.tag, self.tag) && other.tuples.is_none()
        });
        stays_unless(Kinds::CONS, &|| other.cells.is_none());
        stays_unless(Kinds::FUN, &|| {
            covers(other.fun_arity, self.fun_arity) && covers(other.known_fun, self.known_fun)
        });
        stays_unless(Kinds::BITS, &|| other.unit <= self.unit);
        let mut rest = self.without(gone);
        if rest.may_be(Kinds::INTEGER) && other.may_be(Kinds::INTEGER) && other.range.is_bounded() {
            if (other.range.min..=other.range.max).contains(&rest.range.min) {
                rest.range.min = other.range.max + 1;
            } else if (other.range.min..=other.range.max).contains(&rest.range.max) {
                rest.range.max = other.range.min - 1;
            }
        }
        rest
    }

    #[inline]
    pub fn within(&self, other: &Type) -> bool {
        self.is(other.kinds) && self.join(other) == *other
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const NAMES: [&str; 15] = [
            "integer",
            "float",
            "true",
            "false",
            "atom",
            "reference",
            "fun",
            "port",
            "pid",
            "tuple",
            "record",
            "map",
            "[]",
            "cons",
            "bits",
        ];
        if *self == Type::ANY || self.is_none() {
            return f.write_str(if self.is_none() { "none" } else { "any" });
        }
        if self.kinds.0.count_ones() > 10 && *self == Type::of(self.kinds) {
            return write!(f, "not {}", Type::ANY.without(self.kinds));
        }
        let bound = |bound: i64| if matches!(bound, i64::MIN | i64::MAX) { String::new() } else { bound.to_string() };
        let kinds =
            NAMES.iter().zip(0..).map(|(name, bit)| (name, Kinds(1 << bit))).filter(|(_, kind)| self.may_be(*kind));
        let described =
            kinds.map(|(name, kind)| match (kind, self.symbol, self.fun_arity, self.tuple_size(), self.tag) {
                (Kinds::INTEGER, ..) if self.range != Range::ALL => {
                    format!("{}..{}", bound(self.range.min), bound(self.range.max))
                }
                (Kinds::SYMBOL, Some(symbol), ..) => symbol.to_string(),
                (Kinds::FUN, _, Some(arity), ..) => format!("fun/{arity}"),
                (Kinds::TUPLE, _, _, Some(size), Some(tag)) => format!("#{tag}/{size}"),
                (Kinds::TUPLE, _, _, Some(size), None) => format!("tuple/{size}"),
                (Kinds::BITS, ..) if self.unit > 1 => format!("bits*{}", self.unit),
                _ => name.to_string(),
            });
        f.write_str(&described.collect::<Vec<_>>().join(" | "))
    }
}

#[cfg(test)]
mod tests {
    use term::atom;

    use super::*;

    #[test]
    fn details_survive_a_join_with_another_kind() {
        let result = Type::tuple(2, Some(Atom::OK)).join(&Type::atom(Atom::ERROR));
        assert_eq!(result.to_string(), "error | #ok/2");
        assert_eq!(result.subtract(&Type::atom(Atom::ERROR)), Type::tuple(2, Some(Atom::OK)));
        assert_eq!(result.meet(&Type::tuple(2, Some(atom!("other")))), Type::NONE);
    }

    #[test]
    fn subtracting_an_integer_moves_only_an_end() {
        let bytes = Type::between(0, 255);
        assert_eq!(bytes.subtract(&Type::between(0, 0)), Type::between(1, 255));
        assert_eq!(bytes.subtract(&Type::between(7, 7)), bytes);
    }

    #[test]
    fn a_huge_integer_is_no_singleton() {
        assert_eq!(Type::of_term(&i64::MAX.into()).as_term(), None);
    }
}
