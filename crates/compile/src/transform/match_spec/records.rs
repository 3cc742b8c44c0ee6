//! Records, which a match specification has as tuples.

use std::cell::Cell;

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, RecordDefinition, RecordField, RecordName};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Term, atom};

use super::mistake::{Mistake, Part, Translated};

/// Those that have been defined so far.
#[derive(Default)]
pub(super) struct Records(FxHashMap<Atom, Layout>);

pub(super) struct Layout {
    pub name: Atom,
    /// Each with its default value.
    fields: Vec<(Atom, Expr)>,
    is_used: Cell<bool>,
}

/// The fields that an expression or a pattern names, with their translated values.
pub(super) struct Given {
    named: Vec<(Atom, Expr)>,
    /// The value in `_ = Value`.
    others: Option<Expr>,
}

impl Records {
    pub fn define(&mut self, record: &RecordDefinition) {
        let undefined = |at| super::atom_at(at, Atom::UNDEFINED);
        let fields = record.fields.iter();
        let fields = fields.map(|field| (field.name.atom, field.default.clone().unwrap_or(undefined(field.name.at))));
        let is_used = self.0.remove(&record.name).map(|earlier| earlier.is_used).unwrap_or_default();
        self.0.insert(record.name, Layout { name: record.name, fields: fields.collect(), is_used });
    }

    pub fn get(&self, name: RecordName, part: Part, at: Location) -> Translated<&Layout> {
        let found = if let RecordName::Local(name) = name { self.0.get(&name) } else { None };
        found.inspect(|layout| layout.is_used.set(true)).ok_or_else(|| unknown(name, part, at))
    }

    /// The sorted names of those that have been asked for.
    pub fn used(&self) -> Term {
        let mut names: Vec<Atom> = self.0.values().filter(|it| it.is_used.get()).map(|it| it.name).collect();
        names.sort_unstable_by_key(|name| name.as_str());
        Term::list(names.into_iter().map(Term::from))
    }
}

fn unknown(name: RecordName, part: Part, at: Location) -> Box<diagnostic::Problem> {
    let name = match name {
        RecordName::Local(name) => name.into(),
        RecordName::Remote(module, name) => Term::tuple([module.into(), name.into()]),
        RecordName::Anonymous => Term::Nil,
    };
    Mistake::UnknownRecord(part, name).at(at)
}

impl Layout {
    pub fn size(&self) -> usize {
        self.fields.len() + 1
    }

    pub fn position(&self, field: Atom, part: Part, at: Location) -> Translated<usize> {
        let index = self.fields.iter().rposition(|(name, _)| *name == field);
        index.map(|index| index + 2).ok_or_else(|| Mistake::UnknownField(part, self.name, field).at(at))
    }

    /// The record as a tuple. `missing` makes an element that is not given from its position and its default value.
    pub fn tuple(
        &self,
        given: Given,
        part: Part,
        at: Location,
        missing: impl Fn(usize, &Expr) -> Expr,
    ) -> Translated<Expr> {
        // OTP finds the last mistake of each kind.
        let mut seen = FxHashSet::default();
        let mut repeated: Vec<Atom> = given.named.iter().map(|(field, _)| *field).collect();
        repeated.retain(|field| !seen.insert(*field));
        if let Some(field) = repeated.last() {
            return Err(Mistake::RepeatedField(part, self.name, *field).at(at));
        }
        given.named.iter().rev().try_for_each(|(field, _)| self.position(*field, part, at).map(drop))?;
        let named: FxHashMap<_, _> = given.named.into_iter().collect();
        let element = |(index, (field, default)): (usize, &(Atom, Expr))| {
            named.get(field).or(given.others.as_ref()).cloned().unwrap_or_else(|| missing(index + 2, default))
        };
        Ok(super::tuple(
            at,
            [super::atom_at(at, self.name)].into_iter().chain(self.fields.iter().enumerate().map(element)),
        ))
    }
}

impl Given {
    pub fn translate(
        record: RecordName,
        fields: &[RecordField],
        (part, at): (Part, Location),
        mut translate: impl FnMut(&Expr) -> Translated<Expr>,
    ) -> Translated<Self> {
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for field in fields {
            match field.name.kind {
                ExprKind::Atom(name) => named.push((name, translate(&field.value)?)),
                ExprKind::Var(name) if name == atom!("_") => others.push(translate(&field.value)?),
                _ => return Err(unknown(record, part, at)),
            }
        }
        match record {
            RecordName::Local(name) if others.len() > 1 => Err(Mistake::RepeatedField(part, name, atom!("_")).at(at)),
            _ => Ok(Given { named, others: others.pop() }),
        }
    }
}
