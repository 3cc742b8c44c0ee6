//! The state of one module on its way through the passes.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use beam_lib::ChunkId;
use beam_lib::listing::Listing;
use diagnostic::{Problem, Severity};
use erl_parse::ast::{Attribute, Form};
use term::{Atom, Term, atom};

use crate::behaviours::Behaviours;
use crate::explain::Origins;
use crate::input::{Format, Input};
use crate::listings;
use crate::options::first;
use crate::outcome::Context;
use crate::times::Times;
use crate::{CompileOption, Compiled, Environment, Failure, Inputs, Options, Outcome, Output, report};

/// Ends the passes early: with a result, or with the errors that the unit holds.
pub(crate) struct Stop;

pub(crate) type Step = Result<(), Stop>;

/// What the modules of one compiler have in common, and what is therefore worked out only once.
#[derive(Default)]
pub(crate) struct Shared {
    pub headers: epp::Headers,
    pub behaviours: Behaviours,
    pub debug_info: erl_parse::abstract_format::DebugInfo,
}

pub(crate) struct Unit<'a> {
    pub environment: &'a dyn Environment,
    pub shared: &'a Shared,
    /// The caller's options, which the BEAM file records.
    pub given: &'a Options,
    /// The options in effect.
    pub options: Options,
    /// The file to read; empty for forms and text without a `source` option.
    pub source: PathBuf,
    /// The file as messages name it.
    pub file: Arc<str>,
    pub format: Format,
    /// The listing to make instead of a BEAM file.
    pub listing: Option<listings::Request>,
    pub is_file: bool,
    /// Whether the forms have been through transforms and checks already.
    pub is_checked: bool,
    /// Whether the caller has run the transforms.
    pub is_transformed: bool,
    /// The options that `-compile` attributes have added to those in effect.
    pub directives: Vec<Term>,
    pub forms: Vec<Form>,
    pub code: Option<Listing>,
    /// The language features that were on while parsing.
    pub features: Vec<Atom>,
    pub chunks: Vec<(ChunkId, Vec<u8>)>,
    /// The `Dbgi` chunk for another language, if the caller has encoded it.
    pub custom_debug_info: Option<Vec<u8>>,
    pub inputs: Inputs,
    pub origins: Origins,
    pub log: String,
    pub times: Arc<Times>,
    pub side_effect: Option<Output>,
    pub result: Option<Output>,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    stopped: bool,
}

impl<'a> Unit<'a> {
    pub(crate) fn new(environment: &'a dyn Environment, shared: &'a Shared, input: &Input, given: &'a Options) -> Self {
        let (source, format) = input.source(given);
        Unit {
            environment,
            shared,
            given,
            options: given.clone(),
            file: source.to_string_lossy().into(),
            source,
            format,
            listing: listings::requested(given, format.first_point()),
            is_file: matches!(input, Input::File(_)),
            is_checked: false,
            is_transformed: false,
            directives: Vec::new(),
            forms: Vec::new(),
            code: None,
            features: Vec::new(),
            chunks: first!(given, ExtraChunks).cloned().unwrap_or_default(),
            custom_debug_info: None,
            inputs: Inputs::default(),
            origins: Origins::default(),
            log: String::new(),
            times: Times::new(given.has(CompileOption::Time)).into(),
            side_effect: None,
            result: None,
            errors: Vec::new(),
            warnings: Vec::new(),
            stopped: false,
        }
    }

    /// Runs a pass, unless an earlier one has stopped. A panic in it becomes an internal error.
    pub(crate) fn run(&mut self, name: &'static str, pass: impl FnOnce(&mut Self) -> Step) {
        if self.stopped {
            return;
        }
        let step = self.times.clone().measure(name, || panic::catch_unwind(AssertUnwindSafe(|| pass(self))));
        let step = step.unwrap_or_else(|payload| Err(self.fail(internal_error(&format!("pass {name}"), &*payload))));
        self.stopped = step.is_err();
    }

    pub(crate) fn has(&self, option: CompileOption) -> bool {
        self.options.has(option)
    }

    /// Whether an option without a variant of its own is in effect.
    pub(crate) fn has_atom(&self, name: Atom) -> bool {
        self.options.has_atom(name)
    }

    /// Records errors and warnings, and stops if there are errors.
    pub(crate) fn note(&mut self, problems: impl IntoIterator<Item = Problem>) -> Step {
        for mut problem in problems {
            problem.file = problem.file.or_else(|| Some(self.file.clone())).filter(|file| !file.is_empty());
            self.origins.explain(&mut problem);
            if problem.severity == Severity::Error { &mut self.errors } else { &mut self.warnings }.push(problem);
        }
        if self.errors.is_empty() { Ok(()) } else { Err(Stop) }
    }

    pub(crate) fn fail(&mut self, error: Problem) -> Stop {
        _ = self.note([error]);
        Stop
    }

    /// Stops with a result that belongs in a file with this extension.
    pub(crate) fn deliver(&mut self, extension: &str, bytes: impl Into<Vec<u8>>) -> Step {
        self.result = Some(Output { path: self.destination(extension), bytes: bytes.into() });
        Err(Stop)
    }

    /// Stops with a result that belongs in no file.
    pub(crate) fn deliver_in_memory(&mut self, bytes: impl Into<Vec<u8>>) -> Step {
        self.result = Some(Output { path: None, bytes: bytes.into() });
        Err(Stop)
    }

    /// Where the main result goes, if anywhere.
    pub(crate) fn destination(&self, extension: &str) -> Option<PathBuf> {
        let by_default =
            || (self.is_file && !self.given.has(CompileOption::Binary)).then(|| self.output_path(extension));
        self.options.output.clone().or_else(by_default)
    }

    /// The source's name with another extension, in the output folder.
    pub(crate) fn output_path(&self, extension: &str) -> PathBuf {
        let mut name = self.source.file_stem().map_or_else(|| self.module().as_str().into(), ToOwned::to_owned);
        name.push(format!(".{extension}"));
        first!(self.given, OutDir).map_or(Path::new(""), PathBuf::as_path).join(name)
    }

    pub(crate) fn module(&self) -> Atom {
        let declared = self.forms.iter().find_map(|form| match form {
            Form::Attribute(_, Attribute::Module(name)) => Some(*name),
            _ => None,
        });
        declared.or(self.code.as_ref().map(|code| code.module.name)).unwrap_or(Atom::UNDEFINED)
    }

    pub(crate) fn note_behaviours(&mut self) {
        let declared = self.attributes(atom!("behaviour")).chain(self.attributes(atom!("behavior")));
        self.inputs.behaviours = declared.filter_map(Term::as_atom).collect();
    }

    /// The values of the attributes with this name.
    fn attributes(&self, wanted: Atom) -> impl Iterator<Item = &Term> {
        self.forms.iter().filter_map(move |form| match form {
            Form::Attribute(_, Attribute::Other(name, value)) if *name == wanted => Some(value),
            _ => None,
        })
    }

    /// `makes_beam_file` tells whether an old BEAM file is out of date if the module has failed.
    pub(crate) fn into_outcome(mut self, makes_beam_file: bool) -> Outcome {
        self.times.print(&self.file, &mut self.log);
        report::sort_errors(&mut self.errors);
        report::sort_warnings(&mut self.warnings);
        let module = self.module();
        let stale = self.destination("beam").filter(|_| makes_beam_file);
        let warnings_as_errors = !self.warnings.is_empty() && self.has(CompileOption::WarningsAsErrors);
        let Unit { errors, warnings, log, inputs, side_effect, result, source, directives, is_file, .. } = self;
        let context = Context { source, is_file, directives };
        match result {
            Some(Output { path, bytes }) if errors.is_empty() && !warnings_as_errors => {
                Ok(Compiled { module, bytes, path, side_effect, warnings, log, inputs, context })
            }
            _ => Err(Box::new(Failure {
                errors,
                warnings,
                warnings_as_errors,
                path: stale,
                side_effect,
                log,
                inputs,
                context,
            })),
        }
    }
}

/// The error for a panic in ecc itself.
pub(crate) fn internal_error(place: &str, payload: &(dyn std::any::Any + Send)) -> Problem {
    let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let message = format!("internal error in {place}: {}", cause.unwrap_or("no cause given"));
    Problem::error("internal_error", message).with_hint("this is a bug in ecc; please report it")
}
