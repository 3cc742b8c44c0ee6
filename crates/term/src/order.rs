//! Term order, equality and hashing.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed};

use crate::{Fun, Term, recurse};

/// How an integer and a float relate.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    /// By value, as for `<` and `==`.
    ByValue,
    /// Every integer before every float, and `-0.0` before `0.0`, as for map keys and `=:=`.
    Exact,
}

impl Term {
    /// The order of Erlang's `<` and `==`, in which `1` equals `1.0`.
    pub fn compare(&self, other: &Term) -> Ordering {
        order(self, other, Numbers::ByValue)
    }
}

fn rank(term: &Term) -> u8 {
    match term {
        Term::Integer(_) | Term::BigInteger(_) => 0,
        Term::Float(_) => 1,
        Term::Atom(_) => 2,
        Term::Reference(_) => 3,
        Term::Fun(_) => 4,
        Term::Pid(_) => 6,
        Term::Tuple(_) => 7,
        Term::Record(_) => 8,
        Term::Map(_) => 9,
        Term::Nil => 10,
        Term::Cons(_) => 11,
        Term::Bits(_) => 12,
    }
}

fn order(mut a: &Term, mut b: &Term, numbers: Numbers) -> Ordering {
    while let (Term::Cons(left), Term::Cons(right)) = (a, b) {
        match recurse(|| order(&left.head, &right.head, numbers)) {
            Ordering::Equal => (a, b) = (&left.tail, &right.tail),
            different => return different,
        }
    }
    match (a, b) {
        (Term::Integer(a), Term::Integer(b)) => a.cmp(b),
        (Term::BigInteger(a), Term::BigInteger(b)) => a.cmp(b),
        (Term::BigInteger(big), Term::Integer(_)) => big.is_positive().cmp(&big.is_negative()),
        (Term::Integer(_), Term::BigInteger(big)) => big.is_negative().cmp(&big.is_positive()),
        (Term::Float(a), Term::Float(b)) if numbers == Numbers::ByValue && a == b => Ordering::Equal,
        (Term::Float(a), Term::Float(b)) => a.total_cmp(b),
        (Term::Integer(_) | Term::BigInteger(_), Term::Float(b)) if numbers == Numbers::ByValue => against_float(a, *b),
        (Term::Float(a), Term::Integer(_) | Term::BigInteger(_)) if numbers == Numbers::ByValue => {
            against_float(b, *a).reverse()
        }
        (Term::Atom(a), Term::Atom(b)) => a.cmp(b),
        (Term::Fun(a), Term::Fun(b)) => match (&**a, &**b) {
            (Fun::Local(a), Fun::Local(b)) if (a.version, a.index) == (b.version, b.index) => {
                pairwise(a.captured.iter().zip(b.captured.iter()), numbers)
            }
            _ => a.cmp(b),
        },
        (Term::Bits(a), Term::Bits(b)) => a.cmp(b),
        (Term::Tuple(a), Term::Tuple(b)) => {
            a.len().cmp(&b.len()).then_with(|| pairwise(a.iter().zip(b.iter()), numbers))
        }
        (Term::Map(a), Term::Map(b)) => {
            let pairs = || a.iter().zip(b.iter());
            (a.len().cmp(&b.len()))
                .then_with(|| pairwise(pairs().map(|(a, b)| (a.0, b.0)), Numbers::Exact))
                .then_with(|| pairwise(pairs().map(|(a, b)| (a.1, b.1)), numbers))
        }
        (Term::Record(a), Term::Record(b)) => (a.module, a.name, a.exported, a.fields.len(), &a.fields)
            .cmp(&(b.module, b.name, b.exported, b.fields.len(), &b.fields))
            .then_with(|| pairwise(a.values.iter().zip(b.values.iter()), numbers)),
        (Term::Reference(a), Term::Reference(b)) => a.cmp(b),
        (Term::Pid(a), Term::Pid(b)) => a.cmp(b),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn pairwise<'a>(pairs: impl Iterator<Item = (&'a Term, &'a Term)>, numbers: Numbers) -> Ordering {
    recurse(|| pairs.map(|(a, b)| order(a, b, numbers)).find(|found| found.is_ne()).unwrap_or(Ordering::Equal))
}

/// Compares without rounding the integer.
fn against_float(integer: &Term, float: f64) -> Ordering {
    if let Term::Integer(small) = integer
        && small.unsigned_abs() < 1 << f64::MANTISSA_DIGITS
    {
        return (*small as f64).partial_cmp(&float).unwrap_or(Ordering::Equal);
    }
    let whole = Term::from(BigInt::from_f64(float.trunc()).unwrap_or_default());
    integer.cmp(&whole).then_with(|| 0.0.partial_cmp(&float.fract()).unwrap_or(Ordering::Equal))
}

impl Ord for Term {
    fn cmp(&self, other: &Self) -> Ordering {
        order(self, other, Numbers::Exact)
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Term {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Term::Atom(a), Term::Atom(b)) => a == b,
            (Term::Integer(a), Term::Integer(b)) => a == b,
            _ => rank(self) == rank(other) && self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u8(rank(self));
        match self {
            Term::Integer(value) => value.hash(state),
            Term::BigInteger(value) => value.hash(state),
            Term::Float(value) => value.to_bits().hash(state),
            Term::Atom(atom) => atom.hash(state),
            Term::Fun(fun) => fun.hash(state),
            Term::Tuple(tuple) => recurse(|| tuple[..].hash(state)),
            Term::Map(map) => recurse(|| map.iter().for_each(|pair| pair.hash(state))),
            Term::Nil => {}
            Term::Cons(_) => recurse(|| {
                let mut elements = self.elements();
                for element in elements.by_ref() {
                    // Most lists are strings.
                    if let Term::Integer(character) = element { character.hash(state) } else { element.hash(state) }
                }
                elements.rest().hash(state);
            }),
            Term::Bits(bits) => bits.hash(state),
            Term::Record(record) => recurse(|| (record.name, &record.values[..]).hash(state)),
            Term::Reference(number) => number.hash(state),
            Term::Pid(number) => number.hash(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_equal_floats_only_by_value() {
        assert!(Term::from(1).compare(&Term::from(1.0)).is_eq());
        assert!(Term::from(2) < Term::from(1.0));
        assert_ne!(Term::from(0.0), Term::from(-0.0));
        assert!(Term::from((1_i64 << 53) + 1).compare(&Term::from((1_i64 << 53) as f64)).is_gt());
    }

    #[test]
    fn deep_terms_compare_and_drop() {
        let deep = || (0..200_000).fold(Term::Nil, |inner, _| Term::tuple([Term::cons(inner, Term::Nil)]));
        assert!(deep() == deep());
    }
}
