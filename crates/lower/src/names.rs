//! The names of the functions that the compiler makes, which are erlc's.

use term::{Atom, FunctionName};

/// The name of a function that is nested in `outer`, such as `'-f/1-fun-0-'`.
pub(crate) fn nested(outer: FunctionName, kind: &str, number: u32) -> Atom {
    fitting(&format!("-{}/{}-{kind}", outer.name.as_str(), outer.arity), &format!("-{number}-"))
}

/// The name of the function that fails on behalf of an inlined one.
pub(crate) fn inlined(function: FunctionName) -> Atom {
    fitting(&format!("-inlined-{}", function.name.as_str()), &format!("/{}-", function.arity))
}

/// `start` and `end` as one atom. If that is too long, a checksum stands for the end of `start`.
fn fitting(start: &str, end: &str) -> Atom {
    if start.len() + end.len() <= Atom::MAX_CHARACTERS || start.chars().count() + end.len() <= Atom::MAX_CHARACTERS {
        return Atom::new(&format!("{start}{end}"));
    }
    let checksum = start.bytes().fold(0_u64, |sum, byte| sum.wrapping_mul(1_000_003).wrapping_add(byte.into()));
    Atom::new(&format!("{}~{checksum:x}{end}", start.chars().take(200).collect::<String>()))
}
