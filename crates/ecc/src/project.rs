//! What the commands that look at a project have in common.

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use build::{Batch, Settings, Workspace};
use compile::Options;
use diagnostic::{Format, Problem, Sources};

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

    let mut workspaces = Vec::new();
    if files.is_empty() {
        workspaces.push(
            Workspace::of_project(Path::new("."), &settings)
                .map_err(|error| format!("{error}\n\n{}", usage.trim_end()))?,
        );
    }
    for folder in files.extract_if(.., |file| Path::new(".").join(file).is_dir()) {
        workspaces.push(Workspace::of_project(&folder, &settings)?);
    }
    workspaces.iter().for_each(|workspace| show_notes(&workspace.notes, options.error_format));
    match Workspace::of_files(files, &settings) {
        Ok(found) => workspaces.extend(found),
        Err(error) => show_notes(&[format!("going on without the project's options: {error}")], options.error_format),
    }
    Ok(workspaces)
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
    let read =
        |name: &str| Some(erl_scan::Source::decode(&erl_scan::Source::read(Path::new(name)).ok()?).text.into_owned());
    for module in &workspace.failures {
        let text = diagnostic::render(&module.problems, options.error_format, &mut Sources::new(read));
        console::messages(&text, options.release);
    }
    workspace.failures.is_empty()
}

/// The files of a batch, from the current folder if they are in it.
pub fn short_names(batch: &Batch) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    batch.files.iter().map(|file| file.strip_prefix(&here).unwrap_or(file).into()).collect()
}
