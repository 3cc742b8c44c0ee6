//! Functions, clauses, and the expressions that begin with a keyword.

use diagnostic::Location;
use erl_scan::TokenKind as T;
use term::{Atom, FunctionName, atom};

use super::{Parsed, Parser, saturate};
use crate::abstract_term;
use crate::ast::{Clause, Else, Expr, ExprKind, Form, Function, Timeout, Try};

impl Parser<'_> {
    pub(super) fn function(&mut self) -> Parsed<Form> {
        let (name, clauses) = self.function_clauses(|parser| parser.atom().map(|name| name.atom))?;
        Ok(Form::Function(Function { at: clauses[0].at, name, clauses }))
    }

    /// Clauses that must agree in arity and in the name that `head` reads.
    fn function_clauses(&mut self, head: impl Fn(&mut Self) -> Parsed<Atom>) -> Parsed<(FunctionName, Vec<Clause>)> {
        let (mut first, mut mismatch) = (None, None);
        let clauses = self.separated(T::Semicolon, |parser| {
            let (start, at) = (parser.index, parser.token.at);
            let name = head(parser)?;
            let patterns = parser.enclosed(T::OpenParen, T::CloseParen, Self::pattern)?;
            let this = FunctionName::new(name, patterns.len() as u32);
            if *first.get_or_insert(this) != this {
                mismatch.get_or_insert((at, this));
            }
            parser.clause(start, at, patterns)
        })?;
        let first = first.expect("there is at least one clause");
        let Some((at, other)) = mismatch else { return Ok((first, clauses)) };
        let (name, arity) = (first.name.as_str(), first.arity);
        let (format, values): (_, &[&dyn std::fmt::Display]) = if other.name == first.name {
            let format = "head mismatch: function ~s with arities ~w and ~w is regarded as two distinct functions. \
                          Is the number of arguments incorrect or is the semicolon in ~s/~w unwanted?";
            (format, &[&name, &arity, &other.arity, &name, &arity])
        } else {
            let format =
                "head mismatch: previous function ~s/~w is distinct from ~s/~w. Is the semicolon in ~s/~w unwanted?";
            (format, &[&name, &arity, &other.name.as_str(), &other.arity, &name, &arity])
        };
        Err(super::formatted_error(at, "head_mismatch", format, values))
    }

    /// The guard, if any, and the body. The span of a clause is its head, from the token at `start` to the arrow.
    fn clause(&mut self, start: usize, at: Location, patterns: Vec<Expr>) -> Parsed<Clause> {
        let guards = if self.eat(T::When) { self.guards()? } else { Vec::new() };
        Ok(Clause { at: self.span(start, at), patterns, guards, body: self.body()? })
    }

    fn guards(&mut self) -> Parsed<Vec<Vec<Expr>>> {
        self.separated(T::Semicolon, Self::exprs)
    }

    fn body(&mut self) -> Parsed<Vec<Expr>> {
        self.expect(T::Arrow)?;
        self.exprs()
    }

    fn case_clauses(&mut self) -> Parsed<Vec<Clause>> {
        self.separated(T::Semicolon, |parser| {
            let (start, pattern) = (parser.index, parser.expr()?);
            parser.clause(start, pattern.first_location(), vec![pattern])
        })
    }

    /// Nothing, unless `keyword` comes next and introduces it.
    fn section<V>(&mut self, keyword: T, items: impl FnOnce(&mut Self) -> Parsed<Vec<V>>) -> Parsed<Vec<V>> {
        if self.eat(keyword) { items(self) } else { Ok(Vec::new()) }
    }

    pub(super) fn control(&mut self) -> Parsed<Expr> {
        let rest = match self.token.kind {
            T::Fun => return self.fun(),
            T::Begin => |parser: &mut Self| parser.exprs().map(ExprKind::Block),
            T::If => Self::if_clauses,
            T::Case => Self::case,
            T::Receive => Self::receive,
            T::Try => Self::try_sections,
            T::Maybe => Self::maybe,
            _ => return Err(self.unexpected()),
        };
        let expr = Expr::new(self.bump(), rest(self)?);
        self.expect(T::End)?;
        Ok(expr)
    }

    fn if_clauses(&mut self) -> Parsed<ExprKind> {
        let clause = |parser: &mut Self| {
            let (start, guards) = (parser.index, parser.guards()?);
            let at = parser.span(start, guards[0][0].first_location());
            Ok(Clause { at, patterns: Vec::new(), guards, body: parser.body()? })
        };
        self.separated(T::Semicolon, clause).map(ExprKind::If)
    }

    fn case(&mut self) -> Parsed<ExprKind> {
        let subject = self.expr()?;
        self.expect(T::Of)?;
        Ok(ExprKind::Case(Box::new(subject), self.case_clauses()?))
    }

    fn receive(&mut self) -> Parsed<ExprKind> {
        let clauses = if self.at(T::After) { Vec::new() } else { self.case_clauses()? };
        let timeout =
            if self.eat(T::After) { Some(Box::new(Timeout { time: self.expr()?, body: self.body()? })) } else { None };
        Ok(ExprKind::Receive(clauses, timeout))
    }

    fn try_sections(&mut self) -> Parsed<ExprKind> {
        let body = self.exprs()?;
        let clauses = self.section(T::Of, Self::case_clauses)?;
        let handlers = self.section(T::Catch, |parser| parser.separated(T::Semicolon, Self::handler))?;
        let after = self.section(T::After, Self::exprs)?;
        if handlers.is_empty() && after.is_empty() {
            return Err(self.unexpected());
        }
        Ok(ExprKind::Try(Box::new(Try { body, clauses, handlers, after })))
    }

    /// `Class:Reason:Stacktrace`, of which the first and the last may be left out.
    fn handler(&mut self) -> Parsed<Clause> {
        let start = self.index;
        let has_class = matches!(self.token.kind, T::Atom(_) | T::Var(_)) && self.second() == T::Colon;
        let class = has_class.then(|| self.atom_or_variable()).transpose()?;
        if has_class {
            self.bump();
        }
        let reason = self.pattern()?;
        let class = class.unwrap_or_else(|| Expr::new(reason.first_location(), ExprKind::Atom(Atom::THROW)));
        let stacktrace = if has_class && self.eat(T::Colon) {
            let name = self.variable()?;
            Expr::new(name.at, ExprKind::Var(name.atom))
        } else {
            Expr::new(reason.last_location(), ExprKind::Var(Atom::UNDERSCORE))
        };
        let at = class.at;
        self.clause(start, at, vec![Expr::new(at, ExprKind::Tuple(vec![class, reason, stacktrace]))])
    }

    fn maybe(&mut self) -> Parsed<ExprKind> {
        let body = self.separated(T::Comma, |parser| {
            let (start, left) = (parser.index, parser.expr()?);
            if !parser.at(T::MaybeMatch) {
                return Ok(left);
            }
            let (at, value) = (parser.bump(), parser.expr()?);
            Ok(Expr::new(parser.span(start, at), ExprKind::MaybeMatch(Box::new(left), Box::new(value))))
        })?;
        let otherwise = if self.at(T::Else) {
            Some(Box::new(Else { at: self.bump(), clauses: self.case_clauses()? }))
        } else {
            None
        };
        Ok(ExprKind::Maybe(body, otherwise))
    }

    fn fun(&mut self) -> Parsed<Expr> {
        let at = self.bump();
        let kind = match (self.token.kind, self.second()) {
            (T::Atom(_) | T::Var(_), T::Colon) => {
                let module = self.atom_or_variable()?;
                self.bump();
                let function = self.atom_or_variable()?;
                self.expect(T::Slash)?;
                let arity_at = self.token.at;
                let arity = match self.token.kind {
                    T::Var(_) => self.atom_or_variable()?,
                    _ => abstract_term(&self.integer()?, arity_at),
                };
                ExprKind::ExternalFun(Box::new([module, function, arity]))
            }
            (T::Atom(name), _) => {
                self.bump();
                self.expect(T::Slash)?;
                ExprKind::LocalFun(FunctionName::new(name, saturate(&self.integer()?)))
            }
            _ => {
                let unnamed = atom!("fun");
                let clauses = self.function_clauses(|parser| match parser.token.kind {
                    T::Var(name) => Ok(parser.name(name).atom),
                    _ => Ok(unnamed),
                });
                // The heads are compared only once the `end` is there.
                if clauses.as_ref().err().is_none_or(|problem| problem.code == "head_mismatch") {
                    self.expect(T::End)?;
                }
                let (head, clauses) = clauses?;
                ExprKind::Fun(Some(head.name).filter(|&name| name != unnamed), clauses)
            }
        };
        Ok(Expr::new(at, kind))
    }
}
