//! Finding and opening the BEAM files that a command is given.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use beam_lib::{Beam, Error, Key};
use compile::{Compiler, describe_io_error};

use crate::console;
use crate::status::{Status, status};

/// The option for files with encrypted debug information.
#[derive(clap::Args)]
pub struct KeyOption {
    /// The key to encrypted debug information [default: from .erlang.crypt]
    #[arg(long)]
    key: Option<String>,
}

impl KeyOption {
    pub fn unlock<'a>(&self, beam: Beam<'a>) -> Result<Beam<'a>, String> {
        let phrase = match &self.key {
            _ if !beam.is_encrypted() => None,
            Some(phrase) => Some(phrase.clone()),
            None => Compiler::new(&epp::Disk::default())
                .crypt_file_key(beam.module())
                .map_err(|problem| problem.to_string())?,
        };
        Ok(phrase.as_deref().and_then(Key::new).into_iter().fold(beam, Beam::with_key))
    }
}

/// The message for an error in a file, without the file's name.
pub fn describe(error: Error) -> String {
    match error {
        Error::Io(cause) => describe_io_error(&cause),
        Error::KeyMissingOrInvalid => format!("{error}; give it with --key"),
        _ => error.to_string(),
    }
}

pub fn in_file(path: &Path, message: impl Display) -> String {
    format!("{}: {message}", path.display())
}

pub fn open(path: &Path) -> Result<Beam<'static>, String> {
    Beam::open(path).map_err(|error| in_file(path, describe(error)))
}

/// The `.beam` files in a folder and the folders within it, sorted; or just `path`, if it is no folder.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>, String> {
    fn walk(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
        for entry in folder.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                walk(&entry.path(), found)?;
            } else if entry.file_name().as_encoded_bytes().ends_with(b".beam") {
                found.push(entry.path());
            }
        }
        Ok(())
    }
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    walk(path, &mut found).map_err(|error| in_file(path, describe_io_error(&error)))?;
    found.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(found)
}

/// Prints what `show` makes of each file under `paths`. A bad file is reported, and the others are still shown.
pub fn for_each(paths: &[PathBuf], mut show: impl FnMut(&Path, Beam) -> Result<String, String>) -> Status {
    let mut success = true;
    for path in paths {
        let files = expand(path)?;
        if files.is_empty() {
            console::error(&in_file(path, "there are no .beam files in this folder\n"));
        }
        for file in files {
            match open(&file).and_then(|beam| show(&file, beam).map_err(|message| in_file(&file, message))) {
                Ok(text) => console::output(text),
                Err(message) => {
                    console::error(&format!("{message}\n"));
                    success = false;
                }
            }
        }
    }
    status(success)
}
