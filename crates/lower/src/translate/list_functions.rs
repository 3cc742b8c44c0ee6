//! `inline_list_funcs`: the higher-order functions of `lists` as local loops that call their fun directly.

use term::{Atom, Term, atom};

use super::Lowerer;
use super::scope::Meaning;
use crate::nodes::{Exprs, Nodes};
use crate::ops::Line;
use crate::tree::{Callee, Clause, Expr, Failure, FunctionId, Kind, Op, Pattern};

impl<'a> Lowerer<'a, '_> {
    /// The loop for `lists:function(Fun, ...)`, if the fun is written in place and the function is one of those known.
    pub(super) fn list_function(&mut self, line: Line, function: Atom, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
        let name = function.as_str();
        let accumulates = match (name, arguments.len()) {
            ("all" | "any" | "filter" | "flatmap" | "foreach" | "map", 2) => false,
            ("foldl" | "foldr" | "mapfoldl" | "mapfoldr", 3) => true,
            _ => return None,
        };
        let (fun, arguments) = arguments.split_first()?;
        let Expr::Apply((_, Op::Closure(fun_id)), _) = fun.bare() else { return None };
        if self.function(*fun_id).name.arity as usize != arguments.len() {
            return None;
        }
        let id = self.new_nested(Kind::Other, arguments.len(), line);
        self.function(id).name.name = self.enclosing.recursive_name(&format!("lists^{name}"), arguments.len());
        self.scoped(|this| {
            let callee = this.scope.define(Atom::UNDERSCORE, Meaning::Function(*fun_id));
            this.nested(id, |this| {
                this.scope.read(callee);
                let [accumulator, head, tail] = [(); 3].map(|()| this.new_var());
                let state = accumulates.then_some(Expr::Var(accumulator));
                let step = Step { line, fun: *fun_id, itself: id, head: Expr::Var(head), tail: Expr::Var(tail) };
                let (body, end) = this.list_step(name, step, state);
                let cases = [
                    (this.cons_pattern(Pattern::Bind(head), Pattern::Bind(tail)), body),
                    (Pattern::Literal(this.term(Term::Nil)), end),
                ];
                this.slice(&cases.map(|(list, body)| {
                    Clause::new(this.slice(&[Pattern::Bind(accumulator), list][usize::from(!accumulates)..]), body)
                }))
            });
        });
        Some(self.apply(line, Op::Call(Callee::Local(id)), arguments))
    }

    /// What the loop does with a list cell, and what it gives at the end of the list.
    fn list_step(&mut self, name: &str, step: Step<'a>, state: Option<Expr<'a>>) -> (Expr<'a>, Expr<'a>) {
        let Step { line, head, tail, .. } = step;
        let local = |this: &Self, id, arguments: Exprs<'a>| this.apply(line, Op::Call(Callee::Local(id)), &arguments);
        let call =
            |this: &Self, state: Option<Expr<'a>>| local(this, step.fun, [head].into_iter().chain(state).collect());
        let rest =
            |this: &Self, state: Option<Expr<'a>>| local(this, step.itself, state.into_iter().chain([tail]).collect());
        let (called, others, nil) = (call(self, state), rest(self, state), self.literal(Term::Nil));
        let choice = |this: &Self, yes, no| this.choice(line, called, yes, no, Failure::CaseClause);
        match (name, state) {
            ("all", _) => (choice(self, others, self.literal(false)), self.literal(true)),
            ("any", _) => (choice(self, self.literal(true), others), self.literal(false)),
            ("filter", _) => (choice(self, self.list(&[head, others]), others), nil),
            ("flatmap", _) => (self.call_remote(line, Atom::ERLANG, atom!("++"), &[called, others]), nil),
            ("foreach", _) => (self.sequence(&[called, others]), self.literal(Atom::OK)),
            (_, None) => (self.list(&[called, others]), nil),
            ("foldl", Some(state)) => (rest(self, Some(called)), state),
            ("foldr", Some(state)) => (call(self, Some(others)), state),
            (_, Some(state)) => {
                let [mapped, list, middle, last] = [(); 4].map(|()| self.new_var());
                let unpack = |this: &Self, value, first, second| {
                    let pair = Pattern::Tuple(2, this.slice(&[(0, Pattern::Bind(first)), (1, Pattern::Bind(second))]));
                    this.case(line, &[value], &[this.clause(pair, nil)], Failure::Badmatch)
                };
                let between = Some(Expr::Var(middle));
                let [first, second] = match name {
                    "mapfoldl" => [unpack(self, called, mapped, middle), unpack(self, rest(self, between), list, last)],
                    _ => [unpack(self, others, list, middle), unpack(self, call(self, between), mapped, last)],
                };
                let result = self.tuple(&[self.list(&[Expr::Var(mapped), Expr::Var(list)]), Expr::Var(last)]);
                (self.sequence(&[first, second, result]), self.tuple(&[nil, state]))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Step<'a> {
    line: Line,
    fun: FunctionId,
    itself: FunctionId,
    head: Expr<'a>,
    tail: Expr<'a>,
}
