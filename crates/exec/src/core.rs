//! Dialyzer's call for Core Erlang, which ecc answers itself where it may not fall back.

use compile::hosted::Returned;
use compile::{CompileOption, Options};
use term::{Term, atom};

/// Options that stop once the forms are linted, and whether Core Erlang is to be returned then.
///
/// It is not to `qlc`, which adds `strong_validation` to dialyzer's options to learn of a module's errors.
pub(crate) fn options(given: &Term) -> (Options, bool) {
    let mut options = Options::from_terms(given.elements().filter(|option| **option != atom!("to_core").into()));
    let only_checks = options.has(CompileOption::BasicValidation) || options.has(CompileOption::StrongValidation);
    options.extend((!only_checks).then_some(CompileOption::BasicValidation));
    (options, !only_checks)
}

/// Makes Core Erlang the value of a call that has gone well.
pub(crate) fn translate(returned: &mut Returned, options: &Options) -> Result<(), String> {
    if returned.outcome.is_err() {
        return Ok(());
    }
    let forms = returned.validated.take().ok_or("the options ask for Core Erlang and for a listing")?;
    let (name, module) = cerl::module(&forms, options.release, options.terms()).map_err(|error| error.to_string())?;
    (returned.module, returned.value) = (Some(name), Some(module));
    Ok(())
}
