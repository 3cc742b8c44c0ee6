use num_bigint::{BigInt, Sign};

use super::{tag, zlib};
use crate::{Atom, Bits, Mfa, Record, Term, recurse};

/// Why bytes are not a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at byte {offset} of the term")]
#[non_exhaustive]
pub struct DecodeError {
    /// Where reading stopped; within the inflated bytes, for a compressed term.
    pub offset: usize,
    /// What was wrong there.
    pub fault: Fault,
}

/// The kinds of [`DecodeError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The first byte is not 131.
    #[error("not the external term format")]
    Version,
    /// The bytes end within the term.
    #[error("unexpected end of data")]
    Truncated,
    /// The compressed data is damaged, or not of the size that it claims.
    #[error("damaged compressed data")]
    Compression,
    /// A value that its kind of term cannot have.
    #[error("invalid {0}")]
    Invalid(&'static str),
    /// A term that has a meaning only inside a running VM.
    #[error("unsupported term ({0})")]
    Unsupported(&'static str),
    /// A byte that opens no kind of term.
    #[error("unknown tag {0}")]
    UnknownTag(u8),
}

/// `binary_to_term/1`. Like it, this ignores whatever follows the term.
pub fn decode(bytes: &[u8]) -> Result<Term, DecodeError> {
    decode_prefix(bytes).map(|(term, _)| term)
}

/// The term that `bytes` starts with, and the bytes after it. A compressed term takes them all.
pub fn decode_prefix(bytes: &[u8]) -> Result<(Term, &[u8]), DecodeError> {
    match bytes {
        [tag::VERSION, tag::COMPRESSED, a, b, c, d, stream @ ..] => {
            let size = u32::from_be_bytes([*a, *b, *c, *d]) as usize;
            let body = zlib::inflate(stream, size).ok_or(DecodeError { offset: 6, fault: Fault::Compression })?;
            Ok((read(&body, 0)?.0, &[]))
        }
        [tag::VERSION, ..] => read(bytes, 1),
        _ => Err(DecodeError { offset: 0, fault: Fault::Version }),
    }
}

/// The same for a term within another, which has no version before it.
pub fn decode_part(bytes: &[u8]) -> Result<(Term, &[u8]), DecodeError> {
    read(bytes, 0)
}

fn read(bytes: &[u8], start: usize) -> Result<(Term, &[u8]), DecodeError> {
    let mut reader = Reader { rest: &bytes[start..], pending: Vec::new() };
    match reader.term() {
        Ok(term) => Ok((term, reader.rest)),
        Err(fault) => Err(DecodeError { offset: bytes.len() - reader.rest.len(), fault }),
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    /// The elements read so far of every open tuple, list and map. It grows with the input, never with a claimed length.
    pending: Vec<Term>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], Fault> {
        self.rest.split_off(..count).ok_or(Fault::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (array, rest) = self.rest.split_first_chunk().ok_or(Fault::Truncated)?;
        self.rest = rest;
        Ok(*array)
    }

    /// A big-endian count of `N` bytes, of things that take at least a byte each.
    fn length<const N: usize>(&mut self) -> Result<usize, Fault> {
        let length = self.array::<N>()?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length <= self.rest.len() { Ok(length) } else { Err(Fault::Truncated) }
    }

    fn counted<const N: usize>(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.length::<N>()?;
        self.take(length)
    }

    fn term(&mut self) -> Result<Term, Fault> {
        let [tag] = self.array()?;
        Ok(match tag {
            tag::SMALL_INTEGER => u8::from_be_bytes(self.array()?).into(),
            tag::INTEGER => i32::from_be_bytes(self.array()?).into(),
            tag::SMALL_BIG => self.big_integer::<1>()?,
            tag::LARGE_BIG => self.big_integer::<4>()?,
            tag::NEW_FLOAT => float(Some(f64::from_be_bytes(self.array()?)))?,
            tag::FLOAT => {
                let text = str::from_utf8(self.take(31)?).ok();
                float(text.and_then(|text| text.trim_end_matches('\0').trim().parse().ok()))?
            }
            tag::SMALL_ATOM_UTF8 => utf8_atom(self.counted::<1>()?)?,
            tag::ATOM_UTF8 => utf8_atom(self.counted::<2>()?)?,
            tag::SMALL_ATOM => latin1_atom(self.counted::<1>()?),
            tag::ATOM => latin1_atom(self.counted::<2>()?),
            tag::NIL => Term::Nil,
            tag::STRING => Term::list_with_tail(self.counted::<2>()?.iter().map(|&byte| byte.into()), Term::Nil),
            tag::BINARY => Term::binary(self.counted::<4>()?),
            tag::BIT_BINARY => self.bits()?,
            tag::SMALL_TUPLE | tag::LARGE_TUPLE => {
                let arity = if tag == tag::SMALL_TUPLE { self.length::<1>()? } else { self.length::<4>()? };
                Term::tuple(self.terms(arity)?)
            }
            tag::LIST => {
                let length = self.length::<4>()?;
                let mut terms = self.terms(length + 1)?;
                let tail = terms.next_back().unwrap_or_default();
                Term::list_with_tail(terms, tail)
            }
            tag::MAP => {
                let size = self.length::<4>()?;
                let mut terms = self.terms(2 * size)?;
                Term::map(std::iter::from_fn(|| terms.next().zip(terms.next())))
            }
            tag::EXPORT => match self.terms(3)?.as_slice() {
                &[Term::Atom(module), Term::Atom(function), Term::Integer(arity @ 0..=255)] => {
                    Mfa { module, function, arity: arity as u32 }.into()
                }
                _ => return Err(Fault::Invalid("fun")),
            },
            tag::RECORD => self.record()?,
            tag::NEW_PID | 103 => return Err(Fault::Unsupported("a pid")),
            89 | 102 | 120 => return Err(Fault::Unsupported("a port")),
            tag::NEWER_REFERENCE | 101 | 114 => return Err(Fault::Unsupported("a reference")),
            112 | 117 => return Err(Fault::Unsupported("a local fun")),
            _ => return Err(Fault::UnknownTag(tag)),
        })
    }

    fn terms(&mut self, count: usize) -> Result<std::vec::Drain<'_, Term>, Fault> {
        let start = self.pending.len();
        recurse(|| (0..count).try_for_each(|_| self.term().map(|term| self.pending.push(term))))?;
        Ok(self.pending.drain(start..))
    }

    fn record(&mut self) -> Result<Term, Fault> {
        let count = self.length::<4>()?;
        let exported = self.array()? != [0];
        let names: Option<Vec<Atom>> = self.terms(2 + count)?.map(|name| name.as_atom()).collect();
        let Some([module, name, fields @ ..]) = names.as_deref() else { return Err(Fault::Invalid("record")) };
        Ok(Record::new(*module, *name, exported, fields.into(), self.terms(count)?.collect()).into())
    }

    fn big_integer<const N: usize>(&mut self) -> Result<Term, Fault> {
        let length = self.length::<N>()?;
        let sign = if self.array()? == [0] { Sign::Plus } else { Sign::Minus };
        Ok(BigInt::from_bytes_le(sign, self.take(length)?).into())
    }

    fn bits(&mut self) -> Result<Term, Fault> {
        let length = self.length::<4>()?;
        let [in_last_byte] = self.array()?;
        let size = match (length, in_last_byte) {
            (0, 0) => 0,
            (1.., 1..=8) => (length - 1) * 8 + usize::from(in_last_byte),
            _ => return Err(Fault::Invalid("bitstring")),
        };
        let mut bits = Bits::default();
        bits.push(self.take(length)?, size);
        Ok(bits.into())
    }
}

fn float(value: Option<f64>) -> Result<Term, Fault> {
    value.filter(|value| value.is_finite()).map(Term::Float).ok_or(Fault::Invalid("float"))
}

fn utf8_atom(bytes: &[u8]) -> Result<Term, Fault> {
    str::from_utf8(bytes).map(|text| Atom::new(text).into()).map_err(|_| Fault::Invalid("atom"))
}

fn latin1_atom(bytes: &[u8]) -> Term {
    Atom::new(&bytes.iter().copied().map(char::from).collect::<String>()).into()
}
