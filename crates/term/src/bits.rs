use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Parts of up to this many bytes are copied, so that they do not keep a large binary alive.
const MAX_COPIED: usize = 64;

/// A sequence of bits: a binary when its length is a multiple of eight.
// The unused low bits of the last byte are zero, which makes the order of the bytes Erlang's.
#[derive(Clone, Debug, Default)]
pub struct Bits {
    bytes: Vec<u8>,
    len: usize,
    /// For a part of another sequence: that one, and the byte where the part starts. `bytes` is then empty.
    pub(crate) whole: Option<(Arc<Bits>, usize)>,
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
        self.len.is_multiple_of(8).then(|| self.padded_bytes())
    }

    /// The bytes, the last one filled up with zeros.
    pub fn padded_bytes(&self) -> &[u8] {
        match &self.whole {
            Some((whole, start)) => &whole.bytes[*start..][..self.len.div_ceil(8)],
            None => &self.bytes,
        }
    }

    /// Appends the first `len` bits of `bytes`.
    ///
    /// # Panics
    /// If `bytes` holds fewer bits than that.
    pub fn push(&mut self, bytes: &[u8], len: usize) {
        if self.whole.is_some() {
            (self.bytes, self.whole) = (self.padded_bytes().into(), None);
        }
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
        self.push(other.padded_bytes(), other.len);
    }

    /// A copy of `len` bits from bit `start`, if there are that many.
    pub fn slice(&self, start: usize, len: usize) -> Option<Bits> {
        if start.checked_add(len)? > self.len {
            return None;
        }
        let mut slice = Bits::default();
        let (bytes, skip) = (&self.padded_bytes()[start / 8..], start % 8);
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

    /// Like [`slice`](Self::slice), but a long part that starts on a byte is shared instead of copied.
    pub fn part(self: &Arc<Self>, start: usize, len: usize) -> Option<Bits> {
        let end = start.checked_add(len).filter(|&end| end <= self.len)?;
        if len <= 8 * MAX_COPIED || !start.is_multiple_of(8) || !end.is_multiple_of(8) && end < self.len {
            return self.slice(start, len);
        }
        let (whole, offset) = self.whole.clone().unwrap_or_else(|| (self.clone(), 0));
        Some(Bits { bytes: Vec::new(), len, whole: Some((whole, offset + start / 8)) })
    }
}

impl Ord for Bits {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.padded_bytes(), self.len).cmp(&(other.padded_bytes(), other.len))
    }
}

impl PartialOrd for Bits {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Bits {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.padded_bytes() == other.padded_bytes()
    }
}

impl Eq for Bits {}

impl Hash for Bits {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.padded_bytes(), self.len).hash(state);
    }
}

impl From<Vec<u8>> for Bits {
    fn from(bytes: Vec<u8>) -> Self {
        Bits { len: bytes.len() * 8, bytes, whole: None }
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

    #[test]
    fn shared_parts_behave_like_copies() {
        let whole = Arc::new(Bits::from((0..=255).collect::<Vec<u8>>()));
        let mut part = Arc::new(whole.part(80, 1600).unwrap()).part(80, 800).unwrap();
        assert_eq!(Some(&part), whole.slice(160, 800).as_ref());
        part.push(&[120], 8);
        assert_eq!(Some(part), whole.slice(160, 808));
    }
}
