//! The `ecc` command. Each subcommand is a file in `commands`, and does its work through the library crates.

mod beam_files;
mod commands;
mod console;
mod erlc;
mod generators;
mod interrupt;
mod rebar_config;
mod target;
mod terms;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  ecc compile -I include -o ebin src/*.erl    compile, with erlc's options
  ecc build --watch                           build a project on every save
  ecc setup rebar3                            make rebar3 compile with ecc
  ecc verify -I include src/*.erl             compare ecc with erlc on your own code
  ecc chunks ebin/m.beam                      look into a BEAM file";

/// The Erlang toolchain in Rust.
#[derive(Parser)]
#[command(name = "ecc", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    // erlc's syntax is not clap's, and skipping clap makes the commonest command start sooner.
    let result = match &arguments[..] {
        [_, rest @ ..] if console::is_called_erlc() => commands::compile::run(rest),
        [_, command, rest @ ..] if command == "compile" => commands::compile::run(rest),
        _ => Cli::parse_from(arguments).command.run(),
    };
    result.unwrap_or_else(|error| {
        console::error(&format!("{error}\n"));
        ExitCode::FAILURE
    })
}
