//! The `ecc` command. Each subcommand is a file in `commands`, and does its work through the library crates.

mod beam_files;
mod commands;
mod console;
mod documentation;
mod erlc;
mod generators;
mod interrupt;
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

/// Huge pages save a batch a twentieth of its time, but clearing one can take as long as a small job does.
#[cfg(target_os = "linux")]
fn choose_page_size(arguments: &[OsString]) {
    let keeps_huge_pages = match arguments {
        [_, command, ..] if command == "build" => true,
        // The command under it would inherit the refusal.
        [_, command, first, ..] if command == "exec" => first != "--serve",
        _ => arguments.iter().filter(|argument| argument.as_encoded_bytes().ends_with(b".erl")).count() > 1,
    };
    if !keeps_huge_pages {
        _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    #[cfg(target_os = "linux")]
    choose_page_size(&arguments);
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
