//! What erlc's optimiser knows of a value.

use std::rc::Rc;

use term::{Atom, Term};

/// The size of the largest value that is followed, in nodes.
const LARGEST: usize = 256;

#[derive(Clone, Default)]
pub(super) enum Value<'a> {
    /// erlc knows nothing.
    #[default]
    Unknown,
    /// The result of a test.
    Boolean,
    /// erlc may know the value, but this pass does not.
    Opaque,
    /// A constant, with its size.
    Constant(Term, usize),
    /// A constant string.
    Text(&'a str),
    /// A tuple that is not constant, with its size.
    Tuple(Rc<[Value<'a>]>, usize),
    /// A list cell that is not constant, with its size.
    Cons(Rc<[Value<'a>]>, usize),
}

impl<'a> Value<'a> {
    pub fn atom(atom: impl Into<Atom>) -> Self {
        Value::Constant(Term::Atom(atom.into()), 1)
    }

    pub fn constant(term: Term, size: usize) -> Self {
        let huge = matches!(&term, Term::BigInteger(value) if value.bits() > 8 * LARGEST as u64);
        if size > LARGEST || huge { Value::Opaque } else { Value::Constant(term, size) }
    }

    pub fn text(text: &'a str) -> Self {
        if text.len() > LARGEST { Value::Opaque } else { Value::Text(text) }
    }

    pub fn tuple(parts: &[Value<'a>]) -> Self {
        Value::data(parts, Term::tuple, Value::Tuple)
    }

    /// The list of these heads and, last, this tail.
    pub fn list(parts: &[Value<'a>]) -> Self {
        if parts.len() > LARGEST {
            return Value::Opaque;
        }
        let cons = |pair: Vec<Term>| Term::cons(pair[0].clone(), pair[1].clone());
        let cells = parts.iter().rev().cloned().reduce(|tail, head| Value::data(&[head, tail], cons, Value::Cons));
        cells.unwrap_or_default()
    }

    fn data(parts: &[Value<'a>], constant: fn(Vec<Term>) -> Term, partial: fn(Rc<[Value<'a>]>, usize) -> Self) -> Self {
        if parts.iter().all(Value::may_be_constant) {
            return Value::computed(parts, |terms| Some(constant(terms)));
        }
        match Value::size_of(parts) {
            size @ ..=LARGEST => partial(parts.iter().map(Value::stored).collect(), size),
            _ => Value::Opaque,
        }
    }

    /// The constant that `compute` makes of constant parts; opaque if that does not work.
    pub fn computed(parts: &[Value<'a>], compute: impl FnOnce(Vec<Term>) -> Option<Term>) -> Self {
        let size = Value::size_of(parts);
        let terms = (size <= LARGEST).then(|| parts.iter().map(Value::term).collect()).flatten();
        terms.and_then(compute).map_or(Value::Opaque, |term| Value::constant(term, size))
    }

    fn size_of(parts: &[Value<'a>]) -> usize {
        let size = |part: &Value<'a>| match part {
            Value::Constant(_, size) | Value::Tuple(_, size) | Value::Cons(_, size) => *size,
            Value::Text(text) => text.len(),
            Value::Unknown | Value::Boolean | Value::Opaque => 1,
        };
        1 + parts.iter().map(size).sum::<usize>()
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self, Value::Constant(..) | Value::Text(_))
    }

    #[inline]
    pub fn may_be_constant(&self) -> bool {
        self.is_constant() || matches!(self, Value::Opaque)
    }

    #[inline]
    pub fn is_unknown(&self) -> bool {
        matches!(self, Value::Unknown | Value::Boolean)
    }

    pub fn term(&self) -> Option<Term> {
        match self {
            Value::Constant(term, _) => Some(term.clone()),
            Value::Text(text) => Some(Term::string(text)),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Value::Constant(Term::Atom(atom), _) => atom.as_bool(),
            _ => None,
        }
    }

    /// What is still known once the value is part of a term.
    fn stored(&self) -> Self {
        if self.is_unknown() { Value::Unknown } else { self.clone() }
    }

    /// What is still known once the value is in a variable.
    pub fn in_variable(&self) -> Self {
        if matches!(self, Value::Cons(..)) { Value::Unknown } else { self.stored() }
    }
}

/// The value of something that erlc may be able to work out if it knows anything of these.
pub(super) fn vague<'a>(inputs: &[Value<'a>]) -> Value<'a> {
    if inputs.iter().all(Value::is_unknown) { Value::Unknown } else { Value::Opaque }
}
