//! The IFF container: a header, then chunks padded to four bytes.

use std::fmt;

use md5::{Digest, Md5};

/// The four-letter name of a chunk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChunkId(pub [u8; 4]);

macro_rules! known_chunks {
    ($($name:ident = $id:literal, $meaning:literal;)*) => {
        impl ChunkId {
            $(#[doc = concat!("The chunk of ", $meaning, ".")] pub const $name: ChunkId = ChunkId(*$id);)*

            /// What the chunk holds, if it is a well-known one.
            pub fn meaning(self) -> Option<&'static str> {
                match self { $(Self::$name => Some($meaning),)* _ => None }
            }
        }
    };
}

known_chunks! {
    ATOMS = b"AtU8", "atoms";
    LATIN1_ATOMS = b"Atom", "atoms in Latin-1 (before OTP 20)";
    CODE = b"Code", "instructions";
    STRINGS = b"StrT", "strings of binary patterns and constructors";
    IMPORTS = b"ImpT", "imported functions";
    EXPORTS = b"ExpT", "exported functions";
    FUNS = b"FunT", "funs";
    LITERALS = b"LitT", "literals";
    META = b"Meta", "enabled language features";
    RECORDS = b"Recs", "native record definitions";
    DEBUGGER = b"DbgB", "variable locations for debuggers";
    LOCALS = b"LocT", "local functions";
    ATTRIBUTES = b"Attr", "module attributes";
    COMPILE_INFO = b"CInf", "compiler version, options and source";
    DEBUG_INFO = b"Dbgi", "debug information";
    ABSTRACT_CODE = b"Abst", "abstract code (before OTP 20)";
    DOCS = b"Docs", "documentation";
    LINES = b"Line", "line numbers";
    TYPES = b"Type", "register types for the JIT";
    ELIXIR_CHECKER = b"ExCk", "Elixir's type checker data";
    ELIXIR_DOCS = b"ExDc", "Elixir's documentation (before Elixir 1.7)";
}

impl ChunkId {
    /// The chunks that a module's checksum covers, in order.
    pub(crate) const CHECKSUMMED: [ChunkId; 11] = [
        Self::LATIN1_ATOMS,
        Self::ATOMS,
        Self::CODE,
        Self::STRINGS,
        Self::IMPORTS,
        Self::EXPORTS,
        Self::FUNS,
        Self::LITERALS,
        Self::META,
        Self::RECORDS,
        Self::DEBUGGER,
    ];

    /// The chunk with this name, if the name has four bytes.
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<Self> {
        name.as_ref().try_into().ok().map(ChunkId)
    }
}

impl fmt::Display for ChunkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.escape_ascii().to_string())
    }
}

impl fmt::Debug for ChunkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A BEAM file made of these chunks, as `beam_lib:build_module/1` makes it.
pub fn build_module<Data: AsRef<[u8]>>(chunks: &[(ChunkId, Data)]) -> Vec<u8> {
    let size = 4 + chunks.iter().map(|(_, data)| 8 + data.as_ref().len().next_multiple_of(4)).sum::<usize>();
    let mut file = Vec::with_capacity(8 + size);
    file.extend(b"FOR1");
    put_words(&mut file, [size as u32]);
    file.extend(b"BEAM");
    for (id, data) in chunks {
        file.extend(id.0);
        put_words(&mut file, [data.as_ref().len() as u32]);
        file.extend_from_slice(data.as_ref());
        file.resize(file.len().next_multiple_of(4), 0);
    }
    file
}

/// The MD5 of these pieces, joined.
pub(crate) fn digest(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> [u8; 16] {
    pieces.into_iter().fold(Md5::new(), Md5::chain_update).finalize().into()
}

/// Overwrites the `old_uniq` word, the last of six, of each entry of a fun table.
pub(crate) fn set_old_uniq(fun_table: &mut [u8], value: u32) {
    for entry in fun_table.get_mut(4..).unwrap_or_default().chunks_exact_mut(24) {
        entry[20..].copy_from_slice(&value.to_be_bytes());
    }
}

#[inline]
pub(crate) fn put_words<const N: usize>(out: &mut Vec<u8>, words: [u32; N]) {
    out.extend_from_slice(words.map(u32::to_be_bytes).as_flattened());
}
