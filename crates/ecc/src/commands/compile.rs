//! `ecc compile`, which is also what `ecc` does under the name `erlc`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use compile::{CompileOption, Compiler, Environment, Files, Options, Outcome, Saver};
use diagnostic::Sources;
use epp::Feature;
use term::Release;

use crate::console::Summary;
use crate::erlc::{Invocation, Question, USAGE, is_for_parsetools, real_erlc};
use crate::status::{Status, status};
use crate::{console, generators};

pub fn run(arguments: &[OsString]) -> Status {
    let Invocation { mut files, options, erlc_flags, otp, question, stdin_path } = Invocation::parse(arguments)?;
    if let Some(question) = question {
        return answer(&question, options.release);
    }
    if stdin_path.is_some() {
        return Err("--stdin-path is an option of ecc check".into());
    }
    let foreign: Vec<_> = files.extract_if(.., |file| console::is_called_erlc() && is_for_other_tools(file)).collect();
    // These come first, since they may make headers for the rest.
    let passed_on = foreign.is_empty() || {
        let mut erlc = real_erlc(&otp).map_err(|why| format!("{}: {why}", foreign[0].display()))?;
        erlc.args(erlc_flags)
            .arg("--")
            .args(foreign)
            .status()
            .map_err(|error| format!("cannot run erlc: {error}"))?
            .success()
    };
    let compiled = compile_files(&files, &options, &otp)?;
    if passed_on { Ok(compiled) } else { status(false) }
}

/// Whether erlc hands such a file to a tool that ecc does not replace.
fn is_for_other_tools(file: &Path) -> bool {
    let extension = file.extension().and_then(|extension| extension.to_str());
    matches!(extension, Some("asn1" | "asn" | "py" | "mib" | "bin" | "rel" | "script" | "core"))
}

/// Compiles or checks the files, and reports on each in the order given.
pub fn compile_files(files: &[PathBuf], options: &Options, environment: &dyn Environment) -> Status {
    console::report_panics_as_errors();
    // These come first, since their modules may be among the files too.
    let (grammars, sources): (Vec<PathBuf>, Vec<PathBuf>) =
        files.iter().filter(|file| refusal(file).is_none()).cloned().partition(|file| is_for_parsetools(file));
    let generated: Vec<_> = grammars.iter().map(|file| generators::run(file, options, environment)).collect();
    let mut generated = generated.into_iter();
    let saver = Saver::sparing(files);
    let mut summaries = Compiler::new(environment)
        .files(&sources, options, |outcome| finish(outcome, options, environment, &saver))
        .into_iter();
    let mut success = true;
    for file in files {
        let refused = refusal(file).map(|messages| Summary { success: false, messages, output: Vec::new() });
        let next = || if is_for_parsetools(file) { generated.next() } else { summaries.next() };
        let Some(summary) = refused.or_else(next) else { break };
        console::messages(&summary.messages, options.release);
        console::output(summary.output);
        success &= summary.success;
    }
    status(success)
}

/// Why a file's name rules it out.
fn refusal(file: &Path) -> Option<String> {
    let Some(extension) = file.extension() else { return Some(format!("File has no extension: {}\n", file.display())) };
    let (extension, file) = (extension.to_string_lossy(), file.display());
    let hint = match &*extension {
        "erl" | "S" | "abstr" | "yrl" | "xrl" => return None,
        "core" => "ecc does not use Core Erlang",
        "asn1" | "asn" | "mib" | "bin" | "rel" | "script" => "erlc passes such files to other tools of OTP",
        other if other.eq_ignore_ascii_case("erl") => "the extension must be .erl, in lower case",
        _ => "ecc compiles .erl, .S, .abstr, .yrl and .xrl files",
    };
    Some(format!("Unknown extension: '.{extension}'\n{file}: {hint}\n"))
}

fn finish(outcome: Outcome, options: &Options, files: &dyn Files, saver: &Saver) -> Summary {
    let read = |name: &str| Some(erl_scan::Source::decode(&files.read(Path::new(name)).ok()?).text.into_owned());
    let mut messages = compile::report(&outcome, options, &mut Sources::new(read));
    let saved = if options.check_only { Ok(()) } else { crate::interrupt::postponed(|| saver.save(&outcome)) };
    let success = outcome.is_ok() && saved.is_ok();
    if let Err(problem) = saved {
        messages.push_str(&diagnostic::render(&[*problem], options.error_format, &mut Sources::none()));
    }
    let (rule, result) = match outcome {
        Ok(compiled) if compiled.path.is_none() && !options.has(CompileOption::Binary) => {
            (compiled.side_effect, compiled.bytes)
        }
        Ok(compiled) => (compiled.side_effect, Vec::new()),
        Err(failure) => (failure.side_effect, Vec::new()),
    };
    let rule = rule.filter(|rule| rule.path.is_none()).map(|rule| rule.bytes);
    Summary { success, messages, output: [rule.unwrap_or_default(), result].concat() }
}

pub fn answer(question: &Question, release: Release) -> Status {
    let features = Feature::all(release).iter().map(|feature| (feature.name().as_str(), describe(*feature)));
    match question {
        Question::Help => console::output(USAGE),
        Question::Features => {
            console::output("Available features:\n");
            features.for_each(|(name, (summary, state))| console::output(format!(" {name:18} {summary:40} {state}\n")));
        }
        Question::Feature(wanted) => {
            let (name, (summary, state)) =
                { features }.find(|(name, _)| name == wanted).ok_or(format!("Unknown feature: {wanted}"))?;
            console::output(format!("{name} - {summary}\n  Type       extension\n  Status     {state}\n"));
        }
    }
    status(true)
}

/// What a feature is for, and how far it has come.
fn describe(feature: Feature) -> (&'static str, &'static str) {
    match feature {
        Feature::ComprAssign => ("Assignment in comprehensions (EEP77)", "experimental (29)"),
        Feature::MaybeExpr => ("Value based error handling (EEP49)", "approved     (27)"),
        _ => ("", ""),
    }
}
