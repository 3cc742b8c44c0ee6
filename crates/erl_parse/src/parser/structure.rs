//! Lists, binaries, maps and records, and the comprehensions that begin like them.

use diagnostic::Location;
use erl_scan::TokenKind as T;
use term::Atom;

use super::expr::{Grammar, prefix_operator};
use super::{Parsed, Parser};
use crate::ast::{
    Comprehension, Expr, ExprKind, Generator, GeneratorPattern, MapField, MapOp, Name, Qualifier, Record, RecordField,
    RecordName, Segment, Specifier, Template,
};

impl Parser<'_> {
    pub(super) fn list(&mut self, grammar: Grammar) -> Parsed<Expr> {
        let at = self.bump();
        if self.eat(T::CloseBracket) {
            return Ok(Expr::new(at, ExprKind::Nil));
        }
        let elements = self.exprs()?;
        if self.at(T::DoubleBar) && grammar == Grammar::Expr && (elements.len() == 1 || self.since_29()) {
            return self.comprehension(at, Template::List(elements), T::CloseBracket);
        }
        let tail = if self.eat(T::Bar) { self.expr()? } else { Expr::new(self.token.at, ExprKind::Nil) };
        self.expect(T::CloseBracket)?;
        Ok(elements.into_iter().enumerate().rfold(tail, |tail, (index, head)| {
            let at = if index == 0 { at } else { head.first_location() };
            Expr::new(at, ExprKind::Cons(Box::new(head), Box::new(tail)))
        }))
    }

    pub(super) fn binary(&mut self, grammar: Grammar) -> Parsed<Expr> {
        let at = self.bump();
        if self.eat(T::CloseBinary) {
            return Ok(Expr::new(at, ExprKind::Binary(Vec::new())));
        }
        let may_be_template = grammar == Grammar::Expr && prefix_operator(self.token.kind).is_none();
        let start = self.index;
        let value = self.segment_value()?;
        if may_be_template && self.at(T::DoubleBar) {
            return self.comprehension(at, Template::Binary(value), T::CloseBinary);
        }
        let first = self.segment(start, value)?;
        let segments = self.more(first, T::Comma, |parser| {
            let (start, value) = (parser.index, parser.segment_value()?);
            parser.segment(start, value)
        })?;
        self.expect(T::CloseBinary)?;
        Ok(Expr::new(at, ExprKind::Binary(segments)))
    }

    fn segment_value(&mut self) -> Parsed<Expr> {
        let Some(op) = prefix_operator(self.token.kind) else { return self.primary(Grammar::Expr) };
        let (start, at, operand) = (self.index, self.bump(), self.primary(Grammar::Expr)?);
        Ok(Expr::new(self.span(start, at), ExprKind::UnaryOp(op, Box::new(operand))))
    }

    fn segment(&mut self, start: usize, value: Expr) -> Parsed<Segment> {
        let size = self.eat(T::Colon).then(|| self.primary(Grammar::Expr).map(Box::new)).transpose()?;
        let specifiers = self.eat(T::Slash).then(|| self.separated(T::Minus, Self::specifier)).transpose()?;
        Ok(Segment { at: self.span(start, value.first_location()), value, size, specifiers })
    }

    fn specifier(&mut self) -> Parsed<Specifier> {
        let name = self.atom()?.atom;
        Ok(Specifier { name, value: self.eat(T::Colon).then(|| self.integer()).transpose()? })
    }

    /// From the `||` to the closing bracket.
    fn comprehension(&mut self, at: Location, template: Template, close: T) -> Parsed<Expr> {
        self.expect(T::DoubleBar)?;
        let qualifiers = self.separated(T::Comma, |parser| {
            let first = parser.qualifier()?;
            if !parser.at(T::Zip) {
                return Ok(first);
            }
            let first_at = match &first {
                Qualifier::Filter(Expr { at, .. }) | Qualifier::Generator(Generator { at, .. }) => *at,
                Qualifier::Zip(at, _) => *at,
            };
            let zipped = parser.more(first, T::Zip, Self::qualifier)?;
            Ok(Qualifier::Zip(if parser.at(T::Comma) { parser.token.at } else { first_at }, zipped))
        })?;
        self.expect(close)?;
        Ok(Expr::new(at, ExprKind::Comprehension(Box::new(Comprehension { template, qualifiers }))))
    }

    fn qualifier(&mut self) -> Parsed<Qualifier> {
        let opens_binary = self.at(T::OpenBinary);
        let left = self.expr()?;
        let pattern = match self.token.kind {
            T::ListArrow | T::StrictListArrow => GeneratorPattern::List(left),
            T::BinaryArrow | T::StrictBinaryArrow if opens_binary && matches!(left.kind, ExprKind::Binary(_)) => {
                GeneratorPattern::Binary(left)
            }
            T::Exact => {
                let field = self.map_field_after(left)?;
                if !matches!(self.token.kind, T::ListArrow | T::StrictListArrow) {
                    return Err(self.unexpected());
                }
                GeneratorPattern::Map(Box::new(field))
            }
            _ => return Ok(Qualifier::Filter(left)),
        };
        let strict = matches!(self.token.kind, T::StrictListArrow | T::StrictBinaryArrow);
        Ok(Qualifier::Generator(Generator { at: self.bump(), strict, pattern, source: self.expr()? }))
    }

    fn map_field(&mut self) -> Parsed<MapField> {
        let key = self.expr()?;
        self.map_field_after(key)
    }

    fn map_field_after(&mut self, key: Expr) -> Parsed<MapField> {
        let (at, op) = self.map_operator()?;
        Ok(MapField { at, op, key, value: self.expr()? })
    }

    pub(super) fn map_operator(&mut self) -> Parsed<(Location, MapOp)> {
        match self.token.kind {
            T::Assoc => Ok((self.bump(), MapOp::Assoc)),
            T::Exact => Ok((self.bump(), MapOp::Exact)),
            _ => Err(self.unexpected()),
        }
    }

    fn map_comprehension(&mut self, at: Location, fields: Vec<MapField>) -> Parsed<Expr> {
        if !self.since_29() && !matches!(fields[..], [MapField { op: MapOp::Assoc, .. }]) {
            return Err(self.unexpected());
        }
        self.comprehension(at, Template::Map(fields), T::CloseBrace)
    }

    /// A `#` where only a primary expression may stand.
    pub(super) fn lone_map_comprehension(&mut self) -> Parsed<Expr> {
        let at = self.bump();
        self.expect(T::OpenBrace)?;
        let fields = self.separated(T::Comma, Self::map_field)?;
        self.map_comprehension(at, fields)
    }

    /// An operand that begins with `#`.
    pub(super) fn map_or_record(&mut self, grammar: Grammar) -> Parsed<Expr> {
        let (start, takes_suffixes) = (self.index, grammar == Grammar::Expr);
        if !(self.at(T::Hash) && self.second() == T::OpenBrace) {
            let record = self.record(start, None, true)?;
            return if takes_suffixes { self.record_updates(start, record) } else { Ok(record) };
        }
        let at = self.bump();
        self.bump();
        let fields = if self.at(T::CloseBrace) { Vec::new() } else { self.separated(T::Comma, Self::map_field)? };
        if takes_suffixes && self.at(T::DoubleBar) {
            let comprehension = self.map_comprehension(at, fields)?;
            return self.suffixes(start, self.ended(start, comprehension));
        }
        self.expect(T::CloseBrace)?;
        let map = Expr::new(self.span(start, at), ExprKind::Map(None, fields));
        if takes_suffixes { self.map_updates(start, map) } else { Ok(map) }
    }

    /// The `#...` after a primary expression. Map updates chain with each other, and so do records.
    pub(super) fn updates(&mut self, start: usize, base: Expr) -> Parsed<Expr> {
        if self.at(T::Hash) && self.second() == T::OpenBrace {
            return self.map_updates(start, base);
        }
        let record = self.record(start, Some(base), true)?;
        self.record_updates(start, record)
    }

    fn map_updates(&mut self, start: usize, mut map: Expr) -> Parsed<Expr> {
        while self.at(T::Hash) {
            let at = self.bump();
            let fields = self.enclosed(T::OpenBrace, T::CloseBrace, Self::map_field)?;
            map = Expr::new(self.span(start, at), ExprKind::Map(Some(Box::new(map)), fields));
        }
        Ok(map)
    }

    fn record_updates(&mut self, start: usize, mut record: Expr) -> Parsed<Expr> {
        while self.at(T::Hash) {
            record = self.record(start, Some(record), false)?;
        }
        Ok(record)
    }

    /// From the `#` or `#_` of a record expression, which began with the token at `start`.
    fn record(&mut self, start: usize, base: Option<Expr>, may_be_remote: bool) -> Parsed<Expr> {
        let anonymous = self.at(T::HashUnderscore);
        let at = self.bump();
        let name = match (self.token.kind, self.second()) {
            _ if anonymous => RecordName::Anonymous,
            (T::Atom(name), T::Period) if base.is_none() => {
                self.bump();
                self.bump();
                let field = self.atom()?;
                return Ok(Expr::new(self.span(start, at), ExprKind::RecordIndex(name, field)));
            }
            (T::Atom(module), T::Colon) if may_be_remote && self.since_29() => {
                self.bump();
                self.bump();
                RecordName::Remote(module, self.record_name()?.atom)
            }
            _ => RecordName::Local(self.record_name()?.atom),
        };
        let kind = match base {
            Some(base) if self.eat(T::Period) => ExprKind::RecordField(Box::new(base), name, self.atom()?),
            base => {
                let fields = self.enclosed(T::OpenBrace, T::CloseBrace, Self::record_field)?;
                ExprKind::Record(Box::new(Record { base, name, fields }))
            }
        };
        Ok(Expr::new(self.span(start, at), kind))
    }

    /// From OTP 29, a record's name needs no quotes even if it is capitalised or reserved.
    pub(super) fn record_name(&mut self) -> Parsed<Name> {
        match (self.token.kind, self.token.kind.text().and_then(|text| T::reserved_word(text).and(Some(text)))) {
            (T::Var(name), _) if self.since_29() => Ok(self.name(name)),
            (_, Some(word)) if self.since_29() => Ok(self.name(Atom::new(word))),
            _ => self.atom(),
        }
    }

    fn record_field(&mut self) -> Parsed<RecordField> {
        let name = self.atom_or_variable()?;
        self.expect(T::Match)?;
        Ok(RecordField { at: name.at, name, value: self.expr()? })
    }

    pub(super) fn atom_or_variable(&mut self) -> Parsed<Expr> {
        match self.token.kind {
            T::Atom(_) | T::Var(_) => self.primary(Grammar::Pattern),
            _ => Err(self.unexpected()),
        }
    }
}
