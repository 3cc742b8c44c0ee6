//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use term::Release;

/// What is left to do for a module once its files are written.
pub struct Summary {
    pub success: bool,
    pub messages: String,
    pub output: Vec<u8>,
}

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

/// Writes a compiler's messages where the erlc of this release writes them.
pub fn messages(text: &str, release: Release) {
    if release == Release::Otp27 { output(text) } else { error(text) }
}

/// Whether the program runs under the name `erlc`.
pub fn is_called_erlc() -> bool {
    std::env::args_os().next().is_some_and(|program| Path::new(&program).file_stem().is_some_and(|name| name == "erlc"))
}

/// The format that was asked for, or else rich on a terminal and erlc's elsewhere; with colours if they are welcome.
pub fn error_format(asked: Option<diagnostic::Format>, release: Release) -> diagnostic::Format {
    let (terminal, colours) = match release {
        Release::Otp27 => (io::stdout().is_terminal(), AutoStream::choice(&io::stdout())),
        _ => (io::stderr().is_terminal(), AutoStream::choice(&io::stderr())),
    };
    let rich = diagnostic::Format::Rich { colour: colours != ColorChoice::Never };
    match asked {
        Some(diagnostic::Format::Rich { .. }) => rich,
        None if terminal && !is_called_erlc() => rich,
        other => other.unwrap_or_default(),
    }
}

pub fn parse_error_format(name: &str) -> Result<diagnostic::Format, &'static str> {
    match name {
        "erlc" => Ok(diagnostic::Format::Erlc),
        "rich" => Ok(diagnostic::Format::Rich { colour: false }),
        "json" => Ok(diagnostic::Format::Json),
        _ => Err("--error-format takes erlc, rich or json"),
    }
}

/// Silences Rust's own message for a panic, since the compiler reports one as an internal error of the module.
pub fn report_panics_as_errors() {
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
}
