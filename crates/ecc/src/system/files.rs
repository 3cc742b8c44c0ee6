//! The everyday functions of `file`, and those of `io` that read. An open file is a pid, as on the VM.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use term::{Atom, Term, atom};

use super::{Elements, OrBadarg, Outcome, Raised, Table, byte_list, clock, flatten, name_text, tagged};
use crate::console;

/// The number of the pid of the first file that is opened.
const FIRST_PID: usize = 100;

struct Open {
    file: BufReader<File>,
    is_binary: bool,
    is_unicode: bool,
}

fn open_files() -> MutexGuard<'static, Vec<Option<Open>>> {
    static FILES: Mutex<Vec<Option<Open>>> = Mutex::new(Vec::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn register(table: &mut Table) {
    table.add("file:native_name_encoding", &[0], |_| Ok(atom!("utf8").into()));
    table.add("file:read_file", &[1, 2], |a| Ok(value(fs::read(path(&a[0])?).map(Term::binary))));
    table.add("file:write_file", &[2, 3], |a| {
        let (modes, bytes) = (
            Term::cons(atom!("write").into(), a.get(2).cloned().unwrap_or(Term::Nil)),
            flatten(&a[1], Elements::Bytes),
        );
        let Ok(bytes) = bytes else { return Ok(tagged("error", Atom::BADARG)) };
        Ok(done(open(&a[0], &modes)?.and_then(|mut open| open.write(&bytes))))
    });
    table.add("file:consult", &[1], |a| {
        let terms = fs::read(path(&a[0])?).map(|bytes| consult::bytes(&bytes));
        Ok(match terms {
            Ok(Err(error)) => {
                let mut problem = error.problem().clone();
                problem.location = problem.location.map(|at| at.without_column());
                tagged("error", problem.to_term())
            }
            terms => value(terms.map(|terms| Term::list(terms.unwrap_or_default()))),
        })
    });
    for name in ["file:list_dir", "file:list_dir_all"] {
        table.add(name, &[1], |a| {
            let name = |entry: io::Result<fs::DirEntry>| Ok(Term::string(&entry?.file_name().to_string_lossy()));
            Ok(value(
                path(&a[0])?.read_dir().and_then(|all| all.map(name).collect::<io::Result<Vec<_>>>()).map(Term::list),
            ))
        });
    }
    table.add("file:get_cwd", &[0], |_| Ok(value(std::env::current_dir().map(path_term))));
    table.add("file:set_cwd", &[1], |a| Ok(done(std::env::set_current_dir(path(&a[0])?))));
    table.add("file:read_link", &[1], |a| Ok(value(path(&a[0])?.read_link().map(path_term))));
    table.add("file:delete", &[1, 2], |a| Ok(done(fs::remove_file(path(&a[0])?))));
    table.add("file:make_dir", &[1], |a| Ok(done(fs::create_dir(path(&a[0])?))));
    table.add("file:del_dir", &[1], |a| Ok(done(fs::remove_dir(path(&a[0])?))));
    table.add("file:rename", &[2], |a| Ok(done(fs::rename(path(&a[0])?, path(&a[1])?))));
    table.add("file:copy", &[2], |a| {
        let (from, to) = (path(&a[0])?, path(&a[1])?);
        Ok(value(fs::read(from).and_then(|bytes| fs::write(to, &bytes).map(|()| bytes.len().into()))))
    });
    table.add("file:del_dir_r", &[1], |a| {
        let path = path(&a[0])?;
        Ok(done(if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }))
    });
    table.add("file:read_file_info", &[1, 2], |a| {
        Ok(value(path(&a[0])?.metadata().map(|it| information(&it, a.get(1)))))
    });
    table.add("file:read_link_info", &[1, 2], |a| {
        Ok(value(path(&a[0])?.symlink_metadata().map(|it| information(&it, a.get(1)))))
    });

    table.add("file:open", &[2], |a| {
        Ok(value(open(&a[0], &a[1])?.map(|open| {
            let mut files = open_files();
            files.push(Some(open));
            Term::Pid((FIRST_PID + files.len() - 1) as _)
        })))
    });
    table.add("file:close", &[1], |a| {
        let slot = slot(&a[0]).or_badarg()?;
        open_files().get_mut(slot).and_then(Option::take);
        Ok(Atom::OK.into())
    });
    table.add("file:write", &[2], |a| {
        let bytes = flatten(&a[1], Elements::Bytes)?;
        match slot(&a[0]) {
            Some(_) => with_file(&a[0], |open| open.write(&bytes)).map(done),
            None => write_text(&a[0], &String::from_utf8_lossy(&bytes)).map(|()| Atom::OK.into()).map_err(Raised),
        }
    });
    table.add("file:sync", &[1], |a| with_file(&a[0], |open| open.file.get_ref().sync_all()).map(done));
    table.add("file:read", &[2], |a| {
        let count = a[1].as_i64().and_then(|count| u64::try_from(count).ok()).or_badarg()?;
        read(&a[0], |file, bytes| file.take(count).read_to_end(bytes).map(|read| read > 0 || count == 0))
    });
    table.add("file:read_line", &[1], |a| read(&a[0], line));
    table.add("file:position", &[2], |a| {
        let (base, offset) = match (&a[1], a[1].as_tuple()) {
            (_, Some([Term::Atom(base), Term::Integer(offset)])) => (base.as_str(), *offset),
            (Term::Atom(base), _) => (base.as_str(), 0),
            (offset, _) => ("bof", offset.as_i64().or_badarg()?),
        };
        let place = match base {
            "bof" => SeekFrom::Start(offset as u64),
            "cur" => SeekFrom::Current(offset),
            _ => (base == "eof").then_some(SeekFrom::End(offset)).or_badarg()?,
        };
        with_file(&a[0], |open| open.file.seek(place).map(Term::from)).map(value)
    });
    table.add("io:get_line", &[1, 2], |a| {
        let device = if a.len() == 2 { a[0].clone() } else { atom!("standard_io").into() };
        if slot(&device).is_none() {
            console::output(name_text(&a[a.len() - 1])?);
        }
        let answer = read(&device, line)?;
        Ok(if let Some([Term::Atom(Atom::OK), line]) = answer.as_tuple() { line.clone() } else { answer })
    });
    // Standard input and output are always lists and UTF-8.
    table.add("io:setopts", &[1], |a| {
        let is_default = |option: &Term| {
            [tagged("encoding", atom!("unicode")), tagged("encoding", atom!("utf8")), atom!("list").into()]
                .contains(option)
        };
        Ok(if a[0].elements().all(is_default) { Atom::OK.into() } else { tagged("error", atom!("enotsup")) })
    });
}

/// Where `io` writes to, besides standard output.
pub(super) fn write_text(device: &Term, text: &str) -> Result<(), Term> {
    let write = |open: &mut Open| match text.chars().map(u8::try_from).collect::<Result<Vec<_>, _>>() {
        _ if open.is_unicode => open.write(text.as_bytes()),
        Ok(latin1) => open.write(&latin1),
        Err(_) => Err(ErrorKind::InvalidData.into()),
    };
    match device.as_atom().map(Atom::as_str) {
        Some("standard_error") => console::error(text),
        Some("standard_io" | "user") => console::output(text),
        _ => with_file(device, write).map_err(|Raised(reason)| reason)?.map_err(|error| posix(&error))?,
    }
    Ok(())
}

fn path(name: &Term) -> Outcome<PathBuf> {
    name_text(name).map(PathBuf::from)
}

fn path_term(path: PathBuf) -> Term {
    Term::string(&path.to_string_lossy())
}

fn posix(error: &io::Error) -> Term {
    const BAD_DESCRIPTOR: i32 = 9;
    let name = match error.kind() {
        ErrorKind::NotFound => "enoent",
        ErrorKind::PermissionDenied => "eacces",
        ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => "eexist",
        ErrorKind::IsADirectory => "eisdir",
        ErrorKind::NotADirectory => "enotdir",
        ErrorKind::InvalidInput => "einval",
        ErrorKind::InvalidFilename => "enametoolong",
        ErrorKind::StorageFull => "enospc",
        ErrorKind::ReadOnlyFilesystem => "erofs",
        ErrorKind::CrossesDevices => "exdev",
        ErrorKind::InvalidData => "no_translation",
        ErrorKind::NotConnected => "terminated",
        _ if error.raw_os_error() == Some(BAD_DESCRIPTOR) => "ebadf",
        _ => "eio",
    };
    Atom::new(name).into()
}

fn value(result: io::Result<Term>) -> Term {
    result.map_or_else(|error| tagged("error", posix(&error)), |value| tagged("ok", value))
}

fn done(result: io::Result<()>) -> Term {
    result.map_or_else(|error| tagged("error", posix(&error)), |()| Atom::OK.into())
}

fn open(name: &Term, modes: &Term) -> Outcome<io::Result<Open>> {
    let modes = modes.to_vec().or_badarg()?;
    let has = |mode: &str| modes.contains(&&Atom::new(mode).into());
    let has_encoding = |name: &str| modes.contains(&&tagged("encoding", Atom::new(name)));
    let is_known = |mode: &&&Term| match mode.as_tuple() {
        Some([Term::Atom(name), value]) if name.as_str() == "encoding" => {
            value.as_atom().is_some_and(|name| ["latin1", "unicode", "utf8"].contains(&name.as_str()))
        }
        parts => parts.and_then(<[Term]>::first).unwrap_or(mode).as_atom().is_some_and(|name| {
            ["read", "write", "append", "exclusive", "binary", "raw", "read_ahead", "delayed_write"]
                .contains(&name.as_str())
        }),
    };
    if let Some(&other) = modes.iter().find(|mode| !is_known(mode)) {
        return Err(Raised(tagged("needs_vm", other.clone())));
    }
    let writes = has("write") || has("append") || has("exclusive");
    let mut options = File::options();
    options
        .read(has("read") || !writes)
        .write(writes)
        .create(writes)
        .append(has("append"))
        .create_new(has("exclusive"));
    options.truncate(writes && !has("read") && !has("append"));
    let (is_binary, is_unicode) = (has("binary"), has_encoding("utf8") || has_encoding("unicode"));
    let is_file = |file: File| if file.metadata()?.is_dir() { Err(ErrorKind::IsADirectory.into()) } else { Ok(file) };
    Ok(options.open(path(name)?).and_then(is_file).map(|file| Open {
        file: BufReader::new(file),
        is_binary,
        is_unicode,
    }))
}

fn slot(device: &Term) -> Option<usize> {
    if let Term::Pid(number) = *device { (number as usize).checked_sub(FIRST_PID) } else { None }
}

fn with_file<T>(device: &Term, work: impl FnOnce(&mut Open) -> io::Result<T>) -> Outcome<io::Result<T>> {
    let mut files = open_files();
    let open = files.get_mut(slot(device).or_badarg()?).or_badarg()?;
    Ok(open.as_mut().ok_or(ErrorKind::NotConnected.into()).and_then(work))
}

impl Open {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.file.buffer().is_empty() {
            let position = self.file.stream_position()?;
            self.file.seek(SeekFrom::Start(position))?;
        }
        self.file.get_mut().write_all(bytes)
    }
}

fn line(file: &mut dyn BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    file.read_until(b'\n', bytes)?;
    if bytes.ends_with(b"\r\n") {
        bytes.remove(bytes.len() - 2);
    }
    Ok(!bytes.is_empty())
}

/// `fill` tells whether there was anything to read.
fn read(device: &Term, fill: impl FnOnce(&mut dyn BufRead, &mut Vec<u8>) -> io::Result<bool>) -> Outcome {
    let mut bytes = Vec::new();
    let read = match device.as_atom().map(Atom::as_str) {
        Some("standard_io" | "user") => fill(&mut io::stdin().lock(), &mut bytes).map(|found| (found, false, true)),
        _ => with_file(device, |open| Ok((fill(&mut open.file, &mut bytes)?, open.is_binary, open.is_unicode)))?,
    };
    Ok(match read {
        Ok((false, ..)) => atom!("eof").into(),
        read => value(read.map(|(_, is_binary, is_unicode)| match str::from_utf8(&bytes) {
            _ if is_binary => Term::binary(&bytes[..]),
            Ok(text) if is_unicode => Term::string(text),
            _ => byte_list(&bytes),
        })),
    })
}

/// The record `file_info`.
fn information(found: &Metadata, options: Option<&Term>) -> Term {
    let asks = |kind: &str| options.is_some_and(|all| all.elements().any(|it| *it == tagged("time", Atom::new(kind))));
    let time = |time: io::Result<std::time::SystemTime>| match time.ok().and_then(|it| Timestamp::try_from(it).ok()) {
        Some(at) if asks("posix") => at.as_second().into(),
        Some(at) => clock::in_zone(at, if asks("universal") { TimeZone::UTC } else { TimeZone::system() }),
        None => Atom::UNDEFINED.into(),
    };
    let kinds = [(found.is_symlink(), "symlink"), (found.is_dir(), "directory"), (found.is_file(), "regular")];
    let kind = kinds.iter().find(|(is, _)| *is).map_or("device", |(_, name)| name);
    let access = if found.permissions().readonly() { "read" } else { "read_write" };
    #[cfg(unix)]
    let (changed, numbers) = {
        use std::os::unix::fs::MetadataExt;
        let changed = std::time::UNIX_EPOCH + std::time::Duration::from_secs(found.ctime().max(0) as u64);
        let (mode, user, group) = (found.mode().into(), found.uid().into(), found.gid().into());
        (Ok(changed), [mode, found.nlink(), found.dev(), found.rdev(), found.ino(), user, group])
    };
    #[cfg(not(unix))]
    let (changed, numbers) = (found.created(), [0o666_u64, 1, 0, 0, 0, 0, 0]);
    let head = [atom!("file_info").into(), found.len().into(), Atom::new(kind).into(), Atom::new(access).into()];
    Term::tuple(
        head.into_iter().chain([found.accessed(), found.modified(), changed].map(time)).chain(numbers.map(Term::from)),
    )
}
