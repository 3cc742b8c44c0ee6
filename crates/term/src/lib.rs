//! Erlang's values, as every other crate of ecc shares them.
//!
//! ```
//! use term::{Term, atom};
//!
//! let reply = Term::tuple([atom!("ok").into(), Term::string("done")]);
//! assert_eq!(reply.as_tuple().map(<[Term]>::len), Some(2));
//! assert!(Term::from(1) < reply);
//! ```

mod atom;
pub mod bif;
mod bits;
mod btree;
pub mod external;
mod number_bits;
mod order;
pub mod print;
mod release;
#[doc(hidden)]
pub mod segment;
#[doc(hidden)]
pub mod size;
mod term;

pub use atom::Atom;
pub use bits::Bits;
pub use num_bigint::BigInt;
pub use release::Release;
pub use term::{Closure, Cons, Elements, Fun, FunctionName, Map, Mfa, Record, Term, Tuple};

/// Runs one level of a recursion, on a fresh stack segment if the current one is nearly full.
///
/// Every function that recurses over user input goes through this, so nesting never overflows the stack.
#[inline]
pub fn recurse<R>(level: impl FnOnce() -> R) -> R {
    const RED_ZONE: usize = 128 << 10;
    const SEGMENT: usize = 8 << 20;
    stacker::maybe_grow(RED_ZONE, SEGMENT, level)
}
