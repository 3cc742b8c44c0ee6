//! What the scanner can object to, in erlc's words.

use diagnostic::{Location, Problem, Reason};
use term::{Atom, Term, atom, print};

/// What kind of quoted text is being read.
#[derive(Clone, Copy)]
pub(crate) enum Quoted {
    Atom,
    String { sigil: Option<Atom>, open: char, close: char },
    Triple { sigil: Option<Atom>, quotes: usize },
}

pub(crate) enum ScanError {
    /// A malformed or oversized `atom`, `var`, `integer`, `float`...
    Illegal(&'static str),
    /// A character that cannot stand here; none for a bad escape sequence.
    Character(Option<char>),
    Base(Term),
    UnterminatedChar,
    /// With the text that was read.
    Unterminated(Quoted, String),
    Indentation,
    WhiteSpace,
    AdjacentStrings,
}

impl ScanError {
    #[cold]
    pub(crate) fn at(self, location: Location) -> Box<Problem> {
        let name = |text: &str| Term::from(Atom::new(text));
        let plain = |code, message: &str| (code, message.to_owned(), name(code));
        let illegal = |what| ("illegal_token", format!("illegal {what}"), Term::tuple([name("illegal"), name(what)]));
        let (code, message, descriptor) = match &self {
            Self::Illegal(what) => illegal(*what),
            Self::Character(_) => illegal("character"),
            Self::Base(base) => ("base", format!("illegal base '{base}'"), Term::tuple([name("base"), base.clone()])),
            Self::UnterminatedChar => {
                ("unterminated", "unterminated character".into(), Term::tuple([name("unterminated"), name("char")]))
            }
            Self::Unterminated(quoted, text) => {
                let head: String = text.chars().take(16).collect();
                let (thing, what) = quoted.describe();
                let quote = if matches!(quoted, Quoted::Atom) { '\'' } else { '"' };
                let message = format!("unterminated {thing} starting with {}", print::quoted(&head, quote));
                ("unterminated", message, Term::tuple([name("unterminated"), what, Term::string(&head)]))
            }
            Self::Indentation => plain("indentation", "bad indentation in triple-quoted string"),
            Self::WhiteSpace => plain("white_space", "not white space after start of triple-quoted string"),
            Self::AdjacentStrings => plain("string_concat", "adjacent string literals without intervening white space"),
        };
        let mut problem = Problem::error(code, message).at(location);
        problem.hint = self.hint();
        problem.reason = Some(Reason { module: atom!("erl_scan"), descriptor });
        Box::new(problem)
    }

    fn hint(&self) -> Option<String> {
        let character = match self {
            Self::Character(character) => (*character)?,
            Self::Illegal("atom" | "var") => return Some("a name holds at most 255 characters".into()),
            Self::Indentation => return Some("indent every line at least as far as the closing quotes".into()),
            _ => return None,
        };
        let advice = match character {
            '\u{201c}'..='\u{201f}' => "is a curly quote; type a straight `\"`",
            '\u{2018}'..='\u{201b}' => "is a curly quote; type a straight `'`",
            '\u{2010}'..='\u{2015}' | '\u{2212}' => "is a typographic dash; type `-`",
            '\u{2026}' => "is an ellipsis; type `...`",
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "is an invisible, zero-width character; delete it",
            _ if character.is_whitespace() => "is a typographic space; type an ordinary one",
            '\u{fffe}' | '\u{ffff}' => "is not a character; delete it",
            _ => "is beyond Latin-1, so it can only stand in a string, a quoted atom or a comment",
        };
        Some(format!("U+{:04X} {advice}", u32::from(character)))
    }
}

impl Quoted {
    /// As a message names it, and as a descriptor does.
    fn describe(self) -> (String, Term) {
        let (string, sigil_tag) = (Term::from(atom!("string")), Term::from(atom!("sigil")));
        match self {
            Quoted::Atom => ("atom".into(), atom!("atom").into()),
            Quoted::String { sigil: None, .. } => ("string".into(), string),
            Quoted::String { sigil: Some(sigil), open, close } => (
                format!("~{}{open}{close} sigil string", sigil.as_str()),
                Term::tuple([sigil_tag, sigil.into(), open.into(), close.into()]),
            ),
            Quoted::Triple { sigil: None, quotes } => {
                ("triple-quoted string".into(), Term::tuple([string, quotes.into()]))
            }
            Quoted::Triple { sigil: Some(sigil), quotes } => (
                format!("triple-quoted ~{} sigil string", sigil.as_str()),
                Term::tuple([sigil_tag, sigil.into(), quotes.into()]),
            ),
        }
    }
}
