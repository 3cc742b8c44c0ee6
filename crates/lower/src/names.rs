//! The names of the functions that the compiler makes, which are erlc's.

use std::fmt::{Arguments, Write};

use term::{Atom, FunctionName};

/// The name of a function that is nested in `outer`, such as `'-f/1-fun-0-'`.
pub(crate) fn nested(outer: FunctionName, kind: &str, number: u32) -> Atom {
    fitting(format_args!("-{}/{}-{kind}", outer.name.as_str(), outer.arity), format_args!("-{number}-"))
}

/// The name of the function that fails on behalf of an inlined one.
pub(crate) fn inlined(function: FunctionName) -> Atom {
    fitting(format_args!("-inlined-{}", function.name.as_str()), format_args!("/{}-", function.arity))
}

/// `start` and `end` as one atom. If that is too long, a checksum stands for the end of `start`.
fn fitting(start: Arguments, end: Arguments) -> Atom {
    let mut whole = String::with_capacity(64);
    _ = write!(whole, "{start}{end}");
    if whole.chars().count() <= Atom::MAX_CHARACTERS {
        return Atom::new(&whole);
    }
    let start = start.to_string();
    let checksum = start.bytes().fold(0_u64, |sum, byte| sum.wrapping_mul(1_000_003).wrapping_add(byte.into()));
    Atom::new(&format!("{}~{checksum:x}{end}", start.chars().take(200).collect::<String>()))
}
