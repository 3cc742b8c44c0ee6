//! Reading BEAM files. Opening one checks the container and the atoms; other chunks are decoded on request.

mod debug_info;
mod disassemble;
mod named;
mod tables;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use nom::bytes::complete::take;
use nom::multi::{count, length_data};
use nom::number::complete::{be_i32, be_u8, be_u32};
use nom::{Offset, Parser};
use term::external::{self, DecodeError, zlib};
use term::{Atom, Term};

use crate::container::{ChunkId, build_module, digest, set_old_uniq};
use crate::{Key, compact};
pub use named::ChunkName;
pub(crate) use tables::pairs;

pub(crate) type Parsed<'a, T> = nom::IResult<&'a [u8], T>;

/// Fails at `input`.
pub(crate) fn refuse<T>(input: &[u8]) -> Parsed<'_, T> {
    Err(nom::Err::Failure(nom::error::Error::new(input, nom::error::ErrorKind::Verify)))
}

/// Why a file, or a part of it, cannot be read. Offsets count from the start of the file, after any gunzipping.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be opened or read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file does not start as a BEAM file does.
    #[error("not a BEAM file: no FOR1 ... BEAM header at byte 0")]
    NotABeamFile,
    /// The file is gzipped, but damaged.
    #[error("damaged or truncated gzip data")]
    Gzip,
    /// The file ends outside a chunk, before the size that its header gives.
    #[error("the file is truncated at byte {offset}")]
    Truncated {
        /// Where a chunk should have started.
        offset: usize,
    },
    /// A chunk claims more bytes than the file has.
    #[error("chunk {chunk} at byte {offset} has {size} bytes, but only {available} are left in the file")]
    ChunkTooBig {
        /// The chunk.
        chunk: ChunkId,
        /// Where its contents start.
        offset: usize,
        /// The size that it claims.
        size: usize,
        /// What the file has from there on.
        available: usize,
    },
    /// The file lacks a chunk.
    #[error("no {0} chunk")]
    MissingChunk(ChunkId),
    /// A chunk's contents make no sense.
    #[error("invalid contents of chunk {chunk} at byte {offset}")]
    InvalidChunk {
        /// The chunk.
        chunk: ChunkId,
        /// Where reading stopped.
        offset: usize,
    },
    /// A term in a chunk cannot be decoded.
    #[error("invalid contents of chunk {chunk} at byte {offset}: {cause}")]
    InvalidTerm {
        /// The chunk.
        chunk: ChunkId,
        /// Where the chunk's contents start.
        offset: usize,
        /// What is wrong with the term.
        cause: DecodeError,
    },
    /// The debug information is encrypted, and no key or a wrong key was given.
    #[error("cannot decrypt the debug information, because the key is missing or invalid")]
    KeyMissingOrInvalid,
    /// Only another language's compiler can turn the debug information into Erlang forms.
    #[error("cannot retrieve abstract code, because that needs the backend {}", .0.as_str())]
    MissingBackend(Atom),
}

/// One chunk of a [`Beam`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk<'a> {
    /// Its name.
    pub id: ChunkId,
    /// Where its contents start in the file.
    pub offset: usize,
    /// Its contents, without padding.
    pub data: &'a [u8],
}

/// The first thing in which two files differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Difference {
    /// They hold different modules.
    #[error("the module names {} and {} differ", .0.as_str(), .1.as_str())]
    Modules(Atom, Atom),
    /// One lacks this chunk, or has it in another place.
    #[error("the files have different chunks, from {0} on")]
    ChunkList(ChunkId),
    /// This chunk's contents differ.
    #[error("chunk {0} differs")]
    Contents(ChunkId),
}

/// A BEAM file in memory.
#[derive(Clone, Debug)]
pub struct Beam<'a> {
    bytes: Cow<'a, [u8]>,
    chunks: Vec<(ChunkId, Range<usize>)>,
    /// Where the text of each atom lies. Atoms are interned only when asked for.
    atoms: Vec<Range<usize>>,
    atoms_id: ChunkId,
    module: Atom,
    key: Option<Key>,
}

impl<'a> Beam<'a> {
    /// Reads the file at `path`, whatever its extension.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_bytes(std::fs::read(path)?)
    }

    /// Reads a file's bytes, plain or gzipped.
    pub fn from_bytes(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self, Error> {
        let mut bytes = bytes.into();
        if bytes.starts_with(&[0x1F, 0x8B]) {
            bytes = zlib::gunzip(&bytes).ok_or(Error::Gzip)?.into();
        }
        let chunks = chunk_table(&bytes)?;
        let has = |wanted| chunks.iter().any(|(id, _)| *id == wanted);
        let atoms_id =
            if has(ChunkId::LATIN1_ATOMS) && !has(ChunkId::ATOMS) { ChunkId::LATIN1_ATOMS } else { ChunkId::ATOMS };
        let mut beam = Beam { bytes, chunks, atoms: Vec::new(), atoms_id, module: Atom::UNDEFINED, key: None };
        let range = |text: &[u8]| beam.bytes.offset(text)..beam.bytes.offset(text) + text.len();
        beam.atoms = beam.parse(atoms_id, atom_texts)?.into_iter().map(range).collect();
        beam.module = beam.atom(1).ok_or_else(|| beam.invalid(atoms_id))?;
        Ok(beam)
    }

    /// Supplies the key for encrypted debug information.
    pub fn with_key(self, key: Key) -> Self {
        Beam { key: Some(key), ..self }
    }

    /// The module's name.
    pub fn module(&self) -> Atom {
        self.module
    }

    /// Every chunk in file order: `beam_lib:all_chunks/1` and `beam_lib:info/1`.
    pub fn all_chunks(&self) -> impl ExactSizeIterator<Item = Chunk<'_>> + Clone {
        (self.chunks.iter()).map(|(id, range)| Chunk { id: *id, offset: range.start, data: &self.bytes[range.clone()] })
    }

    /// The contents of a chunk, if the file has it.
    pub fn chunk(&self, id: ChunkId) -> Option<&[u8]> {
        self.all_chunks().find(|chunk| chunk.id == id).map(|chunk| chunk.data)
    }

    /// The checksum of the code, as `beam_lib:md5/1` gives it.
    pub fn md5(&self) -> Result<[u8; 16], Error> {
        Ok(digest(self.significant_chunks(ChunkId::CHECKSUMMED)?.into_iter().map(|(id, data)| {
            let mut data = Cow::from(data);
            if id == ChunkId::FUNS {
                set_old_uniq(data.to_mut(), 0);
            }
            data
        })))
    }

    /// The file without the chunks that the VM does not need, except `keep`, gzipped: `beam_lib:strip/2`.
    pub fn strip(&self, keep: &[ChunkId]) -> Result<Vec<u8>, Error> {
        let ids = [keep, &[ChunkId::LINES, ChunkId::TYPES], &ChunkId::CHECKSUMMED].concat();
        let distinct = ids.iter().enumerate().filter(|&(at, id)| !ids[..at].contains(id)).map(|(_, id)| *id);
        Ok(zlib::gzip(&build_module(&self.significant_chunks(distinct)?)))
    }

    /// How `other` differs from this file, compile information aside: `beam_lib:cmp/2`.
    pub fn difference(&self, other: &Beam) -> Option<Difference> {
        if self.module != other.module {
            return Some(Difference::Modules(self.module, other.module));
        }
        let compared = |chunk: &Chunk| chunk.id != ChunkId::COMPILE_INFO;
        let (mut ours, mut theirs) = (self.all_chunks().filter(compared), other.all_chunks().filter(compared));
        loop {
            match (ours.next(), theirs.next()) {
                (Some(a), Some(b)) if a.id == b.id && a.data == b.data => {}
                (Some(a), Some(b)) if a.id == b.id => return Some(Difference::Contents(a.id)),
                (a, b) => return a.or(b).map(|chunk| Difference::ChunkList(chunk.id)),
            }
        }
    }

    /// The file with `Atom` and `Abst` chunks added, for tools that predate OTP 20. The VM ignores both.
    pub fn with_legacy_chunks(&self) -> Result<Vec<u8>, Error> {
        let mut chunks: Vec<_> = self.all_chunks().map(|chunk| (chunk.id, Cow::from(chunk.data))).collect();
        for id in [ChunkId::LATIN1_ATOMS, ChunkId::ABSTRACT_CODE] {
            if self.chunk(id).is_none() {
                // `beam_lib` names the module after the last atom table that it passes.
                let at = if id == ChunkId::LATIN1_ATOMS { 0 } else { chunks.len() };
                chunks.insert(at, (id, self.raw_or_legacy(id)?));
            }
        }
        Ok(build_module(&chunks))
    }

    fn significant_chunks(&self, ids: impl IntoIterator<Item = ChunkId>) -> Result<Vec<(ChunkId, &[u8])>, Error> {
        for id in [ChunkId::CODE, ChunkId::STRINGS, ChunkId::IMPORTS, ChunkId::EXPORTS] {
            self.required(id)?;
        }
        Ok(ids.into_iter().filter_map(|id| Some((id, self.chunk(id)?))).collect())
    }

    fn required(&self, id: ChunkId) -> Result<&[u8], Error> {
        self.chunk(id).ok_or(Error::MissingChunk(id))
    }

    fn parse<'b, T>(&'b self, id: ChunkId, parser: impl FnOnce(&'b [u8]) -> Parsed<'b, T>) -> Result<T, Error> {
        match parser(self.required(id)?) {
            Ok((_, value)) => Ok(value),
            Err(nom::Err::Error(error) | nom::Err::Failure(error)) => {
                Err(Error::InvalidChunk { chunk: id, offset: self.bytes.offset(error.input) })
            }
            Err(nom::Err::Incomplete(_)) => Err(self.invalid(id)),
        }
    }

    fn decode(&self, id: ChunkId, encoded: &[u8]) -> Result<Term, Error> {
        external::decode(encoded).map_err(|cause| Error::InvalidTerm { chunk: id, offset: self.offset_of(id), cause })
    }

    fn term(&self, id: ChunkId) -> Result<Term, Error> {
        self.decode(id, self.required(id)?)
    }

    fn invalid(&self, id: ChunkId) -> Error {
        Error::InvalidChunk { chunk: id, offset: self.offset_of(id) }
    }

    fn offset_of(&self, id: ChunkId) -> usize {
        self.chunk(id).map_or(0, |data| self.bytes.offset(data))
    }

    /// The atom with this index, counted from 1.
    fn atom(&self, index: u32) -> Option<Atom> {
        let text = &self.bytes[self.atoms.get((index as usize).checked_sub(1)?)?.clone()];
        match self.atoms_id {
            ChunkId::ATOMS => str::from_utf8(text).ok().map(Atom::new),
            _ => Some(Atom::new(&text.iter().copied().map(char::from).collect::<String>())),
        }
    }
}

fn chunk_table(file: &[u8]) -> Result<Vec<(ChunkId, Range<usize>)>, Error> {
    let (mut rest, claimed) = match four_and_word(file) {
        Ok((rest, (ChunkId([b'F', b'O', b'R', b'1']), size))) => {
            (rest.strip_prefix(b"BEAM").ok_or(Error::NotABeamFile)?, size)
        }
        _ => return Err(Error::NotABeamFile),
    };
    let mut chunks = Vec::with_capacity(16);
    while file.offset(rest) < claimed.saturating_add(8) {
        let (contents, (chunk, size)) =
            four_and_word(rest).map_err(|_| Error::Truncated { offset: file.offset(rest) })?;
        let offset = file.offset(contents);
        if size > contents.len() {
            return Err(Error::ChunkTooBig { chunk, offset, size, available: contents.len() });
        }
        chunks.push((chunk, offset..offset + size));
        rest = &contents[size.next_multiple_of(4).min(contents.len())..];
    }
    Ok(chunks)
}

/// The head of the file or of a chunk: a name and a size.
fn four_and_word(input: &[u8]) -> Parsed<'_, (ChunkId, usize)> {
    (take(4_usize).map_opt(ChunkId::from_name), be_u32.map(|size| size as usize)).parse(input)
}

fn atom_texts(input: &[u8]) -> Parsed<'_, Vec<&[u8]>> {
    let (input, number) = be_i32(input)?;
    if number < 0 {
        count(length_data(compact::unsigned), number.unsigned_abs() as usize).parse_complete(input)
    } else {
        count(length_data(be_u8), number as usize).parse_complete(input)
    }
}
