//! Tuple records and native records: their definitions and their uses.

use std::cell::Cell;
use std::rc::Rc;

use diagnostic::Location;
use erl_parse::ast::{
    Expr, ExprKind, FieldDefinition, Name, Record, RecordDefinition, RecordField, RecordName, Template,
};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Release, Term, recurse};

use crate::functions::{Node, Use};
use crate::linter::Linter;
use crate::options::Warn;
use crate::report::Place;
use crate::support::{Names, constant, list_parts, written};
use crate::variables::Twins;

problems! {
    /// A mistake in the definition or use of a record.
    enum RecordProblem {
        Undefined(record: Atom) = "undefined_record", "record {record} undefined"
            => "a record must be defined, or its header included, above its first use";
        UndefinedNative(record: Atom) = "undefined_native_record", "native record {record} undefined";
        Redefined(record: Atom) = "redefine_record", "record {record} already defined";
        AlreadyImported(import: (Atom, Atom)) = "redefine_imported_record",
            "record {} already imported from {}", import.1, import.0;
        AlreadyLocal(record: Atom) = "redefine_local_record", "record {} is already defined locally", record.as_str();
        UndefinedField(record: String, field: Atom) = "undefined_field", "field {field} undefined in record {record}";
        RepeatedField(record: String, field: Atom) = "redefine_field", "field {field} already defined in record {record}";
        VariableField(record: String, field: Atom) = "field_name_is_variable",
            "field {field} is not an atom or _ in record {record}";
        NoValue(record: String, field: Atom) = "novalue", "field {field} is not initialized in native record {record}";
        IllegalDefault(record: Atom, field: Atom) = "illegal_native_record_default",
            "illegal default value for field {field} in native record {record}" => "it must be a constant";
        HugeDefault(record: Atom, field: Atom) = "default_too_large",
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
        Unused(record: Atom) = "unused_record", "record {record} is unused";
        Untyped(record: Atom) = "untyped_record", "record {record} has field(s) without type information";
        InHeader(record: Atom) = "native_record_header", "record {record} is defined in a header file"
            => "every module that includes it gets a record of its own; export and import it instead";
    }
}

/// A default that builds two records doubles their size, so a few lines could fill any memory.
const MAX_COPIED_DEFAULTS: u64 = 65_536;

/// A default value that is more than a leaf, or a field of a native record that has none.
struct NotableDefault<'a> {
    field: Atom,
    value: Option<&'a Expr>,
    /// What stands for the functions, imports and records that it uses.
    node: Option<Node>,
    /// How many defaults the records in it copy, directly or not.
    copies: u64,
}

pub(crate) struct Definition<'a> {
    pub native: bool,
    place: Place<'a>,
    fields: Names,
    defaults: Vec<NotableDefault<'a>>,
    typed: bool,
    used: Cell<bool>,
}

impl<'a> Definition<'a> {
    fn omitted<'d>(&'d self, given: &'d Names) -> impl Iterator<Item = &'d NotableDefault<'a>> {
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
    fn is_native(&self) -> bool {
        !matches!(self, Known::Here(definition) if !definition.native)
    }
}

#[derive(Default)]
pub(crate) struct Records<'a> {
    definitions: FxHashMap<Atom, Rc<Definition<'a>>>,
    imports: FxHashMap<Atom, Atom>,
    /// Names in `-export_record` that have been reported.
    refused_exports: FxHashSet<Atom>,
    /// Counts the defaults that record expressions copy.
    copied: u64,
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
}

fn given(fields: &[RecordField]) -> Names {
    let mut names = Names::default();
    for name in fields.iter().filter_map(|field| field.name.as_atom()) {
        names.insert(name);
    }
    names
}

fn wildcard(fields: &[RecordField]) -> Option<Location> {
    fields.iter().find(|field| matches!(field.name.kind, ExprKind::Var(Atom::UNDERSCORE))).map(|field| field.name.at)
}

pub(crate) fn is_never_record(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Comprehension(comprehension) => matches!(comprehension.template, Template::List(_)),
        ExprKind::Cons(..)
        | ExprKind::RecordIndex(..)
        | ExprKind::Fun(..)
        | ExprKind::LocalFun(_)
        | ExprKind::ExternalFun(_) => true,
        _ => is_atomic(expr),
    }
}

pub(crate) fn is_atomic(expr: &Expr) -> bool {
    use ExprKind::{Atom, BigInteger, Char, Float, Integer, Nil, String};
    matches!(expr.kind, Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil)
}

fn is_native_default(expr: &Expr) -> bool {
    recurse(|| match &expr.kind {
        ExprKind::Cons(..) => list_parts(expr).all(is_native_default),
        ExprKind::Tuple(elements) => elements.iter().all(is_native_default),
        ExprKind::Map(None, fields) => fields.iter().all(|f| is_native_default(&f.key) && is_native_default(&f.value)),
        ExprKind::Binary(segments) => segments.iter().all(|segment| matches!(segment.value.kind, ExprKind::String(_))),
        _ => is_atomic(expr) || constant(expr).is_some_and(|value| !matches!(value, Term::Cons(_) | Term::Nil)),
    })
}

/// What is done with the fields that an expression lists.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Build,
    Update,
    Match,
}

impl<'a> Linter<'a> {
    pub fn define_record(&mut self, record: &'a RecordDefinition, place: Place<'a>) {
        let name = record.name;
        if let Some(first) = self.records.definitions.get(&name) {
            self.report.error(place, RecordProblem::Redefined(name)).label_in(first.place, "first defined here");
            return;
        }
        if let Some(&module) = self.records.imports.get(&name) {
            self.report.error(place, RecordProblem::AlreadyImported((module, name)));
            return;
        }
        let (mut fields, mut defaults) = (Names::default(), Vec::new());
        for field in &record.fields {
            if fields.insert(field.name.atom) {
                defaults.extend(self.default_value(record, field));
            } else {
                self.repeated_field(RecordName::Local(name), field.name.atom, field.at);
            }
        }
        let typed = record.fields.is_empty() || !record.native && record.fields.iter().all(|field| field.ty.is_some());
        let definition = Definition { native: record.native, place, fields, defaults, typed, used: Cell::new(false) };
        self.records.definitions.insert(name, Rc::new(definition));
        self.check_field_types(record);
    }

    fn default_value(&mut self, record: &RecordDefinition, field: &'a FieldDefinition) -> Option<NotableDefault<'a>> {
        let default = |value, node| NotableDefault { field: field.name.atom, value, node, copies: 0 };
        let Some(value) = &field.default else { return record.native.then(|| default(None, None)) };
        if is_atomic(value) {
            self.leaf(value);
            return None;
        }
        if record.native {
            if !is_native_default(value) {
                self.error(field.at, RecordProblem::IllegalDefault(record.name, field.name.atom));
            }
            return Some(default(Some(value), None));
        }
        let (node, reported, mark) = (self.functions.add_node(), self.report.entries.len(), self.scope.mark());
        let outer = (std::mem::replace(&mut self.functions.current, node), self.functions.loads_nifs);
        (self.at_top_of_default, self.records.copied) = (true, 0);
        self.expr(value);
        self.at_top_of_default = false;
        self.scope.unbind(mark, drop);
        (self.functions.current, self.functions.loads_nifs) = outer;
        let copies = self.records.copied;
        if copies > MAX_COPIED_DEFAULTS {
            self.error(field.at, RecordProblem::HugeDefault(record.name, field.name.atom));
        }
        (!self.report.has_errors_since(reported)).then(|| NotableDefault { copies, ..default(Some(value), Some(node)) })
    }

    pub fn import_records(&mut self, module: Atom, names: &[Atom], place: Place<'a>) {
        self.check_module_name(module, place);
        let reported = self.report.entries.len();
        for &name in names {
            if self.records.definitions.contains_key(&name) {
                self.report.error(place, RecordProblem::AlreadyLocal(name));
            } else if let Some(&first) = self.records.imports.get(&name) {
                self.report.error(place, RecordProblem::AlreadyImported((first, name)));
            }
        }
        if !self.report.has_errors_since(reported) {
            self.records.imports.extend(names.iter().map(|&name| (name, module)));
        }
    }

    pub fn export_records(&mut self, names: &Term, place: Place<'a>) {
        let mut rest = names;
        while let Term::Cons(cell) = rest
            && let Term::Atom(name) = cell.head
        {
            rest = &cell.tail;
            self.records.mark_used(name);
            let problem = match self.records.definitions.get(&name) {
                Some(definition) if definition.native => continue,
                _ if !self.records.refused_exports.insert(name) => RecordProblem::ExportedTwice(name),
                Some(_) => RecordProblem::ExportedTuple,
                None => RecordProblem::UndefinedNative(name),
            };
            self.report.error(place, problem);
        }
        if !matches!(rest, Term::Nil) {
            self.report.error(place, RecordProblem::BadExport);
        }
    }

    pub fn require_record(&mut self, name: Atom, place: Place<'a>) {
        self.find_record_at(RecordName::Local(name), place);
    }

    /// Looks a record up and notes its use, or reports that there is none.
    pub fn find_record(&mut self, name: RecordName, at: Location) -> Option<Known<'a>> {
        self.find_record_at(name, self.place(at))
    }

    fn find_record_at(&mut self, record: RecordName, place: Place<'a>) -> Option<Known<'a>> {
        let (RecordName::Local(name) | RecordName::Remote(_, name)) = record else { return Some(Known::Elsewhere) };
        let definition = self.records.definitions.get(&name);
        if let Some(definition) = definition
            && !self.functions.defer(Use::Record(name))
        {
            definition.used.set(true);
        }
        match (record, definition) {
            (RecordName::Remote(module, _), _) if Some(module) != self.module => Some(Known::Elsewhere),
            (_, Some(definition)) => Some(Known::Here(definition.clone())),
            (RecordName::Local(_), None) if self.records.imports.contains_key(&name) => Some(Known::Elsewhere),
            _ => {
                let known = self.records.definitions.keys().chain(self.records.imports.keys()).copied();
                let guess = self.suggester.name(name, known);
                self.report.error(place, RecordProblem::Undefined(name)).guess(guess);
                None
            }
        }
    }

    /// Looks up the record of an expression, in which only a native record can have a module name.
    fn find_for_expression(&mut self, name: RecordName, at: Location) -> Option<Known<'a>> {
        let known = self.find_record(name, at)?;
        if let RecordName::Remote(_, name) = name
            && !known.is_native()
        {
            self.error(at, RecordProblem::UndefinedNative(name));
            return None;
        }
        Some(known)
    }

    /// The record's name as the messages about fields show it.
    fn shown(&self, record: RecordName) -> String {
        match record {
            RecordName::Local(name) if self.settings.release < Release::Otp29 => name.to_string(),
            RecordName::Local(name) => name.as_str().to_owned(),
            RecordName::Remote(module, name) => format!("#{module}:{name}"),
            RecordName::Anonymous => "_".to_owned(),
        }
    }

    pub fn repeated_field(&mut self, record: RecordName, field: Atom, at: Location) {
        self.error(at, RecordProblem::RepeatedField(self.shown(record), field));
    }

    /// Whether the record has the field. For a native record, whose definition may change, `lenient` makes a
    /// missing field a warning.
    pub fn check_field(&mut self, record: RecordName, definition: &Definition<'a>, field: Name, lenient: bool) -> bool {
        if definition.fields.contains(field.atom) {
            return true;
        }
        let mut shown = self.shown(record);
        if definition.native && lenient {
            self.warn_if(Warn::UndefinedField, field.at, RecordProblem::UndefinedField(shown, field.atom));
            return false;
        }
        let guess = self.suggester.name(field.atom, definition.fields.as_slice().iter().copied());
        if guess.is_some() && self.settings.release >= Release::Otp29 && self.settings.verbatim {
            shown = written(&Term::string(&shown));
        }
        let entry = self.error(field.at, RecordProblem::UndefinedField(shown, field.atom));
        entry.guess(guess).label_in(definition.place, "the record is defined here");
        false
    }

    /// Checks the name of one listed field, and tells whether its value is to be checked.
    fn listed_field(
        &mut self,
        record: RecordName,
        known: &Known<'a>,
        field: &RecordField,
        seen: &mut Names,
        purpose: Purpose,
    ) -> bool {
        let at = field.name.at;
        match field.name.kind {
            ExprKind::Atom(atom) => {
                let unchecked = purpose == Purpose::Update && matches!(known, Known::Elsewhere);
                if !seen.insert(atom) && !unchecked {
                    self.repeated_field(record, atom, field.at);
                    return false;
                }
                let Known::Here(definition) = known else { return true };
                let lenient = purpose != Purpose::Build || matches!(record, RecordName::Remote(..));
                // The value of a field that only draws a warning is still compiled.
                self.check_field(record, definition, Name { at, atom }, lenient) || definition.native && lenient
            }
            ExprKind::Var(Atom::UNDERSCORE) if known.is_native() => {
                self.error(at, RecordProblem::NativeWildcard);
                false
            }
            ExprKind::Var(Atom::UNDERSCORE) => {
                let first = seen.insert(Atom::UNDERSCORE);
                if !first {
                    self.error(at, RecordProblem::IdleWildcard);
                }
                first
            }
            ref other => {
                let variable = if let ExprKind::Var(name) = other { *name } else { Atom::UNDEFINED };
                let shown = if let RecordName::Local(name) = record { name.to_string() } else { self.shown(record) };
                self.error(at, RecordProblem::VariableField(shown, variable));
                self.sweeps += 1;
                false
            }
        }
    }

    /// Checks the fields of an expression with `check`, and gives their names.
    fn field_values(
        &mut self,
        record: &'a Record,
        known: &Known<'a>,
        purpose: Purpose,
        check: fn(&mut Self, &'a Expr),
    ) -> Names {
        let mut seen = Names::default();
        self.parts(&record.fields, Twins::Matched, |this, field| {
            if this.listed_field(record.name, known, field, &mut seen, purpose) {
                check(this, &field.value);
            }
        });
        seen
    }

    pub fn record(&mut self, record: &'a Record, at: Location) {
        match (&record.base, record.name) {
            (Some(base), _) => self.update_record(record, base, at),
            (None, RecordName::Anonymous) => _ = self.error(at, RecordProblem::UndefinedNative(Atom::UNDERSCORE)),
            (None, _) => self.build_record(record, at),
        }
    }

    fn build_record(&mut self, record: &'a Record, at: Location) {
        let Some(known) = self.find_for_expression(record.name, at) else { return };
        let reported = self.report.entries.len();
        let given = self.field_values(record, &known, Purpose::Build, Self::expr);
        let Known::Here(definition) = known else { return };
        if definition.native && self.report.has_errors_since(reported) {
            return;
        }
        for default in definition.omitted(&given) {
            self.records.copied += 1 + default.copies;
            match (default.node, default.value) {
                (Some(node), _) => self.functions.use_node(node),
                (None, Some(value)) => self.copy_default(value, at, Self::expr),
                (None, None) => {
                    let problem = RecordProblem::NoValue(self.shown(record.name), default.field);
                    match record.name {
                        RecordName::Remote(..) => _ = self.warn_if(Warn::NoValue, at, problem),
                        _ => _ = self.error(at, problem),
                    }
                }
            }
        }
    }

    /// Checks a default value as if it were written where the record is built.
    fn copy_default(&mut self, value: &'a Expr, at: Location, check: fn(&mut Self, &'a Expr)) {
        let (outer, mark) = (self.copied_to, self.scope.mark());
        self.copied_to.get_or_insert(at);
        check(self, value);
        self.scope.unbind(mark, drop);
        self.copied_to = outer;
    }

    pub fn record_in_guard(&mut self, record: &'a Record, at: Location) {
        match self.find_for_expression(record.name, at) {
            Some(ref known @ Known::Here(ref definition)) if !definition.native => {
                let given = self.field_values(record, known, Purpose::Build, Self::guard_expr);
                let reported = self.report.entries.len();
                for value in definition.omitted(&given).filter_map(|default| default.value) {
                    self.copy_default(value, at, Self::guard_expr);
                }
                self.report.drop_warnings_since(reported);
            }
            Some(_) => _ = self.error(at, RecordProblem::NativeInGuard),
            None => {}
        }
    }

    fn update_record(&mut self, record: &'a Record, base: &'a Expr, at: Location) {
        let group = self.scope.group();
        self.record_base(base, at);
        self.scope.set_aside(group.start);
        let known = self.find_for_expression(record.name, at);
        if let Some(known) = &known {
            self.field_values(record, known, Purpose::Update, Self::expr);
            self.scope.set_aside(group.start);
        }
        self.join(group, Twins::Unrelated);
        match (record.name, wildcard(&record.fields)) {
            (RecordName::Local(name), Some(at))
                if known.map_or(self.settings.release < Release::Otp29, |known| !known.is_native()) =>
            {
                self.error(at, RecordProblem::WildcardInUpdate(name));
                self.scope.unbind(group.start, drop);
            }
            _ => self.check_literal_update(base, at),
        }
    }

    pub fn record_base(&mut self, base: &'a Expr, at: Location) {
        if is_never_record(base) {
            self.warning(at, RecordProblem::Invalid);
        }
        self.expr(base);
    }

    pub fn record_access(&mut self, record: RecordName, field: Name, at: Location) {
        if let Some(Known::Here(definition)) = self.find_for_expression(record, at) {
            self.check_field(record, &definition, field, true);
        }
    }

    pub fn record_index(&mut self, name: Atom, field: Name, at: Location) {
        let record = RecordName::Local(name);
        match self.find_record(record, at) {
            Some(Known::Here(definition)) if !definition.native => {
                _ = self.check_field(record, &definition, field, false)
            }
            Some(_) => _ = self.error(at, RecordProblem::NativeIndex(name, field.atom)),
            None => {}
        }
    }

    /// A name of this module's own record, without the module.
    pub fn local_name(&self, record: RecordName) -> RecordName {
        match record {
            RecordName::Remote(module, name) if Some(module) == self.module => RecordName::Local(name),
            other => other,
        }
    }

    pub fn record_pattern(&mut self, record: &'a Record, at: Location) {
        let name = self.local_name(record.name);
        let Some(known) = self.find_record(name, at) else { return };
        let (mark, mut seen) = (self.scope.mark(), Names::default());
        for field in &record.fields {
            if self.listed_field(name, &known, field, &mut seen, Purpose::Match) {
                self.subpattern(&field.value);
            } else {
                // After a bad field, erlc forgets what the fields before it bind.
                self.scope.unbind(mark, drop);
            }
        }
        if let (Known::Here(definition), Some(at)) = (&known, wildcard(&record.fields))
            && !definition.native
            && definition.fields.as_slice().iter().all(|&field| seen.contains(field))
        {
            self.error(at, RecordProblem::IdleWildcard);
        }
    }

    pub fn record_info(&mut self, arguments: &[Expr], name_at: Location, at: Location) {
        let Some((question, name)) = arguments[0].as_atom().zip(arguments[1].as_atom()) else {
            self.error(at, RecordProblem::IllegalInfo);
            return;
        };
        if !matches!(question.as_str(), "fields" | "size") {
            self.error(arguments[0].at, RecordProblem::IllegalInfo);
        } else if self.settings.release < Release::Otp29 {
            self.require_record(name, self.place(name_at));
        } else if self.records.definitions.get(&name).is_none_or(|definition| definition.native) {
            self.error(arguments[0].at, RecordProblem::NativeInfo);
        }
    }

    pub fn check_records(&mut self) {
        for (&name, definition) in &self.records.definitions {
            let in_header = self.main_file.map(|main| main != definition.place.file);
            let problems = [
                (Warn::UnusedRecord, in_header == Some(false) && !definition.used.get(), RecordProblem::Unused(name)),
                (Warn::UntypedRecord, !definition.typed, RecordProblem::Untyped(name)),
                (Warn::NativeRecordHeader, in_header == Some(true) && definition.native, RecordProblem::InHeader(name)),
            ];
            for (switch, applies, problem) in problems {
                if applies && self.settings.warns(switch) {
                    self.report.warning(definition.place, problem);
                }
            }
        }
    }
}
