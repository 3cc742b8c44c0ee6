//! Expressions and clauses.

use erl_parse::ast::*;
use term::{Atom, print};

use crate::page::Page;

/// How tightly a construct binds. One that binds less than its place asks for goes in parentheses.
pub(crate) type Precedence = u8;

pub(crate) const ANY: Precedence = 0;
const MATCH: Precedence = 1;
pub(crate) const ADD: Precedence = 6;
pub(crate) const PREFIX: Precedence = 8;
const SUFFIX: Precedence = 9;
pub(crate) const PRIMARY: Precedence = 10;

/// The precedence of the left operand, the operator and the right operand.
pub(crate) fn infix(op: BinaryOp) -> [Precedence; 3] {
    use BinaryOp::*;
    match op {
        Send => [2, MATCH, MATCH],
        OrElse => [3, 2, 2],
        AndAlso => [4, 3, 3],
        Equal | NotEqual | LessOrEqual | Less | GreaterOrEqual | Greater | ExactEqual | ExactNotEqual => [5, 4, 5],
        Append | Remove => [ADD, 5, 5],
        Add | Subtract | Bor | Bxor | Bsl | Bsr | Or | Xor => [ADD, ADD, 7],
        Divide | Multiply | Div | Rem | Band | And => [7, 7, PREFIX],
    }
}

fn precedence(kind: &ExprKind) -> Precedence {
    match kind {
        ExprKind::Catch(_) | ExprKind::MaybeMatch(..) => ANY,
        ExprKind::Match(..) => MATCH,
        ExprKind::BinaryOp(op, ..) => infix(*op)[1],
        ExprKind::UnaryOp(..) | ExprKind::Integer(..0) => PREFIX,
        ExprKind::BigInteger(value) if **value < 0.into() => PREFIX,
        ExprKind::Float(value) if value.is_sign_negative() => PREFIX,
        ExprKind::Call(..) | ExprKind::Remote(..) | ExprKind::LocalFun(_) | ExprKind::ExternalFun(_) => SUFFIX,
        ExprKind::Map(..) | ExprKind::Record(_) | ExprKind::RecordField(..) | ExprKind::RecordIndex(..) => SUFFIX,
        _ => PRIMARY,
    }
}

impl Page {
    pub(crate) fn expr(&mut self, expr: &Expr) -> &mut Self {
        self.operand(expr, ANY)
    }

    fn operand(&mut self, expr: &Expr, place: Precedence) -> &mut Self {
        self.parenthesised(precedence(&expr.kind) < place, |page| page.bare(expr))
    }

    pub(crate) fn prefix(&mut self, op: UnaryOp) -> &mut Self {
        self.text(op.as_str()).text(if matches!(op, UnaryOp::Not | UnaryOp::Bnot) { " " } else { "" })
    }

    pub(crate) fn map_operator(&mut self, op: MapOp) -> &mut Self {
        self.text(if op == MapOp::Assoc { " =>" } else { " :=" }).soft()
    }

    /// `left op right`, with the right side on the next line if it does not fit.
    fn binding(&mut self, left: &Expr, op: &str, right: &Expr) -> &mut Self {
        self.hang(|page| page.operand(left, MATCH + 1).text(op).soft().operand(right, MATCH))
    }

    fn bare(&mut self, expr: &Expr) -> &mut Self {
        match &expr.kind {
            ExprKind::Var(name) => self.text(name.as_str()),
            ExprKind::Atom(name) => self.text(name),
            ExprKind::Integer(value) => self.text(value),
            ExprKind::BigInteger(value) => self.text(value),
            ExprKind::Char(value) => self.text(print::character(*value)),
            ExprKind::Float(value) => self.text(print::float(*value)),
            ExprKind::String(text) => self.text(print::quoted(text, '"')),
            ExprKind::Nil | ExprKind::Cons(..) => {
                let (heads, tail) = expr.list_parts();
                self.list(heads, Some(tail).filter(|tail| !matches!(tail.kind, ExprKind::Nil)), Self::expr)
            }
            ExprKind::Tuple(elements) => self.fill("{", elements, "}", Self::expr),
            ExprKind::Binary(segments) => self.fill("<<", segments, ">>", Self::segment),
            ExprKind::Map(base, fields) => {
                let chains = base.as_ref().is_some_and(|base| matches!(base.kind, ExprKind::Map(..)));
                self.base(base.as_deref(), chains).fill("#{", fields, "}", Self::map_field)
            }
            ExprKind::Record(record) => {
                self.record_head(record.base.as_ref(), record.name)
                    .fill("{", &record.fields, "}", |page, field| page.binding(&field.name, " =", &field.value))
            }
            ExprKind::RecordField(base, name, field) => self.record_head(Some(base), *name).text(".").text(field.atom),
            ExprKind::RecordIndex(name, field) => self.text(format_args!("#{name}.{}", field.atom)),
            ExprKind::Match(pattern, value) => self.binding(pattern, " =", value),
            ExprKind::MaybeMatch(pattern, value) => self.binding(pattern, " ?=", value),
            ExprKind::UnaryOp(op, operand) => self.prefix(*op).operand(operand, SUFFIX),
            ExprKind::BinaryOp(op, left, right) => {
                let [left_place, _, right_place] = infix(*op);
                self.operand(left, left_place).text(" ").text(op.as_str()).gap().operand(right, right_place)
            }
            ExprKind::Call(callee, arguments) => {
                let is_remote = matches!(callee.kind, ExprKind::Remote(..));
                self.operand(callee, if is_remote { SUFFIX } else { PRIMARY }).arguments(arguments)
            }
            ExprKind::Remote(module, function) => self.operand(module, PRIMARY).text(":").operand(function, PRIMARY),
            ExprKind::Catch(body) => self.text("catch ").operand(body, MATCH),
            ExprKind::LocalFun(function) => self.text("fun ").text(function),
            ExprKind::ExternalFun(parts) => {
                self.text("fun ").expr(&parts[0]).text(":").expr(&parts[1]).text("/").expr(&parts[2])
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Block(body) => self.text("begin").body(body).end(),
            ExprKind::If(clauses) => {
                let clause = |page: &mut Self, clause: &Clause| {
                    page.guards(&clause.guards).text(" ->").body(&clause.body);
                };
                self.text("if").block(|page| page.clauses(clauses, clause)).end()
            }
            ExprKind::Case(subject, clauses) => self.text("case ").expr(subject).text(" of").cases(clauses).end(),
            ExprKind::Receive(clauses, timeout) => {
                self.text("receive").cases(clauses);
                if let Some(timeout) = timeout {
                    self.line().text("after").block(|page| page.expr(&timeout.time).text(" ->").body(&timeout.body));
                }
                self.end()
            }
            ExprKind::Try(parts) => self.try_sections(parts).end(),
            ExprKind::Maybe(body, otherwise) => {
                self.text("maybe").body(body);
                if let Some(otherwise) = otherwise {
                    self.line().text("else").cases(&otherwise.clauses);
                }
                self.end()
            }
            ExprKind::Fun(name, clauses) => {
                self.text(if name.is_some() { "fun " } else { "fun" });
                self.group(|page| page.function_clauses(name.map_or("", Atom::as_str), clauses)).end()
            }
        }
    }

    pub(crate) fn list<Item>(
        &mut self,
        heads: impl IntoIterator<Item = Item>,
        tail: Option<Item>,
        item: impl Fn(&mut Self, Item) -> &mut Self,
    ) -> &mut Self {
        self.text("[").group(|page| {
            page.join(heads, Self::comma, &item);
            if let Some(tail) = tail { item(page.text(" |").gap(), tail) } else { page }
        });
        self.text("]")
    }

    fn arguments(&mut self, arguments: &[Expr]) -> &mut Self {
        self.fill("(", arguments, ")", Self::expr)
    }

    /// What stands before a `#`. An integer there would be read as a base.
    fn base(&mut self, base: Option<&Expr>, chains: bool) -> &mut Self {
        match base {
            Some(base) if matches!(base.kind, ExprKind::Integer(_) | ExprKind::BigInteger(_)) => {
                self.operand(base, PRIMARY + 1)
            }
            Some(base) => self.operand(base, if chains { SUFFIX } else { PRIMARY }),
            None => self,
        }
    }

    fn record_head(&mut self, base: Option<&Expr>, name: RecordName) -> &mut Self {
        let follows_record =
            base.is_some_and(|base| matches!(base.kind, ExprKind::Record(_) | ExprKind::RecordField(..)));
        match name {
            RecordName::Local(name) => self.base(base, follows_record).text("#").text(name),
            RecordName::Remote(module, name) => self.base(base, false).text(format_args!("#{module}:{name}")),
            RecordName::Anonymous => self.base(base, false).text("#_"),
        }
    }

    fn map_field(&mut self, field: &MapField) -> &mut Self {
        self.hang(|page| page.expr(&field.key).map_operator(field.op).expr(&field.value))
    }

    fn segment(&mut self, segment: &Segment) -> &mut Self {
        let value_place = match &segment.value.kind {
            ExprKind::UnaryOp(_, operand) if precedence(&operand.kind) == PRIMARY => PREFIX,
            _ => PRIMARY,
        };
        self.operand(&segment.value, value_place);
        if let Some(size) = &segment.size {
            self.text(":").operand(size, PRIMARY);
        }
        for (index, specifier) in segment.specifiers.iter().flatten().enumerate() {
            self.text(if index == 0 { "/" } else { "-" }).text(specifier.name);
            if let Some(value) = &specifier.value {
                self.text(":").text(value);
            }
        }
        self
    }

    fn comprehension(&mut self, comprehension: &Comprehension) -> &mut Self {
        let (open, close) = match comprehension.template {
            Template::List(_) => ("[", "]"),
            Template::Binary(_) => ("<< ", " >>"),
            Template::Map(_) => ("#{", "}"),
        };
        self.text(open).group(|page| {
            match &comprehension.template {
                Template::List(elements) => page.fill("", elements, "", Self::expr),
                Template::Binary(bits) => page.operand(bits, PRIMARY),
                Template::Map(fields) => page.fill("", fields, "", Self::map_field),
            };
            page.soft().text("|| ").group(|page| page.qualifiers(&comprehension.qualifiers, ","))
        });
        self.text(close)
    }

    fn qualifiers(&mut self, qualifiers: &[Qualifier], separator: &str) -> &mut Self {
        self.join(qualifiers, |page| page.text(separator).soft(), Self::qualifier)
    }

    fn qualifier(&mut self, qualifier: &Qualifier) -> &mut Self {
        match qualifier {
            Qualifier::Filter(test) => self.expr(test),
            Qualifier::Zip(_, generators) => self.group(|page| page.qualifiers(generators, " &&")),
            Qualifier::Generator(Generator { strict, pattern, source, .. }) => self.hang(|page| {
                let (page, kind) = match pattern {
                    GeneratorPattern::List(pattern) => (page.expr(pattern), '-'),
                    GeneratorPattern::Binary(pattern) => (page.expr(pattern), '='),
                    GeneratorPattern::Map(field) => (page.map_field(field), '-'),
                };
                page.text(if *strict { " <:" } else { " <" }).text(kind).soft().expr(source)
            }),
        }
    }

    fn try_sections(&mut self, parts: &Try) -> &mut Self {
        self.text("try").body(&parts.body);
        if !parts.clauses.is_empty() {
            self.line().text("of").cases(&parts.clauses);
        }
        if !parts.handlers.is_empty() {
            self.line().text("catch").block(|page| page.clauses(&parts.handlers, Self::handler));
        }
        if !parts.after.is_empty() {
            self.line().text("after").body(&parts.after);
        }
        self
    }

    fn handler(&mut self, clause: &Clause) {
        if let [Expr { kind: ExprKind::Tuple(parts), .. }] = &clause.patterns[..] {
            let hides_stacktrace = matches!(&parts[..], [_, _, Expr { kind: ExprKind::Var(Atom::UNDERSCORE), .. }]);
            self.join(&parts[..parts.len() - usize::from(hides_stacktrace)], |page| page.text(":"), Self::expr);
        }
        self.guard_and_body(clause);
    }

    fn end(&mut self) -> &mut Self {
        self.line().text("end")
    }

    fn body(&mut self, body: &[Expr]) -> &mut Self {
        self.block(|page| page.join(body, |page| page.text(",").line(), Self::expr))
    }

    fn clauses(&mut self, clauses: &[Clause], print: impl Fn(&mut Self, &Clause)) -> &mut Self {
        self.join(
            clauses,
            |page| page.text(";").line(),
            |page, clause| {
                print(page, clause);
                page
            },
        )
    }

    fn cases(&mut self, clauses: &[Clause]) -> &mut Self {
        let clause =
            |page: &mut Self, clause: &Clause| page.fill("", &clause.patterns, "", Self::expr).guard_and_body(clause);
        if clauses.is_empty() { self } else { self.block(|page| page.clauses(clauses, clause)) }
    }

    pub(crate) fn function_clauses(&mut self, name: &str, clauses: &[Clause]) -> &mut Self {
        self.clauses(clauses, |page, clause| page.text(name).arguments(&clause.patterns).guard_and_body(clause))
    }

    fn guard_and_body(&mut self, clause: &Clause) {
        if !clause.guards.is_empty() {
            self.indented_gap().text("when ").guards(&clause.guards);
        }
        self.text(" ->").body(&clause.body);
    }

    pub(crate) fn guards(&mut self, alternatives: &[Vec<Expr>]) -> &mut Self {
        self.group(|page| {
            page.join(alternatives, |page| page.text(";").soft(), |page, tests| page.fill("", tests, "", Self::expr))
        })
    }
}
