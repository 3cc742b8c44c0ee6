//! Replaces one function of 1,000 and compiles, as many times as its argument says, and prints the first source.
//!
//! `tools/bench-live` compares the time that this takes with that of `compile:forms`.

use compile::{ModuleBuilder, Options};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    for version in 0..std::env::args().nth(1).map_or(Ok(1), |rounds| rounds.parse())? {
        builder.add(&function(500, version))?;
        builder.compile()?;
    }
    print!("{source}");
    Ok(())
}
