//! Going from one block to another, and what the registers hold on arrival.

use beam_lib::code::{Label, Opcode, Operand as Arg};
use ssa::ir::{Block, Function, Table, Value};

use crate::chunks::Code;
use crate::registers::Registers;
use crate::state::State;

pub(crate) struct Edges {
    /// What all edges so far to each block agree on.
    pub arriving: Table<Block, Option<Box<State>>>,
    /// The block that comes next in the code.
    pub next: Option<Block>,
}

impl Edges {
    pub fn new(function: &Function) -> Self {
        Edges { arriving: function.per_block(None), next: None }
    }

    /// The label of a block that control can go to with the registers as they are.
    pub fn label(&mut self, regs: &Registers, target: Block) -> Arg {
        match &mut self.arriving[target] {
            Some(state) => state.merge(&regs.state),
            first => *first = Some(Box::new(regs.state.clone())),
        }
        Arg::Label(Code::label(target))
    }

    /// Whether control can simply fall into `target`.
    pub fn falls_into(&self, function: &Function, target: Block) -> bool {
        self.next == Some(target) && function[target].predecessors == 1
    }

    pub fn go_on(&mut self, regs: &mut Registers, target: Block) {
        if !self.falls_into(regs.function, target) {
            self.jump_to(regs, target);
        }
    }

    pub fn jump_to(&mut self, regs: &mut Registers, target: Block) {
        regs.settle(&[]);
        let label = self.label(regs, target);
        regs.emit(Opcode::Jump, [label]);
    }
}

/// What follows when an instruction fails.
pub(crate) enum OnFailure<'e> {
    Raise,
    GoTo(&'e mut Edges, Block),
}

impl OnFailure<'_> {
    /// The failure label of `inst`. The registers must be as they will be when it has failed.
    pub fn label(self, regs: &mut Registers, inst: Value) -> Arg {
        match self {
            OnFailure::GoTo(edges, target) => return edges.label(regs, target),
            OnFailure::Raise if regs.function[inst].is_removable() => regs.initialise_slots(),
            OnFailure::Raise => regs.may_raise(regs.function[inst].line),
        }
        Arg::Label(Label::NONE)
    }
}
