//! `ecc eval`, and what it shares with `ecc shell`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use compile::{Compiler, Environment, ModuleBuilder};
use diagnostic::{Format, Sources};
use erl_eval::{Error, Interpreter, Reply, Session};
use erl_scan::{Continuation, Source};
use otp::{CodePath, Otp};
use term::{Atom, BigInt, Mfa, Release, Term, atom};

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
    /// Define a macro for the modules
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
    /// The modules that were loaded by name.
    pub loaded: Vec<Atom>,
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
        match tokens.and_then(|tokens| session.enter(&evaluator.interpreter, &tokens)) {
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
        interpreter.set_output(|text| console::output(text));
        register_system(&mut interpreter);

        let flags = (setting.includes.iter().map(|folder| format!("-I{folder}")))
            .chain(setting.defines.iter().map(|definition| format!("-D{definition}")))
            .chain(setting.code_path.iter().map(|folder| format!("-pa{}", folder.display())));
        let flags = flags.map(OsString::from).collect();
        let mut evaluator = Evaluator { interpreter: interpreter.into(), otp, loaded: Vec::new(), flags };
        for file in &setting.modules {
            if evaluator.load(file)?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(evaluator))
    }

    /// Loads a module, or shows its errors. Source goes through the compiler, for headers and parse transforms.
    pub fn load(&mut self, file: &Path) -> Result<Option<Atom>, String> {
        let loaded = if file.extension().is_some_and(|extension| extension == "beam") {
            self.interpreter.load_beam(&Input::read(file)?.bytes)
        } else {
            let Invocation { mut options, otp, .. } = Invocation::parse(&self.flags)?;
            options.release = Release::default();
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
            Ok(module) => Ok(Some(*self.loaded.push_mut(module))),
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

/// The values of `persistent_term`, without which OTP's scanner and much else will not start.
fn persistent() -> MutexGuard<'static, BTreeMap<Term, Term>> {
    static TERMS: Mutex<BTreeMap<Term, Term>> = Mutex::new(BTreeMap::new());
    TERMS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The clocks, the environment, persistent terms, and stopping.
fn register_system(interpreter: &mut Interpreter) {
    let mut register = |module: &str, name: &str, arities: &[u32], function: fn(&[Term]) -> Option<Term>| {
        for &arity in arities {
            let mfa = Mfa { module: module.into(), function: name.into(), arity };
            interpreter.register_raw(mfa, move |arguments| function(arguments).ok_or(Atom::BADARG.into()));
        }
    };
    for module in ["erlang", "os"] {
        register(module, "system_time", &[0, 1], |unit| in_unit(since_1970(), unit.first()));
        register(module, "timestamp", &[0], |_| {
            let now = since_1970();
            let (seconds, micros) = (now.as_secs(), now.subsec_micros());
            Some(Term::tuple([(seconds / 1_000_000).into(), (seconds % 1_000_000).into(), micros.into()]))
        });
    }
    register("erlang", "monotonic_time", &[0, 1], |unit| {
        static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
        in_unit(START.elapsed(), unit.first())
    });
    register("erts_internal", "time_unit", &[0], |_| Some(1_000_000_000.into()));
    register("io", "printable_range", &[0], |_| Some(atom!("latin1").into()));
    register("file", "native_name_encoding", &[0], |_| Some(atom!("utf8").into()));
    register("init", "get_arguments", &[0], |_| Some(Term::Nil));
    register("persistent_term", "get", &[1, 2], |key| persistent().get(&key[0]).or(key.get(1)).cloned());
    register("persistent_term", "erase", &[1], |key| Some(persistent().remove(&key[0]).is_some().into()));
    register("persistent_term", "put", &[2], |pair| {
        persistent().insert(pair[0].clone(), pair[1].clone());
        Some(Atom::OK.into())
    });
    register("erlang", "display", &[1], |terms| {
        console::output(format!("{}\n", terms[0]));
        Some(true.into())
    });
    register("os", "getenv", &[1], |name| {
        Some(std::env::var(name[0].to_text()?).map_or(false.into(), |value| Term::string(&value)))
    });
    register("erlang", "halt", &[0, 1], |status| {
        std::process::exit(status.first().map_or(Some(0), |status| u8::try_from(status.as_i64()?).ok())?.into())
    });
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn in_unit(time: Duration, unit: Option<&Term>) -> Option<Term> {
    let per_second = match unit {
        Some(&Term::Integer(parts @ 1..)) => parts,
        _ => match unit.map_or(Some("native"), |unit| Some(unit.as_atom()?.as_str()))? {
            "second" => 1,
            "millisecond" => 1_000,
            "microsecond" => 1_000_000,
            "nanosecond" | "native" | "perf_counter" => 1_000_000_000,
            _ => return None,
        },
    };
    Some((BigInt::from(time.as_nanos()) * per_second / 1_000_000_000_i64).into())
}
