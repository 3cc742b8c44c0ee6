//! The server's state, and what each message does to it.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Instant;

use build::{Settings, Survey};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::{MessageType, PublishDiagnosticsParams, ShowMessageParams, Url};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::catalogue::{Reach, is_source};
use crate::check::{Checked, HOW_TO_ENABLE, check};
use crate::files::{Change, Document, File, Files, path_of};
use crate::projects::Projects;
use crate::requests::{self, Abilities};
use crate::resolve::Resolver;
use crate::text::Text;

/// Why a message has had no effect.
pub(crate) struct Fault(pub ErrorCode, pub String);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Running,
    ShutDown,
}

pub(crate) struct Server<W> {
    /// When the latest message came. What the disk held by then must be known.
    pub latest_arrival: Instant,
    output: W,
    phase: Phase,
    abilities: Abilities,
    files: Files,
    projects: Projects,
    /// The open documents whose diagnostics are out of date, the latest edited first.
    unchecked: Vec<PathBuf>,
    checked: FxHashMap<PathBuf, Checked>,
    notes_shown: FxHashSet<String>,
}

pub(crate) fn parse<P: DeserializeOwned>(params: Value) -> Result<P, Fault> {
    serde_json::from_value(params).map_err(|error| Fault(ErrorCode::InvalidParams, error.to_string()))
}

/// Turns a panic into a fault.
fn guarded<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Fault(ErrorCode::InternalError, format!("internal error in ecc: {}", cause.unwrap_or("no cause given"))))
    })
}

impl<W: Write> Server<W> {
    pub fn new(output: W, settings: Settings) -> Self {
        let mut libraries = otp::CodePath::from_environment().libraries;
        libraries.extend(settings.installation.iter().map(|otp| otp.root.join("lib")));
        let (files, projects) = (Files::new(libraries), Projects::new(settings));
        let (abilities, unchecked, checked, notes_shown) = Default::default();
        Server {
            latest_arrival: Instant::now(),
            output,
            phase: Phase::Starting,
            abilities,
            files,
            projects,
            unchecked,
            checked,
            notes_shown,
        }
    }

    pub fn is_shut_down(&self) -> bool {
        self.phase == Phase::ShutDown
    }

    fn notify<N: told::Notification>(&mut self, params: N::Params) -> io::Result<()> {
        Message::from(Notification::new(N::METHOD.into(), params)).write(&mut self.output)
    }

    fn log(&mut self, message: String) -> io::Result<()> {
        self.notify::<told::LogMessage>(lsp_types::LogMessageParams { typ: MessageType::ERROR, message })
    }

    /// Answers a message that cannot be read, and so has no id.
    pub fn reject(&mut self, error: &serde_json::Error) -> io::Result<()> {
        let code = if error.is_data() { ErrorCode::InvalidRequest } else { ErrorCode::ParseError };
        let body = json!({"jsonrpc": "2.0", "id": null, "error": {"code": code as i32, "message": error.to_string()}});
        let body = body.to_string();
        write!(self.output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| self.output.flush())
    }

    pub fn answer(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        if method == "textDocument/rename" {
            self.files.expect_changes();
        }
        while self.publish_next()? {}
        let result = guarded(|| match (self.phase, &*method) {
            (Phase::Starting, "initialize") => self.initialize(params),
            (Phase::Starting, _) => Err(Fault(ErrorCode::ServerNotInitialized, "initialize must come first".into())),
            (Phase::ShutDown, _) | (_, "initialize") => {
                Err(Fault(ErrorCode::InvalidRequest, format!("too late for {method}")))
            }
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            _ => requests::answer(
                &Resolver::new(&self.files, &self.projects),
                self.abilities,
                &self.checked,
                &method,
                params,
            ),
        });
        let response = match result {
            Ok(value) => Response { id, response_result: Ok(value) },
            Err(Fault(code, message)) => Response::new_err(id, code as i32, message),
        };
        Message::from(response).write(&mut self.output)
    }

    /// Reads only what it needs, so that a capability in a newer form does no harm.
    fn initialize(&mut self, params: Value) -> Result<Value, Fault> {
        let listed = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let uris =
            listed.chain([&params["rootUri"]]).filter_map(|uri| Url::parse(uri.as_str()?).ok()?.to_file_path().ok());
        let folders: BTreeSet<_> = uris.chain(params["rootPath"].as_str().map(PathBuf::from)).collect();
        folders.into_iter().for_each(|folder| self.files.add_folder(folder, Reach::Project));
        (self.abilities, self.phase) = (Abilities::of(&params["capabilities"]), Phase::Running);
        Ok(
            json!({"capabilities": requests::capabilities(), "serverInfo": {"name": "ecc", "version": env!("CARGO_PKG_VERSION")}}),
        )
    }

    pub fn take(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        if self.phase != Phase::Running {
            return Ok(());
        }
        match guarded(|| self.apply(&method, params)) {
            Ok(None) => Ok(()),
            Ok(Some(closed)) => {
                self.notify::<told::PublishDiagnostics>(PublishDiagnosticsParams::new(closed, Vec::new(), None))
            }
            Err(Fault(_, why)) => self.log(format!("{method}: {why}")),
        }
    }

    /// Gives the document that has been closed, if one has.
    fn apply(&mut self, method: &str, params: Value) -> Result<Option<Url>, Fault> {
        match method {
            told::DidOpenTextDocument::METHOD => {
                let item = parse::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document;
                self.adopt(&path_of(&item.uri));
                self.store(item.uri, item.version, Text::new(item.text));
            }
            told::DidChangeTextDocument::METHOD => {
                let lsp_types::DidChangeTextDocumentParams { text_document, content_changes } = parse(params)?;
                let not_open = || Fault(ErrorCode::InvalidParams, format!("{} is not open", text_document.uri));
                let old = self.files.open.get(&path_of(&text_document.uri)).ok_or_else(not_open)?.file.text();
                let apply = |text: Option<Text>, change| Some(text.as_ref().unwrap_or(old).changed(change));
                let text =
                    content_changes.into_iter().fold(None, apply).unwrap_or_else(|| Text::new(old.as_str().into()));
                self.store(text_document.uri, text_document.version, text);
            }
            told::DidCloseTextDocument::METHOD => {
                let uri = parse::<lsp_types::DidCloseTextDocumentParams>(params)?.text_document.uri;
                let path = path_of(&uri);
                self.files.open.remove(&path);
                self.checked.remove(&path);
                self.files.expect_changes();
                self.touch(&path);
                return Ok(Some(uri));
            }
            told::DidSaveTextDocument::METHOD | told::DidChangeWatchedFiles::METHOD => self.files.expect_changes(),
            told::DidChangeWorkspaceFolders::METHOD => {
                let event = parse::<lsp_types::DidChangeWorkspaceFoldersParams>(params)?.event;
                let paths =
                    |folders: Vec<lsp_types::WorkspaceFolder>| folders.into_iter().flat_map(|it| it.uri.to_file_path());
                paths(event.removed).for_each(|folder| self.files.remove_folder(&folder));
                paths(event.added).for_each(|folder| self.files.add_folder(folder, Reach::Project));
            }
            _ => {}
        }
        Ok(None)
    }

    /// A file from outside the editor's folders brings its project along, or else its neighbours.
    fn adopt(&mut self, path: &Path) {
        if let Some(folder) = path.parent().filter(|_| is_source(path) && self.files.is_stray(path)) {
            match Survey::roots(&path.with_extension("erl"), &self.projects.settings).into_iter().next() {
                Some(root) => self.files.add_folder(root, Reach::Project),
                None => self.files.add_folder(folder.into(), Reach::Folder),
            }
        }
    }

    fn store(&mut self, uri: Url, version: i32, text: Text) {
        let path = path_of(&uri);
        self.files.open.insert(path.clone(), Document { uri, version, file: File::with_text(path.clone(), text) });
        self.touch(&path);
        self.unchecked.retain(|other| *other != path);
        self.unchecked.insert(0, path);
    }

    /// Marks the documents that depend on a file.
    fn touch(&mut self, path: &Path) {
        let is_behaviour = |name: &term::Atom| path.file_stem().is_some_and(|stem| stem == name.as_str());
        let depends = |checked: &Checked| {
            checked.inputs.iter().any(|input| input == path) || checked.behaviours.iter().any(is_behaviour)
        };
        self.mark(self.checked.iter().filter(|(_, checked)| depends(checked)).map(|(user, _)| user.clone()).collect());
    }

    fn mark(&mut self, mut paths: BTreeSet<PathBuf>) {
        self.unchecked.iter().for_each(|path| _ = paths.remove(path));
        self.unchecked.extend(paths);
    }

    /// Takes in what has changed on the disk.
    fn refresh(&mut self) {
        let Change { files, is_layout } = self.files.refresh(self.latest_arrival);
        if is_layout {
            self.projects = Projects::new(self.projects.settings.clone());
        }
        if is_layout || self.projects.settings.runs_code && !files.is_empty() {
            self.projects.forget_transforms();
            self.mark(self.files.open.keys().cloned().collect());
        }
        for path in files {
            if !self.files.open.contains_key(&path) {
                self.touch(&path);
            }
        }
    }

    /// Sends the diagnostics of one document, and tells whether there are more to send.
    pub fn publish_next(&mut self) -> io::Result<bool> {
        if self.phase != Phase::Running {
            return Ok(false);
        }
        self.refresh();
        self.unchecked.retain(|path| self.files.open.contains_key(path));
        if !self.unchecked.is_empty() {
            let path = self.unchecked.remove(0);
            self.publish(path)?;
        }
        self.show_notes().map(|()| !self.unchecked.is_empty())
    }

    fn publish(&mut self, path: PathBuf) -> io::Result<()> {
        let Document { uri, version, file } = &self.files.open[&path];
        let (checked, fault) = match guarded(|| Ok(check(&Resolver::new(&self.files, &self.projects), file))) {
            Ok(checked) => (checked, None),
            Err(Fault(_, why)) => {
                (Checked::default(), Some(lsp_types::Diagnostic::new_simple(Default::default(), why)))
            }
        };
        let diagnostics = checked.findings.iter().map(|finding| finding.diagnostic.clone()).chain(fault).collect();
        let params = PublishDiagnosticsParams::new(uri.clone(), diagnostics, Some(*version));
        self.checked.insert(path, checked);
        self.show_notes()?;
        self.notify::<told::PublishDiagnostics>(params)
    }

    fn show_notes(&mut self) -> io::Result<()> {
        for mut message in self.projects.notes.take() {
            if self.notes_shown.insert(message.clone()) {
                if !self.projects.settings.runs_code && message.contains("not run, so") {
                    message += &format!("; {HOW_TO_ENABLE}");
                }
                self.notify::<told::ShowMessage>(ShowMessageParams { typ: MessageType::WARNING, message })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_fault() {
        let Err(Fault(_, message)) = guarded::<()>(|| panic!("no {}", "luck")) else { panic!("it went well") };
        assert_eq!(message, "internal error in ecc: no luck");
    }
}
