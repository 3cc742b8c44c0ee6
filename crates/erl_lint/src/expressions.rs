//! Expressions, and the scopes that they open.

use diagnostic::Location;
use erl_parse::ast::{
    BinaryOp, Clause, Comprehension, Else, Expr, ExprKind, Generator, GeneratorPattern, MapField, MapOp, Qualifier,
    Template, Timeout, Try,
};
use smallvec::SmallVec;
use term::{Atom, Release, atom, recurse};

use crate::guards::is_lazy;
use crate::linter::Linter;
use crate::options::Warn;
use crate::scope::{Binding, Group, Origin, State};
use crate::support::list_parts;
use crate::variables::{Twins, VariableProblem};

problems! {
    /// A mistake in an expression.
    enum ExpressionProblem {
        Illegal = "illegal_expr", "illegal expression"
            => "`Module:Function` needs arguments; for the function itself, write `fun Module:Function/Arity`";
        MapConstruction = "illegal_map_construction", "only association operators '=>' are allowed in map construction";
        MapComprehension = "illegal_map_exact_in_comprehension", "illegal map association, did you mean to use `=>`?";
        UpdatedLiteral = "update_literal", "expression updates a literal" => "a comma may be missing before this";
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
        StrictBoolean(old: &'static str, new: &'static str) = "obsolete_bool_op",
            "'{old}' is deprecated; use the short circuiting '{new}' instead.\n\
             The '{old}' operator, which always evaluates both sides, could be\n\
             removed in a future version of Erlang/OTP.\n\
             Note that the 'and' and 'or' operators have unexpected precedence, so\n\
             that e.g. `X > 3 or is_tuple(X)` parses as `X > (3 or is_tuple(X))`.\n\
             Compile directive 'nowarn_obsolete_bool_op' can be used to suppress\n\
             warnings in selected modules.";
        FutureKeyword(feature: Atom, word: Atom) = "future_feature",
            "atom '{}' is reserved in the experimental feature '{feature}'", word => "put it in single quotes";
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

impl<'a> Linter<'a> {
    /// Checks a clause of a function or a fun.
    pub fn function_clause(&mut self, clause: &'a Clause) {
        self.scoped(|this| {
            let mark = this.scope.mark();
            this.patterns(&clause.patterns, true);
            if mark.bindings > 0 {
                this.check_shadowing(mark, "fun");
            }
            this.guard(&clause.guards);
            this.body(&clause.body, Position::Last);
        });
    }

    fn body(&mut self, exprs: &'a [Expr], position: Position) {
        let Some((last, others)) = exprs.split_last() else { return };
        let mark = self.scope.mark();
        others.iter().for_each(|expr| self.expr(expr));
        if !self.leaf(last) {
            recurse(|| self.compound(last, position));
        }
        self.scope.settle(mark);
    }

    #[inline]
    pub fn expr(&mut self, expr: &'a Expr) {
        if !self.leaf(expr) {
            recurse(|| self.compound(expr, Position::Inner));
        }
    }

    /// Checks the expression if it has no parts, and tells whether that is so.
    #[inline]
    pub fn leaf(&mut self, expr: &Expr) -> bool {
        match expr.kind {
            ExprKind::Var(name) => self.read_variable(name, expr.at),
            ExprKind::Atom(name) => self.check_keyword(name, expr.at),
            ExprKind::Integer(_)
            | ExprKind::BigInteger(_)
            | ExprKind::Char(_)
            | ExprKind::Float(_)
            | ExprKind::String(_)
            | ExprKind::Nil => {}
            _ => return false,
        }
        true
    }

    /// Checks parts of a construct that all see the same variables.
    #[inline]
    pub fn parts<T>(&mut self, parts: impl IntoIterator<Item = T>, twins: Twins, mut check: impl FnMut(&mut Self, T)) {
        let group = self.scope.group();
        let mut sweeping = 0;
        for part in parts {
            let sweeps = self.sweeps;
            check(self, part);
            self.scope.set_aside(group.start);
            sweeping += u32::from(self.sweeps != sweeps);
        }
        if sweeping > 1 && twins == Twins::Matched {
            self.scope.use_all();
        }
        self.join(group, twins);
    }

    /// Checks the operands of a construct.
    pub fn operands(&mut self, operands: impl IntoIterator<Item = &'a Expr>, construct: &'static str, at: Location) {
        let mark = self.scope.mark();
        self.parts(operands, Twins::Matched, Self::expr);
        self.export_since(mark, construct, at);
    }

    fn compound(&mut self, expr: &'a Expr, position: Position) {
        let (at, mark) = (expr.at, self.scope.mark());
        match &expr.kind {
            ExprKind::Cons(..) => self.operands(list_parts(expr), "list", at),
            ExprKind::Tuple(elements) => self.operands(elements, "tuple", at),
            ExprKind::Map(base, fields) => self.map(base.as_deref(), fields, at),
            ExprKind::Binary(segments) => {
                self.binary(segments, Self::expr);
                self.export_since(mark, "binary", at);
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
                    self.scope.unforgive(mark);
                }
            }
            ExprKind::UnaryOp(op, operand) => self.operands([&**operand], op.as_str(), at),
            ExprKind::BinaryOp(op, left, right) if is_lazy(*op) => {
                self.operands([&**left], op.as_str(), at);
                let conditional = self.scope.mark();
                self.expr(right);
                self.make_unsafe_since(conditional, op.as_str(), at);
            }
            ExprKind::BinaryOp(op, left, right) => {
                self.check_operator(*op, left, right, at);
                self.operands([&**left, right], op.as_str(), at);
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, at),
            ExprKind::Remote(module, _) => _ = self.error(module.first_location(), ExpressionProblem::Illegal),
            ExprKind::Block(body) => {
                self.body(body, position);
                self.export_since(mark, "begin", at);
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
                self.make_unsafe_since(mark, "catch", at);
                let wording = match self.settings.release {
                    Release::Otp28 => ExpressionProblem::DeprecatedCatchIn28,
                    _ => ExpressionProblem::DeprecatedCatch,
                };
                self.warn_if(Warn::DeprecatedCatch, at, wording);
            }
            ExprKind::Maybe(body, otherwise) => self.maybe(body, otherwise.as_deref(), at),
            ExprKind::Fun(Some(name), clauses) if *name != Atom::UNDERSCORE => self.named_fun(*name, clauses, at),
            ExprKind::Fun(_, clauses) => self.fun(clauses),
            ExprKind::LocalFun(function) => self.local_fun(*function, at),
            ExprKind::ExternalFun(parts) => self.external_fun(parts, at),
            ExprKind::Comprehension(comprehension) => self.closure(|this| this.comprehension(comprehension)),
            ExprKind::Var(_)
            | ExprKind::Atom(_)
            | ExprKind::Integer(_)
            | ExprKind::BigInteger(_)
            | ExprKind::Char(_)
            | ExprKind::Float(_)
            | ExprKind::String(_)
            | ExprKind::Nil => _ = self.leaf(expr),
        }
        self.scope.settle(mark);
    }

    #[inline]
    pub fn check_keyword(&mut self, word: Atom, at: Location) {
        if self.warns(Warn::Keywords) && matches!(word.as_str(), "maybe" | "else") {
            let feature = atom!("maybe_expr");
            // While the feature is on, such an atom can only have been written in quotes.
            if !self.settings.lists(atom!("features"), &feature.into()) {
                self.warning(at, ExpressionProblem::FutureKeyword(feature, word));
            }
        }
    }

    #[inline]
    pub fn check_operator(&mut self, op: BinaryOp, left: &Expr, right: &Expr, at: Location) {
        let replacement = match op {
            BinaryOp::ExactEqual | BinaryOp::ExactNotEqual => {
                self.check_float_zero(left);
                return self.check_float_zero(right);
            }
            BinaryOp::And => BinaryOp::AndAlso,
            BinaryOp::Or => BinaryOp::OrElse,
            _ => return,
        };
        self.warn_if(Warn::ObsoleteBoolOp, at, ExpressionProblem::StrictBoolean(op.as_str(), replacement.as_str()));
    }

    fn map(&mut self, base: Option<&'a Expr>, fields: &'a [MapField], at: Location) {
        match base {
            Some(base) => self.check_literal_update(base, at),
            None => self.check_map_construction(fields),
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

    pub fn check_map_construction(&mut self, fields: &[MapField]) {
        for field in fields.iter().filter(|field| field.op == MapOp::Exact) {
            self.error(field.at, ExpressionProblem::MapConstruction);
        }
    }

    /// Warns when a map or record is updated right where it is built.
    pub fn check_literal_update(&mut self, mut base: &Expr, at: Location) {
        loop {
            let inner = match &base.kind {
                ExprKind::Map(inner, _) => inner.as_deref(),
                ExprKind::Record(record) => record.base.as_ref(),
                _ => return,
            };
            let Some(inner) = inner else { break };
            base = inner;
        }
        self.warn_if(Warn::UpdateLiteral, at, ExpressionProblem::UpdatedLiteral);
    }

    fn alternatives(&mut self, clauses: &'a [Clause], position: Position, origin: Origin) {
        let mut branches = self.begin_branches(position);
        clauses.iter().for_each(|clause| self.branch(&mut branches, clause, false));
        self.end_branches(&branches, origin);
    }

    fn begin_branches(&self, position: Position) -> Branches {
        Branches { group: self.scope.group(), count: 0, position, sweeps: self.sweeps }
    }

    fn branch(&mut self, branches: &mut Branches, clause: &'a Clause, catches: bool) {
        let mark = self.scope.mark();
        self.patterns(&clause.patterns, false);
        if catches {
            self.handler_guard(clause);
        } else {
            self.guard(&clause.guards);
        }
        self.body(&clause.body, branches.position);
        if branches.position == Position::Last {
            self.retire_since(mark);
        }
        self.scope.set_aside(mark);
        branches.count += 1;
    }

    fn end_branches(&mut self, branches: &Branches, origin: Origin) {
        if self.sweeps != branches.sweeps {
            self.scope.use_all();
        }
        self.join_branches(branches.group, branches.count, origin);
    }

    fn handler_guard(&mut self, clause: &'a Clause) {
        if let [Expr { kind: ExprKind::Tuple(parts), .. }] = &clause.patterns[..]
            && let [_, _, stack] = &parts[..]
            && let ExprKind::Var(name) = stack.kind
            && let Some(index) = self.scope.find(name).filter(|_| name != Atom::UNDERSCORE)
        {
            if self.scope.get(index).unused.is_empty() {
                self.error(stack.at, VariableProblem::StacktraceBound(name));
            }
            let state = std::mem::replace(&mut self.scope.get(index).state, State::Stacktrace);
            self.guard(&clause.guards);
            self.scope.get(index).state = state;
        } else {
            self.guard(&clause.guards);
        }
    }

    fn receive_after(&mut self, clauses: &'a [Clause], timeout: &'a Timeout, position: Position, at: Location) {
        let group = self.scope.group();
        self.expr(&timeout.time);
        self.scope.set_aside(group.start);

        let mut branches = Branches { count: 1, ..self.begin_branches(position) };
        self.body(&timeout.body, Position::Inner);
        // erlc takes a use in the `after` part for a use in every clause.
        let bound = self.scope.since(group.start);
        let used: Vec<_> =
            bound.iter().filter(|binding| binding.unused.is_empty()).map(|binding| binding.name).collect();
        if !used.is_empty() || self.scope.has_aside(group) {
            branches.position = Position::Inner;
        }
        self.scope.set_aside(group.start);
        clauses.iter().for_each(|clause| self.branch(&mut branches, clause, false));
        self.end_branches(&branches, Origin { construct: "receive", at });
        for name in used {
            if let Some(index) = self.scope.find(name) {
                self.scope.get(index).unused.clear();
            }
        }

        if self.scope.has_aside(group) {
            self.scope.set_aside(group.start);
            self.join(group, Twins::Unrelated);
        }
    }

    fn try_expr(&mut self, parts: &'a Try, position: Position, at: Location) {
        let mark = self.scope.mark();
        self.body(&parts.body, Position::Inner);
        let mut branches = self.begin_branches(if parts.after.is_empty() { position } else { Position::Inner });
        parts.clauses.iter().for_each(|clause| self.branch(&mut branches, clause, false));
        self.make_unsafe_since(mark, "try", at);
        parts.handlers.iter().for_each(|clause| self.branch(&mut branches, clause, true));
        self.end_branches(&branches, Origin { construct: "try", at });
        self.make_unsafe_since(mark, "try", at);
        if !parts.after.is_empty() {
            self.body(&parts.after, position);
            self.make_unsafe_since(mark, "try", at);
        }
    }

    fn maybe(&mut self, body: &'a [Expr], otherwise: Option<&'a Else>, at: Location) {
        let mark = self.scope.mark();
        self.body(body, Position::Inner);
        self.scope.unforgive(mark);
        if let Some(Else { at: else_at, clauses }) = otherwise {
            let states: Vec<_> = self.scope.since(mark).iter().map(|binding| binding.state).collect();
            self.make_unsafe_since(mark, "maybe", at);
            let (origin, own) = (Origin { construct: "else", at: *else_at }, self.scope.mark());
            self.alternatives(clauses, Position::Inner, origin);
            self.leave_maybe(own, origin);
            self.scope.since(mark).iter_mut().zip(states).for_each(|(binding, state)| binding.state = state);
        }
        self.leave_maybe(mark, Origin { construct: "maybe", at });
        self.sweeps += 1;
    }

    /// Runs `walk` for code that becomes a function of its own.
    fn closure(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = (self.sweeps, std::mem::take(&mut self.at_top_of_default));
        walk(self);
        (self.sweeps, self.at_top_of_default) = outer;
    }

    fn fun(&mut self, clauses: &'a [Clause]) {
        let group = self.scope.group();
        for clause in clauses {
            self.closure(|this| this.function_clause(clause));
            self.scope.set_aside(group.start);
        }
        self.scope.forgive_by_vote(group, clauses.len());
    }

    fn named_fun(&mut self, name: Atom, clauses: &'a [Clause], at: Location) {
        self.scoped(|this| {
            let mark = this.scope.mark();
            this.scope.bind(Binding::new(name, at));
            this.check_shadowing(mark, "named fun");
            this.fun(clauses);
            // erlc takes a recursive call for a use of the variable that the name hides, too.
            if let Some(outer) = this.scope.hidden_by(mark.bindings)
                && this.scope.get(mark.bindings).unused.is_empty()
            {
                this.scope.get(outer).unused.clear();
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
                        this.error(field.at, ExpressionProblem::MapComprehension);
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
                    self.check_binary_generator(pattern);
                }
                self.generators(&[generator]);
            }
            Qualifier::Zip(_, members) => {
                let mut generators = Vec::new();
                for member in members {
                    match member {
                        Qualifier::Generator(generator) => generators.push(generator),
                        Qualifier::Filter(Expr { at, .. }) | Qualifier::Zip(at, _) => {
                            self.error(*at, ExpressionProblem::ZippedFilter);
                        }
                    }
                }
                self.generators(&generators);
            }
            Qualifier::Filter(test) if self.is_guard_test(test) => self.guard_test(test),
            Qualifier::Filter(test) => {
                if matches!(test.kind, ExprKind::Match(..))
                    && self.settings.release >= Release::Otp29
                    && !self.settings.lists(atom!("features"), &atom!("compr_assign").into())
                {
                    self.error(test.at, ExpressionProblem::MatchAsQualifier);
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
        let mark = self.scope.mark();
        self.patterns(patterns, true);
        self.check_shadowing(mark, "generate");
    }
}
