//! `ecc shell`: reads, evaluates and prints, with history and completion on a terminal.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use erl_eval::{Error, Interpreter, Reply, Session};
use erl_parse::ast::ExprKind;
use erl_parse::internal::is_auto_imported;
use erl_scan::{Continuation, Tokens};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor};
use term::{Atom, FunctionName, Release, Term};

use super::eval::{Evaluator, Setting};
use crate::console;
use crate::status::{Status, status};

/// What messages call everything that has been typed.
const INPUT: &str = "<shell>";

const HELP: &str = "\
Type expressions, functions or -record definitions, each ending in a full stop. Tab completes; Ctrl-C interrupts.
b().       show the variables
f().       forget them all
f(X).      forget X
c(File).   load a module, or load it again
q().       leave, as does Ctrl-D
";

struct Shell {
    evaluator: Evaluator,
    session: Session,
    /// All the lines so far. An error can be in a function from long ago.
    transcript: String,
}

pub fn run(setting: Setting) -> Status {
    let Some(evaluator) = Evaluator::new(setting)? else { return status(false) };
    let shell = Shell { evaluator, session: Session::new(INPUT), transcript: String::new() };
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
        match self.command(tokens) {
            Some(("q", None)) => return false,
            Some(("help", None)) => console::output(HELP),
            Some(("b", None)) => {
                self.session.bindings.iter().for_each(|(name, value)| show(format!("{} = ", name.as_str()), value));
            }
            Some(("f", None)) => self.session.bindings.clear(),
            Some(("f", Some(ExprKind::Var(name)))) => _ = self.session.bindings.remove(&name),
            Some(("c", Some(ExprKind::Atom(file)))) => self.load(file.as_str()),
            Some(("c", Some(ExprKind::String(file)))) => self.load(&file),
            _ => match self.session.enter(&self.evaluator.interpreter, tokens) {
                Ok(Reply::Value(value)) => show(String::new(), &value),
                Ok(Reply::Function(name)) => console::output(format!("% defined {name}\n")),
                Ok(Reply::Record(name)) => console::output(format!("% defined #{name}{{}}\n")),
                Ok(_) => {}
                Err(error) => self.report(&error),
            },
        }
        true
    }

    /// The name and any argument of a lone call, unless it is to a function that the user has defined.
    fn command(&self, tokens: &Tokens) -> Option<(&'static str, Option<ExprKind>)> {
        let [call] = <[_; 1]>::try_from(erl_parse::parse_exprs(tokens).ok()?).ok()?;
        let ExprKind::Call(callee, mut arguments) = call.into_kind() else { return None };
        let name = FunctionName::new(callee.as_atom()?, arguments.len() as u32);
        let is_command = name.arity <= 1 && self.session.functions().all(|defined| defined != name);
        is_command.then(|| (name.name.as_str(), arguments.pop().map(|argument| argument.into_kind())))
    }

    fn load(&mut self, file: &str) {
        match self.evaluator.load(Path::new(file)) {
            Ok(module) => {
                module.iter().for_each(|&module| show(String::new(), &Term::tuple([Atom::OK.into(), module.into()])))
            }
            Err(error) => console::error(&format!("{error}\n")),
        }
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
        let modules = self.evaluator.otp.modules().into_iter().chain(built_in).chain(self.evaluator.loaded.clone());
        let variables = self.session.bindings.keys().map(|name| name.as_str().into());
        functions.map(call).chain(modules.map(|module| format!("{module}:"))).chain(variables).collect()
    }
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
