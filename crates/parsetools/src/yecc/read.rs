//! Reads the declarations and rules of a `.yrl` file, without asking what the symbols mean.

use diagnostic::{Location, Problem};
use erl_scan::{Scanner, Token, TokenKind, Tokens};
use term::{Atom, Term};

use crate::generated::Code;
use crate::grammar::{Associativity, Precedence};
use crate::offsets::Offsets;

/// A symbol where it is written: an atom, which may be spelt as a variable or a reserved word, or an integer.
#[derive(Clone)]
pub(super) struct Name {
    pub term: Term,
    pub at: Location,
}

impl Name {
    pub fn text(&self) -> &'static str {
        if let Term::Atom(atom) = self.term { atom.as_str() } else { "" }
    }
}

pub(super) struct WrittenRule {
    pub head: Name,
    /// Empty for `'$empty'`.
    pub body: Vec<Name>,
    pub semantics: Semantics,
}

/// How a rule computes its value.
pub(super) enum Semantics {
    Undefined,
    /// The value of the only symbol.
    Same,
    /// With `___1` for `'$1'`, which is as wide.
    Code(Code),
}

#[derive(Default)]
pub(super) struct File {
    pub header: Vec<String>,
    pub nonterminals: Vec<Name>,
    pub terminals: Vec<Name>,
    pub root: Vec<Name>,
    pub end: Vec<Name>,
    pub expect: Vec<Name>,
    pub states: Vec<Name>,
    pub precedences: Vec<(Name, Precedence)>,
    pub rules: Vec<WrittenRule>,
    pub code: Option<Code>,
}

struct Reader<'a> {
    text: &'a str,
    offsets: Offsets<'a>,
    /// The form that is being read.
    tokens: Tokens,
    file: File,
    problems: &'a mut Vec<Problem>,
}

/// The position in its form of the token that cannot stand there.
struct Unexpected(usize);

pub(super) fn read(text: &str, problems: &mut Vec<Problem>) -> File {
    let mut reader =
        Reader { text, offsets: Offsets::new(text), tokens: Tokens::default(), file: File::default(), problems };
    let mut scanner = Scanner::new(text);
    loop {
        reader.tokens.clear();
        match scanner.form(&mut reader.tokens) {
            Err(problem) => reader.problems.push(*problem),
            Ok(_) if reader.tokens.list.is_empty() => return reader.file,
            Ok(_) if reader.starts_code() => {
                let start = scanner.position();
                return File {
                    code: Some(Code { text: text[start.offset()..].into(), at: start.location() }),
                    ..reader.file
                };
            }
            Ok(_) => {
                if let Err(Unexpected(position)) = reader.form() {
                    reader.syntax_error(position);
                }
            }
        }
    }
}

impl Reader<'_> {
    fn kind(&self, position: usize) -> Option<TokenKind> {
        self.tokens.list.get(position).map(|token| token.kind)
    }

    fn expect(&self, position: usize, kind: TokenKind) -> Result<(), Unexpected> {
        if self.kind(position) == Some(kind) { Ok(()) } else { Err(Unexpected(position)) }
    }

    fn name(&self, position: usize) -> Option<Name> {
        use TokenKind::{Atom, Integer, LargeInteger, Var};
        let Token { kind, at } = *self.tokens.list.get(position)?;
        let is_name = matches!(kind, Atom(_) | Var(_) | Integer(_) | LargeInteger(_))
            || kind.text().and_then(TokenKind::reserved_word).is_some();
        is_name.then(|| Name { term: self.tokens.literals.symbol(kind), at })
    }

    /// One or more names.
    fn names(&self, start: usize) -> Result<Vec<Name>, Unexpected> {
        let names: Vec<_> = (start..).map_while(|position| self.name(position)).collect();
        if names.is_empty() { Err(Unexpected(start)) } else { Ok(names) }
    }

    fn starts_code(&self) -> bool {
        let is = |position, text| self.name(position).is_some_and(|name| name.text() == text);
        is(0, "Erlang") && is(1, "code") && self.kind(2) == Some(TokenKind::Dot)
    }

    fn form(&mut self) -> Result<(), Unexpected> {
        let first = self.name(0).ok_or(Unexpected(0))?;
        match self.kind(1) {
            Some(TokenKind::Arrow) => self.rule(first),
            Some(TokenKind::String(_)) => self.strings(&first),
            _ => {
                let names = self.names(1)?;
                self.expect(1 + names.len(), TokenKind::Dot)?;
                self.declaration(&first, names);
                Ok(())
            }
        }
    }

    fn strings(&mut self, keyword: &Name) -> Result<(), Unexpected> {
        let string = |token: &Token| match token.kind {
            TokenKind::String(literal) => Some(self.tokens.literals.string(literal).to_string()),
            _ => None,
        };
        let strings: Vec<_> = self.tokens.list[1..].iter().map_while(string).collect();
        self.expect(1 + strings.len(), TokenKind::Dot)?;
        if keyword.text() == "Header" {
            self.file.header = strings;
        } else {
            let problem = Problem::error("bad_symbol", format!("bad symbol {}", strings[0]));
            self.problems.push(problem.at(self.tokens.list[1].at).with_hint("write a symbol in single quotes"));
        }
        Ok(())
    }

    fn declaration(&mut self, keyword: &Name, names: Vec<Name>) {
        let associativity = match keyword.text() {
            "Left" => Some(Associativity::Left),
            "Right" => Some(Associativity::Right),
            "Nonassoc" => Some(Associativity::Nonassoc),
            "Unary" => Some(Associativity::Unary),
            _ => None,
        };
        if let (Some(associativity), Some(level), 2..) = (associativity, names[0].term.as_i64(), names.len()) {
            let precedence = Precedence { level: level.unsigned_abs(), associativity };
            // Of two equal operators in one declaration, yecc objects to the first.
            return self.file.precedences.extend(names.into_iter().skip(1).rev().map(|name| (name, precedence)));
        }
        let declared = match (keyword.text(), names.len()) {
            ("Header", _) => return,
            ("Nonterminals", _) => &mut self.file.nonterminals,
            ("Terminals", _) => &mut self.file.terminals,
            ("Rootsymbol", 1) => &mut self.file.root,
            ("Endsymbol", 1) => &mut self.file.end,
            ("Expect", 1) => &mut self.file.expect,
            ("States", 1) => &mut self.file.states,
            _ => {
                let problem = Problem::warning("bad_declaration", "unknown or bad declaration, ignored");
                return self.problems.push(problem.at(keyword.at));
            }
        };
        if declared.is_empty() {
            *declared = names;
        } else {
            let message = format!("duplicate declaration of {}", keyword.text());
            self.problems.push(Problem::error("duplicate_declaration", message).at(keyword.at));
        }
    }

    fn rule(&mut self, head: Name) -> Result<(), Unexpected> {
        let mut body = self.names(2)?;
        let after = 2 + body.len();
        if matches!(&body[..], [only] if only.text() == "$empty") {
            body.clear();
        }
        let semantics = if self.kind(after) == Some(TokenKind::Dot) {
            Semantics::Undefined
        } else {
            self.expect(after, TokenKind::Colon)?;
            self.semantics(after + 1, body.len())?
        };
        self.file.rules.push(WrittenRule { head, body, semantics });
        Ok(())
    }

    fn semantics(&mut self, start: usize, symbols: usize) -> Result<Semantics, Unexpected> {
        let (dot, code) = match &self.tokens.list[start..] {
            [code @ .., dot] if dot.kind == TokenKind::Dot && !code.is_empty() => (dot, code),
            [dot] if dot.kind == TokenKind::Dot => return Err(Unexpected(start)),
            _ => return Err(Unexpected(self.tokens.list.len())),
        };
        if symbols == 1 && code.len() == 1 && code[0].kind == TokenKind::Atom(Atom::new("$1")) {
            return Ok(Semantics::Same);
        }
        let (mut text, mut copied) = (String::new(), self.offsets.of(code[0].at));
        for token in code {
            let TokenKind::Atom(atom) = token.kind else { continue };
            let Some(Ok(number)) = atom.as_str().strip_prefix('$').map(str::parse::<i128>) else { continue };
            if !(1..=symbols as i128).contains(&number) {
                let message = format!("undefined pseudo variable {}", Term::from(atom));
                self.problems.push(Problem::error("undefined_pseudo_variable", message).at(token.at));
            }
            let quote = self.offsets.of(token.at);
            text += &format!("{}___{number}", &self.text[copied..quote]);
            copied = self.text[quote + 1..].find('\'').map_or(quote, |length| quote + length + 2);
        }
        text += &self.text[copied..self.offsets.of(dot.at)];
        Ok(Semantics::Code(Code { text, at: code[0].at }))
    }

    fn syntax_error(&mut self, position: usize) {
        let last = self.tokens.list[position.min(self.tokens.list.len() - 1)];
        let (spelling, rest) = (self.tokens.literals.spelling(last.kind), &self.text[self.offsets.of(last.at)..]);
        let (at, text) = if position == self.tokens.list.len() {
            let (line, column) = last.at.position();
            (Location::new(line, column + spelling.chars().count() as u32), String::new())
        } else if last.kind == TokenKind::Dot {
            // To OTP's scanner, the white space after a full stop is part of it.
            let space = rest[1..].chars().next().filter(|next| next.is_whitespace());
            (last.at, spelling + &String::from_iter(space).replace('\r', "\n"))
        } else {
            (last.at, spelling)
        };
        self.problems.push(Problem::error("syntax_error", format!("syntax error before: {text}")).at(at));
    }
}
