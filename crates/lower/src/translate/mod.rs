//! Translates the syntax tree to a core tree.
//!
//! Records become tuple operations, funs and comprehensions become functions of their own, and every variable gets a
//! number. Only what is constant as written becomes a literal, and an operator is still a call.
//!
//! Needs: forms that `erl_lint` accepts.
//! Promises: each variable is bound once, before its uses; what a warning may point at has its place.
//! Cost: one walk over the forms.

mod binary;
mod call;
mod comprehension;
mod control;
mod expr;
mod guard;
mod list_functions;
mod module;
mod pattern;
mod record;
mod scope;

use diagnostic::{Location, Problem};
use erl_parse::ast::Form;
use term::{Atom, FunctionName};

use self::scope::Scope;
use crate::declarations::Declarations;
use crate::names;
use crate::nodes::{Arena, Nodes};
use crate::ops::Line;
use crate::options::Options;
use crate::tree::{Expr, Function, FunctionId, Module, Origin, Var};

pub(crate) fn module<'a>(
    forms: &[Form],
    file: Atom,
    options: &'a Options,
    arena: &'a Arena,
) -> Result<Module<'a>, Vec<Problem>> {
    let lowerer = Lowerer {
        arena,
        options,
        file,
        declared: Declarations::new(forms, options),
        functions: Vec::new(),
        scope: Scope::default(),
        enclosing: Enclosing::new(FunctionId::new(0), FunctionName::new(Atom::UNDEFINED, 0)),
        borrowed: None,
        unwanted: false,
        loads_nifs: false,
        nodes: 0,
        problems: Vec::new(),
    };
    lowerer.module(forms)
}

struct Lowerer<'a, 's> {
    arena: &'a Arena,
    options: &'a Options,
    file: Atom,
    declared: Declarations<'s>,
    functions: Vec<Function<'a>>,
    scope: Scope,
    enclosing: Enclosing,
    /// While a record's default is lowered, the place of the record expression, which stands for its own.
    borrowed: Option<Location>,
    /// Whether the code stands right of `_ =` or `_Name =`.
    unwanted: bool,
    loads_nifs: bool,
    /// Expressions lowered so far, as a measure of size.
    nodes: u32,
    problems: Vec<Problem>,
}

/// The top-level function being lowered, after which its funs are named.
struct Enclosing {
    id: FunctionId,
    name: FunctionName,
    /// Numbers funs and comprehensions as they are written.
    written: u32,
    /// Numbers the functions that can call themselves.
    recursive: u32,
    /// Each nested function that calls an enclosing one, and that one.
    calls_outwards: Vec<(FunctionId, FunctionId)>,
}

impl Enclosing {
    fn new(id: FunctionId, name: FunctionName) -> Self {
        Enclosing { id, name, written: 0, recursive: 0, calls_outwards: Vec::new() }
    }

    fn next_written(&mut self) -> u32 {
        self.written += 1;
        self.written - 1
    }

    fn recursive_name(&mut self, kind: &str, arity: usize) -> Atom {
        self.recursive += 1;
        names::nested(self.name, &format!("{kind}/{arity}"), self.recursive - 1)
    }
}

impl<'a> Nodes<'a> for Lowerer<'a, '_> {
    fn arena(&self) -> &'a Arena {
        self.arena
    }

    fn new_var(&mut self) -> Var {
        self.scope.new_var()
    }
}

impl<'a> Lowerer<'a, '_> {
    /// Where a node counts as standing.
    fn place(&self, at: Location) -> Location {
        self.borrowed.unwrap_or(at)
    }

    fn line(&self, at: Location) -> Line {
        match self.place(at) {
            _ if self.options.no_line_info => Line::NONE,
            at if at.is_plain() => Line { file: self.file, number: at.line() },
            at => Line { file: at.file().map_or(self.file, |file| Atom::new(&file)), number: at.line() },
        }
    }

    /// Gives an expression its place, for warnings.
    fn written(&self, at: Location, expr: Expr<'a>) -> Expr<'a> {
        Expr::At(self.alloc(Origin { at: self.place(at), unwanted: self.unwanted, opaque: false, expr }))
    }

    /// Keeps warnings from resting on the value of an expression.
    fn opaque(&self, expr: Expr<'a>) -> Expr<'a> {
        Expr::At(self.alloc(Origin { opaque: true, ..Origin::unwritten(expr) }))
    }

    fn function(&mut self, id: FunctionId) -> &mut Function<'a> {
        &mut self.functions[id.index()]
    }

    /// Reports code that the linter should have stopped; only a parse transform or a library caller can write it.
    fn malformed(&mut self, at: Location, what: &str) -> Expr<'a> {
        let message =
            format!("cannot compile {what} in function {}/{}", self.enclosing.name.name, self.enclosing.name.arity);
        self.problems.push(Problem::error("malformed_code", message).at(at).in_file(self.file.as_str()));
        self.literal(Atom::UNDEFINED)
    }
}
