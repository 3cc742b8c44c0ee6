//! The set-up of ecc 0.1: a plugin in `_checkouts`, which `rebar.config` names. It still works, but not in a clone.

use std::fs;
use std::ops::Range;
use std::path::Path;

use compile::Output;
use diagnostic::Location;
use erl_scan::{Source, Token, TokenKind};
use term::{Atom, Term, atom};

use crate::disk;
use crate::error::Error;

pub(crate) const PLUGIN: &str = "rebar3_ecc";

/// Takes the plugin out of the project in `folder`, and leaves every other byte of `rebar.config` as it is.
pub(crate) fn remove(folder: &Path) -> Result<(), Error> {
    let path = folder.join("rebar.config");
    let bytes = disk::read_if_present(&path)?.unwrap_or_default();
    if !bytes.windows(PLUGIN.len()).any(|window| window == PLUGIN.as_bytes()) {
        return Ok(());
    }
    let config = Config::parse(&bytes);
    let advice = || Error::invalid(&path, format!("take {PLUGIN} out of project_plugins, and run this again"));
    let after = config.as_ref().and_then(|config| config.without_plugin(PLUGIN)).ok_or_else(advice)?;
    if after.is_empty() {
        disk::remove(&path)?;
    } else if after != bytes {
        Output::write(&path.canonicalize().map_err(Error::at(&path))?, &after).map_err(Error::at(&path))?;
    }
    let name = config.and_then(|config| config.entry(atom!("checkouts_dir"))?.1.to_text());
    let checkouts = folder.join(name.unwrap_or("_checkouts".into()));
    let home = checkouts.join(PLUGIN);
    if home.is_dir() && !home.is_symlink() {
        let src = home.join("src");
        for extension in ["app.src", "erl"] {
            disk::remove(&src.join(PLUGIN).with_extension(extension))?;
        }
        // Fails, as it should, at the first folder that holds anything else.
        _ = [src, home, checkouts].into_iter().try_for_each(fs::remove_dir);
    }
    Ok(())
}

struct Config<'a> {
    bytes: &'a [u8],
    entries: Vec<(Location, Term)>,
}

impl<'a> Config<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        Some(Config { bytes, entries: consult::located(bytes).ok()? })
    }

    fn without_plugin(&self, plugin: &str) -> Option<Vec<u8>> {
        let own = self.own_entry(plugin);
        if let Some(start) = self.bytes.windows(own.len()).rposition(|window| window == own.as_bytes()) {
            let end = start + own.len();
            return Some(self.replaced(start..end, if end == self.bytes.len() { "" } else { self.newline() }));
        }
        let Some((at, _)) = self.entry(atom!("project_plugins")) else { return Some(self.bytes.into()) };
        let tokens = self.tokens_from(at)?;
        let entry = tokens.split(|token| token.kind == TokenKind::Dot).next()?;
        let Some([before, name, after]) =
            entry.array_windows().find(|[_, name, _]| name.kind == TokenKind::Atom(plugin.into()))
        else {
            return Some(self.bytes.into());
        };
        let (start, end) = (self.offset(name.at)?, self.offset(after.at)?);
        let range = match (before.kind, after.kind) {
            (TokenKind::OpenBrace, _) => return None,
            (_, TokenKind::Comma) => start..end + 1 + usize::from(self.bytes.get(end + 1) == Some(&b' ')),
            (TokenKind::Comma, _) => self.offset(before.at)?..end,
            _ => start..end,
        };
        Some(self.replaced(range, ""))
    }

    /// The last entry with this key, which is the one that rebar3 uses.
    fn entry(&self, key: Atom) -> Option<(Location, &Term)> {
        self.entries.iter().rev().find_map(|(at, entry)| match entry.as_tuple()? {
            [Term::Atom(found), value] if *found == key => Some((*at, value)),
            _ => None,
        })
    }

    fn own_entry(&self, plugin: &str) -> String {
        format!("{0}{{project_plugins, [{plugin}]}}.{0}", self.newline())
    }

    fn newline(&self) -> &'static str {
        if self.bytes.contains(&b'\r') { "\r\n" } else { "\n" }
    }

    /// The text, if offsets in it are offsets in the file.
    fn text(&self) -> Option<&'a str> {
        str::from_utf8(self.bytes).ok().filter(|text| Source::decode(self.bytes).text == *text)
    }

    fn tokens_from(&self, start: Location) -> Option<Vec<Token>> {
        let tokens = erl_scan::string(self.text()?).ok()?.list;
        Some(tokens.into_iter().filter(|token| token.at.position() >= start.position()).collect())
    }

    fn offset(&self, at: Location) -> Option<usize> {
        let (text, (line, column)) = (self.text()?, at.position());
        let start: usize = text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
        Some(start + text[start..].char_indices().nth(column as usize - 1)?.0)
    }

    fn replaced(&self, range: Range<usize>, text: &str) -> Vec<u8> {
        [&self.bytes[..range.start], text.as_bytes(), &self.bytes[range.end..]].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::Config;

    #[test]
    fn the_plugin_comes_out_without_a_trace() {
        for (before, after) in [
            ("", "\n{project_plugins, [p]}.\n"),
            ("{deps, []}. % end", "{deps, []}. % end\n{project_plugins, [p]}.\n"),
            ("{deps, []}.\r\n", "{deps, []}.\r\n\r\n{project_plugins, [p]}.\r\n"),
            ("{project_plugins,[]}.", "{project_plugins,[p]}."),
            ("{a, \"é[\"}. {project_plugins, % [x]\n [q]}.", "{a, \"é[\"}. {project_plugins, % [x]\n [p, q]}."),
        ] {
            let edited = Config::parse(after.as_bytes()).unwrap();
            assert_eq!(edited.without_plugin("p").unwrap(), before.as_bytes());
        }
    }
}
