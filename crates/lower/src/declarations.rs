//! What a module's attributes say about the names in its code: the layout of each record, and where a call without
//! a module goes. Whatever expands records asks here, be it into the core tree or into source.

use std::cell::OnceCell;

use erl_parse::ast::{self, Attribute, BinaryOp, ExprKind, Form, RecordName};
use erl_parse::internal::is_old_type_test;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Atom, FunctionName, Term, atom, recurse};

use crate::ops::{Bif, Comparison, RecordId, TypeTest};
use crate::options::Options;
use crate::tree::FunctionId;

/// What a call by name alone refers to, unless that is a BIF.
#[derive(Clone, Copy)]
pub(crate) enum Home {
    /// The module's own functions are numbered as they are written.
    Local(FunctionId),
    Imported(Atom),
}

pub(crate) struct Declarations<'a> {
    pub module: Atom,
    options: &'a Options,
    homes: FxHashMap<FunctionName, Home>,
    tuples: FxHashMap<Atom, TupleRecord<'a>>,
    native: FxHashMap<Atom, RecordId>,
}

pub(crate) struct TupleRecord<'a> {
    pub tag: Atom,
    fields: &'a [ast::FieldDefinition],
    /// Built on first use, since most records in a header have none.
    indices: OnceCell<FxHashMap<Atom, u32>>,
}

/// Where the value of a field of a new record comes from.
#[derive(Clone, Copy)]
pub(crate) enum Initial<'a> {
    Given(&'a ast::Expr),
    Default(&'a ast::Expr),
    Undefined,
}

/// Expressions for some elements of a tuple, by index.
pub(crate) type Elements<'a> = SmallVec<[(u32, &'a ast::Expr); 8]>;

impl<'a> TupleRecord<'a> {
    pub fn size(&self) -> u32 {
        self.fields.len() as u32 + 1
    }

    /// The field's place in the tuple, where the tag is 0.
    pub fn index(&self, field: Atom) -> Option<u32> {
        let indices = self.indices.get_or_init(|| self.fields.iter().map(|field| field.name.atom).zip(1..).collect());
        indices.get(&field).copied()
    }

    /// The value of each field, in a new record that is given these.
    pub fn initials<'r>(&self, given: &'r [ast::RecordField]) -> Option<Vec<Initial<'r>>>
    where
        'a: 'r,
    {
        let rest = given.iter().find(|field| field.name.as_atom().is_none());
        let initial = |field: &'a ast::FieldDefinition| match rest {
            Some(rest) => Initial::Given(&rest.value),
            None => field.default.as_ref().map_or(Initial::Undefined, Initial::Default),
        };
        let mut values: Vec<_> = self.fields.iter().map(initial).collect();
        for field in given {
            if let Some(name) = field.name.as_atom() {
                values[self.index(name)? as usize - 1] = Initial::Given(&field.value);
            }
        }
        Some(values)
    }

    /// The elements that these fields name, in the order of the fields.
    pub fn named<'r>(&self, given: &'r [ast::RecordField]) -> Option<Elements<'r>> {
        given.iter().map(|field| Some((self.index(field.name.as_atom()?)?, &field.value))).collect()
    }

    /// The elements that a pattern with these fields looks at, by ascending index.
    pub fn matched<'r>(&self, given: &'r [ast::RecordField]) -> Option<Elements<'r>>
    where
        'a: 'r,
    {
        let mut elements = match self.named(given) {
            Some(elements) => elements,
            None => (1..).zip(self.initials(given)?.into_iter().filter_map(Initial::expr)).collect(),
        };
        elements.sort_by_key(|(index, _)| *index);
        Some(elements)
    }
}

impl<'a> Initial<'a> {
    pub fn expr(self) -> Option<&'a ast::Expr> {
        match self {
            Initial::Given(value) | Initial::Default(value) => Some(value),
            Initial::Undefined => None,
        }
    }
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
        let (mut homes, mut tuples, mut native) = (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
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
                Form::Attribute(_, Attribute::Record(record)) => {
                    let (tag, fields) = (record.name, &record.fields[..]);
                    tuples.insert(tag, TupleRecord { tag, fields, indices: OnceCell::new() });
                }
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

    pub fn tuple_record(&self, name: RecordName) -> Option<&TupleRecord<'a>> {
        if let RecordName::Local(name) = name { self.tuples.get(&name) } else { None }
    }

    /// The value of `#name.field`.
    pub fn record_index(&self, name: Atom, field: Atom) -> Option<Term> {
        Some((self.tuples.get(&name)?.index(field)? + 1).into())
    }

    /// The value of a call, if it is to `record_info/2`.
    pub fn record_info(&self, callee: &ast::Expr, arguments: &[ast::Expr]) -> Option<Term> {
        let [what, name] = arguments else { return None };
        callee.as_atom().filter(|&function| function == atom!("record_info"))?;
        let record = self.tuples.get(&name.as_atom()?)?;
        match what.as_atom()?.as_str() {
            "size" => Some(record.size().into()),
            "fields" => Some(Term::list(record.fields.iter().map(|field| field.name.atom.into()))),
            _ => None,
        }
    }

    /// The modern name of a type test that a guard calls by its old one.
    pub fn modern_test(&self, callee: &ast::Expr, arity: usize) -> Option<Atom> {
        let name = callee.as_atom()?;
        let is_old = is_old_type_test(FunctionName::new(name, arity as u32), self.options.release);
        (is_old && self.home(name, arity).is_none()).then(|| Atom::new(&format!("is_{}", name.as_str())))
    }

    /// Whether a filter of a comprehension is a guard test, which skips the element when it fails.
    pub fn is_guard_test(&self, test: &ast::Expr) -> bool {
        let as_written = match &test.kind {
            ExprKind::Call(callee, arguments) if self.modern_test(callee, arguments.len()).is_some() => {
                arguments.iter().all(|argument| self.is_guard_expr(argument, Stage::Written))
            }
            _ => self.is_guard_expr(test, Stage::Written),
        };
        as_written || self.is_guard_expr(test, Stage::Expanded)
    }

    fn is_guard_expr(&self, expr: &ast::Expr, stage: Stage) -> bool {
        let legal = |expr: &ast::Expr| recurse(|| self.is_guard_expr(expr, stage));
        match &expr.kind {
            ExprKind::Var(_) | ExprKind::RecordIndex(..) => true,
            ExprKind::Atom(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) => true,
            ExprKind::Float(_) | ExprKind::String(_) | ExprKind::Nil => true,
            ExprKind::BinaryOp(BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove, ..) => false,
            ExprKind::Cons(a, b) | ExprKind::BinaryOp(_, a, b) => legal(a) && legal(b),
            ExprKind::UnaryOp(_, operand) => legal(operand),
            ExprKind::RecordField(record, name, _) => {
                let becomes_case = self.tuple_record(*name).is_some() && !self.options.no_strict_record_tests;
                (stage == Stage::Written || !becomes_case) && legal(record)
            }
            ExprKind::Tuple(elements) => elements.iter().all(legal),
            ExprKind::Map(base, fields) => {
                base.as_deref().is_none_or(legal) && fields.iter().all(|field| legal(&field.key) && legal(&field.value))
            }
            ExprKind::Binary(segments) => {
                segments.iter().all(|s| legal(&s.value) && s.size.as_deref().is_none_or(legal))
            }
            ExprKind::Record(record) => {
                let initials = self.tuple_record(record.name).and_then(|layout| layout.initials(&record.fields));
                record.base.is_none()
                    && initials.is_some_and(|all| all.into_iter().filter_map(Initial::expr).all(legal))
            }
            ExprKind::Call(callee, arguments) if self.record_info(callee, arguments).is_some() => {
                stage == Stage::Expanded
            }
            ExprKind::Call(callee, arguments) => {
                self.is_guard_call(callee, arguments, stage) && arguments.iter().all(legal)
            }
            _ => false,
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
            Some(Bif::IsRecord2) => arguments[1]
                .as_atom()
                .is_some_and(|record| stage == Stage::Written || !self.tuples.contains_key(&record)),
            Some(Bif::IsRecord3) => {
                arguments[1..].iter().all(|argument| matches!(argument.kind, ExprKind::Atom(_) | ExprKind::Integer(_)))
            }
            Some(_) => true,
            None => Comparison::find(name, arity).is_some() || TypeTest::find(name, arity).is_some(),
        }
    }
}
