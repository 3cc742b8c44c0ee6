//! Definitions, references and symbols.

use lsp_types::{
    DocumentHighlight, DocumentHighlightKind, DocumentSymbol, DocumentSymbolResponse, Location, ReferenceParams,
    SymbolInformation, SymbolKind, TextDocumentPositionParams, Url,
};

use crate::files::{File, path_of};
use crate::outline::{Definition, Kind, Role};
use crate::resolve::Resolver;
use crate::text::Span;

const MOST_SYMBOLS: usize = 5_000;

pub(crate) fn definition(resolver: &Resolver, place: &TextDocumentPositionParams) -> Option<Vec<Location>> {
    let (file, offset) = resolver.place(place)?;
    if let Some(include) = file.outline().includes.iter().find(|include| include.span.touches(offset)) {
        let header = resolver.projects.header(&file, include, resolver.files)?;
        return Some(vec![resolver.files.location(&header, Span::empty(0))?]);
    }
    let targets = resolver.targets(&file, file.outline().mention_at(offset)?);
    targets.iter().map(|target| resolver.files.location(&target.file, target.definition.span)).collect()
}

fn defines(role: Role) -> bool {
    matches!(role, Role::Definition | Role::Clause)
}

pub(crate) fn references(resolver: &Resolver, params: &ReferenceParams) -> Option<Vec<Location>> {
    let (file, mention) = resolver.mention_at(&params.text_document_position)?;
    let mut found = resolver.references(&file, &mention, &resolver.reach(&file, &mention));
    found.retain(|reference| params.context.include_declaration || !defines(reference.mention.role));
    found.iter().map(|reference| resolver.files.location(&reference.file, reference.mention.span)).collect()
}

pub(crate) fn highlights(resolver: &Resolver, place: &TextDocumentPositionParams) -> Option<Vec<DocumentHighlight>> {
    let (file, mention) = resolver.mention_at(place)?;
    let found =
        resolver.references(&file, &mention, std::slice::from_ref(&file)).into_iter().map(|found| found.mention);
    let kind = |role| if defines(role) { DocumentHighlightKind::WRITE } else { DocumentHighlightKind::READ };
    Some(found.map(|it| DocumentHighlight { range: file.text().range(it.span), kind: Some(kind(it.role)) }).collect())
}

fn symbol_kind(kind: Kind) -> SymbolKind {
    match kind {
        Kind::Module => SymbolKind::MODULE,
        Kind::Function => SymbolKind::FUNCTION,
        Kind::Type => SymbolKind::TYPE_PARAMETER,
        Kind::Callback => SymbolKind::INTERFACE,
        Kind::Record => SymbolKind::STRUCT,
        Kind::Field(_) => SymbolKind::FIELD,
        Kind::Macro => SymbolKind::CONSTANT,
        Kind::Variable(_) => SymbolKind::VARIABLE,
    }
}

#[expect(deprecated, reason = "the protocol's old field must be filled in")]
fn information(resolver: &Resolver, file: &File, definition: &Definition, span: Span) -> Option<SymbolInformation> {
    let container = if let Kind::Field(record) = definition.name.kind { Some(record) } else { file.outline().module };
    Some(SymbolInformation {
        name: definition.name.to_string(),
        kind: symbol_kind(definition.name.kind),
        tags: None,
        deprecated: None,
        location: resolver.files.location(file, span)?,
        container_name: container.map(|atom| atom.to_string()),
    })
}

#[expect(deprecated, reason = "the protocol's old field must be filled in")]
pub(crate) fn document_symbols(resolver: &Resolver, uri: &Url, nested: bool) -> Option<DocumentSymbolResponse> {
    let file = resolver.files.get(&path_of(uri))?;
    let definitions = file.outline().definitions.iter();
    if !nested {
        let flat = definitions.filter_map(|definition| information(resolver, &file, definition, definition.extent));
        return Some(DocumentSymbolResponse::Flat(flat.collect()));
    }
    let mut symbols = Vec::<DocumentSymbol>::new();
    for definition in definitions {
        let symbol = DocumentSymbol {
            name: definition.name.to_string(),
            detail: None,
            kind: symbol_kind(definition.name.kind),
            tags: None,
            deprecated: None,
            range: file.text().range(definition.extent),
            selection_range: file.text().range(definition.span),
            children: None,
        };
        match symbols.last_mut() {
            Some(record) if symbol.kind == SymbolKind::FIELD => record.children.get_or_insert_default().push(symbol),
            _ => symbols.push(symbol),
        }
    }
    Some(DocumentSymbolResponse::Nested(symbols))
}

/// The definitions whose names hold the letters of the query in order, closest first. `module:name/1` narrows them.
pub(crate) fn workspace_symbols(resolver: &Resolver, query: &str) -> Vec<SymbolInformation> {
    let query = query.trim().trim_start_matches(['?', '#']).to_lowercase();
    let (module, query) = query.split_once(':').unwrap_or(("", &query));
    let (query, arity) = query.split_once('/').map_or((query, None), |(name, arity)| (name, arity.parse::<u32>().ok()));
    let distance = |definition: &Definition| {
        let name = definition.name.atom.as_str();
        let mut letters = name.chars().flat_map(char::to_lowercase);
        let fits = query.chars().all(|wanted| letters.any(|letter| letter == wanted))
            && arity.is_none_or(|arity| definition.name.function_name().is_some_and(|it| it.arity == arity));
        fits.then(|| (!name.to_lowercase().contains(query), name.len()))
    };
    let is_in_module =
        |file: &File| module.is_empty() || file.outline().module.is_some_and(|own| own.as_str() == module);
    let mut found = Vec::new();
    for file in resolver.searched().iter().filter(|file| is_in_module(file)) {
        found.extend(file.outline().definitions.iter().filter_map(|it| Some((distance(it)?, file, it))));
    }
    found.sort_by_key(|&(distance, ..)| distance);
    let best = found.into_iter().take(MOST_SYMBOLS);
    best.filter_map(|(_, file, definition)| information(resolver, file, definition, definition.span)).collect()
}
