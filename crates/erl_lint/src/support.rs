//! Small tools that several checks share.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind};
use erl_parse::constant::{Dialect, evaluate};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::print::Format;
use term::{Atom, FunctionName, Mfa, Term};

/// The leaves of a deep list; any other term is its own leaf.
pub(crate) fn flatten(term: &Term) -> Vec<&Term> {
    let (mut leaves, mut pending) = (Vec::new(), vec![term]);
    while let Some(term) = pending.pop() {
        match term {
            Term::Nil => {}
            Term::Cons(cell) => pending.extend([&cell.tail, &cell.head]),
            leaf => leaves.push(leaf),
        }
    }
    leaves
}

/// Reads `{Name, Arity}`.
pub(crate) fn function_name(term: &Term) -> Option<FunctionName> {
    match term.as_tuple()? {
        [Term::Atom(name), Term::Integer(arity)] => Some(FunctionName::new(*name, (*arity).try_into().ok()?)),
        _ => None,
    }
}

/// Reads a proper list of `{Name, Arity}`.
pub(crate) fn function_names(term: &Term) -> Option<Vec<FunctionName>> {
    term.to_vec()?.into_iter().map(function_name).collect()
}

/// Writes `{Name, Arity}`.
pub(crate) fn function_term(function: FunctionName) -> Term {
    Term::tuple([function.name.into(), function.arity.into()])
}

pub(crate) fn qualified(module: Atom, function: FunctionName) -> Mfa {
    Mfa { module, function: function.name, arity: function.arity }
}

/// The function that a call with these arguments names.
#[inline]
pub(crate) fn called<T>(name: Atom, arguments: &[T]) -> FunctionName {
    FunctionName::new(name, arguments.len() as u32)
}

/// A term as `~tw` prints it.
pub(crate) fn written(term: &Term) -> String {
    Format::TW.show(term).to_string()
}

/// `module:function/arity` without any quotes.
pub(crate) fn bare(item: Mfa) -> String {
    format!("{}:{}/{}", item.module.as_str(), item.function.as_str(), item.arity)
}

/// `(_,_)`
pub(crate) fn parameters(arity: u32) -> String {
    format!("({})", vec!["_"; arity.min(u16::MAX.into()) as usize].join(","))
}

/// `(line 3, column 7)`
pub(crate) fn position(at: Location) -> String {
    match at.column() {
        Some(column) => format!("(line {}, column {column})", at.line()),
        None => format!("(line {})", at.line()),
    }
}

/// The module and function of a callee `module:function` in which both are atoms.
#[inline]
pub(crate) fn as_remote(callee: &Expr) -> Option<(Atom, Atom)> {
    match &callee.kind {
        ExprKind::Remote(module, function) => module.as_atom().zip(function.as_atom()),
        _ => None,
    }
}

/// The value of an expression made of numbers, atoms, tuples, lists and strict operators.
pub(crate) fn constant(expr: &Expr) -> Option<Term> {
    evaluate(expr, Dialect::Operators).ok()
}

pub(crate) fn is_atomic(expr: &Expr) -> bool {
    expr.kind.is_leaf() && !matches!(expr.kind, ExprKind::Var(_))
}

pub(crate) fn is_integer(term: &Term) -> bool {
    matches!(term, Term::Integer(_) | Term::BigInteger(_))
}

/// Names with their positions, which takes no hashing while they are few.
#[derive(Default)]
pub(crate) struct Names {
    list: SmallVec<[Atom; Names::FEW]>,
    positions: FxHashMap<Atom, usize>,
}

impl Names {
    const FEW: usize = 24;

    pub fn position(&self, name: Atom) -> Option<usize> {
        if self.list.len() <= Names::FEW {
            return self.list.iter().position(|&other| other == name);
        }
        self.positions.get(&name).copied()
    }

    pub fn contains(&self, name: Atom) -> bool {
        self.position(name).is_some()
    }

    /// Adds the name, and tells whether it is new.
    pub fn insert(&mut self, name: Atom) -> bool {
        if self.contains(name) {
            return false;
        }
        self.list.push(name);
        if self.list.len() > Names::FEW {
            let known = self.positions.len();
            self.positions.extend(self.list[known..].iter().copied().zip(known..));
        }
        true
    }

    pub fn as_slice(&self) -> &[Atom] {
        &self.list
    }
}

/// Which of the nodes `0..count` can be reached from the roots.
pub(crate) fn reachable(count: usize, edges: &mut [(u32, u32)], roots: impl IntoIterator<Item = u32>) -> Vec<bool> {
    edges.sort_by_key(|edge| edge.0);
    let mut reached = vec![false; count];
    let mut pending: Vec<u32> = roots.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node as usize], true) {
            let first = edges.partition_point(|edge| edge.0 < node);
            pending.extend(edges[first..].iter().take_while(|edge| edge.0 == node).map(|edge| edge.1));
        }
    }
    reached
}
