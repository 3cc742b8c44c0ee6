use std::path::Path;

use diagnostic::Problem;
use erl_parse::ast::Form;
use term::{Atom, Term};

use crate::input::Input;
use crate::unit::{Shared, Unit};
use crate::{Environment, Inputs, Options, Outcome, crypt_file, passes};

/// Compiles any number of modules in one [`Environment`], from any number of threads.
///
/// It reads each header and behaviour once, so make a new one when those may have changed.
///
/// ```
/// use compile::{Compiler, InMemory, Options};
///
/// let files = InMemory::default()
///     .with_file("answer.hrl", "-define(ANSWER, 42).")
///     .with_file("m.erl", r#"-module(m). -export([f/0]). -include("answer.hrl"). f() -> ?ANSWER."#);
/// let compiled = Compiler::new(&files).file("m.erl", &Options::default())?;
/// assert_eq!(compiled.inputs.headers, [std::path::Path::new("answer.hrl")]);
/// # Ok::<(), Box<compile::Failure>>(())
/// ```
pub struct Compiler<'a> {
    pub(crate) environment: &'a dyn Environment,
    shared: Shared,
}

/// A module that has been read and preprocessed, which tells what it needs before it is compiled.
pub struct Parsed<'a>(pub(crate) Unit<'a>);

impl<'a> Compiler<'a> {
    /// A compiler with empty caches.
    pub fn new(environment: &'a dyn Environment) -> Self {
        Compiler { environment, shared: Shared::default() }
    }

    /// Like [`file`](crate::file()).
    pub fn file(&self, path: impl AsRef<Path>, options: &Options) -> Outcome {
        self.parse(path, options).finish()
    }

    /// Like [`forms`](crate::forms).
    pub fn forms(&self, forms: Vec<Form>, options: &Options) -> Outcome {
        self.start(Input::Forms(forms), options).finish()
    }

    /// Like [`string`](crate::string).
    pub fn string(&self, source: &str, options: &Options) -> Outcome {
        self.start(Input::Text(source), options).finish()
    }

    /// The first half of [`Self::file`]. Any error waits for [`Parsed::finish`].
    pub fn parse<'b>(&'b self, path: impl AsRef<Path>, options: &'b Options) -> Parsed<'b> {
        self.start(Input::File(path.as_ref()), options)
    }

    /// The callbacks of a behaviour and its optional ones, as the module's BEAM file has them now.
    pub fn callbacks(&self, module: Atom) -> Option<[Term; 2]> {
        self.environment.behaviour_info(module)
    }

    /// The key that the first `.erlang.crypt` in the current, home or configuration folder has for `module`.
    pub fn crypt_file_key(&self, module: Atom) -> Result<Option<String>, Box<Problem>> {
        crypt_file::key(self.environment, module)
    }

    pub(crate) fn start<'b>(&'b self, input: Input, options: &'b Options) -> Parsed<'b> {
        let mut unit = Unit::new(self.environment, &self.shared, &input, options);
        unit.run("parse", |unit| unit.read(input));
        Parsed(unit)
    }
}

impl Parsed<'_> {
    /// The module's headers, behaviours and parse transforms.
    pub fn inputs(&self) -> &Inputs {
        &self.0.inputs
    }

    /// The module's forms, before any parse transform.
    pub fn forms(&self) -> &[Form] {
        &self.0.forms
    }

    /// Compiles the module.
    pub fn finish(mut self) -> Outcome {
        passes::run(&mut self.0);
        let makes_beam_file = passes::makes_beam_file(&self.0);
        self.0.into_outcome(makes_beam_file)
    }
}
