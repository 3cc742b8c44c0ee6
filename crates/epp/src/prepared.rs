//! The forms of a header that mean the same to every module, read once for all who include it.

use erl_parse::ast::Form;
use erl_scan::{Token, TokenKind as T, Tokens};
use term::atom;

use crate::definition::Define;
use crate::directive::directive;
use crate::macros::calls_in;

pub(crate) enum Prepared {
    /// With whether its body calls macros.
    Define(Define, bool),
    /// A function, a record or a type that calls no macro.
    Form(Box<Form>),
}

impl Prepared {
    /// What the form in `tokens` comes to, unless it is wrong, or depends on macros or features.
    pub(crate) fn read(tokens: &Tokens) -> Option<Prepared> {
        let is_optional_word = |token: &Token| match token.kind {
            T::Atom(name) => name == atom!("maybe") || name == atom!("else"),
            kind => matches!(kind, T::Maybe | T::Else),
        };
        if tokens.list.iter().any(is_optional_word) {
            return None;
        }
        match directive(&tokens.list) {
            Some(("define", directive)) => {
                let define = Define::read(directive).ok()?;
                let calls = calls_in(&directive[define.body.clone()], tokens.release).ok()?;
                Some(Prepared::Define(define, !calls.is_empty()))
            }
            _ if tokens.list.iter().any(|token| token.kind == T::Question) => None,
            None | Some(("record" | "type" | "opaque" | "nominal" | "spec" | "callback", _)) => {
                erl_parse::parse_form(tokens).ok().map(|form| Prepared::Form(form.into()))
            }
            Some(_) => None,
        }
    }
}
