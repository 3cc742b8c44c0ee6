//! Chunks by name, as the terms that `beam_lib:chunks/2` gives.

use std::borrow::Cow;
use std::collections::BTreeMap;

use term::{Atom, FunctionName, Mfa, Term, atom};

use super::{Beam, Error};
use crate::ChunkId;
use crate::types::record;

macro_rules! chunk_names {
    ($($variant:ident = $name:literal,)*) => {
        /// What [`Beam::named`] can be asked for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ChunkName {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// The bytes of a chunk.
            Raw(ChunkId),
        }

        impl ChunkName {
            /// The names that stand for decoded chunks.
            pub const NAMES: &[&str] = &[$($name),*];

            /// One of [`Self::NAMES`], or the four letters of a chunk.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => ChunkId::from_name(name).map(Self::Raw) }
            }

            /// The name as `beam_lib` has it: an atom, or a string for a raw chunk.
            pub fn to_term(self) -> Term {
                match self {
                    $(Self::$variant => Atom::new($name).into(),)*
                    Self::Raw(id) => Term::list(id.0.map(Term::from)),
                }
            }
        }
    };
}

chunk_names! {
    AbstractCode = "abstract_code",
    Atoms = "atoms",
    Attributes = "attributes",
    CompileInfo = "compile_info",
    DebugInfo = "debug_info",
    Documentation = "documentation",
    Exports = "exports",
    Imports = "imports",
    IndexedImports = "indexed_imports",
    LabeledExports = "labeled_exports",
    LabeledLocals = "labeled_locals",
    Literals = "literals",
    Locals = "locals",
}

impl Beam<'_> {
    /// The value that `beam_lib:chunks/2` pairs with `name`.
    ///
    /// Unlike there, a file without an `Atom` or `Abst` chunk answers for them from `AtU8` and `Dbgi`.
    pub fn named(&self, name: ChunkName) -> Result<Term, Error> {
        let mfa = |mfa: Mfa| [mfa.module.into(), mfa.function.into(), mfa.arity.into()];
        let labeled = |(function, label): (FunctionName, u32)| {
            Term::tuple([function.name.into(), function.arity.into(), label.into()])
        };
        Ok(match name {
            ChunkName::AbstractCode => self
                .abstract_code()?
                .map_or(atom!("no_abstract_code").into(), |forms| record("raw_abstract_v1", [forms])),
            ChunkName::Atoms => numbered(1, self.atoms()?, |atom| [atom.into()]),
            ChunkName::Attributes => {
                let mut merged = BTreeMap::<Atom, Vec<Term>>::new();
                for (name, value) in self.attributes()? {
                    merged.entry(name).or_default().extend(value.elements().cloned());
                }
                Term::list(merged.into_iter().map(|(name, values)| Term::tuple([name.into(), Term::list(values)])))
            }
            ChunkName::CompileInfo => self.compile_info()?,
            ChunkName::DebugInfo => self.debug_info()?.unwrap_or(atom!("no_debug_info").into()),
            ChunkName::Documentation => self.documentation()?,
            ChunkName::Exports => Term::list(self.exports()?.into_iter().map(Term::from)),
            ChunkName::Imports => {
                let mut imports = self.imports()?;
                imports.sort_unstable();
                Term::list(imports.into_iter().map(mfa).map(Term::tuple))
            }
            ChunkName::IndexedImports => numbered(1, self.imports()?, mfa),
            ChunkName::LabeledExports => Term::list(self.labeled_exports()?.into_iter().map(labeled)),
            ChunkName::LabeledLocals => Term::list(self.labeled_locals()?.into_iter().map(labeled)),
            ChunkName::Literals => numbered(0, self.literals()?, |literal| [literal]),
            ChunkName::Locals => Term::list(self.locals()?.into_iter().map(Term::from)),
            ChunkName::Raw(id) => Term::binary(self.raw_or_legacy(id)?),
        })
    }

    pub(super) fn raw_or_legacy(&self, id: ChunkId) -> Result<Cow<'_, [u8]>, Error> {
        match (self.chunk(id), id) {
            (None, ChunkId::LATIN1_ATOMS) => self.legacy_atoms().map(Cow::from),
            (None, ChunkId::ABSTRACT_CODE) => self.legacy_abstract_code().map(Cow::from),
            _ => self.required(id).map(Cow::from),
        }
    }

    /// What an `Atom` chunk of this module holds. Characters beyond Latin-1 become `?`.
    fn legacy_atoms(&self) -> Result<Vec<u8>, Error> {
        let mut chunk = (self.atoms.len() as u32).to_be_bytes().to_vec();
        for atom in self.atoms()? {
            let text = atom.as_str().chars().take(Atom::MAX_CHARACTERS);
            chunk.push(text.clone().count() as u8);
            chunk.extend(text.map(|character| u8::try_from(character).unwrap_or(b'?')));
        }
        Ok(chunk)
    }
}

/// `[{Index, Fields...}]`
fn numbered<T, const N: usize>(first: u32, items: Vec<T>, fields: impl Fn(T) -> [Term; N]) -> Term {
    Term::list((first..).zip(items).map(|(index, item)| Term::tuple([index.into()].into_iter().chain(fields(item)))))
}
