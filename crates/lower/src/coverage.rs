//! `line_coverage`: puts a counter before the first expression of each line, where erlc puts one.
//!
//! The operands of `andalso` and `orelse` become clauses, and the parts of a comprehension blocks, so that they can
//! hold counters too. A line is counted once on each way through a function's clause.
//!
//! Needs: a function that the linter has accepted.
//! Promises: the same results and side effects; erlc's counters, with erlc's numbers.
//! Cost: one visit per node, and one per line for each body around it.

use std::mem;

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Clause, Expr, ExprKind, Function, Qualifier, Template};
use erl_parse::counter;
use rustc_hash::FxHashMap;
use term::{Atom, Release, recurse};

fn counter_at(line: u32, index: u32) -> Expr {
    counter::new(Location::at_line(line), index)
}

/// A multiset of lines, which can be taken back to an earlier state.
#[derive(Default)]
struct Lines {
    order: Vec<u32>,
    counts: FxHashMap<u32, u32>,
}

impl Lines {
    fn contains(&self, line: u32) -> bool {
        self.counts.get(&line).is_some_and(|&count| count > 0)
    }

    fn extend(&mut self, lines: impl IntoIterator<Item = u32>) {
        for line in lines {
            self.order.push(line);
            *self.counts.entry(line).or_default() += 1;
        }
    }

    fn split_off(&mut self, mark: usize) -> Vec<u32> {
        let later = self.order.split_off(mark);
        later.iter().for_each(|line| _ = self.counts.entry(*line).and_modify(|count| *count -= 1));
        later
    }
}

#[derive(Default)]
pub(crate) struct Coverage {
    release: Release,
    counters: u32,
    variables: u32,
    /// The lines that have a counter on the way here.
    counted: Lines,
    /// Lines on which an expression went without a counter, since there was one before it.
    shared: Lines,
}

impl Coverage {
    pub fn new(release: Release) -> Self {
        Coverage { release, ..Coverage::default() }
    }

    pub fn function(&mut self, function: &Function) -> Function {
        let mut function = function.clone();
        for clause in &mut function.clauses {
            self.body(&mut clause.body);
            (self.counted, self.shared) = Default::default();
        }
        function
    }

    fn next_counter(&mut self) -> u32 {
        self.counters += 1;
        self.counters
    }

    fn variable(&mut self, at: Location) -> Expr {
        self.variables += 1;
        Expr::new(at, ExprKind::Var(Atom::new(&format!("Cover@{}", self.variables))))
    }

    fn body(&mut self, body: &mut Vec<Expr>) {
        let mut previous_lines = Vec::new();
        for mut expr in mem::take(body) {
            let (line, previous) = (start(&expr).line(), body.len().checked_sub(1));
            let (counted, shared) = (self.counted.order.len(), self.shared.order.len());
            let is_new = !self.counted.contains(line);
            if is_new {
                body.push(counter_at(line, self.next_counter()));
                self.counted.extend([line]);
            }
            self.expr(&mut expr);
            let inner = self.shared.split_off(shared);
            let lines = self.counted.split_off(counted);
            if is_new {
                self.shared.extend(inner.into_iter().filter(|&line| self.counted.contains(line)));
            } else {
                self.shared.extend([line]);
            }
            self.counted.extend(lines.iter().copied());
            if let (Some(previous), Some(line)) = (previous, self.sole_shared(mem::replace(&mut previous_lines, lines)))
            {
                let index = self.next_counter();
                self.even_out(&mut body[previous], line, index);
            }
            body.push(expr);
        }
    }

    /// The one of these lines that one later expression shares, if there is exactly one.
    fn sole_shared(&self, mut lines: Vec<u32>) -> Option<u32> {
        lines.retain(|&line| self.shared.contains(line));
        lines.dedup();
        if let [line] = lines[..] { Some(line).filter(|line| self.shared.counts[line] == 1) } else { None }
    }

    /// Where an expression follows on the line of the last clause before it, the other clauses count that line too.
    fn even_out(&mut self, expr: &mut Expr, line: u32, index: u32) {
        let can_lack = !matches!(expr.kind, ExprKind::Fun(..) | ExprKind::Maybe(..));
        for part in parts(&mut expr.kind) {
            let mut clauses = match part {
                Part::Clauses(clauses) => clauses,
                other => {
                    other.exprs().for_each(|expr| recurse(|| self.even_out(expr, line, index)));
                    continue;
                }
            };
            if can_lack {
                let has_counter = |clause: &mut Clause| clause.body.iter_mut().any(|expr| counts(expr, line));
                if !clauses.last_mut().is_some_and(has_counter) {
                    continue;
                }
                let first = clauses.iter_mut().position(has_counter).unwrap_or(0);
                for Clause { body, .. } in clauses.split_off_mut(..first).into_iter().flatten() {
                    let result = self.variable(Location::NONE);
                    let last = body.pop().map(|last| ExprKind::Match(result.clone().into(), last.into()));
                    body.extend(last.map(|last| Expr::new(Location::NONE, last)));
                    body.extend([counter_at(line, index), result]);
                }
            }
            Part::Clauses(clauses).exprs().for_each(|expr| recurse(|| self.even_out(expr, line, index)));
        }
    }

    /// Instruments alternatives, none of which sees the counters of another.
    fn branches<'b>(&mut self, bodies: impl Iterator<Item = &'b mut Vec<Expr>>) -> Vec<u32> {
        let (mark, mut lines) = (self.counted.order.len(), Vec::new());
        for body in bodies {
            self.body(body);
            lines.append(&mut self.counted.split_off(mark));
        }
        lines
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::BinaryOp(BinaryOp::AndAlso | BinaryOp::OrElse, ..) = expr.kind {
            *expr = self.as_case(expr);
        }
        recurse(|| match &mut expr.kind {
            ExprKind::RecordField(..) => {}
            ExprKind::Receive(clauses, Some(timeout)) => {
                self.expr(&mut timeout.time);
                let lines = self.branches(clauses.iter_mut().map(|clause| &mut clause.body));
                let mut after = self.branches([&mut timeout.body].into_iter());
                self.counted.extend(lines);
                after.retain(|&line| !self.counted.contains(line));
                self.counted.extend(after);
            }
            ExprKind::Comprehension(comprehension) => {
                match &mut comprehension.template {
                    Template::List(elements) => elements.iter_mut().for_each(|element| self.as_block(element)),
                    Template::Binary(bits) => self.as_block(bits),
                    Template::Map(fields) => {
                        fields.iter_mut().flat_map(|f| [&mut f.key, &mut f.value]).for_each(|part| self.in_block(part))
                    }
                }
                for qualifier in mem::take(&mut comprehension.qualifiers) {
                    self.qualifier(qualifier, &mut comprehension.qualifiers);
                }
            }
            kind => parts(kind).into_iter().for_each(|part| match part {
                Part::Expr(expr) => self.expr(expr),
                Part::Body(body) => self.body(body),
                Part::Clauses(clauses) => {
                    let lines = self.branches(clauses.iter_mut().map(|clause| &mut clause.body));
                    self.counted.extend(lines);
                }
            }),
        });
    }

    fn as_case(&mut self, operation: &mut Expr) -> Expr {
        let at = start(operation);
        let node = |kind| Expr::new(at, kind);
        let atom = |atom: Atom| node(ExprKind::Atom(atom));
        let ExprKind::BinaryOp(op, left, right) = mem::replace(&mut operation.kind, ExprKind::Nil) else {
            unreachable!("the caller has looked")
        };
        let (yes, no) = if op == BinaryOp::AndAlso { (*right, atom(Atom::FALSE)) } else { (atom(Atom::TRUE), *right) };
        let other = self.variable(at);
        let error = node(ExprKind::Remote(atom(Atom::ERLANG).into(), atom(Atom::ERROR).into()));
        let raise = ExprKind::Call(error.into(), vec![node(ExprKind::Tuple(vec![atom(Atom::BADARG), other.clone()]))]);
        // The VM merges counters of a line that follow each other, so the branches must lie in erlc's order. A guard
        // keeps `false` out of the switch on `true`, which would put it first.
        let is_false = ExprKind::BinaryOp(BinaryOp::ExactEqual, other.clone().into(), atom(Atom::FALSE).into());
        let guard = vec![vec![Expr::new(at.generated(), is_false)]];
        let clauses =
            [(atom(Atom::TRUE), Vec::new(), yes), (other.clone(), guard, no), (other, Vec::new(), node(raise))];
        let clause =
            |(pattern, guards, body)| Clause { at: at.generated(), patterns: vec![pattern], guards, body: vec![body] };
        node(ExprKind::Case(left, clauses.map(clause).into()))
    }

    fn as_block(&mut self, expr: &mut Expr) {
        if let ExprKind::Block(_) = expr.kind { self.expr(expr) } else { self.in_block(expr) }
    }

    fn in_block(&mut self, expr: &mut Expr) {
        let at = expr.at;
        let mut body = vec![mem::replace(expr, Expr::new(at, ExprKind::Nil))];
        self.body(&mut body);
        *expr = if body.len() == 1 { body.remove(0) } else { Expr::new(at, ExprKind::Block(body)) };
    }

    /// Appends a qualifier, after a filter that counts its line.
    fn qualifier(&mut self, mut qualifier: Qualifier, qualifiers: &mut Vec<Qualifier>) {
        let mark = self.counted.order.len();
        let at = match &mut qualifier {
            Qualifier::Filter(test) if erl_parse::guard::is_guard_expr(test, self.release, &|_, _| false) => test.at,
            Qualifier::Filter(expr) | Qualifier::Generator(erl_parse::ast::Generator { source: expr, .. }) => {
                self.expr(expr);
                expr.at
            }
            Qualifier::Zip(at, zipped) => {
                for (position, qualifier) in zipped.iter_mut().enumerate() {
                    let Qualifier::Generator(generator) = qualifier else { continue };
                    self.expr(&mut generator.source);
                    if position == 0 {
                        self.count_qualifier(generator.at, mark, qualifiers);
                    }
                }
                *at
            }
        };
        self.count_qualifier(at, mark, qualifiers);
        qualifiers.push(qualifier);
    }

    fn count_qualifier(&mut self, at: Location, mark: usize, qualifiers: &mut Vec<Qualifier>) {
        if self.counted.order.len() != mark + 1 {
            let mut body = vec![Expr::new(at, ExprKind::Atom(Atom::TRUE))];
            self.body(&mut body);
            qualifiers.push(Qualifier::Filter(Expr::new(Location::NONE, ExprKind::Block(body))));
        }
    }
}

/// Where an expression counts as standing: a chain of `andalso` and `orelse` does so at its first operand.
fn start(mut expr: &Expr) -> Location {
    while let ExprKind::BinaryOp(BinaryOp::AndAlso | BinaryOp::OrElse, left, _) = &expr.kind {
        expr = left;
    }
    expr.at
}

/// Whether there is a counter for `line` in `expr`.
fn counts(expr: &mut Expr, line: u32) -> bool {
    match &mut expr.kind {
        ExprKind::Call(callee, arguments) if counter::index(callee, arguments).is_some() => expr.at.line() == line,
        kind => parts(kind).into_iter().flat_map(Part::exprs).any(|part| recurse(|| counts(part, line))),
    }
}

/// A part of an expression that is evaluated, and so can hold counters.
enum Part<'e> {
    Expr(&'e mut Expr),
    Body(&'e mut Vec<Expr>),
    Clauses(&'e mut [Clause]),
}

impl<'e> Part<'e> {
    fn exprs(self) -> impl Iterator<Item = &'e mut Expr> {
        let (exprs, clauses): (&mut [Expr], &mut [Clause]) = match self {
            Part::Expr(expr) => (std::slice::from_mut(expr), &mut []),
            Part::Body(body) => (body, &mut []),
            Part::Clauses(clauses) => (&mut [], clauses),
        };
        exprs.iter_mut().chain(clauses.iter_mut().flat_map(|clause| &mut clause.body))
    }
}

fn parts(kind: &mut ExprKind) -> Vec<Part<'_>> {
    use ExprKind::*;
    fn each<'e>(exprs: impl IntoIterator<Item = &'e mut Expr>) -> Vec<Part<'e>> {
        exprs.into_iter().map(Part::Expr).collect()
    }
    fn sources(qualifier: &mut Qualifier) -> Vec<&mut Expr> {
        match qualifier {
            Qualifier::Filter(test) => vec![test],
            Qualifier::Generator(generator) => vec![&mut generator.source],
            Qualifier::Zip(_, zipped) => zipped.iter_mut().flat_map(sources).collect(),
        }
    }
    match kind {
        Var(_) | Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil => Vec::new(),
        RecordIndex(..) | LocalFun(_) | ExternalFun(_) => Vec::new(),
        RecordField(only, ..) | UnaryOp(_, only) | Catch(only) | Match(_, only) | MaybeMatch(_, only) => {
            each([&mut **only])
        }
        Cons(a, b) | BinaryOp(_, a, b) | Remote(a, b) => each([&mut **a, b]),
        Tuple(elements) => each(elements),
        Call(callee, arguments) => each([&mut **callee].into_iter().chain(arguments)),
        Map(base, fields) => {
            each(base.as_deref_mut().into_iter().chain(fields.iter_mut().flat_map(|f| [&mut f.key, &mut f.value])))
        }
        Binary(segments) => {
            each(segments.iter_mut().flat_map(|s| [&mut s.value].into_iter().chain(s.size.as_deref_mut())))
        }
        Record(record) => each(record.base.iter_mut().chain(record.fields.iter_mut().map(|field| &mut field.value))),
        Block(body) | Maybe(body, None) => vec![Part::Body(body)],
        Maybe(body, Some(otherwise)) => vec![Part::Body(body), Part::Clauses(&mut otherwise.clauses)],
        If(clauses) | Fun(_, clauses) | Receive(clauses, None) => vec![Part::Clauses(clauses)],
        Case(subject, clauses) => vec![Part::Expr(subject), Part::Clauses(clauses)],
        Receive(clauses, Some(timeout)) => {
            vec![Part::Expr(&mut timeout.time), Part::Clauses(clauses), Part::Body(&mut timeout.body)]
        }
        Try(parts) => vec![
            Part::Body(&mut parts.body),
            Part::Clauses(&mut parts.clauses),
            Part::Clauses(&mut parts.handlers),
            Part::Body(&mut parts.after),
        ],
        Comprehension(comprehension) => {
            let template = match &mut comprehension.template {
                Template::List(elements) => elements.iter_mut().collect(),
                Template::Binary(bits) => vec![bits],
                Template::Map(fields) => fields.iter_mut().flat_map(|f| [&mut f.key, &mut f.value]).collect(),
            };
            each(template.into_iter().chain(comprehension.qualifiers.iter_mut().flat_map(sources)))
        }
    }
}
