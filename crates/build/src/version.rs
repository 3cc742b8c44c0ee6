//! The version of an application, from the `vsn` in its `.app.src`, by rebar3's rules.

use std::path::Path;
use std::process::{Command, Stdio};

use term::Term;

use crate::disk;
use crate::terms::word;

pub(crate) fn resolve(written: &Term, home: &Path) -> Result<Term, String> {
    let (kind, argument) = match written.as_tuple() {
        _ if written.as_binary().is_some() => return Ok(written.clone()),
        Some([kind, argument]) => (word(kind), word(argument)),
        _ => (word(written), None),
    };
    let text = match (kind.as_deref(), argument.as_deref()) {
        (Some("git"), Some("short")) => git(home, &["rev-parse", "--short", "HEAD"]).unwrap_or("0".into()),
        (Some("git"), Some("long")) => git(home, &["rev-parse", "HEAD"]).unwrap_or("0".into()),
        (Some("git" | "semver" | "git_subdir"), _) => from_tags(home).unwrap_or("0.0.0".into()),
        (Some("hg"), _) => from_mercurial(home).ok_or("the version comes from hg, which failed")?,
        (Some("file"), Some(name)) => {
            let path = home.join(name);
            let bytes = erl_scan::Source::read(&path)
                .map_err(|error| format!("{}: {}", path.display(), compile::describe_io_error(&error)))?;
            erl_scan::Source::decode(&bytes).text.trim().into()
        }
        (Some("cmd"), Some(command)) => {
            let (shell, flag) = if cfg!(windows) { ("cmd", "/c") } else { ("sh", "-c") };
            output(home, shell, &[flag, command]).ok_or(format!("the command for the version failed: {command}"))?
        }
        (Some(_), _) if written.to_vec().is_some() => return Ok(written.clone()),
        _ => published(home).ok_or(format!("unknown format of vsn: {written}"))?,
    };
    Ok(Term::string(&text))
}

/// What a program prints, without the last line's end, if it succeeds.
fn output(folder: &Path, program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    let output = command.args(arguments).current_dir(disk::or_here(folder)).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).into())
}

pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    output(folder, "git", arguments)
}

/// The tag of this commit; or else the latest tag, the number of all commits, and this one's name.
fn from_tags(home: &Path) -> Option<String> {
    let without_v = |tag: &str| tag.strip_prefix('v').unwrap_or(tag).to_owned();
    let head = git(home, &["log", "-n", "1", "--no-show-signature", "--decorate=short", "--format=%h %D"])?;
    let (commit, names) = head.split_once(' ')?;
    if let Some(tag) = names.split(", ").find_map(|name| name.strip_prefix("tag: ")) {
        return without_v(tag).rsplit('/').next().map(String::from);
    }
    let tag = git(home, &["describe", "--tags", "--abbrev=0"]).map_or("0.0.0".into(), |tag| without_v(&tag));
    Some(format!("{tag}+build.{}.ref{commit}", git(home, &["rev-list", "--count", "HEAD"])?))
}

fn from_mercurial(home: &Path) -> Option<String> {
    let template = "{latesttag}+build.{latesttagdistance}.rev.{node|short}";
    let version = output(home, "hg", &["log", "--rev", ".", "--template", template])?;
    Some(version.strip_prefix("null+").map_or(version.clone(), |rest| format!("0.0.0+{rest}")))
}

/// An entry of the file that comes with each package from Hex.
pub(crate) fn hex_metadata(home: &Path, key: &str) -> Option<Term> {
    let entries = consult::file(home.join("hex_metadata.config")).ok()?;
    entries.iter().find_map(|entry| match entry.as_tuple()? {
        [found, value] if found.as_binary() == Some(key.as_bytes()) => Some(value.clone()),
        _ => None,
    })
}

pub(crate) fn published(home: &Path) -> Option<String> {
    word(&hex_metadata(home, "version")?)
}
