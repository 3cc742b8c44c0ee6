//! Source-level expansion, for the listings `'E'` and `to_exp`. The back end does not need it.
//!
//! Tuple records become tuples, and calls of imported functions and BIFs name their module.
//!
//! Needs: forms that the linter has accepted.
//! Promises: forms that compile to a module which behaves the same.
//! Cost: one visit per node of the result, and a copy for each record around it, as its indentation in a listing has.

use std::mem;

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Clause, Expr, ExprKind, Form, Qualifier};
use erl_parse::internal::is_auto_imported;
use erl_parse::visit_mut::{VisitorMut, walk_expr, walk_qualifier};
use term::{Atom, FunctionName, Term, atom, recurse};

use crate::declarations::{Declarations, Home};
use crate::options::Options;
use crate::records::{Expansion, Initial, Shape};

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
        if let Some(modern) = self.declared.modernised(test) {
            *test = modern;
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
        if let Some(replacement) = self.without_record(expr) {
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
            ExprKind::Call(callee, arguments) => {
                self.qualify(callee, arguments.len(), &Builder(expr.at));
                walk_expr(self, expr);
            }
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

    /// What a node becomes if it is about a tuple record. Its parts are expanded afterwards.
    fn without_record(&mut self, expr: &Expr) -> Option<Expr> {
        let build = &Builder(expr.at);
        if let (ExprKind::Record(record), Context::Pattern) = (&expr.kind, self.context) {
            let (Shape { tag, size }, matched) = self.declared.tuples.expand_pattern(record)?;
            let mut elements = vec![build.variable(Atom::UNDERSCORE); size as usize];
            elements[0] = build.literal(tag);
            matched.into_iter().for_each(|(index, pattern)| elements[index as usize] = pattern.clone());
            return Some(build.node(ExprKind::Tuple(elements)));
        }
        Some(match self.declared.tuples.expand(expr)? {
            Expansion::Constant(value) => build.literal(value),
            Expansion::Tuple(initials) => {
                let element = |initial| match initial {
                    Initial::Given(value) | Initial::Default(value) => value.clone(),
                    Initial::Atom(atom) => build.literal(atom),
                };
                build.node(ExprKind::Tuple(initials.into_iter().map(element).collect()))
            }
            Expansion::Element(tuple, shape, index) => {
                let tuple = shape.into_iter().fold(tuple.clone(), |tuple, shape| self.checked(tuple, shape, build));
                build.bif("element", vec![build.literal(index + 1), tuple])
            }
            Expansion::Update(tuple, shape, elements, _) => {
                let (mut steps, mut updated) = (Vec::new(), self.checked(tuple.clone(), shape, build));
                for (index, value) in elements {
                    let variable = self.fresh_variable(build);
                    steps.push(build.node(ExprKind::Match(variable.clone().into(), value.clone().into())));
                    updated = build.bif("setelement", vec![build.literal(index + 1), updated, variable]);
                }
                steps.push(updated);
                build.node(ExprKind::Block(steps))
            }
            Expansion::Test(subject, shape) => build.record_test(subject.clone(), shape),
        })
    }

    /// An expression that gives `value` if it has this shape, and otherwise fails, or in a guard gives `false`.
    fn checked(&mut self, value: Expr, shape: Shape, build: &Builder) -> Expr {
        if self.context != Context::Body {
            let test = build.record_test(value.clone(), shape);
            return build.node(ExprKind::BinaryOp(BinaryOp::AndAlso, test.into(), value.into()));
        }
        let variable = self.fresh_variable(build);
        let clause = |guards, body| Clause { at: build.0, patterns: vec![variable.clone()], guards, body: vec![body] };
        let reason = build.node(ExprKind::Tuple(vec![build.literal(atom!("badrecord")), variable.clone()]));
        let is_record = build.record_test(variable.clone(), shape);
        let clauses =
            vec![clause(vec![vec![is_record]], variable.clone()), clause(Vec::new(), build.bif("error", vec![reason]))];
        build.node(ExprKind::Case(value.into(), clauses))
    }

    /// Adds the module to the name of an imported function or a BIF.
    fn qualify(&self, callee: &mut Expr, arity: usize, build: &Builder) {
        let Some(name) = callee.as_atom() else { return };
        let is_bif = is_auto_imported(FunctionName::new(name, arity as u32), self.options.release);
        match self.declared.home(name, arity) {
            Some(Home::Imported(module)) => *callee = build.remote(module, name),
            None if is_bif => *callee = build.remote(Atom::ERLANG, name),
            _ => {}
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

    fn record_test(&self, value: Expr, Shape { tag, size }: Shape) -> Expr {
        self.bif("is_record", vec![value, self.literal(tag), self.literal(size)])
    }
}
