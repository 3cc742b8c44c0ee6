//! Attributes. Most are read as expressions, and then checked for the shape that their name calls for.

use diagnostic::{Location, Problem};
use erl_scan::TokenKind as T;
use term::{Atom, FunctionName, Release, Term, atom};

use super::types::bad_type_variable;
use super::{Parsed, Parser, error_at, saturate};
use crate::ast::{
    Attribute, BinaryOp, Expr, ExprKind, FieldDefinition, Form, MapField, MapOp, Name, RecordDefinition, Type,
    TypeDefinition, TypeDefinitionKind,
};
use crate::literal::normalise_attribute;
use crate::normalise;

type Field = (Expr, Option<Type>);

/// What follows an attribute's name.
enum Value {
    /// One or more expressions.
    Plain(Vec<Expr>),
    /// `Head :: Type`
    Typed(Expr, Type),
    /// `Name, {Fields}`, with a type on at least one field.
    Fields(Expr, Vec<Field>),
}

impl Parser<'_> {
    /// From the name after the `-`.
    pub(super) fn attribute(&mut self) -> Parsed<Form> {
        let name = self.atom()?;
        let attribute = match name.atom.as_str() {
            "spec" => Attribute::Spec(self.optional_parentheses(Self::spec)?),
            "callback" => Attribute::Callback(self.optional_parentheses(Self::spec)?),
            "record" if self.since_29() => self.record_definition()?,
            _ => match self.attribute_value()? {
                Value::Plain(values) => plain_attribute(name, values, self.release)?,
                typed => typed_attribute(name, typed, self.release)?,
            },
        };
        Ok(Form::Attribute(self.span(0, name.at), attribute))
    }

    fn optional_parentheses<V>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<V>) -> Parsed<V> {
        let opened = self.eat(T::OpenParen);
        let value = inner(self)?;
        if opened {
            self.expect(T::CloseParen)?;
        }
        Ok(value)
    }

    fn attribute_value(&mut self) -> Parsed<Value> {
        let (start, opened) = (self.index, self.eat(T::OpenParen));
        let mut first = self.expr()?;
        // Parentheses around a single expression belong to that expression, which may go on after them.
        let grouped = opened && self.eat(T::CloseParen);
        if grouped {
            first = self.expr_after(start, first)?;
        }
        let value = if self.eat(T::DoubleColon) {
            Value::Typed(first, self.top_type()?)
        } else if self.eat(T::Comma) {
            self.fields_or_exprs(first)?
        } else {
            Value::Plain(vec![first])
        };
        if opened && !grouped {
            self.expect(T::CloseParen)?;
        }
        Ok(value)
    }

    /// What follows `first`: a tuple with types in it, or expressions.
    fn fields_or_exprs(&mut self, first: Expr) -> Parsed<Value> {
        let second = if self.at(T::OpenBrace) {
            let (start, at) = (self.index, self.token.at);
            let fields = self.enclosed(T::OpenBrace, T::CloseBrace, |parser| {
                Ok((parser.expr()?, parser.eat(T::DoubleColon).then(|| parser.top_type()).transpose()?))
            })?;
            if fields.iter().any(|(_, ty)| ty.is_some()) {
                return Ok(Value::Fields(first, fields));
            }
            let tuple = ExprKind::Tuple(fields.into_iter().map(|(field, _)| field).collect());
            self.expr_after(start, Expr::new(self.span(start, at), tuple))?
        } else {
            self.expr()?
        };
        let mut values = self.more(second, T::Comma, Self::expr)?;
        values.insert(0, first);
        Ok(Value::Plain(values))
    }

    /// From OTP 29, `-record` has a grammar of its own.
    fn record_definition(&mut self) -> Parsed<Attribute> {
        let opened = self.at(T::OpenParen);
        let (native, value) = self.optional_parentheses(|parser| {
            let at = parser.token.at;
            let native = parser.eat(T::Hash);
            if !native && matches!(parser.second(), T::OpenParen | T::Colon) {
                parser.spec()?;
                return Ok((false, Value::Plain(vec![Expr::new(at, ExprKind::Nil)])));
            }
            let name = if native { parser.record_name()? } else { parser.atom()? };
            let after_name = parser.index;
            let comma = if native { Ok(at) } else { parser.expect(T::Comma) };
            match comma.and_then(|_| parser.fields_or_exprs(Expr::new(name.at, ExprKind::Atom(name.atom)))) {
                // OTP's grammar has a rule for a name that nothing sensible follows.
                Err(_) if !opened && parser.index == after_name => Err(bad_declaration(at, "record")),
                value => Ok((native, value?)),
            }
        })?;
        match value {
            Value::Plain(values) => untyped_record(values, native),
            Value::Fields(name, fields) => record(&name, fields, native),
            Value::Typed(head, _) => Err(bad_declaration(head.first_location(), "record")),
        }
    }
}

fn bad_declaration(at: Location, what: &str) -> Box<Problem> {
    super::formatted_error(at, "bad_declaration", "bad ~w declaration", &[&what])
}

fn bad(expr: &Expr, message: &str) -> Box<Problem> {
    error_at(expr.first_location(), "bad_attribute", message)
}

fn typed_attribute(name: Name, value: Value, release: Release) -> Parsed<Attribute> {
    let kind = match name.atom.as_str() {
        "type" => Some(TypeDefinitionKind::Type),
        "opaque" => Some(TypeDefinitionKind::Opaque),
        "nominal" if release >= Release::Otp28 => Some(TypeDefinitionKind::Nominal),
        "record" | "native_record" => None,
        _ => return Err(error_at(name.at, "bad_attribute", "bad attribute")),
    };
    match (kind, value) {
        (None, Value::Fields(head, fields)) if name.atom == atom!("record") && head.as_atom().is_some() => {
            return record(&head, fields, false);
        }
        (Some(kind), Value::Typed(head, body)) => {
            if let ExprKind::Call(callee, arguments) = &head.kind
                && let Some(name) = callee.as_atom()
            {
                let parameters = type_parameters(arguments)?;
                return Ok(Attribute::Type(Box::new(TypeDefinition { kind, name, parameters, body })));
            }
        }
        _ => {}
    }
    Err(bad_declaration(name.at, name.atom.as_str()))
}

fn type_parameters(arguments: &[Expr]) -> Parsed<Vec<Name>> {
    if let Some(wildcard) = arguments.iter().find(|argument| argument.kind == ExprKind::Var(Atom::UNDERSCORE)) {
        return Err(bad_type_variable(wildcard.at));
    }
    let parameter = |argument: &Expr| match argument.kind {
        ExprKind::Var(atom) => Ok(Name { at: argument.at, atom }),
        _ => Err(bad_type_variable(argument.first_location())),
    };
    arguments.iter().map(parameter).collect()
}

fn untyped_record(values: Vec<Expr>, native: bool) -> Parsed<Attribute> {
    let at = values[0].first_location();
    match <[Expr; 2]>::try_from(values) {
        Ok([name, tuple]) if name.as_atom().is_some() => {
            let at = tuple.first_location();
            let ExprKind::Tuple(fields) = tuple.into_kind() else {
                return Err(error_at(at, "bad_declaration", "bad record declaration"));
            };
            record(&name, fields.into_iter().map(|field| (field, None)).collect(), native)
        }
        _ => Err(bad_declaration(at, "record")),
    }
}

fn record(name: &Expr, fields: Vec<Field>, native: bool) -> Parsed<Attribute> {
    let definition = |(field, ty): Field| {
        let first = field.first_location();
        let (name, default) = match field.as_atom() {
            Some(atom) => (Some(Name { at: field.at, atom }), None),
            None => match field.into_kind() {
                ExprKind::Match(name, default) => {
                    (name.as_atom().map(|atom| Name { at: name.at, atom }), Some(*default))
                }
                _ => (None, None),
            },
        };
        let name = name.ok_or_else(|| error_at(first, "bad_attribute", "bad record field"))?;
        Ok(FieldDefinition { at: name.at, name, default, ty })
    };
    let name = name.as_atom().ok_or_else(|| bad_declaration(name.first_location(), "record"))?;
    let fields = fields.into_iter().map(definition).collect::<Parsed<_>>()?;
    Ok(Attribute::Record(RecordDefinition { name, native, fields }))
}

fn plain_attribute(name: Name, values: Vec<Expr>, release: Release) -> Parsed<Attribute> {
    let (what, first) = (name.atom.as_str(), &values[0]);
    let malformed = |expr: &Expr| bad_declaration(expr.first_location(), what);
    let second_or_first = values.get(1).unwrap_or(first);
    let since_29 = release >= Release::Otp29;
    Ok(match (what, first.as_atom(), &values[1..]) {
        ("module", Some(module), []) => Attribute::Module(module),
        ("module", Some(module), [parameters]) => {
            let variables = list_of(parameters, "bad variable list", |element| match element.kind {
                ExprKind::Var(name) => Some(Ok(Term::from(name))),
                _ => None,
            })?;
            Attribute::Other(name.atom, Term::tuple([module.into(), Term::list(variables)]))
        }
        ("module", ..) => return Err(malformed(first)),
        ("export", _, []) => Attribute::Export(function_names(first)?),
        ("import", Some(module), [functions]) => Attribute::Import(module, function_names(functions)?),
        ("import_record", Some(module), [names]) if since_29 => {
            Attribute::ImportRecord(module, list_of(names, "bad native record name", |name| name.as_atom().map(Ok))?)
        }
        ("export" | "import", ..) => return Err(malformed(second_or_first)),
        ("import_record", ..) if since_29 => return Err(malformed(second_or_first)),
        ("record", ..) => untyped_record(values, false)?,
        ("native_record", ..) if since_29 => {
            return Err(error_at(name.at, "bad_declaration", "bad native record definition"));
        }
        ("file", _, rest) => match (&first.kind, rest) {
            (ExprKind::String(file), [line]) if let Some(line) = as_count(line) => Attribute::File(file.clone(), line),
            _ => return Err(malformed(first)),
        },
        ("doc" | "moduledoc", _, []) if let ExprKind::String(text) = &first.kind => {
            Attribute::DocText(name.atom, text.clone())
        }
        ("doc" | "moduledoc", _, []) => Attribute::Other(name.atom, documentation(first, what == "doc")?),
        ("doc" | "moduledoc", ..) => return Err(bad_declaration(first.first_location(), "doc")),
        (_, _, []) => Attribute::Other(name.atom, normalise_attribute(first).map_err(|_| bad(first, "bad attribute"))?),
        (_, _, [second, ..]) => return Err(bad(second, "bad attribute")),
    })
}

fn as_count(expr: &Expr) -> Option<u32> {
    match expr.kind {
        ExprKind::Integer(value) => Some(saturate(&value.into())),
        ExprKind::BigInteger(_) => Some(u32::MAX),
        _ => None,
    }
}

/// The elements of a proper list. Where `element` gives nothing, the error is `message`.
fn list_of<V>(mut list: &Expr, message: &str, element: impl Fn(&Expr) -> Option<Parsed<V>>) -> Parsed<Vec<V>> {
    let mut elements = Vec::new();
    while let ExprKind::Cons(head, tail) = &list.kind
        && let Some(value) = element(head)
    {
        elements.push(value?);
        list = tail;
    }
    if matches!(list.kind, ExprKind::Nil) { Ok(elements) } else { Err(bad(list, message)) }
}

fn function_names(list: &Expr) -> Parsed<Vec<FunctionName>> {
    list_of(list, "bad Name/Arity", |element| {
        let ExprKind::BinaryOp(BinaryOp::Divide, name, arity) = &element.kind else { return None };
        Some(match (name.as_atom(), as_count(arity)) {
            (Some(name), Some(arity)) => Ok(FunctionName::new(name, arity)),
            (Some(_), None) => Err(bad(arity, "bad function arity")),
            (None, _) => Err(bad(name, "bad function name")),
        })
    })
}

/// The value of `-doc` or `-moduledoc`, if it is no string: a binary, a file, `hidden`, a boolean or metadata.
fn documentation(value: &Expr, allows_equiv: bool) -> Parsed<Term> {
    let not_a_term = |_| bad(value, "bad attribute");
    let pair = |field: &MapField| {
        if field.op == MapOp::Exact {
            return Err(bad(&field.key, "bad attribute"));
        }
        let key = normalise(&field.key).map_err(not_a_term)?;
        let is_call = matches!(field.value.kind, ExprKind::Call(..));
        if allows_equiv && is_call && key == atom!("equiv").into() {
            return Ok((key, field.value.to_term()));
        }
        Ok((key, normalise_attribute(&field.value).map_err(not_a_term)?))
    };
    let term = match &value.kind {
        ExprKind::Map(None, fields) => Some(Term::map(fields.iter().map(pair).collect::<Parsed<Vec<_>>>()?)),
        ExprKind::Binary(_) => Some(normalise(value).map_err(not_a_term)?).filter(|term| term.as_binary().is_some()),
        ExprKind::Atom(atom) if matches!(atom.as_str(), "true" | "false" | "hidden") => Some((*atom).into()),
        ExprKind::Tuple(elements) => match &elements[..] {
            [tag, Expr { kind: ExprKind::String(_), .. }] if tag.as_atom() == Some(atom!("file")) => {
                normalise(value).ok()
            }
            _ => None,
        },
        _ => None,
    };
    term.ok_or_else(|| bad_declaration(value.first_location(), "doc"))
}
