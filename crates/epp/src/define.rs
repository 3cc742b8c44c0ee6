//! What fills the table of macros: `-define`, the options, and the language itself.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind};
use erl_scan::{Literals, Token, TokenKind as T};
use term::{Atom, atom, recurse};

use crate::Feature;
use crate::definition::Define;
use crate::directive::named_macro;
use crate::error::{Checked, Error};
use crate::macros::{Definition, calls_in, token};
use crate::preprocessor::Preprocessor;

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
            let mut body = Vec::new();
            spell(&erl_parse::abstract_term(value, Location::NONE), &mut self.tokens.literals, &mut body);
            let definition = self.macros.store(None, body);
            self.macros.add(*name, definition).map_err(Error::unplaced)?;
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
        let definition = self.macros.store(Some(1), [parameter].into_iter().chain(body).map(token));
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
        let define = Define::read(directive)?;
        self.macros.check_new(define.name, define.arity).map_err(|error| error.at(define.at))?;
        let calls_macros = !calls_in(&directive[define.body.clone()], self.options.release)?.is_empty();
        let place = self.options.trace_macros.then(|| Box::new(self.place(define.at)));
        let stored = self.macros.store(define.arity, define.tokens(directive));
        self.macros.add(define.name, Definition { calls_macros, place, ..stored }).map_err(|error| error.at(define.at))
    }

    pub(crate) fn undefine(&mut self, directive: &[Token]) -> Checked {
        self.macros.remove(named_macro(directive, "undef")?);
        Ok(())
    }
}
