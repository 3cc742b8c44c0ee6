//! The installed OTP as the compiler's [`Environment`].

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use compile::{CompileOption, Environment, Files, Options, Transformed};
use erl_parse::ast::Form;
use rustc_hash::FxHashMap;
use term::{Atom, Term};

use crate::code_path::{CodePath, Folders};
use crate::helper::{Helper, HelperError};
use crate::installation::Installation;
use crate::transform::{self, Read};

/// The file system, a code path, and the OTP whose `erl` is on `PATH`, if there is one.
pub struct Otp {
    code_path: CodePath,
    /// Where relative paths start. Empty for the current folder.
    folder: PathBuf,
    applications: FxHashMap<String, PathBuf>,
    server: Option<PathBuf>,
    installation: OnceLock<Option<Installation>>,
    folders: OnceLock<Folders>,
    helper: Mutex<Option<Arc<Helper>>>,
}

impl Otp {
    /// Uses the `erl` on `PATH`.
    pub fn new(code_path: CodePath) -> Self {
        let (installation, folders, applications) = (OnceLock::new(), OnceLock::new(), FxHashMap::default());
        Otp {
            code_path,
            folder: PathBuf::new(),
            applications,
            server: None,
            installation,
            folders,
            helper: Mutex::default(),
        }
    }

    /// Uses this installation, or none, instead of the one on `PATH`.
    pub fn with_installation(mut self, installation: Option<Installation>) -> Self {
        self.installation = installation.into();
        self
    }

    /// Reads files and runs transforms as a compiler does that was started in `folder`. The code path must be absolute.
    pub fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// Has `-include_lib` look in `folder` for this application, whatever the code path says.
    pub fn with_application(mut self, name: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        self.applications.insert(name.into(), folder.into());
        self
    }

    /// Where a parse transform calls `compile`, as qlc's does, has this `ecc` program answer instead of OTP's compiler.
    pub fn with_server(mut self, program: Option<PathBuf>) -> Self {
        self.server = program;
        self
    }

    /// The installed OTP.
    pub fn installation(&self) -> Option<&Installation> {
        self.installation.get_or_init(Installation::find).as_ref()
    }

    /// Like [`Environment::transform`], and also tells what the transform may have read.
    pub fn observe_transform(
        &self,
        module: Atom,
        forms: &[Form],
        options: &[Term],
    ) -> (Option<Transformed>, Vec<Read>) {
        let mut reads = vec![Read::Module(module)];
        let reply = self.run_transform(&transform::request(module, forms, options, true));
        let reply = reply.map(|reply| transform::observations(reply, &mut reads));
        (transform::interpret(module, forms.to_vec(), reply), reads)
    }

    fn run_transform(&self, request: &[u8]) -> Result<Term, HelperError> {
        match self.helper().and_then(|helper| helper.call(request)) {
            // Another module's transform may have stopped the VM, so this one gets a VM to itself.
            Err(HelperError::Stopped) => self.start_helper().and_then(|helper| helper.call(request)),
            reply => reply,
        }
    }

    /// A command by which OTP's own compiler, with this code path, compiles the files that are added to it. `options`
    /// must include those of `ERL_COMPILER_OPTIONS`.
    pub fn erlc_command(&self, options: &Options) -> Result<Command, String> {
        let mut erlc =
            self.installation().ok_or("this needs OTP's own erlc, and there is no erl on PATH")?.erlc_command()?;
        erlc.env_remove("ERL_COMPILER_OPTIONS");
        erlc.args(self.code_path.front.iter().flat_map(|folder| ["-pa".as_ref(), folder.as_os_str()]));
        if let Some(CompileOption::OutDir(folder)) = options.iter().find(|it| matches!(it, CompileOption::OutDir(_))) {
            erlc.arg("-o").arg(folder);
        }
        // erlc takes nothing but `{ok, Module}` for success.
        let returns = |option: &&Term| option.as_atom().is_some_and(|name| name.as_str().starts_with("return_"));
        erlc.args(options.terms().iter().filter(|option| !returns(option)).map(|option| format!("+{option}")))
            .arg("--");
        Ok(erlc)
    }

    /// The modules on the code path.
    pub fn modules(&self) -> Vec<Atom> {
        self.folders().modules().collect()
    }

    fn folders(&self) -> &Folders {
        self.folders.get_or_init(|| Folders::new(&self.code_path, self.installation()))
    }

    /// The running helper. One that has died, as a transform can make it, is replaced.
    fn helper(&self) -> Result<Arc<Helper>, HelperError> {
        let mut current = self.helper.lock().unwrap_or_else(PoisonError::into_inner);
        match current.as_ref().filter(|helper| helper.is_running()) {
            Some(helper) => Ok(helper.clone()),
            None => Ok(current.insert(self.start_helper()?.into()).clone()),
        }
    }

    fn start_helper(&self) -> Result<Helper, HelperError> {
        Helper::start(
            self.installation().ok_or(HelperError::NoErl)?,
            &self.code_path,
            &self.folder,
            self.server.as_deref(),
        )
    }
}

impl Files for Otp {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        epp::Disk::default().read(&self.folder.join(path))
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        self.applications.get(name).cloned().or_else(|| self.folders().application(name))
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

impl Environment for Otp {
    fn which(&self, module: Atom) -> Option<PathBuf> {
        self.folders().module(module)
    }

    fn absolute(&self, path: &Path) -> Option<PathBuf> {
        std::path::absolute(self.folder.join(path)).ok().filter(|_| !path.as_os_str().is_empty())
    }

    fn replaces(&self, transform: Atom) -> bool {
        let Some(file) = self.which(transform) else { return false };
        let Some(otp) = self.installation().filter(|otp| otp.why_unknown().is_none()) else { return true };
        let code = |file: &Path| beam_lib::Beam::open(self.folder.join(file)).ok()?.md5().ok();
        let is_copy = || {
            let original = Folders::new(&CodePath::default(), Some(otp)).module(transform);
            original.and_then(|original| code(&original)).is_some_and(|original| code(&file) == Some(original))
        };
        !file.starts_with(otp.root.join("lib")) && !is_copy()
    }

    fn expect_transforms(&self) {
        // A failure comes up again, for each module that it concerns.
        _ = self.helper();
    }

    fn transform(&self, module: Atom, forms: Vec<Form>, options: &[Term]) -> Option<Transformed> {
        let reply = self.run_transform(&transform::request(module, &forms, options, false));
        transform::interpret(module, forms, reply)
    }
}
