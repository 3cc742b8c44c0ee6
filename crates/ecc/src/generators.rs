//! The part of `ecc compile` that turns `.yrl` and `.xrl` files into `.erl` files.

use std::fs;
use std::path::{Path, PathBuf};

use compile::{CompileOption, Files, Options, Saver};
use diagnostic::{Format, Problem, Severity, Sources};
use erl_scan::Source;
use parsetools::Generated;
use term::atom;

use crate::console::Summary;
use crate::{console, erlc};

pub fn run(file: &Path, options: &Options, files: &dyn Files) -> Summary {
    let is_grammar = file.extension().is_some_and(|extension| extension == "yrl");
    let output = output_path(file, options);
    let generated = generate(file, is_grammar, &output, options, files);
    let Generated { text, mut problems, log, .. } = generated.unwrap_or_else(|problem| {
        let mut failed = Generated::default();
        failed.problems.push(*problem);
        failed
    });
    let saver = Saver::sparing(prologue(options, is_grammar).into_iter().chain([file.into()]));
    let is_stale = is_grammar && file.is_file() && output.is_file() && !output.is_symlink();
    match &text {
        _ if options.check_only => {}
        Some(text) => problems.extend(saver.write(&output, text.as_bytes()).err().map(|problem| *problem)),
        // yecc leaves no stale parser behind, and leex leaves the scanner alone.
        None if is_stale && saver.check(&output).is_ok() => _ = fs::remove_file(&output),
        None => {}
    }
    let success = problems.iter().all(|problem| problem.severity != Severity::Error);
    problems.retain(|problem| problem.severity == Severity::Error || options.has(CompileOption::ReportWarnings));

    if matches!(options.error_format, Format::Rich { .. }) {
        // yecc indents the lines of a conflict, which are joined into one title.
        for problem in problems.iter_mut().filter(|problem| problem.code == "conflict") {
            problem.message = problem.message.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        }
    }
    // erlc quotes no source for these files. Explanations go to standard output, to leave its messages as they are.
    let is_plain = options.error_format == Format::Erlc;
    let explains = is_plain && !console::is_called_erlc();
    let hints = problems.iter().filter(|problem| explains && problem.code.starts_with("conflict"));
    let output = hints.filter_map(|problem| Some(format!("{}: {}\n", file.display(), problem.hint.as_ref()?)));
    let mut sources = Sources::new(|name| read(Path::new(name), files).ok().filter(|_| !is_plain));
    let messages = log + &diagnostic::render(&problems, options.error_format, &mut sources);
    Summary { success, messages, output: output.collect::<String>().into() }
}

fn output_path(file: &Path, options: &Options) -> PathBuf {
    // yecc and leex do not take the `outdir` of ERL_COMPILER_OPTIONS.
    let from_environment = erlc::environment_options();
    let folder = options.iter().filter(|option| !from_environment.contains(option)).find_map(|option| match option {
        CompileOption::OutDir(folder) => Some(folder.as_path()),
        _ => None,
    });
    let path = folder.unwrap_or(Path::new("")).join(file.file_name().unwrap_or_default()).with_extension("erl");
    let short = std::env::current_dir().ok().and_then(|here| Some(path.strip_prefix(here).ok()?.to_owned()));
    options.output.clone().or(short).unwrap_or(path)
}

fn read(file: &Path, files: &dyn Files) -> Result<String, Box<Problem>> {
    let text = files.read(file).map_err(|error| Source::unreadable(&error)).and_then(|bytes| {
        let source = Source::decode(&bytes);
        source.defect.map_or(Ok(source.text.into_owned()), Err)
    });
    text.map_err(|problem| Box::new(problem.in_file(file.to_string_lossy())))
}

fn generate(
    file: &Path,
    is_grammar: bool,
    output: &Path,
    options: &Options,
    files: &dyn Files,
) -> Result<Generated, Box<Problem>> {
    let mut own = parsetools::Options::default();
    // erlc passes on only these from its command line, but yecc and leex read the environment themselves.
    let passed =
        [atom!("deterministic"), atom!("warnings_as_errors"), atom!("verbose"), atom!("lr1")].map(term::Term::from);
    options.terms().iter().filter(|option| passed.contains(option)).for_each(|option| own.apply(option));
    erlc::environment_options().iter().for_each(|option| own.apply(&option.to_term()));
    own.output = Some(output.into());
    if let Some(prologue) = prologue(options, is_grammar) {
        own.prologue = Some((prologue.clone(), read(&prologue, files)?));
    }
    let text = read(file, files)?;
    Ok(if is_grammar { parsetools::yecc(&text, file, &own) } else { parsetools::leex(&text, file, &own) })
}

/// erlc takes the first `-I` for the include file. One that names a folder is meant for other files.
fn prologue(options: &Options, is_grammar: bool) -> Option<PathBuf> {
    let named = options.iter().find_map(|option| match option {
        CompileOption::Include(path) => Some(path),
        _ => None,
    })?;
    let lacks_extension = is_grammar && named.extension().is_none_or(|extension| extension != "hrl");
    let file = if lacks_extension { named.with_added_extension("hrl") } else { named.clone() };
    (file.is_file() || !named.is_dir()).then_some(file)
}
