//! The terms by which OTP's linter describes its problems, and which callers of the compiler match on.

use diagnostic::Location;
use term::{Atom, FunctionName, Mfa, Term};

/// The atom `tag`, or a tuple of it and the parts.
macro_rules! descriptor {
    ($tag:literal) => { term::Term::from(term::Atom::new($tag)) };
    ($tag:literal, $($part:expr),+) => {
        term::Term::tuple([descriptor!($tag), $($crate::descriptor::Part::term(&$part)),+])
    };
}

/// What can stand in a descriptor.
pub(crate) trait Part {
    fn term(&self) -> Term;
}

macro_rules! parts {
    ($($type:ty => |$part:ident| $term:expr;)*) => {$(
        impl Part for $type {
            fn term(&self) -> Term {
                let $part = self;
                $term
            }
        }
    )*};
}

parts! {
    Term => |term| term.clone();
    Atom => |atom| (*atom).into();
    u32 => |number| (*number).into();
    &str => |text| Term::string(text);
    String => |text| Term::string(text);
    FunctionName => |function| (*function).into();
    Mfa => |function| Term::tuple([function.module.into(), function.function.into(), function.arity.into()]);
    Location => |location| location.position_term();
}

impl<First: Part, Second: Part> Part for (First, Second) {
    fn term(&self) -> Term {
        Term::tuple([self.0.term(), self.1.term()])
    }
}
