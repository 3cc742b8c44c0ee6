//! The table of macros, and all that fills it: `-define`, the options, and the language itself.

use std::ops::Range;

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind};
use erl_scan::{Literals, Token, TokenKind as T};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use term::{Atom, Release, atom, recurse};

use crate::error::{Arity, Checked, Error};
use crate::expand::Arguments;
use crate::preprocessor::{Preprocessor, Slot, is, macro_name, named_macro, shape};
use crate::{Feature, Place};

#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) arity: Arity,
    /// In [`Macros::tokens`], where the parameters stand just before it.
    pub(crate) body: Range<usize>,
    /// Whether the body calls macros, and so could lead back to itself.
    calls_macros: bool,
    /// Known only while macros are traced.
    pub(crate) place: Option<Box<Place>>,
}

#[derive(Default)]
struct Macro {
    /// Empty for a predefined macro that has no value here, such as `?MODULE` before `-module`.
    definitions: SmallVec<[Definition; 1]>,
    predefined: bool,
}

type Call = (Atom, Arity);

#[derive(Default)]
pub(crate) struct Macros {
    release: Release,
    by_name: FxHashMap<Atom, Macro>,
    /// The parameters and bodies of all definitions.
    pub(crate) tokens: Vec<Token>,
    /// Calls that are known not to lead in a circle, until the next change to the table.
    acyclic: FxHashSet<Call>,
}

impl Macros {
    pub(crate) fn new(release: Release) -> Self {
        Macros { release, ..Macros::default() }
    }

    /// What `-ifdef` tests.
    pub(crate) fn is_set(&self, name: Atom) -> bool {
        self.by_name.get(&name).is_some_and(|found| !found.definitions.is_empty())
    }

    /// What `defined(NAME)` tests, which also holds for a predefined macro without a value.
    pub(crate) fn is_known(&self, name: Atom) -> bool {
        self.by_name.contains_key(&name)
    }

    /// The definition that a call means. One without parameters takes any call if it is the only one.
    pub(crate) fn resolve(&mut self, name: Atom, arity: Arity) -> Result<Definition, Error> {
        let definition = match self.by_name.get(&name).map_or(&[][..], |found| &found.definitions) {
            [] => return Err(Error::Undefined(name, arity)),
            [only @ Definition { arity: None, .. }] => only,
            several => several.iter().find(|definition| definition.arity == arity).ok_or(Error::Mismatch(name))?,
        }
        .clone();
        if definition.calls_macros {
            self.check_acyclic((name, definition.arity), &mut FxHashSet::default())?;
        }
        Ok(definition)
    }

    fn check_acyclic(&mut self, call @ (name, arity): Call, callers: &mut FxHashSet<Call>) -> Result<(), Error> {
        if self.acyclic.contains(&call) {
            return Ok(());
        }
        if !callers.insert(call) {
            return Err(Error::Circular(name, arity));
        }
        let definitions = self.by_name.get(&name).map_or(&[][..], |found| &found.definitions);
        let with_arity = |arity| definitions.iter().find(|definition| definition.arity == arity);
        let body = with_arity(arity).or(with_arity(None)).map_or(&[][..], |found| &self.tokens[found.body.clone()]);
        let mut calls = calls_in(body, self.release).unwrap_or_default();
        // OTP's order decides which macro of a circle is named.
        calls.sort_by_key(|&(name, arity)| (name, arity.is_none(), arity));
        calls.into_iter().try_for_each(|inner| recurse(|| self.check_acyclic(inner, callers)))?;
        self.acyclic.insert(call);
        Ok(())
    }

    fn forget_cycles(&mut self) {
        if !self.acyclic.is_empty() {
            self.acyclic = FxHashSet::default();
        }
    }

    fn store(&mut self, parameters: Option<&[Token]>, body: &[Token]) -> Definition {
        self.tokens.extend_from_slice(parameters.unwrap_or_default());
        let start = self.tokens.len();
        self.tokens.extend_from_slice(body);
        let arity = parameters.map(|parameters| parameters.len() as u32);
        Definition { arity, body: start..self.tokens.len(), calls_macros: false, place: None }
    }

    fn check_new(&self, name: Atom, arity: Arity) -> Result<(), Error> {
        match self.by_name.get(&name) {
            Some(Macro { predefined: true, .. }) => Err(Error::RedefinePredefined(name)),
            Some(old) if old.definitions.iter().any(|old| old.arity == arity) => Err(Error::Redefine(name)),
            _ => Ok(()),
        }
    }

    fn add(&mut self, name: Atom, definition: Definition) {
        self.by_name.entry(name).or_default().definitions.push(definition);
        self.forget_cycles();
    }

    fn predefine(&mut self, name: Atom, value: Option<T>) {
        let definitions = value.map(|kind| self.store(None, &[token(kind)])).into_iter().collect();
        self.by_name.insert(name, Macro { definitions, predefined: true });
    }
}

/// A token for a macro's body, whose location each call replaces.
fn token(kind: T) -> Token {
    Token { kind, at: Location::NONE }
}

/// The macro calls in a body.
fn calls_in(mut body: &[Token], release: Release) -> Checked<SmallVec<[Call; 4]>> {
    let mut calls = SmallVec::new();
    while let Some(mark) = body.iter().position(|token| token.kind == T::Question) {
        let [next, rest @ ..] = &body[mark + 1..] else { break };
        if let Some(name) = macro_name(*next) {
            let arguments =
                Arguments::find(rest.iter().copied(), release).map_err(|()| Error::BadArgument(name).at(next.at))?;
            calls.push((name, arguments.map(|arguments| arguments.count())));
        }
        body = rest;
    }
    Ok(calls)
}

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
        self.macros.by_name.insert(Atom::new(name), Macro { definitions: smallvec![definition], predefined: false });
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
        self.macros.by_name.remove(&named_macro(directive, "undef")?);
        self.macros.forget_cycles();
        Ok(())
    }
}
