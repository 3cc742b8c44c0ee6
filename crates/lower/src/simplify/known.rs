//! What erlc knows of a value while it simplifies, and what follows from that for a pattern.
//!
//! Warnings rest on this and on nothing else, however much more could be proved.

use term::{Term, recurse};

use crate::tree::{Expr, Pattern, Var};

#[derive(Clone, Copy)]
pub(super) enum Known<'a> {
    /// Nothing, and there is nothing left to compute.
    Variable,
    /// The result of a test that cannot fail, or a fun: code that goes if nobody needs it.
    Harmless,
    /// The result of any other work.
    Computed,
    Constant(&'a Term),
    /// A tuple that is not constant.
    Tuple(&'a [Known<'a>]),
    /// The heads of a list that is not constant, and last its tail.
    List(&'a [Known<'a>]),
    /// erlc may know the value, but ecc does not.
    Vague,
    /// The same, and erlc may know that it raises instead.
    MayFail,
    Fails,
}

/// An expression once it is simplified.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub code: Expr<'a>,
    pub known: Known<'a>,
}

impl<'a> Known<'a> {
    pub const TRUE: Known<'static> = Known::Constant(&Term::Atom(term::Atom::TRUE));
    pub const FALSE: Known<'static> = Known::Constant(&Term::Atom(term::Atom::FALSE));

    pub fn of(boolean: bool) -> Self {
        if boolean { Known::TRUE } else { Known::FALSE }
    }

    pub fn constant(self) -> Option<&'a Term> {
        if let Known::Constant(term) = self { Some(term) } else { None }
    }

    pub fn as_bool(self) -> Option<bool> {
        self.constant()?.as_atom()?.as_bool()
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Known::Variable | Known::Harmless | Known::Computed)
    }

    pub fn is_data(self) -> bool {
        matches!(self, Known::Constant(_) | Known::Tuple(_) | Known::List(_))
    }

    pub fn may_be_constant(self) -> bool {
        matches!(self, Known::Constant(_) | Known::Vague | Known::MayFail)
    }

    /// What is still known once the value is in a variable.
    pub fn in_variable(self) -> Self {
        match self {
            Known::Constant(_) | Known::Tuple(_) | Known::Vague => self,
            Known::MayFail => Known::Vague,
            _ => Known::Variable,
        }
    }

    /// The element with this index, of a tuple that has it.
    pub fn element(self, index: u32) -> Self {
        match self {
            Known::Tuple(elements) => elements[index as usize],
            Known::Constant(Term::Tuple(elements)) => Known::Constant(&elements[index as usize]),
            _ => self,
        }
    }

    fn size(self) -> Option<usize> {
        match self {
            Known::Tuple(elements) => Some(elements.len()),
            _ => self.constant()?.as_tuple().map(<[_]>::len),
        }
    }

    fn head_and_tail(self) -> Option<[Self; 2]> {
        match self {
            Known::List(&[head, tail]) => Some([head, tail]),
            Known::List([head, rest @ ..]) => Some([*head, Known::List(rest)]),
            Known::Constant(Term::Cons(cell)) => Some([&cell.head, &cell.tail].map(Known::Constant)),
            _ => None,
        }
    }
}

/// Whether a value matches a pattern. The least of the parts is that of the whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Never,
    /// erlc may be able to tell.
    Unclear,
    /// erlc does not look into constant maps and binaries, and then gives up on the other clauses' variables too.
    Untried,
    Maybe,
    Always,
}

/// Matches a pattern, and tells `bind` what is known of its variables.
pub(super) fn fit<'a>(pattern: Pattern<'a>, value: Known<'a>, bind: &mut impl FnMut(Var, Known<'a>)) -> Fit {
    let mut all = |parts: &mut dyn Iterator<Item = (Pattern<'a>, Known<'a>)>| {
        parts.map(|(part, value)| recurse(|| fit(part, value, bind))).min().unwrap_or(Fit::Always)
    };
    match (pattern, value) {
        (Pattern::Wildcard, _) => Fit::Always,
        (Pattern::Bind(var), _) => {
            bind(var, value);
            Fit::Always
        }
        // erlc builds the variable's value anew from the other side, which may say more.
        (
            Pattern::Both([Pattern::Bind(var), other] | [other, Pattern::Bind(var)]),
            Known::Tuple(_) | Known::List(_),
        ) if !other.is_irrefutable() => all(&mut [(Pattern::Bind(*var), Known::Vague), (*other, value)].into_iter()),
        (Pattern::Both(sides), _) => all(&mut sides.iter().map(|&side| (side, value))),
        (Pattern::Never, _) | (_, Known::Variable | Known::Harmless | Known::Computed | Known::Fails) => Fit::Maybe,
        (_, Known::Vague | Known::MayFail) => {
            pattern.variables(&mut |var| bind(var, Known::Vague));
            Fit::Unclear
        }
        (Pattern::Literal(expected), Known::Constant(term)) if expected == term => Fit::Always,
        (Pattern::Literal(_), Known::Constant(_)) => Fit::Never,
        (Pattern::Literal(Term::Tuple(terms)), Known::Tuple(elements)) if terms.len() == elements.len() => {
            all(&mut terms.iter().map(Pattern::Literal).zip(elements.iter().copied()))
        }
        (Pattern::Tuple(size, parts), _) if value.size() == Some(size as usize) => {
            all(&mut parts.iter().map(|&(index, part)| (part, value.element(index))))
        }
        (Pattern::Literal(Term::Cons(cell)), _) if let Some(parts) = value.head_and_tail() => {
            all(&mut [&cell.head, &cell.tail].map(Pattern::Literal).into_iter().zip(parts))
        }
        (Pattern::Cons(patterns), _) if let Some(parts) = value.head_and_tail() => {
            all(&mut patterns.iter().copied().zip(parts))
        }
        (Pattern::Map(_), Known::Constant(Term::Map(_))) | (Pattern::Binary(_), Known::Constant(Term::Bits(_))) => {
            Fit::Untried
        }
        _ => Fit::Never,
    }
}

/// Whether a value is a tuple record.
pub(super) fn fits_record(tag: term::Atom, size: u32, value: Known) -> Fit {
    let tag = Term::Atom(tag);
    fit(Pattern::Tuple(size, &[(0, Pattern::Literal(&tag))]), value, &mut |_, _| {})
}

/// Whether two patterns exclude each other by their shapes.
pub(super) fn exclude_each_other(left: Pattern, right: Pattern) -> bool {
    use Pattern::{Binary, Bind, Both, Cons, Literal, Map, Never, Record, Tuple, Wildcard};
    let exclude = |left, right| recurse(|| exclude_each_other(left, right));
    match (left, right) {
        (Wildcard | Bind(_) | Never, _) | (_, Wildcard | Bind(_) | Never) => false,
        (Both(sides), other) | (other, Both(sides)) => sides.iter().any(|&side| exclude(side, other)),
        (Literal(term), other) | (other, Literal(term)) => {
            fit(other, Known::Constant(term), &mut |_, _| {}) == Fit::Never
        }
        (Cons(left), Cons(right)) => exclude(left[0], right[0]) || exclude(left[1], right[1]),
        (Tuple(size, left), Tuple(other_size, right)) => {
            let opposite = |index| right.binary_search_by_key(&index, |part| part.0).ok().map(|found| right[found].1);
            size != other_size || left.iter().any(|&(index, part)| opposite(index).is_some_and(|it| exclude(part, it)))
        }
        (Map(left), Map(right)) => left.iter().take(MAX_COMPARED_KEYS).any(|pair| clashes(pair, right)),
        (Binary(_), Binary(_)) | (Record(_), Record(_)) => false,
        _ => true,
    }
}

/// How many keys of a map pattern are compared with the others.
pub(super) const MAX_COMPARED_KEYS: usize = 16;

/// Whether one of `others` has the same key, and a pattern that excludes this one.
pub(super) fn clashes((key, value): &(Expr, Pattern), others: &[(Expr, Pattern)]) -> bool {
    others.iter().any(|(other_key, other)| same_key(*key, *other_key) && exclude_each_other(*value, *other))
}

pub(super) fn same_key(left: Expr, right: Expr) -> bool {
    match (left, right) {
        (Expr::Literal(left), Expr::Literal(right)) => left == right,
        (Expr::Var(left), Expr::Var(right)) => left == right,
        _ => false,
    }
}
