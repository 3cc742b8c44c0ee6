//! The subcommands. Each has its arguments and its `run` in one file.

pub mod compile;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Subcommand;

/// How a command ends: with a status, or with an error to show and status 1.
pub type Status = Result<ExitCode, Box<dyn std::error::Error>>;

#[derive(Subcommand)]
pub enum Command {
    /// Compile modules, with erlc's options
    #[command(disable_help_flag = true)]
    Compile {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self) -> Status {
        match self {
            Command::Compile { arguments } => compile::run(&arguments),
        }
    }
}

/// Status 0 or 1.
pub fn status(success: bool) -> Status {
    Ok(if success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
