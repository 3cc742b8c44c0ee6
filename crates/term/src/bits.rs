use crate::Term;

/// A sequence of bits: a binary when its length is a multiple of eight.
// The unused low bits of the last byte are zero, which makes the derived order Erlang's.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bits {
    bytes: Vec<u8>,
    len: usize,
}

impl Bits {
    /// The length in bits.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether this is `<<>>`.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes, if the length is a whole number of them.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.len.is_multiple_of(8).then_some(&self.bytes)
    }

    /// The bytes, the last one filled up with zeros.
    pub fn padded_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Appends the first `len` bits of `bytes`.
    ///
    /// # Panics
    /// If `bytes` holds fewer bits than that.
    pub fn push(&mut self, bytes: &[u8], len: usize) {
        let bytes = &bytes[..len.div_ceil(8)];
        let shift = self.len % 8;
        if shift == 0 {
            self.bytes.extend_from_slice(bytes);
        } else {
            for byte in bytes {
                *self.bytes.last_mut().expect("a partly filled byte") |= byte >> shift;
                self.bytes.push(byte << (8 - shift));
            }
        }
        self.len += len;
        self.bytes.truncate(self.len.div_ceil(8));
        if let Some(last) = self.bytes.last_mut() {
            *last &= 0xFF << (self.len.wrapping_neg() % 8);
        }
    }

    /// Appends all of `other`.
    pub fn append(&mut self, other: &Bits) {
        self.push(&other.bytes, other.len);
    }

    /// Appends the low `len` bits of an integer, as the segment `Integer:Len` does. `None` if it is no integer.
    pub fn push_integer(&mut self, integer: &Term, len: usize, little_endian: bool) -> Option<()> {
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

    /// A copy of `len` bits from bit `start`, if there are that many.
    pub fn slice(&self, start: usize, len: usize) -> Option<Bits> {
        if start.checked_add(len)? > self.len {
            return None;
        }
        let mut slice = Bits::default();
        let (bytes, skip) = (&self.bytes[start / 8..], start % 8);
        match bytes {
            [first, rest @ ..] if skip > 0 => {
                let leading = len.min(8 - skip);
                slice.push(&[first << skip], leading);
                slice.push(rest, len - leading);
            }
            _ => slice.push(bytes, len),
        }
        Some(slice)
    }
}

impl From<Vec<u8>> for Bits {
    fn from(bytes: Vec<u8>) -> Self {
        Bits { len: bytes.len() * 8, bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unaligned_pieces_join_and_split() {
        let mut bits = Bits::default();
        bits.push(&[0b1011_1111], 3);
        bits.push(&[0xF0, 0xFF], 10);
        assert_eq!((bits.padded_bytes(), bits.len()), (&[0b1011_1110, 0b0001_1000][..], 13));
        assert_eq!(bits.slice(3, 8).unwrap().as_bytes(), Some(&[0xF0][..]));
        assert_eq!(bits.slice(3, 11), None);
    }
}
