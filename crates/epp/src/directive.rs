//! The shapes of directives.

use erl_scan::{Token, TokenKind as T};
use term::Atom;

use crate::error::{Checked, Error};

/// For a form that begins like an attribute: its name, and its tokens from the name on.
pub(crate) fn directive(form: &[Token]) -> Option<(&'static str, &[Token])> {
    let [Token { kind: T::Minus, .. }, name, ..] = form else { return None };
    match name.kind {
        T::Atom(name) => Some((name.as_str(), &form[1..])).filter(|(name, _)| *name != "if"),
        T::If | T::Else => Some((name.kind.text()?, &form[1..])),
        _ => None,
    }
}

pub(crate) fn opens_tuple(tokens: &[Token]) -> bool {
    let after_parenthesis = usize::from(tokens.first().is_some_and(|token| token.kind == T::OpenParen));
    tokens.get(after_parenthesis).is_some_and(|token| token.kind == T::OpenBrace)
}

/// What a directive must have at one position.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Exactly(T),
    MacroName,
    String,
    Integer,
}

pub(crate) const fn is(kind: T) -> Slot {
    Slot::Exactly(kind)
}

/// Checks that the tokens after a directive's name fill `slots`, and otherwise blames the first that does not.
pub(crate) fn shape(directive: &[Token], name: &'static str, slots: &[Slot]) -> Checked {
    let fits = |(slot, token): &(&Slot, &Token)| match (slot, token.kind) {
        (Slot::Exactly(wanted), kind) => *wanted == kind,
        (Slot::MacroName, T::Atom(_) | T::Var(_)) | (Slot::String, T::String(_)) => true,
        (Slot::Integer, T::Integer(_) | T::LargeInteger(_)) => true,
        _ => false,
    };
    let fitting = slots.iter().zip(&directive[1..]).take_while(fits).count();
    if fitting == slots.len() {
        return Ok(());
    }
    Err(Error::Bad(name).at(directive.get(fitting + 1).unwrap_or(&directive[fitting]).at))
}

/// The name of a macro is an atom or a variable.
pub(crate) fn macro_name(token: Token) -> Option<Atom> {
    if let T::Atom(name) | T::Var(name) = token.kind { Some(name) } else { None }
}

/// The macro in `-undef(NAME).`, `-ifdef(NAME).` or `-ifndef(NAME).`
pub(crate) fn named_macro(directive: &[Token], name: &'static str) -> Checked<Atom> {
    shape(directive, name, &[is(T::OpenParen), Slot::MacroName, is(T::CloseParen), is(T::Dot)])?;
    macro_name(directive[2]).ok_or_else(|| Error::Bad(name).at(directive[2].at))
}
