//! The one expansion of tuple records: what each piece of their syntax comes to, as an operation on tuples.
//!
//! `translate` writes these operations in the core tree, and `expand` as source. Neither knows what a record is.

use std::cell::OnceCell;

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, FieldDefinition, Record, RecordDefinition, RecordField, RecordName};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Atom, Term, atom};

/// The tuples of this size that start with this atom.
#[derive(Clone, Copy)]
pub struct Shape {
    pub tag: Atom,
    pub size: u32,
}

/// Where an element of a new tuple comes from.
#[derive(Clone, Copy)]
pub enum Initial<'a> {
    Given(&'a Expr),
    /// It is written elsewhere, so it sees no variables and has the place of the whole.
    Default(&'a Expr),
    Atom(Atom),
}

pub type Initials<'a> = SmallVec<[Initial<'a>; 16]>;

/// Expressions or patterns for some elements of a tuple, by index from 0.
pub type Elements<'a> = SmallVec<[(u32, &'a Expr); 8]>;

/// An expression without records at its top.
pub enum Expansion<'a> {
    Constant(Term),
    Tuple(Initials<'a>),
    /// An element of a tuple, which is first checked if it has a shape here.
    Element(&'a Expr, Option<Shape>, u32),
    /// A checked tuple with some elements replaced, which are evaluated before it. It fails at the location.
    Update(&'a Expr, Shape, Elements<'a>, Location),
    Test(&'a Expr, Shape),
}

pub struct TupleRecords<'a> {
    layouts: FxHashMap<Atom, Layout<'a>>,
    checks_access: bool,
}

struct Layout<'a> {
    shape: Shape,
    fields: &'a [FieldDefinition],
    /// Built on first use, since most records in a header have none.
    indices: OnceCell<FxHashMap<Atom, u32>>,
}

impl<'a> TupleRecords<'a> {
    pub fn new(checks_access: bool) -> Self {
        TupleRecords { layouts: FxHashMap::default(), checks_access }
    }

    pub fn define(&mut self, RecordDefinition { name, fields, .. }: &'a RecordDefinition) {
        let shape = Shape { tag: *name, size: fields.len() as u32 + 1 };
        self.layouts.insert(*name, Layout { shape, fields, indices: OnceCell::new() });
    }

    /// What `expr` comes to, if it is about a tuple record and names only what is defined.
    pub fn expand<'e>(&self, expr: &'e Expr) -> Option<Expansion<'e>>
    where
        'a: 'e,
    {
        Some(match &expr.kind {
            ExprKind::Record(record) => {
                let layout = self.layout(record.name)?;
                let Some(base) = &record.base else { return layout.initials(&record.fields).map(Expansion::Tuple) };
                let elements = layout.named(&record.fields)?;
                let first = record.fields.iter().zip(&elements).min_by_key(|(_, (index, _))| *index);
                let at = first.map_or(base.at, |(field, _)| field.at);
                Expansion::Update(base, layout.shape, elements, at)
            }
            ExprKind::RecordField(base, name, field) => {
                let layout = self.layout(*name)?;
                Expansion::Element(base, self.checks_access.then_some(layout.shape), layout.index(field.atom)?)
            }
            ExprKind::RecordIndex(name, field) => {
                Expansion::Constant((self.layouts.get(name)?.index(field.atom)? + 1).into())
            }
            ExprKind::Call(callee, arguments) => match as_record_test(callee, arguments) {
                Some((subject, name)) => Expansion::Test(subject, self.layouts.get(&name)?.shape),
                None => Expansion::Constant(self.info(callee, arguments)?),
            },
            _ => return None,
        })
    }

    /// The tuples that a pattern takes, and the elements after the tag that it looks at, by ascending index.
    pub fn expand_pattern<'e>(&self, record: &'e Record) -> Option<(Shape, Elements<'e>)>
    where
        'a: 'e,
    {
        let layout = self.layout(record.name)?;
        let mut elements = match layout.named(&record.fields) {
            Some(elements) => elements,
            None => (1..).zip(layout.initials(&record.fields)?.into_iter().filter_map(Initial::expr)).collect(),
        };
        elements.sort_by_key(|(index, _)| *index);
        Some((layout.shape, elements))
    }

    fn layout(&self, name: RecordName) -> Option<&Layout<'a>> {
        if let RecordName::Local(name) = name { self.layouts.get(&name) } else { None }
    }

    /// The value of a call, if it is to `record_info/2`.
    fn info(&self, callee: &Expr, arguments: &[Expr]) -> Option<Term> {
        let [what, name] = arguments else { return None };
        callee.as_atom().filter(|&function| function == atom!("record_info"))?;
        let layout = self.layouts.get(&name.as_atom()?)?;
        match what.as_atom()?.as_str() {
            "size" => Some(layout.shape.size.into()),
            "fields" => Some(Term::list(layout.fields.iter().map(|field| field.name.atom.into()))),
            _ => None,
        }
    }
}

/// The subject and the name in `is_record(Subject, name)`, which means this even where a function has that name.
pub fn as_record_test<'e>(callee: &Expr, arguments: &'e [Expr]) -> Option<(&'e Expr, Atom)> {
    let [subject, name] = arguments else { return None };
    let name = name.as_atom()?;
    let (module, function) = match &callee.kind {
        ExprKind::Atom(function) => (Atom::ERLANG, *function),
        ExprKind::Remote(module, function) => (module.as_atom()?, function.as_atom()?),
        ExprKind::Tuple(parts) if let [module, function] = &parts[..] => (module.as_atom()?, function.as_atom()?),
        _ => return None,
    };
    (module == Atom::ERLANG && function == atom!("is_record")).then_some((subject, name))
}

impl<'a> Layout<'a> {
    fn index(&self, field: Atom) -> Option<u32> {
        let indices = self.indices.get_or_init(|| self.fields.iter().map(|field| field.name.atom).zip(1..).collect());
        indices.get(&field).copied()
    }

    /// The elements of a new record that is given these fields.
    fn initials<'e>(&self, given: &'e [RecordField]) -> Option<Initials<'e>>
    where
        'a: 'e,
    {
        let rest = given.iter().find(|field| field.name.as_atom().is_none());
        let initial = |field: &'a FieldDefinition| match rest {
            Some(rest) => Initial::Given(&rest.value),
            None => field.default.as_ref().map_or(Initial::Atom(Atom::UNDEFINED), Initial::Default),
        };
        let mut elements: Initials =
            [Initial::Atom(self.shape.tag)].into_iter().chain(self.fields.iter().map(initial)).collect();
        for field in given {
            if let Some(name) = field.name.as_atom() {
                elements[self.index(name)? as usize] = Initial::Given(&field.value);
            }
        }
        Some(elements)
    }

    /// The elements that these fields name, in the order of the fields.
    fn named<'e>(&self, given: &'e [RecordField]) -> Option<Elements<'e>> {
        given.iter().map(|field| Some((self.index(field.name.as_atom()?)?, &field.value))).collect()
    }
}

impl<'a> Initial<'a> {
    pub fn expr(self) -> Option<&'a Expr> {
        match self {
            Initial::Given(value) | Initial::Default(value) => Some(value),
            Initial::Atom(_) => None,
        }
    }
}
