//! A project that is only a `src` folder, with headers in `include` and modules in `ebin`.

use std::path::Path;

use compile::CompileOption::{DebugInfo, Include};

use crate::app_file::Resource;
use crate::error::Error;
use crate::grammar::{self, Grammar};
use crate::plan::{Group, Plan};
use crate::settings::Settings;
use crate::{disk, wildcard};

pub(crate) fn plan(folder: &Path, settings: &Settings) -> Result<Plan, Error> {
    let mut plan = Plan::new(folder, folder.join(".ecc/cache"));
    let (src, ebin) = (folder.join("src"), folder.join("ebin"));
    let mut group = Group::new(&ebin, vec![DebugInfo, Include(folder.join("include")), Include(src.clone())]);
    for source in group.add_folder_without(&src, true, disk::is_hidden)? {
        let module = grammar::module_in(&src, &source);
        group.sources.push(module.clone());
        group.add_grammar(Grammar { source, module, options: Vec::new() });
    }
    plan.groups.push(group);
    plan.code_path = wildcard::expand(folder, "deps/*/ebin").unwrap_or_default();
    if let Some(path) = wildcard::expand(&src, "*.app.src").unwrap_or_default().first().filter(|_| settings.runs_code) {
        plan.app_files.push(Resource::new(path, ".app.src", &consult::file(path)?)?.completed(folder, &ebin, &[])?);
    }
    Ok(plan)
}
