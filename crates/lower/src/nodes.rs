//! Making the nodes of a core tree.

use bumpalo::Bump;
use smallvec::SmallVec;
use term::{Atom, Mfa, Term};

use crate::ops::{Line, Test};
use crate::tree::{Callee, Case, Clause, Expr, Failure, Op, Pattern, Var, unwritten};

pub(crate) type Exprs<'a> = SmallVec<[Expr<'a>; 8]>;

/// Holds the nodes of a core tree, and frees them all at once.
#[derive(Default)]
pub struct Arena {
    pub(crate) nodes: Bump,
    terms: typed_arena::Arena<Term>,
}

/// The values of `exprs`, if all are literals.
pub(crate) fn literals<'a>(exprs: &[Expr<'a>]) -> Option<impl DoubleEndedIterator<Item = Term>> {
    exprs.iter().all(|expr| expr.as_literal().is_some()).then(|| exprs.iter().filter_map(Expr::as_literal).cloned())
}

/// A pass that makes nodes. Data whose parts are all literals becomes a literal.
pub(crate) trait Nodes<'a> {
    fn arena(&self) -> &'a Arena;

    /// A variable without a name.
    fn new_var(&mut self) -> Var;

    #[inline]
    fn alloc<T>(&self, node: T) -> &'a T {
        self.arena().nodes.alloc(node)
    }

    #[inline]
    fn slice<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        if nodes.is_empty() { &[] } else { self.arena().nodes.alloc_slice_copy(nodes) }
    }

    /// Makes a node of each item, straight in the arena.
    fn each<'t, T, U>(&mut self, items: &'t [T], mut make: impl FnMut(&mut Self, &'t T) -> U) -> &'a [U] {
        if items.is_empty() {
            return &[];
        }
        self.arena().nodes.alloc_slice_fill_with(items.len(), |index| make(self, &items[index]))
    }

    fn term(&self, value: impl Into<Term>) -> &'a Term {
        self.arena().terms.alloc(value.into())
    }

    fn literal(&self, value: impl Into<Term>) -> Expr<'a> {
        Expr::Literal(self.term(value))
    }

    #[inline]
    fn apply(&self, line: Line, op: Op<'a>, arguments: &[Expr<'a>]) -> Expr<'a> {
        Expr::Apply(self.alloc((line, op)), self.slice(arguments))
    }

    /// An operation with other arguments, which is the same node if they turn out to be the same.
    #[inline]
    fn reapply(&self, operation: Expr<'a>, arguments: &[Expr<'a>]) -> Expr<'a> {
        match operation {
            Expr::Apply(_, old) if old.len() == arguments.len() && old.iter().zip(arguments).all(|(a, b)| a.is(b)) => {
                operation
            }
            Expr::Apply(head, _) => Expr::Apply(head, self.slice(arguments)),
            _ => unreachable!("only an operation has arguments"),
        }
    }

    fn sequence(&self, steps: &[Expr<'a>]) -> Expr<'a> {
        match steps {
            [only] => *only,
            _ => Expr::Sequence(self.slice(steps)),
        }
    }

    fn tuple(&self, elements: &[Expr<'a>]) -> Expr<'a> {
        match literals(elements) {
            Some(values) => self.literal(Term::tuple(values)),
            None => self.apply(Line::NONE, Op::Tuple, elements),
        }
    }

    /// A list of all but the last part, which is its tail.
    fn list(&self, parts: &[Expr<'a>]) -> Expr<'a> {
        let constant = parts.iter().rev().take_while(|part| part.as_literal().is_some()).count();
        let (variable, constant) = parts.split_at(parts.len() - constant);
        let mut parts = Exprs::from_slice(variable);
        if let [tail] = constant {
            parts.push(*tail);
        } else if let Some(mut values) = literals(constant)
            && let Some(tail) = values.next_back()
        {
            parts.push(self.literal(Term::list_with_tail(values, tail)));
        }
        if let [only] = parts[..] { only } else { self.apply(Line::NONE, Op::List, &parts) }
    }

    fn test(&self, test: Test, subject: Expr<'a>) -> Expr<'a> {
        self.apply(Line::NONE, Op::Test(test), &[subject])
    }

    fn call_remote(&self, line: Line, module: Atom, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let mfa = Mfa { module, function, arity: arguments.len() as u32 };
        self.apply(line, Op::Call(Callee::Remote(mfa)), arguments)
    }

    fn fail(&self, line: Line, tag: Atom, value: Expr<'a>) -> Expr<'a> {
        self.apply(line, Op::Fail(Failure::Tagged(tag)), &[value])
    }

    /// A clause of one pattern.
    fn clause(&self, pattern: Pattern<'a>, body: Expr<'a>) -> Clause<'a> {
        Clause::new(self.slice(&[pattern]), body)
    }

    fn case(&self, line: Line, subjects: &[Expr<'a>], clauses: &[Clause<'a>], failure: Failure) -> Expr<'a> {
        let (subjects, clauses) = (self.slice(subjects), self.slice(clauses));
        Expr::Case(self.alloc(Case { at: unwritten(), line, subjects, clauses, failure, exports: &[] }))
    }

    /// `case Test of true -> Yes; false -> No end`.
    fn choice(&self, line: Line, test: Expr<'a>, yes: Expr<'a>, no: Expr<'a>, failure: Failure) -> Expr<'a> {
        let clause = |value: bool, body| self.clause(Pattern::Literal(self.term(value)), body);
        self.case(line, &[test], &[clause(true, yes), clause(false, no)], failure)
    }

    /// The steps that evaluate `exprs` in order, and expressions that then stand for their values.
    fn evaluated(&mut self, exprs: &[Expr<'a>]) -> (Exprs<'a>, Exprs<'a>) {
        let mut steps = Exprs::new();
        let values = exprs.iter().map(|&expr| match expr {
            Expr::Var(_) | Expr::Literal(_) => expr,
            _ => {
                let var = self.new_var();
                steps.push(Expr::Let(var, self.alloc(expr)));
                Expr::Var(var)
            }
        });
        let values = values.collect();
        (steps, values)
    }

    /// Evaluates `value` once, for an expression that needs it several times.
    fn with_value(&mut self, value: Expr<'a>, body: impl FnOnce(&mut Self, Expr<'a>) -> Expr<'a>) -> Expr<'a> {
        let (mut steps, values) = self.evaluated(&[value]);
        steps.push(body(self, values[0]));
        self.sequence(&steps)
    }
}
