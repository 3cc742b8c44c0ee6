//! Leaving a module to OTP's compiler, which is never done in silence. `ecc_exec_otp.erl` does the same inside a VM.

use std::env;
use std::io::{self, Write};

/// The variable that forbids it.
pub(crate) const STRICT: &str = "ECC_STRICT";

/// Says on standard error that OTP's compiler gets `module`, and why. Tells whether that is allowed, which it is not
/// under `ecc exec --strict`.
#[must_use]
pub fn announce_fall_back(module: &str, cause: &str) -> bool {
    let is_allowed = env::var_os(STRICT).is_none_or(|value| value.is_empty());
    let verdict = if is_allowed { "falling back" } else { "--strict forbids falling back" };
    let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
    _ = io::stderr().write_all(format!("ecc: {module}: {verdict} to OTP's compiler: {cause}\n").as_bytes());
    is_allowed
}
