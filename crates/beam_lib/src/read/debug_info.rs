//! Debug information and abstract code, from the `Dbgi` chunk or the older `Abst`.

use term::{Term, atom, external, recurse};

use super::{Beam, Error};
use crate::ChunkId;
use crate::types::record;

impl Beam<'_> {
    /// The `{debug_info_v1, Backend, Data}` term, unless the chunk is empty.
    pub fn debug_info(&self) -> Result<Option<Term>, Error> {
        self.possibly_encrypted(ChunkId::DEBUG_INFO)
    }

    /// The list of the module's forms, if it was compiled with `debug_info`.
    pub fn abstract_code(&self) -> Result<Option<Term>, Error> {
        match (self.chunk(ChunkId::DEBUG_INFO), self.chunk(ChunkId::ABSTRACT_CODE)) {
            (Some([_, ..]), _) => match self.debug_info()?.as_ref().and_then(Term::as_tuple) {
                Some([_, Term::Atom(backend), data]) if *backend == atom!("erl_abstract_code") => {
                    Ok(data.as_tuple().and_then(<[Term]>::first).filter(|forms| forms.as_atom().is_none()).cloned())
                }
                Some([_, _, Term::Atom(none)]) if *none == atom!("none") => Ok(None),
                Some([_, Term::Atom(backend), _]) => Err(Error::MissingBackend(*backend)),
                _ => Err(self.invalid(ChunkId::DEBUG_INFO)),
            },
            (_, Some([_, ..])) => {
                match self.possibly_encrypted(ChunkId::ABSTRACT_CODE)?.as_ref().and_then(Term::as_tuple) {
                    Some([Term::Atom(tag), forms]) if *tag == atom!("raw_abstract_v1") => Ok(Some(modernise(forms))),
                    _ => Err(self.invalid(ChunkId::ABSTRACT_CODE)),
                }
            }
            _ => Ok(None),
        }
    }

    /// Whether the debug information needs a key.
    pub fn is_encrypted(&self) -> bool {
        [ChunkId::DEBUG_INFO, ChunkId::ABSTRACT_CODE].iter().any(|&id| matches!(self.chunk(id), Some([0, ..])))
    }

    /// What an `Abst` chunk of this module holds. Secret forms stay secret.
    pub(super) fn legacy_abstract_code(&self) -> Result<Vec<u8>, Error> {
        let Some(forms) = self.abstract_code()? else { return Ok(Vec::new()) };
        let encoded = external::compress(external::encode(&record("raw_abstract_v1", [forms])));
        Ok(match &self.key {
            Some(key) if self.is_encrypted() => key.encrypt(&encoded),
            _ => encoded,
        })
    }

    fn possibly_encrypted(&self, id: ChunkId) -> Result<Option<Term>, Error> {
        match self.required(id)? {
            [] => Ok(None),
            secret @ [0, ..] => {
                let plain = self.key.as_ref().and_then(|key| key.decrypt(secret));
                plain.and_then(|plain| external::decode(&plain).ok()).map(Some).ok_or(Error::KeyMissingOrInvalid)
            }
            plain => self.decode(id, plain).map(Some),
        }
    }
}

/// Up to OTP 18, a typed record was stored as a record and a type, and generated code had negative lines.
fn modernise(old: &Term) -> Term {
    let mut forms: Vec<Term> = Vec::new();
    for form in old.elements() {
        let mut form = form.clone();
        if let Some((at, "type", [name, fields, Term::Nil])) = attribute(&form)
            && let Some([_, name]) = name.as_tuple()
        {
            forms.pop_if(|last| matches!(attribute(last), Some((_, "record", [declared, _])) if declared == name));
            form =
                record("attribute", [at.clone(), atom!("record").into(), Term::tuple([name.clone(), fields.clone()])]);
        }
        forms.push(form);
    }
    Term::list(forms.iter().map(mark_generated))
}

/// The annotation, name and elements of `{attribute, At, Name, {...}}`.
fn attribute(form: &Term) -> Option<(&Term, &'static str, &[Term])> {
    match form.as_tuple()? {
        [Term::Atom(tag), at, Term::Atom(name), value] if *tag == atom!("attribute") => {
            Some((at, name.as_str(), value.as_tuple().unwrap_or_default()))
        }
        _ => None,
    }
}

fn mark_generated(node: &Term) -> Term {
    let holds_plain_value =
        attribute(node).is_some_and(|(_, name, _)| !matches!(name, "record" | "type" | "opaque" | "spec" | "callback"));
    recurse(|| match node {
        Term::Cons(_) => Term::list(node.elements().map(mark_generated)),
        Term::Tuple(elements) => Term::tuple(elements.iter().enumerate().map(|(position, element)| match element {
            Term::Integer(line @ ..0) if position == 1 => {
                Term::list([record("generated", [true.into()]), record("location", [line.unsigned_abs().into()])])
            }
            _ if holds_plain_value => element.clone(),
            _ => mark_generated(element),
        })),
        _ => node.clone(),
    })
}
