//! The errors that OTP's `compile` module gives itself.

use std::io::{self, ErrorKind};

use diagnostic::Problem;
use term::{Atom, Term};

/// An error whose descriptor is its code and the details.
pub(crate) fn own_error<const N: usize>(code: &'static str, message: impl Into<String>, details: [Term; N]) -> Problem {
    Problem::error(code, message).with_reason("compile", code, details)
}

pub(crate) fn bad_crypto_key() -> Problem {
    own_error("bad_crypto_key", "invalid crypto key.", [])
}

/// The atom by which `file` reports this error.
pub(crate) fn posix(error: &io::Error) -> Term {
    Term::from(Atom::new(match error.kind() {
        ErrorKind::NotFound => "enoent",
        ErrorKind::PermissionDenied => "eacces",
        ErrorKind::IsADirectory => "eisdir",
        ErrorKind::NotADirectory => "enotdir",
        ErrorKind::InvalidFilename => "enametoolong",
        ErrorKind::ReadOnlyFilesystem => "erofs",
        ErrorKind::StorageFull => "enospc",
        ErrorKind::QuotaExceeded => "edquot",
        ErrorKind::FileTooLarge => "efbig",
        _ => "eio",
    }))
}
