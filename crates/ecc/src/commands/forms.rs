//! `ecc forms`: a module's abstract format, after preprocessing.

use std::path::{Path, PathBuf};

use diagnostic::Severity;
use epp::{Headers, Preprocessor};
use erl_parse::ast::Form;
use otp::{CodePath, Otp};
use term::{Atom, Release, Term};

use crate::status::{Status, status};
use crate::terms::{Input, Style};

#[derive(clap::Args)]
pub struct Arguments {
    /// Erlang source; `-` for standard input
    file: PathBuf,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "FOLDER")]
    includes: Vec<PathBuf>,
    /// Define a macro, as `true` or as a term
    #[arg(short = 'D', value_name = "NAME[=TERM]", value_parser = definition)]
    macros: Vec<(Atom, Term)>,
    /// Look for the applications of -include_lib in this folder too
    #[arg(long = "pa", value_name = "FOLDER")]
    code_path: Vec<PathBuf>,
    /// Follow the syntax of this release: otp27, otp28 or otp29
    #[arg(long, value_name = "RELEASE", default_value = "otp29")]
    target: Release,
    #[command(flatten)]
    style: Style,
}

pub fn definition(text: &str) -> Result<(Atom, Term), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, "true"));
    Ok((Atom::new(name), compile::parse_term(value).map_err(|problem| problem.message)?))
}

pub fn run(arguments: Arguments) -> Status {
    let input = Input::read(&arguments.file)?;
    let mut options = epp::Options::default();
    (options.includes, options.macros, options.release) = (arguments.includes, arguments.macros, arguments.target);
    let mut code_path = CodePath::from_environment();
    code_path.front.splice(..0, arguments.code_path);
    let (otp, headers) = (Otp::new(code_path), Headers::default());
    let preprocessor = Preprocessor::new(Path::new(&input.name), &input.bytes, &options, &otp, &headers);
    let forms = preprocessor.map_err(|problem| problem.message)?.parse().forms;
    arguments.style.print(forms.iter().map(Form::to_term));
    let problems =
        forms.iter().filter_map(|form| if let Form::Problem(problem) = form { Some(&**problem) } else { None });
    input.report(problems.clone());
    status(problems.into_iter().all(|problem| problem.severity == Severity::Warning))
}
