//! Expressions, and the scopes that they open.

use diagnostic::Location;
use erl_parse::ast::{
    Clause, Comprehension, Else, Expr, ExprKind, Function, Generator, GeneratorPattern, MapField, MapOp, Qualifier,
    Template, Timeout, Try,
};
use smallvec::SmallVec;
use term::{Atom, Release, atom, recurse};

use super::binaries::check_binary_generator;
use super::guards::is_lazy;
use super::syntax::{check_keyword, check_literal_update, check_map_construction, check_operator};
use super::walk::Code;
use crate::options::Warn;
use crate::scope::{Binding, Group, Origin, State};
use crate::variables::{Twins, VariableProblem};

problems! {
    /// A mistake in an expression.
    enum ExpressionProblem {
        Illegal = "illegal_expr", "illegal expression"
            => "`Module:Function` needs arguments; for the function itself, write `fun Module:Function/Arity`";
        MapComprehension = "illegal_map_exact_in_comprehension", "illegal map association, did you mean to use `=>`?";
        ZippedFilter = "illegal_zip_generator", "only generators are allowed in a zip generator.";
        MatchAsQualifier = "compr_assign",
            "matches using '=' are not allowed in comprehension qualifiers\n\
             unless the experimental 'compr_assign' language feature is enabled.\n\
             With 'compr_assign' enabled, a match 'P = E' will behave as a\n\
             strict generator 'P <:- [E]'.\""
            => "add `-feature(compr_assign, enable).`";
        DeprecatedCatch = "deprecated_catch",
            "'catch ...' is deprecated; please use 'try ... catch ... end' instead.\n{SUPPRESS_CATCH}";
        DeprecatedCatchIn28 = "deprecated_catch",
            "'catch ...' is deprecated and will be removed in a\n\
             future version of Erlang/OTP; please use 'try ... catch ... end' instead.\n{SUPPRESS_CATCH}";
    }
}

const SUPPRESS_CATCH: &str =
    "Compile directive 'nowarn_deprecated_catch' can be used to suppress\nwarnings in selected modules.";

/// Whether any code can see the variables that an expression binds.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Inner,
    /// Nothing follows in its scope, so the variables of its clauses need not be carried outwards.
    Last,
}

/// The alternatives of a `case` or its like, while they are checked.
struct Branches {
    group: Group,
    count: usize,
    position: Position,
    sweeps: u32,
}

impl<'a> Code<'_, 'a> {
    pub fn function(&mut self, function: &'a Function) {
        check_keyword(self.cx, function.name.name, function.at);
        function.clauses.iter().for_each(|clause| self.function_clause(clause));
    }

    /// Checks a clause of a function or a fun.
    pub fn function_clause(&mut self, clause: &'a Clause) {
        self.scoped(|this| {
            let mark = this.variables.scope.mark();
            this.patterns(&clause.patterns, true);
            if mark.bindings > 0 {
                this.variables.check_shadowing(this.cx, mark, "fun");
            }
            this.guard(&clause.guards);
            this.body(&clause.body, Position::Last);
        });
    }

    fn body(&mut self, exprs: &'a [Expr], position: Position) {
        let Some((last, others)) = exprs.split_last() else { return };
        let mark = self.variables.scope.mark();
        others.iter().for_each(|expr| self.expr(expr));
        if !self.leaf(last) {
            recurse(|| self.compound(last, position));
        }
        self.variables.scope.settle(mark);
    }

    #[inline]
    pub fn expr(&mut self, expr: &'a Expr) {
        if !self.leaf(expr) {
            recurse(|| self.compound(expr, Position::Inner));
        }
    }

    /// Checks the operands of a construct.
    pub fn operands(&mut self, operands: impl IntoIterator<Item = &'a Expr>, construct: &'static str, at: Location) {
        let mark = self.variables.scope.mark();
        self.parts(operands, Twins::Matched, Self::expr);
        self.variables.export_since(self.cx, mark, construct, at);
    }

    fn compound(&mut self, expr: &'a Expr, position: Position) {
        let (at, mark) = (expr.at, self.variables.scope.mark());
        match &expr.kind {
            ExprKind::Cons(..) => self.operands(expr.heads_and_tail(), "list", at),
            ExprKind::Tuple(elements) => self.operands(elements, "tuple", at),
            ExprKind::Map(base, fields) => self.map(base.as_deref(), fields, at),
            ExprKind::Binary(segments) => {
                self.binary(segments, Self::expr);
                self.variables.export_since(self.cx, mark, "binary", at);
            }
            ExprKind::Record(record) => self.record(record, at),
            ExprKind::RecordField(base, record, field) => {
                self.record_base(base, at);
                self.record_access(*record, *field, at);
            }
            ExprKind::RecordIndex(record, field) => self.record_index(*record, *field, at),
            ExprKind::Match(pattern, value) | ExprKind::MaybeMatch(pattern, value) => {
                let sweeps = self.sweeps;
                self.expr(value);
                self.patterns([&**pattern], false);
                if self.sweeps != sweeps {
                    self.variables.scope.unforgive(mark);
                }
            }
            ExprKind::UnaryOp(op, operand) => self.operands([&**operand], op.as_str(), at),
            ExprKind::BinaryOp(op, left, right) if is_lazy(*op) => {
                self.operands([&**left], op.as_str(), at);
                let conditional = self.variables.scope.mark();
                self.expr(right);
                self.variables.make_unsafe_since(conditional, op.as_str(), at);
            }
            ExprKind::BinaryOp(op, left, right) => {
                check_operator(self.cx, *op, left, right, at);
                self.operands([&**left, right], op.as_str(), at);
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, at),
            ExprKind::Remote(module, _) => {
                self.cx.error(module.first_location().spanning(at, at), ExpressionProblem::Illegal);
            }
            ExprKind::Block(body) => {
                self.body(body, position);
                self.variables.export_since(self.cx, mark, "begin", at);
            }
            ExprKind::If(clauses) => self.alternatives(clauses, position, Origin { construct: "if", at }),
            ExprKind::Case(subject, clauses) => {
                self.expr(subject);
                self.alternatives(clauses, position, Origin { construct: "case", at });
            }
            ExprKind::Receive(clauses, None) => {
                self.alternatives(clauses, position, Origin { construct: "receive", at })
            }
            ExprKind::Receive(clauses, Some(timeout)) => self.receive_after(clauses, timeout, position, at),
            ExprKind::Try(parts) => self.try_expr(parts, position, at),
            ExprKind::Catch(body) => {
                self.expr(body);
                self.variables.make_unsafe_since(mark, "catch", at);
                let wording = match self.cx.settings.release {
                    Release::Otp28 => ExpressionProblem::DeprecatedCatchIn28,
                    _ => ExpressionProblem::DeprecatedCatch,
                };
                self.cx.warn_if(Warn::DeprecatedCatch, at, wording);
            }
            ExprKind::Maybe(body, otherwise) => self.maybe(body, otherwise.as_deref(), at),
            ExprKind::Fun(Some(name), clauses) if *name != Atom::UNDERSCORE => self.named_fun(*name, clauses, at),
            ExprKind::Fun(_, clauses) => self.fun(clauses),
            ExprKind::LocalFun(function) => self.local_fun(*function, at),
            ExprKind::ExternalFun(parts) => self.external_fun(parts, at),
            ExprKind::Comprehension(comprehension) => self.closure(|this| this.comprehension(comprehension)),
            _ => _ = self.leaf(expr),
        }
        self.variables.scope.settle(mark);
    }

    fn map(&mut self, base: Option<&'a Expr>, fields: &'a [MapField], at: Location) {
        match base {
            Some(base) => check_literal_update(self.cx, base, at),
            None => check_map_construction(self.cx, fields),
        }
        let pairs = fields.iter().map(|field| (&field.key, Some(&field.value)));
        self.parts(
            base.map(|base| (base, None)).into_iter().chain(pairs),
            Twins::Unrelated,
            |this, (first, second)| {
                this.operands([first].into_iter().chain(second), "map", at);
            },
        );
    }

    fn alternatives(&mut self, clauses: &'a [Clause], position: Position, origin: Origin) {
        let mut branches = self.begin_branches(position);
        clauses.iter().for_each(|clause| self.branch(&mut branches, clause, false));
        self.end_branches(&branches, origin);
    }

    fn begin_branches(&self, position: Position) -> Branches {
        Branches { group: self.variables.scope.group(), count: 0, position, sweeps: self.sweeps }
    }

    fn branch(&mut self, branches: &mut Branches, clause: &'a Clause, catches: bool) {
        let mark = self.variables.scope.mark();
        self.patterns(&clause.patterns, false);
        if catches {
            self.handler_guard(clause);
        } else {
            self.guard(&clause.guards);
        }
        self.body(&clause.body, branches.position);
        if branches.position == Position::Last {
            self.variables.retire_since(mark);
        }
        self.variables.scope.set_aside(mark);
        branches.count += 1;
    }

    fn end_branches(&mut self, branches: &Branches, origin: Origin) {
        if self.sweeps != branches.sweeps {
            self.variables.scope.use_all();
        }
        self.variables.join_branches(branches.group, branches.count, origin);
    }

    fn handler_guard(&mut self, clause: &'a Clause) {
        if let [Expr { kind: ExprKind::Tuple(parts), .. }] = &clause.patterns[..]
            && let [_, _, stack] = &parts[..]
            && let ExprKind::Var(name) = stack.kind
            && let Some(index) = self.variables.scope.find(name).filter(|_| name != Atom::UNDERSCORE)
        {
            if self.variables.scope.get(index).unused.is_empty() {
                self.cx.error(stack.at, VariableProblem::StacktraceBound(name));
            }
            let state = std::mem::replace(&mut self.variables.scope.get(index).state, State::Stacktrace);
            self.guard(&clause.guards);
            self.variables.scope.get(index).state = state;
        } else {
            self.guard(&clause.guards);
        }
    }

    fn receive_after(&mut self, clauses: &'a [Clause], timeout: &'a Timeout, position: Position, at: Location) {
        let group = self.variables.scope.group();
        self.expr(&timeout.time);
        self.variables.scope.set_aside(group.start);

        let mut branches = Branches { count: 1, ..self.begin_branches(position) };
        self.body(&timeout.body, Position::Inner);
        // erlc takes a use in the `after` part for a use in every clause.
        let bound = self.variables.scope.since(group.start);
        let used: Vec<_> =
            bound.iter().filter(|binding| binding.unused.is_empty()).map(|binding| binding.name).collect();
        if !used.is_empty() || self.variables.scope.has_aside(group) {
            branches.position = Position::Inner;
        }
        self.variables.scope.set_aside(group.start);
        clauses.iter().for_each(|clause| self.branch(&mut branches, clause, false));
        self.end_branches(&branches, Origin { construct: "receive", at });
        for name in used {
            if let Some(index) = self.variables.scope.find(name) {
                self.variables.scope.get(index).unused.clear();
            }
        }

        if self.variables.scope.has_aside(group) {
            self.variables.scope.set_aside(group.start);
            self.variables.join(self.cx, group, Twins::Unrelated);
        }
    }

    fn try_expr(&mut self, parts: &'a Try, position: Position, at: Location) {
        let mark = self.variables.scope.mark();
        self.body(&parts.body, Position::Inner);
        let mut branches = self.begin_branches(if parts.after.is_empty() { position } else { Position::Inner });
        parts.clauses.iter().for_each(|clause| self.branch(&mut branches, clause, false));
        self.variables.make_unsafe_since(mark, "try", at);
        parts.handlers.iter().for_each(|clause| self.branch(&mut branches, clause, true));
        self.end_branches(&branches, Origin { construct: "try", at });
        self.variables.make_unsafe_since(mark, "try", at);
        if !parts.after.is_empty() {
            self.body(&parts.after, position);
            self.variables.make_unsafe_since(mark, "try", at);
        }
    }

    fn maybe(&mut self, body: &'a [Expr], otherwise: Option<&'a Else>, at: Location) {
        let mark = self.variables.scope.mark();
        self.body(body, Position::Inner);
        self.variables.scope.unforgive(mark);
        if let Some(Else { at: else_at, clauses }) = otherwise {
            let states: Vec<_> = self.variables.scope.since(mark).iter().map(|binding| binding.state).collect();
            self.variables.make_unsafe_since(mark, "maybe", at);
            let (origin, own) = (Origin { construct: "else", at: *else_at }, self.variables.scope.mark());
            self.alternatives(clauses, Position::Inner, origin);
            self.variables.leave_maybe(own, origin);
            self.variables.scope.since(mark).iter_mut().zip(states).for_each(|(binding, state)| binding.state = state);
        }
        self.variables.leave_maybe(mark, Origin { construct: "maybe", at });
        self.sweeps += 1;
    }

    /// Runs `walk` for code that becomes a function of its own.
    fn closure(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = (self.sweeps, std::mem::take(&mut self.at_top_of_default));
        walk(self);
        (self.sweeps, self.at_top_of_default) = outer;
    }

    fn fun(&mut self, clauses: &'a [Clause]) {
        let group = self.variables.scope.group();
        for clause in clauses {
            self.closure(|this| this.function_clause(clause));
            self.variables.scope.set_aside(group.start);
        }
        self.variables.scope.forgive_by_vote(group, clauses.len());
    }

    fn named_fun(&mut self, name: Atom, clauses: &'a [Clause], at: Location) {
        self.scoped(|this| {
            let mark = this.variables.scope.mark();
            this.variables.scope.bind(Binding::new(name, at));
            this.variables.check_shadowing(this.cx, mark, "named fun");
            this.fun(clauses);
            // erlc takes a recursive call for a use of the variable that the name hides, too.
            if let Some(outer) = this.variables.scope.hidden_by(mark.bindings)
                && this.variables.scope.get(mark.bindings).unused.is_empty()
            {
                this.variables.scope.get(outer).unused.clear();
            }
        });
    }

    fn comprehension(&mut self, comprehension: &'a Comprehension) {
        self.scoped(|this| {
            comprehension.qualifiers.iter().for_each(|qualifier| this.qualifier(qualifier));
            match &comprehension.template {
                Template::List(elements) => this.parts(elements, Twins::Matched, Self::expr),
                Template::Binary(element) => this.expr(element),
                Template::Map(fields) => {
                    for field in fields.iter().filter(|field| field.op == MapOp::Exact) {
                        this.cx.error(field.at, ExpressionProblem::MapComprehension);
                    }
                    this.parts(fields.iter().flat_map(|field| [&field.key, &field.value]), Twins::Matched, Self::expr);
                }
            }
        });
    }

    fn qualifier(&mut self, qualifier: &'a Qualifier) {
        match qualifier {
            Qualifier::Generator(generator) => {
                if let GeneratorPattern::Binary(pattern) = &generator.pattern {
                    check_binary_generator(self.cx, pattern);
                }
                self.generators(&[generator]);
            }
            Qualifier::Zip(_, members) => {
                let mut generators = Vec::new();
                for member in members {
                    match member {
                        Qualifier::Generator(generator) => generators.push(generator),
                        Qualifier::Filter(Expr { at, .. }) | Qualifier::Zip(at, _) => {
                            self.cx.error(*at, ExpressionProblem::ZippedFilter);
                        }
                    }
                }
                self.generators(&generators);
            }
            Qualifier::Filter(test) if self.is_guard_test(test) => self.guard_test(test),
            Qualifier::Filter(test) => {
                if matches!(test.kind, ExprKind::Match(..))
                    && self.cx.settings.release >= Release::Otp29
                    && !self.cx.settings.lists(atom!("features"), &atom!("compr_assign").into())
                {
                    self.cx.error(test.at, ExpressionProblem::MatchAsQualifier);
                }
                self.expr(test);
            }
        }
    }

    fn generators(&mut self, generators: &[&'a Generator]) {
        self.scoped(|this| generators.iter().for_each(|generator| this.expr(&generator.source)));
        let mut patterns = SmallVec::<[&Expr; 2]>::new();
        for generator in generators {
            match &generator.pattern {
                GeneratorPattern::List(pattern) | GeneratorPattern::Binary(pattern) => patterns.push(pattern),
                GeneratorPattern::Map(field) => patterns.extend([&field.key, &field.value]),
            }
        }
        let mark = self.variables.scope.mark();
        self.patterns(patterns, true);
        self.variables.check_shadowing(self.cx, mark, "generate");
    }
}
