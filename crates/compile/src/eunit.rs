//! EUnit's `eunit_autoexport` transform, which most modules that use any transform use. Doing it here spares a VM.

use diagnostic::Location;
use erl_parse::ast::{Attribute, Clause, Expr, ExprKind, Form, Function};
use term::{Atom, FunctionName, Term, atom};

use crate::Options;

/// Exports the test functions, and adds a `test/0` that runs them unless there is one.
pub(crate) fn autoexport(forms: &mut Vec<Form>, options: &Options) {
    let declaration = forms.iter().enumerate().find_map(|(position, form)| match form {
        Form::Attribute(_, Attribute::Module(name)) => Some((position, *name)),
        _ => None,
    });
    let Some((position, module)) = declaration else { return };
    let suffixes =
        [("eunit_test_suffix", "_test"), ("eunit_generator_suffix", "_test_"), ("eunit_export_suffix", "_exported_")]
            .map(|(option, default)| options.value(option).and_then(Term::to_text).unwrap_or(default.into()));
    let is_test = |function: &FunctionName| match function.arity {
        0 => suffixes.iter().any(|suffix| function.name.as_str().ends_with(suffix)),
        arity => arity == 1 && function.name == atom!("eunit_wrapper_"),
    };
    let functions =
        forms.iter().filter_map(|form| if let Form::Function(function) = form { Some(function.name) } else { None });
    let mut exports: Vec<_> = functions.clone().filter(is_test).collect();
    exports.sort_unstable();
    exports.dedup();
    let runner = FunctionName::new(atom!("test"), 0);
    if !functions.clone().any(|function| function == runner) {
        exports.insert(0, runner);
        forms.push(Form::Attribute(Location::NONE, Attribute::Other(atom!("doc"), false.into())));
        forms.push(Form::Function(test_runner(runner, module)));
    }
    forms.insert(position + 1, Form::Attribute(Location::NONE, Attribute::Export(exports)));
}

/// `test() -> eunit:test(Module).`
fn test_runner(name: FunctionName, module: Atom) -> Function {
    let at = Location::NONE;
    let atom = |atom| Expr::new(at, ExprKind::Atom(atom));
    let callee = Expr::new(at, ExprKind::Remote(atom(atom!("eunit")).into(), atom(name.name).into()));
    let call = Expr::new(at, ExprKind::Call(callee.into(), vec![atom(module)]));
    Function { at, name, clauses: vec![Clause { at, patterns: Vec::new(), guards: Vec::new(), body: vec![call] }] }
}
