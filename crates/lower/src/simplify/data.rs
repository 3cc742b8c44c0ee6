//! Tuples, lists, maps and records.

use rustc_hash::FxHashSet;
use term::{Atom, Mfa, Term, atom};

use super::known::{Fit, Known, Value, fits_record};
use super::report::Need;
use super::warning::{Warning, is_operator};
use super::{Context, Simplifier};
use crate::fold;
use crate::nodes::{Exprs, Nodes, literals};
use crate::ops::{Line, Test};
use crate::tree::{Callee, Expr, Op, Origin};

/// Whether erlc answers a record test in a guard without looking into its subject.
fn is_taken_for_no_tuple(subject: Expr) -> bool {
    match subject.bare() {
        Expr::ShortCircuit(..) | Expr::Apply((_, Op::List | Op::Binary(_)), _) => true,
        Expr::Apply((_, Op::Call(Callee::Remote(mfa))), _) => is_operator(*mfa),
        _ => false,
    }
}

impl<'a> Simplifier<'a, '_> {
    /// Whether `parts`, simplified since the count of substitutions was `before`, may become one literal.
    fn may_join(&self, parts: &[Expr<'a>], before: u32) -> bool {
        before == self.substitutions || fold::is_small(parts.iter().filter_map(Expr::as_literal))
    }

    /// What is known of code that was made from these operands, and that erlc folds if they are constant.
    pub(super) fn made_of(
        &self,
        code: Expr<'a>,
        parts: &[Known<'a>],
        otherwise: impl FnOnce() -> Known<'a>,
    ) -> Known<'a> {
        match code {
            _ if !parts.iter().all(|part| part.may_be_constant()) => otherwise(),
            Expr::Literal(term) => self.knowing(Known::Constant(term)),
            _ => Known::Vague,
        }
    }

    pub(super) fn data(&mut self, origin: &Origin<'a>, op: Op<'a>, parts: &[Expr<'a>], need: Need) -> Value<'a> {
        let before = self.substitutions;
        let parts = self.operands(parts, need.of_parts());
        self.report.if_unneeded(origin.wanted(), Warning::UnusedTerm, need);
        let code = match op {
            // This is what keeps a comprehension that is run for its effects from building a list.
            _ if need.is_none() && literals(&parts.code).is_none() => self.sequence(&parts.code),
            Op::Tuple if literals(&parts.code).is_some() && self.may_join(&parts.code, before) => {
                self.tuple(&parts.code)
            }
            Op::List
                if matches!(parts.code[..], [.., Expr::Literal(_), Expr::Literal(_)])
                    && self.may_join(&parts.code, before) =>
            {
                self.list(&parts.code)
            }
            _ => self.reapply(origin.expr, &parts.code),
        };
        let shape = if let Op::Tuple = op { Known::Tuple } else { Known::List };
        Value { code, known: self.made_of(code, &parts.known, || self.knowing(shape(self.slice(&parts.known)))) }
    }

    pub(super) fn map(&mut self, origin: &Origin<'a>, exact: &'a [bool], parts: &[Expr<'a>], need: Need) -> Value<'a> {
        self.check_keys(&parts[1..]);
        let before = self.substitutions;
        let parts = self.operands(parts, Need::Surely);
        let base = parts.known[0];
        if !exact.is_empty() && (need == Need::Statement || base.constant().is_none_or(|base| base.as_map().is_some()))
        {
            self.report.if_unneeded(origin.wanted(), Warning::UnusedTerm, need);
        }
        let folded = literals(&parts.code).filter(|_| self.may_join(&parts.code, before));
        let folded = folded.and_then(|mut values| fold::map(&values.next()?, exact, values));
        let code = folded.map_or_else(|| self.reapply(origin.expr, &parts.code), |map| self.literal(map));
        let known = match base {
            Known::Constant(base) if base.as_map().is_none() => {
                self.report.now(origin.at, Warning::MapUpdate);
                Known::Fails
            }
            Known::Vague => Known::MayFail,
            _ if exact.contains(&true) && code.as_literal().is_none() && parts.constants().is_some() => Known::Computed,
            _ => self.made_of(code, &parts.known, || Known::Computed),
        };
        Value { code, known }
    }

    fn check_keys(&mut self, pairs: &[Expr<'a>]) {
        let mut later = FxHashSet::default();
        for [key, _] in pairs.as_chunks().0.iter().rev().filter(|_| pairs.len() > 2) {
            if let (Expr::At(Origin { at, .. }), Expr::Literal(key)) = (key, key.bare())
                && !later.insert(key)
            {
                self.report.as_written(*at, Warning::RepeatedKey(key));
            }
        }
    }

    /// Simplifies the check of a tuple record. Gives the checked value, what is known of it before, and how it fits.
    pub(super) fn checked_record(&mut self, check: Expr<'a>) -> (Value<'a>, Known<'a>, Fit) {
        let Expr::Apply(&(_, Op::Require(Test::Tagged(tag, size), _)), &[record]) = check else {
            unreachable!("a tuple record is checked before it is used")
        };
        let record = self.subject(record, Known::MayFail);
        let fit = fits_record(tag, size, record.known);
        let code = match record.code {
            Expr::Literal(_) if fit == Fit::Always => record.code,
            _ => self.reapply(check, &[record.code]),
        };
        let known = match fit {
            Fit::Never => Known::Fails,
            Fit::Unclear => Known::MayFail,
            Fit::Untried | Fit::Maybe => Known::Computed,
            Fit::Always => record.known,
        };
        (Value { code, known }, record.known, fit)
    }

    pub(super) fn record_field(&mut self, origin: &Origin<'a>, index: u32, check: Expr<'a>) -> Value<'a> {
        let failure = self.body.failure;
        let (checked, record, fit) = self.checked_record(check);
        self.reads_fields |= self.body.failure == failure;
        let code = match checked.code {
            Expr::Literal(Term::Tuple(elements)) => Expr::Literal(&elements[index as usize]),
            record => self.reapply(origin.expr, &[record]),
        };
        // In a guard erlc calls `element/2`, which it folds only for a constant.
        let known = match record {
            _ if self.context != Context::Guard => checked.known.element(index),
            Known::Constant(_) if fit == Fit::Always => record.element(index),
            Known::Constant(term) if term.as_tuple().is_none_or(|tuple| tuple.len() <= index as usize) => {
                let element = Mfa { module: Atom::ERLANG, function: atom!("element"), arity: 2 };
                self.report.now(origin.wanted(), Warning::CallFails(element, self.term(Atom::BADARG)));
                Known::Computed
            }
            Known::Constant(_) | Known::Vague => Known::Vague,
            _ => Known::Computed,
        };
        Value { code, known }
    }

    pub(super) fn record_update(&mut self, origin: &Origin<'a>, parts: &[Expr<'a>], need: Need) -> Value<'a> {
        let (check, pairs) = parts.split_last().expect("an update has its record last");
        let before = self.substitutions;
        let mut parts = self.operands(pairs, Need::Surely);
        let (checked, record, fit) = self.checked_record(*check);
        parts.code.push(checked.code);
        parts.known.push(record);
        let code = match checked.code {
            Expr::Literal(Term::Tuple(old))
                if literals(&parts.code).is_some() && self.may_join(&parts.code, before) =>
            {
                let mut elements: Exprs = old.iter().map(Expr::Literal).collect();
                for [index, value] in parts.code.as_chunks().0 {
                    elements[index.as_literal().and_then(Term::as_i64).unwrap_or(0) as usize] = *value;
                }
                self.tuple(&elements)
            }
            _ => self.reapply(origin.expr, &parts.code),
        };
        let known = match (fit, record) {
            (Fit::Never, Known::List(_)) => Known::Computed,
            (Fit::Never, _) => {
                if record.constant().is_none() {
                    self.report.now(origin.at, Warning::ClauseType);
                }
                self.report.now(origin.at, Warning::NoClause);
                return Value { code, known: Known::Fails };
            }
            (Fit::Unclear, _) => return Value { code, known: Known::MayFail },
            _ => self.made_of(code, &parts.known, || Known::Computed),
        };
        if need == Need::Statement || known.is_unknown() {
            let setelement = Mfa { module: Atom::ERLANG, function: atom!("setelement"), arity: 3 };
            self.report.if_unneeded(origin.wanted(), Warning::IgnoredResult(setelement), need);
        }
        Value { code, known }
    }

    pub(super) fn native_record(
        &mut self,
        origin: &Origin<'a>,
        op: Op<'a>,
        parts: &[Expr<'a>],
        need: Need,
    ) -> Value<'a> {
        let parts = self.operands(parts, Need::Surely);
        let known = match (op, parts.known.first()) {
            (Op::UpdateRecord(_), Some(Known::Constant(_))) => {
                self.report.now(origin.at, Warning::RecordUpdate);
                Known::Fails
            }
            (Op::UpdateRecord(_), Some(Known::Vague)) => Known::MayFail,
            (Op::UpdateRecord(_), _) if parts.known.len() == 1 => Known::Computed,
            _ => {
                self.report.if_unneeded(origin.wanted(), Warning::UnusedTerm, need);
                Known::Computed
            }
        };
        Value { code: self.reapply(origin.expr, &parts.code), known }
    }

    /// A test that `translate` wrote, which is one for a record unless nothing is known of it.
    pub(super) fn generated_test(&mut self, line: Line, test: Test, arguments: &[Expr<'a>]) -> Value<'a> {
        if let (Test::Tagged(tag, size), &[Expr::Var(var)]) = (test, arguments)
            && self.records.contains(&(var, tag, size))
        {
            return Value { code: self.literal(true), known: self.knowing(Known::TRUE) };
        }
        if self.context != Context::Body && matches!(test, Test::Tagged(..)) && is_taken_for_no_tuple(arguments[0]) {
            let subject = self.own_body(arguments[0], self.report.fate.doubted(), Need::Surely).code;
            return Value { code: self.test(test, subject), known: Known::Vague };
        }
        let operands = self.operands(arguments, Need::Surely);
        let known = match (test, operands.known[0]) {
            (Test::Tagged(tag, size), record @ Known::Constant(_)) => {
                Known::of(fits_record(tag, size, record) == Fit::Always)
            }
            _ if operands.may_be_constant() => Known::Vague,
            _ => Known::Computed,
        };
        match (known, operands.code[0]) {
            (Known::Constant(answer), Expr::Literal(_)) => Value { code: Expr::Literal(answer), known },
            _ => Value { code: self.apply(line, Op::Test(test), &operands.code), known },
        }
    }
}
