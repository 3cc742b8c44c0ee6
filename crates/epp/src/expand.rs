//! Macro expansion.
//!
//! The tokens still to be read lie on a stack, the next one on top. A call is replaced there by its body, which is
//! then read like any other tokens, so expansion costs as much as the bodies and arguments that it copies.

use std::mem;
use std::ops::Range;

use diagnostic::Location;
use erl_scan::{Token, TokenKind as T};
use smallvec::SmallVec;
use term::{Atom, FunctionName, Release, atom, recurse};

use crate::MacroCall;
use crate::arguments::Arguments;
use crate::directive::macro_name;
use crate::error::{Checked, Error};
use crate::macros::Definition;
use crate::preprocessor::Preprocessor;

/// Handing an argument on adds no tokens, but it takes time: this many cost as much as one that is added.
const MOVES_PER_TOKEN: usize = 32;

/// What `?FUNCTION_NAME` and `?FUNCTION_ARITY` stand for.
#[derive(Clone, Copy)]
enum Function<'a> {
    /// Not yet worked out from this form.
    Of(&'a [Token]),
    Known(FunctionName),
    /// The form is being expanded to find that out, so they stay as they are.
    Sought,
}

/// The name and arity in the head that `form` begins with.
fn head_of(form: &[Token], release: Release) -> Option<FunctionName> {
    let [Token { kind: T::Atom(name), .. }, Token { kind: T::OpenParen, .. }, rest @ ..] = form else { return None };
    let (mut depth, mut arity) = (1, 0);
    for token in rest {
        match token.kind {
            T::OpenParen | T::OpenBrace | T::OpenBracket | T::OpenBinary => depth += 1,
            T::CloseParen | T::CloseBrace | T::CloseBracket | T::CloseBinary if depth == 1 => break,
            T::CloseParen | T::CloseBrace | T::CloseBracket | T::CloseBinary => depth -= 1,
            T::Comma if depth == 1 => arity += 1,
            _ => {}
        }
        // OTP 27 overlooks a first argument that is nothing but brackets.
        let is_bracket = matches!(
            token.kind,
            T::OpenParen
                | T::OpenBrace
                | T::OpenBracket
                | T::OpenBinary
                | T::CloseParen
                | T::CloseBrace
                | T::CloseBracket
                | T::CloseBinary
                | T::Comma
        );
        if release > Release::Otp27 || !is_bracket {
            arity = arity.max(1);
        }
    }
    Some(FunctionName::new(*name, arity))
}

impl Preprocessor<'_> {
    /// Makes the expansion of `form` the current tokens.
    pub(crate) fn expand_form(&mut self, form: &[Token]) -> Checked {
        self.expand(form, Function::Of(form))
    }

    /// Makes the expansion of what follows a directive's name the current tokens.
    pub(crate) fn expand_arguments(&mut self, directive: &[Token]) -> Checked {
        self.expand(&directive[1..], Function::Of(&[]))
    }

    fn expand(&mut self, tokens: &[Token], mut function: Function) -> Checked {
        let plain = tokens.iter().position(|token| token.kind == T::Question).unwrap_or(tokens.len());
        self.tokens.list.clear();
        self.tokens.list.extend_from_slice(&tokens[..plain]);
        self.pending.clear();
        self.pending.extend(tokens[plain..].iter().rev());
        self.expand_down_to(0, &mut function)
    }

    /// Expands the pending tokens above `floor`, as if no others followed.
    fn expand_down_to(&mut self, floor: usize, function: &mut Function) -> Checked {
        loop {
            let above = &self.pending[floor..];
            let plain = above.iter().rev().position(|token| token.kind == T::Question).unwrap_or(above.len());
            self.tokens.list.extend(self.pending.drain(floor + above.len() - plain..).rev());
            let [.., mut name, mark] = self.pending[floor..] else {
                // A last `?` calls whatever follows the body that it ends, so it stays for the caller.
                if floor == 0 {
                    self.tokens.list.append(&mut self.pending);
                }
                return Ok(());
            };
            self.pending.truncate(self.pending.len() - 2);
            name.at = name.at.spanning(mark.at, name.at);
            let kind = match name.kind {
                T::Var(line) if line == atom!("LINE") => T::Integer(name.at.line()),
                T::Var(which) if which == atom!("FUNCTION_NAME") || which == atom!("FUNCTION_ARITY") => {
                    match self.current_function(function, which, name.at)? {
                        Some(head) if which == atom!("FUNCTION_NAME") => T::Atom(head.name),
                        Some(head) => T::Integer(head.arity),
                        None => {
                            self.tokens.list.push(mark);
                            name.kind
                        }
                    }
                }
                _ => {
                    self.call(name, floor, function)?;
                    continue;
                }
            };
            self.tokens.list.push(Token { kind, at: name.at });
        }
    }

    /// Replaces the arguments on top of the pending tokens with the body of the macro that `token` names.
    fn call(&mut self, token: Token, floor: usize, function: &mut Function) -> Checked {
        let at = token.at;
        let Some(name) = macro_name(token) else {
            return Err(Error::IllegalCall(format!("?{}", self.tokens.literals.symbol(token.kind))).at(at));
        };
        let arguments = Arguments::find(self.pending[floor..].iter().rev().copied(), self.options.release)
            .map_err(|()| Error::BadArgument(name).at(at))?;
        let definition =
            self.macros.resolve(name, arguments.as_ref().map(Arguments::count)).map_err(|error| error.at(at))?;
        if let Some(place) = definition.place.as_deref().filter(|_| !matches!(function, Function::Sought)) {
            self.report.macro_calls.push(MacroCall { call: self.place(at), name, definition: place.clone() });
        }
        let top = self.pending.len();
        let Some(arguments) = arguments.filter(|_| definition.arity.is_some()) else {
            let none = Arguments { ranges: SmallVec::new(), length: 0 };
            self.substitute(&definition, &none, at)?;
            return recurse(|| self.expand_down_to(top, function));
        };
        if arguments.ranges.iter().any(Range::is_empty) {
            return Err(Error::Mismatch(name).at(at));
        }
        self.substitute(&definition, &arguments, at.spanning(at, self.pending[top - arguments.length].at))?;
        self.pending.drain(top - arguments.length..top);
        Ok(())
    }

    /// Pushes a body with its parameters replaced. Its tokens take the location of the call, and after an argument,
    /// that of the argument's last token. Their span is the whole call.
    fn substitute(&mut self, definition: &Definition, arguments: &Arguments, call: Location) -> Checked {
        let top = self.pending.len();
        let Range { start: mut next, end } = definition.body;
        let parameters = next - arguments.ranges.len()..next;
        let mut at = call.expanded();
        self.spend(1 + end - next + arguments.length / MOVES_PER_TOKEN, call)?;
        let mut movable = arguments.length;
        while next < end {
            let (kind, stringifies) = match self.macros.tokens[next..end] {
                [
                    Token { kind: T::Question, .. },
                    Token { kind: T::Question, .. },
                    Token { kind: kind @ T::Var(_), .. },
                    ..,
                ] => (kind, true),
                _ => (self.macros.tokens[next].kind, false),
            };
            next += if stringifies { 3 } else { 1 };
            let parameter = matches!(kind, T::Var(_))
                .then(|| self.macros.tokens[parameters.clone()].iter().position(|parameter| parameter.kind == kind));
            let Some(range) = parameter.flatten().map(|index| &arguments.ranges[index]) else {
                self.pending.push(Token { kind, at });
                continue;
            };
            let moved = range.len().min(movable);
            movable -= moved;
            self.spend(range.len() - moved, call)?;
            let argument = top - range.end..top - range.start;
            if stringifies {
                let literals = &mut self.tokens.literals;
                let words: Vec<_> =
                    self.pending[argument].iter().rev().map(|token| spelling(literals, token.kind)).collect();
                self.pending.push(Token { kind: literals.add_string(words.join(" ")), at });
            } else {
                at = self.pending[argument.start].at.expanded().spanning(call, call);
                let copy = self.pending.len();
                self.pending.extend_from_within(argument);
                self.pending[copy..].reverse();
            }
        }
        self.pending[top..].reverse();
        Ok(())
    }

    fn current_function(
        &mut self,
        function: &mut Function,
        which: Atom,
        at: Location,
    ) -> Checked<Option<FunctionName>> {
        let form = match *function {
            Function::Of(form) => form,
            Function::Known(head) => return Ok(Some(head)),
            Function::Sought => return Ok(None),
        };
        let interrupted = (mem::take(&mut self.tokens.list), mem::take(&mut self.pending));
        let outcome = self.expand(form, Function::Sought);
        let expanded = mem::take(&mut self.tokens.list);
        (self.tokens.list, self.pending) = interrupted;
        let head = match (outcome, head_of(&expanded, self.options.release)) {
            // The expansion that was interrupted will meet the same error.
            (Err(_), _) => FunctionName::new(Atom::UNDERSCORE, 0),
            (_, Some(head)) => head,
            _ if expanded.first().is_some_and(|first| first.kind == T::Question) => {
                return Err(Error::BeginsForm(which).at(at));
            }
            _ => return Err(Error::OutsideFunction(which).at(at)),
        };
        *function = Function::Known(head);
        Ok(Some(head))
    }
}

/// A token as `??Argument` shows it, which for the ends of a sigil is as terms.
fn spelling(literals: &erl_scan::Literals, kind: T) -> String {
    match kind {
        T::SigilPrefix(_) | T::SigilSuffix(_) => term::print::Format::W.show(&literals.symbol(kind)).to_string(),
        _ => literals.spelling(kind),
    }
}
