//! What a config says about sources and the compiler's options.

use std::path::{Path, PathBuf};

use term::{Atom, Term, atom};

use super::config::Config;
use super::platform::Platform;
use crate::disk;
use crate::error::Error;
use crate::terms::{key_of, pair, value, word};

/// `defines` and `erl_opts`, with each `platform_define` decided.
pub(super) fn erl_opts(config: &Config, platform: &Platform) -> Result<Vec<Term>, Error> {
    let mut options: Vec<_> =
        config.texts("defines", &[])?.iter().map(|name| pair("d", Atom::new(name).into())).collect();
    for option in config.list("erl_opts") {
        match option.as_tuple() {
            Some([tag, pattern, definition @ ..])
                if *tag == atom!("platform_define").into() && matches!(definition.len(), 1 | 2) =>
            {
                let define = Term::tuple([&[atom!("d").into()], definition].concat());
                options.extend(platform.matches(pattern, config)?.then_some(define));
            }
            _ => options.push(option.clone()),
        }
    }
    Ok(with_debug_info(options))
}

/// Debug information is on unless turned off, and the last option about it wins.
fn with_debug_info(options: Vec<Term>) -> Vec<Term> {
    let (mut kept, mut decision, mut has_backend) = (Vec::new(), None, false);
    for option in options.into_iter().rev() {
        let name = key_of(&option).as_atom().map_or("", Atom::as_str);
        let is_kept = match (name, option.as_tuple().is_some()) {
            ("debug_info", true) => {
                has_backend = true;
                decision != Some("no_debug_info")
            }
            ("no_debug_info", false) => {
                decision = decision.or((!has_backend).then_some(name));
                false
            }
            ("debug_info", false) | ("debug_info_key", true) if decision.is_none() => {
                decision = Some(name);
                true
            }
            ("debug_info", false) | ("debug_info_key", true) => false,
            _ => true,
        };
        kept.extend(is_kept.then_some(option));
    }
    kept.extend(decision.is_none().then(|| atom!("debug_info").into()));
    kept.reverse();
    kept
}

/// The entries of `src_dirs` or `extra_src_dirs`, which may also be among the `erl_opts`.
fn folder_entries<'a>(config: &'a Config, key: &'a str) -> impl Iterator<Item = &'a Term> {
    let among_options = config.list("erl_opts").filter_map(|option| value([option], Atom::new(key)));
    config.list(key).chain(among_options.flat_map(Term::elements))
}

fn folders(config: &Config, key: &str) -> Result<Vec<PathBuf>, Error> {
    let folder = |entry: &Term| {
        let name =
            word(key_of(entry)).ok_or_else(|| config.invalid(format!("{key} must hold strings, not {entry}")))?;
        Ok(disk::normalized(Path::new(&name)))
    };
    Ok(in_order(folder_entries(config, key).map(folder).collect::<Result<_, Error>>()?))
}

/// Sorted as strings, and each once.
pub(super) fn in_order(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    folders.dedup();
    folders
}

/// The folders whose modules make up the application, from its own folder.
pub(super) fn source_folders(config: &Config) -> Result<Vec<PathBuf>, Error> {
    folders(config, "src_dirs").map(|folders| if folders.is_empty() { vec!["src".into()] } else { folders })
}

/// Those whose modules do not, such as `test`.
pub(super) fn extra_folders(config: &Config) -> Result<Vec<PathBuf>, Error> {
    folders(config, "extra_src_dirs")
}

/// Whether the sources below a folder count too.
pub(super) fn is_recursive(config: &Config, folder: &Path) -> bool {
    let setting = |option: &Term| {
        (*key_of(option) == atom!("recursive").into()).then(|| *option != pair("recursive", false.into()))
    };
    let name = Term::string(&folder.to_string_lossy());
    let entries = folder_entries(config, "src_dirs").chain(folder_entries(config, "extra_src_dirs"));
    let own = entries.filter(|entry| *key_of(entry) == name).filter_map(|entry| entry.as_tuple()?.get(1));
    own.flat_map(Term::elements).chain(config.list("erlc_compiler")).find_map(setting).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_on_debug_info_counts() {
        let cases = ["[a]", "[no_debug_info, a]", "[no_debug_info, debug_info]", "[debug_info, {debug_info_key, k}]"];
        let decided = cases.map(|text| {
            let options = compile::parse_term(text).unwrap().elements().cloned().collect();
            format!("{text} -> {}", Term::list(with_debug_info(options)))
        });
        insta::assert_snapshot!(decided.join("\n"), @r"
        [a] -> [debug_info,a]
        [no_debug_info, a] -> [a]
        [no_debug_info, debug_info] -> [debug_info]
        [debug_info, {debug_info_key, k}] -> [{debug_info_key,k}]
        ");
    }
}
