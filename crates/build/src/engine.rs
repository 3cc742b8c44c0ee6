//! Brings a plan's outputs up to date.
//!
//! A build is a series of passes. Each compiles the files whose records no longer match what it observes, so a changed
//! behaviour or parse transform reaches its users in the next pass, and only if it really came out different. The last
//! pass finds nothing to do. The result is therefore that of a clean build, whatever was there before.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use beam_lib::Beam;
use compile::CompileOption;
use otp::{CodePath, Otp};
use rustc_hash::FxHashSet;
use term::{Term, atom};

use crate::cache::{Cache, Recipe, Record, Store};
use crate::inputs::{Digest, Observer, OsPath, lock};
use crate::plan::{Job, Jobs};
use crate::stored::StoredProblem;
use crate::{Error, Group, Module, Plan, Reason, Report, Settings, disk, grammar, pass};

/// How often one build compiles a file. Only transforms that read each other's results, and never agree, get this far.
const ATTEMPTS: usize = 5;

/// Tells one ecc from another, even between releases.
static COMPILER: LazyLock<Digest> = LazyLock::new(|| {
    let size = std::env::current_exe().and_then(|program| program.metadata()).map_or(0, |file| file.len());
    Digest::of(format!("{} {size}", env!("CARGO_PKG_VERSION")))
});

/// What this build has done about a job.
#[derive(Clone, Default)]
struct Done {
    reason: Option<Reason>,
    attempts: usize,
    log: String,
}

pub(crate) fn build(plan: &Plan, settings: &Settings) -> Result<Report, Error> {
    let store = Store::open(&plan.root, &plan.cache)?;
    let mut jobs = plan.jobs(settings)?;
    let (mut cache, is_complete) = store.load();
    let mut removed = remove_orphans(plan, &mut jobs, &mut cache)?;
    if !is_complete {
        removed.extend(sweep(plan, &jobs)?);
    }
    plan.lay_out(&jobs)?;

    let recipes = recipes(&jobs, settings);
    let nonce = Digest::of(format!("{:?}", SystemTime::now()));
    let observer = || Observer::new(environment(plan, settings), &cache.memo, nonce);
    let mut done = vec![Done::default(); jobs.list.len()];
    let inputs = loop {
        let before = observer();
        let mut stale = Vec::new();
        // Grammars get passes of their own, since they give the sources of others.
        for grammars in [true, false] {
            for (index, (job, done)) in jobs.list.iter().zip(&mut done).enumerate() {
                if job.is_grammar() != grammars || done.attempts == ATTEMPTS {
                    continue;
                }
                let record = cache.records.get(&OsPath(job.output.clone()));
                let forced = (settings.force && done.attempts == 0).then_some(Reason::Forced);
                if let Some(reason) = forced.or_else(|| difference(job, record, &recipes[job.options], &before)) {
                    done.reason.get_or_insert(reason);
                    done.attempts += 1;
                    stale.push(index);
                }
            }
            if !stale.is_empty() {
                break;
            }
        }
        if stale.is_empty() {
            if !plan.shares_cache {
                before.forget_the_rest();
            }
            break before.into_paths();
        }
        store.begin()?;
        for (index, made) in stale.iter().zip(pass::run(&jobs, &stale, &observer(), settings)?) {
            let job = &jobs.list[*index];
            let record = Record {
                source: OsPath(job.source.clone()),
                recipe: recipes[job.options],
                facts: made.facts,
                output: made.output,
                problems: made.problems.iter().map(StoredProblem::new).collect(),
            };
            cache.records.insert(OsPath(job.output.clone()), record);
            done[*index].log = made.log;
        }
    };

    let mut modules: Vec<_> = jobs.list.into_iter().zip(done).map(|(job, done)| summary(job, done, &cache)).collect();
    // That a faulty grammar's module is missing goes without saying.
    let unmade: FxHashSet<_> =
        modules.iter().filter(|module| module.failed).map(|module| module.output.clone()).collect();
    modules.retain(|module| !module.failed || !unmade.contains(&module.source));
    let mut report = Report { modules, removed, notes: plan.notes.clone(), inputs };
    for file in &plan.app_files {
        file.write(&mut report.notes)?;
    }
    let has_compiled = report.modules.iter().any(|module| module.reason.is_some());
    if has_compiled || !is_complete || !report.removed.is_empty() || lock(&cache.memo).has_grown {
        cache.records.retain(|_, record| record.output.is_some());
        store.save(&cache)?;
    }
    Ok(report)
}

fn environment(plan: &Plan, settings: &Settings) -> Otp {
    let mut code_path = CodePath::from_environment();
    let mut seen = FxHashSet::default();
    let outputs = plan.groups.iter().map(|group| disk::or_here(&group.output));
    let folders = outputs.chain(plan.code_path.iter().map(PathBuf::as_path));
    code_path.front = folders.filter(|folder| seen.insert(folder.as_os_str())).map(PathBuf::from).collect();
    Otp::new(code_path).with_installation(settings.installation.clone())
}

/// A recipe for each set of options.
fn recipes(jobs: &Jobs, settings: &Settings) -> Vec<Recipe> {
    // OTP's own transforms are not watched one by one. An upgrade in place renames the folders of its applications.
    let otp = settings.installation.as_ref().and_then(|otp| disk::entries(&otp.root.join("lib")).ok());
    let target = Digest::of(format!("{} {otp:?}", settings.release.number()));
    let in_erlcs_words = settings.error_format == diagnostic::Format::Erlc;
    let recipe = |options| Recipe { compiler: *COMPILER, target, options, in_erlcs_words };
    jobs.options.iter().map(|options| recipe(Digest::of_terms(options.terms()))).collect()
}

/// Why a job must be done, if it must.
fn difference(job: &Job, record: Option<&Record>, recipe: &Recipe, observer: &Observer) -> Option<Reason> {
    let Some(record) = record.filter(|record| record.source.0.as_os_str() == job.source.as_os_str()) else {
        return Some(Reason::New);
    };
    let changed_fact = || {
        record.facts.iter().find_map(|(input, then)| {
            let now = observer.observe(input);
            (now != *then).then(|| input.reason(*then, now))
        })
    };
    let then = &record.recipe;
    (then.compiler != recipe.compiler)
        .then_some(Reason::Compiler)
        .or((then.target != recipe.target).then_some(Reason::Target))
        .or((then.options != recipe.options).then_some(Reason::Options))
        .or_else(changed_fact)
        .or_else(|| (observer.file(&job.output) != record.output).then_some(Reason::Output))
        .or((then.in_erlcs_words != recipe.in_erlcs_words && !record.problems.is_empty()).then_some(Reason::Format))
}

fn summary(job: Job, done: Done, cache: &Cache) -> Module {
    let record = cache.records.get(&OsPath(job.output.clone()));
    Module {
        name: job.name,
        source: job.source,
        output: job.output,
        reason: done.reason,
        failed: record.is_none_or(|record| record.output.is_none()),
        is_dependency: job.is_dependency,
        problems: record.iter().flat_map(|record| &record.problems).map(StoredProblem::to_problem).collect(),
        log: done.log,
    }
}

/// Removes the recorded outputs that the plan no longer has, and the jobs whose sources were among them.
fn remove_orphans(plan: &Plan, jobs: &mut Jobs, cache: &mut Cache) -> Result<Vec<PathBuf>, Error> {
    let is_covered =
        |path: &Path| !plan.shares_cache || plan.groups.iter().any(|group| path.parent() == Some(&group.output));
    let mut removed = Vec::new();
    loop {
        let planned: FxHashSet<_> = jobs.list.iter().map(|job| job.output.as_os_str()).collect();
        let mut lost_sources = FxHashSet::default();
        for (OsPath(output), record) in
            cache.records.extract_if(|path, _| !planned.contains(path.0.as_os_str()) && is_covered(&path.0))
        {
            let is_source = disk::has_extension(&output, "erl");
            if (!is_source || grammar::is_ours(&output, record.output)) && disk::remove(&output)? {
                lost_sources.extend(is_source.then(|| output.clone()));
                removed.push(output);
            }
        }
        if lost_sources.is_empty() {
            removed.sort();
            return Ok(removed);
        }
        jobs.list.retain(|job| !lost_sources.contains(&job.source));
    }
}

/// Removes what a killed build left behind, and the outputs of deleted sources that the cache does not know.
fn sweep(plan: &Plan, jobs: &Jobs) -> Result<Vec<PathBuf>, Error> {
    let root = disk::absolute(&plan.root)?;
    let copies = plan.copies.iter().map(|(_, to)| to);
    let planned: FxHashSet<_> = jobs.list.iter().map(|job| &job.output).chain(copies).collect();
    let (mut removed, mut seen) = (Vec::new(), FxHashSet::default());
    for group in plan.groups.iter().filter(|group| seen.insert(&group.output)) {
        for (path, _) in disk::entries(&group.output)?.into_iter().filter(|(path, _)| !planned.contains(path)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(".ecc-") && name.ends_with('#') {
                disk::remove(&path)?;
            } else if disk::has_extension(&path, "beam") && has_lost_its_source(&path, group, &root) {
                disk::remove(&path)?;
                removed.push(path);
            }
        }
    }
    Ok(removed)
}

fn has_lost_its_source(beam: &Path, group: &Group, root: &Path) -> bool {
    let Ok(info) = Beam::open(beam).and_then(|beam| beam.compile_info()) else { return false };
    let text = |key: Term| {
        info.elements().filter_map(Term::as_tuple).find(|pair| pair.first() == Some(&key))?.get(1)?.to_text()
    };
    match text(atom!("source").into()).map(PathBuf::from) {
        Some(source) => disk::has_extension(&source, "erl") && source.starts_with(root) && !source.exists(),
        None => {
            group.options.contains(&CompileOption::Deterministic)
                && text(atom!("version").into()).is_some_and(|version| version.starts_with("ecc"))
        }
    }
}
