//! Guards.

use smallvec::SmallVec;
use term::{Atom, Term, recurse};

use super::known::{Known, Value};
use super::report::Need;
use super::{Context, Residue, Simplifier};
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Bif, Line, Test};
use crate::tree::{Callee, Clause, Expr, Op, Pattern, Var};

/// Variables, each with the tag and size of a tuple record.
pub(super) type Records = SmallVec<[(Var, Atom, u32); 2]>;

/// How many record tests of a guard may move into the patterns, and for how large a record.
const MAX_MOVED: usize = 16;
const MAX_MOVED_SIZE: u32 = 99;

/// What is known of a guard.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Truth {
    Known(bool),
    /// erlc may know.
    Vague,
    Unknown,
}

impl Truth {
    fn of(known: Known) -> Truth {
        match known {
            Known::Constant(_) | Known::Fails => Truth::Known(known.as_bool() == Some(true)),
            Known::Vague | Known::MayFail => Truth::Vague,
            _ => Truth::Unknown,
        }
    }

    /// erlc folds `,` and `;` only if it knows both sides.
    fn join(self, other: Truth, operator: fn(bool, bool) -> bool) -> Truth {
        match (self, other) {
            (Truth::Known(left), Truth::Known(right)) => Truth::Known(operator(left, right)),
            (Truth::Unknown, _) | (_, Truth::Unknown) => Truth::Unknown,
            _ => Truth::Vague,
        }
    }
}

/// The operator and its operands, if `test` is `and`, `or`, `xor` or `not`.
fn strict_operator<'a>(test: Expr<'a>) -> Option<(Line, Bif, &'a [Expr<'a>])> {
    let Expr::Apply(&(line, Op::Call(Callee::Remote(mfa))), operands) = test.bare() else { return None };
    let operator = Bif::find(mfa.function.as_str(), operands.len()).filter(|_| mfa.module == Atom::ERLANG)?;
    matches!(operator, Bif::And | Bif::Or | Bif::Xor | Bif::Not).then_some((line, operator, operands))
}

/// Collects the variables that must be tuple records for `test` to hold.
fn required_records(test: Expr, found: &mut Records) {
    match (test.bare(), strict_operator(test)) {
        (Expr::ShortCircuit(false, (_, sides)), _) => {
            sides.iter().for_each(|&side| recurse(|| required_records(side, found)));
        }
        (_, Some((_, Bif::And, sides))) => sides.iter().for_each(|&side| recurse(|| required_records(side, found))),
        (Expr::Apply(&(_, Op::Test(Test::Tagged(tag, size @ ..=MAX_MOVED_SIZE))), &[Expr::Var(var)]), _) => {
            found.push((var, tag, size));
        }
        _ => {
            let before = found.len();
            if !accessed_records(test, found) {
                found.truncate(before);
            }
        }
    }
}

/// Collects the variables whose fields are read. Fails at a boolean operator, since erlc puts their tests inside that.
fn accessed_records(expr: Expr, found: &mut Records) -> bool {
    match expr.bare() {
        Expr::Apply(&(_, Op::Require(Test::Tagged(tag, size @ ..=MAX_MOVED_SIZE), _)), &[Expr::Var(var)]) => {
            found.push((var, tag, size));
            true
        }
        Expr::Apply(_, operands) => {
            strict_operator(expr).is_none() && operands.iter().all(|&part| recurse(|| accessed_records(part, found)))
        }
        other => !matches!(other, Expr::ShortCircuit(..)),
    }
}

impl<'a> Simplifier<'a, '_> {
    /// Moves the record tests of a guard into the patterns, where one dispatch serves many clauses.
    pub(super) fn patterns_with_records(&mut self, clause: &Clause<'a>) -> (&'a [Pattern<'a>], Records) {
        if clause.guards.is_empty() {
            return (clause.patterns, Records::new());
        }
        let mut alternatives = clause.guards.iter().map(|tests| {
            let mut found = Records::new();
            tests.iter().for_each(|&test| required_records(test, &mut found));
            found.truncate(MAX_MOVED);
            found
        });
        let mut wanted = alternatives.next().unwrap_or_default();
        if wanted.is_empty() {
            return (clause.patterns, wanted);
        }
        alternatives.for_each(|also| wanted.retain(|record| also.contains(record)));
        // A variable that is bound already has a twin in the patterns.
        let twin = |var| clause.same.iter().find(|pair| pair.1 == var).map_or(var, |pair| pair.0);
        let earlier = |var: &Var| clause.same.iter().find(|pair| pair.0 == *var).map(|pair| pair.1);
        let occurrences = |&(var, tag, size): &(Var, Atom, u32)| {
            std::iter::successors(Some(twin(var)), earlier).take(MAX_MOVED).map(move |var| (var, tag, size))
        };
        let (in_patterns, mut moved) = (wanted.iter().flat_map(occurrences).collect(), Records::new());
        let patterns =
            self.each(clause.patterns, |this, &pattern| this.with_records(pattern, &in_patterns, &mut moved));
        wanted.retain(|&mut (var, tag, size)| moved.contains(&(twin(var), tag, size)));
        (patterns, wanted)
    }

    fn with_records(&mut self, pattern: Pattern<'a>, wanted: &Records, moved: &mut Records) -> Pattern<'a> {
        let mut part = |this: &mut Self, part| recurse(|| this.with_records(part, wanted, moved));
        match pattern {
            Pattern::Bind(var)
                if let Some(&record @ (_, tag, size)) = wanted.iter().rfind(|record| record.0 == var) =>
            {
                moved.push(record);
                let tuple = Pattern::Tuple(size, self.slice(&[(0, Pattern::Literal(self.term(tag)))]));
                Pattern::Both(self.alloc([pattern, tuple]))
            }
            Pattern::Tuple(size, parts) => Pattern::Tuple(size, self.each(parts, |this, &(i, it)| (i, part(this, it)))),
            Pattern::Cons(parts) | Pattern::Both(parts) => {
                let parts = parts.map(|it| part(self, it));
                (if let Pattern::Cons(_) = pattern { Pattern::Cons } else { Pattern::Both })(self.alloc(parts))
            }
            _ => pattern,
        }
    }

    /// Simplifies all that a clause tests once its patterns have matched.
    pub(super) fn guard(&mut self, clause: &mut Clause<'a>, records: Records) -> Truth {
        self.records = records;
        let mut truth = self.equalities(clause);
        if !clause.guards.is_empty() {
            let mut any = Truth::Known(false);
            clause.guards = self.each(clause.guards, |this, tests| {
                let (tests, all) = this.within(Context::Guard, |this| this.alternative(tests));
                any = any.join(all, |a, b| a | b);
                tests
            });
            if any == Truth::Known(true) {
                clause.guards = &[];
            }
            truth = truth.join(any, |a, b| a & b);
        }
        self.records.clear();
        truth
    }

    fn equalities(&mut self, clause: &mut Clause<'a>) -> Truth {
        let mut truth = Truth::Known(true);
        if clause.same.is_empty() {
            return truth;
        }
        let mut prelude = Exprs::from_slice(clause.prelude);
        for &(var, other) in clause.same {
            let sides = [var, other].map(|var| self.variable(var, Need::Surely));
            // A constant is not captured, so it is bound again here.
            prelude.extend(sides[1].code.as_literal().map(|_| Expr::Let(other, self.alloc(sides[1].code))));
            let equal = match sides.map(|side| side.known) {
                [Known::Constant(left), Known::Constant(right)] => Truth::Known(left == right),
                [left, right] if left.may_be_constant() && right.may_be_constant() => Truth::Vague,
                _ => Truth::Unknown,
            };
            truth = truth.join(equal, |a, b| a & b);
            // From here on the name means its latest occurrence to us, and its first to erlc.
            self.known[var.index()] = Known::Variable;
            self.learn(var, sides[1].known);
        }
        clause.prelude = self.slice(&prelude);
        truth
    }

    fn alternative(&mut self, tests: &'a [Expr<'a>]) -> (&'a [Expr<'a>], Truth) {
        let (mut simplified, mut all) = (tests, Truth::Known(true));
        self.reads_fields = false;
        let (whole, residue) = self.in_body(self.report.fate, |this| {
            simplified = this.each(tests, |this, &test| {
                let Value { code, known } = this.boolean(test);
                all = all.join(Truth::of(known), |a, b| a & b);
                this.required(code)
            });
            Value { code: Expr::Sequence(&[]), known: Known::Variable }
        });
        let truth = match (residue, all) {
            _ if self.reads_fields && matches!(whole.known, Known::Fails) => Truth::Vague,
            _ if !whole.known.is_unknown() => Truth::of(whole.known),
            (Residue::Work, _) => Truth::Unknown,
            (Residue::Harmless, Truth::Known(_)) => Truth::Vague,
            _ => all,
        };
        (simplified, truth)
    }

    /// A test, or an operand of a strict operator in one. There a value that is no boolean just fails the guard.
    fn boolean(&mut self, test: Expr<'a>) -> Value<'a> {
        let Some((line, operator, operands)) = strict_operator(test) else {
            let value = self.operand(test, Need::Surely);
            // What is no constant is compared with `true`.
            self.hoist(if value.known.may_be_constant() { value.known } else { Known::Harmless });
            return value;
        };
        let operands: SmallVec<[Value; 2]> =
            operands.iter().map(|&operand| recurse(|| self.boolean(operand))).collect();
        let constants: Option<SmallVec<[Term; 2]>> = operands.iter().map(|it| it.known.constant().cloned()).collect();
        let known = match constants.and_then(|constants| term::bif::call(operator.mfa(), &constants)) {
            Some(Ok(result) | Err(result)) => Known::Constant(self.term(result)),
            None if operands.iter().all(|operand| operand.known.may_be_constant()) => Known::Vague,
            None => self.hoist(Known::Computed),
        };
        let code: Exprs = operands.iter().map(|operand| operand.code).collect();
        Value { code: self.instruction(line, operator.mfa(), &code), known }
    }

    /// A test whose failure and whose `false` have the same effect, so that `and` need not be strict.
    fn required(&self, test: Expr<'a>) -> Expr<'a> {
        let (Expr::Apply((_, Op::Bif(Bif::And)), &[left, right]) | Expr::ShortCircuit(false, &(_, [left, right]))) =
            test
        else {
            return test;
        };
        recurse(|| self.short_circuit(Line::NONE, false, self.required(left), self.required(right)))
    }
}
