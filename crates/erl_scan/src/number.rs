//! Integers and floats, in any base.

use num_bigint::BigInt;
use num_traits::{Pow, ToPrimitive};
use term::{Release, Term};

use crate::error::ScanError;
use crate::names::is_name_byte;
use crate::scanner::{Scanned, Scanner};
use crate::{TokenKind, Tokens};

/// The largest integer that the VM holds, in bits.
const MAX_INTEGER_BITS: u64 = 65535 * 64;

fn is_digit(byte: u8, base: u32) -> bool {
    char::from(byte).is_digit(base)
}

/// The value of `digits`, which may hold separators, unless it is too large.
fn integer(digits: &str, base: u32) -> Option<Term> {
    if let Ok(value) = i64::from_str_radix(digits, base) {
        return Some(value.into());
    }
    let values: Vec<u8> = digits
        .chars()
        .filter_map(|digit| digit.to_digit(base).map(|value| value as u8))
        .skip_while(|&value| value == 0)
        .collect();
    if (values.len() as f64 - 1.0) * f64::from(base).log2() > MAX_INTEGER_BITS as f64 {
        return None;
    }
    Some(big_integer(&values, base)).filter(|value| value.bits() <= MAX_INTEGER_BITS).map(Term::from)
}

/// Converts by halves, because digit by digit is quadratic.
fn big_integer(digits: &[u8], base: u32) -> BigInt {
    if digits.len() <= 2000 || base.is_power_of_two() {
        return BigInt::from_radix_be(num_bigint::Sign::Plus, digits, base).unwrap_or_default();
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    big_integer(high, base) * Pow::pow(BigInt::from(base), low.len()) + big_integer(low, base)
}

/// `mantissa` is digits with a point; `exponent` is empty, or signed decimal digits.
fn float(mantissa: &str, exponent: &str, base: u32) -> Option<f64> {
    let (mantissa, exponent) = (mantissa.replace('_', ""), exponent.replace('_', ""));
    let (whole, fraction) = mantissa.split_once('.').filter(|(whole, _)| base != 10 || !whole.is_empty())?;
    let value = if base == 10 {
        format!("{mantissa}e{exponent}").parse().ok()?
    } else {
        let fraction = &fraction[..fraction.trim_end_matches('0').len().max(1)];
        let digits = match integer(&format!("{whole}{fraction}"), base)? {
            Term::BigInteger(digits) => digits.to_f64()?,
            digits => digits.as_i64()? as f64,
        };
        digits * f64::from(base).powf(exponent.parse::<f64>().ok()? - fraction.len() as f64)
    };
    Some(value).filter(|value| value.is_finite())
}

impl<'a> Scanner<'a> {
    /// Passes digits, and underscores that stand between two of them.
    #[inline]
    fn digits(&mut self, base: u32) -> &'a str {
        let start = self.position.offset;
        self.skip_while(|byte| is_digit(byte, base));
        while self.byte(0) == b'_' && self.position.offset > start && is_digit(self.byte(1), base) {
            self.skip(1);
            self.skip_while(|byte| is_digit(byte, base));
        }
        self.since(start)
    }

    pub(crate) fn number(&mut self, tokens: &mut Tokens) -> Scanned<TokenKind> {
        let at = self.location();
        let illegal = |what| ScanError::Illegal(what).at(at);
        // OTP 27 takes `1a` as two tokens.
        let since_28 = tokens.release >= Release::Otp28;
        let runs_on = |byte| since_28 && is_name_byte(byte);
        let mut start = self.position.offset;
        let mut digits = self.digits(10);
        let mut base = 10;
        let based = self.byte(0) == b'#';
        if based {
            base = match integer(digits, 10).ok_or_else(|| illegal("base"))? {
                Term::Integer(base @ 2..=36) => base as u32,
                other => return Err(ScanError::Base(other).at(at)),
            };
            self.skip(1);
            start = self.position.offset;
            digits = self.digits(base);
        }
        if self.byte(0) == b'.' && (!based || since_28) {
            if is_digit(self.byte(1), base) {
                let value = self.fraction(start, base, based, runs_on).ok_or_else(|| illegal("float"))?;
                return Ok(tokens.literals.add_number(value.into()));
            }
            if runs_on(self.byte(1)) {
                return Err(illegal("float"));
            }
        }
        if digits.is_empty() || runs_on(self.byte(0)) {
            return Err(illegal("integer"));
        }
        match u32::from_str_radix(digits, base) {
            Ok(small) => Ok(TokenKind::Integer(small)),
            Err(_) => Ok(tokens.literals.add_number(integer(digits, base).ok_or_else(|| illegal("integer"))?)),
        }
    }

    /// Reads on from the point of a float whose digits begin at `start`. No byte that `runs_on` may follow it.
    fn fraction(&mut self, start: usize, base: u32, based: bool, runs_on: impl Fn(u8) -> bool) -> Option<f64> {
        self.skip(1);
        self.digits(base);
        let mantissa = self.since(start);
        let marker = match (based, self.byte(0), self.byte(1)) {
            (true, b'#', b'e' | b'E') => 2,
            (false, b'e' | b'E', _) => 1,
            (_, next, _) if runs_on(next) => return None,
            _ => return float(mantissa, "0", base),
        };
        self.skip(marker);
        let start = self.position.offset;
        self.skip(usize::from(matches!(self.byte(0), b'+' | b'-')));
        self.digits(10);
        if !based && runs_on(self.byte(0)) {
            return None;
        }
        float(mantissa, self.since(start), base)
    }
}
