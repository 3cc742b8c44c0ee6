//! Where each value is: the operands for it, a register for each new one, and what a garbage collection may look at.

use beam_lib::code::{Label, Opcode, Operand as Arg, Register};
use lower::ops::Line;
use smallvec::SmallVec;
use ssa::Pass;
use ssa::ir::{Block, Function, Operand, Table, Value};
use ssa::liveness::Liveness;
use ssa::types::Type;

use crate::chunks::Code;
use crate::frames::Frames;
use crate::lifetimes::Lifetimes;
use crate::moves::{self, Move, Moves};
use crate::options::Options;
use crate::shapes::{Shape, Shapes};
use crate::state::{Content, State};
use crate::{conventions, hints};

pub(crate) const MAX_X_REGISTERS: usize = 1023;

pub(crate) type Args = SmallVec<[Arg; 8]>;

pub(crate) struct Registers<'a> {
    pub function: &'a Function,
    pub liveness: &'a Liveness,
    pub options: Options,
    pub code: &'a mut Code,
    /// The block being written.
    pub block: Block,
    pub lifetimes: &'a mut Lifetimes,
    pub frames: Option<&'a mut Frames>,
    pub state: State,
    pub shapes: Shapes,
    /// The X register that each value was made in.
    pub homes: &'a mut Table<Value, u16>,
    /// The X register in which each value is next wanted.
    pub wishes: &'a Table<Value, Option<u16>>,
    /// The X registers that the current instruction needs for itself.
    pub scratch: SmallVec<[u16; 2]>,
    /// From this time on, an X register may be set while those below it are undefined.
    pub calm_from: u32,
    /// The function needs more registers than there are.
    pub exhausted: bool,
}

/// The memory of [`Registers`], which the next function can use again.
#[derive(Default)]
pub(crate) struct Tables {
    lifetimes: Lifetimes,
    frames: Frames,
    homes: Table<Value, u16>,
    wishes: Table<Value, Option<u16>>,
}

impl<'a> Registers<'a> {
    pub fn new(
        function: &'a Function,
        liveness: &'a Liveness,
        options: Options,
        code: &'a mut Code,
        Tables { lifetimes, frames, homes, wishes }: &'a mut Tables,
    ) -> Self {
        lifetimes.reset(function);
        homes.reset(function.insts.len(), 0);
        conventions::find_wishes(function, wishes);
        Registers {
            function,
            liveness,
            options,
            code,
            block: Block::ENTRY,
            lifetimes,
            frames: frames.reset(function),
            state: State::default(),
            shapes: Shapes::default(),
            homes,
            wishes,
            scratch: SmallVec::new(),
            calm_from: 0,
            exhausted: false,
        }
    }

    /// Moves on to the next instruction.
    #[inline]
    pub fn advance(&mut self) {
        self.lifetimes.now += 1;
        self.scratch.clear();
    }

    #[inline]
    pub fn emit<const N: usize>(&mut self, opcode: Opcode, operands: [Arg; N]) {
        self.code.push(opcode, operands);
    }

    pub fn start_chunk(&mut self, label: Label, cold: bool) {
        let context =
            (self.function[self.block].handler, self.state.frame.as_ref().map(SmallVec::len), self.state.in_receive);
        self.code.start_chunk(label, cold, context);
        self.shapes.forget();
    }

    /// Starts a chunk in the middle of a block.
    pub fn continue_at(&mut self, label: Label) {
        self.start_chunk(label, self.code.is_cold());
    }

    /// Readies the frame and the line for an instruction that may raise an exception.
    pub fn may_raise(&mut self, line: Line) {
        self.initialise_slots();
        self.code.line(line);
    }

    /// The slot of a value that belongs on the stack, if there is a frame.
    #[inline]
    pub fn slot(&self, value: Value) -> Option<usize> {
        self.state.frame.as_ref().and(self.frames.as_ref()?.slot(value))
    }

    #[inline]
    pub fn stored_in(&self, value: Value) -> Option<Register> {
        self.slot(value)
            .filter(|&slot| self.state.slots().get(slot) == Some(&Content::Value(value)))
            .map(|slot| self.state.y(slot))
    }

    #[inline]
    pub fn location(&self, value: Value) -> Register {
        let x = self.homes[value];
        if self.state.xs.get(usize::from(x)) == Some(&Content::Value(value)) {
            return Register::X(x);
        }
        // Once the registers have run out, the code is thrown away.
        let nowhere = self.exhausted.then_some(Register::X(0));
        self.stored_in(value).or(nowhere).unwrap_or_else(|| panic!("{value} is in no register"))
    }

    #[inline]
    pub fn source(&mut self, operand: Operand) -> Arg {
        match operand {
            Operand::Var(value) => Arg::Register(self.location(value)),
            Operand::Atom(atom) => Arg::Atom(atom),
            Operand::Integer(value) => Arg::Integer(value.into()),
            Operand::Nil => Arg::Nil,
            Operand::Literal(index) => self.code.constant(&self.function.literals[index as usize]),
        }
    }

    pub fn sources(&mut self, operands: &[Operand]) -> Args {
        let mut sources = Args::new();
        operands.iter().for_each(|&operand| sources.push(self.source(operand)));
        sources
    }

    /// An argument, with its type if that is known and of use.
    pub fn typed(&mut self, inst: Value, index: usize) -> Arg {
        match self.source(self.function.args(inst)[index]) {
            Arg::Register(register) => self.with_type(register, self.function.hint(inst, index)),
            constant => constant,
        }
    }

    pub fn with_type(&mut self, register: Register, ty: &Type) -> Arg {
        let promised = hints::register_type(ty).filter(|_| self.options.passes.enabled(Pass::Hints));
        promised.map_or(Arg::Register(register), |promised| Arg::Typed(register, self.code.register_type(promised)))
    }

    /// An operand in a register, for an instruction that relies on its shape.
    pub fn shaped(&mut self, operand: Operand, shape: Shape) -> Arg {
        self.annotate(operand, shape);
        self.in_register(operand)
    }

    pub fn annotate(&mut self, operand: Operand, shape: Shape) {
        if let Some(value) = operand.var().filter(|_| self.options.annotate) {
            self.shapes.annotate(self.code, value, self.location(value), shape);
        }
    }

    /// Loads a constant for an instruction that takes only registers. Must come before [`Registers::live`].
    pub fn load(&mut self, operand: Operand) -> Option<Register> {
        if operand.var().is_some() {
            return None;
        }
        let index = self.free_x(None, true);
        let (register, source) = (Register::X(index), self.source(operand));
        self.emit(Opcode::Move, [source, Arg::Register(register)]);
        *self.state.content(register) = Content::Junk;
        self.scratch.push(index);
        Some(register)
    }

    /// Whether it is worth an instruction here to keep the JIT from [copying two words at once](crate::pairs).
    #[inline]
    pub fn copies_singly(&self) -> bool {
        self.options.passes.enabled(Pass::SingleWords) && !self.code.is_cold()
    }

    /// An X register that `suits`, for the current instruction's own use. No garbage collection may come before that.
    pub fn spare(&mut self, suits: impl Fn(Arg) -> bool) -> Option<Arg> {
        let register = |index| Arg::Register(Register::X(index as u16));
        let index = (0..MAX_X_REGISTERS).find(|&index| !self.is_taken(index, true) && suits(register(index)))?;
        if let Some(content) = self.state.xs.get_mut(index) {
            *content = Content::Junk;
        }
        self.scratch.push(index as u16);
        Some(register(index))
    }

    /// An operand in a register, where `loaded` is what [`Registers::load`] gave for it.
    pub fn loaded(&mut self, operand: Operand, loaded: Option<Register>) -> Arg {
        loaded.map_or_else(|| self.source(operand), Arg::Register)
    }

    pub fn in_register(&mut self, operand: Operand) -> Arg {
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

    /// Whether the X register in which a value is wanted will be free for it.
    pub fn can_have_wish(&self, value: Value) -> bool {
        self.wishes[value].is_some_and(|wish| !self.is_taken(wish.into(), false))
    }

    fn free_x(&mut self, wish: Option<u16>, keep_arguments: bool) -> u16 {
        // An undefined register below a live one has to be filled before the next garbage collection.
        let leaves_no_hole = |wish: usize| {
            self.lifetimes.now >= self.calm_from
                || wish <= self.state.xs.len() && !self.state.xs[..wish].contains(&Content::Undefined)
        };
        let wish = wish.map(usize::from).filter(|&wish| !self.is_taken(wish, keep_arguments) && leaves_no_hole(wish));
        let index = wish.or_else(|| (0..MAX_X_REGISTERS).find(|&index| !self.is_taken(index, keep_arguments)));
        self.exhausted |= index.is_none();
        index.unwrap_or(0) as u16
    }

    /// Gives `value` an X register. It may be that of an argument, unless those are to be kept.
    pub fn define_in_x(&mut self, value: Value, keep_arguments: bool) -> Register {
        let index = self.free_x(self.wishes[value], keep_arguments);
        self.define_at(value, index);
        Register::X(index)
    }

    pub fn define_at(&mut self, value: Value, x: u16) {
        self.homes[value] = x;
        *self.state.content(Register::X(x)) = Content::Value(value);
    }

    /// The slot that a value goes to as it is made.
    pub fn immediate_slot(&self, value: Value) -> Option<Register> {
        let at_once = !self.state.in_receive && self.frames.as_ref()?.is_stored_at_once(value);
        self.slot(value).filter(|_| at_once).map(|slot| self.state.y(slot))
    }

    /// Chooses where the current instruction puts `value`. Its sources must have been looked up already.
    pub fn define(&mut self, value: Value, keep_arguments: bool) -> Arg {
        Arg::Register(match self.immediate_slot(value) {
            Some(slot) => {
                *self.state.content(slot) = Content::Value(value);
                slot
            }
            None => self.define_in_x(value, keep_arguments),
        })
    }

    /// Makes every register safe for a garbage collection, and returns how many X registers survive it.
    pub fn live(&mut self) -> Arg {
        self.initialise_slots();
        let is_live = |index: &usize| match self.state.xs[*index] {
            Content::Value(value) => self.lifetimes.is_needed(value) && self.stored_in(value).is_none(),
            _ => self.scratch.contains(&(*index as u16)),
        };
        let live = (0..self.state.xs.len()).rfind(is_live).map_or(0, |last| last + 1);
        self.state.xs.truncate(live);
        for index in 0..live {
            if self.state.xs[index] == Content::Undefined {
                self.emit(Opcode::Move, [Arg::Nil, Arg::Register(Register::X(index as u16))]);
                self.state.xs[index] = Content::Junk;
            }
        }
        Arg::Unsigned(live as u64)
    }

    #[inline]
    pub fn initialise_slots(&mut self) {
        if self.state.slots().contains(&Content::Undefined) {
            self.clear_slots(|_, content| content == Content::Undefined);
        }
    }

    fn clear_slots(&mut self, unwanted: impl Fn(&Self, Content) -> bool) {
        let mut cleared = SmallVec::<[Register; 8]>::new();
        let slots = self.state.slots().iter().rev().zip(0..);
        slots.filter(|(content, _)| unwanted(self, **content)).for_each(|(_, y)| cleared.push(Register::Y(y)));
        if !cleared.is_empty() {
            cleared.iter().for_each(|&slot| *self.state.content(slot) = Content::Clear);
            self.code.push_list(Opcode::InitYregs, [], cleared.into_iter().map(Arg::Register));
        }
    }

    /// Whether a slot holds something that is needed after the current instruction.
    pub fn is_kept(&self, content: Content) -> bool {
        matches!(content, Content::Value(value) if self.lifetimes.survives(value))
    }

    /// Clears the slots that would only keep garbage alive.
    pub fn clear_dead_slots(&mut self) {
        self.clear_slots(|this, content| content != Content::Clear && !this.is_kept(content));
    }

    /// Finds the values that belong on the stack and are not there yet, each with its slot.
    #[inline]
    fn pending_stores(&self, mut found: impl FnMut(Register, Value)) {
        if self.state.frame.is_none() || self.state.in_receive {
            return;
        }
        for &content in &self.state.xs {
            if let Content::Value(value) = content
                && let Some(slot) = self.slot(value)
                && self.lifetimes.survives(value)
                && self.state.slots().get(slot) != Some(&content)
            {
                found(self.state.y(slot), value);
            }
        }
    }

    /// Makes `moves` and the pending stores, all as if at once.
    pub fn move_and_store(&mut self, moves: &[Move]) {
        let (mut all, mut stores) = (Moves::new(), SmallVec::<[_; 8]>::new());
        self.pending_stores(|slot, value| {
            stores.push((slot, value));
            all.push((slot, Arg::Register(self.location(value))));
        });
        moves.iter().filter(|step| !moves::is_idle(step)).for_each(|&step| all.push(step));
        if !all.is_empty() {
            all.iter().for_each(|&(to, _)| *self.state.content(to) = Content::Junk);
            let above = Some(self.state.xs.len()).filter(|&index| index < MAX_X_REGISTERS && self.copies_singly());
            moves::write(self.code, &mut all, above.map(|index| Register::X(index as u16)));
            stores.iter().for_each(|&(slot, value)| *self.state.content(slot) = Content::Value(value));
        }
    }

    /// Makes `moves` and completes the frame, as every edge does, so that paths agree on the frame where they meet.
    #[inline]
    pub fn settle(&mut self, moves: &[Move]) {
        if self.state.frame.is_some() || !moves.is_empty() {
            self.move_and_store(moves);
            self.initialise_slots();
        }
    }
}
