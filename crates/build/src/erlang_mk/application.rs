//! One application of an erlang.mk project, from make's answer about it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use compile::CompileOption::{self, Include};
use otp::erlc::{self, Flags};
use rustc_hash::FxHashSet;
use term::Term;

use super::answer::{self, Answer};
use crate::app_file::{AppFile, Contents};
use crate::error::Error;
use crate::grammar::Grammar;
use crate::plan::{Group, Home, Plan};
use crate::terms::pair;
use crate::{disk, wildcard};

pub(super) struct Application<'a> {
    pub folder: &'a Path,
    pub answer: &'a Answer,
    /// What `git describe` says.
    pub commit: &'a str,
    pub is_test: bool,
    pub is_dependency: bool,
}

impl Application<'_> {
    pub(super) fn add_to(&self, plan: &mut Plan) -> Result<(), Error> {
        let (options, ebin) = (self.options(plan)?, self.folder.join("ebin"));
        let group = |output: &Path| Group {
            start: self.folder.into(),
            has_short_names: true,
            is_dependency: self.is_dependency,
            ..Group::new(output, options.clone())
        };
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy().into();
        plan.homes.push(Home {
            name,
            sources: self.folder.into(),
            output: self.folder.into(),
            includes_from_sources: false,
        });
        let mut own = group(&ebin);
        let unmade = self.add_sources(&mut own)?;
        let is_complete = self.note_what_is_missing(&unmade, plan);
        if !self.is_dependency {
            plan.left_out.extend(unmade.into_iter().chain(self.files("CORE_FILES")));
        }
        if self.folder.join("src").is_dir() {
            plan.groups.push(own);
            let has_other_rules =
                ["BEAM_FILES", "CORE_FILES", "EX_FILES"].iter().any(|name| !self.answer.value(name).is_empty());
            // `ebin/test` tells make that the modules were compiled for tests.
            let is_as_make_leaves_it = is_complete && !has_other_rules && !self.is_test && !ebin.join("test").exists();
            let contents = Contents::ForMake { text: self.app_file()?, is_as_make_leaves_it };
            plan.app_files.push(AppFile { output: self.own_file("ebin", "app"), contents });
            let upgrade = (self.own_file("src", "appup"), self.own_file("ebin", "appup"));
            plan.copies.extend(upgrade.0.is_file().then_some(upgrade));
        }
        for folder in self.files("TEST_DIR").filter(|folder| self.is_test && folder.is_dir()) {
            let mut group = group(&folder);
            group.add_folder(&folder, true)?;
            plan.groups.push(group);
        }
        Ok(())
    }

    fn files(&self, name: &str) -> impl Iterator<Item = PathBuf> + use<'_> {
        self.answer.words(name).map(|file| self.folder.join(file))
    }

    fn own_file(&self, folder: &str, extension: &str) -> PathBuf {
        self.folder.join(folder).join(disk::os_string(self.answer.value("PROJECT"))).with_added_extension(extension)
    }

    fn invalid(&self, message: String) -> Error {
        Error::invalid(&answer::makefile(self.folder).unwrap_or_default(), message)
    }

    fn flags(&self, arguments: &[OsString], variable: &str) -> Result<Flags, Error> {
        Flags::parse(arguments).map_err(|why| self.invalid(format!("in {variable}: {why}")))
    }

    /// Also adds the folders that the compiler would search to the plan.
    fn options(&self, plan: &mut Plan) -> Result<Vec<CompileOption>, Error> {
        let arguments = [&["-v".into()], &self.answer.flags()[..], &["-I".into(), "include".into()]].concat();
        let flags = self.flags(&arguments, if self.is_test { "TEST_ERLC_OPTS" } else { "ERLC_OPTS" })?;
        let exported = |name: &str| self.answer.exported.get(name.as_bytes()).map(|value| disk::os_string(value));
        let path = flags.code_path();
        plan.code_path.extend(path.front.iter().chain(&path.back).map(|folder| self.folder.join(folder)));
        for library in exported("ERL_LIBS").iter().flat_map(env::split_paths).map(|folder| self.folder.join(folder)) {
            if !plan.libraries.contains(&library) {
                plan.libraries.push(library);
            }
        }
        let makefile = answer::makefile(self.folder).unwrap_or_default();
        if self.answer.has_options_of_a_target {
            plan.note(
                &makefile,
                "ecc leaves out an ERLC_OPTS that is set for one target; set it for the whole makefile",
            );
        }
        for name in ["ERL_FLAGS", "ERL_AFLAGS", "ERL_ZFLAGS"] {
            let words = exported(name).unwrap_or_default();
            let matters = |word: &str| ["-pa", "-pz", "-enable-feature", "-disable-feature"].contains(&word);
            if words.to_string_lossy().split_whitespace().any(matters) {
                plan.note(&makefile, &format!("ecc takes {name} from its own environment, and not from a makefile"));
            }
        }
        let more = exported("ERL_COMPILER_OPTIONS").and_then(|text| erlc::listed_options(&text.to_string_lossy()));
        Ok([more.unwrap_or_default(), flags.options(self.folder, &self.folder.join("ebin"))].concat())
    }

    fn modules_of(&self, names: &[&str]) -> Vec<PathBuf> {
        let excluded: FxHashSet<_> = self.files("ERLC_EXCLUDE_PATHS").collect();
        names.iter().flat_map(|name| self.files(name)).filter(|file| !excluded.contains(file)).collect()
    }

    /// Returns the sources that make has yet to generate.
    fn add_sources(&self, group: &mut Group) -> Result<Vec<PathBuf>, Error> {
        let flags = self.flags(&self.answer.grammar_flags(), "YRL_ERLC_OPTS")?;
        // For yecc and leex, `-I` names the file to include.
        let for_generator = |option: &CompileOption| match option {
            Include(file) => pair("includefile", Term::string(&file.to_string_lossy())),
            option => option.to_term(),
        };
        let options: Vec<_> = flags.options(self.folder, &self.folder.join("src")).iter().map(for_generator).collect();
        for source in self.files("XRL_FILES").chain(self.files("YRL_FILES")) {
            let module = self.folder.join("src").join(source.with_extension("erl").file_name().unwrap_or_default());
            group.add_grammar(Grammar { source, module, options: options.clone() });
        }
        let is_there =
            |source: &PathBuf| source.exists() || group.grammars.iter().any(|grammar| grammar.module == *source);
        let (sources, missing): (Vec<_>, Vec<_>) = self.modules_of(&["ERL_FILES"]).into_iter().partition(is_there);
        let known: FxHashSet<_> = sources.iter().map(|source| source.as_os_str()).collect();
        group.sources = self.modules_of(&["COMPILE_FIRST_PATHS"]);
        group.sources.retain(|file| known.contains(file.as_os_str()));
        group.sources.extend(sources);
        group.folders = disk::walk(&self.folder.join("src"), true, disk::is_hidden)?.1;
        Ok(missing)
    }

    /// Names the missing outputs of the rules that only make runs, and tells whether there are none.
    fn note_what_is_missing(&self, sources: &[PathBuf], plan: &mut Plan) -> bool {
        let (ebin, answer) = (self.folder.join("ebin"), self.answer);
        let makes_own = [self.files("ERLANG_MK_TMP"), self.files("DEPS_DIR")].into_iter().flatten();
        let libraries: Vec<_> = makes_own.filter(|folder| !self.folder.starts_with(folder)).collect();
        let is_bookkeeping = |file: &PathBuf| {
            ["app", "d", "log", "mk"].iter().any(|extension| disk::has_extension(file, extension))
                || libraries.iter().any(|folder| file.starts_with(folder))
        };
        let mut wanted: Vec<_> = answer
            .prerequisites
            .iter()
            .map(|file| self.folder.join(file))
            .filter(|file| !is_bookkeeping(file))
            .collect();
        wanted.extend(self.files("BEAM_FILES").chain(self.files("CORE_FILES").map(|file| disk::beam_of(&file, &ebin))));
        let compiled_mib = |file: PathBuf| {
            self.folder.join("priv/mibs").join(file.with_extension("bin").file_name().unwrap_or_default())
        };
        wanted.extend(self.files("MIB_FILES").map(compiled_mib));
        wanted.retain(|file| !file.exists());
        wanted.extend_from_slice(sources);
        let name = |file: &PathBuf| file.strip_prefix(self.folder).unwrap_or(file).display().to_string();
        let mut missing: Vec<_> = wanted.iter().map(name).collect();

        let is_empty = |folder: &str| disk::entries(&self.folder.join(folder)).is_ok_and(|entries| entries.is_empty());
        if self.files("C_SRC_DIR").any(|folder| folder.join("Makefile").exists()) && is_empty("priv") {
            missing.push("what c_src gives".into());
        }
        if !answer.value("EX_FILES").is_empty() && self.elixir_modules().is_empty() {
            missing.push("the Elixir modules".into());
        }
        if !missing.is_empty() {
            let makefile = answer::makefile(self.folder).unwrap_or_default();
            plan.note(
                &makefile,
                &format!("ecc leaves other rules to `make`, which has yet to make {}", missing.join(", ")),
            );
        }
        missing.is_empty()
    }

    fn elixir_modules(&self) -> Vec<PathBuf> {
        let has_elixir = !self.answer.value("EX_FILES").is_empty();
        has_elixir.then(|| wildcard::expand(self.folder, "ebin/Elixir.*.beam").ok()).flatten().unwrap_or_default()
    }

    /// The text that make would write.
    fn app_file(&self) -> Result<Vec<u8>, Error> {
        let files = [self.modules_of(&["ERL_FILES", "CORE_FILES", "BEAM_FILES"]), self.elixir_modules()].concat();
        let mut modules: Vec<_> = files.iter().map(|file| disk::module_of(file).as_str()).collect();
        modules.sort_unstable();
        modules.dedup();
        let modules = modules.iter().map(|name| format!("'{name}'")).collect::<Vec<_>>().join(",");

        let source = self.own_file("src", "app.src");
        let Some(text) = disk::read_if_present(&source)? else {
            // The template is written for `printf`.
            let template = String::from_utf8_lossy(self.answer.value("ecc_app_file")).replace("\\\\", "\\");
            let text = template.replace("@ID@", self.commit).replace("@MODULES@", &modules);
            let invalid = |error| self.invalid(format!("the .app file would be invalid; check PROJECT_ENV: {error}"));
            return consult::str(&text).map(|_| text.into_bytes()).map_err(invalid);
        };
        consult::file(&source)?;
        if find(&text, r"(?m)^[^%\n]*\{\s*modules\s*,").is_none() {
            return Err(Error::invalid(&source, "erlang.mk needs an entry {modules, []} in it"));
        }
        let text = replaced(text, r"\{\h*modules\h*,\h*\[\]\}", &format!("{{modules, [{modules}]}}"));
        Ok(replaced(text, r#"\{id,\h*"git"\}"#, &format!("{{id, \"{}\"}}", self.commit)))
    }
}

fn find(text: &[u8], pattern: &str) -> Option<std::ops::Range<usize>> {
    pcre2::bytes::Regex::new(pattern).ok()?.find(text).ok()?.map(|found| found.start()..found.end())
}

/// The text with each match replaced.
fn replaced(mut text: Vec<u8>, pattern: &str, new: &str) -> Vec<u8> {
    let mut start = 0;
    while let Some(range) = find(&text[start..], pattern) {
        text.splice(start + range.start..start + range.end, new.bytes());
        start += range.start + new.len();
    }
    text
}
