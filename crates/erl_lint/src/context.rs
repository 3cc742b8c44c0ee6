//! What every part of the linter needs: the options, the facts of the release, the place reached, and the report.

use std::sync::Arc;

use diagnostic::Location;
use erl_parse::ast::{Attribute, Form};
use term::Atom;

use crate::facts::Facts;
use crate::options::{Options, Settings, Warn};
use crate::report::{Entry, Place, Report, Topic};
use crate::suggest::Suggester;

problems! {
    /// A name that no module can have.
    enum NameProblem {
        Empty = "empty_module_name", "the module name must not be empty";
        Blank = "blank_module_name", "the module name must contain at least one visible character";
        Wide = "non_latin1_module_unsupported", "module names with non-latin1 characters are not supported";
        HasControl = "ctrl_chars_in_module_name", "the module name must not contain control characters";
    }
}

pub(crate) struct Context<'a> {
    pub settings: Settings<'a>,
    pub facts: &'static Facts,
    pub suggester: Suggester,
    pub report: Report,
    pub module: Option<Atom>,
    /// The file of the form being checked.
    pub file: &'a Arc<str>,
    /// The first file named among the forms; any other is a header.
    pub main_file: Option<&'a Arc<str>>,
    pub includes_qlc: bool,
    /// Where problems are reported while a default value is checked for the place that it is copied to.
    pub copied_to: Option<Location>,
}

impl<'a> Context<'a> {
    pub fn new(forms: &'a [Form], options: &'a Options) -> Self {
        let mut files = forms.iter().filter_map(|form| match form {
            Form::Attribute(_, Attribute::File(file, _)) => Some(file),
            _ => None,
        });
        Context {
            settings: Settings::new(forms, options),
            facts: Facts::of(options.release),
            suggester: Suggester::new(options.release),
            report: Report::default(),
            module: None,
            file: &options.file,
            main_file: files.clone().next(),
            includes_qlc: files
                .any(|file| file.ends_with("qlc.hrl") && file.rsplit(['/', '\\']).next() == Some("qlc.hrl")),
            copied_to: None,
        }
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

    pub fn check_module_name(&mut self, module: Atom, place: Place<'_>) {
        let name = module.as_str();
        if name.is_empty() {
            self.report.error(place, NameProblem::Empty);
        } else if name.bytes().all(|byte| byte.is_ascii_graphic()) {
        } else if name.chars().all(|c| matches!(c, ' ' | '\u{A0}' | '\u{AD}')) {
            self.report.error(place, NameProblem::Blank);
        } else {
            if name.chars().any(|c| c > '\u{FF}') {
                self.report.error(place, NameProblem::Wide);
            }
            if name.chars().any(char::is_control) {
                self.report.error(place, NameProblem::HasControl);
            }
        }
    }
}
