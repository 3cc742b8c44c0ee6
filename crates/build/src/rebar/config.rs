//! The entries of a `rebar.config`, and how rebar3 lays those of profiles, applications and overrides over each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use term::{Atom, Term, atom};

use crate::error::Error;
use crate::terms::{key_of, pair, store, value, word};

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

/// The entries of an umbrella that its applications do not inherit.
const OWN: [&str; 6] = ["artifacts", "plugins", "post_hooks", "pre_hooks", "project_plugins", "provider_hooks"];

pub(super) const DEFAULT: &str = "default";

type Entries = BTreeMap<Atom, Term>;

#[derive(Clone, Default)]
pub(super) struct Config {
    /// The file that errors are blamed on.
    pub path: PathBuf,
    entries: Entries,
    /// By the profile that names them, since that decides where they are.
    dependencies: BTreeMap<Atom, Vec<Term>>,
}

impl Config {
    /// Of two entries with one key, the last counts, but for `deps` the first.
    pub(super) fn new(path: &Path, terms: &[Term]) -> Result<Config, Error> {
        let mut config = Config { path: path.into(), ..Config::default() };
        config.entries = config.entries_of(&Term::list(terms.iter().cloned()))?;
        config.set_dependencies(DEFAULT, value(terms, atom!("deps")).into_iter().flat_map(Term::elements).cloned());
        Ok(config)
    }

    fn entries_of(&self, list: &Term) -> Result<Entries, Error> {
        let terms =
            list.to_vec().ok_or_else(|| self.invalid(format!("expected a list of {{Key, Value}}, not {list}")))?;
        let mut entries = Entries::new();
        for term in terms {
            match term.as_tuple() {
                Some([Term::Atom(key), value]) if LISTS.contains(&key.as_str()) && value.to_vec().is_none() => {
                    return Err(self.invalid(format!("the value of {key} must be a list, not {value}")));
                }
                Some([Term::Atom(key), value]) => _ = entries.insert(*key, value.clone()),
                Some([_, _]) => {}
                _ => return Err(self.invalid(format!("expected {{Key, Value}}, not {term}"))),
            }
        }
        Ok(entries)
    }

    pub(super) fn invalid(&self, message: String) -> Error {
        Error::invalid(&self.path, message)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Term> {
        #[cfg(test)]
        super::manual::assert_listed(key);
        self.entries.get(&Atom::new(key))
    }

    pub(super) fn set(&mut self, key: &str, value: Term) {
        self.entries.insert(Atom::new(key), value);
    }

    pub(super) fn list(&self, key: &str) -> impl Iterator<Item = &Term> + use<'_> {
        self.get(key).into_iter().flat_map(Term::elements)
    }

    /// A string, or `default` if there is no such entry.
    pub(super) fn text(&self, key: &str, default: &str) -> Result<String, Error> {
        let invalid = |term: &Term| self.invalid(format!("the value of {key} must be a string, not {term}"));
        self.get(key).map_or(Ok(default.into()), |term| word(term).ok_or_else(|| invalid(term)))
    }

    /// A list of strings, or `default` if there is no such entry.
    pub(super) fn texts(&self, key: &str, default: &[&str]) -> Result<Vec<String>, Error> {
        let invalid = |term: &Term| self.invalid(format!("{key} must hold strings, not {term}"));
        match self.get(key) {
            Some(list) => list.elements().map(|term| word(term).ok_or_else(|| invalid(term))).collect(),
            None => Ok(default.iter().copied().map(String::from).collect()),
        }
    }

    pub(super) fn dependencies(&self, profile: &str) -> &[Term] {
        self.dependencies.get(&Atom::new(profile)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn set_dependencies(&mut self, profile: &str, list: impl IntoIterator<Item = Term>) {
        self.dependencies.insert(Atom::new(profile), list.into_iter().collect());
    }

    /// This laid over an `older` config.
    pub(super) fn over(mut self, older: &Config) -> Result<Config, Error> {
        self.entries = self.merged(&self.entries, &older.entries)?;
        self.dependencies = older.dependencies.clone().into_iter().chain(self.dependencies).collect();
        Ok(self)
    }

    fn merged(&self, newer: &Entries, older: &Entries) -> Result<Entries, Error> {
        let mut entries = older.clone();
        for (key, new) in newer {
            let merged = older.get(key).map_or(Ok(new.clone()), |old| self.merged_value(*key, new, old))?;
            entries.insert(*key, merged);
        }
        Ok(entries)
    }

    fn merged_value(&self, key: Atom, new: &Term, old: &Term) -> Result<Term, Error> {
        let is_string = |term: &Term| term.to_text().is_some();
        Ok(match key.as_str() {
            "deps" => old.clone(),
            "plugins" => new.clone(),
            "profiles" => {
                let mut profiles: Vec<Term> = old.elements().cloned().collect();
                for (name, entries) in self.entries_of(new)? {
                    let older = self.entries_of(value(old.elements(), name).unwrap_or(&Term::Nil))?;
                    store(&mut profiles, profile(name, self.merged(&self.entries_of(&entries)?, &older)?));
                }
                Term::list(profiles)
            }
            "erl_first_files" => Term::list(old.elements().chain(new.elements()).cloned()),
            "erl_opts" => {
                let mut seen: FxHashSet<_> = new.elements().collect();
                let mut kept: Vec<_> = old.elements().collect();
                kept = kept.into_iter().rev().filter(|option| seen.insert(option)).collect();
                Term::list(kept.into_iter().rev().chain(new.elements()).cloned())
            }
            _ if *new == Term::Nil && !is_string(old) => old.clone(),
            _ if is_string(new) || new.to_vec().is_none() => new.clone(),
            _ => {
                let mut seen = FxHashSet::default();
                let mut all: Vec<_> = new.elements().chain(old.elements()).filter(|term| seen.insert(*term)).collect();
                all.sort_by_key(|term| key_of(term));
                Term::list(all.into_iter().cloned())
            }
        })
    }

    /// The entries that this has for a profile.
    pub(super) fn profile(&self, name: &str) -> Result<Config, Error> {
        let entries = self.entries_of(value(self.list("profiles"), Atom::new(name)).unwrap_or(&Term::Nil))?;
        let mut profile = Config { path: self.path.clone(), entries, dependencies: BTreeMap::new() };
        if let Some(list) = profile.get("deps").cloned() {
            profile.set_dependencies(name, list.elements().cloned());
        }
        Ok(profile)
    }

    /// This with the named profiles laid over it, in order.
    pub(super) fn with_profiles(&self, names: &[&str]) -> Result<Config, Error> {
        names.iter().try_fold(self.clone(), |config, name| self.profile(name)?.over(&config))
    }

    /// Adds what every project's `test` profile has: the macro `TEST`, and the folder `test`.
    pub(super) fn with_test_defaults(mut self) -> Result<Config, Error> {
        let (test, mut added) = (self.profile("test")?, Vec::new());
        let define = |value: &[Term]| Term::tuple([&[atom!("d").into(), atom!("TEST").into()], value].concat());
        let is_defined = test.list("erl_opts").any(|option| [define(&[]), define(&[true.into()])].contains(option));
        let options = (!is_defined).then(|| define(&[])).into_iter().chain(test.list("erl_opts").cloned());
        added.push(pair("erl_opts", Term::list(options)));
        let folder = Term::string("test");
        if self.list("extra_src_dirs").chain(test.list("extra_src_dirs")).all(|entry| *key_of(entry) != folder) {
            let entry = Term::tuple([folder, Term::list([pair("recursive", false.into())])]);
            added.push(pair("extra_src_dirs", Term::list([entry])));
        }
        let entries = self.merged(&self.entries_of(&Term::list(added))?, &test.entries)?;
        let mut profiles = self.list("profiles").cloned().collect();
        store(&mut profiles, profile(atom!("test"), entries));
        self.set("profiles", Term::list(profiles));
        Ok(self)
    }

    /// What the applications of an umbrella inherit from it.
    pub(super) fn inheritable(&self) -> Result<Config, Error> {
        let shared = |mut entries: Entries| {
            entries.retain(|key, _| !OWN.contains(&key.as_str()));
            entries
        };
        let names = self.list("profiles").filter_map(|entry| key_of(entry).as_atom());
        let profiles = names.map(|name| Ok(profile(name, shared(self.profile(name.as_str())?.entries))));
        let mut config = Config { entries: shared(self.entries.clone()), ..self.clone() };
        config.set("profiles", Term::list(profiles.collect::<Result<Vec<_>, Error>>()?));
        Ok(config)
    }

    /// This after the overrides that concern the application `name`: first those for all, then those that name it.
    pub(super) fn with_overrides(mut self, name: &str, overrides: &[Term]) -> Result<Config, Error> {
        for target in [&[][..], &[Atom::new(name).into()]] {
            for action in [atom!("override"), atom!("add"), atom!("del")] {
                for entry in overrides.iter().filter_map(Term::as_tuple) {
                    if let [tag, named @ .., changes] = entry
                        && *tag == action.into()
                        && named == target
                    {
                        self.entries_of(changes)?.iter().for_each(|(key, change)| self.change(action, *key, change));
                    }
                }
            }
        }
        Ok(self)
    }

    fn change(&mut self, action: Atom, key: Atom, change: &Term) {
        let mut list: Vec<Term> = match key.as_str() {
            "deps" => self.dependencies(DEFAULT).into(),
            _ => self.entries.get(&key).into_iter().flat_map(Term::elements).cloned().collect(),
        };
        let changed = match action.as_str() {
            "add" => Term::list(change.elements().cloned().chain(list)),
            "del" => {
                for unwanted in change.elements() {
                    // A name removes a dependency that a lock file gives, but not one with a version in a config.
                    let locked = key_of(unwanted).as_atom().map(|name| Term::binary(name.as_str()));
                    let found = list.iter().position(|old| old == unwanted || Some(key_of(old)) == locked.as_ref());
                    found.map(|position| list.remove(position));
                }
                Term::list(list)
            }
            _ => change.clone(),
        };
        match key.as_str() {
            "deps" => self.set_dependencies(DEFAULT, changed.elements().cloned()),
            _ => _ = self.entries.insert(key, changed),
        }
    }
}

fn profile(name: Atom, entries: Entries) -> Term {
    pair(name.as_str(), Term::list(entries.into_iter().map(|(key, value)| pair(key.as_str(), value))))
}
