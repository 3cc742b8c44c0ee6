//! The source text that renderings quote.

use std::rc::Rc;

use rustc_hash::FxHashMap;

type Reader<'a> = Box<dyn FnMut(&str) -> Option<String> + 'a>;

/// The files that problems point into, each read at most once and only when quoted.
pub struct Sources<'a> {
    read: Reader<'a>,
    files: FxHashMap<String, Option<Rc<Source>>>,
}

impl<'a> Sources<'a> {
    /// Sources that `read` supplies: it takes a file's name and gives its decoded text, if there is one.
    pub fn new(read: impl FnMut(&str) -> Option<String> + 'a) -> Self {
        Sources { read: Box::new(read), files: FxHashMap::default() }
    }

    /// No text at all, which leaves the excerpts out, as erlc's `+brief` does.
    pub fn none() -> Self {
        Sources::new(|_| None)
    }

    pub(crate) fn get(&mut self, file: &str) -> Option<Rc<Source>> {
        if let Some(source) = self.files.get(file) {
            return source.clone();
        }
        let source = (self.read)(file).map(|text| Rc::new(Source::new(text)));
        self.files.insert(file.to_owned(), source.clone());
        source
    }
}

/// A file's text, indexed by line.
pub(crate) struct Source {
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    fn new(text: String) -> Self {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Source { text, line_starts }
    }

    /// The line with this number, without its ending.
    pub(crate) fn line(&self, number: u32) -> Option<&str> {
        let start = *self.line_starts.get((number as usize).checked_sub(1)?)?;
        self.text[start..].lines().next()
    }
}
