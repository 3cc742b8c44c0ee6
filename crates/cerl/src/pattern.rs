//! Patterns. Those of Core Erlang bind each variable afresh, and compute nothing.
//!
//! So a variable that is bound already becomes a comparison in the guard, and a part with a computed key or size is
//! matched in a later step.

use std::collections::BTreeMap;

use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapField};
use erl_parse::constant::{self, Dialect};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Term, atom, recurse};

use crate::Translator;
use crate::block::Step;
use crate::node::{NOWHERE, Node, Notes, annotated_like, as_literal, as_variable, is_atomic, is_operand, parts};

/// A clause without its body.
pub(crate) struct Head {
    pub notes: Notes,
    pub patterns: Vec<Node>,
    /// The last of these comes first.
    pub later: Vec<Later>,
    pub guard: Node,
}

impl Head {
    pub fn new(notes: Notes, patterns: Vec<Node>) -> Self {
        Head { notes, patterns, later: Vec::new(), guard: NOWHERE.literal(true) }
    }
}

/// A further step of a match.
pub(crate) struct Later {
    /// Variables that the pattern needs, and their values.
    pub first: Option<(Vec<Node>, Node)>,
    pub subject: Node,
    pub pattern: Node,
}

/// What the patterns of one head come to, besides their nodes.
#[derive(Default)]
pub(crate) struct Variables {
    /// Whether a variable is new even if it is bound outside, as in a fun or a generator.
    shadows: bool,
    /// The nodes of the new variables, and their names in order.
    bound: FxHashMap<Atom, Node>,
    names: Vec<Atom>,
    comparisons: Vec<Node>,
    pub later: Vec<Later>,
    /// Whether two patterns for one term exclude each other, which is for the compiler to warn of.
    pub is_impossible: bool,
    /// If present, only the parts of a pattern that lead to one of these variables count.
    pub wanted: Option<FxHashSet<Atom>>,
    wanted_seen: usize,
}

impl Variables {
    pub fn compared() -> Self {
        Variables::default()
    }

    pub fn shadowing() -> Self {
        Variables { shadows: true, ..Variables::default() }
    }

    pub fn names(&self) -> FxHashSet<Atom> {
        self.names.iter().copied().collect()
    }
}

impl Translator<'_> {
    /// Binds the variables for the guard, and for the rest of the open block.
    pub(crate) fn head(
        &mut self,
        notes: Notes,
        patterns: Vec<Node>,
        variables: Variables,
        guard: &[Vec<&Expr>],
    ) -> Head {
        let Variables { bound, names, comparisons, later, is_impossible, .. } = variables;
        let mut renamed = Vec::new();
        for name in names {
            self.scope.bind(name);
            let node = bound.get(&name).filter(|node| as_variable(node) != Some(&name.into()));
            renamed.extend(node.map(|node| (NOWHERE.variable(name), node.clone())));
        }
        let rename = || renamed.iter().map(|(name, node)| Step::Bind(name.clone(), node.clone().into()));
        let guard = self.enclosed(|this| {
            this.steps.extend(rename().filter(|_| !guard.is_empty()));
            let mut chain = Vec::new();
            for comparison in comparisons {
                this.continue_chain(&mut chain);
                chain.push((NOWHERE, comparison));
            }
            if !guard.is_empty() {
                this.continue_chain(&mut chain);
                chain.extend(this.guard(guard).map(|guard| (NOWHERE, guard)));
            }
            this.joined(atom!("and"), chain).unwrap_or_else(|| NOWHERE.literal(true))
        });
        self.steps.extend(rename());
        match is_impossible {
            true => Head { notes: notes.generated(), patterns, later, guard: NOWHERE.literal(false) },
            false => Head { notes, patterns, later, guard },
        }
    }

    pub(crate) fn patterns<'e>(
        &mut self,
        patterns: impl IntoIterator<Item = &'e Expr>,
        variables: &mut Variables,
    ) -> Vec<Node> {
        patterns.into_iter().map(|pattern| self.pattern(pattern, variables)).collect()
    }

    pub(crate) fn pattern(&mut self, pattern: &Expr, variables: &mut Variables) -> Node {
        self.wanted_pattern(pattern, variables).unwrap_or_else(|| self.temporary(NOWHERE))
    }

    fn wanted_pattern(&mut self, pattern: &Expr, variables: &mut Variables) -> Option<Node> {
        let (seen, steps) = (variables.wanted_seen, variables.later.len());
        let node = recurse(|| self.whole_pattern(pattern, variables));
        if variables.wanted.is_none() || variables.wanted_seen > seen {
            return Some(node);
        }
        variables.later.truncate(steps);
        None
    }

    fn whole_pattern(&mut self, pattern: &Expr, variables: &mut Variables) -> Node {
        let notes = self.at(pattern.at);
        match &pattern.kind {
            ExprKind::Var(name) => self.pattern_variable(notes, *name, variables),
            ExprKind::Cons(..) => {
                let elements = self.patterns(pattern.heads_and_tail(), variables);
                self.list(pattern, elements)
            }
            ExprKind::Tuple(elements) => notes.tuple(self.patterns(elements, variables)),
            ExprKind::Map(None, fields) => self.map_pattern(notes, fields, variables),
            ExprKind::Binary(segments) => self.binary_pattern(notes, segments, None, variables),
            ExprKind::Record(record) => self.record_pattern(pattern, record, variables),
            ExprKind::RecordIndex(..) => self.simple(pattern),
            ExprKind::Match(left, right) => {
                let (left, right) = (self.pattern(left, variables), self.pattern(right, variables));
                self.both(left, right, variables)
            }
            ExprKind::BinaryOp(BinaryOp::Append, prefix, rest) => {
                let notes = self.at(prefix.at);
                let (heads, end) = prefix.list_parts();
                let mut heads = self.patterns(heads, variables);
                if let ExprKind::String(text) = &end.kind {
                    heads.extend(text.chars().map(|character| notes.literal(character)));
                }
                heads.into_iter().rfold(self.pattern(rest, variables), |tail, head| notes.cons(head, tail))
            }
            kind => match constant::atomic(kind).or_else(|| computed(pattern)) {
                Some(value) => notes.literal(value),
                None => self.inexpressible(pattern.at),
            },
        }
    }

    fn pattern_variable(&mut self, notes: Notes, name: Atom, variables: &mut Variables) -> Node {
        if name == Atom::UNDERSCORE || variables.wanted.as_ref().is_some_and(|wanted| !wanted.contains(&name)) {
            return self.temporary(notes);
        }
        variables.wanted_seen += 1;
        let earlier = variables.bound.get(&name).and_then(as_variable).cloned();
        if earlier.is_none() && !variables.shadows && self.scope.is_bound_by_sibling(name) {
            variables.names.push(name);
        }
        if let Some(earlier) = earlier.or_else(|| if variables.shadows { None } else { self.scope.read(name) }) {
            let copy = self.temporary(NOWHERE);
            variables.comparisons.push(notes.bif(atom!("=:="), [copy.clone(), notes.variable(earlier)]));
            return copy;
        }
        // Keys and sizes in this head still mean the variable outside.
        let node = if self.scope.is_bound(name) { self.temporary(NOWHERE) } else { notes.variable(name) };
        variables.names.push(name);
        variables.bound.insert(name, node.clone());
        node
    }

    /// The pattern that matches what both of these do.
    fn both(&mut self, a: Node, b: Node, variables: &mut Variables) -> Node {
        let mut both = |a: &Node, b: &Node| recurse(|| self.both(a.clone(), b.clone(), variables));
        match (parts(&a), parts(&b)) {
            (("c_var", _), _) => NOWHERE.alias(a, b),
            (("c_alias", [name, inner]), _) => NOWHERE.alias(name.clone(), both(inner, &b)),
            (_, ("c_var", _)) => NOWHERE.alias(b, a),
            (_, ("c_alias", [name, inner])) => NOWHERE.alias(name.clone(), both(&a, inner)),
            (("c_literal", x), ("c_literal", y)) if x == y => a,
            (("c_cons", [x, xs]), ("c_cons", [y, ys])) => NOWHERE.cons(both(x, y), both(xs, ys)),
            (("c_tuple", [xs]), ("c_tuple", [ys])) if xs.elements().count() == ys.elements().count() => {
                NOWHERE.tuple(xs.elements().zip(ys.elements()).map(|(x, y)| both(x, y)))
            }
            (("c_map", [_, xs, _]), ("c_map", [_, ys, _])) => {
                let pairs = xs.elements().chain(ys.elements()).cloned().collect();
                annotated_like(self.map_of(NOWHERE, pairs, variables), &a)
            }
            (("c_literal", [Term::Cons(cell)]), ("c_cons", [y, ys]))
            | (("c_cons", [y, ys]), ("c_literal", [Term::Cons(cell)])) => NOWHERE
                .cons(both(&NOWHERE.literal(cell.head.clone()), y), both(&NOWHERE.literal(cell.tail.clone()), ys)),
            (("c_binary", _), ("c_binary", _)) | (("c_record", _), ("c_record", _)) => {
                let subject = self.temporary(NOWHERE);
                variables.later.push(Later { first: None, subject: subject.clone(), pattern: b });
                NOWHERE.alias(subject, a)
            }
            _ => {
                variables.is_impossible = true;
                NOWHERE.tuple([a, b])
            }
        }
    }

    /// A map pattern with these pairs, in the order of their keys and with no key twice.
    fn map_of(&mut self, notes: Notes, pairs: Vec<Node>, variables: &mut Variables) -> Node {
        let mut by_key = BTreeMap::<_, Node>::new();
        for pair in pairs {
            let (_, [operator, key, value]) = parts(&pair) else { continue };
            let order = (as_variable(key).cloned(), as_literal(key).cloned());
            let value = match by_key.get(&order).map(parts) {
                Some((_, [_, _, earlier])) => self.both(earlier.clone(), value.clone(), variables),
                _ => value.clone(),
            };
            by_key.insert(order, annotated_like(NOWHERE.map_pair(operator.clone(), key.clone(), value), &pair));
        }
        notes.map(NOWHERE.literal(Term::map([])), by_key.into_values(), true.into())
    }

    fn map_pattern(&mut self, notes: Notes, fields: &[MapField], variables: &mut Variables) -> Node {
        let (mut pairs, mut whole) = (Vec::new(), None);
        for field in fields {
            let Some(value) = self.wanted_pattern(&field.value, variables) else { continue };
            let (own, key) = (self.at(field.at), self.pattern_operand(&field.key));
            let pair = |key| own.map_pair(NOWHERE.literal(atom!("exact")), key, value);
            if is_atomic(&key) {
                pairs.push(pair(key));
                continue;
            }
            let (name, subject) =
                (self.temporary(NOWHERE), whole.get_or_insert_with(|| self.temporary(NOWHERE)).clone());
            let pattern = self.map_of(notes, vec![pair(name.clone())], variables);
            variables.later.push(if is_operand(&key) {
                Later { first: Some((vec![name], key)), subject, pattern }
            } else {
                let ([yes, no], exists) = ([true, false].map(|it| NOWHERE.literal(it)), self.temporary(NOWHERE));
                let [success, failure] = [[yes.clone(), name.clone()], [no.clone(), no]].map(|it| NOWHERE.several(it));
                let key = NOWHERE.attempt(key, [name.clone()], success, self.temporaries(3), failure);
                let [subject, pattern] = [[exists.clone(), subject], [yes, pattern]].map(|it| NOWHERE.tuple(it));
                Later { first: Some((vec![exists, name], key)), subject, pattern }
            });
        }
        whole.into_iter().fold(self.map_of(notes, pairs, variables), |map, whole| NOWHERE.alias(whole, map))
    }

    /// A key or a size.
    pub(crate) fn pattern_operand(&mut self, expr: &Expr) -> Node {
        if let Some(value @ (Term::Integer(_) | Term::BigInteger(_) | Term::Float(_) | Term::Atom(_))) = computed(expr)
        {
            return self.at(expr.at).literal(value);
        }
        self.enclosed(|this| this.expr(expr))
    }
}

fn computed(expr: &Expr) -> Option<Term> {
    constant::evaluate(expr, Dialect::Operators).ok()
}
