//! The flags that the environment gives to every VM, and so to erlc's.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use term::{Atom, Release};

use crate::code_path::CodePath;

/// How many files `-args_file` may name in all, since one may name itself.
const MOST_FILES: usize = 100;

/// A flag, and the words between it and the next.
type Flag = (String, Vec<String>);

/// What `ERL_AFLAGS`, `ERL_FLAGS` and their kin say.
#[derive(Clone, Debug, Default)]
pub struct VmFlags {
    /// Those that `erl` puts before its own arguments.
    before: Vec<Flag>,
    after: Vec<Flag>,
}

impl VmFlags {
    /// The flags that a VM of this release would get.
    pub fn from_environment(release: Release) -> Self {
        let read = |variables: [&str; 2]| {
            variables.into_iter().filter_map(|name| env::var(name).ok()).flat_map(|text| flags(&text)).collect()
        };
        VmFlags {
            before: read([&format!("ERL_OTP{}_FLAGS", release.number()), "ERL_AFLAGS"]),
            after: read(["ERL_FLAGS", "ERL_ZFLAGS"]),
        }
    }

    /// The code path of a VM that has these flags and `ERL_LIBS`, and whose command line asks for `own`.
    pub fn code_path(&self, own: CodePath) -> CodePath {
        let folders = |flags: &[Flag], name: &str| -> Vec<PathBuf> {
            flags.iter().filter(|(flag, _)| flag == name).flat_map(|(_, values)| values).map(PathBuf::from).collect()
        };
        // Each folder of a `-pa` goes in front of those before it.
        let front = |flags| folders(flags, "-pa").into_iter().rev().collect();
        let libraries = self.all().rev().find_map(|(flag, values)| match &values[..] {
            [name, value, ..] if flag == "-env" && name == "ERL_LIBS" => Some(value.into()),
            _ => None,
        });
        let libraries = libraries.or_else(|| env::var_os("ERL_LIBS"));
        CodePath {
            front: [front(&self.after), own.front, front(&self.before)].concat(),
            libraries: own.libraries.into_iter().chain(libraries.iter().flat_map(env::split_paths)).collect(),
            back: [folders(&self.before, "-pz"), own.back, folders(&self.after, "-pz")].concat(),
            output: own.output,
        }
    }

    /// The language features that are switched, in order, and whether on.
    pub fn features(&self) -> Vec<(Atom, bool)> {
        let switches = self.all().filter(|(flag, _)| flag == "-enable-feature" || flag == "-disable-feature");
        switches
            .flat_map(|(flag, names)| names.iter().map(|name| (Atom::new(name), *flag == "-enable-feature")))
            .collect()
    }

    pub(crate) fn choose_boot(&self) -> bool {
        self.all().any(|(flag, _)| flag == "-boot" || flag == "-mode")
    }

    /// Whether none of them is for code that runs in the VM.
    pub(crate) fn are_all_for_emulator(&self) -> bool {
        self.all().all(|(flag, _)| flag.starts_with('+'))
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = &Flag> {
        self.before.iter().chain(&self.after)
    }
}

impl CodePath {
    /// What the environment asks for: `ERL_LIBS`, and the `-pa` and `-pz` among the [`VmFlags`].
    pub fn from_environment() -> Self {
        VmFlags::from_environment(Release::default()).code_path(CodePath::default())
    }
}

/// Repeats a flag of `erl` after those that the environment puts behind its command line.
pub(crate) fn have_last_word(erl: &mut Command, flag: &str) {
    if let Some(mut last) = env::var_os("ERL_ZFLAGS").or(env::var_os("ERL_FLAGS").map(|_| OsString::new())) {
        last.push(format!(" {flag}"));
        erl.env("ERL_ZFLAGS", last);
    }
}

/// The flags in a text, with each `-args_file` replaced by those in its file.
fn flags(text: &str) -> Vec<Flag> {
    let backwards = |text: &str| shlex::Shlex::new(text).collect::<Vec<_>>().into_iter().rev();
    let mut pending: Vec<String> = backwards(text).collect();
    let (mut flags, mut files) = (Vec::<Flag>::new(), 0);
    while let Some(word) = pending.pop().filter(|word| word != "-extra") {
        if word == "-args_file" && files < MOST_FILES {
            files += 1;
            let text = pending.pop().and_then(|file| fs::read_to_string(file).ok());
            pending.extend(backwards(&text.unwrap_or_default()));
        } else if word.starts_with(['-', '+']) {
            flags.push((word, Vec::new()));
        } else if let Some((_, values)) = flags.last_mut() {
            values.push(word);
        }
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_come_in_the_order_that_erlc_has_them() {
        let vm = VmFlags { before: flags("-pa a 'b c' +sbwt none -pz y"), after: flags("-pa d -pz z -extra -pa no") };
        let path =
            vm.code_path(CodePath { front: vec!["own".into()], back: vec!["own".into()], ..CodePath::default() });
        assert_eq!(path.front, ["d", "own", "b c", "a"].map(PathBuf::from));
        assert_eq!(path.back, ["y", "own", "z"].map(PathBuf::from));
    }
}
