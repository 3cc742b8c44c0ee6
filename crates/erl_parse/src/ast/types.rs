use std::sync::Arc;

use diagnostic::Location;
use num_bigint::BigInt;
use term::Atom;

use super::{BinaryOp, MapOp, Name, UnaryOp};

node! {
    /// A type in a `-type`, `-spec`, `-callback` or record definition.
    Type(TypeKind), leaf: TypeKind::AnyTuple
}

/// The kinds of type.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `T`, or `_`.
    Var(Atom),
    /// `ok`
    Atom(Atom),
    /// `42`
    Integer(i64),
    /// An integer that does not fit in 64 bits.
    BigInteger(Arc<BigInt>),
    /// `$a`
    Char(char),
    /// `-1`
    UnaryOp(UnaryOp, Box<Type>),
    /// `1 bsl 8`
    BinaryOp(BinaryOp, Box<Type>, Box<Type>),
    /// `Name :: Type`
    Annotated(Name, Box<Type>),
    /// `A | B`
    Union(Vec<Type>),
    /// `1..10`
    Range(Box<Type>, Box<Type>),
    /// `<<_:Size, _:_*Unit>>`
    Binary(Box<Type>, Box<Type>),
    /// `tuple()`
    AnyTuple,
    /// `{A, B}`
    Tuple(Vec<Type>),
    /// `map()`
    AnyMap,
    /// `#{K => V}`
    Map(Vec<MapFieldType>),
    /// `#name{field :: Type}`
    Record(Box<RecordType>),
    /// `fun((A) -> B)`, or a signature of a spec.
    Fun(Box<FunType>),
    /// A signature with constraints after `when`.
    BoundedFun(Box<Type>, Vec<Constraint>),
    /// A predefined type such as `integer()`. `[]` is `nil`, `[T]` is `list`, `[T, ...]` is `nonempty_list`, and
    /// `fun()` is `fun`.
    Builtin(Atom, Vec<Type>),
    /// A type of this module.
    User(Atom, Vec<Type>),
    /// `module:name(Arguments)`
    Remote(Box<RemoteType>),
}

impl TypeKind {
    #[inline]
    fn is_leaf(&self) -> bool {
        matches!(self, Self::Var(_) | Self::Atom(_) | Self::Integer(_) | Self::AnyTuple)
    }
}

/// `Key => Value` or `Key := Value` in a map type.
#[derive(Clone, Debug, PartialEq)]
pub struct MapFieldType {
    /// Where the operator stands.
    pub at: Location,
    /// Which operator it is.
    pub op: MapOp,
    /// The type of the key.
    pub key: Type,
    /// The type of the value.
    pub value: Type,
}

/// A record type.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordType {
    /// The module, in `#module:name{}`.
    pub module: Option<Name>,
    /// The record's name.
    pub name: Name,
    /// The fields that are narrowed.
    pub fields: Vec<FieldType>,
}

/// `field :: Type` in a record type.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    /// The field's annotation.
    pub at: Location,
    /// Its name.
    pub name: Name,
    /// Its type.
    pub ty: Type,
}

/// `(Parameters) -> Result`
#[derive(Clone, Debug, PartialEq)]
pub struct FunType {
    /// The annotation of the parameter list.
    pub parameters_at: Location,
    /// The parameters, or `None` for `(...)`.
    pub parameters: Option<Vec<Type>>,
    /// The result.
    pub result: Type,
}

/// `Variable :: Type` after `when`.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    /// The constraint's annotation.
    pub at: Location,
    /// The variable.
    pub variable: Name,
    /// Its type.
    pub ty: Type,
}

/// `module:name(Arguments)`
#[derive(Clone, Debug, PartialEq)]
pub struct RemoteType {
    /// The module.
    pub module: Name,
    /// The type's name.
    pub name: Name,
    /// Its arguments.
    pub arguments: Vec<Type>,
}
