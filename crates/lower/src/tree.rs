//! The core tree. Arguments are evaluated from left to right.

use std::num::NonZero;

use term::{Atom, FunctionName, Mfa, Term};

use crate::ops::{Bif, Format, Line, RecordId, Segment, Test};

/// A variable, numbered across the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(crate) u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into [`Module::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(NonZero<u32>);

impl FunctionId {
    pub fn new(index: usize) -> Self {
        FunctionId(NonZero::<u32>::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

pub struct Module<'a> {
    pub name: Atom,
    pub functions: Vec<Function<'a>>,
    pub records: Vec<NativeRecord>,
    /// For each variable, whether anything reads it.
    pub used: Vec<bool>,
}

pub struct NativeRecord {
    pub name: Atom,
    pub exported: bool,
    pub fields: Vec<(Atom, Option<Term>)>,
}

pub struct Function<'a> {
    /// The name in the BEAM file, whose arity includes the captured variables.
    pub name: FunctionName,
    pub line: Line,
    /// The top-level function that it is, or is written in.
    pub outermost: FunctionId,
    /// The variables of enclosing functions that every call passes after the visible arguments.
    pub captured: Vec<Var>,
    pub clauses: &'a [Clause<'a>],
    /// A function without clauses that raises `function_clause` on behalf of this one, where it is a closure or
    /// has been inlined.
    pub stub: Option<FunctionId>,
    pub exported: bool,
    pub on_load: bool,
    /// Whether native code may replace it.
    pub nif: bool,
    pub is_comprehension: bool,
    /// Its size, if calls to it are to be replaced by its body.
    pub inline: Option<u32>,
}

impl Function<'_> {
    /// Whether code outside the module can call or replace it.
    pub fn is_root(&self) -> bool {
        self.exported || self.on_load || self.nif
    }
}

#[derive(Clone, Copy)]
pub enum Expr<'a> {
    Var(Var),
    Literal(&'a Term),
    /// Binds the variable, and has its value.
    Let(Var, &'a Expr<'a>),
    /// One or more expressions, with the value of the last.
    Sequence(&'a [Expr<'a>]),
    Apply(&'a (Line, Op<'a>), &'a [Expr<'a>]),
    /// `orelse` if the flag, the value of the left side that settles it, is `true`; else `andalso`.
    ShortCircuit(bool, &'a (Line, [Expr<'a>; 2])),
    Case(&'a Case<'a>),
    Receive(&'a Receive<'a>),
    Try(&'a Try<'a>),
    /// The body of a `try`, and its `after` part.
    After(&'a (Line, [Expr<'a>; 2])),
    Catch(Line, &'a Expr<'a>),
    /// A body, and what follows when it fails with [`Failure::Escape`], the offending value bound to the variable.
    Maybe(Var, &'a [Expr<'a>; 2]),
}

/// What is done with the values of some arguments.
#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    Tuple,
    /// The last argument is the tail.
    List,
    /// An element, from 0, of a tuple that is known to have it.
    Element(u32),
    /// Pairs of an index and a value, then a tuple that is known to have this size.
    UpdateTuple(u32),
    /// A map, then a key and a value for each flag, which tells `:=` from `=>`.
    PutMap(&'a [bool]),
    /// Pairs of a field's name and value.
    MakeRecord(RecordId),
    /// A native record, then pairs of a field's name and value.
    UpdateRecord(RecordId),
    RecordField(RecordId, Atom),
    Binary(&'a [Segment]),
    Bif(Bif),
    Test(Test),
    /// Its argument, if that passes the test.
    Require(Test, Failure),
    Closure(FunctionId),
    Call(Callee),
    Fail(Failure),
    /// The stack trace as a list, from its raw form.
    Stacktrace,
    /// Counts a line for `line_coverage`.
    Cover(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Local(FunctionId),
    Remote(Mfa),
    /// The first argument is the fun.
    Fun,
    /// The first two arguments are the module and the function's name.
    Dynamic,
}

/// What happens to values that no clause matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    Badmatch,
    CaseClause,
    IfClause,
    TryClause,
    BadRecord,
    /// `error({Tag, Value})`.
    Tagged(Atom),
    /// The class, reason and raw stack trace are raised again.
    Rethrow,
    /// Control goes to the `else` part of the enclosing `maybe`.
    Escape,
}

pub struct Case<'a> {
    pub line: Line,
    pub subjects: &'a [Expr<'a>],
    pub clauses: &'a [Clause<'a>],
    pub failure: Failure,
    /// The variables that all clauses bind. The bindings of a sole clause simply stay in scope.
    pub exports: &'a [Var],
}

#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub patterns: &'a [Pattern<'a>],
    /// Bindings that `same` needs, to be evaluated once the patterns have matched.
    pub prelude: &'a [Expr<'a>],
    /// Variables of the patterns, each with an earlier variable that it must equal.
    pub same: &'a [(Var, Var)],
    /// Alternatives, each a list of tests.
    pub guards: &'a [&'a [Expr<'a>]],
    pub body: Expr<'a>,
    /// This clause's value for each exported variable.
    pub exports: &'a [Var],
}

impl<'a> Clause<'a> {
    pub(crate) fn new(patterns: &'a [Pattern<'a>], body: Expr<'a>) -> Self {
        Clause { patterns, prelude: &[], same: &[], guards: &[], body, exports: &[] }
    }

    pub fn always_matches(&self) -> bool {
        let irrefutable = |pattern| matches!(pattern, &Pattern::Wildcard | &Pattern::Bind(_));
        self.patterns.iter().all(irrefutable) && self.same.is_empty() && self.guards.is_empty()
    }
}

pub struct Receive<'a> {
    pub line: Line,
    pub clauses: &'a [Clause<'a>],
    /// How long to wait, and a clause without patterns for what follows.
    pub after: Option<(Expr<'a>, Clause<'a>)>,
    pub exports: &'a [Var],
}

pub struct Try<'a> {
    pub line: Line,
    pub body: Expr<'a>,
    /// The body's value, for `success`.
    pub result: Var,
    pub success: Expr<'a>,
    /// Clauses over the class, the reason and the raw stack trace.
    pub handlers: &'a [Clause<'a>],
}

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    Wildcard,
    Bind(Var),
    /// Never holds a map or a bitstring.
    Literal(&'a Term),
    /// The size, and the elements that matter with their indices in ascending order.
    Tuple(u32, &'a [(u32, Pattern<'a>)]),
    Cons(&'a [Pattern<'a>; 2]),
    Map(&'a [(Expr<'a>, Pattern<'a>)]),
    Binary(&'a [SegmentPattern<'a>]),
    Record(&'a (RecordId, &'a [(Atom, Pattern<'a>)])),
    Both(&'a [Pattern<'a>; 2]),
    /// Matches nothing, like `<<X:(-1)>>`.
    Never,
}

#[derive(Clone, Copy)]
pub struct SegmentPattern<'a> {
    pub format: Format,
    pub size: Size<'a>,
    pub value: Pattern<'a>,
}

#[derive(Clone, Copy)]
pub enum Size<'a> {
    /// The segment's type has none.
    Implied,
    /// This many bits, the unit included.
    Bits(u32),
    /// This many units.
    Computed(&'a Expr<'a>),
}
