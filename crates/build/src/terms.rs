//! The property lists that config files are made of.

use term::{Atom, Term};

/// The value of the first `{key, Value}`.
pub(crate) fn value<'a>(entries: impl IntoIterator<Item = &'a Term>, key: Atom) -> Option<&'a Term> {
    entries.into_iter().find_map(|entry| match entry.as_tuple()? {
        [Term::Atom(found), value] if *found == key => Some(value),
        _ => None,
    })
}

pub(crate) fn pair(key: &str, value: Term) -> Term {
    Term::tuple([Atom::new(key).into(), value])
}

/// The first element of a tuple, or any other term itself.
pub(crate) fn key_of(entry: &Term) -> &Term {
    entry.as_tuple().and_then(<[Term]>::first).unwrap_or(entry)
}

/// Puts `entry` in place of the first with its key, or else at the end.
pub(crate) fn store(entries: &mut Vec<Term>, entry: Term) {
    match entries.iter_mut().find(|old| key_of(old) == key_of(&entry)) {
        Some(old) => *old = entry,
        None => entries.push(entry),
    }
}

/// The text of an atom, a binary or a string.
pub(crate) fn word(term: &Term) -> Option<String> {
    match term {
        Term::Atom(atom) => Some(atom.as_str().into()),
        _ => term.as_binary().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).or_else(|| term.to_text()),
    }
}
