//! The words of BNF and EBNF, in their common dialects.

use diagnostic::{Location, Problem};

use super::textbook;
use crate::offsets::Offsets;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// Without any angle brackets.
    Name(String),
    Literal(String),
    Empty,
    Define,
    Ellipsis,
    /// One of `|()[]{}?*+`, or `;` for the end of a rule.
    Mark(char),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: Location,
    pub follows_space: bool,
    pub starts_line: bool,
}

const DEFINE: [&str; 8] = ["::=", ":=", "->", "=", ":", "→", "⟶", "⩴"];
const COMMENTS: [(&str, &str); 5] = [("(*", "*)"), ("/*", "*/"), ("//", "\n"), ("#", "\n"), ("%", "\n")];

/// Each opening quote, with those that can close it. Word processors curl them.
const QUOTES: [(&[char], &[char]); 4] =
    [(&['"'], &['"']), (&['\''], &['\'']), (&['“', '”', '„'], &['”', '“', '"']), (&['‘', '’', '`'], &['’', '\'', '`'])];

/// The words of a grammar that is written without ranges, so that `[a-b]` is an optional `a-b`.
pub(super) fn scan_plain(text: &str) -> Option<Vec<Token<'_>>> {
    let tokens = words(text, |_| None, |first, text, _| word(first, text)).ok()?;
    tokens.iter().all(|token| token.kind != Kind::Ellipsis).then_some(tokens)
}

pub(super) fn scan(text: &str) -> Result<Vec<Token<'_>>, Box<Problem>> {
    textbook::expand_ranges(words(text, character_class, |first, text, _| word(first, text))?)
}

/// The words of a grammar whose terminals have no quotes, if it looks like one: with `<names>` or arrows.
pub(super) fn scan_unquoted(text: &str) -> Option<Result<Vec<Token<'_>>, Box<Problem>>> {
    let tokens = words(text, character_class, unquoted_word).ok()?;
    let [head, define, ..] = &tokens[..] else { return None };
    let is_textbook = head.text.starts_with(['<', '⟨']) || ["->", "→", "⟶"].contains(&define.text);
    (is_textbook && define.kind == Kind::Define).then(|| textbook::expand_ranges(tokens).map(textbook::find_terminals))
}

type Word = Result<(Option<Kind>, usize), String>;
type Class<'a> = Option<(Vec<(Kind, &'a str)>, usize)>;

/// `word` is also given the words that stand before it on its line.
fn words(
    text: &str,
    class: fn(&str) -> Class<'_>,
    word: impl Fn(char, &str, &[Token]) -> Word,
) -> Result<Vec<Token<'_>>, Box<Problem>> {
    let mut line_start = 0;
    let (mut tokens, mut offsets, mut rest) = (Vec::new(), Offsets::new(text), text);
    loop {
        let start = rest.trim_start();
        let (at, follows_space) = (offsets.location(text.len() - start.len()), start.len() < rest.len());
        let starts_line = tokens.last().is_none_or(|last: &Token<'_>| last.at.line() < at.line());
        let Some(first) = start.chars().next() else {
            tokens.push(Token { kind: Kind::End, text: "", at, follows_space, starts_line });
            return Ok(tokens);
        };
        line_start = if starts_line { tokens.len() } else { line_start };
        if let Some((ranges, length)) = class(start) {
            tokens.extend(ranges.into_iter().map(|(kind, text)| Token { kind, text, at, follows_space, starts_line }));
            rest = &start[length..];
            continue;
        }
        let (kind, length) = word(first, start, &tokens[line_start..])
            .map_err(|message| Problem::error("syntax_error", message).at(at))?;
        tokens.extend(kind.map(|kind| Token { kind, text: &start[..length], at, follows_space, starts_line }));
        rest = &start[length..];
    }
}

/// The word that a text starts with, unless it means nothing, and its length.
fn word(first: char, text: &str) -> Word {
    if let Some((open, close)) = COMMENTS.iter().find(|(open, _)| text.starts_with(open)) {
        let length = text[open.len()..].find(close).map(|inside| open.len() + inside + close.len());
        return Ok((None, length.or((*close == "\n").then_some(text.len())).ok_or(format!("{open} has no {close}"))?));
    }
    if let Some(define) = DEFINE.iter().find(|define| text.starts_with(**define)) {
        return Ok((Some(Kind::Define), define.len()));
    }
    if let Some((_, closers)) = QUOTES.iter().find(|(openers, _)| openers.contains(&first)) {
        let (literal, length) = quoted(text, closers).ok_or(format!("the quote {first} is not closed on its line"))?;
        return Ok((Some(if literal.is_empty() { Kind::Empty } else { Kind::Literal(literal) }), length));
    }
    let kind = match first {
        // ISO's EBNF puts commas between the symbols of a sequence.
        ',' => None,
        '.' if text.starts_with("..") => {
            return Ok((Some(Kind::Ellipsis), text.len() - text.trim_start_matches('.').len()));
        }
        '…' | '⋯' => return Ok((Some(Kind::Ellipsis), first.len_utf8())),
        '.' => Some(Kind::Mark(';')),
        '|' | '(' | ')' | '[' | ']' | '{' | '}' | '?' | '*' | '+' | ';' => Some(Kind::Mark(first)),
        '<' | '⟨' => {
            let end = text.char_indices().skip(1).find(|(_, next)| matches!(next, '>' | '⟩' | '<' | '\n'));
            let (end, closer) =
                end.filter(|(_, next)| matches!(next, '>' | '⟩')).ok_or(format!("{first} is not closed"))?;
            let name = text[first.len_utf8()..end].split_whitespace().collect::<Vec<_>>().join(" ");
            return Ok((Some(if name.is_empty() { Kind::Empty } else { Kind::Name(name) }), end + closer.len_utf8()));
        }
        _ if is_name_character(first) => return Ok(bare(text)),
        _ => return Err(format!("unexpected {first} (U+{:04X}); put a terminal in quotes", u32::from(first))),
    };
    Ok((kind, 1))
}

/// Here only the second word of a line defines, and signs that mean nothing else are terminals.
fn unquoted_word(first: char, text: &str, before: &[Token]) -> Word {
    let is_name = |text: &str| {
        text.starts_with(['<', '⟨'])
            && text.chars().nth(1).is_some_and(char::is_alphabetic)
            && word(text.chars().next().unwrap_or('<'), text).is_ok()
    };
    let is_quote = |sign: char| QUOTES.iter().any(|(openers, _)| openers.contains(&sign));
    let is_comment = COMMENTS.iter().any(|(open, _)| text.starts_with(open) && (open.len() == 2 || before.is_empty()));
    let is_define =
        matches!(before, [Token { kind: Kind::Name(_), .. }]) && DEFINE.iter().any(|it| text.starts_with(it));
    if is_quote(first) {
        return Err("a quote".into());
    }
    if is_comment
        || is_define
        || is_name(text)
        || is_name_character(first)
        || "|()[]{}…⋯".contains(first)
        || text.starts_with("...")
    {
        return word(first, text);
    }
    let ends = |&(at, sign): &(usize, char)| {
        sign.is_whitespace()
            || is_name_character(sign)
            || is_quote(sign)
            || "|()[]{}".contains(sign)
            || is_name(&text[at..])
    };
    let signs = &text[..text.char_indices().skip(1).find(ends).map_or(text.len(), |(at, _)| at)];
    Ok((Some(if let "*" | "+" | "?" = signs { Kind::Mark(first) } else { Kind::Literal(signs.into()) }), signs.len()))
}

/// `[a-z0-9_]` as a group of ranges, and its length.
fn character_class(text: &str) -> Class<'_> {
    let inside = text.strip_prefix('[')?.split(|sign: char| !sign.is_alphanumeric() && !"-_".contains(sign)).next()?;
    let (signs, mut words) = (inside.chars().collect::<Vec<_>>(), Vec::new());
    let (mut rest, literal) = (&signs[..], |sign: &char| (Kind::Literal(sign.to_string()), inside));
    while !rest.is_empty() {
        words.push(if words.is_empty() { (Kind::Mark('('), "(") } else { (Kind::Mark('|'), "|") });
        rest = match rest {
            [first, '-', last, rest @ ..] => {
                words.extend([literal(first), (Kind::Mark('|'), "|"), (Kind::Ellipsis, "-"), literal(last)]);
                rest
            }
            [sign @ '_', rest @ ..] => {
                words.push(literal(sign));
                rest
            }
            _ => return None,
        };
    }
    words.push((Kind::Mark(')'), ")"));
    (inside.contains('-') && text[1 + inside.len()..].starts_with(']')).then_some((words, inside.len() + 2))
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '\u{300}'..='\u{36f}' | '\u{900}'..='\u{dff}')
}

fn bare(text: &str) -> (Option<Kind>, usize) {
    let goes_on = |&(offset, next): &(usize, char)| {
        let after = &text[offset + next.len_utf8()..];
        // A prime, as in E', or else the start of a terminal, as in E'+'T.
        let is_prime = || after.chars().next().is_none_or(|then| then.is_whitespace() || then == '\'');
        is_name_character(next)
            || next == '-' && after.starts_with(is_name_character)
            || next == '\'' && is_prime()
            || next == '′'
    };
    let name = &text[..text.char_indices().find(|found| !goes_on(found)).map_or(text.len(), |found| found.0)];
    let kind = match name {
        "ε" | "ϵ" | "λ" => Kind::Empty,
        _ if name.bytes().all(|byte| byte.is_ascii_digit()) => Kind::Literal(name.into()),
        _ => Kind::Name(name.into()),
    };
    (Some(kind), name.len())
}

/// What stands between quotes, and the length with them.
fn quoted(text: &str, closers: &[char]) -> Option<(String, usize)> {
    let (mut literal, mut characters) = (String::new(), text.chars());
    characters.next();
    loop {
        let next = characters.next().filter(|&next| next != '\n')?;
        let mut ahead = characters.clone();
        let escaped = match (next, ahead.next()) {
            _ if closers.contains(&next) => return Some((literal, text.len() - characters.as_str().len())),
            ('\\', Some('n')) => Some('\n'),
            ('\\', Some('r')) => Some('\r'),
            ('\\', Some('t')) => Some('\t'),
            ('\\', Some('\\')) => Some('\\'),
            // Not all dialects have escapes, so "\" before a gap is a backslash.
            ('\\', Some(quote)) if closers.contains(&quote) => {
                ahead.next().is_some_and(|then| !then.is_whitespace() && !"|,;)]}".contains(then)).then_some(quote)
            }
            _ => None,
        };
        if escaped.is_some() {
            characters.next();
        }
        literal.push(escaped.unwrap_or(next));
    }
}
