//! A project's options and headers, for an editor: nothing is built and nothing is written.

use std::path::{Path, PathBuf};

use compile::CompileOption;
use otp::Otp;

use crate::error::Error;
use crate::plan::{Group, Plan};
use crate::project::describe;
use crate::settings::Settings;
use crate::workspace::{in_place, projects_around};

/// What a project says about its files. Without [`Settings::runs_code`], making one starts no program.
pub struct Survey {
    plan: Plan,
    settings: Settings,
}

impl Survey {
    /// The folders of the projects that a source file may belong to, best first. The path must be from the root.
    pub fn roots(file: &Path, settings: &Settings) -> Vec<PathBuf> {
        projects_around(file, settings).into_iter().map(|(root, _)| root).collect()
    }

    /// Reads the project in one of the [`roots`](Self::roots).
    pub fn new(root: &Path, settings: &Settings) -> Result<Survey, Error> {
        Ok(Survey { plan: in_place(describe(root, settings)?), settings: settings.clone() })
    }

    /// What the project asks for and has not got.
    pub fn notes(&self) -> &[String] {
        &self.plan.notes
    }

    /// The options of a source file, which need not exist yet; `None` if the project would not compile it.
    pub fn options(&self, file: &Path) -> Option<Vec<CompileOption>> {
        let lists = |group: &&Group| group.sources.iter().any(|source| source.as_os_str() == file.as_os_str());
        let adopts = |group: &&Group| group.folders.iter().any(|folder| file.parent() == Some(folder));
        let group = self.plan.groups.iter().find(lists).or_else(|| self.plan.groups.iter().find(adopts))?;
        Some(group.options_for(group.ordered_sources().iter().any(|(source, first)| *first && *source == file)))
    }

    /// The project's applications, and the modules that have been built.
    pub fn environment(&self) -> Otp {
        self.plan.environment(&self.settings).in_folder(&self.plan.root)
    }
}
