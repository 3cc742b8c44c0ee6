//! Assembly listings in the format of `erlc -S`.

mod read;
mod shape;
mod write;

use term::{Atom, Term};

use crate::code::Module;
pub use read::ListingError;

/// What a `.S` file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// The code.
    pub module: Module,
    /// The module's attributes.
    pub attributes: Vec<(Atom, Term)>,
}
