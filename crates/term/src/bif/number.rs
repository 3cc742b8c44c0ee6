//! Arithmetic.

use std::borrow::Cow;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed};

use super::{Bif, Outcome, badarg};
use crate::{Term, atom};

/// The size of the largest integer of a 64-bit VM.
pub const MAX_INTEGER_BITS: u64 = ((1 << 16) - 1) * 64;

pub(super) fn operator(name: &str, arity: u32) -> Option<Bif> {
    Some(match (name, arity) {
        ("+", 2) => |a| arithmetic(a, i64::checked_add, |x, y| x + y, |x, y| x + y),
        ("-", 2) => |a| arithmetic(a, i64::checked_sub, |x, y| x - y, |x, y| x - y),
        ("*", 2) => |a| arithmetic(a, i64::checked_mul, |x, y| x * y, |x, y| x * y),
        ("/", 2) => |a| finite(float(&a[0])? / float(&a[1])?),
        ("div", 2) => |a| integers(divisible(a)?, i64::checked_div, |x, y| x / y),
        ("rem", 2) => |a| integers(divisible(a)?, i64::checked_rem, |x, y| x % y),
        ("band", 2) => |a| integers(a, |x, y| Some(x & y), |x, y| x & y),
        ("bor", 2) => |a| integers(a, |x, y| Some(x | y), |x, y| x | y),
        ("bxor", 2) => |a| integers(a, |x, y| Some(x ^ y), |x, y| x ^ y),
        ("bsl", 2) => |a| shift_left(&a[0], distance(&a[1])?),
        ("bsr", 2) => |a| shift_left(&a[0], distance(&a[1])?.saturating_neg()),
        ("bnot", 1) => |a| integers(&[a[0].clone(), (-1).into()], |x, y| Some(x ^ y), |x, y| x ^ y),
        ("-", 1) => |a| negate(&a[0]),
        ("+", 1) => |a| if a[0].is_number() { Ok(a[0].clone()) } else { Err(badarith()) },
        ("abs", 1) => |a| match &a[0] {
            Term::Float(value) => Ok(value.abs().into()),
            Term::Integer(value) => Ok(value.unsigned_abs().into()),
            other => Ok(integer(other).map_err(|_| badarg())?.abs().into()),
        },
        ("float", 1) => |a| a[0].to_float().map(Term::Float).ok_or_else(badarg),
        ("round", 1) => |a| whole(&a[0], f64::round),
        ("trunc", 1) => |a| whole(&a[0], f64::trunc),
        ("floor", 1) => |a| whole(&a[0], f64::floor),
        ("ceil", 1) => |a| whole(&a[0], f64::ceil),
        _ => return None,
    })
}

pub(super) fn math(name: &str, arity: u32) -> Option<Bif> {
    macro_rules! unary {
        ($function:ident) => {
            |a| finite(argument(&a[0])?.$function())
        };
    }
    fn argument(term: &Term) -> Result<f64, Term> {
        if term.is_number() { float(term) } else { Err(badarg()) }
    }
    Some(match (name, arity) {
        ("pi", 0) => |_| Ok(std::f64::consts::PI.into()),
        ("tau", 0) => |_| Ok(std::f64::consts::TAU.into()),
        ("sqrt", 1) => unary!(sqrt),
        ("ceil", 1) => unary!(ceil),
        ("floor", 1) => unary!(floor),
        ("exp", 1) => unary!(exp),
        ("log", 1) => unary!(ln),
        ("log2", 1) => unary!(log2),
        ("log10", 1) => unary!(log10),
        ("sin", 1) => unary!(sin),
        ("cos", 1) => unary!(cos),
        ("tan", 1) => unary!(tan),
        ("asin", 1) => unary!(asin),
        ("acos", 1) => unary!(acos),
        ("atan", 1) => unary!(atan),
        ("sinh", 1) => unary!(sinh),
        ("cosh", 1) => unary!(cosh),
        ("tanh", 1) => unary!(tanh),
        ("atan2", 2) => |a| finite(argument(&a[0])?.atan2(argument(&a[1])?)),
        ("pow", 2) => |a| finite(argument(&a[0])?.powf(argument(&a[1])?)),
        ("fmod", 2) => |a| finite(argument(&a[0])? % argument(&a[1])?),
        _ => return None,
    })
}

impl Term {
    /// Whether this is an integer, of any size.
    pub fn is_integer(&self) -> bool {
        matches!(self, Term::Integer(_) | Term::BigInteger(_))
    }

    /// Whether this is an integer or a float.
    pub fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Term::Float(_))
    }

    /// The number as a float, if it is a number within the range of floats.
    ///
    /// A bignum is rounded once for each of its words, as by a 64-bit VM of OTP 29.0.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            Term::Float(value) => Some(*value),
            Term::Integer(value) => Some(*value as f64),
            Term::BigInteger(value) => {
                let words = value.iter_u64_digits().rev();
                let magnitude = words.fold(0.0, |high, word| high * 2f64.powi(64) + word as f64);
                magnitude.is_finite().then_some(if value.is_negative() { -magnitude } else { magnitude })
            }
            _ => None,
        }
    }
}

fn badarith() -> Term {
    atom!("badarith").into()
}

fn system_limit() -> Term {
    atom!("system_limit").into()
}

fn float(term: &Term) -> Result<f64, Term> {
    term.to_float().ok_or_else(badarith)
}

fn finite(value: f64) -> Outcome {
    if value.is_finite() { Ok(value.into()) } else { Err(badarith()) }
}

fn integer(term: &Term) -> Result<Cow<'_, BigInt>, Term> {
    match term {
        Term::Integer(value) => Ok(Cow::Owned((*value).into())),
        Term::BigInteger(value) => Ok(Cow::Borrowed(value)),
        _ => Err(badarith()),
    }
}

fn limited(value: BigInt) -> Outcome {
    if value.bits() > MAX_INTEGER_BITS { Err(system_limit()) } else { Ok(value.into()) }
}

#[inline]
fn arithmetic(
    operands: &[Term],
    small: impl Fn(i64, i64) -> Option<i64>,
    big: fn(&BigInt, &BigInt) -> BigInt,
    floats: fn(f64, f64) -> f64,
) -> Outcome {
    match operands {
        [x @ Term::Float(_), y] | [x, y @ Term::Float(_)] => finite(floats(float(x)?, float(y)?)),
        _ => integers(operands, small, big),
    }
}

#[inline]
fn integers(
    operands: &[Term],
    small: impl Fn(i64, i64) -> Option<i64>,
    big: fn(&BigInt, &BigInt) -> BigInt,
) -> Outcome {
    if let [Term::Integer(x), Term::Integer(y)] = operands
        && let Some(result) = small(*x, *y)
    {
        return Ok(result.into());
    }
    limited(big(&*integer(&operands[0])?, &*integer(&operands[1])?))
}

fn divisible(operands: &[Term]) -> Result<&[Term], Term> {
    if matches!(operands[1], Term::Integer(0)) { Err(badarith()) } else { Ok(operands) }
}

fn negate(number: &Term) -> Outcome {
    match number {
        Term::Float(value) => Ok((-value).into()),
        _ => integers(&[0.into(), number.clone()], i64::checked_sub, |x, y| x - y),
    }
}

fn distance(term: &Term) -> Result<i64, Term> {
    match term {
        Term::Integer(distance) => Ok(*distance),
        _ => Ok(if integer(term)?.is_negative() { i64::MIN } else { i64::MAX }),
    }
}

fn shift_left(value: &Term, distance: i64) -> Outcome {
    match *value {
        Term::Integer(0) => Ok(0.into()),
        Term::Integer(value) if distance <= 0 => Ok((value >> distance.unsigned_abs().min(63)).into()),
        Term::Integer(value) if distance < 63 && value << distance >> distance == value => {
            Ok((value << distance).into())
        }
        _ => match (integer(value)?, distance.unsigned_abs()) {
            (value, bits) if distance < 0 => Ok((&*value >> bits.min(value.bits() + 1)).into()),
            (value, bits) if bits <= MAX_INTEGER_BITS => limited(&*value << bits),
            _ => Err(system_limit()),
        },
    }
}

fn whole(number: &Term, round: fn(f64) -> f64) -> Outcome {
    match number {
        Term::Float(value) if value.abs() < 1e18 => Ok((round(*value) as i64).into()),
        Term::Float(value) => BigInt::from_f64(round(*value)).map(Term::from).ok_or_else(badarg),
        _ if number.is_integer() => Ok(number.clone()),
        _ => Err(badarg()),
    }
}
