//! What the code generator does, as a few lines of Erlang and the instructions that they become.

mod instructions;
mod registers;

use compile::Options;
use term::{Atom, Term};

fn listing(source: &str, options: &[Term]) -> String {
    let options = Options::from_terms(options.iter().chain(&["S", "export_all"].map(|name| Atom::new(name).into())));
    String::from_utf8(compile::string(&format!("-module(example). {source}"), &options).unwrap().bytes).unwrap()
}

/// The listing of the function `f`, which is exported, without its head and its lines.
fn code_with(source: &str, options: &[Term]) -> String {
    let listing = listing(source, options);
    let function = listing.split("{function, ").find(|function| function.starts_with("f,")).expect("a function f");
    let lines = function.lines().skip(5).filter(|line| !line.contains("{line,") && !line.contains("{'%',"));
    lines.map(|line| format!("{}\n", line.strip_prefix("  ").unwrap_or(line))).collect()
}

fn code(source: &str) -> String {
    code_with(source, &[])
}

fn code_without(pass: &str, source: &str) -> String {
    code_with(source, &[without(pass)])
}

fn without(pass: &str) -> Term {
    Term::tuple([Atom::new("without").into(), Atom::new(pass).into()])
}

/// The code of `source`, which must be another if `pass` is turned off.
#[track_caller]
fn changed_by(pass: &str, source: &str) -> String {
    assert_ne!(code(source), code_without(pass, source), "{pass} does nothing here");
    code(source)
}

/// The code of `source`, which `pass` must leave alone.
#[track_caller]
fn spared_by(pass: &str, source: &str) -> String {
    assert_eq!(code(source), code_without(pass, source));
    code(source)
}
