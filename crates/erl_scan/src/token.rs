//! Tokens, and the table that holds the values too large for one.

use std::sync::Arc;

use diagnostic::Location;
use term::{Atom, Release, Term, atom, print};

/// One token. `Copy`, so expanding a macro copies a slice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// Where it starts.
    pub at: Location,
}

const _: () = assert!(size_of::<Token>() == 16);

macro_rules! token_kinds {
    (words { $($word:ident = $word_text:literal),* $(,)? } marks { $($mark:ident = $mark_text:literal),* $(,)? }) => {
        /// The kinds of token, each with its value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind {
            /// An atom, bare or quoted.
            Atom(Atom),
            /// A variable, or `_`.
            Var(Atom),
            /// An integer from 0 to 2^32 - 1.
            Integer(u32),
            /// Any other integer; see [`Literals::number`].
            LargeInteger(Literal),
            /// A float; see [`Literals::number`].
            Float(Literal),
            /// `$a`
            Char(char),
            /// A string; see [`Literals::string`].
            String(Literal),
            /// The `~name` before a string.
            SigilPrefix(Atom),
            /// The name, usually empty, after a sigil's string.
            SigilSuffix(Atom),
            /// A Latin-1 character that no rule of the grammar uses.
            Other(char),
            /// The full stop that ends a form.
            Dot,
            $(#[doc = concat!("`", $word_text, "`")] $word,)*
            $(#[doc = concat!("`", $mark_text, "`")] $mark,)*
        }

        impl TokenKind {
            /// The text of a reserved word or a punctuation mark.
            pub fn text(self) -> Option<&'static str> {
                match self {
                    $(Self::$word => Some($word_text),)*
                    $(Self::$mark => Some($mark_text),)*
                    Self::Dot => Some("."),
                    _ => None,
                }
            }

            /// The reserved word that is written as `text`.
            #[inline]
            pub fn reserved_word(text: &str) -> Option<Self> {
                match text { $($word_text => Some(Self::$word),)* _ => None }
            }
        }
    };
}

token_kinds! {
    words {
        After = "after", And = "and", AndAlso = "andalso", Band = "band", Begin = "begin", Bnot = "bnot", Bor = "bor",
        Bsl = "bsl", Bsr = "bsr", Bxor = "bxor", Case = "case", Catch = "catch", Cond = "cond", Div = "div",
        Else = "else", End = "end", Fun = "fun", If = "if", Let = "let", Maybe = "maybe", Not = "not", Of = "of",
        Or = "or", OrElse = "orelse", Receive = "receive", Rem = "rem", Try = "try", When = "when", Xor = "xor",
    }
    marks {
        OpenParen = "(", CloseParen = ")", OpenBrace = "{", CloseBrace = "}", OpenBracket = "[", CloseBracket = "]",
        OpenBinary = "<<", CloseBinary = ">>", Comma = ",", Semicolon = ";", Colon = ":", DoubleColon = "::",
        Period = ".", Range = "..", Ellipsis = "...", Hash = "#", HashUnderscore = "#_", Question = "?",
        Bar = "|", DoubleBar = "||", Zip = "&&", Arrow = "->", Assoc = "=>", Exact = ":=",
        ListArrow = "<-", StrictListArrow = "<:-", BinaryArrow = "<=", StrictBinaryArrow = "<:=",
        Match = "=", MaybeMatch = "?=", Send = "!", Plus = "+", Minus = "-", Star = "*", Slash = "/",
        Append = "++", Remove = "--", Equal = "==", NotEqual = "/=", ExactEqual = "=:=", ExactNotEqual = "=/=",
        Less = "<", LessOrEqual = "=<", Greater = ">", GreaterOrEqual = ">=",
    }
}

/// The place of a token's value in its [`Literals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal(u32);

/// The strings and large numbers of a sequence of tokens.
#[derive(Clone, Debug, Default)]
pub struct Literals {
    strings: Vec<Arc<str>>,
    numbers: Vec<Term>,
}

/// Moves tokens over to the table that their own was [appended](Literals::append) to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rebase {
    strings: u32,
    numbers: u32,
}

impl Literals {
    /// The text of a [`TokenKind::String`].
    #[inline]
    pub fn string(&self, literal: Literal) -> &Arc<str> {
        &self.strings[literal.0 as usize]
    }

    /// The value of a [`TokenKind::LargeInteger`] or [`TokenKind::Float`].
    #[inline]
    pub fn number(&self, literal: Literal) -> &Term {
        &self.numbers[literal.0 as usize]
    }

    /// A token for `text`.
    pub fn add_string(&mut self, text: impl Into<Arc<str>>) -> TokenKind {
        self.strings.push(text.into());
        TokenKind::String(Literal(self.strings.len() as u32 - 1))
    }

    /// A token for an integer or a float.
    pub fn add_number(&mut self, number: Term) -> TokenKind {
        if let Some(small) = number.as_i64().and_then(|value| u32::try_from(value).ok()) {
            return TokenKind::Integer(small);
        }
        let kind = if matches!(number, Term::Float(_)) { TokenKind::Float } else { TokenKind::LargeInteger };
        self.numbers.push(number);
        kind(Literal(self.numbers.len() as u32 - 1))
    }

    /// Adds all the values of `other`.
    pub fn append(&mut self, other: &Literals) -> Rebase {
        let rebase = Rebase { strings: self.strings.len() as u32, numbers: self.numbers.len() as u32 };
        self.strings.extend_from_slice(&other.strings);
        self.numbers.extend_from_slice(&other.numbers);
        rebase
    }

    /// The value of a token, or the name of its mark or word. Like `erl_scan:symbol/1`.
    pub fn symbol(&self, kind: TokenKind) -> Term {
        match kind {
            TokenKind::Atom(name) | TokenKind::Var(name) | TokenKind::SigilPrefix(name) => name.into(),
            TokenKind::SigilSuffix(name) => Term::string(name.as_str()),
            TokenKind::Integer(value) => value.into(),
            TokenKind::LargeInteger(literal) | TokenKind::Float(literal) => self.number(literal).clone(),
            TokenKind::Char(character) => character.into(),
            TokenKind::String(literal) => Term::string(self.string(literal)),
            TokenKind::Other(character) => Atom::new(character.encode_utf8(&mut [0; 4])).into(),
            TokenKind::Dot => atom!("dot").into(),
            _ => Atom::new(kind.text().unwrap_or_default()).into(),
        }
    }

    /// The token as it could be written in source.
    pub fn spelling(&self, kind: TokenKind) -> String {
        match kind {
            TokenKind::Var(name) => name.as_str().into(),
            TokenKind::Char(character) => print::character(character).to_string(),
            TokenKind::String(literal) => print::quoted(self.string(literal), '"').to_string(),
            TokenKind::Other(character) => character.into(),
            _ => kind.text().map_or_else(|| self.symbol(kind).to_string(), String::from),
        }
    }
}

impl Rebase {
    /// The same token in the joined table.
    #[inline]
    pub fn apply(self, token: Token) -> Token {
        let kind = match token.kind {
            TokenKind::String(Literal(index)) => TokenKind::String(Literal(index + self.strings)),
            TokenKind::Float(Literal(index)) => TokenKind::Float(Literal(index + self.numbers)),
            TokenKind::LargeInteger(Literal(index)) => TokenKind::LargeInteger(Literal(index + self.numbers)),
            kind => kind,
        };
        Token { kind, ..token }
    }
}

/// A sequence of tokens, with all that is needed to parse it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tokens {
    /// The tokens.
    pub list: Vec<Token>,
    /// Their strings and large numbers.
    pub literals: Literals,
    /// The release whose syntax they are scanned and parsed by.
    pub release: Release,
}

impl Tokens {
    /// No tokens yet, in the syntax of `release`.
    pub fn new(release: Release) -> Self {
        Tokens { release, ..Tokens::default() }
    }

    /// Forgets the tokens and their values, and keeps the memory.
    pub fn clear(&mut self) {
        self.list.clear();
        self.literals.strings.clear();
        self.literals.numbers.clear();
    }

    /// One of these tokens as `erl_scan` gives it: `{Category, Location}` or `{Category, Location, Symbol}`.
    pub fn to_term(&self, token: Token) -> Term {
        let symbol = self.literals.symbol(token.kind);
        let category = match token.kind {
            TokenKind::Atom(_) => "atom",
            TokenKind::Var(_) => "var",
            TokenKind::Integer(_) | TokenKind::LargeInteger(_) => "integer",
            TokenKind::Float(_) => "float",
            TokenKind::Char(_) => "char",
            TokenKind::String(_) => "string",
            TokenKind::SigilPrefix(_) => "sigil_prefix",
            TokenKind::SigilSuffix(_) => "sigil_suffix",
            _ => return Term::tuple([symbol, token.at.to_term()]),
        };
        Term::tuple([Atom::new(category).into(), token.at.to_term(), symbol])
    }
}
