//! The main loop: reads a form, and either obeys it or expands and parses it.

use std::collections::VecDeque;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use diagnostic::{Location, Problem, Severity};
use erl_parse::ast::Form;
use erl_scan::{Token, TokenKind as T, Tokens};
use term::{Atom, Term, atom};

use crate::directive::{directive, is, opens_tuple, shape};
use crate::error::{Checked, Error};
use crate::input::{Input, Ready, Scanned};
use crate::macros::{Definition, Macros};
use crate::prepared::Prepared;
use crate::preprocessor::{Frame, Preprocessor};
use crate::{Feature, Files, Headers, Options, Parsed, Place, Report};

/// How many tokens the macros and includes of one module may add.
const TOKEN_BUDGET: usize = 1 << 24;

impl Iterator for Preprocessor<'_> {
    type Item = Form;

    fn next(&mut self) -> Option<Form> {
        while self.ready.is_empty() && !self.ended {
            if let Err(problem) = self.step() {
                self.emit(problem);
            }
        }
        self.ready.pop_front()
    }
}

impl<'a> Preprocessor<'a> {
    /// Starts on `source`, the contents of the file at `path`. Fails if [`Options::macros`] redefines a macro.
    pub fn new(
        path: &Path,
        source: &'a [u8],
        options: &'a Options,
        files: &'a dyn Files,
        headers: &'a Headers,
    ) -> Result<Self, Box<Problem>> {
        let name: Arc<str> = options.source_name.as_deref().map_or_else(|| path.to_string_lossy().into(), Arc::from);
        let mut preprocessor = Preprocessor {
            options,
            files,
            headers,
            file: Frame::new(Input::text(source), path, name.clone()),
            outer: Vec::new(),
            tokens: Tokens::new(options.release),
            raw: Vec::new(),
            pending: Vec::new(),
            macros: Macros::new(options.release),
            skipped: Vec::new(),
            report: Report { features: options.features.clone(), ..Report::default() },
            budget: Some(TOKEN_BUDGET),
            in_prefix: true,
            ready: VecDeque::new(),
            ended: false,
        };
        preprocessor.announce_file(&name, Location::new(1, 1), 1);
        preprocessor.predefine().map_err(|problem| problem.in_file(name))?;
        Ok(preprocessor)
    }

    /// All the forms that are left, and the report.
    pub fn parse(mut self) -> Parsed {
        Parsed { forms: self.by_ref().collect(), report: self.report }
    }

    fn step(&mut self) -> Checked {
        if self.budget.is_none() {
            self.end();
            return Ok(());
        }
        if self.skipped.is_empty() && self.file.restart.is_none() {
            self.prepared_forms()?;
        }
        self.tokens.list.clear();
        let (scanned, reached) = self.file.input.read(&mut self.tokens);
        self.file.reached = reached;
        let shift = |mut problem: Box<Problem>, file: &Frame| {
            problem.location = problem.location.map(|at| file.shifted(at));
            problem
        };
        match scanned {
            Scanned::Form => {
                self.adjust_tokens();
                mem::swap(&mut self.raw, &mut self.tokens.list);
                let raw = mem::take(&mut self.raw);
                let outcome = if self.skipped.is_empty() { self.form(&raw) } else { self.skipped_form(&raw) };
                self.raw = raw;
                return outcome;
            }
            Scanned::Error(problem) if self.skipped.is_empty() => return Err(shift(problem, &self.file)),
            Scanned::Error(_) => return Ok(()),
            Scanned::Defect(problem) => {
                let gives_up = problem.reason.is_some() && mem::take(&mut self.skipped).is_empty();
                self.emit(shift(problem, &self.file));
                if gives_up {
                    self.emit(Error::CannotParse.at(self.file.shifted(reached)));
                }
            }
            Scanned::End => {}
        }
        self.report_open_conditionals();
        if !self.leave_header() {
            self.end();
        }
        Ok(())
    }

    /// Obeys the forms that come next in a header, as long as they have been prepared.
    fn prepared_forms(&mut self) -> Checked {
        let traced = self.options.trace_macros.then(|| self.shown(&self.file.alias));
        while let Some(Ready { prepared, tokens, rebase, after }) = self.file.input.take_prepared() {
            self.file.reached = after;
            match prepared {
                &Prepared::Define(ref define, calls_macros) => {
                    let place = traced.clone().map(|file| Box::new(Place { file, at: define.at }));
                    let tokens = define.tokens(&tokens[1..]).map(|token| rebase.apply(token));
                    let definition = Definition { calls_macros, place, ..self.macros.store(define.arity, tokens) };
                    self.macros.add(define.name, definition).map_err(|error| error.at(define.at))?;
                }
                Prepared::Form(form) => {
                    self.in_prefix = false;
                    self.ready.push_back(Form::clone(form));
                }
            }
        }
        Ok(())
    }

    fn end(&mut self) {
        self.ready.push_back(Form::Eof(self.file.shifted(self.file.reached)));
        self.ended = true;
    }

    /// Applies what the scanner does not know: `-file` and the features.
    fn adjust_tokens(&mut self) {
        let reserves_maybe = self.report.features.enabled().contains(&Feature::MaybeExpr);
        let (maybe, otherwise) = (atom!("maybe"), atom!("else"));
        if self.file.restart.is_some() {
            self.tokens.list.iter_mut().for_each(|token| token.at = self.file.shifted(token.at));
        }
        for token in &mut self.tokens.list {
            match token.kind {
                T::Maybe if !reserves_maybe => token.kind = T::Atom(maybe),
                T::Else if !reserves_maybe => token.kind = T::Atom(otherwise),
                T::Atom(name) if name == maybe || name == otherwise => token.at = with_text(token.at, name),
                _ => {}
            }
        }
    }

    fn form(&mut self, raw: &[Token]) -> Checked {
        let Some((name, directive)) = directive(raw) else { return self.ordinary_form(raw) };
        match name {
            "define" => self.define(directive),
            "undef" => {
                self.in_prefix = false;
                self.undefine(directive)
            }
            "include" => self.include(directive, false),
            "include_lib" => self.include(directive, true),
            "ifdef" | "ifndef" | "if" | "elif" | "else" | "endif" => self.conditional(name, directive),
            "file" => self.rename_file(directive),
            "feature" => self.feature(directive),
            "error" => self.user_problem(Severity::Error, name, directive),
            "warning" => self.user_problem(Severity::Warning, name, directive),
            "doc" | "moduledoc" if opens_tuple(&directive[1..]) => self.doc_file(name, directive),
            _ => self.ordinary_form(raw),
        }
    }

    fn ordinary_form(&mut self, raw: &[Token]) -> Checked {
        self.expand_form(raw)?;
        let attribute = directive(&self.tokens.list).map_or("", |(name, _)| name);
        self.in_prefix &= matches!(attribute, "module" | "moduledoc" | "doc");
        self.define_module_macros(attribute);
        self.ready.push_back(erl_parse::parse_form(&self.tokens)?);
        Ok(())
    }

    fn user_problem(&mut self, severity: Severity, name: &'static str, directive: &[Token]) -> Checked {
        self.in_prefix = false;
        shape(directive, name, &[is(T::OpenParen)])?;
        let term = self.expand_arguments(directive).and_then(|()| erl_parse::parse_term(&self.tokens));
        Err(term.map_or(Error::Bad(name), |term| Error::User(severity, term)).at(directive[0].at))
    }

    fn feature(&mut self, directive: &[Token]) -> Checked {
        let at = directive[0].at;
        let kinds: Vec<_> = directive[1..].iter().map(|token| token.kind).collect();
        match kinds[..] {
            [T::OpenParen, T::Atom(_), T::Comma, T::Atom(_), T::CloseParen, T::Dot] if !self.in_prefix => {
                Err(Error::FeatureTooLate.at(at))
            }
            [T::OpenParen, T::Atom(name), T::Comma, T::Atom(switch), T::CloseParen, T::Dot]
                if matches!(switch.as_str(), "enable" | "disable") =>
            {
                let enable = switch == atom!("enable");
                self.report.features.set_one(name, enable, self.options.release).map_err(|problem| problem.at(at))?;
                self.define_feature_macro("FEATURE_ENABLED", self.report.features.clone().enabled());
                Ok(())
            }
            _ => Err(Error::Bad("feature").at(directive.get(1).map_or(at, |token| token.at))),
        }
    }
}

/// OTP keeps the text of a quoted `'maybe'` or `'else'` in its annotation, so that the linter knows it was quoted.
#[cold]
fn with_text(at: Location, name: Atom) -> Location {
    let text = Term::tuple([atom!("text").into(), Term::string(&name.to_string())]);
    Location::from_term(&Term::list([text, Term::tuple([atom!("location").into(), at.to_term()])]))
}
