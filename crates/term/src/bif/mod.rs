//! Erlang's operators and side-effect-free built-in functions, as constant folding and the interpreter run them.
//!
//! ```
//! use term::{Atom, Mfa, Term, atom, bif};
//!
//! let plus = Mfa { module: Atom::ERLANG, function: atom!("+"), arity: 2 };
//! assert_eq!(bif::call(plus, &[1.into(), 2.into()]), Some(Ok(Term::from(3))));
//! assert_eq!(bif::call(plus, &[1.into(), Term::Nil]), Some(Err(atom!("badarith").into())));
//! ```

mod data;
mod number;

pub use number::MAX_INTEGER_BITS;

use crate::{Atom, Mfa, Term};

/// A function's result, or the reason of the `error` that it raises.
pub type Outcome = Result<Term, Term>;

/// A function, to be called with as many arguments as its arity.
pub type Bif = fn(&[Term]) -> Outcome;

/// The implementation of `mfa`, if it is one of the pure functions.
pub fn find(mfa: Mfa) -> Option<Bif> {
    let (name, arity) = (mfa.function.as_str(), mfa.arity);
    match mfa.module.as_str() {
        "erlang" => {
            number::operator(name, arity).or_else(|| data::test(name, arity)).or_else(|| data::bif(name, arity))
        }
        "math" => number::math(name, arity),
        _ => None,
    }
}

/// Calls `mfa`, if it is one of the pure functions and takes this many arguments.
pub fn call(mfa: Mfa, arguments: &[Term]) -> Option<Outcome> {
    find(mfa).filter(|_| arguments.len() == mfa.arity as usize).map(|bif| bif(arguments))
}

fn badarg() -> Term {
    Atom::BADARG.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BigInt, atom};

    fn erlang(name: &str, arguments: &[Term]) -> Outcome {
        call(Mfa { module: Atom::ERLANG, function: name.into(), arity: arguments.len() as u32 }, arguments).unwrap()
    }

    #[test]
    fn integers_overflow_into_big_ones_and_back() {
        let big = erlang("+", &[i64::MAX.into(), 1.into()]).unwrap();
        assert_eq!(big, Term::from(BigInt::from(1) << 63));
        assert_eq!(erlang("-", &[big, 1.into()]), Ok(i64::MAX.into()));
        assert_eq!(erlang("div", &[i64::MIN.into(), (-1).into()]), Ok((BigInt::from(1) << 63_u32).into()));
    }

    #[test]
    fn shifts_round_down_and_stop_at_the_limit() {
        assert_eq!(erlang("bsr", &[(-5).into(), 1.into()]), Ok((-3).into()));
        assert_eq!(erlang("bsl", &[(-5).into(), (-200).into()]), Ok((-1).into()));
        assert_eq!(erlang("bsl", &[1.into(), (1_i64 << 40).into()]), Err(atom!("system_limit").into()));
    }

    #[test]
    fn min_and_max_prefer_the_first_of_equal_numbers() {
        assert_eq!(erlang("min", &[1.into(), 1.0.into()]), Ok(1.into()));
        assert_eq!(erlang("max", &[1.0.into(), 1.into()]), Ok(1.0.into()));
    }
}
