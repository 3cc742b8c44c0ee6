//! The state of the preprocessor.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diagnostic::{Location, Problem};
use erl_parse::ast::Form;
use erl_scan::{Token, Tokens};

use crate::error::{Checked, Error};
use crate::files::folder_of;
use crate::input::Input;
use crate::macros::Macros;
use crate::{Files, Headers, Options, Place, Report};

/// The directive that began the current branch of a conditional.
pub(crate) type Conditional = &'static str;

/// A file that is being read.
pub(crate) struct Frame<'a> {
    pub(crate) input: Input<'a>,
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
    /// How many more tokens macros and includes may add, or none once they have added too many.
    pub(crate) budget: Option<usize>,
    /// Whether `-feature` is still allowed.
    pub(crate) in_prefix: bool,
    pub(crate) ready: VecDeque<Form>,
    pub(crate) ended: bool,
}

impl Preprocessor<'_> {
    /// What has been learnt so far.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// A file's name as the forms carry it.
    pub(crate) fn shown(&self, name: &Arc<str>) -> Arc<str> {
        let base = self.options.deterministic.then(|| Path::new(&**name).file_name()).flatten();
        base.map_or_else(|| name.clone(), |base| base.to_string_lossy().into())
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
}
