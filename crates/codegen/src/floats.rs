//! Float arithmetic in the VM's float registers. A result is put on the heap only if something else needs it.

use beam_lib::code::{Label, Opcode, Operand as Arg};
use beam_lib::limits::FLOAT_REGISTERS;
use lower::ops::Bif;
use rustc_hash::FxHashSet;
use ssa::ir::{Block, Function, Op, Operand, Value};
use ssa::types::Kinds;

use crate::lifetimes::Lifetimes;
use crate::registers::Registers;
use crate::shapes::Shape;

/// How many results may be kept unboxed at once. The other float registers are for operands.
const MAX_UNBOXED: usize = FLOAT_REGISTERS as usize - 8;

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
        let in_use = function.insts.values().any(|inst| matches!(inst.op, Op::Float(_)));
        Floats { in_use, unboxed: FxHashSet::default(), registers: Vec::new() }
    }

    pub fn enter(&mut self, function: &Function, block: Block, lifetimes: &Lifetimes) {
        if !self.in_use {
            return;
        }
        self.registers.clear();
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
        let mut last_uses = Vec::new();
        for (time, inst) in (lifetimes.now + 1..).zip(function.code(block)) {
            if self.unboxed.contains(inst) {
                last_uses.retain(|&last_use| last_use > time);
                if last_uses.len() < MAX_UNBOXED {
                    last_uses.push(lifetimes.last_use(*inst));
                } else {
                    self.unboxed.remove(inst);
                }
            }
        }
    }

    pub fn is_boxed(&self, result: Value) -> bool {
        !self.unboxed.contains(&result)
    }

    /// Notes that an instruction has been written.
    #[inline]
    pub fn pass(&mut self, op: Op) {
        if self.in_use && loses_floats(op) {
            self.registers.clear();
        }
    }

    pub fn arithmetic(&mut self, regs: &mut Registers, inst: Value, bif: Bif) {
        regs.may_raise(regs.function[inst].line);
        let first = self.unbox(regs, inst, 0, None);
        let second = (bif != Bif::Negate).then(|| self.unbox(regs, inst, 1, Some(first)));
        let result = self.take_register(Some(inst), None, |holder| regs.lifetimes.survives(holder));
        let opcode = match bif {
            Bif::Add => Opcode::Fadd,
            Bif::Subtract => Opcode::Fsub,
            Bif::Multiply => Opcode::Fmul,
            Bif::Divide => Opcode::Fdiv,
            _ => Opcode::Fnegate,
        };
        let registers = [Some(first), second, Some(result)].into_iter().flatten().map(Arg::FloatRegister);
        regs.code.push(opcode, [Arg::Label(Label::NONE)].into_iter().chain(registers));
        if self.is_boxed(inst) {
            let boxed = regs.define(inst, false);
            regs.emit(Opcode::Fmove, [Arg::FloatRegister(result), boxed]);
        }
    }

    /// A register for `value`, other than `spared`. If all hold something needed, a float that is also on the heap goes.
    fn take_register(&mut self, value: Option<Value>, spared: Option<u16>, is_needed: impl Fn(Value) -> bool) -> u16 {
        let holder = |register: u16| self.registers.get(usize::from(register)).copied().flatten();
        let candidates = || (0..FLOAT_REGISTERS).filter(|&register| Some(register) != spared);
        let register = candidates()
            .find(|&register| !holder(register).is_some_and(&is_needed))
            .or_else(|| candidates().find(|&register| holder(register).is_some_and(|held| self.is_boxed(held))))
            .expect("unboxed results leave some registers over");
        self.registers.resize(self.registers.len().max(usize::from(register) + 1), None);
        self.registers[usize::from(register)] = value;
        register
    }

    /// The float register with the argument at `index`; not `other`, unless that has it already.
    fn unbox(&mut self, regs: &mut Registers, inst: Value, index: usize, other: Option<u16>) -> u16 {
        let operand = regs.function.args(inst)[index];
        if let Some(found) = operand.var().and_then(|value| self.registers.iter().position(|held| *held == Some(value)))
        {
            return found as u16;
        }
        let register = self.take_register(operand.var(), other, |holder| regs.lifetimes.is_needed(holder));
        let constant = regs.function.term(operand).filter(lower::fold::converts_alike).and_then(|term| term.to_float());
        let (opcode, source) = match (constant, operand) {
            (Some(float), _) => (Opcode::Fmove, regs.code.constant(&float.into())),
            (None, Operand::Var(_)) if regs.function.hint(inst, index).is(Kinds::FLOAT) => {
                (Opcode::Fmove, regs.shaped(operand, Shape::Float))
            }
            _ => (Opcode::Fconv, regs.typed(inst, index)),
        };
        regs.emit(opcode, [source, Arg::FloatRegister(register)]);
        register
    }
}
