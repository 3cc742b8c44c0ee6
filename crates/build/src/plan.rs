//! A project, reduced to what is compiled how and to where.

use std::path::{Path, PathBuf};

use compile::CompileOption;
use otp::{CodePath, Otp};
use rustc_hash::FxHashSet;

use crate::app_file::AppFile;
use crate::disk;
use crate::error::Error;
use crate::grammar::{self, Grammar};
use crate::settings::Settings;

/// What to build.
#[derive(Clone, Debug, Default)]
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
    /// Folders of applications besides those of `ERL_LIBS`.
    pub(crate) libraries: Vec<PathBuf>,
    pub(crate) homes: Vec<Home>,
    pub(crate) app_files: Vec<AppFile>,
    /// Folders, and the links to them that must exist.
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
    /// Links among the outputs that must give way to real folders.
    pub(crate) former_links: Vec<PathBuf>,
    /// Ready-made files, and where they go unless a source gives that file.
    pub(crate) copies: Vec<(PathBuf, PathBuf)>,
    /// Files that must exist in the end, and the config files that say so.
    pub(crate) artifacts: Vec<(PathBuf, PathBuf)>,
    /// Sources of the project that only its own tool can compile, or has yet to generate.
    pub(crate) left_out: Vec<PathBuf>,
    pub(crate) notes: Vec<String>,
    /// The folders in which a new or changed file may change the plan.
    pub(crate) folders: Vec<PathBuf>,
    /// The files that the plan was made from, where their names do not give them away.
    pub(crate) inputs: Vec<PathBuf>,
    /// Files for the cache's folder that make the next plan cheaper. Making a plan writes nothing.
    pub(crate) memos: Vec<(PathBuf, Vec<u8>)>,
}

/// Where an application is.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub name: String,
    pub sources: PathBuf,
    /// The folder that holds its `ebin`, and links to some of its sources.
    pub output: PathBuf,
    /// Whether `-include_lib` leads to `sources`, and not to `output`.
    pub includes_from_sources: bool,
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
    /// The folder that the project's own tool would run the compiler in. Empty for the current one.
    pub(crate) start: PathBuf,
    /// Whether the compiler is given the sources by their paths from `start`, which it then records.
    pub(crate) has_short_names: bool,
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) grammars: Vec<Grammar>,
}

impl Plan {
    /// An empty plan for the project in `root`. The folder of the `cache` file is ecc's own.
    pub fn new(root: impl Into<PathBuf>, cache: impl Into<PathBuf>) -> Self {
        Plan { root: root.into(), cache: cache.into(), ..Plan::default() }
    }

    /// Says something about a file or folder, once.
    pub(crate) fn note(&mut self, path: &Path, text: &str) {
        let note = format!("{}: {text}", disk::or_here(path.strip_prefix(&self.root).unwrap_or(path)).display());
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The groups' outputs first, then the rest.
    pub(crate) fn whole_code_path(&self) -> CodePath {
        let (mut code_path, mut seen) = (CodePath::from_environment(), FxHashSet::default());
        let outputs = self.groups.iter().map(|group| disk::or_here(&group.output));
        let folders = outputs.chain(self.code_path.iter().chain(&code_path.front).map(PathBuf::as_path));
        code_path.front = folders.filter(|folder| seen.insert(folder.as_os_str())).map(PathBuf::from).collect();
        code_path.libraries.extend(self.libraries.iter().cloned());
        code_path
    }

    /// What the compiler sees of the world.
    pub(crate) fn environment(&self, settings: &Settings) -> Otp {
        let otp = Otp::new(self.whole_code_path()).with_installation(settings.installation.clone());
        let otp = otp.with_server(settings.server.clone());
        let homes = self.homes.iter().filter(|home| home.includes_from_sources);
        homes.fold(otp, |otp, home| otp.with_application(&home.name, &home.sources))
    }
}

impl Group {
    /// A group without sources.
    pub fn new(output: impl Into<PathBuf>, options: Vec<CompileOption>) -> Self {
        Group {
            sources: Vec::new(),
            first: Vec::new(),
            options,
            output: output.into(),
            is_dependency: false,
            start: PathBuf::new(),
            has_short_names: false,
            folders: Vec::new(),
            grammars: Vec::new(),
        }
    }

    /// Adds the `.erl` files of a folder, if it exists, and if `recursive` of those below it.
    pub fn add_folder(&mut self, folder: &Path, recursive: bool) -> Result<(), Error> {
        self.add_folder_without(folder, recursive, disk::is_hidden).map(drop)
    }

    /// The same, without the entries that `skip` picks. Returns the grammars that are there.
    pub(crate) fn add_folder_without(
        &mut self,
        folder: &Path,
        recursive: bool,
        skip: impl Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>, Error> {
        let (mut files, folders) = disk::walk(folder, recursive, skip)?;
        self.sources.extend(files.extract_if(.., |file| disk::has_extension(file, "erl")));
        self.folders.extend(folders);
        files.retain(|file| grammar::is_grammar(file));
        Ok(files)
    }

    /// Adds those of these sources, which need not exist yet, that are in the group's folders.
    pub(crate) fn adopt(&mut self, sources: &[PathBuf]) {
        let is_inside = |source: &&PathBuf| self.folders.iter().any(|folder| source.parent() == Some(folder));
        self.sources.extend(sources.iter().filter(is_inside).cloned());
    }

    /// Has the module generated, unless something else has done so.
    pub(crate) fn add_grammar(&mut self, grammar: Grammar) {
        if !grammar::is_provided(&grammar.module, &grammar.source) {
            self.grammars.push(grammar);
        }
    }

    /// The sources, each once, with whether it is compiled without the group's own transforms. Those come first.
    pub(crate) fn ordered_sources(&self) -> Vec<(&PathBuf, bool)> {
        let (mut seen, transforms) = (FxHashSet::default(), self.own_transforms());
        let rank = |source: &PathBuf| {
            let listed = self.first.iter().position(|first| first == source);
            let as_transform = CompileOption::ParseTransform(disk::module_of(source));
            listed.or_else(|| transforms.contains(&&as_transform).then_some(self.first.len()))
        };
        let distinct = self.sources.iter().filter(|source| seen.insert(source.as_os_str()));
        let mut ranked: Vec<_> = distinct.map(|source| (source, rank(source))).collect();
        ranked.sort_by_key(|(_, rank)| rank.unwrap_or(usize::MAX));
        ranked.into_iter().map(|(source, rank)| (source, rank.is_some())).collect()
    }

    pub(crate) fn options_for(&self, is_first: bool) -> Vec<CompileOption> {
        let transforms = if is_first { self.own_transforms() } else { Vec::new() };
        self.options.iter().filter(|option| !transforms.contains(option)).cloned().collect()
    }

    fn own_transforms(&self) -> Vec<&CompileOption> {
        let is_own = |option: &&CompileOption| match option {
            CompileOption::ParseTransform(name) => self.sources.iter().any(|source| disk::module_of(source) == *name),
            _ => false,
        };
        self.options.iter().filter(is_own).collect()
    }
}
