//! The Erlang scanner, after OTP's `erl_scan`: bytes to text, and text to tokens with line and column.
//!
//! ```
//! use erl_scan::TokenKind;
//!
//! let tokens = erl_scan::string("{ok, 16#ff}.")?;
//! assert_eq!(tokens.list[3].kind, TokenKind::Integer(255));
//! assert_eq!(tokens.to_term(tokens.list[1]).to_string(), "{atom,{1,2},ok}");
//! # Ok::<(), Box<diagnostic::Problem>>(())
//! ```
//!
//! [`Scanner`] reads a whole text form by form, and [`Continuation`] a text that arrives in pieces.

mod continuation;
mod error;
mod names;
mod number;
mod scanner;
mod source;
mod string;
mod token;

pub use continuation::Continuation;
pub use diagnostic::{self, Location, Problem, Severity};
pub use scanner::{Position, Scanner};
pub use source::{Encoding, Source};
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use token::{Literal, Literals, Rebase, Token, TokenKind, Tokens};

/// All the tokens of `text`, in the syntax of the newest release. Like `erl_scan:string/1`.
pub fn string(text: &str) -> Result<Tokens, Box<Problem>> {
    let mut scanner = Scanner::new(text);
    let mut tokens = Tokens::default();
    while scanner.form(&mut tokens)? {}
    Ok(tokens)
}
