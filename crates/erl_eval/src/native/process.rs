//! The functions of `erlang` that raise exceptions, or concern the one process that there is and its modules.

use std::sync::atomic::{AtomicU64, Ordering};

use term::{Atom, FunctionName, Mfa, Term, atom};

use super::{Argument, badarg, option, tagged};
use crate::process::Process;
use crate::stop::{Raise, Stop, Trace};

natives! { ERLANG:
    "error"/1|2|3, Constant, Effect |_, a| error(a);
    "exit"/1, Constant, Effect |_, a| Err(Raise { class: Atom::EXIT, reason: a[0].clone(), trace: Trace::Frames }.into());
    "throw"/1, Constant, Effect |_, a| Err(Raise { class: Atom::THROW, reason: a[0].clone(), trace: Trace::Frames }.into());
    "raise"/3, Shallow, Effect |_, a| raise(a).map_or(Ok(badarg()), |raise| Err(raise.into()));
    "nif_error"/1|2, Constant, Effect |_, _| Err(Stop::Nif);

    "put"/2, Key, Effect |process, a| Ok(or_undefined(process.dictionary.insert(a[0].clone(), a[1].clone())));
    "get"/1, Key, Effect |process, a| Ok(or_undefined(process.dictionary.get(&a[0]).cloned()));
    "erase"/1, Key, Effect |process, a| Ok(or_undefined(process.dictionary.remove(&a[0])));
    "get"/0, Constant, Effect |process, _| entries(process);
    "erase"/0, Constant, Effect |process, _| entries(process).inspect(|_| process.dictionary.clear());
    "get_keys"/0|1, Deep, Effect |process, a| {
        process.meter.hand_over(process.dictionary.values())?;
        process.meter.spend(process.dictionary.len())?;
        let wanted = process.dictionary.iter().filter(|(_, value)| a.first().is_none_or(|wanted| wanted == *value));
        Ok(Term::list(wanted.map(|(key, _)| key.clone())))
    };

    "self"/0, Constant, Pure |_| Ok(Term::Pid(0));
    "node"/0|1, Constant, Pure |a| match a.first() {
        None | Some(Term::Pid(_) | Term::Reference(_)) => Ok(atom!("nonode@nohost").into()),
        Some(_) => Err(badarg()),
    };
    "system_info"/1, Constant, Effect |_, a| match a[0].as_atom().map(Atom::as_str) {
        Some("endian") => Ok(Atom::new(if cfg!(target_endian = "little") { "little" } else { "big" }).into()),
        Some("otp_release") => Ok(Term::string(&term::Release::default().number().to_string())),
        Some("os_type") if cfg!(unix) => Ok(tagged(atom!("unix"), &Atom::new(std::env::consts::OS).into())),
        Some("wordsize") => Ok(8.into()),
        _ => Err(Stop::Unsupported("erlang:system_info/1".into())),
    };
    "is_alive"/0, Constant, Pure |_| Ok(false.into());
    "make_ref"/0, Constant, Pure |_| Ok(Term::Reference(unique()));
    "unique_integer"/0|1, Shallow, Pure |a| {
        let is_known = |item| matches!(option(item), Ok(("positive" | "monotonic", None)));
        if a.first().unwrap_or(&Term::Nil).items()?.into_iter().all(is_known) { Ok(unique().into()) } else { Err(badarg()) }
    };
    // Values are freed as soon as nothing refers to them.
    "garbage_collect"/0, Constant, Pure |_| Ok(true.into());

    "module_loaded"/1, Constant, Effect |process, a| Ok(process.surroundings.module(a[0].atom()?)?.is_some().into());
    "function_exported"/3, Constant, Effect |process, a| {
        let mfa = Mfa { module: a[0].atom()?, function: a[1].atom()?, arity: a[2].index()?.min(256) as u32 };
        let name = FunctionName::new(mfa.function, mfa.arity);
        let is_native = process.surroundings.hosts(mfa) || super::find(mfa).is_some();
        Ok((is_native || process.surroundings.module(mfa.module)?.is_some_and(|code| code.exports.contains_key(&name))).into())
    };
    "get_module_info"/1|2, Constant, Effect module_info;
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn or_undefined(value: Option<Term>) -> Term {
    value.unwrap_or(Atom::UNDEFINED.into())
}

fn entries(process: &mut Process) -> Result<Term, Stop> {
    process.meter.admit(process.dictionary.len() * 3 * term::size::CELL)?;
    Ok(Term::list(process.dictionary.iter().map(|(key, value)| Term::tuple([key.clone(), value.clone()]))))
}

fn error(arguments: &[Term]) -> Result<Term, Stop> {
    let is_information = |item: &&Term| matches!(option(item), Ok(("error_info", Some(Term::Map(_)))));
    let extra = arguments.get(2).and_then(|options| options.elements().take(8).find(is_information)).cloned();
    let shown = arguments.get(1).filter(|shown| matches!(shown, Term::Nil | Term::Cons(_))).cloned();
    Err(Raise { class: Atom::ERROR, reason: arguments[0].clone(), trace: Trace::Detailed(shown, extra) }.into())
}

/// `None` if the class or the stack trace is malformed.
fn raise(arguments: &[Term]) -> Option<Raise> {
    let [Term::Atom(class @ (Atom::ERROR | Atom::EXIT | Atom::THROW)), reason, given] = arguments else { return None };
    let complete = |entry: &Term| match entry.as_tuple()? {
        [Term::Atom(_), Term::Atom(_), _, Term::Nil | Term::Cons(_)] | [Term::Fun(_), _, Term::Nil | Term::Cons(_)] => {
            Some(entry.clone())
        }
        short @ ([Term::Atom(_), Term::Atom(_), _] | [Term::Fun(_), _]) => {
            Some(Term::tuple(short.iter().cloned().chain([Term::Nil])))
        }
        _ => None,
    };
    let entries = given.to_vec()?;
    let completed = entries.iter().copied().map(complete).collect::<Option<Vec<_>>>()?;
    // An unchanged trace stays the same value, by which the failing expression is found again.
    let is_whole = |entry: &&Term| entry.as_tuple().is_some_and(|fields| fields.len() == 4);
    let trace = if entries.iter().all(is_whole) { given.clone() } else { Term::list(completed) };
    Some(Raise { class: *class, reason: reason.clone(), trace: Trace::Given(trace) })
}

fn module_info(process: &mut Process, arguments: &[Term]) -> Result<Term, Stop> {
    let module = process.surroundings.module(arguments[0].atom()?)?.ok_or_else(badarg)?;
    process.meter.admit(module.functions.len() * 3 * term::size::CELL)?;
    let functions =
        module.functions.iter().map(|function| FunctionName::new(function.name.function, function.name.arity));
    let item = |name: &str| match name {
        "module" => Ok(module.name.into()),
        "exports" => Ok(Term::list(functions.clone().filter(|name| module.exports.contains_key(name)).map(Term::from))),
        "functions" => Ok(Term::list(functions.clone().map(Term::from))),
        "attributes" => Ok(module.attributes.clone()),
        "compile" | "nifs" => Ok(Term::Nil),
        "native" => Ok(false.into()),
        "md5" => Err(Stop::Unsupported("the MD5 of a module's code".into())),
        _ => Err(badarg().into()),
    };
    match arguments.get(1) {
        Some(name) => item(name.atom()?.as_str()),
        None => {
            let items =
                ["module", "exports", "attributes", "compile"].map(|name| Ok(tagged(name.into(), &item(name)?)));
            Ok(Term::list(items.into_iter().collect::<Result<Vec<_>, Stop>>()?))
        }
    }
}
