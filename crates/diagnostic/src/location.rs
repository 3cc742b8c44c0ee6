//! Locations: OTP's annotations in eight bytes.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use term::{Term, atom};

/// Where a token or a node of the syntax tree is; the counterpart of an `erl_anno` annotation.
///
/// As in OTP, the file is the one that the latest `-file` attribute among the forms names. The parser also gives a
/// node its [span](Location::span), which equality, hashing and [`Location::to_term`] do not see.
#[derive(Clone, Copy, Default)]
pub struct Location {
    /// The line. With a span, it shares the word with the distances to the lines of the span's ends.
    lines: u32,
    /// The flags, and below them the column, the three columns of a location with a span, or the index of an unusual
    /// annotation.
    packed: u32,
}

const GENERATED: u32 = 1 << 31;
const FROM_MACRO: u32 = 1 << 30;
/// The annotation holds more than a position, such as the `file` or `text` that a parse transform may add.
const UNUSUAL: u32 = 1 << 29;
const SPANNED: u32 = 1 << 28;
const PAYLOAD: u32 = SPANNED - 1;

/// Some bits of a word.
#[derive(Clone, Copy)]
struct Field {
    shift: u32,
    bits: u32,
}

impl Field {
    #[inline]
    const fn get(self, word: u32) -> u32 {
        word >> self.shift & ((1 << self.bits) - 1)
    }
}

/// The word that has these values in its fields, if they all fit.
#[inline]
fn pack(values: [(Field, u32); 3]) -> Option<u32> {
    let excess = values.iter().fold(0, |excess, (field, value)| excess | value >> field.bits);
    (excess == 0).then(|| values.iter().fold(0, |word, (field, value)| word | value << field.shift))
}

const LINE: Field = Field { shift: 0, bits: 18 };
const LINES_BACK: Field = Field { shift: 18, bits: 5 };
const LINES_ON: Field = Field { shift: 23, bits: 9 };
const COLUMN: Field = Field { shift: 0, bits: 10 };
const FIRST_COLUMN: Field = Field { shift: 10, bits: 9 };
const LAST_COLUMN: Field = Field { shift: 19, bits: 9 };

#[derive(Default)]
struct UnusualAnnotations {
    indices: FxHashMap<Term, u32>,
    /// Each annotation, with its column.
    entries: Vec<(Term, u32)>,
}

fn with_unusual<R>(action: impl FnOnce(&mut UnusualAnnotations) -> R) -> R {
    static TABLE: LazyLock<Mutex<UnusualAnnotations>> = LazyLock::new(Mutex::default);
    action(&mut TABLE.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Location {
    /// Line 0, for code that has no source.
    pub const NONE: Location = Location::at_line(0);

    /// A line and a column, both counted from 1.
    #[inline]
    pub const fn new(line: u32, column: u32) -> Self {
        Location { lines: line, packed: if column < PAYLOAD { column } else { PAYLOAD } }
    }

    /// A line without a column.
    pub const fn at_line(line: u32) -> Self {
        Location { lines: line, packed: 0 }
    }

    /// The line.
    #[inline]
    pub fn line(self) -> u32 {
        self.without_span().lines
    }

    /// The column, if there is one.
    #[inline]
    pub fn column(self) -> Option<u32> {
        let column =
            if self.packed & UNUSUAL == 0 { self.without_span().packed & PAYLOAD } else { self.unusual_column() };
        (column != 0).then_some(column)
    }

    #[cold]
    fn unusual_column(self) -> u32 {
        self.unusual().map_or(0, |(_, column)| column)
    }

    /// Line and column, for sorting.
    #[inline]
    pub fn position(self) -> (u32, u32) {
        (self.line(), self.column().unwrap_or(0))
    }

    /// Where the first and the last token of the node start. A location without a span gives its own position twice.
    #[inline]
    pub fn span(self) -> [(u32, u32); 2] {
        if self.packed & SPANNED == 0 {
            return [self.position(); 2];
        }
        let line = LINE.get(self.lines);
        [
            (line - LINES_BACK.get(self.lines), FIRST_COLUMN.get(self.packed)),
            (line + LINES_ON.get(self.lines), LAST_COLUMN.get(self.packed)),
        ]
    }

    /// The same location, with a span that also takes in `first` and `last`, and their spans.
    ///
    /// There is room for lines below 262,144 and columns below 512, and for ends that are up to 31 lines before the
    /// location and 511 after it. Beyond that the result has no span.
    #[inline]
    pub fn spanning(self, first: Location, last: Location) -> Self {
        let key = |at: Location| u64::from(at.lines) << 32 | u64::from(at.packed);
        // The parser mostly has three plain positions, in order.
        if (self.packed | first.packed | last.packed) <= PAYLOAD && (key(first)..=key(last)).contains(&key(self)) {
            return self.with_span((first.lines, first.packed), (last.lines, last.packed));
        }
        self.spanning_any(first, last)
    }

    fn spanning_any(self, first: Location, last: Location) -> Self {
        let (own, first, last) = (self.span(), first.span(), last.span());
        self.without_span().with_span(own[0].min(first[0]).min(last[0]), own[1].max(first[1]).max(last[1]))
    }

    /// Gives a location without a span one that takes it in, if there is room.
    #[inline(always)]
    fn with_span(self, start: (u32, u32), end: (u32, u32)) -> Self {
        let Location { lines: line, packed } = self;
        let lines = pack([(LINE, line), (LINES_BACK, line - start.0), (LINES_ON, end.0 - line)]);
        let columns = pack([(COLUMN, packed & PAYLOAD), (FIRST_COLUMN, start.1), (LAST_COLUMN, end.1)]);
        match lines.zip(columns).filter(|_| packed & UNUSUAL == 0) {
            Some((lines, columns)) => Location { lines, packed: packed & !PAYLOAD | SPANNED | columns },
            None => self,
        }
    }

    #[inline]
    fn without_span(self) -> Self {
        if self.packed & SPANNED == 0 {
            return self;
        }
        Location {
            lines: LINE.get(self.lines),
            packed: self.packed & (GENERATED | FROM_MACRO) | COLUMN.get(self.packed),
        }
    }

    /// The same column and marks on another line, without a span.
    pub fn with_line(self, line: u32) -> Self {
        Location { lines: line, packed: self.packed & (GENERATED | FROM_MACRO) | self.column().unwrap_or(0) }
    }

    /// The position, marks and span without the rest of the annotation, as errors carry them.
    pub fn bare(self) -> Self {
        if self.packed & UNUSUAL == 0 { self } else { self.with_line(self.line()) }
    }

    /// The same line and marks without the column.
    pub fn without_column(self) -> Self {
        Location { lines: self.line(), packed: self.packed & (GENERATED | FROM_MACRO) }
    }

    /// Marks the code as written by a tool, which silences most warnings.
    pub fn generated(self) -> Self {
        Location { packed: self.packed | GENERATED, ..self }
    }

    /// Whether a tool wrote the code.
    #[inline]
    pub fn is_generated(self) -> bool {
        self.packed & GENERATED != 0
    }

    /// Marks the token as part of the body of the macro that is called here.
    #[inline]
    pub fn expanded(self) -> Self {
        Location { packed: self.packed | FROM_MACRO, ..self }
    }

    /// Whether the token came from the body of a macro.
    pub fn is_expanded(self) -> bool {
        self.packed & FROM_MACRO != 0
    }

    /// Whether the annotation is just `Line` or `{Line,Column}`.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.packed & (GENERATED | UNUSUAL) == 0
    }

    /// The annotation's own `file`, which only parse transforms set.
    pub fn file(self) -> Option<String> {
        property(&self.unusual()?.0, "file")?.to_text()
    }

    /// The annotation as OTP writes it.
    pub fn to_term(self) -> Term {
        if let Some((annotation, _)) = self.unusual() {
            return annotation;
        }
        let position = match self.column() {
            Some(column) => Term::tuple([self.line().into(), column.into()]),
            None => self.line().into(),
        };
        if !self.is_generated() {
            return position;
        }
        Term::list([
            Term::tuple([atom!("generated").into(), true.into()]),
            Term::tuple([atom!("location").into(), position]),
        ])
    }

    /// `Line` or `{Line,Column}`, without the rest of the annotation: `erl_anno:location/1`.
    pub fn position_term(self) -> Term {
        let annotation = self.to_term();
        property(&annotation, "location").cloned().unwrap_or(annotation)
    }

    /// Reads an annotation. [`Location::to_term`] gives the same term back, whatever it holds.
    #[inline]
    pub fn from_term(annotation: &Term) -> Self {
        Location::from_position(annotation).unwrap_or_else(|| Location::from_properties(annotation))
    }

    #[inline]
    fn from_position(position: &Term) -> Option<Self> {
        let number = |term: &Term| u32::try_from(term.as_i64()?).ok();
        match position.as_tuple() {
            Some([line, column]) => {
                Some(Location::new(number(line)?, number(column).filter(|column| (1..=PAYLOAD).contains(column))?))
            }
            _ => number(position).map(Location::at_line),
        }
    }

    fn from_properties(annotation: &Term) -> Self {
        // Most nodes of generated code have just this, so it is read without building anything.
        if let Term::Cons(first) = annotation
            && matches!(&first.tail, Term::Cons(second) if matches!(second.tail, Term::Nil))
            && first.head.as_tuple() == Some(&[atom!("generated").into(), true.into()])
            && let Some(location) = property(&first.tail, "location").and_then(Location::from_position)
        {
            return location.generated();
        }
        let number = |term: &Term| u32::try_from(term.as_i64()?).ok();
        let position = property(annotation, "location").unwrap_or(annotation);
        let read = match position.as_tuple() {
            Some([line, column]) => number(line).zip(number(column)),
            _ => number(position).map(|line| (line, 0)),
        };
        let (line, column) = read.unwrap_or_default();
        let mut location = Location::new(line, column);
        if property(annotation, "generated") == Some(&true.into()) {
            location = location.generated();
        }
        if location.to_term() == *annotation {
            return location;
        }
        let index = with_unusual(|table| {
            *table.indices.entry(annotation.clone()).or_insert_with(|| {
                table.entries.push((annotation.clone(), column.min(PAYLOAD)));
                table.entries.len() as u32 - 1
            })
        });
        Location { lines: line, packed: location.packed & GENERATED | UNUSUAL | index }
    }

    #[inline]
    fn unusual(self) -> Option<(Term, u32)> {
        (self.packed & UNUSUAL != 0)
            .then(|| with_unusual(|table| table.entries[(self.packed & PAYLOAD) as usize].clone()))
    }
}

impl PartialEq for Location {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.without_span(), other.without_span());
        (ours.lines, ours.packed) == (theirs.lines, theirs.packed)
    }
}

impl Eq for Location {}

impl Hash for Location {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Location { lines, packed } = self.without_span();
        (lines, packed).hash(state);
    }
}

fn property<'a>(annotation: &'a Term, name: &str) -> Option<&'a Term> {
    annotation.elements().find_map(|item| match item.as_tuple()? {
        [Term::Atom(key), value] if key.as_str() == name => Some(value),
        _ => None,
    })
}

/// `line:column`, or `line`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column() {
            Some(column) => write!(f, "{}:{column}", self.line()),
            None => write!(f, "{}", self.line()),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use std::hash::BuildHasher;

    use rustc_hash::FxBuildHasher;

    use super::*;

    #[test]
    fn a_span_is_no_part_of_the_annotation() {
        let plain = Location::new(40, 7).generated();
        let spanned = plain.spanning(Location::new(38, 300), Location::new(500, 2));
        assert_eq!(spanned.span(), [(38, 300), (500, 2)]);
        assert_eq!((spanned, spanned.to_term()), (plain, plain.to_term()));
        assert_eq!(FxBuildHasher.hash_one(spanned), FxBuildHasher.hash_one(plain));
    }

    #[test]
    fn a_span_that_has_no_room_is_left_out() {
        for (at, last) in [((1, 1), (600, 1)), ((1, 1), (1, 512)), ((300_000, 1), (300_000, 9)), ((1, 2000), (2, 1))] {
            let location = Location::new(at.0, at.1);
            assert_eq!(location.spanning(location, Location::new(last.0, last.1)).span(), [at; 2]);
        }
    }

    #[test]
    fn an_annotation_with_a_file_survives() {
        let position = Term::tuple([3.into(), 7.into()]);
        let annotation = Term::list([
            Term::tuple([atom!("file").into(), Term::string("a.hrl")]),
            Term::tuple([atom!("location").into(), position]),
        ]);
        let location = Location::from_term(&annotation);
        assert_eq!((location.position(), location.file()), ((3, 7), Some("a.hrl".into())));
        assert_eq!(location.to_term(), annotation);
    }
}
