//! Guards, and the other places where only guard expressions are legal.

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapField, RecordName};
use term::{Atom, FunctionName, Release, atom, recurse};

use super::binaries::BinaryProblem;
use super::syntax::{check_map_construction, check_operator};
use super::walk::Code;
use crate::notices::check_notice;
use crate::options::Warn;
use crate::support::{as_remote, called};
use crate::variables::Twins;

problems! {
    /// A mistake in a guard.
    enum GuardProblem {
        Illegal = "illegal_guard_expr", "illegal guard expression"
            => "a guard may use only operators and guard BIFs; compute other values beforehand";
        LocalCall(function: FunctionName) = "illegal_guard_local_call",
            "call to local/imported function {function} is illegal in guard"
            => "call it beforehand and test the result, or use `case`";
        Obsolete(test: FunctionName) = "obsolete_guard",
            "{test} as a type test is obsolete and will be\nremoved in OTP 30; use is_{test} instead.";
        ObsoleteBefore29(test: FunctionName) = "obsolete_guard", "{test} obsolete (use is_{test})";
        ObsoleteOverridden(test: Atom) = "obsolete_guard_overridden",
            "obsolete {test}/1 (meaning is_{test}/1) is illegal when there is a\n\
             local/imported function named is_{test}/1";
    }
}

/// Whether `erlang:Name/Arity` is an operator that guards may use.
fn is_guard_operator(function: FunctionName) -> bool {
    let name = function.name.as_str();
    match function.arity {
        1 => erl_parse::ast::UnaryOp::from_text(name).is_some(),
        2 => BinaryOp::from_text(name).is_some_and(|op| is_legal(op) && !is_lazy(op)),
        _ => false,
    }
}

fn is_legal(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove)
}

pub(crate) fn is_lazy(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::AndAlso | BinaryOp::OrElse)
}

fn keys_and_values(fields: &[MapField]) -> impl Iterator<Item = &Expr> {
    fields.iter().flat_map(|field| [&field.key, &field.value])
}

impl<'a> Code<'_, 'a> {
    #[inline]
    pub fn guard(&mut self, alternatives: &'a [Vec<Expr>]) {
        alternatives.iter().flatten().for_each(|test| self.guard_test(test));
    }

    /// Checks a whole test, which unlike an expression inside it may be an old type test such as `list(X)`.
    pub fn guard_test(&mut self, test: &'a Expr) {
        let ExprKind::Call(callee, arguments) = &test.kind else { return self.guard_expr(test) };
        let Some(name) = callee.as_atom() else { return self.guard_expr(test) };
        let function = called(name, arguments);
        let bif = self.cx.facts.bif(function);
        if bif.old_type_test {
            self.old_type_test(function, callee.at);
        } else if !bif.guard {
            check_notice(self.cx, Atom::ERLANG, function, test.at);
        }
        if bif.old_type_test && function.arity == 2 {
            self.record_test(arguments, test.at);
        } else if bif.type_test && function.arity == 1 && name != atom!("is_record") {
            self.guard_exprs(arguments);
            if !self.functions.means_bif(function) {
                self.illegal_in_guard(test.at, Some(function));
            }
        } else {
            self.guard_expr(test);
        }
    }

    fn old_type_test(&mut self, test: FunctionName, at: Location) {
        let wording = match self.cx.settings.release {
            Release::Otp27 | Release::Otp28 => GuardProblem::ObsoleteBefore29,
            _ => GuardProblem::Obsolete,
        };
        self.cx.warn_if(Warn::ObsoleteGuard, at, wording(test));
        if self.functions.is_written(FunctionName::new(Atom::new(&format!("is_{}", test.name.as_str())), test.arity)) {
            self.cx.error(at, GuardProblem::ObsoleteOverridden(test.name));
        }
    }

    fn illegal_in_guard(&mut self, at: Location, local: Option<FunctionName>) {
        match (self.variables.pattern.in_size, local) {
            (false, None) => self.cx.error(at, GuardProblem::Illegal),
            (false, Some(function)) => self.cx.error(at, GuardProblem::LocalCall(function)),
            (true, None) => self.cx.error(at, BinaryProblem::IllegalSize),
            (true, Some(function)) => self.cx.error(at, BinaryProblem::LocalCallInSize(function)),
        };
    }

    fn guard_exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        self.parts(exprs, Twins::Unrelated, Self::guard_expr);
    }

    #[inline]
    pub fn guard_expr(&mut self, expr: &'a Expr) {
        if !self.leaf(expr) {
            recurse(|| self.compound_guard_expr(expr));
        }
    }

    fn compound_guard_expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Cons(..) => self.guard_exprs(expr.heads_and_tail()),
            ExprKind::Tuple(elements) => self.guard_exprs(elements),
            ExprKind::Map(base, fields) => {
                if base.is_none() {
                    check_map_construction(self.cx, fields);
                }
                self.guard_exprs(base.as_deref().into_iter().chain(keys_and_values(fields)));
            }
            ExprKind::Binary(segments) => self.binary(segments, Self::guard_expr),
            ExprKind::Record(record) if record.base.is_none() => self.record_in_guard(record, expr.at),
            ExprKind::RecordIndex(record, field) => self.record_index(*record, *field, expr.at),
            ExprKind::RecordField(base, record, field) => {
                self.guard_expr(base);
                self.record_access(*record, *field, expr.at);
            }
            ExprKind::UnaryOp(_, operand) => self.guard_expr(operand),
            ExprKind::BinaryOp(op, left, right) => {
                check_operator(self.cx, *op, left, right, expr.at);
                self.guard_exprs([&**left, right]);
                if !is_legal(*op) {
                    self.illegal_in_guard(expr.at, None);
                }
            }
            ExprKind::Call(callee, arguments) => match (callee.as_atom(), as_remote(callee)) {
                (Some(name), _) => self.guard_call(name, false, arguments, expr.at),
                (_, Some((Atom::ERLANG, name))) => self.guard_call(name, true, arguments, expr.at),
                _ => self.illegal_in_guard(expr.at, None),
            },
            _ => self.illegal_in_guard(expr.at, None),
        }
    }

    fn guard_call(&mut self, name: Atom, qualified: bool, arguments: &'a [Expr], at: Location) {
        let function = called(name, arguments);
        if name == atom!("is_record") && matches!(arguments.len(), 2 | 3) {
            return self.record_test(arguments, at);
        }
        self.guard_exprs(arguments);
        let guard_bif = self.cx.facts.bif(function).guard;
        if qualified {
            if !guard_bif && !is_guard_operator(function) {
                self.illegal_in_guard(at, None);
            }
        } else if !guard_bif || !self.functions.means_bif(function) {
            self.illegal_in_guard(at, self.functions.is_overridden(function).then_some(function));
        }
    }

    /// Checks `is_record/2,3`, of which all arguments but the first must be literals.
    fn record_test(&mut self, arguments: &'a [Expr], at: Location) {
        let native = self.cx.settings.release >= Release::Otp29;
        let is_size_or_name = |last: &Expr| match last.kind {
            ExprKind::Integer(_) | ExprKind::BigInteger(_) => true,
            ExprKind::Atom(_) => native,
            _ => false,
        };
        match (arguments, arguments[1].as_atom()) {
            ([value, record], Some(name)) => {
                self.guard_expr(value);
                self.require_record(name, record.at);
            }
            ([value, _, last], Some(_)) if is_size_or_name(last) => {
                self.guard_expr(value);
                let function = called(atom!("is_record"), arguments);
                if !self.functions.means_bif(function) {
                    self.illegal_in_guard(at, Some(function));
                }
            }
            _ => {
                self.guard_exprs(arguments);
                self.illegal_in_guard(at, None);
            }
        }
    }

    /// Whether a filter of a comprehension is a guard test rather than an ordinary expression.
    pub fn is_guard_test(&self, test: &Expr) -> bool {
        let ExprKind::Call(callee, arguments) = &test.kind else { return self.is_guard_expr(test) };
        let is_record = atom!("is_record");
        let modern = self.cx.settings.release >= Release::Otp28;
        let name = match (callee.as_atom(), as_remote(callee), arguments.len()) {
            (Some(name), _, 2) if name == atom!("record") => {
                return !self.functions.is_overridden(called(is_record, arguments)) && self.are_guard_exprs(arguments);
            }
            (Some(name), ..) => name,
            (_, Some((Atom::ERLANG, name)), 2) if name == is_record && modern => name,
            _ => return self.is_guard_expr(test),
        };
        let function = called(name, arguments);
        let bif = self.cx.facts.bif(function);
        let computed_record = modern && name == is_record && function.arity == 2 && arguments[1].as_atom().is_none();
        (bif.type_test || bif.guard)
            && !computed_record
            && !self.functions.is_overridden(function)
            && self.are_guard_exprs(arguments)
    }

    fn are_guard_exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> bool {
        recurse(|| exprs.into_iter().all(|expr| self.is_guard_expr(expr)))
    }

    fn is_guard_expr(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::RecordIndex(..) => true,
            ExprKind::Cons(..) => self.are_guard_exprs(expr.heads_and_tail()),
            ExprKind::Tuple(elements) => self.are_guard_exprs(elements),
            ExprKind::Map(base, fields) => {
                self.are_guard_exprs(base.as_deref().into_iter().chain(keys_and_values(fields)))
            }
            ExprKind::Binary(segments) => {
                self.are_guard_exprs(segments.iter().flat_map(|s| s.size.as_deref().into_iter().chain([&s.value])))
            }
            ExprKind::Record(record) if record.base.is_none() => {
                let defaults = match record.name {
                    RecordName::Local(name) => self.records.omitted_defaults(name, &record.fields),
                    _ => Some(Vec::new()),
                };
                self.are_guard_exprs(record.fields.iter().map(|field| &field.value))
                    && defaults.is_some_and(|defaults| self.are_guard_exprs(defaults))
            }
            ExprKind::UnaryOp(_, operand) | ExprKind::RecordField(operand, ..) => self.are_guard_exprs([&**operand]),
            ExprKind::BinaryOp(op, left, right) => is_legal(*op) && self.are_guard_exprs([&**left, right]),
            ExprKind::Call(callee, arguments) => {
                let legal = match (callee.as_atom(), as_remote(callee)) {
                    (Some(name), _) => {
                        self.cx.facts.bif(called(name, arguments)).guard
                            && !self.functions.is_overridden(called(name, arguments))
                    }
                    (_, Some((Atom::ERLANG, name))) => {
                        self.cx.facts.bif(called(name, arguments)).guard || is_guard_operator(called(name, arguments))
                    }
                    _ => false,
                };
                legal && self.are_guard_exprs(arguments)
            }
            kind => kind.is_leaf(),
        }
    }
}
