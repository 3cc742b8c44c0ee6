//! The core tree. Arguments are evaluated from left to right.

use std::num::NonZero;

use diagnostic::Location;
use term::{Atom, FunctionName, Mfa, Term, recurse};

use crate::ops::{Bif, Format, Line, RecordId, Segment, Test};

/// The place of code that nobody wrote, and that gets no warnings.
pub(crate) fn unwritten() -> Location {
    Location::NONE.generated()
}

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
    /// For each variable of the source, whether it is read more than once.
    pub(crate) reread: Vec<bool>,
}

pub struct NativeRecord {
    pub name: Atom,
    pub exported: bool,
    pub fields: Vec<(Atom, Option<Term>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    TopLevel,
    /// A fun without a name.
    Fun,
    /// The loop of a comprehension, whose every call gives the comprehension's value.
    Generator,
    Other,
}

pub struct Function<'a> {
    /// The name in the BEAM file, whose arity includes the captured variables.
    pub name: FunctionName,
    pub(crate) kind: Kind,
    pub(crate) at: Location,
    /// The file that warnings name.
    pub(crate) file: Atom,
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
    /// Its size, if calls to it are to be replaced by its body.
    pub inline: Option<u32>,
}

impl Function<'_> {
    /// A top-level function without clauses.
    pub(crate) fn new(id: FunctionId, name: FunctionName, line: Line) -> Self {
        Function {
            name,
            kind: Kind::TopLevel,
            at: unwritten(),
            file: line.file,
            line,
            outermost: id,
            captured: Vec::new(),
            clauses: &[],
            stub: None,
            exported: false,
            on_load: false,
            nif: false,
            inline: None,
        }
    }

    pub fn is_comprehension(&self) -> bool {
        self.kind == Kind::Generator
    }

    /// Whether code outside the module can call or replace it.
    pub fn is_root(&self) -> bool {
        self.exported || self.on_load || self.nif
    }
}

#[derive(Clone, Copy)]
pub enum Expr<'a> {
    /// An expression that a warning may point at. The simplifier leaves none of these.
    At(&'a Origin<'a>),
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

impl<'a> Expr<'a> {
    pub(crate) fn as_literal(&self) -> Option<&'a Term> {
        if let Expr::Literal(term) = self { Some(term) } else { None }
    }

    /// The expression without its place.
    pub(crate) fn bare(mut self) -> Self {
        while let Expr::At(origin) = self {
            self = origin.expr;
        }
        self
    }

    /// Whether the two are one variable, or one node of a literal or an operation.
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Expr::Var(a), Expr::Var(b)) => a == b,
            (Expr::Literal(a), Expr::Literal(b)) => std::ptr::eq(*a, *b),
            (Expr::Apply(a, these), Expr::Apply(b, those)) => std::ptr::eq(*a, *b) && std::ptr::eq(*these, *those),
            _ => false,
        }
    }

    /// The step that gives its value.
    pub(crate) fn last_step(mut self) -> Self {
        while let Expr::Sequence([.., last]) = self {
            self = *last;
        }
        self
    }

    /// Whether it is a literal, a tuple or a list.
    pub(crate) fn is_data(self) -> bool {
        matches!(self.bare(), Expr::Literal(_) | Expr::Apply((_, Op::Tuple | Op::List), _))
    }

    /// Whether its value can only be `true` or `false`.
    pub fn is_boolean(mut self) -> bool {
        while let Expr::ShortCircuit(_, (_, [_, right])) = self {
            self = *right;
        }
        match self {
            Expr::Literal(term) => term.as_atom().and_then(Atom::as_bool).is_some(),
            Expr::Apply((_, op), _) => {
                matches!(op, Op::Test(_) | Op::Bif(Bif::Not | Bif::And | Bif::Or | Bif::Xor | Bif::IsMapKey))
            }
            _ => false,
        }
    }
}

pub struct Origin<'a> {
    pub(crate) at: Location,
    /// Whether it stands right of `_ =`, which silences most warnings about it.
    pub(crate) unwanted: bool,
    /// Whether erlc makes its value in a way that it cannot see through.
    pub(crate) opaque: bool,
    pub expr: Expr<'a>,
}

impl<'a> Origin<'a> {
    pub(crate) fn unwritten(expr: Expr<'a>) -> Self {
        Origin { at: unwritten(), unwanted: false, opaque: false, expr }
    }

    /// The place for a warning that `_ =` silences.
    pub(crate) fn wanted(&self) -> Location {
        if self.unwanted { unwritten() } else { self.at }
    }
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
    pub(crate) at: Location,
    pub line: Line,
    pub subjects: &'a [Expr<'a>],
    pub clauses: &'a [Clause<'a>],
    pub failure: Failure,
    /// The variables that all clauses bind. Once simplified, a sole clause has none: its bindings stay in scope.
    pub exports: &'a [Var],
}

#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub(crate) at: Location,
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
        Clause { at: unwritten(), patterns, prelude: &[], same: &[], guards: &[], body, exports: &[] }
    }

    pub fn always_matches(&self) -> bool {
        let irrefutable = |pattern| matches!(pattern, &Pattern::Wildcard | &Pattern::Bind(_));
        self.patterns.iter().all(irrefutable) && self.same.is_empty() && self.guards.is_empty()
    }
}

pub struct Receive<'a> {
    pub(crate) at: Location,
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

impl Pattern<'_> {
    pub(crate) fn is_irrefutable(self) -> bool {
        match self {
            Pattern::Wildcard | Pattern::Bind(_) => true,
            Pattern::Both(sides) => sides.iter().all(|side| recurse(|| side.is_irrefutable())),
            _ => false,
        }
    }

    pub(crate) fn variables(self, found: &mut dyn FnMut(Var)) {
        let mut visit = |part: &Pattern| recurse(|| part.variables(found));
        match self {
            Pattern::Bind(var) => found(var),
            Pattern::Cons(parts) | Pattern::Both(parts) => parts.iter().for_each(visit),
            Pattern::Tuple(_, parts) => parts.iter().for_each(|(_, part)| visit(part)),
            Pattern::Map(pairs) => pairs.iter().for_each(|(_, part)| visit(part)),
            Pattern::Record((_, fields)) => fields.iter().for_each(|(_, part)| visit(part)),
            Pattern::Binary(segments) => segments.iter().for_each(|segment| visit(&segment.value)),
            Pattern::Wildcard | Pattern::Literal(_) | Pattern::Never => {}
        }
    }
}

#[derive(Clone, Copy)]
pub struct SegmentPattern<'a> {
    pub(crate) at: Location,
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
