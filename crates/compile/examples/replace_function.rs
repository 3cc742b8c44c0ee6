//! Times replacing one function of 1,000 and compiling. `tools/bench-live` compares that with `compile:forms`.
//!
//! It prints the module's source, and then the best time in seconds as a comment.

use std::time::Instant;

use compile::{ModuleBuilder, Options};

fn function(number: u32, version: u32) -> String {
    format!(
        "f{number}({{ok, N}}, Rest) when is_integer(N), N > {version} -> [N * {number} | Rest];
f{number}(#{{key := Value}}, _) -> {{found, Value}};
f{number}(Other, Rest) -> f{}(Rest, [Other]).\n",
        (number + 1) % 1000
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let functions: String = (0..1000).map(|number| function(number, 0)).collect();
    let source = format!("-module(large).\n-compile([export_all, nowarn_export_all]).\n{functions}");
    let mut builder = ModuleBuilder::from_source(&source, Options::default())?;
    let mut best = f64::INFINITY;
    for version in 1..=40 {
        let start = Instant::now();
        builder.add(&function(500, version))?;
        builder.compile()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{source}% {best}");
    Ok(())
}
