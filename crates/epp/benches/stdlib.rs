//! Scans, preprocesses and parses the `stdlib` of the `erl` on PATH, on one thread, with ecc and with `epp:parse_file/2`.
//!
//! `cargo bench -p ecc-epp`

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use epp::{Disk, Headers, Options, Preprocessor};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints the microseconds that OTP takes, the folder of `kernel` and `stdlib`, and the sources.
const PEER: &str = r#"Stdlib = code:lib_dir(stdlib), Files = filelib:wildcard(Stdlib ++ "/src/*.erl"),
    Options = [{includes, [Stdlib ++ "/include", code:lib_dir(kernel, include)]}, {location, {1, 1}}],
    {Time, ok} = timer:tc(lists, foreach, [fun(File) -> epp:parse_file(File, Options) end, Files]),
    [io:format("~ts~n", [Line]) || Line <- [integer_to_list(Time), code:lib_dir(kernel), Stdlib | Files]], halt()."#;

fn main() -> Result<(), Box<dyn Error>> {
    let answer = String::from_utf8(Command::new("erl").args(["-noshell", "-eval", PEER]).output()?.stdout)?;
    let [time, kernel, stdlib, files @ ..] = &answer.lines().collect::<Vec<_>>()[..] else { return Err(answer.into()) };
    let theirs = Duration::from_micros(time.parse()?);

    let disk = Disk::with_applications(|name| Some(PathBuf::from(if name == "kernel" { kernel } else { stdlib })));
    let mut options = Options::default();
    options.includes = [stdlib, kernel].map(|application| Path::new(application).join("include")).into();
    let mut ours = Duration::MAX;
    for _ in 0..10 {
        let (start, headers) = (Instant::now(), Headers::default());
        for file in files {
            Preprocessor::new(Path::new(file), &fs::read(file)?, &options, &disk, &headers)?.parse();
        }
        ours = ours.min(start.elapsed());
    }

    let lines: usize = files.iter().flat_map(fs::read_to_string).map(|text| text.lines().count()).sum();
    let (per_line, ratio) = (ours.as_secs_f64() * 1e6 / lines as f64, theirs.div_duration_f64(ours));
    println!("{lines} lines: {ours:.1?}, or {per_line:.2} µs a line; epp:parse_file {theirs:.1?}; {ratio:.0}x faster");
    Ok(())
}
