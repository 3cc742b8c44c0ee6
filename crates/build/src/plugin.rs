//! The protocol of `ecc plugin`, by which rebar3 and mix have ecc compile for them.
//!
//! A request and its reply are each a 32-bit length and a term in the external format. Projects keep what `ecc setup`
//! gave them, so the meaning of a request never changes:
//!
//! | Request | Reply, unless it is `{error, Message}` |
//! |---|---|
//! | `{1, Plan}` | `{ok, Modules, RemovedFiles}`, after a build |
//! | `{2, {rebar3, OtpRoot}}` | `{ok, Module, Beam}`: the plugin, for rebar3 to load and to call `install(Program)` |

use std::error::Error;
use std::io::Read;
use std::path::{Path, PathBuf};

use compile::CompileOption;
use diagnostic::{Problem, Severity};
use otp::Installation;
use term::{Atom, Term, atom, external};

use crate::plan::{Group, Plan};
use crate::report::Module;
use crate::settings::Settings;
use crate::terms::word;

/// Reads one request, and returns the bytes of the reply. `options` are for every module.
pub fn serve(input: impl Read, options: Vec<CompileOption>) -> Vec<u8> {
    let reply = answer(input, options)
        .unwrap_or_else(|error| Term::tuple([Atom::ERROR.into(), Term::binary(error.to_string())]));
    let reply = external::encode(&reply);
    [&u32::try_from(reply.len()).unwrap_or(u32::MAX).to_be_bytes(), &reply[..]].concat()
}

fn answer(mut input: impl Read, options: Vec<CompileOption>) -> Result<Term, Box<dyn Error>> {
    let (mut length, mut bytes) = ([0; 4], Vec::new());
    input.read_exact(&mut length)?;
    input.take(u32::from_be_bytes(length).into()).read_to_end(&mut bytes)?;
    let request = external::decode(&bytes).map_err(|error| format!("an option is not a plain term: {error}"))?;
    match request.as_tuple() {
        Some([Term::Integer(1), request]) => {
            let force = *field(request, "force")? == true.into();
            let report =
                plan(request)?.build(&Settings { options, force, ..settings(field(request, "otp_root")?)? })?;
            let (modules, removed) =
                (report.modules.iter().map(module), report.removed.iter().map(|path| string(path)));
            Ok(Term::tuple([atom!("ok").into(), Term::list(modules), Term::list(removed)]))
        }
        Some([Term::Integer(2), request]) if let Some([_, root]) = request.as_tuple() => {
            let mut options = compile::Options::default();
            let otp = settings(root)?.installation;
            options.release = otp.as_ref().and_then(Installation::release).ok_or("ecc needs OTP 27 or later")?;
            let plugin = compile::string(include_str!("../plugins/ecc_rebar3.erl"), &options)?;
            Ok(Term::tuple([atom!("ok").into(), plugin.module.into(), Term::binary(plugin.bytes)]))
        }
        _ => Err("the plugin is from a newer ecc; run `ecc setup` again".into()),
    }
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

fn settings(root: &Term) -> Result<Settings, String> {
    let root = path(root)?;
    let otp = Installation::at(&root).ok_or_else(|| format!("{}: no Erlang/OTP here", root.display()))?;
    Ok(Settings { falls_back: true, ..Settings::new(Some(otp)) })
}

fn field<'a>(map: &'a Term, key: &str) -> Result<&'a Term, String> {
    map.as_map().and_then(|map| map.get(&Atom::new(key).into())).ok_or_else(|| format!("the request has no {key}"))
}

fn path(name: &Term) -> Result<PathBuf, String> {
    word(name).map(PathBuf::from).ok_or_else(|| format!("{name} is not a file name"))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(request: &str) -> Term {
        let request = external::encode(&compile::parse_term(request).unwrap());
        let framed = [&(request.len() as u32).to_be_bytes(), &request[..]].concat();
        external::decode(&serve(&framed[..], Vec::new())[4..]).unwrap()
    }

    #[test]
    fn a_plan_is_built_and_each_module_reported() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().display().to_string();
        for name in ["lib/m.erl", "releases/29/OTP_VERSION"] {
            crate::disk::write_if_different(&folder.path().join(name), b"-module(m).\nf() -> ok.").unwrap();
        }
        let plan = r#"#{root => "@", cache => "@/.ecc/cache", otp_root => "@", code_path => [], force => false,
            groups => [#{output => "@/ebin", options => [], first => [], folders => [{"@/lib", true}]}]}"#;
        insta::assert_snapshot!(reply(&format!("{{1, {}}}", plan.replace('@', &root))).to_string().replace(&root, ""), @r#"{ok,[#{log => <<>>,output => "/ebin/m.beam",problems => [{warning,"/lib/m.erl",{2,1},<<"function f/0 is unused">>}],source => "/lib/m.erl",state => compiled}],[]}"#);
    }

    #[test]
    fn a_newer_request_is_refused() {
        insta::assert_snapshot!(reply("{3, []}"), @r#"{error,<<"the plugin is from a newer ecc; run `ecc setup` again">>}"#);
    }
}
