//! The tables that operands index, and the chunks that store them.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use term::external::{Writer, zlib};
use term::{Atom, FunctionName, Mfa, Release, Term};

use super::AssembleError;
use crate::compact::{self, Tag};
use crate::container::put_words;
use crate::types::{StoredType, chunk_version};

/// Numbers distinct values from 0, in order of first use.
pub(super) struct Numbering<T> {
    indices: FxHashMap<T, u32>,
    values: Vec<T>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn with_capacity(capacity: usize) -> Self {
        Numbering {
            indices: FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher),
            values: Vec::with_capacity(capacity),
        }
    }

    fn starting_with(first: T, capacity: usize) -> Self {
        let mut numbering = Self::with_capacity(capacity);
        numbering.index(first);
        numbering
    }

    #[inline]
    pub(super) fn index(&mut self, value: T) -> u32 {
        *self.indices.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }

    fn count(&self) -> u32 {
        self.values.len() as u32
    }
}

/// Byte strings laid end to end, each stored once.
#[derive(Default)]
pub(super) struct Pool {
    bytes: Vec<u8>,
    count: u32,
    by_hash: FxHashMap<u64, (u32, Range<usize>)>,
}

impl Pool {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Keeps the bytes appended from `start` on, unless they were stored before. Returns their index and offset.
    fn settle(&mut self, start: usize) -> (u32, usize) {
        let new = start..self.bytes.len();
        match self.by_hash.entry(FxBuildHasher.hash_one(&self.bytes[start..])) {
            Entry::Occupied(entry) => {
                let (index, old) = entry.get().clone();
                // On a collision the bytes are stored again, which costs only space.
                if self.bytes[old.clone()] == self.bytes[new] {
                    self.bytes.truncate(start);
                    return (index, old.start);
                }
            }
            Entry::Vacant(entry) => _ = entry.insert((self.count, new)),
        }
        self.count += 1;
        (self.count - 1, start)
    }
}

pub(super) struct Lines {
    /// `Module.erl`, the one file name that the chunk leaves unsaid.
    default_file: Atom,
    locations: Numbering<(Atom, u32)>,
    instructions: u32,
    pub(super) has_executable_lines: bool,
}

impl Lines {
    /// Counts a line instruction, and returns its item. Item 0 is "no location".
    #[inline]
    pub(super) fn index(&mut self, location: Option<(Atom, u32)>) -> u32 {
        self.instructions += 1;
        location.map_or(0, |location| self.locations.index(location) + 1)
    }

    pub(super) fn chunk(&self, force_counters: bool) -> Vec<u8> {
        const EXECUTABLE_LINES: u32 = 1;
        const FORCE_COUNTERS: u32 = 2;
        let mut files = Numbering::starting_with(self.default_file, 4);
        let mut current = self.default_file;
        let mut items = Vec::with_capacity(3 * self.locations.values.len());
        for &(file, line) in &self.locations.values {
            if std::mem::replace(&mut current, file) != file {
                compact::put(&mut items, Tag::Atom, files.index(file));
            }
            compact::put(&mut items, Tag::Integer, line);
        }
        let flags = if force_counters { FORCE_COUNTERS | EXECUTABLE_LINES } else { self.has_executable_lines.into() };
        let mut chunk = Vec::with_capacity(items.len() + 256);
        put_words(&mut chunk, [0, flags, self.instructions, self.locations.count(), files.count() - 1]);
        chunk.append(&mut items);
        for file in &files.values[1..] {
            let name = file.as_str();
            let name = &name[..name.floor_char_boundary(u16::MAX.into())];
            chunk.extend((name.len() as u16).to_be_bytes());
            chunk.extend(name.as_bytes());
        }
        chunk
    }
}

pub(super) struct Tables {
    atoms: Numbering<Atom>,
    imports: Numbering<Mfa>,
    literals: Pool,
    pub(super) strings: Pool,
    /// Each fun's function, entry label and number of captured variables.
    pub(super) funs: Numbering<(FunctionName, u32, u32)>,
    pub(super) types: Numbering<StoredType>,
    pub(super) lines: Lines,
    /// Name, arity and entry label.
    pub(super) exports: Vec<[u32; 3]>,
    pub(super) locals: Vec<[u32; 3]>,
}

impl Tables {
    pub(super) fn new(module: Atom, instructions: usize) -> Self {
        Tables {
            atoms: Numbering::starting_with(module, 16 + instructions / 12),
            imports: Numbering::with_capacity(16 + instructions / 100),
            literals: Pool::default(),
            strings: Pool::default(),
            funs: Numbering::with_capacity(0),
            types: Numbering::starting_with(StoredType::ANY, 16),
            lines: Lines {
                default_file: Atom::new(&format!("{}.erl", module.as_str())),
                locations: Numbering::with_capacity(instructions / 8),
                instructions: 0,
                has_executable_lines: false,
            },
            exports: Vec::new(),
            locals: Vec::new(),
        }
    }

    /// Atoms count from 1, since 0 stands for `[]`.
    #[inline]
    pub(super) fn atom(&mut self, atom: Atom) -> u32 {
        self.atoms.index(atom) + 1
    }

    #[inline]
    pub(super) fn import(&mut self, mfa: Mfa) -> u32 {
        let known = self.imports.count();
        let index = self.imports.index(mfa);
        if index == known {
            self.atom(mfa.module);
            self.atom(mfa.function);
        }
        index
    }

    pub(super) fn string(&mut self, bytes: &[u8]) -> u32 {
        let start = self.strings.bytes.len();
        self.strings.bytes.extend_from_slice(bytes);
        self.strings.settle(start).1 as u32
    }

    pub(super) fn literal(&mut self, value: &Term) -> u32 {
        let mut bytes = std::mem::take(&mut self.literals.bytes);
        let start = bytes.len();
        put_words(&mut bytes, [0]);
        let mut writer = Writer::appending_to(bytes);
        writer.term(value);
        self.literals.bytes = writer.finish();
        let size = (self.literals.bytes.len() - start - 4) as u32;
        self.literals.bytes[start..start + 4].copy_from_slice(&size.to_be_bytes());
        self.literals.settle(start).0
    }

    pub(super) fn atoms_chunk(&self, short: bool) -> Result<Vec<u8>, AssembleError> {
        let mut chunk = Vec::with_capacity(16 * self.atoms.values.len());
        // A negative count announces lengths in the compact encoding.
        put_words(&mut chunk, [if short { self.atoms.count() } else { self.atoms.count().wrapping_neg() }]);
        for &atom in &self.atoms.values {
            let text = atom.as_str();
            if text.len() > Atom::MAX_CHARACTERS && (short || text.chars().count() > Atom::MAX_CHARACTERS) {
                return Err(AssembleError::AtomTooLong(atom));
            }
            if short {
                chunk.push(text.len() as u8);
            } else {
                compact::put(&mut chunk, Tag::Unsigned, text.len() as u64);
            }
            chunk.extend_from_slice(text.as_bytes());
        }
        Ok(chunk)
    }

    pub(super) fn imports_chunk(&self) -> Vec<u8> {
        let row = |mfa: &Mfa| [self.known_atom(mfa.module), self.known_atom(mfa.function), mfa.arity];
        rows_chunk(self.imports.values.iter().map(row))
    }

    pub(super) fn funs_chunk(&self) -> Option<Vec<u8>> {
        let rows = self.funs.values.iter().enumerate().map(|(index, &(function, entry, captured))| {
            [self.known_atom(function.name), function.arity, entry, index as u32, captured, 0]
        });
        (self.funs.count() > 0).then(|| rows_chunk(rows))
    }

    pub(super) fn literals_chunk(&self, compressed: bool) -> Option<Vec<u8>> {
        if self.literals.count == 0 {
            return None;
        }
        let plain = [&[0; 4], &self.literals.count.to_be_bytes(), self.literals.bytes()].concat();
        if !compressed {
            return Some(plain);
        }
        let mut chunk = Vec::new();
        put_words(&mut chunk, [plain.len() as u32 - 4]);
        zlib::deflate_into(&plain[4..], &mut chunk);
        Some(chunk)
    }

    pub(super) fn types_chunk(&self, release: Release) -> Vec<u8> {
        let version = chunk_version(release);
        let mut chunk = Vec::new();
        put_words(&mut chunk, [version, self.types.count()]);
        self.types.values.iter().for_each(|ty| ty.encode(version, &mut chunk));
        chunk
    }

    fn known_atom(&self, atom: Atom) -> u32 {
        self.atoms.indices[&atom] + 1
    }
}

/// Last function first, as erlc has it: `module_info(exports)` shows this order.
pub(super) fn functions_chunk(rows: &[[u32; 3]]) -> Vec<u8> {
    rows_chunk(rows.iter().rev().copied())
}

fn rows_chunk<const N: usize>(rows: impl ExactSizeIterator<Item = [u32; N]>) -> Vec<u8> {
    let mut chunk = Vec::with_capacity(4 + 4 * N * rows.len());
    put_words(&mut chunk, [rows.len() as u32]);
    rows.for_each(|row| put_words(&mut chunk, row));
    chunk
}
