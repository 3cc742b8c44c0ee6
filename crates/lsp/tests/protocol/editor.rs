//! An editor with a project in a temporary folder, and a server on a thread.

#![allow(dead_code, reason = "the end-to-end tests use a part of it")]

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};

use lsp::Settings;
use lsp_types::Url;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Editor {
    folder: TempDir,
    pub input: PipeWriter,
    output: BufReader<PipeReader>,
    count: i32,
    open: BTreeMap<String, String>,
    /// The latest of each document.
    published: BTreeMap<String, Value>,
    pub messages: Vec<String>,
}

pub fn send(input: &mut PipeWriter, body: impl ToString) {
    let body = body.to_string();
    input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
}

fn offset(text: &str, position: &Value) -> usize {
    let start: usize = text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize).map(str::len).sum();
    let units: Vec<_> = text[start..].encode_utf16().take(position["character"].as_u64().unwrap() as usize).collect();
    start + String::from_utf16(&units).unwrap().len()
}

impl Editor {
    pub fn with(files: &[(&str, &str)]) -> Editor {
        let mut settings = Settings::new(None);
        settings.runs_code = false;
        Editor::start(files, settings, None)
    }

    /// `root` is the folder that the editor has open, if not that of the files.
    pub fn start(files: &[(&str, &str)], settings: Settings, root: Option<&Path>) -> Editor {
        let ((requests, input), (output, answers)) = (io::pipe().unwrap(), io::pipe().unwrap());
        std::thread::spawn(|| lsp::serve(requests, answers, settings));
        let folder = tempfile::Builder::new().prefix("my pröject").tempdir().unwrap();
        let (open, published, messages) = Default::default();
        let mut editor = Editor { folder, input, output: BufReader::new(output), count: 0, open, published, messages };
        files.iter().for_each(|(name, text)| editor.write(name, text));
        let capabilities = json!({"textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}}});
        let root = editor.uri(root.unwrap_or(Path::new("")));
        editor.request("initialize", json!({"rootUri": root, "capabilities": capabilities}));
        editor
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn uri(&self, name: impl AsRef<Path>) -> String {
        Url::from_file_path(self.path(name)).unwrap().into()
    }

    pub fn name(&self, uri: &str) -> String {
        let path = Url::parse(uri).unwrap().to_file_path().unwrap();
        path.strip_prefix(self.folder.path()).unwrap_or(&path).to_str().unwrap().into()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        self.open.get(name).cloned().unwrap_or_else(|| fs::read_to_string(self.path(name)).unwrap())
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        send(&mut self.input, json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    fn receive(&mut self) -> Value {
        let mut headers = String::new();
        while !headers.ends_with("\r\n\r\n") {
            assert_ne!(self.output.read_line(&mut headers).unwrap(), 0, "the server has stopped");
        }
        let mut body = vec![0; headers.split_once(':').unwrap().1.trim().parse().unwrap()];
        self.output.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap();
        let params = &message["params"];
        self.messages.extend(params["message"].as_str().map(|text| text.replace(self.path("").to_str().unwrap(), "")));
        self.published.extend(params["uri"].as_str().map(|uri| (uri.into(), params.clone())));
        message
    }

    pub fn next_answer(&mut self) -> Value {
        std::iter::repeat_with(|| self.receive()).find(|message| message.get("id").is_some()).unwrap()
    }

    /// The result, or the message of the error.
    pub fn try_request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.count += 1;
        send(&mut self.input, json!({"jsonrpc": "2.0", "id": self.count, "method": method, "params": params}));
        let answer = self.next_answer();
        assert_eq!(answer["id"], self.count);
        let error = || answer["error"]["message"].as_str().unwrap().replace(self.path("").to_str().unwrap(), "");
        answer.get("result").cloned().ok_or_else(error)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap()
    }

    /// Opens a document or changes it, and waits for the diagnostics of that version.
    pub fn type_in(&mut self, name: &str, text: &str) -> String {
        self.count += 1;
        let mut document = json!({"uri": self.uri(name), "version": self.count});
        if self.open.insert(name.into(), text.into()).is_some() {
            self.notify(
                "textDocument/didChange",
                json!({"textDocument": document, "contentChanges": [{"text": text}]}),
            );
        } else {
            (document["languageId"], document["text"]) = ("erlang".into(), text.into());
            self.notify("textDocument/didOpen", json!({"textDocument": document}));
        }
        while self.published.get(&self.uri(name)).is_none_or(|latest| latest["version"] != self.count) {
            self.receive();
        }
        self.problems(name)
    }

    pub fn open(&mut self, name: &str) -> String {
        self.type_in(name, &self.text(name))
    }

    pub fn close(&mut self, name: &str) {
        self.open.remove(name);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    /// The diagnostics, once the server has caught up.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.try_request("anything", Value::Null).unwrap_err();
        self.published[&self.uri(name)]["diagnostics"].as_array().unwrap().clone()
    }

    /// The same, a line for each.
    pub fn problems(&mut self, name: &str) -> String {
        let diagnostics = self.diagnostics(name);
        let line = |diagnostic: &Value| {
            let severity = ["", "error", "warning", "note"][diagnostic["severity"].as_u64().unwrap() as usize];
            let message = diagnostic["message"].as_str().unwrap().lines().next().unwrap();
            format!(
                "{} {severity} {}: {message}",
                self.quote(name, &diagnostic["range"]),
                diagnostic["code"].as_str().unwrap()
            )
        };
        diagnostics.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The line of a range, from 1, and its text.
    pub fn quote(&self, name: &str, range: &Value) -> String {
        let text = self.text(name);
        let quoted = &text[offset(&text, &range["start"])..offset(&text, &range["end"])];
        format!("{}«{quoted}»", range["start"]["line"].as_u64().unwrap() + 1)
    }

    /// The parameters for the first place where `spot` is, whose `¦` is the cursor.
    pub fn place(&self, name: &str, spot: &str) -> Value {
        let text = self.text(name);
        let before = &text[..text.find(&spot.replace('¦', "")).expect(spot) + spot.find('¦').unwrap()];
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": character});
        json!({"textDocument": {"uri": self.uri(name)}, "position": position, "context": {"includeDeclaration": true}})
    }

    pub fn at(&mut self, method: &str, name: &str, spot: &str) -> Value {
        self.request(&format!("textDocument/{method}"), self.place(name, spot))
    }

    /// The locations that `definition` or `references` gives.
    pub fn find(&mut self, method: &str, name: &str, spot: &str) -> String {
        let found = self.at(method, name, spot);
        let show = |location: &Value| {
            let name = self.name(location["uri"].as_str().unwrap());
            format!("{}:{}", name.rsplit('/').next().unwrap(), self.quote(&name, &location["range"]))
        };
        found.as_array().into_iter().flatten().map(show).collect::<Vec<_>>().join(" ")
    }

    /// The labels.
    pub fn complete(&mut self, name: &str, text: &str) -> String {
        self.type_in(name, &text.replace('¦', ""));
        let items = self.at("completion", name, text);
        items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    /// The documents that a `WorkspaceEdit` changes, with their new texts.
    pub fn edited(&self, edit: &Value) -> BTreeMap<String, String> {
        let apply = |(uri, edits): (&String, &Value)| {
            let (name, mut edits) = (self.name(uri), edits.as_array().unwrap().clone());
            let mut text = self.text(&name);
            edits.sort_by_key(|edit| offset(&text, &edit["range"]["start"]));
            for edit in edits.iter().rev() {
                let bytes = offset(&text, &edit["range"]["start"])..offset(&text, &edit["range"]["end"]);
                text.replace_range(bytes, edit["newText"].as_str().unwrap());
            }
            (name, text)
        };
        edit["changes"].as_object().unwrap().iter().map(apply).collect()
    }

    /// The lines that a rename changes, or why it is refused.
    pub fn rename(&mut self, name: &str, spot: &str, new: &str) -> String {
        let mut params = self.place(name, spot);
        params["newName"] = new.into();
        let answer = self.try_request("textDocument/rename", params);
        let changed = |(name, text): (String, String)| {
            let old = self.text(&name);
            text.lines()
                .zip(old.lines())
                .filter(|(new, old)| new != old)
                .map(|(new, _)| format!("{new}\n"))
                .collect::<String>()
        };
        answer.map_or_else(|why| why, |edit| self.edited(&edit).into_iter().map(changed).collect())
    }
}
