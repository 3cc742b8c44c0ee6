//! The client of a module that runs in the user's VM: `ecc_helper.erl`, `ecc_loader.erl` or `ecc_script.erl`.
//!
//! Each frame is a 32-bit length and that many bytes. The first has what the module needs to start.
//! The rest are requests and replies: a 64-bit id, then a term. Replies come in any order.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{env, thread};

use rustc_hash::FxHashMap;
use tempfile::TempPath;
use term::external::{self, DecodeError};
use term::{Atom, Term, atom};

use crate::boot;
use crate::code_path::{CodePath, Search};
use crate::installation::Installation;
use crate::vm_flags::{self, VmFlags};

const SOURCE: &str = include_str!("ecc_helper.erl");

/// Why a request has no reply.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HelperError {
    #[error("no erl was found on PATH")]
    NoErl,
    #[error("it needs OTP 27 or later, and the erl on PATH is older")]
    TooOld,
    #[error("erl could not be started: {0}")]
    Start(#[from] io::Error),
    #[error("internal error: the helper module does not compile: {0}")]
    Compile(Box<compile::Failure>),
    #[error("the Erlang VM stopped while running it")]
    Stopped,
    #[error("the Erlang VM gave no answer in {} seconds; ECC_HELPER_TIMEOUT sets that limit", patience().as_secs())]
    Silent,
    #[error("its result cannot be stored in a module: {}", .0.fault)]
    Reply(#[from] DecodeError),
}

/// Who waits for which reply. `None` once the VM is gone.
type Waiting = Mutex<Option<FxHashMap<u64, mpsc::Sender<Vec<u8>>>>>;

pub(crate) struct Helper {
    vm: Child,
    /// The last id used, and the way to the VM.
    requests: Mutex<(u64, Box<dyn Write + Send>)>,
    waiting: Arc<Waiting>,
    /// The VM removes it once it has booted, if it gets that far.
    _boot_file: Option<TempPath>,
}

/// How long a request may take.
fn patience() -> Duration {
    let seconds = env::var("ECC_HELPER_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(seconds.filter(|&seconds| seconds > 0).unwrap_or(600))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The command that starts a VM in `folder`, or here if that is empty.
pub(crate) fn erl_in(folder: &Path, installation: &Installation) -> io::Result<Command> {
    let mut command = Command::new(std::path::absolute(&installation.erl)?);
    command.current_dir(Path::new(".").join(folder));
    Ok(command)
}

/// Compiles a module that ecc brings along, for the user's VM.
pub(crate) fn compiled(source: &str, installation: &Installation) -> Result<compile::Compiled, HelperError> {
    let mut options = compile::Options::default();
    options.release = installation.release().ok_or(HelperError::TooOld)?;
    compile::string(source, &options).map_err(HelperError::Compile)
}

impl Helper {
    /// Starts a VM for parse transforms.
    pub(crate) fn start(
        installation: &Installation,
        path: &CodePath,
        folder: &Path,
        server: Option<&Path>,
    ) -> Result<Helper, HelperError> {
        // A transform may change the VM's folder before the kernel has seen the path.
        let (mut command, path) = (erl_in(folder, installation)?, &path.absolute(folder)?);
        command.env("ERL_LIBS", env::join_paths(&path.libraries).map_err(io::Error::other)?);
        // This spares the script that starts the VM its search.
        command.env("ERL_ROOTDIR", &installation.root);
        let (front, back) = (boot::folders(&path.front), boot::folders(path.back.iter().chain(&path.output)));
        let stand_in: Vec<_> = server.map(exec::StandIn::modules).transpose()?.into_iter().flatten().collect();
        let stand_in_names: Vec<Atom> = stand_in.iter().map(|it| it.module).collect();
        let stand_in = stand_in.into_iter().map(|it| Term::tuple([it.module.into(), Term::binary(it.bytes)]));
        let settings = Term::list([front, back, Term::list(stand_in)]);

        let flags = VmFlags::from_environment(installation.release().ok_or(HelperError::TooOld)?);
        let (helper, module) = (compiled(SOURCE, installation)?, atom!("ecc_helper"));
        let script = boot::Script::new(installation, helper, boot::call(module, "configure", settings.clone()));
        let mut script = script.filter(|_| !flags.choose_boot());
        // Flags for `init` and the kernel may change the code path, and an unknown release may boot in another way.
        let puts_off_kernel = flags.are_all_for_emulator() && installation.why_unknown().is_none();
        if let Some(script) = script.as_mut().filter(|_| puts_off_kernel) {
            let main = boot::call(module, "start", Term::list([Term::list([Term::string(channel::OUTPUT)])]));
            let search = Search::new(path, installation);
            script.put_off_kernel(compiled(boot::ERROR_HANDLER, installation)?, &search, &stand_in_names, main);
        }
        let Some(boot_file) = script.and_then(boot::Script::save) else {
            return Helper::serving(SOURCE, settings, installation, command);
        };
        command.args(["-mode", "minimal", "-noinput", "-nouser", "-boot"]).arg(boot_file.with_extension(""));
        if !puts_off_kernel {
            command.args(["-run", "ecc_helper", "start", channel::OUTPUT]);
        }
        Helper::spawn(command, &Term::binary(boot_file.as_os_str().as_encoded_bytes()), Some(boot_file))
    }

    /// Starts a whole VM with `command`, which calls `serve` of the module in `source`.
    pub(crate) fn serving(
        source: &str,
        arguments: Term,
        installation: &Installation,
        mut command: Command,
    ) -> Result<Helper, HelperError> {
        let compiled = compiled(source, installation)?;
        command.args(["-noinput", "-boot", "no_dot_erlang", "-eval", &channel::bootstrap()]);
        Helper::spawn(command, &Term::tuple([compiled.module.into(), Term::binary(compiled.bytes), arguments]), None)
    }

    /// Does not wait for the VM to boot.
    fn spawn(mut command: Command, start: &Term, boot_file: Option<TempPath>) -> Result<Helper, HelperError> {
        // ecc goes on compiling beside the VM, so that gets half of the cores.
        command.args("+sbwt none +sbwtdcpu none +sbwtdio none +fnu +B +P 65536 +Q 1024 +SP 50:50".split(' '));
        command.env("ERL_CRASH_DUMP_SECONDS", "0");
        // A `-noshell` among the user's flags would have the VM read the requests as its input.
        vm_flags::have_last_word(&mut command, "-noinput");
        let (vm, mut requests, replies) = channel::spawn(command)?;

        // If the VM has already gone, the first request finds out.
        _ = send(&mut requests, &[], &external::encode(start));

        let waiting = Arc::new(Mutex::new(Some(FxHashMap::default())));
        let helper =
            Helper { vm, requests: Mutex::new((0, requests)), waiting: waiting.clone(), _boot_file: boot_file };
        thread::Builder::new().spawn(move || dispatch(replies, &waiting))?;
        Ok(helper)
    }

    pub(crate) fn is_running(&self) -> bool {
        lock(&self.waiting).is_some()
    }

    /// Sends an encoded term, and waits for the reply.
    pub(crate) fn call(&self, request: &[u8]) -> Result<Term, HelperError> {
        let (sender, reply) = mpsc::channel();
        {
            let (id, requests) = &mut *lock(&self.requests);
            *id += 1;
            lock(&self.waiting).as_mut().ok_or(HelperError::Stopped)?.insert(*id, sender);
            send(requests, &id.to_be_bytes(), request).map_err(|_| HelperError::Stopped)?;
        }
        match reply.recv_timeout(patience()) {
            Ok(reply) => Ok(external::decode(&reply)?),
            Err(mpsc::RecvTimeoutError::Timeout) => Err(HelperError::Silent),
            Err(mpsc::RecvTimeoutError::Disconnected) => Err(HelperError::Stopped),
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        _ = self.vm.kill();
        _ = self.vm.wait();
    }
}

fn send(channel: &mut dyn Write, head: &[u8], body: &[u8]) -> io::Result<()> {
    let length = u32::try_from(head.len() + body.len()).map_err(io::Error::other)?;
    channel.write_all(&[&length.to_be_bytes(), head].concat())?;
    channel.write_all(body)
}

/// Hands each reply to the thread that waits for it, until the VM is gone.
fn dispatch(mut replies: impl Read, waiting: &Waiting) {
    while let Ok((id, reply)) = receive(&mut replies) {
        if let Some(sender) = lock(waiting).as_mut().and_then(|waiting| waiting.remove(&id)) {
            _ = sender.send(reply);
        }
    }
    *lock(waiting) = None;
}

fn receive(replies: &mut impl Read) -> io::Result<(u64, Vec<u8>)> {
    let (mut length, mut id, mut body) = ([0; 4], [0; 8], Vec::new());
    replies.read_exact(&mut length)?;
    replies.read_exact(&mut id)?;
    let length = u64::from(u32::from_be_bytes(length)).saturating_sub(8);
    if replies.take(length).read_to_end(&mut body)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((u64::from_be_bytes(id), body))
}

mod channel {
    use super::*;

    type Ends = (Child, Box<dyn Write + Send>, Box<dyn Read + Send>);

    /// The descriptor that the VM writes frames to.
    pub(super) const OUTPUT: &str = if cfg!(unix) { "0" } else { "1" };

    /// The expressions that load and run the helper.
    pub(super) fn bootstrap() -> String {
        format!(
            "Port = open_port({{fd, 0, {OUTPUT}}}, [binary, eof, {{packet, 4}}]), \
             {{Helper, Beam, Arguments}} = receive {{Port, {{data, Start}}}} -> binary_to_term(Start); {{Port, eof}} -> halt() end, \
             {{module, Helper}} = code:load_binary(Helper, [], Beam), \
             apply(Helper, serve, [Port | Arguments])."
        )
    }

    /// Both directions use a socket as the VM's standard input, so nothing that it prints can get among the frames.
    #[cfg(unix)]
    pub(super) fn spawn(mut command: Command) -> io::Result<Ends> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_write_timeout(Some(patience()))?;
        let vm = command.stdin(std::os::fd::OwnedFd::from(theirs)).stdout(io::stderr()).spawn()?;
        Ok((vm, Box::new(ours.try_clone()?), Box::new(ours)))
    }

    #[cfg(not(unix))]
    pub(super) fn spawn(mut command: Command) -> io::Result<Ends> {
        let ((their_input, requests), (replies, their_output)) = (io::pipe()?, io::pipe()?);
        Ok((command.stdin(their_input).stdout(their_output).spawn()?, Box::new(requests), Box::new(replies)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_a_length_an_id_and_a_body() {
        let mut frame = Vec::new();
        send(&mut frame, &7_u64.to_be_bytes(), b"hi").unwrap();
        assert_eq!(frame, b"\0\0\0\x0a\0\0\0\0\0\0\0\x07hi");
        assert_eq!(receive(&mut &frame[..]).unwrap(), (7, b"hi".into()));
        assert!(receive(&mut &frame[..13]).is_err());
    }
}
