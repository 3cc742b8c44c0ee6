//! `ecc beam`: the rest of `beam_lib`, and listings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use beam_lib::{Beam, ChunkId};
use compile::{Output, describe_io_error};
use erl_parse::ast::Form;
use term::{Atom, Release, Term};

use crate::beam_files::{self, KeyOption, describe, in_file, open};
use crate::console;
use crate::status::{Status, status};
use crate::terms::Style;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the module's name and each chunk's place and size, as beam_lib:info/1 does
    Info {
        /// BEAM files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        style: Style,
    },
    /// Print the checksum of each module's code
    Md5 {
        /// BEAM files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Compare two files or two folders, compile information aside; status 1 if they differ
    Cmp { first: PathBuf, second: PathBuf },
    /// Remove what the VM does not need, in place
    Strip {
        /// BEAM files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Further chunks to keep, such as Attr,Docs
        #[arg(long, value_delimiter = ',', value_name = "CHUNKS", value_parser = chunk_id)]
        keep: Vec<ChunkId>,
    },
    /// Print the code in the format of erlc -S
    Disasm { file: PathBuf },
    /// Print Erlang source for a module that was compiled with +debug_info
    Decompile {
        file: PathBuf,
        #[command(flatten)]
        key: KeyOption,
    },
}

fn chunk_id(name: &str) -> Result<ChunkId, &'static str> {
    ChunkId::from_name(name).ok_or("a chunk's name has four letters")
}

pub fn run(command: Command) -> Status {
    match command {
        Command::Info { paths, style } => beam_files::for_each(&paths, |path, beam| Ok(style.text(&info(path, &beam)))),
        Command::Md5 { paths } => beam_files::for_each(&paths, |path, beam| {
            Ok(format!("{:032x}  {}\n", u128::from_be_bytes(beam.md5().map_err(describe)?), path.display()))
        }),
        Command::Cmp { first, second } => compare(&first, &second),
        Command::Strip { paths, keep } => beam_files::for_each(&paths, |path, beam| {
            let stripped = beam.strip(&keep).map_err(describe)?;
            replace(path, &stripped).map(|()| String::new()).map_err(|error| describe_io_error(&error))
        }),
        Command::Decompile { file, key } => beam_files::for_each(&[file], |_, beam| decompile(&key.unlock(beam)?)),
        Command::Disasm { file } => beam_files::for_each(&[file], |_, beam| {
            Ok(beam.disassemble().map_err(describe)?.to_text(Release::default()))
        }),
    }
}

/// Gives a file new contents, and keeps its permissions and any links that point to it.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let (target, permissions) = (path.canonicalize()?, path.metadata()?.permissions());
    Output::write(&target, bytes)?;
    std::fs::set_permissions(target, permissions)
}

fn decompile(beam: &Beam) -> Result<String, String> {
    let terms = beam.abstract_code().map_err(describe)?.ok_or(super::chunks::NO_ABSTRACT_CODE)?;
    let forms: Vec<Form> =
        terms.elements().map(Form::from_term).collect::<Result<_, _>>().map_err(|bad| bad.to_string())?;
    // The forms do not say which features they need.
    let (usual, enabled) = (epp::Features::default(), beam.features().map_err(describe)?);
    let unusual = enabled.iter().filter(|name| usual.enabled().iter().all(|feature| feature.name() != **name));
    let mut source: String = unusual.map(|name| format!("-feature({}, enable).\n", Term::from(*name))).collect();
    source.push_str(&erl_pp::forms(&forms));
    Ok(source)
}

fn info(path: &Path, beam: &Beam) -> Term {
    let pair = |name: &str, value| Term::tuple([Atom::new(name).into(), value]);
    let chunks = beam.all_chunks().map(|chunk| {
        Term::tuple([Term::list(chunk.id.0.map(Term::from)), chunk.offset.into(), chunk.data.len().into()])
    });
    Term::list([
        pair("file", Term::string(&path.to_string_lossy())),
        pair("module", beam.module().into()),
        pair("chunks", Term::list(chunks)),
    ])
}

fn compare(first: &Path, second: &Path) -> Status {
    let mut differences = Vec::new();
    match (first.is_dir(), second.is_dir()) {
        (false, false) => differences.extend(difference(first, second)?),
        (true, true) => {
            let (ours, theirs) = (names_in(first)?, names_in(second)?);
            for name in ours.union(&theirs) {
                differences.extend(match (ours.contains(name), theirs.contains(name)) {
                    (true, true) => difference(&first.join(name), &second.join(name)).unwrap_or_else(Some),
                    (in_first, _) => {
                        Some(format!("Only in {}: {}", if in_first { first } else { second }.display(), name.display()))
                    }
                });
            }
        }
        (true, false) => return Err(in_file(second, "not a folder").into()),
        (false, true) => return Err(in_file(first, "not a folder").into()),
    }
    differences.iter().for_each(|line| console::output(format!("{line}\n")));
    status(differences.is_empty())
}

fn difference(first: &Path, second: &Path) -> Result<Option<String>, String> {
    Ok(open(first)?
        .difference(&open(second)?)
        .map(|found| format!("{} and {}: {found}", first.display(), second.display())))
}

fn names_in(folder: &Path) -> Result<BTreeSet<PathBuf>, String> {
    Ok(beam_files::expand(folder)?
        .iter()
        .filter_map(|file| file.strip_prefix(folder).ok())
        .map(PathBuf::from)
        .collect())
}
