//! The abstract format of every node, written much as OTP's manual gives it.

use std::sync::Arc;

use diagnostic::{Location, Problem, Severity};
use term::{Atom, FunctionName, Term, recurse};

use super::sink::{Describe, Sink};
use crate::ast::*;

/// The location of the parts of a tuple that a parse transform has put in an `integer` node, and that goes back into one.
pub(super) const WITHIN_INTEGER: Location = Location::at_line(u32::MAX);

/// A list of parts that differ in type.
struct List<Parts>(Parts);

/// One thing, or else one of the format's atoms.
struct Or<'a, Node>(Option<&'a Node>, &'static str);

/// The only element by itself, or else the list.
struct OneOrMany<'a, Node>(&'a [Node]);

/// A list of something made from each element.
struct Each<'a, Node, Part>(&'a [Node], fn(&'a Node) -> Part);

macro_rules! describe {
    ($($(<$($generic:ident),*>)? for $node:ty => |$this:ident, $sink:ident| $body:expr;)*) => {$(
        impl$(<$($generic: Describe),*>)? Describe for $node {
            #[inline(always)]
            fn describe(&self, $sink: &mut impl Sink) {
                let $this = self;
                $body
            }
        }
    )*};
}

macro_rules! tuples {
    ($($arity:literal: A 0, $($part:ident $index:tt),*;)*) => {$(
        describe! {
            <A, $($part),*> for (A, $($part,)*) => |parts, sink| {
                parts.0.open_tuple($arity, sink);
                $(parts.$index.describe(sink);)*
            };
            <A, $($part),*> for List<(A, $($part,)*)> => |list, sink| {
                sink.list($arity);
                list.0.0.describe(sink);
                $(list.0.$index.describe(sink);)*
                sink.nil();
            };
        }
    )*};
}

tuples! {
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
}

impl<Node: Describe + ?Sized> Describe for &Node {
    #[inline(always)]
    fn describe(&self, sink: &mut impl Sink) {
        (**self).describe(sink);
    }
}

/// One of the format's own atoms.
pub(super) struct Tag(pub &'static str);

impl Describe for Tag {
    #[inline(always)]
    fn describe(&self, sink: &mut impl Sink) {
        sink.tag(self.0);
    }

    #[inline(always)]
    fn open_tuple(&self, arity: u8, sink: &mut impl Sink) {
        sink.tagged_tuple(arity, self.0);
    }
}

#[inline(never)]
fn list<Part: Describe>(sink: &mut impl Sink, length: usize, parts: impl Iterator<Item = Part>) {
    if length > 0 {
        sink.list(length);
    }
    for part in parts {
        if sink.is_done() {
            return;
        }
        part.describe(sink);
    }
    sink.nil();
}

impl<Node, Part: Describe> Describe for Each<'_, Node, Part> {
    fn describe(&self, sink: &mut impl Sink) {
        list(sink, self.0.len(), self.0.iter().map(self.1));
    }
}

/// `{Tag, Location, Parts...}`
macro_rules! node {
    ($sink:ident, $tag:expr $(, $part:expr)*) => {
        (Tag($tag), $($part),*).describe($sink)
    };
}

#[inline(always)]
fn atom_node(name: &Name) -> (Tag, Location, Atom) {
    (Tag("atom"), name.at, name.atom)
}

#[inline(always)]
fn var_node(name: &Name) -> (Tag, Location, Atom) {
    (Tag("var"), name.at, name.atom)
}

fn map_tag(op: MapOp) -> &'static str {
    match op {
        MapOp::Assoc => "map_field_assoc",
        MapOp::Exact => "map_field_exact",
    }
}

describe! {
    for Atom => |atom, sink| sink.atom(*atom);
    for i64 => |value, sink| sink.integer(*value);
    for u32 => |value, sink| sink.integer((*value).into());
    for char => |value, sink| u32::from(*value).describe(sink);
    for Arc<str> => |text, sink| sink.string(text);
    for Term => |term, sink| sink.term(term);
    for Location => |location, sink| sink.location(*location);
    for FunctionName => |function, sink| (function.name, function.arity).describe(sink);
    <Node> for Box<Node> => |node, sink| (**node).describe(sink);
    <Node> for [Node] => |nodes, sink| list(sink, nodes.len(), nodes.iter());
    <Node> for Vec<Node> => |nodes, sink| nodes[..].describe(sink);
    <Node> for Or<'_, Node> => |or, sink| match or.0 {
        Some(node) => node.describe(sink),
        None => sink.tag(or.1),
    };
    <Node> for OneOrMany<'_, Node> => |nodes, sink| match nodes.0 {
        [one] => one.describe(sink),
        many => many.describe(sink),
    };

    for Clause => |clause, sink| node!(sink, "clause", clause.at, &clause.patterns, &clause.guards, &clause.body);
    for MapField => |field, sink| node!(sink, map_tag(field.op), field.at, &field.key, &field.value);
    for RecordField => |field, sink| node!(sink, "record_field", field.at, &field.name, &field.value);
    for RecordName => |name, sink| match *name {
        RecordName::Local(name) => sink.atom(name),
        RecordName::Remote(module, name) => (module, name).describe(sink),
        RecordName::Anonymous => sink.nil(),
    };
    for Segment => |segment, sink| {
        let (size, specifiers) = (Or(segment.size.as_ref(), "default"), Or(segment.specifiers.as_ref(), "default"));
        node!(sink, "bin_element", segment.at, &segment.value, size, specifiers)
    };
    for Specifier => |specifier, sink| match &specifier.value {
        Some(value) => (specifier.name, value).describe(sink),
        None => sink.atom(specifier.name),
    };
    for Qualifier => |qualifier, sink| match qualifier {
        Qualifier::Filter(test) => test.describe(sink),
        Qualifier::Zip(at, generators) => recurse(|| node!(sink, "zip", at, generators)),
        Qualifier::Generator(Generator { at, strict, pattern, source }) => {
            let tag = |relaxed, strict_tag| if *strict { strict_tag } else { relaxed };
            match pattern {
                GeneratorPattern::List(list) => node!(sink, tag("generate", "generate_strict"), at, list, source),
                GeneratorPattern::Binary(bits) => node!(sink, tag("b_generate", "b_generate_strict"), at, bits, source),
                GeneratorPattern::Map(field) => node!(sink, tag("m_generate", "m_generate_strict"), at, field, source),
            }
        }
    };

    for MapFieldType => |field, sink| node!(sink, "type", field.at, Tag(map_tag(field.op)), List((&field.key, &field.value)));
    for FieldType => |field, sink| {
        node!(sink, "type", field.at, Tag("field_type"), List((atom_node(&field.name), &field.ty)))
    };
    for Constraint => |constraint, sink| {
        let is_subtype = (Tag("atom"), constraint.at, Tag("is_subtype"));
        let arguments = List((var_node(&constraint.variable), &constraint.ty));
        node!(sink, "type", constraint.at, Tag("constraint"), List((is_subtype, arguments)))
    };
    for FieldDefinition => |field, sink| {
        if field.ty.is_some() {
            sink.tagged_tuple(3, "typed_record_field");
        }
        match &field.default {
            Some(default) => node!(sink, "record_field", field.at, atom_node(&field.name), default),
            None => node!(sink, "record_field", field.at, atom_node(&field.name)),
        }
        if let Some(ty) = &field.ty {
            ty.describe(sink);
        }
    };
    for Spec => |spec, sink| match spec.module {
        Some(module) => ((module, spec.function.name, spec.function.arity), &spec.signatures).describe(sink),
        None => (spec.function, &spec.signatures).describe(sink),
    };
}

impl Describe for Expr {
    #[inline(never)]
    fn describe(&self, sink: &mut impl Sink) {
        match self.kind {
            ExprKind::Var(name) => node!(sink, "var", self.at, name),
            ExprKind::Atom(name) => node!(sink, "atom", self.at, name),
            _ if sink.is_done() => {}
            _ => recurse(|| expr(self.at, &self.kind, sink)),
        }
    }
}

fn expr(at: Location, kind: &ExprKind, sink: &mut impl Sink) {
    match kind {
        ExprKind::Var(name) => node!(sink, "var", at, name),
        ExprKind::Atom(name) => node!(sink, "atom", at, name),
        ExprKind::Integer(value) => node!(sink, "integer", at, value),
        ExprKind::BigInteger(value) => node!(sink, "integer", at, Term::BigInteger(value.clone())),
        ExprKind::Char(value) => node!(sink, "char", at, value),
        ExprKind::Float(value) => node!(sink, "float", at, Term::Float(*value)),
        ExprKind::String(text) => node!(sink, "string", at, text),
        ExprKind::Nil => node!(sink, "nil", at),
        ExprKind::Cons(head, tail) => node!(sink, "cons", at, head, tail),
        ExprKind::Tuple(parts) if parts.first().is_some_and(|part| part.at == WITHIN_INTEGER) => {
            node!(sink, "integer", at, Term::tuple(parts.iter().filter_map(|part| crate::normalise(part).ok())))
        }
        ExprKind::Tuple(elements) => node!(sink, "tuple", at, elements),
        ExprKind::Map(None, fields) => node!(sink, "map", at, fields),
        ExprKind::Map(Some(base), fields) => node!(sink, "map", at, base, fields),
        ExprKind::Binary(segments) => node!(sink, "bin", at, segments),
        ExprKind::Record(record) => match &record.base {
            Some(base) => node!(sink, "record", at, base, record.name, &record.fields),
            None => node!(sink, "record", at, record.name, &record.fields),
        },
        ExprKind::RecordField(base, name, field) => node!(sink, "record_field", at, base, name, atom_node(field)),
        ExprKind::RecordIndex(name, field) => node!(sink, "record_index", at, name, atom_node(field)),
        ExprKind::Match(pattern, value) => node!(sink, "match", at, pattern, value),
        ExprKind::MaybeMatch(pattern, value) => node!(sink, "maybe_match", at, pattern, value),
        ExprKind::UnaryOp(op, operand) => node!(sink, "op", at, Tag(op.as_str()), operand),
        ExprKind::BinaryOp(op, left, right) => node!(sink, "op", at, Tag(op.as_str()), left, right),
        ExprKind::Call(callee, arguments) if let Some(index) = crate::counter::index(callee, arguments) => {
            node!(sink, "executable_line", at, index)
        }
        ExprKind::Call(callee, arguments) => node!(sink, "call", at, callee, arguments),
        ExprKind::Remote(module, function) => node!(sink, "remote", at, module, function),
        ExprKind::Block(body) => node!(sink, "block", at, body),
        ExprKind::If(clauses) => node!(sink, "if", at, clauses),
        ExprKind::Case(subject, clauses) => node!(sink, "case", at, subject, clauses),
        ExprKind::Receive(clauses, None) => node!(sink, "receive", at, clauses),
        ExprKind::Receive(clauses, Some(timeout)) => node!(sink, "receive", at, clauses, &timeout.time, &timeout.body),
        ExprKind::Try(parts) => node!(sink, "try", at, &parts.body, &parts.clauses, &parts.handlers, &parts.after),
        ExprKind::Catch(body) => node!(sink, "catch", at, body),
        ExprKind::Maybe(body, None) => node!(sink, "maybe", at, body),
        ExprKind::Maybe(body, Some(rest)) => node!(sink, "maybe", at, body, (Tag("else"), rest.at, &rest.clauses)),
        ExprKind::Fun(None, clauses) => node!(sink, "fun", at, (Tag("clauses"), clauses)),
        ExprKind::Fun(Some(name), clauses) => node!(sink, "named_fun", at, name, clauses),
        ExprKind::LocalFun(function) => node!(sink, "fun", at, (Tag("function"), function.name, function.arity)),
        ExprKind::ExternalFun(parts) => node!(sink, "fun", at, (Tag("function"), &parts[0], &parts[1], &parts[2])),
        ExprKind::Comprehension(comprehension) => match (&comprehension.template, &comprehension.qualifiers) {
            (Template::List(elements), qualifiers) => node!(sink, "lc", at, OneOrMany(elements), qualifiers),
            (Template::Binary(bits), qualifiers) => node!(sink, "bc", at, bits, qualifiers),
            (Template::Map(fields), qualifiers) => node!(sink, "mc", at, OneOrMany(fields), qualifiers),
        },
    }
}

impl Describe for Type {
    #[inline(never)]
    fn describe(&self, sink: &mut impl Sink) {
        if !sink.is_done() {
            recurse(|| ty(self.at, &self.kind, sink));
        }
    }
}

fn ty(at: Location, kind: &TypeKind, sink: &mut impl Sink) {
    match kind {
        TypeKind::Var(name) => node!(sink, "var", at, name),
        TypeKind::Atom(name) => node!(sink, "atom", at, name),
        TypeKind::Integer(value) => node!(sink, "integer", at, value),
        TypeKind::BigInteger(value) => node!(sink, "integer", at, Term::BigInteger(value.clone())),
        TypeKind::Char(value) => node!(sink, "char", at, value),
        TypeKind::UnaryOp(op, operand) => node!(sink, "op", at, Tag(op.as_str()), operand),
        TypeKind::BinaryOp(op, left, right) => node!(sink, "op", at, Tag(op.as_str()), left, right),
        TypeKind::Annotated(name, inner) => node!(sink, "ann_type", at, List((var_node(name), inner))),
        TypeKind::Union(members) => node!(sink, "type", at, Tag("union"), members),
        TypeKind::Range(low, high) => node!(sink, "type", at, Tag("range"), List((low, high))),
        TypeKind::Binary(size, unit) => node!(sink, "type", at, Tag("binary"), List((size, unit))),
        TypeKind::AnyTuple => node!(sink, "type", at, Tag("tuple"), Tag("any")),
        TypeKind::Tuple(elements) => node!(sink, "type", at, Tag("tuple"), elements),
        TypeKind::AnyMap => node!(sink, "type", at, Tag("map"), Tag("any")),
        TypeKind::Map(fields) => node!(sink, "type", at, Tag("map"), fields),
        TypeKind::Record(record) => node!(sink, "type", at, Tag("record"), RecordParts(at, record)),
        TypeKind::Fun(fun) => match &fun.parameters {
            Some(parameters) => {
                let product = (Tag("type"), fun.parameters_at, Tag("product"), parameters);
                node!(sink, "type", at, Tag("fun"), List((product, &fun.result)));
            }
            None => {
                node!(sink, "type", at, Tag("fun"), List(((Tag("type"), fun.parameters_at, Tag("any")), &fun.result)))
            }
        },
        TypeKind::BoundedFun(fun, constraints) => node!(sink, "type", at, Tag("bounded_fun"), List((fun, constraints))),
        TypeKind::Builtin(name, arguments) => node!(sink, "type", at, name, arguments),
        TypeKind::User(name, arguments) => node!(sink, "user_type", at, name, arguments),
        TypeKind::Remote(remote) => {
            let parts = List((atom_node(&remote.module), atom_node(&remote.name), &remote.arguments));
            node!(sink, "remote_type", at, parts);
        }
    }
}

/// `[Name | Fields]` in a record type.
struct RecordParts<'a>(Location, &'a RecordType);

impl Describe for RecordParts<'_> {
    fn describe(&self, sink: &mut impl Sink) {
        let RecordParts(at, record) = self;
        sink.list(1 + record.fields.len());
        match &record.module {
            Some(module) => node!(sink, "tuple", at, List((atom_node(module), atom_node(&record.name)))),
            None => atom_node(&record.name).describe(sink),
        }
        record.fields.iter().for_each(|field| field.describe(sink));
        sink.nil();
    }
}

impl Describe for Form {
    fn describe(&self, sink: &mut impl Sink) {
        match self {
            Form::Function(Function { at, name, clauses }) => {
                node!(sink, "function", at, name.name, name.arity, clauses)
            }
            Form::Attribute(at, value) => attribute(*at, value, sink),
            Form::Problem(found) => problem(found, sink),
            Form::Eof(at) => node!(sink, "eof", at),
        }
    }
}

fn attribute(at: Location, attribute: &Attribute, sink: &mut impl Sink) {
    match attribute {
        Attribute::Module(name) => node!(sink, "attribute", at, Tag("module"), name),
        Attribute::Export(functions) => node!(sink, "attribute", at, Tag("export"), functions),
        Attribute::Import(module, functions) => node!(sink, "attribute", at, Tag("import"), (module, functions)),
        Attribute::ImportRecord(module, names) => node!(sink, "attribute", at, Tag("import_record"), (module, names)),
        Attribute::File(name, line) => node!(sink, "attribute", at, Tag("file"), (name, line)),
        Attribute::Record(RecordDefinition { name, native, fields }) => {
            node!(sink, "attribute", at, Tag(if *native { "native_record" } else { "record" }), (name, fields));
        }
        Attribute::Type(definition) => {
            let value = (definition.name, &definition.body, Each(&definition.parameters, var_node));
            node!(sink, "attribute", at, Tag(definition.kind.keyword()), value);
        }
        Attribute::Spec(spec) => node!(sink, "attribute", at, Tag("spec"), spec),
        Attribute::Callback(spec) => node!(sink, "attribute", at, Tag("callback"), spec),
        Attribute::DocText(name, text) => node!(sink, "attribute", at, name, text),
        Attribute::Other(name, value) => node!(sink, "attribute", at, name, value),
    }
}

fn problem(problem: &Problem, sink: &mut impl Sink) {
    let tag = if problem.severity == Severity::Error { "error" } else { "warning" };
    let at = Or(problem.location.as_ref(), "none");
    match &problem.reason {
        Some(reason) => node!(sink, tag, (at, reason.module, &reason.descriptor)),
        // `erl_parse:format_error/1` gives any text back as it is.
        None => node!(sink, tag, (at, Tag("erl_parse"), Term::string(&problem.message))),
    }
}
