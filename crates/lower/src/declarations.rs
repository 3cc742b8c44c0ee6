//! What a module's attributes say about the names in its code: which records there are, and where a call without a
//! module goes.

use erl_parse::ast::{self, Attribute, BinaryOp, ExprKind, Form, RecordName};
use erl_parse::internal::is_old_type_test;
use rustc_hash::FxHashMap;
use term::{Atom, FunctionName, recurse};

use crate::ops::{Bif, Comparison, RecordId, TypeTest};
use crate::options::Options;
use crate::records::{Expansion, Initial, TupleRecords};
use crate::tree::FunctionId;

/// What a call by name alone refers to, unless that is a BIF.
#[derive(Clone, Copy)]
pub enum Home {
    /// The module's own functions are numbered as they are written.
    Local(FunctionId),
    Imported(Atom),
}

pub struct Declarations<'a> {
    pub module: Atom,
    options: &'a Options,
    homes: FxHashMap<FunctionName, Home>,
    pub tuples: TupleRecords<'a>,
    native: FxHashMap<Atom, RecordId>,
}

/// The two moments at which erlc asks whether a filter is a guard test.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Written,
    /// Records have been expanded as in a body, and imported functions have their module.
    Expanded,
}

impl<'a> Declarations<'a> {
    pub fn new(forms: &'a [Form], options: &'a Options) -> Self {
        let (mut module, mut defined) = (Atom::UNDEFINED, (0..).map(FunctionId::new));
        let functions = forms.iter().filter(|form| matches!(form, Form::Function(_))).count();
        let mut homes = FxHashMap::with_capacity_and_hasher(functions, Default::default());
        let mut native = FxHashMap::default();
        let mut tuples = TupleRecords::new(!options.no_strict_record_tests);
        for form in forms {
            match form {
                Form::Function(function) => homes.extend(defined.next().map(|id| (function.name, Home::Local(id)))),
                Form::Attribute(_, Attribute::Module(name)) => module = *name,
                Form::Attribute(_, Attribute::Import(from, functions)) => {
                    homes.extend(functions.iter().map(|&function| (function, Home::Imported(*from))));
                }
                Form::Attribute(_, Attribute::Record(record)) if record.native => {
                    native.insert(record.name, RecordId::Local(record.name));
                }
                Form::Attribute(_, Attribute::Record(record)) => tuples.define(record),
                Form::Attribute(_, Attribute::ImportRecord(from, names)) => {
                    native.extend(names.iter().map(|&name| (name, RecordId::External(*from, name))));
                }
                _ => {}
            }
        }
        Declarations { module, options, homes, tuples, native }
    }

    pub fn home(&self, name: Atom, arity: usize) -> Option<Home> {
        self.homes.get(&FunctionName::new(name, arity as u32)).copied()
    }

    pub fn native_record(&self, name: RecordName) -> Option<RecordId> {
        match name {
            RecordName::Local(name) => self.native.get(&name).copied(),
            RecordName::Remote(module, name) => Some(RecordId::External(module, name)),
            RecordName::Anonymous => Some(RecordId::Anonymous),
        }
    }

    /// A type test that a guard calls by its old name, with its modern one.
    pub fn modernised(&self, test: &ast::Expr) -> Option<ast::Expr> {
        let ExprKind::Call(callee, arguments) = &test.kind else { return None };
        let function = FunctionName::new(callee.as_atom()?, arguments.len() as u32);
        (is_old_type_test(function, self.options.release) && !self.homes.contains_key(&function)).then(|| {
            let callee =
                ast::Expr::new(callee.at, ExprKind::Atom(Atom::new(&format!("is_{}", function.name.as_str()))));
            ast::Expr::new(test.at, ExprKind::Call(callee.into(), arguments.clone()))
        })
    }

    /// Whether a filter of a comprehension is a guard test, which skips the element when it fails.
    pub fn is_guard_test(&self, test: &ast::Expr) -> bool {
        let as_written = match &test.kind {
            ExprKind::Call(_, arguments) if self.modernised(test).is_some() => {
                arguments.iter().all(|argument| self.is_guard_expr(argument, Stage::Written))
            }
            _ => self.is_guard_expr(test, Stage::Written),
        };
        as_written || self.is_guard_expr(test, Stage::Expanded)
    }

    fn is_guard_expr(&self, expr: &ast::Expr, stage: Stage) -> bool {
        let legal = |expr: &ast::Expr| recurse(|| self.is_guard_expr(expr, stage));
        match self.tuples.expand(expr) {
            Some(Expansion::Tuple(elements)) => return elements.into_iter().filter_map(Initial::expr).all(legal),
            Some(Expansion::Constant(_)) if stage == Stage::Expanded => return true,
            // These become a `case`.
            Some(Expansion::Element(_, Some(_), _) | Expansion::Test(..)) if stage == Stage::Expanded => return false,
            _ => {}
        }
        match &expr.kind {
            ExprKind::RecordIndex(..) => true,
            ExprKind::BinaryOp(BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove, ..) => false,
            ExprKind::Cons(a, b) | ExprKind::BinaryOp(_, a, b) => legal(a) && legal(b),
            ExprKind::UnaryOp(_, operand) | ExprKind::RecordField(operand, ..) => legal(operand),
            ExprKind::Tuple(elements) => elements.iter().all(legal),
            ExprKind::Map(base, fields) => {
                base.as_deref().is_none_or(legal) && fields.iter().all(|field| legal(&field.key) && legal(&field.value))
            }
            ExprKind::Binary(segments) => {
                segments.iter().all(|s| legal(&s.value) && s.size.as_deref().is_none_or(legal))
            }
            ExprKind::Call(callee, arguments) => {
                self.is_guard_call(callee, arguments, stage) && arguments.iter().all(legal)
            }
            kind => kind.is_leaf(),
        }
    }

    fn is_guard_call(&self, callee: &ast::Expr, arguments: &[ast::Expr], stage: Stage) -> bool {
        let arity = arguments.len();
        let name = match &callee.kind {
            ExprKind::Atom(name) => match self.home(*name, arity) {
                None => name.as_str(),
                Some(Home::Imported(Atom::ERLANG)) if stage == Stage::Expanded => name.as_str(),
                Some(_) => return false,
            },
            ExprKind::Remote(module, function) => match (&module.kind, &function.kind) {
                (ExprKind::Atom(Atom::ERLANG), ExprKind::Atom(name)) => name.as_str(),
                _ => return false,
            },
            _ => return false,
        };
        match Bif::find(name, arity) {
            Some(Bif::Get) => false,
            Some(Bif::IsRecord2) => arguments[1].as_atom().is_some(),
            Some(Bif::IsRecord3) => {
                arguments[1..].iter().all(|argument| matches!(argument.kind, ExprKind::Atom(_) | ExprKind::Integer(_)))
            }
            Some(_) => true,
            None => Comparison::find(name, arity).is_some() || TypeTest::find(name, arity).is_some(),
        }
    }
}
