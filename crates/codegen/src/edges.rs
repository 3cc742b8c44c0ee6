//! Going from one block to another, and what the registers hold on arrival.

use beam_lib::code::{Label, Opcode, Operand as Arg};
use ssa::ir::{Block, Function, Table, Value};

use crate::chunks::Code;
use crate::registers::Registers;
use crate::state::State;

#[derive(Default)]
pub(crate) struct Edges {
    /// What all edges so far to each block agree on, as an index into `states`.
    arriving: Table<Block, Option<u32>>,
    states: Vec<State>,
    /// The states whose blocks have been written.
    unused: Vec<u32>,
    /// The block that comes next in the code.
    pub next: Option<Block>,
}

impl Edges {
    pub fn reset(&mut self, function: &Function) {
        self.arriving.reset(function.blocks.len(), None);
    }

    /// The label of a block that control can go to with the registers as they are.
    pub fn label(&mut self, regs: &Registers, target: Block) -> Arg {
        match self.arriving[target] {
            Some(index) => self.states[index as usize].merge(&regs.state),
            None => self.set(target, regs.state.clone()),
        }
        Arg::Label(Code::label(target))
    }

    pub fn is_jumped_to(&self, block: Block) -> bool {
        self.arriving[block].is_some()
    }

    /// Says what the registers hold at the start of a block.
    #[inline]
    pub fn set(&mut self, block: Block, state: State) {
        let index = self.arriving[block].or_else(|| self.unused.pop()).unwrap_or_else(|| {
            self.states.push(State::default());
            self.states.len() as u32 - 1
        });
        self.states[index as usize] = state;
        self.arriving[block] = Some(index);
    }

    /// Makes `state` that at the start of a block, if anything jumps there.
    pub fn arrive(&mut self, block: Block, state: &mut State) -> bool {
        let Some(index) = self.arriving[block].take() else { return false };
        std::mem::swap(state, &mut self.states[index as usize]);
        self.unused.push(index);
        true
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
