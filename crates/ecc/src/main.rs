//! The `ecc` command. Each subcommand is a file in `commands`, and does its work through the library crates.

mod beam_files;
mod commands;
mod console;
mod documentation;
mod erlc;
mod generators;
mod interrupt;
#[cfg(target_os = "linux")]
mod pages;
mod project;
mod status;
mod system;
mod target;
mod terms;
mod usage;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    #[cfg(target_os = "linux")]
    pages::choose_size(&arguments);
    // erlc's syntax is not clap's, and skipping clap makes the commonest command start sooner.
    let result = match &arguments[..] {
        [_, rest @ ..] if console::is_called_erlc() => commands::compile::run_as_erlc(rest),
        [_, command, rest @ ..] if command == "compile" => commands::compile::run(rest),
        [_, command, ..] if ["eval", "forms", "shell"].iter().any(|name| command == name) => {
            commands::Cli::parse_from(usage::for_clap(arguments)).command.run()
        }
        _ => commands::Cli::parse_from(arguments).command.run(),
    };
    result.unwrap_or_else(|error| {
        console::error(&format!("{error}\n"));
        ExitCode::FAILURE
    })
}
