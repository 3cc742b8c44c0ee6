//! `ecc consult`: the terms of a config file.

use std::path::PathBuf;

use crate::console;
use crate::status::{Status, status};
use crate::terms::{Input, Style};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of terms, such as sys.config or rebar.config; `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    style: Style,
}

pub fn run(Arguments { file, style }: Arguments) -> Status {
    let input = Input::read(&file)?;
    let printed = if style.json {
        consult::json::bytes(&input.bytes).map(|lines| lines.into_iter().map(|line| line + "\n").collect())
    } else {
        consult::reprint(&input.bytes)
    };
    match &printed {
        Ok(text) => console::output(text),
        Err(error) => input.report([error.problem()]),
    }
    status(printed.is_ok())
}
