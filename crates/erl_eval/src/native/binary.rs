//! The BIFs of `binary`.

use std::ops::Range;

use num_bigint::{BigInt, Sign};
use term::bif::Outcome;
use term::size::CELL;
use term::{Term, atom};

use super::{Argument, Cost, badarg, count, erlang, option, tagged};
use crate::process::Process;
use crate::stop::Stop;

natives! { BINARY:
    "at"/2, Constant, Pure |a| byte(a[0].bytes()?.get(a[1].index()?));
    "first"/1, Constant, Pure |a| byte(a[0].bytes()?.first());
    "last"/1, Constant, Pure |a| byte(a[0].bytes()?.last());
    "part"/2, Constant, Pure |a| part(&a[0], scope(a[0].bytes()?, a[1].fields()?)?);
    "part"/3, Constant, Pure |a| part(&a[0], scope(a[0].bytes()?, &a[1..])?);
    "copy"/1|2, Cost::Result(|a| a[0].as_binary().map_or(0, <[u8]>::len).saturating_mul(a.get(1).map_or(1, count))), Pure |a| {
        Ok(Term::binary(a[0].bytes()?.repeat(a.get(1).map_or(Ok(1), Term::index)?)))
    };
    "list_to_bin"/1, Deep, Pure erlang::list_to_binary;
    "referenced_byte_size"/1, Constant, Pure |a| Ok(a[0].bytes()?.len().into());
    "decode_unsigned"/1|2, First, Pure |a| {
        let read = if is_little(a)? { BigInt::from_bytes_le } else { BigInt::from_bytes_be };
        let value = read(Sign::Plus, a[0].bytes()?);
        if value.bits() > term::bif::MAX_INTEGER_BITS { Err(atom!("system_limit").into()) } else { Ok(value.into()) }
    };
    "encode_unsigned"/1|2, First, Pure |a| {
        let value = super::numerals::integer(&a[0])?;
        let (sign, bytes) = if is_little(a)? { value.to_bytes_le() } else { value.to_bytes_be() };
        if sign == Sign::Minus { Err(badarg()) } else { Ok(Term::binary(bytes)) }
    };
    "longest_common_prefix"/1, Deep, Pure |a| common(&a[0], |a, b| a.iter().zip(b).take_while(|(a, b)| a == b).count());
    "longest_common_suffix"/1, Deep, Pure |a| {
        common(&a[0], |a, b| a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count())
    };
    "compile_pattern"/1, Deep, Pure |a| {
        Ok(tagged(if patterns(&a[0])?.len() == 1 { atom!("bm") } else { atom!("ac") }, &a[0]))
    };
    "match"/2|3, Constant, Effect |process, a| {
        Ok(Search::new(a, false)?.run(process, false)?.first().map_or(atom!("nomatch").into(), found))
    };
    "matches"/2|3, Constant, Effect |process, a| Ok(Term::list(Search::new(a, false)?.run(process, true)?.iter().map(found)));
    "split"/2|3, Constant, Effect split;
}

fn byte(found: Option<&u8>) -> Outcome {
    found.map(|&byte| byte.into()).ok_or_else(badarg)
}

/// The bytes that a position and a length, which may be negative, stand for.
fn scope(bytes: &[u8], bounds: &[Term]) -> Result<Range<usize>, Term> {
    let [start, Term::Integer(length)] = bounds else { return Err(badarg()) };
    let start = start.index()?;
    let end =
        start.checked_add_signed(*length as isize).filter(|&end| end.max(start) <= bytes.len()).ok_or_else(badarg)?;
    Ok(start.min(end)..start.max(end))
}

pub(super) fn part(binary: &Term, range: Range<usize>) -> Outcome {
    let Term::Bits(bits) = binary else { return Err(badarg()) };
    bits.part(range.start * 8, range.len() * 8).map(Term::from).ok_or_else(badarg)
}

fn is_little(arguments: &[Term]) -> Result<bool, Term> {
    match arguments.get(1).map(option).transpose()? {
        None | Some(("big", None)) => Ok(false),
        Some(("little", None)) => Ok(true),
        _ => Err(badarg()),
    }
}

fn common(binaries: &Term, shared: fn(&[u8], &[u8]) -> usize) -> Outcome {
    let binaries: Vec<_> = binaries.items()?.into_iter().map(Term::bytes).collect::<Result<_, _>>()?;
    binaries.iter().map(|other| shared(binaries[0], other)).min().map(Term::from).ok_or_else(badarg)
}

/// The alternatives of a pattern, longest first.
fn patterns(pattern: &Term) -> Result<Vec<&[u8]>, Term> {
    let pattern = if let Ok(("bm" | "ac", Some(compiled))) = option(pattern) { compiled } else { pattern };
    let alternatives = pattern.to_vec().unwrap_or(vec![pattern]);
    let mut patterns: Vec<_> = alternatives.into_iter().map(Term::bytes).collect::<Result<_, _>>()?;
    patterns.sort_by_key(|pattern| std::cmp::Reverse(pattern.len()));
    if patterns.last().is_none_or(|shortest| shortest.is_empty()) { Err(badarg()) } else { Ok(patterns) }
}

fn found(range: &Range<usize>) -> Term {
    Term::tuple([range.start.into(), range.len().into()])
}

struct Search<'a> {
    subject: &'a [u8],
    patterns: Vec<&'a [u8]>,
    scope: Range<usize>,
    flags: Vec<&'static str>,
}

impl<'a> Search<'a> {
    fn new(arguments: &'a [Term], splits: bool) -> Result<Self, Term> {
        let subject = arguments[0].bytes()?;
        let mut search =
            Search { subject, patterns: patterns(&arguments[1])?, scope: 0..subject.len(), flags: Vec::new() };
        for item in arguments.get(2).unwrap_or(&Term::Nil).items()? {
            match option(item)? {
                ("scope", Some(bounds)) => search.scope = scope(subject, bounds.fields()?)?,
                (flag @ ("global" | "trim" | "trim_all"), None) if splits => search.flags.push(flag),
                _ => return Err(badarg()),
            }
        }
        Ok(search)
    }

    /// The first match, or all that do not overlap.
    fn run(&self, process: &mut Process, all: bool) -> Result<Vec<Range<usize>>, Stop> {
        let mut can_start = [false; 256];
        self.patterns.iter().for_each(|pattern| can_start[usize::from(pattern[0])] = true);
        let steps_per_attempt = self.patterns.iter().map(|pattern| 1 + pattern.len() / CELL).sum();
        let (mut matches, mut at, subject) = (Vec::new(), self.scope.start, &self.subject[..self.scope.end]);
        while all || matches.is_empty() {
            let Some(skipped) = subject[at..].iter().position(|&byte| can_start[usize::from(byte)]) else { break };
            at += skipped;
            process.meter.spend(steps_per_attempt)?;
            let length =
                self.patterns.iter().find(|pattern| subject[at..].starts_with(pattern)).map(|found| found.len());
            matches.extend(length.map(|length| at..at + length));
            at += length.unwrap_or(1);
        }
        process.meter.spend((if all || matches.is_empty() { subject.len() } else { at } - self.scope.start) / CELL)?;
        process.meter.admit(matches.len() * 3 * CELL)?;
        Ok(matches)
    }
}

fn split(process: &mut Process, arguments: &[Term]) -> Result<Term, Stop> {
    let search = Search::new(arguments, true)?;
    let (has, end) = (|flag| search.flags.contains(&flag), search.subject.len());
    let separators = search.run(process, has("global"))?.into_iter().chain(std::iter::once(end..end));
    let mut parts: Vec<_> =
        separators.scan(0, |start, next| Some(std::mem::replace(start, next.end)..next.start)).collect();
    parts.retain(|part| !(part.is_empty() && has("trim_all")));
    while parts.pop_if(|last| has("trim") && last.start == last.end).is_some() {}
    Ok(Term::list(parts.into_iter().map(|range| part(&arguments[0], range)).collect::<Result<Vec<_>, _>>()?))
}
