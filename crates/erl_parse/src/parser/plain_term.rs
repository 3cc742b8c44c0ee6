//! A short cut for the terms that config files are made of, which goes from tokens to a term without a syntax tree.
//!
//! It gives up on anything unusual, errors included, and leaves that to the parser proper.

use erl_scan::TokenKind as T;
use term::Term;

use super::{END, Parser};
use crate::normalise;

impl Parser<'_> {
    /// The term that all the tokens spell, with its full stop.
    pub(super) fn plain_term(&mut self) -> Option<Term> {
        let mut stack = Vec::with_capacity(32);
        self.push_term(&mut stack)?;
        stack.pop().filter(|_| self.eat(T::Dot) && self.at(END))
    }

    /// `stack` holds the finished elements of all the open brackets.
    fn push_term(&mut self, stack: &mut Vec<Term>) -> Option<()> {
        let start = stack.len();
        let term = match (self.token.kind, self.second()) {
            (
                kind @ (T::Atom(_) | T::Integer(_) | T::LargeInteger(_) | T::Float(_) | T::Char(_) | T::String(_)),
                next,
            ) if !matches!(next, T::String(_)) => {
                self.bump();
                self.literals.symbol(kind)
            }
            (T::OpenBrace, _) => {
                self.push_elements(stack, T::CloseBrace, Self::push_term)?;
                Term::tuple(stack.drain(start..))
            }
            (T::OpenBracket, _) => {
                self.push_elements(stack, T::CloseBracket, Self::push_term)?;
                Term::list_with_tail(stack.drain(start..), Term::Nil)
            }
            (T::Hash, T::OpenBrace) => {
                self.bump();
                self.push_elements(stack, T::CloseBrace, |parser, stack| {
                    parser.push_term(stack)?;
                    parser.eat(T::Assoc).then(|| parser.push_term(stack))?
                })?;
                let mut parts = stack.drain(start..);
                Term::map(std::iter::from_fn(|| parts.next().zip(parts.next())))
            }
            (T::OpenBinary, T::String(literal))
                if self.tokens.get(self.index + 2).is_some_and(|close| close.kind == T::CloseBinary)
                    && self.literals.string(literal).is_ascii() =>
            {
                self.index += 2;
                self.bump();
                Term::binary(self.literals.string(literal).as_bytes())
            }
            _ => normalise(&self.expr().ok()?).ok()?,
        };
        stack.push(term);
        Some(())
    }

    /// From the opening bracket.
    fn push_elements(
        &mut self,
        stack: &mut Vec<Term>,
        close: T,
        element: impl Fn(&mut Self, &mut Vec<Term>) -> Option<()>,
    ) -> Option<()> {
        self.bump();
        let elements = self.nested(|parser| {
            let mut more = !parser.at(close);
            while more && element(parser, stack).is_some() {
                more = parser.eat(T::Comma);
            }
            Ok(!more && parser.eat(close))
        });
        elements.ok()?.then_some(())
    }
}
