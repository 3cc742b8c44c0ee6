//! Loading code into a running node, through `ecc_loader.erl`.

use std::fmt;
use std::process::Command;

use beam_lib::Beam;
use compile::{Compiler, ModuleBuilder, Options};
use term::{Atom, Release, Term, atom, external};

use crate::environment::Otp;
use crate::helper::{Helper, HelperError};

const SOURCE: &str = include_str!("ecc_loader.erl");

/// A connection to a running Erlang node, from a hidden node that lives as long as this value.
///
/// The hidden node is the installed `erl`, so `~/.erlang.cookie`, `ERL_FLAGS` and `ERL_EPMD_PORT` have their usual
/// effect. It connects to no other node, and accepts no connections. A lost connection is made again by the next load.
///
/// ```no_run
/// use otp::{CodePath, Node, OldCode, Otp};
///
/// let otp = Otp::new(CodePath::from_environment());
/// let node = Node::connect(&otp, "shop@localhost", None)?;
/// node.load_string("-module(tax). -export([rate/0]). rate() -> 0.2.", &compile::Options::default(), OldCode::Refuse)?;
/// # Ok::<(), otp::LoadError>(())
/// ```
pub struct Node<'a> {
    otp: &'a Otp,
    name: String,
    release: Release,
    helper: Helper,
}

/// The secret that a node shares with those that may connect to it. It cannot be printed.
#[derive(Clone)]
pub struct Cookie(String);

/// What to do about processes that still run the code from before the module's previous load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OldCode {
    /// Load nothing.
    #[default]
    Refuse,
    /// Kill them.
    Purge,
}

/// A process that runs a module's old code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OldCodeUser {
    /// The module.
    pub module: Atom,
    /// The process, as its own node prints it.
    pub pid: String,
    /// Its registered name.
    pub name: Option<Atom>,
}

/// Why code was not loaded. Except after [`LoadError::Interrupted`], the node runs the code that it ran before.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum LoadError {
    /// The source has errors.
    #[error("{0}")]
    Compile(#[from] Box<compile::Failure>),
    /// The bytes are no BEAM file.
    #[error("{0}")]
    Beam(#[from] beam_lib::Error),
    /// The node's name is malformed.
    #[error("{0:?} is not the name of a node, such as shop or shop@host")]
    BadName(String),
    /// The cookie is malformed.
    #[error("a cookie must be one line of 1 to 255 Latin-1 characters")]
    BadCookie,
    /// The local `erl` is missing or does not work.
    #[error("cannot run a local erl to connect from: {0}")]
    Local(String),
    /// No connection could be made.
    #[error("cannot reach {node}: {cause}")]
    Unreachable { node: String, cause: String },
    /// The node has another cookie.
    #[error("{node} refused the connection: wrong cookie")]
    WrongCookie { node: String },
    /// The node is too old.
    #[error("{node} runs OTP {release}, and ecc compiles for OTP 27 and later")]
    TooOld { node: String, release: u32 },
    /// Processes run old code, and loading would kill them.
    #[error("{}", .0.iter().map(|user| format!("{user} still runs old code of {}", user.module)).collect::<Vec<_>>().join("\n"))]
    OldCode(Vec<OldCodeUser>),
    /// The node's code server refused a module, for a reason of `code:atomic_load/1`.
    #[error("{node} cannot load {module}: {}", explain(*.reason))]
    Rejected { node: String, module: Atom, reason: Atom },
    /// The node stopped answering. It has loaded all of the modules or none.
    #[error("loading into {node} was interrupted: {cause}")]
    Interrupted { node: String, cause: String },
}

impl Cookie {
    /// The cookie with this text, less any white space around it.
    pub fn new(text: &str) -> Result<Self, LoadError> {
        let text = text.trim();
        let valid = (1..=Atom::MAX_CHARACTERS).contains(&text.chars().count())
            && text.chars().all(|character| !character.is_control() && character <= '\u{ff}');
        if valid { Ok(Cookie(text.into())) } else { Err(LoadError::BadCookie) }
    }
}

impl<'a> Node<'a> {
    /// Connects to `name`, which is on this host unless it has an `@`. Without a cookie, `erl` uses its own.
    pub fn connect(otp: &'a Otp, name: &str, cookie: Option<&Cookie>) -> Result<Self, LoadError> {
        if !is_node_name(name) {
            return Err(LoadError::BadName(name.into()));
        }
        let installation = otp.installation().ok_or(HelperError::NoErl)?;
        let mut command = Command::new(&installation.erl);
        // With a cookie at hand, `erl` must not insist on a file for one, or create it.
        command.args(["-hidden", "-start_epmd", "false"]).args(cookie.map(|_| "-nocookie"));
        let cookie = cookie.map_or(Term::Nil, |cookie| Atom::new(&cookie.0).into());
        let helper = Helper::serving(SOURCE, Term::list([Term::string(name), cookie]), installation, command)?;
        let mut node = Node { otp, name: name.into(), release: Release::default(), helper };
        let release = node.request(atom!("release").into())?.as_i64().unwrap_or_default() as u32;
        let supported = Release::from_number(release.min(Release::default().number()));
        node.release = supported.ok_or_else(|| LoadError::TooOld { node: name.into(), release })?;
        Ok(node)
    }

    /// The release to compile for.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Loads all of these BEAM files or none, and returns the processes that were killed for it.
    pub fn load(&self, beams: &[impl AsRef<[u8]>], old_code: OldCode) -> Result<Vec<OldCodeUser>, LoadError> {
        let beams: Vec<Term> = beams.iter().map(|bytes| loadable(bytes.as_ref())).collect::<Result<_, _>>()?;
        let old_code = if old_code == OldCode::Purge { atom!("purge") } else { atom!("refuse") };
        self.request(Term::tuple([atom!("load").into(), Term::list(beams), old_code.into()])).map(|list| users(&list))
    }

    /// Compiles a module's source for this node, and loads it.
    pub fn load_string(
        &self,
        source: &str,
        options: &Options,
        old_code: OldCode,
    ) -> Result<Vec<OldCodeUser>, LoadError> {
        let mut options = options.clone();
        options.release = self.release;
        self.load(&[Compiler::new(self.otp).string(source, &options)?.bytes], old_code)
    }

    /// Compiles a builder's module for this node, and loads it.
    pub fn load_builder(&self, builder: &ModuleBuilder, old_code: OldCode) -> Result<Vec<OldCodeUser>, LoadError> {
        let mut options = builder.options().clone();
        options.release = self.release;
        self.load(&[builder.compile_with(&options)?.bytes], old_code)
    }

    fn request(&self, request: Term) -> Result<Term, LoadError> {
        let reply = self.helper.call(&external::encode(&request))?;
        let Some([Term::Atom(tag), value]) = reply.as_tuple() else { return Err(HelperError::Stopped.into()) };
        let (node, cause) = (self.name.clone(), value.to_text().unwrap_or_default());
        Err(match (tag.as_str(), value.as_tuple()) {
            ("ok", _) => return Ok(value.clone()),
            ("unreachable", _) => LoadError::Unreachable { node, cause },
            ("cookie", _) => LoadError::WrongCookie { node },
            ("old_code", _) => LoadError::OldCode(users(value)),
            ("rejected", Some(&[Term::Atom(module), ref reason])) => {
                LoadError::Rejected { node, module, reason: reason.as_atom().unwrap_or(atom!("badfile")) }
            }
            ("interrupted", _) => LoadError::Interrupted { node, cause },
            _ => LoadError::Local(cause),
        })
    }
}

fn is_node_name(name: &str) -> bool {
    let (alive, host) = name.split_once('@').unwrap_or((name, "host"));
    let made_of = |part: &str, others: &str| {
        !part.is_empty() && part.chars().all(|character| character.is_alphanumeric() || others.contains(character))
    };
    name.len() <= 200 && made_of(alive, "_-") && made_of(host, "_-.:")
}

/// `{Module, File, Binary}`, where the file is the module's source, which `code:which/1` then names.
fn loadable(bytes: &[u8]) -> Result<Term, beam_lib::Error> {
    let beam = Beam::from_bytes(bytes)?;
    let information = beam.compile_info().unwrap_or_default();
    let source = information.elements().find_map(|entry| match entry.as_tuple()? {
        [key, source] if *key == atom!("source").into() => source.to_text(),
        _ => None,
    });
    Ok(Term::tuple([beam.module().into(), Term::string(&source.unwrap_or_default()), Term::binary(bytes)]))
}

fn users(list: &Term) -> Vec<OldCodeUser> {
    let user = |user: &Term| {
        let [module, pid, name] = user.as_tuple()? else { return None };
        Some(OldCodeUser { module: module.as_atom()?, pid: pid.to_text()?, name: name.as_atom() })
    };
    list.elements().filter_map(user).collect()
}

fn explain(reason: Atom) -> &'static str {
    match reason.as_str() {
        "badfile" => "the code is damaged, or for another release",
        "duplicated" => "the module is given twice",
        "sticky_directory" => "it would replace a module of OTP that the node protects",
        "on_load_not_allowed" => "a module with -on_load cannot be loaded together with others",
        "on_load_failure" => "its -on_load function failed",
        "pending_on_load" => "its -on_load function is still running",
        "not_purged" => "someone else has just loaded it, and a process runs its old code",
        other => other,
    }
}

impl From<HelperError> for LoadError {
    fn from(error: HelperError) -> Self {
        LoadError::Local(if let HelperError::Stopped = error { "it stopped".into() } else { error.to_string() })
    }
}

impl fmt::Debug for Cookie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cookie(..)")
    }
}

/// `process <0.90.0> (name)`
impl fmt::Display for OldCodeUser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "process {}", self.pid)?;
        self.name.map_or(Ok(()), |name| write!(f, " ({name})"))
    }
}
