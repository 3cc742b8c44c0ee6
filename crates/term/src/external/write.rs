use num_bigint::{BigInt, Sign};

use super::tag;
use crate::{Atom, Bits, Fun, Term, recurse};

const NO_NODE: &str = "nonode@nohost";

/// Writes one term piece by piece, so that a caller need not build it first.
///
/// A tuple or map is its header followed by its elements; a list also ends in its tail.
///
/// ```
/// use term::{Term, atom, external};
///
/// let mut writer = external::Writer::new();
/// writer.list_header(1);
/// writer.atom_text("ok");
/// writer.nil();
/// assert_eq!(external::decode(&writer.finish()), Ok(Term::list([atom!("ok").into()])));
/// ```
#[derive(Clone, Debug)]
pub struct Writer {
    bytes: Vec<u8>,
}

impl Default for Writer {
    fn default() -> Self {
        Self::new()
    }
}

impl Writer {
    /// Starts a term.
    pub fn new() -> Self {
        Self::appending_to(Vec::with_capacity(64))
    }

    /// Starts a term after the bytes that `buffer` holds, using its spare capacity.
    pub fn appending_to(mut buffer: Vec<u8>) -> Self {
        buffer.push(tag::VERSION);
        Writer { bytes: buffer }
    }

    /// The bytes written.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    /// Bytes that are already in the external format, without the version byte.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An atom.
    #[inline]
    pub fn atom(&mut self, atom: Atom) {
        self.atom_text(atom.as_str());
    }

    /// An atom given by its text. For a string literal this compiles to a copy of constant bytes.
    #[inline(always)]
    pub fn atom_text(&mut self, text: &str) {
        match u8::try_from(text.len()) {
            Ok(length) => self.raw(&[tag::SMALL_ATOM_UTF8, length]),
            Err(_) => self.header_16(tag::ATOM_UTF8, text.len() as u16),
        }
        self.raw(text.as_bytes());
    }

    /// An integer.
    #[inline]
    pub fn integer(&mut self, value: i64) {
        if let Ok(byte) = u8::try_from(value) {
            self.raw(&[tag::SMALL_INTEGER, byte]);
        } else if let Ok(word) = i32::try_from(value) {
            self.header_32(tag::INTEGER, word as u32);
        } else {
            self.big_integer(&value.into());
        }
    }

    /// `{First, Second}`, at its quickest for a line and a column.
    #[doc(hidden)]
    #[inline]
    pub fn pair(&mut self, first: u32, second: u32) {
        use tag::{INTEGER, SMALL_INTEGER, SMALL_TUPLE};
        match (first.to_be_bytes(), u8::try_from(second)) {
            ([0, 0, 0, first], Ok(second)) => self.raw(&[SMALL_TUPLE, 2, SMALL_INTEGER, first, SMALL_INTEGER, second]),
            ([0, a, b, c], Ok(second)) => self.raw(&[SMALL_TUPLE, 2, INTEGER, 0, a, b, c, SMALL_INTEGER, second]),
            _ => self.wide_pair(first, second),
        }
    }

    #[cold]
    fn wide_pair(&mut self, first: u32, second: u32) {
        self.tuple_header(2);
        self.integer(first.into());
        self.integer(second.into());
    }

    /// A float.
    pub fn float(&mut self, value: f64) {
        self.bytes.push(tag::NEW_FLOAT);
        self.raw(&value.to_be_bytes());
    }

    /// The start of a tuple; `arity` terms must follow.
    #[inline]
    pub fn tuple_header(&mut self, arity: usize) {
        match u8::try_from(arity) {
            Ok(arity) => self.raw(&[tag::SMALL_TUPLE, arity]),
            Err(_) => self.header_32(tag::LARGE_TUPLE, arity as u32),
        }
    }

    /// The start of a list; `length` terms and the tail must follow. For no elements it writes nothing.
    #[inline]
    pub fn list_header(&mut self, length: usize) {
        if length > 0 {
            self.header_32(tag::LIST, length as u32);
        }
    }

    /// The start of a map; `size` keys must follow, each with its value.
    pub fn map_header(&mut self, size: usize) {
        self.header_32(tag::MAP, size as u32);
    }

    /// The empty list.
    #[inline]
    pub fn nil(&mut self) {
        self.bytes.push(tag::NIL);
    }

    /// The list of the characters of `text`.
    pub fn string(&mut self, text: &str) {
        match u16::try_from(text.len()) {
            Ok(length @ 1..) if text.is_ascii() => {
                self.header_16(tag::STRING, length);
                self.raw(text.as_bytes());
            }
            _ => self.characters(text.chars().map(u32::from)),
        }
    }

    /// A proper list of these code points.
    pub fn characters(&mut self, characters: impl Iterator<Item = u32> + Clone) {
        let length = characters.clone().count();
        match u16::try_from(length) {
            Ok(length @ 1..) if characters.clone().all(|character| character < 256) => {
                self.header_16(tag::STRING, length);
                self.bytes.extend(characters.map(|character| character as u8));
            }
            _ => {
                self.list_header(length);
                characters.for_each(|character| self.integer(character.into()));
                self.nil();
            }
        }
    }

    /// A binary.
    pub fn binary(&mut self, bytes: &[u8]) {
        self.header_32(tag::BINARY, bytes.len() as u32);
        self.raw(bytes);
    }

    /// A whole term.
    pub fn term(&mut self, term: &Term) {
        match term {
            Term::Integer(value) => self.integer(*value),
            Term::BigInteger(value) => self.big_integer(value),
            Term::Float(value) => self.float(*value),
            Term::Atom(atom) => self.atom(*atom),
            Term::Nil => self.nil(),
            Term::Bits(bits) => self.bits(bits),
            Term::Fun(fun) => self.fun(fun),
            Term::Pid(number) => {
                self.bytes.push(tag::NEW_PID);
                self.atom_text(NO_NODE);
                self.raw([*number, 0, 0].map(u32::to_be_bytes).as_flattened());
            }
            Term::Reference(number) => {
                self.header_16(tag::NEWER_REFERENCE, 3);
                self.atom_text(NO_NODE);
                // The creation comes first, and the first word after it holds only 18 bits.
                self.raw([0, 0, *number as u32, (number >> 32) as u32].map(u32::to_be_bytes).as_flattened());
            }
            Term::Record(record) => recurse(|| {
                self.header_32(tag::RECORD, record.fields.len() as u32);
                self.bytes.push(record.exported.into());
                [record.module, record.name].iter().chain(&*record.fields).for_each(|&name| self.atom(name));
                record.values.iter().for_each(|value| self.term(value));
            }),
            Term::Cons(_) => recurse(|| self.list(term)),
            Term::Tuple(tuple) => recurse(|| {
                self.tuple_header(tuple.len());
                tuple.iter().for_each(|element| self.term(element));
            }),
            Term::Map(map) => recurse(|| {
                self.map_header(map.len());
                for (key, value) in map.iter() {
                    self.term(key);
                    self.term(value);
                }
            }),
        }
    }

    fn list(&mut self, list: &Term) {
        // It is written as a string until it proves to be none.
        let (start, mut elements) = (self.bytes.len(), list.elements());
        self.header_16(tag::STRING, 0);
        while let Term::Cons(cell) = elements.rest()
            && let Term::Integer(byte @ 0..=255) = cell.head
        {
            self.bytes.push(byte as u8);
            elements.next();
        }
        if let (Ok(length), Term::Nil) = (u16::try_from(self.bytes.len() - start - 3), elements.rest()) {
            return self.bytes[start + 1..start + 3].copy_from_slice(&length.to_be_bytes());
        }
        self.bytes.truncate(start);
        self.list_header(list.elements().count());
        elements = list.elements();
        elements.by_ref().for_each(|element| self.term(element));
        self.term(elements.rest());
    }

    /// Interpreted code cannot travel, so a closure is written as the name of its function.
    fn fun(&mut self, fun: &Fun) {
        let mfa = fun.function();
        self.bytes.push(tag::EXPORT);
        self.atom(mfa.module);
        self.atom(mfa.function);
        self.integer(mfa.arity.into());
    }

    fn bits(&mut self, bits: &Bits) {
        if let Some(bytes) = bits.as_bytes() {
            return self.binary(bytes);
        }
        self.header_32(tag::BIT_BINARY, bits.padded_bytes().len() as u32);
        self.bytes.push((bits.len() % 8) as u8);
        self.raw(bits.padded_bytes());
    }

    #[cold]
    fn big_integer(&mut self, value: &BigInt) {
        let (sign, digits) = value.to_bytes_le();
        match u8::try_from(digits.len()) {
            Ok(length) => self.raw(&[tag::SMALL_BIG, length]),
            Err(_) => self.header_32(tag::LARGE_BIG, digits.len() as u32),
        }
        self.bytes.push((sign == Sign::Minus).into());
        self.raw(&digits);
    }

    #[inline]
    fn header_16(&mut self, tag: u8, value: u16) {
        let [high, low] = value.to_be_bytes();
        self.raw(&[tag, high, low]);
    }

    #[inline]
    fn header_32(&mut self, tag: u8, value: u32) {
        let [a, b, c, d] = value.to_be_bytes();
        self.raw(&[tag, a, b, c, d]);
    }
}
