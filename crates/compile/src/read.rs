//! The first pass: from a file, text or forms to the forms or code of a unit.

use std::path::{Path, PathBuf};

use beam_lib::listing::Listing;
use diagnostic::{Location, Problem};
use erl_parse::ast::Form;
use term::{Atom, Term, atom};

use crate::CompileOption::*;
use crate::errors::posix;
use crate::explain::Origins;
use crate::input::{Format, Input};
use crate::options::{first, name_of};
use crate::unit::{Step, Stop, Unit};
use crate::{Options, describe_io_error, transform};

impl Unit<'_> {
    pub(crate) fn read(&mut self, input: Input) -> Step {
        self.note(self.options.refusal())?;
        match input {
            Input::Forms(forms) => {
                self.forms = forms;
                self.format = if self.format == Format::Abstract { Format::Abstract } else { Format::Source };
            }
            Input::Text(text) => self.parse(text.as_bytes())?,
            Input::File(_) => {
                let bytes = self.environment.read(&self.source);
                let tag = if self.format == Format::Source { "epp" } else { "open" };
                let unreadable = |error| {
                    Problem::error("open", describe_io_error(&error)).with_reason("compile", tag, [posix(&error)])
                };
                let bytes = bytes.map_err(|error| self.fail(unreadable(error)))?;
                self.parse(&bytes)?;
            }
        }
        let directives = erl_parse::directives(&self.forms).filter(|directive| !directive.is_nested);
        let options = self.options.terms().iter().chain(directives.map(|directive| directive.option));
        let about_locations = options.filter(|term| name_of(term) == "error_location");
        if transform::wants_lines_only(&Options::from_terms(about_locations)) {
            transform::strip_columns(&mut self.forms);
        }
        if self.format == Format::Source {
            transform::note(self);
        }
        self.note_behaviours();
        Ok(())
    }

    fn parse(&mut self, bytes: &[u8]) -> Step {
        let read = match self.format {
            Format::Source => self.preprocess(bytes),
            Format::Abstract | Format::Unchecked => abstract_forms(bytes).map(|forms| self.forms = forms),
            Format::Assembly => listing(bytes).map(|code| self.code = Some(code)),
        };
        read.map_err(|problem| -> Stop { self.fail(*problem) })
    }

    fn preprocess(&mut self, bytes: &[u8]) -> Result<(), Box<Problem>> {
        let folder = self.source.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut options = epp::Options::default();
        options.release = self.options.release;
        options.deterministic = self.has(Deterministic);
        options.trace_macros = self.options.error_format != diagnostic::Format::Erlc;
        options.source_name = Some(self.source_name());
        options.includes = [Path::new(".")].into_iter().chain(folder).map(PathBuf::from).collect();
        for &(name, enabled) in &self.options.preset_features {
            _ = options.features.set(name, enabled, options.release);
        }
        for option in self.options.iter() {
            match option {
                Include(folder) => options.includes.push(folder.clone()),
                Define(name, value) => options.macros.push((*name, value.clone().unwrap_or(true.into()))),
                Feature(name, enabled) => options.features.set(*name, *enabled, options.release)?,
                _ => {}
            }
        }
        let preprocessor =
            epp::Preprocessor::new(&self.source, bytes, &options, self.environment, &self.shared.headers);
        let parsed = preprocessor.map_err(as_compilers_own)?.parse();
        let mut report = parsed.report;
        if options.trace_macros {
            self.origins = Origins::new(std::mem::take(&mut report.macro_calls), &report.includes);
        }
        self.forms = parsed.forms;
        self.enable_features(report.features.enabled().iter().map(|feature| feature.name()).collect());
        for include in report.includes {
            self.inputs.headers.push(include.path);
            self.inputs.absent.extend(include.tried);
        }
        self.inputs.absent.extend(report.missing.into_iter().flat_map(|missing| missing.tried));
        self.inputs.variables = report.variables;
        self.inputs.applications = report.applications;
        for paths in [&mut self.inputs.headers, &mut self.inputs.absent] {
            paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            paths.dedup();
        }
        Ok(())
    }

    pub(crate) fn enable_features(&mut self, features: Vec<Atom>) {
        let names = Term::list(features.iter().copied().map(Term::from));
        self.options.prepend([&Term::tuple([atom!("features").into(), names])]);
        self.features = features;
    }

    /// The source as `?FILE`, stack traces and documentation name it.
    pub(crate) fn source_name(&self) -> String {
        let name = first!(self.given, Source).map_or(&*self.source, Path::new);
        if self.given.has(Deterministic) {
            name.file_name().unwrap_or_default().to_string_lossy().into()
        } else {
            let absolute = self.environment.absolute(name).filter(|_| self.given.has(AbsoluteSource));
            absolute.as_deref().unwrap_or(name).to_string_lossy().into()
        }
    }
}

/// OTP's compiler wraps the reason why the preprocessor does not start, such as a macro that is given twice.
fn as_compilers_own(problem: Box<Problem>) -> Box<Problem> {
    match problem.reason.clone().filter(|reason| reason.module == atom!("epp") && problem.location.is_none()) {
        Some(reason) => problem.with_reason("compile", "epp", [reason.descriptor]).into(),
        None => problem,
    }
}

fn abstract_forms(bytes: &[u8]) -> Result<Vec<Form>, Box<Problem>> {
    let (places, terms) = consult(bytes)?;
    let form =
        |(at, term)| Form::from_term(term).map_err(|bad| Problem::error("bad_form", bad.to_string()).at(at).into());
    places.into_iter().zip(&terms).map(form).collect()
}

fn listing(bytes: &[u8]) -> Result<Listing, Box<Problem>> {
    let (places, terms) = consult(bytes)?;
    Listing::from_terms(&terms).map_err(|error| {
        let mut problem = Problem::error("bad_listing", error.message);
        problem.location = places.get(error.position).copied();
        problem.into()
    })
}

/// The terms of a file, and where each starts.
fn consult(bytes: &[u8]) -> Result<(Vec<Location>, Vec<Term>), Box<Problem>> {
    Ok(consult::located(bytes).map_err(|error| error.problem().clone())?.into_iter().unzip())
}

/// Reads a term without its full stop, as in erlc's `+term`, `-Dname=term` and `ERL_COMPILER_OPTIONS`.
pub fn parse_term(text: &str) -> Result<Term, Box<Problem>> {
    erl_parse::parse_term(&erl_scan::string(&format!("{text}\n."))?)
}
