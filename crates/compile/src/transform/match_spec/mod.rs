//! OTP's `ms_transform`: each `ets:fun2ms(fun ... end)` and `dbg:fun2ms(fun ... end)` becomes a match specification.
//!
//! Promises: OTP's forms, its warnings about shadowed variables, and the first of its errors.
//! Cost: one visit per expression.

mod body;
mod head;
mod mistake;
mod records;

use std::mem;
use std::sync::Arc;

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Clause, Expr, ExprKind, Form};
use erl_parse::visit_mut::{VisitorMut, walk_expr};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Term, atom, recurse};

use self::body::Body;
use self::head::Head;
use self::mistake::{Mistake, Part, Translated};
use self::records::Records;
use crate::Transformed;

/// What a specification is matched against.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    /// The tuples of a table.
    Ets,
    /// The arguments of a call.
    Dbg,
}

/// The atom, such as `'$1'`, that stands for each variable of a head.
type Bindings = FxHashMap<Atom, Atom>;

pub(super) fn translate(mut forms: Vec<Form>) -> Transformed {
    let (mut finder, mut file) = (Finder::default(), Arc::from("TOP_LEVEL"));
    for form in &mut forms {
        match form {
            Form::Attribute(_, Attribute::File(name, _)) => file = name.clone(),
            Form::Attribute(_, Attribute::Record(record)) if !record.native => finder.records.define(record),
            Form::Function(function) => {
                for clause in &mut function.clauses {
                    finder.scope.leave(0);
                    clause.patterns.iter_mut().chain(&mut clause.body).for_each(|expr| finder.expr(expr));
                }
            }
            _ => {}
        }
        if let Some(error) = finder.error.take() {
            return Transformed::failed(error.in_file(file));
        }
    }
    // No use of these is left for the linter to see.
    if let replaced @ Term::Cons(_) = finder.records.used() {
        let option = Term::tuple([atom!("nowarn_unused_record").into(), Term::list([replaced])]);
        forms.insert(0, Form::Attribute(Location::NONE, Attribute::Other(atom!("compile"), option)));
    }
    // As in OTP, every warning is put down to the last file.
    let problems = finder.warnings.into_iter().map(|warning| warning.in_file(file.clone())).collect();
    Transformed { problems, ..Transformed::forms(forms) }
}

/// The variables that have been named so far, which OTP takes for those that are bound.
#[derive(Default)]
struct Scope {
    in_order: Vec<Atom>,
    names: FxHashSet<Atom>,
}

impl Scope {
    fn add(&mut self, name: Atom) {
        if name != atom!("_") && self.names.insert(name) {
            self.in_order.push(name);
        }
    }

    /// Keeps the first `depth` variables, and gives the others.
    fn leave(&mut self, depth: usize) -> Vec<Atom> {
        let added = self.in_order.split_off(depth);
        added.iter().for_each(|name| _ = self.names.remove(name));
        added
    }
}

/// Finds the calls, and replaces them.
#[derive(Default)]
struct Finder {
    records: Records,
    scope: Scope,
    warnings: Vec<Problem>,
    error: Option<Box<Problem>>,
}

impl VisitorMut for Finder {
    fn expr(&mut self, expr: &mut Expr) {
        let depth = self.scope.in_order.len();
        match &mut expr.kind {
            ExprKind::Call(callee, arguments) if let Some(dialect) = dialect_of(callee) => {
                match self.specification(expr.at, mem::take(arguments), dialect) {
                    Ok(specification) => *expr = specification,
                    Err(error) => _ = self.error.get_or_insert(error),
                }
            }
            ExprKind::Var(name) => self.scope.add(*name),
            ExprKind::Match(pattern, value) => {
                recurse(|| [value, pattern].into_iter().for_each(|side| self.expr(side)))
            }
            ExprKind::Fun(name, _) => {
                name.iter().for_each(|name| self.scope.add(*name));
                walk_expr(self, expr);
                self.scope.leave(depth);
            }
            ExprKind::Case(subject, clauses) => recurse(|| self.case(subject, clauses)),
            _ => walk_expr(self, expr),
        }
    }
}

fn dialect_of(callee: &Expr) -> Option<Dialect> {
    let ExprKind::Remote(module, function) = &callee.kind else { return None };
    match (module.as_atom()?.as_str(), function.as_atom()? == atom!("fun2ms")) {
        ("ets", true) => Some(Dialect::Ets),
        ("dbg", true) => Some(Dialect::Dbg),
        _ => None,
    }
}

impl Finder {
    /// What every clause names stays in scope.
    fn case(&mut self, subject: &mut Expr, clauses: &mut [Clause]) {
        self.expr(subject);
        let (depth, mut common) = (self.scope.in_order.len(), None::<Vec<Atom>>);
        for clause in clauses {
            self.clause(clause);
            common.iter_mut().for_each(|common| common.retain(|name| self.scope.names.contains(name)));
            common.get_or_insert(self.scope.leave(depth));
        }
        common.into_iter().flatten().for_each(|name| self.scope.add(name));
    }

    fn specification(&mut self, at: Location, arguments: Vec<Expr>, dialect: Dialect) -> Translated<Expr> {
        let [Expr { at, kind: ExprKind::Fun(None, clauses) }] = &arguments[..] else {
            return Err(Mistake::NoFun.at(at));
        };
        let mut rules = Vec::new();
        for clause in clauses {
            // A rule has no alternatives, so each gets one of its own.
            for guard in clause.guards.iter().map(Vec::as_slice).chain(clause.guards.is_empty().then_some(&[][..])) {
                rules.push(self.rule(clause, guard, dialect)?);
            }
        }
        Ok(list(*at, rules))
    }

    /// `{Head, Conditions, Body}`
    fn rule(&mut self, clause: &Clause, guard: &[Expr], dialect: Dialect) -> Translated<Expr> {
        let (head, bindings) = Head::translate(clause, dialect, &self.records, &self.scope.names, &mut self.warnings)?;
        let translated = |part, exprs| Body { part, bindings: &bindings, records: &self.records }.sequence(exprs);
        let (conditions, body) = (translated(Part::Guard, guard)?, translated(Part::Body, &clause.body)?);
        Ok(tuple(clause.at, [head, list(clause.at, conditions), list(clause.at, body)]))
    }
}

fn atom_at(at: Location, atom: Atom) -> Expr {
    Expr::new(at, ExprKind::Atom(atom))
}

fn integer(at: Location, value: usize) -> Expr {
    Expr::new(at, ExprKind::Integer(value as i64))
}

fn tuple(at: Location, elements: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::new(at, ExprKind::Tuple(elements.into_iter().collect()))
}

fn list(at: Location, elements: Vec<Expr>) -> Expr {
    let cons = |tail: Expr, head: Expr| Expr::new(at, ExprKind::Cons(head.into(), tail.into()));
    elements.into_iter().rfold(Expr::new(at, ExprKind::Nil), cons)
}
