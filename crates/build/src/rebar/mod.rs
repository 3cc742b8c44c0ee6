//! A rebar3 application or umbrella, with the dependencies that have been fetched, built into `_build` as rebar3 does.
//!
//! `manual` lists everything that bears on `rebar3 compile`, with what ecc does about it.

pub(crate) mod checkout;
mod config;
mod dependencies;
mod layout;
#[cfg(test)]
mod manual;
mod omissions;
mod options;
mod platform;
mod project;
mod reader;
pub(crate) mod script;

use std::path::Path;

use layout::Layout;
use project::{Application, Project};

use crate::error::Error;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::{disk, wildcard};

pub(crate) fn has_config(folder: &Path) -> bool {
    let config = folder.join(script::config_name());
    config.with_added_extension("script").exists() || config.exists() || folder.join("rebar.lock").exists()
}

pub(crate) fn is_project(folder: &Path) -> bool {
    has_config(folder) || wildcard::expand(folder, "{apps,lib}/*/src/*.app.src").is_ok_and(|found| !found.is_empty())
}

pub(crate) fn plan(folder: &Path, settings: &Settings) -> Result<Plan, Error> {
    let root = disk::normalized(&disk::absolute(folder)?);
    let project = Project::read(&root, settings)?;
    let mut plan = Plan::new(&root, project.build_folder.join(format!(".ecc/{}.cache", project.profile_name())));
    let own = project.applications(&mut plan)?;
    let mut applications = dependencies::resolve(&project, &own, &mut plan)?;
    applications.extend(own);
    dependencies::refuse_cycles(&applications)?;
    note_omissions(&project, &applications, &mut plan)?;
    for script in project.reader.skipped.take() {
        plan.note(&script, "this script was not run, so the options that it sets are missing");
    }

    let (file, variables) = project.reader.variables(&project.top)?.unzip();
    plan.inputs.extend(file.into_iter().chain([project.top.path.clone()]));
    let mut layout = Layout { project: &project, plan: &mut plan, variables: variables.unwrap_or_default() };
    for application in &applications {
        project.platform.check(&application.config)?;
        layout.add(application)?;
    }
    if applications.iter().all(|application| application.folder != root) {
        layout.add_root()?;
    }
    if plan.groups.is_empty() {
        let message = "no application here: there is no src/NAME.app.src, in this folder or in apps/*";
        return Err(Error::invalid(&root, message));
    }
    Ok(plan)
}

fn note_omissions(project: &Project, applications: &[Application], plan: &mut Plan) -> Result<(), Error> {
    omissions::note_hooks(&project.top, &project.platform, plan)?;
    omissions::note_plugins(&[&project.global], &["plugins"], plan);
    let mut own = project.base.clone();
    if own.get("plugins") == project.global.get("plugins") {
        own.set("plugins", term::Term::Nil);
    }
    let profiles = project.profiles().into_iter().map(|name| own.profile(name)).collect::<Result<Vec<_>, _>>()?;
    omissions::note_plugins(
        &[&own].into_iter().chain(&profiles).collect::<Vec<_>>(),
        &["plugins", "project_plugins"],
        plan,
    );
    for application in applications {
        omissions::note_mibs(application, plan)?;
        if application.folder != project.reader.root {
            omissions::note_hooks(&application.config, &project.platform, plan)?;
            omissions::note_plugins(&[&application.config], &["plugins"], plan);
        }
    }
    Ok(())
}
