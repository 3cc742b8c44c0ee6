//! Tests and switches: deciding them, and what each outcome teaches.

use lower::ops::{Comparison, Test};

use super::walk::Walk;
use crate::ir::{Block, Op, Operand, Span, Value};
use crate::options::Pass;
use crate::types::{Kinds, Range, Type};

/// How many blocks one edge may be sent past, which keeps long chains of tests linear.
const MAX_SKIPPED: usize = 12;

/// The kinds inside which no number can hide, so that `==` is `=:=` for them.
const WITHOUT_NUMBERS: Kinds =
    Kinds::ATOM.or(Kinds::NIL).or(Kinds::BITS).or(Kinds::PID).or(Kinds::PORT).or(Kinds::REFERENCE);

/// A test in the few forms that the rest of this module knows.
#[derive(Clone, Copy)]
enum Question {
    Is(Operand, Type),
    Same(Operand, Operand),
    Less(Operand, Operand),
    Settled(bool),
    Opaque,
}

fn exact_comparison(comparison: Comparison, a: &Type, b: &Type) -> Comparison {
    let alike = a.is(WITHOUT_NUMBERS) || b.is(WITHOUT_NUMBERS) || a.is(Kinds::INTEGER) && b.is(Kinds::INTEGER);
    match comparison {
        Comparison::Equal if alike => Comparison::ExactEqual,
        Comparison::NotEqual if alike => Comparison::ExactNotEqual,
        _ => comparison,
    }
}

/// The integers below `max` or, if `inclusive`, up to it.
fn below(max: i64, inclusive: bool) -> Range {
    Range::new(i128::MIN, if max == i64::MAX { i128::MAX } else { i128::from(max) - i128::from(!inclusive) })
}

fn above(min: i64, inclusive: bool) -> Range {
    Range::new(if min == i64::MIN { i128::MIN } else { i128::from(min) + i128::from(!inclusive) }, i128::MAX)
}

impl Walk<'_, '_> {
    /// The question that a test asks, and the answer for which the test holds.
    fn question(&self, test: Test, a: Operand, b: Operand) -> (Question, bool) {
        let Test::Compare(comparison) = test else {
            return (Type::passing(test).map_or(Question::Opaque, |ty| Question::Is(a, ty)), true);
        };
        match comparison {
            _ if a.var().is_none() && b.var().is_none() => (self.compare_constants(comparison, a, b), true),
            Comparison::ExactEqual => (Question::Same(a, b), true),
            Comparison::ExactNotEqual => (Question::Same(a, b), false),
            Comparison::Less => (Question::Less(a, b), true),
            Comparison::GreaterOrEqual => (Question::Less(a, b), false),
            Comparison::Greater => (Question::Less(b, a), true),
            Comparison::LessOrEqual => (Question::Less(b, a), false),
            Comparison::Equal | Comparison::NotEqual => {
                match exact_comparison(comparison, &self.type_of(a), &self.type_of(b)) {
                    exact if exact != comparison => self.question(Test::Compare(exact), a, b),
                    _ => (Question::Opaque, true),
                }
            }
        }
    }

    fn compare_constants(&self, comparison: Comparison, a: Operand, b: Operand) -> Question {
        let arguments = [a, b].map(|operand| self.function.term(operand).expect("it is a constant"));
        let answer = term::bif::call(comparison.mfa(), &arguments).and_then(|answer| answer.ok()?.as_atom()?.as_bool());
        answer.map_or(Question::Opaque, Question::Settled)
    }

    fn answer(&self, question: Question) -> Option<bool> {
        match question {
            Question::Is(subject, wanted) => {
                let ty = self.type_of(subject);
                let met = self.meet(&ty, &wanted);
                if met.is_none() { Some(false) } else { (met == ty).then_some(true) }
            }
            Question::Same(a, b) if a == b => Some(true),
            Question::Same(a, b) => {
                let (a, b) = (self.type_of(a), self.type_of(b));
                if a.meet(&b).is_none() { Some(false) } else { (a.is_single() && a == b).then_some(true) }
            }
            Question::Less(a, b) if a == b => Some(false),
            Question::Less(a, b) => match (self.type_of(a), self.type_of(b)) {
                (a, b) if a.is(Kinds::NUMBER) && !b.may_be(Kinds::NUMBER) => Some(true),
                (a, b) if b.is(Kinds::NUMBER) && !a.may_be(Kinds::NUMBER) => Some(false),
                (a, b) if !(a.is(Kinds::INTEGER) && b.is(Kinds::INTEGER)) => None,
                (a, b) if a.range.max < b.range.min => Some(true),
                (a, b) => (a.range.min >= b.range.max).then_some(false),
            },
            Question::Settled(answer) => Some(answer),
            Question::Opaque => None,
        }
    }

    /// The outcome of a test, if it is known.
    pub(super) fn decide(&self, test: Test, a: Operand, b: Operand) -> Option<bool> {
        let (question, holds_when) = self.question(test, a, b);
        self.answer(question).map(|answer| answer == holds_when)
    }

    fn exclude(&mut self, operand: Operand, ty: &Type) {
        if let Operand::Var(value) = operand {
            self.learn(value, self.subtract(self.facts.of(value), ty));
        }
    }

    fn assume(&mut self, question: Question, answer: bool) {
        match (question, answer) {
            (Question::Is(subject, ty), true) => self.narrow(subject, &ty),
            (Question::Is(subject, ty), false) => self.exclude(subject, &ty),
            (Question::Same(a, b), _) => {
                for (subject, other) in [(a, self.type_of(b)), (b, self.type_of(a))] {
                    if answer {
                        self.narrow(subject, &other);
                    } else if other.is_single() {
                        self.exclude(subject, &other);
                    }
                }
            }
            (Question::Less(a, b), true) => self.assume_ordered(a, b, false),
            (Question::Less(a, b), false) => self.assume_ordered(b, a, true),
            (Question::Settled(_) | Question::Opaque, _) => {}
        }
    }

    /// Numbers come before all other terms, so only a number can be below one.
    fn assume_ordered(&mut self, low: Operand, high: Operand, may_be_equal: bool) {
        let (low_type, high_type) = (self.type_of(low), self.type_of(high));
        if high_type.is(Kinds::NUMBER) {
            let range =
                if high_type.is(Kinds::INTEGER) { below(high_type.range.max, may_be_equal) } else { Range::ALL };
            self.narrow(low, &Type { range, ..Type::NUMBER });
        }
        if low_type.is(Kinds::INTEGER) {
            self.narrow(high, &Type { range: above(low_type.range.min, may_be_equal), ..Type::ANY });
        }
    }

    /// Makes `==` exact where that is the same, puts a constant on the right, and keeps the types if they help.
    pub(super) fn tune_test(&mut self, inst: Value, test: Test) {
        let informative = match test {
            Test::Compare(comparison) => {
                if let Comparison::Equal | Comparison::NotEqual = comparison {
                    let [a, b] = [0, 1].map(|index| self.type_of(self.arg(inst, index)));
                    self.function[inst].op = Op::Test(Test::Compare(exact_comparison(comparison, &a, &b)));
                }
                let symmetric = matches!(
                    comparison,
                    Comparison::Equal | Comparison::NotEqual | Comparison::ExactEqual | Comparison::ExactNotEqual
                );
                if symmetric && self.arg(inst, 0).var().is_none() {
                    self.function.args_mut(inst).swap(0, 1);
                }
                !symmetric || !matches!(self.arg(inst, 1), Operand::Atom(_) | Operand::Nil | Operand::Integer(_))
            }
            Test::Cons | Test::RecordNamed(..) | Test::RecordAccessible { .. } => false,
            _ => self.type_of(self.arg(inst, 0)).kinds != Kinds::ANY,
        };
        if informative {
            self.keep_hints(inst);
        }
    }

    /// Turns a branch on the value of a test into a branch on that test, so that the value need not exist.
    pub(super) fn branch_at_source(&mut self, exit: Value) {
        let function = &*self.function;
        let (Op::Test(Test::EXACT_EQUAL) | Op::Switch, [subject, keys @ ..]) = (function[exit].op, function.args(exit))
        else {
            return;
        };
        let Some((source, op @ Op::Test(_))) = function.definition(*subject) else { return };
        if self.enabled(Pass::Reuse) && keys.iter().all(|key| key.var().is_none()) {
            let target = |value: bool| {
                function.targets(self.block)[keys.iter().position(|&key| key == value.into()).unwrap_or(keys.len())]
            };
            let (targets, args) = ([target(true), target(false)], function.args(source).to_vec());
            self.function.replace(exit, op, &args);
            self.function[self.block].targets = Span::push(&mut self.function.targets, targets);
        }
    }

    pub(super) fn branch_on_test(&mut self, exit: Value, test: Test) {
        let (a, b) = (self.arg(exit, 0), self.arg(exit, 1));
        let (question, holds_when) = self.question(test, a, b);
        if let Some(answer) = self.answer(question) {
            let target = self.function.targets(self.block)[usize::from(answer != holds_when)];
            return self.end_with(Op::Jump, Some(target));
        }
        self.tune_test(exit, test);
        self.code.push(exit);
        self.facts.seal();
        for (index, answer) in [holds_when, !holds_when].into_iter().enumerate() {
            let target = self.function.targets(self.block)[index];
            if self.only_fails(target) {
                self.facts.add_bare_edge(target);
            } else {
                self.assume(question, answer);
                self.function.targets_mut(self.block)[index] = self.edge(target);
            }
        }
    }

    pub(super) fn switch(&mut self, exit: Value) {
        let subject = self.arg(exit, 0);
        let ty = self.type_of(subject);
        let (keys, targets) = (self.function[exit].args.start as usize + 1, self.function[self.block].targets);
        let (first, mut cases) = (targets.start as usize, 0);
        let mut rest = ty;
        for index in 0..targets.len as usize - 1 {
            let case = self.function.case_type(exit, self.function.args[keys + index]);
            if !self.meet(&ty, &case).is_none() {
                rest = self.subtract(&rest, &case);
                self.function.args[keys + cases] = self.function.args[keys + index];
                self.function.targets[first + cases] = self.function.targets[first + index];
                cases += 1;
            }
        }
        // If the cases cover every value, the last one serves as the default.
        if rest.is_none() && cases > 0 {
            cases -= 1;
            rest = self.function.case_type(exit, self.function.args[keys + cases]);
        } else {
            self.function.targets[first + cases] = self.function.targets[targets.range().end - 1];
        }
        if cases == 0 {
            return self.end_with(Op::Jump, Some(self.function.targets[first]));
        }
        self.function[exit].args.len = cases as u32 + 1;
        self.function[self.block].targets = Span { len: cases as u32 + 1, ..targets };
        if ty.is(Kinds::INTEGER) {
            self.function.hints.push(ty);
            self.function[exit].hints = self.function.hints.len() as u32;
        }
        self.code.push(exit);
        self.facts.seal();
        for index in 0..=cases {
            let taken =
                if index < cases { self.function.case_type(exit, self.function.args[keys + index]) } else { rest };
            self.narrow(subject, &taken);
            if let (Operand::Var(value), true) = (subject, index == cases && taken.tuples.is_some()) {
                self.learn(value, taken);
            }
            self.function.targets[first + index] = self.edge(self.function.targets[first + index]);
        }
    }

    /// Adds an edge towards `target`, past the blocks that would only repeat what is known on it, and returns
    /// where it ends.
    pub(super) fn edge(&mut self, mut target: Block) -> Block {
        if self.function[target].predecessors > 1 && self.enabled(Pass::Threading) {
            for _ in 0..MAX_SKIPPED {
                let Some(next) = self.known_successor(target) else { break };
                target = next;
            }
        }
        self.facts.add_edge(target);
        target
    }

    fn known_successor(&self, block: Block) -> Option<Block> {
        let function = &*self.function;
        let &[exit] = function.code(block) else { return None };
        if function[block].pinned || !function.params(block).is_empty() {
            return None;
        }
        let (a, b) = (self.resolve(self.arg(exit, 0)), self.resolve(self.arg(exit, 1)));
        let targets = function.targets(block);
        match function[exit].op {
            Op::Jump => function.args(exit).is_empty().then(|| targets[0]),
            Op::Test(test) => self.decide(test, a, b).map(|holds| targets[usize::from(!holds)]),
            Op::StartMatch => (!self.type_of(a).may_be(Kinds::BITS)).then(|| targets[1]),
            Op::Switch | Op::SwitchSize if targets.len() <= MAX_SKIPPED => {
                let answers = function.args(exit)[1..]
                    .iter()
                    .map(|&key| self.answer(Question::Is(a, self.function.case_type(exit, key))));
                match answers.enumerate().find(|(_, answer)| *answer != Some(false)) {
                    Some((index, answer)) => answer.map(|_| targets[index]),
                    None => targets.last().copied(),
                }
            }
            _ => None,
        }
    }
}
