//! `ecc tokens`: what the scanner makes of a file.

use std::path::PathBuf;

use erl_scan::{Scanner, Source, Tokens};
use term::Release;

use crate::status::{Status, status};
use crate::terms::{Input, Style};

#[derive(clap::Args)]
pub struct Arguments {
    /// Erlang source; `-` for standard input
    file: PathBuf,
    /// Follow the syntax of this release: otp27, otp28 or otp29
    #[arg(long, value_name = "RELEASE", default_value = "otp29")]
    target: Release,
    #[command(flatten)]
    style: Style,
}

pub fn run(Arguments { file, target, style }: Arguments) -> Status {
    let input = Input::read(&file)?;
    let source = Source::decode(&input.bytes);
    let (mut scanner, mut tokens) = (Scanner::new(&source.text), Tokens::new(target));
    let mut problem = source.defect.clone();
    while problem.is_none() {
        match scanner.form(&mut tokens) {
            Ok(true) => {}
            Ok(false) => break,
            Err(error) => problem = Some(error),
        }
    }
    style.print(tokens.list.iter().map(|&token| tokens.to_term(token)));
    input.report(problem.as_deref());
    status(problem.is_none())
}
