//! Reads a project's files as rebar3 does: configs, lock files and `.app.src` files, each through its script.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use erl_scan::Source;
use otp::Scripts;
use term::{Term, atom};

use super::config::{Config, DEFAULT};
use super::script;
use crate::app_file::Resource;
use crate::error::Error;
use crate::settings::Settings;
use crate::terms::{key_of, value, word};
use crate::{disk, wildcard};

pub(super) struct Reader {
    pub root: PathBuf,
    scripts: Scripts,
    /// See [`Settings::runs_code`].
    pub runs_code: bool,
    /// The scripts that were not run.
    pub skipped: RefCell<Vec<PathBuf>>,
    /// The endings of the files that describe an application, best first.
    pub extensions: Vec<String>,
}

/// A dependency as a lock file has it.
pub(super) struct Lock {
    pub name: String,
    /// 0 for the project's own dependencies, 1 for theirs, and so on.
    pub level: i64,
    /// `{Name, Source, Level}`.
    pub entry: Term,
}

/// An application's description.
pub(super) struct Found {
    pub resource: Resource,
    /// Whether it is a finished `.app` file in `ebin`.
    pub is_finished: bool,
}

impl Reader {
    pub(super) fn new(root: &Path, settings: &Settings) -> Self {
        let (scripts, runs_code) = (Scripts::new(settings.installation.clone(), root), settings.runs_code);
        Reader { root: root.into(), scripts, runs_code, skipped: RefCell::default(), extensions: Vec::new() }
    }

    /// The terms of a file, if it exists, as its script leaves them, if that exists. The path may be from the root.
    fn terms(&self, file: &Path) -> Result<Vec<Term>, Error> {
        let (path, name) = (self.root.join(file), file.with_added_extension("script"));
        let terms = if path.exists() { consult::file(&path)? } else { Vec::new() };
        let script = self.root.join(&name);
        match disk::read_if_present(&script)? {
            Some(text) if text.starts_with("\u{feff}".as_bytes()) => {
                Err(Error::invalid(&script, "it starts with a byte order mark, which a script cannot have"))
            }
            Some(text) if let Some(defect) = Source::decode(&text).defect => {
                Err(Error::invalid(&script, defect.message))
            }
            Some(text) if !self.runs_code && !script::is_only_ours(&text) => {
                self.skipped.borrow_mut().push(script);
                Ok(terms)
            }
            Some(text) if !script::is_only_ours(&text) => {
                let result = self.scripts.run(&name, Term::list(terms));
                let value = result.map_err(|error| Error::invalid(&script, error.to_string()))?;
                Ok(value.to_vec().map_or_else(|| vec![value.clone()], |terms| terms.into_iter().cloned().collect()))
            }
            _ => Ok(terms),
        }
    }

    pub(super) fn config(&self, file: &Path) -> Result<Config, Error> {
        let (path, script) = (self.root.join(file), self.root.join(file).with_added_extension("script"));
        Config::new(if script.exists() && !path.exists() { &script } else { &path }, &self.terms(file)?)
    }

    /// The config of a dependency, whose lock file takes the place of its `deps`.
    pub(super) fn dependency_config(&self, folder: &Path) -> Result<Config, Error> {
        let (mut config, locks) = (self.config(&folder.join("rebar.config"))?, self.locks(folder)?);
        if !locks.is_empty() {
            config.set_dependencies(DEFAULT, locks.into_iter().filter(|lock| lock.level == 0).map(|lock| lock.entry));
        }
        Ok(config)
    }

    pub(super) fn locks(&self, folder: &Path) -> Result<Vec<Lock>, Error> {
        let path = folder.join("rebar.lock");
        let terms = self.terms(&path)?;
        let Some(first) = terms.first() else { return Ok(Vec::new()) };
        // Newer files have {Version, Locks}, and then the checksums.
        let entries = first.as_tuple().and_then(<[Term]>::last).unwrap_or(first);
        let lock = |entry: &Term| match entry.as_tuple()? {
            [name, _, Term::Integer(level)] => Some(Lock { name: word(name)?, level: *level, entry: entry.clone() }),
            _ => None,
        };
        let locks = entries.to_vec().and_then(|entries| entries.into_iter().map(lock).collect());
        locks.ok_or_else(|| Error::invalid(&path, "expected a list of {Name, Source, Level}"))
    }

    /// The application in `folder`, whose description is in one of the source folders or else in `ebin`.
    pub(super) fn application(&self, folder: &Path, sources: &[PathBuf]) -> Result<Option<Found>, Error> {
        for extension in &self.extensions {
            if let Some(path) = the_only(sources.iter().map(|source| folder.join(source)), extension)? {
                let file = if disk::has_extension(&path, "script") { path.with_extension("") } else { path.clone() };
                let resource = Resource::new(&path, extension, &self.terms(&file)?)?;
                return Ok(Some(Found { resource, is_finished: false }));
            }
        }
        let Some(path) = the_only([folder.join("ebin")], ".app")? else { return Ok(None) };
        Ok(Some(Found { resource: Resource::new(&path, ".app", &consult::file(&path)?)?, is_finished: true }))
    }

    /// The entries of `app_vars_file`.
    pub(super) fn variables(&self, top: &Config) -> Result<Option<(PathBuf, Vec<Term>)>, Error> {
        if top.get("app_vars_file").is_none_or(|name| *name == atom!("undefined").into()) {
            return Ok(None);
        }
        let path = self.root.join(top.text("app_vars_file", "")?);
        let entries = consult::file(&path)?;
        let is_pair = |entry: &Term| key_of(entry).as_atom().and_then(|key| value([entry], key)).is_some();
        match entries.iter().find(|entry| !is_pair(entry)) {
            Some(other) => Err(Error::invalid(&path, format!("expected {{Key, Value}}, not {other}"))),
            None => Ok(Some((path, entries))),
        }
    }
}

fn the_only(folders: impl IntoIterator<Item = PathBuf>, ending: &str) -> Result<Option<PathBuf>, Error> {
    let matches = |folder: PathBuf| wildcard::expand(&folder, &format!("*{ending}")).unwrap_or_default();
    match &folders.into_iter().flat_map(matches).collect::<Vec<_>>()[..] {
        [first, second, ..] => {
            Err(Error::invalid(second, format!("{} describes an application in the same folder", first.display())))
        }
        found => Ok(found.first().cloned()),
    }
}
