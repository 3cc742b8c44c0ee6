//! Float arithmetic in the VM's float registers. A result is put on the heap only if something else needs it.

use beam_lib::code::{Label, Opcode, Operand as Arg};
use lower::ops::Bif;
use rustc_hash::FxHashSet;
use ssa::ir::{Block, Function, Op, Operand, Value};
use ssa::types::Kinds;

use crate::emitter::Emitter;
use crate::lifetimes::Lifetimes;
use crate::promises::Shape;

const MAX_FLOAT_REGISTERS: usize = 1023;

pub(crate) struct Floats {
    in_use: bool,
    /// The results in the current block that only float arithmetic reads.
    unboxed: FxHashSet<Value>,
    /// What each float register holds.
    registers: Vec<Option<Value>>,
}

/// Whether the process may be scheduled out, which loses the float registers.
fn loses_floats(op: Op) -> bool {
    op.is_call() || matches!(op, Op::Bif(Bif::Length) | Op::Binary { .. })
}

impl Floats {
    pub fn new(function: &Function) -> Self {
        let in_use = function.instructions().any(|inst| matches!(function[inst].op, Op::Float(_)));
        Floats { in_use, unboxed: FxHashSet::default(), registers: Vec::new() }
    }

    pub fn enter(&mut self, function: &Function, block: Block, lifetimes: &Lifetimes) {
        if !self.in_use {
            return;
        }
        self.forget();
        let (mut lost_at, mut read_as_term) = (lifetimes.end, FxHashSet::default());
        for (time, &inst) in (lifetimes.now + 1..lifetimes.end + 1).zip(function.code(block)).rev() {
            match function[inst].op {
                Op::Float(_) if lifetimes.last_use(inst) < lost_at && !read_as_term.contains(&inst) => {
                    _ = self.unboxed.insert(inst)
                }
                Op::Float(_) => {}
                op => {
                    read_as_term.extend(function.reads(inst));
                    lost_at = if loses_floats(op) { time } else { lost_at };
                }
            }
        }
    }

    pub fn is_boxed(&self, result: Value) -> bool {
        !self.unboxed.contains(&result)
    }

    pub fn forget(&mut self) {
        self.registers.clear();
    }
}

impl Emitter<'_> {
    pub(crate) fn float_arithmetic(&mut self, inst: Value, bif: Bif) {
        self.may_raise(self.function[inst].line);
        let first = self.unbox(inst, 0, None);
        let second = (bif != Bif::Negate).then(|| self.unbox(inst, 1, Some(first)));
        let result = self
            .float_register(Some(inst), |this, holder, _| holder.is_some_and(|value| this.lifetimes.survives(value)));
        let opcode = match bif {
            Bif::Add => Opcode::Fadd,
            Bif::Subtract => Opcode::Fsub,
            Bif::Multiply => Opcode::Fmul,
            Bif::Divide => Opcode::Fdiv,
            _ => Opcode::Fnegate,
        };
        let registers = [Some(first), second, Some(result)].into_iter().flatten().map(Arg::FloatRegister);
        self.code.push(opcode, [Arg::Label(Label::NONE)].into_iter().chain(registers));
        if self.floats.is_boxed(inst) {
            let boxed = self.define(inst, false);
            self.emit(Opcode::Fmove, [Arg::FloatRegister(result), boxed]);
        }
    }

    fn float_register(&mut self, value: Option<Value>, is_taken: impl Fn(&Self, Option<Value>, u16) -> bool) -> u16 {
        let registers = &self.floats.registers;
        let free = (0..registers.len())
            .find(|&index| !is_taken(self, registers[index], index as u16))
            .unwrap_or(registers.len());
        self.out_of_registers |= free >= MAX_FLOAT_REGISTERS;
        self.floats.registers.resize(self.floats.registers.len().max(free + 1), None);
        self.floats.registers[free] = value;
        free as u16
    }

    /// The float register with the argument at `index`; not `other`, unless that has it already.
    fn unbox(&mut self, inst: Value, index: usize, other: Option<u16>) -> u16 {
        let operand = self.function.args(inst)[index];
        if let Some(found) =
            operand.var().and_then(|value| self.floats.registers.iter().position(|held| *held == Some(value)))
        {
            return found as u16;
        }
        let register = self.float_register(operand.var(), |this, holder, register| {
            Some(register) == other || holder.is_some_and(|value| this.lifetimes.is_needed(value))
        });
        let constant = self.function.term(operand).and_then(|term| term.to_float());
        let (opcode, source) = match (constant, operand) {
            (Some(float), _) => (Opcode::Fmove, self.code.constant(&float.into())),
            (None, Operand::Var(_)) if self.function.hint(inst, index).is(Kinds::FLOAT) => {
                (Opcode::Fmove, self.shaped(operand, Shape::Float))
            }
            _ => (Opcode::Fconv, self.typed(inst, index)),
        };
        self.emit(opcode, [source, Arg::FloatRegister(register)]);
        register
    }
}
