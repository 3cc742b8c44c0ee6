//! Records: the core tree for what tuple records expand to, and for native records, which keep their own operations.

use diagnostic::Location;
use erl_parse::ast::{self, Attribute, ExprKind, Form, RecordName};
use term::{Atom, Term, atom};

use super::Lowerer;
use super::pattern::Head;
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Line, RecordId, Test};
use crate::records::{Expansion, Initial, Shape, as_record_test};
use crate::tree::{Expr, Failure, NativeRecord, Op, Pattern};

impl<'a> Lowerer<'a, '_> {
    /// Lowers `expr`, if it is about a record and names only what is defined.
    pub(super) fn record_expr(&mut self, expr: &ast::Expr) -> Option<Expr<'a>> {
        if let Some(expansion) = self.declared.tuples.expand(expr) {
            return Some(self.tuple_operation(expr.at, expansion));
        }
        match &expr.kind {
            ExprKind::Record(record) => self.native_record(expr.at, self.declared.native_record(record.name)?, record),
            ExprKind::RecordField(base, name, field) => {
                let (id, value) = (self.declared.native_record(*name)?, self.expr(base));
                Some(self.apply(self.line(leftmost(base)), Op::RecordField(id, field.atom), &[value]))
            }
            ExprKind::Call(callee, arguments) => {
                let (subject, name) = as_record_test(callee, arguments)?;
                let module = match self.declared.native_record(RecordName::Local(name))? {
                    RecordId::External(module, _) => module,
                    _ => self.declared.module,
                };
                let arguments = [self.expr(subject), self.literal(module), self.literal(name)];
                Some(self.call_remote(Line::NONE, Atom::ERLANG, atom!("is_record"), &arguments))
            }
            _ => None,
        }
    }

    fn tuple_operation(&mut self, at: Location, expansion: Expansion) -> Expr<'a> {
        match expansion {
            Expansion::Constant(value) => self.literal(value),
            Expansion::Tuple(initials) => self.new_tuple(at, &initials),
            Expansion::Element(tuple, shape, index) => {
                let (at, tuple) = (leftmost(tuple), self.expr(tuple));
                let Some(shape) = shape else {
                    return self.call_named(at, Atom::ERLANG, atom!("element"), &[self.literal(index + 1), tuple]);
                };
                self.written(at, self.apply(self.line(at), Op::Element(index), &[self.checked(at, shape, tuple)]))
            }
            Expansion::Update(tuple, shape, elements, at) => {
                let values = self.arguments(elements.iter().map(|&(_, value)| value).chain([tuple]));
                let checked = self.checked(at, shape, values[elements.len()]);
                if elements.is_empty() {
                    return checked;
                }
                let pairs = elements.iter().zip(values).flat_map(|(&(index, _), value)| [self.literal(index), value]);
                let arguments: Exprs = pairs.chain([checked]).collect();
                self.written(at, self.apply(self.line(at), Op::UpdateTuple(shape.size), &arguments))
            }
            Expansion::Test(subject, Shape { tag, size }) => {
                let subject = self.expr(subject);
                self.test(Test::Tagged(tag, size), subject)
            }
        }
    }

    fn new_tuple(&mut self, at: Location, initials: &[Initial]) -> Expr<'a> {
        let given =
            initials.iter().filter_map(|initial| if let Initial::Given(value) = initial { Some(*value) } else { None });
        let mut given = self.arguments(given).into_iter();
        let before = self.borrowed.replace(self.place(at));
        let elements = initials.iter().filter_map(|initial| match *initial {
            Initial::Given(_) => given.next(),
            Initial::Default(default) => Some(self.scoped(|this| this.expr(default))),
            Initial::Atom(atom) => Some(self.literal(atom)),
        });
        let elements: Exprs = elements.collect();
        self.borrowed = before;
        self.tuple(&elements)
    }

    fn checked(&self, at: Location, Shape { tag, size }: Shape, value: Expr<'a>) -> Expr<'a> {
        self.apply(self.line(at), Op::Require(Test::Tagged(tag, size), Failure::BadRecord), &[value])
    }

    fn native_record(&mut self, at: Location, id: RecordId, record: &ast::Record) -> Option<Expr<'a>> {
        let mut values = self.arguments(record.base.iter().chain(record.fields.iter().map(|f| &f.value))).into_iter();
        let mut arguments: Exprs = values.by_ref().take(record.base.iter().len()).collect();
        for (field, value) in record.fields.iter().zip(values) {
            arguments.extend([self.literal(field.name.as_atom()?), value]);
        }
        let (at, op) =
            record.base.as_ref().map_or((at, Op::MakeRecord(id)), |base| (leftmost(base), Op::UpdateRecord(id)));
        Some(self.written(at, self.apply(self.line(at), op, &arguments)))
    }

    pub(super) fn record_pattern(&mut self, head: &mut Head<'a>, at: Location, record: &ast::Record) -> Pattern<'a> {
        if let Some(id) = self.declared.native_record(record.name) {
            let fields = self.each(&record.fields, |this, field| {
                (field.name.as_atom().unwrap_or(Atom::UNDERSCORE), this.pattern(head, &field.value))
            });
            return Pattern::Record(self.alloc((id, fields)));
        }
        let Some((Shape { tag, size }, fields)) = self.declared.tuples.expand_pattern(record) else {
            self.malformed(at, "an undefined record or field");
            return Pattern::Never;
        };
        let tag = (0, Pattern::Literal(self.term(tag)));
        let fields = fields.into_iter().map(|(index, pattern)| (index, self.pattern(head, pattern)));
        let elements = [tag].into_iter().chain(fields).collect();
        self.tuple_pattern(size as usize, elements)
    }

    /// The definitions of the module's native records, with their defaults evaluated.
    pub(super) fn native_records(&mut self, forms: &[Form]) -> Vec<NativeRecord> {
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

    fn native_default(&mut self, field: &ast::FieldDefinition) -> Option<Term> {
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
