//! `ecc load`: compiles modules for a running node, and loads them into it.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use beam_lib::Beam;
use compile::{CompileOption, Compiler, Files, Options};
use diagnostic::Sources;
use erl_scan::Source;
use otp::{Cookie, LoadError, Node, OldCode, Otp, erlc};

use super::check::Unsaved;
use crate::console;
use crate::erlc::Invocation;
use crate::status::{Status, status};
use crate::terms::Input;

pub const USAGE: &str = "\
Usage: ecc load --node NAME [OPTIONS] FILE...

Compiles .erl files for a running node and loads them, with any .beam files, all or none. The file - is source on
standard input. Writes no files. Takes the options of `ecc compile`, and:

  --node NAME             the node: name, name@host or name@host.domain
  --purge                 kill processes that still run old code, instead of refusing to load
  --cookie-file FILE      read the cookie from FILE, instead of $ECC_COOKIE or ~/.erlang.cookie
";

/// The name that messages give the source on standard input.
const STDIN: &str = "<stdin>.erl";

/// How to get code into a node.
#[derive(clap::Args, Default)]
pub struct Access {
    /// Kill processes that still run old code, instead of refusing to load
    #[arg(long, requires = "load")]
    purge: bool,
    /// Read the cookie from this file, instead of $ECC_COOKIE or ~/.erlang.cookie
    #[arg(long, value_name = "FILE", requires = "load")]
    cookie_file: Option<PathBuf>,
}

pub fn run(arguments: &[OsString]) -> Status {
    let (mut name, mut access, mut stdin, mut others) = (None, Access::default(), Vec::new(), Vec::new());
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy();
        match text.split_once('=').unwrap_or((&text, "")) {
            ("--node", attached) => name = Some(erlc::value("-node", attached, &mut rest)?),
            ("--cookie-file", attached) => {
                access.cookie_file = Some(erlc::value("-cookie-file", attached, &mut rest)?.into());
            }
            ("--cookie" | "-setcookie", _) => {
                return Err("other users can read a command line: give --cookie-file, or set ECC_COOKIE".into());
            }
            ("--purge", "") => access.purge = true,
            ("-", "") => {
                stdin = Input::read(Path::new("-"))?.bytes;
                others.push(STDIN.into());
            }
            _ => others.push(argument.clone()),
        }
    }
    let Invocation { files, mut options, otp, question, .. } = Invocation::parse(&others)?;
    if question.is_some() {
        console::output(crate::usage::with_compile_flags(USAGE));
        return status(true);
    }
    let name = name.filter(|_| !files.is_empty()).ok_or(USAGE.trim_end())?;
    let name = name.to_string_lossy();
    let environment = Unsaved { path: std::path::absolute(STDIN)?, text: stdin, otp };
    let node = access.connect(&environment.otp, &name)?;
    options.release = node.release();
    options.push(CompileOption::Binary);
    access.load(&node, &name, &beams(files, &options, &environment)?)?;
    status(true)
}

/// The code of each file, compiled if it is source.
fn beams(files: Vec<PathBuf>, options: &Options, environment: &Unsaved) -> Result<Vec<Vec<u8>>, String> {
    let (compiled, sources): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.extension().is_some_and(|extension| extension == "beam"));
    let mut beams = Vec::new();
    for file in compiled {
        let Input { name, bytes } = Input::read(&file)?;
        Beam::from_bytes(&bytes).map_err(|error| format!("{name}: {error}"))?;
        beams.push(Some(bytes));
    }
    let read = |name: &str| Some(Source::decode(&environment.read(Path::new(name)).ok()?).text.into_owned());
    for outcome in Compiler::new(environment).files(&sources, options, |outcome| outcome) {
        console::error(&compile::report(&outcome, options, &mut Sources::new(read)));
        beams.push(outcome.ok().map(|compiled| compiled.bytes));
    }
    beams.into_iter().collect::<Option<_>>().ok_or_else(|| "compilation failed; nothing was loaded".into())
}

impl Access {
    fn connect<'a>(&self, otp: &'a Otp, name: &str) -> Result<Node<'a>, String> {
        Node::connect(otp, name, self.cookie()?.as_ref()).map_err(describe)
    }

    fn cookie(&self) -> Result<Option<Cookie>, String> {
        let (origin, text) = match (&self.cookie_file, env::var_os("ECC_COOKIE")) {
            (Some(file), _) => Input::read(file).and_then(|file| Ok((file.name.clone(), file.text()?)))?,
            (None, Some(text)) => ("ECC_COOKIE".into(), text.to_string_lossy().into_owned()),
            (None, None) => return Ok(None),
        };
        Cookie::new(&text).map(Some).map_err(|error| format!("{origin}: {error}"))
    }

    /// Loads the modules, and says so.
    fn load(&self, node: &Node, name: &str, beams: &[Vec<u8>]) -> Result<(), String> {
        for user in node.load(beams, if self.purge { OldCode::Purge } else { OldCode::Refuse }).map_err(describe)? {
            console::output(format!("killed {user}, which ran old code of {}\n", user.module));
        }
        let modules: Vec<_> = beams.iter().flat_map(Beam::from_bytes).map(|beam| beam.module().to_string()).collect();
        console::output(format!("loaded {} into {name}\n", modules.join(", ")));
        Ok(())
    }
}

/// Keeps a node up to date with a project.
pub struct Updater<'a> {
    access: &'a Access,
    name: &'a str,
    node: Node<'a>,
    /// The BEAM files that have been written and not loaded.
    pending: BTreeSet<PathBuf>,
}

impl<'a> Updater<'a> {
    pub fn new(access: &'a Access, otp: &'a Otp, name: &'a str) -> Result<Self, String> {
        Ok(Updater { access, name, node: access.connect(otp, name)?, pending: BTreeSet::new() })
    }

    pub fn release(&self) -> term::Release {
        self.node.release()
    }

    /// Loads what a build has compiled. If the build or the load fails, that waits for the next build.
    pub fn follow(&mut self, report: &build::Report) -> Result<(), String> {
        self.pending.extend(report.compiled().map(|module| module.output.clone()));
        self.pending.retain(|file| !report.removed.contains(file));
        if report.succeeded() && !self.pending.is_empty() {
            let beams: Result<Vec<_>, String> = self.pending.iter().map(|file| Ok(Input::read(file)?.bytes)).collect();
            self.access.load(&self.node, self.name, &beams?)?;
            self.pending.clear();
        }
        Ok(())
    }
}

fn describe(error: LoadError) -> String {
    let advice = match error {
        LoadError::Interrupted { .. } => return error.to_string(),
        LoadError::OldCode(_) => "; --purge kills such processes",
        LoadError::WrongCookie { .. } => "; the cookie comes from --cookie-file, $ECC_COOKIE or ~/.erlang.cookie",
        _ => "",
    };
    format!("{error}\nnothing was loaded{advice}")
}
