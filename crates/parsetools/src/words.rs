//! Divides a text into the terminals of a grammar, by longest match.

use diagnostic::Location;
use rustc_hash::FxHashMap;

use crate::grammar::{END, Grammar, Symbol};
use crate::offsets::Offsets;
use crate::spelling::Spelling;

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
