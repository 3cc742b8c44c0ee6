//! `ecc check`: the errors and warnings of `ecc compile`, without any code.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use compile::{Environment, Files, Transformed};
use erl_parse::ast::Form;
use otp::Otp;
use term::{Atom, Term};

use super::compile::{answer, compile_files};
use crate::console;
use crate::erlc::{Invocation, Question};
use crate::status::{Status, status};

const USAGE: &str = "\
Usage: ecc check [OPTIONS] FILE...

Reports the errors and warnings of .erl files, and writes nothing. Takes the options of `ecc compile`, and:

  --stdin-path FILE       check the text on standard input as if it were saved in FILE
";

pub fn run(arguments: &[OsString]) -> Status {
    let Invocation { mut files, mut options, otp, question, stdin_path, .. } = Invocation::parse(arguments)?;
    options.check_only = true;
    match (question, stdin_path) {
        (Some(Question::Help), _) => {
            console::output(USAGE);
            status(true)
        }
        (Some(question), _) => answer(&question, options.release),
        (None, None) if files.is_empty() => Err(USAGE.trim_end().into()),
        (None, None) => compile_files(&files, &options, &otp),
        (None, Some(path)) => {
            let mut text = Vec::new();
            let read = io::stdin().read_to_end(&mut text);
            read.map_err(|cause| format!("cannot read standard input: {}", compile::describe_io_error(&cause)))?;
            // With other files named, the text may be that of a header that they include.
            if files.is_empty() {
                files.push(path.clone());
            }
            compile_files(&files, &options, &Unsaved { path: std::path::absolute(path)?, text, otp })
        }
    }
}

/// The file system, but for one file that an editor has not saved.
pub struct Unsaved {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub otp: Otp,
}

impl Files for Unsaved {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if std::path::absolute(path)? == self.path { Ok(self.text.clone()) } else { self.otp.read(path) }
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        self.otp.application_dir(name)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.otp.variable(name)
    }
}

impl Environment for Unsaved {
    fn which(&self, module: Atom) -> Option<PathBuf> {
        self.otp.which(module)
    }

    fn transform(&self, module: Atom, forms: Vec<Form>, options: &[Term]) -> Option<Transformed> {
        self.otp.transform(module, forms, options)
    }
}
