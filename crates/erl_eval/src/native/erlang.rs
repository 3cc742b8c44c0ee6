//! The functions of `erlang` on tuples, lists, binaries, atoms and funs.

use std::mem;
use std::sync::Arc;

use term::bif::Outcome;
use term::external::{self, Fault};
use term::segment::concatenate;
use term::size::{CELL, WORD};
use term::{Atom, Bits, Fun, Term, atom};

use super::{Argument, Cost, badarg, count, latin1, list_of_bytes, option, tagged};
use crate::process::Process;
use crate::stop::Stop;

const MAX_TUPLE_SIZE: usize = (1 << 24) - 1;

natives! { ERLANG:
    "append"/2, First, Pure |a| Ok(Term::list_with_tail(a[0].items()?.into_iter().cloned(), a[1].clone()));
    "--"/2, Deep, Pure subtract;
    "subtract"/2, Deep, Pure subtract;
    "setelement"/3, Shallow, InPlace set_element;
    "append_element"/2, First, Pure |a| Ok(Term::tuple(a[0].fields()?.iter().chain([&a[1]]).cloned()));
    "insert_element"/3, Shallow, Pure |a| {
        let (before, after) = a[1].fields()?.split_at_checked(a[0].index()?.wrapping_sub(1)).ok_or_else(badarg)?;
        Ok(Term::tuple(before.iter().chain([&a[2]]).chain(after).cloned()))
    };
    "delete_element"/2, Shallow, Pure |a| match a[1].fields()?.split_at_checked(a[0].index()?.wrapping_sub(1)) {
        Some((before, [_, after @ ..])) => Ok(Term::tuple(before.iter().chain(after).cloned())),
        _ => Err(badarg()),
    };
    "make_tuple"/2|3, Cost::Result(|a| count(&a[0]).min(MAX_TUPLE_SIZE) * WORD), Pure make_tuple;

    "iolist_to_binary"/1, Deep, Pure |a| if a[0].as_binary().is_some() { Ok(a[0].clone()) } else { list_to_binary(a) };
    "list_to_binary"/1, Deep, Pure list_to_binary;
    "list_to_bitstring"/1, Deep, Pure |a| Ok(concatenate(as_list(&a[0])?, true).ok_or_else(badarg)?.into());
    "iolist_size"/1, Deep, Pure |a| Ok(iodata(&a[0])?.padded_bytes().len().into());
    "iolist_to_iovec"/1, Deep, Pure |a| Ok(Term::list(Some(iodata(&a[0])?).filter(|bits| !bits.is_empty()).map(Term::from)));
    "binary_to_list"/3, Cost::Result(list_of_bytes), Pure |a| {
        let bytes = a[0].bytes()?.get(a[1].index()?.wrapping_sub(1)..a[2].index()?).filter(|bytes| !bytes.is_empty());
        Ok(Term::list(bytes.ok_or_else(badarg)?.iter().map(|&byte| byte.into())))
    };
    "bitstring_to_list"/1, Cost::Result(list_of_bytes), Pure |a| {
        let Term::Bits(bits) = &a[0] else { return Err(badarg()) };
        let odd = bits.slice(bits.len() / 8 * 8, bits.len() % 8).filter(|odd| !odd.is_empty());
        Ok(Term::list(bits.padded_bytes()[..bits.len() / 8].iter().map(|&byte| byte.into()).chain(odd.map(Term::from))))
    };
    "split_binary"/2, Constant, Pure |a| {
        let (Term::Bits(bits), at) = (&a[0], a[1].index()?.saturating_mul(8)) else { return Err(badarg()) };
        let first = bits.part(0, at).ok_or_else(badarg)?;
        Ok(Term::tuple([first.into(), bits.part(at, bits.len() - at).ok_or_else(badarg)?.into()]))
    };
    "term_to_binary"/1|2, Deep, Effect |_, a| Ok(Term::binary(encode(a)?));
    "term_to_iovec"/1|2, Deep, Effect |_, a| Ok(Term::list([Term::binary(encode(a)?)]));
    "external_size"/1|2, Deep, Effect |_, a| Ok(encode(&a[..1])?.len().into());
    "binary_to_term"/1|2, Constant, Effect decode;

    "list_to_atom"/1, First, Effect |process, a| new_atom(process, &a[0].text()?);
    "binary_to_atom"/1|2, First, Effect |process, a| new_atom(process, &decoded(a)?);
    "list_to_existing_atom"/1, First, Pure |a| Ok(Atom::existing(&a[0].text()?).ok_or_else(badarg)?.into());
    "binary_to_existing_atom"/1|2, First, Pure |a| Ok(Atom::existing(&decoded(a)?).ok_or_else(badarg)?.into());
    "atom_to_binary"/2, Constant, Pure |a| {
        let text = a[0].atom()?.as_str();
        let bytes = if is_latin1(a)? { text.chars().map(u8::try_from).collect() } else { Ok(Vec::from(text)) };
        bytes.map(Term::binary).map_err(|_| badarg())
    };

    "fun_info"/1, Constant, Pure |a| {
        let items = ["module", "name", "arity", "env", "type"].map(|item| fun_info(&[a[0].clone(), Atom::new(item).into()]));
        Ok(Term::list(items.into_iter().collect::<Result<Vec<_>, _>>()?))
    };
    "fun_info"/2, Constant, Pure fun_info;
    "fun_info_mfa"/1, Constant, Pure |a| match &a[0] {
        Term::Fun(fun) => Ok(Term::tuple([fun.function().module.into(), fun.function().function.into(), fun.function().arity.into()])),
        _ => Err(badarg()),
    };
    "fun_to_list"/1, Constant, Pure |a| printed(&a[0], matches!(a[0], Term::Fun(_)));
    "pid_to_list"/1, Constant, Pure |a| printed(&a[0], matches!(a[0], Term::Pid(_)));
    "list_to_pid"/1, First, Pure |a| {
        let number = a[0].text()?.strip_prefix("<0.").and_then(|rest| rest.strip_suffix(".0>")?.parse().ok());
        number.map(Term::Pid).ok_or_else(badarg)
    };
    "ref_to_list"/1, Constant, Pure |a| printed(&a[0], matches!(a[0], Term::Reference(_)));
}

fn printed(term: &Term, is_valid: bool) -> Outcome {
    if is_valid { Ok(Term::string(&term.to_string())) } else { Err(badarg()) }
}

fn subtract(arguments: &[Term]) -> Outcome {
    erl_parse::constant::apply(atom!("--"), arguments).ok_or_else(badarg)
}

fn set_element(arguments: &mut [Term]) -> Outcome {
    let index = arguments[0].index()?.wrapping_sub(1);
    match arguments {
        [_, Term::Tuple(tuple), value] if index < tuple.len() => Arc::make_mut(tuple)[index] = mem::take(value),
        _ => return Err(badarg()),
    }
    Ok(mem::take(&mut arguments[1]))
}

fn make_tuple(arguments: &[Term]) -> Outcome {
    let size = Some(arguments[0].index()?).filter(|&size| size <= MAX_TUPLE_SIZE).ok_or_else(badarg)?;
    let mut elements = vec![arguments[1].clone(); size];
    for initial in arguments.get(2).unwrap_or(&Term::Nil).items()? {
        let [position, value] = initial.fields()? else { return Err(badarg()) };
        *elements.get_mut(position.index()?.wrapping_sub(1)).ok_or_else(badarg)? = value.clone();
    }
    Ok(Term::tuple(elements))
}

fn as_list(term: &Term) -> Result<&Term, Term> {
    if matches!(term, Term::Nil | Term::Cons(_)) { Ok(term) } else { Err(badarg()) }
}

pub(super) fn list_to_binary(arguments: &[Term]) -> Outcome {
    Ok(iodata(as_list(&arguments[0])?)?.into())
}

/// The bytes of a binary or an iolist.
pub(super) fn iodata(data: &Term) -> Result<Bits, Term> {
    concatenate(data, false).ok_or_else(badarg)
}

fn encode(arguments: &[Term]) -> Result<Vec<u8>, Stop> {
    let mut pending = vec![&arguments[0]];
    while let Some(term) = pending.pop() {
        match term {
            Term::Fun(fun) if matches!(**fun, Fun::Local(_)) => {
                return Err(Stop::Unsupported("encoding a local fun".into()));
            }
            Term::Cons(cell) => pending.extend([&cell.tail, &cell.head]),
            Term::Tuple(tuple) => pending.extend(tuple.iter()),
            Term::Record(record) => pending.extend(record.values.iter()),
            Term::Map(map) => pending.extend(map.iter().flat_map(|(key, value)| [key, value])),
            _ => {}
        }
    }
    let mut bytes = external::encode(&arguments[0]);
    for item in arguments.get(1).unwrap_or(&Term::Nil).items()? {
        match option(item)? {
            ("compressed", None | Some(Term::Integer(1..=9))) => bytes = external::compress(bytes),
            ("compressed", Some(Term::Integer(0))) | ("deterministic" | "local", None) => {}
            ("minor_version", Some(Term::Integer(2))) => {}
            ("minor_version", Some(Term::Integer(0 | 1))) => {
                return Err(Stop::Unsupported("an old minor_version".into()));
            }
            _ => return Err(badarg().into()),
        }
    }
    Ok(bytes)
}

fn decode(process: &mut Process, arguments: &[Term]) -> Result<Term, Stop> {
    let bytes = arguments[0].bytes()?;
    let options: Vec<_> =
        arguments.get(1).unwrap_or(&Term::Nil).items()?.into_iter().map(option).collect::<Result<_, _>>()?;
    if options.iter().any(|option| !matches!(option, ("safe" | "used", None))) {
        return Err(badarg().into());
    }
    if options.contains(&("safe", None)) {
        return Err(Stop::Unsupported("the option safe".into()));
    }
    if process.meter.is_on {
        let inflated =
            if let [131, 80, a, b, c, d, ..] = *bytes { u32::from_be_bytes([a, b, c, d]) as usize } else { 0 };
        process.meter.admit(inflated.max(bytes.len()).saturating_mul(CELL))?;
    }
    let atoms = Atom::count();
    let decoded = external::decode_prefix(bytes);
    process.meter.new_atoms(Atom::count() - atoms)?;
    match decoded {
        Ok((term, _)) if options.is_empty() => Ok(term),
        Ok((term, rest)) => Ok(Term::tuple([term, (bytes.len() - rest.len()).into()])),
        Err(error) if let Fault::Unsupported(what) = error.fault => Err(Stop::Unsupported(format!("decoding {what}"))),
        Err(_) => Err(badarg().into()),
    }
}

/// Whether the second argument, if any, names Latin-1 and not UTF-8.
fn is_latin1(arguments: &[Term]) -> Result<bool, Term> {
    match arguments.get(1).map_or(Ok("utf8"), |encoding| encoding.atom().map(Atom::as_str))? {
        "latin1" => Ok(true),
        "utf8" | "unicode" => Ok(false),
        _ => Err(badarg()),
    }
}

fn decoded(arguments: &[Term]) -> Result<String, Term> {
    let bytes = arguments[0].bytes()?;
    if is_latin1(arguments)? { Ok(latin1(bytes)) } else { String::from_utf8(bytes.into()).map_err(|_| badarg()) }
}

fn new_atom(process: &mut Process, text: &str) -> Result<Term, Stop> {
    if text.chars().count() > Atom::MAX_CHARACTERS {
        return Err(Stop::Error(atom!("system_limit").into()));
    }
    process.meter.new_atoms(usize::from(process.meter.is_on && Atom::existing(text).is_none()))?;
    Ok(Atom::new(text).into())
}

fn fun_info(arguments: &[Term]) -> Outcome {
    let (Term::Fun(fun), item) = (&arguments[0], arguments[1].atom()?) else { return Err(badarg()) };
    let closure = if let Fun::Local(closure) = &**fun { Some(closure) } else { None };
    let value = match item.as_str() {
        "module" => fun.function().module.into(),
        "name" => fun.function().function.into(),
        "arity" => fun.function().arity.into(),
        "env" => Term::list(closure.iter().flat_map(|closure| closure.captured.iter().cloned())),
        "type" => if closure.is_some() { atom!("local") } else { atom!("external") }.into(),
        "index" | "new_index" => closure.map_or(Atom::UNDEFINED.into(), |closure| closure.index.into()),
        "uniq" => closure.map_or(Atom::UNDEFINED.into(), |closure| closure.version.into()),
        "new_uniq" => {
            closure.map_or(Atom::UNDEFINED.into(), |closure| Term::binary(u128::from(closure.version).to_be_bytes()))
        }
        "pid" => closure.map_or(Atom::UNDEFINED.into(), |_| Term::Pid(0)),
        _ => return Err(badarg()),
    };
    Ok(tagged(item, &value))
}
