//! The contents of the `Dbgi` chunk: a module's forms as a compressed term.

use std::sync::{Arc, Mutex, PoisonError};

use diagnostic::Location;
use rustc_hash::FxHashMap;
use term::Term;
use term::external::{self, Writer};

use super::compress::{Compressor, Part};
use super::describe::Tag;
use super::sink::{Describe, Sink};
use crate::ast::{Attribute, Form};

/// A shorter run of a header's forms would lose too much by being compressed apart.
const MIN_SHARED_FORMS: usize = 16;

/// A file's name, and the place and the number of some of its forms.
type Key = (Arc<str>, Location, usize);

struct Header {
    forms: Vec<Form>,
    part: Part,
}

/// Writes the chunks of any number of modules, and compresses a header that they share only once.
#[derive(Default)]
pub struct DebugInfo {
    /// The forms are kept from their second use on.
    headers: Mutex<FxHashMap<Key, Option<Arc<Header>>>>,
}

impl DebugInfo {
    /// The chunk of a module that has these forms and options. It does not depend on earlier calls.
    pub fn chunk(&self, forms: &[Form], options: &Term) -> Vec<u8> {
        let (version, backend) = (Tag("debug_info_v1"), Tag("erl_abstract_code"));
        let mut sink = Compressor::new(forms.len());
        version.open_tuple(3, &mut sink);
        backend.describe(&mut sink);
        sink.tuple(2);
        if !forms.is_empty() {
            sink.list(forms.len());
        }
        let source = forms.first().and_then(file_name);
        for run in forms.chunk_by(|_, next| file_name(next).is_none()) {
            match (file_name(&run[0]).filter(|&file| Some(file) != source), &run[1..]) {
                (Some(header), rest @ [Form::Attribute(at, _), ..]) if rest.len() >= MIN_SHARED_FORMS => {
                    run[0].describe(&mut sink);
                    self.append((header.clone(), *at, rest.len()), rest, &mut sink);
                }
                _ => run.iter().for_each(|form| form.describe(&mut sink)),
            }
        }
        sink.nil();
        sink.term(options);
        let (compressed, plain_size) = sink.finish();
        // Code shrinks to a third or less. What does not is mostly strings, in which only a search finds repeats.
        if compressed.len() < plain_size / 2 {
            return compressed;
        }
        let mut writer = Writer::appending_to(Vec::with_capacity(1 + plain_size));
        (version, backend, (forms, options)).describe(&mut writer);
        external::compress(writer.finish())
    }

    fn append(&self, key: Key, forms: &[Form], sink: &mut Compressor) {
        let headers = || self.headers.lock().unwrap_or_else(PoisonError::into_inner);
        let known = headers().get(&key).cloned();
        match known {
            Some(Some(header)) if header.forms == forms => sink.append(&header.part),
            Some(Some(_)) => sink.append(&Part::of(forms)),
            seen => {
                let part = Part::of(forms);
                sink.append(&part);
                let shared =
                    seen.filter(|_| !part.has_zero_float).map(|_| Arc::new(Header { forms: forms.to_vec(), part }));
                headers().insert(key, shared);
            }
        }
    }
}

fn file_name(form: &Form) -> Option<&Arc<str>> {
    if let Form::Attribute(_, Attribute::File(name, _)) = form { Some(name) } else { None }
}
