//! The expressions that choose, wait or protect.

use erl_parse::internal::is_type_test;
use smallvec::SmallVec;
use term::{Atom, FunctionName, Term, recurse};

use super::clauses::{Choice, Site};
use super::known::{Known, Value};
use super::report::{Fate, Need};
use super::warning::Warning;
use super::{Context, Failing, Operands, Residue, Simplifier};
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Comparison, Line};
use crate::tree::{Callee, Case, Clause, Expr, Failure, Op, Pattern, Receive, Try, Var};

impl<'a> Simplifier<'a, '_> {
    pub(super) fn and_or_else(
        &mut self,
        line: Line,
        settled_by: bool,
        [left, right]: [Expr<'a>; 2],
        need: Need,
    ) -> Value<'a> {
        if let Expr::ShortCircuit(inner, &(inner_line, [first, second])) = left
            && inner == settled_by
        {
            let rest = Expr::ShortCircuit(settled_by, self.alloc((line, [second, right])));
            return recurse(|| self.and_or_else(inner_line, settled_by, [first, rest], need));
        }
        let left = self.subject(left, Known::Computed);
        let (fate, settled) = match left.known {
            _ if left.known.as_bool() == Some(!settled_by) => (self.report.fate, None),
            _ if left.known.as_bool().is_some() => (Fate::DROPPED, Some(left.known)),
            Known::Constant(_) => (Fate::DROPPED, Some(Known::Fails)),
            Known::Vague | Known::Tuple(_) | Known::List(_) => (self.report.fate.doubted(), Some(Known::MayFail)),
            _ => (self.report.fate, Some(Known::Computed)),
        };
        let right = self.own_body(right, fate, need);
        Value {
            code: self.short_circuit(line, settled_by, left.code, right.code),
            known: settled.unwrap_or(right.known),
        }
    }

    /// Simplifies the subject of some clauses. erlc puts a call there as it is, and so overlooks that it raises.
    pub(super) fn subject(&mut self, subject: Expr<'a>, if_raising: Known<'a>) -> Value<'a> {
        if !matches!(subject.last_step().bare(), Expr::Apply((_, Op::Call(_) | Op::Binary(_)), _)) {
            return self.operand(subject, Need::Surely);
        }
        let Value { code, known } = self.in_place(subject, Need::Surely);
        Value { code, known: self.hoist(if let Known::Fails = known { if_raising } else { known }) }
    }

    /// Whether an expression is written as a comparison, a type test or a strict boolean operator.
    fn is_written_test(&self, expr: Expr) -> bool {
        match expr.bare() {
            Expr::Literal(_) => expr.bare().is_boolean(),
            Expr::Apply((_, Op::Test(_)), _) => true,
            Expr::Apply((_, Op::Call(Callee::Remote(mfa))), _) if mfa.module == Atom::ERLANG => {
                let (name, arity) = (mfa.function.as_str(), mfa.arity);
                matches!((name, arity), ("not", 1) | ("and" | "or" | "xor", 2))
                    || Comparison::find(name, arity as usize).is_some()
                    || is_type_test(FunctionName::new(mfa.function, arity), self.options.release)
            }
            _ => false,
        }
    }

    /// Once clauses hand on variables, their values count as needed too.
    fn need_beside(&self, exports: &[Var], need: Need) -> Need {
        if exports.iter().any(|var| self.used[var.index()]) { Need::Surely } else { need }
    }

    pub(super) fn case_expr(&mut self, case: &'a Case<'a>, need: Need) -> Value<'a> {
        if let (Failure::Badmatch | Failure::Escape, &[Expr::Let(var, subject)]) = (case.failure, case.subjects) {
            return self.match_expr(case, var, *subject, need);
        }
        let before = std::mem::take(&mut self.body.residue);
        let takes_all = case
            .clauses
            .iter()
            .any(|clause| clause.guards.is_empty() && matches!(clause.patterns, [only] if only.is_irrefutable()));
        let if_raising = if takes_all { Known::MayFail } else { Known::Computed };
        let mut subjects = Operands::default();
        case.subjects.iter().for_each(|&subject| subjects.push(self.subject(subject, if_raising)));
        let of_subjects = self.body.residue.min(Residue::Harmless);
        self.body.residue = self.body.residue.max(before);
        let is_boolean =
            self.context != Context::Guard && matches!(case.subjects, &[subject] if self.is_written_test(subject));
        let need = self.need_beside(case.exports, need);
        let choice = self.clauses(
            Site {
                is_boolean,
                is_late: case.failure == Failure::TryClause,
                exports: case.exports,
                ..Site::at(case.at)
            },
            &subjects.known,
            case.clauses,
            need,
        );
        for (position, &export) in case.exports.iter().enumerate() {
            let known = match (choice.chosen, choice.known) {
                (Some((index, residue)), _) => {
                    residue.max(of_subjects).hiding(self.known[choice.clauses[index].exports[position].index()])
                }
                (None, Known::MayFail) => Known::Vague,
                _ => Known::Variable,
            };
            self.learn(export, known);
        }
        let known = if choice.known.is_unknown() { choice.known } else { of_subjects.hiding(choice.known) };
        // What hands on variables is bound, and not just run.
        let known = if case.exports.iter().any(|var| self.used[var.index()]) { self.hoist(known) } else { known };
        let (clauses, exports) = self.remaining(&choice, case.exports);
        Value {
            code: Expr::Case(self.alloc(Case { subjects: self.slice(&subjects.code), clauses, exports, ..*case })),
            known,
        }
    }

    /// The clauses that can be chosen and, unless just one is left, the variables that they export.
    fn remaining(&mut self, choice: &Choice<'a>, exports: &'a [Var]) -> (&'a [Clause<'a>], &'a [Var]) {
        let mut clauses = choice.clauses;
        if (1..clauses.len()).contains(&choice.impossible.len()) {
            let possible =
                clauses.iter().enumerate().filter(|(index, _)| choice.impossible.binary_search(index).is_err());
            clauses = self.slice(&possible.map(|(_, clause)| *clause).collect::<SmallVec<[Clause; 4]>>());
        }
        let (&[mut sole], [_, ..]) = (clauses, exports) else { return (clauses, exports) };
        let needed = exports.iter().zip(sole.exports).filter(|(export, _)| self.used[export.index()]);
        let bindings: Exprs = needed.map(|(&export, &var)| Expr::Let(export, self.alloc(Expr::Var(var)))).collect();
        if !bindings.is_empty() {
            let (mut steps, value) = self.evaluated(&[sole.body]);
            steps.extend(bindings.into_iter().chain(value));
            sole.body = self.sequence(&steps);
        }
        (self.slice(&[Clause { exports: &[], ..sole }]), &[])
    }

    /// `Pattern = Subject` or `Pattern ?= Subject`. To erlc, the rest of the body is that of the clause.
    fn match_expr(&mut self, case: &'a Case<'a>, var: Var, subject: Expr<'a>, need: Need) -> Value<'a> {
        // Where the value of the match is used, erlc binds the call first, and so inlines a fun that is applied there.
        let applies_fun = matches!(subject.bare(), Expr::Apply((_, Op::Call(Callee::Fun)), [fun, ..]) if matches!(fun.bare(), Expr::Apply((_, Op::Closure(_)), _)));
        let Value { code, known } = match (need, case.failure) {
            (Need::Surely, Failure::Badmatch) if applies_fun => self.operand(subject, Need::Surely),
            _ => self.subject(subject, Known::MayFail),
        };
        self.learn(var, known);
        let is_boolean = (known.is_unknown() || subject.is_data()) && self.is_written_test(subject);
        let choice = self.clauses(Site { is_boolean, ..Site::at(case.at) }, &[known], case.clauses, need.of_parts());
        // In the place of parts that exclude each other, erlc matches a tuple of them.
        if let (Clause { at, patterns: [Pattern::Both(_) | Pattern::Map(_)], .. }, Known::Constant(Term::Atom(_))) =
            (choice.clauses[0], known)
            && at.is_generated()
            && case.failure == Failure::Badmatch
        {
            self.report.now(case.at, Warning::NoClause);
        }
        match choice.known {
            Known::Fails if case.failure == Failure::Escape => self.fails(Failing::Perhaps, Fate::DROPPED),
            // If a value that only erlc can compute did not match, erlc would warn of that.
            Known::MayFail if matches!((known, subject.bare()), (Known::Vague, Expr::Apply((_, Op::Call(_)), _))) => {
                _ = self.hoist(known)
            }
            Known::Fails | Known::MayFail => _ = self.hoist(choice.known),
            _ => self.body.residue = self.body.residue.max(choice.chosen.map_or(Residue::Work, |(_, residue)| residue)),
        }
        let subjects = self.slice(&[Expr::Let(var, self.alloc(code))]);
        Value {
            code: Expr::Case(self.alloc(Case { subjects, clauses: choice.clauses, ..*case })),
            known: known.in_variable(),
        }
    }

    pub(super) fn receive(&mut self, receive: &'a Receive<'a>, need: Need) -> Value<'a> {
        let need = self.need_beside(receive.exports, need);
        let time = receive.after.map(|(time, _)| self.operand(time, Need::Surely).code);
        let clauses = self
            .clauses(
                Site { exports: receive.exports, ..Site::at(receive.at) },
                &[Known::Variable],
                receive.clauses,
                need,
            )
            .clauses;
        let timeout = receive.after.as_ref().map(|(_, clause)| {
            self.clauses(Site { exports: receive.exports, ..Site::UNWRITTEN }, &[], std::slice::from_ref(clause), need)
                .clauses[0]
        });
        let receive = Receive { clauses, after: time.zip(timeout), ..*receive };
        Value { code: Expr::Receive(self.alloc(receive)), known: Known::Computed }
    }

    /// The body of a `try` or `catch`, and what erlc knows of its value, which is only something if it needs no guarding.
    fn protected(&mut self, body: Expr<'a>) -> Value<'a> {
        let (Value { code, known }, residue) = self.in_body(self.report.fate, |this| this.expr(body, Need::Surely));
        let known = match known {
            _ if residue == Residue::Work => Known::Computed,
            Known::Fails => Known::Computed,
            _ if matches!(code, Expr::Apply((_, Op::Closure(_)), _)) => Known::Computed,
            Known::MayFail | Known::Harmless => Known::Vague,
            _ => known,
        };
        Value { code, known }
    }

    pub(super) fn try_expr(&mut self, parts: &'a Try<'a>) -> Value<'a> {
        let mark = self.learned.len();
        let body = self.protected(parts.body);
        // erlc knows nothing of the body's variables in the clauses after `of`.
        self.learned.drain(mark..).for_each(|var| self.known[var.index()] = Known::Variable);
        let is_seen =
            body.known.is_unknown() || body.known.constant().is_some() && self.report.fate.sees_second_round();
        self.learn(parts.result, if is_seen { body.known } else { Known::Vague });
        let success = self.own_body(parts.success, self.report.fate, Need::Surely);
        let (fate, known) = match body.known {
            Known::Computed => (self.report.fate, Known::Computed),
            Known::Variable | Known::Constant(_) if matches!(parts.success, Expr::Var(_)) => {
                (Fate::DROPPED, body.known)
            }
            Known::Variable => (Fate::DROPPED, success.known),
            _ => (self.report.fate.doubted(), Known::MayFail),
        };
        let known =
            if matches!(known, Known::MayFail) && matches!(parts.success, Expr::Var(_)) { Known::Vague } else { known };
        let Some(first) = parts.handlers.first() else {
            return Value {
                code: self.sequence(&[Expr::Let(parts.result, self.alloc(body.code)), success.code]),
                known,
            };
        };
        let outer = std::mem::replace(&mut self.report.fate, fate);
        let handlers = self
            .clauses(
                Site { is_handler: true, ..Site::at(first.at) },
                &[Known::Variable; 3],
                parts.handlers,
                Need::Surely,
            )
            .clauses;
        self.report.fate = outer;
        Value { code: Expr::Try(self.alloc(Try { body: body.code, success: success.code, handlers, ..*parts })), known }
    }

    pub(super) fn after(&mut self, line: Line, [body, after]: [Expr<'a>; 2]) -> Value<'a> {
        let body = self.protected(body);
        let after = self.own_body(after, self.report.fate, Need::Nobody);
        let known = match (body.known, after.known) {
            (Known::Computed, _) | (Known::Constant(_), Known::Constant(_)) => body.known,
            _ => Known::MayFail,
        };
        Value { code: Expr::After(self.alloc((line, [body.code, after.code]))), known }
    }

    pub(super) fn catch(&mut self, line: Line, body: Expr<'a>) -> Value<'a> {
        let Value { code, known } = self.protected(body);
        Value { code: Expr::Catch(line, self.alloc(code)), known }
    }

    pub(super) fn maybe(&mut self, escaped: Var, [body, otherwise]: [Expr<'a>; 2], need: Need) -> Value<'a> {
        let body = self.own_body(body, self.report.fate, need);
        let fate =
            if let Known::Computed = body.known { self.report.fate } else { self.report.fate.kept_by(Need::Perhaps) };
        let parts = [body.code, self.own_body(otherwise, fate, Need::Surely).code];
        Value { code: Expr::Maybe(escaped, self.alloc(parts)), known: Known::Computed }
    }
}
