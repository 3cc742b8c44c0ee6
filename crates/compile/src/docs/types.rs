//! Which types the documentation lists: those that are exported, and those that a reader is led to.

use erl_parse::ast::{Attribute, Form, RecordDefinition, Type, TypeDefinitionKind, TypeKind};
use erl_parse::visit::{Visitor, walk_ty};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, recurse};

use super::collect::{Doc, Item, Kind, Module};

type Names = FxHashSet<FunctionName>;

pub(super) struct Visibility {
    /// The types that some item mentions that is not hidden.
    mentioned: Names,
    /// The types that exported specs and callbacks lead to.
    in_signatures: Names,
    /// The types that exported types lead to.
    in_exported_types: Names,
}

impl Visibility {
    pub fn of(forms: &[Form], module: &Module<'_>) -> Self {
        let mut records = FxHashMap::default();
        let (mut mentioned, mut roots, mut parts) = (Names::default(), Vec::new(), FxHashMap::default());
        // A spec counts for the next item that is listed, whichever that is.
        let (mut items, mut latest) = (module.items.iter(), Vec::new());
        for form in forms {
            match form {
                Form::Attribute(_, Attribute::Record(record)) if !record.native => {
                    _ = records.insert(record.name, record)
                }
                Form::Attribute(_, Attribute::Spec(spec)) if !module.exports(spec.function) => {}
                Form::Attribute(_, Attribute::Spec(spec) | Attribute::Callback(spec)) => {
                    latest = user_types(&spec.signatures, &records);
                    roots.extend(&latest);
                }
                Form::Attribute(_, Attribute::Type(ty)) => {
                    latest = user_types(std::slice::from_ref(&ty.body), &records);
                    if ty.kind == TypeDefinitionKind::Type {
                        parts.insert(FunctionName::new(ty.name, ty.parameters.len() as u32), latest.clone());
                    }
                }
                _ => {}
            }
            if matches!(form, Form::Function(_) | Form::Attribute(_, Attribute::Type(_) | Attribute::Callback(_)))
                && let Some(item) = items.next().filter(|item| item.kind != Kind::Function || module.exports(item.name))
            {
                mentioned.extend(latest.drain(..).filter(|_| item.doc != Doc::Hidden));
            }
        }
        let in_exported_types = closure(module.exported_types.iter().copied().collect(), &parts);
        Visibility { mentioned, in_signatures: closure(roots, &parts), in_exported_types }
    }

    pub fn is_in_signatures(&self, ty: FunctionName) -> bool {
        self.in_signatures.contains(&ty)
    }

    pub fn lists(&self, module: &Module<'_>, item: &Item<'_>) -> bool {
        let name = &item.name;
        match item.kind {
            Kind::Function => module.exports(*name),
            Kind::Callback => true,
            Kind::Type => {
                let reached = self.in_signatures.contains(name) || self.in_exported_types.contains(name);
                module.exported_types.contains(name) || reached && self.mentioned.contains(name)
            }
        }
    }
}

fn closure(mut pending: Vec<FunctionName>, parts: &FxHashMap<FunctionName, Vec<FunctionName>>) -> Names {
    let mut reached = Names::default();
    while let Some(name) = pending.pop() {
        if reached.insert(name) {
            pending.extend(parts.get(&name).into_iter().flatten());
        }
    }
    reached
}

/// The module's own types among these, and in the fields of the records among them.
fn user_types<'a>(types: &'a [Type], records: &FxHashMap<Atom, &'a RecordDefinition>) -> Vec<FunctionName> {
    let mut finder = UserTypes { records, opened: FxHashSet::default(), found: Vec::new() };
    types.iter().for_each(|ty| finder.ty(ty));
    finder.found
}

struct UserTypes<'r, 'a> {
    records: &'r FxHashMap<Atom, &'a RecordDefinition>,
    /// A record is opened only where it comes first.
    opened: FxHashSet<Atom>,
    found: Vec<FunctionName>,
}

impl<'a> Visitor<'a> for UserTypes<'_, 'a> {
    fn ty(&mut self, ty: &'a Type) {
        let mut unlisted = Vec::new();
        match &ty.kind {
            TypeKind::User(name, arguments) => self.found.push(FunctionName::new(*name, arguments.len() as u32)),
            TypeKind::Record(record) if record.module.is_none() => {
                let name = record.name.atom;
                let definition = self.records.get(&name).filter(|_| self.opened.insert(name));
                let narrowed: FxHashSet<_> = record.fields.iter().map(|field| field.name.atom).collect();
                let fields = definition.into_iter().flat_map(|definition| &definition.fields);
                unlisted
                    .extend(fields.filter(|field| !narrowed.contains(&field.name.atom)).flat_map(|field| &field.ty));
            }
            _ => {}
        }
        walk_ty(self, ty);
        recurse(|| unlisted.into_iter().for_each(|ty| self.ty(ty)));
    }
}
