//! Evaluates operations on constants, unless they would fail or make the code larger than the work they save.

use term::{Bits, Mfa, Term};

use crate::ops::{Endian, Format, SegmentKind};

/// The most bits that a folded integer or a padded segment may have.
const MAX_BITS: u64 = 1024;
/// The most subterms that a constant made from other constants may have. Sharing is lost in a BEAM file, so
/// without a bound a few lines could double a constant into gigabytes.
const MAX_SUBTERMS: usize = 2048;

/// The result of a call, if it is to a pure function that succeeds.
pub fn call(mfa: Mfa, arguments: &[Term]) -> Option<Term> {
    let far = |distance: &Term| distance.as_i64().is_none_or(|distance| distance.unsigned_abs() > MAX_BITS);
    if matches!(mfa.function.as_str(), "bsl" | "bsr") && arguments.last().is_some_and(far) {
        return None;
    }
    term::bif::call(mfa, arguments)?.ok().filter(|result| is_small([result]))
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
    let length = || u64::try_from(size.as_i64()?).ok()?.checked_mul(format.unit.into());
    let character = || char::from_u32(value.as_i64()?.try_into().ok()?);
    let little = match format.endian {
        Endian::Big => false,
        Endian::Little => true,
        Endian::Native => return None,
    };
    let mut integer = |value: &Term, length: u64| bits.push_integer(value, length as usize, little);
    match (format.kind, value) {
        (SegmentKind::Integer, Term::BigInteger(big)) => integer(value, length().filter(|&n| n <= 2 * big.bits())?),
        (SegmentKind::Integer, _) => integer(value, length().filter(|&length| length <= MAX_BITS)?),
        (SegmentKind::Float, _) => match (length()?, value.to_float()?) {
            (64, float) => integer(&float.to_bits().into(), 64),
            (32, float) if (float as f32).is_finite() => integer(&(float as f32).to_bits().into(), 32),
            _ => None,
        },
        (SegmentKind::Utf8, _) => character()?.encode_utf8(&mut [0; 4]).bytes().try_for_each(|b| integer(&b.into(), 8)),
        (SegmentKind::Utf16, _) => {
            character()?.encode_utf16(&mut [0; 2]).iter().try_for_each(|&unit| integer(&u32::from(unit).into(), 16))
        }
        (SegmentKind::Utf32, _) => integer(&character()?.into(), 32),
        (SegmentKind::Bits, Term::Bits(source)) => source.slice(0, length()? as usize).map(|part| bits.append(&part)),
        (SegmentKind::AllBits, Term::Bits(source)) => {
            source.len().is_multiple_of(format.unit.into()).then(|| bits.append(source))
        }
        _ => None,
    }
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
