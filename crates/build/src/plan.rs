//! A project, reduced to what is compiled how and to where.

use std::fs;
use std::path::{Path, PathBuf};

use compile::{CompileOption, Options};
use rustc_hash::{FxHashMap, FxHashSet};
use term::Atom;

use crate::app_file::AppFile;
use crate::grammar::{self, Generators};
use crate::{Error, Report, Settings, disk, engine};

/// What to build.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The sources, in the order that decides between modules that need each other.
    pub groups: Vec<Group>,
    /// Folders of BEAM files to search besides the groups' outputs, `ERL_LIBS` and OTP's own.
    pub code_path: Vec<PathBuf>,
    /// Whether other plans use the same cache for other output folders, whose records must therefore stay.
    pub shares_cache: bool,
    pub(crate) root: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) app_files: Vec<AppFile>,
    /// Folders, and the links to them that must exist.
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
    /// Ready-made files, and where they go unless a source gives that file.
    pub(crate) copies: Vec<(PathBuf, PathBuf)>,
    pub(crate) notes: Vec<String>,
    /// The folders in which a new or changed file may change the plan.
    pub(crate) folders: Vec<PathBuf>,
}

/// Sources that share their options and their output folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// The source files.
    pub sources: Vec<PathBuf>,
    /// Those among them that come first, and so are not run through the group's own parse transforms.
    pub first: Vec<PathBuf>,
    /// The options.
    pub options: Vec<CompileOption>,
    /// The folder for the BEAM files.
    pub output: PathBuf,
    /// Whether it belongs to a dependency.
    pub is_dependency: bool,
    pub(crate) folders: Vec<PathBuf>,
    /// With these, [`Group::add_folder`] also takes `.yrl` and `.xrl` files.
    pub(crate) generators: Option<Generators>,
    /// Those files, and the sources that they give.
    grammars: Vec<(PathBuf, PathBuf)>,
}

/// One file to make.
pub(crate) struct Job {
    pub name: Atom,
    pub source: PathBuf,
    pub output: PathBuf,
    /// An index into [`Jobs::options`].
    pub options: usize,
    pub is_dependency: bool,
}

impl Job {
    pub(crate) fn is_grammar(&self) -> bool {
        disk::has_extension(&self.output, "erl")
    }
}

#[derive(Default)]
pub(crate) struct Jobs {
    pub list: Vec<Job>,
    pub options: Vec<Options>,
}

impl Plan {
    /// An empty plan for the project in `root`. The folder of the `cache` file is ecc's own.
    pub fn new(root: impl Into<PathBuf>, cache: impl Into<PathBuf>) -> Self {
        Plan {
            groups: Vec::new(),
            code_path: Vec::new(),
            shares_cache: false,
            root: root.into(),
            cache: cache.into(),
            app_files: Vec::new(),
            links: Vec::new(),
            copies: Vec::new(),
            notes: Vec::new(),
            folders: Vec::new(),
        }
    }

    /// Brings the outputs up to date. Waits for any other build whose cache is in the same folder.
    pub fn build(&self, settings: &Settings) -> Result<Report, Error> {
        engine::build(self, settings)
    }

    pub(crate) fn jobs(&self, settings: &Settings) -> Result<Jobs, Error> {
        let mut jobs = Jobs::default();
        for group in &self.groups {
            group.add_jobs(&mut jobs, settings);
        }
        let mut sources = FxHashMap::default();
        for job in &jobs.list {
            if let Some(other) = sources.insert(job.output.as_os_str(), &job.source) {
                let message = format!("both this and {} compile to {}", other.display(), job.output.display());
                return Err(Error::invalid(&job.source, message));
            }
        }
        Ok(jobs)
    }

    /// Makes the output folders, links and copies.
    pub(crate) fn lay_out(&self, jobs: &Jobs) -> Result<(), Error> {
        self.groups.iter().try_for_each(|group| disk::create_folder(&group.output))?;
        self.links.iter().try_for_each(|(target, link)| disk::link_folder(target, link))?;
        let made = jobs.list.iter().map(|job| &job.output).chain(self.app_files.iter().map(|file| &file.output));
        let made: FxHashSet<_> = made.map(|path| path.as_os_str()).collect();
        for (from, to) in self.copies.iter().filter(|(_, to)| !made.contains(to.as_os_str())) {
            disk::write_if_different(to, &fs::read(from).map_err(Error::at(from))?)?;
        }
        Ok(())
    }
}

impl Group {
    /// A group without sources.
    pub fn new(output: impl Into<PathBuf>, options: Vec<CompileOption>) -> Self {
        let output = output.into();
        Group {
            sources: Vec::new(),
            first: Vec::new(),
            options,
            output,
            is_dependency: false,
            folders: Vec::new(),
            generators: None,
            grammars: Vec::new(),
        }
    }

    /// Adds the `.erl` files of a folder, if it exists, and if `recursive` of those below it.
    pub fn add_folder(&mut self, folder: &Path, recursive: bool) -> Result<(), Error> {
        let (top, mut pending) = (folder, vec![folder.to_owned()]);
        while let Some(folder) = pending.pop() {
            for (path, is_folder) in disk::entries(&folder)?.into_iter().filter(|(path, _)| !disk::is_hidden(path)) {
                if !is_folder && disk::has_extension(&path, "erl") {
                    self.sources.push(path);
                } else if !is_folder && self.generators.as_ref().is_some_and(|tools| tools.options(&path).is_some()) {
                    self.add_grammar(path, top);
                } else if is_folder && recursive && !leads_back(&path) {
                    pending.push(path);
                }
            }
            self.folders.push(folder);
        }
        Ok(())
    }

    /// As with rebar3, the module goes to the top of the source folder, unless one is beside the grammar already.
    fn add_grammar(&mut self, grammar: PathBuf, top: &Path) {
        let beside = grammar.with_extension("erl");
        let module = if beside.exists() { beside } else { top.join(beside.file_name().unwrap_or_default()) };
        if !grammar::is_provided(&module, &grammar) {
            self.sources.push(module.clone());
            self.grammars.push((grammar, module));
        }
    }

    fn add_jobs(&self, jobs: &mut Jobs, settings: &Settings) {
        for (source, output) in self.grammars.iter().cloned() {
            let mut options =
                Options::from_terms(self.generators.iter().filter_map(|tools| tools.options(&source)).flatten());
            options.extend(settings.options.iter().cloned());
            let (name, is_dependency) = (module_of(&source), self.is_dependency);
            jobs.list.push(Job { name, source, output, options: jobs.options.len(), is_dependency });
            jobs.options.push(options);
        }

        let mut seen = FxHashSet::default();
        let mut sources: Vec<_> = self.sources.iter().filter(|source| seen.insert(source.as_os_str())).collect();
        let names: FxHashSet<Atom> = sources.iter().map(|source| module_of(source)).collect();
        let own_transform = |option: &CompileOption| match option {
            CompileOption::ParseTransform(module) if names.contains(module) => Some(*module),
            _ => None,
        };
        let transforms: Vec<Atom> = self.options.iter().filter_map(own_transform).collect();
        let rank = |source: &PathBuf| {
            let listed = self.first.iter().position(|first| first == source);
            listed.or_else(|| transforms.contains(&module_of(source)).then_some(self.first.len()))
        };
        sources.sort_by_cached_key(|source| rank(source).unwrap_or(usize::MAX));

        let index = jobs.options.len();
        for is_first in [false, true] {
            let own = self.options.iter().filter(|option| !is_first || own_transform(option).is_none());
            let mut options = Options::from_iter([CompileOption::OutDir(self.output.clone())]);
            options.extend(own.chain(&settings.options).cloned());
            (options.release, options.error_format) = (settings.release, settings.error_format);
            jobs.options.push(options);
        }
        jobs.list.extend(sources.into_iter().map(|source| Job {
            name: module_of(source),
            source: source.clone(),
            output: self.output.join(source.with_extension("beam").file_name().unwrap_or_default()),
            options: index + usize::from(rank(source).is_some()),
            is_dependency: self.is_dependency,
        }));
    }
}

pub(crate) fn module_of(path: &Path) -> Atom {
    Atom::new(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// Whether a folder is a link to one on the way to it.
fn leads_back(folder: &Path) -> bool {
    let real = |path: &Path| disk::or_here(path).canonicalize().ok();
    folder.is_symlink()
        && real(folder)
            .is_none_or(|target| folder.ancestors().skip(1).filter_map(real).any(|up| up.starts_with(&target)))
}
