//! A project's own config, with its profiles, and its applications.

use std::env;
use std::path::{Path, PathBuf};

use term::{Atom, Term, atom};

use super::config::{Config, DEFAULT};
use super::options;
use super::platform::Platform;
use super::reader::{Found, Lock, Reader};
use super::script;
use crate::error::Error;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::terms::{key_of, word};
use crate::{disk, wildcard};

pub(super) struct Project {
    pub reader: Reader,
    pub platform: Platform,
    /// Those besides the default, in the order in which they apply.
    profiles: Vec<String>,
    /// The user's own config for all projects.
    pub global: Config,
    /// Before the profiles of the command line.
    pub base: Config,
    /// With all profiles.
    pub top: Config,
    pub locks: Vec<Lock>,
    /// `_build`.
    pub build_folder: PathBuf,
}

pub(super) struct Application {
    pub name: String,
    pub folder: PathBuf,
    /// Its folder in `_build`.
    pub output: PathBuf,
    pub config: Config,
    pub found: Found,
    /// The applications that must be built before it.
    pub needs: Vec<String>,
    pub is_dependency: bool,
}

impl Project {
    pub(super) fn read(root: &Path, settings: &Settings) -> Result<Project, Error> {
        let (mut reader, platform) = (Reader::new(root, settings), Platform::new(settings));
        let (mut own, locks) = (reader.config(&script::config_name())?, reader.locks(root)?);
        if !locks.is_empty() {
            own.set_dependencies(DEFAULT, with_locks(own.dependencies(DEFAULT), &locks));
        }
        let global = script::global_folder().map(|folder| folder.join("rebar.config")).filter(|path| path.is_file());
        let global = global.map_or(Ok(Config::default()), |path| reader.config(&path))?;
        let mut base = own.over(&global)?;
        let from_environment = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let build_folder = from_environment("REBAR_BASE_DIR").map_or_else(|| base.text("base_dir", "_build"), Ok)?;

        // This profile is applied before `test` gets its defaults, and again with the others.
        let first = from_environment("REBAR_PROFILE").filter(|profile| profile != DEFAULT);
        match &first {
            Some(profile) => base = base.with_profiles(&[profile])?,
            // rebar3 puts those of its command line here, and it has no flag for them.
            None => base.set("defines", Term::Nil),
        }
        platform.check(&base)?;
        base = base.with_test_defaults()?;
        base.set("base_dir", Term::string(&build_folder));

        let mut profiles = Vec::new();
        for profile in first.iter().chain(&settings.profiles).filter(|profile| *profile != DEFAULT) {
            profiles.retain(|earlier| earlier != profile);
            profiles.push(profile.clone());
        }
        let names: Vec<_> = profiles.iter().map(String::as_str).collect();
        let top = if settings.profiles.is_empty() { base.clone() } else { base.with_profiles(&names)? };
        reader.extensions = top.texts("application_resource_extensions", &[".app.src.script", ".app.src"])?;
        let build_folder = disk::normalized(&root.join(top.text("base_dir", "")?));
        Ok(Project { reader, platform, profiles, global, base, top, locks, build_folder })
    }

    pub(super) fn profiles(&self) -> Vec<&str> {
        self.profiles.iter().map(String::as_str).collect()
    }

    /// Such as `default` or `test+prod`.
    pub(super) fn profile_name(&self) -> String {
        if self.profiles.is_empty() { DEFAULT.into() } else { self.profiles.join("+") }
    }

    /// Such as `_build/test`.
    pub(super) fn profile_folder(&self) -> PathBuf {
        self.build_folder.join(self.profile_name())
    }

    /// The folder of applications in `_build/PROFILE`.
    pub(super) fn library(&self, profile_name: &str) -> Result<PathBuf, Error> {
        Ok(disk::normalized(&self.build_folder.join(profile_name).join(self.top.text("deps_dir", "lib")?)))
    }

    /// The project's own applications, by name. rebar3 finds them by the source folders of the top config.
    pub(super) fn applications(&self, plan: &mut Plan) -> Result<Vec<Application>, Error> {
        let (root, top) = (&self.reader.root, &self.top);
        let mut folders = Vec::new();
        for pattern in top.texts("project_app_dirs", &["apps/*", "lib/*", "."])? {
            let invalid = |why| top.invalid(format!("bad pattern \"{pattern}\" in project_app_dirs: {why}"));
            plan.folders
                .extend(pattern.strip_suffix("/*").into_iter().flat_map(|up| wildcard::expand(root, up)).flatten());
            folders.extend(wildcard::expand(root, &pattern).map_err(invalid)?.into_iter().filter(|path| path.is_dir()));
        }
        let (sources, mut applications) = (options::source_folders(top)?, Vec::<Application>::new());
        for folder in options::in_order(folders) {
            plan.folders.extend(sources.iter().map(|source| folder.join(source)).chain([folder.clone()]));
            let Some(found) = self.reader.application(&folder, &sources)? else {
                if folder != *root && folder.join("mix.exs").exists() {
                    plan.note(&folder, "not built, as it is a mix project");
                }
                continue;
            };
            if let Some(other) = applications.iter().find(|other| other.name == found.resource.name.as_str()) {
                let message = format!("the application {} is also in {}", other.name, other.folder.display());
                return Err(Error::invalid(&folder, message));
            }
            if top.list("excluded_apps").all(|excluded| *excluded != found.resource.name.into()) {
                applications.push(self.application(folder, found)?);
            }
        }
        applications.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(applications)
    }

    fn application(&self, folder: PathBuf, found: Found) -> Result<Application, Error> {
        let name = found.resource.name.as_str();
        let config = if folder == self.reader.root {
            self.top.clone()
        } else {
            let overrides: Vec<_> = self.top.list("overrides").cloned().collect();
            self.reader
                .config(&folder.join("rebar.config"))?
                .over(&self.base.inheritable()?)?
                .with_overrides(name, &overrides)?
        };
        let config = config.with_profiles(&self.profiles())?;
        let needs = self.top.list("deps").filter_map(|entry| word(key_of(entry))).collect();
        let output = self.library(&self.profile_name())?.join(name);
        Ok(Application { name: name.into(), folder, output, config, found, needs, is_dependency: false })
    }
}

impl Application {
    /// Those that it needs, and those that it names in `applications`.
    pub(super) fn prerequisites(&self) -> impl Iterator<Item = &str> {
        let started = self.found.resource.atoms(atom!("applications")).into_iter().flatten();
        started.map(|name| -> &str { Atom::as_str(name) }).chain(self.needs.iter().map(String::as_str))
    }
}

/// The locked dependencies of the project itself, and those in its config that are not locked yet.
fn with_locks(entries: &[Term], locks: &[Lock]) -> Vec<Term> {
    let is_new = |entry: &&Term| locks.iter().all(|lock| word(key_of(entry)).as_ref() != Some(&lock.name));
    let direct = locks.iter().filter(|lock| lock.level == 0).map(|lock| &lock.entry);
    // A name that is a binary differs from an application's atom, whose entry then counts.
    let renamed = |entry: &Term| {
        let name = word(key_of(entry)).map_or(entry.clone(), Term::binary);
        Term::tuple([name].into_iter().chain(entry.as_tuple().into_iter().flatten().skip(1).cloned()))
    };
    entries.iter().filter(is_new).map(renamed).chain(direct.cloned()).collect()
}
