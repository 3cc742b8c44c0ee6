//! The core tree as text, for people to read.

use std::fmt::{self, Display, Formatter, Write};

use term::recurse;

use crate::ops::Format;
use crate::tree::{Callee, Clause, Expr, Module, Op, Pattern, SegmentPattern, Size, Var};

/// Indenting stops here, so that the text stays linear in the size of the tree.
const MAX_INDENT: usize = 40;

impl Display for Var {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "V{}", self.0)
    }
}

impl Display for Module<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "module {}", self.name)?;
        for function in &self.functions {
            let mut printer = Printer { module: self, out: f, depth: 0 };
            write!(printer.out, "\nfunction {}/{}", function.name.name, function.name.arity)?;
            if !function.captured.is_empty() {
                printer.list(" capturing [", &function.captured, "]", |p, var| var.fmt(p.out))?;
            }
            printer.clauses(function.clauses)?;
            f.write_char('\n')?;
        }
        Ok(())
    }
}

struct Printer<'p, 'f> {
    module: &'p Module<'p>,
    out: &'p mut Formatter<'f>,
    depth: usize,
}

impl Printer<'_, '_> {
    fn line(&mut self, text: &str) -> fmt::Result {
        write!(self.out, "\n{:1$}{text}", "", 2 * self.depth.min(MAX_INDENT))
    }

    fn list<T>(
        &mut self,
        open: &str,
        items: &[T],
        close: &str,
        print: impl Fn(&mut Self, &T) -> fmt::Result,
    ) -> fmt::Result {
        self.out.write_str(open)?;
        for (index, item) in items.iter().enumerate() {
            self.out.write_str(if index > 0 { ", " } else { "" })?;
            recurse(|| print(self, item))?;
        }
        self.out.write_str(close)
    }

    fn block(&mut self, heading: &str, body: &Expr) -> fmt::Result {
        self.out.write_str(heading)?;
        self.depth += 1;
        for step in if let Expr::Sequence(steps) = body { steps } else { std::slice::from_ref(body) } {
            self.line("")?;
            self.expr(step)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn clauses(&mut self, clauses: &[Clause]) -> fmt::Result {
        self.depth += 1;
        for clause in clauses {
            self.line("")?;
            self.list("<", clause.patterns, ">", Self::pattern)?;
            if !clause.prelude.is_empty() {
                self.list(" with ", clause.prelude, "", Self::expr)?;
            }
            clause.same.iter().try_for_each(|(a, b)| write!(self.out, " if {a} =:= {b}"))?;
            clause.guards.iter().try_for_each(|tests| self.list(" when ", tests, "", Self::expr))?;
            self.exports(clause.exports)?;
            self.block(" ->", &clause.body)?;
        }
        self.depth -= 1;
        self.line("end")
    }

    fn exports(&mut self, exports: &[Var]) -> fmt::Result {
        if exports.is_empty() { Ok(()) } else { self.list(" exporting [", exports, "]", |p, var| var.fmt(p.out)) }
    }

    fn expr(&mut self, expr: &Expr) -> fmt::Result {
        recurse(|| match *expr {
            Expr::At(origin) => self.expr(&origin.expr),
            Expr::Var(var) => var.fmt(self.out),
            Expr::Literal(term) => Display::fmt(term, self.out),
            Expr::Let(var, value) => write!(self.out, "{var} = ").and_then(|()| self.expr(value)),
            Expr::Sequence(_) => self.block("begin", expr).and_then(|()| self.line("end")),
            Expr::Apply((_, op), arguments) => self.op(*op).and_then(|()| self.list("(", arguments, ")", Self::expr)),
            Expr::ShortCircuit(settled_by, (_, sides)) => {
                self.list(if settled_by { "orelse(" } else { "andalso(" }, sides, ")", Self::expr)
            }
            Expr::Case(case) => {
                self.list("case <", case.subjects, ">", Self::expr)?;
                self.exports(case.exports)?;
                self.clauses(case.clauses)?;
                write!(self.out, " else {:?}", case.failure)
            }
            Expr::Receive(receive) => {
                self.out.write_str("receive")?;
                self.exports(receive.exports)?;
                self.clauses(receive.clauses)?;
                receive.after.iter().try_for_each(|(time, clause)| {
                    self.list(" after ", &[*time], "", Self::expr).and_then(|()| self.clauses(&[*clause]))
                })
            }
            Expr::Try(parts) => {
                self.block("try", &parts.body)?;
                self.line("")?;
                self.block(&format!("of {}", parts.result), &parts.success)?;
                self.line("catch")?;
                self.clauses(parts.handlers)
            }
            Expr::After((_, [body, after])) => self.two_blocks("try", body, "after", after),
            Expr::Catch(_, body) => self.block("catch", body).and_then(|()| self.line("end")),
            Expr::Maybe(var, [body, otherwise]) => self.two_blocks("maybe", body, &format!("else {var}"), otherwise),
        })
    }

    fn two_blocks(&mut self, heading: &str, first: &Expr, between: &str, second: &Expr) -> fmt::Result {
        self.block(heading, first)?;
        self.line("")?;
        self.block(between, second)?;
        self.line("end")
    }

    fn op(&mut self, op: Op) -> fmt::Result {
        let name = |id: crate::tree::FunctionId| self.module.functions[id.index()].name;
        match op {
            Op::Call(Callee::Local(id)) => Display::fmt(&name(id).name, self.out),
            Op::Closure(id) => write!(self.out, "fun {}/{}", name(id).name, name(id).arity),
            Op::Call(Callee::Remote(mfa)) => write!(self.out, "{}:{}", mfa.module, mfa.function),
            Op::Bif(bif) => Display::fmt(&bif.mfa().function, self.out),
            Op::Test(test) if let Some(mfa) = test.mfa() => Display::fmt(&mfa.function, self.out),
            Op::Binary(segments) => self.list("Binary<", segments, ">", |p, segment| p.format(segment.format)),
            _ => write!(self.out, "{op:?}"),
        }
    }

    fn pattern(&mut self, pattern: &Pattern) -> fmt::Result {
        match *pattern {
            Pattern::Wildcard => self.out.write_str("_"),
            Pattern::Never => self.out.write_str("never"),
            Pattern::Bind(var) => var.fmt(self.out),
            Pattern::Literal(term) => Display::fmt(term, self.out),
            Pattern::Cons(parts) => self.list("cons(", parts, ")", Self::pattern),
            Pattern::Both(parts) => self.list("both(", parts, ")", Self::pattern),
            Pattern::Tuple(size, parts) => self.list(&format!("tuple{size}{{"), parts, "}", Self::field),
            Pattern::Record((id, fields)) => self.list(&format!("#{id:?}{{"), fields, "}", Self::field),
            Pattern::Map(pairs) => self.list("#{", pairs, "}", |p, (key, value)| {
                p.expr(key).and_then(|()| p.out.write_str(" := ")).and_then(|()| p.pattern(value))
            }),
            Pattern::Binary(segments) => self.list("<<", segments, ">>", Self::segment),
        }
    }

    fn field(&mut self, (key, value): &(impl Display, Pattern)) -> fmt::Result {
        write!(self.out, "{key}: ").and_then(|()| self.pattern(value))
    }

    fn segment(&mut self, segment: &SegmentPattern) -> fmt::Result {
        self.pattern(&segment.value)?;
        match segment.size {
            Size::Implied => {}
            Size::Bits(bits) => write!(self.out, ":{bits}")?,
            Size::Computed(size) => self.list(":(", &[*size], ")", Self::expr)?,
        }
        self.out.write_char('/')?;
        self.format(segment.format)
    }

    fn format(&mut self, format: Format) -> fmt::Result {
        let sign = if format.signed { "-signed" } else { "" };
        write!(self.out, "{:?}-{:?}{sign}-unit:{}", format.kind, format.endian, format.unit)
    }
}
