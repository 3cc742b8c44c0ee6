//! The arguments of a macro's call.

use std::ops::Range;

use erl_scan::{Token, TokenKind as T};
use smallvec::SmallVec;
use term::Release;

/// Where the arguments of a call are, counted from its `(`.
pub(crate) struct Arguments {
    pub(crate) ranges: SmallVec<[Range<usize>; 4]>,
    /// The number of tokens up to and including the `)`.
    pub(crate) length: usize,
}

impl Arguments {
    pub(crate) fn count(&self) -> u32 {
        self.ranges.len() as u32
    }

    /// Splits the tokens after a macro's name, if they begin with `(`. Fails if that is malformed or never closed.
    pub(crate) fn find(
        mut tokens: impl Iterator<Item = Token> + Clone,
        release: Release,
    ) -> Result<Option<Arguments>, ()> {
        // Stands for the end of `fun(`, which is a type that has none until a `->` or `when` shows otherwise.
        const FUN_OR_TYPE: T = T::Fun;
        if tokens.next().is_none_or(|token| token.kind != T::OpenParen) {
            return Ok(None);
        }
        let mut ranges = SmallVec::new();
        let mut closers = SmallVec::<[T; 16]>::new();
        let (mut start, mut index) = (1, 0);
        while let Some(Token { kind, .. }) = tokens.next() {
            index += 1;
            while closers.last() == Some(&FUN_OR_TYPE) && matches!(kind, T::Comma | T::CloseParen) {
                closers.pop();
            }
            match kind {
                T::Comma | T::CloseParen if closers.is_empty() => {
                    let closes = kind == T::CloseParen;
                    if start == index && closes != ranges.is_empty() {
                        return Err(());
                    }
                    if start < index || !closes {
                        ranges.push(start..index);
                    }
                    if closes {
                        return Ok(Some(Arguments { ranges, length: index + 1 }));
                    }
                    start = index + 1;
                }
                T::OpenParen => closers.push(T::CloseParen),
                T::OpenBrace => closers.push(T::CloseBrace),
                T::OpenBracket => closers.push(T::CloseBracket),
                T::OpenBinary => closers.push(T::CloseBinary),
                T::Begin | T::If | T::Case | T::Maybe | T::Receive | T::Try | T::Cond => closers.push(T::End),
                T::Fun => {
                    let mut ahead = tokens.clone().map(|token| token.kind);
                    match (ahead.next(), ahead.next()) {
                        (Some(T::OpenParen), _) if release == Release::Otp27 => closers.push(T::End),
                        (Some(T::OpenParen), _) => closers.push(FUN_OR_TYPE),
                        (Some(T::Var(_)), Some(T::OpenParen)) => closers.push(T::End),
                        _ => {}
                    }
                }
                T::Arrow | T::When if let Some(closer @ &mut FUN_OR_TYPE) = closers.last_mut() => *closer = T::End,
                _ if closers.last() == Some(&kind) => drop(closers.pop()),
                _ => {}
            }
        }
        Err(())
    }
}
