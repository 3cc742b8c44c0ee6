//! Expressions: what is known of their values, which always fail, and which are computed for nothing.

use diagnostic::Location;
use erl_parse::ast::{
    BinaryOp, Clause, Comprehension, Expr, ExprKind, GeneratorPattern, MapField, Qualifier, Record, RecordName,
    Template, Try,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use term::{Atom, FunctionName, Mfa, Term, atom, recurse};

use super::binaries::is_literal;
use super::clauses::Construct;
use super::heads::Head;
use super::problems::{Callee, Failure, Ignored, NoMatch};
use super::value::{Value, vague};
use super::{Advisor, Context, Discard};
use crate::code::guards::is_lazy;
use crate::support::{called, constant, list_parts, qualified};

type Values<'a> = SmallVec<[Value<'a>; 4]>;

impl Context {
    /// The context of the parts of a term, or the arguments of a call, that is dropped together with them.
    fn of_parts(self) -> Context {
        Context { discarded: self.discarded.map(|discard| Discard { late: true, inner: true, ..discard }), ..self }
    }
}

impl<'a> Advisor<'a> {
    pub fn body(&mut self, body: &'a [Expr], context: Context) -> Value<'a> {
        let Some((last, statements)) = body.split_last() else { return Value::Unknown };
        statements.iter().for_each(|statement| self.statement(statement));
        self.expr(last, context)
    }

    fn statement(&mut self, statement: &'a Expr) {
        let ExprKind::Match(pattern, source) = &statement.kind else {
            return drop(self.expr(statement, Context::STATEMENT));
        };
        match pattern.kind {
            ExprKind::Var(name) if !name.as_str().starts_with('_') && !matches!(source.kind, ExprKind::Match(..)) => {
                let late = Discard { late: true, ..Discard::AT_ONCE };
                let walk = |this: &mut Self, discard| {
                    let value = this.expr(source, Context { inspected: true, discarded: Some(discard) });
                    let (mark, folded) = (this.variables.mark(), value.may_be_constant());
                    this.bind(pattern, value, statement.at);
                    !folded && this.variables.mark() > mark
                };
                self.assuming(late, walk, |_, &kept| kept.then(|| vec![name]));
            }
            _ => drop(self.expr(statement, Context::USED)),
        }
    }

    /// Checks `Pattern = Source`, where the source may be further matches.
    fn matches(&mut self, pattern: &'a Expr, mut source: &'a Expr, at: Location) -> Value<'a> {
        let mut inner = Vec::new();
        while let ExprKind::Match(pattern, rest) = &source.kind {
            inner.push(&**pattern);
            source = rest;
        }
        let outer = self.unwanted;
        self.unwanted |= matches!(pattern.kind, ExprKind::Var(name) if name.as_str().starts_with('_'));
        let value = self.expr(source, Context::INSPECTED);
        self.unwanted = outer;
        let value = if inner.is_empty() { value } else { vague(&[value]) };
        let tests = |pattern: &&Expr| !matches!(pattern.kind, ExprKind::Var(_));
        self.dead |= !inner.is_empty() && !value.is_unknown() && inner.iter().chain([&pattern]).any(tests);
        inner.into_iter().rev().chain([pattern]).for_each(|pattern| self.bind(pattern, value.clone(), at));
        value.in_variable()
    }

    fn bind(&mut self, pattern: &'a Expr, value: Value<'a>, at: Location) {
        if let ExprKind::Var(name) = pattern.kind
            && name != Atom::UNDERSCORE
            && let (binding, true) = self.variables.occur(name, 0)
        {
            return self.variables.set(binding, value.in_variable());
        }
        self.single_match(pattern, if value.is_unknown() { Value::Unknown } else { value }, at);
    }

    #[inline]
    pub fn expr(&mut self, expr: &'a Expr, context: Context) -> Value<'a> {
        match expr.kind {
            ExprKind::Var(name) => match self.variables.read(name) {
                Some(binding) if context.inspected => self.variables.value(binding).clone(),
                _ => Value::Unknown,
            },
            ExprKind::Atom(atom) => Value::atom(atom),
            ExprKind::Nil => Value::Constant(Term::Nil, 1),
            _ => recurse(|| self.compound(expr, context)),
        }
    }

    /// Checks a part of a construct, whose neighbours do not see the variables that it binds.
    #[inline]
    pub fn operand(&mut self, operand: &'a Expr, context: Context) -> Value<'a> {
        let mark = self.variables.mark();
        let value = self.expr(operand, context);
        if self.variables.mark() > mark {
            self.variables.blur(mark, &Value::Opaque);
        }
        value
    }

    /// Checks the parts of a construct, and gives their values if they are inspected.
    #[inline]
    pub fn operands(&mut self, operands: impl IntoIterator<Item = &'a Expr>, context: Context) -> Values<'a> {
        let mut values = Values::new();
        for operand in operands {
            let value = self.operand(operand, context);
            if context.inspected {
                values.push(value);
            }
        }
        values
    }

    fn is_built(&mut self, at: Location, context: Context) {
        if let Some(discard) = context.discarded.filter(|discard| !discard.inner) {
            self.is_ignored(at, Ignored::Term, discard);
        }
    }

    /// Runs `walk` for code that may not run, or whose failure is caught.
    fn conditionally(&mut self, dead: bool, walk: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        let (mark, outer) = (self.variables.mark(), self.dead);
        self.dead |= dead;
        let value = walk(self);
        self.dead = outer;
        self.variables.unbind(mark);
        value
    }

    fn compound(&mut self, expr: &'a Expr, context: Context) -> Value<'a> {
        let at = expr.at;
        match &expr.kind {
            ExprKind::Var(_) | ExprKind::Atom(_) | ExprKind::Nil => self.expr(expr, context),
            ExprKind::String(text) => {
                if !text.is_empty() {
                    self.is_built(at, context);
                }
                Value::text(text)
            }
            ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) | ExprKind::Float(_) => {
                self.is_built(at, context);
                constant(expr).map_or(Value::Opaque, |term| Value::constant(term, 1))
            }
            ExprKind::Cons(..) => self.data(list_parts(expr), Value::list, at, context),
            ExprKind::Tuple(elements) => self.data(elements, Value::tuple, at, context),
            ExprKind::Map(base, fields) => self.map(base.as_deref(), fields, at, context),
            ExprKind::Binary(segments) => {
                let value = self.binary(expr, segments, context.inspected);
                value.inspect(|_| self.is_built(at, context)).unwrap_or(Value::Opaque)
            }
            ExprKind::Record(record) => self.record(record, at, context),
            ExprKind::RecordField(base, name, _) => self.record_base(base, *name),
            ExprKind::RecordIndex(..) => Value::Opaque,
            ExprKind::Match(pattern, source) => self.matches(pattern, source, at),
            ExprKind::MaybeMatch(pattern, source) => {
                let value = self.expr(source, Context::INSPECTED);
                self.dead |= !value.is_unknown();
                self.single_match(pattern, Value::Unknown, at);
                Value::Unknown
            }
            ExprKind::UnaryOp(op, operand) => self.apply(Atom::ERLANG, op.atom(), &[operand], at, context),
            ExprKind::BinaryOp(op, left, right) if is_lazy(*op) => self.short_circuit(*op, left, right, context),
            ExprKind::BinaryOp(op, left, right) => self.apply(Atom::ERLANG, op.atom(), &[left, right], at, context),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, at, context),
            ExprKind::Block(body) => self.body(body, context),
            ExprKind::If(clauses) => self.branching(context, |this, context| {
                this.clauses(clauses, Value::Unknown, Construct::Case, at, context)
            }),
            ExprKind::Case(subject, clauses) => {
                let construct =
                    if subject.as_atom().and_then(Atom::as_bool).is_some() { Construct::Flag } else { Construct::Case };
                let subject = self.expr(subject, Context::INSPECTED);
                self.branching(context, |this, context| this.clauses(clauses, subject, construct, at, context))
            }
            ExprKind::Receive(clauses, timeout) => self.branching(context, |this, context| {
                if let Some(timeout) = timeout {
                    let time = this.operand(&timeout.time, Context::INSPECTED);
                    let (mark, dead) = (this.variables.mark(), this.dead);
                    this.dead |= time.term() == Some(Atom::INFINITY.into());
                    this.body(&timeout.body, Context { inspected: false, ..context });
                    this.dead = dead;
                    this.variables.blur(mark, &Value::Opaque);
                    if !clauses.is_empty() {
                        this.variables.unbind(mark);
                    }
                }
                this.clauses(clauses, Value::Unknown, Construct::Open, at, context);
                Value::Unknown
            }),
            ExprKind::Try(parts) => {
                let value = self.conditionally(false, |this| this.try_expr(parts, at));
                self.dead |= !value.is_unknown() && !parts.clauses.is_empty();
                value
            }
            ExprKind::Catch(body) => self.conditionally(false, |this| vague(&[this.expr(body, Context::INSPECTED)])),
            ExprKind::Maybe(body, otherwise) => {
                self.conditionally(false, |this| this.body(body, Context::USED));
                if let Some(otherwise) = otherwise {
                    self.conditionally(false, |this| {
                        this.clauses(&otherwise.clauses, Value::Unknown, Construct::Open, at, Context::USED)
                    });
                }
                Value::Unknown
            }
            ExprKind::Fun(name, clauses) => self.fun(*name, clauses, at, context),
            ExprKind::ExternalFun(parts) => self.apply(Atom::ERLANG, atom!("make_fun"), &parts.each_ref(), at, context),
            ExprKind::Comprehension(comprehension) => {
                self.conditionally(false, |this| this.comprehension(comprehension, at, context))
            }
            ExprKind::LocalFun(_) | ExprKind::Remote(..) => Value::Unknown,
        }
    }

    fn data(
        &mut self,
        parts: impl IntoIterator<Item = &'a Expr>,
        build: fn(&[Value<'a>]) -> Value<'a>,
        at: Location,
        context: Context,
    ) -> Value<'a> {
        let values = self.operands(parts, context.of_parts());
        self.is_built(at, context);
        if context.inspected { build(&values) } else { Value::Unknown }
    }

    /// Runs `walk` for clauses, whose values erlc keeps if they also hand a variable on.
    fn branching(&mut self, context: Context, walk: impl FnOnce(&mut Self, Context) -> Value<'a>) -> Value<'a> {
        let Some(discard) = context.discarded else { return walk(self, context) };
        let mark = self.variables.mark();
        self.assuming(
            Discard { inner: false, ..discard },
            |this, discard| walk(this, Context { discarded: Some(discard), ..context }),
            |this, value| (!discard.inner && !matches!(value, Value::Opaque)).then(|| this.variables.names_since(mark)),
        )
    }

    fn map(&mut self, base: Option<&'a Expr>, fields: &'a [MapField], at: Location, context: Context) -> Value<'a> {
        let base = base.map(|base| self.operand(base, Context::INSPECTED));
        let mut values = Values::new();
        let mut keys = SmallVec::<[(Term, &Expr); 8]>::new();
        for field in fields {
            let key = self.operand(&field.key, Context::INSPECTED);
            if fields.len() > 1 && key.is_constant() && is_literal(&field.key) {
                keys.extend(key.term().map(|key| (key, &field.key)));
            }
            let value = self.operand(&field.value, Context { discarded: None, ..context });
            if context.inspected {
                values.extend([key, value]);
            }
        }
        self.check_keys(&keys);
        if base.as_ref().and_then(Value::term).is_some_and(|base| base.as_map().is_none()) {
            self.will_fail(at, Failure::MapUpdate);
            self.dead = true;
        } else if base.is_none() || !fields.is_empty() {
            self.is_built(at, context);
        }
        match base {
            _ if !context.inspected || !values.iter().all(Value::may_be_constant) => Value::Unknown,
            Some(base) => vague(&[base]),
            None => Value::computed(&values, |terms| {
                Some(Term::map(terms.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone()))))
            }),
        }
    }

    fn check_keys(&mut self, keys: &[(Term, &Expr)]) {
        const FEW: usize = 8;
        let mut later = FxHashSet::default();
        for (index, (key, written)) in keys.iter().enumerate().rev() {
            let repeated = if keys.len() <= FEW {
                keys[index + 1..].iter().any(|other| other.0 == *key)
            } else {
                !later.insert(key)
            };
            if repeated {
                self.warn_early(None, written.first_location(), Failure::RepeatedKey(key.clone()));
            }
        }
    }

    fn record(&mut self, record: &'a Record, at: Location, context: Context) -> Value<'a> {
        let definition = match (record.name, &record.base) {
            (RecordName::Local(name), None) => self.tuple_records.get(&name).copied(),
            _ => None,
        };
        let given = record.fields.iter().map(|field| &field.value);
        let Some(definition) = definition else {
            self.operands(given, Context::USED);
            return record.base.as_ref().map_or(Value::Unknown, |base| self.record_base(base, record.name));
        };
        let values = self.operands(given, context.of_parts());
        self.is_built(at, context);
        if !context.inspected {
            return Value::Unknown;
        }
        if values.iter().all(Value::may_be_constant) || definition.fields.len() > 64 {
            return Value::Opaque;
        }
        let field = |name: Atom| match record.fields.iter().position(|field| field.name.as_atom() == Some(name)) {
            Some(index) => values[index].clone(),
            None => Value::Opaque,
        };
        let fields = definition.fields.iter().map(|defined| field(defined.name.atom));
        Value::tuple(&[Value::atom(definition.name)].into_iter().chain(fields).collect::<Vec<_>>())
    }

    /// Checks a record that is read or updated.
    fn record_base(&mut self, base: &'a Expr, name: RecordName) -> Value<'a> {
        let base = self.operand(base, Context::INSPECTED);
        self.dead |= match (&base, name) {
            (Value::Tuple(parts, _), RecordName::Local(name)) => parts[0].term() != Some(name.into()),
            _ => !base.is_unknown() && !matches!(base, Value::Opaque),
        };
        vague(&[base])
    }

    fn short_circuit(&mut self, op: BinaryOp, left: &'a Expr, right: &'a Expr, context: Context) -> Value<'a> {
        let first = self.expr(left, Context::INSPECTED);
        let goes_on = first.as_bool().map(|value| value == (op == BinaryOp::AndAlso));
        let skipped = !first.is_unknown() && goes_on != Some(true);
        let inner = context.discarded.is_some_and(|discard| discard.inner);
        let context = if inner { Context { discarded: None, ..context } } else { context };
        let second = self.conditionally(skipped, |this| this.expr(right, context));
        self.dead |= !first.is_unknown() && goes_on.is_none();
        match (goes_on, &first, &second) {
            (Some(true), ..) => second,
            (Some(false), ..) => first,
            (_, Value::Boolean, Value::Boolean) => second,
            _ => vague(&[first]),
        }
    }

    fn call(&mut self, callee: &'a Expr, arguments: &'a [Expr], at: Location, context: Context) -> Value<'a> {
        let is_data = |expr: &Expr| matches!(expr.kind, ExprKind::Tuple(_) | ExprKind::Cons(..));
        let target = match &callee.kind {
            ExprKind::Atom(name) => {
                if *name == atom!("record_info") && arguments.len() == 2 {
                    return Value::Opaque;
                }
                self.home(called(*name, arguments)).map(|module| (module, *name))
            }
            ExprKind::Remote(module, function) => {
                let names =
                    [module, function].map(|name| (self.operand(name, Context::INSPECTED).term(), is_data(name)));
                if names.iter().any(|(term, data)| *data || term.as_ref().is_some_and(|term| term.as_atom().is_none()))
                {
                    self.will_fail(at, Failure::NotName);
                }
                let [module, function] = names.map(|(term, _)| term?.as_atom());
                module.zip(function)
            }
            _ => {
                let value = self.operand(callee, Context::INSPECTED);
                let fails = is_data(callee) || value.term().is_some_and(|term| !matches!(term, Term::Fun(_)));
                self.operands(arguments, Context::USED);
                if fails {
                    self.will_fail(at, Failure::NotFunction);
                }
                self.dead |= fails;
                // erlc turns a call of a fun that is written in place, or constant, into its body.
                return if matches!(callee.kind, ExprKind::Fun(..)) { Value::Opaque } else { vague(&[value]) };
            }
        };
        match target {
            Some((Atom::ERLANG, name)) if name == atom!("is_record") && arguments.len() > 1 => {
                vague(&self.operands(arguments, Context::INSPECTED)[..1])
            }
            Some((module, name)) => {
                self.apply(module, name, &arguments.iter().collect::<SmallVec<[_; 6]>>(), at, context)
            }
            None => {
                self.operands(arguments, Context::USED);
                self.calls += u32::from(!self.dead);
                Value::Unknown
            }
        }
    }

    /// The module that a call without one goes to, unless that is this module.
    fn home(&self, function: FunctionName) -> Option<Atom> {
        let bif = || self.facts.bif(function).auto_imported.then_some(Atom::ERLANG);
        self.homes.get(&function).copied().unwrap_or_else(bif)
    }

    /// Checks a call of a function of another module, or an operator.
    fn apply(&mut self, module: Atom, name: Atom, arguments: &[&'a Expr], at: Location, context: Context) -> Value<'a> {
        let function = qualified(module, called(name, arguments));
        let purity = self.facts.purity(function);
        let mut values = Values::new();
        let mut inner =
            Context { inspected: purity.pure, discarded: context.of_parts().discarded.filter(|_| purity.safe) };
        for argument in arguments {
            let value = self.operand(argument, inner);
            if inner.inspected {
                inner.inspected = value.may_be_constant();
                values.push(value);
            }
        }
        let folds = purity.pure && values.iter().all(Value::may_be_constant);
        self.calls += u32::from(
            !self.dead
                && !purity.safe
                && !folds
                && !matches!(name.as_str(), "not" | "and" | "or" | "xor" | "++" | "length"),
        );
        if !purity.pure && !purity.safe {
            let (module, name) = (module.as_str(), name.as_str());
            self.dead |= matches!(
                (module, name, function.arity),
                ("erlang", "exit" | "throw" | "error", 1) | ("erlang", "error", 2)
            );
            return if (module, name) == ("maps", "new") { Value::Opaque } else { Value::Unknown };
        }
        let rewritten = is_rewritten(function, arguments, &values);
        if let Some(discard) = context.discarded.filter(|discard| !discard.late || !folds && !rewritten) {
            let problem = if purity.safe { Ignored::NoEffect } else { Ignored::Result };
            if !(rewritten && matches!(arguments[0].kind, ExprKind::Comprehension(_))) {
                self.is_ignored(at, problem(self.callee(function)), discard);
            }
        }
        if folds {
            return Value::computed(&values, |terms| {
                let outcome = term::bif::call(function, &terms)?;
                // In a guard, erlc compares the operands of a boolean operator with `true` first.
                let report = !(self.unwanted || self.in_guard && matches!(name.as_str(), "not" | "and" | "or" | "xor"));
                outcome
                    .map_err(|reason| report.then(|| self.will_fail(at, Failure::Call(self.callee(function), reason))))
                    .ok()
            });
        }
        match name.as_str() {
            "length" | "++" if rewritten && !values[0].is_unknown() => Value::Opaque,
            "==" | "/=" | "=:=" | "=/=" | "<" | ">" | "=<" | ">=" | "and" | "or" | "xor" | "not" => Value::Boolean,
            text if text.starts_with("is_") && self.facts.bif(called(name, arguments)).type_test => Value::Boolean,
            _ => Value::Unknown,
        }
    }

    fn callee(&self, function: Mfa) -> Callee {
        let bif = self.facts.bif(FunctionName::new(function.function, function.arity));
        Callee { function, auto_imported: function.module == Atom::ERLANG && bif.auto_imported }
    }

    fn try_expr(&mut self, parts: &'a Try, at: Location) -> Value<'a> {
        let (mark, dead, calls) = (self.variables.mark(), self.dead, self.calls);
        let value = self.body(&parts.body, Context::INSPECTED);
        self.variables.blur(mark, &Value::Opaque);
        // erlc drops the `try` around a body that cannot fail.
        let safe = self.calls == calls;
        let subject = if safe { vague(&[value]) } else { Value::Unknown };
        self.dead = dead;
        self.conditionally(false, |this| {
            this.clauses(&parts.clauses, subject.clone(), Construct::Case, at, Context::USED)
        });
        self.variables.unbind(mark);
        let exception = Value::tuple(&[Value::Unknown, Value::Unknown, Value::Unknown]);
        self.conditionally(safe, |this| this.clauses(&parts.handlers, exception, Construct::Open, at, Context::USED));
        if let Some((last, statements)) = parts.after.split_last() {
            statements.iter().for_each(|statement| self.statement(statement));
            // erlc reads it as `_ = Last`.
            let outer = std::mem::replace(&mut self.unwanted, true);
            self.conditionally(matches!(last.kind, ExprKind::Match(..)), |this| this.expr(last, Context::USED));
            self.unwanted = outer;
        }
        subject
    }

    fn fun(&mut self, name: Option<Atom>, clauses: &'a [Clause], at: Location, context: Context) -> Value<'a> {
        if name.is_none() || context.discarded.is_some_and(|discard| !discard.late) {
            self.is_built(at, context);
        }
        let calls = self.calls;
        self.conditionally(context.discarded.is_some_and(|discard| !discard.late), |this| {
            if let Some(name) = name {
                this.variables.occur(name, this.variables.mark());
            }
            this.clauses(clauses, Value::Unknown, Construct::Function(None), at, Context::USED)
        });
        self.calls = calls;
        Value::Unknown
    }

    fn comprehension(&mut self, comprehension: &'a Comprehension, at: Location, context: Context) -> Value<'a> {
        let mut generates = false;
        for qualifier in &comprehension.qualifiers {
            match qualifier {
                Qualifier::Filter(test) => {
                    let value = self.guard_test(test);
                    self.dead |= !value.is_unknown() && value.as_bool() != Some(true);
                }
                Qualifier::Generator(_) => self.generators(std::slice::from_ref(qualifier), at),
                Qualifier::Zip(_, members) => self.generators(members, at),
            }
            generates |= !matches!(qualifier, Qualifier::Filter(_));
        }
        match &comprehension.template {
            Template::List(elements) => {
                let discarded = context.discarded.filter(|discard| !discard.inner && generates);
                let discarded = discarded.map(|discard| Discard { late: true, ..discard });
                self.operands(elements, Context { inspected: false, discarded })
            }
            Template::Binary(element) => self.operands([element], Context::USED),
            Template::Map(fields) => {
                self.operands(fields.iter().flat_map(|field| [&field.key, &field.value]), Context::USED)
            }
        };
        if generates { Value::Unknown } else { Value::Opaque }
    }

    fn generators(&mut self, qualifiers: &'a [Qualifier], at: Location) {
        let generators = qualifiers.iter().filter_map(|qualifier| match qualifier {
            Qualifier::Generator(generator) => Some(generator),
            _ => None,
        });
        let mark = self.variables.mark();
        self.operands(generators.clone().map(|generator| &generator.source), Context::USED);
        self.variables.unbind(mark);
        let (start, mut head) = (self.tokens.len(), Head { oldest: mark, first: mark, ..Head::default() });
        for generator in generators {
            match &generator.pattern {
                GeneratorPattern::List(pattern) => self.read_pattern(pattern, &mut head),
                GeneratorPattern::Binary(pattern) => {
                    let dead = std::mem::replace(&mut self.dead, true);
                    self.read_pattern(pattern, &mut head);
                    self.dead = dead;
                }
                GeneratorPattern::Map(field) => {
                    [&field.key, &field.value].into_iter().for_each(|pattern| self.read_pattern(pattern, &mut head))
                }
            }
        }
        self.tokens.truncate(start);
        if head.contradictory && qualifiers.len() == 1 {
            self.warn_early(Some(atom!("nowarn_nomatch")), at, NoMatch::Pattern);
        }
        self.dead |= head.contradictory || head.hopeless;
    }
}

/// Whether erlc turns the call into something else, though not all its arguments are constant.
fn is_rewritten(function: Mfa, arguments: &[&Expr], values: &[Value<'_>]) -> bool {
    let Some(first) = values.first() else { return false };
    match function.function.as_str() {
        "++" | "append" => !first.is_unknown() || matches!(arguments[0].kind, ExprKind::Comprehension(_)),
        "length" => !first.is_unknown(),
        "not" => matches!(first, Value::Boolean) || !matches!(arguments[0].kind, ExprKind::Var(_) | ExprKind::Call(..)),
        _ => function.module == atom!("maps"),
    }
}
