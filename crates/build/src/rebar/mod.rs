//! A rebar3 application or umbrella, with the dependencies that have been fetched, built into `_build` as rebar3 does.

mod config;
mod options;

use std::collections::VecDeque;
use std::env;
use std::path::{Path, PathBuf};

use compile::CompileOption::Include;
use config::{Config, SourceFolder};
use rustc_hash::FxHashSet;
use term::{Atom, Term};

use crate::app_file::{self, AppFile};
use crate::grammar::Generators;
use crate::{Error, Group, Plan, Settings, disk};

const APPLICATION_FOLDERS: [&str; 3] = ["apps/*", "lib/*", "."];

pub(crate) fn is_project(folder: &Path) -> bool {
    ["rebar.config", "rebar.config.script", "rebar.lock"].iter().any(|file| folder.join(file).exists())
        || !folder.join("Emakefile").exists()
            && disk::wildcard(folder, "apps/*/src/*.app.src").is_ok_and(|found| !found.is_empty())
}

struct Project<'a> {
    plan: Plan,
    /// The folder as the caller named it.
    folder: &'a Path,
    root: PathBuf,
    /// `_build/default`, where the dependencies of the default profile are.
    default_home: PathBuf,
    /// `_build/PROFILE`.
    home: PathBuf,
    platform: String,
}

struct Application {
    name: String,
    folder: PathBuf,
    /// Its folder in `_build`.
    output: PathBuf,
    config: Config,
    is_dependency: bool,
}

/// A dependency that has been named, but not yet looked at.
struct Wanted {
    name: Atom,
    /// The config file that names it.
    by: PathBuf,
    overrides: Vec<Term>,
}

pub(crate) fn plan(folder: &Path, settings: &Settings) -> Result<Plan, Error> {
    let root = disk::absolute(folder)?;
    let mut profiles: Vec<&str> = Vec::new();
    for profile in settings.profiles.iter().filter(|profile| *profile != "default") {
        profiles.retain(|earlier| earlier != profile);
        profiles.push(profile);
    }
    let shared = Config::read(&root)?.with_test_defaults()?;
    let top = shared.with_profiles(&profiles)?;

    let base = env::var("REBAR_BASE_DIR").ok().filter(|base| !base.is_empty());
    let base = root.join(base.or_else(|| top.get("base_dir")?.to_text()).unwrap_or("_build".into()));
    let profile = if profiles.is_empty() { "default".into() } else { profiles.join("+") };
    let mut project = Project {
        plan: Plan::new(&root, base.join(format!(".ecc/{profile}.cache"))),
        folder,
        default_home: base.join("default"),
        home: base.join(profile),
        platform: options::platform(settings),
        root,
    };
    project.note_omissions(&top);

    let applications = project.applications(&shared, &top, &profiles)?;
    project.add_dependencies(&top, &applications)?;
    applications.iter().try_for_each(|application| project.add(application))?;
    if applications.iter().all(|application| application.folder != project.root) {
        let (folder, output) = (project.root.clone(), project.home.join("extras"));
        project.add_extras(&Application { name: String::new(), folder, output, config: top, is_dependency: false })?;
    }
    Ok(project.plan)
}

impl Project<'_> {
    fn applications(&mut self, shared: &Config, top: &Config, profiles: &[&str]) -> Result<Vec<Application>, Error> {
        let mut patterns = top.names("project_app_dirs")?;
        if patterns.is_empty() {
            patterns = APPLICATION_FOLDERS.map(String::from).into();
        }
        let (overrides, excluded): (Vec<_>, _) = (top.list("overrides").cloned().collect(), top.get("excluded_apps"));
        let (mut applications, mut seen) = (Vec::<Application>::new(), FxHashSet::default());
        for pattern in patterns {
            let invalid =
                |why| Error::invalid(&top.path, format!("bad pattern \"{pattern}\" in project_app_dirs: {why}"));
            self.plan.folders.extend(pattern.strip_suffix("/*").map(|parent| self.root.join(parent)));
            for folder in disk::wildcard(&self.root, &pattern).map_err(invalid)? {
                if !folder.is_dir() || !seen.insert(folder.clone()) {
                    continue;
                }
                let own = if folder == self.root { None } else { Some(Config::read(&folder)?) };
                let config = own.as_ref().map_or_else(|| shared.clone(), |own| shared.merged(own));
                self.plan.folders.extend([folder.clone(), folder.join("src")]);
                let Some(name) = application_name(&folder, &config)? else { continue };
                if excluded.is_some_and(|names| names.elements().any(|excluded| *excluded == Atom::new(&name).into())) {
                    continue;
                }
                if let Some(other) = applications.iter().find(|other| other.name == name) {
                    return Err(Error::invalid(
                        &folder,
                        format!("the application {name} is also in {}", other.folder.display()),
                    ));
                }
                let config = match own {
                    None => top.clone(),
                    Some(own) => {
                        self.note_omissions(&own.with_profiles(profiles)?);
                        config.with_overrides(&name, &overrides)?.with_profiles(profiles)?
                    }
                };
                let output = self.home.join("lib").join(&name);
                applications.push(Application { name, folder, output, config, is_dependency: false });
            }
        }
        if applications.is_empty() {
            return Err(Error::invalid(
                &self.root,
                "no application here: there is no src/NAME.app.src, in this folder or in apps/*",
            ));
        }
        Ok(applications)
    }

    /// Adds the dependencies and theirs, nearest first.
    fn add_dependencies(&mut self, top: &Config, applications: &[Application]) -> Result<(), Error> {
        let wanted_by = |config: &Config, inherited: &[Term]| -> Vec<Wanted> {
            let overrides: Vec<_> = config.list("overrides").chain(inherited).cloned().collect();
            config
                .dependencies()
                .map(|name| Wanted { name, by: config.path.clone(), overrides: overrides.clone() })
                .collect()
        };
        let configs = [top].into_iter().chain(applications.iter().map(|application| &application.config));
        let mut queue: VecDeque<_> = configs.flat_map(|config| wanted_by(config, &[])).collect();
        let mut seen: FxHashSet<_> = applications.iter().map(|application| Atom::new(&application.name)).collect();
        while let Some(Wanted { name, by, overrides }) = queue.pop_front() {
            if !seen.insert(name) {
                continue;
            }
            let name = name.as_str();
            let (folder, output) = self.locate(name, top).ok_or_else(|| {
                let advice = "ecc fetches nothing, so run `rebar3 get-deps` or put it in _checkouts";
                Error::invalid(&by, format!("the dependency {name} is not in _build; {advice}"))
            })?;
            let config =
                Config::read(&folder)?.with_overrides(name, &overrides)?.with_profiles(&["default", "prod"])?;
            queue.extend(wanted_by(&config, &overrides));
            self.note_omissions(&config);
            self.plan.folders.push(folder.clone());
            if application_name(&folder, &config)?.is_none() {
                self.plan
                    .notes
                    .push(format!("{}: not built, as it has no .app.src file", self.shown(&folder).display()));
                continue;
            }
            self.add(&Application { name: name.into(), folder, output, config, is_dependency: true })?;
        }
        Ok(())
    }

    /// Where a dependency's sources are, and its folder in `_build`.
    fn locate(&mut self, name: &str, top: &Config) -> Option<(PathBuf, PathBuf)> {
        let checkouts = top.get("checkouts_dir").and_then(Term::to_text).unwrap_or("_checkouts".into());
        let checkout = self.root.join(checkouts).join(name);
        if checkout.is_dir() {
            return Some((checkout, self.home.join("checkouts").join(name)));
        }
        let [own, default] = [&self.home, &self.default_home].map(|home| home.join("lib").join(name));
        if own.is_dir() && !own.is_symlink() || own == default {
            return own.is_dir().then(|| (own.clone(), own));
        }
        default.is_dir().then(|| {
            self.plan.links.push((default.clone(), own));
            (default.clone(), default)
        })
    }

    fn add(&mut self, application: &Application) -> Result<(), Error> {
        let Application { name, folder, output, config, .. } = application;
        let (sources, ebin) = (config.source_folders("src_dirs")?, output.join("ebin"));
        let group = self.group(application, &sources, &ebin, Vec::new())?;
        self.plan.groups.push(group);
        let find = |suffix: &str| {
            sources
                .iter()
                .map(|source| folder.join(&source.name).join(format!("{name}{suffix}")))
                .find(|path| path.exists())
        };
        let resource = find(".app.src");
        if let Some(script) = find(".app.src.script") {
            let instead = if resource.is_some() { "reads only the .app.src file" } else { "makes no .app file" };
            self.plan.notes.push(format!("{}: ecc runs no scripts, and {instead}", self.shown(&script).display()));
        }
        self.plan.app_files.extend(resource.map(|source| AppFile::new(name, source, folder, &ebin)));
        if folder != output {
            let linked = ["priv", "include"].into_iter().chain(sources.iter().map(|source| source.name.as_str()));
            let linked = linked.filter(|part| {
                Path::new(part).components().all(|step| matches!(step, std::path::Component::Normal(_)))
            });
            let links = linked.map(|part| (folder.join(part), output.join(part)));
            self.plan.links.extend(
                links.filter(|(target, link)| target != folder && (cfg!(unix) || target.is_dir()) && link != output),
            );
            let ready_made = disk::entries(&folder.join("ebin"))?.into_iter().filter(|(_, is_folder)| !is_folder);
            self.plan
                .copies
                .extend(ready_made.map(|(path, _)| (path.clone(), ebin.join(path.file_name().unwrap_or_default()))));
        }
        self.add_extras(application)
    }

    /// Adds the `extra_src_dirs`, such as `test`, whose modules are not part of the application.
    fn add_extras(&mut self, application: &Application) -> Result<(), Error> {
        let Application { folder, output, config, .. } = application;
        let sources = config.source_folders("src_dirs")?;
        for extra in config.source_folders("extra_src_dirs")? {
            if folder.join(&extra.name).is_dir() && sources.iter().all(|source| source.name != extra.name) {
                let includes = sources.iter().map(|source| folder.join(&source.name)).collect();
                let output = output.join(&extra.name);
                let group = self.group(application, &[extra], &output, includes)?;
                self.plan.groups.push(group);
            }
        }
        Ok(())
    }

    fn group(
        &self,
        application: &Application,
        sources: &[SourceFolder],
        output: &Path,
        includes: Vec<PathBuf>,
    ) -> Result<Group, Error> {
        let Application { folder, config, .. } = application;
        let mut options: Vec<_> = includes.into_iter().map(Include).collect();
        options.extend(options::compile_options(config, &self.platform, self.folder)?);
        let own = config.source_folders("src_dirs")?.into_iter().map(|source| application.output.join(source.name));
        let extra = config.source_folders("extra_src_dirs")?.into_iter().map(|source| folder.join(source.name));
        options.extend(
            own.chain(extra).chain([application.output.join("include"), application.output.clone()]).map(Include),
        );

        let mut group = Group::new(output, options);
        group.is_dependency = application.is_dependency;
        let (yecc, leex) =
            (options::for_generator(config, "yrl_opts", folder), options::for_generator(config, "xrl_opts", folder));
        group.generators = Some(Generators { yecc, leex });
        let first = config.list("erl_first_files").filter_map(Term::to_text);
        group.first = first.map(|file| folder.join(file)).collect();
        sources.iter().try_for_each(|source| group.add_folder(&folder.join(&source.name), source.recursive))?;
        Ok(group)
    }

    /// Says what rebar3 would do for this config and ecc does not.
    fn note_omissions(&mut self, config: &Config) {
        let is_about_compiling = |hook: &Term| {
            let fields = hook.as_tuple().unwrap_or_default();
            fields
                .iter()
                .filter_map(Term::as_atom)
                .any(|step| matches!(step.as_str(), "compile" | "erlc_compile" | "app_compile"))
        };
        let provider_hooks =
            config.list("provider_hooks").filter_map(|stage| stage.as_tuple()?.get(1)).flat_map(Term::elements);
        let path = self.shown(&config.path).display();
        if config.list("pre_hooks").chain(config.list("post_hooks")).chain(provider_hooks).any(is_about_compiling) {
            self.plan
                .notes
                .push(format!("{path}: ecc runs no hooks; `rebar3 compile` does, and can use ecc as a plugin"));
        }
        if config.path.with_added_extension("script").exists() {
            self.plan.notes.push(format!("{path}.script: ecc runs no scripts, and reads only rebar.config"));
        }
    }

    fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// The name of the application in `folder`, if there is one.
fn application_name(folder: &Path, config: &Config) -> Result<Option<String>, Error> {
    for source in config.source_folders("src_dirs")? {
        for suffix in [".app.src", ".app.src.script"] {
            if let Some((name, _)) = app_file::find(&folder.join(&source.name), suffix)? {
                return Ok(Some(name));
            }
        }
    }
    Ok(app_file::find(&folder.join("ebin"), ".app")?.map(|(name, _)| name))
}
