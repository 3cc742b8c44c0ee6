//! Parsers and scanners: `.erl` files that are made from `.yrl` and `.xrl` files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use compile::Options;
use diagnostic::Problem;
use erl_scan::Source;
use term::{Term, atom};

use crate::disk;
use crate::error::Error;
use crate::inputs::{Input, Made, Observer};
use crate::ledger::Ledger;
use crate::terms::value;

/// Ends the files that a build makes, which tells them from those that came with the project.
const SIGNATURE: &str = "\n%% Made by ecc build, which will overwrite any change.\n";

/// A `.yrl` or `.xrl` file, the module that it gives, and the options for yecc or leex.
#[derive(Clone, Debug)]
pub(crate) struct Grammar {
    pub source: PathBuf,
    pub module: PathBuf,
    pub options: Vec<Term>,
}

pub(crate) fn is_grammar(file: &Path) -> bool {
    disk::has_extension(file, "yrl") || disk::has_extension(file, "xrl")
}

/// The module goes to `folder`, unless one is beside the grammar already.
pub(crate) fn module_in(folder: &Path, grammar: &Path) -> PathBuf {
    let beside = grammar.with_extension("erl");
    if beside.exists() { beside } else { folder.join(beside.file_name().unwrap_or_default()) }
}

/// Whether something else has made `module` since `grammar` was last changed. Projects often ship such files.
pub(crate) fn is_provided(module: &Path, grammar: &Path) -> bool {
    let second = |path: &Path| {
        Some(path.metadata().ok()?.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())
    };
    second(module) >= second(grammar) && fs::read(module).is_ok_and(|text| !text.ends_with(SIGNATURE.as_bytes()))
}

pub(crate) fn generate(
    source: &Path,
    module: &Path,
    options: &Options,
    observer: &Observer,
    ledger: &Ledger,
) -> Result<Made, Error> {
    let prologue = value(options.terms(), atom!("includefile")).and_then(Term::to_text).filter(|name| !name.is_empty());
    let prologue = prologue.map(PathBuf::from).map(|path| match path.extension() {
        None if disk::has_extension(source, "yrl") => path.with_extension("hrl"),
        _ => path,
    });
    let (text, problems, log) = match run(source, module, options, prologue.as_deref(), observer) {
        Ok(generated) => (generated.text, generated.problems, generated.log),
        Err(problem) => (None, vec![*problem], String::new()),
    };
    let output = match text {
        Some(text) => Some(ledger.write(module, (text + SIGNATURE).as_bytes())?),
        None => ledger.remove(module).map(|_| None)?,
    };
    let facts = [source].into_iter().chain(prologue.as_deref()).map(|path| observer.fact(Input::file(path))).collect();
    Ok(Made { facts, output, problems, log })
}

fn run(
    source: &Path,
    module: &Path,
    options: &Options,
    prologue: Option<&Path>,
    observer: &Observer,
) -> Result<parsetools::Generated, Box<Problem>> {
    let read = |path: &Path| {
        let text = observer.read(path).map_err(|error| Source::unreadable(&error)).and_then(|bytes| {
            let source = Source::decode(&bytes);
            source.defect.map_or(Ok(source.text.into_owned()), Err)
        });
        text.map_err(|problem| Box::new(problem.in_file(path.to_string_lossy())))
    };
    let mut own = parsetools::Options::default();
    options.terms().iter().rev().for_each(|option| own.apply(option));
    own.output = Some(module.into());
    own.prologue = prologue.map(|path| read(path).map(|text| (path.into(), text))).transpose()?;
    let generator = if disk::has_extension(source, "yrl") { parsetools::yecc } else { parsetools::leex };
    Ok(generator(&read(source)?, source, &own))
}
