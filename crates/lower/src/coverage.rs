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
use erl_parse::visit::{self, Visitor};
use erl_parse::visit_mut::{VisitorMut, walk_expr};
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

    /// The one of these lines that one later expression shares, if there is exactly one.
    fn sole_shared(&self, mut lines: Vec<u32>) -> Option<u32> {
        lines.retain(|&line| self.shared.contains(line));
        lines.dedup();
        if let [line] = lines[..] { Some(line).filter(|line| self.shared.counts[line] == 1) } else { None }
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
    fn push_qualifier(&mut self, mut qualifier: Qualifier, qualifiers: &mut Vec<Qualifier>) {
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

impl VisitorMut for Coverage {
    fn pattern(&mut self, _: &mut Expr) {}

    fn clauses(&mut self, clauses: &mut [Clause]) {
        let lines = self.branches(clauses.iter_mut().map(|clause| &mut clause.body));
        self.counted.extend(lines);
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
                EvenOut { coverage: self, line, index, can_lack: true }.expr(&mut body[previous]);
            }
            body.push(expr);
        }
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
                    self.push_qualifier(qualifier, &mut comprehension.qualifiers);
                }
            }
            _ => walk_expr(self, expr),
        });
    }
}

/// Where an expression follows on the line of the last clause before it, makes the other clauses count that line too.
struct EvenOut<'c> {
    coverage: &'c mut Coverage,
    line: u32,
    index: u32,
    /// Whether the clauses at hand are of a kind that erlc does this for.
    can_lack: bool,
}

impl VisitorMut for EvenOut<'_> {
    fn expr(&mut self, expr: &mut Expr) {
        let outer = mem::replace(&mut self.can_lack, !matches!(expr.kind, ExprKind::Fun(..) | ExprKind::Maybe(..)));
        walk_expr(self, expr);
        self.can_lack = outer;
    }

    fn clauses(&mut self, mut clauses: &mut [Clause]) {
        if self.can_lack {
            let has_counter = |clause: &Clause| counts(clause, self.line);
            if !clauses.last().is_some_and(has_counter) {
                return;
            }
            let first = clauses.iter().position(has_counter).unwrap_or(0);
            for Clause { body, .. } in clauses.split_off_mut(..first).into_iter().flatten() {
                let result = self.coverage.variable(Location::NONE);
                let last = body.pop().map(|last| ExprKind::Match(result.clone().into(), last.into()));
                body.extend(last.map(|last| Expr::new(Location::NONE, last)));
                body.extend([counter_at(self.line, self.index), result]);
            }
        }
        clauses.iter_mut().for_each(|clause| self.body(&mut clause.body));
    }
}

/// Whether there is a counter for `line` in `clause`.
fn counts(clause: &Clause, line: u32) -> bool {
    struct Search {
        line: u32,
        found: bool,
    }

    impl Visitor<'_> for Search {
        fn expr(&mut self, expr: &Expr) {
            match &expr.kind {
                _ if self.found => {}
                ExprKind::Call(callee, arguments) if counter::index(callee, arguments).is_some() => {
                    self.found = expr.at.line() == self.line;
                }
                _ => visit::walk_expr(self, expr),
            }
        }
    }

    let mut search = Search { line, found: false };
    search.body(&clause.body);
    search.found
}

/// Where an expression counts as standing: a chain of `andalso` and `orelse` does so at its first operand.
fn start(mut expr: &Expr) -> Location {
    while let ExprKind::BinaryOp(BinaryOp::AndAlso | BinaryOp::OrElse, left, _) = &expr.kind {
        expr = left;
    }
    expr.at
}
