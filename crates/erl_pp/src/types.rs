//! Types and function specifications.

use erl_parse::ast::{FunType, Spec, Type, TypeKind};
use term::print;

use crate::expr::{ADD, ANY, PREFIX, PRIMARY, Precedence, infix};
use crate::page::Page;

const RANGE: Precedence = ADD - 1;

fn precedence(kind: &TypeKind) -> Precedence {
    match kind {
        TypeKind::Annotated(..) | TypeKind::Union(_) => ANY,
        TypeKind::Range(..) => RANGE,
        TypeKind::BinaryOp(op, ..) => infix(*op)[1],
        TypeKind::UnaryOp(..) | TypeKind::Integer(..0) => PREFIX,
        _ => PRIMARY,
    }
}

impl Page {
    pub(crate) fn ty(&mut self, ty: &Type) -> &mut Self {
        self.type_operand(ty, ANY)
    }

    fn type_operand(&mut self, ty: &Type, place: Precedence) -> &mut Self {
        self.parenthesised(precedence(&ty.kind) < place, |page| page.bare_type(&ty.kind))
    }

    /// `Head :: Type`
    pub(crate) fn typed(&mut self, head: impl FnOnce(&mut Self) -> &mut Self, ty: &Type) -> &mut Self {
        self.hang(|page| head(page).text(" ::").soft().ty(ty))
    }

    fn type_arguments(&mut self, arguments: &[Type]) -> &mut Self {
        self.fill("(", arguments, ")", Self::ty)
    }

    fn bare_type(&mut self, kind: &TypeKind) -> &mut Self {
        match kind {
            TypeKind::Var(name) => self.text(name.as_str()),
            TypeKind::Atom(name) => self.text(name),
            TypeKind::Integer(value) => self.text(value),
            TypeKind::BigInteger(value) => self.text(value),
            TypeKind::Char(value) => self.text(print::character(*value)),
            TypeKind::UnaryOp(op, operand) => self.prefix(*op).type_operand(operand, PRIMARY),
            TypeKind::BinaryOp(op, left, right) => {
                let [left_place, _, right_place] = infix(*op);
                self.type_operand(left, left_place).text(" ").text(op.as_str()).gap().type_operand(right, right_place)
            }
            TypeKind::Annotated(name, ty) => self.typed(|page| page.text(name.atom.as_str()), ty),
            TypeKind::Union(members) => {
                self.join(members, |page| page.text(" |").gap(), |page, member| page.type_operand(member, RANGE))
            }
            TypeKind::Range(low, high) => self.type_operand(low, ADD).text("..").type_operand(high, ADD),
            TypeKind::Binary(size, unit) => {
                let parts =
                    [("_:", size), ("_:_*", unit)].into_iter().filter(|(_, part)| part.kind != TypeKind::Integer(0));
                self.fill("<<", parts, ">>", |page, (lead, part)| page.text(lead).type_operand(part, PRIMARY))
            }
            TypeKind::AnyTuple => self.text("tuple()"),
            TypeKind::Tuple(elements) => self.fill("{", elements, "}", Self::ty),
            TypeKind::AnyMap => self.text("map()"),
            TypeKind::Map(fields) => self.fill("#{", fields, "}", |page, field| {
                page.hang(|page| page.ty(&field.key).map_operator(field.op).ty(&field.value))
            }),
            TypeKind::Record(record) => {
                self.text("#").join(
                    record.module.iter().chain([&record.name]),
                    |page| page.text(":"),
                    |page, name| page.text(name.atom),
                );
                self.fill("{", &record.fields, "}", |page, field| {
                    page.typed(|page| page.text(field.name.atom), &field.ty)
                })
            }
            TypeKind::Fun(fun) => self.text("fun(").fun_type(fun).text(")"),
            TypeKind::BoundedFun(fun, constraints) => self.signature(fun).block(|page| {
                page.text("when ").group(|page| {
                    page.join(
                        constraints,
                        |page| page.text(",").soft(),
                        |page, constraint| {
                            page.typed(|page| page.text(constraint.variable.atom.as_str()), &constraint.ty)
                        },
                    )
                })
            }),
            TypeKind::Builtin(name, arguments) => match (name.as_str(), &arguments[..]) {
                ("nil", []) => self.text("[]"),
                ("fun", []) => self.text("fun()"),
                ("list", [element]) => self.text("[").ty(element).text("]"),
                ("nonempty_list", [element]) => self.text("[").ty(element).text(", ...]"),
                _ => self.text(name).type_arguments(arguments),
            },
            TypeKind::User(name, arguments) => self.text(name).type_arguments(arguments),
            TypeKind::Remote(remote) => {
                self.text(format_args!("{}:{}", remote.module.atom, remote.name.atom)).type_arguments(&remote.arguments)
            }
        }
    }

    fn fun_type(&mut self, fun: &FunType) -> &mut Self {
        self.hang(|page| {
            match &fun.parameters {
                Some(parameters) => page.type_arguments(parameters),
                None => page.text("(...)"),
            };
            page.text(" ->").soft().ty(&fun.result)
        })
    }

    /// A fun type without the `fun(...)` around it.
    fn signature(&mut self, signature: &Type) -> &mut Self {
        if let TypeKind::Fun(fun) = &signature.kind { self.fun_type(fun) } else { self.ty(signature) }
    }

    pub(crate) fn spec(&mut self, spec: &Spec) -> &mut Self {
        if let Some(module) = spec.module {
            self.text(module).text(":");
        }
        self.text(spec.function.name)
            .group(|page| page.join(&spec.signatures, |page| page.text(";").line(), Self::signature))
    }
}
