//! `ecc chunks`: a summary of a BEAM file, or chunks as `beam_lib:chunks/2` gives them.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use beam_lib::{Beam, ChunkId, ChunkName, Error};
use term::print::Format;
use term::{Atom, Term, atom};

use crate::beam_files::{self, KeyOption, describe};
use crate::console;
use crate::status::Status;
use crate::terms::Style;

pub const NO_ABSTRACT_CODE: &str = "no abstract code; compile the module with +debug_info";

#[derive(clap::Args)]
pub struct Arguments {
    /// A BEAM file under any name, or a folder to search for .beam files
    file: PathBuf,
    /// More files and folders, and chunks to print as terms, such as exports, abstract_code or Code
    #[arg(value_name = "FILE | CHUNK", value_parser = operand)]
    operands: Vec<Operand>,
    #[command(flatten)]
    key: KeyOption,
    #[command(flatten)]
    style: Style,
}

#[derive(Clone)]
enum Operand {
    Chunk(ChunkName),
    Path(PathBuf),
    /// Four letters, such as `ebin`, that are a path and no chunk that ecc knows.
    Either(ChunkId, ChunkName, PathBuf),
}

fn operand(text: &str) -> Result<Operand, String> {
    let unknown_id = ChunkId::from_name(text).filter(|id| id.meaning().is_none());
    match (ChunkName::from_name(text), unknown_id, Path::new(text).exists()) {
        (Some(name), Some(id), true) if !ChunkName::NAMES.contains(&text) => Ok(Operand::Either(id, name, text.into())),
        (Some(name), ..) => Ok(Operand::Chunk(name)),
        (None, _, exists) if exists || text.contains(['.', '/']) => Ok(Operand::Path(text.into())),
        _ => Err(format!(
            "there is no such file; for a chunk, use its four letters or one of {}",
            ChunkName::NAMES.join(", ")
        )),
    }
}

pub fn run(arguments: Arguments) -> Status {
    let Arguments { file, operands, key, style } = arguments;
    let (mut paths, mut names) = (vec![file], Vec::new());
    for operand in operands {
        match operand {
            Operand::Chunk(name) => names.push(name),
            Operand::Either(id, name, _) if has_chunk(&paths[0], id) => names.push(name),
            Operand::Path(path) | Operand::Either(.., path) => paths.push(path),
        }
    }
    let are_many = paths.len() > 1 || paths[0].is_dir();
    beam_files::for_each(&paths, |path, beam| {
        let beam = key.unlock(beam)?;
        if names.is_empty() && style.json {
            return Ok(style.text(&overview(&beam).map_err(describe)?));
        }
        if names.is_empty() {
            return Ok(summary(path, &beam).map_err(describe)? + if are_many { "\n" } else { "" });
        }
        let mut pairs = Vec::new();
        for &name in &names {
            let value = beam.named(name).map_err(describe)?;
            if value == atom!("no_abstract_code").into() {
                console::error(&beam_files::in_file(path, format_args!("{NO_ABSTRACT_CODE}\n")));
            }
            pairs.push(Term::tuple([name.to_term(), value]));
        }
        if are_many {
            pairs = vec![Term::tuple([beam.module().into(), Term::list(pairs)])];
        }
        Ok(pairs.iter().map(|pair| style.text(pair)).collect())
    })
}

fn has_chunk(path: &Path, id: ChunkId) -> bool {
    let has = |file: &PathBuf| Beam::open(file).is_ok_and(|beam| beam.chunk(id).is_some());
    beam_files::expand(path).is_ok_and(|files| files.iter().any(has))
}

/// What the summary shows, as a map.
fn overview(beam: &Beam) -> Result<Term, Error> {
    let sizes = beam.all_chunks().map(|chunk| (Term::binary(chunk.id.0), chunk.data.len().into()));
    Ok(Term::map([
        (atom!("module").into(), beam.module().into()),
        (atom!("chunks").into(), Term::map(sizes)),
        (atom!("atoms").into(), Term::list(beam.atoms()?.into_iter().map(Term::from))),
        (atom!("exports").into(), beam.named(ChunkName::Exports)?),
        (atom!("imports").into(), beam.named(ChunkName::Imports)?),
    ]))
}

fn summary(path: &Path, beam: &Beam) -> Result<String, Error> {
    let name = |atom: Atom| Format::TW.show(&atom.into()).to_string();
    let mut text =
        format!("Module {} in {}\n\nChunk    Offset      Size  Holds\n", name(beam.module()), path.display());
    for chunk in beam.all_chunks() {
        let meaning = chunk.id.meaning().unwrap_or("unknown to ecc");
        _ = writeln!(text, "{:5} {:9} {:9}  {meaning}", chunk.id, chunk.offset, chunk.data.len());
    }
    section(&mut text, "Atoms", beam.atoms()?.into_iter().map(name));
    section(
        &mut text,
        "Exports",
        beam.exports()?.iter().map(|function| format!("{}/{}", name(function.name), function.arity)),
    );
    let mut imports = beam.imports()?;
    imports.sort_unstable();
    section(
        &mut text,
        "Imports",
        imports.iter().map(|mfa| format!("{}:{}/{}", name(mfa.module), name(mfa.function), mfa.arity)),
    );
    let abstract_code = match beam.abstract_code() {
        Ok(Some(forms)) => format!("{} forms; `ecc beam decompile` prints them as source", forms.elements().count()),
        Ok(None) => NO_ABSTRACT_CODE.into(),
        Err(error) => describe(error),
    };
    Ok(format!("{text}\nAbstract code\n  {abstract_code}\n"))
}

/// A heading with a count, then the items, filled into lines.
fn section(text: &mut String, heading: &str, items: impl ExactSizeIterator<Item = String>) {
    const WIDTH: usize = 100;
    _ = write!(text, "\n{heading} ({})", items.len());
    let mut column = WIDTH;
    for item in items {
        let width = 2 + item.chars().count();
        if column + width > WIDTH {
            text.push('\n');
            column = 0;
        }
        text.extend(["  ", &item]);
        column += width;
    }
    text.push('\n');
}
