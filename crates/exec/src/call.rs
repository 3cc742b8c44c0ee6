//! One call of the compiler: `ecc_exec.erl` writes the request, and `ecc_exec_result.erl` acts on the reply.
//!
//! Nothing here writes a file, so a call that was cut short can be made again.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use beam_lib::listing::Listing;
use compile::hosted::{Input, Returned};
use compile::{Compiler, Options, Output, Parsed};
use diagnostic::{Location, Problem};
use erl_parse::Directive;
use erl_parse::abstract_format::{BadFormat, Decoded, decode_forms, write_forms};
use erl_parse::ast::Form;
use term::external::{self, DecodeError, Fault, Writer};
use term::{Atom, Release, Term, atom};

use crate::vm::{Ask, Vm};
use crate::{core, forms};

/// Why a call has no result.
enum Refusal {
    /// It holds a pid, a reference or the like, which the VM can hide.
    Opaque,
    /// The forms are not in the abstract format as ecc knows it, which may be the caller's mistake.
    Malformed(String),
    /// It takes OTP's compiler.
    Unsupported(String),
}

impl From<DecodeError> for Refusal {
    fn from(error: DecodeError) -> Self {
        match error.fault {
            Fault::Unsupported(_) => Refusal::Opaque,
            _ => Refusal::Unsupported(error.to_string()),
        }
    }
}

impl From<BadFormat> for Refusal {
    fn from(bad: BadFormat) -> Self {
        Refusal::Malformed(bad.to_string())
    }
}

fn unreadable() -> Refusal {
    Refusal::Unsupported("internal error: the call cannot be read".into())
}

pub(crate) fn reply(request: Vec<u8>, ask: Ask) -> Vec<u8> {
    let result = panic::catch_unwind(AssertUnwindSafe(|| compile(request, ask)));
    let because = |tag: Atom, cause: String| Term::tuple([tag.into(), Term::binary(cause)]);
    external::encode(&match result.unwrap_or_else(|_| Err(unreadable())) {
        Ok(result) => result,
        Err(Refusal::Opaque) => atom!("opaque").into(),
        Err(Refusal::Malformed(cause)) => because(atom!("malformed"), cause),
        Err(Refusal::Unsupported(cause)) => because(atom!("unsupported"), cause),
    })
}

fn compile(bytes: Vec<u8>, ask: Ask) -> Result<Term, Refusal> {
    let (request, input) = external::decode_prefix(&bytes)?;
    let Some([vm, Term::Atom(kind), options, debug_info, is_dialyzers]) = request.as_tuple() else {
        return Err(unreadable());
    };
    let Some([release, name_encoding, features]) = vm.as_tuple() else { return Err(unreadable()) };
    let vm = Vm::new(ask, *name_encoding == atom!("latin1").into());

    let (mut options, wants_core) = if *is_dialyzers == true.into() {
        core::options(options)
    } else {
        (Options::from_terms(options.elements()), false)
    };
    let known = release.as_i64().and_then(|number| Release::from_number(number.try_into().ok()?));
    options.release = known.ok_or_else(|| Refusal::Unsupported(format!("ecc does not know OTP {release}")))?;
    options.preset_features = features.elements().filter_map(switch).collect();

    let input = match kind.as_str() {
        "file" => Input::File(external::decode(input)?.to_text().ok_or_else(unreadable)?.into()),
        "forms" => Input::Forms(read_forms(input)?),
        "unchecked" => {
            let forms = decoded(input)?.into_iter().filter_map(|form| forms::unchecked(form, wants_core).transpose());
            Input::Unchecked(forms.collect::<Result<_, _>>()?)
        }
        _ => {
            let listing = Listing::from_terms(&external::decode(input)?.elements().cloned().collect::<Vec<_>>());
            Input::Listing(listing.map_err(|error| Refusal::Unsupported(error.message))?)
        }
    };
    let is_file = matches!(input, Input::File(_));
    let is_vouched_for = matches!(input, Input::Unchecked(_) | Input::Listing(_));
    let debug_info = debug_info.as_binary().map(Vec::from);
    drop((request, bytes));

    let compiler = Compiler::new(&vm);
    let mut parsed = compiler.begin(input, &options, debug_info);
    if !parsed.inputs().transforms.is_empty() || is_file && names_no_module(parsed.forms(), &options) {
        transform(&mut parsed, ask)?;
    }
    let mut returned = parsed.returned();
    if let Err(failure) = &returned.outcome {
        // OTP does not lint such code, so it may take what ecc's later passes do not.
        let rejection = failure.errors.iter().find(|error| is_vouched_for && error.reason.is_none());
        if let Some(cause) = failure.cause_to_fall_back().or(rejection) {
            return Err(Refusal::Unsupported(cause.message.clone()));
        }
    }
    if wants_core {
        core::translate(&mut returned, &options).map_err(Refusal::Unsupported)?;
    }
    Ok(result(returned))
}

/// Whether a parse transform is asked for by what is no atom, which is for the VM to complain about.
fn names_no_module(forms: &[Form], options: &Options) -> bool {
    let given = options.terms().iter().flat_map(|option| Directive::all_in(Location::NONE, option));
    given.chain(erl_parse::directives(forms)).filter_map(Directive::transform).any(|name| name.as_atom().is_none())
}

fn switch(feature: &Term) -> Option<(Atom, bool)> {
    let [Term::Atom(name), Term::Atom(state)] = feature.as_tuple()? else { return None };
    Some((*name, state.as_bool()?))
}

fn decoded(forms: &[u8]) -> Result<Vec<Decoded>, Refusal> {
    decode_forms(forms)?.ok_or_else(|| Refusal::Malformed("there is no list of forms".into()))
}

fn read_forms(forms: &[u8]) -> Result<Vec<Form>, Refusal> {
    Ok(decoded(forms)?.into_iter().map(Decoded::into_form).collect::<Result<_, _>>()?)
}

/// Has the VM run a file's parse transforms. It keeps their errors and warnings.
fn transform(parsed: &mut Parsed, ask: Ask) -> Result<(), Refusal> {
    let mut question = Writer::new();
    question.tuple_header(3);
    question.atom_text("transform");
    write_forms(parsed.forms(), &mut question);
    question.term(&Term::list(parsed.features().iter().copied().map(Term::from)));
    let answer = external::decode(&ask(&question.finish()).ok_or_else(unreadable)?)?;
    parsed.transformed(answer.as_binary().map(read_forms).transpose()?);
    Ok(())
}

fn result(Returned { outcome, module, value, output, directives, beam_file, .. }: Returned) -> Term {
    let is_ok = outcome.is_ok();
    let (errors, warnings, log, outputs) = match outcome {
        Ok(compiled) => (Vec::new(), compiled.warnings, compiled.log, [compiled.side_effect, output]),
        Err(failure) => (failure.errors, failure.warnings, failure.log, [failure.side_effect, None]),
    };
    let name = |path: Option<&Path>| path.map_or(atom!("none").into(), |path| Term::string(&path.to_string_lossy()));
    let problems = |problems: Vec<Problem>| {
        let in_file = |it: &Problem| Term::tuple([Term::string(it.file.as_deref().unwrap_or_default()), it.to_term()]);
        Term::list(problems.iter().map(in_file))
    };
    let output = |output: Output| Term::tuple([name(output.path.as_deref()), Term::binary(output.bytes)]);
    let fields = [
        (atom!("ok"), is_ok.into()),
        (atom!("module"), module.map_or(Term::Nil, Term::from)),
        (atom!("values"), Term::list(value)),
        (atom!("errors"), problems(errors)),
        (atom!("warnings"), problems(warnings)),
        (atom!("directives"), Term::list(directives)),
        (atom!("outputs"), Term::list(outputs.into_iter().flatten().map(output))),
        (atom!("beam_file"), name(beam_file.as_deref())),
        (atom!("log"), Term::binary(log)),
    ];
    Term::map(fields.map(|(key, value)| (key.into(), value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reply to a module with a behaviour, which the server must ask about.
    fn reply_with(ask: Ask) -> String {
        let call = [
            "{{29, utf8, []}, forms, [binary], none, false}",
            "[{attribute, 1, module, m}, {attribute, 1, behaviour, b}]",
        ];
        let request = call.map(|part| external::encode(&compile::parse_term(part).unwrap())).concat();
        external::decode(&reply(request, ask)).unwrap().to_string()
    }

    #[test]
    fn a_panic_within_a_pass_leaves_the_module_to_otp() {
        assert!(reply_with(&|_| None).contains("ok => true"));
        assert_eq!(reply_with(&|_| panic!("a bug")), r#"{unsupported,<<"internal error in pass lint: a bug">>}"#);
    }
}
