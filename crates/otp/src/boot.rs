//! The boot file of the VM that runs parse transforms.
//!
//! Starting that VM costs more than compiling a small project, and most of it is the JIT translating modules. So this
//! leaves out those that only `-eval` needs, and brings the helper along instead.

use std::fs;
use std::io::Write;

use compile::Compiled;
use tempfile::TempPath;
use term::{Term, atom, external};

use crate::installation::Installation;
use crate::vm_flags::VmFlags;

/// A transform that wants one of these has it loaded then.
const NOT_NEEDED: [&str; 3] = ["erl_eval", "erl_lint", "erl_parse"];

/// Writes OTP's own boot file, changed to load `helper` at its end. There is none if the user's flags say how to boot,
/// or if no temporary file can be written.
pub(crate) fn file(installation: &Installation, helper: Compiled) -> Option<TempPath> {
    if VmFlags::from_environment(installation.release()?).choose_boot() {
        return None;
    }
    let original = fs::read(installation.root.join("bin/no_dot_erlang.boot")).ok()?;
    let script = changed(&external::decode(&original).ok()?, helper)?;
    let mut file = tempfile::Builder::new().prefix("ecc-").suffix(".boot").tempfile().ok()?;
    file.write_all(&external::encode(&script)).ok()?;
    Some(file.into_temp_path())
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
