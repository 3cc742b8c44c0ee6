//! From linted forms to symbolic BEAM code.

use std::panic::{self, AssertUnwindSafe};

use beam_lib::code::Module;
use diagnostic::{Location, Problem, Reason};
use erl_parse::ast::{Attribute, Form};
use term::{Atom, FunctionName, Release, Term, atom};

use crate::Stage;
use crate::times::Times;
use crate::unit::internal_error;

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
pub(crate) enum Generated {
    /// The code, and the notes on it that were asked for.
    Code(Module, Vec<Problem>),
    /// The stage that [`Settings::emit`] asked for.
    Text(String),
}

/// Takes the functions and types out of `forms` once they are lowered, which leaves their memory to the later stages.
pub(crate) fn generate(
    forms: &mut Vec<Form>,
    settings: &Settings,
    warnings: &mut Vec<Problem>,
) -> Result<Generated, Vec<Problem>> {
    panic::catch_unwind(AssertUnwindSafe(|| run_stages(forms, settings, warnings))).unwrap_or_else(|payload| {
        let fault = payload.downcast::<ssa::Fault>().unwrap_or_else(|other| panic::resume_unwind(other));
        let FunctionName { name, arity } = fault.function;
        Err(vec![internal_error(&format!("function {name}/{arity}"), &*fault.cause)])
    })
}

fn run_stages(
    forms: &mut Vec<Form>,
    settings: &Settings,
    warnings: &mut Vec<Problem>,
) -> Result<Generated, Vec<Problem>> {
    let lowering = lower::Options::read(settings.release, settings.options);
    let passes = read_options(settings).map_err(|problem| vec![*problem])?;
    let arena = lower::Arena::default();
    let core = settings.times.measure("lower", || lower::module(forms, settings.file, &lowering, &arena, warnings))?;
    forms.retain(|form| matches!(form, Form::Attribute(_, Attribute::Module(_) | Attribute::File(..)) | Form::Eof(_)));
    if settings.emit == Some(Stage::Core) {
        return Ok(Generated::Text(core.to_string()));
    }
    let optimised = ssa::module(&core, &passes, &mut settings.times.laps());
    if settings.emit == Some(Stage::Ssa) {
        return Ok(Generated::Text(optimised.to_string()));
    }
    let options = codegen::Options { release: settings.release, passes, annotate: settings.listing };
    let code = settings.times.measure("codegen", || codegen::module(&core, &optimised, options));
    let code =
        code.map_err(|errors| errors.into_iter().map(|it| too_many_registers(core.name, it)).collect::<Vec<_>>())?;
    Ok(Generated::Code(code, notes(&optimised, settings.options)))
}

/// What `bin_opt_info` and `recv_opt_info` ask for.
fn notes(module: &ssa::Module, options: &[Term]) -> Vec<Problem> {
    let reports: [(_, _, fn(&ssa::Module) -> _); 2] = [
        ("bin_opt_info", atom!("beam_ssa_bsm"), ssa::notes::on_binaries),
        ("recv_opt_info", atom!("beam_ssa_recv"), ssa::notes::on_receives),
    ];
    let mut notes = Vec::new();
    for (option, pass, report) in reports.into_iter().filter(|(option, ..)| options.contains(&Atom::new(option).into()))
    {
        notes.extend(report(module).into_iter().map(|ssa::notes::Note { line, text, descriptor }| {
            let mut note = Problem::warning(option, text);
            note.reason = descriptor.map(|descriptor| Reason { module: pass, descriptor });
            placed(note, line)
        }));
    }
    notes
}

fn placed(problem: Problem, line: lower::ops::Line) -> Problem {
    match line.number {
        0 => problem,
        number => problem.at(Location::at_line(number)).in_file(line.file.as_str()),
    }
}

fn too_many_registers(module: Atom, error: codegen::TooManyRegisters) -> Problem {
    let FunctionName { name, arity } = error.function;
    let message = format!(
        "function {name}/{arity}:\n  An implementation limit was reached.\n  Try reducing the complexity of this function."
    );
    let mut problem = Problem::error("too_many_registers", message)
        .with_hint("the VM lets a function have 1,023 values at hand, and keep 1,024 across a call");
    let function = Term::tuple([module.into(), name.into(), arity.into()]);
    let instruction = Term::tuple([atom!("none").into(), 0.into(), atom!("limit").into()]);
    problem.reason = Some(Reason { module: atom!("beam_validator"), descriptor: Term::tuple([function, instruction]) });
    placed(problem, error.line)
}

fn read_options(settings: &Settings) -> Result<ssa::Options, Box<Problem>> {
    let mut passes = ssa::Options::default();
    for option in settings.options {
        let (name, value) = match (option, option.as_tuple()) {
            (Term::Atom(name), _) => (name, None),
            (_, Some([Term::Atom(name), value])) => (name, Some(value)),
            _ => continue,
        };
        match (name.as_str(), value) {
            ("check_assumptions", None) => passes.check_assumptions = true,
            ("without", Some(pass)) => passes.disable(optimisation(pass)?),
            _ => {}
        }
    }
    Ok(passes)
}

fn optimisation(name: &Term) -> Result<ssa::Pass, Box<Problem>> {
    let known = ssa::Pass::ALL.iter().find(|(_, known)| name.as_atom().is_some_and(|name| name.as_str() == *known));
    known.map(|(pass, _)| *pass).ok_or_else(|| {
        let names: Vec<&str> = ssa::Pass::ALL.iter().map(|(_, name)| *name).collect();
        Box::new(Problem::error("bad_option", format!("{name} is no optimisation; there are {}", names.join(", "))))
    })
}
