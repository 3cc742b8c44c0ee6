//! The rendering for people at a terminal.

use std::ops::Range;
use std::rc::Rc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use rustc_hash::FxHashSet;

use crate::fold::Cause;
use crate::sources::Source;
use crate::{Problem, Severity, Sources};

/// Marks that are at most this many lines from the first share its excerpt.
const NEAR: u32 = 300;

/// A span with more lines than this is underlined only on its first.
const MOST_LINES: u32 = 4;

/// An underlined stretch of text.
struct Mark<'a> {
    file: &'a str,
    source: Rc<Source>,
    span: Range<usize>,
    kind: AnnotationKind,
    label: Option<String>,
}

impl Mark<'_> {
    fn line(&self) -> u32 {
        self.source.line_of(self.span.start)
    }
}

fn shortened(span: Range<usize>, source: &Source) -> Range<usize> {
    let first = source.line_of(span.start);
    match source.line_range(first) {
        Some(line) if source.line_of(span.end) - first >= MOST_LINES => span.start..line.end.max(span.start),
        _ => span,
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn marks<'a>(cause: &Cause<'a>, sources: &mut Sources<'_>) -> Vec<Mark<'a>> {
    let problem = cause.problem;
    let mut mark = |file: Option<&'a str>, span: &dyn Fn(&Source) -> Option<Range<usize>>, label| {
        let source = sources.get(file?)?;
        Some(Mark {
            file: file?,
            span: shortened(span(&source)?, &source),
            source,
            kind: AnnotationKind::Context,
            label,
        })
    };
    let own = mark(problem.file.as_deref(), &|source| source.span_of(problem), None);
    let labels = problem.expansion.as_deref().into_iter().chain(&problem.labels);
    let others = labels.filter_map(|label| {
        mark(label.file_for(problem), &|source| source.span(label.location), Some(label.message.clone()))
    });
    let mut marks: Vec<_> = own.into_iter().chain(others).collect();
    if let [call, definition, ..] = &mut marks[..]
        && cause.repeats > 0
    {
        call.label = Some(format!("the first of {}", counted(cause.repeats + 1, "such call")));
        std::mem::swap(call, definition);
    }
    // Everything in a macro's body has the place of the call, so a label there says nothing.
    let mut seen = FxHashSet::default();
    marks.retain(|mark| seen.insert((mark.file, mark.span.clone())));
    if let Some(first) = marks.first_mut() {
        first.kind = AnnotationKind::Primary;
    }
    marks
}

fn excerpt<'a>(marks: &[&'a Mark<'a>]) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let source = &marks[0].source;
    let first = marks.iter().map(|mark| mark.line()).min().unwrap_or(1);
    let start = source.line_range(first).map_or(0, |line| line.start);
    let last = marks.iter().map(|mark| mark.span.end).max().unwrap_or(start);
    let end = source.line_range(source.line_of(last)).map_or(last, |line| line.end.max(last));
    let annotations = marks
        .iter()
        .map(|mark| mark.kind.span(mark.span.start - start..mark.span.end - start).label(mark.label.as_deref()));
    Snippet::source(&source.text[start..end]).path(marks[0].file).line_start(first as usize).annotations(annotations)
}

fn consequences(problems: &[&Problem]) -> String {
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    let counts = [(errors, "error"), (problems.len() - errors, "warning")];
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(count, noun)| counted(count, noun)).collect();
    let first = problems[0].message.lines().next().unwrap_or_default();
    format!("not shown: {} that may follow from this, such as: {first}", parts.join(" and "))
}

pub(crate) fn render(cause: &Cause<'_>, colour: bool, sources: &mut Sources<'_>) -> String {
    let problem = cause.problem;
    let marks = marks(cause, sources);
    let level = if problem.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let (title, details) = problem.message.split_once('\n').unzip();
    // A first line that stops in mid-sentence is not a title.
    let (title, details) = match title.filter(|title| title.ends_with('.')) {
        Some(title) => (title.to_owned(), details),
        None => (problem.message.replace('\n', " "), None),
    };
    let mut group = Group::with_title(level.primary_title(title).id(problem.code));

    let is_near = |mark: &&Mark<'_>| mark.file == marks[0].file && mark.line().abs_diff(marks[0].line()) <= NEAR;
    let (near, far): (Vec<_>, Vec<_>) = marks.iter().partition(is_near);
    if !near.is_empty() {
        group = group.element(excerpt(&near)).elements(far.into_iter().map(|mark| excerpt(&[mark])));
    } else if let Some(file) = problem.file.as_deref() {
        group = group.element(Origin::path(problem.location.map_or(file.to_owned(), |at| format!("{file}:{at}"))));
    }
    group = group.elements(details.map(|details| Level::NOTE.message(details)));
    group = group.elements(problem.hint.as_deref().map(|hint| Level::HELP.message(hint)));
    if !cause.consequences.is_empty() {
        group = group.element(Level::NOTE.message(consequences(&cause.consequences)));
    }
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group]) + "\n\n"
}
