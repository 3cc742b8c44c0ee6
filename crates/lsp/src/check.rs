//! The compiler's errors and warnings for an open document.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use build::Settings;
use compile::{CompileOption, Compiler, Environment, Options, Outcome, Transformed};
use diagnostic::{Format, Location, Problem, Severity, Sources};
use erl_parse::ast::Form;
use erl_scan::Encoding;
use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString};
use term::{Atom, Term, atom};

use crate::files::{File, Files, real};
use crate::outline::{Kind, Name};
use crate::projects::Context;
use crate::resolve::Resolver;
use crate::text::Span;

const BOM: &str = "\u{feff}";

/// An editor has no use for more, and slows down on them.
const MOST_PROBLEMS: usize = 1_000;

/// The endings of the names of files that hold terms.
const OF_TERMS: [&str; 7] = [".app", ".app.src", ".appup", ".config", ".lock", ".rel", "Emakefile"];

/// What a header has for others, which one module need not use.
const UNUSED_IN_HEADER: [&str; 4] = ["unused_function", "unused_import", "unused_record", "unused_type"];

pub(crate) const HOW_TO_ENABLE: &str = "if you trust this project, start `ecc lsp --run-project-code`";

/// A problem as it is shown in a document.
pub(crate) struct Finding {
    pub diagnostic: Diagnostic,
    /// The problem and its bytes, if it is in the document itself.
    pub own: Option<(Problem, Span)>,
}

#[derive(Default)]
pub(crate) struct Checked {
    pub findings: Vec<Finding>,
    /// The other files that were read, or looked for.
    pub inputs: Vec<PathBuf>,
    pub behaviours: Vec<Atom>,
}

/// The disk behind the editor's texts.
struct Unsaved<'a> {
    files: &'a Files,
    settings: &'a Settings,
    context: &'a Context,
    module: &'a File,
    /// Texts that count instead of the editor's.
    drafts: &'a [Arc<File>],
}

impl compile::Files for Unsaved<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let place = self.place(path);
        let file = match self.files.open.get(&place) {
            _ if let Some(draft) = self.drafts.iter().find(|draft| draft.path == place) => draft,
            _ if path == self.module.path => self.module,
            Some(document) => &document.file,
            None if place.is_file() => return self.context.project.otp.read(path),
            // A device may never end, or be the server's own input.
            None => return Err(io::ErrorKind::NotFound.into()),
        };
        let text = file.text().as_str();
        Ok(match Encoding::declared_in(text.as_bytes()) {
            Some(Encoding::Latin1) => text.chars().map(|character| character.try_into().unwrap_or(b'?')).collect(),
            _ => text.into(),
        })
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        self.context.project.application(name, self.files)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.context.project.otp.variable(name)
    }
}

impl Environment for Unsaved<'_> {
    /// From the source, which needs no build and may be unsaved.
    fn behaviour_info(&self, module: Atom) -> Option<[Term; 2]> {
        let built = || self.context.project.otp.behaviour_info(module);
        let source = self.files.module(module, &self.module.path).filter(|file| !self.files.is_installed(&file.path));
        let Some(file) = source else { return built() };
        let outline = file.outline();
        let list = |names: &[Name]| Term::list(names.iter().filter_map(|name| name.function_name()).map(Term::from));
        let callbacks: Vec<_> =
            outline.definitions.iter().map(|it| it.name).filter(|it| it.kind == Kind::Callback).collect();
        let is_old_style = outline.named(Kind::Function, atom!("behaviour_info")).next().is_some();
        let declared = || [list(&callbacks), list(&outline.optional_callbacks)];
        if callbacks.is_empty() { built().or_else(|| is_old_style.then(declared)) } else { Some(declared()) }
    }

    fn replaces(&self, transform: Atom) -> bool {
        self.settings.runs_code && self.context.project.otp.replaces(transform)
    }

    fn transform(&self, module: Atom, forms: Vec<Form>, options: &[Term]) -> Option<Transformed> {
        if self.settings.runs_code {
            self.context.project.transform(module, &self.module.path, self.settings, forms, options)
        } else {
            Some(Transformed::forms(forms))
        }
    }
}

impl Unsaved<'_> {
    fn compile(&self) -> Outcome {
        let Unsaved { files, settings, context, module, .. } = self;
        let mut options: Options = settings.options.iter().chain(&context.options).cloned().collect();
        (options.release, options.check_only, options.error_format) = (settings.release, true, Format::Json);
        if files.open.get(&module.path).is_some_and(|document| document.uri.scheme() != "file") {
            options.push(CompileOption::NoErrorModuleMismatch);
        }
        Compiler::new(self).file(&module.path, &options)
    }

    /// Where a file is that the compiler has named.
    fn place(&self, path: &Path) -> PathBuf {
        real(&self.context.project.otp.absolute(path).unwrap_or(path.into()))
    }
}

pub(crate) fn check(resolver: &Resolver, file: &Arc<File>) -> Checked {
    if file.has_extension("erl") {
        return compile(resolver, file, file);
    }
    if file.has_extension("hrl") {
        return header(resolver, file);
    }
    let holds_terms = OF_TERMS.iter().any(|ending| file.path.to_string_lossy().ends_with(ending));
    let error = holds_terms.then(|| consult::str(file.text().as_str()).err()).flatten();
    let problems = Vec::from_iter(error.map(|error| error.problem().clone().in_file(file.path.to_string_lossy())));
    Checked { findings: Placer::new(resolver, file, &|path| path.into()).findings(&problems), ..Checked::default() }
}

/// An error or a missing callback that a module would have with these texts, and has not now.
pub(crate) fn harm(resolver: &Resolver, module: &File, drafts: &[Arc<File>]) -> Option<Problem> {
    let (files, settings) = (resolver.files, &resolver.projects.settings);
    let context = &resolver.projects.context(&module.path, files);
    let faults = |drafts| {
        let outcome = Unsaved { files, settings, context, module, drafts }.compile();
        let (errors, warnings) = outcome.map_or_else(|it| (it.errors, it.warnings), |it| (Vec::new(), it.warnings));
        errors.into_iter().chain(warnings.into_iter().filter(|warning| warning.code == "undefined_behaviour_func"))
    };
    let key = |problem: &Problem| (problem.code, problem.location.map(Location::line));
    let mut new: Vec<_> = faults(drafts).collect();
    if !new.is_empty() {
        for old in faults(&[]) {
            new.extract_if(.., |problem| key(problem) == key(&old)).next();
        }
    }
    new.into_iter().next()
}

/// The behaviour of a module that has this as an optional callback. No compiler would miss it.
pub(crate) fn optional_caller(resolver: &Resolver, module: &File, function: Name) -> Option<Atom> {
    let (files, settings, outline) = (resolver.files, &resolver.projects.settings, module.outline());
    let context = &resolver.projects.context(&module.path, files);
    let (environment, wanted) =
        (Unsaved { files, settings, context, module, drafts: &[] }, Term::from(function.function_name()?));
    let attributes = outline.attributes.iter().filter(|(name, _)| ["behaviour", "behavior"].contains(&name.as_str()));
    let mut behaviours = attributes.flat_map(|&(_, span)| outline.mentions_in(span)).map(|mention| mention.name.atom);
    behaviours.find(|&behaviour| {
        environment.behaviour_info(behaviour).is_some_and(|[_, optional]| optional.elements().any(|it| *it == wanted))
    })
}

/// A header means what it does in a module that includes it: an open one, or else the first, or else an empty one.
fn header(resolver: &Resolver, file: &Arc<File>) -> Checked {
    let includers = resolver.includers(file);
    let user = includers.iter().find(|user| resolver.files.open.contains_key(&user.path)).or(includers.first());
    let checked = user.map(|user| (user, compile(resolver, user, file)));
    if let Some((user, mut checked)) = checked.filter(|(_, checked)| checked.inputs.contains(&file.path)) {
        checked.inputs.push(user.path.clone());
        return checked;
    }
    let source = format!("-module(header).\n-include({}).\n", term::print::quoted(&file.path.to_string_lossy(), '"'));
    compile(resolver, &File::with_text(file.path.with_file_name("header.erl"), crate::text::Text::new(source)), file)
}

/// The problems of `module`, as far as they concern `shown`.
fn compile(resolver: &Resolver, module: &File, shown: &Arc<File>) -> Checked {
    let (files, settings) = (resolver.files, &resolver.projects.settings);
    let context = resolver.projects.context(&module.path, files);
    let environment = Unsaved { files, settings, context: &context, module, drafts: &[] };
    let (mut problems, inputs) = match environment.compile() {
        Ok(compiled) => (compiled.warnings, compiled.inputs),
        Err(mut failure) => {
            let strict = failure.warnings.iter_mut().filter(|_| failure.warnings_as_errors);
            strict.for_each(|warning| warning.severity = Severity::Error);
            ([failure.errors, failure.warnings].concat(), failure.inputs)
        }
    };
    let is_header = module.path != shown.path;
    let skipped = if settings.runs_code { &[][..] } else { &inputs.transforms };
    if let Some(transform) = skipped.first() {
        problems.retain(|problem| problem.code != "missing_qlc_hrl");
        for problem in problems.iter_mut().filter(|problem| problem.code == "undefined_function") {
            problem.severity = Severity::Warning;
            problem.hint = Some(format!("the parse transform {transform}, which was not run, may put this right"));
        }
    }
    problems.retain(|problem| !(is_header && UNUSED_IN_HEADER.contains(&problem.code)));
    let place = |path: &Path| environment.place(path);
    let mut findings = Placer::new(resolver, shown, &place).findings(&problems);
    findings.retain(|finding| !is_header || finding.own.is_some());
    findings.extend(skipped.iter().filter(|_| !is_header).map(|&transform| not_run(shown, transform)));
    let read = inputs.headers.iter().chain(&inputs.absent).map(|path| place(path)).collect();
    Checked { findings, inputs: read, behaviours: inputs.behaviours }
}

fn not_run(file: &File, transform: Atom) -> Finding {
    let asks =
        |&&(name, span): &&(Atom, Span)| name == atom!("compile") && file.text().get(span).contains(transform.as_str());
    let span = file.outline().attributes.iter().find(asks).map_or_else(|| top(file), |&(_, span)| span);
    let message =
        format!("the parse transform {transform} was not run, so messages may be missing or wrong\n{HOW_TO_ENABLE}");
    Finding {
        diagnostic: diagnostic(file, span, DiagnosticSeverity::INFORMATION, "transform_not_run", message),
        own: None,
    }
}

/// The place for what concerns a whole file.
fn top(file: &File) -> Span {
    file.outline().attribute("module").unwrap_or_else(|| file.text().line_at(0))
}

fn diagnostic(file: &File, span: Span, severity: DiagnosticSeverity, code: &str, message: String) -> Diagnostic {
    let code = Some(NumberOrString::String(code.into()));
    Diagnostic::new(file.text().range(span), Some(severity), code, Some("ecc".into()), message, None, None)
}

/// Finds the bytes that problems are about.
struct Placer<'a> {
    resolver: &'a Resolver<'a>,
    shown: &'a Arc<File>,
    place: &'a dyn Fn(&Path) -> PathBuf,
    sources: Sources<'a>,
}

impl<'a> Placer<'a> {
    fn new(resolver: &'a Resolver, shown: &'a Arc<File>, place: &'a dyn Fn(&Path) -> PathBuf) -> Self {
        let read = |name: &str| {
            let file = resolver.files.get(&place(Path::new(name)))?;
            let text = file.text().as_str();
            // The line after the last one is where the compiler finds the end of the file.
            Some(format!("{}\n", text.strip_prefix(BOM).unwrap_or(text)))
        };
        Placer { resolver, shown, place, sources: Sources::new(read) }
    }

    fn findings(mut self, problems: &[Problem]) -> Vec<Finding> {
        let causes = diagnostic::causes(problems, &mut self.sources);
        causes.into_iter().take(MOST_PROBLEMS).map(|problem| self.finding(problem)).collect()
    }

    fn located(&self, name: &str, bytes: Option<std::ops::Range<usize>>) -> Option<(Arc<File>, Span)> {
        let (file, bytes) = (self.resolver.files.get(&(self.place)(Path::new(name)))?, bytes?);
        let text = file.text().as_str();
        let shifted = |offset: usize| text.len().min(offset + if text.starts_with(BOM) { BOM.len() } else { 0 });
        let span = Span::new(shifted(bytes.start), shifted(bytes.end));
        Some((file, span))
    }

    fn label(&mut self, name: &str, location: Location) -> Option<(Arc<File>, Span)> {
        let bytes = self.sources.span(name, location);
        self.located(name, bytes)
    }

    fn finding(&mut self, problem: &Problem) -> Finding {
        let (name, bytes) = (problem.file.as_deref().unwrap_or_default(), self.sources.span_of(problem));
        let mut related = Vec::new();
        for label in problem.expansion.as_deref().into_iter().chain(&problem.labels) {
            related.extend(
                self.label(label.file.as_deref().unwrap_or(name), label.location).map(|at| (at, &*label.message)),
            );
        }
        let mut message = problem.message.clone();
        let (span, is_own) = match self.located(name, bytes) {
            Some((file, span)) if file.path == self.shown.path => (span, true),
            Some((file, span)) => {
                message = format!("in {}: {message}", file.path.file_name().unwrap_or_default().display());
                related.insert(0, ((file.clone(), span), &problem.message));
                (self.way_to(&file), false)
            }
            None => (top(self.shown), self.shown.has_extension("erl")),
        };
        message.extend(problem.hint.iter().flat_map(|hint| ["\n", hint]));
        let is_error = problem.severity == Severity::Error;
        let severity = if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
        let mut diagnostic = diagnostic(self.shown, span, severity, problem.code, message);
        let information = related.into_iter().filter_map(|((file, span), message)| {
            Some(DiagnosticRelatedInformation {
                location: self.resolver.files.location(&file, span)?,
                message: message.into(),
            })
        });
        diagnostic.related_information = Some(information.collect()).filter(|all: &Vec<_>| !all.is_empty());
        Finding { diagnostic, own: is_own.then(|| (problem.clone(), span)) }
    }

    /// The `-include` by which a header is reached.
    fn way_to(&self, header: &File) -> Span {
        let Resolver { files, projects, .. } = self.resolver;
        let leads_there = |first: Arc<File>| self.resolver.scope(&first).iter().any(|file| file.path == header.path);
        let mut includes = self.shown.outline().includes.iter();
        let include = includes.find(|include| projects.header(self.shown, include, files).is_some_and(leads_there));
        include.map_or_else(|| top(self.shown), |include| include.span)
    }
}
