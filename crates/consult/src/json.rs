//! Terms as JSON, by the one mapping that every command's `--json` uses.
//!
//! | Term | JSON |
//! |---|---|
//! | Integer, float | Number |
//! | `true`, `false` | Boolean |
//! | Other atom, string, UTF-8 binary, fun | String |
//! | List, tuple | Array |
//! | Map | Object; if the keys are not distinct texts, each is written in Erlang's syntax |
//! | Other bitstring | `{"bytes": [...], "bits": N}` |
//! | Improper list | `{"elements": [...], "tail": ...}` |
//!
//! ```
//! assert_eq!(consult::json::bytes(br#"{ports, [80], "P"}."#)?, [r#"["ports",[80],"P"]"#]);
//! # Ok::<(), consult::Error>(())
//! ```

use std::path::Path;

use erl_parse::ast::{Expr, ExprKind};
use rustc_hash::FxHashSet;
use term::{Atom, Map, Term, recurse};

use crate::Error;
use crate::names::{likely_string, text};

/// `term` as one line of JSON. A list is a string if `~tp` would print it as one.
pub fn term(term: &Term) -> String {
    Json::line(term, true)
}

/// Each term in the contents of a config file as one line of JSON. A list is a string if it is written as one.
pub fn bytes(contents: &[u8]) -> Result<Vec<String>, Error> {
    crate::read(&crate::decode(contents)?, |tokens| {
        erl_parse::parse_term_expr(tokens).map(|(_, expr)| Json::line(&with_binary_strings(&expr), false))
    })
}

/// The same for the file at `path`.
pub fn file(path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    crate::with_file(path.as_ref(), bytes)
}

/// The term that a constant `expr` spells, with binaries in place of its strings.
fn with_binary_strings(expr: &Expr) -> Term {
    let inner = |expr| recurse(|| with_binary_strings(expr));
    let as_written = |expr| erl_parse::normalise(expr).unwrap_or_default();
    match &expr.kind {
        ExprKind::String(text) => Term::binary(text.as_bytes()),
        ExprKind::Tuple(elements) => Term::tuple(elements.iter().map(inner)),
        ExprKind::Map(_, fields) => Term::map(fields.iter().map(|field| (as_written(&field.key), inner(&field.value)))),
        ExprKind::Cons(..) => {
            let (heads, tail) = expr.list_parts();
            let tail = if matches!(tail.kind, ExprKind::String(_)) { as_written(tail) } else { inner(tail) };
            Term::list_with_tail(heads.into_iter().map(inner), tail)
        }
        _ => as_written(expr),
    }
}

/// Writes by hand rather than through a `serde_json::Value`, which holds neither big integers nor deep nesting.
struct Json {
    out: String,
    guesses_strings: bool,
}

impl Json {
    fn line(term: &Term, guesses_strings: bool) -> String {
        let mut json = Json { out: String::new(), guesses_strings };
        json.value(term);
        json.out
    }

    fn value(&mut self, term: &Term) {
        match term {
            Term::Integer(_) | Term::BigInteger(_) | Term::Float(_) | Term::Atom(Atom::TRUE | Atom::FALSE) => {
                self.out += &term.to_string();
            }
            Term::Tuple(elements) => self.array(elements.iter()),
            Term::Map(map) => self.object(keys(map).iter().map(String::as_str).zip(map.iter().map(|(_, value)| value))),
            Term::Cons(_)
                if self.guesses_strings
                    && let Some(text) = likely_string(term) =>
            {
                self.string(&text)
            }
            Term::Nil | Term::Cons(_) => {
                let mut elements = term.elements();
                let heads: Vec<_> = elements.by_ref().collect();
                match elements.rest() {
                    Term::Nil => self.array(heads.into_iter()),
                    tail => self.object([("elements", &Term::tuple(heads.into_iter().cloned())), ("tail", tail)]),
                }
            }
            _ if let Some(text) = text(term) => self.string(&text),
            Term::Bits(bits) => {
                let bytes = Term::tuple(bits.padded_bytes().iter().map(|&byte| byte.into()));
                self.object([("bytes", &bytes), ("bits", &bits.len().into())]);
            }
            _ => self.string(&term.to_string()),
        }
    }

    fn string(&mut self, text: &str) {
        self.out += &serde_json::Value::from(text).to_string();
    }

    fn array<'a>(&mut self, elements: impl Iterator<Item = &'a Term>) {
        self.out.push('[');
        for (index, element) in elements.enumerate() {
            self.out += if index == 0 { "" } else { "," };
            recurse(|| self.value(element));
        }
        self.out.push(']');
    }

    fn object<'a>(&mut self, members: impl IntoIterator<Item = (&'a str, &'a Term)>) {
        self.out.push('{');
        for (index, (key, value)) in members.into_iter().enumerate() {
            self.out += if index == 0 { "" } else { "," };
            self.string(key);
            self.out.push(':');
            recurse(|| self.value(value));
        }
        self.out.push('}');
    }
}

fn keys(map: &Map) -> Vec<String> {
    let texts: Option<Vec<_>> = map.iter().map(|(key, _)| text(key)).collect();
    texts
        .filter(|texts| texts.iter().collect::<FxHashSet<_>>().len() == map.len())
        .unwrap_or_else(|| map.iter().map(|(key, _)| key.to_string()).collect())
}
