//! How things are kept between builds.
//!
//! A sealed file is a header that names the format, a BLAKE3 hash of the rest, and a bincode body.

use diagnostic::{Label, Location, Problem, Reason, Severity};
use serde::{Deserialize, Serialize};
use term::{Atom, FunctionName, external};

/// The largest body that is read.
const LIMIT: usize = 1 << 30;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).expect("the stored types are plain data")
}

/// The value that `bytes` start with, and the rest of them.
pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    let configuration = bincode::config::standard().with_limit::<LIMIT>();
    let (value, length) = bincode::serde::borrow_decode_from_slice(bytes, configuration).ok()?;
    Some((value, &bytes[length..]))
}

pub(crate) fn seal(header: &[u8], value: &impl Serialize) -> Vec<u8> {
    let body = encode(value);
    [header, blake3::hash(&body).as_bytes(), &body].concat()
}

/// The value in a sealed file, unless that is damaged or has another format.
pub(crate) fn unseal<'a, T: Deserialize<'a>>(header: &[u8], bytes: &'a [u8]) -> Option<T> {
    let (checksum, body) = bytes.strip_prefix(header)?.split_first_chunk()?;
    (blake3::hash(body) == *checksum).then(|| decode(body))?.map(|(value, _)| value)
}

/// A line, a column if there is one, and the span.
type Place = (u32, Option<u32>, [(u32, u32); 2]);

type StoredLabel = (Option<String>, Place, String);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredProblem {
    is_error: bool,
    code: String,
    message: String,
    file: Option<String>,
    place: Option<Place>,
    item: Option<(String, u32)>,
    hint: Option<String>,
    labels: Vec<StoredLabel>,
    expansion: Option<StoredLabel>,
    /// A module, and a descriptor in the external format.
    reason: Option<(String, Vec<u8>)>,
}

impl StoredProblem {
    pub(crate) fn new(problem: &Problem) -> Self {
        let place = |location: Location| (location.line(), location.column(), location.span());
        let label =
            |label: &Label| (label.file.as_deref().map(String::from), place(label.location), label.message.clone());
        StoredProblem {
            is_error: problem.severity == Severity::Error,
            code: problem.code.into(),
            message: problem.message.clone(),
            file: problem.file.as_deref().map(String::from),
            place: problem.location.map(place),
            item: problem.item.map(|item| (item.name.as_str().into(), item.arity)),
            hint: problem.hint.clone(),
            labels: problem.labels.iter().map(label).collect(),
            expansion: problem.expansion.as_deref().map(label),
            reason: problem.reason.as_ref().map(|it| (it.module.as_str().into(), external::encode(&it.descriptor))),
        }
    }

    pub(crate) fn to_problem(&self) -> Problem {
        let location = |(line, column, span): Place| {
            let [first, last] = span.map(|(line, column)| Location::new(line, column));
            column.map_or(Location::at_line(line), |column| Location::new(line, column).spanning(first, last))
        };
        let label = |(file, place, message): &StoredLabel| Label {
            file: file.as_deref().map(Into::into),
            location: location(*place),
            message: message.clone(),
        };
        let new = if self.is_error { Problem::error } else { Problem::warning };
        // The atom table gives the code the lifetime that it needs.
        let mut problem = new(Atom::new(&self.code).as_str(), self.message.clone());
        problem.file = self.file.as_deref().map(Into::into);
        problem.location = self.place.map(location);
        problem.item = self.item.as_ref().map(|(name, arity)| FunctionName::new(Atom::new(name), *arity));
        problem.hint = self.hint.clone();
        problem.labels = self.labels.iter().map(label).collect();
        problem.expansion = self.expansion.as_ref().map(|expansion| Box::new(label(expansion)));
        problem.reason = self.reason.as_ref().and_then(|(module, descriptor)| {
            Some(Reason { module: Atom::new(module), descriptor: external::decode(descriptor).ok()? })
        });
        problem
    }
}
