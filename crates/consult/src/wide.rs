//! Printing text beyond Latin-1 as text. `~tp` writes that as numbers, since it cannot tell it from a list of ports.

use rustc_hash::FxHashSet;
use term::print::{is_printable, quoted};
use term::{Atom, Term, recurse};

/// Erlang allows this in no atom.
const MARK: char = '\u{fffe}';

/// Like [`print`](crate::print), with UTF-8 binaries and the lists among `strings` in quotes, whatever their script.
pub(crate) fn print(term: &Term, strings: &FxHashSet<String>) -> String {
    let mut literals = Vec::new();
    let laid_out = crate::print([&with_stand_ins(term, strings, &mut literals)]);
    let opening = format!("'{MARK}");
    let mut pieces = laid_out.split(&opening);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (number, rest) = piece.split_once('\'').unwrap_or_default();
        let literal = number.trim_end_matches('_').parse().ok().and_then(|number: usize| literals.get(number));
        text + literal.map_or("", String::as_str) + rest
    })
}

/// The layout is made with a numbered atom as wide as each such literal.
fn with_stand_ins(term: &Term, strings: &FxHashSet<String>, literals: &mut Vec<String>) -> Term {
    let is_wide = |text: &str| !text.chars().all(is_printable) && text.chars().all(|it| it > 'ÿ' || is_printable(it));
    let literal = match term.as_binary() {
        Some(bytes) => str::from_utf8(bytes)
            .ok()
            .filter(|text| is_wide(text))
            .map(|text| format!("<<{}/utf8>>", quoted(text, '"'))),
        None => term
            .to_text()
            .filter(|text| is_wide(text) && strings.contains(text))
            .map(|text| quoted(&text, '"').to_string()),
    };
    if let Some(literal) = literal.filter(|literal| !literal.contains([MARK, '\u{ffff}'])) {
        let (number, width) = (literals.len(), literal.chars().count().saturating_sub(3).min(Atom::MAX_CHARACTERS - 1));
        literals.push(literal);
        return Atom::new(&format!("{MARK}{number:_<width$}")).into();
    }
    let mut inner = |part: &Term| recurse(|| with_stand_ins(part, strings, literals));
    match term {
        Term::Tuple(elements) => Term::tuple(elements.iter().map(inner)),
        Term::Map(map) => Term::map(map.iter().map(|(key, value)| (inner(key), inner(value)))),
        Term::Cons(_) => {
            let mut elements = term.elements();
            let heads: Vec<_> = elements.by_ref().map(&mut inner).collect();
            Term::list_with_tail(heads.into_iter(), inner(elements.rest()))
        }
        _ => term.clone(),
    }
}
