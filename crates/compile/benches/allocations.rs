//! Counts the allocations that compiling takes, with `+debug_info`, for the `compiler` application of the `erl` on PATH.
//!
//! `cargo bench -p ecc-compile`

use std::alloc::System;
use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use compile::{CompileOption, Compiler, Options};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use term::{Term, atom};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() -> Result<(), Box<dyn Error>> {
    let question = r#"[io:format("~ts~n", [code:lib_dir(Name)]) || Name <- [compiler, kernel, stdlib]], halt()."#;
    let answer = String::from_utf8(Command::new("erl").args(["-noshell", "-eval", question]).output()?.stdout)?;
    let [compiler, kernel, stdlib] = answer.lines().collect::<Vec<_>>()[..] else { return Err(answer.into()) };
    let entries = fs::read_dir(PathBuf::from(compiler).join("src"))?.flatten().map(|entry| entry.path());
    let files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|extension| extension == "erl")).collect();
    let lines: usize = files.iter().flat_map(fs::read_to_string).map(|text| text.lines().count()).sum();
    let disk = epp::Disk::with_applications(|name| Some(if name == "kernel" { kernel } else { stdlib }.into()));
    let headers = CompileOption::Include(PathBuf::from(stdlib).join("include"));
    let version = CompileOption::Define(atom!("COMPILER_VSN"), Some(Term::string("1")));
    let options = Options::from_iter([CompileOption::DebugInfo, headers, version]);

    let region = Region::new(ALLOCATOR);
    let failures = Compiler::new(&disk).files(&files, &options, Result::err);
    let counts = region.change();

    if let Some(failure) = failures.into_iter().flatten().next() {
        return Err(failure);
    }
    let [allocations, bytes] =
        [counts.allocations + counts.reallocations, counts.bytes_allocated].map(|count| count as f64 / lines as f64);
    println!("{lines} lines; for each, {allocations:.1} allocations of {bytes:.0} bytes in all");
    Ok(())
}
