//! Guards, which in Core Erlang are expressions that give a boolean and catch their own exceptions.

use std::mem;

use erl_parse::ast::{Expr, ExprKind};
use erl_parse::internal::is_type_test;
use lower::ops::Comparison;
use lower::records::Shape;
use rustc_hash::FxHashSet;
use term::{Atom, FunctionName, Term, atom, recurse};

use crate::Translator;
use crate::block::Value;
use crate::node::{GENERATED, NOWHERE, Node, Notes, as_literal, as_variable, parts};

/// A field is read with `element/2` in a guard, and the nearest condition around it checks the record.
#[derive(Default)]
pub(crate) struct RecordChecks {
    pending: Vec<(Notes, Node, Shape)>,
    /// The variables that need no second check as these records, in order and as a set.
    order: Vec<(Term, Atom)>,
    known: FxHashSet<(Term, Atom)>,
}

impl RecordChecks {
    pub fn require(&mut self, notes: Notes, record: &Node, shape: Shape) {
        let key = as_variable(record).map(|name| (name.clone(), shape.tag));
        if key.clone().is_none_or(|key| self.known.insert(key)) {
            self.order.extend(key);
            self.pending.push((notes.generated(), record.clone(), shape));
        }
    }

    pub fn mark(&self) -> usize {
        self.order.len()
    }

    /// Forgets the checks of code that may not have run.
    pub fn forget(&mut self, mark: usize) {
        self.order.drain(mark..).for_each(|key| _ = self.known.remove(&key));
    }
}

enum Test {
    Boolean(Node),
    /// Any term, and the boolean that it should be.
    Is(Node, bool),
}

/// The terms that fail a guard if they are no booleans, though they are only compared with one.
type Suspects = Vec<Node>;

/// The operands of a logical operator, each with the annotation of the operator after it.
type Chain = Vec<(Notes, Node)>;

impl Translator<'_> {
    /// `A, B; C`
    pub(crate) fn guard(&mut self, alternatives: &[Vec<&Expr>]) -> Option<Node> {
        let (outer, mut chain) = (self.checks.take(), Chain::new());
        for tests in alternatives {
            self.continue_chain(&mut chain);
            let notes = tests.first().map_or(NOWHERE, |first| self.at(first.at));
            chain.push((notes, self.protected(notes, |this| this.conjunction(notes, tests))));
        }
        self.checks = outer;
        self.joined(atom!("or"), chain)
    }

    /// Evaluates the last operand so far, since another follows. OTP's compiler relies on that order.
    pub(crate) fn continue_chain(&mut self, chain: &mut Chain) {
        chain.last_mut().into_iter().for_each(|(_, last)| *last = self.operand(mem::take(last)));
    }

    /// `A op (B op C)`
    pub(crate) fn joined(&mut self, operator: Atom, mut chain: Chain) -> Option<Node> {
        let (_, last) = chain.pop()?;
        Some(chain.into_iter().rfold(last, |right, (notes, left)| notes.bif(operator, [left, self.operand(right)])))
    }

    /// A test that gives `false` if one of its steps fails.
    pub(crate) fn protected(&mut self, notes: Notes, test: impl FnOnce(&mut Self) -> Node) -> Node {
        let test = self.enclosed(test);
        if parts(&test).0 != "c_let" {
            return test;
        }
        let result = self.temporary(NOWHERE);
        notes.attempt(test, [result.clone()], result, self.temporaries(2), NOWHERE.literal(false))
    }

    fn conjunction(&mut self, notes: Notes, tests: &[&Expr]) -> Node {
        self.checks = Some(RecordChecks::default());
        let (mut suspects, mut chain) = (Suspects::new(), Chain::new());
        for &test in tests {
            self.continue_chain(&mut chain);
            let modern = self.declared.modernised(test);
            let test = self.checked_test(modern.as_ref().unwrap_or(test), true, &mut suspects);
            chain.push((notes, boolean(test, true, &mut suspects)));
        }
        let all = self.joined(atom!("and"), chain).unwrap_or_else(|| NOWHERE.literal(true));
        suspects.into_iter().fold(all, |all, suspect| {
            let is_boolean = GENERATED.bif(atom!("is_boolean"), [suspect]);
            GENERATED.bif(atom!("and"), [self.operand(all), self.operand(is_boolean)])
        })
    }

    /// A test, with the checks of the records that it reads. The guard fails if a `vital` test does.
    fn checked_test(&mut self, expr: &Expr, is_vital: bool, suspects: &mut Suspects) -> Test {
        let test = recurse(|| self.test(expr, is_vital, suspects));
        let checks = self.record_checks(|check| boolean(Test::Is(check, true), is_vital, suspects));
        checks.into_iter().rfold(test, |test, (notes, check)| {
            Test::Boolean(notes.bif(atom!("and"), [check, self.operand(boolean(test, is_vital, suspects))]))
        })
    }

    fn test(&mut self, expr: &Expr, is_vital: bool, suspects: &mut Suspects) -> Test {
        let notes = self.at(expr.at);
        match as_logical(expr) {
            Some((operator, operands)) if let [operand] = operands[..] => {
                match self.checked_test(operand, false, suspects) {
                    Test::Is(term, true) => Test::Is(term, false),
                    test => Test::Boolean(notes.bif(operator, [self.operand(boolean(test, false, suspects))])),
                }
            }
            Some((operator, operands)) => {
                let is_vital = is_vital && operator == atom!("and");
                let each = |operand| {
                    let test = self.checked_test(operand, is_vital, suspects);
                    self.operand(boolean(test, is_vital, suspects))
                };
                Test::Boolean(notes.bif(operator, operands.into_iter().map(each)))
            }
            None => match self.expr(expr) {
                Value::Node(node) if self.is_boolean(&node) => Test::Boolean(node),
                value => Test::Is(self.operand(value), true),
            },
        }
    }

    /// Whether a node gives a boolean whatever its operands are.
    fn is_boolean(&self, node: &Node) -> bool {
        let ("c_call", [_, name, arguments]) = parts(node) else {
            return as_literal(node).and_then(Term::as_atom).and_then(Atom::as_bool).is_some();
        };
        let (name, arity) = (as_literal(name).and_then(Term::as_atom), arguments.elements().count());
        name.is_some_and(|name| {
            let is_total = (name.as_str(), arity) != ("is_function", 2);
            is_total && is_type_test(FunctionName::new(name, arity as u32), self.options.release)
                || Comparison::find(name.as_str(), arity).is_some()
        })
    }

    /// The operand of a logical operator, in a guard or not.
    pub(crate) fn condition(&mut self, expr: &Expr) -> Value {
        let value = self.expr(expr);
        self.record_checks(|check| check)
            .into_iter()
            .rfold(value, |value, (notes, check)| notes.bif(atom!("and"), [check, self.operand(value)]).into())
    }

    /// Makes the checks that are due. `judge` gets the outcome of each, which is `true` or else no boolean.
    fn record_checks(&mut self, mut judge: impl FnMut(Node) -> Node) -> Chain {
        let due = self.checks.as_mut().map(|checks| mem::take(&mut checks.pending)).unwrap_or_default();
        let check = |(notes, record, Shape { tag, size }): (Notes, Node, Shape)| {
            let test = notes.bif(atom!("is_record"), [record, notes.literal(tag), notes.literal(size)]);
            let outcome = self.on_boolean(notes, test, notes.literal(true), notes.literal(atom!("fail")));
            let verdict = judge(self.operand(outcome));
            (notes, self.operand(verdict))
        };
        due.into_iter().map(check).collect()
    }
}

fn boolean(test: Test, is_vital: bool, suspects: &mut Suspects) -> Node {
    match test {
        Test::Boolean(node) => node,
        Test::Is(term, wanted) => {
            suspects.extend((!is_vital).then(|| term.clone()));
            GENERATED.bif(atom!("=:="), [term, NOWHERE.literal(wanted)])
        }
    }
}

/// The name and the operands of `not`, `and`, `or` or `xor`, as an operator or a call.
fn as_logical(expr: &Expr) -> Option<(Atom, Vec<&Expr>)> {
    let (name, operands) = match &expr.kind {
        ExprKind::UnaryOp(op, operand) => (op.atom(), vec![&**operand]),
        ExprKind::BinaryOp(op, left, right) => (op.atom(), vec![&**left, right]),
        ExprKind::Call(callee, arguments) if let ExprKind::Remote(_, name) = &callee.kind => {
            (name.as_atom()?, arguments.iter().collect())
        }
        _ => return None,
    };
    matches!((name.as_str(), operands.len()), ("not", 1) | ("and" | "or" | "xor", 2)).then_some((name, operands))
}
