//! What each register holds, and moving values between registers.

use beam_lib::code::{self, Opcode, Register};
use smallvec::SmallVec;
use ssa::ir::{Operand, Value};

use crate::emitter::Emitter;

pub(crate) const MAX_X_REGISTERS: usize = 1023;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// Not safe for the garbage collector to look at.
    Undefined,
    /// A term that is of no further use.
    Junk,
    /// A slot that keeps nothing alive: `[]`, or the tag of a `try`.
    Clear,
    Value(Value),
}

#[derive(Clone, Default)]
pub(crate) struct State {
    pub xs: SmallVec<[Content; 8]>,
    /// By slot, which counts from the highest Y register. `None` without a frame.
    pub frame: Option<SmallVec<[Content; 6]>>,
    /// A message is being matched. It lies outside the heap, so no part of it may go on the stack.
    pub in_receive: bool,
}

impl State {
    /// Keeps what also holds in `other`.
    pub fn merge(&mut self, other: &State) {
        fn merge(ours: &mut [Content], theirs: &[Content]) {
            for (ours, &theirs) in ours.iter_mut().zip(theirs).filter(|(ours, theirs)| *ours != *theirs) {
                *ours = if *ours == Content::Undefined || theirs == Content::Undefined {
                    Content::Undefined
                } else {
                    Content::Junk
                };
            }
        }
        self.xs.truncate(other.xs.len());
        merge(&mut self.xs, &other.xs);
        merge(self.frame.as_deref_mut().unwrap_or_default(), other.slots());
    }

    pub fn slots(&self) -> &[Content] {
        self.frame.as_deref().unwrap_or_default()
    }

    pub fn y(&self, slot: usize) -> Register {
        Register::Y((self.slots().len() - 1 - slot) as u16)
    }

    pub fn content(&mut self, register: Register) -> &mut Content {
        match register {
            Register::X(index) => {
                self.xs.resize(self.xs.len().max(usize::from(index) + 1), Content::Undefined);
                &mut self.xs[usize::from(index)]
            }
            Register::Y(index) => {
                self.frame.iter_mut().flatten().rev().nth(index.into()).expect("the slot is in the frame")
            }
        }
    }
}

/// Pairs of a destination and its source.
pub(crate) type Moves = SmallVec<[(Register, code::Operand); 8]>;

impl Emitter<'_> {
    /// The slot of a value that belongs on the stack, if there is a frame.
    #[inline]
    pub(crate) fn slot(&self, value: Value) -> Option<usize> {
        self.state.frame.as_ref().and(self.frames.as_ref()?.slot(value))
    }

    #[inline]
    pub(crate) fn stored_in(&self, value: Value) -> Option<Register> {
        self.slot(value)
            .filter(|&slot| self.state.slots().get(slot) == Some(&Content::Value(value)))
            .map(|slot| self.state.y(slot))
    }

    #[inline]
    pub(crate) fn location(&self, value: Value) -> Register {
        let x = self.registers[value];
        if self.state.xs.get(usize::from(x)) == Some(&Content::Value(value)) {
            return Register::X(x);
        }
        self.stored_in(value).unwrap_or_else(|| panic!("{value} is in no register"))
    }

    #[inline]
    pub(crate) fn source(&mut self, operand: Operand) -> code::Operand {
        match operand {
            Operand::Var(value) => code::Operand::Register(self.location(value)),
            Operand::Atom(atom) => code::Operand::Atom(atom),
            Operand::Integer(value) => code::Operand::Integer(value.into()),
            Operand::Nil => code::Operand::Nil,
            Operand::Literal(index) => self.code.constant(&self.function.literals[index as usize]),
        }
    }

    /// Loads a constant for an instruction that takes only registers. Must come before [`Emitter::live`].
    pub(crate) fn load(&mut self, operand: Operand) -> Option<Register> {
        if operand.var().is_some() {
            return None;
        }
        let index = self.free_x(None, true);
        let (register, source) = (Register::X(index), self.source(operand));
        self.emit(Opcode::Move, [source, code::Operand::Register(register)]);
        *self.state.content(register) = Content::Junk;
        self.scratch.push(index);
        Some(register)
    }

    /// An operand in a register, where `loaded` is what [`Emitter::load`] gave for it.
    pub(crate) fn loaded(&mut self, operand: Operand, loaded: Option<Register>) -> code::Operand {
        loaded.map_or_else(|| self.source(operand), code::Operand::Register)
    }

    pub(crate) fn in_register(&mut self, operand: Operand) -> code::Operand {
        let loaded = self.load(operand);
        self.loaded(operand, loaded)
    }

    /// Whether an X register holds the only copy of something that is needed; `now` includes by this instruction.
    fn is_taken(&self, index: usize, now: bool) -> bool {
        match self.state.xs.get(index) {
            Some(&Content::Value(value)) if now => self.lifetimes.is_needed(value),
            Some(&Content::Value(value)) => self.lifetimes.survives(value) && self.stored_in(value).is_none(),
            _ => now && self.scratch.contains(&(index as u16)),
        }
    }

    fn free_x(&mut self, wish: Option<u16>, keep_arguments: bool) -> u16 {
        // An undefined register below a live one has to be filled before the next garbage collection.
        let leaves_no_hole = |wish: usize| {
            self.may_leave_holes()
                || wish <= self.state.xs.len() && !self.state.xs[..wish].contains(&Content::Undefined)
        };
        let wish = wish.map(usize::from).filter(|&wish| !self.is_taken(wish, keep_arguments) && leaves_no_hole(wish));
        let index = wish.or_else(|| (0..MAX_X_REGISTERS).find(|&index| !self.is_taken(index, keep_arguments)));
        self.out_of_registers |= index.is_none();
        index.unwrap_or(0) as u16
    }

    /// Gives `value` an X register. It may be that of an argument, unless those are to be kept.
    pub(crate) fn define_in_x(&mut self, value: Value, keep_arguments: bool) -> Register {
        let index = self.free_x(self.wishes[value], keep_arguments);
        self.define_at(value, index);
        Register::X(index)
    }

    pub(crate) fn define_at(&mut self, value: Value, x: u16) {
        self.registers[value] = x;
        *self.state.content(Register::X(x)) = Content::Value(value);
    }

    /// The slot that a value goes to as it is made.
    pub(crate) fn immediate_slot(&self, value: Value) -> Option<Register> {
        let at_once = !self.state.in_receive && self.frames.as_ref()?.is_stored_at_once(value);
        self.slot(value).filter(|_| at_once).map(|slot| self.state.y(slot))
    }

    /// Chooses where the current instruction puts `value`. Its sources must have been looked up already.
    pub(crate) fn define(&mut self, value: Value, keep_arguments: bool) -> code::Operand {
        code::Operand::Register(match self.immediate_slot(value) {
            Some(slot) => {
                *self.state.content(slot) = Content::Value(value);
                slot
            }
            None => self.define_in_x(value, keep_arguments),
        })
    }

    /// Makes every register safe for a garbage collection, and returns how many X registers survive it.
    pub(crate) fn live(&mut self) -> code::Operand {
        self.initialise_slots();
        self.live_x()
    }

    pub(crate) fn live_x(&mut self) -> code::Operand {
        let is_live = |index: &usize| match self.state.xs[*index] {
            Content::Value(value) => self.lifetimes.is_needed(value) && self.stored_in(value).is_none(),
            _ => self.scratch.contains(&(*index as u16)),
        };
        let live = (0..self.state.xs.len()).rfind(is_live).map_or(0, |last| last + 1);
        self.state.xs.truncate(live);
        for index in 0..live {
            if self.state.xs[index] == Content::Undefined {
                self.emit(Opcode::Move, [code::Operand::Nil, code::Operand::Register(Register::X(index as u16))]);
                self.state.xs[index] = Content::Junk;
            }
        }
        code::Operand::Unsigned(live as u64)
    }

    pub(crate) fn initialise_slots(&mut self) {
        self.clear_slots(|_, content| content == Content::Undefined);
    }

    pub(crate) fn clear_slots(&mut self, unwanted: impl Fn(&Self, Content) -> bool) {
        let slots = self.state.slots().iter().rev().zip(0..);
        let cleared: SmallVec<[Register; 8]> =
            slots.filter(|(content, _)| unwanted(self, **content)).map(|(_, y)| Register::Y(y)).collect();
        if !cleared.is_empty() {
            cleared.iter().for_each(|&slot| *self.state.content(slot) = Content::Clear);
            self.code.push_list(Opcode::InitYregs, [], cleared.into_iter().map(code::Operand::Register));
        }
    }

    /// The moves that put on the stack whatever belongs there and is not yet.
    pub(crate) fn pending_stores(&self) -> SmallVec<[(Register, Value); 8]> {
        if self.state.frame.is_none() || self.state.in_receive {
            return SmallVec::new();
        }
        let held = self
            .state
            .xs
            .iter()
            .filter_map(|content| if let Content::Value(value) = content { Some(*value) } else { None });
        let pending = held.filter(|&value| self.lifetimes.survives(value) && self.stored_in(value).is_none());
        pending.filter_map(|value| Some((self.state.y(self.slot(value)?), value))).collect()
    }

    /// Makes `moves` and the pending stores, all as if at once.
    pub(crate) fn move_and_store(&mut self, mut moves: Moves) {
        let stores = self.pending_stores();
        moves.insert_many(0, stores.iter().map(|&(slot, value)| (slot, code::Operand::Register(self.location(value)))));
        self.move_all(moves);
        stores.into_iter().for_each(|(slot, value)| *self.state.content(slot) = Content::Value(value));
    }

    fn move_all(&mut self, mut moves: Moves) {
        let is_idle = |(to, from): &(Register, code::Operand)| *from == code::Operand::Register(*to);
        moves.retain(|step| !is_idle(step));
        moves.iter().for_each(|&(to, _)| *self.state.content(to) = Content::Junk);
        while let Some(&(first, from)) = moves.first() {
            let (before, mut index) = (moves.len(), 0);
            while let Some(&(to, from)) = moves.get(index) {
                if moves.iter().any(|(_, other)| *other == code::Operand::Register(to)) {
                    index += 1;
                } else {
                    self.emit(Opcode::Move, [from, code::Operand::Register(to)]);
                    moves.remove(index);
                }
            }
            if moves.len() == before {
                // Only cycles are left.
                let to = code::Operand::Register(first);
                self.emit(Opcode::Swap, [from, to]);
                moves.remove(0);
                moves.iter_mut().filter(|(_, source)| *source == to).for_each(|(_, source)| *source = from);
                moves.retain(|step| !is_idle(step));
            }
        }
    }
}
