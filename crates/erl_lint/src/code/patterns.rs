//! Patterns: which are legal, and what they bind.

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapOp, Segment, UnaryOp};
use term::{Atom, recurse};

use super::binaries::check_string_segment;
use super::syntax::{check_float_zero, check_keyword};
use super::walk::Code;
use crate::options::Warn;
use crate::scope::Binding;
use crate::support::constant;
use crate::variables::{Occurrence, PatternState, Twins, VariableProblem};

problems! {
    /// A mistake in a pattern.
    enum PatternProblem {
        Illegal = "illegal_pattern", "illegal pattern"
            => "a pattern holds only variables, constants and constructors; compute other values beforehand";
        Association = "illegal_map_assoc_in_pattern", "illegal pattern, did you mean to use `:=`?";
        AliasedConstructors = "match_alias_pats",
            "a pattern `P1=P2` where both sides are constructors\n\
             may yield an error in a future version of Erlang/OTP.\n\
             Note that a pattern such as `{{a,B}}={{Y,Z}} -> ...` can always be\n\
             written in a unified form `{{a=Y,B=Z}} -> ...`.\n\
             Compile directive 'nowarn_match_alias_pats' can be used to suppress\n\
             warnings in selected modules.";
    }
}

impl<'a> Code<'_, 'a> {
    /// Checks patterns that are matched together, and binds their new variables.
    pub fn patterns(&mut self, patterns: impl IntoIterator<Item = &'a Expr>, shadows: bool) {
        let group = self.variables.scope.group();
        self.variables.pattern = PatternState { start: group.start.bindings, shadows, ..PatternState::OUTSIDE };
        patterns.into_iter().for_each(|pattern| self.subpattern(pattern));
        if self.variables.pattern.repeats || self.variables.scope.has_aside(group) {
            self.variables.scope.set_aside(group.start);
            self.variables.join(self.cx, group, Twins::Matched);
        }
        self.variables.pattern = PatternState::OUTSIDE;
    }

    #[inline]
    pub fn subpattern(&mut self, pattern: &'a Expr) {
        match pattern.kind {
            ExprKind::Var(name) => self.pattern_variable(name, pattern.at),
            ExprKind::Atom(name) => check_keyword(self.cx, name, pattern.at),
            ExprKind::Integer(_)
            | ExprKind::BigInteger(_)
            | ExprKind::Char(_)
            | ExprKind::String(_)
            | ExprKind::Nil => {}
            _ => recurse(|| self.compound_pattern(pattern)),
        }
    }

    fn compound_pattern(&mut self, pattern: &'a Expr) {
        match &pattern.kind {
            ExprKind::Float(_) => check_float_zero(self.cx, pattern),
            ExprKind::Cons(..) => pattern.heads_and_tail().for_each(|part| self.subpattern(part)),
            ExprKind::Tuple(elements) => elements.iter().for_each(|element| self.subpattern(element)),
            ExprKind::Map(None, fields) => {
                for field in fields {
                    if field.op == MapOp::Assoc {
                        self.cx.error(field.at, PatternProblem::Association);
                        continue;
                    }
                    self.expression_in_pattern(&field.key);
                    self.subpattern(&field.value);
                }
            }
            ExprKind::Record(record) if record.base.is_none() => self.record_pattern(record, pattern.at),
            ExprKind::RecordIndex(record, field) => self.record_index(*record, *field, pattern.at),
            ExprKind::Binary(segments) => self.binary_pattern(segments),
            ExprKind::BinaryOp(BinaryOp::Append, prefix, rest) => match illegal_prefix(prefix, pattern.at) {
                Some(at) => _ = self.cx.error(at, PatternProblem::Illegal),
                None => self.subpattern(rest),
            },
            ExprKind::Match(left, right) => {
                self.subpattern(left);
                self.subpattern(right);
                if !only_variables(left) && !only_variables(right) {
                    self.cx.warn_if(Warn::MatchAliasPats, pattern.at, PatternProblem::AliasedConstructors);
                }
            }
            _ => self.constant_pattern(pattern),
        }
    }

    fn constant_pattern(&mut self, pattern: &Expr) {
        if !is_arithmetic(pattern) || constant(pattern).is_none() {
            self.cx.error(pattern.at, PatternProblem::Illegal);
        }
    }

    fn pattern_variable(&mut self, name: Atom, at: Location) {
        if name == Atom::UNDERSCORE {
            return;
        }
        let innermost = self.variables.scope.find(name);
        let visible = innermost.and_then(|index| self.variables.pattern.visible(&self.variables.scope, index));
        if let Some(index) =
            visible.filter(|&index| !self.variables.pattern.shadows || index >= self.variables.pattern.start)
        {
            let mark = self.variables.scope.mark();
            self.variables.use_binding(self.cx, index, at, Occurrence::Pattern);
            return self.variables.scope.set_aside(mark);
        }
        if self.at_top_of_default {
            self.cx.error(at, VariableProblem::InRecordDefinition(name));
        }
        match innermost {
            Some(twin) if twin >= self.variables.pattern.start => {
                self.variables.pattern.repeats = true;
                self.variables.scope.bind_again(Binding::new(name, at), twin);
            }
            _ => self.variables.scope.bind(Binding::new(name, at)),
        }
    }

    /// Checks a map key or a size.
    pub fn expression_in_pattern(&mut self, expr: &'a Expr) {
        let mark = self.variables.scope.mark();
        self.guard_expr(expr);
        self.variables.scope.set_aside(mark);
    }

    fn binary_pattern(&mut self, segments: &'a [Segment]) {
        let first = self.variables.scope.all().len();
        let mut open_ended = None;
        for segment in segments {
            if !check_string_segment(self.cx, segment) {
                continue;
            }
            self.variables.pattern.segments = first..self.variables.scope.all().len();
            match segment.value.kind {
                ExprKind::Var(name) => self.pattern_variable(name, segment.value.at),
                ExprKind::String(_) | ExprKind::Integer(_) | ExprKind::Char(_) => {}
                _ => self.constant_pattern(&segment.value),
            }
            open_ended = self.pattern_segment(segment, open_ended);
        }
        self.variables.pattern.segments = 0..0;
    }
}

/// Where the left side of `++` stops being a list of characters, if it does.
fn illegal_prefix(mut prefix: &Expr, mut at: Location) -> Option<Location> {
    loop {
        match &prefix.kind {
            ExprKind::Nil | ExprKind::String(_) => return None,
            ExprKind::Cons(head, tail)
                if matches!(head.kind, ExprKind::Char(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_)) =>
            {
                (at, prefix) = (prefix.at, tail);
            }
            _ => return Some(at),
        }
    }
}

fn only_variables(pattern: &Expr) -> bool {
    match &pattern.kind {
        ExprKind::Var(_) => true,
        ExprKind::Match(left, right) => recurse(|| only_variables(left) && only_variables(right)),
        _ => false,
    }
}

fn is_arithmetic(expr: &Expr) -> bool {
    use BinaryOp::{Add, Band, Bor, Bsl, Bsr, Bxor, Div, Divide, Multiply, Rem, Subtract};
    match &expr.kind {
        ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) | ExprKind::Float(_) | ExprKind::Atom(_) => {
            true
        }
        ExprKind::UnaryOp(op, operand) => *op != UnaryOp::Not && recurse(|| is_arithmetic(operand)),
        ExprKind::BinaryOp(
            Add | Subtract | Multiply | Divide | Div | Rem | Band | Bor | Bxor | Bsl | Bsr,
            left,
            right,
        ) => recurse(|| is_arithmetic(left) && is_arithmetic(right)),
        _ => false,
    }
}
