//! From the span of a location to the bytes that it covers.

use std::ops::Range;

use crate::sources::Source;
use crate::{Location, Problem, Sources};

/// How many words of an attribute are searched for an item.
const MOST_WORDS: usize = 10_000;

impl Sources<'_> {
    /// The bytes of its file's text that a problem is about.
    pub fn span_of(&mut self, problem: &Problem) -> Option<Range<usize>> {
        self.get(problem.file.as_deref()?)?.span_of(problem)
    }

    /// The bytes of a file's text that a location covers.
    pub fn span(&mut self, file: &str, location: Location) -> Option<Range<usize>> {
        self.get(file)?.span(location)
    }
}

impl Source {
    /// The bytes from a location's first token to its last. Without a column, that is its line.
    pub(crate) fn span(&self, location: Location) -> Option<Range<usize>> {
        if location.column().is_none() {
            return Some(self.offset(location)?..self.line_range(location.line())?.end);
        }
        let [first, last] = location.span().map(|(line, column)| self.token(Location::new(line, column)));
        first.zip(last).map(|(first, last)| first.start..last.end).or_else(|| self.token(location))
    }

    /// The bytes that a problem in this file is about.
    pub(crate) fn span_of(&self, problem: &Problem) -> Option<Range<usize>> {
        let span = self.span(problem.location?)?;
        Some(problem.item.and_then(|item| self.item(&span, &item.name.to_string(), item.arity)).unwrap_or(span))
    }

    /// The token that starts at a location; within a token, one character.
    fn token(&self, location: Location) -> Option<Range<usize>> {
        let (offset, line) = (self.offset(location)?, self.line_range(location.line())?);
        let word = self.words().ranges.get(self.words().at(offset)).filter(|word| word.start == offset);
        let character = || offset..offset + self.text[offset..line.end].chars().next().map_or(0, char::len_utf8);
        Some(word.cloned().unwrap_or_else(character))
    }

    /// The first `name/arity` within a span.
    fn item(&self, span: &Range<usize>, name: &str, arity: u32) -> Option<Range<usize>> {
        let (words, arity) = (self.words(), arity.to_string());
        let mut triples = words.ranges[words.at(span.start)..words.at(span.end)].windows(3).take(MOST_WORDS);
        let found =
            triples.find(|triple| triple.iter().map(|word| &self.text[word.clone()]).eq([name, "/", &arity]))?;
        Some(found[0].start..found[2].end)
    }
}
