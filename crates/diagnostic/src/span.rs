//! From the place of a problem to the stretch of text that it is about.
//!
//! The syntax tree records only where each node is located, so the extent is worked out here, from the words
//! around that place, and only for problems that are shown.

use std::ops::Range;

use crate::sources::Source;
use crate::words::is_name_character;
use crate::{Location, Problem};

/// How many words a span may take in, and how many lines.
const MOST_WORDS: usize = 400;
const MOST_LINES: u32 = 4;

const OPERATORS: &str =
    "+ - * / div rem band bor bxor bsl bsr and or xor andalso orelse ++ -- ! == /= =< < >= > =:= =/=";
const SEPARATORS: &str =
    ", ; . -> | || && <- <= <:- <:= => := :: when of end after catch else case if begin try receive maybe";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn nesting(word: &str) -> i32 {
    match word {
        "(" | "[" | "{" | "<<" => 1,
        ")" | "]" | "}" | ">>" => -1,
        _ => 0,
    }
}

impl Source {
    /// The text of the word at this position, or nothing beyond the ends.
    pub(crate) fn word(&self, position: usize) -> &str {
        self.words().ranges.get(position).map_or("", |range| &self.text[range.clone()])
    }

    /// The bytes of the word at a location, together with what belongs to it: `?NAME`, `-record`.
    pub(crate) fn word_span(&self, location: Location) -> Option<Range<usize>> {
        self.span_by(location, |at| (at - usize::from(at > 0 && self.word(at - 1) == "?"), at))
    }

    /// The bytes that a problem in this file is about.
    pub(crate) fn span(&self, problem: &Problem) -> Option<Range<usize>> {
        self.span_by(problem.location?, |at| {
            let (word, before) = (self.word(at), self.word(at.wrapping_sub(1)));
            let form = self.words().form_around(at);
            if problem.reason.is_some() && before != "?" {
                (at, at)
            } else if before == "?" {
                (at - 1, self.primary_end(at))
            } else if before == "-" && at == form.start + 1 {
                self.item_named(form, &problem.message).unwrap_or((at - 1, at))
            } else if problem.code.contains("var") || problem.code.contains("field") {
                (at, at)
            } else if is_among(word, OPERATORS) || word == "=" {
                let ends = |other: &str| {
                    is_among(other, SEPARATORS) || word != "=" && (other == "=" || is_among(other, OPERATORS))
                };
                (self.reach((0..at).rev(), -1, ends).unwrap_or(at), self.reach(at + 1..form.end, 1, ends).unwrap_or(at))
            } else if problem.code.starts_with("nomatch") && !is_among(word, SEPARATORS) {
                (at, self.reach(at..form.end, 1, |other| matches!(other, "->" | "end" | ".")).unwrap_or(at))
            } else {
                (at, self.primary_end(at))
            }
        })
    }

    /// Turns the first and last word that `extend` finds for the word at a location into bytes.
    fn span_by(&self, location: Location, extend: impl FnOnce(usize) -> (usize, usize)) -> Option<Range<usize>> {
        let (offset, line) = (self.offset(location)?, self.line_range(location.line())?);
        if location.column().is_none() {
            return Some(offset..line.end);
        }
        let (words, at) = (&self.words().ranges, self.words().at(offset));
        if words.get(at).is_none_or(|word| word.start != offset) {
            return Some(offset..offset + self.text[offset..line.end].chars().next().map_or(0, char::len_utf8));
        }
        let (first, last) = extend(at);
        let span = words[first].start..words[last].end;
        let short = self.line_of(span.end) - self.line_of(span.start) < MOST_LINES;
        Some(if short { span } else { span.start.max(line.start)..span.end.min(line.end) })
    }

    /// The last of these words before one that `ends` the expression or leaves its brackets.
    fn reach(
        &self,
        positions: impl Iterator<Item = usize>,
        direction: i32,
        ends: impl Fn(&str) -> bool,
    ) -> Option<usize> {
        let mut depth = 0;
        let within = |&position: &usize| {
            let outside = depth == 0;
            depth += direction * nesting(self.word(position));
            depth >= 0 && !(outside && ends(self.word(position)))
        };
        positions.take(MOST_WORDS).take_while(within).last()
    }

    /// The last word of the bracket that opens at this position.
    fn closer(&self, opener: usize) -> usize {
        let inside = self.reach(opener + 1..self.words().ranges.len(), 1, |_| false).unwrap_or(opener);
        if nesting(self.word(inside + 1)) < 0 { inside + 1 } else { inside }
    }

    /// The last word of the call, record, bracket or name that starts at this position.
    fn primary_end(&self, start: usize) -> usize {
        let is_name = |position| self.word(position).starts_with(|c| is_name_character(c) || c == '\'');
        let mut last = start;
        match self.word(start) {
            word if nesting(word) > 0 => return self.closer(start),
            "fun" if !is_name(start + 1) => return start,
            word if is_among(word, SEPARATORS) => return start,
            "#" | "fun" if is_name(start + 1) => last += 1,
            _ => {}
        }
        loop {
            let joins = match self.word(last + 1) {
                ":" => true,
                "/" => self.word(start) == "fun",
                "." => self.word(start) == "#" && self.words().form_around(last).end != last + 2,
                next if next == "(" || next == "{" && self.word(start) == "#" => return self.closer(last + 1),
                _ => false,
            };
            if !joins || !is_name(last + 2) {
                return last;
            }
            last += 2;
        }
    }

    /// The `name/arity` in an attribute that a message speaks of first, or else the name that the attribute defines.
    fn item_named(&self, form: Range<usize>, message: &str) -> Option<(usize, usize)> {
        let named = message.split([' ', ':', ',']).find_map(|part| part.rsplit_once('/'));
        let listed = named.and_then(|(name, arity)| {
            let matches = |&at: &usize| self.word(at) == name && self.word(at + 1) == "/" && self.word(at + 2) == arity;
            form.clone().take(16 * MOST_WORDS).find(matches)
        });
        let defined = self.defined_name(form).filter(|&at| mentions(message, self.word(at)));
        listed.map(|at| (at, at + 2)).or(defined.map(|at| (at, at)))
    }

    /// The position of the name that a form defines: that of a function, or the first in an attribute.
    pub(crate) fn defined_name(&self, form: Range<usize>) -> Option<usize> {
        let first = if self.word(form.start) == "-" { form.start + 2 } else { form.start };
        (first..form.end).take(2).find(|&at| self.word(at).starts_with(|c| is_name_character(c) || c == '\''))
    }
}

/// Whether a message names this atom after its first word.
pub(crate) fn mentions(message: &str, name: &str) -> bool {
    let subject = message.split(", did you mean").next().unwrap_or(message);
    subject.split([' ', '/', '(']).skip(1).any(|word| word == name)
}
