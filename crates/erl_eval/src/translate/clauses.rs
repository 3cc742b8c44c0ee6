//! Clauses, patterns and guards. Clauses are tried in turn.

use lower::ops::{Format, SegmentKind, Test, TypeTest};
use lower::tree::{self, Clause, Expr, Pattern, SegmentPattern, Size, Var};
use term::recurse;

use super::{Destination, NOTHING, Translator, literal};
use crate::code::{Label, NONE, Op, Operand, Rescue};

impl<'a> Translator<'a> {
    /// `no_match` emits what follows the last clause, and must not fall through.
    pub(super) fn clauses(
        &mut self,
        subjects: &[Operand],
        clauses: &'a [Clause<'a>],
        exports: &[Var],
        to: Destination,
        no_match: impl FnOnce(&mut Self),
    ) {
        let (exported, done) = (self.fresh(exports.len() as u32), self.label());
        for clause in clauses {
            let (next, free) = (self.label(), self.free);
            self.head(subjects, clause, next);
            self.deliver(clause.body, to);
            if to != Destination::Return {
                for (var, register) in clause.exports.iter().zip(exported..) {
                    self.send(self.variables[var.index()].clone(), Destination::Register(register));
                }
            }
            self.leave(to, done);
            self.place(next);
            // What a sole clause binds stays in scope.
            if clauses.len() > 1 {
                self.free = free;
            }
        }
        no_match(self);
        self.place(done);
        for (var, register) in exports.iter().zip(exported..) {
            self.variables[var.index()] = Operand::Register(register);
        }
    }

    fn head(&mut self, subjects: &[Operand], clause: &'a Clause<'a>, fail: Label) {
        for (pattern, subject) in clause.patterns.iter().zip(subjects) {
            self.pattern(*pattern, subject.clone(), fail);
        }
        self.values(clause.prelude);
        for (later, earlier) in clause.same {
            self.check(Test::EXACT_EQUAL, [later, earlier].map(|var| self.variables[var.index()].clone()), fail);
        }
        let passed = self.label();
        for (index, tests) in clause.guards.iter().enumerate() {
            let is_last = index + 1 == clause.guards.len();
            let next = if is_last { fail } else { self.label() };
            self.rescued(Rescue::Guard(next), |this| tests.iter().for_each(|&test| this.guard(test, next)));
            if !is_last {
                self.jump(passed);
                self.place(next);
            }
        }
        self.place(passed);
    }

    fn check(&mut self, test: Test, arguments: impl Into<Box<[Operand]>>, fail: Label) {
        self.emit(Op::Test(test), arguments, NONE, fail);
    }

    fn guard(&mut self, test: Expr<'a>, fail: Label) {
        match test {
            Expr::Apply((_, tree::Op::Test(test)), arguments) => {
                let arguments = self.values(arguments);
                self.check(*test, arguments, fail);
            }
            Expr::ShortCircuit(false, (_, sides)) => recurse(|| sides.iter().for_each(|&side| self.guard(side, fail))),
            _ => {
                let value = self.value(test);
                self.check(Test::EXACT_EQUAL, [value, literal(true)], fail);
            }
        }
    }

    /// A key or a size, whose failure is that of the match.
    fn inner_value(&mut self, expr: Expr<'a>, fail: Label) -> Operand {
        self.rescued(Rescue::Guard(fail), |this| this.value(expr))
    }

    /// Matches `pattern` against a part of a value, which `op` fetches.
    fn part(&mut self, op: Op, arguments: impl Into<Box<[Operand]>>, pattern: Pattern<'a>, fail: Label) {
        let value = self.fresh(1);
        self.emit(op, arguments, value, fail);
        self.pattern(pattern, Operand::Register(value), fail);
    }

    fn pattern(&mut self, pattern: Pattern<'a>, subject: Operand, fail: Label) {
        recurse(|| match pattern {
            Pattern::Wildcard => {}
            Pattern::Never => self.jump(fail),
            Pattern::Bind(var) => self.variables[var.index()] = subject,
            Pattern::Literal(term) => self.check(Test::EXACT_EQUAL, [subject, literal(term.clone())], fail),
            Pattern::Both(sides) => sides.iter().for_each(|&side| self.pattern(side, subject.clone(), fail)),
            Pattern::Cons(&[head, tail]) => {
                let parts = self.fresh(2);
                self.emit(Op::Split, [subject], parts, fail);
                self.pattern(head, Operand::Register(parts), fail);
                self.pattern(tail, Operand::Register(parts + 1), fail);
            }
            Pattern::Tuple(size, mut elements) => {
                if let [(0, Pattern::Literal(term::Term::Atom(tag))), others @ ..] = elements {
                    self.check(Test::Tagged(*tag, size), [subject.clone()], fail);
                    elements = others;
                } else {
                    self.emit(Op::IsTuple(size), [subject.clone()], NONE, fail);
                }
                for &(index, element) in elements {
                    self.part(Op::Element(index), [subject.clone()], element, fail);
                }
            }
            Pattern::Map([]) => self.check(Test::Is(TypeTest::Map), [subject], fail),
            Pattern::Map(pairs) => {
                for &(key, value) in pairs {
                    let key = self.inner_value(key, fail);
                    self.part(Op::Lookup, [subject.clone(), key], value, fail);
                }
            }
            Pattern::Record(&(id, fields)) => {
                self.record_tests(id, !fields.is_empty()).for_each(|test| self.check(test, [subject.clone()], fail));
                for &(field, value) in fields {
                    self.part(Op::Field(field), [subject.clone()], value, fail);
                }
            }
            Pattern::Binary(segments) => self.segments(segments, subject, fail),
        })
    }

    fn segments(&mut self, segments: &'a [SegmentPattern<'a>], subject: Operand, fail: Label) {
        let mut position = literal(0);
        for segment in segments {
            let size = match segment.size {
                Size::Implied => NOTHING,
                Size::Bits(bits) => literal(bits),
                Size::Computed(size) => self.inner_value(*size, fail),
            };
            let results = self.fresh(2);
            // An integer that nobody reads may be of any size.
            let is_skipped = segment.format.kind == SegmentKind::Integer && matches!(segment.value, Pattern::Wildcard);
            let format = if is_skipped { Format { kind: SegmentKind::Bits, ..segment.format } } else { segment.format };
            self.emit(Op::Segment(format), [subject.clone(), position, size], results, fail);
            self.pattern(segment.value, Operand::Register(results), fail);
            position = Operand::Register(results + 1);
        }
        self.emit(Op::AtEnd, [subject, position], NONE, fail);
    }
}
