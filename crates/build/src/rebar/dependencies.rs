//! Finds the dependencies that have been fetched, and theirs. Of two with one name, the nearer to the project counts.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use term::Term;

use super::config::{Config, DEFAULT};
use super::options;
use super::project::{Application, Project};
use super::reader::Found;
use crate::error::Error;
use crate::plan::Plan;
use crate::terms::{key_of, word};
use crate::{disk, version};

/// A dependency that has been named, but not yet looked at.
struct Wanted {
    name: String,
    /// Such as `{git, Url, Revision}` or `{pkg, Name, Version}`. `None` for a package that is not locked.
    source: Option<Vec<Term>>,
    is_locked: bool,
    /// The config file that names it.
    by: PathBuf,
    overrides: Rc<[Term]>,
}

impl Wanted {
    fn kind(&self) -> &str {
        self.source.iter().flatten().next().and_then(Term::as_atom).map_or("pkg", |kind| kind.as_str())
    }
}

pub(super) fn resolve(project: &Project, own: &[Application], plan: &mut Plan) -> Result<Vec<Application>, Error> {
    let mut queue = VecDeque::new();
    for profile in project.profiles().into_iter().rev().chain([DEFAULT]) {
        queue.push_back((profile, 0, direct(project, own, profile)?));
    }
    let (mut seen, mut found) = (FxHashMap::<String, Option<Vec<Term>>>::default(), Vec::new());
    while let Some((profile, level, mut wanted)) = queue.pop_front() {
        // Within a level, the one that was named last counts.
        wanted.reverse();
        wanted.sort_by(|a, b| a.name.cmp(&b.name));
        let mut next = Vec::new();
        for dependency in wanted.iter().filter(|wanted| own.iter().all(|application| application.name != wanted.name)) {
            if let Some(chosen) = seen.get(&dependency.name) {
                refuse_conflict(project, dependency, chosen.as_deref())?;
                continue;
            }
            seen.insert(dependency.name.clone(), dependency.source.clone());
            let Some(mut application) = locate(project, dependency, profile, plan)? else { continue };
            let overrides: Rc<[Term]> =
                application.config.list("overrides").chain(&*dependency.overrides).cloned().collect();
            let config = application.config.with_overrides(&application.name, &overrides)?.with_profiles(&["prod"])?;
            let entries = [config.dependencies(DEFAULT), config.dependencies("prod")].concat();
            let theirs = named(project, &entries, level + 1, &config, &overrides)?;
            (application.config, application.needs) =
                (config, theirs.iter().map(|wanted| wanted.name.clone()).collect());
            next.splice(..0, theirs);
            found.push(application);
        }
        if !next.is_empty() {
            queue.push_back((profile, level + 1, next));
        }
    }
    Ok(found)
}

/// The dependencies that the project and its applications name in one profile.
fn direct(project: &Project, own: &[Application], profile: &str) -> Result<Vec<Wanted>, Error> {
    let (mut keys, mut wanted) = (FxHashSet::default(), Vec::new());
    for config in [&project.top].into_iter().chain(own.iter().map(|application| &application.config)) {
        let new: Vec<_> =
            config.dependencies(profile).iter().filter(|entry| keys.insert(key_of(entry))).cloned().collect();
        let level = if profile == DEFAULT { 1 } else { -1 };
        wanted.extend(named(project, &new, level, config, &config.list("overrides").cloned().collect())?);
    }
    Ok(wanted)
}

/// The project's locks down to `level` take the place of the entries.
fn named(
    project: &Project,
    entries: &[Term],
    level: i64,
    config: &Config,
    overrides: &Rc<[Term]>,
) -> Result<Vec<Wanted>, Error> {
    let wanted = |entry: &Term| {
        let name = word(key_of(entry)).filter(|name| Path::new(name).file_name() == Some(name.as_ref()));
        let name = name.ok_or_else(|| config.invalid(format!("expected a dependency, not {entry}")))?;
        let lock = project.locks.iter().find(|lock| lock.name == name && lock.level <= level);
        let parts = lock.map_or(entry, |lock| &lock.entry).as_tuple().unwrap_or_default();
        let source = parts.iter().find_map(Term::as_tuple).map(<[Term]>::to_vec);
        Ok(Wanted { name, source, is_locked: lock.is_some(), by: config.path.clone(), overrides: overrides.clone() })
    };
    entries.iter().map(wanted).collect()
}

fn refuse_conflict(project: &Project, loser: &Wanted, chosen: Option<&[Term]>) -> Result<(), Error> {
    let is_settled = project.locks.iter().any(|lock| lock.name == loser.name) || checkout(project, loser)?.is_dir();
    if project.top.get("deps_error_on_conflict") != Some(&true.into())
        || is_settled
        || loser.source.as_deref() == chosen
    {
        return Ok(());
    }
    let message =
        format!("the dependency {} comes from another source elsewhere, and deps_error_on_conflict is set", loser.name);
    Err(Error::invalid(&loser.by, message))
}

fn checkout(project: &Project, wanted: &Wanted) -> Result<PathBuf, Error> {
    let root = project.reader.root.join(project.top.text("root_dir", ".")?);
    Ok(disk::normalized(&root.join(project.top.text("checkouts_dir", "_checkouts")?).join(&wanted.name)))
}

/// The dependency with its own config, unless it is one that rebar3 would need a plugin for.
fn locate(project: &Project, wanted: &Wanted, profile: &str, plan: &mut Plan) -> Result<Option<Application>, Error> {
    let name = &wanted.name;
    let application = |folder: PathBuf, output, (config, found)| {
        Some(Application { name: name.clone(), folder, output, config, found, needs: Vec::new(), is_dependency: true })
    };
    let checkout = checkout(project, wanted)?;
    plan.folders.push(checkout.clone());
    if let Some(description) = describe(project, &checkout)? {
        let output = project.profile_folder().join(project.top.text("checkouts_out_dir", "checkouts")?).join(name);
        return Ok(application(checkout, output, description));
    }

    let in_profile = project.library(&project.profile_name())?.join(name);
    let mut folder = if profile == DEFAULT { project.library(DEFAULT)?.join(name) } else { in_profile.clone() };
    if let (Some([_, _, _, inner]), "git_subdir") = (wanted.source.as_deref(), wanted.kind()) {
        folder.push(word(inner).unwrap_or_default());
        folder.extend((!folder.ends_with(name)).then_some(name));
    }
    plan.folders.push(folder.clone());
    if !folder.is_dir() && !checkout.is_dir() {
        let command = if profile == DEFAULT {
            "get-deps".into()
        } else {
            format!("as {} get-deps", project.profiles().join(","))
        };
        let advice = format!("ecc fetches nothing, so run `rebar3 {command}` or put it in _checkouts");
        let message = format!("the dependency {name} is not in _build; {advice}");
        if project.reader.runs_code {
            return Err(Error::invalid(&wanted.by, message));
        }
        plan.note(&wanted.by, &message);
        return Ok(None);
    }
    if profile == DEFAULT && !project.profiles().is_empty() && folder.is_dir() {
        plan.links.push((folder.clone(), in_profile));
    }
    let Some((mut config, found)) = describe(project, &folder)? else {
        plan.note(if folder.is_dir() { &folder } else { &checkout }, "not built, as it has no .app.src file");
        return Ok(None);
    };
    if let Some(names) = requirements(&folder).filter(|_| wanted.kind() == "pkg") {
        config.set_dependencies(DEFAULT, names);
    }
    if project.reader.runs_code && is_outdated(wanted, &folder) {
        plan.note(&folder, "not the version that rebar.lock names; ecc fetches nothing, so run `rebar3 get-deps`");
    }
    Ok(application(folder.clone(), folder, (config, found)))
}

fn describe(project: &Project, folder: &Path) -> Result<Option<(Config, Found)>, Error> {
    if !folder.is_dir() {
        return Ok(None);
    }
    let config = project.reader.dependency_config(folder)?;
    Ok(project.reader.application(folder, &options::source_folders(&config)?)?.map(|found| (config, found)))
}

/// What a package needs. rebar3 takes that from Hex's index and not from the package's config, and the package has a copy.
fn requirements(folder: &Path) -> Option<Vec<Term>> {
    let name = |requirement: &Term| {
        let fields = requirement.as_tuple().and_then(<[Term]>::last).unwrap_or(requirement);
        let field = |key: &str| {
            fields.elements().find(|field| key_of(field).as_binary() == Some(key.as_bytes()))?.as_tuple()?.last()
        };
        field("app").filter(|_| field("optional") != Some(&true.into())).cloned()
    };
    Some(version::hex_metadata(folder, "requirements")?.elements().filter_map(name).collect())
}

fn is_outdated(wanted: &Wanted, folder: &Path) -> bool {
    let Some([_, _, locked]) = wanted.source.as_deref().filter(|_| wanted.is_locked) else { return false };
    let locked = word(locked.as_tuple().and_then(<[Term]>::last).unwrap_or(locked)).unwrap_or_default();
    match wanted.kind() {
        "pkg" => version::published(folder).is_some_and(|fetched| fetched != locked),
        // rebar3 checks a locked commit out by its name, which spares starting git.
        "git" => fs::read_to_string(folder.join(".git/HEAD")).is_ok_and(|head| {
            !head.starts_with(&locked)
                && version::git(folder, &["rev-parse", "HEAD"]).is_some_and(|head| !head.starts_with(&locked))
        }),
        _ => false,
    }
}

/// Refuses applications that need each other, as rebar3 does.
pub(super) fn refuse_cycles(applications: &[Application]) -> Result<(), Error> {
    let mut pending: FxHashMap<&str, &Application> = applications.iter().map(|app| (app.name.as_str(), app)).collect();
    let blocker = |application: &Application, pending: &FxHashMap<&str, &Application>| {
        application
            .prerequisites()
            .find(|name| *name != application.name && pending.contains_key(name))
            .map(String::from)
    };
    for first in applications {
        let mut way: Vec<&Application> = pending.get(first.name.as_str()).copied().into_iter().collect();
        while let Some(last) = way.last().copied() {
            let Some(next) = blocker(last, &pending) else {
                pending.remove(last.name.as_str());
                way.pop();
                continue;
            };
            if let Some(start) = way.iter().position(|application| application.name == next) {
                let names: Vec<_> = way[start..].iter().map(|application| application.name.as_str()).collect();
                let message = format!("these applications depend on each other: {}", names.join(", "));
                return Err(Error::invalid(&last.found.resource.path, message));
            }
            way.push(pending[next.as_str()]);
        }
    }
    Ok(())
}
