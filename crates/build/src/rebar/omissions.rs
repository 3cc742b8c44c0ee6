//! Says what `rebar3 compile` would do and ecc does not, because it takes other programs: hooks, plugins and MIBs.

use term::{Term, atom};

use super::checkout;
use super::config::Config;
use super::platform::Platform;
use super::project::Application;
use crate::disk;
use crate::error::Error;
use crate::plan::Plan;
use crate::terms::{key_of, word};

const REMEDY: &str = "`rebar3 compile` does, and uses ecc as a plugin after `ecc setup rebar3`";

fn is_about_compiling(step: &Term) -> bool {
    [atom!("compile"), atom!("erlc_compile"), atom!("app_compile")].map(Term::from).contains(step)
}

pub(super) fn note_hooks(config: &Config, platform: &Platform, plan: &mut Plan) -> Result<(), Error> {
    let providers = config.list("provider_hooks").filter_map(|stage| stage.as_tuple()?.get(1)).flat_map(Term::elements);
    let mut hooks = Vec::new();
    for hook in config.list("pre_hooks").chain(config.list("post_hooks")).chain(providers).filter_map(Term::as_tuple) {
        match hook {
            [step, action] if is_about_compiling(step) => hooks.push(action.to_string()),
            [pattern, step, action] if is_about_compiling(step) && platform.matches(pattern, config)? => {
                hooks.push(action.to_string());
            }
            _ => {}
        }
    }
    if !hooks.is_empty() {
        plan.note(&config.path, &format!("ecc runs no hooks ({}); {REMEDY}", hooks.join(", ")));
    }
    Ok(())
}

/// For the lists of plugins under these keys, in each of the configs.
pub(super) fn note_plugins(configs: &[&Config], keys: &[&str], plan: &mut Plan) {
    let entries = configs.iter().flat_map(|config| keys.iter().flat_map(|key| config.list(key)));
    let mut names: Vec<_> =
        entries.filter_map(|entry| word(key_of(entry))).filter(|name| name != checkout::PLUGIN).collect();
    names.sort();
    names.dedup();
    if let Some(config) = configs.first().filter(|_| !names.is_empty()) {
        plan.note(&config.path, &format!("ecc runs no plugins ({}); {REMEDY}", names.join(", ")));
    }
}

pub(super) fn note_mibs(application: &Application, plan: &mut Plan) -> Result<(), Error> {
    let folder = application.folder.join("mibs");
    if disk::walk(&folder, true, disk::is_hidden)?.0.iter().any(|file| disk::has_extension(file, "mib")) {
        plan.note(&folder, &format!("ecc compiles no .mib files; {REMEDY}"));
    }
    Ok(())
}
