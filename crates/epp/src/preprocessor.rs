//! The main loop: reads a form, and either obeys it or expands and parses it.

use std::collections::VecDeque;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diagnostic::{Location, Problem, Severity};
use erl_parse::ast::Form;
use erl_scan::{Token, TokenKind as T, Tokens};
use term::{Atom, Term, atom};

use crate::condition::Conditional;
use crate::define::Macros;
use crate::error::{Checked, Error};
use crate::files::folder_of;
use crate::input::{Input, Scanned};
use crate::{Feature, Files, Headers, Options, Parsed, Place, Report};

/// How many tokens the macros and includes of one module may add.
const TOKEN_BUDGET: usize = 1 << 24;

/// A file that is being read.
pub(crate) struct Frame<'a> {
    input: Input<'a>,
    pub(crate) folder: PathBuf,
    pub(crate) name: Arc<str>,
    /// The name, or what `-file` has made of it.
    pub(crate) alias: Arc<str>,
    /// What `-file` adds to line numbers.
    pub(crate) line_shift: i64,
    /// Just after the latest `-file`, where OTP counts columns from 1 again.
    pub(crate) restart: Option<Location>,
    /// Just after the latest form, without the shift.
    pub(crate) reached: Location,
    /// The conditionals whose current branch is taken, innermost last.
    pub(crate) taken: Vec<Conditional>,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(input: Input<'a>, path: &Path, name: Arc<str>) -> Self {
        let (folder, reached) = (folder_of(path), Location::new(1, 1));
        Frame { input, folder, alias: name.clone(), name, line_shift: 0, restart: None, reached, taken: Vec::new() }
    }

    pub(crate) fn shifted(&self, at: Location) -> Location {
        let Some(restart) = self.restart else { return at };
        let ((line, column), (restart_line, restart_column)) = (at.position(), restart.position());
        let column = if line == restart_line { (column + 1).saturating_sub(restart_column) } else { column };
        Location::new((i64::from(line) + self.line_shift).clamp(0, u32::MAX.into()) as u32, column)
    }
}

/// An iterator over the forms of a module, like `epp:open/1` and `epp:parse_erl_form/1`.
pub struct Preprocessor<'a> {
    pub(crate) options: &'a Options,
    pub(crate) files: &'a dyn Files,
    pub(crate) headers: &'a Headers,
    pub(crate) file: Frame<'a>,
    /// The files that wait for an include to end, outermost first.
    pub(crate) outer: Vec<Frame<'a>>,
    /// The current form, and the literals of the whole module.
    pub(crate) tokens: Tokens,
    /// The current form before expansion.
    pub(crate) raw: Vec<Token>,
    /// Tokens that wait to be expanded, the next one last.
    pub(crate) pending: Vec<Token>,
    pub(crate) macros: Macros,
    /// The conditionals within which forms are skipped, innermost last.
    pub(crate) skipped: Vec<Conditional>,
    pub(crate) report: Report,
    /// What is left of the [`TOKEN_BUDGET`], or none once it is overspent.
    budget: Option<usize>,
    /// Whether `-feature` is still allowed.
    in_prefix: bool,
    pub(crate) ready: VecDeque<Form>,
    ended: bool,
}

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

    /// What has been learnt so far.
    pub fn report(&self) -> &Report {
        &self.report
    }

    pub(crate) fn emit(&mut self, mut problem: Box<Problem>) {
        problem.file = Some(self.shown(&self.file.alias));
        self.ready.push_back(Form::Problem(problem));
    }

    pub(crate) fn place(&self, at: Location) -> Place {
        Place { file: self.shown(&self.file.alias), at }
    }

    /// Takes `tokens` from the budget.
    pub(crate) fn spend(&mut self, tokens: usize, at: Location) -> Checked {
        self.budget = self.budget.and_then(|left| left.checked_sub(tokens));
        self.budget.map(drop).ok_or_else(|| Error::TooManyTokens.at(at))
    }

    fn step(&mut self) -> Checked {
        if self.budget.is_none() {
            self.end();
            return Ok(());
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

    fn end(&mut self) {
        self.ready.push_back(Form::Eof(self.file.shifted(self.file.reached)));
        self.ended = true;
    }

    /// Applies what the scanner does not know: `-file` and the features.
    fn adjust_tokens(&mut self) {
        let reserves_maybe = self.report.features.enabled().contains(&Feature::MaybeExpr);
        let (maybe, otherwise) = (T::Atom(atom!("maybe")), T::Atom(atom!("else")));
        for token in &mut self.tokens.list {
            token.at = self.file.shifted(token.at);
            match token.kind {
                T::Maybe if !reserves_maybe => token.kind = maybe,
                T::Else if !reserves_maybe => token.kind = otherwise,
                T::Atom(name) if token.kind == maybe || token.kind == otherwise => token.at = with_text(token.at, name),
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

/// For a form that begins like an attribute: its name, and its tokens from the name on.
pub(crate) fn directive(form: &[Token]) -> Option<(&'static str, &[Token])> {
    let [Token { kind: T::Minus, .. }, name, ..] = form else { return None };
    match name.kind {
        T::Atom(name) => Some((name.as_str(), &form[1..])).filter(|(name, _)| *name != "if"),
        T::If | T::Else => Some((name.kind.text()?, &form[1..])),
        _ => None,
    }
}

fn opens_tuple(tokens: &[Token]) -> bool {
    let after_parenthesis = usize::from(tokens.first().is_some_and(|token| token.kind == T::OpenParen));
    tokens.get(after_parenthesis).is_some_and(|token| token.kind == T::OpenBrace)
}

/// What a directive must have at one position.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Exactly(T),
    MacroName,
    String,
    Integer,
}

pub(crate) const fn is(kind: T) -> Slot {
    Slot::Exactly(kind)
}

/// Checks that the tokens after a directive's name fill `slots`, and otherwise blames the first that does not.
pub(crate) fn shape(directive: &[Token], name: &'static str, slots: &[Slot]) -> Checked {
    let fits = |(slot, token): &(&Slot, &Token)| match (slot, token.kind) {
        (Slot::Exactly(wanted), kind) => *wanted == kind,
        (Slot::MacroName, T::Atom(_) | T::Var(_)) | (Slot::String, T::String(_)) => true,
        (Slot::Integer, T::Integer(_) | T::LargeInteger(_)) => true,
        _ => false,
    };
    let fitting = slots.iter().zip(&directive[1..]).take_while(fits).count();
    if fitting == slots.len() {
        return Ok(());
    }
    Err(Error::Bad(name).at(directive.get(fitting + 1).unwrap_or(&directive[fitting]).at))
}

/// The name of a macro is an atom or a variable.
pub(crate) fn macro_name(token: Token) -> Option<Atom> {
    if let T::Atom(name) | T::Var(name) = token.kind { Some(name) } else { None }
}

/// The macro in `-undef(NAME).`, `-ifdef(NAME).` or `-ifndef(NAME).`
pub(crate) fn named_macro(directive: &[Token], name: &'static str) -> Checked<Atom> {
    shape(directive, name, &[is(T::OpenParen), Slot::MacroName, is(T::CloseParen), is(T::Dot)])?;
    macro_name(directive[2]).ok_or_else(|| Error::Bad(name).at(directive[2].at))
}
