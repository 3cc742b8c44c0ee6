//! Lowers a linted module to the core tree. Internal to ecc: this API may change in any release.
//!
//! Records become tuple operations, funs and comprehensions become functions of their own, every variable gets a
//! number, and constant expressions become literals.
//!
//! Needs: forms that `erl_lint` accepts.
//! Promises: a tree in which each variable is bound once, before its uses.
//! Cost: one walk over the forms.

mod binary;
mod call;
mod comprehension;
mod control;
mod coverage;
mod declarations;
mod expand;
mod expr;
pub mod fold;
mod guard;
mod list_functions;
mod module;
pub mod ops;
mod options;
mod pattern;
mod print;
mod record;
mod scope;
pub mod tree;

use bumpalo::Bump;
use diagnostic::{Location, Problem};
use erl_parse::ast;
use term::{Atom, FunctionName, Term};

use crate::declarations::Declarations;
pub use crate::expand::expand;
use crate::ops::Line;
pub use crate::options::Options;
use crate::scope::Scope;
use crate::tree::{Expr, Function, FunctionId, Module, Op};

/// Holds the nodes of a core tree, and frees them all at once.
#[derive(Default)]
pub struct Arena {
    nodes: Bump,
    terms: typed_arena::Arena<Term>,
    /// Functions as `line_coverage` rewrites them.
    sources: typed_arena::Arena<ast::Function>,
}

/// Lowers `forms`, which come from `file` until a `-file` attribute says otherwise.
pub fn module<'a>(
    forms: &'a [ast::Form],
    file: &str,
    options: &'a Options,
    arena: &'a Arena,
) -> Result<Module<'a>, Vec<Problem>> {
    Lowerer::new(forms, Atom::new(file), options, arena).module(forms)
}

struct Lowerer<'a> {
    arena: &'a Arena,
    options: &'a Options,
    file: Atom,
    declared: Declarations<'a>,
    functions: Vec<Function<'a>>,
    scope: Scope,
    /// The top-level function being lowered, after which its funs are named.
    enclosing: module::Enclosing,
    /// While a record's default is lowered, the place of the record expression, which its errors report.
    borrowed_line: Option<Line>,
    in_guard: bool,
    loads_nifs: bool,
    /// Expressions lowered so far, as a measure of size.
    nodes: u32,
    problems: Vec<Problem>,
}

impl<'a> Lowerer<'a> {
    fn new(forms: &'a [ast::Form], file: Atom, options: &'a Options, arena: &'a Arena) -> Self {
        Lowerer {
            arena,
            options,
            file,
            declared: Declarations::new(forms, options),
            functions: Vec::new(),
            scope: Scope::default(),
            enclosing: module::Enclosing::new(FunctionName::new(Atom::UNDEFINED, 0)),
            borrowed_line: None,
            in_guard: false,
            loads_nifs: false,
            nodes: 0,
            problems: Vec::new(),
        }
    }

    fn alloc<T>(&self, node: T) -> &'a T {
        self.arena.nodes.alloc(node)
    }

    fn slice<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.nodes.alloc_slice_copy(nodes)
    }

    /// Lowers each item straight into the arena.
    fn each<T, U>(&mut self, items: &'a [T], mut lower: impl FnMut(&mut Self, &'a T) -> U) -> &'a [U] {
        self.arena.nodes.alloc_slice_fill_with(items.len(), |index| lower(self, &items[index]))
    }

    fn term(&self, value: impl Into<Term>) -> &'a Term {
        self.arena.terms.alloc(value.into())
    }

    fn literal(&self, value: impl Into<Term>) -> Expr<'a> {
        Expr::Literal(self.term(value))
    }

    fn apply(&self, line: Line, op: Op<'a>, arguments: &[Expr<'a>]) -> Expr<'a> {
        Expr::Apply(self.alloc((line, op)), self.slice(arguments))
    }

    fn line(&self, at: Location) -> Line {
        match self.borrowed_line {
            _ if self.options.no_line_info => Line::NONE,
            Some(line) => line,
            None if at.is_plain() => Line { file: self.file, number: at.line() },
            None => Line { file: at.file().map_or(self.file, |file| Atom::new(&file)), number: at.line() },
        }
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
