//! Visiting every expression of a tree.

use diagnostic::Location;
use term::{FunctionName, recurse};

use super::{Clause, Expr, ExprKind, Function, GeneratorPattern, MapField, Qualifier, Template};

impl Function {
    /// Calls `visit` with every expression, pattern and guard test in the function, each before its parts.
    pub fn walk<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        Walker(&mut visit).clauses(&self.clauses);
    }

    /// The functions that it calls or refers to without a module, auto-imported ones included, and where.
    pub fn local_calls(&self) -> Vec<(FunctionName, Location)> {
        let mut calls = Vec::new();
        self.walk(|expr| match &expr.kind {
            ExprKind::LocalFun(function) => calls.push((*function, expr.at)),
            ExprKind::Call(callee, arguments) => {
                calls.extend(callee.as_atom().map(|name| (FunctionName::new(name, arguments.len() as u32), expr.at)));
            }
            _ => {}
        });
        calls
    }
}

struct Walker<'a, 'v>(&'v mut dyn FnMut(&'a Expr));

impl<'a> Walker<'a, '_> {
    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        for expr in exprs {
            (self.0)(expr);
            recurse(|| self.parts(&expr.kind));
        }
    }

    fn clauses(&mut self, clauses: &'a [Clause]) {
        for clause in clauses {
            self.exprs(clause.patterns.iter().chain(clause.guards.iter().flatten()).chain(&clause.body));
        }
    }

    fn fields(&mut self, fields: &'a [MapField]) {
        self.exprs(fields.iter().flat_map(|field| [&field.key, &field.value]));
    }

    fn parts(&mut self, kind: &'a ExprKind) {
        use ExprKind::*;
        match kind {
            Var(_) | Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil => {}
            RecordIndex(..) | LocalFun(_) => {}
            RecordField(only, ..) | UnaryOp(_, only) | Catch(only) => self.exprs([&**only]),
            Cons(a, b) | Match(a, b) | MaybeMatch(a, b) | BinaryOp(_, a, b) | Remote(a, b) => self.exprs([&**a, b]),
            Tuple(exprs) | Block(exprs) => self.exprs(exprs),
            ExternalFun(parts) => self.exprs(&**parts),
            Call(callee, arguments) => self.exprs([&**callee].into_iter().chain(arguments)),
            Binary(segments) => {
                self.exprs(segments.iter().flat_map(|s| [&s.value].into_iter().chain(s.size.as_deref())))
            }
            Record(record) => self.exprs(record.base.iter().chain(record.fields.iter().map(|field| &field.value))),
            Map(base, fields) => {
                self.exprs(base.as_deref());
                self.fields(fields);
            }
            If(clauses) | Fun(_, clauses) => self.clauses(clauses),
            Case(subject, clauses) => {
                self.exprs([&**subject]);
                self.clauses(clauses);
            }
            Receive(clauses, timeout) => {
                self.clauses(clauses);
                self.exprs(timeout.iter().flat_map(|timeout| [&timeout.time].into_iter().chain(&timeout.body)));
            }
            Try(parts) => {
                self.exprs(&parts.body);
                self.clauses(&parts.clauses);
                self.clauses(&parts.handlers);
                self.exprs(&parts.after);
            }
            Maybe(body, otherwise) => {
                self.exprs(body);
                otherwise.iter().for_each(|otherwise| self.clauses(&otherwise.clauses));
            }
            Comprehension(comprehension) => {
                match &comprehension.template {
                    Template::List(elements) => self.exprs(elements),
                    Template::Binary(bits) => self.exprs([bits]),
                    Template::Map(fields) => self.fields(fields),
                }
                self.qualifiers(&comprehension.qualifiers);
            }
        }
    }

    fn qualifiers(&mut self, qualifiers: &'a [Qualifier]) {
        for qualifier in qualifiers {
            match qualifier {
                Qualifier::Filter(filter) => self.exprs([filter]),
                Qualifier::Zip(_, zipped) => recurse(|| self.qualifiers(zipped)),
                Qualifier::Generator(generator) => match &generator.pattern {
                    GeneratorPattern::List(pattern) | GeneratorPattern::Binary(pattern) => {
                        self.exprs([pattern, &generator.source]);
                    }
                    GeneratorPattern::Map(field) => self.exprs([&field.key, &field.value, &generator.source]),
                },
            }
        }
    }
}
