//! What one file defines and mentions, from its tokens alone.
//!
//! The compiler's tree will not do for this: it lacks the forms with syntax errors, the bodies of macros and the branches
//! of `-ifdef` that are off, and a rename must reach all of those.
//!
//! Needs: any text. Promises: mentions in the order of the text, each on one token. Cost: linear.

mod code;
mod forms;
mod tokens;
mod variables;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::Atom;

use crate::text::Span;
use forms::Reader;

/// The number of arguments that a name is used with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Arity {
    /// No brackets, as for a constant macro or a record.
    None,
    Is(u8),
    /// Whichever there is, as in `-ifdef(M)`, or in a call that is not closed yet.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Module,
    Function,
    Type,
    Callback,
    Record,
    /// A field of this record.
    Field(Atom),
    Macro,
    /// The file's variable with this number.
    Variable(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub kind: Kind,
    pub atom: Atom,
    pub arity: Arity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Definition,
    /// The head of a function's second or later clause.
    Clause,
    Use,
    /// An entry of `-export` or the like.
    Export,
    Import,
    /// Data that names a function only if there is one, such as `{m, f, []}`.
    Guess,
    /// A call in the body of a macro, which may as well be a type.
    InMacro,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mention {
    pub name: Name,
    /// The other module that it is qualified with, or `'?NAME'` for a macro that has no one value in this file.
    pub module: Option<Atom>,
    pub span: Span,
    pub role: Role,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition {
    pub name: Name,
    pub span: Span,
    /// All of its form, or of its field.
    pub extent: Span,
    /// The `-doc` attributes before it, from the first to the last.
    pub documentation: Option<Span>,
}

#[derive(Clone, Debug)]
pub(crate) struct Include {
    pub name: String,
    pub is_library: bool,
    pub span: Span,
}

#[derive(Default)]
pub(crate) struct Outline {
    pub module: Option<Atom>,
    pub mentions: Vec<Mention>,
    /// In the order of the text. Variables are not among them.
    pub definitions: Vec<Definition>,
    /// The positions in `definitions`.
    by_atom: FxHashMap<Atom, SmallVec<[u32; 2]>>,
    pub includes: Vec<Include>,
    /// The atoms that each macro is defined as.
    pub constants: FxHashMap<Atom, SmallVec<[Atom; 1]>>,
    pub specs: Vec<(Name, Span)>,
    pub exports: Vec<Name>,
    pub exports_all: bool,
    pub imports: FxHashMap<Name, Atom>,
    pub optional_callbacks: Vec<Name>,
    /// The attributes, by their names.
    pub attributes: Vec<(Atom, Span)>,
    /// Each clause of a function, and each other form: the stretches that no variable leaves.
    pub scopes: Vec<Span>,
    pub surroundings: Option<Surroundings>,
}

/// What holds at the name that [`Outline::around`] is asked about.
pub(crate) struct Surroundings {
    pub variables: Vec<Atom>,
    pub is_type: bool,
    /// Whether a module stands before it.
    pub is_qualified: bool,
}

impl Outline {
    pub fn new(text: &str) -> Outline {
        Outline::around(text, None)
    }

    /// Also finds the [`Surroundings`] of the name that ends at `cursor`.
    pub fn around(text: &str, cursor: Option<u32>) -> Outline {
        let mut reader = Reader::new(cursor);
        tokens::for_each_form(text, |form| reader.form(form));
        let mut outline = reader.finish();
        outline.mentions.sort_by_key(|mention| mention.span.start);
        outline.mentions.shrink_to_fit();
        for (definition, index) in outline.definitions.iter().zip(0..) {
            outline.by_atom.entry(definition.name.atom).or_default().push(index);
        }
        outline
    }

    /// The definitions of this kind and name, with any arity.
    pub fn named(&self, kind: Kind, atom: Atom) -> impl Iterator<Item = &Definition> {
        let all = self.by_atom.get(&atom).into_iter().flatten().map(|&index| &self.definitions[index as usize]);
        all.filter(move |definition| definition.name.kind == kind)
    }

    /// The mention under a cursor, or else just before it.
    pub fn mention_at(&self, offset: u32) -> Option<&Mention> {
        let started = &self.mentions[..self.mentions.partition_point(|mention| mention.span.start <= offset)];
        started.last().filter(|mention| mention.span.touches(offset))
    }

    pub fn mentions_in(&self, span: Span) -> &[Mention] {
        let before = |offset| self.mentions.partition_point(|mention| mention.span.start < offset);
        &self.mentions[before(span.start)..before(span.end)]
    }

    /// The clause or other form that holds an offset.
    pub fn scope_at(&self, offset: u32) -> Span {
        let started = &self.scopes[..self.scopes.partition_point(|scope| scope.start <= offset)];
        started.last().copied().unwrap_or_default()
    }

    /// The first attribute with this name.
    pub fn attribute(&self, name: &str) -> Option<Span> {
        self.attributes.iter().find(|(own, _)| own.as_str() == name).map(|&(_, span)| span)
    }

    pub fn spec(&self, function: Name) -> Option<Span> {
        self.specs.iter().find(|(name, _)| *name == function).map(|&(_, span)| span)
    }
}

impl Name {
    pub fn plain(kind: Kind, atom: Atom) -> Name {
        Name { kind, atom, arity: Arity::None }
    }

    pub fn function_name(self) -> Option<term::FunctionName> {
        if let Arity::Is(arity) = self.arity { Some(term::FunctionName::new(self.atom, arity.into())) } else { None }
    }

    /// The name as source has it, without its arity.
    pub fn spelling(self) -> String {
        let is_bare = matches!(self.kind, Kind::Variable(_) | Kind::Macro) && is_variable(self.atom.as_str());
        if is_bare { self.atom.as_str().into() } else { self.atom.to_string() }
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.spelling())?;
        if let Arity::Is(arity) = self.arity { write!(f, "/{arity}") } else { Ok(()) }
    }
}

impl Arity {
    fn of(count: usize) -> Arity {
        u8::try_from(count).map_or(Arity::Any, Arity::Is)
    }
}

pub(crate) fn is_name_character(character: char) -> bool {
    matches!(character, '_' | '@') || character <= 'ÿ' && character.is_alphanumeric()
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| first == '_' || first.is_uppercase()) && name.chars().all(is_name_character)
}

#[cfg(test)]
mod tests;
