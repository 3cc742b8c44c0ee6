//! Register types, as the Type chunk and as listings write them.

use nom::Parser;
use nom::combinator::cond;
use nom::multi::length_count;
use nom::number::complete::{be_i64, be_u8, be_u16, be_u32};
use term::{Release, Term, atom};

use crate::code::RegisterType as Type;
use crate::read::Parsed;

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

impl Type {
    /// Reads a type as a listing writes it.
    pub(crate) fn from_term(listed: &Term) -> Option<Type> {
        let mut ty = Type { kinds: 0, min: None, max: None, unit: 1, listed: Some(listed.clone()) };
        match listed.as_tuple() {
            Some([tag, parts @ ..]) if tag.as_atom()? == atom!("t_union") => {
                parts.iter().try_for_each(|part| ty.include(part))?;
            }
            _ => ty.include(listed)?,
        }
        Some(ty)
    }

    fn include(&mut self, part: &Term) -> Option<()> {
        let (tag, first) = match part {
            Term::Atom(name) => (*name, None),
            Term::Tuple(fields) => (fields.first()?.as_atom()?, fields.get(1)),
            // A union lists its tuples as `{Key, Type}`, and its native records plainly.
            Term::Cons(cell) => {
                self.kinds |= if cell.head.as_tuple()?.len() == 2 { Type::TUPLE } else { Type::RECORD };
                return Some(());
            }
            _ => return None,
        };
        match (tag.as_str(), first) {
            ("t_integer" | "t_number", Some(Term::Tuple(range))) if range.len() == 2 => {
                (self.min, self.max) = (range[0].as_i64(), range[1].as_i64());
            }
            ("t_bitstring", Some(unit)) => self.unit = unit.as_i64()?.try_into().ok()?,
            _ => {}
        }
        self.kinds |= match tag.as_str() {
            "any" => Type::ANY,
            "none" => 0,
            "t_atom" => Type::ATOM,
            "t_bitstring" | "t_bs_context" | "t_bs_matchable" => Type::BITSTRING,
            "t_cons" => Type::CONS,
            "nil" => Type::NIL,
            "t_list" => LIST,
            "t_float" => Type::FLOAT,
            "t_integer" => Type::INTEGER,
            "t_number" => NUMBER,
            "t_fun" => Type::FUN,
            "t_map" => Type::MAP,
            "t_tuple" => Type::TUPLE,
            "t_record" => Type::RECORD,
            "pid" => Type::PID,
            "port" => Type::PORT,
            "reference" => Type::REFERENCE,
            "identifier" => IDENTIFIER,
            "other" => OTHER,
            _ => return None,
        };
        Some(())
    }
}

/// The entries of a Type chunk. As in the VM, a version that is not understood yields no types.
pub(crate) fn parse_chunk(input: &[u8]) -> Parsed<'_, Vec<Type>> {
    let (input, version) = be_u32(input)?;
    if !(2..=4).contains(&version) {
        return Ok((input, Vec::new()));
    }
    let first = first_flag(version);
    let entry = |input| {
        let (input, mut bits) = be_u16(input)?;
        if version == 2 {
            // OTP 26 had a kind of its own for match contexts, after the bitstrings.
            bits = bits & 3 | (bits & !3) >> 1;
        }
        let flag = |number: u16| bits & first << number != 0;
        let (input, (min, max, unit)) =
            (cond(flag(0), be_i64), cond(flag(1), be_i64), cond(flag(2), be_u8)).parse(input)?;
        let kinds = if bits & (first - 1) == first - 1 { Type::ANY } else { bits & (first - 1) };
        Ok((input, Type { kinds, min, max, unit: unit.map_or(1, |unit| u16::from(unit) + 1), listed: None }))
    };
    length_count(be_u32, entry).parse(input)
}
