//! Patterns. Every variable in a lowered pattern is new; repeats become equalities to check afterwards.

use erl_parse::ast::{self, BinaryOp, ExprKind};
use erl_parse::constant::atomic;
use smallvec::SmallVec;
use term::{Atom, Term, recurse};

use super::Lowerer;
use super::scope::{Local, Meaning};
use crate::nodes::Nodes;
use crate::tree::{Clause, Expr, Pattern, Var};

/// What a variable in a pattern means if its name is already bound.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    /// The values must be equal.
    Matching,
    /// It is a new variable, as in the head of a fun.
    Shadowing,
}

/// The patterns of one clause, while they are lowered.
pub(super) struct Head<'a> {
    binding: Binding,
    start: Local,
    pub same: SmallVec<[(Var, Var); 2]>,
    /// The values of named funs that the patterns are compared with.
    pub prelude: SmallVec<[Expr<'a>; 1]>,
}

impl<'a> Lowerer<'a, '_> {
    /// A clause with these patterns, whose body is still to be filled in.
    pub(super) fn head(&mut self, patterns: &[ast::Expr], binding: Binding) -> Clause<'a> {
        let mut head = self.open_head(binding);
        let patterns = self.each(patterns, |this, pattern| this.pattern(&mut head, pattern));
        self.close_head(&head, patterns)
    }

    pub(super) fn open_head(&self, binding: Binding) -> Head<'a> {
        Head { binding, start: self.scope.mark(), same: SmallVec::new(), prelude: SmallVec::new() }
    }

    pub(super) fn close_head(&self, head: &Head<'a>, patterns: &'a [Pattern<'a>]) -> Clause<'a> {
        let (same, prelude) = (self.slice(&head.same), self.slice(&head.prelude));
        Clause { same, prelude, ..Clause::new(patterns, Expr::Sequence(&[])) }
    }

    pub(super) fn pattern(&mut self, head: &mut Head<'a>, pattern: &ast::Expr) -> Pattern<'a> {
        self.nodes += 1;
        match &pattern.kind {
            ExprKind::Var(name) => self.pattern_variable(head, *name),
            kind => match atomic(kind) {
                Some(value) => Pattern::Literal(self.term(value)),
                None => recurse(|| self.compound_pattern(head, pattern)),
            },
        }
    }

    fn compound_pattern(&mut self, head: &mut Head<'a>, pattern: &ast::Expr) -> Pattern<'a> {
        match &pattern.kind {
            ExprKind::Cons(..) => {
                let parts: SmallVec<[_; 8]> = pattern.heads_and_tail().map(|part| self.pattern(head, part)).collect();
                parts.into_iter().rev().reduce(|tail, head| self.cons_pattern(head, tail)).expect("a list has a tail")
            }
            ExprKind::Tuple(elements) => {
                let lowered: SmallVec<[_; 8]> = (0..).zip(elements).map(|(i, e)| (i, self.pattern(head, e))).collect();
                self.tuple_pattern(elements.len(), lowered)
            }
            ExprKind::Map(None, fields) => Pattern::Map(self.each(fields, |this, field| {
                let mark = this.scope.mark();
                (this.inner_expr(head, mark, &field.key), this.pattern(head, &field.value))
            })),
            ExprKind::Binary(segments) => self.binary_pattern(head, segments),
            ExprKind::Record(record) => self.record_pattern(head, pattern.at, record),
            ExprKind::Match(left, right) => {
                let sides = [self.pattern(head, left), self.pattern(head, right)];
                Pattern::Both(self.alloc(sides))
            }
            ExprKind::BinaryOp(BinaryOp::Append, prefix, rest) => {
                let prefix = self.constant(prefix).and_then(Term::to_vec);
                let rest = self.pattern(head, rest);
                prefix.map_or(Pattern::Never, |prefix| {
                    prefix.into_iter().rfold(rest, |tail, head| self.cons_pattern(Pattern::Literal(head), tail))
                })
            }
            ExprKind::RecordIndex(..) => self.compound(pattern).as_literal().map_or(Pattern::Never, Pattern::Literal),
            _ => self.constant(pattern).map_or(Pattern::Never, Pattern::Literal),
        }
    }

    fn pattern_variable(&mut self, head: &mut Head<'a>, name: Atom) -> Pattern<'a> {
        if name == Atom::UNDERSCORE {
            return Pattern::Wildcard;
        }
        let earlier = match head.binding {
            Binding::Matching => self.scope.find_for_pattern(name),
            Binding::Shadowing => self.scope.find(name).filter(|&local| local >= head.start),
        };
        let Some(earlier) = earlier else { return Pattern::Bind(self.scope.bind(name)) };
        let other = match self.read(earlier) {
            Expr::Var(var) => var,
            fun => {
                let var = self.new_var();
                head.prelude.push(Expr::Let(var, self.alloc(fun)));
                var
            }
        };
        let var = self.new_var();
        // A later size in the same binary needs this occurrence, since the first may be matched afterwards; and a
        // fun in the same argument sees it, though not the one in another argument.
        if earlier >= head.start || self.scope.is_concurrent(earlier) {
            self.scope.define(name, Meaning::Var(var));
        }
        head.same.push((var, other));
        Pattern::Bind(var)
    }

    /// A key or a size, which of the pattern's own variables sees only those bound since `visible`.
    pub(super) fn inner_expr(&mut self, head: &Head<'a>, visible: Local, expr: &ast::Expr) -> Expr<'a> {
        let before = self.scope.invisible.replace(head.start..visible);
        let lowered = self.expr(expr);
        self.scope.invisible = before;
        lowered
    }

    pub(super) fn cons_pattern(&self, head: Pattern<'a>, tail: Pattern<'a>) -> Pattern<'a> {
        match (head, tail) {
            (Pattern::Literal(head), Pattern::Literal(tail)) => {
                Pattern::Literal(self.term(Term::cons(head.clone(), tail.clone())))
            }
            _ => Pattern::Cons(self.alloc([head, tail])),
        }
    }

    pub(super) fn tuple_pattern(&self, size: usize, mut elements: SmallVec<[(u32, Pattern<'a>); 8]>) -> Pattern<'a> {
        let literal =
            |&(_, element): &(u32, Pattern<'a>)| if let Pattern::Literal(term) = element { Some(term) } else { None };
        if elements.len() == size && elements.iter().all(|element| literal(element).is_some()) {
            return Pattern::Literal(self.term(Term::tuple(elements.iter().filter_map(literal).cloned())));
        }
        elements.retain(|(_, element)| !matches!(element, Pattern::Wildcard));
        Pattern::Tuple(size as u32, self.slice(&elements))
    }
}
