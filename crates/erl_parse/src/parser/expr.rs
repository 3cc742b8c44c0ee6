//! Operators, calls and the simplest expressions.

use erl_scan::TokenKind as T;
use term::{Term, atom};

use super::{Parsed, Parser, error_at};
use crate::abstract_term;
use crate::ast::{BinaryOp, Expr, ExprKind, Segment, Specifier, UnaryOp};

/// Which of the two grammars applies. The heads of functions and `catch` clauses have a narrower one, at their top
/// level only.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grammar {
    Expr,
    Pattern,
}

/// How tightly operators bind, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Level {
    Match,
    OrElse,
    AndAlso,
    Compare,
    List,
    Add,
    Multiply,
    Prefix,
    Remote,
    Operand,
}

pub(super) fn prefix_operator(kind: T) -> Option<UnaryOp> {
    Some(match kind {
        T::Plus => UnaryOp::Plus,
        T::Minus => UnaryOp::Minus,
        T::Bnot => UnaryOp::Bnot,
        T::Not => UnaryOp::Not,
        _ => return None,
    })
}

/// The operator, its level, and the level of its right operand.
#[inline]
pub(super) fn infix_operator(kind: T) -> Option<(BinaryOp, Level, Level)> {
    use BinaryOp as Op;
    let compare = |op| (op, Level::Compare, Level::List);
    let add = |op| (op, Level::Add, Level::Multiply);
    let multiply = |op| (op, Level::Multiply, Level::Prefix);
    Some(match kind {
        T::Send => (Op::Send, Level::Match, Level::Match),
        T::OrElse => (Op::OrElse, Level::OrElse, Level::OrElse),
        T::AndAlso => (Op::AndAlso, Level::AndAlso, Level::AndAlso),
        T::Equal => compare(Op::Equal),
        T::NotEqual => compare(Op::NotEqual),
        T::LessOrEqual => compare(Op::LessOrEqual),
        T::Less => compare(Op::Less),
        T::GreaterOrEqual => compare(Op::GreaterOrEqual),
        T::Greater => compare(Op::Greater),
        T::ExactEqual => compare(Op::ExactEqual),
        T::ExactNotEqual => compare(Op::ExactNotEqual),
        T::Append => (Op::Append, Level::List, Level::List),
        T::Remove => (Op::Remove, Level::List, Level::List),
        T::Plus => add(Op::Add),
        T::Minus => add(Op::Subtract),
        T::Bor => add(Op::Bor),
        T::Bxor => add(Op::Bxor),
        T::Bsl => add(Op::Bsl),
        T::Bsr => add(Op::Bsr),
        T::Or => add(Op::Or),
        T::Xor => add(Op::Xor),
        T::Slash => multiply(Op::Divide),
        T::Star => multiply(Op::Multiply),
        T::Div => multiply(Op::Div),
        T::Rem => multiply(Op::Rem),
        T::Band => multiply(Op::Band),
        T::And => multiply(Op::And),
        _ => return None,
    })
}

impl Parser<'_> {
    #[inline]
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        self.operation(Grammar::Expr, Level::Match)
    }

    #[inline]
    pub(super) fn pattern(&mut self) -> Parsed<Expr> {
        self.operation(Grammar::Pattern, Level::Match)
    }

    pub(super) fn exprs(&mut self) -> Parsed<Vec<Expr>> {
        self.separated(T::Comma, Self::expr)
    }

    /// An expression whose operators bind at least as tightly as `floor`.
    fn operation(&mut self, grammar: Grammar, floor: Level) -> Parsed<Expr> {
        // Most expressions are one name.
        if matches!(self.second(), T::Comma | T::CloseParen | T::CloseBrace | T::CloseBracket | T::Semicolon) {
            match self.token.kind {
                T::Var(name) => return Ok(Expr::new(self.bump(), ExprKind::Var(name))),
                T::Atom(name) => return Ok(Expr::new(self.bump(), ExprKind::Atom(name))),
                _ => {}
            }
        }
        self.nested(|parser| {
            let start = parser.index;
            let left = parser.operand(grammar)?;
            parser.operators(start, left, grammar, floor)
        })
    }

    /// The rest of an expression whose first [`primary`](Self::primary) has been read, from the token at `start`.
    pub(super) fn expr_after(&mut self, start: usize, primary: Expr) -> Parsed<Expr> {
        let left = self.suffixes(start, primary)?;
        self.operators(start, left, Grammar::Expr, Level::Match)
    }

    #[inline]
    fn operators(&mut self, start: usize, mut left: Expr, grammar: Grammar, floor: Level) -> Parsed<Expr> {
        let chains_calls = grammar == Grammar::Expr && self.since_29();
        loop {
            left = match self.token.kind {
                T::OpenParen if chains_calls && floor <= Level::Prefix => self.call(left)?,
                T::Colon if chains_calls && floor <= Level::Remote => {
                    let at = self.bump();
                    let function = self.operation(grammar, Level::Operand)?;
                    if self.at(T::Colon) || self.at_word() {
                        return Err(self.unexpected());
                    }
                    Expr::new(at, ExprKind::Remote(Box::new(left), Box::new(function)))
                }
                T::Match if floor == Level::Match => {
                    self.bump();
                    let value = self.operation(grammar, Level::Match)?;
                    Expr::new(left.first_location(), ExprKind::Match(Box::new(left), Box::new(value)))
                }
                kind => {
                    let Some((op, level, right_level)) = infix_operator(kind) else { return Ok(left) };
                    if level < floor || (grammar == Grammar::Pattern && level < Level::Compare) {
                        return Ok(left);
                    }
                    let at = self.bump();
                    let right = self.operation(grammar, right_level)?;
                    let compares_again = matches!(infix_operator(self.token.kind), Some((_, Level::Compare, _)));
                    if level == Level::Compare && (compares_again || self.at_word()) {
                        return Err(self.unexpected());
                    }
                    Expr::new(at, ExprKind::BinaryOp(op, Box::new(left), Box::new(right)))
                }
            };
            left.at = self.span(start, left.at);
        }
    }

    /// Whether the current token is one that never follows an expression. After an operator that does not chain, OTP
    /// objects to it at once, before any check of the construct around.
    fn at_word(&self) -> bool {
        matches!(self.token.kind, T::Atom(_) | T::Var(_) | T::Integer(_) | T::String(_))
    }

    fn call(&mut self, callee: Expr) -> Parsed<Expr> {
        let arguments = self.enclosed(T::OpenParen, T::CloseParen, Self::expr)?;
        // The search for the start is spared in the commonest call, and in a long chain of calls.
        let at = match &callee.kind {
            ExprKind::Remote(module, name)
                if module.as_atom().and(name.as_atom()).is_some()
                    && module.at.position() < callee.at.position().min(name.at.position()) =>
            {
                module.at
            }
            ExprKind::Call(..) => callee.at,
            _ => callee.first_location(),
        };
        Ok(Expr::new(at, ExprKind::Call(Box::new(callee), arguments)))
    }

    #[inline]
    fn operand(&mut self, grammar: Grammar) -> Parsed<Expr> {
        let start = self.index;
        if let Some(op) = prefix_operator(self.token.kind) {
            let (at, operand) = (self.bump(), self.operation(grammar, Level::Prefix)?);
            return Ok(Expr::new(self.span(start, at), ExprKind::UnaryOp(op, Box::new(operand))));
        }
        match (self.token.kind, grammar) {
            (T::Hash | T::HashUnderscore, _) => self.map_or_record(grammar),
            (T::Catch, Grammar::Expr) => {
                let (at, body) = (self.bump(), self.expr()?);
                Ok(Expr::new(self.span(start, at), ExprKind::Catch(Box::new(body))))
            }
            (_, Grammar::Expr) => {
                let primary = self.primary(grammar)?;
                self.suffixes(start, primary)
            }
            (_, Grammar::Pattern) => self.primary(grammar),
        }
    }

    /// What only a primary expression can be followed by. Before OTP 29, that includes `:` and arguments.
    #[inline]
    pub(super) fn suffixes(&mut self, start: usize, mut primary: Expr) -> Parsed<Expr> {
        if matches!(self.token.kind, T::Hash | T::HashUnderscore) {
            return self.updates(start, primary);
        }
        if self.since_29() {
            return Ok(primary);
        }
        if self.at(T::Colon) {
            let (at, function) = (self.bump(), self.primary(Grammar::Expr)?);
            primary = Expr::new(self.span(start, at), ExprKind::Remote(Box::new(primary), Box::new(function)));
        }
        if self.at(T::OpenParen) { self.call(primary).map(|call| self.ended(start, call)) } else { Ok(primary) }
    }

    /// An expression that is one token, or is closed in by brackets or keywords.
    pub(super) fn primary(&mut self, grammar: Grammar) -> Parsed<Expr> {
        let kind = match self.token.kind {
            T::Var(name) => ExprKind::Var(name),
            T::Atom(name) => ExprKind::Atom(name),
            T::Integer(value) => ExprKind::Integer(value.into()),
            T::Char(value) => ExprKind::Char(value),
            T::LargeInteger(literal) | T::Float(literal) => {
                return Ok(abstract_term(self.literals.number(literal), self.bump()));
            }
            T::OpenParen => {
                self.bump();
                let inner = self.operation(grammar, Level::Match)?;
                self.expect(T::CloseParen)?;
                return Ok(inner);
            }
            _ => {
                let start = self.index;
                let mut compound = self.compound(grammar);
                if let Ok(expr) = &mut compound {
                    expr.at = self.span(start, expr.at);
                }
                return compound;
            }
        };
        Ok(Expr::new(self.bump(), kind))
    }

    /// A primary expression that may have several tokens.
    #[inline]
    fn compound(&mut self, grammar: Grammar) -> Parsed<Expr> {
        match self.token.kind {
            T::String(_) => self.strings(),
            T::SigilPrefix(_) => self.sigil(),
            T::OpenBrace => {
                let at = self.token.at;
                Ok(Expr::new(at, ExprKind::Tuple(self.enclosed(T::OpenBrace, T::CloseBrace, Self::expr)?)))
            }
            T::OpenBracket => self.list(grammar),
            T::OpenBinary => self.nested(|parser| parser.binary(grammar)),
            _ if grammar == Grammar::Pattern => Err(self.unexpected()),
            T::Hash => self.lone_map_comprehension(),
            _ => self.control(),
        }
    }

    fn string(&mut self) -> Parsed<Expr> {
        let T::String(literal) = self.token.kind else { return Err(self.unexpected()) };
        Ok(Expr::new(self.bump(), ExprKind::String(self.literals.string(literal).clone())))
    }

    /// Adjacent strings are one.
    fn strings(&mut self) -> Parsed<Expr> {
        if !matches!(self.second(), T::String(_)) {
            return self.string();
        }
        let (at, mut text) = (self.token.at, String::new());
        while let T::String(literal) = self.token.kind {
            text.push_str(self.literals.string(literal));
            self.bump();
        }
        Ok(Expr::new(at, ExprKind::String(text.into())))
    }

    fn sigil(&mut self) -> Parsed<Expr> {
        let name = self.literals.symbol(self.token.kind);
        let at = self.bump();
        let string = self.string()?;
        let T::SigilSuffix(suffix) = self.token.kind else { return Err(self.unexpected()) };
        let suffix_at = self.bump();
        let is_binary = match name {
            Term::Atom(name) if matches!(name.as_str(), "" | "b" | "B") => true,
            Term::Atom(name) if matches!(name.as_str(), "s" | "S") => false,
            _ => return Err(error_at(at, "illegal_sigil", "illegal sigil prefix")),
        };
        if !suffix.as_str().is_empty() {
            return Err(error_at(suffix_at, "illegal_sigil", "illegal sigil suffix"));
        }
        if !is_binary {
            return Ok(string);
        }
        let specifiers = Some(vec![Specifier { name: atom!("utf8"), value: None }]);
        Ok(Expr::new(at, ExprKind::Binary(vec![Segment { at: string.at, value: string, size: None, specifiers }])))
    }
}
