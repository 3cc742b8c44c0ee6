//! The parts of a `-define`.

use std::ops::Range;

use diagnostic::Location;
use erl_scan::{Token, TokenKind as T};
use term::Atom;

use crate::directive::{Slot, is, macro_name, shape};
use crate::error::{Arity, Checked, Error};

/// The index of the first parameter in `define(NAME(A, B), ...`.
const FIRST_PARAMETER: usize = 4;

/// A well-formed `-define`, by indices into its tokens from the directive's name on.
pub(crate) struct Define {
    pub(crate) name: Atom,
    pub(crate) at: Location,
    pub(crate) arity: Arity,
    pub(crate) body: Range<usize>,
}

impl Define {
    pub(crate) fn read(directive: &[Token]) -> Checked<Define> {
        shape(directive, "define", &[is(T::OpenParen), Slot::MacroName])?;
        let at = directive[2].at;
        let name = macro_name(directive[2]).ok_or_else(|| Error::Bad("define").at(at))?;
        let (arity, comma) = match directive.get(3) {
            Some(Token { kind: T::Comma, .. }) => (None, 3),
            Some(Token { kind: T::OpenParen, .. }) => {
                let (count, close) = count_parameters(directive)?;
                match directive.get(close + 1) {
                    Some(Token { kind: T::Comma, .. }) => (Some(count), close + 1),
                    other => return Err(Error::MissingComma.at(other.unwrap_or(&directive[close]).at)),
                }
            }
            other => return Err(Error::Bad("define").at(other.unwrap_or(&directive[0]).at)),
        };
        match &directive[comma + 1..] {
            [.., Token { kind: T::CloseParen, .. }, Token { kind: T::Dot, .. }] => {
                Ok(Define { name, at, arity, body: comma + 1..directive.len() - 2 })
            }
            [.., Token { kind: T::Dot, at }] => Err(Error::MissingParenthesis.at(*at)),
            _ => Err(Error::PrematureEnd.at(directive[directive.len() - 1].at)),
        }
    }

    /// The parameters, and then the body.
    pub(crate) fn tokens<'a>(&self, directive: &'a [Token]) -> impl Iterator<Item = Token> + 'a {
        let parameters = (0..self.arity.unwrap_or(0) as usize).map(|index| directive[FIRST_PARAMETER + 2 * index]);
        parameters.chain(directive[self.body.clone()].iter().copied())
    }
}

/// The number of parameters, and the index of the `)` after them.
fn count_parameters(directive: &[Token]) -> Checked<(u32, usize)> {
    let (mut count, mut index) = (0, FIRST_PARAMETER);
    let kind = |index: usize| directive.get(index).map(|token| token.kind);
    while kind(index) != Some(T::CloseParen) {
        let comma = usize::from(count > 0);
        let (Some(T::Var(name)), true) = (kind(index + comma), comma == 0 || kind(index) == Some(T::Comma)) else {
            return Err(Error::Bad("define").at(directive.get(index).unwrap_or(&directive[index - 1]).at));
        };
        if directive[FIRST_PARAMETER..index].iter().any(|earlier| earlier.kind == T::Var(name)) {
            return Err(Error::DuplicatedArgument(name).at(directive[index + comma].at));
        }
        (count, index) = (count + 1, index + comma + 1);
    }
    Ok((count, index))
}
