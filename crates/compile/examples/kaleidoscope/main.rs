//! Kaleidoscope, the language of LLVM's tutorial, compiled for the Erlang VM. docs/building-a-language.md explains it.
//!
//! ```sh
//! cargo run --example kaleidoscope -- [--forms | --ssa] FILE
//! ```

mod forms;
mod syntax;

use std::process::{Command, ExitCode};
use std::{env, fs};

use compile::{CompileOption, Options, Stage};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (flag, file) = match &arguments[..] {
        [file] => ("", file),
        [flag, file] if flag == "--forms" || flag == "--ssa" => (flag.as_str(), file),
        _ => return Err("usage: kaleidoscope [--forms | --ssa] FILE".into()),
    };
    let bytes = fs::read(file).map_err(|error| format!("{file}: {error}"))?;
    let source = erl_scan::Source::decode(&bytes);
    let program = source.defect.map_or_else(|| syntax::parse(&source.text), Err);
    let forms =
        program.and_then(|items| forms::module(&items)).map_err(|problem| problem.in_file(&**file).to_string())?;
    if flag == "--forms" {
        print!("{}", erl_pp::forms(&forms));
        return Ok(ExitCode::SUCCESS);
    }

    let mut options = Options::from_iter([CompileOption::Source(file.clone())]);
    // What is compiled for the oldest release runs on all of them.
    options.release = term::Release::Otp27;
    options.emit = (flag == "--ssa").then_some(Stage::Ssa);
    let compiled = compile::forms(forms, &options)?;
    if options.emit.is_some() {
        print!("{}", String::from_utf8(compiled.bytes)?);
        return Ok(ExitCode::SUCCESS);
    }

    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kaleidoscope.beam"), compiled.bytes)?;
    let mut erl = Command::new("erl");
    erl.current_dir(&folder).args(["-noshell", "-s", "kaleidoscope", "top level", "-s", "init", "stop"]);
    let status = erl.status().map_err(|error| format!("cannot run erl: {error}"))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
