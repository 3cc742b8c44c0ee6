//! Tuple records and native records: which are defined, imported and used, and what fields they have.

use std::cell::Cell;
use std::rc::Rc;

use diagnostic::{Link, Location};
use erl_parse::ast::{Expr, Name, RecordDefinition, RecordField, RecordName};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Release, Term};

use crate::context::Context;
use crate::descriptor::Part;
use crate::functions::Node;
use crate::options::Warn;
use crate::report::Place;
use crate::support::{Names, written};

problems! {
    /// A mistake in the definition or use of a record.
    enum RecordProblem {
        Undefined(record: Atom) = "undefined_record" [Link::NeedsDefinition(record), Link::NeedsHeader, Link::LosesVariables], "record {record} undefined"
            => "a record must be defined, or its header included, above its first use";
        UndefinedNative(record: Atom) = "undefined_native_record", "native record {record} undefined";
        Redefined(record: Atom) = "redefine_record", "record {record} already defined";
        AlreadyImported(import: (Atom, Atom)) = "redefine_imported_record",
            "record {} already imported from {}", import.1, import.0;
        AlreadyLocal(record: Atom) = "redefine_local_record", "record {} is already defined locally", record.as_str();
        UndefinedField(record: ShownRecord, field: Atom) = "undefined_field" [Link::LosesVariables], "field {field} undefined in record {record}";
        RepeatedField(record: ShownRecord, field: Atom) = "redefine_field", "field {field} already defined in record {record}";
        VariableField(record: ShownRecord, field: Atom) = "field_name_is_variable",
            "field {field} is not an atom or _ in record {record}";
        NoValue(record: ShownRecord, field: Atom) = "novalue", "field {field} is not initialized in native record {record}";
        IllegalDefault(record: Atom, field: Atom) = "illegal_native_record_default",
            "illegal default value for field {field} in native record {record}" => "it must be a constant";
        HugeDefault(record: Atom, field: Atom) = "default_too_large" as None,
            "the default value of field {field} in record {record} copies more than {MAX_COPIED_DEFAULTS} other defaults";
        IdleWildcard = "bad_multi_field_init", "'_' initializes no omitted fields";
        WildcardInUpdate(record: Atom) = "wildcard_in_update", "meaningless use of _ in update of record {record}";
        NativeWildcard = "native_record_illegal_multi_field_init",
            "multi-field initialization (assigning to _) is only supported for tuple records";
        NativeIndex(record: Atom, field: Atom) = "native_record_illegal_record_index",
            "syntax #{record}.{field} is only supported for tuple records";
        NativeInGuard = "native_record_in_guard", "creating a record in a guard is only supported for tuple records";
        NativeFieldTypes = "native_record_field_types", "native records do not allow special field types";
        NativeInfo = "native_record_illegal_record_info", "record_info/2 is only supported for tuple records";
        IllegalInfo = "illegal_record_info", "illegal record info"
            => "write `record_info(fields, name)` or `record_info(size, name)`";
        Invalid = "invalid_record", "invalid record expression" => "this is never a record; a comma may be missing";
        BadExport = "bad_export_record", "badly formed -export_record(); expected a list of record names";
        ExportedTuple = "tuple_record_export", "tuple records cannot be exported; only native records can";
        ExportedTwice(record: Atom) = "native_record_already_exported", "native record {record} already exported";
        Unused(record: Atom) = "unused_record" [Link::NeedsUse], "record {record} is unused";
        Untyped(record: Atom) = "untyped_record", "record {record} has field(s) without type information";
        InHeader(record: Atom) = "native_record_header", "record {record} is defined in a header file"
            => "every module that includes it gets a record of its own; export and import it instead";
    }
}

/// A default that builds two records doubles their size, so a few lines could fill any memory.
pub(crate) const MAX_COPIED_DEFAULTS: u64 = 65_536;

/// A default value that is more than a leaf, or a field of a native record that has none.
pub(crate) struct NotableDefault<'a> {
    pub field: Atom,
    pub value: Option<&'a Expr>,
    /// What stands for the functions, imports and records that it uses.
    pub node: Option<Node>,
    /// How many defaults the records in it copy, directly or not.
    pub copies: u64,
}

pub(crate) struct Definition<'a> {
    pub native: bool,
    place: Place<'a>,
    pub fields: Names,
    defaults: Vec<NotableDefault<'a>>,
    typed: bool,
    used: Cell<bool>,
}

impl<'a> Definition<'a> {
    pub fn omitted<'d>(&'d self, given: &'d Names) -> impl Iterator<Item = &'d NotableDefault<'a>> {
        self.defaults.iter().filter(|default| !given.contains(default.field))
    }
}

/// What a record's name refers to.
pub(crate) enum Known<'a> {
    Here(Rc<Definition<'a>>),
    /// A native record whose fields are not known.
    Elsewhere,
}

impl Known<'_> {
    pub fn is_native(&self) -> bool {
        !matches!(self, Known::Here(definition) if !definition.native)
    }
}

#[derive(Default)]
pub(crate) struct Records<'a> {
    definitions: FxHashMap<Atom, Rc<Definition<'a>>>,
    imports: FxHashMap<Atom, Atom>,
    /// Names in `-export_record` that have been reported.
    refused_exports: FxHashSet<Atom>,
}

impl<'a> Records<'a> {
    pub fn mark_used(&self, name: Atom) {
        if let Some(definition) = self.definitions.get(&name) {
            definition.used.set(true);
        }
    }

    /// The default values that building the record copies, or `None` if a field is left without a value.
    pub fn omitted_defaults(&self, name: Atom, fields: &[RecordField]) -> Option<Vec<&'a Expr>> {
        let Some(definition) = self.definitions.get(&name) else { return Some(Vec::new()) };
        definition.omitted(&given(fields)).map(|default| default.value).collect()
    }

    /// Whether a record can be defined by this name, which is reported if it cannot.
    pub fn is_new(&self, cx: &mut Context<'a>, name: Atom, place: Place<'a>) -> bool {
        if let Some(first) = self.definitions.get(&name) {
            cx.report.error(place, RecordProblem::Redefined(name)).label_in(first.place, "first defined here");
        } else if let Some(&module) = self.imports.get(&name) {
            cx.report.error(place, RecordProblem::AlreadyImported((module, name)));
        } else {
            return true;
        }
        false
    }

    pub fn define(
        &mut self,
        record: &RecordDefinition,
        place: Place<'a>,
        fields: Names,
        defaults: Vec<NotableDefault<'a>>,
    ) {
        let typed = record.fields.is_empty() || !record.native && record.fields.iter().all(|field| field.ty.is_some());
        let definition = Definition { native: record.native, place, fields, defaults, typed, used: Cell::new(false) };
        self.definitions.insert(record.name, Rc::new(definition));
    }

    pub fn get(&self, name: Atom) -> Option<&Definition<'a>> {
        self.definitions.get(&name).map(|definition| &**definition)
    }

    pub fn import_records(&mut self, cx: &mut Context<'a>, module: Atom, names: &[Atom], place: Place<'a>) {
        cx.check_module_name(module, place);
        let reported = cx.report.entries.len();
        for &name in names {
            if self.definitions.contains_key(&name) {
                cx.report.error(place, RecordProblem::AlreadyLocal(name));
            } else if let Some(&first) = self.imports.get(&name) {
                cx.report.error(place, RecordProblem::AlreadyImported((first, name)));
            }
        }
        if !cx.report.has_errors_since(reported) {
            self.imports.extend(names.iter().map(|&name| (name, module)));
        }
    }

    pub fn export_records(&mut self, cx: &mut Context<'a>, names: &Term, place: Place<'a>) {
        let mut rest = names;
        while let Term::Cons(cell) = rest
            && let Term::Atom(name) = cell.head
        {
            rest = &cell.tail;
            self.mark_used(name);
            let problem = match self.definitions.get(&name) {
                Some(definition) if definition.native => continue,
                _ if !self.refused_exports.insert(name) => RecordProblem::ExportedTwice(name),
                Some(_) => RecordProblem::ExportedTuple,
                None => RecordProblem::UndefinedNative(name),
            };
            cx.report.error(place, problem);
        }
        if !matches!(rest, Term::Nil) {
            cx.report.error(place, RecordProblem::BadExport);
        }
    }

    /// Looks a record up, or reports that there is none. `is_use` tells whether that makes the record used.
    pub fn find_record_at(
        &self,
        cx: &mut Context<'a>,
        record: RecordName,
        place: Place<'a>,
        is_use: bool,
    ) -> Option<Known<'a>> {
        let (RecordName::Local(name) | RecordName::Remote(_, name)) = record else { return Some(Known::Elsewhere) };
        let definition = self.definitions.get(&name);
        if let Some(definition) = definition
            && is_use
        {
            definition.used.set(true);
        }
        match (record, definition) {
            (RecordName::Remote(module, _), _) if Some(module) != cx.module => Some(Known::Elsewhere),
            (_, Some(definition)) => Some(Known::Here(definition.clone())),
            (RecordName::Local(_), None) if self.imports.contains_key(&name) => Some(Known::Elsewhere),
            _ => {
                let known = self.definitions.keys().chain(self.imports.keys()).copied();
                let guess = cx.suggester.name(name, known);
                cx.report.error(place, RecordProblem::Undefined(name)).guess(guess);
                None
            }
        }
    }

    pub fn check_records(&self, cx: &mut Context<'a>) {
        for (&name, definition) in &self.definitions {
            let in_header = cx.main_file.map(|main| main != definition.place.file);
            let problems = [
                (Warn::UnusedRecord, in_header == Some(false) && !definition.used.get(), RecordProblem::Unused(name)),
                (Warn::UntypedRecord, !definition.typed, RecordProblem::Untyped(name)),
                (Warn::NativeRecordHeader, in_header == Some(true) && definition.native, RecordProblem::InHeader(name)),
            ];
            for (switch, applies, problem) in problems {
                if applies && cx.settings.warns(switch) {
                    cx.report.warning(definition.place, problem);
                }
            }
        }
    }
}

fn given(fields: &[RecordField]) -> Names {
    let mut names = Names::default();
    for name in fields.iter().filter_map(|field| field.name.as_atom()) {
        names.insert(name);
    }
    names
}

/// A record's name, and how the messages about fields show it.
pub(crate) struct ShownRecord {
    name: RecordName,
    pub text: String,
}

impl std::fmt::Display for ShownRecord {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Part for ShownRecord {
    fn term(&self) -> Term {
        match self.name {
            RecordName::Local(name) => name.term(),
            RecordName::Remote(module, name) => (module, name).term(),
            RecordName::Anonymous => Atom::UNDERSCORE.term(),
        }
    }
}

pub(crate) fn shown(cx: &Context<'_>, record: RecordName) -> ShownRecord {
    let text = match record {
        RecordName::Local(name) if cx.settings.release < Release::Otp29 => name.to_string(),
        RecordName::Local(name) => name.as_str().to_owned(),
        RecordName::Remote(module, name) => format!("#{module}:{name}"),
        RecordName::Anonymous => "_".to_owned(),
    };
    ShownRecord { name: record, text }
}

pub(crate) fn repeated_field(cx: &mut Context<'_>, record: RecordName, field: Atom, at: Location) {
    cx.error(at, RecordProblem::RepeatedField(shown(cx, record), field));
}

/// Whether the record has the field. For a native record, whose definition may change, `lenient` makes a
/// missing field a warning.
pub(crate) fn check_field(
    cx: &mut Context<'_>,
    record: RecordName,
    definition: &Definition<'_>,
    field: Name,
    lenient: bool,
) -> bool {
    if definition.fields.contains(field.atom) {
        return true;
    }
    let mut shown = shown(cx, record);
    if definition.native && lenient {
        cx.warn_if(Warn::UndefinedField, field.at, RecordProblem::UndefinedField(shown, field.atom));
        return false;
    }
    let guess = cx.suggester.name(field.atom, definition.fields.as_slice().iter().copied());
    if guess.is_some() && cx.settings.release >= Release::Otp29 && cx.settings.verbatim {
        shown.text = written(&Term::string(&shown.text));
    }
    let entry = cx.error(field.at, RecordProblem::UndefinedField(shown, field.atom));
    entry.guess(guess).label_in(definition.place, "the record is defined here");
    false
}

/// A name of this module's own record, without the module.
pub(crate) fn local_name(cx: &Context<'_>, record: RecordName) -> RecordName {
    match record {
        RecordName::Remote(module, name) if Some(module) == cx.module => RecordName::Local(name),
        other => other,
    }
}
