//! Scanning text that arrives in pieces.

use std::mem;

use diagnostic::Problem;
use term::Release;

use crate::scanner::Step;
use crate::{Position, Scanner, Tokens};

/// How many bytes past its end can change what a token is, as in `=` and `=:=`.
const LOOKAHEAD: usize = 2;

/// A re-entrant scanner, like `erl_scan:tokens/3`. The tokens are the same however the text is cut.
///
/// ```
/// let mut scanner = erl_scan::Continuation::default();
/// scanner.feed("1+1. [1,2");
/// assert_eq!(scanner.next_form().unwrap()?.list.len(), 4);
/// assert!(scanner.next_form().is_none());
/// scanner.feed(",3]. ");
/// assert_eq!(scanner.next_form().unwrap()?.list.len(), 8);
/// # Ok::<(), Box<diagnostic::Problem>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Continuation {
    text: String,
    position: Position,
    tokens: Tokens,
    finished: bool,
}

impl Continuation {
    /// A scanner for the syntax of `release`, at line 1, column 1.
    pub fn new(release: Release) -> Self {
        Continuation { tokens: Tokens::new(release), ..Continuation::default() }
    }

    /// Adds the next piece of text.
    pub fn feed(&mut self, piece: &str) {
        self.text.drain(..self.position.offset);
        self.position = self.position.as_start();
        self.text.push_str(piece);
    }

    /// Says that no more text will come, so that what is left is a form even without a full stop.
    pub fn finish(&mut self) {
        self.finished = true;
    }

    /// Whether a form has begun that has not ended.
    pub fn is_pending(&self) -> bool {
        let mut tokens = self.tokens.clone();
        Scanner::resume(&self.text, self.position).step(&mut tokens).is_err() || !tokens.list.is_empty()
    }

    /// Drops the text that has not become a form. Later text keeps its line numbers.
    pub fn discard(&mut self) {
        let lines = self.text[self.position.offset..].matches('\n').count();
        self.text.truncate(self.position.offset);
        self.text.push_str(&"\n".repeat(lines));
        self.tokens.clear();
    }

    /// The tokens of the next form or the next error, or none if that takes more text than there is.
    pub fn next_form(&mut self) -> Option<Result<Tokens, Box<Problem>>> {
        let mut scanner = Scanner::resume(&self.text, self.position);
        loop {
            let count = self.tokens.list.len();
            let step = scanner.step(&mut self.tokens);
            let certain = match step {
                Ok(Step::Dot) => !(scanner.rest().is_empty() && self.text.ends_with('.')),
                _ => scanner.rest().len() >= LOOKAHEAD,
            };
            if !certain && !self.finished {
                self.tokens.list.truncate(count);
                return None;
            }
            self.position = scanner.position();
            match step {
                Ok(Step::Token) => {}
                Ok(Step::End) if self.tokens.list.is_empty() => return None,
                _ => {
                    let fresh = Tokens::new(self.tokens.release);
                    let tokens = mem::replace(&mut self.tokens, fresh);
                    return Some(step.map(|_| tokens));
                }
            }
        }
    }
}
