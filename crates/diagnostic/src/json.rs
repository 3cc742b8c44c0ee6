//! The rendering for tools.

use std::ops::Range;

use serde_json::{Value, json};

use crate::sources::Source;
use crate::{Location, Problem, Severity, Sources};

fn position(location: Location) -> Value {
    json!({ "line": location.line(), "column": location.column() })
}

/// The span that `find` gives in the file, or an empty one at the location if the file cannot be read.
fn span(
    file: Option<&str>,
    location: Location,
    sources: &mut Sources<'_>,
    find: impl FnOnce(&Source) -> Option<Range<usize>>,
) -> Value {
    let found = file.and_then(|file| sources.get(file)).and_then(|source| {
        let span = find(&source)?;
        Some((source.location(span.start), source.location(span.end)))
    });
    let (start, end) = found.unwrap_or((location, location));
    json!({ "start": position(start), "end": position(end) })
}

pub(crate) fn render(problem: &Problem, sources: &mut Sources<'_>) -> String {
    let file = problem.file.as_deref();
    let own = problem.location.map(|location| span(file, location, sources, |source| source.span_of(problem)));
    let labels = problem.expansion.as_deref().into_iter().chain(&problem.labels).map(|label| {
        let file = label.file_for(problem);
        let span = span(file, label.location, sources, |source| source.span(label.location));
        json!({ "file": file, "span": span, "message": label.message })
    });
    let object = json!({
        "severity": if problem.severity == Severity::Error { "error" } else { "warning" },
        "code": problem.code,
        "message": problem.message,
        "file": file,
        "location": problem.location.map(position),
        "span": own,
        "labels": labels.collect::<Vec<_>>(),
        "hint": problem.hint,
        "term": problem.to_term().to_string(),
    });
    format!("{object}\n")
}
