//! The source text that renderings quote.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Location;
use crate::words::Words;

type Reader<'a> = Box<dyn FnMut(&str) -> Option<String> + 'a>;

/// The files that problems point into, each read at most once and only when quoted.
pub struct Sources<'a> {
    read: Reader<'a>,
    files: FxHashMap<String, Option<Rc<Source>>>,
}

impl<'a> Sources<'a> {
    /// Sources that `read` supplies: it takes a file's name and gives its decoded text, if there is one.
    pub fn new(read: impl FnMut(&str) -> Option<String> + 'a) -> Self {
        Sources { read: Box::new(read), files: FxHashMap::default() }
    }

    /// No text at all, which leaves the excerpts out, as erlc's `+brief` does.
    pub fn none() -> Self {
        Sources::new(|_| None)
    }

    pub(crate) fn get(&mut self, file: &str) -> Option<Rc<Source>> {
        if let Some(source) = self.files.get(file) {
            return source.clone();
        }
        let source = (self.read)(file).map(|text| Rc::new(Source::new(text)));
        self.files.insert(file.to_owned(), source.clone());
        source
    }
}

/// A file's text, indexed by line.
pub(crate) struct Source {
    pub text: String,
    line_starts: Vec<usize>,
    words: OnceCell<Words>,
}

impl Source {
    fn new(text: String) -> Self {
        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1)).collect();
        Source { text, line_starts, words: OnceCell::new() }
    }

    pub(crate) fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::new(&self.text))
    }

    /// The bytes of the line with this number, without its ending.
    pub(crate) fn line_range(&self, number: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get((number as usize).checked_sub(1)?)?;
        Some(start..start + self.text[start..].lines().next()?.len())
    }

    /// The line with this number, without its ending.
    pub(crate) fn line(&self, number: u32) -> Option<&str> {
        Some(&self.text[self.line_range(number)?])
    }

    /// The byte at a location; without a column, the first of the line that is not white space.
    pub(crate) fn offset(&self, location: Location) -> Option<usize> {
        let range = self.line_range(location.line())?;
        let line = &self.text[range.clone()];
        let within = match location.column() {
            Some(column) => line.char_indices().nth(column as usize - 1).map(|(offset, _)| offset),
            None => line.find(|c: char| !c.is_whitespace()),
        };
        Some(within.map_or(range.end, |within| range.start + within))
    }

    pub(crate) fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub(crate) fn location(&self, offset: usize) -> Location {
        let line = self.line_of(offset);
        Location::new(line, self.text[self.line_starts[line as usize - 1]..offset].chars().count() as u32 + 1)
    }
}
