//! The code for a call to a known function: a constant, an instruction, a few of them, or the call itself.

use smallvec::SmallVec;
use term::{Atom, Mfa, Release, Term, atom};

use super::{Context, Simplifier};
use crate::fold;
use crate::nodes::{Exprs, Nodes, literals};
use crate::ops::{Bif, Comparison, Line, Test, TypeTest};
use crate::tree::{Callee, Expr, Failure, Op, Pattern};

/// The longest constant prefix that `++` builds cell by cell instead of copying at run time.
const MAX_UNROLLED_PREFIX: usize = 16;

/// Whether `expr` always gives `true` or `false` and does nothing else, so that skipping it cannot be noticed.
/// Only `depth` levels are looked at, which keeps a long chain of operators linear.
fn is_plain_test(expr: Expr, depth: u32) -> bool {
    match expr {
        Expr::Apply((_, Op::Test(_)), arguments) => {
            arguments.iter().all(|a| matches!(a, Expr::Var(_) | Expr::Literal(_)))
        }
        Expr::Apply((_, Op::Bif(Bif::Not)), [operand]) => depth > 0 && is_plain_test(*operand, depth - 1),
        Expr::ShortCircuit(_, (_, sides)) => depth > 0 && sides.iter().all(|side| is_plain_test(*side, depth - 1)),
        _ => false,
    }
}

impl<'a> Simplifier<'a, '_> {
    pub(super) fn instruction(&mut self, line: Line, mfa: Mfa, arguments: &[Expr<'a>]) -> Expr<'a> {
        let name = mfa.function.as_str();
        let replaced = match (mfa.module.as_str(), name, arguments.len()) {
            ("erlang", ..) => (self.folded(mfa, arguments))
                .or_else(|| self.simpler_call(line, name, arguments))
                .or_else(|| Some(self.apply(line, self.primitive(name, arguments.len())?, arguments))),
            ("math", ..) => self.folded(mfa, arguments),
            ("maps", "find", 2) | ("maps", "get", 3) => Some(self.map_lookup(line, mfa.function, arguments)),
            _ => None,
        };
        replaced.unwrap_or_else(|| self.apply(line, Op::Call(Callee::Remote(mfa)), arguments))
    }

    fn folded(&self, mfa: Mfa, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        let values: SmallVec<[Term; 4]> = literals(arguments).filter(|_| !self.options.no_folding)?.collect();
        fold::call(mfa, &values).map(|value| self.literal(value))
    }

    fn primitive(&self, name: &str, arity: usize) -> Option<Op<'a>> {
        let op = (Comparison::find(name, arity).map(|comparison| Op::Test(Test::Compare(comparison))))
            .or_else(|| Bif::find(name, arity).map(Op::Bif))
            .or_else(|| TypeTest::find(name, arity).map(|kind| Op::Test(Test::Is(kind))));
        op.filter(|op| match op {
            Op::Bif(Bif::IsRecord3) => self.context != Context::Body,
            Op::Bif(Bif::IsInteger3) | Op::Test(Test::Is(TypeTest::NativeRecord)) => self.has_native_records(),
            _ => true,
        })
    }

    fn has_native_records(&self) -> bool {
        self.options.release >= Release::Otp29
    }

    /// What a call to `erlang:name` comes down to, where its arguments tell.
    fn simpler_call(&mut self, line: Line, name: &str, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        use Expr::Literal;
        Some(match (name, arguments) {
            ("++", [prefix, tail]) => {
                let mut parts = self.proper_list(*prefix, MAX_UNROLLED_PREFIX)?;
                parts.push(*tail);
                self.list(&parts)
            }
            // A branch, where not evaluating the right side makes no difference.
            ("and" | "or", &[left, right])
                if is_plain_test(right, 4) && (self.context != Context::Body || left.is_boolean()) =>
            {
                self.short_circuit(line, name == "or", left, right)
            }
            ("is_function", [fun, Literal(Term::Integer(arity))]) => {
                self.test(Test::Function(u8::try_from(*arity).ok()?), *fun)
            }
            ("is_record", [subject, Literal(Term::Atom(tag)), Literal(Term::Integer(size))]) => self.test(
                Test::Tagged(*tag, u32::try_from(*size).ok().filter(|size| (1..1 << 24).contains(size))?),
                *subject,
            ),
            ("is_record", [subject, Literal(Term::Atom(module)), Literal(Term::Atom(name))])
                if self.has_native_records() =>
            {
                self.with_value(*subject, |this, subject| {
                    let any = this.test(Test::Is(TypeTest::NativeRecord), subject);
                    this.short_circuit(Line::NONE, false, any, this.test(Test::RecordNamed(*module, *name), subject))
                })
            }
            ("is_integer", [_, _, _]) if self.has_native_records() => self.is_integer_between(line, arguments),
            ("error", [Expr::Apply((_, Op::Tuple), [Literal(Term::Atom(tag)), value])])
                if *tag == atom!("badrecord") =>
            {
                self.apply(line, Op::Fail(Failure::BadRecord), &[*value])
            }
            _ => return None,
        })
    }

    /// The elements of a proper list, of which at most `most` are in its constant tail.
    pub(super) fn proper_list(&self, list: Expr<'a>, most: usize) -> Option<Exprs<'a>> {
        let (heads, rest) = match list {
            Expr::Apply((_, Op::List), [heads @ .., Expr::Literal(rest)]) => (heads, *rest),
            Expr::Literal(rest) => (&[][..], rest),
            _ => return None,
        };
        let rest = rest.to_vec().filter(|rest| rest.len() <= most)?;
        Some(heads.iter().copied().chain(rest.into_iter().map(Expr::Literal)).collect())
    }

    pub(super) fn short_circuit(&self, line: Line, settled_by: bool, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        match left.as_literal().and_then(Term::as_atom).and_then(Atom::as_bool) {
            Some(value) if value == settled_by => left,
            Some(_) => right,
            None => Expr::ShortCircuit(settled_by, self.alloc((line, [left, right]))),
        }
    }

    /// `is_integer/3` as comparisons. The function itself is left to raise the error for bounds that are no integers.
    fn is_integer_between(&mut self, line: Line, arguments: &[Expr<'a>]) -> Expr<'a> {
        let (mut steps, values) = self.evaluated(arguments);
        let [subject, low, high] = [values[0], values[1], values[2]];
        let integer = |value: Expr<'a>| match value {
            Expr::Literal(term) => self.literal(term.is_integer()),
            _ => self.test(Test::Is(TypeTest::Integer), value),
        };
        let at_most = |a, b| self.apply(line, Op::Test(Test::Compare(Comparison::LessOrEqual)), &[a, b]);
        let both = |a, b| self.short_circuit(line, false, a, b);
        let within = both(integer(subject), both(at_most(low, subject), at_most(subject, high)));
        steps.push(match both(integer(low), integer(high)) {
            Expr::Literal(Term::Atom(Atom::TRUE)) => within,
            valid => {
                let raise = self.apply(line, Op::Bif(Bif::IsInteger3), &values);
                self.choice(line, valid, within, raise, Failure::CaseClause)
            }
        });
        self.sequence(&steps)
    }

    /// `maps:find/2` or `maps:get/3` as a pattern.
    fn map_lookup(&mut self, line: Line, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let (mut steps, values) = self.evaluated(arguments);
        let value = self.new_var();
        let bad_map = self.fail(line, atom!("badmap"), values[1]);
        let (found, missing, otherwise) = match values.get(2) {
            Some(default) => (Expr::Var(value), *default, bad_map),
            None => {
                // The call raises, with itself in the stack trace. That nothing follows it spares the rest a frame.
                let call = self.call_remote(line, atom!("maps"), function, &values);
                let found = self.tuple(&[self.literal(Atom::OK), Expr::Var(value)]);
                (found, self.literal(Atom::ERROR), self.sequence(&[call, bad_map]))
            }
        };
        let clauses = [
            self.clause(Pattern::Map(self.slice(&[(values[0], Pattern::Bind(value))])), found),
            self.clause(Pattern::Map(&[]), missing),
            self.clause(Pattern::Wildcard, otherwise),
        ];
        steps.push(self.case(line, &[values[1]], &clauses, Failure::CaseClause));
        self.sequence(&steps)
    }
}
