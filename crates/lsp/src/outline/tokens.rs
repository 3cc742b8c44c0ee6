//! The compiler's tokens, for text that may be half typed: with their bytes, in forms, and with their brackets paired.

use std::ops::Range;

use erl_scan::{Scanner, Token, TokenKind as T, Tokens};
use term::Atom;

use crate::text::Span;

/// What [`Form::kind`] gives beyond the end.
const NOTHING: T = T::Other('\0');

/// How many open brackets a closing one may end on the way to its own.
const MOST_LEFT_OPEN: usize = 16;

/// Some tokens of a form, by their positions.
pub(super) type Part = Range<usize>;

pub(super) struct Form<'a> {
    text: &'a str,
    scanned: &'a Tokens,
    tokens: &'a [Token],
    offsets: &'a [u32],
    /// For each token the position after it, or after all that it opens.
    after: Vec<u32>,
    /// Whether a token opens something, and that is closed.
    is_closed: Vec<bool>,
}

pub(super) fn for_each_form(text: &str, mut visit: impl FnMut(&Form)) {
    let (mut scanned, mut offsets) = (Tokens::default(), Vec::new());
    let mut start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    while start < text.len() {
        scanned.clear();
        offsets.clear();
        while start < text.len() && scanned.list.last().is_none_or(|last| last.kind != T::Dot) {
            start = scan(text, start, &mut scanned, &mut offsets);
        }
        for part in Form::new(text, &scanned, &offsets, 0..offsets.len()).divided(&mut visit) {
            visit(&Form::new(text, &scanned, &offsets, part));
        }
    }
}

/// Adds the tokens up to the next full stop or mistake, and tells where to go on.
fn scan(text: &str, start: usize, scanned: &mut Tokens, offsets: &mut Vec<u32>) -> usize {
    let (mut scanner, first) = (Scanner::new(&text[start..]), scanned.list.len());
    let mistake = scanner.form(scanned).err();
    let mut walk = Walk { text, offset: start, line: 1, column: 1 };
    offsets.extend(scanned.list[first..].iter().map(|token| walk.to(token.at.position()) as u32));
    let line_end = |offset: usize| text[offset..].find('\n').map_or(text.len(), |length| offset + length);

    // A quote that is not closed yet pairs up with the next one, and what that opens then looks like code.
    let is_left_open = |&index: &usize| {
        let (token, offset) = (scanned.list[index], offsets[index] as usize);
        let next = scanned.list.get(index + 1);
        matches!(token.kind, T::String(_) | T::Atom(_))
            && text[offset..].starts_with(['"', '\''])
            && next.is_none_or(|next| next.at.line() > token.at.line())
            && !text[offset..].starts_with("\"\"\"")
            && text[offset..offset + quoted_length(&text[offset..])].contains('\n')
            && (matches!(token.kind, T::Atom(_)) || !next.is_some_and(|next| may_follow_string(next.kind)))
    };
    if let Some(index) = (first..offsets.len()).find(is_left_open) {
        let resume = line_end(offsets[index] as usize);
        scanned.list.truncate(index);
        offsets.truncate(index);
        return resume;
    }
    match mistake.filter(|mistake| mistake.code == "unterminated").and_then(|mistake| mistake.location) {
        Some(at) => line_end(walk.to(at.position())),
        None => start + scanner.position().offset(),
    }
    .max(text.ceil_char_boundary(start + 1))
}

fn may_follow_string(kind: T) -> bool {
    use T::*;
    matches!(kind, Comma | Semicolon | Dot | CloseParen | CloseBrace | CloseBracket | CloseBinary | Slash | Append)
        || matches!(kind, String(_) | SigilSuffix(_) | Question | Bar | DoubleBar | Arrow | Assoc | Match | End | Of)
}

/// The length of what starts with a quote, up to the one that closes it.
fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}

/// Finds the bytes of the scanner's lines and columns, which must come in order.
struct Walk<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    column: u32,
}

impl Walk<'_> {
    fn to(&mut self, (line, column): (u32, u32)) -> usize {
        let bytes = self.text.as_bytes();
        while self.line < line {
            self.offset = memchr::memchr(b'\n', &bytes[self.offset..]).map_or(bytes.len(), |at| self.offset + at + 1);
            (self.line, self.column) = (self.line + 1, 1);
        }
        let ahead = column.saturating_sub(self.column) as usize;
        if bytes.get(self.offset..self.offset + ahead).is_some_and(<[u8]>::is_ascii) {
            (self.offset, self.column) = (self.offset + ahead, self.column + ahead as u32);
        }
        while self.column < column && self.offset < bytes.len() {
            self.offset += bytes[self.offset].leading_ones().max(1) as usize;
            self.column += 1;
        }
        self.offset
    }
}

impl<'a> Form<'a> {
    fn new(text: &'a str, scanned: &'a Tokens, offsets: &'a [u32], part: Part) -> Self {
        let (after, is_closed) = ((1..=part.len() as u32).collect(), vec![false; part.len()]);
        let mut form =
            Form { text, scanned, tokens: &scanned.list[part.clone()], offsets: &offsets[part], after, is_closed };
        let mut open: Vec<(usize, T)> = Vec::new();
        for index in 0..form.tokens.len() {
            let kind = form.kind(index);
            if let Some(closer) = form.closer(index) {
                open.push((index, closer));
            } else if matches!(kind, T::CloseParen | T::CloseBrace | T::CloseBracket | T::CloseBinary | T::End)
                && let Some(depth) = open.iter().rev().take(MOST_LEFT_OPEN).position(|&(_, closer)| closer == kind)
            {
                for (opener, closer) in open.drain(open.len() - 1 - depth..) {
                    form.is_closed[opener] = closer == kind;
                    form.after[opener] = (index + usize::from(closer == kind)) as u32;
                }
            }
        }
        let end = form.all().end as u32;
        open.into_iter().for_each(|(opener, _)| form.after[opener] = end);
        form
    }

    fn closer(&self, index: usize) -> Option<T> {
        let previous = self.kind(index.wrapping_sub(1));
        match self.kind(index) {
            T::OpenParen => Some(T::CloseParen),
            T::OpenBrace => Some(T::CloseBrace),
            T::OpenBracket => Some(T::CloseBracket),
            T::OpenBinary => Some(T::CloseBinary),
            T::Begin | T::Case | T::If | T::Maybe | T::Receive | T::Try if !matches!(previous, T::Hash) => {
                (index != 1 || previous != T::Minus).then_some(T::End)
            }
            T::Fun if !self.is_type_attribute() => {
                let head = index + 1 + usize::from(matches!(self.kind(index + 1), T::Var(_)));
                let is_type = self.kind(index + 2) == T::OpenParen && self.kind(index + 1) == T::OpenParen;
                (self.kind(head) == T::OpenParen && !(is_type && self.kind(0) == T::Minus) && !self.is_any_fun(index))
                    .then_some(T::End)
            }
            _ => None,
        }
    }

    /// Whether this is the type `fun()`.
    fn is_any_fun(&self, index: usize) -> bool {
        self.kind(index + 2) == T::CloseParen && !matches!(self.kind(index + 3), T::Arrow | T::When)
    }

    fn is_type_attribute(&self) -> bool {
        self.kind(0) == T::Minus
            && self
                .atom(1)
                .is_some_and(|name| ["spec", "callback", "type", "opaque", "nominal"].contains(&name.as_str()))
    }

    /// Visits the form if it is one. If it is several that lack their full stops, gives those instead.
    fn divided(&self, visit: &mut impl FnMut(&Form)) -> Vec<Part> {
        let starts: Vec<_> = (1..self.tokens.len()).filter(|&index| self.looks_like_start(index)).collect();
        if starts.is_empty() || self.parses() {
            visit(self);
            return Vec::new();
        }
        let ends = starts.iter().copied().chain([self.tokens.len()]);
        [0].into_iter().chain(starts.iter().copied()).zip(ends).map(|(start, end)| start..end).collect()
    }

    /// Whether a line starts with an attribute or the head of a function, that is not simply the next clause.
    fn looks_like_start(&self, index: usize) -> bool {
        if self.text.as_bytes()[self.offsets[index] as usize - 1] != b'\n' {
            return false;
        }
        match (self.kind(index), self.kind(index + 1)) {
            (T::Minus, T::Atom(_)) => true,
            (T::Atom(_), T::OpenParen) => {
                let is_next_clause = self.kind(index - 1) == T::Semicolon && self.is_whole_before(index);
                !is_next_clause && matches!(self.kind(self.after(index + 1)), T::Arrow | T::When)
            }
            _ => false,
        }
    }

    /// Whether the clause before a position leaves nothing open. Only its last lines are looked at.
    fn is_whole_before(&self, position: usize) -> bool {
        let starts_line = |index: usize| index == 0 || self.text.as_bytes()[self.offsets[index] as usize - 1] == b'\n';
        for index in (0..position).rev() {
            if self.after(index) > position {
                return false;
            }
            if starts_line(index) && self.atom(index).is_some() {
                break;
            }
        }
        true
    }

    /// Whether the parser takes the form, with a variable for each macro.
    fn parses(&self) -> bool {
        let mut plain = self.scanned.clone();
        plain.list.clear();
        let mut index = 0;
        while let Some(&token) = self.tokens.get(index) {
            let is_macro = token.kind == T::Question;
            plain.list.push(if is_macro { Token { kind: T::Var(Atom::UNDERSCORE), ..token } } else { token });
            index = match is_macro {
                true if self.kind(index + 2) == T::OpenParen => self.after(index + 2),
                true => index + 2,
                false => index + 1,
            };
        }
        let is_macro_definition = self.atom(1) == Some(term::atom!("define")) && self.after(2) + 1 == self.tokens.len();
        is_macro_definition && self.is_closed(2) || erl_parse::parse_form(&plain).is_ok()
    }

    pub fn kind(&self, index: usize) -> T {
        self.tokens.get(index).map_or(NOTHING, |token| token.kind)
    }

    pub fn atom(&self, index: usize) -> Option<Atom> {
        if let T::Atom(atom) = self.kind(index) { Some(atom) } else { None }
    }

    /// An atom or a variable, as the name of a macro can be.
    pub fn word(&self, index: usize) -> Option<Atom> {
        if let T::Atom(atom) | T::Var(atom) = self.kind(index) { Some(atom) } else { None }
    }

    pub fn string(&self, index: usize) -> Option<&str> {
        if let T::String(literal) = self.kind(index) { Some(self.scanned.literals.string(literal)) } else { None }
    }

    /// The tokens, without the full stop.
    pub fn all(&self) -> Part {
        0..self.tokens.len() - usize::from(self.tokens.last().is_some_and(|last| last.kind == T::Dot))
    }

    /// The position after a token, or after all that it opens.
    pub fn after(&self, index: usize) -> usize {
        self.after.get(index).map_or(index + 1, |&after| after as usize)
    }

    pub fn is_closed(&self, opener: usize) -> bool {
        self.is_closed.get(opener) == Some(&true)
    }

    pub fn inside(&self, opener: usize) -> Part {
        opener + 1..self.after(opener) - usize::from(self.is_closed(opener))
    }

    /// The positions of the tokens that are not within others.
    pub fn outermost(&self, part: Part) -> impl Iterator<Item = usize> + use<'_> {
        std::iter::successors(Some(part.start), |&index| Some(self.after(index))).take_while(move |&at| at < part.end)
    }

    pub fn find(&self, part: Part, wanted: impl Fn(T) -> bool) -> Option<usize> {
        self.outermost(part).find(|&index| wanted(self.kind(index)))
    }

    /// What stands before the first such token, and what after it.
    pub fn cut(&self, part: Part, wanted: impl Fn(T) -> bool) -> (Part, Part) {
        let found = self.find(part.clone(), wanted);
        found.map_or((part.clone(), part.end..part.end), |at| (part.start..at, at + 1..part.end))
    }

    /// The items of a list with commas between them.
    pub fn items(&self, mut part: Part) -> impl Iterator<Item = Part> + use<'_> {
        std::iter::from_fn(move || {
            let (item, rest) = (!part.is_empty()).then(|| self.cut(part.clone(), |kind| kind == T::Comma))?;
            part = rest;
            Some(item)
        })
    }

    /// The bytes of a token. Of a number or a sigil, that may take in some of what follows.
    pub fn span(&self, index: usize) -> Span {
        let start = self.offsets[index] as usize;
        let rest = &self.text[start..];
        let length = match self.kind(index) {
            T::Atom(_) | T::String(_) if rest.starts_with(['\'', '"']) && !rest.starts_with("\"\"\"") => {
                quoted_length(rest)
            }
            T::Atom(name) | T::Var(name) => name.as_str().len(),
            kind if let Some(text) = kind.text() => text.len(),
            _ => self.offsets.get(index + 1).map_or(0, |&next| self.text[start..next as usize].trim_end().len()),
        };
        Span::new(start, start + length)
    }

    /// The bytes of a part that is not empty, with the full stop if that comes next.
    pub fn extent(&self, part: Part) -> Span {
        let last = if self.kind(part.end) == T::Dot { part.end } else { part.end - 1 };
        Span { start: self.offsets[part.start], end: self.span(last).end }
    }
}
