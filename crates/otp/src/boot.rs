//! The boot file of the VM that runs parse transforms.
//!
//! Starting that VM costs more than compiling a small project, and most of it is the JIT translating modules. So this
//! leaves out those that only `-eval` needs, and `error_handler.erl` puts off the rest until a transform needs them.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use compile::Compiled;
use tempfile::TempPath;
use term::{Atom, Term, atom, external};

use crate::code_path::Search;
use crate::installation::Installation;

pub(crate) const ERROR_HANDLER: &str = include_str!("../vm/error_handler.erl");

/// A transform that wants one of these has it loaded then.
const NOT_NEEDED: [&str; 3] = ["erl_eval", "erl_lint", "erl_parse"];

/// The modules of kernel and stdlib that reach the kernel's processes only through other modules, or by the names that
/// `error_handler.erl` stands in for.
const INDEPENDENT: &str = "array base64 beam_lib binary calendar dict digraph digraph_utils epp erl_anno erl_bits \
    erl_eval erl_expand_records erl_features erl_internal erl_lint erl_parse erl_pp erl_scan ets eval_bits file \
    file_io_server file_server filelib filename gb_sets gb_trees gen gen_server io io_lib io_lib_format io_lib_fread \
    io_lib_pretty lists maps math ms_transform orddict ordsets otp_internal proc_lib proplists qlc qlc_pt queue rand \
    raw_file_io raw_file_io_list re sets sofs string unicode unicode_util";

/// OTP's own boot script, as it is being changed.
pub(crate) struct Script {
    name: Term,
    steps: Vec<Term>,
}

/// `{Module, Function, Arguments}`
pub(crate) fn call(module: Atom, function: &str, arguments: Term) -> Term {
    Term::tuple([module.into(), Atom::new(function).into(), arguments])
}

pub(crate) fn folders<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> Term {
    Term::list(folders.into_iter().map(|folder| Term::string(&folder.to_string_lossy())))
}

fn apply(call: Term) -> Term {
    Term::tuple([atom!("apply").into(), call])
}

fn load(module: Compiled) -> Term {
    apply(call(Atom::ERLANG, "load_module", Term::list([module.module.into(), Term::binary(module.bytes)])))
}

/// The modules that a step loads.
fn loaded_by(step: &Term) -> Option<&Term> {
    let [verb, modules] = step.as_tuple()? else { return None };
    (*verb == atom!("primLoad").into()).then_some(modules)
}

impl Script {
    /// The script that loads `helper` first, and makes the call `last` once the kernel runs.
    pub(crate) fn new(installation: &Installation, helper: Compiled, last: Term) -> Option<Script> {
        let original = external::decode(&fs::read(installation.root.join("bin/no_dot_erlang.boot")).ok()?).ok()?;
        let [_, name, steps] = original.as_tuple()? else { return None };
        let is_needed = |module: &&Term| !module.as_atom().is_some_and(|name| NOT_NEEDED.contains(&name.as_str()));
        let steps = steps.elements().map(|step| match loaded_by(step) {
            Some(all) => Term::tuple([atom!("primLoad").into(), Term::list(all.elements().filter(is_needed).cloned())]),
            None => step.clone(),
        });
        Some(Script {
            name: name.clone(),
            steps: [load(helper)].into_iter().chain(steps).chain([apply(last)]).collect(),
        })
    }

    /// Has the call `main` run before the kernel. Calling any of `later` starts the kernel too.
    pub(crate) fn put_off_kernel(&mut self, handler: Compiled, search: &Search, later: &[Atom], main: Term) {
        let independent: Vec<Atom> = INDEPENDENT.split_whitespace().map(Atom::new).collect();
        let otps = self.steps.iter().filter_map(loaded_by).flat_map(Term::elements).filter_map(Term::as_atom);
        let known =
            otps.chain(later.iter().copied()).map(|module| (module.into(), independent.contains(&module).into()));
        let arguments = Term::list([folders(&search.all), folders(&search.essential), Term::map(known), main]);
        let pause = apply(call(handler.module, "pause", arguments));
        self.steps.splice(1..1, [load(handler), pause]);
    }

    /// Writes it to a temporary file, if that can be done.
    pub(crate) fn save(self) -> Option<TempPath> {
        let script = Term::tuple([atom!("script").into(), self.name, Term::list(self.steps)]);
        let mut file = tempfile::Builder::new().prefix("ecc-").suffix(".boot").tempfile().ok()?;
        file.write_all(&external::encode(&script)).ok()?;
        Some(file.into_temp_path())
    }
}
