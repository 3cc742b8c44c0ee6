//! Tuple records, as tuples that dialyzer checks against their definitions, and native records.

use std::slice;

use erl_parse::ast::{Attribute, Expr, ExprKind, FieldDefinition, Form, Name, Record, RecordField, RecordName};
use lower::ops::RecordId;
use lower::records::{Elements, Expansion, Initial, Shape, as_record_test};
use rustc_hash::FxHashMap;
use term::{Atom, Term, atom};

use crate::Translator;
use crate::block::Value;
use crate::node::{Mark, NOWHERE, Node, Notes};
use crate::pattern::{Head, Variables};

pub(crate) fn native_fields(forms: &[Form]) -> FxHashMap<Atom, &[FieldDefinition]> {
    let definitions = forms.iter().filter_map(|form| match form {
        Form::Attribute(_, Attribute::Record(record)) if record.native => Some((record.name, &record.fields[..])),
        _ => None,
    });
    definitions.collect()
}

impl Translator<'_> {
    pub(crate) fn tuple_record(&mut self, expr: &Expr, expansion: Expansion) -> Value {
        let notes = self.at(expr.at);
        Value::Node(match expansion {
            Expansion::Constant(value @ Term::Cons(_)) => {
                let names: Vec<_> = value.elements().map(|name| notes.literal(name.clone())).collect();
                names.into_iter().rfold(notes.literal(Term::Nil), |tail, name| notes.cons(name, tail))
            }
            Expansion::Constant(value) => notes.literal(value),
            Expansion::Tuple(initials) => {
                notes.with(Mark::Record).tuple(self.side_by_side(initials, |this, initial| this.initial(expr, initial)))
            }
            Expansion::Element(base, shape, index) => self.element(base, shape, index),
            Expansion::Update(base, shape, elements, _) => {
                let ExprKind::Record(record) = &expr.kind else { return self.inexpressible(expr.at).into() };
                self.update(base, shape, &record.fields, elements)
            }
            Expansion::Test(subject, Shape { tag, size }) => {
                let subject = if self.checks.is_some() { self.simple(subject) } else { self.relocated(notes, subject) };
                notes.generated().bif(atom!("is_record"), [subject, notes.literal(tag), notes.literal(size)])
            }
        })
    }

    fn relocated(&mut self, notes: Notes, expr: &Expr) -> Node {
        let value = self.expr(expr);
        self.named_at(notes, value)
    }

    fn initial(&mut self, record: &Expr, initial: Initial) -> Node {
        match initial {
            Initial::Given(value) => self.simple(value),
            Initial::Atom(atom) => self.at(record.at).literal(atom),
            Initial::Default(value) => {
                let (place, floor) = (self.place, self.scope.hide());
                self.place = place.or(Some(record.at));
                let node = self.enclosed(|this| this.expr(value));
                self.place = place;
                self.scope.reveal(floor);
                self.operand(node)
            }
        }
    }

    /// The tag, and a new variable for each field.
    fn blank(&mut self, notes: Notes, Shape { tag, size }: Shape) -> Vec<Node> {
        [notes.literal(tag)].into_iter().chain((1..size).map(|_| self.temporary(notes))).collect()
    }

    /// `case Subject of Pattern -> Body end`, which fails with `badrecord`.
    fn unpack(&mut self, notes: Notes, subject: Node, head: Head, body: Node) -> Node {
        let otherwise = self.mismatch(notes, atom!("badrecord"), 1);
        self.case(notes, vec![subject], vec![(head, body), otherwise])
    }

    fn element(&mut self, base: &Expr, shape: Option<Shape>, index: u32) -> Node {
        let (notes, value) = (self.at(base.first_location()), self.expr(base));
        if let (Some(shape), None) = (shape, &self.checks) {
            let (subject, elements) = (self.subject(value), self.blank(notes, shape));
            let element = elements[index as usize].clone();
            let pattern = notes.generated().with(Mark::Record).tuple(elements);
            return self.unpack(notes, subject, Head::new(notes.generated(), vec![pattern]), element);
        }
        let tuple = self.operand(value);
        self.checks.iter_mut().zip(shape).for_each(|(checks, shape)| checks.require(notes, &tuple, shape));
        notes.bif(atom!("element"), [notes.literal(index + 1), tuple])
    }

    /// Takes the record apart and builds it anew, so that dialyzer checks the new fields.
    fn update(&mut self, base: &Expr, shape: Shape, fields: &[RecordField], elements: Elements) -> Node {
        let mut changes = Vec::new();
        for (field, (index, value)) in fields.iter().zip(elements) {
            let is_plain = matches!(value.kind, ExprKind::Var(_)) || erl_parse::normalise(value).is_ok();
            changes.push((index, if is_plain { self.simple(value) } else { self.relocated(self.at(field.at), value) }));
        }
        let (notes, value) = (self.at(base.at), self.expr(base));
        let (subject, mut elements) = (self.named(value), self.blank(notes, shape));
        let head = Head::new(notes, vec![notes.with(Mark::Record).tuple(elements.clone())]);
        changes.into_iter().for_each(|(index, value)| elements[index as usize] = value);
        self.unpack(notes, subject, head, notes.with(Mark::Record).tuple(elements))
    }

    pub(crate) fn record_pattern(&mut self, whole: &Expr, record: &Record, variables: &mut Variables) -> Node {
        let notes = self.at(whole.at);
        if let Some((shape, matched)) = self.declared.tuples.expand_pattern(record) {
            let mut elements = self.blank(notes, shape);
            matched.into_iter().for_each(|(index, it)| elements[index as usize] = self.pattern(it, variables));
            return notes.with(Mark::Record).tuple(elements);
        }
        let Some(id) = self.declared.native_record(record.name) else { return self.inexpressible(whole.at) };
        let values = self.patterns(record.fields.iter().map(|field| &field.value), variables);
        notes.record(NOWHERE.literal(atom!("ok")), native_name(id), self.pairs(&record.fields, values))
    }

    fn pairs(&mut self, fields: &[RecordField], values: Vec<Node>) -> Vec<Node> {
        let pair =
            |(field, value): (&RecordField, Node)| self.at(field.at).record_pair(self.simple(&field.name), value);
        fields.iter().zip(values).map(pair).collect()
    }

    pub(crate) fn native_record(&mut self, whole: &Expr, record: &Record) -> Value {
        let Some(id) = self.declared.native_record(record.name) else { return self.inexpressible(whole.at).into() };
        let Some(base) = &record.base else { return self.new_native(whole, id, &record.fields).into() };
        let (notes, value) = (self.at(base.first_location()), self.expr(base));
        let base = self.named(value);
        let values = self.operands(record.fields.iter().map(|field| &field.value));
        let pairs = self.pairs(&record.fields, values);
        let updated = if pairs.is_empty() { base.clone() } else { notes.record(base.clone(), native_name(id), pairs) };

        let is_accessible = |from| notes.primop(atom!("is_record_accessible"), [base.clone(), NOWHERE.literal(from)]);
        let is_named = |module: Atom, name: Atom| {
            NOWHERE.primop(atom!("is_native_record"), [base.clone(), NOWHERE.literal(module), NOWHERE.literal(name)])
        };
        let tests = match id {
            RecordId::Local(name) => vec![is_named(self.declared.module, name)],
            RecordId::External(module, name) => vec![is_named(module, name), is_accessible(atom!("external"))],
            RecordId::Anonymous => vec![is_accessible(atom!("auto_local"))],
        };
        let failure = notes.mismatch(atom!("badrecord"), slice::from_ref(&base));
        let tests = [notes.bif(atom!("is_record"), [base])].into_iter().chain(tests);
        tests.rfold(updated, |body, test| self.provided(notes, test, body, failure.clone())).into()
    }

    /// Dialyzer wants a record of this module with all its fields, in their order.
    fn new_native(&mut self, whole: &Expr, id: RecordId, given: &[RecordField]) -> Node {
        let (notes, none) = (self.at(whole.at), NOWHERE.literal(atom!("empty")));
        let RecordId::Local(name) = id else {
            let values = self.operands(given.iter().map(|field| &field.value));
            return notes.record(none, native_name(id), self.pairs(given, values));
        };
        let given: FxHashMap<_, _> = given.iter().map(|field| (field.name.as_atom(), &field.value)).collect();
        let initials = self.native_fields[&name].iter().filter_map(|field| {
            let value = given.get(&Some(field.name.atom)).map(|value| Initial::Given(value));
            Some((field, value.or(field.default.as_ref().map(Initial::Default))?))
        });
        let pair = |this: &mut Self, (field, initial): (&FieldDefinition, _)| {
            let own = if field.default.is_some() { notes } else { this.at(field.at) };
            own.record_pair(own.literal(field.name.atom), this.initial(whole, initial))
        };
        notes.record(none, native_name(id), self.side_by_side(initials, pair))
    }

    pub(crate) fn native_field(&mut self, base: &Expr, name: RecordName, field: Name) -> Node {
        let Some(id) = self.declared.native_record(name) else { return self.inexpressible(field.at) };
        let arguments = [self.simple(base), native_name(id), self.at(field.at).literal(field.atom)];
        self.at(base.first_location()).primop(atom!("record_field"), arguments)
    }

    /// The test, if this call is `is_record(Subject, name)` for a native record.
    pub(crate) fn native_test(&mut self, notes: Notes, callee: &Expr, arguments: &[Expr]) -> Option<Node> {
        let (subject, name) = as_record_test(callee, arguments)?;
        let module = match self.declared.native_record(RecordName::Local(name))? {
            RecordId::External(module, _) => module,
            _ => self.declared.module,
        };
        let arguments = [self.simple(subject), notes.literal(module), notes.literal(name)];
        Some(notes.generated().bif(atom!("is_record"), arguments))
    }
}

fn native_name(id: RecordId) -> Node {
    NOWHERE.literal(match id {
        RecordId::Local(name) => name.into(),
        RecordId::External(module, name) => Term::tuple([module.into(), name.into()]),
        RecordId::Anonymous => Term::Nil,
    })
}
