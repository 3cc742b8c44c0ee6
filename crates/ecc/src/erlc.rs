//! erlc's command line, for every command that takes it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use compile::{CompileOption, Options, Stage};
use diagnostic::Format;
use otp::erlc::{Flags, Rest, listed_options, value};
use otp::{Installation, Otp, VmFlags};

use crate::console;
use crate::target::Target;

pub const USAGE: &str = include_str!("usage.txt");

pub const NO_OTP: &str = "this needs OTP's own erlc, and there is no erl on PATH";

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
    flags: Flags,
    folder: Option<PathBuf>,
    /// The file that `-o` named, which erlc heeds only for a grammar.
    named_file: Option<PathBuf>,
    own: Options,
    target: Target,
    error_format: Option<Format>,
    stdin_path: Option<PathBuf>,
    question: Option<Question>,
}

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
            } else if text.starts_with(['-', '+']) {
                let following = rest.as_slice();
                parser.flag(&text, &mut rest)?;
                parser.erlc_flags.push(argument.clone());
                parser.erlc_flags.extend_from_slice(&following[..following.len() - rest.len()]);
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
            "lr1" => _ = self.flags.take("+lr1", rest)?,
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
            _ => return Err(unknown(&format!("--{flag}"))),
        }
        Ok(())
    }

    fn flag(&mut self, flag: &str, rest: &mut Rest) -> Result<(), String> {
        match flag {
            "-help" | "-h" => self.question = Some(Question::Help),
            "-list-features" => self.question = Some(Question::Features),
            _ if let Some(attached) = flag.strip_prefix("-describe-feature") => {
                let name = value("describe-feature", attached, rest)?;
                self.question = Some(Question::Feature(name.to_string_lossy().into()));
            }
            _ if let Some(attached) = flag.strip_prefix("-o") => {
                let path = PathBuf::from(value("o", attached, rest)?);
                let is_file = path.metadata().map_or(path.extension().is_some(), |found| found.is_file());
                *(if is_file { &mut self.named_file } else { &mut self.folder }) = Some(path);
            }
            _ if self.flags.take(flag, rest)? => {}
            _ => return Err(unknown(flag)),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Invocation, String> {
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
        options.extend(self.flags.options(&here, &folder));

        let mut code_path = self.flags.code_path().clone();
        code_path.output = (self.files.len() > 1).then_some(folder);
        self.target.root = self.target.root.or_else(|| Some(emulator()?.root));
        let (installation, release) = self.target.resolve()?;
        let vm_flags = VmFlags::from_environment(release);
        let otp = Otp::new(vm_flags.code_path(code_path))
            .with_installation(installation)
            .with_server(env::current_exe().ok());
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

/// The OTP that erlc would run, going by the environment alone.
pub fn installation() -> Option<Installation> {
    emulator().or_else(Installation::find)
}

/// OTP's own erlc.
pub fn real_erlc(otp: &Otp) -> Result<Command, String> {
    otp.installation().ok_or(NO_OTP)?.erlc_command()
}

/// The options in `ERL_COMPILER_OPTIONS`.
pub fn environment_options() -> Vec<CompileOption> {
    listed_options(&env::var("ERL_COMPILER_OPTIONS").unwrap_or_default()).unwrap_or_else(|| {
        console::error("Ignoring bad term in ERL_COMPILER_OPTIONS\n");
        Vec::new()
    })
}

fn unknown(flag: &str) -> String {
    format!("Unknown option: {flag}\n{}", USAGE.trim_end())
}
