//! What the specifiers of a segment mean. Internal to ecc: this API may change in any release.

use term::segment::{Endian, Format, SegmentKind};
use term::{Atom, Term, atom};

use crate::ast::{Segment, Specifier};

/// Why a list of specifiers means nothing.
pub enum BadSpecifier {
    Undefined(Term),
    /// The second and the first value given for a property.
    Conflict(Term, Term, &'static str),
}

/// What the specifiers of a segment say.
#[derive(Default, PartialEq)]
pub struct SegmentType {
    kind: Option<Atom>,
    pub unit: Option<i64>,
    sign: Option<Atom>,
    endianness: Option<Atom>,
}

impl SegmentType {
    pub fn of(segment: &Segment) -> Result<Self, BadSpecifier> {
        let mut ty = SegmentType::default();
        segment.specifiers.iter().flatten().try_for_each(|specifier| ty.add(specifier))?;
        Ok(ty)
    }

    fn add(&mut self, Specifier { name, value }: &Specifier) -> Result<(), BadSpecifier> {
        fn set<T: Copy + PartialEq + Into<Term>>(
            slot: &mut Option<T>,
            value: T,
            property: &'static str,
        ) -> Result<(), BadSpecifier> {
            match slot.replace(value) {
                Some(first) if first != value => Err(BadSpecifier::Conflict(value.into(), first.into(), property)),
                _ => Ok(()),
            }
        }
        match (name.as_str(), value) {
            ("integer" | "float" | "binary" | "utf8" | "utf16" | "utf32", None) => set(&mut self.kind, *name, "type"),
            (alias @ ("bytes" | "bits" | "bitstring"), None) => {
                set(&mut self.kind, atom!("binary"), "type")?;
                set(&mut self.unit, if alias == "bytes" { 8 } else { 1 }, "unit")
            }
            ("big" | "little" | "native", None) => set(&mut self.endianness, *name, "endianness"),
            ("signed" | "unsigned", None) => set(&mut self.sign, *name, "sign"),
            ("unit", Some(Term::Integer(unit @ 1..=256))) => set(&mut self.unit, *unit, "unit"),
            (_, None) => Err(BadSpecifier::Undefined((*name).into())),
            (_, Some(value)) => Err(BadSpecifier::Undefined(Term::tuple([(*name).into(), value.clone()]))),
        }
    }

    pub fn is_signed(&self) -> bool {
        self.sign == Some(atom!("signed"))
    }

    pub fn kind(&self) -> &'static str {
        self.kind.map_or("integer", Atom::as_str)
    }

    /// Whether the unit, and having a size or not, suit the kind.
    pub fn suits(&self, has_size: bool) -> bool {
        match self.kind() {
            "binary" => true,
            "integer" | "float" => has_size || self.unit.is_none(),
            _ => !has_size && self.unit.is_none(),
        }
    }

    /// The format with its defaults filled in, and the size of a segment that gives none: `[]` if it needs none.
    pub fn format(&self, has_size: bool) -> (Format, Term) {
        let endian = match self.endianness.map(Atom::as_str) {
            Some("little") => Endian::Little,
            Some("native") => Endian::Native,
            _ => Endian::Big,
        };
        let unit = |default| self.unit.map_or(default, |unit| unit as u16);
        let number = |kind| Format { kind, endian, signed: self.is_signed(), unit: unit(1) };
        let bytes = |kind, default| Format { kind, unit: unit(default), ..Format::INTEGER };
        match self.kind() {
            "integer" => (number(SegmentKind::Integer), 8.into()),
            "float" => (number(SegmentKind::Float), 64.into()),
            "binary" => (bytes(if has_size { SegmentKind::Bits } else { SegmentKind::AllBits }, 8), Term::Nil),
            "utf8" => (bytes(SegmentKind::Utf8, 1), Term::Nil),
            "utf16" => (number(SegmentKind::Utf16), Term::Nil),
            _ => (number(SegmentKind::Utf32), Term::Nil),
        }
    }
}
