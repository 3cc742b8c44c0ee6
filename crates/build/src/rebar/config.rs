//! `rebar.config`, and how rebar3 combines those of a project, its applications, its profiles and its overrides.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use term::{Atom, Term, atom};

use crate::Error;
use crate::app_file::value;

/// The entries whose values must be lists.
const LISTS: [&str; 9] = [
    "deps",
    "erl_first_files",
    "erl_opts",
    "erlc_compiler",
    "extra_src_dirs",
    "overrides",
    "profiles",
    "project_app_dirs",
    "src_dirs",
];

#[derive(Clone)]
pub(super) struct Config {
    /// The file that errors are blamed on.
    pub path: PathBuf,
    entries: BTreeMap<Atom, Term>,
}

/// A folder of sources, relative to its application.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SourceFolder {
    pub name: String,
    pub recursive: bool,
}

impl Config {
    /// The config of the application or project in `folder`, which is empty if there is no file.
    pub(super) fn read(folder: &Path) -> Result<Config, Error> {
        let path = folder.join("rebar.config");
        let terms = if path.exists() { consult::file(&path)? } else { Vec::new() };
        Config::from_terms(&path, &terms)
    }

    fn from_terms<'a>(path: &Path, terms: impl IntoIterator<Item = &'a Term>) -> Result<Config, Error> {
        let mut entries = BTreeMap::new();
        for term in terms {
            match term.as_tuple() {
                Some([Term::Atom(key), value]) if LISTS.contains(&key.as_str()) && value.to_vec().is_none() => {
                    return Err(Error::invalid(path, format!("the value of {key} must be a list, not {value}")));
                }
                Some([Term::Atom(key), value]) => _ = entries.insert(*key, value.clone()),
                Some([_, _]) => {}
                _ if path.with_added_extension("script").exists() => {
                    let advice = "ecc runs no scripts, but rebar3 can use ecc as a plugin";
                    return Err(Error::invalid(path, format!("it has terms for rebar.config.script; {advice}")));
                }
                _ => return Err(Error::invalid(path, format!("expected {{Key, Value}}, not {term}"))),
            }
        }
        Ok(Config { path: path.into(), entries })
    }

    fn nested(&self, entries: &Term) -> Result<Config, Error> {
        let invalid = || Error::invalid(&self.path, format!("expected a list of {{Key, Value}}, not {entries}"));
        Config::from_terms(&self.path, entries.to_vec().ok_or_else(invalid)?)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Term> {
        self.entries.get(&Atom::new(key))
    }

    pub(super) fn list(&self, key: &str) -> impl Iterator<Item = &Term> + use<'_> {
        self.get(key).into_iter().flat_map(Term::elements)
    }

    /// A list of strings.
    pub(super) fn names(&self, key: &str) -> Result<Vec<String>, Error> {
        let invalid = |term: &Term| Error::invalid(&self.path, format!("{key} must hold strings, not {term}"));
        self.list(key).map(|term| term.to_text().ok_or_else(|| invalid(term))).collect()
    }

    /// The names of the dependencies.
    pub(super) fn dependencies(&self) -> impl Iterator<Item = Atom> + use<'_> {
        self.list("deps").filter_map(|entry| entry.as_tuple().and_then(<[Term]>::first).unwrap_or(entry).as_atom())
    }

    /// This with `newer` laid over it: lists are joined, and other values replaced.
    pub(super) fn merged(&self, newer: &Config) -> Config {
        let mut entries = self.entries.clone();
        for (key, new) in &newer.entries {
            let joined = entries.get(key).filter(|_| LISTS.contains(&key.as_str())).map(|old| {
                let kept = old.elements().filter(|old| new.elements().all(|new| new != *old));
                Term::list(kept.chain(new.elements()).cloned())
            });
            entries.insert(*key, joined.unwrap_or_else(|| new.clone()));
        }
        Config { path: newer.path.clone(), entries }
    }

    /// This with the named profiles laid over it, in order.
    pub(super) fn with_profiles(&self, profiles: &[&str]) -> Result<Config, Error> {
        let mut config = self.clone();
        for profile in profiles {
            // An application's entry for a profile comes after the project's.
            for entries in self.list("profiles").filter_map(|entry| value([entry], Atom::new(profile))) {
                config = config.merged(&self.nested(entries)?);
            }
        }
        Ok(config)
    }

    /// Adds what every project's `test` profile has: the macro `TEST`, and the folder `test`.
    pub(super) fn with_test_defaults(mut self) -> Result<Config, Error> {
        let test = self.with_profiles(&["test"])?;
        let mut entries = Vec::new();
        let macro_ = [atom!("d").into(), atom!("TEST").into()];
        if !test.list("erl_opts").filter_map(Term::as_tuple).any(|option| option.starts_with(&macro_)) {
            entries.push(pair("erl_opts", Term::list([Term::tuple(macro_)])));
        }
        if test.source_folders("extra_src_dirs")?.iter().all(|folder| folder.name != "test") {
            let folder = Term::tuple([Term::string("test"), Term::list([pair("recursive", false.into())])]);
            entries.push(pair("extra_src_dirs", Term::list([folder])));
        }
        let profiles = self.entries.entry(atom!("profiles")).or_default();
        *profiles = Term::cons(pair("test", Term::list(entries)), profiles.clone());
        Ok(self)
    }

    /// This after the overrides that concern the application `name`: first those for all, then those that name it.
    pub(super) fn with_overrides(mut self, name: &str, overrides: &[Term]) -> Result<Config, Error> {
        for (named, action) in
            [false, true].into_iter().flat_map(|named| ["override", "add", "del"].map(|action| (named, action)))
        {
            for entry in overrides.iter().filter_map(Term::as_tuple) {
                let changes = match entry {
                    [Term::Atom(tag), changes] if !named && tag.as_str() == action => changes,
                    [Term::Atom(tag), Term::Atom(app), changes]
                        if named && (tag.as_str(), app.as_str()) == (action, name) =>
                    {
                        changes
                    }
                    _ => continue,
                };
                for (key, change) in self.nested(changes)?.entries {
                    let old = self.entries.entry(key).or_default();
                    let is_named = |old: &Term, new: &Term| {
                        old == new || key == atom!("deps") && old.as_tuple().and_then(<[Term]>::first) == Some(new)
                    };
                    *old = match action {
                        "add" => Term::list(change.elements().chain(old.elements()).cloned()),
                        "del" => Term::list(
                            old.elements().filter(|old| !change.elements().any(|new| is_named(old, new))).cloned(),
                        ),
                        _ => change,
                    };
                }
            }
        }
        Ok(self)
    }

    /// `src_dirs` or `extra_src_dirs`, which may also be among the `erl_opts`.
    pub(super) fn source_folders(&self, key: &str) -> Result<Vec<SourceFolder>, Error> {
        let is_recursive =
            |options: Option<&Term>| value(options?.elements(), atom!("recursive"))?.as_atom()?.as_bool();
        let by_default = is_recursive(self.get("erlc_compiler")).unwrap_or(true);
        let among_options =
            self.list("erl_opts").filter_map(|option| value([option], Atom::new(key))).flat_map(Term::elements);
        let mut folders = Vec::new();
        for entry in self.list(key).chain(among_options) {
            let (name, options) =
                if let Some([name, options]) = entry.as_tuple() { (name, Some(options)) } else { (entry, None) };
            let name = name
                .to_text()
                .ok_or_else(|| Error::invalid(&self.path, format!("{key} must hold strings, not {entry}")))?;
            let name = name.trim_start_matches("./").trim_end_matches('/').to_owned();
            folders.push(SourceFolder { name, recursive: is_recursive(options).unwrap_or(by_default) });
        }
        if folders.is_empty() && key == "src_dirs" {
            folders.push(SourceFolder { name: "src".into(), recursive: by_default });
        }
        folders.sort();
        folders.dedup_by(|later, earlier| later.name == earlier.name);
        Ok(folders)
    }
}

fn pair(key: &str, value: Term) -> Term {
    Term::tuple([Atom::new(key).into(), value])
}
