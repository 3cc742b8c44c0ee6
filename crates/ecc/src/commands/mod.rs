//! The subcommands. Each has its arguments and its `run` in one file.

mod beam;
mod build;
mod check;
mod chunks;
pub mod compile;
mod consult;
mod eval;
mod exec;
mod forms;
mod grammar;
mod load;
mod lsp;
mod plugin;
mod setup;
mod shell;
mod tokens;
mod verify;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::erlc;
use crate::status::Status;
use crate::usage::{self, with_compile_flags};

const EXAMPLES: &str = "\
Examples:
  ecc compile -I include -o ebin src/*.erl    compile, with erlc's options
  ecc build --watch                           build a project on every save
  ecc exec mix test                           compile with ecc inside any VM
  ecc setup rebar3                            make rebar3 compile with ecc
  ecc verify -I include src/*.erl             compare ecc with erlc on your own code
  ecc chunks ebin/m.beam                      look into a BEAM file";

/// The Erlang toolchain in Rust.
#[derive(Parser)]
#[command(name = "ecc", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile modules, with erlc's options
    #[command(disable_help_flag = true, override_help = erlc::USAGE)]
    Compile {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Report errors and warnings without compiling, in a project or with erlc's options
    #[command(disable_help_flag = true, override_help = with_compile_flags(check::USAGE))]
    Check {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Compile modules and load them into a running node
    #[command(disable_help_flag = true, override_help = with_compile_flags(load::USAGE))]
    Load {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Build a project: rebar3's, erlang.mk's, an Emakefile's, or a src folder
    Build(build::Arguments),
    /// Run a command so that every VM under it compiles with ecc
    Exec(exec::Arguments),
    /// Compile with both erlc and ecc, and report what differs
    #[command(disable_help_flag = true, override_help = with_compile_flags(verify::USAGE))]
    Verify {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Put ecc in erlc's place for make, rebar3 or mix; install completions and man pages
    #[command(subcommand)]
    Setup(setup::Command),
    /// Serve an editor, by the Language Server Protocol
    Lsp(lsp::Arguments),
    /// Do one build for the rebar3 plugin or the mix task
    #[command(hide = true)]
    Plugin,
    /// Evaluate expressions, with or without Erlang installed
    Eval(eval::Arguments),
    /// Evaluate expressions and definitions as they are typed
    Shell(eval::Setting),
    /// Summarise a BEAM file, or print chunks of it as terms
    Chunks(chunks::Arguments),
    /// Inspect, compare and strip BEAM files
    #[command(subcommand)]
    Beam(beam::Command),
    /// Print the tokens of a file
    Tokens(tokens::Arguments),
    /// Print the forms of a module, after preprocessing
    Forms(forms::Arguments),
    /// Print the terms of a config file
    Consult(consult::Arguments),
    /// Show the states, conflicts and parse trees of a grammar
    Grammar(grammar::Arguments),
}

/// The command line as completions and man pages show it.
fn with_all_flags() -> clap::Command {
    let texts = [("compile", ""), ("check", check::USAGE), ("load", load::USAGE), ("verify", verify::USAGE)];
    texts.into_iter().fold(Cli::command(), |cli, (name, own)| {
        cli.mut_subcommand(name, |command| usage::describe(command, &with_compile_flags(own)))
    })
}

impl Command {
    pub fn run(self) -> Status {
        match self {
            Command::Compile { arguments } => compile::run(&arguments),
            Command::Check { arguments } => check::run(&arguments),
            Command::Load { arguments } => load::run(&arguments),
            Command::Build(arguments) => build::run(arguments),
            Command::Exec(arguments) => exec::run(arguments),
            Command::Verify { arguments } => verify::run(&arguments),
            Command::Setup(command) => setup::run(command, with_all_flags),
            Command::Lsp(arguments) => lsp::run(arguments),
            Command::Plugin => plugin::run(),
            Command::Eval(arguments) => eval::run(arguments),
            Command::Shell(setting) => shell::run(setting),
            Command::Chunks(arguments) => chunks::run(arguments),
            Command::Beam(command) => beam::run(command),
            Command::Tokens(arguments) => tokens::run(arguments),
            Command::Forms(arguments) => forms::run(arguments),
            Command::Consult(arguments) => consult::run(arguments),
            Command::Grammar(arguments) => grammar::run(arguments),
        }
    }
}
