//! Records: tuple records become tuple operations, and native records keep their own.

use std::cell::OnceCell;

use diagnostic::Location;
use erl_parse::ast::{self, Attribute, ExprKind, Form, Name, RecordName};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Atom, Term, atom};

use crate::Lowerer;
use crate::expr::Exprs;
use crate::ops::{Line, RecordId, Test, TypeTest};
use crate::pattern::Head;
use crate::tree::{Expr, Failure, NativeRecord, Op, Pattern};

/// Patterns for some elements of a tuple, by index.
type Elements<'a> = SmallVec<[(u32, &'a ast::Expr); 8]>;

#[derive(Default)]
pub(crate) struct Records<'a> {
    tuples: FxHashMap<Atom, TupleRecord<'a>>,
    native: FxHashMap<Atom, RecordId>,
}

struct TupleRecord<'a> {
    fields: &'a [ast::FieldDefinition],
    /// Built on first use, since most records in a header have none.
    indices: OnceCell<FxHashMap<Atom, u32>>,
}

impl TupleRecord<'_> {
    fn size(&self) -> u32 {
        self.fields.len() as u32 + 1
    }

    /// The field's place in the tuple, where the tag is 0.
    fn index(&self, field: Atom) -> Option<u32> {
        self.indices
            .get_or_init(|| self.fields.iter().map(|field| field.name.atom).zip(1..).collect())
            .get(&field)
            .copied()
    }
}

/// `None` for `_`.
fn field_name(field: &ast::RecordField) -> Option<Atom> {
    if let ExprKind::Atom(name) = field.name.kind { Some(name) } else { None }
}

/// Where the value of a field of a new record comes from.
#[derive(Clone, Copy)]
enum Initial<'a> {
    Given(&'a ast::Expr),
    Default(Option<&'a ast::Expr>),
}

impl<'a> Records<'a> {
    pub fn define(&mut self, definition: &'a ast::RecordDefinition) {
        if definition.native {
            self.native.insert(definition.name, RecordId::Local(definition.name));
        } else {
            self.tuples.insert(definition.name, TupleRecord { fields: &definition.fields, indices: OnceCell::new() });
        }
    }

    pub fn import(&mut self, module: Atom, names: &[Atom]) {
        self.native.extend(names.iter().map(|&name| (name, RecordId::External(module, name))));
    }

    fn native(&self, name: RecordName) -> Option<RecordId> {
        match name {
            RecordName::Local(name) => self.native.get(&name).copied(),
            RecordName::Remote(module, name) => Some(RecordId::External(module, name)),
            RecordName::Anonymous => Some(RecordId::Anonymous),
        }
    }

    fn tuple(&self, name: RecordName) -> Option<(Atom, &TupleRecord<'a>)> {
        let RecordName::Local(name) = name else { return None };
        Some((name, self.tuples.get(&name)?))
    }

    fn initials<'r>(&self, record: &'r ast::Record) -> Option<Vec<Initial<'r>>>
    where
        'a: 'r,
    {
        let (_, definition) = self.tuple(record.name)?;
        let rest = record.fields.iter().find(|field| field_name(field).is_none());
        let initial = |field: &'a ast::FieldDefinition| match rest {
            Some(rest) => Initial::Given(&rest.value),
            None => Initial::Default(field.default.as_ref()),
        };
        let mut values: Vec<_> = definition.fields.iter().map(initial).collect();
        for field in &record.fields {
            if let Some(name) = field_name(field) {
                values[definition.index(name)? as usize - 1] = Initial::Given(&field.value);
            }
        }
        Some(values)
    }

    /// The expression for each field of a new tuple record; `None` where it is `undefined`.
    pub fn initial_values<'r>(&self, record: &'r ast::Record) -> Option<impl Iterator<Item = Option<&'r ast::Expr>>>
    where
        'a: 'r,
    {
        Some(self.initials(record)?.into_iter().map(|initial| match initial {
            Initial::Given(value) => Some(value),
            Initial::Default(value) => value,
        }))
    }
}

impl<'a> Lowerer<'a> {
    pub(crate) fn record(&mut self, at: Location, record: &'a ast::Record) -> Expr<'a> {
        let lowered = match (self.records.native(record.name), &record.base) {
            (Some(id), _) => self.native_record(at, id, record),
            (None, None) => self.new_tuple_record(at, record),
            (None, Some(base)) => self.updated_tuple_record(base, record),
        };
        lowered.unwrap_or_else(|| self.malformed(at, "an undefined record or field"))
    }

    fn new_tuple_record(&mut self, at: Location, record: &'a ast::Record) -> Option<Expr<'a>> {
        let (tag, _) = self.records.tuple(record.name)?;
        let initials = self.records.initials(record)?;
        let given =
            initials.iter().filter_map(|initial| if let Initial::Given(value) = initial { Some(*value) } else { None });
        let mut given = self.arguments(given).into_iter();
        let undefined = self.literal(Atom::UNDEFINED);
        let mut elements = Exprs::from_elem(self.literal(tag), 1);
        let line = self.line(at);
        let before = self.borrowed_line.replace(line);
        elements.extend(initials.into_iter().filter_map(|initial| match initial {
            Initial::Given(_) => given.next(),
            Initial::Default(Some(default)) => Some(self.scoped(|this| this.expr(default))),
            Initial::Default(None) => Some(undefined),
        }));
        self.borrowed_line = before;
        Some(self.tuple(&elements))
    }

    fn updated_tuple_record(&mut self, base: &'a ast::Expr, record: &'a ast::Record) -> Option<Expr<'a>> {
        let mut values = self.arguments(record.fields.iter().map(|field| &field.value).chain([base]));
        let (tag, definition) = self.records.tuple(record.name)?;
        let indices = record.fields.iter().map(|field| definition.index(field_name(field)?));
        let indices: SmallVec<[u32; 8]> = indices.collect::<Option<_>>()?;
        let first = record.fields.iter().zip(&indices).min_by_key(|(_, index)| **index);
        let line = self.line(first.map_or(base.at, |(field, _)| field.at));
        let checked = self.require_record(line, tag, definition.size(), values.pop()?);
        if indices.is_empty() {
            return Some(checked);
        }
        let pairs = indices.iter().zip(values).flat_map(|(&index, value)| [self.literal(index), value]);
        Some(self.apply(line, Op::UpdateTuple(definition.size()), &pairs.chain([checked]).collect::<Exprs>()))
    }

    fn require_record(&self, line: Line, tag: Atom, size: u32, value: Expr<'a>) -> Expr<'a> {
        self.apply(line, Op::Require(Test::Tagged(tag, size), Failure::BadRecord), &[value])
    }

    fn native_record(&mut self, at: Location, id: RecordId, record: &'a ast::Record) -> Option<Expr<'a>> {
        let mut values = self.arguments(record.base.iter().chain(record.fields.iter().map(|f| &f.value))).into_iter();
        let mut arguments: Exprs = values.by_ref().take(record.base.iter().len()).collect();
        for (field, value) in record.fields.iter().zip(values) {
            arguments.extend([self.literal(field_name(field)?), value]);
        }
        Some(match &record.base {
            Some(base) => self.apply(self.line(leftmost(base)), Op::UpdateRecord(id), &arguments),
            None => self.apply(self.line(at), Op::MakeRecord(id), &arguments),
        })
    }

    pub(crate) fn record_field(&mut self, base: &'a ast::Expr, name: RecordName, field: Name) -> Expr<'a> {
        let (line, value) = (self.line(leftmost(base)), self.expr(base));
        if let Some(id) = self.records.native(name) {
            return self.apply(line, Op::RecordField(id, field.atom), &[value]);
        }
        match self.records.tuple(name).and_then(|(tag, record)| Some((tag, record.size(), record.index(field.atom)?))) {
            Some((tag, size, index)) => {
                self.apply(line, Op::Element(index), &[self.require_record(line, tag, size, value)])
            }
            None => self.malformed(field.at, "an undefined record or field"),
        }
    }

    pub(crate) fn record_index(&mut self, name: Atom, field: Name) -> Expr<'a> {
        match self.records.tuples.get(&name).and_then(|record| record.index(field.atom)) {
            Some(index) => self.literal(index + 1),
            None => self.malformed(field.at, "an undefined record or field"),
        }
    }

    pub(crate) fn record_info(&self, what: Atom, name: Atom) -> Option<Expr<'a>> {
        let record = self.records.tuples.get(&name)?;
        match what.as_str() {
            "size" => Some(self.literal(record.size())),
            "fields" => Some(self.literal(Term::list(record.fields.iter().map(|field| field.name.atom.into())))),
            _ => None,
        }
    }

    pub(crate) fn is_record(&mut self, subject: Expr<'a>, name: Atom) -> Option<Expr<'a>> {
        Some(match self.records.native.get(&name) {
            Some(&RecordId::External(module, name)) => self.is_native_record(subject, module, name),
            Some(_) => self.is_native_record(subject, self.module, name),
            None => self.test(Test::Tagged(name, self.records.tuples.get(&name)?.size()), subject),
        })
    }

    pub(crate) fn is_native_record(&mut self, subject: Expr<'a>, module: Atom, name: Atom) -> Expr<'a> {
        self.with_value(subject, |this, subject| {
            let any = this.test(Test::Is(TypeTest::NativeRecord), subject);
            this.short_circuit(Line::NONE, false, any, this.test(Test::RecordNamed(module, name), subject))
        })
    }

    pub(crate) fn record_pattern(&mut self, head: &mut Head<'a>, at: Location, record: &'a ast::Record) -> Pattern<'a> {
        if let Some(id) = self.records.native(record.name) {
            let fields = self.each(&record.fields, |this, field| {
                (field_name(field).unwrap_or(Atom::UNDERSCORE), this.pattern(head, &field.value))
            });
            return Pattern::Record(self.alloc((id, fields)));
        }
        let Some((tag, size, fields)) = self.matched_fields(record) else {
            self.malformed(at, "an undefined record or field");
            return Pattern::Never;
        };
        let tag = (0, Pattern::Literal(self.term(tag)));
        let fields = fields.into_iter().map(|(index, pattern)| (index, self.pattern(head, pattern)));
        let elements = [tag].into_iter().chain(fields).collect();
        self.tuple_pattern(size as usize, elements)
    }

    /// A tuple record's tag and size, and the patterns of its fields by ascending index.
    fn matched_fields(&self, record: &'a ast::Record) -> Option<(Atom, u32, Elements<'a>)> {
        let (tag, definition) = self.records.tuple(record.name)?;
        let named = record.fields.iter().map(|field| Some((definition.index(field_name(field)?)?, &field.value)));
        let mut fields: SmallVec<_> = match named.collect() {
            Some(fields) => fields,
            None => (1..).zip(self.records.initial_values(record)?.flatten()).collect(),
        };
        fields.sort_by_key(|(index, _)| *index);
        Some((tag, definition.size(), fields))
    }

    /// The definitions of the module's native records, with their defaults evaluated.
    pub(crate) fn native_records(&mut self, forms: &'a [Form]) -> Vec<NativeRecord> {
        let exported = |name: Atom| {
            forms.iter().any(|form| {
                matches!(form, Form::Attribute(_, Attribute::Other(attribute, names))
                    if *attribute == atom!("export_record") && names.elements().any(|listed| listed.as_atom() == Some(name)))
            })
        };
        let definitions = forms.iter().filter_map(|form| match form {
            Form::Attribute(_, Attribute::Record(definition)) if definition.native => Some(definition),
            _ => None,
        });
        definitions
            .map(|definition| {
                let fields = definition.fields.iter().map(|field| (field.name.atom, self.native_default(field)));
                NativeRecord { name: definition.name, exported: exported(definition.name), fields: fields.collect() }
            })
            .collect()
    }

    fn native_default(&mut self, field: &'a ast::FieldDefinition) -> Option<Term> {
        let default = field.default.as_ref()?;
        let value = self.constant(default).cloned();
        if value.is_none() {
            self.malformed(default.at, "a default of a native record that is not constant");
        }
        value
    }
}

/// Where an expression's text starts.
fn leftmost(mut expr: &ast::Expr) -> Location {
    // A long chain of accesses would be walked once for each of its links.
    for _ in 0..16 {
        expr = match &expr.kind {
            ExprKind::RecordField(left, ..) | ExprKind::BinaryOp(_, left, _) | ExprKind::Map(Some(left), _) => left,
            ExprKind::Record(record) if let Some(base) = &record.base => base,
            _ => break,
        };
    }
    expr.at
}
