//! `ecc compile`, which is also what `ecc` does under the name `erlc`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use compile::{CompileOption, Compiler, Environment, Files, Options, Outcome, Saver};
use diagnostic::Sources;
use epp::Feature;
use otp::Installation;
use term::Release;

use crate::console::Summary;
use crate::erlc::{self, Invocation, Question, USAGE, is_for_parsetools};
use crate::status::{Status, status};
use crate::{console, generators};

const NO_CORE: &str = "ecc does not use Core Erlang";

pub fn run(arguments: &[OsString]) -> Status {
    compile(Invocation::parse(arguments)?, |_, _| None)
}

/// Under the name `erlc`, what ecc cannot do goes to OTP's own.
pub fn run_as_erlc(arguments: &[OsString]) -> Status {
    let installation = erlc::installation();
    let real_erlc = || installation.as_ref().ok_or(erlc::NO_OTP)?.erlc_command();
    if let Some(cause) = installation.as_ref().and_then(Installation::why_unknown) {
        let sources = arguments.iter().map(Path::new).filter(|file| file.extension().is_some_and(|it| it == "erl"));
        let forbidden = sources.filter(|file| !announce_fall_back(file, &cause)).count();
        return status(forbidden == 0 && succeeds(real_erlc()?.args(arguments))?);
    }
    let mut invocation = Invocation::parse(arguments)?;
    let flags = invocation.erlc_flags.clone();
    let pass_on = |file: &Path| {
        let run = real_erlc().and_then(|mut erlc| succeeds(erlc.args(&flags).arg("--").arg(file)));
        run.inspect_err(|why| console::error(&format!("{}: {why}\n", file.display()))).unwrap_or(false)
    };
    let fall_back = |file: &Path, cause: &str| announce_fall_back(file, cause) && pass_on(file);
    // These come first, since they may make headers for the rest.
    let foreign: Vec<_> = invocation.files.extract_if(.., |file| is_for_other_tools(file)).collect();
    let passed_on = foreign.iter().all(|file| match file.extension() {
        Some(extension) if extension == "core" => fall_back(file, NO_CORE),
        _ => pass_on(file),
    });
    let compiled = compile(invocation, |file, cause| Some(fall_back(file, cause)))?;
    if passed_on { Ok(compiled) } else { status(false) }
}

fn announce_fall_back(file: &Path, cause: &str) -> bool {
    exec::announce_fall_back(&file.file_stem().unwrap_or_default().to_string_lossy(), cause)
}

fn succeeds(erlc: &mut Command) -> Result<bool, String> {
    erlc.status().map(|status| status.success()).map_err(|error| format!("cannot run erlc: {error}"))
}

fn compile(invocation: Invocation, fall_back: impl FallBack) -> Status {
    let Invocation { files, options, otp, question, stdin_path, .. } = invocation;
    if let Some(question) = question {
        return answer(&question, options.release);
    }
    if stdin_path.is_some() {
        return Err("--stdin-path is an option of ecc check".into());
    }
    compile_or_fall_back(&files, &options, &otp, fall_back)
}

/// Gives a file to OTP's compiler for a cause, and tells whether that has worked; `None` if there is no falling back.
trait FallBack: Fn(&Path, &str) -> Option<bool> + Sync {}

impl<F: Fn(&Path, &str) -> Option<bool> + Sync> FallBack for F {}

/// Whether erlc hands such a file to a tool that ecc does not replace.
fn is_for_other_tools(file: &Path) -> bool {
    let extension = file.extension().and_then(|extension| extension.to_str());
    matches!(extension, Some("asn1" | "asn" | "py" | "mib" | "bin" | "rel" | "script" | "core"))
}

/// Compiles or checks the files, and reports on each in the order given.
pub fn compile_files(files: &[PathBuf], options: &Options, environment: &dyn Environment) -> Status {
    compile_or_fall_back(files, options, environment, |_, _| None)
}

fn compile_or_fall_back(
    files: &[PathBuf],
    options: &Options,
    environment: &dyn Environment,
    fall_back: impl FallBack,
) -> Status {
    console::report_panics_as_errors();
    // These come first, since their modules may be among the files too.
    let (grammars, sources): (Vec<PathBuf>, Vec<PathBuf>) =
        files.iter().filter(|file| refusal(file).is_none()).cloned().partition(|file| is_for_parsetools(file));
    let generated: Vec<_> = grammars.iter().map(|file| generators::run(file, options, environment)).collect();
    let mut generated = generated.into_iter();
    let saver = Saver::sparing(files);
    let batch: Vec<_> = sources.iter().map(|source| (source.as_path(), options)).collect();
    let summaries = Compiler::new(environment).batch(&batch, |index, outcome| {
        let cause = outcome.as_ref().err().and_then(|failure| failure.cause_to_fall_back());
        match cause.and_then(|cause| fall_back(&sources[index], &cause.message)) {
            Some(success) => Summary { success, messages: String::new(), output: Vec::new() },
            None => finish(outcome, options, environment, &saver),
        }
    });
    let mut summaries = summaries.into_iter();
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
        "core" => NO_CORE,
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
