use std::sync::Arc;

use diagnostic::{Location, Problem};
use term::{Atom, FunctionName, Term};

use super::{Clause, Expr, Name, Type};

/// One top-level item of a module.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// `-name(...).`
    Attribute(Location, Attribute),
    /// A function definition.
    Function(Function),
    /// An error or warning of the scanner, preprocessor or parser, where it arose.
    Problem(Box<Problem>),
    /// The end of the module's text.
    Eof(Location),
}

/// A function definition.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// The function's annotation.
    pub at: Location,
    /// Its name and arity.
    pub name: FunctionName,
    /// Its clauses.
    pub clauses: Vec<Clause>,
}

/// The kinds of attribute that have a syntax of their own, and the rest.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// `-module(name).`
    Module(Atom),
    /// `-export([f/1]).`
    Export(Vec<FunctionName>),
    /// `-import(module, [f/1]).`
    Import(Atom, Vec<FunctionName>),
    /// `-import_record(module, [name]).`
    ImportRecord(Atom, Vec<Atom>),
    /// `-file("name", Line).`
    File(Arc<str>, u32),
    /// `-record(name, {...}).` or `-record #name{...}.`
    Record(RecordDefinition),
    /// `-type`, `-opaque` or `-nominal`.
    Type(Box<TypeDefinition>),
    /// `-spec`
    Spec(Spec),
    /// `-callback`
    Callback(Spec),
    /// `-doc` or `-moduledoc` with a string, which as a term would take fifty times the memory.
    DocText(Atom, Arc<str>),
    /// Any other attribute and its value: `-compile`, `-behaviour`, `-export_type`, the user's own...
    Other(Atom, Term),
}

/// The definition of a record.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordDefinition {
    /// The record's name.
    pub name: Atom,
    /// Whether it is a native record rather than a tuple.
    pub native: bool,
    /// Its fields, in order.
    pub fields: Vec<FieldDefinition>,
}

/// `name = Default :: Type` in a record's definition.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldDefinition {
    /// The field's annotation.
    pub at: Location,
    /// Its name.
    pub name: Name,
    /// Its default value.
    pub default: Option<Expr>,
    /// Its type.
    pub ty: Option<Type>,
}

/// `-type name(Parameters) :: Type.`
#[derive(Clone, Debug, PartialEq)]
pub struct TypeDefinition {
    /// Which attribute defines it.
    pub kind: TypeDefinitionKind,
    /// The type's name.
    pub name: Atom,
    /// Its variables.
    pub parameters: Vec<Name>,
    /// What it stands for.
    pub body: Type,
}

/// The attributes that define a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeDefinitionKind {
    /// `-type`
    Type,
    /// `-opaque`
    Opaque,
    /// `-nominal`
    Nominal,
}

impl TypeDefinitionKind {
    /// The attribute's name.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Opaque => "opaque",
            Self::Nominal => "nominal",
        }
    }
}

/// The body of a `-spec` or `-callback`.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// The module, in `-spec module:name(...)`.
    pub module: Option<Atom>,
    /// The function described.
    pub function: FunctionName,
    /// Each a [`TypeKind::Fun`](super::TypeKind::Fun) or [`TypeKind::BoundedFun`](super::TypeKind::BoundedFun).
    pub signatures: Vec<Type>,
}
