//! Brings a plan's outputs up to date.
//!
//! A build is a series of passes. Each makes the files of one stage whose records no longer match what it observes, so a
//! changed behaviour or parse transform reaches its users in the next pass, and only if it really came out different.
//! The last pass finds nothing to do. The result is therefore that of a clean build, whatever was there before.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use rustc_hash::FxHashSet;

use crate::cache::{Cache, Recipe, Record, Store};
use crate::error::Error;
use crate::inputs::{Digest, Observer, OsPath, lock};
use crate::jobs::{Job, Jobs, Stage};
use crate::ledger::Ledger;
use crate::plan::Plan;
use crate::report::{Module, Reason, Report};
use crate::settings::Settings;
use crate::stored::StoredProblem;
use crate::{disk, pass};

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

struct Build<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    store: Store,
    cache: Cache,
    ledger: Ledger,
    jobs: Jobs,
}

impl Plan {
    /// Brings the outputs up to date. Waits for any other build whose cache is in the same folder.
    pub fn build(&self, settings: &Settings) -> Result<Report, Error> {
        let (store, started) = (Store::open(&self.root, &self.cache)?, SystemTime::now());
        let (cache, is_complete) = store.load();
        let (ledger, jobs) = (store.ledger(&cache, is_complete), Jobs::new(self, settings)?);
        let mut build = Build { plan: self, settings, store, cache, ledger, jobs };

        let removed = build.remove_orphans()?;
        let mut notes = self.notes.clone();
        let has_written = build.lay_out(is_complete, &mut notes)?;
        let (done, mut inputs) = build.run_passes(Digest::of(format!("{started:?}")))?;
        inputs.extend(self.inputs.iter().cloned());

        let has_worked = has_written || done.iter().any(|done| done.reason.is_some());
        let report = Report { modules: build.modules(done), removed, notes, inputs };
        if has_worked || !is_complete || !report.removed.is_empty() || lock(&build.cache.memo).has_grown {
            build.cache.records.retain(|_, record| record.output.is_some());
            build.cache.written = build.ledger.current(|path| build.cache.records.get(path)?.output);
            build.store.save(&build.cache)?;
        }
        if report.succeeded() {
            self.conclude(started)?;
        }
        Ok(report)
    }

    /// Checks what a successful build must leave behind.
    fn conclude(&self, started: SystemTime) -> Result<(), Error> {
        self.app_files.iter().try_for_each(|file| file.conclude(started))?;
        let Some((missing, config)) = self.artifacts.iter().find(|(file, _)| !file.is_file()) else { return Ok(()) };
        let advice = "if a hook makes it, run `rebar3 compile`, which uses ecc after `ecc setup rebar3`";
        Err(Error::invalid(config, format!("the artifact {} is missing; {advice}", missing.display())))
    }
}

impl Build<'_> {
    /// Removes the files that earlier builds wrote and the plan no longer has, and the jobs that had them as sources.
    fn remove_orphans(&mut self) -> Result<Vec<PathBuf>, Error> {
        let folders: FxHashSet<_> = self.plan.groups.iter().map(|group| group.output.as_path()).collect();
        let (mut written, mut removed) = (self.ledger.paths(), Vec::new());
        loop {
            self.jobs.list.iter().for_each(|job| _ = written.remove(&OsPath(job.output.clone())));
            let mut lost_sources = FxHashSet::default();
            for orphan in written {
                let is_covered = !self.plan.shares_cache
                    || orphan.0.parent().is_some_and(|folder| folders.contains(folder))
                    || self.cache.records.get(&orphan).is_some_and(|record| !record.source.0.exists());
                if is_covered {
                    self.cache.records.remove(&orphan);
                    if self.ledger.remove(&orphan.0)? {
                        lost_sources.insert(orphan.0.clone());
                        removed.push(orphan.0);
                    }
                }
            }
            let lost = self.jobs.list.extract_if(.., |job| lost_sources.contains(&job.source));
            written = lost.map(|job| OsPath(job.output)).collect();
            if written.is_empty() {
                removed.sort();
                return Ok(removed);
            }
        }
    }

    /// Makes the folders, the links and the `.app` files, which a parse transform may want to read. Tells whether any of
    /// the last was written.
    fn lay_out(&self, is_complete: bool, notes: &mut Vec<String>) -> Result<bool, Error> {
        self.plan.former_links.iter().try_for_each(|link| disk::remove(link).map(drop))?;
        self.plan.links.iter().try_for_each(|(target, link)| disk::link_folder(target, link))?;
        self.plan.groups.iter().try_for_each(|group| disk::create_folder(&group.output))?;
        self.plan.memos.iter().try_for_each(|(path, bytes)| disk::write_if_different(path, bytes))?;
        let outputs = || self.jobs.list.iter().map(|job| job.output.as_path());
        if !is_complete {
            let files = outputs().chain(self.plan.app_files.iter().map(|file| file.output.as_path()));
            files.filter_map(Path::parent).collect::<FxHashSet<_>>().into_iter().try_for_each(remove_drafts)?;
        }
        let beams: FxHashSet<_> = outputs().filter(|path| disk::has_extension(path, "beam")).collect();
        let mut has_written = false;
        for file in &self.plan.app_files {
            if let Some(text) = file.new_text(&beams, &self.plan.root, notes)? {
                self.store.begin()?;
                disk::write_if_different(&file.output, &text)?;
                file.mark_unfinished()?;
                has_written = true;
            }
        }
        Ok(has_written)
    }

    /// Returns what became of each job, and the files that were looked at.
    fn run_passes(&mut self, nonce: Digest) -> Result<(Vec<Done>, Vec<PathBuf>), Error> {
        let Build { plan, settings, store, cache, ledger, jobs } = self;
        let recipes = recipes(jobs, settings);
        let observer = |start: &Path| Observer::new(plan.environment(settings).in_folder(start), &cache.memo, nonce);
        let mut order: Vec<usize> = (0..jobs.list.len()).collect();
        order.sort_by_key(|index| jobs.list[*index].stage);
        let mut done = vec![Done::default(); jobs.list.len()];
        loop {
            let before = observer(Path::new(""));
            let mut is_stale = |index: &usize| {
                let (job, done) = (&jobs.list[*index], &mut done[*index]);
                let record = cache.records.get(&OsPath(job.output.clone()));
                let forced = (settings.force && done.attempts == 0).then_some(Reason::Forced);
                let reason = forced.or_else(|| difference(job, record, &recipes[job.options], &before));
                let Some(reason) = reason.filter(|_| done.attempts < ATTEMPTS) else { return false };
                done.reason.get_or_insert(reason);
                done.attempts += 1;
                true
            };
            let stages = order.chunk_by(|a, b| jobs.list[*a].stage == jobs.list[*b].stage);
            let mut stale = stages.map(|stage| stage.iter().copied().filter(&mut is_stale).collect::<Vec<_>>());
            let Some(stale) = stale.find(|stale| !stale.is_empty()) else {
                if !plan.shares_cache {
                    before.forget_the_rest();
                }
                return Ok((done, before.into_paths()));
            };

            let todo: Vec<_> = stale.iter().map(|index| &jobs.list[*index]).collect();
            store.begin()?;
            let folders: FxHashSet<_> = todo.iter().map(|job| job.output.parent()).collect();
            let mut concerned = plan.app_files.iter().filter(|file| folders.contains(&file.output.parent()));
            concerned.try_for_each(|file| file.mark_unfinished())?;
            let results = pass::run(jobs, &todo, &observer(jobs.start(todo[0].stage)), ledger, settings)?;
            for ((index, job), made) in stale.into_iter().zip(todo).zip(results) {
                let record = Record {
                    source: OsPath(job.source.clone()),
                    recipe: recipes[job.options],
                    facts: made.facts,
                    output: made.output,
                    problems: made.problems.iter().map(StoredProblem::new).collect(),
                };
                cache.records.insert(OsPath(job.output.clone()), record);
                done[index].log = made.log;
            }
        }
    }

    fn modules(&self, done: Vec<Done>) -> Vec<Module> {
        let summary = |(job, done): (&Job, Done)| {
            let record = self.cache.records.get(&OsPath(job.output.clone()));
            Module {
                name: job.name,
                source: job.source.clone(),
                output: job.output.clone(),
                reason: done.reason,
                failed: record.is_none_or(|record| record.output.is_none()),
                is_dependency: job.is_dependency,
                problems: record.iter().flat_map(|record| &record.problems).map(StoredProblem::to_problem).collect(),
                log: done.log,
            }
        };
        let compiled = self.jobs.list.iter().zip(done).filter(|(job, _)| job.stage != Stage::Copies);
        let mut modules: Vec<_> = compiled.map(summary).collect();
        // That a faulty grammar's module is missing goes without saying.
        let unmade: FxHashSet<_> =
            modules.iter().filter(|module| module.failed).map(|module| module.output.clone()).collect();
        modules.retain(|module| !module.failed || !unmade.contains(&module.source));
        modules
    }
}

/// Removes the half-written files of a build that was killed.
fn remove_drafts(folder: &Path) -> Result<(), Error> {
    for (path, _) in disk::entries(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(".ecc-") && name.ends_with('#') {
            disk::remove(&path)?;
        }
    }
    Ok(())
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
        .or_else(|| (record.output.is_some() && observer.file(&job.output) != record.output).then_some(Reason::Output))
        .or((then.in_erlcs_words != recipe.in_erlcs_words && !record.problems.is_empty()).then_some(Reason::Format))
}
