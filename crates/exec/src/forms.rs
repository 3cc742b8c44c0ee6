//! The forms that Elixir hands to `v3_core`, past the linter.
//!
//! There an attribute may have any name and any value, since only a few mean anything to the code.

use diagnostic::Location;
use erl_parse::abstract_format::{BadFormat, Decoded};
use erl_parse::ast::{Attribute, Form, Spec};
use term::{FunctionName, Term, atom};

/// The form, unless it has no bearing on the module. Types have one only for dialyzer.
pub(crate) fn unchecked(form: Decoded, keeps_types: bool) -> Result<Option<Form>, BadFormat> {
    let Decoded::Other(term) = &form else { return form.into_form().map(Some) };
    let (at, name, value) = match term.as_tuple() {
        Some([tag, at, Term::Atom(name), value]) if *tag == atom!("attribute").into() => (at, *name, value),
        Some([tag, ..]) if *tag == atom!("function").into() => return Form::from_term(term).map(Some),
        _ => return Ok(None),
    };
    let attribute = match name.as_str() {
        "module" | "export" | "file" => return Form::from_term(term).map(Some),
        "import" => None,
        "record" | "type" | "opaque" | "spec" if !keeps_types => None,
        "callback" if !keeps_types => callback(value).map(Attribute::Callback),
        _ => Some(Attribute::Other(name, value.clone())),
    };
    Ok(attribute.map(|attribute| Form::Attribute(Location::from_term(at), attribute)))
}

/// `behaviour_info/1` needs only the name.
fn callback(value: &Term) -> Option<Spec> {
    let [Term::Atom(name), Term::Integer(arity)] = value.as_tuple()?.first()?.as_tuple()? else { return None };
    Some(Spec { module: None, function: FunctionName::new(*name, (*arity).try_into().ok()?), signatures: Vec::new() })
}
