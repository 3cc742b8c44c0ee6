//! The chunks that are tables or single terms, as Rust values.

use std::borrow::Cow;

use nom::Parser;
use nom::multi::{length_count, length_data};
use nom::number::complete::be_u32;
use term::external::zlib;
use term::{Atom, FunctionName, Mfa, Term, atom};

use super::{Beam, Error, Parsed};
use crate::ChunkId;

impl Beam<'_> {
    /// The atom table. The first is the module's name.
    pub fn atoms(&self) -> Result<Vec<Atom>, Error> {
        (1..=self.atoms.len() as u32).map(|index| self.atom(index).ok_or_else(|| self.invalid(self.atoms_id))).collect()
    }

    /// The exported functions, sorted.
    pub fn exports(&self) -> Result<Vec<FunctionName>, Error> {
        Ok(self.labeled_exports()?.into_iter().map(|(name, _)| name).collect())
    }

    /// The exported functions with their entry labels, sorted.
    pub fn labeled_exports(&self) -> Result<Vec<(FunctionName, u32)>, Error> {
        self.labeled_functions(ChunkId::EXPORTS)
    }

    /// The functions that are not exported, sorted.
    pub fn locals(&self) -> Result<Vec<FunctionName>, Error> {
        Ok(self.labeled_locals()?.into_iter().map(|(name, _)| name).collect())
    }

    /// The functions that are not exported with their entry labels, sorted.
    pub fn labeled_locals(&self) -> Result<Vec<(FunctionName, u32)>, Error> {
        self.labeled_functions(ChunkId::LOCALS)
    }

    /// The functions of other modules that the code calls, in table order.
    pub fn imports(&self) -> Result<Vec<Mfa>, Error> {
        let row = (self.atom_field(), self.atom_field(), be_u32).map(|(module, function, arity)| Mfa {
            module,
            function,
            arity,
        });
        self.parse(ChunkId::IMPORTS, |input| length_count(be_u32, row).parse(input))
    }

    /// The literal table.
    pub fn literals(&self) -> Result<Vec<Term>, Error> {
        let id = ChunkId::LITERALS;
        let table = match self.required(id)?.split_first_chunk() {
            Some(([0, 0, 0, 0], plain)) => Some(Cow::from(plain)),
            Some((size, stream)) => zlib::inflate(stream, u32::from_be_bytes(*size) as usize).map(Cow::from),
            None => None,
        };
        let table = table.ok_or_else(|| self.invalid(id))?;
        let parsed: Parsed<_> = length_count(be_u32, length_data(be_u32)).parse_complete(&table[..]);
        parsed.map_err(|_| self.invalid(id))?.1.into_iter().map(|encoded| self.decode(id, encoded)).collect()
    }

    /// The attributes as stored: in source order, with repeats.
    pub fn attributes(&self) -> Result<Vec<(Atom, Term)>, Error> {
        pairs(&self.term(ChunkId::ATTRIBUTES)?).ok_or_else(|| self.invalid(ChunkId::ATTRIBUTES))
    }

    /// The value of the `vsn` attribute, a list: `beam_lib:version/1`.
    pub fn version(&self) -> Result<Term, Error> {
        let attributes = self.attributes()?;
        let versions = attributes.iter().filter(|(name, _)| *name == atom!("vsn"));
        Ok(Term::list(versions.flat_map(|(_, value)| value.elements().cloned())))
    }

    /// The list that `module_info(compile)` gives.
    pub fn compile_info(&self) -> Result<Term, Error> {
        self.term(ChunkId::COMPILE_INFO)
    }

    /// The language features that were on when the module was compiled.
    pub fn features(&self) -> Result<Vec<Atom>, Error> {
        if self.chunk(ChunkId::META).is_none() {
            return Ok(Vec::new());
        }
        let entries = pairs(&self.term(ChunkId::META)?).ok_or_else(|| self.invalid(ChunkId::META))?;
        let lists = entries.iter().filter(|(name, _)| *name == atom!("enabled_features"));
        Ok(lists.flat_map(|(_, list)| list.elements().filter_map(Term::as_atom)).collect())
    }

    /// The `docs_v1` term.
    pub fn documentation(&self) -> Result<Term, Error> {
        self.term(ChunkId::DOCS)
    }

    /// Each fun's function and number of captured variables.
    pub(super) fn funs(&self) -> Result<Vec<(FunctionName, u32)>, Error> {
        let row =
            (self.function_fields(), be_u32, be_u32, be_u32, be_u32).map(|(name, _, _, captured, _)| (name, captured));
        self.parse(ChunkId::FUNS, |input| length_count(be_u32, row).parse(input))
    }

    fn labeled_functions(&self, id: ChunkId) -> Result<Vec<(FunctionName, u32)>, Error> {
        let mut rows = self.parse(id, |input| length_count(be_u32, (self.function_fields(), be_u32)).parse(input))?;
        rows.sort_unstable();
        Ok(rows)
    }

    fn function_fields<'b>(&'b self) -> impl FnMut(&'b [u8]) -> Parsed<'b, FunctionName> {
        |input| (self.atom_field(), be_u32).map(|(name, arity)| FunctionName { name, arity }).parse(input)
    }

    fn atom_field<'b>(&'b self) -> impl FnMut(&'b [u8]) -> Parsed<'b, Atom> {
        |input| be_u32.map_opt(|index| self.atom(index)).parse(input)
    }
}

/// The elements of a list of `{Atom, Value}`.
pub(crate) fn pairs(list: &Term) -> Option<Vec<(Atom, Term)>> {
    let pair = |element: &Term| match element.as_tuple()? {
        [Term::Atom(name), value] => Some((*name, value.clone())),
        _ => None,
    };
    list.to_vec()?.into_iter().map(pair).collect()
}
