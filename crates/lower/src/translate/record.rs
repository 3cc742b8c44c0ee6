//! Records: tuple records become tuple operations, and native records keep their own.

use diagnostic::Location;
use erl_parse::ast::{self, Attribute, ExprKind, Form, Name, RecordName};
use term::{Atom, Term, atom};

use super::Lowerer;
use super::pattern::Head;
use crate::declarations::Initial;
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Line, RecordId, Test};
use crate::tree::{Expr, Failure, NativeRecord, Op, Pattern};

impl<'a> Lowerer<'a> {
    pub(super) fn record(&mut self, at: Location, record: &'a ast::Record) -> Expr<'a> {
        let lowered = match (self.declared.native_record(record.name), &record.base) {
            (Some(id), _) => self.native_record(at, id, record),
            (None, None) => self.new_tuple_record(at, record),
            (None, Some(base)) => self.updated_tuple_record(base, record),
        };
        lowered.unwrap_or_else(|| self.malformed(at, "an undefined record or field"))
    }

    fn new_tuple_record(&mut self, at: Location, record: &'a ast::Record) -> Option<Expr<'a>> {
        let layout = self.declared.tuple_record(record.name)?;
        let (tag, initials) = (layout.tag, layout.initials(&record.fields)?);
        let given =
            initials.iter().filter_map(|initial| if let Initial::Given(value) = initial { Some(*value) } else { None });
        let mut given = self.arguments(given).into_iter();
        let undefined = self.literal(Atom::UNDEFINED);
        let mut elements = Exprs::from_elem(self.literal(tag), 1);
        let before = self.borrowed.replace(self.place(at));
        elements.extend(initials.into_iter().filter_map(|initial| match initial {
            Initial::Given(_) => given.next(),
            Initial::Default(default) => Some(self.scoped(|this| this.expr(default))),
            Initial::Undefined => Some(undefined),
        }));
        self.borrowed = before;
        Some(self.tuple(&elements))
    }

    fn updated_tuple_record(&mut self, base: &'a ast::Expr, record: &'a ast::Record) -> Option<Expr<'a>> {
        let mut values = self.arguments(record.fields.iter().map(|field| &field.value).chain([base]));
        let layout = self.declared.tuple_record(record.name)?;
        let updated = layout.named(&record.fields)?;
        let first = record.fields.iter().zip(&updated).min_by_key(|(_, (index, _))| *index);
        let at = first.map_or(base.at, |(field, _)| field.at);
        let line = self.line(at);
        let checked = self.require_record(line, layout.tag, layout.size(), values.pop()?);
        if updated.is_empty() {
            return Some(checked);
        }
        let pairs = updated.iter().zip(values).flat_map(|(&(index, _), value)| [self.literal(index), value]);
        Some(
            self.written(
                at,
                self.apply(line, Op::UpdateTuple(layout.size()), &pairs.chain([checked]).collect::<Exprs>()),
            ),
        )
    }

    fn require_record(&self, line: Line, tag: Atom, size: u32, value: Expr<'a>) -> Expr<'a> {
        self.apply(line, Op::Require(Test::Tagged(tag, size), Failure::BadRecord), &[value])
    }

    fn native_record(&mut self, at: Location, id: RecordId, record: &'a ast::Record) -> Option<Expr<'a>> {
        let mut values = self.arguments(record.base.iter().chain(record.fields.iter().map(|f| &f.value))).into_iter();
        let mut arguments: Exprs = values.by_ref().take(record.base.iter().len()).collect();
        for (field, value) in record.fields.iter().zip(values) {
            arguments.extend([self.literal(field.name.as_atom()?), value]);
        }
        let (at, op) =
            record.base.as_ref().map_or((at, Op::MakeRecord(id)), |base| (leftmost(base), Op::UpdateRecord(id)));
        Some(self.written(at, self.apply(self.line(at), op, &arguments)))
    }

    pub(super) fn record_field(&mut self, base: &'a ast::Expr, name: RecordName, field: Name) -> Expr<'a> {
        let (at, value) = (leftmost(base), self.expr(base));
        let line = self.line(at);
        if let Some(id) = self.declared.native_record(name) {
            return self.apply(line, Op::RecordField(id, field.atom), &[value]);
        }
        match self.declared.tuple_record(name).and_then(|layout| Some((layout, layout.index(field.atom)?))) {
            Some((_, index)) if self.options.no_strict_record_tests => {
                self.call_named(at, Atom::ERLANG, atom!("element"), &[self.literal(index + 1), value])
            }
            Some((layout, index)) => {
                let checked = self.require_record(line, layout.tag, layout.size(), value);
                self.written(at, self.apply(line, Op::Element(index), &[checked]))
            }
            None => self.malformed(field.at, "an undefined record or field"),
        }
    }

    pub(super) fn record_index(&mut self, name: Atom, field: Name) -> Expr<'a> {
        match self.declared.record_index(name, field.atom) {
            Some(index) => self.literal(index),
            None => self.malformed(field.at, "an undefined record or field"),
        }
    }

    pub(super) fn is_record(&mut self, subject: Expr<'a>, name: Atom) -> Option<Expr<'a>> {
        let record = RecordName::Local(name);
        Some(match self.declared.native_record(record) {
            Some(RecordId::External(module, name)) => self.is_native_record(subject, module, name),
            Some(_) => self.is_native_record(subject, self.declared.module, name),
            None => self.test(Test::Tagged(name, self.declared.tuple_record(record)?.size()), subject),
        })
    }

    fn is_native_record(&self, subject: Expr<'a>, module: Atom, name: Atom) -> Expr<'a> {
        self.call_remote(
            Line::NONE,
            Atom::ERLANG,
            atom!("is_record"),
            &[subject, self.literal(module), self.literal(name)],
        )
    }

    pub(super) fn record_pattern(&mut self, head: &mut Head<'a>, at: Location, record: &'a ast::Record) -> Pattern<'a> {
        if let Some(id) = self.declared.native_record(record.name) {
            let fields = self.each(&record.fields, |this, field| {
                (field.name.as_atom().unwrap_or(Atom::UNDERSCORE), this.pattern(head, &field.value))
            });
            return Pattern::Record(self.alloc((id, fields)));
        }
        let layout = self.declared.tuple_record(record.name);
        let Some((tag, size, fields)) = layout.and_then(|l| Some((l.tag, l.size(), l.matched(&record.fields)?))) else {
            self.malformed(at, "an undefined record or field");
            return Pattern::Never;
        };
        let tag = (0, Pattern::Literal(self.term(tag)));
        let fields = fields.into_iter().map(|(index, pattern)| (index, self.pattern(head, pattern)));
        let elements = [tag].into_iter().chain(fields).collect();
        self.tuple_pattern(size as usize, elements)
    }

    /// The definitions of the module's native records, with their defaults evaluated.
    pub(super) fn native_records(&mut self, forms: &'a [Form]) -> Vec<NativeRecord> {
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
