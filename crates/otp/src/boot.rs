//! The boot file of the VM that runs parse transforms.
//!
//! Starting that VM costs more than compiling a small project, and most of it is the JIT translating modules. So this
//! leaves out those that only `-eval` needs, and brings the helper along instead.

use std::fs;
use std::io::{self, Write};

use compile::Compiled;
use tempfile::TempPath;
use term::{Term, atom, external};

use crate::installation::Installation;

/// A transform that wants one of these has it loaded then.
const NOT_NEEDED: [&str; 3] = ["erl_eval", "erl_lint", "erl_parse"];

/// Writes OTP's own boot file, changed to load `helper` at its end.
pub(crate) fn file(installation: &Installation, helper: Compiled) -> io::Result<TempPath> {
    let original = installation.root.join("bin/no_dot_erlang.boot");
    let script = fs::read(&original).ok().and_then(|bytes| changed(&external::decode(&bytes).ok()?, helper));
    let script = script.ok_or_else(|| io::Error::other(format!("{} is missing or damaged", original.display())))?;
    let mut file = tempfile::Builder::new().prefix("ecc-").suffix(".boot").tempfile()?;
    file.write_all(&external::encode(&script))?;
    Ok(file.into_temp_path())
}

fn changed(script: &Term, helper: Compiled) -> Option<Term> {
    let [tag, name, steps] = script.as_tuple()? else { return None };
    let is_needed = |module: &&Term| !module.as_atom().is_some_and(|name| NOT_NEEDED.contains(&name.as_str()));
    let steps = steps.elements().map(|step| match step.as_tuple() {
        Some([verb, modules]) if *verb == atom!("primLoad").into() => {
            Term::tuple([verb.clone(), Term::list(modules.elements().filter(is_needed).cloned())])
        }
        _ => step.clone(),
    });
    let arguments = Term::list([helper.module.into(), Term::Nil, Term::binary(helper.bytes)]);
    let load = Term::tuple([atom!("code").into(), atom!("load_binary").into(), arguments]);
    Some(Term::tuple([
        tag.clone(),
        name.clone(),
        Term::list(steps.chain([Term::tuple([atom!("apply").into(), load])])),
    ]))
}
