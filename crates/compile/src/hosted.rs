//! Compiling on behalf of a caller inside a VM, for the `exec` crate. This API may change in any release.
//!
//! Such a caller runs the parse transforms itself, and expects what `compile:file/2` returns under each option.

use std::mem;
use std::path::PathBuf;

use beam_lib::listing::Listing;
use erl_parse::ast::Form;
use term::{Atom, Term, atom};

use crate::CompileOption::*;
use crate::input::{self, Format};
use crate::listings::{self, Notation, Point};
use crate::unit::Stop;
use crate::{Compiler, Options, Outcome, Output, Parsed, passes, transform};

pub enum Input {
    File(PathBuf),
    /// Forms that have been through their parse transforms.
    Forms(Vec<Form>),
    /// Forms that go straight to the back end, as if they were Core Erlang.
    Unchecked(Vec<Form>),
    Listing(Listing),
}

/// What to return and to write. The bytes of the outcome have moved here.
pub struct Returned {
    pub outcome: Outcome,
    /// OTP does not know the name before it has made Core Erlang.
    pub module: Option<Atom>,
    /// What `binary` asks for: a BEAM file or a Makefile rule, forms, or the terms of an assembly listing.
    pub value: Option<Term>,
    pub output: Option<Output>,
    /// The options that `-compile` attributes have added.
    pub directives: Vec<Term>,
    /// The BEAM file that the call replaces, or removes if it fails.
    pub beam_file: Option<PathBuf>,
    /// The forms, if `basic_validation` is what has stopped the passes.
    pub validated: Option<Vec<Form>>,
}

impl Compiler<'_> {
    /// `debug_info` is the encoded chunk that a `{debug_info, {Backend, Data}}` option stands for.
    #[doc(hidden)]
    pub fn begin<'b>(&'b self, input: Input, options: &'b Options, debug_info: Option<Vec<u8>>) -> Parsed<'b> {
        let without_file = |forms| {
            let Parsed(mut unit) = self.start(input::Input::Forms(forms), options);
            unit.is_transformed = true;
            unit.inputs.transforms.clear();
            unit
        };
        let mut unit = match input {
            Input::File(path) => self.parse(path, options).0,
            Input::Forms(forms) => without_file(forms),
            Input::Unchecked(forms) => {
                let mut unit = without_file(forms);
                unit.format = Format::Unchecked;
                unit
            }
            Input::Listing(code) => {
                let mut unit = without_file(Vec::new());
                (unit.format, unit.code) = (Format::Assembly, Some(code));
                unit
            }
        };
        unit.listing = listings::requested(options, unit.format.first_point());
        unit.custom_debug_info = debug_info;
        Parsed(unit)
    }
}

#[doc(hidden)]
impl Parsed<'_> {
    pub fn features(&self) -> &[Atom] {
        &self.0.features
    }

    /// Takes the forms that all the parse transforms have made, or stops if one has failed.
    pub fn transformed(&mut self, forms: Option<Vec<Form>>) {
        self.0.is_transformed = true;
        self.0.run("transform", |unit| {
            unit.forms = forms.ok_or(Stop)?;
            transform::finish(unit);
            Ok(())
        });
    }

    pub fn returned(self) -> Returned {
        let Parsed(mut unit) = self;
        passes::run(&mut unit);
        let makes_beam_file = passes::makes_beam_file(&unit);
        let only_checks = unit.has(BasicValidation) || unit.has(StrongValidation);
        let wants_value = unit.has(Binary) && !only_checks && !unit.has_atom(atom!("no_code_generation"));
        let (mut value, mut output) = (None, None);
        if let Some(result) = &mut unit.result {
            let Output { path, bytes } = Output { path: result.path.clone(), bytes: mem::take(&mut result.bytes) };
            match unit.listing.filter(|_| !passes::only_makedep(&unit)) {
                Some(listing) => {
                    value = wants_value.then(|| match listing.notation {
                        Notation::Assembly => {
                            Term::list(consult::located(&bytes).into_iter().flatten().map(|(_, term)| term))
                        }
                        _ => Term::list(unit.forms.iter().map(Form::to_term)),
                    });
                    let is_written =
                        !bytes.is_empty() && (listing.is_always_written || !unit.has(Binary) && !only_checks);
                    output = is_written.then(|| Output { path: Some(unit.output_path(listing.extension)), bytes });
                }
                None if wants_value => value = Some(Term::binary(bytes)),
                None => output = (!only_checks && !unit.has(Binary)).then_some(Output { path, bytes }),
            }
        }
        let stops_early = passes::only_makedep(&unit)
            || unit.has(BasicValidation)
            || unit.listing.is_some_and(|listing| listing.point < Point::Generated);
        let (module, directives) = ((!stops_early).then(|| unit.module()), unit.directives.clone());
        let beam_file = unit.destination("beam").filter(|_| makes_beam_file);
        let is_validated = unit.has(BasicValidation) && unit.listing.is_none() && !passes::only_makedep(&unit);
        let validated = is_validated.then(|| mem::take(&mut unit.forms));
        let outcome = unit.into_outcome(makes_beam_file);
        Returned { outcome, module, value, output, directives, beam_file, validated }
    }
}
