//! From abstract-format terms, such as a parse transform returns, to the syntax tree.

use std::fmt;

use diagnostic::{Location, Problem, Reason};
use term::{Atom, FunctionName, Term, recurse};

use crate::ast::*;

/// A term that is not in the abstract format.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BadFormat {
    /// What should have stood there, such as "an expression".
    pub expected: &'static str,
    /// The smallest part that is wrong.
    pub found: Term,
}

impl fmt::Display for BadFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 200;
        let found = self.found.to_string();
        let rest = if found.chars().nth(SHOWN).is_some() { "..." } else { "" };
        write!(f, "expected {} in the abstract format, found {found:.SHOWN$}{rest}", self.expected)
    }
}

impl std::error::Error for BadFormat {}

type Read<Node> = Result<Node, BadFormat>;

pub(super) trait FromTerm: Sized {
    fn read(term: &Term) -> Read<Self>;
}

fn read<Node: FromTerm>(term: &Term) -> Read<Node> {
    Node::read(term)
}

fn bad(expected: &'static str, found: &Term) -> BadFormat {
    BadFormat { expected, found: found.clone() }
}

fn elements(term: &Term) -> Read<Vec<&Term>> {
    term.to_vec().ok_or_else(|| bad("a list", term))
}

fn each<Node>(term: &Term, mut element: impl FnMut(&Term) -> Read<Node>) -> Read<Vec<Node>> {
    let (mut rest, mut nodes) = (term.elements(), Vec::with_capacity(term.elements().count()));
    for term in &mut rest {
        nodes.push(element(term)?);
    }
    if matches!(rest.rest(), Term::Nil) { Ok(nodes) } else { Err(bad("a list", term)) }
}

/// The tag and the other elements of a tuple; an empty tag for any other term.
fn tagged(term: &Term) -> (&'static str, &[Term]) {
    match term.as_tuple() {
        Some([Term::Atom(tag), rest @ ..]) => (tag.as_str(), rest),
        _ => ("", &[]),
    }
}

/// The tag, the location and the other elements of a node.
fn node(term: &Term) -> (&'static str, Location, &[Term]) {
    match tagged(term) {
        (tag, [at, rest @ ..]) => (tag, Location::from_term(at), rest),
        _ => ("", Location::NONE, &[]),
    }
}

fn is(term: &Term, name: &str) -> bool {
    term.as_atom().is_some_and(|atom| atom.as_str() == name)
}

fn unless_default<Node: FromTerm>(term: &Term) -> Read<Option<Node>> {
    if is(term, "default") { Ok(None) } else { read(term).map(Some) }
}

fn one_or_many<Node: FromTerm>(term: &Term) -> Read<Vec<Node>> {
    if matches!(term, Term::Cons(_)) { read(term) } else { Ok(vec![read(term)?]) }
}

/// `{atom, Location, Name}` or `{var, Location, Name}`.
fn name(term: &Term, expected_tag: &str) -> Read<Name> {
    match node(term) {
        (tag, at, [Term::Atom(atom)]) if tag == expected_tag => Ok(Name { at, atom: *atom }),
        _ => Err(bad(if expected_tag == "var" { "a variable" } else { "an atom" }, term)),
    }
}

fn map_op(tag: &str) -> Option<MapOp> {
    match tag {
        "map_field_assoc" => Some(MapOp::Assoc),
        "map_field_exact" => Some(MapOp::Exact),
        _ => None,
    }
}

/// Each rule matches the `view` of the term; a term that none matches is not the `expected` thing.
macro_rules! from_term {
    ($($node:ty, $expected:literal, |$term:ident| match $view:tt { $($rules:tt)* })*) => {$(
        impl FromTerm for $node {
            fn read($term: &Term) -> Read<Self> {
                Ok(match $view {
                    $($rules)*
                    _ => return Err(bad($expected, $term)),
                })
            }
        }
    )*};
}

impl<Node: FromTerm> FromTerm for Box<Node> {
    fn read(term: &Term) -> Read<Self> {
        read(term).map(Box::new)
    }
}

impl<Node: FromTerm> FromTerm for Vec<Node> {
    fn read(term: &Term) -> Read<Self> {
        each(term, read)
    }
}

from_term! {
    Atom, "an atom", |term| match term {
        Term::Atom(atom) => *atom,
    }
    u32, "an arity or a line", |term| match term {
        &Term::Integer(value @ 0..=0xffff_ffff) => value as u32,
    }
    char, "a character", |term| match term {
        Term::Integer(_) if let Some(character) = char::from_u32(read(term)?) => character,
    }
    std::sync::Arc<str>, "a string", |term| match term {
        Term::Nil | Term::Cons(_) if let Some(text) = term.to_text() => text.into(),
    }
    FunctionName, "a name and an arity", |term| match term {
        Term::Tuple(pair) if let [name, arity] = &pair[..] => FunctionName::new(read(name)?, read(arity)?),
    }
    UnaryOp, "a prefix operator", |term| match term {
        Term::Atom(name) if let Some(op) = UnaryOp::from_text(name.as_str()) => op,
    }
    BinaryOp, "an infix operator", |term| match term {
        Term::Atom(name) if let Some(op) = BinaryOp::from_text(name.as_str()) => op,
    }
    RecordName, "a record's name", |term| match term {
        Term::Atom(name) => RecordName::Local(*name),
        Term::Nil => RecordName::Anonymous,
        Term::Tuple(pair) if let [module, name] = &pair[..] => RecordName::Remote(read(module)?, read(name)?),
    }
    Specifier, "a type specifier", |term| match term {
        Term::Atom(name) => Specifier { name: *name, value: None },
        Term::Tuple(pair) if let [name, value] = &pair[..] => Specifier { name: read(name)?, value: Some(value.clone()) },
    }
    Clause, "a clause", |term| match { node(term) } {
        ("clause", at, [patterns, guards, body]) if !matches!(body, Term::Nil) => {
            Clause { at, patterns: read(patterns)?, guards: read(guards)?, body: read(body)? }
        }
    }
    MapField, "a map field", |term| match { node(term) } {
        (tag, at, [key, value]) if let Some(op) = map_op(tag) => MapField { at, op, key: read(key)?, value: read(value)? },
    }
    RecordField, "a record field", |term| match { node(term) } {
        ("record_field", at, [name, value]) => RecordField { at, name: read(name)?, value: read(value)? },
    }
    Segment, "a segment", |term| match { node(term) } {
        ("bin_element", at, [value, size, specifiers]) => {
            Segment { at, value: read(value)?, size: unless_default(size)?, specifiers: unless_default(specifiers)? }
        }
    }
    Else, "an `else`", |term| match { node(term) } {
        ("else", at, [clauses]) => Else { at, clauses: read(clauses)? },
    }
    MapFieldType, "a map field's type", |term| match { type_node(term)? } {
        (tag, at, parts) if let (Some(op), &[key, value]) = (map_op(tag), &parts[..]) => {
            MapFieldType { at, op, key: read(key)?, value: read(value)? }
        }
    }
    FieldType, "a record field's type", |term| match { type_node(term)? } {
        ("field_type", at, parts) if let [field, ty] = parts[..] => FieldType { at, name: name(field, "atom")?, ty: read(ty)? },
    }
    Constraint, "a constraint", |term| match { type_node(term)? } {
        ("constraint", at, parts) if let [_, pair] = parts[..] && let [variable, ty] = elements(pair)?[..] => {
            Constraint { at, variable: name(variable, "var")?, ty: read(ty)? }
        }
    }
    FieldDefinition, "a field's definition", |term| match { tagged(term) } {
        ("typed_record_field", [field, ty]) if tagged(field).0 == "record_field" => {
            FieldDefinition { ty: Some(read(ty)?), ..read(field)? }
        }
        ("record_field", [at, field, default @ ..]) if default.len() <= 1 => {
            let default = default.first().map(read).transpose()?;
            FieldDefinition { at: Location::from_term(at), name: name(field, "atom")?, default, ty: None }
        }
    }
    Spec, "a function and its signatures", |term| match { term.as_tuple() } {
        Some([function, signatures]) if let Some([module, name, arity]) = function.as_tuple() => {
            let function = FunctionName::new(read(name)?, read(arity)?);
            Spec { module: Some(read(module)?), function, signatures: read(signatures)? }
        }
        Some([function, signatures]) => Spec { module: None, function: read(function)?, signatures: read(signatures)? },
    }
    Form, "a form", |term| match { tagged(term) } {
        ("function", [at, name, arity, clauses @ Term::Cons(_)]) => {
            let name = FunctionName::new(read(name)?, read(arity)?);
            let clauses: Vec<Clause> = read(clauses)?;
            if clauses.iter().any(|clause| clause.patterns.len() != name.arity as usize) {
                return Err(bad("clauses with as many patterns as the arity", term));
            }
            Form::Function(Function { at: Location::from_term(at), name, clauses })
        }
        ("attribute", [at, name, value]) => Form::Attribute(Location::from_term(at), attribute(read(name)?, value)?),
        ("eof", [at]) => Form::Eof(Location::from_term(at)),
        (tag @ ("error" | "warning"), [info]) if let Some([at, module, descriptor]) = info.as_tuple() => {
            let message = descriptor.to_text().unwrap_or_else(|| descriptor.to_string());
            let mut problem = if tag == "error" { Problem::error("form", message) } else { Problem::warning("form", message) };
            problem.location = (!is(at, "none")).then(|| Location::from_term(at));
            problem.reason = Some(Reason { module: read(module)?, descriptor: descriptor.clone() });
            Form::Problem(Box::new(problem))
        }
    }
}

fn attribute(tag: Atom, value: &Term) -> Read<Attribute> {
    let record = |name, fields, native| {
        Ok(Attribute::Record(RecordDefinition { name: read(name)?, native, fields: read(fields)? }))
    };
    let definition = |kind, type_name, body, parameters| {
        let parameters = each(parameters, |parameter| name(parameter, "var"))?;
        Ok(Attribute::Type(Box::new(TypeDefinition { kind, name: read(type_name)?, parameters, body: read(body)? })))
    };
    Ok(match (tag.as_str(), value.as_tuple()) {
        ("module", None) => Attribute::Module(read(value)?),
        ("export", _) => Attribute::Export(read(value)?),
        ("import", Some([module, functions])) => Attribute::Import(read(module)?, read(functions)?),
        ("import_record", Some([module, names])) => Attribute::ImportRecord(read(module)?, read(names)?),
        ("file", Some([file, line])) => Attribute::File(file_name(file)?, Location::from_term(line).line()),
        ("record", Some([name, fields])) => record(name, fields, false)?,
        ("native_record", Some([name, fields])) => record(name, fields, true)?,
        ("type", Some([name, body, parameters])) => definition(TypeDefinitionKind::Type, name, body, parameters)?,
        ("opaque", Some([name, body, parameters])) => definition(TypeDefinitionKind::Opaque, name, body, parameters)?,
        ("nominal", Some([name, body, parameters])) => definition(TypeDefinitionKind::Nominal, name, body, parameters)?,
        ("spec", _) => Attribute::Spec(read(value)?),
        ("callback", _) => Attribute::Callback(read(value)?),
        ("import" | "file" | "record" | "native_record", _) => return Err(bad("a pair", value)),
        ("doc" | "moduledoc", _) if let Some(text) = value.to_text() => Attribute::DocText(tag, text.into()),
        _ => Attribute::Other(tag, value.clone()),
    })
}

/// Tools also name files by binaries and atoms.
fn file_name(term: &Term) -> Read<std::sync::Arc<str>> {
    match (term, term.as_binary()) {
        (Term::Atom(name), _) => Ok(name.as_str().into()),
        (_, Some(bytes)) => Ok(String::from_utf8_lossy(bytes).into()),
        _ => read(term),
    }
}

impl FromTerm for Qualifier {
    fn read(term: &Term) -> Read<Self> {
        let (tag, at, parts) = node(term);
        let (pattern, source) = match (tag.trim_end_matches("_strict"), parts) {
            ("generate", [pattern, source]) => (GeneratorPattern::List(read(pattern)?), source),
            ("b_generate", [pattern, source]) => (GeneratorPattern::Binary(read(pattern)?), source),
            ("m_generate", [pattern, source]) => (GeneratorPattern::Map(read(pattern)?), source),
            ("zip", [generators]) => return Ok(Qualifier::Zip(at, recurse(|| read(generators))?)),
            _ => return read(term).map(Qualifier::Filter),
        };
        Ok(Qualifier::Generator(Generator { at, strict: tag.ends_with("_strict"), pattern, source: read(source)? }))
    }
}

impl FromTerm for Expr {
    fn read(term: &Term) -> Read<Self> {
        recurse(|| expr(term))
    }
}

fn expr(term: &Term) -> Read<Expr> {
    let record =
        |base, name, fields| Ok(ExprKind::Record(Box::new(Record { base, name: read(name)?, fields: read(fields)? })));
    let comprehension = |template, qualifiers| {
        Ok(ExprKind::Comprehension(Box::new(Comprehension { template, qualifiers: read(qualifiers)? })))
    };
    let (tag, at, parts) = node(term);
    let kind = match (tag, parts) {
        ("var", [name]) => ExprKind::Var(read(name)?),
        ("atom", [name]) => ExprKind::Atom(read(name)?),
        ("integer", [Term::Integer(value)]) => ExprKind::Integer(*value),
        ("integer", [Term::BigInteger(value)]) => ExprKind::BigInteger(value.clone()),
        // OTP takes any constant here. lager's transform, written before columns, puts `{Line,Column}` in one.
        ("integer", [Term::Tuple(parts)]) => ExprKind::Tuple(
            parts.iter().map(|part| crate::abstract_term(part, super::describe::WITHIN_INTEGER)).collect(),
        ),
        ("integer", [constant]) => crate::abstract_term(constant, at).into_kind(),
        ("char", [value @ Term::Integer(code)]) => read(value).map_or(ExprKind::Integer(*code), ExprKind::Char),
        ("float", [Term::Float(value)]) => ExprKind::Float(*value),
        // OTP takes any list here, and tools rely on that.
        ("string", [text @ (Term::Nil | Term::Cons(_))]) => {
            read(text).map_or_else(|_| crate::abstract_term(text, at).into_kind(), ExprKind::String)
        }
        ("nil", []) => ExprKind::Nil,
        ("cons", [head, tail]) => ExprKind::Cons(read(head)?, read(tail)?),
        ("tuple", [elements]) => ExprKind::Tuple(read(elements)?),
        ("map", [fields]) => ExprKind::Map(None, read(fields)?),
        ("map", [base, fields]) => ExprKind::Map(Some(read(base)?), read(fields)?),
        ("bin", [segments]) => ExprKind::Binary(read(segments)?),
        ("record", [name, fields]) => record(None, name, fields)?,
        ("record", [base, name, fields]) => record(Some(read(base)?), name, fields)?,
        ("record_field", [base, record, field]) => {
            ExprKind::RecordField(read(base)?, read(record)?, name(field, "atom")?)
        }
        ("record_index", [record, field]) => ExprKind::RecordIndex(read(record)?, name(field, "atom")?),
        ("match", [pattern, value]) => ExprKind::Match(read(pattern)?, read(value)?),
        ("maybe_match", [pattern, value]) => ExprKind::MaybeMatch(read(pattern)?, read(value)?),
        ("op", [op, operand]) => ExprKind::UnaryOp(read(op)?, read(operand)?),
        ("op", [op, left, right]) => ExprKind::BinaryOp(read(op)?, read(left)?, read(right)?),
        ("call", [callee, arguments]) => ExprKind::Call(read(callee)?, read(arguments)?),
        ("executable_line", [index]) => return Ok(crate::counter::new(at, read(index)?)),
        ("remote", [module, function]) => ExprKind::Remote(read(module)?, read(function)?),
        ("block", [body @ Term::Cons(_)]) => ExprKind::Block(read(body)?),
        ("if", [clauses]) => ExprKind::If(read(clauses)?),
        ("case", [subject, clauses]) => ExprKind::Case(read(subject)?, read(clauses)?),
        ("receive", [clauses]) => ExprKind::Receive(read(clauses)?, None),
        ("receive", [clauses, time, body]) => {
            ExprKind::Receive(read(clauses)?, Some(Box::new(Timeout { time: read(time)?, body: read(body)? })))
        }
        ("try", [body, clauses, handlers, after]) => {
            let (body, clauses) = (read(body)?, read(clauses)?);
            ExprKind::Try(Box::new(Try { body, clauses, handlers: read(handlers)?, after: read(after)? }))
        }
        ("catch", [body]) => ExprKind::Catch(read(body)?),
        ("maybe", [body]) => ExprKind::Maybe(read(body)?, None),
        ("maybe", [body, otherwise]) => ExprKind::Maybe(read(body)?, Some(read(otherwise)?)),
        ("named_fun", [name, clauses @ Term::Cons(_)]) => ExprKind::Fun(Some(read(name)?), read(clauses)?),
        ("fun", [fun]) => match tagged(fun) {
            ("clauses", [clauses @ Term::Cons(_)]) => ExprKind::Fun(None, read(clauses)?),
            ("function", [name, arity]) => ExprKind::LocalFun(FunctionName::new(read(name)?, read(arity)?)),
            ("function", [module, name, arity]) => {
                // Before OTP R15 the parts were bare values.
                let part = |part: &Term| {
                    if part.as_tuple().is_some() { read(part) } else { Ok(crate::abstract_term(part, at)) }
                };
                ExprKind::ExternalFun(Box::new([part(module)?, part(name)?, part(arity)?]))
            }
            _ => return Err(bad("a fun", term)),
        },
        ("lc", [elements, qualifiers]) => comprehension(Template::List(one_or_many(elements)?), qualifiers)?,
        ("bc", [bits, qualifiers]) => comprehension(Template::Binary(read(bits)?), qualifiers)?,
        ("mc", [fields, qualifiers]) => comprehension(Template::Map(one_or_many(fields)?), qualifiers)?,
        _ => return Err(bad("an expression", term)),
    };
    Ok(Expr::new(at, kind))
}

/// The name, the location and the arguments of `{type, Location, Name, Arguments}`.
fn type_node(term: &Term) -> Read<(&'static str, Location, Vec<&Term>)> {
    match node(term) {
        ("type", at, [Term::Atom(name), arguments]) => Ok((name.as_str(), at, elements(arguments)?)),
        _ => Err(bad("a type", term)),
    }
}

impl FromTerm for Type {
    fn read(term: &Term) -> Read<Self> {
        recurse(|| ty(term))
    }
}

fn ty(term: &Term) -> Read<Type> {
    let (tag, at, parts) = node(term);
    let kind = match (tag, parts) {
        ("var", [name]) => TypeKind::Var(read(name)?),
        ("atom", [name]) => TypeKind::Atom(read(name)?),
        ("integer", [Term::Integer(value)]) => TypeKind::Integer(*value),
        ("integer", [Term::BigInteger(value)]) => TypeKind::BigInteger(value.clone()),
        ("char", [value]) => TypeKind::Char(read(value)?),
        ("op", [op, operand]) => TypeKind::UnaryOp(read(op)?, read(operand)?),
        ("op", [op, left, right]) => TypeKind::BinaryOp(read(op)?, read(left)?, read(right)?),
        ("paren_type", [parts]) if let [inner] = elements(parts)?[..] => return read(inner),
        ("ann_type", [parts]) if let [variable, inner] = elements(parts)?[..] => {
            // OTP never looks at the name, and Elixir may put any type there.
            let Ok(variable) = name(variable, "var") else { return read(inner) };
            TypeKind::Annotated(variable, read(inner)?)
        }
        ("remote_type", [parts]) if let [module, type_name, arguments] = elements(parts)?[..] => {
            let (module, name) = (name(module, "atom")?, name(type_name, "atom")?);
            TypeKind::Remote(Box::new(RemoteType { module, name, arguments: read(arguments)? }))
        }
        ("user_type", [name, arguments]) => TypeKind::User(read(name)?, read(arguments)?),
        ("type", [name, any]) if is(name, "tuple") && is(any, "any") => TypeKind::AnyTuple,
        ("type", [name, any]) if is(name, "map") && is(any, "any") => TypeKind::AnyMap,
        ("type", [name, arguments]) => builtin_type(read(name)?, arguments)?,
        _ => return Err(bad("a type", term)),
    };
    Ok(Type::new(at, kind))
}

fn builtin_type(type_name: Atom, arguments: &Term) -> Read<TypeKind> {
    Ok(match (type_name.as_str(), &elements(arguments)?[..]) {
        ("union", _) => TypeKind::Union(read(arguments)?),
        ("tuple", _) => TypeKind::Tuple(read(arguments)?),
        ("map", _) => TypeKind::Map(read(arguments)?),
        ("range", [low, high]) => TypeKind::Range(read(low)?, read(high)?),
        ("binary", [size, unit]) => TypeKind::Binary(read(size)?, read(unit)?),
        ("bounded_fun", [fun, constraints]) => TypeKind::BoundedFun(read(fun)?, read(constraints)?),
        ("fun", [product, result]) => {
            let (parameters_at, parameters) = match node(product) {
                ("type", at, [any]) if is(any, "any") => (at, None),
                ("type", at, [tag, parameters]) if is(tag, "product") => (at, Some(read(parameters)?)),
                _ => return Err(bad("the parameters of a fun type", product)),
            };
            TypeKind::Fun(Box::new(FunType { parameters_at, parameters, result: read(result)? }))
        }
        ("record", [record, fields @ ..]) => {
            let (module, name) = match node(record) {
                ("tuple", _, [parts]) if let [module, record] = elements(parts)?[..] => {
                    (Some(name(module, "atom")?), name(record, "atom")?)
                }
                _ => (None, name(record, "atom")?),
            };
            let fields = fields.iter().copied().map(read).collect::<Read<_>>()?;
            TypeKind::Record(Box::new(RecordType { module, name, fields }))
        }
        _ => TypeKind::Builtin(type_name, read(arguments)?),
    })
}
