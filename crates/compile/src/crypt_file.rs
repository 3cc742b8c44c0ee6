//! The keys for debug information in `.erlang.crypt`.

use std::io;
use std::path::PathBuf;

use diagnostic::Problem;
use term::{Atom, Term};

use crate::{Environment, describe_io_error};

pub(crate) fn key(environment: &dyn Environment, module: Atom) -> Result<Option<String>, Box<Problem>> {
    let folder = |variable| environment.variable(variable).map(PathBuf::from);
    let home = folder("HOME").or_else(|| folder("USERPROFILE"));
    let configuration = folder("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    for folder in [Some(PathBuf::new()), home, configuration.map(|folder| folder.join("erlang"))].into_iter().flatten()
    {
        let path = folder.join(".erlang.crypt");
        let in_file = |problem: Problem| Box::new(problem.in_file(path.to_string_lossy()));
        let bytes = match environment.read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.map_err(|error| in_file(Problem::error("open", describe_io_error(&error))))?,
        };
        let entries = consult::located(&bytes).map_err(|error| in_file(error.problem().clone()))?;
        let key = |entry: &Term| match entry.as_tuple()? {
            [_, _, scope, key] if matches!(scope, Term::Nil) || *scope == module.into() => key.to_text(),
            _ => None,
        };
        return match &entries[..] {
            [(_, list @ (Term::Nil | Term::Cons(_)))] => Ok(list.elements().find_map(key)),
            _ => Err(in_file(Problem::error(
                "bad_crypt_file",
                "expected one list of {debug_info, des3_cbc, Module | [], Key}",
            ))),
        };
    }
    Ok(None)
}
