//! What each pass does, as a few lines of Erlang and the SSA that they become.

mod building;
mod calls;
mod memory;
mod receiving;
mod simplifying;

use compile::{Options, Stage};
use term::{Atom, Term};

/// Compiles `source` as a module that exports `f`, in whose head only the commas between parameters have a space.
fn compile(source: &str, options: &[Term], emit: Option<Stage>) -> compile::Compiled {
    let head = source.split("f(").nth(1).and_then(|rest| rest.split(')').next()).expect("a function f");
    let arity = head.split(", ").filter(|parameter| !parameter.is_empty()).count();
    let mut options = Options::from_terms(options);
    options.emit = emit;
    compile::string(&format!("-module(example). -export([f/{arity}]). {source}"), &options).unwrap()
}

fn ssa_with(source: &str, options: &[Term]) -> String {
    let text = String::from_utf8(compile(source, options, Some(Stage::Ssa)).bytes).unwrap();
    let functions = text.split("\n\n").skip(1).filter(|function| !function.starts_with("function module_info/"));
    functions.collect::<Vec<_>>().join("\n\n")
}

fn ssa(source: &str) -> String {
    ssa_with(source, &[])
}

fn ssa_without(pass: &str, source: &str) -> String {
    ssa_with(source, &[Term::tuple([Atom::new("without").into(), Atom::new(pass).into()])])
}

/// The SSA of `source`, which must be another if `pass` is turned off.
#[track_caller]
fn changed_by(pass: &str, source: &str) -> String {
    assert_ne!(ssa(source), ssa_without(pass, source), "{pass} does nothing here");
    ssa(source)
}

/// The SSA of `source`, which `pass` must leave alone.
#[track_caller]
fn spared_by(pass: &str, source: &str) -> String {
    assert_eq!(ssa(source), ssa_without(pass, source));
    ssa(source)
}

/// The warnings that an option asks for.
fn notes(option: &str, source: &str) -> String {
    let warnings = compile(source, &[Atom::new(option).into()], None).warnings;
    warnings.iter().map(|note| format!("{}: {}\n", note.location.unwrap().line(), note.message)).collect()
}

#[test]
fn every_optimisation_has_a_snapshot() {
    let tests = [
        include_str!("building.rs"),
        include_str!("calls.rs"),
        include_str!("memory.rs"),
        include_str!("simplifying.rs"),
        include_str!("../../../codegen/tests/passes/instructions.rs"),
        include_str!("../../../codegen/tests/passes/registers.rs"),
    ];
    for (_, name) in ssa::Pass::ALL {
        assert!(tests.iter().any(|text| text.contains(&format!("changed_by(\"{name}\""))), "{name}");
    }
}
