//! A `case` on the result of another, where each inner branch decides which outer clauses are left.
//!
//! In `case maps:find(K, M) of {ok, V} -> ...; error -> ... end` the outer clauses are then matched within the inner
//! branches, so the optimiser sees the tuple being taken apart where it is built, and builds none.

use std::ops::Range;

use lower::tree::{self, Case, Clause, Expr, Pattern};
use smallvec::SmallVec;
use term::Term;

const MAX_CLAUSES: usize = 8;

pub(super) struct Nested<'a> {
    /// What is evaluated before the inner `case`.
    pub prelude: &'a [Expr<'a>],
    pub inner: &'a Case<'a>,
    /// For each inner clause, the outer ones that its value may match. No two overlap, so no body is built twice.
    pub shares: SmallVec<[Range<usize>; 4]>,
}

pub(super) fn nested<'a>(outer: &'a Case<'a>) -> Option<Nested<'a>> {
    let (prelude, inner) = match *outer.subjects {
        [Expr::Sequence([prelude @ .., Expr::Case(inner)])] => (prelude, *inner),
        [Expr::Case(inner)] => (&[][..], inner),
        _ => return None,
    };
    if !inner.exports.is_empty()
        || !(2..=MAX_CLAUSES).contains(&inner.clauses.len())
        || outer.clauses.len() > MAX_CLAUSES
    {
        return None;
    }
    let mut shares: SmallVec<[Range<usize>; 4]> = SmallVec::new();
    for clause in inner.clauses {
        let share = share(clause.body, outer.clauses)?;
        if shares.iter().any(|other| other.start < share.end && share.start < other.end) {
            return None;
        }
        shares.push(share);
    }
    Some(Nested { prelude, inner, shares })
}

/// The clauses that the value of `body` may match, if its outermost layer is plain to see.
fn share(body: Expr, clauses: &[Clause]) -> Option<Range<usize>> {
    let last = if let Expr::Sequence([.., last]) = body { *last } else { body };
    if let Expr::Apply((_, tree::Op::Fail(_)), _) = last {
        return Some(0..0);
    }
    let mut share = None::<Range<usize>>;
    for (index, clause) in clauses.iter().enumerate() {
        let matches = matches(clause.patterns[0], last)?;
        if matches != Verdict::Never {
            share.get_or_insert(index..index).end = index + 1;
        }
        if matches == Verdict::Always && clause.guards.is_empty() && clause.same.is_empty() {
            break;
        }
    }
    Some(share.unwrap_or(0..0))
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Verdict {
    Never,
    Perhaps,
    Always,
}

/// `None` unless the value is an atom, or a tuple that is built there.
fn matches(pattern: Pattern, value: Expr) -> Option<Verdict> {
    Some(match (pattern, value) {
        (_, Expr::Literal(term)) if !matches!(term, Term::Atom(_)) => return None,
        (_, value) if !matches!(value, Expr::Literal(_) | Expr::Apply((_, tree::Op::Tuple), _)) => return None,
        (Pattern::Wildcard | Pattern::Bind(_), _) => Verdict::Always,
        (Pattern::Literal(wanted), Expr::Literal(term)) if wanted == term => Verdict::Always,
        (Pattern::Tuple(size, wanted), Expr::Apply(_, elements)) if size as usize == elements.len() => {
            let element = |&(index, pattern): &(u32, Pattern)| match pattern {
                Pattern::Wildcard | Pattern::Bind(_) => Verdict::Always,
                Pattern::Literal(_) => matches(pattern, elements[index as usize]).unwrap_or(Verdict::Perhaps),
                _ => Verdict::Perhaps,
            };
            wanted.iter().map(element).min().unwrap_or(Verdict::Always)
        }
        (Pattern::Both(_), _) | (Pattern::Literal(Term::Tuple(_)), Expr::Apply(..)) => Verdict::Perhaps,
        _ => Verdict::Never,
    })
}
