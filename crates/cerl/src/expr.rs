//! Expressions that do not branch, and the way to all others.

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapField, MapOp};
use erl_parse::internal::is_auto_imported;
use erl_parse::{constant, counter};
use lower::declarations::Home;
use term::{Atom, FunctionName, Term, atom, recurse};

use crate::Translator;
use crate::block::{Clause, Step, Value};
use crate::node::{GENERATED, NOWHERE, Node, Notes, as_literal, as_variable, parts};
use crate::pattern::{Head, Variables};

impl Translator<'_> {
    pub(crate) fn body(&mut self, body: &[Expr]) -> Value {
        let Some((last, effects)) = body.split_last() else { return self.inexpressible(Location::NONE).into() };
        effects.iter().for_each(|effect| self.effect(effect));
        self.expr(last)
    }

    /// An expression whose value is dropped.
    pub(crate) fn effect(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Block(body) => body.iter().for_each(|effect| recurse(|| self.effect(effect))),
            ExprKind::Match(pattern, value) if !matches!(value.kind, ExprKind::Match(..)) => {
                let (notes, value) = (self.at(expr.at), self.expr(value));
                let subject = self.subject(value);
                self.assert_match(notes, pattern, subject);
            }
            ExprKind::Match(..) => _ = self.expr(expr),
            _ => {
                let value = self.expr(expr);
                self.steps.push(Step::Do(value));
            }
        }
    }

    pub(crate) fn simple(&mut self, expr: &Expr) -> Node {
        let value = self.expr(expr);
        self.operand(value)
    }

    pub(crate) fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Node> {
        self.side_by_side(exprs, Self::simple)
    }

    pub(crate) fn side_by_side<T, R>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut translate: impl FnMut(&mut Self, T) -> R,
    ) -> Vec<R> {
        self.scope.begin_operands();
        let mut results = Vec::new();
        for item in items {
            results.push(translate(self, item));
            self.scope.end_operand();
        }
        self.scope.end_operands();
        results
    }

    pub(crate) fn expr(&mut self, expr: &Expr) -> Value {
        recurse(|| self.expr_here(expr))
    }

    fn expr_here(&mut self, expr: &Expr) -> Value {
        if let Some(expansion) = self.declared.tuples.expand(expr) {
            return self.tuple_record(expr, expansion);
        }
        let notes = self.at(expr.at);
        Value::Node(match &expr.kind {
            ExprKind::Var(name) => match self.scope.read(*name) {
                Some(name) => notes.variable(name),
                None => self.inexpressible(expr.at),
            },
            ExprKind::Cons(..) => {
                let elements = self.operands(expr.heads_and_tail());
                self.list(expr, elements)
            }
            ExprKind::Tuple(elements) => notes.tuple(self.operands(elements)),
            ExprKind::Map(base, fields) => return self.map(notes, base.as_deref(), fields),
            ExprKind::Binary(segments) => self.binary(expr, segments),
            ExprKind::Record(record) => return self.native_record(expr, record),
            ExprKind::RecordField(base, name, field) => self.native_field(base, *name, *field),
            ExprKind::Match(..) => self.matches(expr),
            ExprKind::BinaryOp(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), ..) => {
                return self.short_circuit(*op, expr);
            }
            ExprKind::BinaryOp(BinaryOp::Append, list, tail) if let Some(whole) = self.prepended(list, tail) => whole,
            ExprKind::UnaryOp(op, operand) => notes.bif(op.atom(), self.operator_operands(op.atom(), [&**operand])),
            ExprKind::BinaryOp(op, a, b) => notes.bif(op.atom(), self.operator_operands(op.atom(), [&**a, &**b])),
            ExprKind::Call(callee, arguments) => self.call(notes, callee, arguments),
            ExprKind::Block(body) => return self.body(body),
            ExprKind::If(clauses) => return self.select(notes, Vec::new(), clauses, atom!("if_clause")),
            ExprKind::Case(subject, clauses) => {
                let value = self.expr(subject);
                let subject = self.subject(value);
                return self.select(notes, vec![subject], clauses, atom!("case_clause"));
            }
            ExprKind::Receive(clauses, timeout) => return self.receive(notes, clauses, timeout.as_deref()),
            ExprKind::Try(parts) => self.attempt(notes, parts),
            ExprKind::Catch(body) => NOWHERE.catch(self.enclosed(|this| this.expr(body))),
            ExprKind::Maybe(body, otherwise) => self.maybe(notes, body, otherwise.as_deref()),
            ExprKind::Fun(name, clauses) => self.fun(notes, *name, clauses),
            ExprKind::LocalFun(function) => self.local_fun(notes, *function),
            ExprKind::ExternalFun(parts) => notes.bif(atom!("make_fun"), self.operands(&**parts)),
            ExprKind::Comprehension(parts) => self.comprehension(notes, parts, notes.literal(Term::Nil)),
            kind => constant::atomic(kind).map_or_else(|| self.inexpressible(expr.at), |value| notes.literal(value)),
        })
    }

    /// The cells of `list`, given the nodes of its heads and its tail.
    pub(crate) fn list(&self, mut list: &Expr, mut elements: Vec<Node>) -> Node {
        let mut places = Vec::new();
        while let ExprKind::Cons(_, tail) = &list.kind {
            places.push(self.at(list.at));
            list = tail;
        }
        let tail = elements.pop().unwrap_or_default();
        places.into_iter().zip(elements).rfold(tail, |tail, (notes, head)| notes.cons(head, tail))
    }

    fn operator_operands<const N: usize>(&mut self, operator: Atom, exprs: [&Expr; N]) -> Vec<Node> {
        let is_logical = matches!(operator.as_str(), "and" | "or" | "not");
        self.side_by_side(exprs, |this, expr| {
            let value = if is_logical { this.condition(expr) } else { this.expr(expr) };
            this.operand(value)
        })
    }

    /// `A = B = Value`, which matches from the right.
    fn matches(&mut self, mut expr: &Expr) -> Node {
        let (notes, mut patterns) = (self.at(expr.at), Vec::new());
        while let ExprKind::Match(pattern, value) = &expr.kind {
            patterns.push(pattern);
            expr = value;
        }
        let value = self.expr(expr);
        let subject = self.named(value);
        patterns.into_iter().rev().for_each(|pattern| self.assert_match(notes, pattern, subject.clone()));
        subject
    }

    fn assert_match(&mut self, notes: Notes, pattern: &Expr, subject: Node) {
        match pattern.kind {
            ExprKind::Var(Atom::UNDERSCORE) => {
                let variable = self.temporary(NOWHERE);
                self.steps.push(Step::Bind(variable, subject.into()));
            }
            ExprKind::Var(name) if !self.scope.is_bound(name) => {
                self.scope.bind(name);
                self.steps.push(Step::Bind(self.at(pattern.at).variable(name), subject.into()));
            }
            _ => {
                let otherwise = self.mismatch(notes, atom!("badmatch"), 1);
                self.match_or(notes, pattern, subject, otherwise);
            }
        }
    }

    pub(crate) fn match_or(&mut self, notes: Notes, pattern: &Expr, mut subject: Node, otherwise: Clause) {
        let mut variables = Variables::compared();
        let pattern = self.pattern(pattern, &mut variables);
        if variables.is_impossible && parts(&otherwise.1).0 == "c_primop" {
            // Dialyzer does not look at a pattern that is never reached.
            subject = self.named(subject);
            self.steps.push(Step::Do(notes.mismatch(atom!("badmatch"), std::slice::from_ref(&subject)).into()));
        }
        let head = self.head(notes, vec![pattern], variables, &[]);
        self.steps.push(Step::Match(subject, Box::new((head, otherwise))));
    }

    fn map(&mut self, notes: Notes, base: Option<&Expr>, fields: &[MapField]) -> Value {
        let mut operands = self.operands(base.into_iter().chain(fields.iter().flat_map(|it| [&it.key, &it.value])));
        let base = base.map(|_| operands.remove(0));
        let literal = |pair: &[Node]| Some((as_literal(&pair[0])?.clone(), as_literal(&pair[1])?.clone()));
        if let (None, Some(pairs)) = (&base, operands.chunks(2).map(literal).collect::<Option<Vec<_>>>()) {
            return notes.literal(Term::map(pairs)).into();
        }
        let pair = |(field, pair): (&MapField, &[Node])| {
            let operator = if field.op == MapOp::Assoc { atom!("assoc") } else { atom!("exact") };
            self.at(field.at).map_pair(NOWHERE.literal(operator), pair[0].clone(), pair[1].clone())
        };
        let pairs: Vec<_> = fields.iter().zip(operands.chunks(2)).map(pair).collect();
        let Some(base) = base else { return notes.map(NOWHERE.literal(Term::map([])), pairs, false.into()).into() };
        let is_fit = as_variable(&base).is_some() || as_literal(&base).is_some_and(|value| value.as_map().is_some());
        let base = if is_fit { base } else { self.named_at(NOWHERE, base.into()) };
        let updated = if pairs.is_empty() { base.clone() } else { notes.map(base.clone(), pairs, false.into()) };
        let failure = match self.checks {
            Some(_) => notes.primop(atom!("match_fail"), [NOWHERE.literal(atom!("badmap"))]),
            None => notes.mismatch(atom!("badmap"), std::slice::from_ref(&base)),
        };
        self.provided(notes, notes.bif(atom!("is_map"), [base]), updated, failure).into()
    }

    /// `if Test -> Body; true -> Failure end`
    pub(crate) fn provided(&mut self, notes: Notes, test: Node, body: Node, failure: Node) -> Node {
        let head = Head { guard: test, ..Head::new(notes.generated(), Vec::new()) };
        self.case(notes, Vec::new(), vec![(head, body), (Head::new(GENERATED, Vec::new()), failure)])
    }

    /// The module of a function that is called by its name alone, unless it is this one.
    fn home(&self, function: FunctionName) -> Option<Atom> {
        match self.declared.home(function.name, function.arity as usize) {
            Some(Home::Local(_)) => None,
            Some(Home::Imported(module)) => Some(module),
            None => is_auto_imported(function, self.options.release).then_some(Atom::ERLANG),
        }
    }

    fn local_fun(&mut self, notes: Notes, function: FunctionName) -> Node {
        let Some(module) = self.home(function) else { return notes.variable(function) };
        let parts: [Term; 3] = [module.into(), function.name.into(), function.arity.into()];
        notes.bif(atom!("make_fun"), parts.map(|part| notes.literal(part)))
    }

    fn call(&mut self, notes: Notes, callee: &Expr, arguments: &[Expr]) -> Node {
        if let Some(index) = counter::index(callee, arguments) {
            return notes.primop(atom!("executable_line"), [NOWHERE.literal(index)]);
        }
        if let Some(test) = self.native_test(notes, callee, arguments) {
            return test;
        }
        match &callee.kind {
            ExprKind::Atom(name) => {
                let (function, own) = (FunctionName::new(*name, arguments.len() as u32), self.at(callee.at));
                let arguments = self.operands(arguments);
                match self.home(function) {
                    Some(module) => self.remote_call(notes, notes.literal(module), own.literal(*name), arguments),
                    None => notes.apply(own.variable(function), arguments),
                }
            }
            ExprKind::Remote(module, name) => {
                let mut operands = self.operands([&**module, name].into_iter().chain(arguments));
                let (module, name) = (operands.remove(0), operands.remove(0));
                self.remote_call(notes, module, name, operands)
            }
            _ => {
                let mut operands = self.operands([callee].into_iter().chain(arguments));
                notes.apply(operands.remove(0), operands)
            }
        }
    }

    fn remote_call(&mut self, notes: Notes, module: Node, name: Node, arguments: Vec<Node>) -> Node {
        let [module_name, function_name] = [&module, &name].map(|part| as_literal(part).and_then(Term::as_atom));
        self.loads_nifs |= module_name == Some(Atom::ERLANG) && function_name == Some(atom!("load_nif"));
        if !self.options.tuple_calls || module_name.is_some() {
            return notes.call(module, name, arguments);
        }
        let (notes, module) = (notes.generated(), self.named(module));
        let is_tuple = self.protected(notes, |this| {
            let size = this.named(notes.bif(atom!("tuple_size"), [module.clone()]));
            notes.bif(atom!(">"), [size, notes.literal(0)])
        });
        let through_tuple = self.enclosed(|this| {
            let first = this.named(notes.bif(atom!("element"), [notes.literal(1), module.clone()]));
            notes.call(first, name.clone(), arguments.iter().cloned().chain([module.clone()]))
        });
        self.provided(notes, is_tuple, through_tuple, notes.call(module, name, arguments))
    }
}
