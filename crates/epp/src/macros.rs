//! The table of macros.

use std::ops::Range;

use diagnostic::Location;
use erl_scan::{Token, TokenKind as T};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use term::{Atom, Release, recurse};

use crate::Place;
use crate::arguments::Arguments;
use crate::directive::macro_name;
use crate::error::{Arity, Checked, Error};

#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) arity: Arity,
    /// In [`Macros::tokens`], where the parameters stand just before it.
    pub(crate) body: Range<usize>,
    /// Whether the body calls macros, and so could lead back to itself.
    pub(crate) calls_macros: bool,
    /// Known only while macros are traced.
    pub(crate) place: Option<Box<Place>>,
}

#[derive(Default)]
struct Macro {
    /// Empty for a predefined macro that has no value here, such as `?MODULE` before `-module`.
    definitions: SmallVec<[Definition; 1]>,
    predefined: bool,
}

impl Macro {
    fn admits(&self, name: Atom, arity: Arity) -> Result<(), Error> {
        if self.predefined {
            return Err(Error::RedefinePredefined(name));
        }
        if self.definitions.iter().any(|old| old.arity == arity) { Err(Error::Redefine(name)) } else { Ok(()) }
    }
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

    pub(crate) fn remove(&mut self, name: Atom) {
        self.by_name.remove(&name);
        self.forget_cycles();
    }

    /// Gives a macro this one definition, whatever it had.
    pub(crate) fn replace(&mut self, name: Atom, definition: Definition) {
        self.by_name.insert(name, Macro { definitions: smallvec![definition], predefined: false });
    }

    fn forget_cycles(&mut self) {
        if !self.acyclic.is_empty() {
            self.acyclic = FxHashSet::default();
        }
    }

    /// A definition whose parameters and body are `tokens`.
    #[inline]
    pub(crate) fn store(&mut self, arity: Arity, tokens: impl IntoIterator<Item = Token>) -> Definition {
        let start = self.tokens.len() + arity.unwrap_or(0) as usize;
        self.tokens.extend(tokens);
        Definition { arity, body: start..self.tokens.len(), calls_macros: false, place: None }
    }

    pub(crate) fn check_new(&self, name: Atom, arity: Arity) -> Result<(), Error> {
        self.by_name.get(&name).map_or(Ok(()), |old| old.admits(name, arity))
    }

    /// Adds a definition, unless the macro has one of that arity or is predefined.
    pub(crate) fn add(&mut self, name: Atom, definition: Definition) -> Result<(), Error> {
        let entry = self.by_name.entry(name).or_default();
        entry.admits(name, definition.arity)?;
        entry.definitions.push(definition);
        self.forget_cycles();
        Ok(())
    }

    /// Makes room for this many more macros, of this many tokens.
    pub(crate) fn reserve(&mut self, macros: usize, tokens: usize) {
        self.tokens.reserve(tokens);
        self.by_name.reserve(macros);
    }

    pub(crate) fn predefine(&mut self, name: Atom, value: Option<T>) {
        let definitions = value.map(|kind| self.store(None, [token(kind)])).into_iter().collect();
        self.by_name.insert(name, Macro { definitions, predefined: true });
    }
}

/// A token for a macro's body, whose location each call replaces.
pub(crate) fn token(kind: T) -> Token {
    Token { kind, at: Location::NONE }
}

/// The macro calls in a body.
pub(crate) fn calls_in(mut body: &[Token], release: Release) -> Checked<SmallVec<[Call; 4]>> {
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
