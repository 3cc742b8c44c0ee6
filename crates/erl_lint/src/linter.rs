//! The linter's state, and its walk over the forms.
//!
//! Needs: forms as the parser or a parse transform leaves them.
//! Promises: a module without errors can be compiled; every variable, function and record in it is defined.
//! Cost: one visit per node, and one look at each form beforehand.

use std::sync::Arc;

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Form};
use term::{Atom, Term};

use crate::Behaviours;
use crate::attributes::{Docs, Stage};
use crate::facts::Facts;
use crate::functions::Functions;
use crate::options::{Options, Settings, Warn};
use crate::patterns::PatternState;
use crate::records::Records;
use crate::report::{Entry, Place, Report, Topic};
use crate::scope::Scope;
use crate::suggest::Suggester;
use crate::types::Types;

pub(crate) struct Linter<'a> {
    pub settings: Settings<'a>,
    pub facts: &'static Facts,
    pub suggester: Suggester,
    pub report: Report,

    pub module: Option<Atom>,
    pub stage: Stage,
    /// The file of the form being checked.
    pub file: &'a Arc<str>,
    /// The first file named among the forms; any other is a header.
    pub main_file: Option<&'a Arc<str>>,
    pub includes_qlc: bool,
    /// The attributes without a syntax of their own, most of which are checked when all else is known.
    pub attributes: Vec<(Atom, Place<'a>, &'a Term)>,
    pub behaviours: Vec<(Place<'a>, &'a Term)>,
    pub docs: Docs<'a>,
    pub functions: Functions<'a>,
    pub records: Records<'a>,
    pub types: Types<'a>,

    pub scope: Scope,
    pub pattern: PatternState,
    /// Unused variables of the scopes that are still open.
    pub unused: Vec<(Atom, Location)>,
    /// Counts the constructs, such as `maybe`, that make erlc take every variable in sight for used when they
    /// stand in a clause.
    pub sweeps: u32,
    /// Whether the walk is in the default value of a field, outside any fun or comprehension.
    pub at_top_of_default: bool,
    /// Where problems are reported while a default value is checked for the place that it is copied to.
    pub copied_to: Option<Location>,
}

impl<'a> Linter<'a> {
    pub fn new(forms: &'a [Form], options: &'a Options) -> Self {
        let settings = Settings::new(forms, options);
        let mut files = forms.iter().filter_map(|form| match form {
            Form::Attribute(_, Attribute::File(file, _)) => Some(file),
            _ => None,
        });
        Linter {
            facts: Facts::of(options.release),
            suggester: Suggester::new(options.release),
            report: Report::default(),
            module: None,
            stage: Stage::Start,
            file: &options.file,
            main_file: files.clone().next(),
            includes_qlc: files
                .any(|file| file.ends_with("qlc.hrl") && file.rsplit(['/', '\\']).next() == Some("qlc.hrl")),
            attributes: Vec::new(),
            behaviours: Vec::new(),
            docs: Docs::default(),
            functions: Functions::new(forms, &settings),
            records: Records::default(),
            types: Types::new(forms),
            scope: Scope::default(),
            pattern: PatternState::OUTSIDE,
            unused: Vec::new(),
            sweeps: 0,
            at_top_of_default: false,
            copied_to: None,
            settings,
        }
    }

    pub fn check(mut self, forms: &'a [Form], behaviours: &dyn Behaviours) -> Vec<Problem> {
        let first_file = self.file;
        for form in forms {
            match form {
                Form::Problem(problem) => self.report.pass_on(problem, self.file),
                Form::Attribute(at, attribute) => self.attribute(attribute, *at),
                Form::Function(function) => {
                    self.enter(Stage::Functions, function.at);
                    self.function(function);
                }
                Form::Eof(at) => self.enter(Stage::Functions, *at),
            }
        }
        self.check_behaviours(behaviours);
        self.check_attributes(first_file);
        self.check_functions();
        self.check_records();
        self.check_types();
        self.report.into_problems()
    }

    #[inline]
    pub fn warns(&self, warning: Warn) -> bool {
        self.settings.warns(warning)
    }

    #[inline]
    pub fn place(&self, at: Location) -> Place<'a> {
        Place { file: self.file, at: self.copied_to.unwrap_or(at) }
    }

    pub fn error(&mut self, at: Location, problem: impl Topic) -> &mut Entry {
        self.report.error(self.place(at), problem)
    }

    pub fn warning(&mut self, at: Location, problem: impl Topic) -> &mut Entry {
        self.report.warning(self.place(at), problem)
    }

    pub fn warn_if(&mut self, switch: Warn, at: Location, problem: impl Topic) -> Option<&mut Entry> {
        self.warns(switch).then(|| self.warning(at, problem))
    }
}
