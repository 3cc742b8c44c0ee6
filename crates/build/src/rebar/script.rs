//! The lines in `rebar.config.script` that have rebar3 compile with ecc.
//!
//! They go before the user's own expressions, whose last still gives the script's value. They bind no variable and
//! leave the configuration alone, so no script can undo them, and they need no package.

use std::env;
use std::ops::Range;
use std::path::{Path, PathBuf};

use term::Term;

const LINES: &str = include_str!("../../plugins/rebar.config.script");

/// The rest of a script that had none of its own.
const ENDING: &str = "CONFIG. % The configuration as it is in rebar.config.\n";

/// The name of the project's own config.
pub(crate) fn config_name() -> PathBuf {
    env::var_os("REBAR_CONFIG").filter(|name| !name.is_empty()).map_or("rebar.config".into(), PathBuf::from)
}

/// Where the user's config for all projects is.
pub(crate) fn global_folder() -> Option<PathBuf> {
    let home = env::var_os("REBAR_GLOBAL_CONFIG_DIR").map(PathBuf::from).or_else(env::home_dir)?;
    Some(home.join(".config/rebar3"))
}

/// The lines for a project.
pub(crate) fn project_lines() -> String {
    LINES.into()
}

/// The lines for all of one user's projects, which fall back on this very program.
pub(crate) fn global_lines(program: &Path) -> String {
    // With escapes, so that the script's encoding does not matter.
    let escape = |c: char| if c.is_ascii() { c.to_string() } else { format!("\\x{{{:x}}}", u32::from(c)) };
    let program: String = Term::string(&program.to_string_lossy()).to_string().chars().map(escape).collect();
    LINES
        .replace("rebar3 --remove", "rebar3 --global --remove")
        .replace("filename:pathtype(SCRIPT) =:= relative andalso ", "")
        .replace(
            r#"os:getenv("ECC", "ecc")"#,
            &format!(
                "os:getenv(\"ECC\", case filelib:is_regular({program}) of true -> {program}; false -> \"ecc\" end)"
            ),
        )
}

/// The script with these lines in place of any earlier ones.
pub(crate) fn with(lines: &str, script: Option<&[u8]>) -> Vec<u8> {
    let own = script.and_then(without).unwrap_or(ENDING.into());
    // They follow the opening comment, whose first two lines may name the encoding.
    let is_header = |(index, line): &(usize, &[u8])| {
        line.ends_with(b"\n") && line.trim_ascii().first().map_or(*index == 0, |first| *first == b'%')
    };
    let header = own.split_inclusive(|byte| *byte == b'\n').enumerate().take_while(is_header);
    let start = header.map(|(_, line)| line.len()).sum();
    let lines = if own.contains(&b'\r') { lines.replace('\n', "\r\n") } else { lines.into() };
    [&own[..start], lines.as_bytes(), &own[start..]].concat()
}

/// The user's own script, if there was one.
pub(crate) fn without(script: &[u8]) -> Option<Vec<u8>> {
    let Some(ours) = find(script) else { return Some(script.into()) };
    Some([&script[..ours.start], &script[ours.end..]].concat())
        .filter(|own| own.trim_ascii() != ENDING.trim().as_bytes())
}

pub(crate) fn is_only_ours(script: &[u8]) -> bool {
    without(script).is_none()
}

fn find(script: &[u8]) -> Option<Range<usize>> {
    let (mut start, mut end) = (None, 0);
    for line in script.split_inclusive(|byte| *byte == b'\n') {
        start = start.or(line.starts_with(b"%% Begin ecc.").then_some(end));
        end += line.len();
        if line.starts_with(b"%% End ecc.") {
            return Some(start?..end);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHORT: &str = "%% Begin ecc.\nours.\n%% End ecc.\n";

    #[test]
    fn the_lines_go_in_once_and_come_out_without_a_trace() {
        for (before, after) in [
            (None, format!("{SHORT}{ENDING}")),
            (Some("CONFIG."), format!("{SHORT}CONFIG.")),
            (Some("% coding: latin-1\n\n% own\n[]."), format!("% coding: latin-1\n{SHORT}\n% own\n[].")),
            (Some("[].\r\n"), "%% Begin ecc.\r\nours.\r\n%% End ecc.\r\n[].\r\n".into()),
        ] {
            assert_eq!(with(SHORT, before.map(str::as_bytes)), after.as_bytes());
            assert_eq!(with(SHORT, Some(after.as_bytes())), after.as_bytes());
            assert_eq!(without(after.as_bytes()).as_deref(), before.map(str::as_bytes));
        }
    }

    #[test]
    fn a_path_stays_a_string() {
        assert!(global_lines(Path::new("/é \"x\"/ecc")).contains(r#"true -> "/\x{e9} \"x\"/ecc";"#));
    }
}
