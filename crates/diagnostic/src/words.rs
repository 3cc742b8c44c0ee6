//! A rough division of source text into tokens and forms.
//!
//! Unlike the scanner it accepts anything, since it has to find its way around the mistakes that are shown.

use std::ops::Range;

const SYMBOLS: [&str; 22] = [
    "=:=", "=/=", "<:-", "<:=", "...", "->", "<-", "<=", "=>", ":=", "::", "||", "&&", "<<", ">>", "==", "/=", "=<",
    ">=", "++", "--", "?=",
];

pub(crate) struct Words {
    /// The bytes of each word.
    pub ranges: Vec<Range<usize>>,
    /// The positions in `ranges` of the full stops that end forms.
    stops: Vec<usize>,
}

impl Words {
    pub fn new(text: &str) -> Self {
        let (mut words, mut rest) = (Words { ranges: Vec::new(), stops: Vec::new() }, text.trim_start());
        while let Some(first) = rest.chars().next() {
            let (start, length) = (text.len() - rest.len(), length(first, rest));
            rest = &rest[length..];
            if first == '.' && length == 1 && rest.chars().next().is_none_or(|next| next.is_whitespace() || next == '%')
            {
                words.stops.push(words.ranges.len());
            }
            if first != '%' {
                words.ranges.push(start..start + length);
            }
            rest = rest.trim_start();
        }
        words
    }

    /// The position of the word that holds this byte, or else of the next.
    pub fn at(&self, offset: usize) -> usize {
        self.ranges.partition_point(|word| word.end <= offset)
    }

    /// The positions of the words of the form that holds this one.
    pub fn form_around(&self, word: usize) -> Range<usize> {
        let index = self.stops.partition_point(|&stop| stop < word);
        let start = index.checked_sub(1).map_or(0, |previous| self.stops[previous] + 1);
        start..self.stops.get(index).map_or(self.ranges.len(), |stop| stop + 1)
    }
}

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '@')
}

/// The length of the word or comment that `text` starts with.
fn length(first: char, text: &str) -> usize {
    let through = |end: Option<usize>| end.unwrap_or(text.len());
    match first {
        '%' => through(text.find('\n')),
        '$' => through(text.char_indices().nth(if text.starts_with("$\\") { 3 } else { 2 }).map(|(end, _)| end)),
        '"' if text.starts_with("\"\"\"") => {
            let quotes = through(text.find(|c| c != '"'));
            through(text[quotes..].find(&text[..quotes]).map(|end| end + 2 * quotes))
        }
        '"' | '\'' => {
            let mut escaped = false;
            let closes = |c| {
                let plain = !escaped;
                escaped = plain && c == '\\';
                plain && c == first
            };
            through(text[1..].find(closes).map(|end| end + 2))
        }
        '~' => {
            let opening = 1 + text[1..].find(|c| !is_name_character(c)).unwrap_or(text.len() - 1);
            let Some(open) = text[opening..].chars().next() else { return opening };
            let close = match open {
                '"' | '\'' => return opening + length(open, &text[opening..]),
                '/' | '|' | '`' | '#' => open,
                '(' => ')',
                '[' => ']',
                '{' => '}',
                '<' => '>',
                _ => return opening,
            };
            through(text[opening + 1..].find(close).map(|end| opening + end + 2))
        }
        '0'..='9' => {
            let goes_on = |at: usize, c| {
                is_name_character(c) || c == '#' || c == '.' && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
            };
            through(text.char_indices().find(|&(at, c)| !goes_on(at, c)).map(|(end, _)| end))
        }
        _ if is_name_character(first) => through(text.find(|c| !is_name_character(c))),
        _ => SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map_or(first.len_utf8(), |symbol| symbol.len()),
    }
}
