//! A sink that writes a compressed term, and never the plain one.
//!
//! A general compressor spends its time looking for repeats. Here they are known: a term is made of *pieces*, such as
//! `{var,` or an atom, and a piece that has been written before is a repeat of that. The repeat grows for as long as
//! the next pieces are those that came next there.

use diagnostic::Location;
use rustc_hash::FxHashMap;
use term::external::{Writer, tag};
use term::{Atom, Term, recurse};

use super::deflate::{Checksum, MAX_REPEAT, MIN_REPEAT, Stream, Sums, WINDOW};
use super::sink::{Describe, Sink};

/// Stands for the bytes of a piece. The lowest byte is the piece's first, or else one of these.
type Key = u64;
const UNIQUE: Key = 0;
const CONSTANT: Key = 1;
const LINE: Key = 2;

/// About as many pieces as fit in the window.
const HISTORY: usize = 1 << 12;
const SLOT_BITS: u32 = 9;

/// Where a piece is, or how far apart two are: in the high half the number of pieces, in the low half that of bytes.
#[derive(Clone, Copy, Default)]
struct Place(u64);

impl Place {
    /// Too far back for a repeat.
    const NOWHERE: Place = Place(1 << 63);

    #[inline]
    fn index(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline]
    fn offset(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    fn back(self, other: Place) -> Place {
        Place(self.0.wrapping_sub(other.0))
    }

    #[inline]
    fn is_near(self) -> bool {
        self.0 & !((HISTORY as u64 - 1) << 32 | (WINDOW as u64 - 1)) == 0
    }
}

/// A repeat that has not been written yet, since it may grow. Without a length there is none.
#[derive(Default)]
struct Repeat {
    length: u32,
    distance: Place,
}

/// The start of a `{Line,Column}`: all but the column's own byte.
#[derive(Clone, Copy, Default)]
struct Line {
    key: Key,
    sums: Sums,
    place: Place,
}

pub(super) struct Compressor {
    stream: Stream,
    checksum: Checksum,
    here: Place,
    repeat: Repeat,
    /// The latest pieces, by their index.
    history: Box<[Key; HISTORY]>,
    /// Where each piece was last: those with constant keys, each in the one slot that it can have, and the others.
    slots: Box<[(Key, Place); 1 << SLOT_BITS]>,
    atoms: FxHashMap<Atom, (Sums, Place)>,
    others: FxHashMap<Vec<u8>, Place>,
    line: Line,
    has_zero_float: bool,
}

/// Some terms, compressed with no regard to what comes before them.
pub(super) struct Part {
    stream: Stream,
    checksum: Checksum,
    size: u32,
    /// Then equal forms may have other bytes, since `0.0 == -0.0` in them.
    pub has_zero_float: bool,
}

impl Part {
    pub fn of(nodes: &[impl Describe]) -> Part {
        let mut compressor = Compressor::writing(Stream::part(), nodes.len());
        nodes.iter().for_each(|node| node.describe(&mut compressor));
        compressor.end_repeat();
        let Compressor { stream, checksum, here, has_zero_float, .. } = compressor;
        Part { stream, checksum, size: here.offset(), has_zero_float }
    }
}

impl Compressor {
    /// Starts a term that has about this many forms.
    pub fn new(forms: usize) -> Self {
        /// On the high side.
        const BYTES_PER_FORM: usize = 256;
        let mut bytes = Vec::with_capacity(BYTES_PER_FORM * forms);
        bytes.extend([tag::VERSION, tag::COMPRESSED, 0, 0, 0, 0]);
        Compressor::writing(Stream::after(bytes), forms)
    }

    fn writing(stream: Stream, forms: usize) -> Self {
        Compressor {
            stream,
            checksum: Checksum::default(),
            here: Place::default(),
            repeat: Repeat::default(),
            history: Box::new([UNIQUE; HISTORY]),
            slots: Box::new([(UNIQUE, Place::NOWHERE); 1 << SLOT_BITS]),
            atoms: FxHashMap::with_capacity_and_hasher((64 + 3 * forms).min(3000), Default::default()),
            others: FxHashMap::default(),
            line: Line::default(),
            has_zero_float: false,
        }
    }

    pub fn append(&mut self, part: &Part) {
        self.end_repeat();
        self.stream.append(&part.stream);
        self.checksum.append(self.here.offset(), &part.checksum);
        self.advance(UNIQUE, part.size);
    }

    /// The compressed term, and the size of the plain one.
    pub fn finish(mut self) -> (Vec<u8>, usize) {
        self.end_repeat();
        let size = self.here.offset();
        let mut bytes = self.stream.finish(self.checksum.finish(size));
        bytes[2..6].copy_from_slice(&size.to_be_bytes());
        (bytes, size as usize)
    }

    /// The piece with which the repeat would go on, if it has room for `length` more bytes.
    #[inline(always)]
    fn expected(&self, length: u16) -> Option<Key> {
        let has_room = self.repeat.length.wrapping_sub(1) < (MAX_REPEAT as u32).saturating_sub(length.into());
        has_room.then(|| self.history[self.here.back(self.repeat.distance).index() % HISTORY])
    }

    #[inline(always)]
    fn end_repeat(&mut self) {
        if self.repeat.length > 0 {
            self.stream.repeat(std::mem::take(&mut self.repeat.length), self.repeat.distance.offset(), None);
        }
    }

    /// Ends the repeat, and tells whether one of `length` bytes from `original` could be started.
    #[inline(always)]
    fn start_repeat(&mut self, original: Place, length: u16) -> bool {
        self.end_repeat();
        let distance = self.here.back(original);
        let can = distance.is_near() && (MIN_REPEAT..=MAX_REPEAT).contains(&length.into());
        if can {
            self.repeat = Repeat { length: length.into(), distance };
        }
        can
    }

    #[inline(always)]
    fn pass(&mut self, key: Key, sums: Sums) {
        self.checksum.add(self.here.offset(), sums);
        self.advance(key, sums.length.into());
    }

    #[inline(always)]
    fn advance(&mut self, key: Key, length: u32) {
        assert!(self.here.offset().checked_add(length).is_some(), "a term of less than 4 GiB");
        self.history[self.here.index() % HISTORY] = key;
        self.here.0 += 1 << 32 | u64::from(length);
    }

    /// Takes a piece that was last at `original`. `spell` writes it, if it is no repeat.
    #[inline(always)]
    fn piece(&mut self, key: Key, sums: Sums, original: Place, spell: impl FnOnce(&mut Stream)) {
        if self.expected(sums.length) == Some(key) {
            self.repeat.length += u32::from(sums.length);
        } else if !self.start_repeat(original, sums.length) {
            spell(&mut self.stream);
        }
        self.pass(key, sums);
    }

    /// A piece that is the first bytes of `head`, then `text`.
    #[inline(never)]
    fn constant(&mut self, key: Key, sums: Sums, head: u64, text: &str) {
        let slot = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
        let (known, place) = std::mem::replace(&mut self.slots[slot as usize], (key, self.here));
        self.piece(key, sums, if known == key { place } else { Place::NOWHERE }, |stream| {
            spell(stream, &head.to_le_bytes()[..usize::from(sums.length) - text.len()], text)
        });
    }

    /// A piece that is short enough to be its own key.
    #[inline(always)]
    fn short<const N: usize>(&mut self, bytes: [u8; N]) {
        if N < MIN_REPEAT {
            self.piece(packed(bytes), Sums::of(&bytes), Place::NOWHERE, |stream| stream.few_bytes(&bytes));
        } else {
            self.constant(packed(bytes), Sums::of(&bytes), packed(bytes), "");
        }
    }

    /// One of the format's own atoms, after `head`. They are so few that a hash tells them apart.
    #[inline(always)]
    fn named<const N: usize>(&mut self, head: [u8; N], name: &'static str) {
        let hash = name.bytes().fold(packed(head), |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        self.constant(hash << 8 | CONSTANT, Sums::of(&head).and(name.as_bytes()), packed(head), name);
    }

    /// Whatever `write` gives.
    fn other(&mut self, write: impl FnOnce(&mut Writer)) {
        let mut writer = Writer::new();
        write(&mut writer);
        writer.finish()[1..].chunks(MAX_REPEAT).for_each(|part| self.spelled(part));
    }

    fn spelled(&mut self, bytes: &[u8]) {
        let original = self.others.insert(bytes.to_vec(), self.here).unwrap_or(Place::NOWHERE);
        let sums = Sums::of(bytes);
        if !self.start_repeat(original, sums.length) {
            self.stream.bytes(bytes);
        }
        self.pass(UNIQUE, sums);
    }

    /// The first time that an atom is met.
    #[inline(never)]
    fn new_atom(&mut self, atom: Atom) {
        let Ok(length) = u8::try_from(atom.as_str().len()) else { return self.other(|writer| writer.atom(atom)) };
        let head = [tag::SMALL_ATOM_UTF8, length];
        let sums = Sums::of(&head).and(atom.as_str().as_bytes());
        self.atoms.insert(atom, (sums, self.here));
        self.end_repeat();
        spell(&mut self.stream, &head, atom.as_str());
        self.pass(key_of(atom), sums);
    }

    /// A location on another line than the last, or far from it. Lines that differ only in their lowest byte start alike.
    #[inline(never)]
    fn new_line(&mut self, line: u32, column: u8) {
        use tag::{INTEGER, SMALL_INTEGER, SMALL_TUPLE};
        let (key, [_, high, middle, low]) = (Key::from(line) << 8 | LINE, line.to_be_bytes());
        let (short, long) = ([SMALL_TUPLE, 2, SMALL_INTEGER], [SMALL_TUPLE, 2, INTEGER, 0, high, middle]);
        let start = if line < 256 { Sums::of(&short) } else { Sums::of(&long) };
        let is_near = |other: Key| (other ^ key) & !0xff00 == 0;
        if self.expected(start.length).is_some_and(is_near) {
            self.repeat.length += u32::from(start.length);
        } else if !self
            .start_repeat(if is_near(self.line.key) { self.line.place } else { Place::NOWHERE }, start.length)
        {
            self.stream.bytes(if line < 256 { &short } else { &long });
        }
        self.end_repeat();
        self.stream.few_bytes(&[low, SMALL_INTEGER, column]);
        self.line = Line { key, sums: start.and(&[low, SMALL_INTEGER]), place: self.here };
        self.pass(key, self.line.sums.and(&[column]));
    }

    #[cold]
    fn annotation(&mut self, location: Location) {
        self.term(&location.to_term());
    }
}

#[inline(never)]
fn spell(stream: &mut Stream, head: &[u8], text: &str) {
    stream.bytes(head);
    stream.bytes(text.as_bytes());
}

#[inline]
fn key_of(atom: Atom) -> Key {
    (atom.index() as Key) << 8 | Key::from(tag::SMALL_ATOM_UTF8)
}

#[inline(always)]
fn packed<const N: usize>(bytes: [u8; N]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Sink for Compressor {
    #[inline(never)]
    fn tuple(&mut self, arity: usize) {
        match u8::try_from(arity) {
            Ok(arity) => self.short([tag::SMALL_TUPLE, arity]),
            Err(_) => self.other(|writer| writer.tuple_header(arity)),
        }
    }

    #[inline(always)]
    fn tagged_tuple(&mut self, arity: u8, name: &'static str) {
        self.named([tag::SMALL_TUPLE, arity, tag::SMALL_ATOM_UTF8, name.len() as u8], name);
    }

    #[inline]
    fn list(&mut self, length: usize) {
        let [a, b, c, d] = (length as u32).to_be_bytes();
        self.short([tag::LIST, a, b, c, d]);
    }

    #[inline(never)]
    fn nil(&mut self) {
        self.short([tag::NIL]);
    }

    #[inline(always)]
    fn tag(&mut self, name: &'static str) {
        self.named([tag::SMALL_ATOM_UTF8, name.len() as u8], name);
    }

    #[inline(never)]
    fn atom(&mut self, atom: Atom) {
        let Some((sums, place)) = self.atoms.get_mut(&atom) else { return self.new_atom(atom) };
        let (sums, original) = (*sums, std::mem::replace(place, self.here));
        self.piece(key_of(atom), sums, original, |stream| {
            spell(stream, &[tag::SMALL_ATOM_UTF8, atom.as_str().len() as u8], atom.as_str())
        });
    }

    #[inline(never)]
    fn integer(&mut self, value: i64) {
        match (u8::try_from(value), i32::try_from(value).map(i32::to_be_bytes)) {
            (Ok(byte), _) => self.short([tag::SMALL_INTEGER, byte]),
            (_, Ok([a, b, c, d])) => self.short([tag::INTEGER, a, b, c, d]),
            _ => self.other(|writer| writer.integer(value)),
        }
    }

    fn string(&mut self, text: &str) {
        if text.is_empty() { self.nil() } else { self.other(|writer| writer.string(text)) }
    }

    fn term(&mut self, term: &Term) {
        self.has_zero_float |= matches!(term, Term::Float(value) if *value == 0.0);
        match term {
            Term::Atom(atom) => self.atom(*atom),
            Term::Integer(value) => self.integer(*value),
            Term::Nil => self.nil(),
            Term::Tuple(elements) => recurse(|| {
                self.tuple(elements.len());
                elements.iter().for_each(|element| self.term(element));
            }),
            Term::Cons(first) if first.head.as_i64().is_none() => recurse(|| {
                let mut elements = term.elements();
                self.list(elements.clone().count());
                elements.by_ref().for_each(|element| self.term(element));
                self.term(elements.rest());
            }),
            _ => self.other(|writer| writer.term(term)),
        }
    }

    /// A column is seldom a repeat, so it ends any, and the piece's key is that of its line.
    #[inline(never)]
    fn location(&mut self, location: Location) {
        let (true, (line @ ..0x100_0000, column @ 1..256)) = (location.is_plain(), location.position()) else {
            return self.annotation(location);
        };
        let (Line { key, sums, place }, column) = (self.line, column as u8);
        if key != Key::from(line) << 8 | LINE || !self.here.back(place).is_near() {
            return self.new_line(line, column);
        }
        let repeat = if self.expected(sums.length) == Some(key) {
            std::mem::take(&mut self.repeat)
        } else {
            self.end_repeat();
            Repeat { length: 0, distance: self.here.back(place) }
        };
        self.stream.repeat(repeat.length + u32::from(sums.length), repeat.distance.offset(), Some(column));
        self.line.place = self.here;
        self.pass(key, sums.and(&[column]));
    }
}
