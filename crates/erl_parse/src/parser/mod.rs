//! Recursive descent, with precedence climbing for operators.
//!
//! It never backtracks, so it stops at the first token that no program could continue with: the one that OTP's LALR
//! parser names. Checks beyond the grammar are made as soon as their construct ends, as that parser's reductions are.

mod attribute;
mod control;
mod expr;
mod plain_term;
mod structure;
mod types;

use diagnostic::{Location, Problem, Reason};
use erl_scan::{Literals, Token, TokenKind as T, Tokens};
use term::{Atom, Release, Term, atom, recurse};

use crate::ast::{Expr, Form, Name};
use crate::normalise;

type Parsed<V> = Result<V, Box<Problem>>;

/// Parses one attribute or function, which ends with a full stop.
pub fn parse_form(tokens: &Tokens) -> Result<Form, Box<Problem>> {
    Parser::whole(tokens, |parser| if parser.eat(T::Minus) { parser.attribute() } else { parser.function() })
}

/// Parses expressions that are separated by commas and end with a full stop.
pub fn parse_exprs(tokens: &Tokens) -> Result<Vec<Expr>, Box<Problem>> {
    Parser::whole(tokens, Parser::exprs)
}

/// Parses a constant term that ends with a full stop.
pub fn parse_term(tokens: &Tokens) -> Result<Term, Box<Problem>> {
    Parser::new(tokens).plain_term().map_or_else(|| parse_term_expr(tokens).map(|(term, _)| term), Ok)
}

/// Like [`parse_term`], and also gives the expression, which knows where each part of the term stands.
pub fn parse_term_expr(tokens: &Tokens) -> Result<(Term, Expr), Box<Problem>> {
    let bad_term =
        |expr: &Expr, hint: String| Box::new(error_at(expr.first_location(), "bad_term", "bad term").with_hint(hint));
    let mut exprs = parse_exprs(tokens)?;
    if let Some(second) = exprs.get(1) {
        return Err(bad_term(second, "end the term before this one with a full stop, not a comma".into()));
    }
    let expr = exprs.swap_remove(0);
    match normalise(&expr) {
        Ok(term) => Ok((term, expr)),
        Err(fault) => Err(bad_term(&expr, fault.to_string())),
    }
}

#[cold]
fn error_at(at: Location, code: &'static str, message: &str) -> Box<Problem> {
    let mut problem = Problem::error(code, message).at(at.bare());
    problem.reason = Some(Reason { module: atom!("erl_parse"), descriptor: Term::string(message) });
    Box::new(problem)
}

/// An error whose descriptor OTP makes with `io_lib:format/2`. That leaves the value of each `~w` in a list of its own,
/// unlike that of a `~s`.
#[cold]
fn formatted_error(at: Location, code: &'static str, format: &str, values: &[&dyn std::fmt::Display]) -> Box<Problem> {
    let mut pieces = format.split('~');
    let mut message = pieces.next().unwrap_or_default().to_owned();
    let mut descriptor: Vec<Term> = message.chars().map(Term::from).collect();
    for (piece, value) in pieces.zip(values) {
        let ((control, text), value) = (piece.split_at(1), value.to_string());
        match control {
            "w" => descriptor.push(Term::string(&value)),
            _ => descriptor.extend(value.chars().map(Term::from)),
        }
        descriptor.extend(text.chars().map(Term::from));
        message.extend([&value, text]);
    }
    let mut problem = error_at(at, code, &message);
    problem.reason = Some(Reason { module: atom!("erl_parse"), descriptor: Term::list(descriptor) });
    problem
}

/// Stands for the end of the tokens. The scanner never makes it, since NUL is white space.
const END: T = T::Other('\0');

/// Each level takes some kilobytes of stack, here and in the later passes.
const MAX_DEPTH: u32 = 200_000;

struct Parser<'a> {
    tokens: &'a [Token],
    literals: &'a Literals,
    release: Release,
    /// The index of `token`.
    index: usize,
    token: Token,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a Tokens) -> Self {
        let token = tokens.list.first().copied().unwrap_or(Token { kind: END, at: Location::NONE });
        Parser { tokens: &tokens.list, literals: &tokens.literals, release: tokens.release, index: 0, token, depth: 0 }
    }

    fn whole<V>(tokens: &'a Tokens, rule: impl FnOnce(&mut Self) -> Parsed<V>) -> Parsed<V> {
        let mut parser = Parser::new(tokens);
        let value = rule(&mut parser)?;
        parser.expect(T::Dot)?;
        parser.expect(END)?;
        Ok(value)
    }

    /// Applies a rule that may lead back to the caller.
    #[inline]
    fn nested<V>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<V>) -> Parsed<V> {
        if self.depth == MAX_DEPTH {
            return Err(error_at(self.token.at, "too_deep", "nested more than 200,000 levels deep"));
        }
        self.depth += 1;
        let parsed = recurse(|| rule(self));
        self.depth -= 1;
        parsed
    }

    /// Whether the syntax that OTP 29 brought is known.
    #[inline]
    fn since_29(&self) -> bool {
        self.release >= Release::Otp29
    }

    #[inline]
    fn at(&self, kind: T) -> bool {
        self.token.kind == kind
    }

    /// The kind of the token after the current one.
    #[inline]
    fn second(&self) -> T {
        self.tokens.get(self.index + 1).map_or(END, |token| token.kind)
    }

    /// Moves on, and returns the place of the token passed.
    #[inline]
    fn bump(&mut self) -> Location {
        let at = self.token.at;
        self.index += 1;
        self.token = self.tokens.get(self.index).copied().unwrap_or(Token { kind: END, at });
        at
    }

    /// `at`, with the span from the token at `start` to the one just passed.
    #[inline]
    fn span(&self, start: usize, at: Location) -> Location {
        // The three tokens of a sigil are written as one.
        let is_sigil = matches!(self.tokens[self.index - 1].kind, T::SigilSuffix(_));
        at.spanning(self.tokens[start].at, self.tokens[self.index.saturating_sub(if is_sigil { 3 } else { 1 })].at)
    }

    /// An expression that began with the token at `start` and has just ended.
    #[inline]
    fn ended(&self, start: usize, mut expr: Expr) -> Expr {
        expr.at = self.span(start, expr.at);
        expr
    }

    #[inline]
    fn eat(&mut self, kind: T) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    fn expect(&mut self, kind: T) -> Parsed<Location> {
        if self.at(kind) { Ok(self.bump()) } else { Err(self.unexpected()) }
    }

    fn name(&mut self, atom: Atom) -> Name {
        Name { at: self.bump(), atom }
    }

    fn atom(&mut self) -> Parsed<Name> {
        if let T::Atom(atom) = self.token.kind { Ok(self.name(atom)) } else { Err(self.unexpected()) }
    }

    fn variable(&mut self) -> Parsed<Name> {
        if let T::Var(atom) = self.token.kind { Ok(self.name(atom)) } else { Err(self.unexpected()) }
    }

    fn integer(&mut self) -> Parsed<Term> {
        let (T::Integer(_) | T::LargeInteger(_)) = self.token.kind else { return Err(self.unexpected()) };
        let value = self.literals.symbol(self.token.kind);
        self.bump();
        Ok(value)
    }

    /// One or more of `item`, with `separator` between them.
    #[inline]
    fn separated<V>(&mut self, separator: T, mut item: impl FnMut(&mut Self) -> Parsed<V>) -> Parsed<Vec<V>> {
        let first = item(self)?;
        self.more(first, separator, item)
    }

    /// The same, when the first has been read.
    #[inline]
    fn more<V>(&mut self, first: V, separator: T, mut item: impl FnMut(&mut Self) -> Parsed<V>) -> Parsed<Vec<V>> {
        // Most lists have one item or two, and room to spare would be a quarter of the tree.
        if !self.eat(separator) {
            return Ok(vec![first]);
        }
        let second = item(self)?;
        let mut items = Vec::with_capacity(if self.at(separator) { 4 } else { 2 });
        items.push(first);
        items.push(second);
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of `item`, with commas between them and brackets around them.
    #[inline]
    fn enclosed<V>(&mut self, open: T, close: T, item: impl FnMut(&mut Self) -> Parsed<V>) -> Parsed<Vec<V>> {
        self.expect(open)?;
        let items = if self.at(close) { Vec::new() } else { self.separated(T::Comma, item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// The syntax error at the current token.
    #[cold]
    fn unexpected(&self) -> Box<Problem> {
        const LEAD: &str = "syntax error before: ";
        let text = match self.token.kind {
            END => String::new(),
            kind @ (T::Var(_) | T::Char(_) | T::String(_)) => self.literals.spelling(kind),
            T::Dot => "'.'".into(),
            kind => self.literals.symbol(kind).to_string(),
        };
        let mut problem = Problem::error("syntax_error", format!("{LEAD}{text}")).at(self.token.at.bare());
        let descriptor = Term::list([Term::string(LEAD), Term::string(&text)]);
        problem.reason = Some(Reason { module: atom!("erl_parse"), descriptor });
        problem.hint = self.hint();
        Box::new(problem)
    }

    fn hint(&self) -> Option<String> {
        let previous = self.index.checked_sub(1).and_then(|index| self.tokens.get(index));
        Some(match (previous.map(|token| token.kind), self.token.kind) {
            (_, END) => {
                "the text ends inside this form; a full stop (`.`) is missing, or something is left open".into()
            }
            _ if matches!(self.tokens, [Token { kind: T::Hash, .. }, Token { kind: T::Send, .. }, ..]) => {
                "a file that starts with `#!` is an escript: run it with `escript`, or remove that line".into()
            }
            (
                Some(separator @ (T::Comma | T::Semicolon)),
                closer @ (T::CloseBracket | T::CloseBrace | T::CloseParen | T::CloseBinary | T::End | T::Dot),
            ) => format!("remove the trailing `{}` before `{}`", separator.text()?, closer.text()?),
            (_, T::Period) => "a full stop ends a form only when white space follows it".into(),
            (_, T::BinaryArrow) => "\"less than or equal\" is written `=<`".into(),
            (_, T::Match) if previous?.kind == T::Send => "\"not equal\" is written `/=` or `=/=`".into(),
            (Some(last), next) if ends_operand(last) && starts_operand(next) => {
                format!("{} may be missing before this", self.missing_separator())
            }
            _ => return None,
        })
    }

    /// What belongs between two operands, going by the layout of the second.
    fn missing_separator(&self) -> &'static str {
        let line = self.tokens[self.index..].iter().take_while(|token| token.at.line() == self.token.at.line());
        let is_telling = |kind: &T| matches!(kind, T::Arrow | T::Fun | T::Case | T::If | T::Receive | T::Try);
        let count =
            |kinds: [T; 3]| self.tokens[..self.index].iter().filter(|token| kinds.contains(&token.kind)).count();
        let is_outermost = count([T::OpenParen, T::OpenBrace, T::OpenBracket])
            == count([T::CloseParen, T::CloseBrace, T::CloseBracket]);
        let is_next_clause = self.token.kind == self.tokens[0].kind && self.second() == T::OpenParen;
        match line.map(|token| token.kind).find(is_telling) {
            _ if self.token.at.column() == Some(1) && is_outermost && !is_next_clause => "a full stop",
            Some(T::Arrow) => "a semicolon",
            _ => "a comma",
        }
    }
}

fn is_operand(kind: T) -> bool {
    matches!(
        kind,
        T::Atom(_) | T::Var(_) | T::Integer(_) | T::LargeInteger(_) | T::Float(_) | T::Char(_) | T::String(_)
    )
}

fn ends_operand(kind: T) -> bool {
    is_operand(kind)
        || matches!(kind, T::CloseParen | T::CloseBrace | T::CloseBracket | T::CloseBinary | T::End | T::SigilSuffix(_))
}

fn starts_operand(kind: T) -> bool {
    is_operand(kind)
        || matches!(kind, T::OpenBrace | T::OpenBracket | T::OpenBinary | T::SigilPrefix(_))
        || matches!(kind, T::Begin | T::Case | T::Fun | T::If | T::Maybe | T::Receive | T::Try)
}

/// An arity or a line. One beyond 32 bits is as wrong as the largest that fits.
fn saturate(integer: &Term) -> u32 {
    integer.as_i64().and_then(|value| value.try_into().ok()).unwrap_or(u32::MAX)
}
