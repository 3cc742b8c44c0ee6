//! Which types the documentation lists: those that are exported, and those that a reader is led to.

use erl_parse::ast::{Attribute, Form, RecordDefinition, Type, TypeDefinitionKind, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName};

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
    let (mut found, mut opened) = (Vec::new(), FxHashSet::default());
    let mut pending: Vec<&Type> = types.iter().rev().collect();
    while let Some(ty) = pending.pop() {
        let next = pending.len();
        match &ty.kind {
            TypeKind::User(name, arguments) => {
                found.push(FunctionName::new(*name, arguments.len() as u32));
                pending.extend(arguments);
            }
            TypeKind::Union(parts) | TypeKind::Tuple(parts) | TypeKind::Builtin(_, parts) => pending.extend(parts),
            TypeKind::Remote(remote) => pending.extend(&remote.arguments),
            TypeKind::Annotated(_, inner) => pending.push(inner),
            TypeKind::Map(fields) => pending.extend(fields.iter().flat_map(|field| [&field.key, &field.value])),
            TypeKind::Fun(fun) => pending.extend(fun.parameters.iter().flatten().chain([&fun.result])),
            TypeKind::BoundedFun(fun, constraints) => {
                pending.extend([&**fun].into_iter().chain(constraints.iter().map(|constraint| &constraint.ty)));
            }
            TypeKind::Record(record) => {
                pending.extend(record.fields.iter().map(|field| &field.ty));
                let name = record.name.atom;
                let definition = records.get(&name).filter(|_| record.module.is_none() && opened.insert(name));
                let narrowed: FxHashSet<_> = record.fields.iter().map(|field| field.name.atom).collect();
                let others = definition.into_iter().flat_map(|definition| &definition.fields);
                pending.extend(
                    others.filter(|field| !narrowed.contains(&field.name.atom)).filter_map(|field| field.ty.as_ref()),
                );
            }
            _ => {}
        }
        // A record is opened where it comes first.
        pending[next..].reverse();
    }
    found
}
