//! From linted forms to symbolic BEAM code.

use beam_lib::code::Module;
use diagnostic::Problem;
use erl_parse::ast::Form;
use term::{Release, Term};

use crate::Stage;
use crate::times::Times;

/// What the back end needs to know besides the forms.
pub(crate) struct Settings<'a> {
    pub release: Release,
    /// The source file, for forms that come before any `-file` attribute.
    pub file: &'a str,
    /// All options in effect: those of `-compile` attributes, then the caller's.
    pub options: &'a [Term],
    /// Whether the code is for a listing, which carries annotations for OTP's validator.
    pub listing: bool,
    /// The stage to stop at and print.
    pub emit: Option<Stage>,
    pub times: &'a Times,
}

/// What the back end makes.
pub(crate) struct Generated {
    /// The code. It is not looked at if a stage was asked for.
    pub module: Module,
    /// The stage that [`Settings::emit`] asked for.
    pub text: Option<String>,
    pub warnings: Vec<Problem>,
}

pub(crate) fn generate(forms: &[Form], settings: &Settings) -> Result<Generated, Vec<Problem>> {
    let Settings { release, file, options, listing, emit, times } = settings;
    let _ = (forms, release, options, listing, emit, times);
    Err(vec![Problem::error("no_backend", "this build has no code generator").in_file(*file)])
}
