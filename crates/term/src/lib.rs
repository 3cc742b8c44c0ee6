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
mod stack;
mod term;

pub use atom::Atom;
pub use bits::Bits;
pub use num_bigint::BigInt;
pub use release::Release;
pub use stack::{has_room, recurse};
pub use term::{Closure, Cons, Elements, Fun, FunctionName, Map, Mfa, Record, Term, Tuple};
