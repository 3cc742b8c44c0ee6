//! `.app` files.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use beam_lib::Beam;
use rustc_hash::FxHashSet;
use term::{Atom, Term, atom};

use crate::disk::{self, module_of};
use crate::error::Error;
use crate::terms::{pair, store, value};
use crate::version;

#[derive(Clone, Debug)]
pub(crate) struct AppFile {
    pub output: PathBuf,
    pub contents: Contents,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    /// Entries whose `modules` are to be those in the folder.
    Entries(Vec<Term>),
    /// A file that make also writes. make compiles the sources that are newer than it, so it is dated long ago unless
    /// the folder is just what make would leave: while ecc compiles, after a failure, and if `is_as_make_leaves_it` is false.
    ForMake { text: Vec<u8>, is_as_make_leaves_it: bool },
    /// The project's own file, whose modules must exist.
    Given { source: PathBuf, modules: Vec<Atom> },
}

/// The term in an `.app` or `.app.src` file.
#[derive(Clone)]
pub(crate) struct Resource {
    pub path: PathBuf,
    pub name: Atom,
    pub entries: Vec<Term>,
}

impl Resource {
    /// From the terms of a file whose name is the application's and `suffix`.
    pub(crate) fn new(path: &Path, suffix: &str, terms: &[Term]) -> Result<Self, Error> {
        let Some((name, entries)) = (match terms {
            [application] if let Some([tag, Term::Atom(name), entries]) = application.as_tuple() => {
                entries.to_vec().filter(|_| *tag == atom!("application").into()).map(|entries| (*name, entries))
            }
            _ => None,
        }) else {
            return Err(Error::invalid(path, "expected one term, {application, Name, [...]}"));
        };
        if path.file_name().unwrap_or_default() != format!("{}{suffix}", name.as_str()).as_str() {
            return Err(Error::invalid(path, format!("the application is named {name}, unlike its file")));
        }
        Ok(Resource { path: path.into(), name, entries: entries.into_iter().cloned().collect() })
    }

    /// The atoms in the list under `key`.
    pub(crate) fn atoms(&self, key: Atom) -> Option<Vec<Atom>> {
        Some(value(&self.entries, key)?.elements().filter_map(Term::as_atom).collect())
    }

    pub(crate) fn output(&self, ebin: &Path) -> PathBuf {
        ebin.join(format!("{}.app", self.name.as_str()))
    }

    /// The file that rebar3 makes of this `.app.src`, for the application in `home`. `variables` replace its entries.
    pub(crate) fn completed(&self, home: &Path, ebin: &Path, variables: &[Term]) -> Result<AppFile, Error> {
        let invalid = |why: String| Error::invalid(&self.path, why);
        let written = value(&self.entries, atom!("vsn")).ok_or_else(|| invalid("there is no vsn entry".into()))?;
        let own = [pair("modules", Term::Nil), pair("vsn", version::resolve(written, home).map_err(invalid)?)];
        let mut entries = self.entries.clone();
        variables.iter().cloned().chain(own).for_each(|entry| store(&mut entries, entry));
        for key in ["registered", "description"] {
            if value(&entries, Atom::new(key)).is_none() {
                entries.insert(0, pair(key, Term::Nil));
            }
        }
        Ok(AppFile { output: self.output(ebin), contents: Contents::Entries(entries) })
    }
}

fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(24 * 60 * 60)
}

impl AppFile {
    pub(crate) fn is_written(&self) -> bool {
        !matches!(self.contents, Contents::Given { .. })
    }

    fn folder(&self) -> &Path {
        self.output.parent().unwrap_or(&self.output)
    }

    /// What the file must hold once the `planned` BEAM files are there, unless it does so already.
    pub(crate) fn new_text(
        &self,
        planned: &FxHashSet<&Path>,
        root: &Path,
        notes: &mut Vec<String>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let text = match &self.contents {
            Contents::Entries(entries) => {
                let mut entries = entries.clone();
                store(&mut entries, pair("modules", Term::list(self.modules(planned, root, notes)?)));
                let name = module_of(&self.output).into();
                consult::print([&Term::tuple([atom!("application").into(), name, Term::list(entries)])]).into()
            }
            Contents::ForMake { text, .. } => text.clone(),
            Contents::Given { .. } => return Ok(None),
        };
        let present = disk::read_if_present(&self.output)?;
        Ok(Some(text).filter(|text| present.as_ref() != Some(text)))
    }

    fn modules(&self, planned: &FxHashSet<&Path>, root: &Path, notes: &mut Vec<String>) -> Result<Vec<Term>, Error> {
        let mut beams: Vec<PathBuf> =
            planned.iter().filter(|beam| beam.parent() == self.output.parent()).map(PathBuf::from).collect();
        let absolute_root = disk::absolute(root)?;
        for (beam, _) in disk::entries(self.folder())? {
            if !disk::has_extension(&beam, "beam") || planned.contains(beam.as_path()) {
                continue;
            }
            if source_of(&beam).is_some_and(|source| source.starts_with(&absolute_root) && !source.exists()) {
                let shown = beam.strip_prefix(root).unwrap_or(&beam).display();
                notes.push(format!("{shown}: its source is gone, but ecc deletes only what it has written itself"));
            } else {
                beams.push(beam);
            }
        }
        beams.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(beams.iter().map(|beam| module_of(beam).into()).collect())
    }

    /// To be called before the modules beside the file are touched.
    pub(crate) fn mark_unfinished(&self) -> Result<(), Error> {
        if let Contents::ForMake { .. } = self.contents { self.date(long_ago()) } else { Ok(()) }
    }

    /// To be called after a build that began at `started` has succeeded.
    pub(crate) fn conclude(&self, started: SystemTime) -> Result<(), Error> {
        let is_unfinished = || self.output.metadata().and_then(|file| file.modified()).is_ok_and(|at| at == long_ago());
        match &self.contents {
            Contents::ForMake { is_as_make_leaves_it: true, .. } if is_unfinished() => self.date(started),
            Contents::Given { source, modules } => {
                let is_missing = |module: &&Atom| !self.folder().join(format!("{}.beam", module.as_str())).is_file();
                let missing = modules.iter().find(is_missing);
                missing.map_or(Ok(()), |module| {
                    Err(Error::invalid(source, format!("it lists the module {module}, which does not exist")))
                })
            }
            _ => Ok(()),
        }
    }

    fn date(&self, time: SystemTime) -> Result<(), Error> {
        let file = File::options().write(true).open(&self.output);
        file.and_then(|file| file.set_modified(time)).map_err(Error::at(&self.output))
    }
}

/// The `.erl` file that a module says it was compiled from.
fn source_of(beam: &Path) -> Option<PathBuf> {
    let info = Beam::open(beam).and_then(|beam| beam.compile_info()).ok()?;
    Some(PathBuf::from(value(info.elements(), atom!("source"))?.to_text()?))
        .filter(|source| disk::has_extension(source, "erl"))
}
