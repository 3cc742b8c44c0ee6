//! Divides a text into the terminals of a grammar, by longest match.

use diagnostic::Location;
use rustc_hash::FxHashMap;

use crate::grammar::{END, Grammar, Symbol};
use crate::offsets::Offsets;

/// One way to write a terminal. Of two that match the same text, the earlier kind wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Spelling {
    /// A full stop before white space or the end.
    FullStop,
    Literal(String),
    Integer,
    Number,
    /// A name that starts in lower case.
    Atom,
    Name,
    String,
}

impl Spelling {
    /// The terminals that BNF has without a definition.
    pub fn built_in(name: &str) -> Option<Spelling> {
        match name {
            "NUMBER" => Some(Spelling::Number),
            "IDENT" => Some(Spelling::Name),
            "STRING" => Some(Spelling::String),
            _ => None,
        }
    }

    /// A terminal of a `.yrl` file is its own name, or what that name means to Erlang's scanner.
    pub fn of_category(name: &str) -> Vec<Spelling> {
        let class = match name {
            "dot" => Some(Spelling::FullStop),
            "integer" => Some(Spelling::Integer),
            "float" => Some(Spelling::Number),
            "atom" => Some(Spelling::Atom),
            "var" => Some(Spelling::Name),
            _ => Spelling::built_in(&name.to_ascii_uppercase()),
        };
        [Spelling::Literal(name.into())].into_iter().chain(class).collect()
    }

    /// How many bytes at the start of the text it matches; 0 if none.
    fn length(&self, text: &str) -> usize {
        let run = |text: &str, wanted: fn(char) -> bool| text.find(|next| !wanted(next)).unwrap_or(text.len());
        let digits = |from: usize| run(&text[from..], |next| next.is_ascii_digit());
        // Extends a number by digits that come after one of these marks.
        let extend = |end: usize, marks: &[&str]| {
            let starts = marks.iter().filter(|mark| text[end..].starts_with(**mark)).map(|mark| end + mark.len());
            starts.filter(|&start| digits(start) > 0).map(|start| start + digits(start)).next().unwrap_or(end)
        };
        let name = || run(text, |next| next.is_alphanumeric() || next == '_');
        match self {
            Spelling::FullStop => {
                text.strip_prefix('.').is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace)).into()
            }
            Spelling::Literal(literal) if text.starts_with(literal) => literal.len(),
            Spelling::Integer => digits(0),
            Spelling::Number if digits(0) > 0 => extend(extend(digits(0), &["."]), &["e", "E", "e+", "E+", "e-", "E-"]),
            Spelling::Atom if text.starts_with(char::is_lowercase) => name(),
            Spelling::Name if text.starts_with(|first: char| first.is_alphabetic() || first == '_') => name(),
            Spelling::String if text.starts_with(['"', '\'']) => {
                let (quote, mut is_escaped) = (text.as_bytes()[0], false);
                let closes = |byte| {
                    let is_plain = !is_escaped;
                    is_escaped = is_plain && byte == b'\\';
                    is_plain && byte == quote
                };
                text.bytes().skip(1).position(closes).map_or(0, |inside| inside + 2)
            }
            _ => 0,
        }
    }
}

/// A piece of the input.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// None if the grammar has no such terminal.
    pub terminal: Option<Symbol>,
    pub text: String,
    pub at: Location,
}

impl Grammar {
    /// The words of a text, up to the end or the first that is no terminal.
    pub(crate) fn words(&self, text: &str) -> Vec<Word> {
        let (mut literals, mut classes) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (terminal, declaration) in self.symbols.iter().enumerate() {
            for spelling in &declaration.spellings {
                match spelling {
                    Spelling::Literal(literal) => literals.entry(literal.chars().next()).or_default(),
                    _ => &mut classes,
                }
                .push((spelling, terminal));
            }
        }
        let (mut words, mut rest, mut offsets) = (Vec::new(), text, Offsets::new(text));
        while let Some(first) = rest.chars().next() {
            let candidates = literals.get(&Some(first)).into_iter().flatten().chain(&classes);
            let matches = candidates.map(|&(spelling, terminal)| (spelling.length(rest), spelling, terminal));
            let best = matches.filter(|found| found.0 > 0).min_by_key(|found| (std::cmp::Reverse(found.0), found.1));
            let at = offsets.location(text.len() - rest.len());
            if let Some((length, _, terminal)) = best {
                words.push(Word { terminal: Some(terminal), text: rest[..length].into(), at });
                rest = &rest[length..];
            } else if first.is_whitespace() {
                rest = &rest[first.len_utf8()..];
            } else {
                let length = Spelling::Name.length(rest).max(Spelling::Number.length(rest)).max(first.len_utf8());
                words.push(Word { terminal: None, text: rest[..length].into(), at });
                return words;
            }
        }
        words.push(Word { terminal: Some(END), text: String::new(), at: offsets.location(text.len()) });
        words
    }

    /// Words for tokens that name their terminals, each in the column of its position.
    pub(crate) fn named_words<'a>(&self, tokens: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Word> {
        let mut terminals = FxHashMap::default();
        for terminal in 1..self.terminals {
            if let Some(Spelling::Literal(literal)) = self.symbols[terminal].spellings.first() {
                terminals.entry(literal.as_str()).or_insert(terminal);
            }
            terminals.insert(self.name(terminal), terminal);
        }
        let tokens = tokens.into_iter().map(|(name, text)| (terminals.get(name).copied(), text));
        let words = tokens.chain([(Some(END), "")]).zip(1..);
        words
            .map(|((terminal, text), column)| Word { terminal, text: text.into(), at: Location::new(1, column) })
            .collect()
    }
}
