//! Register types, as the Type chunk and as listings write them.

use term::{Release, Term, atom};

use crate::code::RegisterType as Type;

const NUMBER: u16 = Type::INTEGER | Type::FLOAT;
const LIST: u16 = Type::CONS | Type::NIL;
const IDENTIFIER: u16 = Type::PID | Type::PORT | Type::REFERENCE;
/// The kinds that share one field of OTP's union type.
const OTHER: u16 = IDENTIFIER | Type::BITSTRING | Type::FUN | Type::MAP;

/// The version of the Type chunk that a release writes.
pub(crate) fn chunk_version(release: Release) -> u32 {
    if release >= Release::Otp29 { 4 } else { 3 }
}

/// The lowest of the three flag bits, which follow the kinds: lower bound, upper bound, unit.
fn first_flag(version: u32) -> u16 {
    if version >= 4 { 1 << 13 } else { 1 << 12 }
}

/// A type reduced to what both a chunk and a listing can say, so that the two always agree.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct StoredType {
    kinds: u16,
    min: Option<i64>,
    max: Option<i64>,
    unit: Option<u8>,
}

impl StoredType {
    pub(crate) const ANY: StoredType = StoredType { kinds: Type::ANY, min: None, max: None, unit: None };

    pub(crate) fn new(ty: &Type, release: Release) -> Self {
        let others = ty.kinds & OTHER;
        let mut kinds = match others.count_ones() {
            0 | 1 => ty.kinds,
            _ if others & !IDENTIFIER == 0 => ty.kinds | IDENTIFIER,
            _ => ty.kinds | OTHER,
        };
        if release < Release::Otp29 && kinds | Type::RECORD == Type::ANY {
            kinds = Type::ANY;
        }
        if kinds == 0 {
            return Self::ANY;
        }
        let bound = |bound: Option<i64>| {
            bound.filter(|bound| kinds & Type::INTEGER != 0 && (-(1 << 59)..1 << 59).contains(bound))
        };
        let unit = (others == Type::BITSTRING && (2..=256).contains(&ty.unit)).then(|| (ty.unit - 1) as u8);
        StoredType { kinds, min: bound(ty.min), max: bound(ty.max), unit }
    }

    pub(crate) fn encode(self, version: u32, out: &mut Vec<u8>) {
        let first = first_flag(version);
        let flags =
            u16::from(self.min.is_some()) | u16::from(self.max.is_some()) << 1 | u16::from(self.unit.is_some()) << 2;
        out.extend(((self.kinds & (first - 1)) | (flags * first)).to_be_bytes());
        out.extend([self.min, self.max].into_iter().flatten().flat_map(i64::to_be_bytes));
        out.extend(self.unit);
    }

    /// The type as the records of OTP's `beam_types.hrl`.
    fn to_term(self, release: Release) -> Term {
        if self == Self::ANY {
            return any();
        }
        let has = |kind| self.kinds & kind != 0;
        let mut parts = vec![
            has(Type::ATOM).then(|| record("t_atom", [any()])),
            self.list_part(),
            self.number_part(),
            has(Type::TUPLE).then(|| record("t_tuple", [0.into(), false.into(), Term::map([])])),
        ];
        if release >= Release::Otp29 {
            parts.push(has(Type::RECORD).then(|| record("t_record", [atom!("nil").into(), Term::map([])])));
        }
        parts.push(self.other_part());
        match parts.iter().flatten().collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            _ => record("t_union", parts.into_iter().map(|part| part.unwrap_or(atom!("none").into()))),
        }
    }

    fn list_part(self) -> Option<Term> {
        Some(match self.kinds & LIST {
            0 => return None,
            Type::NIL => atom!("nil").into(),
            Type::CONS => record("t_cons", [any(), any()]),
            _ => record("t_list", [any(), any()]),
        })
    }

    fn number_part(self) -> Option<Term> {
        let range = match (self.min, self.max) {
            (None, None) => any(),
            (min, max) => Term::tuple([
                min.map_or(atom!("-inf").into(), Term::from),
                max.map_or(atom!("+inf").into(), Term::from),
            ]),
        };
        Some(match self.kinds & NUMBER {
            0 => return None,
            Type::FLOAT => record("t_float", [range]),
            Type::INTEGER => record("t_integer", [range]),
            _ => record("t_number", [range]),
        })
    }

    fn other_part(self) -> Option<Term> {
        Some(match (self.kinds & OTHER, self.unit) {
            (0, _) => return None,
            (Type::BITSTRING, Some(unit)) => record("t_bitstring", [(u32::from(unit) + 1).into(), false.into()]),
            (Type::BITSTRING, None) => record("t_bs_matchable", [1.into()]),
            (Type::FUN, _) => record("t_fun", [any(), any(), any()]),
            (Type::MAP, _) => record("t_map", [any(), any()]),
            (Type::PID, _) => atom!("pid").into(),
            (Type::PORT, _) => atom!("port").into(),
            (Type::REFERENCE, _) => atom!("reference").into(),
            (IDENTIFIER, _) => atom!("identifier").into(),
            _ => atom!("other").into(),
        })
    }
}

fn any() -> Term {
    atom!("any").into()
}

/// The tuple `{name, fields...}`.
pub(crate) fn record(name: &str, fields: impl IntoIterator<Item = Term>) -> Term {
    Term::tuple([Term::Atom(name.into())].into_iter().chain(fields))
}

impl Type {
    /// The type as a listing for `release` writes it, in `{tr,Register,Type}` and in annotations.
    pub fn to_term(&self, release: Release) -> Term {
        self.listed.clone().unwrap_or_else(|| StoredType::new(self, release).to_term(release))
    }
}
