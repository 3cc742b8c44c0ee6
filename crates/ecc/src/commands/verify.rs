//! `ecc verify`: the user's files through both compilers, and what differs.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use build::verify::Comparison;

use super::compile::answer;
use crate::erlc::{Invocation, Question, real_erlc};
use crate::status::{Status, status};
use crate::{console, project};

pub const USAGE: &str = "\
Usage: ecc verify [OPTIONS] [FILE | FOLDER]...

Compiles .erl files with both erlc and ecc, into temporary folders, and reports each difference in messages, exports,
attributes or abstract code, and the time that each compiler took. It fails if any module could not be compared.
Without compiler options, the files of a project get that project's; a folder stands for all the modules of its project,
and so does naming nothing. Takes the options of `ecc compile`, and:

  --profile NAME,...      use these profiles of the project

Examples:
  ecc verify
  ecc verify -I include -pa _build/default/lib/lager/ebin src/*.erl
";

pub fn run(arguments: &[OsString]) -> Status {
    let (mut invocation, profiles) = project::parse(arguments)?;
    match &invocation.question {
        Some(Question::Help) => {
            console::output(crate::usage::with_compile_flags(USAGE));
            return status(true);
        }
        Some(question) => return answer(question, invocation.options.release),
        None => {}
    }
    let workspaces = project::workspaces(&mut invocation, profiles, USAGE)?;
    let Invocation { files, options, erlc_flags, otp, .. } = invocation;
    let (erlc, mut ecc) = (real_erlc(&otp)?, Command::new(env::current_exe()?));
    ecc.args(["compile", "--target", &options.release.number().to_string()]);
    ecc.args(otp.installation().into_iter().flat_map(|otp| ["--otp-root".as_ref(), otp.root.as_os_str()]));

    let (mut comparison, mut left_out, mut total) = (Comparison::default(), Vec::new(), files.len());
    for workspace in &workspaces {
        project::show_failures(workspace, &options);
        left_out.extend(workspace.failures.iter().map(|module| (module.source.clone(), "it has errors".into())));
        left_out.extend(workspace.left_out.iter().map(|file| (file.clone(), "it is left to make".into())));
        for batch in &workspace.batches {
            comparison.add(&erlc, &ecc, &workspace.flags(batch)?, &project::short_names(batch))?;
            total += batch.files.len();
        }
    }
    if !files.is_empty() {
        comparison.add(&erlc, &ecc, &erlc_flags, &files)?;
    }
    total += left_out.len();
    left_out.extend(
        comparison.rejected.iter().map(|(file, said)| (file.clone(), format!("both compilers reject it\n  {said}"))),
    );
    show(&comparison, &left_out, total);
    status(comparison.differences.is_empty() && comparison.compared == total && total > 0)
}

fn show(comparison: &Comparison, left_out: &[(PathBuf, String)], total: usize) {
    let Comparison { differences, compared, rejected, .. } = comparison;
    differences.iter().for_each(|difference| console::output(format!("{difference}\n")));
    left_out.iter().for_each(|(file, why)| console::output(format!("{}: not compared, as {why}\n", file.display())));
    let rejected = if rejected.is_empty() {
        String::new()
    } else {
        format!(", of which both compilers reject {}", rejected.len())
    };
    console::output(format!("{} in {}{rejected}\n", counted(differences.len(), "difference"), counted(total, "file")));
    let (slow, fast) = (comparison.erlc_time.as_secs_f64(), comparison.ecc_time.as_secs_f64());
    if fast > 0.0 {
        console::output(format!("erlc took {slow:.3} s and ecc {fast:.3} s: {:.1} times as fast\n", slow / fast));
    }
    console::output(format!("{compared} of {} compared\n", counted(total, "module")));
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
