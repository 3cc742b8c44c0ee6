//! The tokens of a file, form by form: scanned as they are needed, or for a header, once for all who include it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use diagnostic::{Location, Problem};
use erl_scan::{Position, Rebase, Scanner, Source, Token, Tokens};
use rustc_hash::FxHashMap;
use term::Release;

use crate::Files;
use crate::prepared::Prepared;

/// How dense a header is taken to be, up to what size.
const BYTES_PER_TOKEN: usize = 4;
const MAX_RESERVED_BYTES: usize = 4 << 20;

/// What an attempt to read a form came to.
#[derive(Clone)]
pub(crate) enum Scanned {
    Form,
    Error(Box<Problem>),
    /// The rest of the file is not text.
    Defect(Box<Problem>),
    End,
}

/// A header, scanned to its end.
pub(crate) struct Header {
    tokens: Tokens,
    /// The outcome, the tokens and the location after them. The last is the end or a defect.
    forms: Vec<(Scanned, Range<usize>, Location)>,
    has_been_included: AtomicBool,
    /// For each form. It is filled at the second inclusion, since the first may be the only one.
    prepared: OnceLock<Vec<Option<Prepared>>>,
}

/// A form of a header that needs no reading.
pub(crate) struct Ready<'h> {
    pub(crate) prepared: &'h Prepared,
    /// Its tokens, which need the rebase.
    pub(crate) tokens: &'h [Token],
    pub(crate) rebase: Rebase,
    pub(crate) after: Location,
}

type Lookup = Result<Arc<Header>, io::ErrorKind>;

/// Filled outside the table's lock, so that only those who need this header wait for it.
type Slot = Arc<OnceLock<Lookup>>;

/// Headers that have been scanned and, as far as macros allow, parsed; and paths where there is none. Share one between the threads of a build.
///
/// It never looks at a path twice, so make a new one when files may have changed.
#[derive(Default)]
pub struct Headers(Mutex<FxHashMap<(PathBuf, Release), Slot>>);

impl Headers {
    pub(crate) fn get(&self, path: &Path, release: Release, files: &dyn Files) -> Lookup {
        let slot =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry((path.into(), release)).or_default().clone();
        let load =
            || files.read(path).map(|bytes| Arc::new(Header::scan(&bytes, release))).map_err(|error| error.kind());
        slot.get_or_init(load).clone()
    }
}

impl Header {
    fn scan(bytes: &[u8], release: Release) -> Header {
        let mut input = Input::text(bytes);
        let mut header = Header {
            tokens: Tokens::new(release),
            forms: Vec::new(),
            has_been_included: false.into(),
            prepared: OnceLock::new(),
        };
        // Room that stays unused costs nothing, and growing would copy.
        header.tokens.list.reserve(bytes.len().min(MAX_RESERVED_BYTES) / BYTES_PER_TOKEN);
        loop {
            let start = header.tokens.list.len();
            let (scanned, after) = input.read(&mut header.tokens);
            let is_last = matches!(scanned, Scanned::End | Scanned::Defect(_));
            header.forms.push((scanned, start..header.tokens.list.len(), after));
            if is_last {
                return header;
            }
        }
    }

    fn prepare(&self) -> Vec<Option<Prepared>> {
        let mut tokens = Tokens::new(self.tokens.release);
        tokens.literals.append(&self.tokens.literals);
        let prepare = |(scanned, range, _): &(Scanned, Range<usize>, Location)| {
            self.tokens.list[range.clone()].clone_into(&mut tokens.list);
            matches!(scanned, Scanned::Form).then(|| Prepared::read(&tokens))?
        };
        self.forms.iter().map(prepare).collect()
    }

    pub(crate) fn form_count(&self) -> usize {
        self.forms.len()
    }

    pub(crate) fn token_count(&self) -> usize {
        self.tokens.list.len()
    }
}

pub(crate) enum Input<'a> {
    Text { source: Source<'a>, position: Position },
    Header { header: Arc<Header>, next: usize, rebase: Rebase },
}

impl<'a> Input<'a> {
    pub(crate) fn text(bytes: &'a [u8]) -> Self {
        Input::Text { source: Source::decode(bytes), position: Position::default() }
    }

    /// Its forms can be read into `tokens` only.
    pub(crate) fn header(header: Arc<Header>, tokens: &mut Tokens) -> Self {
        if header.has_been_included.swap(true, Ordering::Relaxed) {
            header.prepared.get_or_init(|| header.prepare());
        }
        Input::Header { rebase: tokens.literals.append(&header.tokens.literals), header, next: 0 }
    }

    /// Takes the next form, if it has been prepared.
    #[inline]
    pub(crate) fn take_prepared(&mut self) -> Option<Ready<'_>> {
        let Input::Header { header, next, rebase } = self else { return None };
        let (prepared, (_, range, after)) = (header.prepared.get()?[*next].as_ref()?, &header.forms[*next]);
        *next += 1;
        Some(Ready { prepared, tokens: &header.tokens.list[range.clone()], rebase: *rebase, after: *after })
    }

    /// Appends the tokens of the next form, and tells the location after them.
    pub(crate) fn read(&mut self, tokens: &mut Tokens) -> (Scanned, Location) {
        match self {
            Input::Header { header, next, rebase } => {
                let (scanned, range, after) = &header.forms[*next];
                tokens.list.extend(header.tokens.list[range.clone()].iter().map(|&token| rebase.apply(token)));
                *next += 1;
                (scanned.clone(), *after)
            }
            Input::Text { source, position } => {
                let start = tokens.list.len();
                let mut scanner = Scanner::resume(&source.text, *position);
                let outcome = scanner.form(tokens);
                *position = scanner.position();
                let is_cut = !matches!(outcome, Ok(true)) && position.offset() == source.text.len();
                let scanned = match (outcome, &source.defect) {
                    (_, Some(defect)) if is_cut => {
                        return (Scanned::Defect(defect.clone()), defect.location.unwrap_or_default());
                    }
                    (Err(problem), _) => Scanned::Error(problem),
                    _ if tokens.list.len() == start => Scanned::End,
                    _ => Scanned::Form,
                };
                (scanned, position.location())
            }
        }
    }
}
