//! A fun's pattern as the head of a rule: variables become `'$1'`, `'$2'` and so on, and records become tuples.

use diagnostic::Problem;
use erl_parse::ast::{Clause, Expr, ExprKind, MapOp};
use erl_parse::visit_mut::{VisitorMut, walk_expr};
use rustc_hash::FxHashSet;
use term::{Atom, atom, recurse};

use super::mistake::{Mistake, Part, Translated, shadowed};
use super::records::{Given, Records};
use super::{Bindings, Dialect};

pub(super) struct Head<'a> {
    records: &'a Records,
    /// The variables around the fun.
    outer: &'a FxHashSet<Atom>,
    warnings: &'a mut Vec<Problem>,
    bindings: Bindings,
    numbered: usize,
    error: Option<Box<Problem>>,
}

impl Head<'_> {
    pub fn translate(
        clause: &Clause,
        dialect: Dialect,
        records: &Records,
        outer: &FxHashSet<Atom>,
        warnings: &mut Vec<Problem>,
    ) -> Translated<(Expr, Bindings)> {
        let mut pattern = match &clause.patterns[..] {
            [pattern] if suits(pattern, dialect) => pattern,
            _ => return Err(Mistake::WrongHead(dialect).at(clause.at)),
        };
        let bindings = Bindings::from_iter([(atom!("_"), atom!("_"))]);
        let mut head = Head { records, outer, warnings, bindings, numbered: 0, error: None };
        if let Some((name, variable, rest)) = alias(pattern) {
            head.warnings.extend(outer.contains(&name).then(|| shadowed(name, variable.at)));
            head.bindings.insert(name, atom!("$_"));
            pattern = rest;
        }
        Ok((head.part(pattern)?, head.bindings))
    }

    fn part(&mut self, pattern: &Expr) -> Translated<Expr> {
        let mut pattern = pattern.clone();
        self.expr(&mut pattern);
        self.error.take().map_or(Ok(pattern), Err)
    }

    fn rewrite(&mut self, pattern: &mut Expr) -> Translated<()> {
        let at = pattern.at;
        match &mut pattern.kind {
            ExprKind::Match(..) => return Err(Mistake::Match(Part::Head).at(at)),
            ExprKind::Atom(atom) if is_reserved(*atom) => return Err(Mistake::ReservedAtom(*atom).at(at)),
            ExprKind::Var(name) => {
                self.warnings.extend(self.outer.contains(name).then(|| shadowed(*name, at)));
                let next = || {
                    self.numbered += 1;
                    Atom::new(&format!("${}", self.numbered))
                };
                pattern.kind = ExprKind::Atom(*self.bindings.entry(*name).or_insert_with(next));
            }
            ExprKind::Record(record) if record.base.is_none() => {
                let value = |value: &Expr| recurse(|| self.part(value));
                let given = Given::translate(record.name, &record.fields, (Part::Head, at), value)?;
                let layout = self.records.get(record.name, Part::Head, at)?;
                *pattern = layout.tuple(given, Part::Head, at, |_, _| super::atom_at(at, atom!("_")))?;
            }
            ExprKind::Binary(segments) => {
                for segment in segments {
                    if let ExprKind::Var(name) = segment.value.kind {
                        return Err(Mistake::BinaryVariable(Part::Head, name).at(segment.value.at));
                    }
                    let mut parts = [&mut segment.value].into_iter().chain(segment.size.as_deref_mut());
                    recurse(|| parts.try_for_each(|part| self.rewrite(part)))?;
                }
            }
            kind => {
                if let ExprKind::Map(_, fields) = kind {
                    fields.iter_mut().for_each(|field| field.op = MapOp::Assoc);
                }
                walk_expr(self, pattern);
            }
        }
        self.error.take().map_or(Ok(()), Err)
    }
}

impl VisitorMut for Head<'_> {
    fn expr(&mut self, pattern: &mut Expr) {
        if self.error.is_none() {
            self.error = self.rewrite(pattern).err();
        }
    }
}

/// The name, the variable and the other side of `Variable = Pattern` or `Pattern = Variable`.
fn alias(pattern: &Expr) -> Option<(Atom, &Expr, &Expr)> {
    let ExprKind::Match(left, right) = &pattern.kind else { return None };
    [(left, right), (right, left)].into_iter().find_map(|(variable, rest)| match variable.kind {
        ExprKind::Var(name) => Some((name, &**variable, &**rest)),
        _ => None,
    })
}

fn suits(mut pattern: &Expr, dialect: Dialect) -> bool {
    while let Some((_, _, rest)) = alias(pattern) {
        pattern = rest;
    }
    match (&pattern.kind, dialect) {
        (ExprKind::Record(record), Dialect::Ets) => record.base.is_none(),
        (ExprKind::Var(_), _) | (ExprKind::Tuple(_), Dialect::Ets) => true,
        (ExprKind::Cons(..) | ExprKind::Nil, Dialect::Dbg) => true,
        _ => false,
    }
}

/// Whether it is `$` and an integer.
fn is_reserved(atom: Atom) -> bool {
    let Some(number) = atom.as_str().strip_prefix('$') else { return false };
    let digits = number.strip_prefix(['+', '-']).unwrap_or(number);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}
