//! Everything in quotes: strings, sigils, quoted atoms and characters.

use std::borrow::Cow;

use diagnostic::Location;
use term::Atom;

use crate::error::{Quoted, ScanError};
use crate::scanner::{Scanned, Scanner, intern, is_noncharacter, is_white_space};
use crate::{Token, TokenKind, Tokens};

enum BadEscape {
    Illegal,
    EndOfText,
}

fn right_of(at: Location, columns: usize) -> Location {
    let (line, column) = at.position();
    Location::new(line, column.saturating_add(columns as u32))
}

fn closing_delimiter(open: u8) -> Option<u8> {
    match open {
        b'(' => Some(b')'),
        b'[' | b'{' | b'<' => Some(open + 2),
        b'/' | b'|' | b'#' | b'`' | b'\'' | b'"' => Some(open),
        _ => None,
    }
}

impl<'a> Scanner<'a> {
    pub(crate) fn character(&mut self) -> Scanned<TokenKind> {
        let at = self.location();
        self.skip(1);
        let value = match self.bump() {
            Some('\\') => self.escape(),
            Some(character) if is_noncharacter(character) => Err(BadEscape::Illegal),
            other => other.ok_or(BadEscape::EndOfText),
        };
        value.map(TokenKind::Char).map_err(|fault| match fault {
            BadEscape::Illegal => ScanError::Character(None).at(at),
            BadEscape::EndOfText => ScanError::UnterminatedChar.at(at),
        })
    }

    pub(crate) fn quoted_atom(&mut self) -> Scanned<TokenKind> {
        let at = self.location();
        let name = self.delimited(Quoted::Atom, b'\'', true)?;
        intern(&name, "atom", at).map(TokenKind::Atom)
    }

    pub(crate) fn sigil(&mut self, tokens: &mut Tokens) -> Scanned {
        let at = self.location();
        self.skip(1);
        let name = intern(self.name(), "sigil_prefix", at)?;
        tokens.list.push(Token { kind: TokenKind::SigilPrefix(name), at });
        self.string(Some(name), tokens)
    }

    /// Reads a string from its opening delimiter, and the suffix if it belongs to a sigil.
    pub(crate) fn string(&mut self, sigil: Option<Atom>, tokens: &mut Tokens) -> Scanned {
        let at = self.location();
        let sigil_name = sigil.map(Atom::as_str);
        let text = if self.rest().starts_with(b"\"\"\"") {
            self.triple_quoted(sigil, matches!(sigil_name, Some("b" | "s")))?.into()
        } else {
            let open = self.byte(0);
            let close = closing_delimiter(open).ok_or_else(|| ScanError::Illegal("string").at(at))?;
            let quoted = Quoted::String { sigil, open: open.into(), close: close.into() };
            self.delimited(quoted, close, matches!(sigil_name, None | Some("" | "b" | "s")))?
        };
        tokens.list.push(Token { kind: tokens.literals.add_string(text), at });
        if sigil.is_some() {
            let at = self.location();
            let suffix = self.name();
            tokens.list.push(Token { kind: TokenKind::SigilSuffix(intern(suffix, "sigil_suffix", at)?), at });
            if !suffix.is_empty() {
                return Ok(());
            }
        }
        if self.byte(0) == b'"' { Err(ScanError::AdjacentStrings.at(self.location())) } else { Ok(()) }
    }

    /// Passes the ASCII characters that stand for themselves, and returns them.
    #[inline]
    fn plain_run(&mut self, close: u8) -> &'a str {
        let start = self.position.offset;
        self.skip_run(|byte| (byte != close) & (byte != b'\\') & (byte != b'\n') & byte.is_ascii());
        self.since(start)
    }

    /// The next character of quoted text, with an escape sequence resolved; none at the end of the text.
    fn quoted_character(&mut self, escapes: bool) -> Scanned<Option<char>> {
        let at = self.location();
        match self.bump() {
            Some('\\') if escapes => match self.escape() {
                Ok(character) => Ok(Some(character)),
                Err(BadEscape::EndOfText) => Ok(None),
                Err(BadEscape::Illegal) => Err(ScanError::Character(None).at(at)),
            },
            Some(character) if is_noncharacter(character) => Err(ScanError::Character(Some(character)).at(at)),
            other => Ok(other),
        }
    }

    fn delimited(&mut self, quoted: Quoted, close: u8, escapes: bool) -> Scanned<Cow<'a, str>> {
        self.skip(1);
        let at = self.location();
        let mut text = Cow::Borrowed(self.plain_run(close));
        while self.byte(0) != close {
            match self.quoted_character(escapes)? {
                Some(character) => text.to_mut().push(character),
                None => return Err(ScanError::Unterminated(quoted, text.into_owned()).at(at)),
            }
            text.to_mut().push_str(self.plain_run(close));
        }
        self.skip(1);
        Ok(text)
    }

    fn triple_quoted(&mut self, sigil: Option<Atom>, escapes: bool) -> Scanned<String> {
        let at = self.location();
        let start = self.position.offset;
        self.skip_while(|byte| byte == b'"');
        let delimiter = self.since(start);
        let quotes = delimiter.len();

        // All the lines, and where each ends, since an escape may put a newline inside one.
        let (mut text, mut ends) = (String::new(), Vec::new());
        let indent = loop {
            text.push_str(self.plain_run(b'\n'));
            let line = self.location().line();
            let Some(character) = self.quoted_character(escapes)? else {
                return Err(ScanError::Unterminated(Quoted::Triple { sigil, quotes }, text).at(right_of(at, quotes)));
            };
            text.push(character);
            if self.location().line() == line {
                continue;
            }
            ends.push(text.len());
            let start = self.position.offset;
            self.skip_while(|byte| byte == b' ');
            while self.peek().is_some_and(|next| next != '\n' && is_white_space(next)) {
                self.bump();
            }
            let indent = self.since(start);
            if self.rest().starts_with(delimiter.as_bytes()) {
                self.skip(quotes);
                break indent;
            }
            text.push_str(indent);
        };

        if let Some(column) = text[..ends[0]].chars().position(|character| !is_white_space(character)) {
            return Err(ScanError::WhiteSpace.at(right_of(at, quotes + column)));
        }
        let mut content = String::with_capacity(text.len());
        let mut last_line = "";
        for (bounds, number) in ends.windows(2).zip(at.line() + 1..) {
            let line = &text[bounds[0]..bounds[1]];
            last_line = match line.strip_prefix(indent) {
                Some(stripped) => stripped,
                None if matches!(line, "\n" | "\r\n") => line,
                None => {
                    let matching = line.chars().zip(indent.chars()).take_while(|(a, b)| a == b).count();
                    return Err(ScanError::Indentation.at(Location::new(number, matching as u32 + 1)));
                }
            };
            content.push_str(last_line);
        }
        let line_end = if last_line.ends_with("\r\n") { 2 } else { 1 };
        content.truncate(content.len().saturating_sub(line_end));
        Ok(content)
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Result<char, BadEscape> {
        let start = self.position.offset;
        let code = match self.bump().ok_or(BadEscape::EndOfText)? {
            '0'..='7' => {
                self.skip(self.rest().iter().take(2).take_while(|byte| matches!(byte, b'0'..=b'7')).count());
                u32::from_str_radix(self.since(start), 8).ok()
            }
            'x' | '^' if self.rest().is_empty() => return Err(BadEscape::EndOfText),
            'x' if self.byte(0) == b'{' => {
                self.skip(1);
                self.skip_while(|byte| byte.is_ascii_hexdigit());
                let digits = self.since(start + 2);
                if self.peek().ok_or(BadEscape::EndOfText)? != '}' {
                    return Err(BadEscape::Illegal);
                }
                self.skip(1);
                u32::from_str_radix(digits, 16).ok()
            }
            'x' if self.byte(0).is_ascii_hexdigit() && self.byte(1).is_ascii_hexdigit() => {
                self.skip(2);
                u32::from_str_radix(self.since(start + 1), 16).ok()
            }
            'x' => None,
            '^' => {
                let code = match self.byte(0) {
                    b'?' => 0x7f,
                    letter @ (b'@'..=b'_' | b'a'..=b'z') => letter & 0x1f,
                    _ => return Err(BadEscape::Illegal),
                };
                self.skip(1);
                Some(code.into())
            }
            'b' => Some(8),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'e' => Some(27),
            's' => Some(32),
            'd' => Some(127),
            other => Some(other.into()),
        };
        code.and_then(char::from_u32).filter(|&character| !is_noncharacter(character)).ok_or(BadEscape::Illegal)
    }
}
