//! How Rust's names and text are spelt in terms.

use term::{Term, print};

/// The atom for a variant or a struct: `DebugInfo` is `debug_info`. Names in other styles stay as they are.
pub(crate) fn atom_name(rust_name: &str) -> String {
    let is_camel_case = rust_name.starts_with(char::is_uppercase) && rust_name.contains(char::is_lowercase);
    if !is_camel_case {
        return rust_name.into();
    }
    let mut name = String::new();
    for character in rust_name.chars() {
        if character.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.extend(character.to_lowercase());
    }
    name
}

/// The text of an atom, a UTF-8 binary or a list of characters.
pub(crate) fn text(term: &Term) -> Option<String> {
    match term {
        Term::Atom(atom) => Some(atom.as_str().into()),
        Term::Bits(bits) => str::from_utf8(bits.as_bytes()?).ok().map(String::from),
        _ => term.to_text(),
    }
}

/// The text of a list that `~tp` would print as a string.
pub(crate) fn likely_string(list: &Term) -> Option<String> {
    list.to_text().filter(|text| !text.is_empty() && text.chars().all(print::is_printable))
}
