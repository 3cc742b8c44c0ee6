//! What there is to compile: a file, text or forms.

use std::path::{Path, PathBuf};

use erl_parse::ast::Form;

use crate::CompileOption::{self, *};
use crate::Options;
use crate::listings::Point;
use crate::options::first;

pub(crate) enum Input<'a> {
    File(&'a Path),
    Text(&'a str),
    Forms(Vec<Form>),
}

/// What a file holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Source,
    Abstract,
    /// Forms that take the place of Core Erlang: they are not linted, and `-doc` is an attribute like any other.
    Unchecked,
    Assembly,
}

impl Format {
    /// The first place between the passes that such a file comes by.
    pub(crate) fn first_point(self) -> Point {
        match self {
            Format::Source => Point::Transformed,
            Format::Abstract => Point::Expanded,
            Format::Unchecked | Format::Assembly => Point::Generated,
        }
    }
}

const FORMATS: [(Format, &str, Option<CompileOption>); 3] = [
    (Format::Assembly, "S", Some(FromAssembly)),
    (Format::Abstract, "abstr", Some(FromAbstract)),
    (Format::Source, "erl", None),
];

impl Input<'_> {
    /// The file that the input is, or claims to be from, and its format.
    pub(crate) fn source(&self, options: &Options) -> (PathBuf, Format) {
        let asked = FORMATS.into_iter().find(|(.., option)| option.clone().is_some_and(|option| options.has(option)));
        let (format, extension) =
            asked.as_ref().map_or((Format::Source, "erl"), |(format, extension, _)| (*format, *extension));
        let Input::File(path) = self else {
            return (first!(options, Source).map(PathBuf::from).unwrap_or_default(), format);
        };
        match FORMATS.into_iter().find(|(_, extension, _)| path.extension().is_some_and(|found| found == *extension)) {
            Some((format, ..)) if asked.is_none() => (path.into(), format),
            Some(_) => (path.with_extension(extension), format),
            None => (path.with_added_extension(extension), format),
        }
    }
}
