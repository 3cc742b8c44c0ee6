//! Turns symbolic code into a BEAM file.
//!
//! Needs: functions whose operands have the forms that their opcodes take.
//! Promises: erlc's chunks in erlc's order; atoms numbered by first use; equal constants stored once.
//! Cost: one visit per operand, and one encoding of each literal per function that uses it.

mod code;
mod tables;

use std::borrow::Cow;

use term::{Atom, BigInt, FunctionName, Release, Term, atom, external};

use crate::code::Module;
use crate::container::{ChunkId, build_module, digest, set_old_uniq};
use code::Assembler;

/// What a BEAM file holds besides code, and which release it is for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// The release whose formats to write.
    pub release: Release,
    /// The module's attributes. Without `vsn`, the module's checksum becomes its version.
    pub attributes: Vec<(Atom, Term)>,
    /// The list for `module_info(compile)`.
    pub compile_info: Term,
    /// Further chunks, such as `Meta`, `Dbgi` and `Docs`.
    pub chunks: Vec<(ChunkId, Vec<u8>)>,
    /// Write the atom table as OTP 27 reads it, whatever the release.
    pub short_atoms: bool,
    /// Compress the literals, as OTP 27 needs them, whatever the release.
    pub compressed_literals: bool,
    /// Leave out all that the VM does not need.
    pub slim: bool,
    /// Leave out the Type chunk.
    pub strip_types: bool,
    /// Count executable lines even if the VM's coverage mode is off.
    pub force_line_counters: bool,
}

/// Why code cannot be assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AssembleError {
    /// The code calls or exports a function that it does not hold.
    #[error("function {}/{} undefined", .0.name.as_str(), .0.arity)]
    UndefinedFunction(FunctionName),
    /// An atom has more characters, or for OTP 27 more bytes, than the format allows.
    #[error("the atom '{}' is too long for a BEAM file", .0.as_str())]
    AtomTooLong(Atom),
    /// An operand refers to a literal or type that its function lacks.
    #[error("function {}/{} has an operand that refers to nothing", .0.name.as_str(), .0.arity)]
    DanglingOperand(FunctionName),
}

/// The BEAM file for `module`.
pub fn assemble(module: &Module, options: &AssembleOptions) -> Result<Vec<u8>, AssembleError> {
    let oldest = options.release == Release::Otp27;
    let mut assembler = Assembler::new(module, options.release)?;
    let code = assembler.code_chunk()?;
    let records = assembler.records_chunk();
    let tables = assembler.into_tables();
    let (meta, extra): (Vec<_>, Vec<_>) = options.chunks.iter().partition(|(id, _)| *id == ChunkId::META);

    let mut chunks: Vec<(ChunkId, Cow<[u8]>)> = vec![
        (ChunkId::ATOMS, tables.atoms_chunk(oldest || options.short_atoms)?.into()),
        (ChunkId::CODE, code.into()),
        (ChunkId::STRINGS, tables.strings.bytes().into()),
        (ChunkId::IMPORTS, tables.imports_chunk().into()),
        (ChunkId::EXPORTS, tables::functions_chunk(&tables.exports).into()),
    ];
    chunks.extend(tables.funs_chunk().map(|chunk| (ChunkId::FUNS, chunk.into())));
    chunks.extend(
        tables.literals_chunk(oldest || options.compressed_literals).map(|chunk| (ChunkId::LITERALS, chunk.into())),
    );
    chunks.extend(meta.first().map(|(id, data)| (*id, data.into())));
    chunks.extend(records.map(|chunk| (ChunkId::RECORDS, chunk.into())));

    let md5 = u128::from_be_bytes(digest(chunks.iter().map(|(_, data)| data)));
    if let Some((_, funs)) = chunks.iter_mut().find(|(id, _)| *id == ChunkId::FUNS) {
        set_old_uniq(funs.to_mut(), (md5 >> (128 - 27)) as u32);
    }

    let attributes = (ChunkId::ATTRIBUTES, attributes_chunk(&options.attributes, md5).into());
    if options.slim {
        chunks.push(attributes);
    } else {
        chunks.push((ChunkId::LOCALS, tables::functions_chunk(&tables.locals).into()));
        chunks.push(attributes);
        chunks.push((ChunkId::COMPILE_INFO, external::encode(&options.compile_info).into()));
        chunks.extend(extra.iter().map(|(id, data)| (*id, data.into())));
        chunks.push((ChunkId::LINES, tables.lines.chunk(options.force_line_counters).into()));
    }
    if !options.strip_types {
        chunks.push((ChunkId::TYPES, tables.types_chunk(options.release).into()));
    }
    Ok(build_module(&chunks))
}

fn attributes_chunk(attributes: &[(Atom, Term)], md5: u128) -> Vec<u8> {
    let has_version = attributes.iter().any(|(name, _)| *name == atom!("vsn"));
    let version = (!has_version).then(|| (atom!("vsn"), Term::list([BigInt::from(md5).into()])));
    // An instruction marks the function to run on load.
    let kept = attributes.iter().filter(|(name, _)| *name != atom!("on_load")).cloned();
    external::encode(&Term::list(
        version.into_iter().chain(kept).map(|(name, value)| Term::tuple([name.into(), value])),
    ))
}
