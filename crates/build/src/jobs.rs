//! A plan as a list of files to make.

use std::path::{Path, PathBuf};

use compile::{CompileOption, Options};
use otp::VmFlags;
use rustc_hash::{FxHashMap, FxHashSet};
use term::Atom;

use crate::disk::{self, module_of};
use crate::error::Error;
use crate::plan::{Group, Plan};
use crate::settings::Settings;

/// A stage has passes of its own, since it may give the inputs of the later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Copies,
    Grammars,
    /// The modules that are compiled from one folder, by its position in [`Jobs::starts`].
    Modules(usize),
}

/// One file to make.
pub(crate) struct Job {
    pub name: Atom,
    pub source: PathBuf,
    /// The source as the compiler is given it.
    pub spelling: PathBuf,
    pub output: PathBuf,
    pub stage: Stage,
    /// An index into [`Jobs::options`].
    pub options: usize,
    pub is_dependency: bool,
}

#[derive(Default)]
pub(crate) struct Jobs {
    pub list: Vec<Job>,
    pub options: Vec<Options>,
    starts: Vec<PathBuf>,
    /// The language features that the environment switches for every VM.
    features: Vec<(Atom, bool)>,
}

impl Jobs {
    pub(crate) fn new(plan: &Plan, settings: &Settings) -> Result<Jobs, Error> {
        let mut jobs = Jobs { features: VmFlags::from_environment(settings.release).features(), ..Jobs::default() };
        plan.groups.iter().for_each(|group| jobs.add_group(group, settings));
        let mut sources = FxHashMap::default();
        for job in &jobs.list {
            if let Some(other) = sources.insert(job.output.as_os_str(), &job.source) {
                let message = format!("both this and {} compile to {}", other.display(), job.output.display());
                return Err(Error::invalid(&job.source, message));
            }
        }
        let app_files = plan.app_files.iter().filter(|file| file.is_written()).map(|file| file.output.as_os_str());
        let mut taken: FxHashSet<_> = sources.into_keys().chain(app_files).collect();
        let copies: Vec<_> = plan.copies.iter().filter(|(_, to)| taken.insert(to.as_os_str())).collect();
        jobs.options.push(Options::default());
        copies.into_iter().for_each(|(from, to)| _ = jobs.add(from, to.clone(), Stage::Copies, false));
        Ok(jobs)
    }

    /// The folder that relative paths start from in this stage.
    pub(crate) fn start(&self, stage: Stage) -> &Path {
        if let Stage::Modules(index) = stage { &self.starts[index] } else { Path::new("") }
    }

    /// Adds a job that has the latest options.
    fn add(&mut self, source: &Path, output: PathBuf, stage: Stage, is_dependency: bool) -> &mut Job {
        let (name, options) = (module_of(source), self.options.len() - 1);
        let (source, spelling) = (source.into(), source.into());
        self.list.push_mut(Job { name, source, spelling, output, stage, options, is_dependency })
    }

    fn add_group(&mut self, group: &Group, settings: &Settings) {
        for grammar in &group.grammars {
            self.options.push_mut(Options::from_terms(&grammar.options)).extend(settings.options.iter().cloned());
            self.add(&grammar.source, grammar.module.clone(), Stage::Grammars, group.is_dependency);
        }
        if self.starts.last() != Some(&group.start) {
            self.starts.push(group.start.clone());
        }
        let stage = Stage::Modules(self.starts.len() - 1);
        for alike in group.ordered_sources().chunk_by(|a, b| a.1 == b.1) {
            let mut options = Options::from_iter(
                settings.options.iter().filter(|option| !matches!(option, CompileOption::OutDir(_))).cloned(),
            );
            options.push(CompileOption::OutDir(group.output.clone()));
            options.extend(group.options_for(alike[0].1));
            (options.release, options.error_format) = (settings.release, settings.error_format);
            options.preset_features.clone_from(&self.features);
            self.options.push(options);
            for (source, _) in alike {
                let job = self.add(source, disk::beam_of(source, &group.output), stage, group.is_dependency);
                if let Some(short) = source.strip_prefix(&group.start).ok().filter(|_| group.has_short_names) {
                    job.spelling = short.into();
                }
            }
        }
    }
}
