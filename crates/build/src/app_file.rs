//! `.app` files, made from `.app.src` as rebar3 makes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use term::{Atom, Term, atom};

use crate::plan::module_of;
use crate::{Error, disk};

#[derive(Clone, Debug)]
pub(crate) struct AppFile {
    source: PathBuf,
    pub output: PathBuf,
    /// The application's folder.
    home: PathBuf,
}

/// The first file in `folder` whose name ends in `suffix`, and the rest of its name.
pub(crate) fn find(folder: &Path, suffix: &str) -> Result<Option<(String, PathBuf)>, Error> {
    let named = |(path, _): (PathBuf, bool)| Some((path.file_name()?.to_str()?.strip_suffix(suffix)?.to_owned(), path));
    Ok(disk::entries(folder)?.into_iter().filter(|(path, _)| !disk::is_hidden(path)).find_map(named))
}

impl AppFile {
    pub(crate) fn new(name: &str, source: PathBuf, home: &Path, ebin: &Path) -> Self {
        AppFile { source, output: ebin.join(format!("{name}.app")), home: home.into() }
    }

    /// Writes the file, with the modules that are beside it.
    pub(crate) fn write(&self, notes: &mut Vec<String>) -> Result<(), Error> {
        let (name, mut entries) = read(&self.source)?;
        if name != module_of(&self.output) {
            return Err(Error::invalid(&self.source, format!("the application is named {name}, unlike its file")));
        }
        let beside = disk::entries(self.output.parent().unwrap_or(&self.output))?;
        let beams = beside.iter().filter(|(path, _)| disk::has_extension(path, "beam"));
        store(&mut entries, atom!("modules"), Term::list(beams.map(|(path, _)| module_of(path).into())));
        let version =
            value(&entries, atom!("vsn")).ok_or_else(|| Error::invalid(&self.source, "there is no vsn entry"))?;
        let version = self.version(version, notes)?;
        store(&mut entries, atom!("vsn"), version);
        for key in [atom!("registered"), atom!("description")] {
            if value(&entries, key).is_none() {
                entries.insert(0, Term::tuple([key.into(), Term::Nil]));
            }
        }
        let application = Term::tuple([atom!("application").into(), name.into(), Term::list(entries)]);
        disk::write_if_different(&self.output, consult::print([&application]).as_bytes())
    }

    fn version(&self, written: &Term, notes: &mut Vec<String>) -> Result<Term, Error> {
        let word = |term: &Term| term.as_atom().map(|atom| atom.as_str().to_owned()).or_else(|| term.to_text());
        match (written.as_tuple(), word(written).as_deref()) {
            (Some([Term::Atom(kind), file]), _) if *kind == atom!("file") => {
                let path = self.home.join(word(file).unwrap_or_default());
                let bytes = fs::read(&path).map_err(Error::at(&path))?;
                Ok(Term::string(erl_scan::Source::decode(&bytes).text.trim()))
            }
            (Some([Term::Atom(kind), _]), _) if *kind == atom!("git") => Ok(self.git_version()),
            (_, Some("git" | "semver")) => Ok(self.git_version()),
            (None, _) if written.as_atom().is_none() => Ok(written.clone()),
            _ => {
                let before = read(&self.output).ok().and_then(|(_, entries)| value(&entries, atom!("vsn")).cloned());
                let version = before.unwrap_or_else(|| Term::string("0.0.0"));
                let shown = word(&version).unwrap_or_default();
                notes.push(format!(
                    "{}: ecc runs no command for the version, which stays {shown}",
                    self.source.display()
                ));
                Ok(version)
            }
        }
    }

    /// The latest tag, and after it the number of commits since and the last one's name.
    fn git_version(&self) -> Term {
        let git = |arguments: &[&str]| {
            let mut command = Command::new("git");
            let output =
                command.args(arguments).current_dir(disk::or_here(&self.home)).stdin(Stdio::null()).output().ok()?;
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let described = git(&["describe", "--tags", "--long", "--always"]).and_then(|description| {
            let (tag, count, commit) = match description.rsplitn(3, '-').collect::<Vec<_>>()[..] {
                [commit, count, tag] => (tag.rsplit('/').next()?, count.to_owned(), commit.strip_prefix('g')?),
                _ => ("0.0.0", git(&["rev-list", "--count", "HEAD"])?, description.as_str()),
            };
            let tag = tag.strip_prefix('v').unwrap_or(tag);
            Some(if count == "0" { tag.into() } else { format!("{tag}+build.{count}.ref{commit}") })
        });
        Term::string(described.as_deref().unwrap_or("0.0.0"))
    }
}

fn read(path: &Path) -> Result<(Atom, Vec<Term>), Error> {
    if let [application] = &consult::file(path)?[..]
        && let Some([tag, Term::Atom(name), entries]) = application.as_tuple()
        && *tag == atom!("application").into()
        && let Some(entries) = entries.to_vec()
    {
        return Ok((*name, entries.into_iter().cloned().collect()));
    }
    Err(Error::invalid(path, "expected one term, {application, Name, [...]}"))
}

/// The value of the first `{key, Value}`.
pub(crate) fn value<'a>(entries: impl IntoIterator<Item = &'a Term>, key: Atom) -> Option<&'a Term> {
    entries.into_iter().find_map(|entry| match entry.as_tuple()? {
        [Term::Atom(found), value] if *found == key => Some(value),
        _ => None,
    })
}

fn store(entries: &mut Vec<Term>, key: Atom, new: Term) {
    let entry = Term::tuple([key.into(), new]);
    match entries.iter_mut().find(|entry| value([&**entry], key).is_some()) {
        Some(old) => *old = entry,
        None => entries.push(entry),
    }
}
