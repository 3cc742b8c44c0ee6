//! Converting between encodings of characters.

use lower::ops::{Endian, Format, SegmentKind};
use term::bif::Outcome;
use term::size::CELL;
use term::{Atom, Bits, Term, atom};

use super::{Argument, badarg, binary, option};
use crate::process::Process;
use crate::stop::Stop;

natives! { UNICODE:
    "bin_is_7bit"/1, First, Pure |a| Ok(a[0].as_binary().is_some_and(<[u8]>::is_ascii).into());
    "characters_to_list"/1|2, Deep, Effect to_list;
    "characters_to_binary"/1|2|3, Deep, Pure to_binary;
}

const LATIN1: Format = Format::INTEGER;
const UTF8: Format = Format { kind: SegmentKind::Utf8, ..LATIN1 };

/// An encoding as the segment that holds one of its characters.
fn encoding(name: Option<&Term>) -> Result<Format, Term> {
    let (name, endian) = name.map_or(Ok(("utf8", None)), option)?;
    let endian = match endian.map(option).transpose()? {
        None | Some(("big", None)) => Endian::Big,
        Some(("little", None)) => Endian::Little,
        _ => return Err(badarg()),
    };
    match name {
        "latin1" => Ok(LATIN1),
        "unicode" | "utf8" => Ok(UTF8),
        "utf16" => Ok(Format { kind: SegmentKind::Utf16, endian, ..LATIN1 }),
        "utf32" => Ok(Format { kind: SegmentKind::Utf32, endian, ..LATIN1 }),
        _ => Err(badarg()),
    }
}

/// The text of chardata, if all of it is valid. Its binaries are UTF-8, or else Latin-1 and so must its integers be.
pub(super) fn text(data: &Term, is_unicode: bool) -> Option<String> {
    let (text, problem) = read(data, if is_unicode { UTF8 } else { LATIN1 }, char::MAX).ok()?;
    problem.is_none().then_some(text)
}

fn to_list(process: &mut Process, arguments: &[Term]) -> Result<Term, Stop> {
    let (text, problem) = read(&arguments[0], encoding(arguments.get(1))?, char::MAX)?;
    process.meter.admit(text.len() * CELL)?;
    Ok(result(Term::string(&text), problem))
}

fn to_binary(arguments: &[Term]) -> Outcome {
    let output = encoding(arguments.get(2))?;
    let highest = if output == LATIN1 { '\u{ff}' } else { char::MAX };
    let (text, problem) = read(&arguments[0], encoding(arguments.get(1))?, highest)?;
    if output == UTF8 {
        return Ok(result(Term::binary(text), problem));
    }
    let mut bits = Bits::default();
    text.chars().try_for_each(|c| term::segment::write(&mut bits, output, &c.into(), &8.into())).ok_or_else(badarg)?;
    Ok(result(bits.into(), problem))
}

fn result(converted: Term, problem: Option<(Atom, Term)>) -> Term {
    match problem {
        Some((tag, rest)) => Term::tuple([tag.into(), converted, rest]),
        None => converted,
    }
}

/// The characters up to the first problem; and that, as `error` or `incomplete` with the data that is left.
fn read(data: &Term, input: Format, highest: char) -> Result<(String, Option<(Atom, Term)>), Term> {
    let highest = if input == LATIN1 { '\u{ff}' } else { highest };
    let character = |code: &Term| char::from_u32(code.as_i64()?.try_into().ok()?).filter(|&found| found <= highest);
    // A character may start in one binary and end in the next.
    let (mut text, mut pending, mut unfinished) = (String::new(), vec![data.clone()], None::<Term>);
    let invalid = |text, first: Term, pending: Vec<Term>| {
        let rest = pending
            .into_iter()
            .fold(None, |rest: Option<Term>, part| Some(rest.map_or(part.clone(), |rest| Term::cons(part, rest))));
        Ok((text, Some((Atom::ERROR, rest.map_or(first.clone(), |rest| Term::cons(first, rest))))))
    };
    while let Some(part) = pending.pop() {
        match &part {
            Term::Nil => {}
            Term::Cons(cell) if cell.head.is_integer() => match (character(&cell.head), unfinished.take()) {
                (Some(found), None) => {
                    text.push(found);
                    pending.push(cell.tail.clone());
                }
                (None, None) => return invalid(text, part, pending),
                (_, Some(start)) => return invalid(text, Term::cons(start, part), pending),
            },
            Term::Cons(cell) => pending.extend([cell.tail.clone(), cell.head.clone()]),
            Term::Bits(_) => {
                let joined = unfinished
                    .take()
                    .map(|start| Ok::<_, Term>(Term::binary([start.bytes()?, part.bytes()?].concat())));
                let whole = joined.unwrap_or(Ok(part))?;
                let (Term::Bits(bits), length) = (&whole, whole.bytes()?.len()) else { return Err(badarg()) };
                let mut at = 0;
                while let Some((code, size)) = term::segment::read(bits, at, input, &8.into())
                    && let Some(found) = character(&code)
                {
                    text.push(found);
                    at += size;
                }
                let rest = binary::part(&whole, at / 8..length)?;
                match rest.bytes()? {
                    [] => {}
                    start if is_start(start, input) => unfinished = Some(rest),
                    _ => return invalid(text, rest, pending),
                }
            }
            _ => return Err(badarg()),
        }
    }
    Ok((text, unfinished.map(|start| (atom!("incomplete"), start))))
}

/// Whether more bytes could make these a character.
fn is_start(bytes: &[u8], input: Format) -> bool {
    match (input.kind, bytes) {
        (SegmentKind::Utf8, _) => {
            str::from_utf8(bytes).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        }
        (SegmentKind::Utf16, [a, b] | [a, b, _]) => (if input.endian == Endian::Big { a } else { b }) & 0xFC == 0xD8,
        _ => input != LATIN1 && bytes.len() < 4,
    }
}
