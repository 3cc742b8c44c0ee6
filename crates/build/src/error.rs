//! Why a build could not take place.

use std::io;
use std::path::{Path, PathBuf};

/// A fault in the project's description or in the file system, as opposed to one in a module.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A config file cannot be read, or has bad syntax.
    #[error(transparent)]
    Syntax(#[from] consult::Error),
    /// The project asks for something impossible.
    #[error("{}: {message}", path.display())]
    Invalid {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong with it.
        message: String,
    },
    /// A file or folder cannot be read, written or watched.
    #[error("{}: {}", path.display(), compile::describe_io_error(cause))]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        #[source]
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn invalid(path: &Path, message: impl Into<String>) -> Self {
        Error::Invalid { path: path.into(), message: message.into() }
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Error::Io { path: path.into(), cause }
    }
}
