//! `ecc plugin`: one build for the rebar3 plugin or the mix task, which are in `plugins`.
//!
//! The request on standard input and the reply on standard output are each a 32-bit length and a term in the external
//! format. The request is `{Version, Plan}`, and the reply `{ok, Modules, RemovedFiles}` or `{error, Message}`. Projects
//! keep their copies of the plugins, so a version's meaning never changes.

use std::error::Error;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use build::{Group, Module, Plan, Settings};
use compile::CompileOption;
use diagnostic::{Problem, Severity};
use term::{Atom, Term, atom, external};

use crate::status::{Status, status};
use crate::target::Target;
use crate::{console, erlc};

pub fn run() -> Status {
    console::report_panics_as_errors();
    let reply = answer().unwrap_or_else(|error| Term::tuple([Atom::ERROR.into(), Term::binary(error.to_string())]));
    let reply = external::encode(&reply);
    console::output([&u32::try_from(reply.len())?.to_be_bytes(), &reply[..]].concat());
    status(true)
}

fn answer() -> Result<Term, Box<dyn Error>> {
    let (mut length, mut bytes) = ([0; 4], Vec::new());
    io::stdin().read_exact(&mut length)?;
    io::stdin().take(u32::from_be_bytes(length).into()).read_to_end(&mut bytes)?;
    let request = external::decode(&bytes).map_err(|error| format!("an option is not a plain term: {error}"))?;
    let Some([Term::Integer(1), request]) = request.as_tuple() else {
        return Err("the plugin is from a newer ecc; run `ecc setup` again".into());
    };
    let (plan, settings) = (plan(request)?, settings(request)?);
    let report = plan.build(&settings)?;
    let (modules, removed) = (report.modules.iter().map(module), report.removed.iter().map(|path| string(path)));
    Ok(Term::tuple([atom!("ok").into(), Term::list(modules), Term::list(removed)]))
}

fn plan(request: &Term) -> Result<Plan, Box<dyn Error>> {
    let mut plan = Plan::new(path(field(request, "root")?)?, path(field(request, "cache")?)?);
    plan.shares_cache = true;
    plan.code_path = field(request, "code_path")?.elements().map(path).collect::<Result<_, _>>()?;
    for entry in field(request, "groups")?.elements() {
        let options = field(entry, "options")?.elements().map(CompileOption::from_term).collect();
        let mut group = Group::new(path(field(entry, "output")?)?, options);
        group.first = field(entry, "first")?.elements().map(path).collect::<Result<_, _>>()?;
        for folder in field(entry, "folders")?.elements() {
            let Some([name, recursive]) = folder.as_tuple() else { return Err(format!("bad folder: {folder}").into()) };
            group.add_folder(&path(name)?, *recursive == true.into())?;
        }
        plan.groups.push(group);
    }
    Ok(plan)
}

fn settings(request: &Term) -> Result<Settings, String> {
    let (installation, _) = Target { release: None, root: Some(path(field(request, "otp_root")?)?) }.resolve()?;
    let mut settings = Settings::new(installation);
    settings.options = erlc::environment_options();
    settings.force = *field(request, "force")? == true.into();
    Ok(settings)
}

fn field<'a>(map: &'a Term, key: &str) -> Result<&'a Term, String> {
    map.as_map().and_then(|map| map.get(&Atom::new(key).into())).ok_or_else(|| format!("the request has no {key}"))
}

fn path(name: &Term) -> Result<PathBuf, String> {
    let text = name.as_binary().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).or_else(|| name.to_text());
    text.map(PathBuf::from).ok_or_else(|| format!("{name} is not a file name"))
}

fn string(path: &Path) -> Term {
    Term::string(&path.to_string_lossy())
}

fn module(module: &Module) -> Term {
    let state = match module.reason {
        _ if module.failed => "failed",
        Some(_) => "compiled",
        None => "unchanged",
    };
    let problem = |problem: &Problem| {
        Term::tuple([
            Atom::new(if problem.severity == Severity::Error { "error" } else { "warning" }).into(),
            problem.file.as_deref().map_or_else(|| string(&module.source), Term::string),
            problem.location.map_or(atom!("none").into(), |location| location.to_term()),
            Term::binary(problem.message.clone()),
        ])
    };
    let fields = [
        ("source", string(&module.source)),
        ("output", string(&module.output)),
        ("state", Atom::new(state).into()),
        ("log", Term::binary(module.log.clone())),
        ("problems", Term::list(module.problems.iter().map(problem))),
    ];
    Term::map(fields.map(|(key, value)| (Atom::new(key).into(), value)))
}
