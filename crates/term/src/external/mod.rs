//! The external term format: `term_to_binary/2` and `binary_to_term/1`.
//!
//! ```
//! use term::{Term, atom, external};
//!
//! let term = Term::tuple([atom!("ok").into(), 7.into()]);
//! let bytes = external::encode(&term);
//! assert_eq!(bytes, [131, 104, 2, 119, 2, b'o', b'k', 97, 7]);
//! assert_eq!(external::decode(&bytes), Ok(term));
//! ```

mod read;
mod write;
pub mod zlib;

#[doc(hidden)]
pub use read::decode_part;
pub use read::{DecodeError, Fault, decode, decode_prefix};
pub use write::Writer;

use crate::Term;

/// The byte that opens each kind of term.
#[doc(hidden)]
pub mod tag {
    pub const VERSION: u8 = 131;
    pub const RECORD: u8 = 67;
    pub const NEW_FLOAT: u8 = 70;
    pub const BIT_BINARY: u8 = 77;
    pub const COMPRESSED: u8 = 80;
    pub const NEW_PID: u8 = 88;
    pub const NEWER_REFERENCE: u8 = 90;
    pub const SMALL_INTEGER: u8 = 97;
    pub const INTEGER: u8 = 98;
    pub const FLOAT: u8 = 99;
    pub const ATOM: u8 = 100;
    pub const SMALL_TUPLE: u8 = 104;
    pub const LARGE_TUPLE: u8 = 105;
    pub const NIL: u8 = 106;
    pub const STRING: u8 = 107;
    pub const LIST: u8 = 108;
    pub const BINARY: u8 = 109;
    pub const SMALL_BIG: u8 = 110;
    pub const LARGE_BIG: u8 = 111;
    pub const EXPORT: u8 = 113;
    pub const SMALL_ATOM: u8 = 115;
    pub const MAP: u8 = 116;
    pub const ATOM_UTF8: u8 = 118;
    pub const SMALL_ATOM_UTF8: u8 = 119;
}

/// `term_to_binary(Term, [{minor_version, 2}, deterministic])`.
pub fn encode(term: &Term) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.term(term);
    writer.finish()
}

/// The compressed form of an encoded term, or the same bytes where compressing them gains nothing.
pub fn compress(encoded: Vec<u8>) -> Vec<u8> {
    let Some((&tag::VERSION, body)) = encoded.split_first() else { return encoded };
    let Ok(size) = u32::try_from(body.len()) else { return encoded };
    let mut compressed = vec![tag::VERSION, tag::COMPRESSED];
    compressed.extend(size.to_be_bytes());
    zlib::deflate_into(body, &mut compressed);
    if compressed.len() < encoded.len() { compressed } else { encoded }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Atom, BigInt, Bits, Mfa};

    #[test]
    fn every_kind_of_term_has_the_vms_encoding() {
        let mut bits = Bits::default();
        bits.push(&[0xA0], 3);
        let lists = Atom::new("l");
        let cases: [(Term, &[u8]); 9] = [
            ((-1).into(), &[98, 255, 255, 255, 255]),
            ((1_i64 << 31).into(), &[110, 4, 0, 0, 0, 0, 128]),
            ((-(BigInt::from(1) << 64_u32)).into(), &[110, 9, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1]),
            (1.5.into(), &[70, 63, 248, 0, 0, 0, 0, 0, 0]),
            (Term::string("aé"), &[107, 0, 2, 97, 233]),
            (Term::cons(1.into(), 2.into()), &[108, 0, 0, 0, 1, 97, 1, 97, 2]),
            (bits.into(), &[77, 0, 0, 0, 1, 3, 160]),
            (Term::map([(Term::Nil, Term::binary([]))]), &[116, 0, 0, 0, 1, 106, 109, 0, 0, 0, 0]),
            (Mfa { module: lists, function: lists, arity: 2 }.into(), &[113, 119, 1, 108, 119, 1, 108, 97, 2]),
        ];
        for (term, bytes) in cases {
            assert_eq!(&encode(&term)[1..], bytes);
            assert_eq!(decode(&encode(&term)), Ok(term));
        }
    }

    #[test]
    fn compressed_terms_read_back() {
        let term = Term::list((0..70_000).map(|n| Term::from(n % 7)));
        let bytes = compress(encode(&term));
        assert_eq!(bytes[1], tag::COMPRESSED);
        assert_eq!(decode(&bytes), Ok(term));
    }

    #[test]
    fn what_hardly_shrinks_is_compressed_whole() {
        let noise = std::iter::successors(Some(1_u64), |x| Some(x.wrapping_mul(6_364_136_223_846_793_005) + 1));
        let term = Term::binary(noise.map(|x| (x >> 57) as u8).take(200_000).collect::<Vec<_>>());
        let bytes = compress(encode(&term));
        assert_eq!((bytes[1], decode(&bytes)), (tag::COMPRESSED, Ok(term)));
    }

    #[test]
    fn lengths_beyond_the_input_are_refused() {
        for tag in [tag::LIST, tag::LARGE_TUPLE, tag::MAP, tag::BINARY, tag::LARGE_BIG] {
            assert_eq!(decode(&[131, tag, 255, 255, 255, 255, 0]).unwrap_err().fault, Fault::Truncated);
        }
        assert_eq!(decode(&[131, tag::COMPRESSED, 255, 255, 255, 255, 0]).unwrap_err().fault, Fault::Compression);
    }

    #[test]
    fn deep_terms_round_trip() {
        let deep = (0..200_000).fold(Term::Nil, |inner, _| Term::tuple([Term::cons(inner, Term::Nil)]));
        assert!(decode(&encode(&deep)).unwrap() == deep);
    }
}
