//! A language server for Erlang. Its diagnostics are the compiler's, and it needs no VM.
//!
//! ```
//! let frame = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
//! let requests = frame(r#"{"id": 1, "method": "initialize", "params": {}}"#) + &frame(r#"{"id": 2, "method": "shutdown"}"#);
//! let mut settings = build::Settings::default();
//! settings.runs_code = false;
//!
//! let mut answers = Vec::new();
//! assert!(lsp::serve(std::io::Cursor::new(requests), &mut answers, settings)?);
//! assert!(String::from_utf8_lossy(&answers).contains("definitionProvider"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod catalogue;
mod check;
mod completion;
mod files;
mod fixes;
mod hover;
mod navigation;
mod outline;
mod projects;
mod rename;
mod requests;
mod resolve;
mod server;
mod text;
mod wire;

use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc;
use std::time::Instant;

pub use build;
pub use build::Settings;
use lsp_server::Message;
use server::Server;

/// How many messages may wait while a document is checked. Of several edits among them, only the last is checked.
const MOST_WAITING: usize = 32;

/// Serves one editor until that says `exit` or its input ends, and tells whether it said `shutdown` first.
///
/// With [`Settings::runs_code`], opening a file runs its project's scripts, makefiles and parse transforms.
pub fn serve(input: impl Read + Send + 'static, output: impl Write, settings: Settings) -> io::Result<bool> {
    let (sender, messages) = mpsc::sync_channel(MOST_WAITING);
    std::thread::Builder::new().spawn(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| wire::read(&mut input).transpose())
            .try_for_each(|message| sender.send((message, Instant::now())).ok())
    })?;
    let (mut server, mut has_work) = (Server::new(output, settings), false);
    loop {
        let message = match messages.try_recv() {
            Err(_) if has_work => {
                has_work = server.publish_next()?;
                continue;
            }
            waiting => waiting.or_else(|_| messages.recv()),
        };
        let Ok((message, arrival)) = message else { return Ok(server.is_shut_down()) };
        server.latest_arrival = arrival;
        match message? {
            Ok(Message::Notification(notification)) if notification.method == "exit" => {
                return Ok(server.is_shut_down());
            }
            Ok(Message::Notification(notification)) => {
                server.take(notification)?;
                has_work = true;
            }
            Ok(Message::Request(request)) => server.answer(request)?,
            Ok(Message::Response(_)) => {}
            Err(error) => server.reject(&error)?,
        }
    }
}
