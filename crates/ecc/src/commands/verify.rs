//! `ecc verify`: the user's files through both compilers, and what differs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt};

use beam_lib::Beam;
use term::{Term, atom};

use super::compile::answer;
use crate::console;
use crate::erlc::{Invocation, Question, real_erlc};
use crate::status::{Status, status};

const USAGE: &str = "\
Usage: ecc verify [OPTIONS] FILE...

Compiles .erl files with both erlc and ecc, into temporary folders, and reports each difference in messages, exports,
attributes or abstract code, and the time that each compiler took. Takes the options of `ecc compile`.

Example:
  ecc verify -I include -pa _build/default/lib/lager/ebin src/*.erl
";

/// What one compiler made of the files.
struct Trial {
    folder: PathBuf,
    /// The first line of each message, and how often it came.
    messages: BTreeMap<String, usize>,
    time: Duration,
}

pub fn run(arguments: &[OsString]) -> Status {
    let Invocation { files, options, mut erlc_flags, otp, question, .. } = Invocation::parse(arguments)?;
    match question {
        Some(Question::Help) => {
            console::output(USAGE);
            return status(true);
        }
        Some(question) => return answer(&question, options.release),
        None if files.is_empty() => return Err(USAGE.trim_end().into()),
        None => {}
    }
    check_names(&files)?;
    real_erlc(&otp)?;
    let scratch = tempfile::tempdir()?;
    erlc_flags.push("+debug_info".into());
    let (mut ours, mut theirs) = (Trial::new(scratch.path().join("ecc"))?, Trial::new(scratch.path().join("erlc"))?);

    let mut ecc = Command::new(env::current_exe()?);
    ecc.args(["compile", "--target", &options.release.number().to_string()]);
    ecc.args(otp.installation().into_iter().flat_map(|otp| ["--otp-root".as_ref(), otp.root.as_os_str()]));
    ours.compile(ecc.args(&erlc_flags), &files)?;
    // erlc stops at the first failure. It finds in ecc's output a behaviour or transform that is listed too late.
    let mut pending = &files[..];
    while !pending.is_empty() {
        theirs.compile(real_erlc(&otp)?.args(&erlc_flags).arg("-pz").arg(&ours.folder), pending)?;
        pending =
            pending.iter().position(|file| !theirs.beam(file).exists()).map_or(&[], |failed| &pending[failed + 1..]);
    }

    let mut differences = theirs.messages_missing_from(&ours, "erlc");
    differences.extend(ours.messages_missing_from(&theirs, "ecc"));
    for file in &files {
        let found = compare(&theirs.beam(file), &ours.beam(file))?;
        differences.extend(found.into_iter().map(|difference| format!("{}: {difference}", file.display())));
    }
    differences.iter().for_each(|difference| console::output(format!("{difference}\n")));
    let rejected = files.iter().filter(|file| !theirs.beam(file).exists() && !ours.beam(file).exists()).count();
    let rejected = if rejected == 0 { String::new() } else { format!(", of which both compilers reject {rejected}") };
    let (slow, fast) = (theirs.time.as_secs_f64(), ours.time.as_secs_f64());
    console::output(format!(
        "{} in {}{rejected}\nerlc took {slow:.3} s and ecc {fast:.3} s: {:.1} times as fast\n",
        counted(differences.len(), "difference"),
        counted(files.len(), "file"),
        slow / fast
    ));
    status(differences.is_empty())
}

fn check_names(files: &[PathBuf]) -> Result<(), String> {
    let mut names = BTreeMap::new();
    for file in files {
        if file.extension().is_none_or(|extension| extension != "erl") || !file.is_file() {
            return Err(format!("{}: there is no such .erl file", file.display()));
        }
        if let Some(other) = names.insert(file.file_name(), file) {
            return Err(format!(
                "{} and {} are the same module; verify them separately",
                other.display(),
                file.display()
            ));
        }
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Trial {
    fn new(folder: PathBuf) -> std::io::Result<Self> {
        std::fs::create_dir(&folder)?;
        Ok(Trial { folder, messages: BTreeMap::new(), time: Duration::ZERO })
    }

    fn compile(&mut self, compiler: &mut Command, files: &[PathBuf]) -> Result<(), String> {
        compiler.arg("-o").arg(&self.folder).arg("-pa").arg(&self.folder).arg("--").args(files).stdin(Stdio::null());
        let started = Instant::now();
        let output =
            compiler.output().map_err(|error| format!("cannot run {}: {error}", compiler.get_program().display()))?;
        self.time += started.elapsed();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('%')) {
            *self.messages.entry(line.replace(&*self.folder.join("").to_string_lossy(), "")).or_default() += 1;
        }
        Ok(())
    }

    fn beam(&self, source: &Path) -> PathBuf {
        self.folder.join(source.with_extension("beam").file_name().unwrap_or_default())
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
