//! The scanner's main loop: white space, comments, names and punctuation.
//!
//! Works on bytes, and decodes a character only where one is not ASCII. After an error it stands where OTP's scanner
//! would go on, so the errors that follow are erlc's too.

use diagnostic::{Location, Problem};
use term::{Atom, Release};

use crate::error::ScanError;
use crate::names::{is_name_byte, run_length, short_name};
use crate::{Token, TokenKind, Tokens};

pub(crate) type Scanned<T = ()> = Result<T, Box<Problem>>;

/// How far a [`Scanner`] has come in its text.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub(crate) offset: usize,
    line: u32,
    /// The offset less the column, which changes only at a newline or a character of several bytes.
    margin: usize,
}

impl Default for Position {
    fn default() -> Self {
        Position { offset: 0, line: 1, margin: usize::MAX }
    }
}

impl Position {
    /// The line and column of the next character.
    #[inline]
    pub fn location(self) -> Location {
        Location::new(self.line, self.offset.wrapping_sub(self.margin) as u32)
    }

    /// The number of bytes before the next character.
    pub fn offset(self) -> usize {
        self.offset
    }

    /// The same place, once the text before it has been dropped.
    pub(crate) fn as_start(self) -> Self {
        Position { offset: 0, margin: self.margin.wrapping_sub(self.offset), ..self }
    }
}

/// Reads a text one form at a time.
#[derive(Clone, Debug)]
pub struct Scanner<'a> {
    pub(crate) text: &'a str,
    pub(crate) position: Position,
}

/// What one step of the scanner came to.
#[derive(PartialEq)]
pub(crate) enum Step {
    Token,
    Dot,
    End,
}

pub(crate) fn is_white_space(character: char) -> bool {
    matches!(character, '\0'..=' ' | '\u{80}'..='\u{a0}')
}

/// Erlang refuses these two code points everywhere.
pub(crate) fn is_noncharacter(character: char) -> bool {
    matches!(character, '\u{fffe}' | '\u{ffff}')
}

fn is_latin1_letter(character: char) -> bool {
    matches!(character, 'À'..='ÿ') && !matches!(character, '×' | '÷')
}

/// The atom `name`, unless it is too long to be one.
#[inline]
pub(crate) fn intern(name: &str, what: &'static str, at: Location) -> Scanned<Atom> {
    if name.len() > Atom::MAX_CHARACTERS && name.chars().count() > Atom::MAX_CHARACTERS {
        return Err(ScanError::Illegal(what).at(at));
    }
    Ok(Atom::new(name))
}

impl<'a> Scanner<'a> {
    /// A scanner at line 1, column 1.
    pub fn new(text: &'a str) -> Self {
        Scanner::resume(text, Position::default())
    }

    /// A scanner that goes on from the [`position`](Self::position) of another in the same text.
    pub fn resume(text: &'a str, position: Position) -> Self {
        Scanner { text, position }
    }

    /// How far the scanner has come.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Appends the tokens up to and including the next full stop. Returns false if the text ended before one.
    ///
    /// After an error, the next call goes on behind it.
    pub fn form(&mut self, tokens: &mut Tokens) -> Result<bool, Box<Problem>> {
        loop {
            match self.step(tokens)? {
                Step::Token => {}
                step => return Ok(step == Step::Dot),
            }
        }
    }

    #[inline]
    pub(crate) fn location(&self) -> Location {
        self.position.location()
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position.offset..]
    }

    /// The byte that is `ahead` bytes on, or zero beyond the end.
    #[inline]
    pub(crate) fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.position.offset + ahead).copied().unwrap_or(0)
    }

    /// Passes bytes that are known to be ASCII and not newlines.
    #[inline]
    pub(crate) fn skip(&mut self, bytes: usize) {
        self.position.offset += bytes;
    }

    #[inline]
    pub(crate) fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.skip(self.rest().iter().take_while(|&&byte| wanted(byte)).count());
    }

    /// The same, for a run that is often long. `wanted` should have no branches.
    #[inline(always)]
    pub(crate) fn skip_run(&mut self, wanted: impl Fn(u8) -> bool) {
        self.skip(run_length(self.rest(), wanted));
    }

    #[inline]
    pub(crate) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.position.offset]
    }

    pub(crate) fn peek(&self) -> Option<char> {
        self.text[self.position.offset..].chars().next()
    }

    /// Passes any one character.
    pub(crate) fn bump(&mut self) -> Option<char> {
        let character = self.peek()?;
        if character == '\n' {
            self.newline();
        } else {
            self.position.offset += character.len_utf8();
            self.position.margin = self.position.margin.wrapping_add(character.len_utf8() - 1);
        }
        Some(character)
    }

    #[inline]
    fn newline(&mut self) {
        let Position { offset, line, .. } = self.position;
        self.position = Position { offset: offset + 1, line: line.saturating_add(1), margin: offset };
    }

    /// Reads one token, or the three of a sigil.
    #[inline]
    pub(crate) fn step(&mut self, tokens: &mut Tokens) -> Scanned<Step> {
        use TokenKind as T;
        let first = loop {
            let Some(&byte) = self.text.as_bytes().get(self.position.offset) else { return Ok(Step::End) };
            match byte {
                b'\n' => {
                    self.newline();
                    self.skip_run(|byte| (byte == b' ') | (byte == b'\t'));
                }
                ..=b' ' => self.skip(1),
                b'%' => self.comment()?,
                0xc2 if self.byte(1) <= 0xa0 => drop(self.bump()),
                _ => break byte,
            }
        };
        let at = self.location();
        let since = |release| tokens.release >= release;
        let (kind, width) = match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' if let Some(name) = short_name(self.text, self.position.offset) => name,
            b'a'..=b'z' => (self.word(at)?, 0),
            b'A'..=b'Z' | b'_' => (T::Var(intern(self.name(), "var", at)?), 0),
            b'0'..=b'9' => (self.number(tokens)?, 0),
            b',' => (T::Comma, 1),
            b'(' => (T::OpenParen, 1),
            b')' => (T::CloseParen, 1),
            b'{' => (T::OpenBrace, 1),
            b'}' => (T::CloseBrace, 1),
            b'[' => (T::OpenBracket, 1),
            b']' => (T::CloseBracket, 1),
            b';' => (T::Semicolon, 1),
            b'!' => (T::Send, 1),
            b'*' => (T::Star, 1),
            b'\'' => (self.quoted_atom()?, 0),
            b'$' => (self.character()?, 0),
            b'"' => return self.string(None, tokens).map(|()| Step::Token),
            b'~' => return self.sigil(tokens).map(|()| Step::Token),
            0x80.. => (self.beyond_ascii(at)?, 0),
            _ => match (first, self.byte(1), self.byte(2)) {
                (b'-', b'>', _) => (T::Arrow, 2),
                (b'-', b'-', _) => (T::Remove, 2),
                (b'-', ..) => (T::Minus, 1),
                (b'=', b':', b'=') => (T::ExactEqual, 3),
                (b'=', b'/', b'=') => (T::ExactNotEqual, 3),
                (b'=', b'<', _) => (T::LessOrEqual, 2),
                (b'=', b'>', _) => (T::Assoc, 2),
                (b'=', b'=', _) => (T::Equal, 2),
                (b'=', ..) => (T::Match, 1),
                (b':', b'=', _) => (T::Exact, 2),
                (b':', b':', _) => (T::DoubleColon, 2),
                (b':', ..) => (T::Colon, 1),
                (b'.', b'.', b'.') => (T::Ellipsis, 3),
                (b'.', b'.', _) => (T::Range, 2),
                (b'.', ..) => (self.period(), 0),
                (b'|', b'|', _) => (T::DoubleBar, 2),
                (b'|', ..) => (T::Bar, 1),
                (b'<', b'<', _) => (T::OpenBinary, 2),
                (b'<', b'-', _) => (T::ListArrow, 2),
                (b'<', b'=', _) => (T::BinaryArrow, 2),
                (b'<', b':', b'-') if since(Release::Otp28) => (T::StrictListArrow, 3),
                (b'<', b':', b'=') if since(Release::Otp28) => (T::StrictBinaryArrow, 3),
                (b'<', ..) => (T::Less, 1),
                (b'>', b'>', _) => (T::CloseBinary, 2),
                (b'>', b'=', _) => (T::GreaterOrEqual, 2),
                (b'>', ..) => (T::Greater, 1),
                (b'+', b'+', _) => (T::Append, 2),
                (b'+', ..) => (T::Plus, 1),
                (b'/', b'=', _) => (T::NotEqual, 2),
                (b'/', ..) => (T::Slash, 1),
                (b'#', b'_', _) if since(Release::Otp29) => (T::HashUnderscore, 2),
                (b'#', ..) => (T::Hash, 1),
                (b'?', b'=', _) => (T::MaybeMatch, 2),
                (b'?', ..) => (T::Question, 1),
                (b'&', b'&', _) if since(Release::Otp28) => (T::Zip, 2),
                _ => (T::Other(first.into()), 1),
            },
        };
        self.skip(width);
        tokens.list.push(Token { kind, at });
        Ok(if matches!(kind, T::Dot) { Step::Dot } else { Step::Token })
    }

    fn comment(&mut self) -> Scanned {
        let at = self.location();
        let rest = self.rest();
        // 0xEF leads the two noncharacters. A comment that may hold one, or that ends the text, is read slowly.
        if let Some(length) = memchr::memchr2(b'\n', 0xef, rest).filter(|&length| rest[length] == b'\n') {
            self.skip(length);
            return Ok(());
        }
        while let Some(character) = self.bump().filter(|&character| character != '\n') {
            if is_noncharacter(character) {
                return Err(ScanError::Character(Some(character)).at(at));
            }
        }
        Ok(())
    }

    /// A full stop takes the white space character after it along.
    fn period(&mut self) -> TokenKind {
        self.skip(1);
        match self.peek() {
            None | Some('%') => {}
            Some(character) if is_white_space(character) => drop(self.bump()),
            Some(_) => return TokenKind::Period,
        }
        TokenKind::Dot
    }

    #[inline]
    pub(crate) fn name(&mut self) -> &'a str {
        let start = self.position.offset;
        self.skip_run(is_name_byte);
        while self.byte(0) == 0xc3 && self.peek().is_some_and(is_latin1_letter) {
            self.bump();
            self.skip_while(is_name_byte);
        }
        self.since(start)
    }

    #[inline]
    fn word(&mut self, at: Location) -> Scanned<TokenKind> {
        let name = self.name();
        TokenKind::reserved_word(name).map_or_else(|| intern(name, "atom", at).map(TokenKind::Atom), Ok)
    }

    #[cold]
    fn beyond_ascii(&mut self, at: Location) -> Scanned<TokenKind> {
        match self.peek() {
            Some(letter @ 'ß'..) if is_latin1_letter(letter) => self.word(at),
            Some(letter) if is_latin1_letter(letter) => intern(self.name(), "var", at).map(TokenKind::Var),
            _ => match self.bump() {
                Some(mark @ ..='ÿ') => Ok(TokenKind::Other(mark)),
                other => Err(ScanError::Character(other).at(at)),
            },
        }
    }
}
