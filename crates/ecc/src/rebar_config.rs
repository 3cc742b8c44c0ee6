//! Adds a plugin to a `rebar.config`, and takes it out again, leaving every other byte as it is.

use std::ops::Range;

use diagnostic::{Location, Problem};
use erl_scan::{Source, Token, TokenKind};
use term::{Atom, Term, atom};

pub struct Config<'a> {
    bytes: &'a [u8],
    entries: Vec<(Location, Term)>,
}

impl<'a> Config<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Box<Problem>> {
        Ok(Config { bytes, entries: consult::located(bytes).map_err(|error| error.problem().clone())? })
    }

    pub fn checkouts_folder(&self) -> String {
        self.entry(atom!("checkouts_dir")).and_then(|(_, name)| name.to_text()).unwrap_or("_checkouts".into())
    }

    /// The file with `plugin` among its `project_plugins`, which the project's dependents do not inherit.
    pub fn with_plugin(&self, plugin: &str) -> Option<Vec<u8>> {
        let Some((at, plugins)) = self.entry(atom!("project_plugins")) else {
            self.text()?;
            return Some([self.bytes, self.own_entry(plugin).as_bytes()].concat());
        };
        let plugins = plugins.to_vec()?;
        if plugins.contains(&&Atom::new(plugin).into()) {
            return Some(self.bytes.into());
        }
        let bracket = self.tokens_from(at)?.into_iter().find(|token| token.kind == TokenKind::OpenBracket)?;
        let inside = self.offset(bracket.at)? + 1;
        Some(self.replaced(inside..inside, &format!("{plugin}{}", if plugins.is_empty() { "" } else { ", " })))
    }

    pub fn without_plugin(&self, plugin: &str) -> Option<Vec<u8>> {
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
    fn a_plugin_goes_in_and_comes_out_without_a_trace() {
        for (before, after) in [
            ("", "\n{project_plugins, [p]}.\n"),
            ("{deps, []}. % end", "{deps, []}. % end\n{project_plugins, [p]}.\n"),
            ("{deps, []}.\r\n", "{deps, []}.\r\n\r\n{project_plugins, [p]}.\r\n"),
            ("{project_plugins,[]}.", "{project_plugins,[p]}."),
            ("{a, \"é[\"}. {project_plugins, % [x]\n [q]}.", "{a, \"é[\"}. {project_plugins, % [x]\n [p, q]}."),
        ] {
            let edited = Config::parse(after.as_bytes()).unwrap();
            assert_eq!(Config::parse(before.as_bytes()).unwrap().with_plugin("p").unwrap(), after.as_bytes());
            assert_eq!(edited.with_plugin("p").unwrap(), after.as_bytes());
            assert_eq!(edited.without_plugin("p").unwrap(), before.as_bytes());
        }
    }
}
