//! A config loader: reads the part of a `rebar.config` that it knows, and keeps the rest as terms.

use consult::{Error, Term};
use serde::Deserialize;

#[derive(Deserialize)]
struct Config {
    minimum_otp_vsn: Option<String>,
    #[serde(default)]
    src_dirs: Vec<String>,
}

fn main() -> Result<(), Error> {
    let path = std::env::args().nth(1).unwrap_or("rebar.config".into());
    let Config { minimum_otp_vsn, src_dirs } = consult::from_file(&path)?;
    println!("OTP {} or later, with sources in {src_dirs:?}", minimum_otp_vsn.as_deref().unwrap_or("any"));
    let is_about_dependencies =
        |entry: &Term| entry.as_tuple().and_then(|parts| parts.first()?.as_atom()) == Some("deps".into());
    print!("{}", consult::print(consult::file(&path)?.iter().filter(|entry| is_about_dependencies(entry))));
    Ok(())
}
