//! The options that stop the compiler part way, to write down what it has so far.

use term::Term;

use crate::options::Options;

/// A place between two passes, in order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Point {
    Transformed,
    Linted,
    Expanded,
    Generated,
}

#[derive(Clone, Copy)]
pub(crate) enum Notation {
    Source,
    Terms,
    Assembly,
}

#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub point: Point,
    pub notation: Notation,
    pub extension: &'static str,
    /// Whether OTP writes the file even under `binary`.
    pub is_always_written: bool,
}

/// Of several that are given, the first here counts.
const LISTINGS: [(&str, Point, Notation, &str); 10] = [
    ("dpp", Point::Transformed, Notation::Terms, "pp"),
    ("P", Point::Linted, Notation::Source, "P"),
    ("to_pp", Point::Linted, Notation::Terms, "P"),
    ("dabstr", Point::Linted, Notation::Terms, "abstr"),
    ("to_abstr", Point::Linted, Notation::Terms, "abstr"),
    ("dexp", Point::Expanded, Notation::Terms, "expand"),
    ("E", Point::Expanded, Notation::Source, "E"),
    ("to_exp", Point::Expanded, Notation::Terms, "abstr"),
    ("S", Point::Generated, Notation::Assembly, "S"),
    ("to_asm", Point::Generated, Notation::Assembly, "S"),
];

/// The listing that the options ask for, of an input that joins the passes just before `start`.
pub(crate) fn requested(options: &Options, start: Point) -> Option<Request> {
    let flags = options.terms().iter().filter_map(Term::as_atom);
    let is_given = |name: &str| flags.clone().any(|flag| flag.as_str() == name);
    let (name, point, notation, extension) =
        LISTINGS.into_iter().find(|&(name, point, ..)| point >= start && is_given(name))?;
    Some(Request { point, notation, extension, is_always_written: !name.starts_with("to_") })
}
