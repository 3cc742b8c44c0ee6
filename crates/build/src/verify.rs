//! The user's files through both erlc and ecc, and what differs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt};

use beam_lib::Beam;
use term::{Term, atom};

use crate::disk;
use crate::error::Error;

/// What the two compilers have made of some files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// Each message that only one compiler gives, and the first difference in each module's exports, attributes and
    /// abstract code.
    pub differences: Vec<String>,
    /// The number of modules that both have compiled.
    pub compared: usize,
    /// The files that neither has compiled, each with erlc's first message about it.
    pub rejected: Vec<(PathBuf, String)>,
    /// The wall time of erlc.
    pub erlc_time: Duration,
    /// That of ecc.
    pub ecc_time: Duration,
}

/// What one compiler made of the files.
struct Trial {
    folder: PathBuf,
    /// The first line of each message, and how often it came.
    messages: BTreeMap<String, usize>,
    time: Duration,
}

impl Comparison {
    /// Compiles `.erl` files into temporary folders with both commands, which take erlc's `flags`.
    pub fn add(&mut self, erlc: &Command, ecc: &Command, flags: &[OsString], files: &[PathBuf]) -> Result<(), Error> {
        check_names(files)?;
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let (mut ours, mut theirs) =
            (Trial::new(scratch.path().join("ecc"))?, Trial::new(scratch.path().join("erlc"))?);
        ours.compile(ecc, flags, files)?;
        // erlc stops at the first failure. It finds in ecc's output a behaviour or transform that is listed too late.
        let (flags, mut pending) = ([flags, &["-pz".into(), ours.folder.clone().into()]].concat(), files);
        while !pending.is_empty() {
            let said = theirs.compile(erlc, &flags, pending)?;
            let Some(failed) = pending.iter().position(|file| !theirs.beam(file).exists()) else { break };
            if !ours.beam(&pending[failed]).exists() {
                let error = said.iter().find(|line| !line.contains("Warning: ")).or(said.last());
                self.rejected.push((pending[failed].clone(), error.cloned().unwrap_or_default()));
            }
            pending = &pending[failed + 1..];
        }

        self.differences.extend(theirs.messages_missing_from(&ours, "erlc"));
        self.differences.extend(ours.messages_missing_from(&theirs, "ecc"));
        for file in files {
            let (theirs, ours) = (theirs.beam(file), ours.beam(file));
            let found = compare(&theirs, &ours).map_err(|error| Error::invalid(file, error.to_string()))?;
            self.differences.extend(found.into_iter().map(|difference| format!("{}: {difference}", file.display())));
            self.compared += usize::from(theirs.exists() && ours.exists());
        }
        self.erlc_time += theirs.time;
        self.ecc_time += ours.time;
        Ok(())
    }
}

fn check_names(files: &[PathBuf]) -> Result<(), Error> {
    let mut names = BTreeMap::new();
    for file in files {
        if !disk::has_extension(file, "erl") || !file.is_file() {
            return Err(Error::invalid(file, "there is no such .erl file"));
        }
        if let Some(other) = names.insert(file.file_name(), file) {
            let message = format!("this and {} are the same module; verify them separately", other.display());
            return Err(Error::invalid(file, message));
        }
    }
    Ok(())
}

impl Trial {
    fn new(folder: PathBuf) -> Result<Self, Error> {
        disk::create_folder(&folder)?;
        Ok(Trial { folder, messages: BTreeMap::new(), time: Duration::ZERO })
    }

    /// Returns the messages of this run.
    fn compile(&mut self, compiler: &Command, flags: &[OsString], files: &[PathBuf]) -> Result<Vec<String>, Error> {
        let mut command = Command::new(compiler.get_program());
        command.args(compiler.get_args()).envs(compiler.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.arg("-pa").arg(&self.folder).args(flags).arg("+debug_info").arg("-o").arg(&self.folder);
        let started = Instant::now();
        let output = command.arg("--").args(files).stdin(Stdio::null()).output();
        let output = output.map_err(Error::at(Path::new(compiler.get_program())))?;
        self.time += started.elapsed();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('%'));
        let lines: Vec<_> = lines.map(|line| line.replace(&*self.folder.join("").to_string_lossy(), "")).collect();
        lines.iter().for_each(|line| *self.messages.entry(line.clone()).or_default() += 1);
        Ok(lines)
    }

    fn beam(&self, source: &Path) -> PathBuf {
        disk::beam_of(source, &self.folder)
    }

    fn messages_missing_from(&self, other: &Trial, name: &str) -> Vec<String> {
        let extra =
            self.messages.iter().filter(|(line, count)| other.messages.get(*line).is_none_or(|theirs| theirs < *count));
        extra.map(|(line, _)| format!("only {name} says: {line}")).collect()
    }
}

/// How two BEAM files differ in what they promise.
fn compare(theirs: &Path, ours: &Path) -> Result<Vec<String>, beam_lib::Error> {
    match (theirs.exists(), ours.exists()) {
        (false, false) => return Ok(Vec::new()),
        (true, false) => return Ok(vec!["only erlc compiles it".into()]),
        (false, true) => return Ok(vec!["only ecc compiles it".into()]),
        (true, true) => {}
    }
    let pairs = aspects(&Beam::open(theirs)?)?.into_iter().zip(aspects(&Beam::open(ours)?)?);
    let differing = pairs.filter(|((_, theirs), (_, ours))| theirs != ours);
    Ok(differing
        .map(|((aspect, theirs), (_, ours))| format!("the {aspect}\n{}", Difference::of(theirs, ours)))
        .collect())
}

fn aspects(beam: &Beam) -> Result<[(&'static str, Term); 3], beam_lib::Error> {
    let mut exports = beam.exports()?;
    exports.sort();
    let exports =
        exports.iter().map(|function| Term::tuple([function.name.into(), Term::Integer(function.arity.into())]));
    let forms = if beam.is_encrypted() { None } else { beam.abstract_code()? }.unwrap_or_default();
    // Unless the module gives one, the version is a checksum of the code.
    let checksum = Term::list([num_bigint::BigInt::from(u128::from_be_bytes(beam.md5()?)).into()]);
    let attributes = beam.attributes()?.into_iter().filter(|(name, value)| (*name, value) != (atom!("vsn"), &checksum));
    Ok([
        ("exports differ", Term::list(exports)),
        ("attributes differ", Term::list(attributes.map(|(name, value)| Term::tuple([name.into(), value])))),
        ("abstract code differs", Term::list(forms.elements().map(with_sorted_exports))),
    ])
}

/// EUnit's transform exports the tests in the order of a hash table.
fn with_sorted_exports(form: &Term) -> Term {
    match form.as_tuple() {
        Some([tag, at, Term::Atom(name), functions]) if *name == atom!("export") => {
            let mut functions: Vec<_> = functions.elements().cloned().collect();
            functions.sort();
            Term::tuple([tag.clone(), at.clone(), (*name).into(), Term::list(functions)])
        }
        _ => form.clone(),
    }
}

/// The parts of two terms that differ, with enough around them to be recognised.
struct Difference([Option<Term>; 2]);

impl Difference {
    fn of(theirs: Term, ours: Term) -> Self {
        let is_node =
            |term: &Term| term.as_tuple().and_then(<[Term]>::first).is_some_and(|tag| tag.as_atom().is_some());
        let (mut shown, mut pair) = ([Some(theirs.clone()), Some(ours.clone())], (theirs, ours));
        loop {
            let parts =
                |term: &Term| term.as_tuple().map_or_else(|| term.elements().cloned().collect(), <[Term]>::to_vec);
            let (left, right): (Vec<_>, Vec<_>) = (parts(&pair.0), parts(&pair.1));
            let position = (0..left.len().max(right.len())).find(|&at| left.get(at) != right.get(at));
            match position.map(|at| [left.get(at).cloned(), right.get(at).cloned()]) {
                None => return Difference(shown),
                Some([Some(theirs), Some(ours)]) => {
                    if is_node(&theirs) && is_node(&ours) {
                        shown = [Some(theirs.clone()), Some(ours.clone())];
                    }
                    pair = (theirs, ours);
                }
                Some(lopsided) => return Difference(if is_node(&pair.0) { shown } else { lopsided }),
            }
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [theirs, ours] = self.0.each_ref().map(|term| term.as_ref().map_or("nothing more".into(), Term::to_string));
        write!(f, "  erlc: {theirs:.300}\n  ecc:  {ours:.300}")
    }
}

#[cfg(test)]
mod tests {
    use super::Difference;

    #[test]
    fn a_difference_is_shown_in_the_smallest_node_around_it() {
        let [theirs, ours] = ["1", "2"].map(|number| format!("[{{eof, 9}}, {{op, 3, '-', {{integer, 3, {number}}}}}]"));
        let difference = Difference::of(compile::parse_term(&theirs).unwrap(), compile::parse_term(&ours).unwrap());
        insta::assert_snapshot!(difference, @r"
        erlc: {integer,3,1}
        ecc:  {integer,3,2}
        ");
    }
}
