//! Comparisons, type tests, and the functions that take terms apart or convert them.

use std::collections::BTreeMap;

use super::{Bif, Outcome, badarg};
use crate::{Atom, Bits, Map, Mfa, Term, atom, segment};

pub(super) fn test(name: &str, arity: u32) -> Option<Bif> {
    macro_rules! is {
        ($pattern:pat) => {
            |a| Ok(matches!(a[0], $pattern).into())
        };
    }
    Some(match (name, arity) {
        ("=:=", 2) => |a| Ok((a[0] == a[1]).into()),
        ("=/=", 2) => |a| Ok((a[0] != a[1]).into()),
        ("==", 2) => |a| Ok(a[0].compare(&a[1]).is_eq().into()),
        ("/=", 2) => |a| Ok(a[0].compare(&a[1]).is_ne().into()),
        ("<", 2) => |a| Ok(a[0].compare(&a[1]).is_lt().into()),
        ("=<", 2) => |a| Ok(a[0].compare(&a[1]).is_le().into()),
        (">", 2) => |a| Ok(a[0].compare(&a[1]).is_gt().into()),
        (">=", 2) => |a| Ok(a[0].compare(&a[1]).is_ge().into()),
        ("not", 1) => |a| Ok((!boolean(&a[0])?).into()),
        ("and", 2) => |a| Ok((boolean(&a[0])? & boolean(&a[1])?).into()),
        ("or", 2) => |a| Ok((boolean(&a[0])? | boolean(&a[1])?).into()),
        ("xor", 2) => |a| Ok((boolean(&a[0])? ^ boolean(&a[1])?).into()),
        ("is_atom", 1) => is!(Term::Atom(_)),
        ("is_boolean", 1) => is!(Term::Atom(Atom::TRUE | Atom::FALSE)),
        ("is_bitstring", 1) => is!(Term::Bits(_)),
        ("is_float", 1) => is!(Term::Float(_)),
        ("is_function", 1) => is!(Term::Fun(_)),
        ("is_list", 1) => is!(Term::Nil | Term::Cons(_)),
        ("is_map", 1) => is!(Term::Map(_)),
        ("is_tuple", 1) => is!(Term::Tuple(_)),
        ("is_pid", 1) => is!(Term::Pid(_)),
        ("is_record", 1) => is!(Term::Record(_)),
        ("is_reference", 1) => is!(Term::Reference(_)),
        ("is_port", 1) => |_| Ok(false.into()),
        ("is_binary", 1) => |a| Ok(a[0].as_binary().is_some().into()),
        ("is_integer", 1) => |a| Ok(a[0].is_integer().into()),
        ("is_number", 1) => |a| Ok(a[0].is_number().into()),
        ("is_integer", 3) => |a| match a {
            [value, low, high] if low.is_integer() && high.is_integer() => {
                Ok((value.is_integer() && low <= value && value <= high).into())
            }
            _ => Err(badarg()),
        },
        ("is_function", 2) => |a| match &a[0] {
            _ if !a[1].is_integer() || a[1] < Term::from(0) => Err(badarg()),
            Term::Fun(fun) => Ok((a[1] == fun.function().arity.into()).into()),
            _ => Ok(false.into()),
        },
        ("is_record", 2) => |a| match (&a[0], atom(&a[1])?) {
            (Term::Record(record), name) => Ok((record.name == name).into()),
            (other, tag) => Ok((other.as_tuple().and_then(<[_]>::first) == Some(&tag.into())).into()),
        },
        ("is_record", 3) => |a| match (atom(&a[1])?, &a[2]) {
            (tag, Term::Integer(size)) => {
                let elements = a[0].as_tuple().unwrap_or_default();
                Ok((elements.len() as i64 == *size && elements.first() == Some(&tag.into())).into())
            }
            (module, Term::Atom(name)) => {
                Ok(matches!(&a[0], Term::Record(record) if (record.module, record.name) == (module, *name)).into())
            }
            _ => Err(badarg()),
        },
        _ => return None,
    })
}

pub(super) fn bif(name: &str, arity: u32) -> Option<Bif> {
    Some(match (name, arity) {
        ("min", 2) => |a| Ok(a[usize::from(a[0].compare(&a[1]).is_gt())].clone()),
        ("max", 2) => |a| Ok(a[usize::from(a[0].compare(&a[1]).is_lt())].clone()),
        ("hd", 1) => |a| if let Term::Cons(cell) = &a[0] { Ok(cell.head.clone()) } else { Err(badarg()) },
        ("tl", 1) => |a| if let Term::Cons(cell) = &a[0] { Ok(cell.tail.clone()) } else { Err(badarg()) },
        ("length", 1) => |a| {
            let mut elements = a[0].elements();
            let length = elements.by_ref().count();
            if matches!(elements.rest(), Term::Nil) { Ok(length.into()) } else { Err(badarg()) }
        },
        ("++", 2) => |a| Ok(Term::list_with_tail(list(&a[0])?.into_iter().cloned(), a[1].clone())),
        ("--", 2) => subtract,
        ("element", 2) => |a| Ok(tuple(&a[1])?[position(a)?].clone()),
        ("setelement", 3) => |a| {
            let mut elements = tuple(&a[1])?.to_vec();
            elements[position(a)?] = a[2].clone();
            Ok(Term::tuple(elements))
        },
        ("tuple_size", 1) => |a| Ok(tuple(&a[0])?.len().into()),
        ("size", 1) => |a| Ok(tuple(&a[0]).map(<[_]>::len).or_else(|_| bits(&a[0]).map(|bits| bits.len() / 8))?.into()),
        ("bit_size", 1) => |a| Ok(bits(&a[0])?.len().into()),
        ("byte_size", 1) => |a| Ok(bits(&a[0])?.padded_bytes().len().into()),
        ("binary_part", 3) => |a| binary_part(&a[0], &a[1], &a[2]),
        ("binary_part", 2) => |a| match tuple(&a[1])? {
            [start, length] => binary_part(&a[0], start, length),
            _ => Err(badarg()),
        },
        ("map_size", 1) => |a| Ok(map(&a[0])?.len().into()),
        ("is_map_key", 2) => |a| Ok(map(&a[1])?.get(&a[0]).is_some().into()),
        ("map_get", 2) => {
            |a| map(&a[1])?.get(&a[0]).cloned().ok_or_else(|| Term::tuple([atom!("badkey").into(), a[0].clone()]))
        }
        ("tuple_to_list", 1) => |a| Ok(Term::list_with_tail(tuple(&a[0])?.iter().cloned(), Term::Nil)),
        ("list_to_tuple", 1) => |a| Ok(Term::tuple(list(&a[0])?.into_iter().cloned())),
        ("atom_to_list", 1) => |a| Ok(Term::string(atom(&a[0])?.as_str())),
        ("atom_to_binary", 1) => |a| Ok(Term::binary(atom(&a[0])?.as_str())),
        ("list_to_atom", 1) => |a| match a[0].to_text().ok_or_else(badarg)? {
            text if text.chars().count() > Atom::MAX_CHARACTERS => Err(atom!("system_limit").into()),
            text => Ok(Atom::new(&text).into()),
        },
        ("integer_to_list", 1) => |a| Ok(Term::string(&decimal(&a[0])?)),
        ("integer_to_binary", 1) => |a| Ok(Term::binary(decimal(&a[0])?)),
        ("binary_to_list", 1) => |a| Ok(Term::list(a[0].as_binary().ok_or_else(badarg)?.iter().map(|&b| b.into()))),
        ("list_to_binary", 1) => |a| match &a[0] {
            list @ (Term::Nil | Term::Cons(_)) => segment::concatenate(list, false).map(Term::from).ok_or_else(badarg),
            _ => Err(badarg()),
        },
        ("make_fun", 3) => |a| match a[2] {
            Term::Integer(arity @ 0..=255) => {
                Ok(Mfa { module: atom(&a[0])?, function: atom(&a[1])?, arity: arity as u32 }.into())
            }
            _ => Err(badarg()),
        },
        _ => return None,
    })
}

fn atom(term: &Term) -> Result<Atom, Term> {
    term.as_atom().ok_or_else(badarg)
}

fn boolean(term: &Term) -> Result<bool, Term> {
    atom(term)?.as_bool().ok_or_else(badarg)
}

fn tuple(term: &Term) -> Result<&[Term], Term> {
    term.as_tuple().ok_or_else(badarg)
}

fn list(term: &Term) -> Result<Vec<&Term>, Term> {
    term.to_vec().ok_or_else(badarg)
}

fn bits(term: &Term) -> Result<&Bits, Term> {
    if let Term::Bits(bits) = term { Ok(bits) } else { Err(badarg()) }
}

fn map(term: &Term) -> Result<&Map, Term> {
    term.as_map().ok_or_else(|| Term::tuple([atom!("badmap").into(), term.clone()]))
}

/// The index, from 0, that the arguments `Position, Tuple` name.
fn position(arguments: &[Term]) -> Result<usize, Term> {
    match arguments[0] {
        Term::Integer(position @ 1..) if position as u64 <= tuple(&arguments[1])?.len() as u64 => {
            Ok(position as usize - 1)
        }
        _ => Err(badarg()),
    }
}

fn subtract(arguments: &[Term]) -> Outcome {
    let mut unwanted = BTreeMap::<&Term, usize>::new();
    list(&arguments[1])?.into_iter().for_each(|item| *unwanted.entry(item).or_default() += 1);
    let is_kept = |item: &&Term| unwanted.get_mut(*item).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
    Ok(Term::list(list(&arguments[0])?.into_iter().filter(is_kept).cloned()))
}

fn decimal(term: &Term) -> Result<String, Term> {
    match term {
        Term::Integer(value) => Ok(value.to_string()),
        Term::BigInteger(value) => Ok(value.to_string()),
        _ => Err(badarg()),
    }
}

fn binary_part(binary: &Term, start: &Term, length: &Term) -> Outcome {
    let part = || {
        let (start, end) = (start.as_i64()?, start.as_i64()?.checked_add(length.as_i64()?)?);
        let Term::Bits(bits) = binary else { return None };
        let in_bits = |bytes: i64| usize::try_from(bytes).ok()?.checked_mul(8);
        let (first, last) = (in_bits(start.min(end))?, in_bits(start.max(end))?);
        bits.as_bytes().and_then(|_| bits.part(first, last - first))
    };
    part().map(Term::from).ok_or_else(badarg)
}
