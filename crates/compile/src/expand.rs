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
    Attribute, BinaryOp, Clause, Comprehension, Expr, ExprKind, FieldDefinition, Form, GeneratorPattern, MapField,
    Qualifier, Record, RecordName, Template,
};
use erl_parse::guard::is_guard_expr;
use erl_parse::internal::{is_auto_imported, is_old_type_test};
use rustc_hash::FxHashMap;
use term::{Atom, FunctionName, Release, Term, atom, recurse};

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Body,
    Guard,
    Pattern,
}

pub(crate) fn module(forms: &mut [Form], release: Release) {
    let mut expander = Expander { release, records: FxHashMap::default(), homes: FxHashMap::default(), variables: 0 };
    for form in forms.iter() {
        match form {
            Form::Function(function) => _ = expander.homes.insert(function.name, None),
            Form::Attribute(_, Attribute::Import(module, names)) => {
                expander.homes.extend(names.iter().map(|name| (*name, Some(*module))))
            }
            Form::Attribute(_, Attribute::Record(record)) if !record.native => {
                _ = expander.records.insert(record.name, record.fields.clone())
            }
            _ => {}
        }
    }
    for form in forms {
        if let Form::Function(function) = form {
            expander.clauses(&mut function.clauses);
        }
    }
}

struct Expander {
    release: Release,
    records: FxHashMap<Atom, Vec<FieldDefinition>>,
    /// The module of each imported function, and `None` for each local one.
    homes: FxHashMap<FunctionName, Option<Atom>>,
    variables: u32,
}

impl Expander {
    fn clauses(&mut self, clauses: &mut [Clause]) {
        for clause in clauses {
            self.each(&mut clause.patterns, Context::Pattern);
            clause.guards.iter_mut().flatten().for_each(|test| self.guard_test(test));
            self.each(&mut clause.body, Context::Body);
        }
    }

    fn guard_test(&mut self, test: &mut Expr) {
        if let ExprKind::Call(callee, arguments) = &mut test.kind
            && let ExprKind::Atom(name) = &mut callee.kind
            && let function = FunctionName::new(*name, arguments.len() as u32)
            && is_old_type_test(function, self.release)
            && !self.homes.contains_key(&function)
        {
            *name = Atom::new(&format!("is_{}", name.as_str()));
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
                Qualifier::Filter(test) if self.is_guard_test(test) => self.guard_test(test),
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

    /// Whether a filter fails quietly, as a guard does. That also depends on the defaults of the records that it builds.
    fn is_guard_test(&mut self, test: &Expr) -> bool {
        let release = self.release;
        let vanishes = |name: Atom, arguments: &[Expr]| {
            name == atom!("record_info") || is_old_type_test(FunctionName::new(name, arguments.len() as u32), release)
        };
        is_guard_expr(test, release, &vanishes) && {
            let mut expanded = test.clone();
            self.guard_test(&mut expanded);
            is_guard_expr(&expanded, release, &|_, _| false)
        }
    }

    /// What a node becomes. Its parts are expanded afterwards.
    fn replacement(&mut self, kind: &mut ExprKind, build: &Builder, context: Context) -> Option<Expr> {
        match kind {
            ExprKind::RecordIndex(record, field) => {
                self.position(*record, field.atom).map(|position| build.literal(position))
            }
            ExprKind::RecordField(value, RecordName::Local(record), field) => {
                let position = build.literal(self.position(*record, field.atom)?);
                let checked = self.checked(build.take(value), *record, build, context)?;
                Some(build.bif("element", vec![position, checked]))
            }
            ExprKind::Record(record) => self.record(record, build, context),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, build),
            _ => None,
        }
    }

    fn record(&mut self, record: &mut Record, build: &Builder, context: Context) -> Option<Expr> {
        let RecordName::Local(name) = record.name else { return None };
        let definitions = self.records.get(&name)?;
        let fields = mem::take(&mut record.fields).into_iter().map(|field| (field.name.as_atom(), field.value));
        let Some(base) = record.base.take() else {
            let mut given: FxHashMap<_, _> = fields.collect();
            let others =
                given.remove(&None).or((context == Context::Pattern).then(|| build.variable(Atom::UNDERSCORE)));
            let values = definitions.iter().map(|field| {
                let value =
                    given.remove(&Some(field.name.atom)).or_else(|| others.clone()).or_else(|| field.default.clone());
                value.unwrap_or_else(|| build.literal(Atom::UNDEFINED))
            });
            return Some(build.node(ExprKind::Tuple([build.literal(name)].into_iter().chain(values).collect())));
        };
        // The new values are computed before the record is.
        let (mut steps, mut updated) = (Vec::new(), self.checked(base, name, build, context)?);
        for (field, value) in fields {
            let variable = self.fresh_variable(build);
            steps.push(build.node(ExprKind::Match(variable.clone().into(), value.into())));
            updated = build.bif("setelement", vec![build.literal(self.position(name, field?)?), updated, variable]);
        }
        steps.push(updated);
        Some(build.node(ExprKind::Block(steps)))
    }

    /// An expression that gives `value` if it is such a record, and otherwise fails, or in a guard gives `false`.
    fn checked(&mut self, value: Expr, record: Atom, build: &Builder, context: Context) -> Option<Expr> {
        if context != Context::Body {
            let test = self.record_test(value.clone(), record, build)?;
            return Some(build.node(ExprKind::BinaryOp(BinaryOp::AndAlso, test.into(), value.into())));
        }
        let variable = self.fresh_variable(build);
        let clause = |guards, body| Clause { at: build.0, patterns: vec![variable.clone()], guards, body: vec![body] };
        let reason = build.node(ExprKind::Tuple(vec![build.literal(atom!("badrecord")), variable.clone()]));
        let is_record = self.record_test(variable.clone(), record, build)?;
        let clauses =
            vec![clause(vec![vec![is_record]], variable.clone()), clause(Vec::new(), build.bif("error", vec![reason]))];
        Some(build.node(ExprKind::Case(value.into(), clauses)))
    }

    fn record_test(&self, value: Expr, record: Atom, build: &Builder) -> Option<Expr> {
        let size = self.records.get(&record)?.len() + 1;
        Some(build.bif("is_record", vec![value, build.literal(record), build.literal(size)]))
    }

    fn call(&self, callee: &mut Expr, arguments: &mut [Expr], build: &Builder) -> Option<Expr> {
        let atom = Expr::as_atom;
        if let Some(name) = atom(callee) {
            if let ("record_info", [what, record]) = (name.as_str(), &*arguments) {
                let fields = self.records.get(&atom(record)?)?;
                let names = Term::list(fields.iter().map(|field| field.name.atom.into()));
                return Some(build.literal(if atom(what)? == atom!("size") {
                    (fields.len() + 1).into()
                } else {
                    names
                }));
            }
            let function = FunctionName::new(name, arguments.len() as u32);
            let built_in = || is_auto_imported(function, self.release).then_some(Atom::ERLANG);
            *callee = build.remote(self.homes.get(&function).copied().unwrap_or_else(built_in)?, name);
        }
        match (&callee.kind, arguments) {
            (ExprKind::Remote(module, function), [value, record])
                if (atom(module)?, atom(function)?) == (Atom::ERLANG, atom!("is_record"))
                    && self.records.contains_key(&atom(record)?) =>
            {
                self.record_test(build.take(value), atom(record)?, build)
            }
            _ => None,
        }
    }

    /// Where a field is in the record's tuple.
    fn position(&self, record: Atom, field: Atom) -> Option<usize> {
        Some(self.records.get(&record)?.iter().position(|definition| definition.name.atom == field)? + 2)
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

    fn take(&self, expr: &mut Expr) -> Expr {
        mem::replace(expr, self.node(ExprKind::Nil))
    }
}
