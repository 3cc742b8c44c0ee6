//! Calls and funs.

use diagnostic::Location;
use erl_parse::ast::{self, ExprKind};
use term::{Atom, FunctionName, Term, atom};

use super::Lowerer;
use super::scope::Meaning;
use crate::declarations::Home;
use crate::names;
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Bif, Comparison, Line, Test, has_known_functions};
use crate::tree::{Callee, Clause, Expr, Failure, Kind, Op};

const MAX_ARGUMENTS: usize = 255;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn call(&mut self, at: Location, callee: &ast::Expr, arguments: &[ast::Expr]) -> Expr<'a> {
        let line = self.line(at);
        if arguments.len() > MAX_ARGUMENTS {
            return self.malformed(at, "a call with more than 255 arguments");
        }
        if let Some(index) = erl_parse::counter::index(callee, arguments) {
            return self.apply(line, Op::Cover(index), &[]);
        }
        match &callee.kind {
            ExprKind::Atom(name) => {
                let lowered = self.arguments(arguments);
                match self.declared.home(*name, arguments.len()) {
                    Some(Home::Local(id)) => self.apply(line, Op::Call(Callee::Local(id)), &lowered),
                    Some(Home::Imported(module)) => self.call_named(at, module, *name, &lowered),
                    None if is_predefined(*name) => self.call_named(at, self.declared.module, *name, &lowered),
                    None => self.call_erlang(at, *name, &lowered),
                }
            }
            ExprKind::Remote(module, function) => {
                let parts = self.arguments([&**module, function].into_iter().chain(arguments));
                match (module.as_atom(), function.as_atom()) {
                    (Some(Atom::ERLANG), Some(function)) => self.call_erlang(at, function, &parts[2..]),
                    (Some(module), Some(function)) => self.call_named(at, module, function, &parts[2..]),
                    (None, _) if self.options.tuple_calls => self.tuple_call(line, &parts),
                    _ => self.written(at, self.apply(line, Op::Call(Callee::Dynamic), &parts)),
                }
            }
            _ => {
                let parts = self.arguments([callee].into_iter().chain(arguments));
                self.written(at, self.apply(line, Op::Call(Callee::Fun), &parts))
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

    pub(super) fn call_erlang(&mut self, at: Location, function: Atom, arguments: &[Expr<'a>]) -> Expr<'a> {
        self.loads_nifs |= function == atom!("load_nif");
        match arguments {
            [subject, Expr::Literal(Term::Atom(_)), Expr::Literal(Term::Integer(..=0))]
                if function == atom!("is_record") =>
            {
                let unread = self.scope.unread_var();
                self.sequence(&[Expr::Let(unread, self.alloc(*subject)), self.literal(false)])
            }
            _ => self.call_named(at, Atom::ERLANG, function, arguments),
        }
    }

    pub(super) fn call_named(
        &mut self,
        at: Location,
        module: Atom,
        function: Atom,
        arguments: &[Expr<'a>],
    ) -> Expr<'a> {
        let line = self.line(at);
        if !has_known_functions(module) {
            return self.call_remote(line, module, function, arguments);
        }
        let inlines = self.options.inline_list_funcs && module == atom!("lists");
        let as_loop = inlines.then(|| self.list_function(line, function, arguments)).flatten();
        as_loop.unwrap_or_else(|| self.written(at, self.call_remote(line, module, function, arguments)))
    }

    pub(super) fn local_fun(&mut self, at: Location, FunctionName { name, arity }: FunctionName) -> Expr<'a> {
        let module = match self.declared.home(name, arity as usize) {
            Some(Home::Local(id)) => return self.apply(Line::NONE, Op::Closure(id), &[]),
            Some(Home::Imported(module)) => module,
            None if is_predefined(name) => {
                return self.literal(term::Mfa { module: self.declared.module, function: name, arity });
            }
            None => Atom::ERLANG,
        };
        self.call_named(
            at,
            Atom::ERLANG,
            atom!("make_fun"),
            &[self.literal(module), self.literal(name), self.literal(arity)],
        )
    }

    pub(super) fn fun(&mut self, at: Location, name: Option<Atom>, clauses: &[ast::Clause]) -> Expr<'a> {
        let (line, arity) = (self.line(at), clauses.first().map_or(0, |clause| clause.patterns.len()));
        let name = name.filter(|&name| name != Atom::UNDERSCORE);
        let id = self.new_nested(if name.is_some() { Kind::Other } else { Kind::Fun }, arity, line);
        self.nested(id, |this| {
            if let Some(name) = name {
                this.scope.define(name, Meaning::Function(id));
            }
            this.each(clauses, Self::function_clause)
        });
        let number = self.enclosing.next_written();
        self.function(id).name.name = match name {
            Some(name) => self.enclosing.recursive_name(name.as_str(), arity),
            None => names::nested(self.enclosing.name, "fun", number),
        };
        self.written(at, self.apply(line, Op::Closure(id), &[]))
    }
}

/// Whether the compiler defines this function.
fn is_predefined(name: Atom) -> bool {
    name == atom!("module_info") || name == atom!("behaviour_info")
}
