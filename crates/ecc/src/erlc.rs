//! erlc's command line, for every command that takes it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use compile::{CompileOption, Options, Stage};
use diagnostic::Format;
use otp::{CodePath, Installation, Otp, VmFlags};
use term::{Atom, Term, atom};

use crate::console;
use crate::target::Target;

pub const USAGE: &str = include_str!("usage.txt");

/// What the arguments ask for.
pub struct Invocation {
    pub files: Vec<PathBuf>,
    pub options: Options,
    /// The arguments that erlc has too, apart from the files.
    pub erlc_flags: Vec<OsString>,
    /// The code path and the installed OTP.
    pub otp: Otp,
    /// Something to show instead of compiling.
    pub question: Option<Question>,
    /// The file whose text comes from standard input.
    pub stdin_path: Option<PathBuf>,
}

pub enum Question {
    Help,
    Features,
    Feature(String),
}

#[derive(Default)]
struct Parser {
    files: Vec<PathBuf>,
    erlc_flags: Vec<OsString>,
    defines: Vec<CompileOption>,
    includes: Vec<PathBuf>,
    /// The options that erlc puts before the `+term`s, last one first.
    leading: Vec<CompileOption>,
    trailing: Vec<CompileOption>,
    folder: Option<PathBuf>,
    /// The file that `-o` named, which erlc heeds only for a grammar.
    named_file: Option<PathBuf>,
    quiet: bool,
    verbose: bool,
    code_path: CodePath,
    own: Options,
    target: Target,
    error_format: Option<Format>,
    stdin_path: Option<PathBuf>,
    question: Option<Question>,
}

type Rest<'a> = std::slice::Iter<'a, OsString>;

impl Invocation {
    /// Reads the arguments after the command's name, and the variables that erlc reads.
    pub fn parse(arguments: &[OsString]) -> Result<Self, String> {
        let mut parser = Parser::default();
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            let text = argument.to_string_lossy();
            if text == "--" {
                parser.files.extend(rest.by_ref().map(PathBuf::from));
            } else if let Some(flag) = text.strip_prefix("--") {
                parser.long_flag(flag, &mut rest)?;
            } else if let Some(flag) = text.strip_prefix('-') {
                let following = rest.as_slice();
                parser.flag(flag, &mut rest)?;
                parser.erlc_flags.push(argument.clone());
                parser.erlc_flags.extend_from_slice(&following[..following.len() - rest.len()]);
            } else if let Some(option) = text.strip_prefix('+') {
                parser.trailing.push(CompileOption::from_term(&term(option)?));
                parser.erlc_flags.push(argument.clone());
            } else {
                parser.files.push(argument.into());
            }
        }
        parser.finish()
    }
}

impl Parser {
    /// The flags that erlc does not have.
    fn long_flag(&mut self, flag: &str, rest: &mut Rest) -> Result<(), String> {
        let (name, attached) = flag.split_once('=').unwrap_or((flag, ""));
        let mut value = || value(&format!("-{name}"), attached, rest);
        match name {
            "help" => self.question = Some(Question::Help),
            "legacy-chunks" => self.own.legacy_chunks = true,
            "lr1" => self.trailing.push(CompileOption::Other(atom!("lr1").into())),
            "output" => self.own.output = Some(value()?.into()),
            "emit" => {
                self.own.emit = Some(match value()?.to_str() {
                    Some("core") => Stage::Core,
                    Some("ssa") => Stage::Ssa,
                    _ => return Err("--emit takes core or ssa".into()),
                });
            }
            "error-format" => self.error_format = Some(console::parse_error_format(&value()?.to_string_lossy())?),
            "stdin-path" => self.stdin_path = Some(value()?.into()),
            "target" => self.target.release = Some(value()?.to_string_lossy().parse()?),
            "otp-root" => self.target.root = Some(value()?.into()),
            _ => return Err(unknown(&format!("-{flag}"))),
        }
        Ok(())
    }

    fn flag(&mut self, flag: &str, rest: &mut Rest) -> Result<(), String> {
        use CompileOption::*;
        const WITH_VALUE: [&str; 12] =
            ["enable-feature", "disable-feature", "describe-feature", "pa", "pz", "MF", "MT", "MQ", "b", "D", "I", "o"];
        if let Some((name, attached)) = WITH_VALUE.iter().find_map(|name| Some((name, flag.strip_prefix(name)?))) {
            return self.flag_with_value(name, value(name, attached, rest)?);
        }
        match flag {
            "help" | "h" => self.question = Some(Question::Help),
            "list-features" => self.question = Some(Question::Features),
            "v" => self.verbose = true,
            "E" => self.leading.push(ListExpanded),
            "P" => self.leading.push(ListPreprocessed),
            "S" => self.leading.push(ListAssembly),
            "M" => self
                .leading
                .extend([Other(Term::tuple([atom!("makedep_output").into(), atom!("standard_io").into()])), Makedep]),
            "MD" => self.leading.push(Makedep),
            "MMD" => self.leading.push(MakedepSideEffect),
            "MG" => self.leading.push(MakedepAddMissing),
            "MP" => self.leading.push(MakedepPhony),
            "Werror" => self.leading.push(WarningsAsErrors),
            "W" | "Wall" => self.quiet = false,
            _ if let Some(level) = flag.strip_prefix('W').and_then(|level| level.parse::<i64>().ok()) => {
                self.quiet = level == 0
            }
            // These steer erlc's own VM, or compilers of other languages.
            "d" | "server" | "no-server" | "smp" => {}
            _ if flag.starts_with('O') => {}
            _ => return Err(unknown(flag)),
        }
        Ok(())
    }

    fn flag_with_value(&mut self, name: &str, value: OsString) -> Result<(), String> {
        use CompileOption::*;
        let text = value.to_string_lossy().into_owned();
        match name {
            "enable-feature" | "disable-feature" => {
                self.trailing.push(Feature(Atom::new(&text), name == "enable-feature"))
            }
            "describe-feature" => self.question = Some(Question::Feature(text)),
            "pa" => self.code_path.front.push(value.into()),
            "pz" => self.code_path.back.insert(0, value.into()),
            "MF" => self.leading.extend([MakedepOutput(value.into()), Makedep]),
            "MT" => self.leading.push(MakedepTarget(text)),
            "MQ" => self.leading.extend([MakedepTarget(text), MakedepQuoteTarget]),
            "D" => {
                let (name, value) = text.split_once('=').unwrap_or((&text, ""));
                self.defines.push(Define(Atom::new(name), (!value.is_empty()).then(|| term(value)).transpose()?));
            }
            "I" => self.includes.push(value.into()),
            "o" => {
                let path = PathBuf::from(value);
                if path.metadata().map_or(path.extension().is_some(), |found| found.is_file()) {
                    self.named_file = Some(path);
                } else {
                    self.folder = Some(path);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Invocation, String> {
        use CompileOption::*;
        if (self.named_file.is_some() || self.own.output.is_some()) && self.files.len() > 1 {
            return Err("Output file name given, but more than one input file.".into());
        }
        let here =
            env::current_dir().map_err(|error| format!("no current folder: {}", compile::describe_io_error(&error)))?;
        let absolute = |path: &Path| here.join(path).components().collect::<PathBuf>();
        let folder = self.folder.as_deref().map_or(here.clone(), absolute);

        let mut options = self.own;
        if let (Some(named), [file]) = (&self.named_file, &self.files[..]) {
            if is_for_parsetools(file) {
                options.output.get_or_insert(named.with_extension("erl"));
            } else if !console::is_called_erlc() && absolute(named).with_extension("") != folder.join(stem(file)) {
                let note = "is ignored, as by erlc: -o takes a folder that exists, and --output names a file";
                console::error(&format!("-o {} {note}\n", named.display()));
            }
        }
        options.extend(environment_options());
        options.extend(self.verbose.then(|| Other(atom!("verbose").into())));
        options.extend((!self.quiet).then_some(ReportWarnings));
        options.extend(self.defines.into_iter().rev());
        let cwd = Term::tuple([atom!("cwd").into(), Term::string(&here.to_string_lossy())]);
        options.extend([ReportErrors, Other(cwd), OutDir(folder.clone())]);
        options.extend(self.includes.iter().map(|folder| Include(absolute(folder))));
        options.extend(self.leading.into_iter().rev().chain(self.trailing));

        self.code_path.output = (self.files.len() > 1).then_some(folder);
        self.target.root = self.target.root.or_else(|| Some(emulator()?.root));
        let (installation, release) = self.target.resolve()?;
        let vm_flags = VmFlags::from_environment(release);
        let otp = Otp::new(vm_flags.code_path(self.code_path)).with_installation(installation);
        (options.release, options.preset_features) = (release, vm_flags.features());
        let shortened =
            |file: &PathBuf| absolute(file).strip_prefix(&here).map_or_else(|_| absolute(file), PathBuf::from);
        options.error_format = console::error_format(self.error_format, options.release);
        let (files, stdin_path) = (self.files.iter().map(shortened).collect(), self.stdin_path.as_ref().map(shortened));
        Ok(Invocation { files, options, erlc_flags: self.erlc_flags, otp, question: self.question, stdin_path })
    }
}

/// Whether yecc or leex takes this file.
pub fn is_for_parsetools(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "yrl" || extension == "xrl")
}

fn stem(file: &Path) -> &Path {
    Path::new(file.file_stem().unwrap_or_default())
}

/// The OTP whose `erl` is named by its path in `ERLC_EMULATOR`.
fn emulator() -> Option<Installation> {
    env::var_os("ERLC_EMULATOR").map(PathBuf::from).filter(|erl| erl.is_file()).and_then(Installation::of)
}

/// OTP's own erlc.
pub fn real_erlc(otp: &Otp) -> Result<Command, String> {
    let erlc = otp.installation().ok_or("this needs OTP's own erlc, and there is no erl on PATH")?.erlc();
    let is_this_program = erlc.canonicalize().ok() == env::current_exe().and_then(|this| this.canonicalize()).ok();
    // A copy of ecc in erlc's place would go on starting itself.
    if !erlc.is_file() || is_this_program || env::var_os("ECC_STARTED_ERLC").is_some() {
        return Err(format!("this needs OTP's own erlc, which is not at {}", erlc.display()));
    }
    let mut command = Command::new(&erlc);
    command.env("ECC_STARTED_ERLC", "1").env("ERLC_EMULATOR", erlc.with_file_name("erl"));
    Ok(command)
}

/// The options in `ERL_COMPILER_OPTIONS`.
pub fn environment_options() -> Vec<CompileOption> {
    let text = env::var("ERL_COMPILER_OPTIONS").unwrap_or_default();
    if text.trim().is_empty() {
        return Vec::new();
    }
    match compile::parse_term(&text) {
        Ok(list @ (Term::Nil | Term::Cons(_))) => list.elements().map(CompileOption::from_term).collect(),
        Ok(option) => vec![CompileOption::from_term(&option)],
        Err(_) => {
            console::error("Ignoring bad term in ERL_COMPILER_OPTIONS\n");
            Vec::new()
        }
    }
}

/// A flag's value: the rest of its own argument, or else the next one.
pub fn value(name: &str, attached: &str, rest: &mut Rest) -> Result<OsString, String> {
    if !attached.is_empty() {
        return Ok(attached.into());
    }
    let next = rest.next().filter(|next| !next.is_empty() && !next.as_encoded_bytes().starts_with(b"-"));
    next.cloned().ok_or_else(|| format!("No value given to -{name} option"))
}

fn term(text: &str) -> Result<Term, String> {
    compile::parse_term(text).map_err(|problem| format!("{}: {text}", problem.message))
}

fn unknown(flag: &str) -> String {
    format!("Unknown option: -{flag}\n{}", USAGE.trim_end())
}
