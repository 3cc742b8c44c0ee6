//! Evaluates operations on constants, unless they would fail, make the code larger than the work they save, or give
//! another result on another VM.

use term::segment::{self, Endian, Format, SegmentKind};
use term::{Atom, Bits, Mfa, Term};

/// The most bits that a folded integer or a padded segment may have.
const MAX_BITS: u64 = 1024;
/// The most subterms that a constant made from other constants may have. Sharing is lost in a BEAM file, so
/// without a bound a few lines could double a constant into gigabytes.
const MAX_SUBTERMS: usize = 2048;

/// The result of a call, if it is to a pure function that succeeds.
pub fn call(mfa: Mfa, arguments: &[Term]) -> Option<Term> {
    attempt(mfa, arguments)?.ok().filter(|result| is_small([result]))
}

/// What a call to a pure function gives on every VM, if that is the same and is quickly found.
pub(crate) fn attempt(mfa: Mfa, arguments: &[Term]) -> Option<term::bif::Outcome> {
    let is_slow = |distance: &Term| {
        distance.as_i64().is_some_and(|by| (MAX_BITS + 1..=term::bif::MAX_INTEGER_BITS).contains(&by.unsigned_abs()))
    };
    let name = mfa.function.as_str();
    if matches!(name, "bsl" | "bsr") && arguments.last().is_some_and(is_slow) {
        return None;
    }
    let outcome = term::bif::call(mfa, arguments)?;
    let is_portable = match (&outcome, name) {
        (Ok(Term::Float(result)), _) if mfa.module != Atom::ERLANG && !is_exact(name, arguments, *result) => false,
        (Ok(Term::Float(_)), _) => arguments.iter().all(converts_alike),
        // The size must be a small integer, and a 32-bit VM has fewer of those.
        (_, "is_record") => arguments.get(2).and_then(Term::as_i64).is_none_or(|size| size.unsigned_abs() < 1 << 27),
        _ => true,
    };
    is_portable.then_some(outcome)
}

/// Whether a function of `math` is bound to this result. Otherwise the last bit is up to the VM's C library.
fn is_exact(function: &str, arguments: &[Term], result: f64) -> bool {
    let whole = |index: usize| arguments[index].to_float().filter(|number| number.fract() == 0.0);
    match function {
        "pi" | "tau" | "sqrt" | "ceil" | "floor" | "fmod" => true,
        "pow" => (whole(0).zip(whole(1)))
            .is_some_and(|(base, power)| base == 2.0 || power >= 0.0 && result.abs() < 2f64.powi(53)),
        _ => false,
    }
}

/// Whether every VM makes the same float of this. Some round a bignum once, others once for each of its words.
pub fn converts_alike(number: &Term) -> bool {
    let Term::BigInteger(big) = number else { return true };
    big.bits() - big.trailing_zeros().unwrap_or(0) <= f64::MANTISSA_DIGITS.into()
}

/// Whether a constant made of these parts is worth keeping as a literal.
pub fn is_small<'t>(parts: impl IntoIterator<Item = &'t Term>) -> bool {
    fn spend(mut term: &Term, budget: &mut usize) -> Option<()> {
        loop {
            *budget = budget.checked_sub(1)?;
            match term {
                Term::Cons(cell) => {
                    term::recurse(|| spend(&cell.head, budget))?;
                    term = &cell.tail;
                }
                Term::Tuple(tuple) => return term::recurse(|| tuple.iter().try_for_each(|term| spend(term, budget))),
                Term::Map(map) => {
                    return term::recurse(|| map.iter().try_for_each(|(k, v)| spend(k, budget).and(spend(v, budget))));
                }
                Term::BigInteger(value) => return (value.bits() <= 2 * MAX_BITS).then_some(()),
                Term::Bits(bits) => return budget.checked_sub(bits.len() / 64).map(|left| *budget = left),
                _ => return Some(()),
            }
        }
    }
    let mut budget = MAX_SUBTERMS;
    parts.into_iter().all(|part| spend(part, &mut budget).is_some())
}

/// Appends a constant segment to `bits`, which is unchanged if the segment is left to run time.
pub fn segment(bits: &mut Bits, format: Format, value: &Term, size: &Term) -> Option<()> {
    let length = segment::length(format, value, size)? as u64;
    let is_worthwhile = match (format.kind, value) {
        _ if format.endian == Endian::Native => false,
        (SegmentKind::Integer, Term::BigInteger(big)) => length <= MAX_BITS.max(2 * big.bits()),
        (SegmentKind::Integer, _) => length <= MAX_BITS,
        // VMs differ in how they narrow a float to 16 bits, and in what they do with one that is too large.
        (SegmentKind::Float, _) => {
            converts_alike(value) && (length == 64 || length == 32 && (value.to_float()? as f32).is_finite())
        }
        _ => true,
    };
    is_worthwhile.then(|| segment::write(bits, format, value, size))?
}

/// `Base#{...}`, where `exact` tells for each pair of `keys_and_values` whether the key must be there.
pub fn map(base: &Term, exact: &[bool], mut keys_and_values: impl Iterator<Item = Term>) -> Option<Term> {
    let pairs = std::iter::from_fn(|| keys_and_values.next().zip(keys_and_values.next()));
    let old = base.as_map()?.iter().map(|(key, value)| (key.clone(), value.clone()));
    if !exact.contains(&true) {
        return Some(Term::map(old.chain(pairs)));
    }
    let mut map: std::collections::BTreeMap<Term, Term> = old.collect();
    for ((key, value), &exact) in pairs.zip(exact) {
        if map.insert(key, value).is_none() && exact {
            return None;
        }
    }
    Some(Term::map(map))
}
