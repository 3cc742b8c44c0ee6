//! A project that is only a `src` folder, laid out as erlang.mk and most makefiles expect.

use std::path::Path;

use compile::CompileOption::{DebugInfo, Include};

use crate::app_file::{self, AppFile};
use crate::{Error, Group, Plan, disk};

pub(crate) fn plan(folder: &Path) -> Result<Plan, Error> {
    let mut plan = Plan::new(folder, folder.join(".ecc/cache"));
    let (src, ebin) = (folder.join("src"), folder.join("ebin"));
    let mut group = Group::new(&ebin, vec![DebugInfo, Include(folder.join("include")), Include(src.clone())]);
    group.generators = Some(Default::default());
    group.add_folder(&src, true)?;
    plan.groups.push(group);
    plan.code_path = disk::wildcard(folder, "deps/*/ebin").unwrap_or_default();
    plan.app_files
        .extend(app_file::find(&src, ".app.src")?.map(|(name, path)| AppFile::new(&name, path, folder, &ebin)));
    Ok(plan)
}
