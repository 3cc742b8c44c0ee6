//! Numbers to and from text, and the functions of `math` that constant folding leaves to the VM.

use num_bigint::BigInt;
use term::bif::Outcome;
use term::{Atom, Term, atom};

use super::{Argument, badarg, latin1, option};

natives! { ERLANG:
    "integer_to_list"/2, Square, Pure |a| Ok(Term::string(&in_base(&a[0], base(a)?)?));
    "integer_to_binary"/2, Square, Pure |a| Ok(Term::binary(in_base(&a[0], base(a)?)?));
    "list_to_integer"/1|2, Square, Pure |a| parse_integer(&a[0].text()?, base(a)?);
    "binary_to_integer"/1|2, Square, Pure |a| parse_integer(&latin1(a[0].bytes()?), base(a)?);
    "list_to_float"/1, First, Pure |a| parse_float(&a[0].text()?);
    "binary_to_float"/1, First, Pure |a| parse_float(&latin1(a[0].bytes()?));
    "float_to_list"/1|2, Shallow, Pure |a| Ok(Term::string(&float_text(a)?));
    "float_to_binary"/1|2, Shallow, Pure |a| Ok(Term::binary(float_text(a)?));
}

natives! { ERTS_INTERNAL:
    "list_to_integer"/2, Square, Pure |a| {
        let base = base(a)?;
        prefix(&a[0], atom!("no_integer"), |text| integer_length(text, base), |text| parse_integer(text, base))
    };
}

natives! { STRING:
    "list_to_float"/1, First, Pure |a| {
        let found = prefix(&a[0], atom!("no_float"), float_length, parse_float)?;
        Ok(if found.as_atom().is_some() { super::tagged(Atom::ERROR, &found) } else { found })
    };
}

natives! { MATH:
    "asinh"/1, Constant, Pure |a| real(&a[0], libm::asinh);
    "acosh"/1, Constant, Pure |a| real(&a[0], libm::acosh);
    "atanh"/1, Constant, Pure |a| real(&a[0], libm::atanh);
    "erf"/1, Constant, Pure |a| real(&a[0], libm::erf);
    "erfc"/1, Constant, Pure |a| real(&a[0], libm::erfc);
}

fn real(argument: &Term, function: fn(f64) -> f64) -> Outcome {
    match argument.to_float().map(function) {
        Some(value) if value.is_finite() => Ok(value.into()),
        _ if argument.is_number() => Err(atom!("badarith").into()),
        _ => Err(badarg()),
    }
}

pub(super) fn integer(term: &Term) -> Result<BigInt, Term> {
    match term {
        Term::Integer(value) => Ok((*value).into()),
        Term::BigInteger(value) => Ok(BigInt::clone(value)),
        _ => Err(badarg()),
    }
}

fn base(arguments: &[Term]) -> Result<u32, Term> {
    match arguments.get(1) {
        None => Ok(10),
        Some(&Term::Integer(base @ 2..=36)) => Ok(base as u32),
        Some(_) => Err(badarg()),
    }
}

pub(super) fn in_base(value: &Term, base: u32) -> Result<String, Term> {
    Ok(integer(value)?.to_str_radix(base).to_uppercase())
}

/// The length of the integer that `text` starts with, sign included.
fn integer_length(text: &str, base: u32) -> Option<usize> {
    let sign = usize::from(text.starts_with(['+', '-']));
    Some(sign + text[sign..].chars().take_while(|digit| digit.is_digit(base)).count()).filter(|&length| length > sign)
}

fn float_length(text: &str) -> Option<usize> {
    let point = integer_length(text, 10).filter(|&point| text[point..].starts_with(['.', ',']))?;
    let fraction =
        Some(text[point + 1..].bytes().take_while(u8::is_ascii_digit).count()).filter(|&digits| digits > 0)?;
    let exponent = text[point + 1 + fraction..].strip_prefix(['e', 'E']).and_then(|rest| integer_length(rest, 10));
    Some(point + 1 + fraction + exponent.map_or(0, |length| 1 + length))
}

fn parse_integer(text: &str, base: u32) -> Outcome {
    if integer_length(text, base) != Some(text.len()) {
        return Err(badarg());
    }
    if text.trim_start_matches(['+', '-', '0']).len() as f64 * f64::from(base).log2()
        > term::bif::MAX_INTEGER_BITS as f64
    {
        return Err(atom!("system_limit").into());
    }
    BigInt::parse_bytes(text.as_bytes(), base).map(Term::from).ok_or_else(badarg)
}

fn parse_float(text: &str) -> Outcome {
    let value = text.replace(',', ".").parse::<f64>().ok().filter(|value| value.is_finite());
    value.filter(|_| float_length(text) == Some(text.len())).map(Term::from).ok_or_else(badarg)
}

/// `{Number, Rest}` for a list that starts with a number, or else an atom that says why not.
fn prefix(
    list: &Term,
    absent: Atom,
    length: impl Fn(&str) -> Option<usize>,
    parse: impl Fn(&str) -> Outcome,
) -> Outcome {
    if !matches!(list, Term::Nil | Term::Cons(_)) {
        return Ok(atom!("not_a_list").into());
    }
    let characters = list.elements().map_while(|item| Some(char::from(u8::try_from(item.as_i64()?).ok()?)));
    let text: String = characters.take_while(char::is_ascii_graphic).collect();
    let Some(length) = length(&text) else { return Ok(absent.into()) };
    let mut rest = list.elements();
    rest.nth(length - 1);
    Ok(match parse(&text[..length]) {
        Ok(number) => Term::tuple([number, rest.rest().clone()]),
        Err(reason) if reason == badarg() => absent.into(),
        Err(reason) => reason,
    })
}

/// The digits of a float's magnitude with one before the point, and the exponent.
pub(super) fn scientific(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{:.decimals$e}", value.abs());
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or_default())
}

fn float_text(arguments: &[Term]) -> Result<String, Term> {
    let Term::Float(value) = arguments[0] else { return Err(badarg()) };
    let (mut style, mut compact) = (("scientific", 20), false);
    for item in arguments.get(1).unwrap_or(&Term::Nil).items()? {
        match option(item)? {
            ("compact", None) => compact = true,
            ("short", None) => style = ("short", 0),
            ("decimals", Some(&Term::Integer(count @ 0..=253))) => style = ("decimals", count as usize),
            ("scientific", Some(&Term::Integer(count @ ..=249))) => {
                style = ("scientific", count.try_into().unwrap_or(6))
            }
            _ => return Err(badarg()),
        }
    }
    let magnitude = match style {
        ("short", _) => term::print::float(value.abs()),
        ("decimals", count) => decimals(value.abs(), count, compact),
        (_, count) => {
            let (digits, exponent) = scientific(value, count);
            format!("{digits}e{exponent:+03}")
        }
    };
    let text = format!("{}{magnitude}", if value.is_sign_negative() { "-" } else { "" });
    if text.len() < 256 { Ok(text) } else { Err(badarg()) }
}

/// Like the VM, this rounds in floating point where the digits fit in a word.
fn decimals(value: f64, count: usize, compact: bool) -> String {
    let mut text = if count < 19 && value <= 2f64.powi(53) {
        let scale = 10_u64.pow(count as u32);
        let fraction = (value.fract() * scale as f64).round() as u64;
        let whole = value as u64 + fraction / scale;
        if count == 0 { whole.to_string() } else { format!("{whole}.{:0count$}", fraction % scale) }
    } else {
        format!("{value:.count$}")
    };
    while compact && count > 0 && text.ends_with('0') && !text.ends_with(".0") {
        text.pop();
    }
    text
}
