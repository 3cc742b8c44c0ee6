//! A scratch folder in which tests run `ecc`, `erlc` and `erl`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

/// The `ecc` program: `$ECC`, or else the one of this workspace, brought up to date.
pub static ECC: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os("ECC").map(PathBuf::from).unwrap_or_else(|| {
        let profile = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--package", "ecc"]).args(profile.ends_with("release").then_some("--release"));
        assert!(cargo.status().unwrap().success(), "ecc does not build");
        profile.join(format!("ecc{}", env::consts::EXE_SUFFIX))
    })
});

/// A file of this repository.
pub fn project_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

/// The `lib` folder of the installed OTP.
pub fn otp_lib() -> PathBuf {
    otp::Installation::find().expect("these tests need OTP 29 on PATH; tools/test provides it").root.join("lib")
}

/// The folder of one of OTP's applications.
pub fn otp_application(name: &str) -> PathBuf {
    use compile::Files;
    otp::Otp::new(otp::CodePath::default()).application_dir(name).expect("an application of OTP")
}

/// What a program did.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// The standard output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The standard error of a run that must have ended with status 1.
    #[track_caller]
    pub fn failed(self) -> String {
        assert_eq!(self.status, 1, "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

/// A folder that is removed after the test. Programs run in it, and it is their home.
pub struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Sandbox { folder: tempfile::tempdir().unwrap() }
    }

    /// A sandbox with these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, contents)| sandbox.write(name, contents));
        sandbox
    }

    /// A sandbox with a copy of `fixtures/project`: an application with a header, a behaviour and a parse transform.
    pub fn with_project(folder: &str) -> Self {
        let (sandbox, fixture) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/project"));
        for (name, contents) in files_in(&fixture) {
            sandbox.write(&Path::new(folder).join(name).to_string_lossy(), contents);
        }
        sandbox
    }

    /// Replaces `old`, which must be there, in a file.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no {old}");
        self.write(name, text.replace(old, new));
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, and the folders that it needs.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A program to run here, unaffected by the user's Erlang settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).env("HOME", self.folder.path());
        command.env_remove("ERL_COMPILER_OPTIONS").env_remove("ERL_LIBS").env_remove("XDG_CONFIG_HOME");
        command.env_remove("XDG_CACHE_HOME").env_remove("REBAR_PROFILE").env_remove("REBAR_BASE_DIR");
        command.env_remove("REBAR_CONFIG").env_remove("REBAR_GLOBAL_CONFIG_DIR").env("ECC", &*ECC);
        command.env("ERL_AFLAGS", "+fnu +sbwt none +sbwtdcpu none +sbwtdio none").env("ERL_CRASH_DUMP_SECONDS", "0");
        command
    }

    pub fn ecc(&self, arguments: &[&str]) -> Run {
        run(self.command(&*ECC).args(arguments))
    }

    /// `ecc compile` with these arguments.
    pub fn compile(&self, arguments: &[&str]) -> Run {
        run(self.command(&*ECC).arg("compile").args(arguments))
    }

    pub fn erlc(&self, arguments: &[&str]) -> Run {
        run(self.command("erlc").args(arguments))
    }

    /// The value of Erlang expressions, on one line as `~tp` shows it, in a VM that loads modules from this folder.
    #[track_caller]
    pub fn eval(&self, expressions: &str) -> String {
        let script = format!(
            r#"io:setopts([{{encoding, unicode}}]),
            try begin {expressions} end of Value__ -> io:format("~0tkp", [Value__]), halt()
            catch Class__:Reason__:Stack__ -> io:format("~tP~n", [{{Class__, Reason__, Stack__}}, 200]), halt(1) end."#
        );
        run(self.command("erl").args(["-noshell", "-pa", ".", "-eval", &script])).ok()
    }
}

/// The files below a folder, by their paths from it. Links are not followed.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        let (name, kind) = (PathBuf::from(entry.file_name()), entry.file_type().unwrap());
        if kind.is_dir() {
            files.extend(files_in(&entry.path()).into_iter().map(|(path, contents)| (name.join(path), contents)));
        } else if kind.is_file() {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// `PATH` with a folder in front.
pub fn path_with(folder: &Path) -> std::ffi::OsString {
    env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap()
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}
