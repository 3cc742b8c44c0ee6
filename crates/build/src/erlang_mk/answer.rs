//! Asks make about a project, and remembers the answer for as long as it holds.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::inputs::Digest;
use crate::{disk, stored, version};

const HEADER: &[u8] = concat!("ecc make answer 1 ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

const QUESTION: &str = include_str!("question.mk");

const NAMES: &str = "ALL_APPS_DIRS_TO_BUILD ALL_DEPS_DIRS ALL_TEST_DEPS_DIRS APPS_DIR BEAM_FILES COMPILE_FIRST_PATHS CORE_FILES \
    C_SRC_DIR C_SRC_OUTPUT_FILE DEPS_DIR ERLANG_MK_FILENAME ERLANG_MK_TMP ERLANG_OTP ERLC_EXCLUDE_PATHS ERL_FILES EX_FILES FORCE_REBUILD FULL \
    MAKEFILE_LIST MIB_FILES PROJECT SKIP_DEPS TEST_DIR XRL_FILES YRL_FILES ecc_app_file";

/// Variables that tell one run of a shell or of make from the next, and say nothing about the project.
const PASSING: [&str; 13] = [
    "_",
    "C_SRC_ENV",
    "ECC_ANSWERS",
    "ECC_IS_TEST",
    "LANGUAGE",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    "MFLAGS",
    "OLDPWD",
    "PWD",
    "SHELL",
    "SHLVL",
];

/// Names and values, as bytes.
pub(super) type Variables = BTreeMap<Vec<u8>, Vec<u8>>;

pub(super) struct Question {
    pub folder: PathBuf,
    /// What the make above would add to the environment.
    pub inherited: Variables,
    pub is_test: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Answer {
    /// Of all that the answer depends on. `None` if that may have changed while make ran.
    state: Option<Digest>,
    values: BTreeMap<String, Vec<u8>>,
    /// erlc's arguments, as the shell splits them.
    flags: Vec<Vec<u8>>,
    grammar_flags: Vec<Vec<u8>>,
    /// What the makefiles add to the environment of the programs that they start.
    pub exported: Variables,
    /// The files besides the sources that the makefiles want before the modules are compiled.
    pub prerequisites: Vec<String>,
    /// The files that make looked for in vain, such as that of an `-include`.
    absent: Vec<PathBuf>,
    /// Whether a rule on the way to the modules has an `ERLC_OPTS` of its own.
    pub has_options_of_a_target: bool,
}

pub(super) fn makefile(folder: &Path) -> Option<PathBuf> {
    ["GNUmakefile", "makefile", "Makefile"].iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// The commit of the repository that a folder is in, as erlang.mk describes it, and its branch.
pub(super) fn git_state(folder: &Path) -> (String, Vec<u8>) {
    let Some(top) = repository(folder) else { return Default::default() };
    let described = version::git(top, &["describe", "--dirty", "--abbrev=7", "--tags", "--always", "--first-parent"]);
    (described.unwrap_or_default(), fs::read(top.join(".git/HEAD")).unwrap_or_default())
}

pub(super) fn repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

impl Answer {
    pub(super) fn value(&self, name: &str) -> &[u8] {
        self.values.get(name).map_or(&[], |value| value.trim_ascii())
    }

    pub(super) fn words(&self, name: &str) -> impl Iterator<Item = PathBuf> + use<'_> {
        let words = self.value(name).split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.map(|word| disk::os_string(word).into())
    }

    /// The files that make has read, or would read if they were there.
    pub(super) fn makefiles(&self) -> impl Iterator<Item = PathBuf> + use<'_> {
        self.words("MAKEFILE_LIST").chain(self.absent.iter().cloned())
    }

    pub(super) fn flags(&self) -> Vec<OsString> {
        self.flags.iter().map(|flag| disk::os_string(flag)).collect()
    }

    pub(super) fn grammar_flags(&self) -> Vec<OsString> {
        self.grammar_flags.iter().map(|flag| disk::os_string(flag)).collect()
    }

    pub(super) fn sealed(&self) -> Vec<u8> {
        stored::seal(HEADER, self)
    }
}

impl Question {
    /// The name of the file that remembers the answer.
    pub(super) fn memo_name(&self) -> String {
        let key = blake3::hash(&stored::encode(&(self.folder.as_os_str().as_encoded_bytes(), self.is_test)));
        format!("make-{}", &key.to_hex()[..16])
    }

    /// The answer in `memo`, unless something has changed since.
    pub(super) fn recall(&self, memo: &Path, git: &(String, Vec<u8>)) -> Option<Answer> {
        let answer: Answer = stored::unseal(HEADER, &fs::read(memo).ok()?)?;
        (answer.state == Some(self.state(&answer, git))).then_some(answer)
    }

    /// The makefiles, the environment, git, and the names that makefiles commonly look for with `$(wildcard)`.
    fn state(&self, answer: &Answer, git: &(String, Vec<u8>)) -> Digest {
        let names = |folder: &Path| disk::entries(&self.folder.join(folder)).unwrap_or_default();
        let mut top = names(Path::new(""));
        let is_version = |path: &Path| path.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("version"));
        top.retain(|(path, is_folder)| {
            !disk::is_hidden(path)
                && !path.ends_with("ebin")
                && (*is_folder || is_version(path) || disk::has_extension(path, "mk"))
        });
        let files = answer.makefiles().chain(top.iter().map(|(path, _)| path.clone()).filter(|path| is_version(path)));
        let mut hasher = blake3::Hasher::new();
        let mut add = |bytes: &[u8]| _ = hasher.update(&bytes.len().to_le_bytes()).update(bytes);
        files.for_each(|file| add(&fs::read(self.folder.join(file)).unwrap_or_default()));
        let libraries = answer.words("APPS_DIR").chain(answer.words("DEPS_DIR")).flat_map(|folder| names(&folder));
        let walk = |name| disk::walk(&self.folder.join(name), true, disk::is_hidden).unwrap_or_default().0;
        let sources = ["src", "asn1", "mibs", "templates", "lib"].into_iter().flat_map(walk);
        let listed = top.iter().cloned().chain(libraries).map(|(path, _)| path).chain(sources);
        listed.for_each(|path| add(path.as_os_str().as_encoded_bytes()));
        own_environment().iter().chain(&self.inherited).flat_map(<[_; 2]>::from).for_each(|text| add(text));
        [git.0.as_bytes(), &git.1, QUESTION.as_bytes(), NAMES.as_bytes()].into_iter().for_each(add);
        Digest::of(hasher.finalize().as_bytes())
    }

    /// Fetches nothing and builds nothing.
    pub(super) fn ask(&self, git: &(String, Vec<u8>)) -> Result<Answer, Error> {
        let makefile = makefile(&self.folder).ok_or_else(|| Error::invalid(&self.folder, "there is no Makefile"))?;
        let scratch = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let question = scratch.path().join("question.mk");
        fs::write(&question, format!("ecc_names := {NAMES}\n{QUESTION}")).map_err(Error::at(&question))?;

        let mut make = Command::new(env::var_os("MAKE").unwrap_or("make".into()));
        make.current_dir(&self.folder).stdin(Stdio::null());
        make.args(["-s", "-p", "-f"]).arg(makefile.file_name().unwrap_or_default()).arg("-f").arg(&question);
        // While it is read, erlang.mk would otherwise build an OTP that is missing, and delete an `env.mk` that is old.
        let mut c_settings = OsString::from("C_SRC_ENV=");
        c_settings.push(scratch.path().join("env.mk"));
        make.arg(c_settings).args(["BUILD_ERLANG_OTP=1", "ecc-question"]);
        make.env_remove("MAKEFLAGS").env_remove("MFLAGS").env_remove("MAKELEVEL");
        make.envs(self.inherited.iter().map(|(name, value)| (disk::os_string(name), disk::os_string(value))));
        // The comments of `-p` are otherwise translated.
        make.env("LANGUAGE", "en");
        make.env("ECC_ANSWERS", scratch.path()).env("ECC_IS_TEST", if self.is_test { "1" } else { "" });

        let started = SystemTime::now();
        let output = make.output().map_err(|error| {
            Error::invalid(
                &makefile,
                format!("GNU make must read this file, and cannot be run: {}", compile::describe_io_error(&error)),
            )
        })?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::invalid(
                &makefile,
                format!("make cannot read it without building; run `make`\n{}", said.trim_end()),
            ));
        }
        let fields = |name: &str| {
            let bytes = fs::read(scratch.path().join(name)).unwrap_or_default();
            bytes.split_inclusive(|byte| *byte == 0).map(|field| field[..field.len() - 1].to_vec()).collect::<Vec<_>>()
        };
        let mut answer = Answer::read(&output.stdout);
        answer.flags = fields("flags").into_iter().skip(1).collect();
        answer.grammar_flags = fields("grammar-flags").into_iter().skip(1).collect();
        let own = own_environment();
        let variables = fields("environment").into_iter().filter_map(|field| {
            let (name, value) = field.split_at(field.iter().position(|byte| *byte == b'=')?);
            Some((name.to_vec(), value[1..].to_vec()))
        });
        answer.exported = variables.filter(|(name, value)| !is_passing(name) && own.get(name) != Some(value)).collect();
        let makefiles = answer.words("MAKEFILE_LIST").filter(|file| !file.starts_with(scratch.path()));
        let makefiles: Vec<_> = makefiles.map(|file| file.into_os_string().into_encoded_bytes()).collect();
        answer.values.insert("MAKEFILE_LIST".into(), makefiles.join(&b' '));
        answer.absent.retain(|file| !file.starts_with(scratch.path()));

        let is_older = |file: PathBuf| {
            self.folder.join(file).metadata().and_then(|file| file.modified()).is_ok_and(|at| at < started)
        };
        let is_settled = answer.words("MAKEFILE_LIST").all(is_older);
        answer.state = is_settled.then(|| self.state(&answer, git));
        Ok(answer)
    }
}

impl Answer {
    /// From what `question.mk` prints, and the rules that `make -p` prints after that.
    pub(super) fn read(printed: &[u8]) -> Answer {
        let (mut answer, mut lines) = (Answer::default(), printed.split_inclusive(|byte| *byte == b'\n'));
        let mut current = None;
        for line in lines.by_ref().take_while(|line| line.trim_ascii() != b"@ecc end") {
            match (line.strip_prefix(b"@ecc "), &mut current) {
                (Some(name), _) => current = Some(String::from_utf8_lossy(name.trim_ascii()).into_owned()),
                (None, Some(name)) => answer.values.entry(name.clone()).or_default().extend(line),
                (None, None) => {}
            }
        }
        let project = String::from_utf8_lossy(answer.value("PROJECT")).into_owned();
        let (depend, app) = (format!("{project}.d"), format!("ebin/{project}.app"));
        let (mut rules, mut latest) = (BTreeMap::<&str, Vec<&str>>::new(), None);
        for line in lines.filter_map(|line| str::from_utf8(line).ok()) {
            if line.trim_end() == "#  File does not exist." {
                answer.absent.extend(latest.take().map(PathBuf::from));
            }
            let Some((target, rest)) = line.split_once(':').filter(|_| !line.starts_with(['#', '\t'])) else {
                continue;
            };
            latest = Some(target);
            if !rest.contains(['=', '$']) {
                rules.entry(target).or_default().extend(rest.trim_start_matches(':').split_whitespace());
            } else if target == "app-build" || target == app {
                answer.has_options_of_a_target |= rest.trim_start().starts_with("ERLC_OPTS ");
            }
        }
        // A name without an extension is taken for a goal that leads to others.
        let mut goals = vec!["all", "app", &depend, &app];
        while let Some(goal) = goals.pop() {
            for need in rules.remove(goal).unwrap_or_default() {
                let is_file = Path::new(need).extension().is_some();
                answer.prerequisites.extend(is_file.then(|| need.into()));
                goals.extend((!is_file || need.ends_with(".erl")).then_some(need));
            }
        }
        answer.prerequisites.sort();
        answer.prerequisites.dedup();
        let sources: FxHashSet<_> = answer.words("ERL_FILES").collect();
        answer.prerequisites.retain(|file| !sources.contains(Path::new(file)));
        answer
    }
}

fn is_passing(name: &[u8]) -> bool {
    PASSING.iter().any(|passing| passing.as_bytes() == name)
}

fn own_environment() -> Variables {
    let variables = env::vars_os().map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()));
    variables.filter(|(name, _)| !is_passing(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::Answer;

    #[test]
    fn values_come_first_and_then_the_rules() {
        let answer = Answer::read(
            b"Hello from a makefile\n@ecc PROJECT\nshop\n@ecc ERL_FILES\nsrc/a.erl  src/b.erl\n@ecc end\n\
              all:: app headers\nheaders: include/made.hrl\nshop.d:: src/a.erl\nclean: old.txt\napp: FLAGS = x.y\n",
        );
        let (files, needs) = (answer.words("ERL_FILES").collect::<Vec<_>>(), &answer.prerequisites);
        insta::assert_snapshot!(format!("{files:?} {needs:?}"), @r#"["src/a.erl", "src/b.erl"] ["include/made.hrl"]"#);
    }
}
