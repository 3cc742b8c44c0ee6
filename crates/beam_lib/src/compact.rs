//! The compact encoding of operands: a three-bit tag, and a number of any size.

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::be_u8;
use term::BigInt;

use crate::read::{Parsed, refuse};

/// What the number of an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Unsigned,
    Integer,
    Atom,
    X,
    Y,
    Label,
    /// The number is one of [`extended`], and further operands follow.
    Extended = 7,
}

/// The kinds of operand under [`Tag::Extended`].
pub(crate) mod extended {
    pub const LIST: u64 = 1;
    pub const FLOAT_REGISTER: u64 = 2;
    pub const ALLOCATION: u64 = 3;
    pub const LITERAL: u64 = 4;
    pub const TYPED_REGISTER: u64 = 5;
}

#[inline]
pub(crate) fn put(out: &mut Vec<u8>, tag: Tag, value: impl Into<u64>) {
    let value = value.into();
    if value < 16 {
        out.push((value as u8) << 4 | tag as u8);
    } else if value < 0x800 {
        out.extend_from_slice(&[(value >> 3) as u8 & 0xE0 | 0x08 | tag as u8, value as u8]);
    } else {
        put_wide(out, tag, value.into());
    }
}

#[inline]
pub(crate) fn put_integer(out: &mut Vec<u8>, value: i64) {
    match u64::try_from(value) {
        Ok(value) => put(out, Tag::Integer, value),
        Err(_) => put_wide(out, Tag::Integer, value.into()),
    }
}

pub(crate) fn put_big_integer(out: &mut Vec<u8>, value: &BigInt) {
    put_bytes(out, Tag::Integer, &value.to_signed_bytes_be());
}

/// An extended operand that consists of one number.
#[inline]
pub(crate) fn put_extended(out: &mut Vec<u8>, kind: u64, value: impl Into<u64>) {
    put(out, Tag::Extended, kind);
    put(out, Tag::Unsigned, value);
}

fn put_wide(out: &mut Vec<u8>, tag: Tag, value: i128) {
    let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() };
    let spare_bytes = ((sign_bits - 1) / 8).min(14);
    put_bytes(out, tag, &value.to_be_bytes()[spare_bytes as usize..]);
}

/// A number given as two or more bytes of two's complement.
fn put_bytes(out: &mut Vec<u8>, tag: Tag, bytes: &[u8]) {
    if bytes.len() <= 8 {
        out.push(((bytes.len() - 2) as u8) << 5 | 0x18 | tag as u8);
    } else {
        out.push(0xF8 | tag as u8);
        put(out, Tag::Unsigned, bytes.len() as u64 - 9);
    }
    out.extend_from_slice(bytes);
}

/// The number of an operand that has been read.
pub(crate) enum Number {
    Small(i64),
    Big(BigInt),
}

/// A tag and its number.
pub(crate) fn tagged(input: &[u8]) -> Parsed<'_, (Tag, Number)> {
    let (rest, first) = be_u8(input)?;
    let tag = match first & 7 {
        0 => Tag::Unsigned,
        // No compiler writes tag 6, a character, which the VM reads as an integer.
        1 | 6 => Tag::Integer,
        2 => Tag::Atom,
        3 => Tag::X,
        4 => Tag::Y,
        5 => Tag::Label,
        _ => Tag::Extended,
    };
    let (rest, number) = if first & 0x08 == 0 {
        (rest, Number::Small((first >> 4).into()))
    } else if first & 0x10 == 0 {
        be_u8.map(|low| Number::Small(i64::from(first & 0xE0) << 3 | i64::from(low))).parse(rest)?
    } else {
        let (rest, length) = match first >> 5 {
            7 if rest.first().is_some_and(|next| next >> 3 == 0x1F) => return refuse(input),
            7 => unsigned.map(|extra| extra as usize + 9).parse(rest)?,
            short => (rest, usize::from(short) + 2),
        };
        let narrow = |value: BigInt| i64::try_from(&value).map_or(Number::Big(value), Number::Small);
        take(length).map(BigInt::from_signed_bytes_be).map(narrow).parse(rest)?
    };
    Ok((rest, (tag, number)))
}

/// A count or an index.
pub(crate) fn unsigned(input: &[u8]) -> Parsed<'_, u32> {
    let count = |operand| match operand {
        (Tag::Unsigned, Number::Small(value)) => u32::try_from(value).ok(),
        _ => None,
    };
    tagged.map_opt(count).parse(input)
}
