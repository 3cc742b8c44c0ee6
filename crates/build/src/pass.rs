//! Compiles some of a plan's files, and finds out what each result depends on.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};
use std::{fs, io};

use compile::{Compiler, Environment, Files, Inputs, Options, Outcome, Transformed};
use diagnostic::{Problem, Severity};
use erl_parse::ast::Form;
use otp::Read;
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Term};

use crate::disk::{self, module_of};
use crate::error::Error;
use crate::grammar;
use crate::inputs::{Digest, Fact, Input, Made, Observer, OsPath, lock};
use crate::jobs::{Job, Jobs, Stage};
use crate::ledger::Ledger;
use crate::settings::Settings;

/// The compiler's environment, which takes note of what is read and written.
struct Pass<'a> {
    observer: &'a Observer<'a>,
    ledger: &'a Ledger,
    /// Where the compiler's relative paths start.
    start: &'a Path,
    /// For each module of this pass, the number of files that had been done before it was written.
    written_at: Mutex<FxHashMap<Atom, Option<usize>>>,
    done: AtomicUsize,
    /// What the transforms of the module that each thread is working on have read.
    transform_facts: Mutex<FxHashMap<ThreadId, Vec<Fact>>>,
}

/// Does some jobs of one stage.
pub(crate) fn run(
    jobs: &Jobs,
    todo: &[&Job],
    observer: &Observer,
    ledger: &Ledger,
    settings: &Settings,
) -> Result<Vec<Made>, Error> {
    let generate =
        |job: &&Job| grammar::generate(&job.source, &job.output, &jobs.options[job.options], observer, ledger);
    match todo.first().map_or(Stage::Copies, |job| job.stage) {
        Stage::Copies => todo.iter().map(|job| copy(job, observer, ledger)).collect(),
        Stage::Grammars => todo.iter().map(generate).collect(),
        stage @ Stage::Modules(_) => compile(jobs, todo, jobs.start(stage), observer, ledger, settings),
    }
}

fn copy(job: &Job, observer: &Observer, ledger: &Ledger) -> Result<Made, Error> {
    let facts = vec![observer.fact(Input::file(&job.source))];
    let bytes = fs::read(&job.source).map_err(Error::at(&job.source))?;
    // Below a linked folder, such as `priv`, the copy's path names the original.
    if disk::place_of(&job.source) == disk::place_of(&job.output) {
        return Ok(Made { facts, output: Some(Digest::of(bytes)), ..Made::default() });
    }
    let output = ledger.write(&job.output, &bytes)?;
    let permissions = fs::metadata(&job.source).map_err(Error::at(&job.source))?.permissions();
    fs::set_permissions(&job.output, permissions).map_err(Error::at(&job.output))?;
    Ok(Made { facts, output: Some(output), ..Made::default() })
}

fn compile(
    jobs: &Jobs,
    todo: &[&Job],
    start: &Path,
    observer: &Observer,
    ledger: &Ledger,
    settings: &Settings,
) -> Result<Vec<Made>, Error> {
    // A module that fails must not leave old code behind.
    todo.iter().try_for_each(|job| ledger.remove(&job.output).map(drop))?;
    let pass = Pass {
        observer,
        ledger,
        start,
        written_at: Mutex::new(todo.iter().map(|job| (job.name, None)).collect()),
        done: AtomicUsize::new(0),
        transform_facts: Mutex::default(),
    };
    let files: Vec<_> = todo.iter().map(|job| (job.spelling.as_path(), &jobs.options[job.options])).collect();
    Ok(Compiler::new(&pass).batch(&files, |index, outcome| {
        let mut made = match settings.falls_back.then(|| pass.cause_to_fall_back(&outcome)).flatten() {
            Some(cause) => pass.fall_back(todo[index], files[index].1, &cause),
            None => pass.finish(todo[index], outcome),
        };
        made.problems.iter_mut().for_each(|problem| pass.place(problem));
        let position = pass.done.fetch_add(1, Ordering::SeqCst);
        lock(&pass.written_at).insert(todo[index].name, Some(position));
        settings.progress.iter().for_each(|progress| progress(position + 1, todo.len()));
        made
    }))
}

impl Pass<'_> {
    fn finish(&self, job: &Job, outcome: Outcome) -> Made {
        match outcome {
            Ok(compiled) => {
                let (facts, digest) = (self.facts(job, &compiled.inputs), Digest::of(&compiled.bytes));
                let saved = match &compiled.path {
                    Some(path) if *path == job.output => match self.ledger.enter(path, digest) {
                        Ok(()) => compiled.save().map_err(|problem| *problem),
                        Err(error) => Err(Problem::error("write_error", error.to_string())),
                    },
                    _ => Err(Problem::error("no_output", "the options ask for something other than a BEAM file")
                        .in_file(job.source.to_string_lossy())),
                };
                let output = saved.is_ok().then_some(digest);
                output.iter().for_each(|digest| self.observer.written(job.name, &job.output, *digest));
                Made {
                    facts,
                    output,
                    problems: saved.err().into_iter().chain(compiled.warnings).collect(),
                    log: compiled.log,
                }
            }
            Err(mut failure) => {
                if failure.warnings_as_errors {
                    failure.warnings.iter_mut().for_each(|warning| warning.severity = Severity::Error);
                }
                let facts = self.facts(job, &failure.inputs);
                Made { facts, output: None, problems: [failure.errors, failure.warnings].concat(), log: failure.log }
            }
        }
    }

    fn cause_to_fall_back(&self, outcome: &Outcome) -> Option<String> {
        let of_module = || Some(outcome.as_ref().err()?.cause_to_fall_back()?.message.clone());
        self.observer.otp.installation()?.why_unknown().or_else(of_module)
    }

    /// There is no telling what OTP's compiler reads, so it gets the module again in every build.
    fn fall_back(&self, job: &Job, options: &Options, cause: &str) -> Made {
        let mut made = Made { facts: vec![self.observer.fact(Input::Anything)], ..Made::default() };
        let mut compile = || -> Result<Digest, Box<dyn std::error::Error>> {
            if !exec::announce_fall_back(job.name.as_str(), cause) {
                return Err(cause.into());
            }
            let mut erlc = self.observer.otp.erlc_command(options)?;
            let run = erlc.current_dir(disk::or_here(self.start)).arg(&job.spelling).output()?;
            made.log = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into();
            let bytes = fs::read(&job.output).ok().filter(|_| run.status.success());
            let digest = Digest::of(bytes.ok_or("OTP's compiler has not compiled it either")?);
            self.ledger.enter(&job.output, digest)?;
            self.observer.written(job.name, &job.output, digest);
            Ok(digest)
        };
        match compile() {
            Ok(digest) => made.output = Some(digest),
            Err(why) => {
                made.problems.push(Problem::error("fall_back", why.to_string()).in_file(job.source.to_string_lossy()))
            }
        }
        made
    }

    /// Names the files of a problem so that they can be found from any folder.
    fn place(&self, problem: &mut Problem) {
        let labels = problem.labels.iter_mut().chain(problem.expansion.as_deref_mut());
        for file in labels.map(|label| &mut label.file).chain([&mut problem.file]).flatten() {
            // With `deterministic`, a name is only the last part of a path.
            let placed = self.start.join(&**file);
            if placed.exists() {
                *file = placed.to_string_lossy().into();
            }
        }
    }

    fn facts(&self, job: &Job, inputs: &Inputs) -> Vec<Fact> {
        let files = [&job.spelling].into_iter().chain(&inputs.headers).chain(&inputs.absent);
        let files = files.map(|path| Input::file(&self.start.join(path)));
        let variables = inputs.variables.iter().map(|(name, _)| Input::Variable(name.clone()));
        let applications = inputs.applications.iter().cloned().map(Input::Application);
        let others = inputs.behaviours.iter().filter(|behaviour| **behaviour != job.name);
        let behaviours = others.map(|behaviour| Input::Behaviour(behaviour.as_str().into()));
        let transforms = inputs.built_in_transforms.iter().map(|module| Input::Module(module.as_str().into()));
        let read = files.chain(variables).chain(applications).chain(behaviours).chain(transforms);
        let mut facts: Vec<Fact> = read.map(|input| self.observer.fact(input)).collect();
        facts.extend(lock(&self.transform_facts).remove(&thread::current().id()).unwrap_or_default());
        // A module's own output is absent whenever it is compiled.
        let mut seen = FxHashSet::from_iter([Input::Module(job.name.as_str().into())]);
        facts.retain(|(input, _)| seen.insert(input.clone()));
        facts
    }

    /// The state of something that a transform read, which started after `started` files were done.
    fn transform_fact(&self, read: Read, started: usize) -> Fact {
        let (input, module) = match read {
            Read::Module(module) => (Input::Module(module.as_str().into()), Some(module)),
            Read::File(path) => {
                (Input::file(&self.start.join(&path)), disk::has_extension(&path, "beam").then(|| module_of(&path)))
            }
            Read::Folder(path) => (Input::Folder(OsPath(self.start.join(path))), None),
            Read::Application(name) => (Input::Application(name), None),
            Read::Variable(name) => (Input::Variable(name), None),
            _ => (Input::Anything, None),
        };
        // It may have missed a module that was written while it ran. If so, the next pass runs it again.
        let written_at = module.and_then(|module| lock(&self.written_at).get(&module).copied());
        match written_at {
            Some(position) if position.is_none_or(|position| position >= started) => (input, None),
            _ => self.observer.fact(input),
        }
    }
}

impl Files for Pass<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.observer.read(&self.start.join(path))
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        self.observer.otp.application_dir(name)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.observer.otp.variable(name)
    }
}

impl Environment for Pass<'_> {
    fn which(&self, module: Atom) -> Option<PathBuf> {
        self.observer.otp.which(module)
    }

    fn absolute(&self, path: &Path) -> Option<PathBuf> {
        self.observer.otp.absolute(path)
    }

    fn replaces(&self, transform: Atom) -> bool {
        self.observer.otp.replaces(transform)
    }

    fn expect_transforms(&self) {
        self.observer.otp.expect_transforms();
    }

    fn transform(&self, module: Atom, forms: Vec<Form>, options: &[Term]) -> Option<Transformed> {
        let started = self.done.load(Ordering::SeqCst);
        let (transformed, reads) = self.observer.otp.observe_transform(module, &forms, options);
        let facts: Vec<_> = reads.into_iter().map(|read| self.transform_fact(read, started)).collect();
        lock(&self.transform_facts).entry(thread::current().id()).or_default().extend(facts);
        transformed
    }
}
