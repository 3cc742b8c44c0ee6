//! Standard output and standard error.

use std::io::{self, Write};

/// Writes to standard output. A reader that has gone, as `head` does, ends the program quietly.
pub fn output(bytes: impl AsRef<[u8]>) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => std::process::exit(141),
        Err(cause) => {
            error(&format!("cannot write to standard output: {}\n", compile::describe_io_error(&cause)));
            std::process::exit(1);
        }
    }
}

/// Writes to standard error.
pub fn error(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
