//! Source-level expansion, for the listings `'E'` and `to_exp`. The back end does not need it.
//!
//! Tuple records become tuples, and calls of imported functions and BIFs name their module.
//!
//! Needs: forms that the linter has accepted.
//! Promises: forms that compile to a module which behaves the same.
//! Cost: one visit per node of the result.

use std::mem;

use diagnostic::Location;
use erl_parse::ast::{
    BinaryOp, Clause, Comprehension, Expr, ExprKind, Form, GeneratorPattern, MapField, Qualifier, Record, RecordName,
    Template,
};
use erl_parse::internal::is_auto_imported;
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
    let mut expander = Expander { options, declared: &Declarations::new(forms, options), variables: 0 };
    let mut expanded = forms.to_vec();
    for form in &mut expanded {
        if let Form::Function(function) = form {
            expander.clauses(&mut function.clauses);
        }
    }
    expanded
}

struct Expander<'a> {
    options: &'a Options,
    declared: &'a Declarations<'a>,
    variables: u32,
}

impl Expander<'_> {
    fn clauses(&mut self, clauses: &mut [Clause]) {
        for clause in clauses {
            self.each(&mut clause.patterns, Context::Pattern);
            clause.guards.iter_mut().flatten().for_each(|test| self.guard_test(test));
            self.each(&mut clause.body, Context::Body);
        }
    }

    fn guard_test(&mut self, test: &mut Expr) {
        if let ExprKind::Call(callee, arguments) = &mut test.kind
            && let Some(modern) = self.declared.modern_test(callee, arguments.len())
        {
            callee.kind = ExprKind::Atom(modern);
        }
        self.expr(test, Context::Guard);
    }

    fn each<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>, context: Context) {
        exprs.into_iter().for_each(|expr| self.expr(expr, context));
    }

    fn expr(&mut self, expr: &mut Expr, context: Context) {
        let build = Builder(expr.at);
        if let Some(replacement) = self.replacement(&mut expr.kind, &build, context) {
            *expr = replacement;
        }
        recurse(|| self.children(&mut expr.kind, context));
    }

    fn children(&mut self, kind: &mut ExprKind, context: Context) {
        // Within a pattern, map keys and segment sizes are guard expressions.
        let computed = if context == Context::Pattern { Context::Guard } else { context };
        match kind {
            ExprKind::Cons(left, right) | ExprKind::BinaryOp(_, left, right) | ExprKind::Remote(left, right) => {
                self.each([&mut **left, right], context);
            }
            ExprKind::Match(pattern, value) | ExprKind::MaybeMatch(pattern, value) => {
                self.expr(pattern, Context::Pattern);
                self.expr(value, context);
            }
            ExprKind::UnaryOp(_, operand) | ExprKind::Catch(operand) | ExprKind::RecordField(operand, ..) => {
                self.expr(operand, context)
            }
            ExprKind::Tuple(items) | ExprKind::Block(items) => self.each(items, context),
            ExprKind::Call(callee, arguments) => self.each([&mut **callee].into_iter().chain(arguments), context),
            ExprKind::Map(base, fields) => {
                self.each(base.as_deref_mut(), context);
                for MapField { key, value, .. } in fields {
                    self.expr(key, computed);
                    self.expr(value, context);
                }
            }
            ExprKind::Binary(segments) => {
                for segment in segments {
                    self.expr(&mut segment.value, context);
                    self.each(segment.size.as_deref_mut(), computed);
                }
            }
            ExprKind::Record(record) => {
                self.each(record.base.iter_mut().chain(record.fields.iter_mut().map(|field| &mut field.value)), context)
            }
            ExprKind::If(clauses) | ExprKind::Fun(_, clauses) => self.clauses(clauses),
            ExprKind::Case(subject, clauses) => {
                self.expr(subject, context);
                self.clauses(clauses);
            }
            ExprKind::Receive(clauses, timeout) => {
                self.clauses(clauses);
                timeout
                    .iter_mut()
                    .for_each(|timeout| self.each([&mut timeout.time].into_iter().chain(&mut timeout.body), context));
            }
            ExprKind::Try(parts) => {
                self.each(parts.body.iter_mut().chain(&mut parts.after), context);
                self.clauses(&mut parts.clauses);
                self.clauses(&mut parts.handlers);
            }
            ExprKind::Maybe(body, otherwise) => {
                self.each(body, context);
                otherwise.iter_mut().for_each(|otherwise| self.clauses(&mut otherwise.clauses));
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Var(_)
            | ExprKind::Atom(_)
            | ExprKind::Integer(_)
            | ExprKind::BigInteger(_)
            | ExprKind::Char(_)
            | ExprKind::Float(_)
            | ExprKind::String(_)
            | ExprKind::Nil
            | ExprKind::RecordIndex(..)
            | ExprKind::LocalFun(_)
            | ExprKind::ExternalFun(_) => {}
        }
    }

    fn comprehension(&mut self, comprehension: &mut Comprehension) {
        self.qualifiers(&mut comprehension.qualifiers);
        match &mut comprehension.template {
            Template::List(elements) => self.each(elements, Context::Body),
            Template::Binary(bits) => self.expr(bits, Context::Body),
            Template::Map(fields) => {
                self.each(fields.iter_mut().flat_map(|field| [&mut field.key, &mut field.value]), Context::Body)
            }
        }
    }

    fn qualifiers(&mut self, qualifiers: &mut [Qualifier]) {
        for qualifier in qualifiers {
            match qualifier {
                Qualifier::Zip(_, zipped) => self.qualifiers(zipped),
                Qualifier::Filter(test) if self.declared.is_guard_test(test) => self.guard_test(test),
                Qualifier::Filter(test) => self.expr(test, Context::Body),
                Qualifier::Generator(generator) => {
                    self.expr(&mut generator.source, Context::Body);
                    match &mut generator.pattern {
                        GeneratorPattern::List(pattern) | GeneratorPattern::Binary(pattern) => {
                            self.expr(pattern, Context::Pattern)
                        }
                        GeneratorPattern::Map(field) => self.each([&mut field.key, &mut field.value], Context::Pattern),
                    }
                }
            }
        }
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
