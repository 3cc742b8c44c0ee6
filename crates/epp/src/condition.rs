//! Conditional compilation: `-ifdef`, `-ifndef`, `-if`, `-elif`, `-else` and `-endif`.

use std::mem;

use erl_parse::ast::{Expr, ExprKind};
use erl_parse::guard;
use erl_scan::{Token, TokenKind as T};
use term::{Atom, atom};

use crate::directive::{directive, is, named_macro, shape};
use crate::error::{Checked, Error};
use crate::preprocessor::{Conditional, Preprocessor};

impl Preprocessor<'_> {
    /// Obeys a conditional directive outside any skipped branch.
    pub(crate) fn conditional(&mut self, name: Conditional, directive: &[Token]) -> Checked {
        let at = directive[0].at;
        match name {
            "ifdef" | "ifndef" => {
                let holds =
                    named_macro(directive, name).map(|macro_name| self.macros.is_set(macro_name) == (name == "ifdef"));
                return self.begin_branch(name, holds);
            }
            "if" => return self.begin_if(directive),
            "elif" => {}
            _ => shape(directive, name, &[is(T::Dot)])?,
        }
        let previous = self.file.taken.pop().ok_or_else(|| Error::Illegal("unbalanced", name).at(at))?;
        match (name, previous) {
            ("endif", _) => Ok(()),
            (_, "else") => {
                self.skipped.push("else");
                Err(Error::Illegal(if name == "else" { "repeated" } else { "unbalanced" }, name).at(at))
            }
            _ => {
                self.skipped.push(name);
                Ok(())
            }
        }
    }

    /// In a skipped branch, only the conditional directives count.
    pub(crate) fn skipped_form(&mut self, form: &[Token]) -> Checked {
        let Some((name, directive)) = directive(form) else { return Ok(()) };
        match (name, &mut self.skipped[..]) {
            ("ifdef" | "ifndef" | "if", _) => self.skipped.push(name),
            ("endif", _) => drop(self.skipped.pop()),
            ("else", [.., "else"]) => return Err(Error::Illegal("repeated", name).at(directive[0].at)),
            ("else", [.., branch @ "elif"]) => *branch = name,
            ("else", [_]) => {
                self.skipped.clear();
                self.file.taken.push(name);
            }
            ("elif", [.., "else"]) => return Err(Error::ElifAfterElse.at(directive[0].at)),
            ("elif", [_]) => {
                self.skipped.clear();
                return self.begin_if(directive);
            }
            _ => {}
        }
        Ok(())
    }

    /// At the end of a file.
    pub(crate) fn report_open_conditionals(&mut self) {
        let (skipped, taken) = (mem::take(&mut self.skipped), mem::take(&mut self.file.taken));
        for name in if skipped.is_empty() { taken } else { skipped }.into_iter().rev() {
            self.emit(Error::Illegal("unterminated", name).at(self.file.shifted(self.file.reached)));
        }
    }

    /// A branch whose condition is faulty is skipped.
    fn begin_branch(&mut self, name: Conditional, holds: Checked<bool>) -> Checked {
        if matches!(holds, Ok(true)) { &mut self.file.taken } else { &mut self.skipped }.push(name);
        holds.map(drop)
    }

    fn begin_if(&mut self, directive: &[Token]) -> Checked {
        let holds = self.condition(directive);
        self.begin_branch("if", holds)
    }

    fn condition(&mut self, directive: &[Token]) -> Checked<bool> {
        shape(directive, "if", &[is(T::OpenParen)])?;
        self.expand_arguments(directive)?;
        let defined = |function: Atom, arguments: &[Expr]| match arguments {
            [Expr { kind: ExprKind::Var(name) | ExprKind::Atom(name), .. }] if function == atom!("defined") => {
                Some(self.macros.is_known(*name).into())
            }
            _ => None,
        };
        let is_defined_test = |function: Atom, arguments: &[Expr]| defined(function, arguments).is_some();
        match &erl_parse::parse_exprs(&self.tokens)?[..] {
            [test] if guard::is_guard_expr(test, self.options.release, &is_defined_test) => {
                Ok(guard::evaluate(test, &defined) == Some(true.into()))
            }
            _ => Err(Error::Bad("if").at(directive[0].at)),
        }
    }
}
