//! Numbers as the bits of a segment.

use crate::{Bits, Term};

impl Bits {
    /// Appends the low `len` bits of an integer, as the segment `Integer:Len` does. `None` if it is no integer.
    pub fn push_integer(&mut self, integer: &Term, len: usize, little_endian: bool) -> Option<()> {
        if let (Term::Integer(value), 1..=64, false) = (integer, len, little_endian) {
            self.push(&(value << (64 - len)).to_be_bytes(), len);
            return Some(());
        }
        let mut bytes: Vec<u8> = match integer {
            Term::Integer(value) => value.to_le_bytes().into(),
            Term::BigInteger(value) => value.to_signed_bytes_le(),
            _ => return None,
        };
        let sign = if bytes.last().is_some_and(|top| *top >= 0x80) { 0xFF } else { 0 };
        bytes.resize(len / 8 + 1, sign);
        let top = [bytes.pop()?.unbounded_shl(8 - len as u32 % 8)];
        if little_endian {
            self.push(&bytes, bytes.len() * 8);
            self.push(&top, len % 8);
        } else {
            bytes.reverse();
            self.push(&top, len % 8);
            self.push(&bytes, bytes.len() * 8);
        }
        Some(())
    }

    /// Appends a float, as the segment `Value:Len/float` does. `None` unless `len` is 16, 32 or 64.
    pub fn push_float(&mut self, value: f64, len: usize, little_endian: bool) -> Option<()> {
        self.push_integer(&Term::Integer(float_bits(value, len)? as i64), len, little_endian)
    }
}

/// `value` as an IEEE 754 number of `size` bits.
fn float_bits(value: f64, size: usize) -> Option<u64> {
    match size {
        64 => Some(value.to_bits()),
        32 => Some((value as f32).to_bits().into()),
        16 => {
            // Subnormals share the exponent -14, and a mantissa that rounds up carries into the exponent.
            let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
            let mantissa = (value.abs() * 2f64.powi(10 - exponent)).round_ties_even().min(2048.0) as u64;
            let magnitude = ((((exponent + 14) as u64) << 10) + mantissa).min(0x7c00);
            Some(u64::from(value.is_sign_negative()) << 15 | magnitude)
        }
        _ => None,
    }
}
