//! The requests that the server answers, none of which changes its state.

use std::collections::HashMap;
use std::path::PathBuf;

use lsp_server::ErrorCode;
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, DocumentSymbolParams, TextEdit, WorkspaceEdit, WorkspaceSymbolParams,
};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::check::{Checked, Finding};
use crate::files::path_of;
use crate::resolve::Resolver;
use crate::server::{Fault, parse};
use crate::{completion, fixes, hover, navigation, rename};

/// What the editor can take.
#[derive(Clone, Copy, Default)]
pub(crate) struct Abilities {
    nested_symbols: bool,
}

impl Abilities {
    pub fn of(capabilities: &Value) -> Self {
        Abilities {
            nested_symbols: capabilities["textDocument"]["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
        }
    }
}

pub(crate) fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": {"openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true},
        "codeActionProvider": {"codeActionKinds": [CodeActionKind::QUICKFIX]},
        "completionProvider": {"triggerCharacters": [":", "?", "#", "."]},
        "definitionProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "hoverProvider": true,
        "referencesProvider": true,
        "renameProvider": {"prepareProvider": true},
        "workspaceSymbolProvider": true,
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    })
}

pub(crate) fn answer(
    resolver: &Resolver,
    abilities: Abilities,
    checked: &FxHashMap<PathBuf, Checked>,
    method: &str,
    params: Value,
) -> Result<Value, Fault> {
    let refused = |why| Fault(ErrorCode::RequestFailed, why);
    Ok(match method {
        "textDocument/codeAction" => json!(code_actions(resolver, checked, &parse(params)?)),
        "textDocument/completion" => json!(completion::complete(resolver, &parse(params)?)),
        "textDocument/definition" => json!(navigation::definition(resolver, &parse(params)?)),
        "textDocument/documentHighlight" => json!(navigation::highlights(resolver, &parse(params)?)),
        "textDocument/documentSymbol" => {
            let uri = parse::<DocumentSymbolParams>(params)?.text_document.uri;
            json!(navigation::document_symbols(resolver, &uri, abilities.nested_symbols))
        }
        "textDocument/hover" => json!(hover::hover(resolver, &parse(params)?)),
        "textDocument/prepareRename" => json!(rename::prepare(resolver, &parse(params)?).map_err(refused)?),
        "textDocument/references" => json!(navigation::references(resolver, &parse(params)?)),
        "textDocument/rename" => json!(rename::rename(resolver, &parse(params)?).map_err(refused)?),
        "workspace/symbol" => {
            json!(navigation::workspace_symbols(resolver, &parse::<WorkspaceSymbolParams>(params)?.query))
        }
        _ => return Err(Fault(ErrorCode::MethodNotFound, format!("{method} is not supported"))),
    })
}

/// The fixes for the problems on the lines of a range.
fn code_actions(
    resolver: &Resolver,
    checked: &FxHashMap<PathBuf, Checked>,
    params: &CodeActionParams,
) -> Vec<CodeAction> {
    let (uri, path) = (&params.text_document.uri, path_of(&params.text_document.uri));
    let is_wanted = params.context.only.as_ref().is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
    let (Some(file), Some(checked), true) = (resolver.files.get(&path), checked.get(&path), is_wanted) else {
        return Vec::new();
    };
    let action = |Finding { diagnostic, own }: &Finding| {
        let (problem, span) = own.as_ref()?;
        let is_here = diagnostic.range.start.line <= params.range.end.line
            && params.range.start.line <= diagnostic.range.end.line;
        let fix = is_here.then(|| fixes::for_problem(&file, problem, *span))??;
        let edits = fix.edits.into_iter().map(|(span, text)| TextEdit::new(file.text().range(span), text)).collect();
        Some(CodeAction {
            title: fix.title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostic.clone()]),
            edit: Some(WorkspaceEdit::new(HashMap::from([(uri.clone(), edits)]))),
            ..CodeAction::default()
        })
    };
    // The rest of a line counts only if there is nothing at the range itself.
    let is_apart = |finding: &&Finding| {
        finding.diagnostic.range.end < params.range.start || params.range.end < finding.diagnostic.range.start
    };
    let (apart, there): (Vec<_>, Vec<_>) = checked.findings.iter().partition(is_apart);
    let actions: Vec<_> = there.into_iter().filter_map(action).collect();
    if actions.is_empty() { apart.into_iter().filter_map(action).collect() } else { actions }
}
