//! Writing results to disk, where erlc would, and never over a file that they were made from.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use diagnostic::Problem;
use rustc_hash::FxHashSet;

use crate::errors::{own_error, posix};
use crate::outcome::{Compiled, Failure, Inputs, Outcome, Output, describe_io_error};

/// Writes and removes results, and spares a set of input files by whatever name they are reached.
#[derive(Debug, Default)]
pub struct Saver {
    inputs: Vec<PathBuf>,
    real_inputs: OnceLock<FxHashSet<PathBuf>>,
}

impl Saver {
    /// A saver that leaves these files alone.
    pub fn sparing(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Saver { inputs: inputs.into_iter().map(Into::into).collect(), real_inputs: OnceLock::new() }
    }

    /// Does to the disk what erlc does after a module, and spares that module's own source and headers too.
    ///
    /// After a failure it writes the rule of `makedep_side_effect` all the same, and removes the old BEAM file.
    pub fn save(&self, outcome: &Outcome) -> Result<(), Box<Problem>> {
        match outcome {
            Ok(compiled) => self.save_compiled(compiled),
            Err(failure) => self.save_failure(failure),
        }
    }

    /// Writes a file. As with erlc, a BEAM file takes the place of a link, and any other is written through it.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Box<Problem>> {
        self.check(path)?;
        let written =
            if !is_beam(path) && path.is_symlink() { fs::write(path, bytes) } else { Output::write(path, bytes) };
        written.map_err(|error| Box::new(write_error(path, &error)))
    }

    /// Fails if writing or removing `path` would harm an input.
    pub fn check(&self, path: &Path) -> Result<(), Box<Problem>> {
        // This spares the commonest case all looking at the disk.
        if is_beam(path) && !self.inputs.iter().any(|input| is_beam(input)) {
            return Ok(());
        }
        let real_inputs = || self.inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        if !path.canonicalize().is_ok_and(|real| self.real_inputs.get_or_init(real_inputs).contains(&real)) {
            return Ok(());
        }
        let problem = Problem::error("output_is_input", "this file is an input, so it cannot take the result");
        Err(problem.in_file(path.to_string_lossy()).with_hint("name another file or folder for the result").into())
    }

    fn save_compiled(&self, compiled: &Compiled) -> Result<(), Box<Problem>> {
        let rule = compiled.side_effect.iter().map(|rule| (&rule.path, &rule.bytes));
        let files = rule.chain([(&compiled.path, &compiled.bytes)]);
        let mut files = files.filter_map(|(path, bytes)| Some((path.as_deref()?, bytes)));
        let own = Saver::of_module(&compiled.context.source, &compiled.inputs);
        files.clone().try_for_each(|(path, _)| self.check(path).and_then(|()| own.check(path)))?;
        files.try_for_each(|(path, bytes)| own.write(path, bytes))
    }

    fn save_failure(&self, failure: &Failure) -> Result<(), Box<Problem>> {
        let own = Saver::of_module(&failure.context.source, &failure.inputs);
        if let Some(path) = &failure.path {
            self.check(path).and_then(|()| own.check(path))?;
            // Under another name it may be a header that compilation never got to, or a device.
            if is_beam(path) || !path.is_symlink() && path.is_file() && beam_lib::Beam::open(path).is_ok() {
                _ = fs::remove_file(path);
            }
        }
        let Some(Output { path: Some(path), bytes }) = &failure.side_effect else { return Ok(()) };
        self.check(path).and_then(|()| own.write(path, bytes))
    }

    fn of_module(source: &Path, inputs: &Inputs) -> Self {
        Saver::sparing(inputs.headers.iter().map(PathBuf::as_path).chain([source]))
    }
}

impl Compiled {
    /// Writes the files that erlc would write, unless one of them is the module's source or a header.
    ///
    /// A module from text or forms has no file of its own, so this only warns on standard error;
    /// [`save_in`](Self::save_in) is for those.
    pub fn save(&self) -> Result<(), Box<Problem>> {
        if self.path.is_none() && !self.context.is_file && self.is_beam_file() {
            let module = self.module;
            _ = writeln!(
                io::stderr(),
                "Warning: module {module} has no file to be saved in; name a folder with `save_in`"
            );
        }
        Saver::default().save_compiled(self)
    }

    /// Writes the BEAM file into a folder, under the module's name, and gives its path.
    pub fn save_in(&self, folder: impl AsRef<Path>) -> Result<PathBuf, Box<Problem>> {
        let name = format!("{}.beam", self.module.as_str());
        let refusal = match Path::new(&name).file_name() {
            _ if !self.is_beam_file() => "was compiled with options that make no BEAM file",
            Some(file) if *file == *name => {
                let path = folder.as_ref().join(name);
                return Saver::default().write(&path, &self.bytes).map(|()| path);
            }
            _ => "has a name that no file can have",
        };
        Err(Problem::error("no_output", format!("module {} {refusal}", self.module)).into())
    }

    fn is_beam_file(&self) -> bool {
        beam_lib::Beam::from_bytes(&self.bytes[..]).is_ok()
    }
}

fn is_beam(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".beam")
}

fn write_error(path: &Path, error: &io::Error) -> Problem {
    let problem = own_error("write_error", format!("error writing file: {}", describe_io_error(error)), [posix(error)]);
    let problem = problem.in_file(path.to_string_lossy());
    match path.parent() {
        Some(folder) if error.kind() == io::ErrorKind::NotFound => {
            problem.with_hint(format!("the folder {} does not exist", folder.display()))
        }
        _ => problem,
    }
}
