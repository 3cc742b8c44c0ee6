//! Parsers and scanners: `.erl` files that are made from `.yrl` and `.xrl` files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use compile::{Options, Output};
use diagnostic::Problem;
use erl_scan::Source;
use term::{Term, atom};

use crate::app_file::value;
use crate::inputs::{Digest, Input, Observer};
use crate::pass::Made;
use crate::plan::Job;
use crate::{Error, disk};

/// Ends the files that a build makes, which tells them from those that came with the project.
const SIGNATURE: &str = "\n%% Made by ecc build, which will overwrite any change.\n";

/// The options for yecc and leex.
#[derive(Clone, Debug, Default)]
pub(crate) struct Generators {
    pub yecc: Vec<Term>,
    pub leex: Vec<Term>,
}

impl Generators {
    /// The options for this file, if it is for either tool.
    pub(crate) fn options(&self, file: &Path) -> Option<&[Term]> {
        [("yrl", &self.yecc), ("xrl", &self.leex)]
            .into_iter()
            .find_map(|(extension, options)| disk::has_extension(file, extension).then_some(&options[..]))
    }
}

/// Whether something else has made `module` since `grammar` was last changed. Projects often ship such files.
pub(crate) fn is_provided(module: &Path, grammar: &Path) -> bool {
    let second = |path: &Path| {
        Some(path.metadata().ok()?.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())
    };
    second(module) >= second(grammar) && fs::read(module).is_ok_and(|text| !text.ends_with(SIGNATURE.as_bytes()))
}

/// Whether a build made this file, and nobody has taken it over since.
pub(crate) fn is_ours(module: &Path, recorded: Option<Digest>) -> bool {
    fs::read(module).ok().map(Digest::of) == recorded
}

pub(crate) fn generate(job: &Job, options: &Options, observer: &Observer) -> Result<Made, Error> {
    let prologue = value(options.terms(), atom!("includefile")).and_then(Term::to_text).filter(|name| !name.is_empty());
    let prologue = prologue.map(PathBuf::from).map(|path| match path.extension() {
        None if disk::has_extension(&job.source, "yrl") => path.with_extension("hrl"),
        _ => path,
    });
    let (text, problems, log) = match run(job, options, prologue.as_deref(), observer) {
        Ok(generated) => (generated.text.map(|text| text + SIGNATURE), generated.problems, generated.log),
        Err(problem) => (None, vec![*problem], String::new()),
    };
    match &text {
        Some(text) => Output::write(&job.output, text.as_bytes()).map_err(Error::at(&job.output))?,
        None => _ = disk::remove(&job.output)?,
    }
    let facts = [&job.source].into_iter().chain(&prologue).map(|path| observer.fact(Input::file(path))).collect();
    Ok(Made { facts, output: text.map(Digest::of), problems, log })
}

fn run(
    job: &Job,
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
    own.output = Some(job.output.clone());
    own.prologue = prologue.map(|path| read(path).map(|text| (path.into(), text))).transpose()?;
    let generator = if disk::has_extension(&job.source, "yrl") { parsetools::yecc } else { parsetools::leex };
    Ok(generator(&read(&job.source)?, job.source.clone(), &own))
}
