//! `ecc shell`: reads, evaluates and prints, with history and completion on a terminal.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use beam_lib::Beam;
use compile::{CompileOption, Compiler, Environment};
use erl_eval::{Error, Interpreter, Reply, Session};
use erl_parse::ast::{Attribute, Form};
use erl_parse::internal::is_auto_imported;
use erl_scan::{Continuation, Token, TokenKind as T, Tokens};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor};
use term::{Atom, FunctionName, Release, Term, atom};

use super::eval::{Evaluator, Setting};
use crate::erlc::Invocation;
use crate::status::{Status, status};
use crate::{beam_files, console, documentation};

/// What messages call everything that has been typed.
const INPUT: &str = "<shell>";

const HELP: &str = "\
Type expressions, functions or -record definitions, each ending in a full stop. Tab completes; Ctrl-C interrupts.
b().       show the variables
f().       forget them all
f(X).      forget X
v(N)       the value of input N; v(-1) is that of the one before
c(File).   load a module, or load it again
rd(N, {}). define a record
rr(File).  define the records of a header or a module
h(M).      show the documentation of a module; h(M, F) and h(M, F, A) that of a function
q().       leave, as does Ctrl-D
";

struct Shell {
    evaluator: Evaluator,
    session: Session,
    /// All the lines so far. An error can be in a function from long ago.
    transcript: String,
    /// The value of each input, if it has had one.
    values: Vec<Option<Term>>,
}

pub fn run(setting: Setting) -> Status {
    let Some(evaluator) = Evaluator::new(setting)? else { return status(false) };
    let shell = Shell { evaluator, session: Session::new(INPUT), transcript: String::new(), values: Vec::new() };
    let mut editor = Editor::<Shell, DefaultHistory>::with_config(
        Config::builder().completion_type(CompletionType::List).max_history_size(1000)?.build(),
    )?;
    let is_interactive = io::stdin().is_terminal();
    let history = history_file().filter(|_| is_interactive);
    if is_interactive {
        console::output(format!("ecc {} shell. help(). lists the commands.\n", env!("CARGO_PKG_VERSION")));
        history.iter().for_each(|file| _ = editor.load_history(file));
        interrupt_on_ctrl_c(shell.evaluator.interpreter.clone())?;
    }
    editor.set_helper(Some(shell));

    let (mut scanner, mut number, mut entry, mut ended) = (Continuation::default(), 1, String::new(), false);
    while !ended {
        let prompt = if entry.is_empty() { format!("{number}> ") } else { ".. ".into() };
        let read = editor.readline(if is_interactive { &prompt } else { "" });
        let shell = editor.helper_mut().expect("the editor was given the shell");
        match read {
            Ok(line) => {
                let line = line.trim_start_matches('\u{feff}').to_owned() + "\n";
                scanner.feed(&line);
                shell.transcript += &line;
                entry += &line;
            }
            Err(ReadlineError::Interrupted) => scanner.discard(),
            Err(ReadlineError::Eof) => ended = true,
            Err(error) => return Err(format!("cannot read standard input: {error}").into()),
        }
        if ended {
            scanner.finish();
        }
        while let Some(tokens) = scanner.next_form() {
            shell.values.push(None);
            number += 1;
            match tokens {
                Ok(tokens) if shell.take(&tokens) => {}
                Ok(_) => return status(true),
                Err(problem) => {
                    shell.report(&Error::Invalid(vec![problem.in_file(INPUT)]));
                    scanner.discard();
                }
            }
        }
        if !scanner.is_pending() {
            _ = editor.add_history_entry(std::mem::take(&mut entry).trim_end());
            history.iter().for_each(|file| _ = editor.append_history(file));
        }
    }
    status(true)
}

fn history_file() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".ecc_history"))
}

/// While a line is being edited, Ctrl-C is a key and no signal.
fn interrupt_on_ctrl_c(interpreter: Arc<Interpreter>) -> io::Result<()> {
    let pressed = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, pressed.clone())?;
    let watch = move || {
        loop {
            std::thread::sleep(Duration::from_millis(50));
            if pressed.swap(false, Ordering::Relaxed) {
                interpreter.interrupt();
                crate::system::wake();
            }
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

impl Shell {
    fn report(&self, error: &Error) {
        self.evaluator.report(error, INPUT, &self.transcript);
    }

    /// Takes one input, and tells whether to go on.
    fn take(&mut self, tokens: &Tokens) -> bool {
        let (name, arguments) = self.command(tokens).unwrap_or_default();
        let kinds: Vec<_> = arguments.iter().map(|token| token.kind).collect();
        let file = |kind: T| if let T::String(text) = kind { Some(&**tokens.literals.string(text)) } else { None };
        let done = match (name, &kinds[..]) {
            ("q", []) => return false,
            ("help", []) => {
                console::output(HELP);
                Ok(())
            }
            ("b", []) => {
                self.session.bindings.iter().for_each(|(name, value)| show(format!("{} = ", name.as_str()), value));
                Ok(())
            }
            ("f", [] | [T::Var(_)]) => {
                self.session.bindings.retain(|&name, _| kinds.first().is_some_and(|&named| named != T::Var(name)));
                Ok(())
            }
            ("c", &[T::Atom(module)]) => self.load(module.as_str()),
            ("c", &[name]) if let Some(file) = file(name) => self.load(file),
            ("rr", &[T::Atom(module)]) => self.file_of(module).and_then(|file| self.read_records(&file)),
            ("rr", &[name]) if let Some(file) = file(name) => self.read_records(Path::new(file)),
            ("rd", &[T::Atom(record), T::Comma, ..]) => self.define_record(record, tokens),
            ("h", &[T::Atom(module)]) => self.explain(module, None, None),
            ("h", &[T::Atom(module), T::Comma, T::Atom(name)]) => self.explain(module, Some(name), None),
            ("h", &[T::Atom(module), T::Comma, T::Atom(name), T::Comma, T::Integer(arity)]) => {
                self.explain(module, Some(name), Some(arity.into()))
            }
            _ => self.evaluate(tokens),
        };
        done.unwrap_or_else(|error| console::error(&format!("{error}\n")));
        true
    }

    /// The name and the tokens between the brackets of a lone call, unless the user has defined such a function.
    fn command<'a>(&self, tokens: &'a Tokens) -> Option<(&'static str, &'a [Token])> {
        let [first, open, arguments @ .., close] = tokens.list.split(|token| token.kind == T::Dot).next()? else {
            return None;
        };
        let (T::Atom(name), T::OpenParen, T::CloseParen) = (first.kind, open.kind, close.kind) else { return None };
        let is_definition = arguments.iter().any(|token| token.kind == T::CloseParen) && name != atom!("rd");
        let arity =
            if arguments.is_empty() { 0 } else { 1 + arguments.iter().filter(|it| it.kind == T::Comma).count() };
        let arity = if name == atom!("rd") { 2 } else { arity as u32 };
        (!is_definition && !self.defines(name, arity)).then(|| (name.as_str(), arguments))
    }

    fn defines(&self, name: Atom, arity: u32) -> bool {
        self.session.functions().any(|defined| defined == FunctionName::new(name, arity))
    }

    fn answer(&mut self, value: Term) -> Result<(), String> {
        show(String::new(), &value);
        self.values.pop();
        self.values.push(Some(value));
        Ok(())
    }

    fn evaluate(&mut self, tokens: &Tokens) -> Result<(), String> {
        let mut tokens = self.evaluator.expand(tokens);
        let recalled = self.recall(&mut tokens)?;
        self.session.bindings.extend(recalled.iter().cloned());
        let reply = self.session.enter(&self.evaluator.interpreter, &tokens);
        recalled.iter().for_each(|(name, _)| _ = self.session.bindings.remove(name));
        match reply {
            Ok(Reply::Value(value)) => return self.answer(value),
            Ok(Reply::Function(name)) => console::output(format!("% defined {name}\n")),
            Ok(Reply::Record(name)) => console::output(format!("% defined #{name}{{}}\n")),
            Ok(_) => {}
            Err(error) => self.report(&error),
        }
        Ok(())
    }

    /// Puts a variable in the place of each `v(N)`, and gives their values.
    fn recall(&self, tokens: &mut Tokens) -> Result<Vec<(Atom, Term)>, String> {
        let mut recalled = Vec::new();
        if self.defines(atom!("v"), 1) || erl_parse::parse_exprs(tokens).is_err() {
            return Ok(recalled);
        }
        for token in std::mem::take(&mut tokens.list) {
            tokens.list.push(token);
            let latest: Vec<_> = tokens.list.iter().rev().take(6).map(|token| token.kind).collect();
            let (number, length) = match latest[..] {
                [T::CloseParen, T::Integer(number), T::OpenParen, ..] => (Some(number as usize), 4),
                [T::CloseParen, T::Integer(back), T::Minus, T::OpenParen, ..] => {
                    (self.values.len().checked_sub(back as usize), 5)
                }
                _ => continue,
            };
            if latest.get(length - 1) == Some(&T::Atom(atom!("v"))) && latest.get(length) != Some(&T::Colon) {
                let value = number.and_then(|number| self.values.get(number.checked_sub(1)?)?.clone());
                let name = Atom::new(&format!("v({})", number.unwrap_or(0)));
                recalled.push((name, value.ok_or(format!("{}: that input has no value", name.as_str()))?));
                tokens.list.splice(tokens.list.len() - length.., [Token { kind: T::Var(name), ..token }]);
            }
        }
        Ok(recalled)
    }

    fn load(&mut self, file: &str) -> Result<(), String> {
        let module = self.evaluator.load(Path::new(file))?;
        module.map_or(Ok(()), |module| self.answer(Term::tuple([Atom::OK.into(), module.into()])))
    }

    /// The file that a module was loaded from, or else its BEAM file, or else its source in this folder.
    fn file_of(&self, module: Atom) -> Result<PathBuf, String> {
        let loaded = self.evaluator.loaded.iter().rfind(|(name, _)| *name == module).map(|(_, file)| file.clone());
        let completed = |file: PathBuf| if file.is_file() { file } else { file.with_added_extension("erl") };
        let file = completed(
            loaded
                .or_else(|| self.evaluator.otp.which(module))
                .unwrap_or_else(|| format!("{}.erl", module.as_str()).into()),
        );
        if file.is_file() { Ok(file) } else { Err(format!("there is no module {module}")) }
    }

    /// `rd(name, {...})` has the tokens of `-record(name, {...})`.
    fn define_record(&mut self, name: Atom, call: &Tokens) -> Result<(), String> {
        let (mut tokens, at) = (call.clone(), call.list[0].at);
        tokens.list.splice(..1, [T::Minus, T::Atom(atom!("record"))].map(|kind| Token { kind, at }));
        match self.session.enter(&self.evaluator.interpreter, &tokens) {
            Ok(_) => return self.answer(name.into()),
            Err(error) => self.report(&error),
        }
        Ok(())
    }

    fn read_records(&mut self, file: &Path) -> Result<(), String> {
        let forms = if is_beam(file) {
            let code = beam_files::open(file)?.abstract_code().ok().flatten();
            let code = code.ok_or_else(|| beam_files::in_file(file, super::chunks::NO_ABSTRACT_CODE))?;
            code.elements().flat_map(Form::from_term).collect()
        } else {
            let Invocation { options, otp, .. } = self.evaluator.invocation()?;
            let input = crate::terms::Input::read(file)?;
            let mut settings = epp::Options::default();
            settings.macros.clone_from(&self.evaluator.macros);
            settings.includes.extend(options.iter().filter_map(|option| match option {
                CompileOption::Include(folder) => Some(folder.clone()),
                _ => None,
            }));
            settings.includes.extend([".".into(), "include".into()]);
            let headers = epp::Headers::default();
            epp::Preprocessor::new(file, &input.bytes, &settings, &otp, &headers)
                .map_err(|it| it.to_string())?
                .parse()
                .forms
        };
        let mut names = Vec::new();
        for form in forms {
            let fault = match form {
                Form::Attribute(_, Attribute::Record(_)) => match self.session.define(form) {
                    Ok(Reply::Record(name)) => {
                        names.push(name);
                        None
                    }
                    other => other.err().map(|error| error.to_string().replace(INPUT, &file.to_string_lossy())),
                },
                Form::Problem(problem) => Some(problem.to_string()),
                _ => None,
            };
            fault.into_iter().for_each(|fault| console::error(&format!("{fault}\n")));
        }
        names.sort_unstable();
        self.answer(Term::list(names.into_iter().map(Term::from)))
    }

    fn explain(&self, module: Atom, function: Option<Atom>, arity: Option<i64>) -> Result<(), String> {
        let file = self.file_of(module)?;
        let beam = if is_beam(&file) {
            beam_files::open(&file)?
        } else {
            let Invocation { options, otp, .. } = self.evaluator.invocation()?;
            let compiled = Compiler::new(&otp).file(&file, &options).map_err(|failure| failure.to_string())?;
            Beam::from_bytes(compiled.bytes).map_err(beam_files::describe)?
        };
        documentation::documentation(&beam, function, arity).map(console::output)
    }

    /// What can follow `before`, where a name is being typed.
    fn candidates(&self, before: &str) -> Vec<String> {
        let call = |function: FunctionName| format!("{}(", function.name);
        if let Some(qualified) = before.strip_suffix(':') {
            let module = Atom::new(&qualified[name_start(qualified)..]);
            return self.evaluator.interpreter.exports(module).into_iter().map(call).collect();
        }
        if before.ends_with('#') {
            return self.session.records().map(|record| record.to_string()).collect();
        }
        let bifs = self.evaluator.interpreter.exports(Atom::ERLANG).into_iter();
        let functions = bifs.filter(|&bif| is_auto_imported(bif, Release::default())).chain(self.session.functions());
        let built_in = ["binary", "erlang", "io", "io_lib", "lists", "maps", "math", "unicode"].map(Atom::new);
        let modules = self
            .evaluator
            .otp
            .modules()
            .into_iter()
            .chain(built_in)
            .chain(self.evaluator.loaded.iter().map(|(module, _)| *module));
        let variables = self.session.bindings.keys().map(|name| name.as_str().into());
        functions.map(call).chain(modules.map(|module| format!("{module}:"))).chain(variables).collect()
    }
}

fn is_beam(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "beam")
}

fn show(mut line: String, value: &Term) {
    term::print::Format::TP.append_wrapped(&mut line, value);
    console::output(line + ".\n");
}

/// Where the name starts that `text` ends with.
fn name_start(text: &str) -> usize {
    text.trim_end_matches(|character: char| character.is_alphanumeric() || "_@".contains(character)).len()
}

impl Completer for Shell {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let (before, typed) = line[..cursor].split_at(name_start(&line[..cursor]));
        let mut candidates = self.candidates(before);
        candidates.retain(|candidate| candidate.starts_with(typed));
        candidates.sort_unstable();
        candidates.dedup();
        Ok((before.len(), candidates))
    }
}

impl rustyline::hint::Hinter for Shell {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Shell {}
impl rustyline::validate::Validator for Shell {}
impl rustyline::Helper for Shell {}
