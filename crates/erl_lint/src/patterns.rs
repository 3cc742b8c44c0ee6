//! Patterns: which are legal, and what they bind.

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapOp, Segment, UnaryOp};
use term::{Atom, recurse};

use crate::linter::Linter;
use crate::options::Warn;
use crate::scope::{Binding, Scope};
use crate::support::{constant, list_parts};
use crate::variables::{Occurrence, Twins, VariableProblem};

problems! {
    /// A mistake in a pattern.
    enum PatternProblem {
        Illegal = "illegal_pattern", "illegal pattern"
            => "a pattern holds only variables, constants and constructors; compute other values beforehand";
        Association = "illegal_map_assoc_in_pattern", "illegal pattern, did you mean to use `:=`?";
        FloatZero = "match_float_zero",
            "matching on the float 0.0 will no longer also match -0.0 in OTP 27.\n\
             If you specifically intend to match 0.0 alone, write +0.0 instead.";
        AliasedConstructors = "match_alias_pats",
            "a pattern `P1=P2` where both sides are constructors\n\
             may yield an error in a future version of Erlang/OTP.\n\
             Note that a pattern such as `{{a,B}}={{Y,Z}} -> ...` can always be\n\
             written in a unified form `{{a=Y,B=Z}} -> ...`.\n\
             Compile directive 'nowarn_match_alias_pats' can be used to suppress\n\
             warnings in selected modules.";
    }
}

/// The pattern being checked. Its variables go on the table at once, but sizes and keys must not see them.
pub(crate) struct PatternState {
    /// The first binding that the pattern makes; beyond all bindings outside patterns.
    pub start: usize,
    /// The bindings of the earlier segments of the binary being matched, which sizes do see.
    segments: std::ops::Range<usize>,
    pub in_size: bool,
    /// Whether its variables are new even if the names are bound, as in the head of a fun.
    shadows: bool,
    repeats: bool,
}

impl PatternState {
    pub const OUTSIDE: PatternState =
        PatternState { start: usize::MAX, segments: 0..0, in_size: false, shadows: false, repeats: false };

    /// The binding that an expression sees, given the innermost one of its name.
    #[inline]
    pub fn visible(&self, scope: &Scope, index: usize) -> Option<usize> {
        if index < self.start || self.segments.contains(&index) {
            return Some(index);
        }
        scope.hidden_by(index).filter(|&outer| outer < self.start)
    }
}

impl<'a> Linter<'a> {
    /// Checks patterns that are matched together, and binds their new variables.
    pub fn patterns(&mut self, patterns: impl IntoIterator<Item = &'a Expr>, shadows: bool) {
        let group = self.scope.group();
        self.pattern = PatternState { start: group.start.bindings, shadows, ..PatternState::OUTSIDE };
        patterns.into_iter().for_each(|pattern| self.subpattern(pattern));
        if self.pattern.repeats || self.scope.has_aside(group) {
            self.scope.set_aside(group.start);
            self.join(group, Twins::Matched);
        }
        self.pattern = PatternState::OUTSIDE;
    }

    #[inline]
    pub fn subpattern(&mut self, pattern: &'a Expr) {
        match pattern.kind {
            ExprKind::Var(name) => self.pattern_variable(name, pattern.at),
            ExprKind::Atom(name) => self.check_keyword(name, pattern.at),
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
            ExprKind::Float(_) => self.check_float_zero(pattern),
            ExprKind::Cons(..) => list_parts(pattern).for_each(|part| self.subpattern(part)),
            ExprKind::Tuple(elements) => elements.iter().for_each(|element| self.subpattern(element)),
            ExprKind::Map(None, fields) => {
                for field in fields {
                    if field.op == MapOp::Assoc {
                        self.error(field.at, PatternProblem::Association);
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
                Some(at) => _ = self.error(at, PatternProblem::Illegal),
                None => self.subpattern(rest),
            },
            ExprKind::Match(left, right) => {
                self.subpattern(left);
                self.subpattern(right);
                if !only_variables(left) && !only_variables(right) {
                    self.warn_if(Warn::MatchAliasPats, pattern.at, PatternProblem::AliasedConstructors);
                }
            }
            _ => self.constant_pattern(pattern),
        }
    }

    fn constant_pattern(&mut self, pattern: &Expr) {
        if !is_arithmetic(pattern) || constant(pattern).is_none() {
            self.error(pattern.at, PatternProblem::Illegal);
        }
    }

    fn pattern_variable(&mut self, name: Atom, at: Location) {
        if name == Atom::UNDERSCORE {
            return;
        }
        let innermost = self.scope.find(name);
        let visible = innermost.and_then(|index| self.pattern.visible(&self.scope, index));
        if let Some(index) = visible.filter(|&index| !self.pattern.shadows || index >= self.pattern.start) {
            let mark = self.scope.mark();
            self.use_binding(index, at, Occurrence::Pattern);
            return self.scope.set_aside(mark);
        }
        if self.at_top_of_default {
            self.error(at, VariableProblem::InRecordDefinition(name));
        }
        match innermost {
            Some(twin) if twin >= self.pattern.start => {
                self.pattern.repeats = true;
                self.scope.bind_again(Binding::new(name, at), twin);
            }
            _ => self.scope.bind(Binding::new(name, at)),
        }
    }

    /// Checks a map key or a size.
    pub fn expression_in_pattern(&mut self, expr: &'a Expr) {
        let mark = self.scope.mark();
        self.guard_expr(expr);
        self.scope.set_aside(mark);
    }

    fn binary_pattern(&mut self, segments: &'a [Segment]) {
        let first = self.scope.all().len();
        let mut open_ended = None;
        for segment in segments {
            if !self.check_string_segment(segment) {
                continue;
            }
            self.pattern.segments = first..self.scope.all().len();
            match segment.value.kind {
                ExprKind::Var(name) => self.pattern_variable(name, segment.value.at),
                ExprKind::String(_) | ExprKind::Integer(_) | ExprKind::Char(_) => {}
                _ => self.constant_pattern(&segment.value),
            }
            open_ended = self.pattern_segment(segment, open_ended);
        }
        self.pattern.segments = 0..0;
    }

    /// Warns of `0.0` in a pattern or in an operand of an exact comparison.
    pub fn check_float_zero(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Float(0.0) => _ = self.warn_if(Warn::MatchFloatZero, expr.at, PatternProblem::FloatZero),
            ExprKind::Cons(..) => recurse(|| list_parts(expr).for_each(|part| self.check_float_zero(part))),
            ExprKind::Tuple(elements) => recurse(|| elements.iter().for_each(|element| self.check_float_zero(element))),
            _ => {}
        }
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
