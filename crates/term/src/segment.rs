//! Reading and writing the segments of a binary, for the parser's constants, the compiler and the interpreter.
//! Internal to ecc: this API may change in any release.

use std::sync::Arc;

use num_bigint::{BigInt, Sign};

use crate::{Bits, Term};

/// The type of a segment of a binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SegmentKind {
    Integer,
    Float,
    /// A bitstring of a given size.
    Bits,
    /// A whole bitstring; in a pattern, the rest.
    AllBits,
    Utf8,
    Utf16,
    Utf32,
}

impl SegmentKind {
    pub fn has_size(self) -> bool {
        matches!(self, SegmentKind::Integer | SegmentKind::Float | SegmentKind::Bits)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endian {
    Big,
    Little,
    Native,
}

/// Everything about a segment but its value and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub kind: SegmentKind,
    pub endian: Endian,
    pub signed: bool,
    pub unit: u16,
}

impl Format {
    pub const INTEGER: Format = Format { kind: SegmentKind::Integer, endian: Endian::Big, signed: false, unit: 1 };
    pub const BITSTRING: Format = Format { kind: SegmentKind::AllBits, ..Format::INTEGER };
}

fn is_little(format: Format) -> bool {
    format.endian == Endian::Little || format.endian == Endian::Native && cfg!(target_endian = "little")
}

/// The bits that `size` units are. It saturates, since no binary is that long.
fn sized(format: Format, size: &Term) -> Option<usize> {
    match size {
        Term::Integer(size) => Some(usize::try_from(*size).ok()?.saturating_mul(format.unit.into())),
        Term::BigInteger(size) if size.sign() == Sign::Plus => Some(usize::MAX),
        _ => None,
    }
}

/// How many bits a segment adds, at most, unless it is invalid.
pub fn length(format: Format, value: &Term, size: &Term) -> Option<usize> {
    match (format.kind, value) {
        (SegmentKind::AllBits, Term::Bits(bits)) => bits.len().is_multiple_of(format.unit.into()).then(|| bits.len()),
        (SegmentKind::Bits, Term::Bits(bits)) => sized(format, size).filter(|&length| length <= bits.len()),
        (SegmentKind::Float, _) => sized(format, size).filter(|&length| length <= 64),
        (SegmentKind::Integer, _) if value.is_integer() => sized(format, size),
        (SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32, _) => Some(32),
        _ => None,
    }
}

/// Appends a segment that has a [`length`]. If its value is unfit, `bits` stays as it was.
pub fn write(bits: &mut Bits, format: Format, value: &Term, size: &Term) -> Option<()> {
    let character = || char::from_u32(value.as_i64()?.try_into().ok()?);
    let little = is_little(format);
    match (format.kind, value) {
        (SegmentKind::Integer, _) => bits.push_integer(value, sized(format, size)?, little)?,
        (SegmentKind::Float, _) => bits.push_float(value.to_float()?, sized(format, size)?, little)?,
        (SegmentKind::Utf8, _) => {
            bits.push(character()?.encode_utf8(&mut [0; 4]).as_bytes(), character()?.len_utf8() * 8)
        }
        (SegmentKind::Utf16, _) => {
            for &unit in &*character()?.encode_utf16(&mut [0; 2]) {
                bits.push_integer(&u32::from(unit).into(), 16, little)?;
            }
        }
        (SegmentKind::Utf32, _) => bits.push_integer(&character()?.into(), 32, little)?,
        (_, Term::Bits(source)) => bits.push(source.padded_bytes(), length(format, value, size)?),
        _ => return None,
    }
    Some(())
}

/// The bits of an iolist, whose parts may be any bitstrings if `allows_bits`.
pub fn concatenate(data: &Term, allows_bits: bool) -> Option<Bits> {
    let (mut bits, mut pending) = (Bits::default(), vec![data]);
    while let Some(part) = pending.pop() {
        match part {
            Term::Nil => {}
            Term::Cons(cell) => {
                pending.push(&cell.tail);
                match cell.head {
                    Term::Integer(byte @ 0..=255) => bits.push(&[byte as u8], 8),
                    _ => pending.push(&cell.head),
                }
            }
            Term::Bits(more) if allows_bits || more.len().is_multiple_of(8) => bits.append(more),
            _ => return None,
        }
    }
    Some(bits)
}

/// The value of the segment at bit `start`, and its length.
pub fn read(bits: &Arc<Bits>, start: usize, format: Format, size: &Term) -> Option<(Term, usize)> {
    let (left, little) = (bits.len() - start, is_little(format));
    let unit =
        |offset: usize, length: usize| (offset + length <= left).then(|| word(bits, start + offset, length, little));
    let length = match format.kind {
        SegmentKind::Utf8 => {
            let length = (unit(0, 8)? as u8).leading_ones().clamp(1, 4) as usize;
            let bytes = unit(0, 8 * length)?.to_be_bytes();
            return Some((str::from_utf8(&bytes[8 - length..]).ok()?.chars().next()?.into(), 8 * length));
        }
        SegmentKind::Utf16 => {
            let units = [0, 16].into_iter().map_while(|offset| unit(offset, 16)).map(|unit| unit as u16);
            return char::decode_utf16(units)
                .next()?
                .ok()
                .map(|character| (character.into(), 16 * character.len_utf16()));
        }
        SegmentKind::Utf32 => return Some((char::from_u32(unit(0, 32)? as u32)?.into(), 32)),
        SegmentKind::AllBits => Some(left).filter(|left| left.is_multiple_of(format.unit.into()))?,
        _ => sized(format, size).filter(|&length| length <= left)?,
    };
    let value = match format.kind {
        SegmentKind::Float if length <= 64 => float(unit(0, length)?, length)?.into(),
        SegmentKind::Float => return None,
        SegmentKind::Integer if length > 64 => big_integer(bits, start, length, format)?,
        SegmentKind::Integer if format.signed && length > 0 => {
            ((unit(0, length)? << (64 - length)) as i64 >> (64 - length)).into()
        }
        SegmentKind::Integer => unit(0, length)?.into(),
        _ => bits.part(start, length)?.into(),
    };
    Some((value, length))
}

/// Up to 64 bits that are known to be there, as an unsigned integer.
fn word(bits: &Bits, start: usize, length: usize, little: bool) -> u64 {
    if little && length > 8 {
        return word(bits, start, 8, false) | word(bits, start + 8, length - 8, true) << 8;
    }
    let (end, bytes) = (start + length, bits.padded_bytes());
    let covering = bytes[start / 8..end.div_ceil(8)].iter().fold(0_u128, |sum, &byte| sum << 8 | u128::from(byte));
    (covering >> (end.wrapping_neg() % 8) & ((1 << length) - 1)) as u64
}

fn big_integer(bits: &Bits, start: usize, length: usize, format: Format) -> Option<Term> {
    let (mut bytes, padding) = (bits.slice(start, length)?.padded_bytes().to_vec(), length.wrapping_neg() % 8);
    let value = if is_little(format) {
        *bytes.last_mut()? >>= padding;
        BigInt::from_bytes_le(Sign::Plus, &bytes)
    } else {
        BigInt::from_bytes_be(Sign::Plus, &bytes) >> padding
    };
    let negative = format.signed && value.bit(length as u64 - 1);
    let value = if negative { value - (BigInt::from(1) << length) } else { value };
    (value.bits() <= crate::bif::MAX_INTEGER_BITS).then(|| value.into())
}

/// The float that these bits spell, if it is a finite one.
fn float(bits: u64, length: usize) -> Option<f64> {
    let value = match length {
        0 => 0.0,
        16 => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
            let magnitude = match exponent {
                0 => fraction * 2f64.powi(-24),
                31 => return None,
                _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
            };
            if bits >> 15 == 1 { -magnitude } else { magnitude }
        }
        32 => f32::from_bits(bits as u32).into(),
        64 => f64::from_bits(bits),
        _ => return None,
    };
    value.is_finite().then_some(value)
}
