//! What the commands that look at a project have in common.

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use build::{Batch, Settings, Workspace};
use compile::Options;
use diagnostic::{Format, Problem, Severity, Sources};

use crate::console;
use crate::erlc::{Invocation, environment_options};

/// erlc's command line, and the profiles of `--profile`.
pub fn parse(arguments: &[OsString]) -> Result<(Invocation, Vec<String>), String> {
    let (mut profiles, mut others, mut rest) = (Vec::new(), Vec::new(), arguments.iter());
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy();
        match text.split_once('=').unwrap_or((&text, "")) {
            ("--profile", attached) => {
                let names = otp::erlc::value("-profile", attached, &mut rest)?;
                profiles.extend(names.to_string_lossy().split(',').map(String::from));
            }
            _ => others.push(argument.clone()),
        }
    }
    Ok((Invocation::parse(&others)?, profiles))
}

/// Takes the folders among the invocation's files, and those files that belong to a project, unless it has compiler options.
pub fn workspaces(
    invocation: &mut Invocation,
    profiles: Vec<String>,
    usage: &str,
) -> Result<Vec<Workspace>, Box<dyn Error>> {
    let Invocation { files, options, erlc_flags, otp, .. } = invocation;
    match (erlc_flags.is_empty(), files.is_empty()) {
        (false, _) if !profiles.is_empty() => {
            return Err("--profile is for a project's options, and others are given".into());
        }
        (false, true) => return Err(usage.trim_end().into()),
        (false, false) => return Ok(Vec::new()),
        (true, _) => console::report_panics_as_errors(),
    }
    let mut settings = Settings::new(otp.installation().cloned());
    settings.server = std::env::current_exe().ok();
    (settings.release, settings.error_format) = (options.release, options.error_format);
    (settings.profiles, settings.options) = (profiles, environment_options());

    let (mut workspaces, format) = (Vec::new(), options.error_format);
    if files.is_empty() {
        let explain = |error: build::Error| match error {
            build::Error::Invalid { .. } if format != Format::Json => format!("{error}\n\n{}", usage.trim_end()),
            _ => describe(&error, format),
        };
        workspaces.push(Workspace::of_project(Path::new("."), &settings).map_err(explain)?);
    }
    for folder in files.extract_if(.., |file| Path::new(".").join(file).is_dir()) {
        workspaces.push(Workspace::of_project(&folder, &settings).map_err(|error| describe(&error, format))?);
    }
    workspaces.iter().for_each(|workspace| show_notes(&workspace.notes, options.error_format));
    match Workspace::of_files(files, &settings) {
        Ok(found) => workspaces.extend(found),
        Err(build::Error::Syntax(error)) => {
            let mut problem = error.problem().clone();
            problem.severity = Severity::Warning;
            console::error(&(render(&problem, format) + "\n"));
            show_notes(&["going on without the project's options".into()], format);
        }
        Err(error) => show_notes(&[format!("going on without the project's options: {error}")], options.error_format),
    }
    Ok(workspaces)
}

/// A fault in a project's own files, as a diagnostic like any other.
pub fn describe(error: &build::Error, format: Format) -> String {
    let about = |path: &Path, message: String| Problem::error("bad_project", message).in_file(path.to_string_lossy());
    let problem = match error {
        build::Error::Syntax(error) => error.problem().clone(),
        _ if format == Format::Erlc => return error.to_string(),
        build::Error::Invalid { path, message } => about(path, message.clone()),
        build::Error::Io { path, cause } => about(path, compile::describe_io_error(cause)),
        _ => Problem::error("bad_project", error.to_string()),
    };
    render(&problem, format)
}

/// erlc never reads these files, so its format can have the hint too.
fn render(problem: &Problem, format: Format) -> String {
    let text = diagnostic::render(std::slice::from_ref(problem), format, &mut compile::saved_sources());
    let hint = problem.hint.as_ref().filter(|_| format == Format::Erlc).map(|hint| format!("\nhint: {hint}"));
    text.trim_end().to_owned() + &hint.unwrap_or_default()
}

pub fn show_notes(notes: &[String], format: Format) {
    for note in notes {
        console::error(&match format {
            Format::Json => {
                diagnostic::render(&[Problem::warning("left_out", note.clone())], format, &mut Sources::none())
            }
            _ => format!("note: {note}\n"),
        });
    }
}

/// Shows the errors in what the workspace's files need, and tells whether there are none.
pub fn show_failures(workspace: &Workspace, options: &Options) -> bool {
    for module in &workspace.failures {
        let text = diagnostic::render(&module.problems, options.error_format, &mut compile::saved_sources());
        console::messages(&text, options.release);
    }
    workspace.failures.is_empty()
}

/// The files of a batch, from the current folder if they are in it.
pub fn short_names(batch: &Batch) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    batch.files.iter().map(|file| file.strip_prefix(&here).unwrap_or(file).into()).collect()
}
