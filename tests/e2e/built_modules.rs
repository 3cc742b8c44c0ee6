//! Modules that programs make: the module builder, and the Kaleidoscope example.

use compile::{CompileOption, ModuleBuilder, Options, Stage};
use pretty_assertions::assert_eq;
use term::FunctionName;

use crate::support::Sandbox;

#[path = "../../crates/compile/examples/kaleidoscope/forms.rs"]
mod forms;
#[path = "../../crates/compile/examples/kaleidoscope/syntax.rs"]
mod syntax;

const TOUR: &str = include_str!("../../crates/compile/examples/kaleidoscope/tour.kal");

fn on_the_vm(compiled: compile::Outcome, expressions: &str) -> String {
    let (compiled, sandbox) = (compiled.unwrap(), Sandbox::new());
    sandbox.write(&format!("{}.beam", compiled.module), compiled.bytes);
    sandbox.eval(expressions)
}

fn name(name: &str, arity: u32) -> FunctionName {
    FunctionName::new(name.into(), arity)
}

#[test]
fn added_functions_run() {
    let mut builder = ModuleBuilder::new("m".into(), Options::default());
    for text in ["test(K) -> K+1.", "test(K,J) -> K+J."] {
        let added = builder.add(text).unwrap();
        builder.export(added.name).unwrap();
    }
    assert_eq!(on_the_vm(builder.compile(), "{m:test(16), m:test(16, 14)}"), "{17,30}");
}

#[test]
fn a_compiled_module_is_edited_with_its_records() {
    let source = r#"-module(m). -export([f/0, gone/0]). -record(r, {a = 1}).
        -doc "F." . -spec f() -> term(). f() -> {g(), length([])}.
        -spec gone() -> ok. gone() -> ok.
        g() -> old."#;
    let bytes = compile::string(source, &Options::from_iter([CompileOption::DebugInfo])).unwrap().bytes;
    let from_beam = ModuleBuilder::from_beam(&beam_lib::Beam::from_bytes(bytes).unwrap(), Options::default());
    for mut builder in [from_beam.unwrap(), ModuleBuilder::from_source(source, Options::default()).unwrap()] {
        builder.add("g() -> #r{}.").unwrap();
        assert!(builder.remove(name("gone", 0)).is_some());
        assert_eq!(builder.functions().map(|function| function.name).collect::<Vec<_>>(), [name("f", 0), name("g", 0)]);
        assert_eq!(on_the_vm(builder.compile(), "m:f()"), "{{r,1},0}");
    }
}

#[test]
fn a_failed_call_leaves_the_builder_as_it_was() {
    let mut builder = ModuleBuilder::from_source("-module(m). -export([f/0]). f() -> 1.", Options::default()).unwrap();
    let before = builder.to_forms();
    for (text, message) in [
        ("f() ->\n  X.", "f/0:2:3: variable 'X' is unbound"),
        ("f() -> #r{}.", "f/0:1:8: record r undefined"),
        ("f() -> ).", "1:8: syntax error before: ')'"),
        ("f() -> 2. g() -> 3.", "1:11: expected exactly one function"),
        ("-export([]).", "1:1: expected exactly one function"),
    ] {
        let error = builder.add(text).unwrap_err().to_string();
        assert!(error.ends_with(message), "{error}");
    }
    assert!(builder.add("").is_err() && builder.export(name("g", 0)).is_err());
    assert_eq!(builder.to_forms(), before);
}

#[test]
fn the_module_as_a_whole_is_checked_when_it_is_compiled() {
    let mut builder = ModuleBuilder::new("m".into(), Options::default());
    let added = builder.add("even(N, Unused) when size(N) > 0 ->\n odd(N).").unwrap();
    assert_eq!(added.warnings[0].message, "variable 'Unused' is unused");
    assert_eq!(builder.compile().unwrap_err().to_string(), "even/2:2:2: function odd/1 undefined");
    builder.add("odd(N) -> even(N, 0).").unwrap();
    assert_eq!(
        builder.compile().unwrap().warnings.iter().filter(|warning| warning.code == "unused_function").count(),
        2
    );
    builder.export(added.name).unwrap();
    assert_eq!(builder.compile().unwrap().warnings, []);
    builder.add("size(_) -> 0.").unwrap();
    assert!(builder.compile().unwrap_err().to_string().contains("is illegal in guard"));
}

fn kaleidoscope(source: &str, emit: Option<Stage>) -> compile::Outcome {
    let mut options = Options::default();
    options.emit = emit;
    compile::forms(forms::module(&syntax::parse(source).unwrap()).unwrap(), &options)
}

#[test]
fn kaleidoscope_runs_functions_loops_and_its_own_operators() {
    let output = on_the_vm(kaleidoscope(TOUR, None), "kaleidoscope:'top level'(), kaleidoscope:fib(10.0)");
    assert_eq!(output, "55.0\n55.0\n47.0\n101.0\n*****0.0\n55.0");
}

#[test]
fn kaleidoscope_shows_folded_ssa_and_places_errors() {
    let ssa = String::from_utf8(kaleidoscope("def f(x) x + 6 * 7", Some(Stage::Ssa)).unwrap().bytes).unwrap();
    assert!(ssa.contains("42.0") && !ssa.contains("7.0"), "{ssa}");
    assert!(
        kaleidoscope("def f(x)\n  !x", None).unwrap_err().to_string().contains("2:3: function 'unary!'/1 undefined")
    );
    assert_eq!(syntax::parse("def f(x) if x 1").err().unwrap().message, "expected `then`");
}

#[test]
fn a_builder_takes_specs_records_and_types() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = ModuleBuilder::new("m".into(), Options::default());
    for text in ["-record(p, {x = 1 :: size()}).", "-spec f() -> a.", "-spec f() -> size().", "-type size() :: 1..9."] {
        builder.add_attribute(text)?;
    }
    let added = builder.add("f() -> (#p{})#p.x.")?;
    builder.export(added.name)?;
    let refused = builder.add_attribute("-record(p, {y}).").unwrap_err();
    assert_eq!(format!("{refused:?}"), "f/0:1:17: field x undefined in record p");
    builder.add_attribute("-record(p, {x = 2 :: size()}).")?;

    let (sandbox, compiled) = (Sandbox::new(), builder.compile()?);
    assert_eq!((&compiled.warnings[..], compiled.save()), (&[][..], Ok(())));
    compiled.save_in(sandbox.path(""))?;
    assert_eq!(sandbox.eval("m:f()"), "2");
    assert!(compile::erl_pp::forms(&builder.to_forms()).contains("-spec f() -> size()."));
    Ok(())
}
