//! A fun's guard and body as the conditions and the body of a rule: `X + 1` becomes `{'+', '$1', 1}`.

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapField, MapOp, Record, RecordName, Segment, UnaryOp};
use erl_parse::constant::{self, Dialect};
use term::{Atom, Term, atom, recurse};

use super::mistake::{Mistake, Part, Translated};
use super::records::{Given, Records};
use super::{Bindings, atom_at, integer, tuple};

/// Which calls a specification may hold.
#[derive(Clone, Copy, PartialEq)]
enum Function {
    /// One of module `erlang`.
    Bif,
    /// One that only specifications have.
    Pseudo,
    /// The same, with an effect, so not for a guard.
    Action,
}

impl Function {
    fn named(name: Atom, arity: usize) -> Option<Self> {
        Some(match (name.as_str(), arity) {
            ("is_atom" | "is_binary" | "is_float" | "is_function" | "is_integer" | "is_list" | "is_map", 1)
            | ("is_number" | "is_pid" | "is_port" | "is_reference" | "is_tuple", 1)
            | ("abs" | "bit_size" | "byte_size" | "float" | "hd" | "length" | "map_size" | "node" | "round", 1)
            | ("size" | "tl" | "trunc", 1)
            | ("is_seq_trace" | "node" | "self", 0)
            | ("binary_part" | "element" | "is_map_key" | "is_record" | "map_get" | "max" | "min", 2)
            | ("binary_part", 3) => Function::Bif,
            ("get_tcw", 0) => Function::Pseudo,
            ("caller" | "caller_line" | "exception_trace" | "get_seq_token" | "process_dump" | "return_trace", 0)
            | ("current_stacktrace", 0 | 1)
            | ("display" | "message" | "set_tcw" | "silent", 1)
            | ("disable_trace" | "enable_trace", 1 | 2)
            | ("set_seq_token", 2)
            | ("trace", 2 | 3) => Function::Action,
            _ => return None,
        })
    }
}

pub(super) struct Body<'a> {
    pub part: Part,
    pub bindings: &'a Bindings,
    pub records: &'a Records,
}

impl Body<'_> {
    /// The tests of a guard, or the expressions of a body.
    pub fn sequence(&self, exprs: &[Expr]) -> Translated<Vec<Expr>> {
        let whole = |expr: &Expr| match &expr.kind {
            ExprKind::Call(callee, arguments)
                if self.part == Part::Guard
                    && let Some(name) = callee.as_atom().and_then(|old| modern_test(old, arguments.len())) =>
            {
                self.local_call(expr.at, (callee.at, name), arguments)
            }
            _ => self.expr(expr),
        };
        exprs.iter().map(whole).collect()
    }

    fn expr(&self, expr: &Expr) -> Translated<Expr> {
        recurse(|| self.translate(expr))
    }

    fn translate(&self, expr: &Expr) -> Translated<Expr> {
        let (at, part) = (expr.at, self.part);
        let quoted = || tuple(at, [atom_at(at, atom!("const")), expr.clone()]);
        let same = |kind| Expr::new(at, kind);
        Ok(match &expr.kind {
            ExprKind::Var(name) => self.bindings.get(name).map_or_else(quoted, |bound| atom_at(at, *bound)),
            ExprKind::Atom(name) if name.as_str().starts_with('$') => quoted(),
            ExprKind::Atom(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) => expr.clone(),
            ExprKind::Float(_) | ExprKind::String(_) | ExprKind::Nil => expr.clone(),
            ExprKind::Cons(head, tail) => same(ExprKind::Cons(self.expr(head)?.into(), self.expr(tail)?.into())),
            ExprKind::Tuple(elements) => tuple(at, [tuple(at, self.all(elements)?)]),
            ExprKind::Map(None, fields) => {
                same(ExprKind::Map(None, fields.iter().map(|field| self.map_field(field)).collect::<Translated<_>>()?))
            }
            ExprKind::Binary(segments) => {
                same(ExprKind::Binary(segments.iter().map(|segment| self.segment(segment)).collect::<Translated<_>>()?))
            }
            ExprKind::UnaryOp(op, operand) => self.operation(at, op.atom(), &[operand])?,
            ExprKind::BinaryOp(op, left, right) => self.operation(at, op.atom(), &[left, right])?,
            ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments)?,
            ExprKind::Record(record) => tuple(at, [self.record(expr, record)?]),
            ExprKind::RecordField(base, record, field) => {
                let position = self.records.get(*record, part, at)?.position(field.atom, part, at)?;
                element(at, position, self.expr(base)?)
            }
            ExprKind::RecordIndex(record, field) => {
                let layout = self.records.get(RecordName::Local(*record), part, at)?;
                integer(field.at, layout.position(field.atom, part, field.at)?)
            }
            ExprKind::Match(..) => return Err(Mistake::Match(part).at(at)),
            _ => return self.refuse(expr),
        })
    }

    fn all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Translated<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn refuse(&self, expr: &Expr) -> Translated<Expr> {
        let tag = expr.to_term().as_tuple().and_then(|node| node.first()?.as_atom()).map_or("", Atom::as_str);
        let name = match tag {
            "lc" => "list comprehension",
            "bc" => "binary comprehension",
            "block" => "begin/end block",
            "remote" => "external function call",
            other => other,
        };
        Err(Mistake::Element(self.part, name.into()).at(expr.at))
    }

    /// One on constants is done at once, if it gives a number or an atom.
    fn operation(&self, at: Location, name: Atom, operands: &[&Expr]) -> Translated<Expr> {
        // From the right, where a long chain has its short operand.
        let values = operands.iter().rev().map(|operand| constant::evaluate(operand, Dialect::Operators).ok());
        let values = values.collect::<Option<Vec<_>>>();
        match values.and_then(|values| constant::apply(name, &Vec::from_iter(values.into_iter().rev()))) {
            Some(value @ (Term::Integer(_) | Term::BigInteger(_) | Term::Float(_) | Term::Atom(_))) => {
                Ok(erl_parse::abstract_term(&value, at))
            }
            _ => Ok(tuple(at, [atom_at(at, name)].into_iter().chain(self.all(operands.iter().copied())?))),
        }
    }

    fn call(&self, call: &Expr, callee: &Expr, arguments: &[Expr]) -> Translated<Expr> {
        let (module, at, name) = match &callee.kind {
            ExprKind::Atom(name) => return self.local_call(call.at, (callee.at, *name), arguments),
            ExprKind::Remote(module, function)
                if let Some((module, name)) = module.as_atom().zip(function.as_atom()) =>
            {
                (module, function.at, name)
            }
            _ => return self.refuse(call),
        };
        if module == Atom::ERLANG && is_operator(name, arguments.len()) {
            self.operation(at, name, &Vec::from_iter(arguments))
        } else if module == Atom::ERLANG && Function::named(name, arguments.len()) == Some(Function::Bif) {
            self.local_call(call.at, (at, name), arguments)
        } else {
            Err(Mistake::RemoteCall(self.part, module, name, arguments.len()).at(call.at))
        }
    }

    fn local_call(&self, at: Location, (name_at, name): (Location, Atom), arguments: &[Expr]) -> Translated<Expr> {
        let is_allowed = |function| function != Function::Action || self.part == Part::Body;
        match (name.as_str(), arguments) {
            ("bindings", []) => Ok(atom_at(name_at, atom!("$*"))),
            ("object", []) => Ok(atom_at(name_at, atom!("$_"))),
            ("is_record", [value, tag]) if let Some(record) = tag.as_atom() => {
                let value = self.expr(value)?;
                let size = self.records.get(RecordName::Local(record), self.part, tag.at)?.size();
                Ok(tuple(at, [atom_at(name_at, name), value, tag.clone(), integer(tag.at, size)]))
            }
            _ if Function::named(name, arguments.len()).is_some_and(is_allowed) => {
                Ok(tuple(at, [atom_at(name_at, name)].into_iter().chain(self.all(arguments)?)))
            }
            _ => Err(Mistake::LocalCall(self.part, name, arguments.len()).at(at)),
        }
    }

    fn record(&self, expr: &Expr, record: &Record) -> Translated<Expr> {
        let (at, part) = (expr.at, self.part);
        let base = match &record.base {
            None => None,
            Some(base @ Expr { kind: ExprKind::Var(_), .. }) => Some(self.expr(base)?),
            Some(_) => return self.refuse(expr),
        };
        let allowed = record.fields.iter().take_while(|field| base.is_none() || field.name.as_atom().is_some()).count();
        let given = Given::translate(record.name, &record.fields[..allowed], (part, at), |value| self.expr(value))?;
        if allowed < record.fields.len() {
            return Err(Mistake::UpdateOfAllFields.at(at));
        }
        self.records.get(record.name, part, at)?.tuple(given, part, at, |position, default| match &base {
            Some(base) => element(base.at, position, base.clone()),
            None => default.clone(),
        })
    }

    fn map_field(&self, field: &MapField) -> Translated<MapField> {
        match field.op {
            MapOp::Assoc => Ok(MapField { key: self.expr(&field.key)?, value: self.expr(&field.value)?, ..*field }),
            MapOp::Exact => Err(Mistake::Element(self.part, "map_field_exact".into()).at(field.at)),
        }
    }

    /// The binary is built with the specification, so only the variables around the fun can be in it.
    fn segment(&self, segment: &Segment) -> Translated<Segment> {
        match segment.value.kind {
            ExprKind::Var(name) if self.bindings.contains_key(&name) => {
                Err(Mistake::BinaryVariable(self.part, name).at(segment.value.at))
            }
            ExprKind::Var(_) => Ok(segment.clone()),
            _ => Ok(Segment {
                at: segment.at,
                value: self.expr(&segment.value)?,
                size: segment.size.as_deref().map(|size| self.expr(size).map(Box::new)).transpose()?,
                specifiers: segment.specifiers.clone(),
            }),
        }
    }
}

fn element(at: Location, position: usize, of: Expr) -> Expr {
    tuple(at, [atom_at(at, atom!("element")), integer(at, position), of])
}

/// Whether `erlang:Name(...)` stands for an operator that specifications have.
fn is_operator(name: Atom, arity: usize) -> bool {
    match (arity, BinaryOp::from_text(name.as_str())) {
        (1, _) => UnaryOp::from_text(name.as_str()).is_some(),
        (2, Some(op)) => !matches!(op, BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove),
        _ => false,
    }
}

/// The name that an old type test, such as `atom(X)`, has now.
fn modern_test(old: Atom, arity: usize) -> Option<Atom> {
    let is_old = matches!(
        (old.as_str(), arity),
        (
            "atom"
                | "binary"
                | "float"
                | "function"
                | "integer"
                | "list"
                | "number"
                | "pid"
                | "port"
                | "reference"
                | "tuple",
            1
        ) | ("record", 2)
    );
    is_old.then(|| Atom::new(&format!("is_{}", old.as_str())))
}
