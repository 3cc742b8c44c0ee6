//! Calls and funs.

use diagnostic::Location;
use erl_parse::ast::{self, ExprKind};
use term::{Atom, FunctionName, Mfa, Term, atom};

use crate::Lowerer;
use crate::coverage;
use crate::declarations::Home;
use crate::expr::Exprs;
use crate::ops::{Bif, Comparison, Line, Test, TypeTest};
use crate::scope::Meaning;
use crate::tree::{Callee, Clause, Expr, Failure, FunctionId, Op, Pattern};

const MAX_ARGUMENTS: usize = 255;

impl<'a> Lowerer<'a> {
    pub(crate) fn call(&mut self, at: Location, callee: &'a ast::Expr, arguments: &'a [ast::Expr]) -> Expr<'a> {
        let line = self.line(at);
        if arguments.len() > MAX_ARGUMENTS {
            return self.malformed(at, "a call with more than 255 arguments");
        }
        if let Some(info) = self.declared.record_info(callee, arguments) {
            return self.literal(info);
        }
        if let Some(index) = coverage::counter(callee, arguments) {
            return self.apply(line, Op::Cover(index), &[]);
        }
        match &callee.kind {
            ExprKind::Atom(name) => {
                let lowered = self.arguments(arguments);
                match self.declared.home(*name, arguments.len()) {
                    Some(Home::Local(id)) => self.apply(line, Op::Call(Callee::Local(id)), &lowered),
                    Some(Home::Imported(module)) => self.call_named(line, module, *name, &lowered),
                    None => self.call_auto_imported(at, *name, &lowered),
                }
            }
            ExprKind::Remote(module, function) => {
                let parts = self.arguments([&**module, function].into_iter().chain(arguments));
                if let ([_, Expr::Literal(Term::Atom(name))], ExprKind::Atom(Atom::ERLANG)) =
                    (&parts[..2], &module.kind)
                    && let Some(test) = self.record_test(arguments, *name, &parts[2..])
                {
                    return test;
                }
                if self.options.tuple_calls && module.as_atom().is_none() {
                    return self.tuple_call(line, &parts);
                }
                self.call_dynamic(line, &parts)
            }
            _ => {
                let parts = self.arguments([callee].into_iter().chain(arguments));
                self.call_fun(line, &parts)
            }
        }
    }

    /// A call whose module may be a tuple that starts with the real one, and is then passed last.
    fn tuple_call(&mut self, line: Line, parts: &[Expr<'a>]) -> Expr<'a> {
        let (mut steps, parts) = self.evaluated(parts);
        let (object, function) = (parts[0], parts[1]);
        let first = self.apply(line, Op::Bif(Bif::Element), &[self.literal(1), object]);
        let size = self.apply(line, Op::Bif(Bif::TupleSize), &[object]);
        let is_object = self.apply(line, Op::Test(Test::Compare(Comparison::Greater)), &[size, self.literal(0)]);
        let arguments: Exprs = parts[2..].iter().copied().chain([object, self.literal(Term::Nil)]).collect();
        let apply = self.call_remote(line, Atom::ERLANG, atom!("apply"), &[first, function, self.list(&arguments)]);
        let clauses = [
            Clause { guards: self.slice(&[self.slice(&[is_object])]), ..Clause::new(&[], apply) },
            Clause::new(&[], self.apply(line, Op::Call(Callee::Dynamic), &parts)),
        ];
        steps.push(self.case(line, &[], &clauses, Failure::IfClause));
        self.sequence(&steps)
    }

    pub(crate) fn call_auto_imported(&mut self, at: Location, name: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let special = match (name.as_str(), arguments) {
            ("is_record", [subject, Expr::Literal(Term::Atom(record))]) => self.is_record(*subject, *record),
            _ if name == atom!("module_info") || name == atom!("behaviour_info") => {
                Some(self.call_remote(self.line(at), self.declared.module, name, arguments))
            }
            _ => None,
        };
        special.unwrap_or_else(|| self.call_erlang(self.line(at), name, arguments))
    }

    /// `erlang:is_record(Term, name)`, where the name is written as an atom.
    fn record_test(&mut self, written: &[ast::Expr], function: Atom, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        match written {
            [_, ast::Expr { kind: ExprKind::Atom(record), .. }] if function == atom!("is_record") => {
                self.is_record(arguments[0], *record)
            }
            _ => None,
        }
    }

    /// Calls the first part with the rest.
    pub(crate) fn call_fun(&mut self, line: Line, parts: &[Expr<'a>]) -> Expr<'a> {
        match parts {
            [Expr::Apply((_, Op::Closure(id)), _), arguments @ ..] if self.takes(*id, arguments.len()) => {
                self.apply(line, Op::Call(Callee::Local(*id)), arguments)
            }
            _ => self.apply(line, Op::Call(Callee::Fun), parts),
        }
    }

    /// Until the enclosing top-level function ends, an arity counts only the visible arguments.
    pub(crate) fn takes(&self, id: FunctionId, arguments: usize) -> bool {
        self.functions[id.index()].name.arity as usize == arguments
    }

    /// Calls the function that the first two parts name with the rest.
    fn call_dynamic(&mut self, line: Line, parts: &[Expr<'a>]) -> Expr<'a> {
        match parts {
            [Expr::Literal(Term::Atom(module)), Expr::Literal(Term::Atom(function)), arguments @ ..] => {
                self.call_named(line, *module, *function, arguments)
            }
            _ => self.apply(line, Op::Call(Callee::Dynamic), parts),
        }
    }

    pub(crate) fn call_remote(&self, line: Line, module: Atom, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let mfa = Mfa { module, function, arity: arguments.len() as u32 };
        self.apply(line, Op::Call(Callee::Remote(mfa)), arguments)
    }

    fn call_named(&mut self, line: Line, module: Atom, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let replaced = match module.as_str() {
            "erlang" => return self.call_erlang(line, function, arguments),
            "math" => self.fold(Mfa { module, function, arity: arguments.len() as u32 }, arguments),
            "maps" => self.maps_function(line, function, arguments),
            "lists" if self.options.inline_list_funcs => self.list_function(line, function, arguments),
            _ => None,
        };
        replaced.unwrap_or_else(|| self.call_remote(line, module, function, arguments))
    }

    /// The functions of `maps` that are one lookup.
    fn maps_function(&mut self, line: Line, function: Atom, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        let bif = match (function.as_str(), arguments.len()) {
            ("get", 2) => Bif::MapGet,
            ("is_key", 2) => Bif::IsMapKey,
            ("size", 1) => Bif::MapSize,
            ("find", 2) | ("get", 3) => return Some(self.map_lookup(line, function, arguments)),
            _ => return None,
        };
        Some(self.apply(line, Op::Bif(bif), arguments))
    }

    fn map_lookup(&mut self, line: Line, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let (mut steps, values) = self.evaluated(arguments);
        let value = self.scope.new_var();
        let bad_map = self.fail(line, atom!("badmap"), values[1]);
        let (found, missing, otherwise) = match values.get(2) {
            Some(default) => (Expr::Var(value), *default, bad_map),
            None => {
                // The call raises, with itself in the stack trace. That nothing follows it spares the rest a frame.
                let call = self.call_remote(line, atom!("maps"), function, &values);
                let found = self.tuple(&[self.literal(Atom::OK), Expr::Var(value)]);
                (found, self.literal(Atom::ERROR), self.sequence(&[call, bad_map]))
            }
        };
        let clauses = [
            self.clause(Pattern::Map(self.slice(&[(values[0], Pattern::Bind(value))])), found),
            self.clause(Pattern::Map(&[]), missing),
            self.clause(Pattern::Wildcard, otherwise),
        ];
        steps.push(self.case(line, &[values[1]], &clauses, Failure::CaseClause));
        self.sequence(&steps)
    }

    /// The steps that evaluate `exprs` in order, and expressions that then stand for their values.
    pub(crate) fn evaluated(&mut self, exprs: &[Expr<'a>]) -> (Exprs<'a>, Exprs<'a>) {
        let mut steps = Exprs::new();
        let values = exprs.iter().map(|&expr| match expr {
            Expr::Var(_) | Expr::Literal(_) => expr,
            _ => {
                let var = self.scope.new_var();
                steps.push(Expr::Let(var, self.alloc(expr)));
                Expr::Var(var)
            }
        });
        let values = values.collect();
        (steps, values)
    }

    pub(crate) fn call_erlang(&mut self, line: Line, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        let mfa = Mfa { module: Atom::ERLANG, function, arity: arguments.len() as u32 };
        let name = function.as_str();
        if let Some(simpler) = self.fold(mfa, arguments).or_else(|| self.simpler_call(line, name, arguments)) {
            return simpler;
        }
        let op = (Comparison::find(name, arguments.len()).map(|comparison| Op::Test(Test::Compare(comparison))))
            .or_else(|| Bif::find(name, arguments.len()).map(Op::Bif))
            .or_else(|| TypeTest::find(name, arguments.len()).map(|kind| Op::Test(Test::Is(kind))));
        let op = match op {
            Some(Op::Bif(Bif::IsRecord3)) if !self.in_guard => None,
            Some(Op::Bif(Bif::IsInteger3) | Op::Test(Test::Is(TypeTest::NativeRecord)))
                if !self.has_native_records() =>
            {
                None
            }
            op => op,
        };
        self.loads_nifs |= name == "load_nif";
        self.apply(line, op.unwrap_or(Op::Call(Callee::Remote(mfa))), arguments)
    }

    fn has_native_records(&self) -> bool {
        self.options.release >= term::Release::Otp29
    }

    /// What a call to `erlang:name` comes down to, where its arguments tell.
    fn simpler_call(&mut self, line: Line, name: &str, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        use Expr::Literal;
        Some(match (name, arguments) {
            ("++", [prefix, tail]) => self.prepend(*prefix, *tail)?,
            ("and" | "or", [left, right]) => self.strict_boolean(line, name == "or", *left, *right)?,
            ("is_function", [fun, Literal(Term::Integer(arity))]) => {
                self.test(Test::Function(u8::try_from(*arity).ok()?), *fun)
            }
            ("is_record", [subject, Literal(Term::Atom(tag)), Literal(Term::Integer(size))]) => {
                match u32::try_from(*size) {
                    Ok(size @ 1..0x100_0000) => self.test(Test::Tagged(*tag, size), *subject),
                    _ if *size <= 0 => self.sequence(&[*subject, self.literal(false)]),
                    _ => return None,
                }
            }
            ("is_record", [subject, Literal(Term::Atom(module)), Literal(Term::Atom(name))])
                if self.has_native_records() =>
            {
                self.is_native_record(*subject, *module, *name)
            }
            ("is_integer", [_, _, _]) if self.has_native_records() => self.is_integer_between(line, arguments),
            ("error", [Expr::Apply((_, Op::Tuple), [Literal(Term::Atom(tag)), value])])
                if *tag == atom!("badrecord") =>
            {
                self.apply(line, Op::Fail(Failure::BadRecord), &[*value])
            }
            ("apply", [callee @ .., list]) if matches!(callee.len(), 1 | 2) => {
                let Expr::Apply((_, Op::List), [spread @ .., Literal(Term::Nil)]) = list else {
                    let spread = list.as_literal()?.to_vec()?;
                    return self.spread_call(line, callee, spread.into_iter().map(Literal));
                };
                self.spread_call(line, callee, spread.iter().copied())?
            }
            _ => return None,
        })
    }

    fn spread_call(
        &mut self,
        line: Line,
        callee: &[Expr<'a>],
        arguments: impl Iterator<Item = Expr<'a>>,
    ) -> Option<Expr<'a>> {
        let parts: Exprs = callee.iter().copied().chain(arguments).collect();
        (parts.len() <= MAX_ARGUMENTS)
            .then(|| if callee.len() == 1 { self.call_fun(line, &parts) } else { self.call_dynamic(line, &parts) })
    }

    pub(crate) fn test(&self, test: Test, subject: Expr<'a>) -> Expr<'a> {
        self.apply(Line::NONE, Op::Test(test), &[subject])
    }

    /// `is_integer/3` as comparisons. The function itself is left to raise the error for bounds that are no integers.
    fn is_integer_between(&mut self, line: Line, arguments: &[Expr<'a>]) -> Expr<'a> {
        let (mut steps, values) = self.evaluated(arguments);
        let [subject, low, high] = [values[0], values[1], values[2]];
        let integer = |value: Expr<'a>| match value {
            Expr::Literal(term) => self.literal(term.is_integer()),
            _ => self.test(Test::Is(TypeTest::Integer), value),
        };
        let at_most = |a, b| self.apply(line, Op::Test(Test::Compare(Comparison::LessOrEqual)), &[a, b]);
        let both = |a, b| self.short_circuit(line, false, a, b);
        let within = both(integer(subject), both(at_most(low, subject), at_most(subject, high)));
        steps.push(match both(integer(low), integer(high)) {
            Expr::Literal(Term::Atom(Atom::TRUE)) => within,
            valid => {
                let raise = self.apply(line, Op::Bif(Bif::IsInteger3), &values);
                self.choice(line, valid, within, raise, Failure::CaseClause)
            }
        });
        self.sequence(&steps)
    }

    pub(crate) fn local_fun(&mut self, function: FunctionName) -> Expr<'a> {
        let module = match self.declared.home(function.name, function.arity as usize) {
            Some(Home::Local(id)) => return self.apply(Line::NONE, Op::Closure(id), &[]),
            Some(Home::Imported(module)) => module,
            None if matches!(function.name.as_str(), "module_info" | "behaviour_info") => self.declared.module,
            None => Atom::ERLANG,
        };
        self.literal(Mfa { module, function: function.name, arity: function.arity })
    }

    pub(crate) fn fun(&mut self, line: Line, name: Option<Atom>, clauses: &'a [ast::Clause]) -> Expr<'a> {
        let arity = clauses.first().map_or(0, |clause| clause.patterns.len());
        let name = name.filter(|&name| name != Atom::UNDERSCORE);
        let id = self.new_function(FunctionName::new(Atom::UNDEFINED, arity as u32), line);
        self.nested(id, |this| {
            if let Some(name) = name {
                this.scope.define(name, Meaning::Function(id));
            }
            this.each(clauses, Self::function_clause)
        });
        let number = self.enclosing.next_written();
        self.function(id).name.name = match name {
            Some(name) => self.enclosing.recursive_name(name.as_str(), arity),
            None => self.enclosing.nested_name("fun", number),
        };
        self.apply(line, Op::Closure(id), &[])
    }

    /// A clause of one pattern.
    pub(crate) fn clause(&self, pattern: Pattern<'a>, body: Expr<'a>) -> Clause<'a> {
        Clause::new(self.slice(&[pattern]), body)
    }
}
