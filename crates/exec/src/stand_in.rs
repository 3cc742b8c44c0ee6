//! The stand-in's files, and the variables that make a VM find them.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use compile::{CompileOption, Compiled, Options};
use term::{Release, Term, atom};

use crate::fall_back::STRICT;

const SOURCES: [&str; 9] = [
    include_str!("../vm/v3_core.erl"),
    include_str!("../vm/ecc_exec.erl"),
    include_str!("../vm/ecc_exec_core.erl"),
    include_str!("../vm/ecc_exec_opaque.erl"),
    include_str!("../vm/ecc_exec_otp.erl"),
    include_str!("../vm/ecc_exec_port.erl"),
    include_str!("../vm/ecc_exec_result.erl"),
    include_str!("../vm/ecc_exec_transforms.erl"),
    include_str!("../vm/compile.erl"),
];

/// The variable whose flags go to every VM, escripts too.
const VM_FLAGS: &str = "ERL_AFLAGS";

/// The variable that holds the stand-in's part of those flags, so that it can be taken out again.
const OWN_FLAGS: &str = "ECC_EXEC_FLAGS";

/// The modules that take the place of OTP's compiler, and a link named `erlc`, in the user's cache folder.
#[derive(Clone, Debug)]
pub struct StandIn {
    flags: String,
    programs: PathBuf,
}

impl StandIn {
    /// Writes what is missing of a stand-in that starts `program exec --serve`. Any number of processes may do so at once.
    pub fn install(program: &Path) -> io::Result<Self> {
        let cache = cache_folder().ok_or_else(|| io::Error::other("there is no home folder"))?;
        StandIn::install_in(&std::path::absolute(cache)?, program)
    }

    /// Its modules, for a VM that loads them from memory. In this order, each finds those that it needs.
    pub fn modules(program: &Path) -> io::Result<Vec<Compiled>> {
        let mut options = Options::from_iter([
            CompileOption::Deterministic,
            CompileOption::Define(atom!("PROGRAM"), Some(Term::binary(program.as_os_str().as_encoded_bytes()))),
        ]);
        // Later VMs load the code of earlier ones.
        options.release = Release::Otp27;
        let compiled = SOURCES.iter().map(|source| compile::string(source, &options).map_err(io::Error::other));
        compiled.collect()
    }

    fn install_in(cache: &Path, program: &Path) -> io::Result<Self> {
        let modules = StandIn::modules(program)?;
        let mut hasher = blake3::Hasher::new();
        modules.iter().for_each(|module| _ = hasher.update(&module.bytes));
        let folder = cache.join(format!("exec-{}", &hasher.finalize().to_hex()[..16]));
        let (code, programs) = (folder.join("ecc_exec"), folder.join("bin"));
        let at = |path: &Path, error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {}", path.display(), compile::describe_io_error(&error)))
        };
        for folder in [cache, &folder, &code, &programs] {
            make_private_folder(folder).map_err(|error| at(folder, error))?;
        }
        for module in modules {
            let path = code.join(format!("{}.beam", module.module.as_str()));
            write(&path, &module.bytes, &code).map_err(|error| at(&path, error))?;
        }
        let erlc = programs.join(format!("erlc{}", env::consts::EXE_SUFFIX));
        link(program, &erlc).map_err(|error| at(&erlc, error))?;
        let quoted = code.to_str().and_then(|code| shlex::try_quote(code).ok());
        let quoted = quoted.ok_or_else(|| at(&code, io::Error::other("the name is not UTF-8")))?;
        Ok(StandIn { flags: format!("-pa {quoted}"), programs })
    }

    /// The variables under which every VM and `erlc` compile with ecc, given the present ones. With `strict`, what would
    /// go to OTP's compiler fails instead.
    pub fn variables(&self, strict: bool) -> Vec<(&'static str, OsString)> {
        let path = env::var_os("PATH").unwrap_or_default();
        let others = env::split_paths(&path).filter(|folder| *folder != self.programs);
        let flags = format!("{} {}", self.flags, users_flags());
        let mut variables = vec![(VM_FLAGS, flags.trim_end().into()), (OWN_FLAGS, self.flags.clone().into())];
        variables.extend(env::join_paths([self.programs.clone()].into_iter().chain(others)).map(|path| ("PATH", path)));
        variables.extend(strict.then(|| (STRICT, "1".into())));
        variables
    }
}

/// Has the VM that `command` starts use OTP's own compiler, even if this process runs under a [`StandIn`].
pub fn bypass(command: &mut Command) {
    if env::var_os(OWN_FLAGS).is_some() {
        command.env(VM_FLAGS, users_flags()).env("ERLC_USE_SERVER", "false");
    }
}

fn users_flags() -> String {
    let [all, own] = [VM_FLAGS, OWN_FLAGS].map(|name| env::var(name).unwrap_or_default());
    all.replacen(&own, "", 1).trim().into()
}

/// Where ecc keeps what belongs to no project.
pub fn cache_folder() -> Option<PathBuf> {
    let mut named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os);
    let all =
        named.find(|value| !value.is_empty()).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(all?.join("ecc"))
}

/// Every VM runs what is in these folders, so nobody else may have a say in them.
#[cfg(unix)]
fn make_private_folder(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if folder.metadata()?.uid() != tempfile::tempfile_in(folder)?.metadata()?.uid() {
        return Err(io::Error::other("it belongs to another user"));
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

#[cfg(not(unix))]
fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

fn write(path: &Path, bytes: &[u8], folder: &Path) -> io::Result<()> {
    if fs::read(path).is_ok_and(|found| found == bytes) {
        return Ok(());
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(path).map(drop).map_err(io::Error::from)
}

#[cfg(unix)]
fn link(program: &Path, link: &Path) -> io::Result<()> {
    let is_there = || fs::read_link(link).is_ok_and(|target| target == program);
    std::os::unix::fs::symlink(program, link).or_else(|error| if is_there() { Ok(()) } else { Err(error) })
}

#[cfg(not(unix))]
fn link(program: &Path, link: &Path) -> io::Result<()> {
    write(link, &fs::read(program)?, link.parent().unwrap_or(link))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn many_install_at_once_and_a_damaged_file_is_replaced() {
        let home = tempfile::tempdir().unwrap();
        let cache = home.path().join("it's mine/ecc");
        let install = || StandIn::install_in(&cache, Path::new("/bin/ecc")).unwrap();
        let stand_ins = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(install)).map(|it| it.join().unwrap()));
        let module = Path::new(&shlex::split(&stand_ins[0].flags).unwrap()[1]).join("compile.beam");
        let bytes = fs::read(&module).unwrap();
        fs::write(&module, "damaged").unwrap();
        install();
        assert_eq!(fs::read(&module).unwrap(), bytes);
        assert_eq!(module.parent().unwrap().read_dir().unwrap().count(), SOURCES.len());
        for path in module.ancestors().take(4) {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        }
    }
}
