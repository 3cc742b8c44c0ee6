//! What fills the table of macros: `-define`, the options, and the language itself.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind};
use erl_scan::{Literals, Token, TokenKind as T};
use smallvec::SmallVec;
use term::{Atom, atom, recurse};

use crate::Feature;
use crate::directive::{Slot, is, macro_name, named_macro, shape};
use crate::error::{Checked, Error};
use crate::macros::{calls_in, token};
use crate::preprocessor::Preprocessor;

/// The parameters of a definition, from the token after its `(`, and the index of its `)`.
fn parameters(directive: &[Token], mut index: usize) -> Checked<(SmallVec<[Token; 4]>, usize)> {
    let mut names = SmallVec::<[Token; 4]>::new();
    let kind = |index: usize| directive.get(index).map(|token| token.kind);
    while kind(index) != Some(T::CloseParen) {
        let comma = usize::from(!names.is_empty());
        let (Some(T::Var(name)), true) = (kind(index + comma), comma == 0 || kind(index) == Some(T::Comma)) else {
            return Err(Error::Bad("define").at(directive.get(index).unwrap_or(&directive[index - 1]).at));
        };
        let parameter = directive[index + comma];
        if names.iter().any(|earlier| earlier.kind == parameter.kind) {
            return Err(Error::DuplicatedArgument(name).at(parameter.at));
        }
        names.push(parameter);
        index += comma + 1;
    }
    Ok((names, index))
}

/// Appends the tokens that spell a constant.
fn spell(expr: &Expr, literals: &mut Literals, out: &mut Vec<Token>) {
    let mut sequence = |open: &[T], parts: Vec<(T, &Expr)>, close: T| {
        out.extend(open.iter().copied().map(token));
        for (index, (separator, part)) in parts.into_iter().enumerate() {
            out.extend((index > 0).then_some(token(separator)));
            recurse(|| spell(part, literals, out));
        }
        out.push(token(close));
    };
    let listed = |part| (T::Comma, part);
    match &expr.kind {
        ExprKind::Tuple(elements) => sequence(&[T::OpenBrace], elements.iter().map(listed).collect(), T::CloseBrace),
        ExprKind::Nil | ExprKind::Cons(..) => {
            let (heads, tail) = expr.list_parts();
            let tail = (tail.kind != ExprKind::Nil).then_some((T::Bar, tail));
            sequence(&[T::OpenBracket], heads.into_iter().map(listed).chain(tail).collect(), T::CloseBracket);
        }
        ExprKind::Map(_, fields) => {
            let parts = fields.iter().flat_map(|field| [listed(&field.key), (T::Assoc, &field.value)]);
            sequence(&[T::Hash, T::OpenBrace], parts.collect(), T::CloseBrace);
        }
        ExprKind::Binary(segments) => {
            let parts = segments.iter().flat_map(|segment| {
                [listed(&segment.value)].into_iter().chain(segment.size.as_deref().map(|size| (T::Colon, size)))
            });
            sequence(&[T::OpenBinary], parts.collect(), T::CloseBinary);
        }
        ExprKind::ExternalFun(parts) => {
            let parts = [T::Comma, T::Colon, T::Slash].into_iter().zip(&**parts).collect();
            sequence(&[T::OpenParen, T::Fun], parts, T::CloseParen);
        }
        ExprKind::Atom(name) => out.push(token(T::Atom(*name))),
        ExprKind::String(text) => out.push(token(literals.add_string(text.clone()))),
        _ => out.extend(erl_parse::normalise(expr).map(|number| token(literals.add_number(number)))),
    }
}

impl Preprocessor<'_> {
    /// Defines the language's own macros, and then those of the options.
    pub(crate) fn predefine(&mut self) -> Checked {
        // The expander computes these two and `?LINE`; their entries keep them from being redefined.
        let computed = [atom!("FUNCTION_NAME"), atom!("FUNCTION_ARITY")];
        let later = [atom!("MODULE"), atom!("MODULE_STRING"), atom!("BASE_MODULE"), atom!("BASE_MODULE_STRING")];
        later.into_iter().chain(computed).for_each(|name| self.macros.predefine(name, None));
        self.macros.predefine(atom!("LINE"), Some(T::Integer(1)));
        self.macros.predefine(atom!("MACHINE"), Some(T::Atom(atom!("BEAM"))));
        self.macros.predefine(atom!("BEAM"), Some(T::Atom(Atom::TRUE)));
        self.macros.predefine(atom!("OTP_RELEASE"), Some(T::Integer(self.options.release.number())));
        self.define_file_macro();
        self.define_feature_macro("FEATURE_AVAILABLE", Feature::all(self.options.release));
        self.define_feature_macro("FEATURE_ENABLED", self.options.features.enabled());
        for (name, value) in &self.options.macros {
            self.macros.check_new(*name, None).map_err(Error::unplaced)?;
            let mut body = Vec::new();
            spell(&erl_parse::abstract_term(value, Location::NONE), &mut self.tokens.literals, &mut body);
            let definition = self.macros.store(None, &body);
            self.macros.add(*name, definition);
        }
        Ok(())
    }

    pub(crate) fn define_file_macro(&mut self) {
        let name = self.shown(&self.file.alias);
        self.macros.predefine(atom!("FILE"), Some(self.tokens.literals.add_string(name)));
    }

    /// Defines `name(X)` as a test of whether `X` is among `features`.
    pub(crate) fn define_feature_macro(&mut self, name: &str, features: &[Feature]) {
        let parameter = T::Var(atom!("X"));
        let test = |feature: &Feature| [T::OpenParen, parameter, T::CloseParen, T::Equal, T::Atom(feature.name())];
        let body = match features.iter().rev().map(test).collect::<Vec<_>>().join(&T::OrElse) {
            tests if tests.is_empty() => vec![T::Atom(Atom::FALSE)],
            tests => [&[T::OpenParen], &tests[..], &[T::CloseParen]].concat(),
        };
        let definition = self.macros.store(Some(&[token(parameter)]), &body.into_iter().map(token).collect::<Vec<_>>());
        self.macros.replace(Atom::new(name), definition);
    }

    /// If the expanded form is `-module` or `-extends`, as `attribute` tells, defines the macros that name the module.
    pub(crate) fn define_module_macros(&mut self, attribute: &str) {
        let (as_atom, as_string) = match attribute {
            "module" => (atom!("MODULE"), atom!("MODULE_STRING")),
            "extends" => (atom!("BASE_MODULE"), atom!("BASE_MODULE_STRING")),
            _ => return,
        };
        if let [_, _, open, name, after, ..] = self.tokens.list[..]
            && let (T::OpenParen, T::Atom(name), T::CloseParen | T::Comma) = (open.kind, name.kind, after.kind)
        {
            self.macros.predefine(as_atom, Some(T::Atom(name)));
            self.macros.predefine(as_string, Some(self.tokens.literals.add_string(name.as_str())));
        }
    }

    pub(crate) fn define(&mut self, directive: &[Token]) -> Checked {
        shape(directive, "define", &[is(T::OpenParen), Slot::MacroName])?;
        let at = directive[2].at;
        let name = macro_name(directive[2]).ok_or_else(|| Error::Bad("define").at(at))?;
        let (parameters, comma) = match directive.get(3) {
            Some(Token { kind: T::Comma, .. }) => (None, 3),
            Some(Token { kind: T::OpenParen, .. }) => {
                let (parameters, close) = parameters(directive, 4)?;
                match directive.get(close + 1) {
                    Some(Token { kind: T::Comma, .. }) => (Some(parameters), close + 1),
                    other => return Err(Error::MissingComma.at(other.unwrap_or(&directive[close]).at)),
                }
            }
            other => return Err(Error::Bad("define").at(other.unwrap_or(&directive[0]).at)),
        };
        let body = match &directive[comma + 1..] {
            [body @ .., Token { kind: T::CloseParen, .. }, Token { kind: T::Dot, .. }] => body,
            [.., Token { kind: T::Dot, at }] => return Err(Error::MissingParenthesis.at(*at)),
            _ => return Err(Error::PrematureEnd.at(directive[directive.len() - 1].at)),
        };
        let mut definition = self.macros.store(parameters.as_deref(), body);
        self.macros.check_new(name, definition.arity).map_err(|error| error.at(at))?;
        definition.calls_macros = !calls_in(body, self.options.release)?.is_empty();
        definition.place = self.options.trace_macros.then(|| Box::new(self.place(at)));
        self.macros.add(name, definition);
        Ok(())
    }

    pub(crate) fn undefine(&mut self, directive: &[Token]) -> Checked {
        self.macros.remove(named_macro(directive, "undef")?);
        Ok(())
    }
}
