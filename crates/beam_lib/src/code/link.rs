//! Turns the module-wide labels of a file or listing into the self-contained form of [`Function`].

use rustc_hash::FxHashMap;
use term::FunctionName;

use super::{Function, Label, Opcode, Operand};

/// A label that is used but not defined where it must be, or is defined twice.
pub(crate) struct BadLabel {
    /// The position of the function.
    pub function: usize,
    pub label: u32,
}

/// Renumbers the labels of each function from 1, and names the targets of calls and funs.
///
/// Where each function's labels follow those of the one before, assembling gives them their old numbers back.
pub(crate) fn link(functions: &mut [Function]) -> Result<(), BadLabel> {
    let names: FxHashMap<Label, FunctionName> =
        functions.iter().map(|function| (function.entry, function.name)).collect();
    let mut base = 0;
    for (position, function) in functions.iter_mut().enumerate() {
        let bad = |label: Label| BadLabel { function: position, label: label.0 };
        let labels = local_labels(function, base).map_err(bad)?;
        function.label_count = labels.values().max().map_or(0, |label| label.0);
        base += function.label_count;
        function.entry = *labels.get(&function.entry).ok_or(bad(function.entry))?;
        let mut start = 0;
        for &(opcode, end) in &function.opcodes {
            let operands = &mut function.operands[std::mem::replace(&mut start, end as usize)..end as usize];
            name_target(opcode, operands, &names).map_err(bad)?;
            for operand in operands {
                if let Operand::Label(label @ Label(1..)) = operand {
                    *label = *labels.get(label).ok_or(bad(*label))?;
                }
            }
        }
    }
    Ok(())
}

fn local_labels(function: &Function, base: u32) -> Result<FxHashMap<Label, Label>, Label> {
    let defined = function.instructions().filter_map(|instruction| match instruction.operands {
        [Operand::Label(label)] if instruction.opcode == Opcode::Label => Some(*label),
        _ => None,
    });
    // The VM allocates for every number, so wide gaps are closed.
    let near = base + 1..=base.saturating_add(64 + 4 * function.opcodes.len() as u32);
    let keep_numbers = defined.clone().all(|label| near.contains(&label.0));
    let mut labels = FxHashMap::default();
    for (label, position) in defined.zip(1..) {
        let local = Label(if keep_numbers { label.0 - base } else { position });
        if label == Label::NONE || labels.insert(label, local).is_some() {
            return Err(label);
        }
    }
    Ok(labels)
}

fn name_target(opcode: Opcode, operands: &mut [Operand], names: &FxHashMap<Label, FunctionName>) -> Result<(), Label> {
    let name = |label| names.get(&label).copied().ok_or(label);
    match (opcode, &*operands) {
        (Opcode::Call | Opcode::CallLast | Opcode::CallOnly, &[_, Operand::Label(label), ..]) => {
            operands[1] = Operand::Local(name(label)?);
        }
        (Opcode::MakeFun3, &[Operand::Label(label), _, Operand::List(captured), ..]) => {
            operands[0] = Operand::Lambda(name(label)?, captured);
        }
        (Opcode::CallFun2, &[Operand::Label(label), Operand::Unsigned(arity), _]) => {
            let name = name(label)?;
            operands[0] = Operand::Lambda(name, name.arity.checked_sub(arity as u32).ok_or(label)?);
        }
        _ => {}
    }
    Ok(())
}
