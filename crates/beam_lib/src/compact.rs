//! The compact encoding of operands: a three-bit tag, and a number of any size.

use term::BigInt;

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
