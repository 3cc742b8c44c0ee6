//! The callbacks of behaviours, read from their BEAM files without a VM.

use std::sync::{Mutex, PoisonError};

use beam_lib::Beam;
use beam_lib::code::{Function, Label, Opcode, Operand, Register};
use erl_lint::Callbacks;
use erl_parse::ast::Form;
use rustc_hash::FxHashMap;
use term::{Atom, FunctionName, Release, Term, atom};

use crate::Environment;

/// The behaviours that have been read so far.
#[derive(Default)]
pub(crate) struct Behaviours(Mutex<FxHashMap<Atom, Callbacks>>);

impl Behaviours {
    /// Keeps the callbacks that a module declares, for the modules that are compiled after it.
    pub(crate) fn learn(&self, module: Atom, forms: &[Form]) {
        if let Some(callbacks) = Callbacks::of_forms(forms) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(module, callbacks);
        }
    }
}

pub(crate) struct Lookup<'a> {
    pub environment: &'a dyn Environment,
    pub known: &'a Behaviours,
    pub release: Release,
}

impl erl_lint::Behaviours for Lookup<'_> {
    fn callbacks(&self, module: Atom) -> Option<Callbacks> {
        // The VM does not let the modules of kernel and stdlib be replaced.
        self.release.callbacks(module).or_else(|| {
            let known = || self.known.0.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(callbacks) = known().get(&module) {
                return Some(callbacks.clone());
            }
            let [all, optional] = self.environment.behaviour_info(module)?;
            let callbacks = Callbacks { all, optional };
            known().insert(module, callbacks.clone());
            Some(callbacks)
        })
    }
}

pub(crate) fn read(bytes: Vec<u8>, module: Atom) -> Option<[Term; 2]> {
    let name = FunctionName::new(atom!("behaviour_info"), 1);
    let beam = Beam::from_bytes(bytes).ok()?;
    if beam.module() != module || !beam.exports().ok()?.contains(&name) {
        return None;
    }
    let function = &beam.disassemble_function(name).ok()??;
    let optional = answer(function, atom!("optional_callbacks")).unwrap_or(Atom::UNDEFINED.into());
    Some([answer(function, atom!("callbacks"))?, optional])
}

/// What `behaviour_info/1` returns for an atom, unless it fails. A result that must be computed counts as `[]`.
fn answer(function: &Function, question: Atom) -> Option<Term> {
    let code: Vec<_> = function.instructions().collect();
    let find =
        |label: Label| code.iter().position(|at| at.opcode == Opcode::Label && at.operands == [Operand::Label(label)]);
    let is_x0 =
        |operand: &Operand| matches!(operand, Operand::Register(Register::X(0)) | Operand::Typed(Register::X(0), _));
    let (mut next, mut x0) = (find(function.entry)?, Operand::Atom(question));
    for _ in 0..code.len() {
        let instruction = code.get(next)?;
        next += 1;
        match (instruction.opcode, instruction.operands) {
            (Opcode::Label | Opcode::Line | Opcode::ExecutableLine | Opcode::DebugLine | Opcode::IsAtom, _) => {}
            (Opcode::Move, [value, target]) if is_x0(target) => x0 = *value,
            (Opcode::Jump, [Operand::Label(label)]) => next = find(*label)?,
            (Opcode::IsEqExact | Opcode::IsNeExact, [Operand::Label(fail), register, value]) if is_x0(register) => {
                if (x0 == *value) != (instruction.opcode == Opcode::IsEqExact) {
                    next = find(*fail)?;
                }
            }
            (Opcode::SelectVal, [register, default, _, cases @ ..]) if is_x0(register) => {
                let target = cases.chunks_exact(2).find(|case| case[0] == x0).map_or(default, |case| &case[1]);
                let Operand::Label(label) = target else { return None };
                next = find(*label)?;
            }
            (Opcode::Return, _) => match x0 {
                Operand::Literal(index) => return function.literals.get(index as usize).cloned(),
                Operand::Atom(atom) => return Some(atom.into()),
                _ => break,
            },
            (Opcode::FuncInfo | Opcode::CaseEnd | Opcode::Badmatch | Opcode::IfEnd, _) => return None,
            _ => break,
        }
    }
    Some(Term::Nil)
}
