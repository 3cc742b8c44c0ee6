//! EUnit's `eunit_autoexport` transform, which most modules that use any transform use.

use diagnostic::Location;
use erl_parse::ast::{Attribute, Clause, Expr, ExprKind, Form, Function};
use term::{Atom, FunctionName, Release, Term, atom};

use crate::{Options, Transformed};

/// Exports the test functions, and adds a `test/0` that runs them unless there is one.
pub(super) fn autoexport(mut forms: Vec<Form>, options: &Options) -> Transformed {
    let declaration = forms.iter().enumerate().find_map(|(position, form)| match form {
        Form::Attribute(_, Attribute::Module(name)) => Some((position, *name)),
        _ => None,
    });
    let Some((position, module)) = declaration else { return Transformed::forms(forms) };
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
    if options.release == Release::Otp27 {
        sort_by_slot(&mut exports);
    } else {
        exports.sort_unstable();
    }
    exports.dedup();
    let runner = FunctionName::new(atom!("test"), 0);
    if !functions.clone().any(|function| function == runner) {
        exports.insert(0, runner);
        forms.push(Form::Attribute(Location::NONE, Attribute::Other(atom!("doc"), false.into())));
        forms.push(Form::Function(test_runner(runner, module)));
    }
    forms.insert(position + 1, Form::Attribute(Location::NONE, Attribute::Export(exports)));
    Transformed::forms(forms)
}

/// The order of OTP 27's `sets`: a linear hash table, keyed by `erlang:phash/2`, with a slot for every five elements.
fn sort_by_slot(functions: &mut [FunctionName]) {
    let slots = functions.len().div_ceil(5).max(16);
    let range = slots.next_power_of_two();
    functions.sort_by_cached_key(|function| {
        let slot = phash(*function) as usize % range;
        if slot < slots { slot } else { slot - range / 2 }
    });
}

/// The VM's hash of `{Name, Arity}`.
fn phash(function: FunctionName) -> u32 {
    let name = function.name.as_str().chars().fold(0u32, |hash, character| {
        let hash = (hash << 4).wrapping_add(character.into());
        (hash ^ (hash & 0xf000_0000) >> 24) & 0x0fff_ffff
    });
    let step = |hash: u32, byte: u8| hash.wrapping_mul(268_439_161).wrapping_add(byte.into());
    let elements = function.arity.to_le_bytes().into_iter().fold(name, step).wrapping_mul(268_435_459);
    elements.wrapping_mul(268_439_627).wrapping_add(2)
}

/// `test() -> eunit:test(Module).`
fn test_runner(name: FunctionName, module: Atom) -> Function {
    let at = Location::NONE;
    let atom = |atom| Expr::new(at, ExprKind::Atom(atom));
    let callee = Expr::new(at, ExprKind::Remote(atom(atom!("eunit")).into(), atom(name.name).into()));
    let call = Expr::new(at, ExprKind::Call(callee.into(), vec![atom(module)]));
    Function { at, name, clauses: vec![Clause { at, patterns: Vec::new(), guards: Vec::new(), body: vec![call] }] }
}

#[cfg(test)]
mod tests {
    #[test]
    fn tests_come_in_the_order_of_otp_27s_sets() {
        let mut functions = ["a_test", "b_test", "long_name_of_a_test_", "c_test", "d_test"]
            .map(|name| super::FunctionName::new(name.into(), 0));
        super::sort_by_slot(&mut functions);
        assert_eq!(
            functions.map(|function| function.name.as_str()),
            ["long_name_of_a_test_", "a_test", "b_test", "c_test", "d_test"]
        );
    }
}
