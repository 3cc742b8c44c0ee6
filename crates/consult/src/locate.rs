//! Finds where a part of a term was written, by walking the term and its expression side by side.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind};
use rustc_hash::FxHashMap;
use term::Term;

use crate::error::address;

/// The place of the first of `culprits` that is part of the `written` terms.
pub(crate) fn innermost<'a>(
    culprits: &[usize],
    written: impl Iterator<Item = (&'a Term, &'a Expr)>,
) -> Option<Location> {
    let mut places = FxHashMap::default();
    let mut work: Vec<_> = written.collect();
    while let Some((term, expr)) = work.pop() {
        places.insert(address(term), expr);
        match (term, &expr.kind) {
            (Term::Tuple(terms), ExprKind::Tuple(exprs)) => work.extend(terms.iter().zip(exprs)),
            (Term::Cons(cell), ExprKind::Cons(head, tail)) => {
                work.extend([(&cell.head, &**head), (&cell.tail, &**tail)])
            }
            (Term::Map(map), ExprKind::Map(_, fields)) => {
                let values = fields
                    .iter()
                    .filter_map(|field| Some((map.get(&erl_parse::normalise(&field.key).ok()?)?, &field.value)));
                work.extend(values);
            }
            _ => {}
        }
    }
    culprits.iter().find_map(|culprit| places.get(culprit)).map(|expr| expr.first_location())
}
