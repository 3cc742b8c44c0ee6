//! erlc's own rendering, which editors and CI parsers expect.

use std::fmt::Write;

use crate::{Location, Problem, Severity, Sources};

impl Problem {
    /// The problem as erlc prints it: `file:line:column: message`, the quoted line, and a caret under the place.
    ///
    /// ```
    /// use diagnostic::{Location, Problem, Sources};
    ///
    /// let problem = Problem::warning("unused_var", "variable 'X' is unused").at(Location::new(1, 3)).in_file("m.erl");
    /// let mut sources = Sources::new(|_| Some("f(X) -> ok.\n".into()));
    /// assert_eq!(
    ///     problem.render_erlc(&mut sources),
    ///     "m.erl:1:3: Warning: variable 'X' is unused\n%    1| f(X) -> ok.\n%     |   ^\n\n",
    /// );
    /// ```
    pub fn render_erlc(&self, sources: &mut Sources<'_>) -> String {
        let mut text = format!("{self}\n");
        if let (Some(file), Some(location)) = (&self.file, self.location)
            && let Some(source) = sources.get(file)
            && let Some(line) = source.line(location.line())
        {
            quote(&mut text, line, location);
        }
        text
    }
}

/// The first line of erlc's rendering.
impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.location) {
            (Some(file), Some(location)) => write!(f, "{file}:{location}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(location)) => write!(f, "{location}: ")?,
            (None, None) => {}
        }
        if self.severity == Severity::Warning {
            f.write_str("Warning: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

fn quote(text: &mut String, line: &str, location: Location) {
    // erlc quotes a line up to the first byte that it cannot decode.
    let line = line.split(char::REPLACEMENT_CHARACTER).next().unwrap_or(line);
    let number = format!("{:>4}", location.line());
    let _ = writeln!(text, "% {number}| {line}");
    if let Some(column) = location.column() {
        let indent: String =
            line.chars().take(column as usize - 1).map(|c| if c == '\t' { '\t' } else { ' ' }).collect();
        let carets = "^".repeat(column as usize - indent.len());
        let _ = writeln!(text, "% {:width$}| {indent}{carets}", "", width = number.len());
    }
    text.push('\n');
}
