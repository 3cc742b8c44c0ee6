//! Types and function specifications.

use diagnostic::Location;
use erl_scan::TokenKind as T;
use term::{Atom, FunctionName, Term, atom};

use super::expr::{Level, infix_operator, prefix_operator};
use super::{Parsed, Parser, error_at};
use crate::ast::{Constraint, FieldType, FunType, MapFieldType, Name, RecordType, RemoteType, Spec, Type, TypeKind};
use crate::internal::is_builtin_type;

impl Parser<'_> {
    /// What follows `-spec` or `-callback`, without parentheses around it.
    pub(super) fn spec(&mut self) -> Parsed<Spec> {
        let first = self.atom()?.atom;
        let (module, name) = if self.eat(T::Colon) { (Some(first), self.atom()?.atom) } else { (None, first) };
        let signatures = self.separated(T::Semicolon, Self::signature)?;
        let first = match &signatures[0].kind {
            TypeKind::BoundedFun(fun, _) => fun,
            _ => &signatures[0],
        };
        let arity = match &first.kind {
            TypeKind::Fun(fun) => fun.parameters.as_ref().map(Vec::len),
            _ => None,
        };
        let arity = arity.ok_or_else(|| error_at(first.at, "bad_declaration", "bad spec declaration"))?;
        Ok(Spec { module, function: FunctionName::new(name, arity as u32), signatures })
    }

    fn signature(&mut self) -> Parsed<Type> {
        let (start, fun) = (self.index, self.fun_type()?);
        if !self.eat(T::When) {
            return Ok(fun);
        }
        let constraints = self.separated(T::Comma, Self::constraint)?;
        Ok(Type::new(self.span(start, fun.at), TypeKind::BoundedFun(Box::new(fun), constraints)))
    }

    fn constraint(&mut self) -> Parsed<Constraint> {
        let (variable, ty) = if matches!(self.token.kind, T::Atom(_)) {
            self.subtype_constraint()?
        } else {
            let variable = self.variable()?;
            self.expect(T::DoubleColon)?;
            (variable, self.top_type()?)
        };
        if variable.atom == Atom::UNDERSCORE {
            return Err(bad_type_variable(variable.at));
        }
        Ok(Constraint { at: variable.at, variable, ty })
    }

    /// The old notation, `is_subtype(Variable, Type)`.
    fn subtype_constraint(&mut self) -> Parsed<(Name, Type)> {
        let name = self.atom()?;
        self.expect(T::OpenParen)?;
        let arguments = self.separated(T::Comma, Self::top_type)?;
        self.expect(T::CloseParen)?;
        match <[Type; 2]>::try_from(arguments) {
            Ok([variable, ty]) if name.atom == atom!("is_subtype") => match variable.kind {
                TypeKind::Var(atom) => Ok((Name { at: variable.at, atom }, ty)),
                _ => Err(bad_type_variable(variable.first_location())),
            },
            _ => Err(super::formatted_error(
                name.at,
                "unsupported_constraint",
                "unsupported constraint ~w",
                &[&name.atom],
            )),
        }
    }

    fn fun_type(&mut self) -> Parsed<Type> {
        let (start, at) = (self.index, self.token.at);
        let parameters = if self.at(T::OpenParen) && self.second() == T::Ellipsis {
            self.bump();
            self.bump();
            self.expect(T::CloseParen)?;
            None
        } else {
            Some(self.type_arguments()?)
        };
        self.expect(T::Arrow)?;
        let fun = FunType { parameters_at: at, parameters, result: self.top_type()? };
        Ok(Type::new(self.span(start, at), TypeKind::Fun(Box::new(fun))))
    }

    fn type_arguments(&mut self) -> Parsed<Vec<Type>> {
        self.enclosed(T::OpenParen, T::CloseParen, Self::top_type)
    }

    fn at_annotation(&self) -> bool {
        matches!(self.token.kind, T::Var(_)) && self.second() == T::DoubleColon
    }

    pub(super) fn top_type(&mut self) -> Parsed<Type> {
        let start = self.index;
        if self.at_annotation() {
            let name = self.variable()?;
            self.bump();
            let ty = self.nested(Self::top_type)?;
            return Ok(Type::new(self.span(start, name.at), TypeKind::Annotated(name, Box::new(ty))));
        }
        let first = self.range_type()?;
        if !self.at(T::Bar) {
            return Ok(first);
        }
        let at = first.first_location();
        let mut members =
            self.more(
                first,
                T::Bar,
                |parser| {
                    if parser.at_annotation() { parser.top_type() } else { parser.range_type() }
                },
            )?;
        // As in OTP, a union in parentheses merges with this one only when it comes last.
        if let Some(last) = members.pop_if(|last| matches!(last.kind, TypeKind::Union(_)))
            && let TypeKind::Union(inner) = last.into_kind()
        {
            members.extend(inner);
        }
        Ok(Type::new(self.span(start, at), TypeKind::Union(members)))
    }

    fn range_type(&mut self) -> Parsed<Type> {
        let (start, low) = (self.index, self.type_operation(Level::Add)?);
        if !self.eat(T::Range) {
            return Ok(low);
        }
        let high = self.type_operation(Level::Add)?;
        if self.at(T::Range) {
            return Err(self.unexpected());
        }
        Ok(Type::new(self.span(start, low.at), TypeKind::Range(Box::new(low), Box::new(high))))
    }

    fn type_operation(&mut self, floor: Level) -> Parsed<Type> {
        let (start, mut left) = (self.index, self.nested(Self::primary_type)?);
        while let Some((op, _, right_level)) = infix_operator(self.token.kind).filter(|(_, level, _)| *level >= floor) {
            let (at, right) = (self.bump(), self.type_operation(right_level)?);
            left = Type::new(self.span(start, at), TypeKind::BinaryOp(op, Box::new(left), Box::new(right)));
        }
        Ok(left)
    }

    fn primary_type(&mut self) -> Parsed<Type> {
        let (start, at) = (self.index, self.token.at);
        let kind = match self.token.kind {
            T::Var(name) => TypeKind::Var(self.name(name).atom),
            T::Atom(_) => self.named_type()?,
            T::Char(value) => {
                self.bump();
                TypeKind::Char(value)
            }
            T::Integer(_) | T::LargeInteger(_) => match self.integer()? {
                Term::BigInteger(value) => TypeKind::BigInteger(value),
                small => TypeKind::Integer(small.as_i64().unwrap_or_default()),
            },
            T::OpenBrace => TypeKind::Tuple(self.enclosed(T::OpenBrace, T::CloseBrace, Self::top_type)?),
            T::OpenBracket => self.list_type()?,
            T::OpenBinary => self.binary_type()?,
            T::Hash => self.map_or_record_type()?,
            T::OpenParen => {
                self.bump();
                let inner = self.top_type()?;
                self.expect(T::CloseParen)?;
                return Ok(inner);
            }
            T::Fun => {
                self.bump();
                self.expect(T::OpenParen)?;
                let any = Type::new(at, TypeKind::Builtin(atom!("fun"), Vec::new()));
                let fun = if self.at(T::CloseParen) { any } else { self.fun_type()? };
                self.expect(T::CloseParen)?;
                return Ok(fun);
            }
            kind => {
                let op = prefix_operator(kind).ok_or_else(|| self.unexpected())?;
                self.bump();
                TypeKind::UnaryOp(op, Box::new(self.type_operation(Level::Prefix)?))
            }
        };
        Ok(Type::new(self.span(start, at), kind))
    }

    fn named_type(&mut self) -> Parsed<TypeKind> {
        let first = self.atom()?;
        if self.eat(T::Colon) {
            let remote = RemoteType { module: first, name: self.atom()?, arguments: self.type_arguments()? };
            return Ok(TypeKind::Remote(Box::new(remote)));
        }
        if !self.at(T::OpenParen) {
            return Ok(TypeKind::Atom(first.atom));
        }
        let (name, arguments) = (first.atom, self.type_arguments()?);
        Ok(match (name.as_str(), arguments.len() as u32) {
            ("tuple", 0) => TypeKind::AnyTuple,
            ("map", 0) => TypeKind::AnyMap,
            (_, arity) if is_builtin_type(FunctionName::new(name, arity), self.release) => {
                TypeKind::Builtin(name, arguments)
            }
            _ => TypeKind::User(name, arguments),
        })
    }

    fn list_type(&mut self) -> Parsed<TypeKind> {
        self.bump();
        if self.eat(T::CloseBracket) {
            return Ok(TypeKind::Builtin(atom!("nil"), Vec::new()));
        }
        let element = self.top_type()?;
        let name = if self.eat(T::Comma) {
            self.expect(T::Ellipsis)?;
            atom!("nonempty_list")
        } else {
            atom!("list")
        };
        self.expect(T::CloseBracket)?;
        Ok(TypeKind::Builtin(name, vec![element]))
    }

    /// `<<_:Size, _:_*Unit>>`, of which either part may be left out.
    fn binary_type(&mut self) -> Parsed<TypeKind> {
        let at = self.bump();
        let (mut size, mut unit) = (None, None);
        let mut more = !self.at(T::CloseBinary);
        while more {
            let first = self.variable()?;
            self.expect(T::Colon)?;
            let is_unit = size.is_some() || (matches!(self.token.kind, T::Var(_)) && self.second() == T::Star);
            let second = if is_unit { self.variable()? } else { first };
            if is_unit {
                self.expect(T::Star)?;
            }
            *(if is_unit { &mut unit } else { &mut size }) = Some(self.range_type()?);
            if let Some(wrong) = [first, second].iter().find(|name| name.atom != Atom::UNDERSCORE) {
                return Err(error_at(wrong.at, "bad_binary_type", "Bad binary type"));
            }
            more = !is_unit && self.eat(T::Comma);
        }
        self.expect(T::CloseBinary)?;
        let or_zero = |part: Option<Type>| {
            Box::new(part.unwrap_or_else(|| Type::new(Location::at_line(at.line()), TypeKind::Integer(0))))
        };
        Ok(TypeKind::Binary(or_zero(size), or_zero(unit)))
    }

    fn map_or_record_type(&mut self) -> Parsed<TypeKind> {
        self.bump();
        if self.at(T::OpenBrace) {
            let field = |parser: &mut Self| {
                let key = parser.top_type()?;
                let (at, op) = parser.map_operator()?;
                Ok(MapFieldType { at, op, key, value: parser.top_type()? })
            };
            return self.enclosed(T::OpenBrace, T::CloseBrace, field).map(TypeKind::Map);
        }
        let first = self.atom()?;
        let (module, name) =
            if self.since_29() && self.eat(T::Colon) { (Some(first), self.record_name()?) } else { (None, first) };
        let fields = self.enclosed(T::OpenBrace, T::CloseBrace, |parser| {
            let name = parser.atom()?;
            parser.expect(T::DoubleColon)?;
            Ok(FieldType { at: name.at, name, ty: parser.top_type()? })
        })?;
        Ok(TypeKind::Record(Box::new(RecordType { module, name, fields })))
    }
}

pub(super) fn bad_type_variable(at: Location) -> Box<diagnostic::Problem> {
    error_at(at, "bad_type_variable", "bad type variable")
}
