//! Text in documentation attributes.

use term::Term;

/// The text of a string, a binary in UTF-8, or a deep list of both.
pub(super) fn characters(data: &Term) -> Option<String> {
    if !matches!(data, Term::Nil | Term::Cons(_) | Term::Bits(_)) {
        return None;
    }
    let (mut text, mut pending) = (String::new(), vec![data]);
    while let Some(data) = pending.pop() {
        match data {
            Term::Nil => {}
            Term::Cons(cell) => pending.extend([&cell.tail, &cell.head]),
            Term::Integer(code) => text.push(char::from_u32((*code).try_into().ok()?)?),
            _ => text.push_str(str::from_utf8(data.as_binary()?).ok()?),
        }
    }
    Some(text)
}

/// `string:trim/1`, whose white space does not include the no-break space.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches([
        '\t', '\n', '\u{b}', '\u{c}', '\r', ' ', '\u{85}', '\u{200e}', '\u{200f}', '\u{2028}', '\u{2029}',
    ])
}
