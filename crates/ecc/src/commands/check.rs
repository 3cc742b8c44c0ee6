//! `ecc check`: the errors and warnings of `ecc compile`, without any code.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use compile::{Environment, Files, Transformed};
use erl_parse::ast::Form;
use otp::Otp;
use term::{Atom, Term};

use super::compile::{answer, compile_files};
use crate::erlc::{Invocation, Question};
use crate::status::{Status, status};
use crate::{console, project};

pub const USAGE: &str = "\
Usage: ecc check [OPTIONS] [FILE | FOLDER]...

Reports the errors and warnings of .erl files, and writes nothing. Without compiler options, the files of a project get
that project's; a folder stands for all the modules of its project, and so does naming nothing. Takes the options of
`ecc compile`, and:

  --profile NAME,...      use these profiles of the project
  --stdin-path FILE       check the text on standard input as if it were saved in FILE
";

pub fn run(arguments: &[OsString]) -> Status {
    let (mut invocation, profiles) = project::parse(arguments)?;
    invocation.options.check_only = true;
    match &invocation.question {
        Some(Question::Help) => {
            console::output(crate::usage::with_compile_flags(USAGE));
            return status(true);
        }
        Some(question) => return answer(question, invocation.options.release),
        None => {}
    }
    let (mut path, mut text) = (PathBuf::new(), Vec::new());
    if let Some(named) = &invocation.stdin_path {
        let read = io::stdin().read_to_end(&mut text);
        read.map_err(|cause| format!("cannot read standard input: {}", compile::describe_io_error(&cause)))?;
        path = std::path::absolute(named)?;
        // With other files named, the text may be that of a header that they include.
        if invocation.files.is_empty() {
            invocation.files.push(named.clone());
        }
    }
    let mut success = true;
    for workspace in project::workspaces(&mut invocation, profiles, USAGE)? {
        success &= project::show_failures(&workspace, &invocation.options);
        let environment = Unsaved { path: path.clone(), text: text.clone(), otp: workspace.environment() };
        for batch in &workspace.batches {
            let mut options = invocation.options.clone();
            options.extend(batch.options.iter().cloned());
            success &= compile_files(&project::short_names(batch), &options, &environment)? == ExitCode::SUCCESS;
        }
    }
    let Invocation { files, options, otp, .. } = invocation;
    status(compile_files(&files, &options, &Unsaved { path, text, otp })? == ExitCode::SUCCESS && success)
}

/// The file system, but for one file that an editor has not saved.
pub struct Unsaved {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub otp: Otp,
}

impl Files for Unsaved {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let path = std::path::absolute(path)?;
        if path == self.path { Ok(self.text.clone()) } else { self.otp.read(&path) }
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

    fn replaces(&self, transform: Atom) -> bool {
        self.otp.replaces(transform)
    }

    fn transform(&self, module: Atom, forms: Vec<Form>, options: &[Term]) -> Option<Transformed> {
        self.otp.transform(module, forms, options)
    }
}
