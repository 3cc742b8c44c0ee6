//! The file operations that every kind of project needs.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use compile::Output;
use term::Atom;

use crate::error::Error;

/// `folder`, where the empty path stands for the current one.
pub(crate) fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

pub(crate) fn absolute(folder: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(or_here(folder)).map(|path| path.components().collect()).map_err(Error::at(folder))
}

/// The path through no link to a folder, as far as its folder exists. The last part may be a link, or be missing.
pub(crate) fn place_of(path: &Path) -> PathBuf {
    let real = || Some(or_here(path.parent()?).canonicalize().ok()?.join(path.file_name()?));
    real().unwrap_or_else(|| path.into())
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

/// The files in a folder and, if `recursive`, below it, without the entries that `skip` picks; and the folders visited.
pub(crate) fn walk(
    folder: &Path,
    recursive: bool,
    skip: impl Fn(&Path) -> bool,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>), Error> {
    let (mut files, mut folders, mut pending) = (Vec::new(), Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for (path, is_folder) in entries(&folder)?.into_iter().filter(|(path, _)| !skip(path)) {
            if !is_folder {
                files.push(path);
            } else if recursive && !leads_back(&path) {
                pending.push(path);
            }
        }
        folders.push(folder);
    }
    Ok((files, folders))
}

/// Whether a folder is a link to one on the way to it.
pub(crate) fn leads_back(folder: &Path) -> bool {
    let real = |path: &Path| or_here(path).canonicalize().ok();
    folder.is_symlink()
        && real(folder)
            .is_none_or(|target| folder.ancestors().skip(1).filter_map(real).any(|up| up.starts_with(&target)))
}

/// The path without `.`, and without each `..` that follows a name, whatever links there are.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path.components().filter(|step| *step != Component::CurDir) {
        match step {
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            step => plain.push(step),
        }
    }
    plain
}

/// A file's name without its folder and its last extension.
pub(crate) fn module_of(path: &Path) -> Atom {
    Atom::new(&path.file_stem().unwrap_or_default().to_string_lossy())
}

pub(crate) fn beam_of(source: &Path, folder: &Path) -> PathBuf {
    folder.join(source.with_extension("beam").file_name().unwrap_or_default())
}

/// A name as another program printed it. On Unix it need not be UTF-8.
pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.into());
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The contents of a file, unless there is none.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match erl_scan::Source::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(Error::at(path)),
    }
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
    create_folder(path.parent().unwrap_or(path))?;
    Output::write(path, bytes).map_err(Error::at(path))
}

/// Makes `link` a relative link to the folder `target`, unless a real folder is there. Both are absolute.
pub(crate) fn link_folder(target: &Path, link: &Path) -> Result<(), Error> {
    let home = link.parent().unwrap_or(link);
    let present = fs::read_link(link).ok();
    if present.as_ref().map_or_else(|| link.exists(), |present| *present == way(home, target)) {
        return Ok(());
    }
    // Below a linked folder, the link's path names the target, which may be a link of the user's.
    if place_of(link) == place_of(target) {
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
