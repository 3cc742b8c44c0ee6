//! The file operations that every kind of project needs.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use compile::Output;

use crate::Error;

/// `folder`, where the empty path stands for the current one.
pub(crate) fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

pub(crate) fn absolute(folder: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(or_here(folder)).map(|path| path.components().collect()).map_err(Error::at(folder))
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// The entries of a folder in order, with whether each is a folder. A folder that does not exist is empty.
pub(crate) fn entries(folder: &Path) -> Result<Vec<(PathBuf, bool)>, Error> {
    let listing = match or_here(folder).read_dir() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        listing => listing.map_err(Error::at(folder))?,
    };
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
        let is_folder = kind.is_dir() || kind.is_symlink() && path.is_dir();
        Ok((path, is_folder))
    };
    let mut entries = listing.map(describe).collect::<io::Result<Vec<_>>>().map_err(Error::at(folder))?;
    entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(entries)
}

/// Whether the name starts with a dot, as those of editors' lock files and macOS's `._` files do.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The paths below `folder` that match a wildcard.
pub(crate) fn wildcard(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options).map_err(|error| error.msg)?;
    Ok(paths.flatten().map(|path| path.components().collect()).collect())
}

pub(crate) fn create_folder(folder: &Path) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(Error::at(folder))
}

/// Removes a file, and tells whether there was one.
pub(crate) fn remove(path: &Path) -> Result<bool, Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).map_err(Error::at(path)),
    }
}

pub(crate) fn write_if_different(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    Output::write(path, bytes).map_err(Error::at(path))
}

/// Makes `link` a relative link to the folder `target`, unless a real folder is there. Both are absolute.
pub(crate) fn link_folder(target: &Path, link: &Path) -> Result<(), Error> {
    let home = link.parent().unwrap_or(link);
    let present = fs::read_link(link).ok();
    if present.as_ref().map_or_else(|| link.exists(), |present| *present == way(home, target)) {
        return Ok(());
    }
    create_folder(home)?;
    // `..` leads out of the real folder, which is elsewhere if `_build` is itself a link.
    let relative = way(&home.canonicalize().map_err(Error::at(home))?, target);
    if present.as_ref() == Some(&relative) {
        return Ok(());
    }
    remove(link)?;
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(relative, link);
    #[cfg(windows)]
    let made = std::os::windows::fs::symlink_dir(relative, link);
    made.map_err(Error::at(link))
}

fn way(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}
