//! Source-level expansion, for the listings `'E'` and `to_exp`. The back end does not need it.
//!
//! Tuple records become tuples, and calls of imported functions and BIFs name their module.
//!
//! Needs: forms that the linter has accepted.
//! Promises: forms that compile to a module which behaves the same.
//! Cost: one visit per node of the result.

use std::mem;

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Clause, Expr, ExprKind, Form, Qualifier, Record, RecordName};
use erl_parse::internal::is_auto_imported;
use erl_parse::visit_mut::{VisitorMut, walk_expr, walk_qualifier};
use term::{Atom, FunctionName, Term, atom, recurse};

use crate::declarations::{Declarations, Home, Initial, TupleRecord};
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Body,
    Guard,
    Pattern,
}

/// The forms without tuple records, and with the module of every call that leaves it out.
pub fn expand(forms: &[Form], options: &Options) -> Vec<Form> {
    let mut expander =
        Expander { options, declared: &Declarations::new(forms, options), context: Context::Body, variables: 0 };
    let mut expanded = forms.to_vec();
    for form in &mut expanded {
        if let Form::Function(function) = form {
            function.clauses.iter_mut().for_each(|clause| expander.clause(clause));
        }
    }
    expanded
}

struct Expander<'a> {
    options: &'a Options,
    declared: &'a Declarations<'a>,
    context: Context,
    variables: u32,
}

impl VisitorMut for Expander<'_> {
    fn pattern(&mut self, pattern: &mut Expr) {
        self.within(Context::Pattern, pattern);
    }

    fn guard_test(&mut self, test: &mut Expr) {
        if let ExprKind::Call(callee, arguments) = &mut test.kind
            && let Some(modern) = self.declared.modern_test(callee, arguments.len())
        {
            callee.kind = ExprKind::Atom(modern);
        }
        self.within(Context::Guard, test);
    }

    fn qualifier(&mut self, qualifier: &mut Qualifier) {
        match qualifier {
            Qualifier::Filter(test) if self.declared.is_guard_test(test) => self.guard_test(test),
            _ => walk_qualifier(self, qualifier),
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let Some(replacement) = self.replacement(&mut expr.kind, &Builder(expr.at), self.context) {
            *expr = replacement;
        }
        // Within a pattern, map keys and segment sizes are guard expressions.
        match &mut expr.kind {
            ExprKind::Map(_, fields) if self.context == Context::Pattern => fields.iter_mut().for_each(|field| {
                self.within(Context::Guard, &mut field.key);
                self.pattern(&mut field.value);
            }),
            ExprKind::Binary(segments) if self.context == Context::Pattern => segments.iter_mut().for_each(|segment| {
                self.pattern(&mut segment.value);
                segment.size.iter_mut().for_each(|size| self.within(Context::Guard, size));
            }),
            _ => walk_expr(self, expr),
        }
    }
}

impl Expander<'_> {
    fn within(&mut self, context: Context, expr: &mut Expr) {
        let outer = mem::replace(&mut self.context, context);
        recurse(|| self.expr(expr));
        self.context = outer;
    }

    /// What a node becomes. Its parts are expanded afterwards.
    fn replacement(&mut self, kind: &mut ExprKind, build: &Builder, context: Context) -> Option<Expr> {
        match kind {
            ExprKind::RecordIndex(record, field) => {
                Some(build.literal(self.declared.record_index(*record, field.atom)?))
            }
            ExprKind::RecordField(value, record, field) => {
                let layout = self.declared.tuple_record(*record)?;
                let (position, mut value) = (build.literal(layout.index(field.atom)? + 1), build.take(value));
                if !self.options.no_strict_record_tests {
                    value = self.checked(value, layout, build, context);
                }
                Some(build.bif("element", vec![position, value]))
            }
            ExprKind::Record(record) => self.record(record, build, context),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, build),
            _ => None,
        }
    }

    fn record(&mut self, record: &mut Record, build: &Builder, context: Context) -> Option<Expr> {
        let layout = self.declared.tuple_record(record.name)?;
        let Some(base) = record.base.take() else {
            // The given values are moved, so that nested records are not copied once for each level.
            let mut elements = vec![build.literal(layout.tag)];
            let given = record.fields.iter_mut().filter_map(|f| Some((f.name.as_atom()?, build.take(&mut f.value))));
            let given: Vec<_> = given.collect();
            elements.extend(layout.initials(&record.fields)?.into_iter().map(|initial| match initial {
                Initial::Default(_) | Initial::Undefined if context == Context::Pattern => {
                    build.variable(Atom::UNDERSCORE)
                }
                _ => initial.expr().cloned().unwrap_or_else(|| build.literal(Atom::UNDEFINED)),
            }));
            for (field, value) in given {
                elements[layout.index(field)? as usize] = value;
            }
            return Some(build.node(ExprKind::Tuple(elements)));
        };
        // The new values are computed before the record is.
        let (mut steps, mut updated) = (Vec::new(), self.checked(base, layout, build, context));
        for field in mem::take(&mut record.fields) {
            let (variable, index) = (self.fresh_variable(build), layout.index(field.name.as_atom()?)?);
            steps.push(build.node(ExprKind::Match(variable.clone().into(), field.value.into())));
            updated = build.bif("setelement", vec![build.literal(index + 1), updated, variable]);
        }
        steps.push(updated);
        Some(build.node(ExprKind::Block(steps)))
    }

    /// An expression that gives `value` if it is such a record, and otherwise fails, or in a guard gives `false`.
    fn checked(&mut self, value: Expr, record: &TupleRecord, build: &Builder, context: Context) -> Expr {
        if context != Context::Body {
            let test = build.record_test(value.clone(), record);
            return build.node(ExprKind::BinaryOp(BinaryOp::AndAlso, test.into(), value.into()));
        }
        let variable = self.fresh_variable(build);
        let clause = |guards, body| Clause { at: build.0, patterns: vec![variable.clone()], guards, body: vec![body] };
        let reason = build.node(ExprKind::Tuple(vec![build.literal(atom!("badrecord")), variable.clone()]));
        let is_record = build.record_test(variable.clone(), record);
        let clauses =
            vec![clause(vec![vec![is_record]], variable.clone()), clause(Vec::new(), build.bif("error", vec![reason]))];
        build.node(ExprKind::Case(value.into(), clauses))
    }

    fn call(&self, callee: &mut Expr, arguments: &mut [Expr], build: &Builder) -> Option<Expr> {
        if let Some(info) = self.declared.record_info(callee, arguments) {
            return Some(build.literal(info));
        }
        if let Some(name) = callee.as_atom() {
            let is_bif = is_auto_imported(FunctionName::new(name, arguments.len() as u32), self.options.release);
            *callee = match self.declared.home(name, arguments.len()) {
                Some(Home::Imported(module)) => build.remote(module, name),
                None if is_bif => build.remote(Atom::ERLANG, name),
                _ => return None,
            };
        }
        match (&callee.kind, arguments) {
            (ExprKind::Remote(module, function), [value, record])
                if (module.as_atom()?, function.as_atom()?) == (Atom::ERLANG, atom!("is_record")) =>
            {
                let layout = self.declared.tuple_record(RecordName::Local(record.as_atom()?))?;
                Some(build.record_test(build.take(value), layout))
            }
            _ => None,
        }
    }

    fn fresh_variable(&mut self, build: &Builder) -> Expr {
        self.variables += 1;
        build.variable(Atom::new(&format!("Rec@{}", self.variables)))
    }
}

/// Makes nodes at one place.
struct Builder(Location);

impl Builder {
    fn node(&self, kind: ExprKind) -> Expr {
        Expr::new(self.0, kind)
    }

    fn literal(&self, value: impl Into<Term>) -> Expr {
        erl_parse::abstract_term(&value.into(), self.0)
    }

    fn variable(&self, name: Atom) -> Expr {
        self.node(ExprKind::Var(name))
    }

    fn remote(&self, module: Atom, function: Atom) -> Expr {
        self.node(ExprKind::Remote(self.literal(module).into(), self.literal(function).into()))
    }

    fn bif(&self, name: &str, arguments: Vec<Expr>) -> Expr {
        self.node(ExprKind::Call(self.remote(Atom::ERLANG, Atom::new(name)).into(), arguments))
    }

    fn record_test(&self, value: Expr, record: &TupleRecord) -> Expr {
        self.bif("is_record", vec![value, self.literal(record.tag), self.literal(record.size())])
    }

    fn take(&self, expr: &mut Expr) -> Expr {
        mem::replace(expr, self.node(ExprKind::Nil))
    }
}
