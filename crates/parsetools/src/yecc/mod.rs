//! yecc: from a `.yrl` file to a parser in Erlang.

mod check;
mod conflicts;
mod emit;
mod read;

use std::path::Path;

use diagnostic::{Problem, Severity};

use crate::generated::{self, Generated, Options, has_errors};
use crate::{Automaton, Grammar};
use check::Checked;
use read::File;

/// Makes a parser from the `text` of the `.yrl` file named `source`, like `yecc:file/2`. Touches no file.
pub fn yecc(text: &str, source: impl AsRef<Path>, options: &Options) -> Generated {
    let (source, mut problems, mut log) = (source.as_ref(), Vec::new(), String::new());
    let module = load(text, &mut problems).and_then(|(file, checked)| {
        let automaton = Automaton::new(&checked.grammar, options.method);
        let automaton = automaton.map_err(|problem| problems.push(*problem)).ok()?;
        problems.extend(conflicts::problems(&automaton, &checked));
        if options.verbose {
            log = conflicts::log(&automaton, &checked);
        }
        (!has_errors(&problems)).then(|| emit::module(&file, &checked.terms, &automaton, source, options))
    });
    Generated { log, ..Generated::new(module, problems, source, options) }
}

fn load(text: &str, problems: &mut Vec<Problem>) -> Option<(File, Checked)> {
    let file = Some(read::read(text, problems)).filter(|_| !has_errors(problems))?;
    let checked = check::check(&file, problems)?;
    Some((file, checked))
}

impl Grammar {
    /// Like [`from_yrl`](Self::from_yrl), with an error that `?` can pass on.
    pub fn yrl(text: &str) -> Result<Grammar, crate::GrammarError> {
        Grammar::from_yrl(text).map_err(crate::GrammarError::from)
    }

    /// Reads the rules and precedences of a `.yrl` file.
    ///
    /// # Errors
    /// yecc's errors about the text and its symbols, followed by its warnings.
    pub fn from_yrl(text: &str) -> Result<Grammar, Vec<Problem>> {
        let mut problems = Vec::new();
        let grammar = load(text, &mut problems).map(|(_, checked)| checked.grammar);
        // yecc accepts these symbols.
        for problem in grammar.iter().flat_map(Grammar::non_terminating) {
            problems.push_mut(problem).severity = Severity::Warning;
        }
        generated::sort(&mut problems);
        let Some(mut grammar) = grammar else { return Err(problems) };
        grammar.warnings = problems;
        Ok(grammar)
    }
}
