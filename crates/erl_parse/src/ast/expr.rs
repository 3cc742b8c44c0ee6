use std::sync::Arc;

use diagnostic::Location;
use num_bigint::BigInt;
use term::{Atom, FunctionName};

use super::{BinaryOp, Name, UnaryOp};

node! {
    /// An expression, a pattern or a guard test.
    Expr(ExprKind), leaf: ExprKind::Nil
}

const _: () = assert!(size_of::<Expr>() <= 48);

/// The kinds of expression.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// `X`, or `_`.
    Var(Atom),
    /// `ok`
    Atom(Atom),
    /// `42`
    Integer(i64),
    /// An integer that does not fit in 64 bits.
    BigInteger(Arc<BigInt>),
    /// `$a`
    Char(char),
    /// `1.5`
    Float(f64),
    /// `"text"`
    String(Arc<str>),
    /// `[]`
    Nil,
    /// `[Head | Tail]`
    Cons(Box<Expr>, Box<Expr>),
    /// `{A, B}`
    Tuple(Vec<Expr>),
    /// `#{K => V}`, or with a base, `Base#{K := V}`.
    Map(Option<Box<Expr>>, Vec<MapField>),
    /// `<<A:8, B/binary>>`
    Binary(Vec<Segment>),
    /// `#name{field = V}`, or with a base, `Base#name{field = V}`.
    Record(Box<Record>),
    /// `Base#name.field`
    RecordField(Box<Expr>, RecordName, Name),
    /// `#name.field`
    RecordIndex(Atom, Name),
    /// `Pattern = Value`
    Match(Box<Expr>, Box<Expr>),
    /// `Pattern ?= Value`, directly inside `maybe`.
    MaybeMatch(Box<Expr>, Box<Expr>),
    /// `-A`
    UnaryOp(UnaryOp, Box<Expr>),
    /// `A + B`
    BinaryOp(BinaryOp, Box<Expr>, Box<Expr>),
    /// `Callee(Arguments)`
    Call(Box<Expr>, Vec<Expr>),
    /// `Module:Function`, legal only as a callee.
    Remote(Box<Expr>, Box<Expr>),
    /// `begin ... end`
    Block(Vec<Expr>),
    /// `if ... end`
    If(Vec<Clause>),
    /// `case Subject of ... end`
    Case(Box<Expr>, Vec<Clause>),
    /// `receive ... after ... end`
    Receive(Vec<Clause>, Option<Box<Timeout>>),
    /// `try ... end`
    Try(Box<Try>),
    /// `catch Expr`
    Catch(Box<Expr>),
    /// `maybe ... else ... end`
    Maybe(Vec<Expr>, Option<Box<Else>>),
    /// `fun(X) -> ... end`, or with a name, `fun Loop(X) -> ... end`.
    Fun(Option<Atom>, Vec<Clause>),
    /// `fun name/1`
    LocalFun(FunctionName),
    /// `fun M:F/A`
    ExternalFun(Box<[Expr; 3]>),
    /// `[Template || Qualifiers]`, and the same for binaries and maps.
    Comprehension(Box<Comprehension>),
}

impl Expr {
    /// The atom, if this is one.
    #[inline]
    pub fn as_atom(&self) -> Option<Atom> {
        if let ExprKind::Atom(atom) = self.kind { Some(atom) } else { None }
    }

    /// The heads of a chain of list cells, and the tail that ends it. Any other expression is its own tail.
    pub fn list_parts(&self) -> (Vec<&Expr>, &Expr) {
        let mut heads: Vec<_> = self.heads_and_tail().collect();
        let tail = heads.pop().unwrap_or(self);
        (heads, tail)
    }

    /// The same in one sequence, whose last item is the tail.
    #[inline]
    pub fn heads_and_tail(&self) -> impl Iterator<Item = &Expr> {
        let mut rest = Some(self);
        std::iter::from_fn(move || {
            let list = rest.take()?;
            let ExprKind::Cons(head, tail) = &list.kind else { return Some(list) };
            rest = Some(tail);
            Some(head)
        })
    }
}

impl ExprKind {
    /// Whether it is a variable, an atom, a number, a string or `[]`.
    #[inline]
    pub fn is_leaf(&self) -> bool {
        use ExprKind::{Atom, BigInteger, Char, Float, Integer, Nil, String, Var};
        matches!(self, Var(_) | Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil)
    }
}

/// A clause of a function, `fun`, `case`, `if`, `receive`, `try` or `else`.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// The clause's annotation.
    pub at: Location,
    /// None in an `if`; in a `catch` clause, the one tuple `{Class, Reason, Stacktrace}`.
    pub patterns: Vec<Expr>,
    /// The alternatives (`;`), each a list of tests (`,`).
    pub guards: Vec<Vec<Expr>>,
    /// The expressions after `->`.
    pub body: Vec<Expr>,
}

/// `Key => Value` or `Key := Value`.
#[derive(Clone, Debug, PartialEq)]
pub struct MapField {
    /// Where the operator stands.
    pub at: Location,
    /// Which operator it is.
    pub op: MapOp,
    /// The key.
    pub key: Expr,
    /// The value.
    pub value: Expr,
}

/// The operator of a map field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MapOp {
    /// `=>`
    Assoc,
    /// `:=`
    Exact,
}

/// `Value:Size/Specifiers` in a binary.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// The segment's annotation.
    pub at: Location,
    /// The value or pattern.
    pub value: Expr,
    /// The size, if given.
    pub size: Option<Box<Expr>>,
    /// The list after `/`, if given.
    pub specifiers: Option<Vec<Specifier>>,
}

/// `little`, or `unit:8`, as written; the linter checks the names.
#[derive(Clone, Debug, PartialEq)]
pub struct Specifier {
    /// The name.
    pub name: Atom,
    /// The integer after the colon.
    pub value: Option<term::Term>,
}

/// How an expression names its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordName {
    /// `#name`: a tuple record, or a native record that is local or imported.
    Local(Atom),
    /// `#module:name`
    Remote(Atom, Atom),
    /// `#_`: any native record.
    Anonymous,
}

/// A record that is built, updated or matched.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The record being updated.
    pub base: Option<Expr>,
    /// Which record it is.
    pub name: RecordName,
    /// The fields given.
    pub fields: Vec<RecordField>,
}

/// `field = Value`, or `_ = Value`.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordField {
    /// The field's annotation.
    pub at: Location,
    /// An atom, or a variable, of which only `_` is legal.
    pub name: Expr,
    /// The value or pattern.
    pub value: Expr,
}

/// The `after` part of a `receive`.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeout {
    /// How long to wait.
    pub time: Expr,
    /// What to do then.
    pub body: Vec<Expr>,
}

/// The parts of a `try`; those left out are empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Try {
    /// The protected expressions.
    pub body: Vec<Expr>,
    /// The clauses after `of`.
    pub clauses: Vec<Clause>,
    /// The clauses after `catch`.
    pub handlers: Vec<Clause>,
    /// The expressions after `after`.
    pub after: Vec<Expr>,
}

/// The `else` part of a `maybe`.
#[derive(Clone, Debug, PartialEq)]
pub struct Else {
    /// Where `else` stands.
    pub at: Location,
    /// Its clauses.
    pub clauses: Vec<Clause>,
}

/// A list, binary or map comprehension.
#[derive(Clone, Debug, PartialEq)]
pub struct Comprehension {
    /// What stands before `||`.
    pub template: Template,
    /// What stands after it.
    pub qualifiers: Vec<Qualifier>,
}

/// What a comprehension yields at each step.
#[derive(Clone, Debug, PartialEq)]
pub enum Template {
    /// One or more list elements.
    List(Vec<Expr>),
    /// A bitstring.
    Binary(Expr),
    /// One or more associations.
    Map(Vec<MapField>),
}

/// A generator or a filter.
#[derive(Clone, Debug, PartialEq)]
pub enum Qualifier {
    /// A test.
    Filter(Expr),
    /// `Pattern <- List` and its kin.
    Generator(Generator),
    /// Qualifiers joined by `&&`, of which only generators are legal.
    Zip(Location, Vec<Qualifier>),
}

/// A generator of a comprehension.
#[derive(Clone, Debug, PartialEq)]
pub struct Generator {
    /// Where the arrow stands.
    pub at: Location,
    /// Whether a mismatch is an error (`<:-`, `<:=`).
    pub strict: bool,
    /// What stands before the arrow.
    pub pattern: GeneratorPattern,
    /// What stands after it.
    pub source: Expr,
}

/// The left side of a generator, which tells its kind.
#[derive(Clone, Debug, PartialEq)]
pub enum GeneratorPattern {
    /// `Pattern <- List`
    List(Expr),
    /// `<<Segments>> <= Bitstring`
    Binary(Expr),
    /// `Key := Value <- Map`
    Map(Box<MapField>),
}
