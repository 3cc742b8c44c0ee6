//! Expressions: the dispatch on their kind, data structures and operators.

use diagnostic::Location;
use erl_parse::ast::{self, BinaryOp, ExprKind, MapOp};
use erl_parse::constant::{Dialect, atomic, evaluate};
use smallvec::SmallVec;
use term::{Atom, Map, Mfa, Term, recurse};

use crate::ops::{Bif, Line};
use crate::scope::{Local, Meaning};
use crate::tree::{Expr, Op};
use crate::{Lowerer, fold};

pub(crate) type Exprs<'a> = SmallVec<[Expr<'a>; 8]>;

/// The longest constant prefix that `++` builds cell by cell instead of copying at run time.
const MAX_UNROLLED_PREFIX: usize = 16;

impl<'a> Expr<'a> {
    pub(crate) fn as_literal(&self) -> Option<&'a Term> {
        if let Expr::Literal(term) = self { Some(term) } else { None }
    }

    /// Whether its value can only be `true` or `false`.
    pub fn is_boolean(mut self) -> bool {
        while let Expr::ShortCircuit(_, (_, [_, right])) = self {
            self = *right;
        }
        match self {
            Expr::Literal(term) => term.as_atom().and_then(Atom::as_bool).is_some(),
            Expr::Apply((_, op), _) => {
                matches!(op, Op::Test(_) | Op::Bif(Bif::Not | Bif::And | Bif::Or | Bif::Xor | Bif::IsMapKey))
            }
            _ => false,
        }
    }
}

/// The values of `exprs`, if all are literals.
pub(crate) fn literals<'a>(exprs: &[Expr<'a>]) -> Option<impl DoubleEndedIterator<Item = Term>> {
    exprs.iter().all(|expr| expr.as_literal().is_some()).then(|| exprs.iter().filter_map(Expr::as_literal).cloned())
}

/// The elements of `[A, B | Tail]`, and last its tail.
pub(crate) fn list_parts(list: &ast::Expr) -> impl Iterator<Item = &ast::Expr> {
    let mut rest = Some(list);
    std::iter::from_fn(move || {
        let list = rest.take()?;
        let ExprKind::Cons(head, tail) = &list.kind else { return Some(list) };
        rest = Some(tail);
        Some(head)
    })
}

impl<'a> Lowerer<'a> {
    pub(crate) fn expr(&mut self, expr: &'a ast::Expr) -> Expr<'a> {
        self.nodes += 1;
        match &expr.kind {
            ExprKind::Var(name) => self.variable(expr.at, *name),
            kind => match atomic(kind) {
                Some(value) => self.literal(value),
                None => recurse(|| self.compound(expr)),
            },
        }
    }

    fn compound(&mut self, expr: &'a ast::Expr) -> Expr<'a> {
        let line = self.line(expr.at);
        match &expr.kind {
            ExprKind::Cons(..) => {
                let parts = self.arguments(list_parts(expr));
                self.list(&parts)
            }
            ExprKind::Tuple(elements) => {
                let elements = self.arguments(elements);
                self.tuple(&elements)
            }
            ExprKind::Map(base, fields) => self.map(line, base.as_deref(), fields),
            ExprKind::Binary(segments) => self.binary(line, None, segments),
            ExprKind::Record(record) => self.record(expr.at, record),
            ExprKind::RecordField(base, name, field) => self.record_field(base, *name, *field),
            ExprKind::RecordIndex(name, field) => self.record_index(*name, *field),
            ExprKind::Match(pattern, value) => self.match_expr(line, pattern, value),
            ExprKind::UnaryOp(op, operand) => {
                let operand = self.expr(operand);
                self.call_erlang(line, op.atom(), &[operand])
            }
            ExprKind::BinaryOp(op, left, right) => self.binary_op(line, *op, left, right),
            ExprKind::Call(callee, arguments) => self.call(expr.at, callee, arguments),
            ExprKind::Block(body) => self.body(body),
            ExprKind::If(clauses) => self.if_expr(line, clauses),
            ExprKind::Case(subject, clauses) => self.case_expr(line, subject, clauses),
            ExprKind::Receive(clauses, timeout) => self.receive(line, clauses, timeout.as_deref()),
            ExprKind::Try(parts) => self.try_expr(line, parts),
            ExprKind::Catch(body) => {
                let body = self.scoped(|this| this.expr(body));
                Expr::Catch(line, self.alloc(body))
            }
            ExprKind::Maybe(body, otherwise) => self.maybe(line, body, otherwise.as_deref()),
            ExprKind::Fun(name, clauses) => self.fun(line, *name, clauses),
            ExprKind::LocalFun(name) => self.local_fun(*name),
            ExprKind::ExternalFun(parts) => {
                let parts = self.arguments(&parts[..]);
                self.call_erlang(line, term::atom!("make_fun"), &parts)
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(line, comprehension),
            _ => self.malformed(expr.at, "an illegal expression"),
        }
    }

    /// Lowers something whose bindings are not seen afterwards.
    pub(crate) fn scoped<R>(&mut self, lower: impl FnOnce(&mut Self) -> R) -> R {
        let mark = self.scope.mark();
        let result = lower(self);
        self.scope.undo(mark);
        result
    }

    /// The value of an expression that the language requires to be constant.
    pub(crate) fn constant(&self, expr: &'a ast::Expr) -> Option<&'a Term> {
        evaluate(expr, Dialect::GUARD).ok().map(|value| self.term(value))
    }

    /// Lowers expressions that the language evaluates side by side.
    pub(crate) fn arguments(&mut self, exprs: impl IntoIterator<Item = &'a ast::Expr>) -> Exprs<'a> {
        let start = self.scope.mark();
        let mut lowered = Exprs::new();
        for expr in exprs {
            let mark = self.scope.mark();
            lowered.push(self.expr(expr));
            self.scope.set_concurrent(mark, true);
        }
        self.scope.set_concurrent(start, false);
        lowered
    }

    fn variable(&mut self, at: Location, name: Atom) -> Expr<'a> {
        match self.scope.find_visible(name) {
            Some(local) => self.read(local),
            None => self.malformed(at, &format!("the unbound variable {name}")),
        }
    }

    pub(crate) fn read(&mut self, local: Local) -> Expr<'a> {
        match self.scope.read(local) {
            Meaning::Var(var) => Expr::Var(var),
            Meaning::Function(id) => self.apply(Line::NONE, Op::Closure(id), &[]),
        }
    }

    /// Evaluates `value` once, for an expression that needs it several times.
    pub(crate) fn with_value(
        &mut self,
        value: Expr<'a>,
        body: impl FnOnce(&mut Self, Expr<'a>) -> Expr<'a>,
    ) -> Expr<'a> {
        if matches!(value, Expr::Var(_) | Expr::Literal(_)) {
            return body(self, value);
        }
        let var = self.scope.new_var();
        let body = body(self, Expr::Var(var));
        self.sequence(&[Expr::Let(var, self.alloc(value)), body])
    }

    pub(crate) fn sequence(&self, steps: &[Expr<'a>]) -> Expr<'a> {
        match steps {
            [only] => *only,
            _ => Expr::Sequence(self.slice(steps)),
        }
    }

    pub(crate) fn tuple(&self, elements: &[Expr<'a>]) -> Expr<'a> {
        match literals(elements) {
            Some(values) => self.literal(Term::tuple(values)),
            None => self.apply(Line::NONE, Op::Tuple, elements),
        }
    }

    /// A list of all but the last part, which is its tail.
    pub(crate) fn list(&self, parts: &[Expr<'a>]) -> Expr<'a> {
        let constant = parts.iter().rev().take_while(|part| part.as_literal().is_some()).count();
        let (variable, constant) = parts.split_at(parts.len() - constant);
        let mut parts = Exprs::from_slice(variable);
        if let Some(mut values) = literals(constant)
            && let Some(tail) = values.next_back()
        {
            parts.push(self.literal(Term::list_with_tail(values, tail)));
        }
        if let [only] = parts[..] { only } else { self.apply(Line::NONE, Op::List, &parts) }
    }

    fn map(&mut self, line: Line, base: Option<&'a ast::Expr>, fields: &'a [ast::MapField]) -> Expr<'a> {
        let mut parts = self.arguments(base.into_iter().chain(fields.iter().flat_map(|f| [&f.key, &f.value])));
        if base.is_none() {
            parts.insert(0, self.literal(Map::default()));
        }
        let exact = self.each(fields, |_, field| field.op == MapOp::Exact);
        let folded = literals(&parts).and_then(|mut values| fold::map(&values.next()?, exact, values));
        folded.map_or_else(|| self.apply(line, Op::PutMap(exact), &parts), |map| self.literal(map))
    }

    fn binary_op(&mut self, line: Line, op: BinaryOp, left: &'a ast::Expr, right: &'a ast::Expr) -> Expr<'a> {
        match (op, &left.kind) {
            (BinaryOp::AndAlso | BinaryOp::OrElse, _) => {
                let left = self.expr(left);
                let right = self.scoped(|this| this.expr(right));
                self.short_circuit(line, op == BinaryOp::OrElse, left, right)
            }
            (BinaryOp::Append, ExprKind::Comprehension(list)) if matches!(list.template, ast::Template::List(_)) => {
                self.comprehension_onto(self.line(left.at), list, right)
            }
            _ => {
                let operands = self.arguments([left, right]);
                self.call_erlang(line, op.atom(), &operands)
            }
        }
    }

    pub(crate) fn short_circuit(&self, line: Line, settled_by: bool, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        match left.as_literal().and_then(Term::as_atom).and_then(Atom::as_bool) {
            Some(value) if value == settled_by => left,
            Some(_) => right,
            None => Expr::ShortCircuit(settled_by, self.alloc((line, [left, right]))),
        }
    }

    /// `Prefix ++ Tail` as a list expression, if the prefix is a proper list of known length.
    pub(crate) fn prepend(&self, prefix: Expr<'a>, tail: Expr<'a>) -> Option<Expr<'a>> {
        let (heads, rest) = match prefix {
            Expr::Apply((_, Op::List), [heads @ .., Expr::Literal(rest)]) => (heads, *rest),
            Expr::Literal(rest) => (&[][..], rest),
            _ => return None,
        };
        let rest = rest.to_vec().filter(|rest| rest.len() <= MAX_UNROLLED_PREFIX)?;
        let parts: Exprs = heads.iter().copied().chain(rest.into_iter().map(Expr::Literal)).chain([tail]).collect();
        Some(self.list(&parts))
    }

    pub(crate) fn fold(&self, mfa: Mfa, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        let values: SmallVec<[Term; 4]> = literals(arguments)?.collect();
        fold::call(mfa, &values).map(|value| self.literal(value))
    }
}
