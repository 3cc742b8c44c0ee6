//! `ecc eval`, and what it shares with `ecc shell`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use compile::{Compiler, Environment, ModuleBuilder};
use diagnostic::{Format, Sources};
use erl_eval::{Error, Interpreter, Reply, Session};
use erl_scan::{Continuation, Source, Token, TokenKind, Tokens};
use otp::{CodePath, Otp};
use term::{Atom, Release, Term, atom};

use crate::console;
use crate::erlc::Invocation;
use crate::status::{Status, status};
use crate::terms::{Input, Style};

#[derive(clap::Args)]
pub struct Arguments {
    /// Expressions and definitions, each ending in a full stop; `-` for standard input
    #[arg(allow_hyphen_values = true)]
    expressions: String,
    #[command(flatten)]
    setting: Setting,
    #[command(flatten)]
    style: Style,
}

/// The modules that expressions can call.
#[derive(clap::Args)]
pub struct Setting {
    /// Load a .erl file, or a .beam file with debug information
    #[arg(short, long = "module", value_name = "FILE")]
    modules: Vec<PathBuf>,
    /// Look for the modules' headers in this folder
    #[arg(short = 'I', value_name = "FOLDER")]
    includes: Vec<String>,
    /// Define a macro, for the modules and the expressions
    #[arg(short = 'D', value_name = "NAME[=TERM]")]
    defines: Vec<String>,
    /// Look for other modules in this folder of .beam files, before ERL_LIBS and OTP
    #[arg(long = "pa", value_name = "FOLDER")]
    code_path: Vec<PathBuf>,
}

/// An interpreter that can print, tell the time, and find modules.
pub struct Evaluator {
    pub interpreter: Arc<Interpreter>,
    pub otp: Arc<Otp>,
    /// The modules that were loaded by name, with their files.
    pub loaded: Vec<(Atom, PathBuf)>,
    pub macros: Vec<(Atom, Term)>,
    flags: Vec<OsString>,
}

pub fn run(Arguments { expressions, setting, style }: Arguments) -> Status {
    let Some(evaluator) = Evaluator::new(setting)? else { return status(false) };
    let (name, text) = match &*expressions {
        "-" => Input::read(Path::new("-")).and_then(|input| Ok((input.name.clone(), input.text()?)))?,
        _ => ("<input>".into(), expressions),
    };
    let (mut session, mut scanner) = (Session::new(&name), Continuation::default());
    // As in a script, a first line may name the program that runs it.
    scanner.feed(&if text.starts_with("#!") { text.replacen('#', "%", 1) } else { text.clone() });
    scanner.finish();
    while let Some(tokens) = scanner.next_form() {
        let tokens = tokens.map_err(|problem| Error::Invalid(vec![problem.in_file(&*name)]));
        match tokens.and_then(|tokens| session.enter(&evaluator.interpreter, &evaluator.expand(&tokens))) {
            Ok(Reply::Value(value)) => style.print([value]),
            Ok(_) => {}
            Err(error) => {
                evaluator.report(&error, &name, &text);
                return status(false);
            }
        }
    }
    status(true)
}

impl Evaluator {
    /// `None` if a module has errors, which have then been shown.
    pub fn new(setting: Setting) -> Result<Option<Self>, String> {
        let mut code_path = CodePath::from_environment();
        code_path.front.splice(..0, setting.code_path.iter().cloned());
        let (otp, mut interpreter) = (Arc::new(Otp::new(code_path)), Interpreter::new());
        let library = otp.clone();
        interpreter.set_library(move |module| std::fs::read(library.which(module)?).ok());
        crate::system::register(&mut interpreter, &otp);

        let flags = (setting.includes.iter().map(|folder| format!("-I{folder}")))
            .chain(setting.defines.iter().map(|definition| format!("-D{definition}")))
            .chain(setting.code_path.iter().map(|folder| format!("-pa{}", folder.display())));
        let flags = flags.map(OsString::from).collect();
        let macros = setting.defines.iter().filter_map(|text| super::forms::definition(text).ok()).collect();
        let mut evaluator = Evaluator { interpreter: interpreter.into(), otp, loaded: Vec::new(), macros, flags };
        for file in &setting.modules {
            if evaluator.load(file)?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(evaluator))
    }

    /// How source files are compiled.
    pub fn invocation(&self) -> Result<Invocation, String> {
        let mut invocation = Invocation::parse(&self.flags)?;
        invocation.options.release = Release::default();
        Ok(invocation)
    }

    /// Puts in the values of the macros from the command line.
    pub fn expand(&self, tokens: &Tokens) -> Tokens {
        let mut expanded = tokens.clone();
        expanded.list.clear();
        for &token in &tokens.list {
            let is_named =
                |(name, _): &&(Atom, Term)| [TokenKind::Var(*name), TokenKind::Atom(*name)].contains(&token.kind);
            let value =
                self.macros.iter().find(is_named).and_then(|(_, value)| erl_scan::string(&value.to_string()).ok());
            match value.filter(|_| expanded.list.pop_if(|last| last.kind == TokenKind::Question).is_some()) {
                Some(value) => {
                    let rebase = expanded.literals.append(&value.literals);
                    expanded.list.extend(value.list.iter().map(|&part| Token { at: token.at, ..rebase.apply(part) }));
                }
                None => expanded.list.push(token),
            }
        }
        expanded
    }

    /// Loads a module, or shows its errors. Source goes through the compiler, for headers and parse transforms.
    pub fn load(&mut self, file: &Path) -> Result<Option<Atom>, String> {
        let loaded = if file.extension().is_some_and(|extension| extension == "beam") {
            self.interpreter.load_beam(&Input::read(file)?.bytes)
        } else {
            let Invocation { options, otp, .. } = self.invocation()?;
            // The forms keep their spans, which a BEAM file would lose.
            match ModuleBuilder::from_parsed(Compiler::new(&otp).parse(file, &options)) {
                Ok(module) => self.interpreter.load_forms(&module.to_forms()),
                Err(failure) => {
                    console::error(&compile::report(&Err(failure), &options, &mut sources("", "")));
                    return Ok(None);
                }
            }
        };
        match loaded {
            Ok(module) => Ok(Some(self.loaded.push_mut((module, file.into())).0)),
            Err(error @ Error::Invalid(_)) => Err(format!("{}: {error}", file.display())),
            Err(error) => {
                self.report(&error, "", "");
                Ok(None)
            }
        }
    }

    /// Shows an error in input that has this name and text.
    pub fn report(&self, error: &Error, name: &str, text: &str) {
        let format = console::error_format(Some(Format::Rich { colour: true }), Release::default());
        console::error(&error.render(format == Format::Rich { colour: true }, &mut sources(name, text)));
        if matches!(error, Error::Exception(exception) if exception.reason == atom!("undef").into())
            && self.otp.installation().is_none()
        {
            console::error("note: no erl was found on PATH, so of OTP only the built-in functions are there\n");
        }
    }
}

fn sources<'a>(name: &'a str, text: &'a str) -> Sources<'a> {
    Sources::new(move |file| match file {
        _ if file == name => Some(text.into()),
        _ => Some(Source::decode(&Source::read(Path::new(file)).ok()?).text.into_owned()),
    })
}
