//! Reads 10 MB config files with `consult::file` and with the `file:consult/1` of the `erl` on PATH, each in a process
//! of its own, and compares the time of the call and the peak memory (which only Linux tells).
//!
//! `cargo bench -p ecc-consult`

use std::error::Error;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZE: usize = 10 << 20;

/// Prints what [`child`] prints.
const PEER: &str = r#"[File] = init:get_plain_arguments(), {Time, {ok, _}} = timer:tc(file, consult, [File]),
    Status = case file:read_file("/proc/self/status") of {ok, Text} -> Text; _ -> "" end,
    io:format("~w~n~s", [Time, Status]), halt()."#;

/// Prints the microseconds that reading takes, and the status of the process.
fn child(file: &str) -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    let _terms = consult::file(file)?;
    println!("{}\n{}", start.elapsed().as_micros(), fs::read_to_string("/proc/self/status").unwrap_or_default());
    Ok(())
}

/// The best of three runs: milliseconds, and the peak in MB.
fn measure(command: &mut Command) -> Result<(f64, f64), Box<dyn Error>> {
    let mut best = (f64::MAX, f64::NAN);
    for _ in 0..3 {
        let output = String::from_utf8(command.output()?.stdout)?;
        let time: f64 = output.lines().next().ok_or("the reader failed")?.parse()?;
        let peak = output.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).unwrap_or("NaN");
        best = (best.0.min(time / 1000.0), best.1.min(peak.parse::<f64>()? / 1024.0));
    }
    Ok(best)
}

fn entry(n: usize) -> String {
    format!(
        "{{service_{}, [{{host, \"node{n}.example.org\"}}, {{port, {}}}, {{weight, 0.{n}}}, enabled,\n  \
         {{tags, [<<\"eu\">>, <<\"rack-{}\">>]}}, {{limits, #{{rate => {n}, burst => infinity}}}}]}}",
        n % 1000,
        n % 65536,
        n % 40
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    if let [_, flag, file] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--read"
    {
        return child(file);
    }
    let entries: Vec<_> = (0..SIZE / entry(50_000).len()).map(entry).collect();
    let file = tempfile::NamedTempFile::new()?;
    for (shape, text) in
        [("many terms", entries.join(".\n") + ".\n"), ("one list", format!("[{}].\n", entries.join(",\n")))]
    {
        fs::write(&file, text)?;
        let ours = measure(Command::new(env::current_exe()?).arg("--read").arg(file.path()))?;
        let theirs = measure(Command::new("erl").args(["-noshell", "-eval", PEER, "-extra"]).arg(file.path()))?;
        println!(
            "{shape}: {:.0} ms and {:.0} MB; file:consult {:.0} ms and {:.0} MB; {:.1}x faster",
            ours.0,
            ours.1,
            theirs.0,
            theirs.1,
            theirs.0 / ours.0
        );
    }
    Ok(())
}
