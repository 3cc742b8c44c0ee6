//! The syntax tree as OTP's abstract format: terms such as `{atom,{1,5},ok}`.
//!
//! One traversal describes the format to a sink. Sinks build a term, stream the external term format, plain or
//! compressed, or look only at the locations.

mod compress;
mod debug_info;
mod decode;
mod deflate;
mod describe;
mod locations;
mod read;
mod sink;

use diagnostic::Location;
use term::Term;
use term::external::Writer;

use crate::ast::{Clause, Expr, Form, Type};
#[doc(hidden)]
pub use debug_info::DebugInfo;
#[doc(hidden)]
pub use decode::{Decoded, decode_form, decode_forms};
pub use read::BadFormat;
use read::FromTerm;
use sink::{Describe, TermBuilder};

/// Writes the list of `forms` in the external term format, without building it first.
pub fn write_forms(forms: &[Form], writer: &mut Writer) {
    forms.describe(writer);
}

macro_rules! conversions {
    ($($node:ident),*) => {$(
        impl $node {
            /// This node in the abstract format.
            pub fn to_term(&self) -> Term {
                TermBuilder::build(self, |location| location)
            }

            /// The same, with every location passed through `change`.
            pub fn to_term_with(&self, change: impl FnMut(Location) -> Location) -> Term {
                TermBuilder::build(self, change)
            }

            /// Reads a node in the abstract format.
            pub fn from_term(term: &Term) -> Result<Self, BadFormat> {
                <Self as FromTerm>::read(term)
            }
        }
    )*};
}

conversions!(Form, Expr, Clause, Type);
