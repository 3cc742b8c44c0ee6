//! The first pass: from a file, text or forms to the forms or code of a unit.

use std::io;
use std::path::{Path, PathBuf};

use beam_lib::listing::Listing;
use diagnostic::{Location, Problem};
use erl_parse::ast::Form;
use term::{Atom, Term, atom};

use crate::CompileOption::{self, *};
use crate::explain::Origins;
use crate::listings::Point;
use crate::options::{first, name_of};
use crate::unit::{Step, Stop, Unit};
use crate::{Compiler, Options, chunks, describe_io_error, transform};

pub(crate) enum Input<'a> {
    File(&'a Path),
    Text(&'a str),
    Forms(Vec<Form>),
}

/// What a file holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Source,
    Abstract,
    Assembly,
}

impl Format {
    /// The first place between the passes that such a file comes by.
    pub(crate) fn first_point(self) -> Point {
        match self {
            Format::Source => Point::Transformed,
            Format::Abstract => Point::Expanded,
            Format::Assembly => Point::Generated,
        }
    }
}

const FORMATS: [(Format, &str, Option<CompileOption>); 3] = [
    (Format::Assembly, "S", Some(FromAssembly)),
    (Format::Abstract, "abstr", Some(FromAbstract)),
    (Format::Source, "erl", None),
];

impl Input<'_> {
    /// The file that the input is, or claims to be from, and its format.
    pub(crate) fn source(&self, options: &Options) -> (PathBuf, Format) {
        let asked = FORMATS.into_iter().find(|(.., option)| option.clone().is_some_and(|option| options.has(option)));
        let (format, extension) =
            asked.as_ref().map_or((Format::Source, "erl"), |(format, extension, _)| (*format, *extension));
        let Input::File(path) = self else {
            return (first!(options, Source).map(PathBuf::from).unwrap_or_default(), format);
        };
        match FORMATS.into_iter().find(|(_, extension, _)| path.extension().is_some_and(|found| found == *extension)) {
            Some((format, ..)) if asked.is_none() => (path.into(), format),
            Some(_) => (path.with_extension(extension), format),
            None => (path.with_added_extension(extension), format),
        }
    }
}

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
                let bytes = self.compiler.environment.read(&self.source);
                let bytes = bytes.map_err(|error| self.fail(Problem::error("open", describe_io_error(&error))))?;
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
            self.inputs.transforms = transform::external(self);
        }
        self.note_behaviours();
        Ok(())
    }

    pub(crate) fn note_behaviours(&mut self) {
        let declared = self.attributes(atom!("behaviour")).chain(self.attributes(atom!("behavior")));
        self.inputs.behaviours = declared.filter_map(Term::as_atom).collect();
    }

    fn parse(&mut self, bytes: &[u8]) -> Step {
        let read = match self.format {
            Format::Source => self.preprocess(bytes),
            Format::Abstract => abstract_forms(bytes).map(|forms| self.forms = forms),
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
        let Compiler { environment, headers, .. } = self.compiler;
        let parsed = epp::Preprocessor::new(&self.source, bytes, &options, *environment, headers)?.parse();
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
            let absolute = chunks::absolute(name).filter(|_| self.given.has(AbsoluteSource));
            absolute.as_deref().unwrap_or(name).to_string_lossy().into()
        }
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

impl Compiler<'_> {
    /// The key that the first `.erlang.crypt` in the current, home or configuration folder has for `module`.
    pub fn crypt_file_key(&self, module: Atom) -> Result<Option<String>, Box<Problem>> {
        let folder = |variable| self.environment.variable(variable).map(PathBuf::from);
        let home = folder("HOME").or_else(|| folder("USERPROFILE"));
        let configuration = folder("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
        for folder in
            [Some(PathBuf::new()), home, configuration.map(|folder| folder.join("erlang"))].into_iter().flatten()
        {
            let path = folder.join(".erlang.crypt");
            let in_file = |problem: Problem| Box::new(problem.in_file(path.to_string_lossy()));
            let bytes = match self.environment.read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read.map_err(|error| in_file(Problem::error("open", describe_io_error(&error))))?,
            };
            let (_, entries) = consult(&bytes).map_err(|problem| in_file(*problem))?;
            let key = |entry: &Term| match entry.as_tuple()? {
                [_, _, scope, key] if matches!(scope, Term::Nil) || *scope == module.into() => key.to_text(),
                _ => None,
            };
            return match &entries[..] {
                [list @ (Term::Nil | Term::Cons(_))] => Ok(list.elements().find_map(key)),
                _ => Err(in_file(Problem::error(
                    "bad_crypt_file",
                    "expected one list of {debug_info, des3_cbc, Module | [], Key}",
                ))),
            };
        }
        Ok(None)
    }
}
