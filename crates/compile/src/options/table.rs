//! What ecc does with each option of OTP's compiler, as `table.tsv` lists it.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const TABLE: &str = include_str!("table.tsv");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    /// Obeyed, or of no effect on the result.
    Accepted,
    Refused,
    /// OTP itself refuses it, from the release with this number on.
    Obsolete(u32),
}

/// What holds for a group of like options.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub treatment: Treatment,
    /// Whether they count in a `-compile` attribute. erlc chooses most of its passes before it reads those.
    pub in_attribute: bool,
    /// What they do, or why they do nothing.
    pub text: &'static str,
}

/// The row for the option with this name. Options of parse transforms have none.
pub(super) fn find(name: &str) -> Option<Row> {
    static ROWS: LazyLock<FxHashMap<&str, Row>> = LazyLock::new(|| {
        let rows = TABLE.lines().filter_map(read_row);
        rows.flat_map(|(spellings, row)| spellings.split("; ").map(move |spelling| (name_in(spelling), row))).collect()
    });
    ROWS.get(name).copied()
}

/// The spellings and the row on a line, if that is about options of `compile`.
fn read_row(line: &'static str) -> Option<(&'static str, Row)> {
    let mut fields = line.split('\t');
    let (spellings, treatment, in_attribute, text) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let treatment = match treatment.strip_prefix("obsolete since ") {
        Some(release) => Treatment::Obsolete(release.parse().ok()?),
        None if treatment == "refused" => Treatment::Refused,
        None => Treatment::Accepted,
    };
    (in_attribute != "-").then_some((spellings, Row { treatment, in_attribute: in_attribute == "yes", text }))
}

/// `i` in `{i, Dir}`, and `S` in `'S'`.
fn name_in(spelling: &str) -> &str {
    spelling.split_once(',').map_or(spelling, |(name, _)| name).trim_matches(['{', '\''])
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    const INTRODUCTION: &str = "\
<!-- Made from crates/compile/src/options/table.tsv by `UPDATE_DOCS=1 cargo test -p ecc-compile`. -->
# Options

These are all the options of OTP's compiler, erlc's flags, and what erlc reads from its surroundings. Each is obeyed, has no
effect on the result, or is refused with an error that names it. An obsolete one is refused for that release and later ones.

Give an option as `+TERM` on the [command line](command-line.md), in `ERL_COMPILER_OPTIONS`, or as a `compile::CompileOption` in the
[library](library.md). Some also count in a `-compile` attribute, where they go before all others; the rest are ignored there, as
by erlc. An option that is not listed is kept: parse transforms see it, and `module_info(compile)` records it.
";

    fn page() -> String {
        let (mut page, mut opens_table) = (INTRODUCTION.to_owned(), false);
        for line in super::TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(heading) = line.strip_prefix("= ") {
                page += &format!("\n## {}\n\n", heading.replace('\t', "\n\n"));
                opens_table = true;
                continue;
            }
            let fields: Vec<_> = line.split('\t').collect();
            let [spellings, treatment, in_attribute, text] = fields[..] else { panic!("not four fields: {line}") };
            let spellings = format!("`{}`", spellings.replace("; ", "`, `"));
            let (head, cells) = match in_attribute {
                "-" => ("| Name | Treatment | Notes |\n|---|---|---|\n", vec![&*spellings, treatment, text]),
                _ => (
                    "| Option | Treatment | In `-compile` | Notes |\n|---|---|---|---|\n",
                    vec![&*spellings, treatment, in_attribute, text],
                ),
            };
            page += if std::mem::take(&mut opens_table) { head } else { "" };
            page += &format!("| {} |\n", cells.join(" | "));
        }
        page
    }

    #[test]
    fn the_manual_shows_the_table() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/options.md");
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, page()).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == page(), "run this with UPDATE_DOCS=1 to write docs/options.md");
    }
}
