//! Typed registers, with which the JIT leaves out its own tests.

use beam_lib::code::RegisterType;
use ssa::types::{Kinds, Range, Type};

/// A type of more kinds than this lets the JIT leave out nothing.
const MAX_KINDS: u32 = 4;

const KINDS: [(Kinds, u16); 13] = [
    (Kinds::ATOM, RegisterType::ATOM),
    (Kinds::BITS, RegisterType::BITSTRING),
    (Kinds::CONS, RegisterType::CONS),
    (Kinds::FLOAT, RegisterType::FLOAT),
    (Kinds::FUN, RegisterType::FUN),
    (Kinds::INTEGER, RegisterType::INTEGER),
    (Kinds::MAP, RegisterType::MAP),
    (Kinds::NIL, RegisterType::NIL),
    (Kinds::PID, RegisterType::PID),
    (Kinds::PORT, RegisterType::PORT),
    (Kinds::REFERENCE, RegisterType::REFERENCE),
    (Kinds::TUPLE, RegisterType::TUPLE),
    (Kinds::RECORD, RegisterType::RECORD),
];

/// What the VM can be told of a type, if that is of use to it.
pub(crate) fn register_type(ty: &Type) -> Option<RegisterType> {
    if ty.kinds == Kinds::ANY || ty.is_none() {
        return None;
    }
    let kinds = KINDS.iter().filter(|(kinds, _)| ty.may_be(*kinds)).fold(0, |all, (_, bit)| all | bit);
    // The VM takes bounds to hold for floats too.
    let has_bounds = ty.may_be(Kinds::INTEGER) && !ty.may_be(Kinds::FLOAT);
    let bound =
        |bound: i64| Some(bound).filter(|bound| has_bounds && (Range::SMALL.min..=Range::SMALL.max).contains(bound));
    let (min, max) = (bound(ty.range.min), bound(ty.range.max));
    (kinds.count_ones() <= MAX_KINDS).then_some(RegisterType { kinds, min, max, unit: ty.unit, listed: None })
}
