//! Completion. A letter is put at the cursor, so that there is a name there, and the outline tells what kind it is.

use std::sync::Arc;

use lsp_types::{CompletionItem, CompletionItemKind, TextDocumentPositionParams};
use term::Atom;

use crate::files::File;
use crate::outline::{Definition, Kind, Mention, Name, Outline, Role, Surroundings, is_name_character};
use crate::rename::PREDEFINED_MACROS;
use crate::resolve::Resolver;
use crate::text::Span;

struct Completer<'a> {
    resolver: &'a Resolver<'a>,
    file: Arc<File>,
    /// The first character that has been typed. The editor sifts by the rest, in its own way.
    initial: Option<char>,
    items: Vec<CompletionItem>,
}

pub(crate) fn complete(resolver: &Resolver, place: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
    let (file, offset) = resolver.place(place)?;
    let (before, after) = file.text().as_str().split_at(offset as usize);
    let start = before.trim_end_matches(is_name_character).len();
    let (initial, after) = (before[start..].chars().next(), after.trim_start_matches(is_name_character));
    let trial = Outline::around(&[before, "x", after].concat(), Some(offset + 1));
    let mut completer = Completer { resolver, file: file.clone(), initial, items: Vec::new() };
    let mention = trial.mention_at(offset + 1);
    // Most dots end a form.
    if !before[..start].ends_with('.') || mention.is_some_and(|it| matches!(it.name.kind, Kind::Field(_))) {
        completer.offer(mention, trial.surroundings.as_ref());
    }
    let mut items = completer.items;
    items.sort_by(|a, b| (&a.sort_text, &a.label).cmp(&(&b.sort_text, &b.label)));
    items.dedup_by(|a, b| (&a.label, a.kind) == (&b.label, b.kind));
    Some(items)
}

impl Completer<'_> {
    fn offer(&mut self, mention: Option<&Mention>, surroundings: Option<&Surroundings>) {
        let kind = if surroundings.is_some_and(|it| it.is_type) { Kind::Type } else { Kind::Function };
        match (mention.map(|it| (it.name.kind, it.module, it.role)), surroundings) {
            (Some((Kind::Module, _, Role::Use)), None) => self.modules(),
            (Some((Kind::Macro, _, Role::Use)), _) => {
                self.visible(Kind::Macro);
                PREDEFINED_MACROS.iter().for_each(|name| self.add(Name::plain(Kind::Macro, Atom::new(name)), None, 1));
            }
            (Some((kind, Some(module), _)), _) => {
                for module in self.resolver.values(module, &self.file) {
                    self.exported(module, kind, |_| true);
                }
            }
            (Some((kind @ (Kind::Record | Kind::Field(_)), _, Role::Use | Role::Guess)), _) => self.visible(kind),
            (Some((kind, _, Role::Export | Role::Use)), None) => self.visible(kind),
            (Some((Kind::Function | Kind::Type, ..)), Some(surroundings)) if surroundings.is_qualified => {
                self.visible(kind)
            }
            (None, Some(surroundings)) if surroundings.is_qualified => {}
            (_, Some(surroundings)) => {
                let typed = mention.map(|mention| mention.name.atom);
                for &variable in surroundings.variables.iter().filter(|&&variable| Some(variable) != typed) {
                    self.add(Name::plain(Kind::Variable(0), variable), None, 0);
                }
                self.visible(kind);
                let resolver = self.resolver;
                self.exported(Atom::ERLANG, kind, |name| resolver.is_built_in(name));
                self.modules();
            }
            _ => {}
        }
    }

    /// What the file and its headers define or import.
    fn visible(&mut self, kind: Kind) {
        for file in self.resolver.scope(&self.file).iter() {
            let outline = file.outline();
            outline.definitions.iter().filter(|it| it.name.kind == kind).for_each(|it| self.add_defined(file, it, 0));
            outline.imports.keys().filter(|name| name.kind == kind).for_each(|&name| self.add(name, None, 0));
            if let Kind::Field(record) = kind
                && let Some(&module) = outline.imports.get(&Name::plain(Kind::Record, record))
            {
                self.exported(module, kind, |_| true);
            }
        }
    }

    fn exported(&mut self, module: Atom, kind: Kind, is_wanted: impl Fn(Name) -> bool) {
        let Some(home) = self.resolver.module(module, &self.file) else { return };
        let scope = self.resolver.scope(&home);
        let is_exported = |name: Name| {
            let exports =
                |outline: &Outline| outline.exports.contains(&name) || outline.exports_all && kind == Kind::Function;
            matches!(kind, Kind::Field(_)) || scope.iter().any(|file| exports(file.outline()))
        };
        for file in scope.iter() {
            for definition in file.outline().definitions.iter().filter(|it| it.name.kind == kind && is_wanted(it.name))
            {
                if is_exported(definition.name) || kind == Kind::Type && self.resolver.is_built_in(definition.name) {
                    self.add_defined(file, definition, 1);
                }
            }
        }
    }

    fn modules(&mut self) {
        for name in self.resolver.files.module_names() {
            self.add(Name::plain(Kind::Module, Atom::new(name)), None, 2);
        }
    }

    fn add_defined(&mut self, file: &File, definition: &Definition, rank: u8) {
        const LONGEST_DETAIL: usize = 120;
        if self.fits(definition.name) {
            let shown: Option<Span> = match definition.name.kind {
                Kind::Function => file.outline().spec(definition.name),
                _ => Some(definition.extent),
            };
            let detail = shown.map(|span| {
                let words = file.text().get(span).split_whitespace().flat_map(|word| word.chars().chain([' ']));
                words.take(LONGEST_DETAIL).collect::<String>().trim_end().into()
            });
            self.add(definition.name, detail, rank);
        }
    }

    fn fits(&self, name: Name) -> bool {
        self.initial.is_none_or(|initial| name.atom.as_str().starts_with(initial))
            && !name.atom.as_str().starts_with('?')
    }

    /// Those of a lower rank come first.
    fn add(&mut self, name: Name, detail: Option<String>, rank: u8) {
        let kind = match name.kind {
            Kind::Module => CompletionItemKind::MODULE,
            Kind::Function | Kind::Callback => CompletionItemKind::FUNCTION,
            Kind::Type => CompletionItemKind::TYPE_PARAMETER,
            Kind::Record => CompletionItemKind::STRUCT,
            Kind::Field(_) => CompletionItemKind::FIELD,
            Kind::Macro => CompletionItemKind::CONSTANT,
            Kind::Variable(_) => CompletionItemKind::VARIABLE,
        };
        self.items.extend(self.fits(name).then(|| CompletionItem {
            label: name.to_string(),
            kind: Some(kind),
            detail,
            sort_text: Some(format!("{rank}{name}")),
            filter_text: Some(name.atom.as_str().into()),
            insert_text: Some(name.spelling()),
            ..CompletionItem::default()
        }));
    }
}
