//! From the external term format straight to the syntax tree, for what makes up the bulk of a module.
//!
//! This knows the common expressions of a function, as the manual has them and as a VM encodes them. Any other
//! expression or form, and a function with any surprise in it, becomes a term first, and `read` has the last word.

use diagnostic::Location;
use term::external::{self, DecodeError, tag};
use term::{Atom, FunctionName, Term, recurse};

use super::BadFormat;
use crate::ast::*;

/// A form that has come from a VM.
#[derive(Debug)]
pub enum Decoded {
    Function(Function),
    Other(Term),
}

impl Decoded {
    pub fn into_form(self) -> Result<Form, BadFormat> {
        match self {
            Decoded::Function(function) => Ok(Form::Function(function)),
            Decoded::Other(term) => Form::from_term(&term),
        }
    }
}

/// Reads an encoded form.
pub fn decode_form(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    match bytes {
        [tag::VERSION, rest @ ..] => Decoder::of(rest).form(),
        _ => external::decode(bytes).map(Decoded::Other),
    }
}

/// Reads an encoded list of forms, or gives `None` for an empty list and for any other term.
pub fn decode_forms(bytes: &[u8]) -> Result<Option<Vec<Decoded>>, DecodeError> {
    let [tag::VERSION, tag::LIST, a, b, c, d, rest @ ..] = bytes else { return Ok(None) };
    let mut decoder = Decoder::of(rest);
    let forms = (0..u32::from_be_bytes([*a, *b, *c, *d])).map(|_| decoder.form()).collect::<Result<_, _>>()?;
    Ok(decoder.eat(&[tag::NIL]).map(|()| forms))
}

/// A method that gives `None` has met a surprise, and leaves `rest` anywhere.
struct Decoder<'a> {
    rest: &'a [u8],
    /// The last annotation that was more than a position, since generated code repeats it.
    annotation: Option<(&'a [u8], Location)>,
}

impl<'a> Decoder<'a> {
    fn of(rest: &'a [u8]) -> Self {
        Decoder { rest, annotation: None }
    }

    fn form(&mut self) -> Result<Decoded, DecodeError> {
        match self.attempt(Self::function) {
            Some(function) => Ok(Decoded::Function(function)),
            None => self.term().map(Decoded::Other),
        }
    }

    fn function(&mut self) -> Option<Function> {
        let (b"function", 3, at) = self.node()? else { return None };
        let name = FunctionName::new(self.atom()?, self.integer()?.try_into().ok()?);
        let clauses = self.some(Self::clause)?;
        let agree = clauses.iter().all(|clause| clause.patterns.len() == name.arity as usize);
        agree.then_some(Function { at, name, clauses })
    }

    fn clause(&mut self) -> Option<Clause> {
        let (b"clause", 3, at) = self.node()? else { return None };
        Some(Clause { at, patterns: self.exprs()?, guards: self.list(Self::exprs)?, body: self.some(Self::expr)? })
    }

    fn exprs(&mut self) -> Option<Vec<Expr>> {
        self.list(Self::expr)
    }

    fn boxed(&mut self) -> Option<Box<Expr>> {
        self.expr().map(Box::new)
    }

    fn expr(&mut self) -> Option<Expr> {
        let start = self.rest;
        let (name, parts, at) = self.node()?;
        let kind = match (name, parts, self.rest) {
            (b"var", 1, _) => ExprKind::Var(self.atom()?),
            (b"atom", 1, _) => ExprKind::Atom(self.atom()?),
            (b"nil", 0, _) => ExprKind::Nil,
            (b"integer", 1, [tag::SMALL_INTEGER | tag::INTEGER, ..]) => ExprKind::Integer(self.integer()?.into()),
            (b"string", 1, &[tag::STRING, high, low, ..]) => {
                let latin1 = &self.rest.split_off(..3 + usize::from(u16::from_be_bytes([high, low])))?[3..];
                ExprKind::String(latin1.iter().copied().map(char::from).collect::<String>().into())
            }
            _ => match recurse(|| self.compound(name, parts))? {
                Some(kind) => kind,
                None => {
                    self.rest = start;
                    return Expr::from_term(&self.term().ok()?).ok();
                }
            },
        };
        Some(Expr::new(at, kind))
    }

    /// Within, `None` is for a kind that is left to `read`.
    fn compound(&mut self, name: &[u8], parts: u8) -> Option<Option<ExprKind>> {
        Some(Some(match (name, parts) {
            (b"cons", 2) => ExprKind::Cons(self.boxed()?, self.boxed()?),
            (b"tuple", 1) => ExprKind::Tuple(self.exprs()?),
            (b"map", 1) => ExprKind::Map(None, self.list(Self::map_field)?),
            (b"map", 2) => ExprKind::Map(Some(self.boxed()?), self.list(Self::map_field)?),
            (b"bin", 1) => ExprKind::Binary(self.list(Self::segment)?),
            (b"record", 2 | 3) => {
                let base = if parts == 3 { Some(self.expr()?) } else { None };
                ExprKind::Record(Box::new(Record { base, name: self.record_name()?, fields: self.list(Self::field)? }))
            }
            (b"match", 2) => ExprKind::Match(self.boxed()?, self.boxed()?),
            (b"op", 3) => ExprKind::BinaryOp(BinaryOp::from_text(self.text()?)?, self.boxed()?, self.boxed()?),
            (b"call", 2) => ExprKind::Call(self.boxed()?, self.exprs()?),
            (b"remote", 2) => ExprKind::Remote(self.boxed()?, self.boxed()?),
            (b"block", 1) => ExprKind::Block(self.some(Self::expr)?),
            (b"case", 2) => ExprKind::Case(self.boxed()?, self.list(Self::clause)?),
            (b"if", 1) => ExprKind::If(self.list(Self::clause)?),
            (b"catch", 1) => ExprKind::Catch(self.boxed()?),
            (b"fun", 1) if self.attempt(|it| (it.tagged()? == (&b"clauses"[..], 1)).then_some(())).is_some() => {
                ExprKind::Fun(None, self.some(Self::clause)?)
            }
            (b"try", 4) => {
                let (body, clauses) = (self.exprs()?, self.list(Self::clause)?);
                ExprKind::Try(Box::new(Try { body, clauses, handlers: self.list(Self::clause)?, after: self.exprs()? }))
            }
            _ => return Some(None),
        }))
    }

    fn map_field(&mut self) -> Option<MapField> {
        let (op, at) = match self.node()? {
            (b"map_field_assoc", 2, at) => (MapOp::Assoc, at),
            (b"map_field_exact", 2, at) => (MapOp::Exact, at),
            _ => return None,
        };
        Some(MapField { at, op, key: self.expr()?, value: self.expr()? })
    }

    fn record_name(&mut self) -> Option<RecordName> {
        self.atom().map(RecordName::Local)
    }

    fn field(&mut self) -> Option<RecordField> {
        let (b"record_field", 2, at) = self.node()? else { return None };
        Some(RecordField { at, name: self.expr()?, value: self.expr()? })
    }

    fn segment(&mut self) -> Option<Segment> {
        let (b"bin_element", 3, at) = self.node()? else { return None };
        let (value, size) = (self.expr()?, self.unless_default(Self::boxed)?);
        Some(Segment { at, value, size, specifiers: self.unless_default(|it| it.list(Self::specifier))? })
    }

    fn specifier(&mut self) -> Option<Specifier> {
        let has_value = self.eat(&[tag::SMALL_TUPLE, 2]).is_some();
        Some(Specifier { name: self.atom()?, value: if has_value { Some(self.term().ok()?) } else { None } })
    }

    fn unless_default<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.attempt(|it| it.name().filter(|name| name == b"default")).is_some() {
            Some(None)
        } else {
            read(self).map(Some)
        }
    }

    /// The start of `{Tag, Annotation, ...}`: the tag, how many parts follow, and the location.
    fn node(&mut self) -> Option<(&'a [u8], u8, Location)> {
        let (name, parts) = self.tagged()?;
        Some((name, parts.checked_sub(1)?, self.location()?))
    }

    /// The first element of a tuple, and how many follow.
    fn tagged(&mut self) -> Option<(&'a [u8], u8)> {
        let &[tag::SMALL_TUPLE, size] = self.rest.split_off(..2)? else { return None };
        Some((self.name()?, size.checked_sub(1)?))
    }

    fn location(&mut self) -> Option<Location> {
        let position = |it: &mut Self| match it.eat(&[tag::SMALL_TUPLE, 2]) {
            Some(()) => {
                let (line, column) = (it.integer()?.try_into().ok()?, it.integer()?.try_into().ok()?);
                Some(Location::new(line, column)).filter(|at| at.column() == Some(column))
            }
            None => Some(Location::from_term(&it.integer()?.into())),
        };
        self.attempt(position).or_else(|| self.annotation.and_then(|(bytes, at)| self.eat(bytes).map(|()| at))).or_else(
            || {
                let start = self.rest;
                let at = Location::from_term(&self.term().ok()?);
                self.annotation = Some((&start[..start.len() - self.rest.len()], at));
                Some(at)
            },
        )
    }

    fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let length = match self.eat(&[tag::LIST]) {
            Some(()) => u32::from_be_bytes(self.array()?) as usize,
            None => 0,
        };
        // The length is only a claim.
        let mut elements = Vec::with_capacity(length.min(64));
        (0..length).try_for_each(|_| element(self).map(|read| elements.push(read)))?;
        self.eat(&[tag::NIL]).map(|()| elements)
    }

    /// A list that is not empty.
    fn some<T>(&mut self, element: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.list(element).filter(|elements| !elements.is_empty())
    }

    fn integer(&mut self) -> Option<i32> {
        match self.array()? {
            [tag::SMALL_INTEGER] => self.array().map(|[value]| value.into()),
            [tag::INTEGER] => self.array().map(i32::from_be_bytes),
            _ => None,
        }
    }

    fn atom(&mut self) -> Option<Atom> {
        self.text().map(Atom::new)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.name()?).ok()
    }

    /// The bytes of an atom.
    fn name(&mut self) -> Option<&'a [u8]> {
        let [tag::SMALL_ATOM_UTF8, length] = self.array()? else { return None };
        self.rest.split_off(..length.into())
    }

    fn term(&mut self) -> Result<Term, DecodeError> {
        let term;
        (term, self.rest) = external::decode_part(self.rest)?;
        Ok(term)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }

    fn eat(&mut self, bytes: &[u8]) -> Option<()> {
        self.rest.strip_prefix(bytes).map(|rest| self.rest = rest)
    }

    /// Goes back if `read` meets a surprise.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.rest;
        read(self).or_else(|| {
            self.rest = start;
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTION: &str = r#"f(#{a := A} = M, <<"é", B:8/unit:2-little, C/binary>>) when A > 1, B; C ->
        begin [1, 1000, -1, 1.5, $a, "text", "日本", 12345678901234567890 | M#{b => {}}] end,
        try m:g(fun(X) -> X end, fun h/1) of _ -> case A of [] -> [Y || Y <- A] end catch _ -> #r{} after 'é' end."#;

    fn by_way_of_a_term(bytes: &[u8]) -> Option<Form> {
        Form::from_term(&external::decode(bytes).ok()?).ok()
    }

    #[test]
    fn a_function_needs_no_term_whatever_its_annotations() {
        let form = crate::parse_form(&erl_scan::string(FUNCTION).unwrap()).unwrap();
        let changes: [fn(Location) -> Location; 3] = [|at| at, Location::without_column, Location::generated];
        for change in changes {
            let bytes = external::encode(&Term::list([form.to_term_with(change)]));
            let Ok([Decoded::Function(read)]) = <[_; 1]>::try_from(decode_forms(&bytes).unwrap().unwrap()) else {
                panic!()
            };
            assert_eq!(Form::Function(read).to_term(), form.to_term_with(change));
        }
    }

    #[test]
    fn with_any_byte_changed_it_agrees_with_the_reader_of_terms() {
        let bytes = external::encode(&crate::parse_form(&erl_scan::string(FUNCTION).unwrap()).unwrap().to_term());
        for (position, change) in (0..bytes.len()).flat_map(|position| [1, 2, 255].map(|change| (position, change))) {
            let mut damaged = bytes.clone();
            damaged[position] = damaged[position].wrapping_add(change);
            let straight = decode_form(&damaged).ok().and_then(|form| form.into_form().ok());
            assert_eq!(
                straight.map(|it| it.to_term()),
                by_way_of_a_term(&damaged).map(|it| it.to_term()),
                "{position}"
            );
        }
    }
}
