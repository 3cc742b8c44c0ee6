//! Locations: OTP's annotations in eight bytes.

use std::fmt;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use term::{Term, atom};

/// Where a token or a node of the syntax tree starts; the counterpart of an `erl_anno` annotation.
///
/// As in OTP, the file is the one that the latest `-file` attribute among the forms names. The end of the span
/// and the macro behind it are worked out from the source when a problem is shown, so the common path carries
/// neither.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Location {
    line: u32,
    /// The column, or the index of an unusual annotation, below the flags.
    packed: u32,
}

const GENERATED: u32 = 1 << 31;
const FROM_MACRO: u32 = 1 << 30;
/// The annotation holds more than a position, such as the `file` or `text` that a parse transform may add.
const UNUSUAL: u32 = 1 << 29;
const PAYLOAD: u32 = UNUSUAL - 1;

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
        Location { line, packed: if column < PAYLOAD { column } else { PAYLOAD } }
    }

    /// A line without a column.
    pub const fn at_line(line: u32) -> Self {
        Location { line, packed: 0 }
    }

    /// The line.
    #[inline]
    pub fn line(self) -> u32 {
        self.line
    }

    /// The column, if there is one.
    #[inline]
    pub fn column(self) -> Option<u32> {
        let column = if self.packed & UNUSUAL == 0 { self.packed & PAYLOAD } else { self.unusual_column() };
        (column != 0).then_some(column)
    }

    #[cold]
    fn unusual_column(self) -> u32 {
        self.unusual().map_or(0, |(_, column)| column)
    }

    /// Line and column, for sorting.
    pub fn position(self) -> (u32, u32) {
        (self.line, self.column().unwrap_or(0))
    }

    /// The same column and marks on another line.
    pub fn with_line(self, line: u32) -> Self {
        Location { line, packed: self.packed & (GENERATED | FROM_MACRO) | self.column().unwrap_or(0) }
    }

    /// The same line and marks without the column.
    pub fn without_column(self) -> Self {
        Location { line: self.line, packed: self.packed & (GENERATED | FROM_MACRO) }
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
            Some(column) => Term::tuple([self.line.into(), column.into()]),
            None => self.line.into(),
        };
        if !self.is_generated() {
            return position;
        }
        Term::list([
            Term::tuple([atom!("generated").into(), true.into()]),
            Term::tuple([atom!("location").into(), position]),
        ])
    }

    /// Reads an annotation. [`Location::to_term`] gives the same term back, whatever it holds.
    pub fn from_term(annotation: &Term) -> Self {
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
        Location { line, packed: location.packed & GENERATED | UNUSUAL | index }
    }

    #[inline]
    fn unusual(self) -> Option<(Term, u32)> {
        (self.packed & UNUSUAL != 0)
            .then(|| with_unusual(|table| table.entries[(self.packed & PAYLOAD) as usize].clone()))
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
            Some(column) => write!(f, "{}:{column}", self.line),
            None => write!(f, "{}", self.line),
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
    use super::*;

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
