//! A project's files with their options and headers, for those who compile them without building the project.
//!
//! Nothing is written into the project. What a file needs first, such as a behaviour, a parse transform or the module of a
//! grammar, is built into a temporary folder.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use compile::CompileOption::{self, Include};
use compile::{Compiler, Options};
use otp::Otp;
use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;
use term::{Atom, Term, recurse};

use crate::error::Error;
use crate::plan::{Group, Home, Plan};
use crate::project::{describe, tool_of};
use crate::report::Module;
use crate::settings::{Settings, Tool};
use crate::{disk, rebar, wildcard};

/// Some files of one project, ready to be compiled.
#[non_exhaustive]
pub struct Workspace {
    /// The files.
    pub batches: Vec<Batch>,
    /// Modules and grammars that they need, and that have errors. These are not among the batches.
    pub failures: Vec<Module>,
    /// The sources of a whole project that are not among the batches, because only its own tool can make or compile them.
    pub left_out: Vec<PathBuf>,
    /// What the project asks for and ecc does not do.
    pub notes: Vec<String>,
    /// With its outputs in `scratch`, and its own on the code path after those.
    plan: Plan,
    settings: Settings,
    scratch: TempDir,
}

/// Files that have the same options.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The `.erl` files, by their paths from the root.
    pub files: Vec<PathBuf>,
    /// The project's options for them, without [`Settings::options`].
    pub options: Vec<CompileOption>,
}

impl Workspace {
    /// The modules of the project in `folder`, without those of its dependencies.
    pub fn of_project(folder: &Path, settings: &Settings) -> Result<Workspace, Error> {
        let plan = in_place(describe(&real(folder)?, settings)?);
        let own = plan.groups.iter().filter(|group| !group.is_dependency).flat_map(|group| &group.sources);
        let (targets, left_out) = (own.cloned().collect(), plan.left_out.clone());
        Ok(Workspace { left_out, ..Workspace::new(plan, targets, settings)? })
    }

    /// Takes those of the files that belong to a project, even if they have not been saved yet. One that only the `test`
    /// profile builds gets that profile.
    pub fn of_files(files: &mut Vec<PathBuf>, settings: &Settings) -> Result<Vec<Workspace>, Error> {
        let for_tests = Settings { profiles: [&settings.profiles[..], &["test".into()]].concat(), ..settings.clone() };
        let mut pending: Vec<_> =
            files.iter().map(|file| Ok((file.clone(), real(file)?))).collect::<Result<_, Error>>()?;
        let (mut workspaces, mut tried) = (Vec::new(), FxHashSet::default());
        for (root, tool) in pending.iter().flat_map(|(_, file)| projects_around(file, settings)).collect::<Vec<_>>() {
            let has_tests = matches!(tool, Tool::Rebar3 | Tool::ErlangMk);
            for (round, settings) in [settings, &for_tests].into_iter().enumerate().take(1 + usize::from(has_tests)) {
                if pending.iter().any(|(_, file)| file.starts_with(&root)) && tried.insert((root.clone(), round)) {
                    let mut plan = in_place(describe(&root, settings)?);
                    let mut targets = FxHashSet::default();
                    pending.retain(|(_, file)| adopt(&mut plan, file).map(|source| targets.insert(source)).is_none());
                    if !targets.is_empty() {
                        workspaces.push(Workspace::new(plan, targets, settings)?);
                    }
                }
            }
        }
        *files = pending.into_iter().map(|(given, _)| given).collect();
        Ok(workspaces)
    }

    /// The headers, behaviours and transforms of the project.
    pub fn environment(&self) -> Otp {
        self.plan.environment(&self.settings).in_folder(&self.plan.root)
    }

    /// The same and a batch's options, as flags for erlc.
    pub fn flags(&self, batch: &Batch) -> Result<Vec<OsString>, Error> {
        let mut folders = Vec::new();
        // A compiler in another process knows an application only by the name of a folder on its code path.
        for home in &self.plan.homes {
            let stand_in = self.scratch.path().join("lib").join(&home.name);
            disk::create_folder(folders.push_mut(stand_in.join("ebin")))?;
            for (entry, _) in disk::entries(&home.sources)?.into_iter().filter(|(_, is_folder)| *is_folder) {
                disk::link_folder(&entry, &stand_in.join(entry.file_name().unwrap_or_default()))?;
            }
        }
        folders.extend(self.plan.whole_code_path().front);
        folders.extend(self.plan.libraries.iter().flat_map(|library| wildcard::expand(library, "*/ebin")).flatten());
        let path =
            folders.into_iter().filter(|folder| folder.is_dir()).flat_map(|folder| ["-pa".into(), folder.into()]);
        // erlc does not expect the result that this option asks for.
        let options = batch.options.iter().filter(|option| option.to_term() != term::atom!("return").into());
        Ok(path.chain(options.map(|option| format!("+{}", option.to_term()).into())).collect())
    }

    fn new(mut plan: Plan, mut targets: FxHashSet<PathBuf>, settings: &Settings) -> Result<Workspace, Error> {
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let settings = Settings { progress: None, ..settings.clone() };
        let mut built = FxHashSet::default();
        plan.code_path.splice(..0, plan.groups.iter().map(|group| group.output.clone()));
        for (index, group) in plan.groups.iter_mut().enumerate() {
            let is_built = |source: &&PathBuf| group.is_dependency && disk::beam_of(source, &group.output).exists();
            built.extend(group.sources.iter().filter(is_built).cloned());
            let output = output_in(&scratch.path().join(index.to_string()), group, &plan.homes)?;
            for file in plan.app_files.iter_mut().filter(|file| file.output.parent() == Some(&group.output)) {
                file.output = output.join(file.output.file_name().unwrap_or_default());
            }
            group.output = output;
            group.grammars.retain(|grammar| targets.contains(&grammar.module) || !grammar.module.exists());
            for grammar in &mut group.grammars {
                let module = group.output.join(grammar.module.file_name().unwrap_or_default());
                group
                    .sources
                    .iter_mut()
                    .filter(|source| **source == grammar.module)
                    .for_each(|source| source.clone_from(&module));
                group.options.extend(grammar.module.parent().map(|folder| Include(folder.into())));
                if targets.remove(&grammar.module) {
                    targets.insert(module.clone());
                }
                grammar.module = module;
            }
        }
        plan.cache = scratch.path().join("cache");
        let notes = std::mem::take(&mut plan.notes);
        let mut workspace = Workspace {
            batches: Vec::new(),
            failures: Vec::new(),
            left_out: Vec::new(),
            notes,
            plan,
            settings,
            scratch,
        };
        let unmade: FxHashSet<_> =
            workspace.build(&FxHashSet::default())?.into_iter().map(|module| module.output).collect();
        targets.retain(|target| !unmade.contains(target));
        let failures = workspace.build(&workspace.needs_of(&targets, &built))?;
        workspace.failures = failures.into_iter().filter(|module| !targets.contains(&module.source)).collect();
        workspace.batches = workspace.plan.groups.iter().flat_map(|group| batches(group, &targets)).collect();
        Ok(workspace)
    }

    /// Builds the grammars and these sources, and returns those that fail.
    fn build(&self, sources: &FxHashSet<PathBuf>) -> Result<Vec<Module>, Error> {
        let mut plan = self.plan.clone();
        plan.groups.iter_mut().for_each(|group| group.sources.retain(|source| sources.contains(source)));
        Ok(plan.build(&self.settings)?.modules.into_iter().filter(|module| module.failed).collect())
    }

    /// The behaviours and transforms of the targets, what those transforms may call, and so on; but not what is `built`.
    fn needs_of(&self, targets: &FxHashSet<PathBuf>, built: &FxHashSet<PathBuf>) -> FxHashSet<PathBuf> {
        let groups = self.plan.groups.iter().rev();
        let sources = groups.flat_map(|group| group.sources.iter().map(move |source| (source, group)));
        let modules: FxHashMap<Atom, _> =
            sources.map(|(source, group)| (disk::module_of(source), (source, group))).collect();
        let (otp, mut needed, mut seen) = (self.environment(), FxHashSet::default(), FxHashSet::default());
        let compiler = Compiler::new(&otp);
        // Each with whether it runs while the targets are compiled.
        let mut pending: Vec<_> = targets.iter().map(|target| (disk::module_of(target), false)).collect();
        while let Some((name, runs)) = pending.pop() {
            let Some((source, group)) = modules.get(&name).filter(|_| seen.insert((name, runs))) else { continue };
            let mut options: Options = self.settings.options.iter().chain(&group.options).cloned().collect();
            options.release = self.settings.release;
            let parsed = compiler.parse(source, &options);
            let mut running = [&parsed.inputs().transforms[..], &parsed.inputs().built_in_transforms].concat();
            parsed.forms().iter().filter(|_| runs).for_each(|form| atoms(&form.to_term(), &mut running));
            let behaviours = parsed.inputs().behaviours.iter().map(|name| (*name, false));
            for (name, runs) in running.into_iter().map(|name| (name, true)).chain(behaviours) {
                if let Some((source, _)) = modules.get(&name).filter(|(source, _)| !built.contains(*source)) {
                    needed.insert((*source).clone());
                    pending.push((name, runs));
                }
            }
        }
        needed
    }
}

fn atoms(term: &Term, found: &mut Vec<Atom>) {
    found.extend(term.as_atom());
    recurse(|| term.as_tuple().into_iter().flatten().chain(term.elements()).for_each(|part| atoms(part, found)));
}

fn batches(group: &Group, targets: &FxHashSet<PathBuf>) -> Vec<Batch> {
    let mut sources = group.ordered_sources();
    sources.retain(|(source, _)| targets.contains(*source));
    let batch = |alike: &[(&PathBuf, bool)]| Batch {
        files: alike.iter().map(|(source, _)| (*source).clone()).collect(),
        options: group.options_for(alike[0].1),
    };
    sources.chunk_by(|a, b| a.1 == b.1).map(batch).collect()
}

/// The path from the root, through no link to a folder. The file need not exist.
fn real(path: &Path) -> Result<PathBuf, Error> {
    let path = disk::absolute(path)?;
    Ok(if path.is_dir() { path.canonicalize().unwrap_or(path) } else { disk::place_of(&path) })
}

/// The projects that a file may belong to, best first: the nearest, after the umbrella that it is part of.
pub(crate) fn projects_around(file: &Path, settings: &Settings) -> Vec<(PathBuf, Tool)> {
    let is_source = ["erl", "yrl", "xrl"].iter().any(|extension| disk::has_extension(file, extension));
    let project = |folder: &Path| {
        let tool = tool_of(folder, settings)?;
        // Many a folder named `src` holds other things than the modules of one application.
        let src = folder.join("src");
        let is_likely = file.parent() == Some(&src)
            || file.starts_with(&src) && wildcard::expand(&src, "*.app.src").is_ok_and(|found| !found.is_empty());
        (tool != Tool::Plain || is_likely).then(|| (folder.to_owned(), tool))
    };
    let Some(nearest) = file.ancestors().skip(1).filter(|_| is_source).find_map(project) else { return Vec::new() };
    let above = nearest.0.ancestors().nth(2).filter(|top| nearest.1 != Tool::ErlangMk && rebar::is_project(top));
    above.map(|top| (top.to_owned(), Tool::Rebar3)).into_iter().chain([nearest]).collect()
}

/// The source that a plan has for a file. A new file joins the group of its folder.
fn adopt(plan: &mut Plan, file: &Path) -> Option<PathBuf> {
    let grammar = plan.groups.iter().flat_map(|group| &group.grammars).find(|grammar| grammar.source == file);
    if let Some(grammar) = grammar {
        return Some(grammar.module.clone());
    }
    if !plan.groups.iter().any(|group| group.sources.iter().any(|source| source == file)) {
        let is_home = |group: &&mut Group| group.folders.iter().any(|folder| file.parent() == Some(folder));
        plan.groups.iter_mut().find(is_home).filter(|_| disk::has_extension(file, "erl"))?.sources.push(file.into());
    }
    Some(file.into())
}

/// The plan with its sources and headers where they really are, and without what it would leave in the project.
pub(crate) fn in_place(mut plan: Plan) -> Plan {
    let mut originals = FxHashMap::default();
    for (from, to) in plan.copies.drain(..) {
        originals.extend(to.parent().map(PathBuf::from).zip(from.parent().map(PathBuf::from)));
        originals.insert(to, from);
    }
    let original = |path: &Path| {
        let linked =
            || plan.homes.iter().find_map(|home| Some(home.sources.join(path.strip_prefix(&home.output).ok()?)));
        originals.get(path).cloned().or_else(linked).unwrap_or(path.into()).components().collect::<PathBuf>()
    };
    for group in &mut plan.groups {
        let start =
            if group.start.as_os_str().is_empty() { plan.root.clone() } else { std::mem::take(&mut group.start) };
        group
            .sources
            .iter_mut()
            .filter(|source| originals.contains_key(*source))
            .for_each(|source| *source = original(source));
        let placed = group.options.drain(..).map(|option| match option {
            Include(folder) => Include(original(&start.join(folder))),
            option => option,
        });
        group.options = [Include(start.clone())].into_iter().chain(placed).collect();
        group.has_short_names = false;
    }
    plan.homes.iter_mut().for_each(|home| home.includes_from_sources = true);
    plan.app_files.retain(|file| file.is_written());
    (plan.links, plan.former_links, plan.artifacts, plan.memos) = Default::default();
    plan
}

/// Where in `folder` a group's modules go. A transform may find its application's files from its own place.
fn output_in(folder: &Path, group: &Group, homes: &[Home]) -> Result<PathBuf, Error> {
    let around = homes.iter().filter(|home| group.sources.first().is_some_and(|it| it.starts_with(&home.sources)));
    let Some(home) = around.max_by_key(|home| home.sources.as_os_str().len()) else { return Ok(folder.into()) };
    let application = folder.join(&home.name);
    disk::create_folder(&application)?;
    for name in ["include", "priv", "src"].into_iter().filter(|name| home.sources.join(name).is_dir()) {
        disk::link_folder(&home.sources.join(name), &application.join(name))?;
    }
    Ok(application.join("ebin"))
}
