//! How a command ends.

use std::process::ExitCode;

/// A status, or an error to show and status 1.
pub type Status = Result<ExitCode, Box<dyn std::error::Error>>;

/// Status 0 or 1.
pub fn status(success: bool) -> Status {
    Ok(if success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
