//! Erlang config files, as `file:consult/1` reads them: as terms, as JSON, or through serde as Rust values.
//!
//! ```
//! #[derive(Debug, PartialEq, serde::Deserialize, serde::Serialize)]
//! struct Config {
//!     port: u16,
//!     #[serde(default)]
//!     verbose: bool,
//! }
//!
//! let text = "{port, 8080}.\nverbose.\n";
//! assert_eq!(consult::str(text)?.len(), 2);
//!
//! let config: Config = consult::from_str(text)?;
//! assert_eq!(config, Config { port: 8080, verbose: true });
//! assert_eq!(consult::to_string(&config)?, "[{port,8080},{verbose,true}].\n");
//!
//! let error = consult::from_str::<Config>("{port, -1}.").unwrap_err();
//! assert_eq!(error.to_string(), "1:8: port: invalid value: integer `-1`, expected u16");
//! # Ok::<(), consult::Error>(())
//! ```

mod de;
mod error;
pub mod json;
mod locate;
mod names;
mod ser;
mod wide;

use std::path::Path;

pub use diagnostic::{self, Location, Problem, Severity};
use erl_parse::ast::Expr;
use erl_scan::{Scanner, Source, Token, TokenKind, Tokens};
pub use error::Error;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use term::print::Format;
pub use term::{self, Atom, Term};

/// The terms of the file at `path`. Like `file:consult/1`.
pub fn file(path: impl AsRef<Path>) -> Result<Vec<Term>, Error> {
    with_file(path.as_ref(), bytes)
}

/// The terms in the contents of a file, which may have a `coding:` comment or a byte order mark.
pub fn bytes(contents: &[u8]) -> Result<Vec<Term>, Error> {
    str(&decode(contents)?)
}

/// The same, with the place where each term starts.
pub fn located(contents: &[u8]) -> Result<Vec<(diagnostic::Location, Term)>, Error> {
    read(&decode(contents)?, |tokens| {
        erl_parse::parse_term_expr(tokens).map(|(term, expr)| (expr.first_location(), term))
    })
}

/// The terms in `text`, each of which ends with a full stop.
pub fn str(text: &str) -> Result<Vec<Term>, Error> {
    read(text, erl_parse::parse_term)
}

/// The value that the file at `path` describes; see [`from_str`].
pub fn from_file<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T, Error> {
    with_file(path.as_ref(), |contents| from_str(&decode(contents)?))
}

/// The value that `text` describes: in one term, as `sys.config` does, or in a term for each entry, as `rebar.config`
/// does.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let (terms, exprs): (Vec<_>, Vec<_>) = read(text, erl_parse::parse_term_expr)?.into_iter().unzip();
    let terms = Term::list(terms);
    T::deserialize(de::Reader::of_file(&terms)).map_err(|mismatch| {
        let at = locate::innermost(&mismatch.culprits, terms.elements().zip(&exprs));
        mismatch.into_error(at.or(exprs.first().map(Expr::first_location)))
    })
}

/// The value that `term` describes.
pub fn from_term<T: DeserializeOwned>(term: &Term) -> Result<T, Error> {
    T::deserialize(de::Reader::of(term)).map_err(|mismatch| mismatch.into_error(None))
}

/// `value` as a term. A struct becomes a property list.
pub fn to_term<T: Serialize + ?Sized>(value: &T) -> Result<Term, Error> {
    value.serialize(ser::Writer).map_err(|mismatch| mismatch.into_error(None))
}

/// `value` as a file of one term, like `sys.config`.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    Ok(wide::print(&to_term(value)?, &strings_in(value)))
}

/// `value` as a file with a term for each field or element, like `rebar.config`.
pub fn to_string_per_entry<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    let term = to_term(value)?;
    let strings = strings_in(value);
    Ok(term.to_vec().unwrap_or_else(|| vec![&term]).into_iter().map(|entry| wide::print(entry, &strings)).collect())
}

/// In a term, they can no longer be told from lists of numbers.
fn strings_in<T: Serialize + ?Sized>(value: &T) -> FxHashSet<String> {
    let (mut strings, mut pending) = (FxHashSet::default(), Vec::from_iter(serde_json::to_value(value)));
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => _ = strings.insert(text),
            Value::Array(elements) => pending.extend(elements),
            Value::Object(members) => pending.extend(members.into_iter().flat_map(|(key, value)| [key.into(), value])),
            _ => {}
        }
    }
    strings
}

/// The terms in the contents of a file, laid out as by [`print()`]. What is written as a string stays one, in any script.
pub fn reprint(contents: &[u8]) -> Result<String, Error> {
    let reprint = |tokens: &Tokens| {
        let text = |token: &Token| {
            if let TokenKind::String(it) = token.kind { Some(&**tokens.literals.string(it)) } else { None }
        };
        let runs = tokens.list.split(|token| text(token).is_none());
        let strings = runs.map(|run| run.iter().filter_map(text).collect::<String>()).filter(|text| !text.is_ascii());
        erl_parse::parse_term(tokens).map(|term| wide::print(&term, &strings.collect()))
    };
    Ok(read(&decode(contents)?, reprint)?.concat())
}

/// The text of a file that holds `terms`.
pub fn print<'a>(terms: impl IntoIterator<Item = &'a Term>) -> String {
    let mut text = String::new();
    for term in terms {
        Format::TP.append_wrapped(&mut text, term);
        text.push_str(".\n");
    }
    text
}

fn with_file<T>(path: &Path, use_contents: impl FnOnce(&[u8]) -> Result<T, Error>) -> Result<T, Error> {
    let contents = Source::read(path).map_err(|error| Error::from(Source::unreadable(&error)));
    contents.and_then(|contents| use_contents(&contents)).map_err(|error| error.in_file(path))
}

fn decode(contents: &[u8]) -> Result<std::borrow::Cow<'_, str>, Error> {
    let source = Source::decode(contents);
    source.defect.map_or(Ok(source.text), |defect| Err(defect.into()))
}

/// What `parse` makes of the tokens of each term.
fn read<T>(text: &str, parse: impl Fn(&Tokens) -> Result<T, Box<Problem>>) -> Result<Vec<T>, Error> {
    let mut scanner = Scanner::new(text.strip_prefix('\u{feff}').unwrap_or(text));
    let (mut tokens, mut kept) = (Tokens::default(), Vec::new());
    while scanner.form(&mut tokens)? || !tokens.list.is_empty() {
        kept.push(parse(&tokens)?);
        tokens.clear();
    }
    Ok(kept)
}
