//! From text to a tree. Operators are parsed by precedence climbing, with a table that definitions add to.

use std::collections::HashMap;

use diagnostic::{Location, Problem};

pub type Checked<T> = Result<T, Box<Problem>>;

pub enum Item {
    Definition(Prototype, Expr),
    Extern(Prototype),
    Expression(Expr),
}

/// An operator's name is `unary` or `binary`, and then its character.
pub struct Prototype {
    pub at: Location,
    pub name: String,
    pub parameters: Vec<String>,
}

pub enum Expr {
    Number(f64),
    Variable(Location, String),
    Assign(Location, String, Box<Expr>),
    /// Operators too.
    Call(Location, String, Vec<Expr>),
    If(Box<[Expr; 3]>),
    /// The variable; and its start, the condition, the step and the body.
    For(String, Box<[Expr; 4]>),
    Var(Vec<(String, Expr)>, Box<Expr>),
}

const KEYWORDS: [&str; 10] = ["def", "extern", "if", "then", "else", "for", "in", "var", "unary", "binary"];

/// How deep expressions may nest, since everything here recurses over them.
const MAX_DEPTH: u32 = 500;

pub fn parse(text: &str) -> Checked<Vec<Item>> {
    let precedences = HashMap::from([("=", 2), ("<", 10), ("+", 20), ("-", 20), ("*", 40), ("/", 40)]);
    let mut parser = Parser { tokens: scan(text), precedences, depth: 0 };
    let mut items = Vec::new();
    while !parser.peek().is_empty() {
        if parser.eat("def") {
            items.push(Item::Definition(parser.prototype()?, parser.expression(0)?));
        } else if parser.eat("extern") {
            items.push(Item::Extern(parser.prototype()?));
        } else if !parser.eat(";") {
            items.push(Item::Expression(parser.expression(0)?));
        }
    }
    Ok(items)
}

/// The words, numbers and single characters of the text, last one first, below an empty one for the end.
fn scan(text: &str) -> Vec<(Location, &str)> {
    let (mut tokens, mut end) = (Vec::new(), Location::new(1, 1));
    for (line, number) in text.lines().zip(1..) {
        let mut rest = line.trim_start();
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let length = match first {
                '0'..='9' | '.' => rest.find(|c: char| !c.is_ascii_digit() && c != '.'),
                _ if first.is_alphabetic() => rest.find(|c: char| !c.is_alphanumeric()),
                _ => Some(first.len_utf8()),
            };
            end = Location::new(number, (line.len() - rest.len()) as u32 + 1);
            let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
            tokens.push((end, token));
            rest = after.trim_start();
        }
    }
    tokens.into_iter().chain([(end, "")]).rev().collect()
}

struct Parser<'a> {
    tokens: Vec<(Location, &'a str)>,
    precedences: HashMap<&'a str, u32>,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens[self.tokens.len() - 1].1
    }

    fn at(&self) -> Location {
        self.tokens[self.tokens.len() - 1].0
    }

    fn take_if(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.tokens.pop_if(|(_, token)| !token.is_empty() && is_wanted(token)).map(|(_, token)| token)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.take_if(|token| token == wanted).is_some()
    }

    fn expected(&self, what: &str) -> Box<Problem> {
        Problem::error("syntax", format!("expected {what}")).at(self.at()).into()
    }

    fn expect(&mut self, wanted: &str) -> Checked<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn name(&mut self) -> Checked<String> {
        let is_name = |token: &str| token.starts_with(char::is_alphabetic) && !KEYWORDS.contains(&token);
        self.take_if(is_name).map(String::from).ok_or_else(|| self.expected("a name"))
    }

    fn operator(&mut self) -> Option<&'a str> {
        self.take_if(|token| !token.starts_with(|c: char| c.is_alphanumeric() || "(),;.".contains(c)))
    }

    fn prototype(&mut self) -> Checked<Prototype> {
        let (at, kind) = (self.at(), self.take_if(|token| token == "unary" || token == "binary"));
        let name = match kind {
            Some(kind) => {
                let operator = self.operator().ok_or_else(|| self.expected("an operator"))?;
                if kind == "binary" {
                    let precedence = self.take_if(|token| matches!(token.parse(), Ok(1..=100)));
                    self.precedences.insert(operator, precedence.and_then(|number| number.parse().ok()).unwrap_or(30));
                }
                format!("{kind}{operator}")
            }
            None => self.name()?,
        };
        self.expect("(")?;
        let mut parameters = Vec::new();
        while !self.eat(")") {
            parameters.push(self.name()?);
        }
        Ok(Prototype { at, name, parameters })
    }

    fn descend(&mut self) -> Checked<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(self.expected("a less deeply nested expression")) } else { Ok(()) }
    }

    /// An expression whose operators all bind tighter than `lowest`.
    fn expression(&mut self, lowest: u32) -> Checked<Expr> {
        let (depth, mut left) = (self.depth, self.operand()?);
        while let Some(&precedence) = self.precedences.get(self.peek()).filter(|&&precedence| precedence > lowest) {
            self.descend()?;
            left = match (self.at(), self.operator().unwrap_or_default(), left) {
                (_, "=", Expr::Variable(at, name)) => Expr::Assign(at, name, self.expression(precedence - 1)?.into()),
                (at, "=", _) => {
                    return Err(Problem::error("syntax", "only a variable can be assigned to").at(at).into());
                }
                (at, operator, left) => {
                    Expr::Call(at, format!("binary{operator}"), vec![left, self.expression(precedence)?])
                }
            };
        }
        self.depth = depth;
        Ok(left)
    }

    fn after(&mut self, keyword: &str) -> Checked<Expr> {
        self.expect(keyword)?;
        self.expression(0)
    }

    /// The expression after `sign`, or without that, a default.
    fn optional(&mut self, sign: &str, default: f64) -> Checked<Expr> {
        if self.peek() == sign { self.after(sign) } else { Ok(Expr::Number(default)) }
    }

    fn operand(&mut self) -> Checked<Expr> {
        self.descend()?;
        let at = self.at();
        Ok(if let Some(operator) = self.operator() {
            Expr::Call(at, format!("unary{operator}"), vec![self.operand()?])
        } else if let Some(number) = self.take_if(|token| token.parse().is_ok_and(f64::is_finite)) {
            Expr::Number(number.parse().unwrap_or_default())
        } else if self.peek() == "(" {
            (self.after("(")?, self.expect(")")?).0
        } else if self.peek() == "if" {
            Expr::If([self.after("if")?, self.after("then")?, self.after("else")?].into())
        } else if self.eat("for") {
            Expr::For(
                self.name()?,
                [self.after("=")?, self.after(",")?, self.optional(",", 1.0)?, self.after("in")?].into(),
            )
        } else if self.eat("var") {
            let mut variables = vec![(self.name()?, self.optional("=", 0.0)?)];
            while self.eat(",") {
                variables.push((self.name()?, self.optional("=", 0.0)?));
            }
            Expr::Var(variables, self.after("in")?.into())
        } else {
            let name = self.name().map_err(|_| self.expected("an expression"))?;
            if !self.eat("(") {
                return Ok(Expr::Variable(at, name));
            }
            let mut arguments = Vec::new();
            while !self.eat(")") {
                arguments.push(if arguments.is_empty() { self.expression(0)? } else { self.after(",")? });
            }
            Expr::Call(at, name, arguments)
        })
    }
}
