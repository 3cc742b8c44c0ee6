//! What the commands that read text and print terms have in common.

use std::io::{self, Read};
use std::path::Path;

use diagnostic::{Problem, Sources};
use erl_scan::Source;
use term::Term;

use crate::console;

/// How terms are printed.
#[derive(clap::Args, Clone, Copy)]
pub struct Style {
    /// Print one JSON value a line, instead of Erlang terms
    #[arg(long)]
    pub json: bool,
}

impl Style {
    /// The term with its full stop, or as a line of JSON.
    pub fn text(self, term: &Term) -> String {
        if self.json { consult::json::term(term) + "\n" } else { consult::print([term]) }
    }

    pub fn print(self, terms: impl IntoIterator<Item = Term>) {
        console::output(terms.into_iter().map(|term| self.text(&term)).collect::<String>());
    }
}

/// A file named on the command line, where `-` is standard input.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    pub fn read(path: &Path) -> Result<Input, String> {
        let (name, read) = if path == "-" {
            let mut bytes = Vec::new();
            ("<stdin>".into(), io::stdin().take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.to_string_lossy().into_owned(), Source::read(path))
        };
        let bytes = read.map_err(|error| format!("{name}: {}", Source::unreadable(&error).message))?;
        Ok(Input { name, bytes })
    }

    /// All of the text, or why it is not text.
    pub fn text(&self) -> Result<String, String> {
        let source = Source::decode(&self.bytes);
        source.defect.map_or(Ok(source.text.into()), |defect| Err(defect.in_file(&*self.name).to_string()))
    }

    /// Shows problems as erlc does, with their hints. One that names no file is in this one.
    pub fn report<'a>(&self, problems: impl IntoIterator<Item = &'a Problem>) {
        let mut sources = Sources::new(|name| {
            let bytes = if name == self.name { self.bytes.clone() } else { Source::read(Path::new(name)).ok()? };
            Some(Source::decode(&bytes).text.into_owned())
        });
        for problem in problems {
            let file = problem.file.clone().unwrap_or_else(|| self.name.as_str().into());
            console::error(&problem.clone().in_file(file).render_erlc(&mut sources));
            if let Some(hint) = &problem.hint {
                console::error(&format!("hint: {hint}\n"));
            }
        }
    }
}
