//! What each OTP release knows about itself, from the tables that `tools/lint-facts` generates.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, Mfa, Release};

/// What the language says about a function of module `erlang`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bif {
    pub auto_imported: bool,
    pub guard: bool,
    pub type_test: bool,
    /// A type test without `is_`.
    pub old_type_test: bool,
    /// Auto-imported since before R14, which OTP 27 protects more strictly.
    pub old: bool,
}

/// The kinds of thing that OTP retires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Retired {
    Function,
    Type,
    Callback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Deprecated,
    Removed,
    Unsafe,
    PossiblyUnsafe,
}

/// Why something should not be used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Notice {
    pub status: Status,
    pub advice: &'static str,
    /// The atom that OTP has in place of the advice, if it has one.
    pub keyword: Option<Atom>,
    /// The release that will remove it.
    pub until: Option<&'static str>,
}

/// A notice for a name and an arity, of which `None` stands for any.
type Row = (Option<&'static str>, Option<u32>, Notice);

#[derive(Default)]
pub(crate) struct Facts {
    /// What follows the module in the rows that few modules need, by table and module.
    rows: FxHashMap<(&'static str, &'static str), &'static str>,
    bifs: FxHashMap<FunctionName, Bif>,
    types: FxHashSet<FunctionName>,
    /// Wider rows come before narrower ones.
    notices: FxHashMap<(Retired, Atom), Vec<Row>>,
}

impl Facts {
    pub fn of(release: Release) -> &'static Facts {
        static FACTS: [OnceLock<Facts>; 3] = [const { OnceLock::new() }; 3];
        let (index, text) = match release {
            Release::Otp27 => (0, include_str!("../facts/otp27.tsv")),
            Release::Otp28 => (1, include_str!("../facts/otp28.tsv")),
            _ => (2, include_str!("../facts/otp29.tsv")),
        };
        FACTS[index].get_or_init(|| Facts::parse(text))
    }

    fn parse(text: &'static str) -> Facts {
        let mut facts = Facts::default();
        for line in text.lines() {
            let columns: Vec<_> = line.split('\t').collect();
            let mut mark = |set: fn(&mut Bif)| names(columns[2]).for_each(|f| set(facts.bifs.entry(f).or_default()));
            match columns[0] {
                "bif" => mark(|bif| bif.auto_imported = true),
                "guard_bif" => mark(|bif| bif.guard = true),
                "new_type_test" => mark(|bif| bif.type_test = true),
                "old_type_test" => mark(|bif| (bif.type_test, bif.old_type_test) = (true, true)),
                "old_bif" => mark(|bif| bif.old = true),
                "is_type" => facts.types.extend(names(columns[2])),
                "obsolete" => facts.add_notice(Retired::Function, &columns),
                "obsolete_type" => facts.add_notice(Retired::Type, &columns),
                "obsolete_callback" => facts.add_notice(Retired::Callback, &columns),
                table @ ("builtin" | "behaviour") => {
                    facts.rows.insert((table, columns[1]), &line[table.len() + columns[1].len() + 2..]);
                }
                _ => {}
            }
        }
        facts
    }

    fn add_notice(&mut self, kind: Retired, columns: &[&'static str]) {
        let status = match (columns[4], columns[5]) {
            ("deprecated", _) => Status::Deprecated,
            ("removed", _) => Status::Removed,
            (_, "possibly") => Status::PossiblyUnsafe,
            _ => Status::Unsafe,
        };
        let advice = match columns[5] {
            "undefined" => "see the documentation for details",
            "possibly" => {
                "however, it is possible to use it safely under some conditions. See the documentation for details"
            }
            text => text,
        };
        let keyword = (advice != columns[5]).then(|| Atom::new(columns[5]));
        let notice = Notice { status, advice, keyword, until: columns.get(6).copied() };
        let row = (Some(columns[2]).filter(|&name| name != "_"), columns[3].parse().ok(), notice);
        self.notices.entry((kind, Atom::new(columns[1]))).or_default().push(row);
    }

    #[inline]
    pub fn bif(&self, function: FunctionName) -> Bif {
        self.bifs.get(&function).copied().unwrap_or_default()
    }

    #[inline]
    pub fn is_builtin_type(&self, name: FunctionName) -> bool {
        self.types.contains(&name)
    }

    pub fn notice(&self, kind: Retired, item: Mfa) -> Option<Notice> {
        let rows = self.notices.get(&(kind, item.module))?;
        let name = item.function.as_str();
        let covers = |row: &&Row| row.1.is_none_or(|arity| arity == item.arity) && row.0.is_none_or(|row| row == name);
        rows.iter().rfind(covers).map(|row| row.2)
    }

    /// Whether the VM implements the function.
    pub fn is_builtin(&self, module: Atom, function: FunctionName) -> bool {
        self.row("builtin", module).is_some_and(|row| names(row).any(|name| name == function))
    }

    /// The callbacks of a behaviour of `kernel` or `stdlib`, and those of them that are optional.
    pub fn behaviour(&self, module: Atom) -> Option<[Vec<FunctionName>; 2]> {
        let (all, optional) = self.row("behaviour", module)?.split_once('\t')?;
        Some([names(all).collect(), names(optional).collect()])
    }

    fn row(&self, table: &'static str, module: Atom) -> Option<&'static str> {
        self.rows.get(&(table, module.as_str())).copied()
    }
}

fn names(list: &str) -> impl Iterator<Item = FunctionName> {
    list.split(' ').filter_map(|item| {
        let (name, arity) = item.rsplit_once('/')?;
        Some(FunctionName::new(Atom::new(name), arity.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use erl_parse::internal;

    use super::*;

    #[test]
    fn the_parser_agrees_with_what_otp_says_of_itself() {
        let newest = Facts::of(Release::default());
        for release in [Release::Otp27, Release::Otp28, Release::Otp29] {
            let facts = Facts::of(release);
            for &name in newest.bifs.keys().chain(&newest.types) {
                let bif = facts.bif(name);
                assert_eq!(bif.auto_imported, internal::is_auto_imported(name, release), "{name}");
                assert_eq!(bif.guard, internal::is_guard_bif(name, release), "{name}");
                assert_eq!(facts.is_builtin_type(name), internal::is_builtin_type(name, release), "{name}");
            }
        }
    }
}
