//! Patterns as flat sequences of tokens, in the order in which they are tested.

use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapField, Record, RecordName, Segment};
use term::{Atom, Term, recurse};

use super::value::Value;
use super::{Advisor, Context};
use crate::support::{constant, list_parts};
use erl_parse::segment::SegmentType;

/// Records with more fields are not spelled out.
const WIDEST_RECORD: usize = 64;

#[derive(Clone)]
pub(super) enum Token<'a> {
    Any,
    /// A variable with the position of its binding, and whether this pattern makes that binding.
    Variable(usize, bool),
    Scalar(Term),
    Tuple(usize),
    Cons,
    /// A binary, a map, or a record that is not spelled out.
    Whole(&'a Expr),
}

impl Token<'_> {
    pub fn is_wildcard(&self) -> bool {
        matches!(self, Token::Any | Token::Variable(..))
    }

    fn parts(&self) -> usize {
        match self {
            Token::Tuple(size) => *size,
            Token::Cons => 2,
            _ => 0,
        }
    }
}

/// What was noticed while the patterns of one clause were read.
#[derive(Default)]
pub(super) struct Head {
    /// Bindings before this one are not matched against, but hidden.
    pub oldest: usize,
    /// The first binding that the head makes.
    pub first: usize,
    /// Whether it compares with a bound variable, which erlc does in the guard.
    pub compares: bool,
    /// Whether the tokens leave out something that erlc knows.
    pub irregular: bool,
    /// Whether it aliases patterns that exclude each other.
    pub contradictory: bool,
    /// Whether a segment of it can never match.
    pub hopeless: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Never,
    /// erlc may know, but this pass does not.
    Unclear,
    Maybe,
    Always,
}

/// Moves past one pattern.
fn skip(tokens: &mut &[Token<'_>]) {
    let mut pending = 1;
    while pending > 0
        && let Some(token) = tokens.split_off_first()
    {
        pending = pending - 1 + token.parts();
    }
}

impl<'a> Advisor<'a> {
    /// Binds the pattern's variables and appends its tokens.
    #[inline]
    pub fn read_pattern(&mut self, pattern: &'a Expr, head: &mut Head) {
        let token = match pattern.kind {
            ExprKind::Var(Atom::UNDERSCORE) => Token::Any,
            ExprKind::Var(name) => {
                let (binding, new) = self.variables.occur(name, head.oldest);
                head.compares |= !new;
                Token::Variable(binding, new)
            }
            ExprKind::Atom(atom) => Token::Scalar(Term::Atom(atom)),
            _ => return recurse(|| self.read_compound(pattern, head)),
        };
        self.tokens.push(token);
    }

    fn read_compound(&mut self, pattern: &'a Expr, head: &mut Head) {
        let start = self.tokens.len();
        match &pattern.kind {
            ExprKind::Tuple(elements) => {
                self.tokens.push(Token::Tuple(elements.len()));
                return elements.iter().for_each(|element| self.read_pattern(element, head));
            }
            ExprKind::Cons(..) => {
                let mut parts = list_parts(pattern).peekable();
                while let Some(part) = parts.next() {
                    self.tokens.extend(parts.peek().map(|_| Token::Cons));
                    self.read_pattern(part, head);
                }
                return;
            }
            ExprKind::String(text) => {
                self.tokens.extend(text.chars().flat_map(|c| [Token::Cons, Token::Scalar(u32::from(c).into())]));
                return self.tokens.push(Token::Scalar(Term::Nil));
            }
            ExprKind::BinaryOp(BinaryOp::Append, prefix, rest) => {
                self.read_pattern(prefix, head);
                self.tokens.pop();
                return self.read_pattern(rest, head);
            }
            ExprKind::Match(left, right) => return self.read_alias(left, right, head),
            ExprKind::Record(record) if self.read_tuple_record(record, head) => return,
            ExprKind::Record(record) => record.fields.iter().for_each(|field| self.read_pattern(&field.value, head)),
            ExprKind::Map(_, fields) => {
                for field in fields {
                    let key = self.expr(&field.key, Context::INSPECTED);
                    head.irregular |= !key.is_constant() && !matches!(field.key.kind, ExprKind::Var(_));
                    self.read_pattern(&field.value, head);
                }
            }
            ExprKind::Binary(segments) => segments.iter().for_each(|segment| self.read_segment(segment, head)),
            _ => {
                if let Some(value) = constant(pattern) {
                    return self.tokens.push(Token::Scalar(value));
                }
                head.irregular = true;
            }
        }
        self.tokens.truncate(start);
        self.tokens.push(Token::Whole(pattern));
    }

    fn read_tuple_record(&mut self, record: &'a Record, head: &mut Head) -> bool {
        let RecordName::Local(name) = record.name else { return false };
        let Some(definition) = self.tuple_records.get(&name).copied() else { return false };
        if definition.fields.len() > WIDEST_RECORD || record.fields.iter().any(|field| field.name.as_atom().is_none()) {
            head.irregular = true;
            return false;
        }
        self.tokens.extend([Token::Tuple(definition.fields.len() + 1), Token::Scalar(name.into())]);
        for defined in &definition.fields {
            match record.fields.iter().find(|field| field.name.as_atom() == Some(defined.name.atom)) {
                Some(field) => self.read_pattern(&field.value, head),
                None => self.tokens.push(Token::Any),
            }
        }
        true
    }

    /// Keeps the tokens of the side that says more.
    fn read_alias(&mut self, left: &'a Expr, right: &'a Expr, head: &mut Head) {
        let start = self.tokens.len();
        self.read_pattern(left, head);
        let middle = self.tokens.len();
        self.read_pattern(right, head);
        if self.tokens[start].is_wildcard() {
            self.tokens.remove(start);
            return;
        }
        if !self.tokens[middle].is_wildcard() {
            head.irregular = true;
            head.contradictory |= exclude_each_other(&self.tokens[start..middle], &self.tokens[middle..]);
        }
        self.tokens.truncate(middle);
    }

    /// Matches the first pattern of `tokens` against a value and moves past it. `found` gets each variable's
    /// token with the part of the value that it stands for.
    pub fn match_value(
        tokens: &mut &[Token<'a>],
        value: &Value<'a>,
        found: &mut Vec<(usize, bool, Value<'a>)>,
    ) -> Outcome {
        let Some(token) = tokens.first() else { return Outcome::Always };
        let constant = value.term();
        let known = |term: &Term| Value::Constant(term.clone(), 1);
        let parts: Result<Vec<Value<'a>>, Outcome> = match (token, value, &constant) {
            (Token::Any, ..) => Err(Outcome::Always),
            (Token::Variable(binding, new), ..) => {
                found.push((*binding, *new, value.in_variable()));
                Err(Outcome::Always)
            }
            (_, Value::Opaque, _) => Err(Outcome::Unclear),
            (_, Value::Unknown | Value::Boolean, _) => Err(Outcome::Maybe),
            (Token::Scalar(expected), _, Some(term)) if expected == term => Err(Outcome::Always),
            (Token::Tuple(size), Value::Tuple(parts, _), _) if parts.len() == *size => Ok(parts.to_vec()),
            (Token::Tuple(size), _, Some(Term::Tuple(parts))) if parts.len() == *size => {
                Ok(parts.iter().map(known).collect())
            }
            (Token::Cons, Value::Cons(parts, _), _) => Ok(parts.to_vec()),
            (Token::Cons, _, Some(Term::Cons(cell))) => Ok(vec![known(&cell.head), known(&cell.tail)]),
            (Token::Whole(pattern), _, term) => Err(match (&pattern.kind, term) {
                (ExprKind::Binary(_), Some(Term::Bits(_))) | (ExprKind::Map(..), Some(Term::Map(_))) => Outcome::Maybe,
                (ExprKind::Binary(_) | ExprKind::Map(..), _) => Outcome::Never,
                _ => Outcome::Unclear,
            }),
            _ => Err(Outcome::Never),
        };
        match parts {
            Ok(parts) => {
                tokens.split_off_first();
                let outcomes = parts.iter().map(|part| recurse(|| Self::match_value(tokens, part, found)));
                outcomes.min().unwrap_or(Outcome::Always)
            }
            Err(outcome) => {
                skip(tokens);
                outcome
            }
        }
    }
}

fn exclude_each_other(mut left: &[Token<'_>], mut right: &[Token<'_>]) -> bool {
    while let (Some(a), Some(b)) = (left.first(), right.first()) {
        let is_record = |token: &Token<'_>| matches!(token, Token::Whole(e) if !matches!(e.kind, ExprKind::Binary(_) | ExprKind::Map(..)));
        let same = match (a, b) {
            _ if a.is_wildcard() || b.is_wildcard() || is_record(a) || is_record(b) => {
                skip(&mut left);
                skip(&mut right);
                continue;
            }
            (Token::Scalar(a), Token::Scalar(b)) => a == b,
            (Token::Tuple(a), Token::Tuple(b)) => a == b,
            (Token::Cons, Token::Cons) => true,
            (Token::Whole(a), Token::Whole(b)) => std::mem::discriminant(&a.kind) == std::mem::discriminant(&b.kind),
            _ => false,
        };
        if !same {
            return true;
        }
        (left, right) = (&left[1..], &right[1..]);
    }
    false
}

/// Whether two patterns surely make the same tests.
pub(super) fn same_tests(a: &Expr, b: &Expr) -> bool {
    let same_literal = |a: &Expr, b: &Expr| !matches!(a.kind, ExprKind::Var(_)) && same_tests(a, b);
    let same_field = |(a, b): (&MapField, &MapField)| same_literal(&a.key, &b.key) && same_tests(&a.value, &b.value);
    let same_segment = |(a, b): (&Segment, &Segment)| {
        same_tests(&a.value, &b.value)
            && SegmentType::of(a).ok() == SegmentType::of(b).ok()
            && a.size
                .as_ref()
                .zip(b.size.as_ref())
                .map_or(a.size.is_none() && b.size.is_none(), |(a, b)| same_literal(a, b))
    };
    recurse(|| match (&a.kind, &b.kind) {
        (ExprKind::Var(_), ExprKind::Var(_)) => true,
        (ExprKind::String(a), ExprKind::String(b)) => a == b,
        (ExprKind::Tuple(a), ExprKind::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_tests(a, b))
        }
        (ExprKind::Cons(a, rest_a), ExprKind::Cons(b, rest_b)) => same_tests(a, b) && same_tests(rest_a, rest_b),
        (ExprKind::Map(_, a), ExprKind::Map(_, b)) => a.len() == b.len() && a.iter().zip(b).all(same_field),
        (ExprKind::Binary(a), ExprKind::Binary(b)) => a.len() == b.len() && a.iter().zip(b).all(same_segment),
        _ => constant(a).is_some_and(|value| Some(value) == constant(b)),
    })
}
