//! A project whose makefile includes erlang.mk, built in place as `make app` or `make test-build` does.
//!
//! The values come from make, never from reading a makefile. As with make, the fetched dependencies come first, then the
//! applications in `APPS_DIR`, then the project's own modules, and a dependency that make has built is left alone.

mod answer;
mod application;

use std::fs;
use std::path::{Path, PathBuf};

use answer::{Answer, Question, Variables};
use application::Application;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk;
use crate::error::Error;
use crate::plan::Plan;
use crate::settings::Settings;

/// Whether there is a makefile with this text in it, which makes it worth asking make.
pub(crate) fn makefile_mentions(folder: &Path, text: &str) -> bool {
    let contents = answer::makefile(folder).and_then(|path| fs::read(path).ok()).unwrap_or_default();
    String::from_utf8_lossy(&contents).lines().any(|line| !line.trim_start().starts_with('#') && line.contains(text))
}

struct Walk {
    plan: Plan,
    is_forced: bool,
    /// The `APPS_DIR` of the top project. A dependency may be the first to ask for its applications.
    own_applications: Option<PathBuf>,
    seen: FxHashSet<PathBuf>,
    /// By repository.
    git_states: FxHashMap<Option<PathBuf>, (String, Vec<u8>)>,
}

/// `None` if the makefile turns out not to include erlang.mk.
pub(crate) fn plan(folder: &Path, settings: &Settings) -> Result<Option<Plan>, Error> {
    let root = disk::or_here(folder).canonicalize().map_err(Error::at(folder))?;
    if let Some(other) = settings.profiles.iter().find(|profile| !["default", "test"].contains(&profile.as_str())) {
        return Err(Error::invalid(&root, format!("there is no profile {other}: erlang.mk has only test")));
    }
    let mut plan = Plan::new(&root, root.join(".ecc/erlang.mk.cache"));
    // What is built into a dependency must stay when make has taken that over, and the tests when they are not asked for.
    plan.shares_cache = true;
    let seen = FxHashSet::from_iter([root.clone()]);
    let mut walk =
        Walk { plan, is_forced: settings.force, own_applications: None, seen, git_states: FxHashMap::default() };
    let is_test = settings.profiles.iter().any(|profile| profile == "test");
    Ok(walk.visit(&Question { folder: root, inherited: Variables::new(), is_test }, false)?.then_some(walk.plan))
}

impl Walk {
    /// Adds a project after all that it needs, and tells whether it is one of erlang.mk.
    fn visit(&mut self, question: &Question, is_dependency: bool) -> Result<bool, Error> {
        let folder = &question.folder;
        let git = self.git_states.entry(answer::repository(folder).map(PathBuf::from));
        let git = git.or_insert_with(|| answer::git_state(folder)).clone();
        let memo = self.plan.cache.with_file_name(question.memo_name());
        let answer = match question.recall(&memo, &git).filter(|_| !self.is_forced) {
            Some(answer) => answer,
            None => question.ask(&git).inspect(|answer| self.plan.memos.push((memo, answer.sealed())))?,
        };
        if answer.value("ERLANG_MK_FILENAME").is_empty() {
            return Ok(false);
        }
        if !answer.value("ERLANG_OTP").is_empty() {
            let root = self.plan.root.clone();
            self.plan.note(&root, "ERLANG_OTP names an OTP for make, and ecc uses that on PATH or of --otp-root");
        }
        self.plan.inputs.extend(answer.makefiles().map(|file| folder.join(file)));
        self.plan.folders.extend(answer.words("APPS_DIR").chain(["src".into()]).map(|inner| folder.join(inner)));

        let applications = disk::normalized(&folder.join(answer.words("APPS_DIR").next().unwrap_or_default()));
        let are_own = *self.own_applications.get_or_insert_with(|| applications.clone()) == applications;
        let below = |inner: PathBuf, role: &str, is_test| {
            let mut inherited = answer.exported.clone();
            inherited.insert(role.into(), "1".into());
            Question { folder: disk::normalized(&folder.join(inner)), inherited, is_test }
        };
        let for_tests = answer.words("ALL_TEST_DEPS_DIRS").filter(|_| question.is_test);
        for inner in answer.words("ALL_DEPS_DIRS").chain(for_tests).filter(|_| answer.value("SKIP_DEPS").is_empty()) {
            self.visit_dependency(&below(inner, "IS_DEP", false), question, &answer)?;
        }
        for inner in answer.words("ALL_APPS_DIRS_TO_BUILD") {
            self.visit_inner(&below(inner, "IS_APP", question.is_test), !are_own)?;
        }
        let application =
            Application { folder, answer: &answer, commit: &git.0, is_test: question.is_test, is_dependency };
        application.add_to(&mut self.plan).map(|()| true)
    }

    fn visit_dependency(&mut self, question: &Question, above: &Question, answer: &Answer) -> Result<(), Error> {
        let (folder, name) = (&question.folder, question.folder.file_name().unwrap_or_default());
        if !folder.is_dir() {
            let goals = if above.is_test { "deps test-deps" } else { "deps" };
            let message =
                format!("the dependency {} is missing; ecc fetches nothing, so run `make {goals}`", name.display());
            return Err(Error::invalid(&answer::makefile(&above.folder).unwrap_or_default(), message));
        }
        let is_being_worked_on = folder.is_symlink()
            || !answer.value("FULL").is_empty()
            || answer.words("FORCE_REBUILD").any(|listed| listed == name);
        if is_being_worked_on || !folder.join("ebin/dep_built").exists() {
            self.visit_inner(question, true)
        } else {
            Ok(())
        }
    }

    fn visit_inner(&mut self, question: &Question, is_dependency: bool) -> Result<(), Error> {
        let folder = &question.folder;
        if !self.seen.insert(folder.clone())
            || makefile_mentions(folder, "include") && self.visit(question, is_dependency)?
        {
            return Ok(());
        }
        if !folder.join("ebin").is_dir() && ["src", "lib"].iter().any(|sources| folder.join(sources).is_dir()) {
            self.plan.note(folder, "it does not use erlang.mk, so ecc leaves it to `make`, which has yet to build it");
        }
        Ok(())
    }
}
