//! Lists, maps and native records.

use std::mem;
use std::sync::Arc;

use term::bif::Outcome;
use term::size::CELL;
use term::{Atom, Map, Record, Term, atom};

use super::{Argument, Cost, badarg, count, tagged};

natives! { LISTS:
    "reverse"/2, First, Pure |a| reverse(&a[0], a[1].clone());
    "member"/2, Deep, Pure |a| Ok(search(&a[1], |item| *item == a[0])?.is_some().into());
    "keyfind"/3, Deep, Pure |a| Ok(key_search(a)?.cloned().unwrap_or(false.into()));
    "keymember"/3, Deep, Pure |a| Ok(key_search(a)?.is_some().into());
    "keysearch"/3, Deep, Pure |a| Ok(key_search(a)?.map_or(false.into(), |found| tagged(atom!("value"), found)));
    // OTP has these in Erlang, but they are common enough to be worth having here.
    "seq"/2, Cost::Result(|a| sequence_length(a).saturating_mul(CELL)), Pure sequence;
    "sort"/1, Deep, Pure |a| {
        let mut items = a[0].to_vec().ok_or_else(no_clause)?;
        items.sort_by(|left, right| left.compare(right));
        Ok(Term::list_with_tail(items.into_iter().cloned(), Term::Nil))
    };
}

natives! { MAPS:
    "get"/2, Key, Pure |a| a[1].pairs()?.get(&a[0]).cloned().ok_or_else(|| tagged(atom!("badkey"), &a[0]));
    "find"/2, Key, Pure |a| Ok(a[1].pairs()?.get(&a[0]).map_or(Atom::ERROR.into(), |value| tagged(Atom::OK, value)));
    "is_key"/2, Key, Pure |a| Ok(a[1].pairs()?.get(&a[0]).is_some().into());
    "keys"/1, First, Pure |a| Ok(Term::list_with_tail(a[0].pairs()?.iter().map(|pair| pair.0.clone()), Term::Nil));
    "values"/1, First, Pure |a| Ok(Term::list_with_tail(a[0].pairs()?.iter().map(|pair| pair.1.clone()), Term::Nil));
    "from_list"/1, Deep, Pure |a| {
        let pair = |item: &Term| if let [key, value] = item.fields()? { Ok((key.clone(), value.clone())) } else { Err(badarg()) };
        a[0].items()?.into_iter().map(pair).collect::<Result<Map, _>>().map(Term::from)
    };
    "from_keys"/2, Deep, Pure |a| Ok(Term::map(a[0].items()?.into_iter().map(|key| (key.clone(), a[1].clone()))));
    "put"/3, Key, InPlace put;
    "update"/3, Key, InPlace |a| if a[2].pairs()?.get(&a[0]).is_some() { put(a) } else { Err(tagged(atom!("badkey"), &a[0])) };
    "remove"/2, Key, InPlace |a| Ok(take(a)?.1);
    "take"/2, Key, InPlace |a| take(a).map(|(value, rest)| value.map_or(Atom::ERROR.into(), |value| Term::tuple([value, rest])));
    "merge"/2, Deep, InPlace merge;
}

natives! { ERTS_INTERNAL:
    "cmp_term"/2, Deep, Pure |a| Ok((a[0].cmp(&a[1]) as i64).into());
    "map_next"/3, Constant, Effect |process, a| {
        if a[2] == atom!("iterator").into() {
            process.meter.hand_over(a[0].elements().take(1))?;
            return Ok(next(&a[0], &a[1]).ok_or_else(badarg)?);
        }
        let map = a[1].as_map().ok_or_else(badarg)?;
        process.meter.admit(map.len() * 3 * CELL)?;
        Ok(Term::list_with_tail(map.iter().map(|(key, value)| Term::tuple([key.clone(), value.clone()])), a[2].clone()))
    };
    "mc_iterator"/1, Constant, Pure |a| Ok(match &a[0] {
        Term::Map(_) => next(&0.into(), &a[0]),
        Term::Cons(iterator) => next(&iterator.head, &iterator.tail),
        used => is_iterator(used).then(|| used.clone()),
    }.unwrap_or_default());
    "mc_refill"/1, Constant, Pure |a| match &a[0] {
        Term::Cons(iterator) => next(&iterator.head, &iterator.tail).ok_or_else(badarg),
        _ => Err(badarg()),
    };
}

natives! { RECORDS:
    "get"/2, Constant, Pure |a| {
        let record = record(&a[1])?;
        let position = a[0].as_atom().and_then(|field| record.position(field));
        Ok(record.values[position.ok_or_else(|| bad_field(record, &a[0]))?].clone())
    };
    "get_module"/1, Constant, Pure |a| Ok(record(&a[0])?.module.into());
    "get_name"/1, Constant, Pure |a| Ok(record(&a[0])?.name.into());
    "is_exported"/1, Constant, Pure |a| Ok(record(&a[0])?.exported.into());
    "get_field_names"/1, Constant, Pure |a| Ok(Term::list(record(&a[0])?.fields.iter().map(|&field| field.into())));
    "create"/4, Shallow, Pure |a| {
        let field = |item: &Term| if let [name, value] = item.fields()? { Ok((name.atom()?, value.clone())) } else { Err(badarg()) };
        let (fields, values): (Vec<_>, Vec<_>) = a[2].items()?.into_iter().map(field).collect::<Result<_, _>>()?;
        let exported = a[3].pairs()?.get(&atom!("is_exported").into()).and_then(Term::as_atom).and_then(Atom::as_bool);
        Ok(Record::new(a[0].atom()?, a[1].atom()?, exported.ok_or_else(badarg)?, fields.into(), values.into_iter().collect()).into())
    };
    "update"/4, Shallow, Pure |a| {
        let mut updated = record(&a[0])?.clone();
        if (updated.module, updated.name) != (a[1].atom()?, a[2].atom()?) {
            return Err(tagged(atom!("badrecord"), &a[0]));
        }
        for (field, value) in a[3].pairs()?.iter() {
            let position = field.as_atom().and_then(|field| updated.position(field)).ok_or_else(|| bad_field(&updated, field))?;
            updated.values[position] = value.clone();
        }
        Ok(updated.into())
    };
}

fn no_clause() -> Term {
    atom!("function_clause").into()
}

fn reverse(list: &Term, tail: Term) -> Outcome {
    let mut elements = list.elements();
    let reversed = elements.by_ref().fold(tail, |tail, head| Term::cons(head.clone(), tail));
    if matches!(elements.rest(), Term::Nil) { Ok(reversed) } else { Err(badarg()) }
}

fn search(list: &Term, is_wanted: impl Fn(&Term) -> bool) -> Result<Option<&Term>, Term> {
    let mut elements = list.elements();
    match elements.find(|item| is_wanted(item)) {
        None if !matches!(elements.rest(), Term::Nil) => Err(badarg()),
        found => Ok(found),
    }
}

fn key_search(arguments: &[Term]) -> Result<Option<&Term>, Term> {
    let index = arguments[1].index()?.checked_sub(1).ok_or_else(badarg)?;
    let has_key = |fields: &[Term]| fields.get(index).is_some_and(|key| key.compare(&arguments[0]).is_eq());
    search(&arguments[2], |item| item.as_tuple().is_some_and(has_key))
}

fn arithmetic(operator: Atom, left: &Term, right: &Term) -> Outcome {
    let mfa = term::Mfa { module: Atom::ERLANG, function: operator, arity: 2 };
    term::bif::call(mfa, &[left.clone(), right.clone()]).unwrap_or_else(|| Err(badarg()))
}

fn sequence_length(bounds: &[Term]) -> usize {
    arithmetic(atom!("-"), &bounds[1], &bounds[0]).map_or(0, |distance| count(&distance))
}

fn sequence(bounds: &[Term]) -> Outcome {
    match bounds {
        &[Term::Integer(first), Term::Integer(last)] if first.saturating_sub(1) <= last => {
            Ok(Term::list_with_tail((first..=last).map(Term::Integer), Term::Nil))
        }
        [first, last] if first.is_integer() && last.is_integer() => {
            let Term::Integer(distance @ -1..) = arithmetic(atom!("-"), last, first)? else { return Err(no_clause()) };
            let items = (0..=distance).map(|offset| arithmetic(atom!("+"), first, &offset.into()));
            Ok(Term::list(items.collect::<Result<Vec<_>, _>>()?))
        }
        _ => Err(no_clause()),
    }
}

fn changeable(term: &mut Term) -> Result<&mut Map, Term> {
    match term {
        Term::Map(map) => Ok(Arc::make_mut(map)),
        other => Err(tagged(atom!("badmap"), other)),
    }
}

fn put(arguments: &mut [Term]) -> Outcome {
    let [key, value, map] = arguments else { return Err(badarg()) };
    changeable(map)?.insert(mem::take(key), mem::take(value));
    Ok(mem::take(map))
}

fn take(arguments: &mut [Term]) -> Result<(Option<Term>, Term), Term> {
    let [key, map] = arguments else { return Err(badarg()) };
    Ok((changeable(map)?.remove(key), mem::take(map)))
}

/// Adds the smaller map to the larger.
fn merge(arguments: &mut [Term]) -> Outcome {
    let [old, new] = arguments else { return Err(badarg()) };
    let overwrites = old.pairs()?.len() >= new.pairs()?.len();
    let (larger, smaller) = if overwrites { (old, new) } else { (new, old) };
    let merged = changeable(larger)?;
    for (key, value) in smaller.pairs()?.iter() {
        if overwrites || merged.get(key).is_none() {
            merged.insert(key.clone(), value.clone());
        }
    }
    Ok(mem::take(larger))
}

/// A step of the iterator `[Path | Map]`, whose path is a place in key order, or the keys that are left.
fn next(path: &Term, map: &Term) -> Option<Term> {
    let pairs = map.as_map()?;
    let (key, value, rest) = match path {
        Term::Cons(keys) => {
            (&keys.head, pairs.get(&keys.head)?, Some(keys.tail.clone()).filter(|keys| *keys != Term::Nil))
        }
        Term::Nil => return Some(atom!("none").into()),
        Term::Integer(0) if pairs.is_empty() => return Some(atom!("none").into()),
        _ => {
            let index = path.index().ok()?;
            let (key, value) = pairs.nth(index)?;
            (key, value, (index + 1 < pairs.len()).then(|| (index + 1).into()))
        }
    };
    let rest = rest.map_or(atom!("none").into(), |path| Term::cons(path, map.clone()));
    Some(Term::tuple([key.clone(), value.clone(), rest]))
}

fn is_iterator(mut term: &Term) -> bool {
    while let Some([_, _, rest]) = term.as_tuple() {
        term = rest;
    }
    *term == atom!("none").into() || matches!(term, Term::Cons(cell) if next(&cell.head, &cell.tail).is_some())
}

fn record(term: &Term) -> Result<&Record, Term> {
    if let Term::Record(record) = term { Ok(record) } else { Err(tagged(atom!("badrecord"), term)) }
}

/// `{badfield, {{Module, Name}, Field}}`.
pub(crate) fn bad_field(record: &Record, field: &Term) -> Term {
    tagged(atom!("badfield"), &Term::tuple([Term::tuple([record.module.into(), record.name.into()]), field.clone()]))
}
