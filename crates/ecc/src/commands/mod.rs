//! The subcommands. Each has its arguments and its `run` in one file.

mod beam;
mod chunks;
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
    /// Summarise a BEAM file, or print chunks of it as terms
    Chunks(chunks::Arguments),
    /// Inspect, compare and strip BEAM files
    #[command(subcommand)]
    Beam(beam::Command),
}

impl Command {
    pub fn run(self) -> Status {
        match self {
            Command::Compile { arguments } => compile::run(&arguments),
            Command::Chunks(arguments) => chunks::run(arguments),
            Command::Beam(command) => beam::run(command),
        }
    }
}

/// Status 0 or 1.
pub fn status(success: bool) -> Status {
    Ok(if success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
