//! From `erl_opts` to the compiler's options.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;

use compile::CompileOption::{self, *};
use term::{Term, atom};

use super::config::Config;
use crate::app_file::value;
use crate::{Error, Settings};

/// What `platform_define` matches against, such as `29.0.1-x86_64-pc-linux-gnu-64`.
pub(super) fn platform(settings: &Settings) -> String {
    let major = settings.release.number();
    let installed = settings.installation.as_ref().map(|otp| otp.root.join(format!("releases/{major}/OTP_VERSION")));
    let version = installed.and_then(|path| fs::read_to_string(path).ok()).unwrap_or(format!("{major}.0"));
    let system = match OS {
        "windows" => "win32".into(),
        "macos" => format!("{ARCH}-apple-darwin"),
        "linux" if cfg!(target_env = "musl") => format!("{ARCH}-pc-linux-musl"),
        "linux" => format!("{ARCH}-pc-linux-gnu"),
        other => format!("{ARCH}-unknown-{other}"),
    };
    format!("{}-{system}-{}", version.trim(), usize::BITS)
}

/// Relative include folders are taken from `folder`, in which rebar3 would run.
pub(super) fn compile_options(config: &Config, platform: &str, folder: &Path) -> Result<Vec<CompileOption>, Error> {
    let mut options: Vec<_> = config.names("defines")?.iter().map(|name| Define(name.as_str().into(), None)).collect();
    for term in config.list("erl_opts") {
        let option = match term.as_tuple() {
            Some([tag, pattern, Term::Atom(name), value @ ..]) if *tag == atom!("platform_define").into() => {
                let invalid =
                    |why: &str| Error::invalid(&config.path, format!("bad regular expression in {term}: {why}"));
                let pattern = pattern.to_text().ok_or_else(|| invalid("it is not a string"))?;
                if !pcre2::bytes::Regex::new(&pattern)
                    .and_then(|regex| regex.is_match(platform.as_bytes()))
                    .map_err(|error| invalid(&error.to_string()))?
                {
                    continue;
                }
                Define(*name, value.first().cloned())
            }
            _ => CompileOption::from_term(term),
        };
        options.push(if let Include(path) = option { Include(folder.join(path)) } else { option });
    }
    Ok(with_debug_info(options))
}

/// `yrl_opts` or `xrl_opts`, whose `includefile` is relative to the application's `folder`.
pub(super) fn for_generator(config: &Config, key: &str, folder: &Path) -> Vec<Term> {
    let placed = |option: &Term| match value([option], atom!("includefile")).and_then(Term::to_text) {
        Some(file) if !file.is_empty() => {
            Term::tuple([atom!("includefile").into(), Term::string(&folder.join(file).to_string_lossy())])
        }
        _ => option.clone(),
    };
    config.list(key).map(placed).collect()
}

/// Debug information is on unless turned off, and the last option about it wins.
fn with_debug_info(mut options: Vec<CompileOption>) -> Vec<CompileOption> {
    let off = Other(atom!("no_debug_info").into());
    let decides = |option: &CompileOption| matches!(option, DebugInfo | DebugInfoKey(_)) || *option == off;
    let Some(last) = options.iter().rposition(decides) else {
        options.insert(0, DebugInfo);
        return options;
    };
    let is_off = options[last] == off;
    let overruled = |position, option: &CompileOption| {
        decides(option) && (position != last || is_off)
            || is_off && position < last && matches!(option, CustomDebugInfo(_))
    };
    options
        .into_iter()
        .enumerate()
        .filter(|(position, option)| !overruled(*position, option))
        .map(|(_, option)| option)
        .collect()
}
