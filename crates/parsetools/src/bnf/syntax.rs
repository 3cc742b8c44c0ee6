//! Reads the rules of BNF and EBNF as they are written.

use std::fmt;

use diagnostic::{Location, Problem};

use super::tokens::{Kind, Token};

const DEEPEST_NESTING: usize = 100;

pub(super) struct Definition {
    pub name: String,
    /// The name with any angle brackets.
    pub written: String,
    pub at: Location,
    pub choice: Vec<Sequence>,
}

pub(super) struct Sequence {
    pub at: Location,
    pub factors: Vec<Factor>,
}

pub(super) struct Factor {
    pub primary: Primary,
    pub is_optional: bool,
    pub repeats: bool,
}

pub(super) enum Primary {
    Name(String, Location),
    Literal(String),
    Group(Vec<Sequence>),
}

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.primary,
            [["", "+"], ["?", "*"]][usize::from(self.is_optional)][usize::from(self.repeats)]
        )
    }
}

impl fmt::Display for Primary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sequence =
            |sequence: &Sequence| sequence.factors.iter().map(Factor::to_string).collect::<Vec<_>>().join(" ");
        match self {
            Primary::Name(name, _) if name.contains(|next: char| !next.is_alphanumeric() && !"-_'".contains(next)) => {
                write!(f, "<{name}>")
            }
            Primary::Name(name, _) => f.write_str(name),
            Primary::Literal(text) => write!(f, "{text:?}"),
            Primary::Group(choice) => write!(f, "({})", choice.iter().map(sequence).collect::<Vec<_>>().join(" | ")),
        }
    }
}

type Read<T> = Result<T, Box<Problem>>;

struct Reader<'a> {
    /// Never empty, since the last is [`Kind::End`].
    tokens: &'a [Token<'a>],
    warnings: &'a mut Vec<Problem>,
}

pub(super) fn read<'a>(tokens: &'a [Token<'a>], warnings: &'a mut Vec<Problem>) -> Read<Vec<Definition>> {
    let (mut reader, mut definitions) = (Reader { tokens, warnings }, Vec::new());
    while definitions.is_empty() || reader.tokens[0].kind != Kind::End {
        let Token { kind: Kind::Name(name), text, at, .. } = &reader.tokens[0] else {
            return Err(reader.unexpected("a rule, such as: name ::= \"text\""));
        };
        reader.tokens = &reader.tokens[1..];
        if !reader.eat(&Kind::Define) {
            return Err(reader.unexpected(&format!("::= or = after {text}")));
        }
        definitions.push(Definition {
            name: name.clone(),
            written: (*text).into(),
            at: *at,
            choice: reader.choice(0)?,
        });
        while reader.eat(&Kind::Mark(';')) {}
    }
    Ok(definitions)
}

impl Reader<'_> {
    fn eat(&mut self, kind: &Kind) -> bool {
        let is_there = self.tokens[0].kind == *kind;
        self.tokens = &self.tokens[usize::from(is_there)..];
        is_there
    }

    fn unexpected(&self, wanted: &str) -> Box<Problem> {
        let found = if self.tokens[0].kind == Kind::End { "end of file" } else { self.tokens[0].text };
        Box::new(Problem::error("syntax_error", format!("unexpected {found}; expected {wanted}")).at(self.tokens[0].at))
    }

    fn choice(&mut self, depth: usize) -> Read<Vec<Sequence>> {
        if depth > DEEPEST_NESTING {
            let message = format!("brackets are nested more than {DEEPEST_NESTING} deep, which is the limit");
            return Err(Box::new(Problem::error("too_deep", message).at(self.tokens[0].at)));
        }
        // A bar at the start of a line, before the first alternative, is only for looks. Elsewhere it makes one empty.
        let starts_line = |bar: &Token<'_>| bar.kind == Kind::Mark('|') && bar.starts_line;
        self.tokens = &self.tokens[usize::from(starts_line(&self.tokens[0]))..];
        let (mut choice, mut at) = (Vec::new(), self.tokens[0].at);
        loop {
            let mut factors = Vec::new();
            while self.starts_factor() {
                factors.extend(self.factor(depth)?);
            }
            choice.push(Sequence { at, factors });
            at = self.tokens[0].at;
            if !self.eat(&Kind::Mark('|')) {
                return Ok(choice);
            }
        }
    }

    fn starts_factor(&self) -> bool {
        match self.tokens[0].kind {
            Kind::Name(_) => self.tokens[1].kind != Kind::Define,
            Kind::Literal(_) | Kind::Empty | Kind::Mark('(' | '[' | '{') => true,
            _ => false,
        }
    }

    fn factor(&mut self, depth: usize) -> Read<Option<Factor>> {
        let first = &self.tokens[0];
        self.tokens = &self.tokens[1..];
        let (primary, opener) = match &first.kind {
            Kind::Name(name) => (Primary::Name(name.clone(), first.at), '('),
            Kind::Literal(text) => (Primary::Literal(text.clone()), '('),
            &Kind::Mark(opener) => {
                let choice = self.choice(depth + 1)?;
                let closer = [')', ']', '}']["([{".find(opener).unwrap_or_default()];
                if !self.eat(&Kind::Mark(closer)) {
                    return Err(self.unexpected(&format!("{closer} to close the {opener} at {}", first.at)));
                }
                (Primary::Group(choice), opener)
            }
            _ => return Ok(None),
        };
        let mut factor = Factor { primary, is_optional: opener != '(', repeats: opener == '{' };
        while let Token { kind: Kind::Mark(mark @ ('?' | '*' | '+')), follows_space, at, .. } = self.tokens[0] {
            self.tokens = &self.tokens[1..];
            factor.is_optional |= mark != '+';
            factor.repeats |= mark != '?';
            if follows_space && self.starts_factor() {
                let message = format!("{mark} between two symbols is read as an operator of EBNF on the first");
                let hint = format!("write \"{mark}\" for a terminal, or remove the space before it");
                self.warnings.push(Problem::warning("loose_operator", message).at(at).with_hint(hint));
            }
        }
        Ok(Some(factor))
    }
}
